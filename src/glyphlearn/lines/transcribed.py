"""Lines and pages with their transcriptions, as teaching holds them."""

from collections.abc import Iterable
from typing import NamedTuple

from glyphlearn.lines.geometry import LineGeometry


class TranscribedLine(NamedTuple):
    name: str
    text: str
    geometry: LineGeometry


class TranscribedPage(NamedTuple):
    """A page's `typed` lines and the lines `found` in its image, which have yet to be matched."""

    name: str
    typed: list[str]
    found: list[LineGeometry]

    def lines(self, pairs: Iterable[tuple[int, int]]) -> list[TranscribedLine]:
        """Return the lines that these pairs of a typed and a found line's index make."""
        return [
            TranscribedLine(f"{self.name}#line {typed + 1}", self.typed[typed], self.found[found])
            for typed, found in pairs
        ]
