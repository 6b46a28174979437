"""The value that `segment` returns. Coordinates are the upright source image's pixels."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Outline = tuple[tuple[float, float], ...]  # a polygon, in fractions of the image's width and height

FEW_LINES = 3  # A display with small print, or a noisy line, can pass for a page of this many lines.


class Crop(NamedTuple):
    """A line's `pixels`, and the (3, 3) affine map from their (x, y) to the source image's."""

    pixels: NDArray[np.uint8]
    to_source: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class TextLine:
    """A line's place: its `outline` polygon and `baseline`, each (n, 2). `crop()` cuts out its pixels."""

    id: str
    outline: NDArray[np.float64]
    baseline: NDArray[np.float64]
    crop: Callable[[], Crop] = field(repr=False)


class Block(NamedTuple):
    """The lines of one column or region, in reading order."""

    id: str
    lines: list[TextLine]


@dataclass(frozen=True)
class Segmentation:
    """An image's `blocks` of lines in reading order, and the `whole` image taken as one line.

    `certain` is whether the caller said that it is a page, or where its lines are.
    """

    blocks: list[Block]
    whole: TextLine
    certain: bool = False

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
