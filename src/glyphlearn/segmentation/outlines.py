"""Outlines of lines, and moving them between images."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from glyphlearn.segmentation.containers import Crop, Piece, TextLine

BASELINE = 0.75  # Of the way down an outline: where its baseline is taken to be, as none is known.


def homogeneous(matrix: NDArray) -> NDArray[np.float64]:
    """Return a (2, 3) affine map, or one that is square already, as (3, 3)."""
    return np.vstack([matrix, (0, 0, 1)])[:3].astype(float)


def transformed(points: ArrayLike, matrix: NDArray) -> NDArray[np.float64]:
    """Apply a (3, 3) homography to (..., 2) points."""
    moved = np.asarray(points) @ matrix[:, :2].T + matrix[:, 2]
    return moved[..., :2] / moved[..., 2:]


def overlaps(one: list[NDArray], other: list[NDArray]) -> tuple[NDArray, NDArray]:
    """Return for each pair of outlines the share of the first's convex hull, and of the second's, in both."""
    hulls = [[cv2.convexHull(each.astype(np.float32)) for each in side] for side in (one, other)]
    shared = np.reshape(
        [cv2.intersectConvexConvex(a, b)[0] for a, b in product(*hulls)], (len(one), len(other))
    )
    first, second = (np.array([max(cv2.contourArea(hull), 1) for hull in side]) for side in hulls)
    return shared / first[:, None], shared / second


def turned_back(shape: tuple[int, ...], turn: int) -> NDArray[np.float64]:
    """Return the (3, 3) map that undoes so many turns by `np.rot90`, from an image of this shape."""
    back, (height, width) = np.eye(3), shape
    for _ in range(turn):
        back, height, width = np.array([[0, -1, height], [1, 0, 0], [0, 0, 1]]) @ back, width, height
    return back


def moved(line: TextLine, matrix: NDArray) -> TextLine:
    """Return a line as it lies on another image, to which a (3, 3) map leads."""

    def crop() -> Crop:
        pixels, to_source = line.crop()
        return Crop(pixels, matrix @ to_source)

    return replace(
        line,
        outline=transformed(line.outline, matrix),
        baseline=transformed(line.baseline, matrix),
        crossings=transformed(line.crossings, matrix),
        crop=crop,
        pieces=tuple(Piece(start, matrix @ to_source) for start, to_source in line.pieces),
    )


def upside_down(line: TextLine) -> TextLine:
    """Return the line that lies in the same place, and runs the other way."""
    pixels, _ = line.crop()
    height, width = pixels.shape
    flip = np.array([[-1, 0, width - 1], [0, -1, height - 1], [0, 0, 1]])
    stops = [*(piece.start for piece in line.pieces[1:]), width]
    pieces = [
        Piece(width - stop, each.to_source @ flip) for each, stop in zip(line.pieces, stops, strict=True)
    ]
    return replace(
        line,
        outline=np.roll(line.outline, len(line.outline) // 2, axis=0),
        baseline=2 * line.outline.mean(axis=0) - line.baseline,
        crop=partial(Crop, pixels[::-1, ::-1].copy(), pieces[-1].to_source),
        pieces=tuple(pieces[::-1]),
    )


def boxed_line(name: str, points: NDArray, crop: Callable[[], Crop]) -> TextLine:
    """Return a line with a level baseline, from its (n, 2) outline or two opposite corners of its box."""
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    box, level = [(left, top), (right, top), (right, bottom), (left, bottom)], top + BASELINE * (bottom - top)
    outline = np.array(points if len(points) > 2 else box, float)
    return TextLine(name, outline, np.array([(left, level), (right, level)]), crop)
