"""What the documents and the overlay show of a result."""

import re

from glyphlearn.images.load import Picture, load_pages
from glyphlearn.results import REFUSED, Char, Line, Result, Word

# Controls, the stand-ins for a file name's undecodable bytes, and non-characters. XML forbids most of them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(REFUSED, text)


def picture_of(result: Result) -> Picture:
    """From its file, at full size."""
    index = (result.page or 1) - 1
    (picture,) = load_pages(result.file or "", pages=range(index, index + 1))
    return picture


def reading(part: Word | Char, guess: bool) -> str:
    return printable(part.guess if guess else part.text)


def shown_lines(result: Result, guess: bool) -> list[Line]:
    """The lines that have words. Those that contradict a constraint are shown only as guesses."""
    lines = result.lines or []
    if not guess and result.text is None and all(line.text is not None for line in lines):
        return []  # No one line is at fault, so the whole is.
    return [line for line in lines if line.words and (guess or line.text is not None)]
