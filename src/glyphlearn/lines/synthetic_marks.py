"""Marks that augmentation draws: scribbles for the reject class, and decimal points."""

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.lines.normalise import HEIGHT, RIM


def draw_reject_mark(width: int, rng: np.random.Generator) -> NDArray:
    """Return (HEIGHT + 2 RIM, width) ink: a few random strokes, arcs and blots of a character's size."""
    canvas, reach = np.zeros((3 * (HEIGHT + 2 * RIM), 3 * width), np.uint8), rng.uniform(7, 13)
    low, high = (4.5, 3 * (HEIGHT / 2 + RIM - reach)), (3 * width - 4.5, 3 * (HEIGHT / 2 + RIM + reach))
    thickness = int(rng.integers(4, 10))
    for _ in range(rng.integers(2, 5)):
        # Letters have their corners at the edges and the middle more often than elsewhere.
        shares = np.where(rng.random((4, 2)) < 0.7, rng.integers(3, size=(4, 2)) / 2, rng.random((4, 2)))
        decimal_points = (low + shares * np.subtract(high, low)).astype(np.int32)
        if (kind := rng.random()) < 0.6:
            cv2.polylines(canvas, [decimal_points[: rng.integers(2, 4)]], False, 255, thickness)
        elif kind < 0.9:
            centre, axes = (
                decimal_points[:2].mean(axis=0).astype(int),
                abs(decimal_points[0] - decimal_points[1]) // 2,
            )
            start = rng.uniform(0, 360)
            cv2.ellipse(
                canvas,
                centre.tolist(),
                axes.tolist(),
                0,
                start,
                start + rng.uniform(150, 400),
                255,
                thickness,
            )
        else:
            cv2.fillPoly(canvas, [decimal_points], 255)
    return cv2.GaussianBlur(canvas.astype(np.float32) / 240, (0, 0), 1.8)[1::3, 1::3]


def draw_point(pair: NDArray, between: int, rng: np.random.Generator) -> bool:
    """Draw a decimal point into the ink of two digits, at column `between`, and return whether there was
    room.

    On displays a point sits at the feet of two digits, where forced alignment cannot cut it out to be
    reused.
    """
    sides = np.sort(abs(pair[:, 2:] - pair[:, :-2]), axis=1)[:, -4:].mean(axis=1)
    rows = np.maximum(sides - 0.5 * sides.max(), 1e-6).cumsum()
    foot, radius = np.searchsorted(rows, 0.98 * rows[-1]) + rng.uniform(-0.5, 2), rng.uniform(0.7, 1.5)
    y, x = np.ogrid[:HEIGHT, : pair.shape[1]]
    away = np.hypot((y - foot) / rng.uniform(1, 1.3), x + 0.5 - between - rng.uniform(-2, 1.5)) / radius
    point = np.clip(1.5 - away, 0, 1)
    if (pair * point).sum() >= 0.25 * point.sum():
        return False
    np.maximum(pair, rng.uniform(0.4, 1) * point, out=pair)
    return True
