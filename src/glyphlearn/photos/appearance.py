"""What a value's place and its surroundings look like, against the rest of the photos.

Places are described by histograms of oriented gradients (Dalal and Triggs, 2005) and by colour. Kernel ridge
regression on them gives about 1 for a place like the taught values, and about 0 for anything else, whether it
was seen or not.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.photos.rectangles import Rectangle
from glyphlearn.photos.scene import Scene
from glyphlearn.stored import Stored

LOG = np.log(np.arange(256, dtype=np.float32) + 8)  # of each tone, so that the strength of the light cancels
DIRECTIONS = 8
# The margins in heights, the patch's width and height in pixels, and its columns and rows of cells.
CLOSE = (0.3, 0.2), (96, 24), (4, 4)
WIDE = (3.0, 1.5), (64, 32), (8, 4)
GROUPS = 4 * 4 * DIRECTIONS, 8 * 4 * DIRECTIONS, 8 * 4, 9, 1  # strokes, surroundings, shading, colour, shape
SIZE = sum(GROUPS)
LEAST_SPREADS = 0.1, 0.1, 0.5, 0.05, 0.3  # of each group, so that photos all alike still allow some change
# How much each group counts. The first is the rule, and the others are taken if they do clearly better.
WEIGHTINGS = (1.0, 0.5, 0.3, 0.3, 0.3), (1.4, 0.1, 0.1, 0.3, 0.3), (0.5, 2.0, 1.0, 0.3, 0.3)
CLEARLY_BETTER = 0.85  # times the squared error
SHARPNESS = 0.6  # of the Gaussian kernel
RIDGE = 0.1


def describe(scene: Scene, places: Sequence[Rectangle]) -> NDArray[np.float32]:
    """Return the (2 x places, SIZE) features of the places `both_ways`."""
    if not places:
        return np.zeros((0, SIZE), np.float32)
    close, wide = (
        np.array([np.atleast_3d(cv2.LUT(scene.patch(place.grown(*margins), *size), LOG)) for place in places])
        for margins, size, _ in (CLOSE, WIDE)
    )
    channels = np.full(close.shape[3], 1 / close.shape[3], np.float32)
    grey, around = close @ channels, wide @ channels
    shading = _cell_means(around, WIDE[2])
    shading = (shading - shading.mean(axis=1, keepdims=True)) / (shading.std(axis=1, keepdims=True) + 0.15)
    gradients = _gradients(grey, CLOSE[2]), _gradients(around, WIDE[2])
    rest = _colours(close, grey), np.log([[place.aspect] for place in places])
    # Half a turn reverses the order of the cells, and the direction of each gradient.
    turned = (np.roll(each[:, ::-1], DIRECTIONS // 2, axis=2) for each in gradients)
    parts = *gradients, shading, *rest, *turned, shading[:, ::-1], *rest
    return np.hstack([part.reshape(len(places), -1) for part in parts], dtype=np.float32).reshape(-1, SIZE)


def _gradients(patches: NDArray, cells: tuple[int, int]) -> NDArray:
    """Return the root of each cell's share of the gradients in each direction, as (patches, cells, 8)."""
    count, height, width = patches.shape
    down, across = (slope.reshape(-1, width) for slope in np.gradient(patches, axis=(1, 2)))
    strength, angle = (part.reshape(patches.shape) for part in cv2.cartToPolar(across, down))
    turn = angle * np.float32(DIRECTIONS / (2 * np.pi))
    lower = turn.astype(np.int32)
    columns, rows = np.arange(width) * cells[0] // width, np.arange(height) * cells[1] // height
    size = cells[0] * cells[1] * DIRECTIONS
    first = np.arange(count)[:, None, None] * size + (rows[:, None] * cells[0] + columns) * DIRECTIONS
    upper = strength * (turn - lower)
    sums: NDArray = np.bincount(
        (first + lower % DIRECTIONS).ravel(), (strength - upper).ravel(), count * size
    )
    sums += np.bincount((first + (lower + 1) % DIRECTIONS).ravel(), upper.ravel(), count * size)
    sums = sums.reshape(count, size) + 1e-3
    return np.sqrt(sums / sums.sum(axis=1, keepdims=True)).reshape(count, -1, DIRECTIONS)


