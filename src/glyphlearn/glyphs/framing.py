"""Choose the region of each image that a view crops.

Each function returns the map to sample, and (n, 2, 3) affine transforms from crop units to its pixels.
"""

import numpy as np
from numpy.typing import NDArray

from glyphlearn.images.foreground import ForegroundMaps

Crop = tuple[NDArray[np.uint8], NDArray]

SPREAD = 2.6  # standard deviations of ink from the centre to the crop's edge


def whole(foreground: ForegroundMaps, share: float = 1.0) -> Crop:
    """Crop the whole grey image, or the fraction `share` of each side about its centre."""
    height, width = foreground.layout[:, 1:].T
    zero = np.zeros(len(foreground))
    return foreground.grey, _transforms(
        share * width / 2, zero, (width - 1) / 2, zero, share * height / 2, (height - 1) / 2
    )


def ink(foreground: ForegroundMaps, upright: float) -> Crop:
    """Normalise the foreground by its moments, removing the fraction `upright` of its slant."""
    _, x, y, xx, yy, xy = foreground.moments
    slant = upright * np.clip(xy / yy, -1, 1)
    wide, high = _half_sides(xx - 2 * slant * xy + slant**2 * yy, yy)
    return foreground.ink, _transforms(wide, slant * high, x, 0 * x, high, y)


def along_axis(foreground: ForegroundMaps) -> Crop:
    """Crop the largest object, rotated so that its major axis is horizontal."""
    largest, (_, x, y, xx, yy, xy) = foreground.largest_object()
    angle, gap = np.arctan2(2 * xy, xx - yy) / 2, np.hypot(xx - yy, 2 * xy)
    long, short = _half_sides((xx + yy + gap) / 2, (xx + yy - gap) / 2)
    cos, sin = np.cos(angle), np.sin(angle)
    return largest, _transforms(cos * long, -sin * short, x, sin * long, cos * short, y)


def around_centre(foreground: ForegroundMaps) -> Crop:
    """Crop a square about the largest object's centroid."""
    largest, (_, x, y, xx, yy, _) = foreground.largest_object()
    radius = SPREAD * np.sqrt((xx + yy) / 2)
    return largest, _transforms(radius, 0 * x, x, 0 * x, radius, y)


def _half_sides(first: NDArray, second: NDArray) -> tuple[NDArray, NDArray]:
    """Return a crop's half-sides for two variances. The shorter grows only half-way, so a 1 stays thin."""
    longer = np.maximum(first, second)
    return SPREAD * (first * longer) ** 0.25, SPREAD * (second * longer) ** 0.25


def _transforms(*entries: NDArray) -> NDArray:
    return np.column_stack(entries).reshape(-1, 2, 3)
