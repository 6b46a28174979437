"""Compile a lexicon to a deterministic automaton: a trie of its entries, with punctuation around them.

Everything is built in arrays, as a dictionary for each node would take gigabytes.
"""

import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from glyphlearn.constraints.automata import Automaton
from glyphlearn.errors import GlyphlearnError
from glyphlearn.text import one_line

SIGNS = "-.,\N{EN DASH}\N{FIGURE DASH}\N{HYPHEN}\N{MIDDLE DOT}\N{ARABIC DECIMAL SEPARATOR}"  # Before a digit.
UNITS = "%\N{PER MILLE SIGN}"  # After a digit.
LONGEST_ENTRY = 4_000  # No line that can be read has as many characters, so longer entries are skipped.
MAX_EDGES = 60_000_000  # This bounds the memory. Only phrases that begin with other entries come near it.
BATCH_STATES = 4_096  # States are determinised in batches, so that the temporary arrays stay small.
STAND_INS = 0x40000  # Unicode has no characters from here on, so these can stand for letters with marks.

# The first nodes. ROOT and SIGNED are before an entry; no digit may follow the mark that led to SIGNED.
# The other two accept: they are after an entry and any closing marks, and straight after a final digit.
ROOT, SIGNED, AFTER_ENTRY, AFTER_DIGIT = range(4)


def lexicon_automaton(entries: Iterable[str], alphabet: Sequence[str], reverse: bool = False) -> Automaton:
    """Return an automaton that accepts entries with single spaces between them and punctuation around them.

    Punctuation that would change a number is not accepted: a sign or a point before a digit, or % after one.
    Entries that the alphabet cannot spell are skipped. With `reverse`, texts are read from their end.
    """
    return _determinised(_with_punctuation(entries, alphabet, reverse), len(alphabet))


def _with_punctuation(entries: Iterable[str], alphabet: Sequence[str], reverse: bool) -> Automaton:
    """Return the nondeterministic automaton: the entries' trie, and the edges into and out of it."""
    is_digit = np.array([text.isdigit() for text in alphabet], bool)
    levels, nodes = _trie(_encoded(entries, alphabet)[:: -1 if reverse else 1], is_digit)
    if not levels:
        return Automaton.of(np.empty((0, 3), np.int32), np.array([False]))
    marks = {at: text for at, text in enumerate(alphabet) if unicodedata.category(text[0]).startswith("P")}
    not_before, not_after = (UNITS, SIGNS) if reverse else (SIGNS, UNITS)
    edges = [(SIGNED, symbol, target) for _, symbol, target in levels[0].tolist() if not is_digit[symbol]]
    opening = {symbol: SIGNED if mark in not_before else ROOT for symbol, mark in marks.items()}
    if edges or ROOT in opening.values():  # Otherwise SIGNED would be a dead end.
        edges += [(node, *edge) for node in (ROOT, SIGNED) for edge in opening.items()]
    edges += [(AFTER_ENTRY, symbol, AFTER_ENTRY) for symbol in marks]
    edges += [(AFTER_DIGIT, symbol, AFTER_ENTRY) for symbol, mark in marks.items() if mark not in not_after]
    if " " in alphabet:
        edges += [(node, alphabet.index(" "), ROOT) for node in (AFTER_ENTRY, AFTER_DIGIT)]
    accepting = np.zeros(nodes, bool)
    accepting[[AFTER_ENTRY, AFTER_DIGIT]] = True
    return Automaton.of(np.concatenate([np.array(edges, np.int32).reshape(-1, 3), *levels]), accepting)


def _encoded(entries: Iterable[str], alphabet: Sequence[str]) -> NDArray[np.int32]:
    """Return all entries as one row of symbols, with -1 around each entry and -2 for unknown characters."""
    points = {text: chr(STAND_INS + symbol) if text[1:] else text for symbol, text in enumerate(alphabet)}
    entries = map(one_line, entries)
    if clusters := sorted((text for text in alphabet if text[1:]), key=len, reverse=True):
        cluster = re.compile("|".join(map(re.escape, clusters)))
        entries = map(partial(cluster.sub, lambda found: points[found[0]]), entries)
    symbols = np.full(sys.maxunicode + 1, -2, np.int32)
    symbols[[ord(points[text]) for text in alphabet]] = range(len(alphabet))
    symbols[ord("\n")] = -1
    return symbols[np.frombuffer("\n".join(["", *entries, ""]).encode("utf-32-le", "surrogatepass"), "<u4")]


