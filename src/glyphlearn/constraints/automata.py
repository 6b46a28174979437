"""Finite automata over an alphabet's symbols, which the beam search follows to obey a constraint."""

import platform
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.errors import GlyphlearnError

MAX_STATES = 10_000  # A pattern's automaton can grow exponentially, so it is refused beyond this.


class Automaton(NamedTuple):
    """A finite automaton in compressed sparse rows, which starts in state 0.

    The edges of state s are `starts[s]:starts[s + 1]` of `symbols` and `targets`. In a deterministic one,
    they are sorted by symbol, and each leads on to an accepting state.
    """

    starts: NDArray[np.int32]
    symbols: NDArray[np.int32]
    targets: NDArray[np.int32]
    accepting: NDArray[np.bool_]

    @classmethod
    def of(cls, edges: NDArray[np.int32], accepting: NDArray[np.bool_]) -> Self:
        """Pack (edges, 3) rows of source, symbol and target. Each state's edges keep their order."""
        sources, symbols, targets = edges.T
        starts = np.zeros(len(accepting) + 1, np.int32)
        np.cumsum(np.bincount(sources, minlength=len(accepting)), out=starts[1:])
        order = np.argsort(sources, kind="stable")
        return cls(starts, symbols[order], targets[order], accepting)


def pattern_automaton(pattern: str, alphabet: Sequence[str], reverse: bool = False) -> Automaton:
    """Return a deterministic automaton that accepts the texts that `re.fullmatch` does, or their reverses.

    Its symbols are indices into `alphabet`. A pattern that cannot be used raises a `GlyphlearnError`.
    """
    with _using(pattern):
        return _pruned(*_transitions(unicodedata.normalize("NFC", pattern), alphabet, reverse))


def full_matches(pattern: str, texts: Sequence[str]) -> list[bool]:
    """Return whether each text matches whole. Unlike `re`, it never backtracks, so no pattern can hang it."""
    with _using(pattern):
        from glyphlearn.constraints.thompson import START, PatternNfa

        nfa = PatternNfa(pattern, reverse=False)
        return [nfa.accepts(nfa.step(START, text)) for text in texts]


@contextmanager
def _using(pattern: str) -> Iterator[None]:
    try:
        yield
    except (re.error, OverflowError, ValueError) as error:
        raise GlyphlearnError(f"the pattern {pattern!r} cannot be used: {error}") from error
    except RecursionError as error:
        raise GlyphlearnError(f"the pattern {pattern!r} cannot be used: it is nested too deeply") from error
    except (ImportError, AttributeError, LookupError, TypeError) as error:
        raise GlyphlearnError(
            f"patterns cannot be used with Python {platform.python_version()}, whose parser of regular "
            f"expressions has changed ({error}); update glyphlearn, or give a charset or a lexicon instead"
        ) from error


def _transitions(
    pattern: str, alphabet: Sequence[str], reverse: bool
) -> tuple[list[dict[int, int]], list[bool]]:
    """Run the subset construction. Return each state's targets by symbol, and whether it accepts."""
    from glyphlearn.constraints.thompson import START, PatternNfa

    nfa = PatternNfa(pattern, reverse)
    numbers, states, table = {START: 0}, [START], []
    for state in states:  # The list grows as it is read.
        row = {}
        for symbol, text in enumerate(alphabet):
            if (target := nfa.step(state, text))[0]:
                row[symbol] = numbers.setdefault(target, len(states))
                if row[symbol] == len(states):
                    states.append(target)
        table.append(row)
        if len(states) > MAX_STATES:
            raise ValueError(f"it takes more than {MAX_STATES:,} states; use smaller counts")
    return table, list(map(nfa.accepts, states))


def _pruned(moves: list[dict[int, int]], accepting: list[bool]) -> Automaton:
    """Pack a transition table, without the states from which no accepting state can be reached."""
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
    edges = [
        (numbers[at], symbol, numbers[to]) for at in live for symbol, to in moves[at].items() if to in live
    ]
    return Automaton.of(np.array(edges, np.int32).reshape(-1, 3), np.array(accepting)[list(numbers)])
