"""Outlines of lines: moving them between images, and cutting out what they enclose."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from glyphlearn.segmentation.containers import Crop, Outline, TextLine

MARGIN = 0.15  # Of the line's height.
SLACK = 0.04  # Of the line's height. Outlines often graze the tips of letters.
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


def cut_outline(grey: NDArray[np.uint8], outline: Outline, to_source: NDArray) -> Crop:
    """Cut out what lies within a polygon, on a plain background. `to_source` is the (3, 3) map of `grey`."""
    size = np.array(grey.shape[::-1])
    points = np.clip(np.round(np.multiply(outline, size)), 0, size - 1).astype(np.int32)
    x, y, width, height = cv2.boundingRect(points)
    line_height = cv2.contourArea(points) / width  # Less than its box's, if it slopes.
    margin, slack = int(MARGIN * line_height) + 2, int(SLACK * line_height)
    left, top = max(x - slack, 0), max(y - slack, 0)
    crop = grey[top : y + height + slack, left : x + width + slack]
    inside = cv2.fillPoly(np.zeros_like(crop), [points - np.array([left, top], np.int32)], 1)
    inside = cv2.dilate(inside, np.ones((2 * slack + 1, 2 * slack + 1)))
    background = np.uint8(np.median(crop[inside > 0]))
    pixels = np.pad(np.where(inside, crop, background), margin, constant_values=background)
    return Crop(pixels, to_source @ [[1, 0, left - margin], [0, 1, top - margin], [0, 0, 1]])
