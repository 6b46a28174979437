"""Judge guesses at a layout by how well the recogniser reads what they cut out."""

from collections.abc import Iterable

from glyphlearn.lines.decoder import Decoder
from glyphlearn.lines.geometry import take_line
from glyphlearn.results import Char, Line
from glyphlearn.segmentation.background import Bytes

BREAK_EVEN = 0.6  # the confidence above which a character counts for a reading, and below which against


def chars_of(lines: Iterable[Line | None]) -> list[Char]:
    return [char for line in lines if line for word in line.words for char in word.chars]


def merit(lines: Iterable[Line | None]) -> float:
    """Return the sum of the characters' confidences, each less `BREAK_EVEN`."""
    return sum(char.confidence - BREAK_EVEN for char in chars_of(lines))


def read_bare(decoder: Decoder, grey: Bytes, hasty: bool = False) -> Line | None:
    """Read a line only to judge it, so without placing it on its source."""
    geometry, to_crop = take_line(grey)
    return decoder.line(geometry, None, to_crop, (grey.shape[1], len(grey)), hasty)
