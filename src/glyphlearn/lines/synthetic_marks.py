"""Marks that augmentation draws: scribbles for the reject class, and decimal points."""

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.lines.normalise import HEIGHT, RIM, NormalisedLine
from glyphlearn.text import SPACE

FLIPS = np.array([(-1, 1), (1, -1), (-1, -1)])  # the steps down and across: upside down, mirrored, and both


def draw_reject_mark(width: int, rng: np.random.Generator) -> NDArray:
    """Return (HEIGHT + 2 RIM, width) ink: a few random strokes, arcs and blots of a character's size."""
    canvas, reach = np.zeros((3 * (HEIGHT + 2 * RIM), 3 * width), np.uint8), rng.uniform(7, 13)
    low, high = (4.5, 3 * (HEIGHT / 2 + RIM - reach)), (3 * width - 4.5, 3 * (HEIGHT / 2 + RIM + reach))
    thickness = int(rng.integers(4, 10))
    for _ in range(rng.integers(2, 5)):
        # Letters have their corners at the edges and the middle more often than elsewhere.
        shares = np.where(rng.random((4, 2)) < 0.7, rng.integers(3, size=(4, 2)) / 2, rng.random((4, 2)))
        corners = (low + shares * np.subtract(high, low)).astype(np.int32)
        if (kind := rng.random()) < 0.6:
            cv2.polylines(canvas, [corners[: rng.integers(2, 4)]], False, 255, thickness)
        elif kind < 0.9:
            centre = corners[:2].mean(axis=0).astype(int)
            axes = abs(corners[0] - corners[1]) // 2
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
            cv2.fillPoly(canvas, [corners], 255)
    return _reduced(canvas)


def draw_raised_mark(width: int, rng: np.random.Generator) -> NDArray:
    """Return the same for a tick or a small ring at the top of the line, like a prime or a degree sign."""
    canvas = np.zeros((3 * (HEIGHT + 2 * RIM), 3 * width), np.uint8)
    centre = 3 * width // 2, round(3 * (HEIGHT / 2 + RIM - rng.uniform(6, 11)))
    axes = int(rng.choice([0, 7, 10])), int(rng.integers(7, 12))
    cv2.ellipse(canvas, centre, axes, rng.uniform(-10, 25), 0, 360, 255, int(rng.integers(4, 9)))
    return _reduced(canvas)


def _reduced(canvas: NDArray) -> NDArray:
    return cv2.GaussianBlur(canvas.astype(np.float32) / 240, (0, 0), 1.8)[1::3, 1::3]


def draw_point(pair: NDArray, between: int, colon: bool, faint: bool, rng: np.random.Generator) -> bool:
    """Draw a decimal point or a colon between two digits, and return whether there was room.

    On displays it has no column of its own, so forced alignment cannot cut it out to be reused. It may be
    `faint`.
    """
    foot, radius = _foot(pair) + rng.uniform(-0.5, 2), rng.uniform(0.7 if faint else 1.4, 2)
    y, x = np.ogrid[:HEIGHT, : pair.shape[1]]
    from_dot = abs(abs(y - HEIGHT / 2) - rng.uniform(3.5, 6)) if colon else y - foot
    away = np.hypot(from_dot / rng.uniform(1, 1.3), x + 0.5 - between - rng.uniform(-2, 1.5)) / radius
    point = np.clip(1.5 - away, 0, 1)
    if (pair * point).sum() >= (0.25 if faint else 0.1) * point.sum():
        return False
    np.maximum(pair, rng.uniform(0.4 if faint else 0.8, 1) * point, out=pair)
    return True


def with_point(
    grey: NDArray[np.uint8], light: bool, line: NormalisedLine, spans: NDArray, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Return a line's own image with a decimal point between the two digits of the (2, 2) column `spans`."""
    pair = slice(max(int(spans[0, 0]), 0), max(int(spans[1, 1]), 0) + 3)
    row = RIM + _foot(line.ink[RIM:-RIM, pair]) + rng.uniform(-1, 1.5)
    x, y = line.source_of((spans[0, 1] + spans[1, 0]) / 2 + rng.uniform(-1.5, 1.5), row)
    rows, columns = np.ogrid[: len(grey), : grey.shape[1]]
    away = np.hypot((rows + 0.5 - y) / line.down / rng.uniform(1, 1.3), (columns + 0.5 - x) / line.across)
    point = np.clip(1.5 - away / rng.uniform(1, 2), 0, 1) * rng.uniform(0.5, 1.1)
    point *= np.quantile(line.contrast[pair], 0.8)
    return np.asarray((grey + (point if light else -point)).clip(0, 255), np.uint8)


def _foot(ink: NDArray) -> int:
    """Return the row at which the upright strokes of some normalised characters end."""
    sides = np.sort(abs(ink[:, 2:] - ink[:, :-2]), axis=1)[:, -4:].mean(axis=1)
    rows = np.maximum(sides - 0.5 * sides.max(), 1e-6).cumsum()
    return int(np.searchsorted(rows, 0.98 * rows[-1]))


def foreign_flips(atlas: NDArray, lefts: NDArray, rights: NDArray, symbols: NDArray, count: int) -> NDArray:
    """Return (count, FLIPS): which flips of each symbol look like no symbol, as a 3 that becomes an E does.

    The pieces of the packed `atlas` between `lefts` and `rights` show the `symbols`. Their mean pictures are
    compared, and a flip must differ from all by most of what the two most alike differ by.
    """
    means, wide = np.zeros((count, HEIGHT // 2, 8), np.float32), (rights - lefts >= 8) & (symbols != SPACE)
    for symbol in (shown := np.unique(symbols[wide])):
        for piece in np.flatnonzero(wide & (symbols == symbol))[:30]:
            ink = atlas[RIM:-RIM, max(int(lefts[piece]), 0) : int(rights[piece])].astype(np.float32)
            means[symbol] += cv2.resize(ink, (8, HEIGHT // 2), interpolation=cv2.INTER_AREA)
    foreign = np.zeros((count, len(FLIPS)), bool)
    if len(shown) > 1:
        # Centred, as a narrow 1 may stand anywhere in its cell.
        middles = (
            means[shown].clip(1e-6).sum(axis=1) @ np.arange(8) / means[shown].clip(1e-6).sum(axis=(1, 2))
        )
        means = np.array(
            [np.roll(mean, round(3.5 - x), axis=1) for mean, x in zip(means[shown], middles, strict=True)]
        )
        means = np.array([cv2.blur(mean, (3, 1)) - mean.mean() for mean in means])
        means /= np.linalg.norm(means, axis=(1, 2), keepdims=True) + 1e-6
        distances = 1 - np.einsum("ayx,byx->ab", means, means)
        least = np.median((distances + 9 * np.eye(len(shown))).min(axis=1))
        for flip, (down, across) in enumerate(FLIPS):
            nearest = 1 - np.einsum("ayx,byx->ab", means[:, ::down, ::across], means).max(axis=1)
            foreign[shown, flip] = nearest > 0.8 * least
    return foreign
