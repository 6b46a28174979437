"""Outlines of lines, and moving them between images."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glyphlearn.segmentation.containers import Crop, TextLine

BASELINE = 0.75  # Of the way down an outline: where its baseline is taken to be, as none is known.


def homogeneous(matrix: NDArray) -> NDArray[np.float64]:
    """Return a (2, 3) affine map, or one that is square already, as (3, 3)."""
    return np.vstack([matrix, (0, 0, 1)])[:3].astype(float)


def transformed(points: ArrayLike, matrix: NDArray) -> NDArray[np.float64]:
    """Apply a (3, 3) homography to (..., 2) points."""
    moved = np.asarray(points) @ matrix[:, :2].T + matrix[:, 2]
    return moved[..., :2] / moved[..., 2:]


def boxed_line(name: str, points: NDArray, crop: Callable[[], Crop]) -> TextLine:
    """Return a line with a level baseline, from its (n, 2) outline or two opposite corners of its box."""
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    box, level = [(left, top), (right, top), (right, bottom), (left, bottom)], top + BASELINE * (bottom - top)
    outline = np.array(points if len(points) > 2 else box, float)
    return TextLine(name, outline, np.array([(left, level), (right, level)]), crop)
