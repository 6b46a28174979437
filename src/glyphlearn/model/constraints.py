"""What a text must be like: `--charset`, `--pattern` and `--lexicon`."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.errors import SourceError
from glyphlearn.formats.tables import read_text
from glyphlearn.methods.automata import Automaton, lexicon_automaton, pattern_automaton
from glyphlearn.text import characters, one_line

Lexicon = str | os.PathLike[str] | Iterable[str]


class Constraint(NamedTuple):
    charset: frozenset[str] | None = None
    pattern: str | None = None
    lexicon: tuple[str, ...] | None = None

    @classmethod
    def of(cls, charset: str | None, pattern: str | None, lexicon: Lexicon | None) -> Self:
        """A lexicon is its entries, or the path of a file with one on each line."""
        if isinstance(lexicon, str | os.PathLike):
            try:
                lexicon = read_text(Path(lexicon)).splitlines()
            except OSError as error:
                raise SourceError(f"{error.filename}: {str(error.strerror).lower()}") from error
        if pattern is not None:
            pattern_automaton(pattern, [" "])  # so that a bad one is refused before anything is read
        return cls(
            None if charset is None else frozenset(characters(charset)),
            None if pattern is None else unicodedata.normalize("NFC", pattern),
            None if lexicon is None else tuple(map(one_line, lexicon)),
        )

    def __bool__(self) -> bool:
        return any(part is not None for part in self)

    def in_charset(self, labels: Sequence[str]) -> NDArray[np.bool_]:
        """Which labels are made of allowed characters. A space always is."""
        return np.array(
            [self.charset is None or self.charset >= set(characters(label)) - {" "} for label in labels]
        )

    def allows(self, labels: Sequence[str]) -> NDArray[np.bool_]:
        """Which labels are allowed as a whole text."""
        listed = set(labels if self.lexicon is None else self.lexicon)
        fits = [
            label in listed and (self.pattern is None or bool(re.fullmatch(self.pattern, label)))
            for label in labels
        ]
        return self.in_charset(labels) & fits

    def automata(self, alphabet: Sequence[str], reverse: bool) -> list[Automaton]:
        by_pattern = [] if self.pattern is None else [pattern_automaton(self.pattern, alphabet, reverse)]
        return by_pattern + (
            [] if self.lexicon is None else [lexicon_automaton(self.lexicon, alphabet, reverse)]
        )
