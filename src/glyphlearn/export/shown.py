"""The parts of a result that documents and overlays show: its image, its lines and their text."""

import re

from glyphlearn.images.load import Picture, load_pages
from glyphlearn.results import REFUSED, Line, Result

JPEG_QUALITY = 90  # Lower qualities blur small print.
JPEG_SIDE = 65_500  # JPEG holds no longer side.

# Controls, the stand-ins for a file name's undecodable bytes, and non-characters. XML forbids most of them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Replace each character that cannot be shown with U+FFFD."""
    return _UNPRINTABLE.sub(REFUSED, text)


def source_image(result: Result) -> Picture:
    """Load the page that a result was read from, at full size."""
    index = (result.page or 1) - 1
    (picture,) = load_pages(result.file or "", pages=range(index, index + 1))
    return picture


def shown_lines(result: Result, guess: bool) -> list[Line]:
    """Return the lines that have words. Those that contradict a constraint are included only with `guess`."""
    lines = result.lines or []
    if not guess and result.text is None and all(line.text is not None for line in lines):
        return []  # No one line is at fault, so the whole is.
    return [line for line in lines if line.words and (guess or line.text is not None)]
