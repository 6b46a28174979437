"""What part of each picture to look at. Each gives a plane, and maps from frame units to its pixels."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn.images.foreground import ForegroundMaps

Framed = tuple[NDArray[np.uint8], NDArray]

SPREAD = 2.6  # standard deviations of ink from the centre to the frame's edge


def whole(scene: ForegroundMaps, share: float = 1.0) -> Framed:
    """The picture, or the given share of it about its middle."""
    height, width = scene.layout[:, 1:].T
    zero = np.zeros(len(scene))
    return scene.grey, _maps(
        share * width / 2, zero, (width - 1) / 2, zero, share * height / 2, (height - 1) / 2
    )


def ink(scene: ForegroundMaps, upright: float) -> Framed:
    """All the ink, with the share `upright` of its slant taken out."""
    _, x, y, xx, yy, xy = scene.moments
    slant = upright * np.clip(xy / yy, -1, 1)
    wide, high = _reach(xx - 2 * slant * xy + slant**2 * yy, yy)
    return scene.ink, _maps(wide, slant * high, x, 0 * x, high, y)


def along_axis(scene: ForegroundMaps) -> Framed:
    """The largest object, turned so that its longest axis lies level."""
    figure, (_, x, y, xx, yy, xy) = scene.figure()
    angle, gap = np.arctan2(2 * xy, xx - yy) / 2, np.hypot(xx - yy, 2 * xy)
    long, short = _reach((xx + yy + gap) / 2, (xx + yy - gap) / 2)
    cos, sin = np.cos(angle), np.sin(angle)
    return figure, _maps(cos * long, -sin * short, x, sin * long, cos * short, y)


def around_centre(scene: ForegroundMaps) -> Framed:
    """The largest object, in a square."""
    figure, (_, x, y, xx, yy, _) = scene.figure()
    radius = SPREAD * np.sqrt((xx + yy) / 2)
    return figure, _maps(radius, 0 * x, x, 0 * x, radius, y)


def _reach(first: NDArray, second: NDArray) -> tuple[NDArray, NDArray]:
    """Half-sides for two variances. The shorter goes half-way to the longer, so that a 1 stays thin."""
    longer = np.maximum(first, second)
    return SPREAD * (first * longer) ** 0.25, SPREAD * (second * longer) ** 0.25


def _maps(*entries: NDArray) -> NDArray:
    return np.column_stack(entries).reshape(-1, 2, 3)