def _cell_means(patches: NDArray, cells: tuple[int, int]) -> NDArray:
    count, height, width = patches.shape
    blocks = patches.reshape(count, cells[1], height // cells[1], cells[0], width // cells[0])
    return blocks.mean(axis=(2, 4)).reshape(count, -1)


def _colours(patches: NDArray, grey: NDArray) -> NDArray:
    """Return the tints of the light and the dark pixels in the middle rows, and the spread of tones."""
    middle = np.s_[:, 6:-6, 7:-7:3]  # the same pixels after half a turn
    tones = grey[middle].reshape(len(grey), -1)
    tints = np.broadcast_to(
        (patches[middle] - grey[middle][..., None]).reshape(*tones.shape, -1), (*tones.shape, 3)
    )
    low, usual, high = np.quantile(tones, [0.05, 0.5, 0.95], axis=1)
    light = (tones - low[:, None]).clip(0) / (high - low + 0.02)[:, None] + 1e-3
    weights = np.stack([light, (1 - light).clip(1e-3)], axis=1)
    both = (weights @ tints / weights.sum(axis=2, keepdims=True)).reshape(-1, 6)
    polarity = (usual - low) / (high - low + 0.02)
    return np.column_stack([both, 0.5 * polarity, 0.1 * (high - low), 0.05 * usual])


@dataclass(frozen=True)
class Appearance:
    """Kernel ridge regression: the taught places' `features`, their `scales`, and `weights` for each role."""

    features: NDArray[np.float16]
    scales: NDArray[np.float32]
    weights: NDArray[np.float32]

    @cached_property
    def _scaled(self) -> NDArray:
        return self.features * self.scales

    def __call__(self, features: NDArray) -> NDArray:
        """Return the (places, roles) scores."""
        return _kernel(features * self.scales, self._scaled) @ self.weights

    @classmethod
    def fit(
        cls, features: NDArray, targets: NDArray, photos: NDArray
    ) -> tuple[Self, Callable[[int], "Appearance"]]:
        """Fit it to (places, roles) targets of 0 and 1. Also return a way to leave out one photo."""
        features = features.astype(np.float16)
        values = targets.any(axis=1)
        own, others = features[values].astype(np.float32), features.astype(np.float32)
        apart = own.var(axis=0) + others.var(axis=0) + (own.mean(axis=0) - others.mean(axis=0)) ** 2
        spreads = np.add.reduceat(apart, np.cumsum([0, *GROUPS[:-1]])) + np.square(LEAST_SPREADS)

        def fitted(weighting: tuple[float, ...]) -> tuple[float, NDArray, NDArray]:
            scales = np.repeat(np.sqrt(SHARPNESS * np.divide(weighting, spreads)), GROUPS).astype(np.float32)
            inverse = np.linalg.inv(_kernel(others * scales, others * scales) + RIDGE * np.eye(len(others)))
            weights = inverse @ targets
            error = sum(
                np.square(_residuals(inverse, weights, photos == photo)).sum() for photo in set(photos)
            )
            return error * (CLEARLY_BETTER if weighting == WEIGHTINGS[0] else 1), scales, inverse

        _, scales, inverse = min(map(fitted, WEIGHTINGS), key=lambda fit: fit[0])
        weights = inverse @ targets

        def without(photo: int) -> "Appearance":
            change = inverse[:, photos == photo] @ _residuals(inverse, weights, photos == photo)
            return cls(features, scales, (weights - change).astype(np.float32))

        return cls(features, scales, weights.astype(np.float32)), without

    def to_arrays(self) -> dict[str, NDArray]:
        return {"features": self.features, "scales": self.scales, "weights": self.weights}

    @classmethod
    def from_arrays(cls, stored: Stored, roles: int) -> Self:
        features = stored.take("features", np.float16, (None, SIZE), (-100, 100))
        scales = stored.take("scales", np.float32, (SIZE,), (0, 100))
        return cls(features, scales, stored.take("weights", np.float32, (len(features), roles), (-1e4, 1e4)))


def _kernel(first: NDArray, second: NDArray) -> NDArray:
    lengths = np.einsum("ij,ij->i", first, first)[:, None] + np.einsum("ij,ij->i", second, second)
    return np.exp(2 * first @ second.T - lengths)


def _residuals(inverse: NDArray, weights: NDArray, rows: NDArray[np.bool_]) -> NDArray:
    """Return the errors on some rows, had they been left out, in closed form."""
    return np.linalg.solve(inverse[np.ix_(rows, rows)], weights[rows])
