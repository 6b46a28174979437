"""The formats of taught values, such as 999.99, as a soft constraint on decoding.

A dropped or made-up character seldom leaves a value in one of them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from glyphlearn.constraints.automata import Automaton

LEAST_ODDS = 0.03  # a plain reading in a new format must still pass, however regular the taught ones were
ODDS_FOR_NOVELTY = 0.7  # the odds of a new format against a taught one, for each share of values that had one


class Formats(NamedTuple):
    """An `automaton` of the taught formats, which ignores spaces, and the prior `odds` of any other."""

    automaton: Automaton
    odds: float

    @classmethod
    def of(cls, texts: Sequence[str], alphabet: Sequence[str]) -> Self:
        """Take the formats of texts, from left to right, and estimate the odds by Good-Turing."""
        counts = Counter(map(format_of, set(texts)))
        novelty = (sum(count == 1 for count in counts.values()) + 0.5) / (counts.total() + 0.5)
        formats = {*counts, *_between(counts)}
        prefixes = sorted({known[:end] for known in formats for end in range(len(known) + 1)})
        states = {prefix: state for state, prefix in enumerate(prefixes)}
        kinds = list(map(format_of, alphabet))
        edges = [
            (state, symbol, states[prefix + kind])
            for prefix, state in states.items()
            for symbol, kind in enumerate(kinds)
            if prefix + kind in states
        ]
        automaton = Automaton.of(
            np.array(edges, np.int32), np.array([prefix in formats for prefix in prefixes])
        )
        return cls(automaton, max(ODDS_FOR_NOVELTY * novelty, LEAST_ODDS))


def _between(formats: Iterable[str]) -> Iterator[str]:
    """Yield the formats whose first number is as long as something between two taught ones."""
    lengths = defaultdict[tuple[str, str], list[int]](list)
    for known in formats:
        if parts := re.fullmatch(r"([^9]*)(9+)(.*)", known):
            lengths[parts[1], parts[3]].append(len(parts[2]))
    for (before, after), seen in lengths.items():
        yield from (before + "9" * length + after for length in range(min(seen), max(seen)))


def format_of(text: str) -> str:
    """Return a text without its spaces, and with 9 for each digit and A for each letter."""
    return re.sub(r"\d", "9", re.sub(r"[^\W\d]", "A", text.replace(" ", "")))