def _trie(symbols: NDArray[np.int32], is_digit: NDArray[np.bool_]) -> tuple[list[NDArray[np.int32]], int]:
    """Build the trie of encoded entries one depth at a time, for all entries at once.

    Return each depth's (edges, 3) rows of source, symbol and target, and the number of nodes. An entry's last
    symbol leads to one of the two accepting nodes, so the trie has no leaves of its own.
    """
    breaks = np.flatnonzero(symbols == -1)
    lengths, has_unknown = np.diff(breaks) - 1, np.logical_or.reduceat(symbols == -2, breaks[:-1])
    places = breaks[:-1][(lengths > 0) & (lengths <= LONGEST_ENTRY) & ~has_unknown] + 1
    nodes, count, levels = np.full(len(places), ROOT, np.int64), AFTER_DIGIT + 1, []
    while len(places):
        goes_on = symbols[places + 1] >= 0
        keys, edge_of = np.unique(
            (nodes * len(is_digit) + symbols[places]) * 2 + goes_on, return_inverse=True
        )
        sources, read = np.divmod(keys // 2, len(is_digit))
        is_inner = keys % 2
        accepting = np.where(is_digit[read], AFTER_DIGIT, AFTER_ENTRY)
        targets = np.where(is_inner, count + is_inner.cumsum() - 1, accepting)
        levels.append(np.stack([sources, read, targets], axis=1, dtype=np.int32))
        nodes, places, count = targets[edge_of[goes_on]], places[goes_on] + 1, count + int(is_inner.sum())
    return levels, count


def _determinised(nfa: Automaton, alphabet_size: int) -> Automaton:
    """Run the subset construction on an automaton that is nearly deterministic.

    Each node keeps its number as a state. Sets of nodes are added only where a symbol has several targets.
    """
    size, edge_count = len(nfa.accepting), 0
    subsets: list[bytes] = []  # Each is the bytes of its sorted int32 nodes.
    numbers: dict[bytes, int] = {}

    def state_of(subset: bytes) -> int:
        if subset not in numbers:
            numbers[subset] = size + len(subsets)
            subsets.append(subset)
        return numbers[subset]

    def batches() -> Iterator[tuple[NDArray, NDArray]]:
        """Yield the nodes of some states, and the state within the batch that each node belongs to."""
        for first in range(0, size, BATCH_STATES):
            nodes = np.arange(first, min(first + BATCH_STATES, size))
            yield nodes, nodes - first
        done = 0
        while batch := subsets[done : done + BATCH_STATES]:
            done += len(batch)
            owners = np.arange(len(batch)).repeat([len(subset) // 4 for subset in batch])
            yield np.frombuffer(b"".join(batch), np.int32), owners

    parts = []
    for nodes, owners in batches():
        degrees = nfa.starts[nodes + 1] - nfa.starts[nodes]
        edges = (nfa.starts[nodes + 1] - degrees.cumsum()).repeat(degrees) + np.arange(degrees.sum())
        keys = np.sort(
            (owners.repeat(degrees) * alphabet_size + nfa.symbols[edges]) * size + nfa.targets[edges]
        )
        moves, reached = np.divmod(keys[np.diff(keys, prepend=-1) > 0], size)
        bounds = np.flatnonzero(np.diff(moves, prepend=-1, append=-2))  # Of the runs of one state and symbol.
        targets, packed = reached[bounds[:-1]].astype(np.int32), reached.astype(np.int32).tobytes()
        several = np.flatnonzero(np.diff(bounds) > 1)
        spans = (4 * bounds[[several, several + 1]]).T.tolist()
        targets[several] = [state_of(packed[start:stop]) for start, stop in spans]
        states, symbols = np.divmod(moves[bounds[:-1]], alphabet_size)
        ends = edge_count + np.bincount(states, minlength=owners[-1] + 1).cumsum()
        accepting = np.bincount(owners, nfa.accepting[nodes]) > 0
        parts.append((ends.astype(np.int32), symbols.astype(np.int32), targets, accepting))
        if (edge_count := edge_count + len(targets)) > MAX_EDGES:
            raise GlyphlearnError(
                "too many of the lexicon's phrases begin with other entries; list words alone"
            )
    ends, symbols, targets, accepting = map(np.concatenate, zip(*parts, strict=True))
    return Automaton(np.insert(ends, 0, 0), symbols, targets, accepting)
