"""Compare lines with texts by their lengths and word gaps alone, which needs no knowledge of the script."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.lines.normalise import INK, RIM

PLACES = np.linspace(0, 1, 48)  # along a line, at which its gaps are compared
BLUR = 0.035  # of a line's length, by which uneven characters move a gap
WORD_GAP = 2.5, 6.0  # normalised columns: from the widest gap inside a word to a sure one between words
WIDTH_DOUBT = 0.15  # of a line's log width, given its number of characters


class WordShape(NamedTuple):
    """A line's `length` without its gaps, and a unit vector that says where along it the `gaps` are."""

    length: float
    gaps: NDArray

    @classmethod
    def of_text(cls, visual: str) -> Self:
        """Take it from a text that runs from left to right. Marks above and below have no width."""
        wide = "".join(point for point in visual if unicodedata.category(point) not in ("Mn", "Cf"))
        ends = np.cumsum([len(word) for word in wide.split()] or [0])
        return cls._of(ends[-1], ends[:-1], np.ones(len(ends) - 1))

    @classmethod
    def of_ink(cls, ink: NDArray) -> Self:
        """Take it from a normalised line."""
        columns = np.flatnonzero((ink[RIM:-RIM] > INK).any(axis=0))
        weights = np.interp(np.diff(columns) - 1, WORD_GAP, (0, 1))
        return cls._of(len(columns), np.flatnonzero(weights) + 1, weights[weights > 0])

    @classmethod
    def _of(cls, length: float, places: NDArray, weights: NDArray) -> Self:
        gaps = weights @ np.exp(-0.5 * ((PLACES - places[:, None] / max(length, 1)) / BLUR) ** 2)
        gaps = np.append(gaps, 0.5)  # so that lines of one word are alike
        return cls(float(length), gaps / np.linalg.norm(gaps))


def pitch_of(typed: Sequence[WordShape], found: Sequence[WordShape]) -> float:
    """Return the inked columns for a character, from the fuller lines."""
    lengths = [np.quantile([shape.length for shape in shapes] or [1], 0.75) for shapes in (found, typed)]
    return float(max(lengths[0], 1) / max(lengths[1], 1))


def shape_fit(typed: Sequence[WordShape], found: Sequence[WordShape], pitch: float) -> NDArray:
    """Return (typed, found) scores: near 1 where lengths and gaps agree, and under 0 where they cannot."""
    lengths, gaps = map(np.array, zip(*typed, strict=True))
    widths, found_gaps = map(np.array, zip(*found, strict=True))
    apart = abs(np.log((widths / pitch + 2) / (lengths[:, None] + 2))) / (3 * WIDTH_DOUBT)
    return (1.5 * gaps @ found_gaps.T - 0.5 - apart**2).clip(-1)
