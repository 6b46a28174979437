"""What transcriptions tell about the layout of their pages."""

import unicodedata
from collections.abc import Iterable
from typing import NamedTuple, Self

from glyphlearn.direction import is_right_to_left

NUMBERED = 0.25  # Of the lines. Prose has fewer that end in a number.


class Conventions(NamedTuple):
    """How pages are laid out and transcribed.

    Columns follow one another from `right_to_left`. An `ideographic` script has square characters of several
    pieces, and its lines may run down the page. In `numbered` text, a number at the end of a line, such as
    a verse's, is typed in that line however far off it stands.
    """

    right_to_left: bool = False
    ideographic: bool = False
    numbered: bool = False

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        """Infer them from the transcriptions of lines or pages."""
        lines = [words for text in texts for line in text.splitlines() if (words := line.split())]
        letters = [letter for words in lines for word in words for letter in word if letter.isalpha()]
        wide = sum(unicodedata.east_asian_width(letter) == "W" for letter in letters)
        numbered = sum(len(words) > 1 and words[-1].isdecimal() for words in lines)
        return cls(is_right_to_left(letters), 2 * wide > len(letters), numbered > NUMBERED * len(lines))


PLAIN = Conventions()
