"""The constraints on decoding: `--charset`, `--pattern` and `--lexicon`."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.constraints.automata import Automaton, full_matches, pattern_automaton
from glyphlearn.constraints.lexicon import read_lexicon
from glyphlearn.constraints.trie import lexicon_automaton
from glyphlearn.text import characters, one_line

Lexicon = str | os.PathLike[str] | Iterable[str]


class Constraint(NamedTuple):
    """What a text must satisfy. Each part is optional, and a constraint with none is false."""

    charset: frozenset[str] | None = None
    pattern: str | None = None
    lexicon: str | None = None  # The entries as typed, one on each line.

    @classmethod
    def of(cls, charset: str | None, pattern: str | None, lexicon: Lexicon | None) -> Self:
        """Check and normalise a user's options. `lexicon` is the entries, or the path of a file of them."""
        if isinstance(lexicon, str | os.PathLike):
            lexicon = read_lexicon(Path(lexicon))
        elif lexicon is not None:
            lexicon = "\n".join(str(entry).replace("\n", " ") for entry in lexicon)
        if pattern is not None:
            pattern_automaton(pattern, [" "])  # so that a bad one is refused before anything is read
        return cls(
            None if charset is None else frozenset(characters(charset)),
            None if pattern is None else unicodedata.normalize("NFC", pattern),
            lexicon,
        )

    def __bool__(self) -> bool:
        return any(part is not None for part in self)

    def in_charset(self, symbols: Sequence[str]) -> NDArray[np.bool_]:
        """Return a mask of a line model's symbols whose code points are allowed. A space always is."""
        points = None if self.charset is None else set("".join(self.charset) + " ")
        return np.array([points is None or points >= set(symbol) for symbol in symbols])

    def allows(self, labels: Sequence[str]) -> NDArray[np.bool_]:
        """Return a mask of the labels that satisfy the whole constraint, each taken as a complete text."""
        whole = [self.charset is None or self.charset >= set(characters(label)) - {" "} for label in labels]
        return np.array(whole) & _whole_texts(self, tuple(labels))

    def automata(self, alphabet: Sequence[str], reverse: bool) -> list[Automaton]:
        """Return the automata that must all accept a text. With `reverse` they read it from its end."""
        by_pattern = [] if self.pattern is None else [pattern_automaton(self.pattern, alphabet, reverse)]
        return by_pattern + ([] if self.lexicon is None else [_trie(self.lexicon, tuple(alphabet), reverse)])


# A long lexicon takes a hundred times as long to prepare as a line to read, so the last few are kept.
@lru_cache(8)
def _trie(lexicon: str, alphabet: tuple[str, ...], reverse: bool) -> Automaton:
    return lexicon_automaton(lexicon.splitlines(), alphabet, reverse)


@lru_cache(8)
def _whole_texts(constraint: Constraint, labels: tuple[str, ...]) -> list[bool]:
    _, pattern, lexicon = constraint
    listed = set(labels if lexicon is None else map(one_line, lexicon.splitlines()))
    matches = [True] * len(labels) if pattern is None else full_matches(pattern, labels)
    return [match and label in listed for label, match in zip(labels, matches, strict=True)]
