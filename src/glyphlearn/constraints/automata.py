"""Patterns and word lists as deterministic automata, which a decoder can follow symbol by symbol."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from re import _compiler, _parser  # type: ignore[attr-defined]  # Only Python's own parser has its meaning.
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from glyphlearn.errors import GlyphlearnError
from glyphlearn.text import one_line

MAX_STATES = 10_000  # Of a pattern's automaton.
MAX_STEPS = 2_000_000  # Of building it: about a second.
IRREGULAR = {
    "ASSERT": "look-around",
    "ASSERT_NOT": "look-around",
    "FAILURE": "look-around",
    "GROUPREF": "a back-reference",
    "GROUPREF_EXISTS": "a back-reference",
    "ATOMIC_GROUP": "an atomic group",
    "POSSESSIVE_REPEAT": "a possessive repeat",
}
SIGNS = "-.,\N{EN DASH}\N{FIGURE DASH}\N{HYPHEN}\N{MIDDLE DOT}\N{ARABIC DECIMAL SEPARATOR}"  # Before a digit.
UNITS = "%\N{PER MILLE SIGN}"  # After a digit.

State = TypeVar("State", bound=Hashable)


class Automaton(NamedTuple):
    """State 0 starts. The edges of state s are `starts[s]:starts[s + 1]`, in the order of their symbols.

    Every edge leads on to an accepting state.
    """

    starts: NDArray[np.int32]
    symbols: NDArray[np.int32]
    targets: NDArray[np.int32]
    accepting: NDArray[np.bool_]


def pattern_automaton(pattern: str, alphabet: Sequence[str], reverse: bool = False) -> Automaton:
    """Accepts the indices into `alphabet` of each text that `re.fullmatch` does, or those reversed."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns that it may read [[ otherwise one day.
            tree = _parser.parse(unicodedata.normalize("NFC", pattern))
        machine = _Machine(tree, reverse)
        texts = [symbol[::-1] if reverse else symbol for symbol in alphabet]
        return _pruned(*_explore((frozenset([0]), ""), machine.moves(texts), machine.accepts))
    except (re.error, OverflowError, ValueError) as error:
        raise GlyphlearnError(f"the pattern {pattern!r} cannot be used: {error}") from error
    except RecursionError as error:
        raise GlyphlearnError(f"the pattern {pattern!r} cannot be used: it is nested too deeply") from error


def lexicon_automaton(entries: Iterable[str], alphabet: Sequence[str], reverse: bool = False) -> Automaton:
    """Accepts entries with single spaces between them and any punctuation around them.

    Punctuation that would change a number is not added: a sign or a point before a digit, or % after one.
    Entries that the alphabet cannot spell are skipped.
    """
    index = {text: symbol for symbol, text in enumerate(alphabet)}
    marks = [text for text in alphabet if unicodedata.category(text[0]).startswith("P")]
    first_bans, last_bans = (UNITS, SIGNS) if reverse else (SIGNS, UNITS)
    # The first nodes: before an entry, after a mark that no digit may follow, and after closing marks.
    start, signed, closed = 0, 1, 2
    trie: list[dict[int, int]] = [{}, {}, {}]
    ends: dict[int, bool] = {closed: False}  # Whether the entry ends in a digit.
    split = re.compile(
        "|".join([*(re.escape(t) for t in sorted(index, key=len)[::-1] if t[1:]), "."])
    ).findall
    for entry in entries:
        texts = split(one_line(entry))[:: -1 if reverse else 1]
        if texts and None not in (symbols := list(map(index.get, texts))):
            node = start
            for symbol in symbols:
                node = trie[node].setdefault(symbol, len(trie))  # type: ignore[arg-type]
                if node == len(trie):
                    trie.append({})
            ends[node] = texts[-1].isdigit()
    if not trie[start]:
        return _packed([{}], [False])
    trie[signed] = {symbol: node for symbol, node in trie[start].items() if not alphabet[symbol].isdigit()}
    opening = {index[mark]: signed if mark in first_bans else start for mark in marks}
    closing = {index[mark]: closed for mark in marks} | ({index[" "]: start} if " " in index else {})
    if not trie[signed] and start not in opening.values():
        opening = {}
    after_digit = {symbol: node for symbol, node in closing.items() if alphabet[symbol] not in last_bans}
    # What a node allows besides its children.
    extras = {node: after_digit if is_digit else closing for node, is_digit in ends.items()}
    return _determinised(trie, extras | {start: opening, signed: opening}, ends)


