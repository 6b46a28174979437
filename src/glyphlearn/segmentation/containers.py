"""The value that `segment` returns. Coordinates are the upright source image's pixels."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Outline = tuple[tuple[float, float], ...]  # a polygon, in fractions of the image's width and height
# What an isolated mark looks like: characters on clear paper, or on soiled paper; or a row of dashes.
Isolation = Literal["clear", "soiled", "dashes"]

NOWHERE = np.zeros((0, 2))
FEW_LINES = 3  # A display with small print, or a noisy line, can pass for a page of this many lines.


class Surroundings(NamedTuple):
    """A region's `grey` pixels with a `margin` on each side. `unread` is where no region covers the image."""

    grey: NDArray[np.uint8]
    unread: NDArray[np.bool_]
    margin: int


class Crop(NamedTuple):
    """A line's `pixels`, and the (3, 3) affine map from their (x, y) to the source image's."""

    pixels: NDArray[np.uint8]
    to_source: NDArray[np.float64]


class Piece(NamedTuple):
    """The columns of a crop from `start` on, and their (3, 3) map from the crop to the source."""

    start: int
    to_source: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class TextLine:
    """A line's place: its `outline` polygon and `baseline`, each (n, 2). `crop()` cuts out its pixels.

    A line that layout analysis found has a letter height, `size`, and a number of `letters`, which is 0
    unless it looks like whole text. It is `minor` if it is smaller or fainter than the page's print, and
    `aside` if it is in a margin. Its crop is spliced from `pieces`, and `Crop.to_source` is the first one's.
    A very short one that stands alone has an `isolation`. A `slanted` one lies at an angle to the page's
    text, and may be upside down. At its (n, 2) `crossings`, a rule runs into its letters.

    `cut_off` says whether letters may be hidden at its left end and at its right, by artwork or beyond the
    image. A region has `surroundings()`.
    """

    id: str
    outline: NDArray[np.float64]
    baseline: NDArray[np.float64]
    crop: Callable[[], Crop] = field(repr=False)
    size: float = 0.0
    letters: int = 0
    minor: bool = False
    surroundings: Callable[[], Surroundings] | None = field(default=None, repr=False)
    aside: bool = False
    pieces: tuple[Piece, ...] = field(default=(), repr=False)
    isolation: Isolation | None = None
    slanted: bool = False
    crossings: NDArray = field(default_factory=lambda: NOWHERE, repr=False)
    cut_off: tuple[bool, bool] = False, False


class Block(NamedTuple):
    """The lines of one column or region, in reading order."""

    id: str
    lines: list[TextLine]


@dataclass(frozen=True)
class Segmentation:
    """An image's `blocks` of lines in reading order, and the `whole` image taken as one line.

    `certain` is whether the caller said that it is a page, or where its lines are. `stack` is its main line
    and then the whole lines above and below that, or is empty if there are none. The lines lie level
    once the image is given so many quarter `turn`s anticlockwise.
    """

    blocks: list[Block]
    whole: TextLine
    certain: bool = False
    stack: list[TextLine] = field(default_factory=list)
    turn: int = 0

    @property
    def lines(self) -> list[TextLine]:
        return [line for block in self.blocks for line in block.lines]

    @property
    def is_line(self) -> bool:
        """Whether the image is one line, which is then `whole`."""
        return self.lines == [self.whole]

    def is_page(self, legible: int | None = None) -> bool:
        """Whether it is surely a page, given how many lines proved `legible` (by default all).

        An image that is neither surely a page nor one line has a few lines, and may be either.
        """
        return self.certain or (len(self.lines) if legible is None else legible) > FEW_LINES


def layout_of_text(text: str) -> Literal["line", "page"]:
    """Return what a transcription shows its image to be."""
    return "page" if "\n" in text or "\f" in text else "line"