def _determinised(trie: list[dict[int, int]], extras: dict[int, dict[int, int]], ends: Mapping) -> Automaton:
    """Each node is a state. Sets of nodes are added only where an edge is ambiguous, which is rare."""
    states: dict[frozenset[int], int] = {}
    members: list[frozenset[int]] = []

    def merged(nodes: Iterable[int]) -> dict[int, int]:
        reached: dict[int, set[int]] = {}
        for node in nodes:
            for symbol, target in (*trie[node].items(), *extras.get(node, {}).items()):
                reached.setdefault(symbol, set()).add(target)
        return {symbol: state_of(frozenset(targets)) for symbol, targets in reached.items()}

    def state_of(nodes: frozenset[int]) -> int:
        if len(nodes) == 1:
            return min(nodes)
        if nodes not in states:
            states[nodes] = len(trie) + len(members)
            members.append(nodes)
        return states[nodes]

    moves = list(trie)
    for node, extra in extras.items():
        moves[node] = trie[node] | extra if extra.keys().isdisjoint(trie[node]) else merged([node])
    moves += map(merged, members)  # The list grows as it is read.
    accepting = [node in ends for node in range(len(trie))] + [any(n in ends for n in m) for m in members]
    return _packed(moves, accepting)


class _Machine:
    """Thompson's automaton of a pattern, over code points. Node 0 starts and node 1 accepts.

    A state is a set of nodes with the kind of the character before, which anchors need to know.
    """

    def __init__(self, tree: Any, reverse: bool) -> None:
        self.reverse, self.steps = reverse, 0
        self.tests: dict[int, tuple[Callable[[str], object], int]] = {}
        self.skips: list[list[tuple[int, Callable[[str, int], object] | None]]] = [[], []]
        self.compiled = cache(_compile)
        self.skips[self._sequence(tree, tree.state.flags, 0)].append((1, None))
        self.has_anchors = any(anchor for skips in self.skips for _, anchor in skips)
        self.closure = cache(self._closure)

    def moves(self, texts: list[str]) -> Callable[[tuple[frozenset[int], str]], dict]:
        def step(state: tuple[frozenset[int], str], text: str) -> tuple[frozenset[int], str]:
            nodes, before = state
            for char in text:
                kind = self._kind(char)
                tests = self.closure(nodes, before, kind)[0]
                self._count(len(tests))
                nodes, before = frozenset().union(*(to for test, to in tests if test(char))), kind
            return nodes, before

        return lambda state: {s: after for s, text in enumerate(texts) if (after := step(state, text))[0]}

    def accepts(self, state: tuple[frozenset[int], str]) -> bool:
        return self.closure(*state, "")[1]

    def _kind(self, char: str) -> str:
        """A stand-in that is, like the character, an ASCII word's, another word's or neither."""
        if not self.has_anchors or not (char.isalnum() or char == "_"):
            return " "
        return "a" if char.isascii() else "é"

    def _closure(self, nodes: frozenset[int], before: str, after: str) -> tuple[list[tuple[Any, set]], bool]:
        """The tests that can be reached without reading, each with its targets, and whether the end can."""
        before, after = (after, before) if self.reverse else (before, after)
        seen, waiting = set(nodes), list(nodes)
        tests: dict[Any, set[int]] = {}
        for node in waiting:
            if node in self.tests:
                tests.setdefault(self.tests[node][0], set()).add(self.tests[node][1])
            for target, anchor in self.skips[node]:
                if target not in seen and (anchor is None or anchor(before + after, len(before))):
                    seen.add(target)
                    waiting.append(target)
        self._count(len(seen))
        return list(tests.items()), 1 in seen

    def _count(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise ValueError("it takes too many states; use smaller counts or fewer alternatives")

    def _after(self, *nodes: int, anchor: Any = None) -> int:
        self._count(10)
        for node in nodes:
            self.skips[node].append((len(self.skips), anchor))
        self.skips.append([])
        return len(self.skips) - 1

    def _sequence(self, items: Any, flags: int, node: int) -> int:
        """Add what follows a node, and return the node at its end."""
        for operator, argument in reversed(items) if self.reverse else items:
            node = self._item(operator, argument, flags, self._after(node))
        return node

    def _item(self, operator: Any, argument: Any, flags: int, node: int) -> int:
        match operator.name:
            case name if name in IRREGULAR:
                raise ValueError(f"it has {IRREGULAR[name]}, which is not supported")
            case "SUBPATTERN":
                return self._sequence(argument[3], _compiler._combine_flags(flags, *argument[1:3]), node)
            case "BRANCH":
                return self._after(*[self._sequence(branch, flags, node) for branch in argument[1]])
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self._repeat(argument, flags, node)
            case "AT":
                return self._after(node, anchor=self.compiled((operator, argument), flags))
        item = operator, tuple(argument) if isinstance(argument, list) else argument
        self.tests[node] = self.compiled(item, flags), self._after()
        return self.tests[node][1]

    def _repeat(self, repeat: tuple[int, int, Any], flags: int, node: int) -> int:
        least, most, items = repeat
        for _ in range(least):
            node = self._after(self._sequence(items, flags, node))
        if most == _parser.MAXREPEAT:
            self.skips[self._sequence(items, flags, node)].append((node, None))
            return self._after(node)
        exits = [node]
        for _ in range(most - least):
            exits.append(self._after(self._sequence(items, flags, exits[-1])))
        return self._after(*exits)


def _compile(item: tuple[Any, Any], flags: int) -> Callable[..., object]:
    """Python's own test for one character or one anchor."""
    return cache(_compiler.compile(_parser.SubPattern(_parser.State(), [item]), flags).match)


def _explore(
    start: State, moves: Callable[[State], dict[int, State]], accepts: Callable[[State], bool]
) -> tuple[list[dict[int, int]], list[bool]]:
    """Number the states that can be reached."""
    numbers, states, table = {start: 0}, [start], []
    for state in states:
        row = {}
        for symbol, target in moves(state).items():
            row[symbol] = numbers.setdefault(target, len(states))
            if row[symbol] == len(states):
                states.append(target)
        table.append(row)
        if len(states) > MAX_STATES:
            raise ValueError(f"it takes more than {MAX_STATES:,} states; use smaller counts")
    return table, list(map(accepts, states))


def _pruned(moves: list[dict[int, int]], accepting: list[bool]) -> Automaton:
    """Without the states from which nothing is accepted."""
    sources: list[set[int]] = [set() for _ in moves]
    for state, row in enumerate(moves):
        for target in row.values():
            sources[target].add(state)
    waiting = [state for state, accepts in enumerate(accepting) if accepts]
    live = set(waiting)
    for state in waiting:
        waiting += sources[state] - live
        live |= sources[state]
    numbers = {state: number for number, state in enumerate(sorted(live | {0}))}
    kept = [{symbol: numbers[to] for symbol, to in moves[state].items() if to in live} for state in numbers]
    return _packed(kept, [accepting[state] for state in numbers])


def _packed(moves: list[dict[int, int]], accepting: list[bool]) -> Automaton:
    counts = np.fromiter(map(len, moves), np.int64)
    symbols = np.fromiter(chain.from_iterable(moves), np.int32)
    targets = np.fromiter(chain.from_iterable(map(dict.values, moves)), np.int32)
    order = np.argsort(np.repeat(np.arange(len(moves)) << 32, counts) + symbols, kind="stable")
    return Automaton(
        np.r_[0, counts.cumsum()].astype(np.int32), symbols[order], targets[order], np.array(accepting)
    )
