"""Unroll a dial about its pivot, where turning the needle only changes the phases of circular harmonics."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

# Lightness, red against green, and yellow against blue. Colour counts more, as a face's print has less of it.
OPPONENTS = np.array([[0.15, 0.15, 0.15], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
SHADING = 0.35  # Of the longer side: what is broader than this is light, and is taken out.
GRAIN = 1.0  # Grey levels of contrast that are not strengthened.
NARROWEST_SWEEP = np.radians(30)  # between the least and the greatest taught value
SWEEPS = np.linspace(NARROWEST_SWEEP, 2 * np.pi, 111)
PIVOT_GRID, PIVOT_ROUNDS = 7, 4  # The pivot is sought on a grid over the box, and then by halving the step.


class Sampling(NamedTuple):
    """The longer `side` of a dial's planes, the `rings` and `spokes` sampled, and the `harmonics` kept."""

    side: int
    rings: int
    spokes: int
    harmonics: int

    def planes(self, crops: Iterable[NDArray[np.uint8]], aspect: float) -> NDArray[np.float32]:
        """Return (height, width, n, 3) opponent colours, without shading and at one contrast."""
        size = [max(round(self.side * min(share, 1)), 2) for share in (aspect, 1 / aspect)]
        planes = []
        for crop in crops:
            small = cv2.resize(crop, size, interpolation=cv2.INTER_AREA).astype(np.float32)
            colours = np.dstack([small] * 3 if small.ndim == 2 else [small]) @ OPPONENTS.T
            colours -= cv2.blur(colours, (round(SHADING * self.side) | 1,) * 2)
            planes.append(colours / (colours.std() + GRAIN))
        return np.stack(planes, axis=2)

    def spectra(self, planes: NDArray, pivot: NDArray, clockwise: bool = True) -> NDArray[np.complex64]:
        """Return the (harmonics, n, features) of rings about a pivot, which is in shares of width and height.

        Turning an image onward by an angle a multiplies its harmonic k by exp(-ika).
        """
        height, width, count, _ = planes.shape
        centre = pivot * (width, height) - 0.5
        reach = np.max([centre, (width, height) - centre])
        radii = (np.arange(2 * self.rings)[:, None] + 0.5) * reach / (2 * self.rings)
        angles = np.arange(self.spokes) * 2 * np.pi / self.spokes * (1 if clockwise else -1)
        rings = _sampled(planes, centre[0] + radii * np.cos(angles), centre[1] + radii * np.sin(angles))
        # Each ring counts by its area, so that pivots can be compared.
        rings = rings.reshape(self.rings, 2, self.spokes, -1).sum(axis=1)
        rings *= np.sqrt(radii[::2, None] * reach) / self.side
        waves = (
            np.exp(-2j * np.pi * np.outer(self.orders, np.arange(self.spokes)) / self.spokes) / self.spokes
        )
        found = waves.real.astype(np.float32) @ rings + 1j * (waves.imag.astype(np.float32) @ rings)
        return (
            found.reshape(self.rings, -1, count, 3).transpose(1, 2, 0, 3).reshape(self.harmonics, count, -1)
        )

    @property
    def orders(self) -> NDArray[np.int64]:
        return np.arange(1, self.harmonics + 1)


COARSE = Sampling(32, 6, 48, 6)  # enough to find the pivot
FINE = Sampling(96, 16, 192, 24)  # enough for a thin needle, to a fraction of a degree


def _sampled(planes: NDArray, x: NDArray, y: NDArray) -> NDArray[np.float32]:
    """Interpolate the planes bilinearly at points, with zeros outside."""
    height, width = planes.shape[:2]
    flat, total = planes.reshape(height * width, -1), np.zeros((*x.shape, planes[0, 0].size), np.float32)
    for column, row in product((np.floor(x), np.floor(x) + 1), (np.floor(y), np.floor(y) + 1)):
        inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        share = (1 - np.abs(x - column)) * (1 - np.abs(y - row)) * inside
        total += flat[((row * width + column) * inside).astype(int)] * share[..., None].astype(np.float32)
    return total


def _explained(spectra: NDArray, angles: NDArray) -> NDArray:
    """Return how much of the images' variation a turning needle explains, for each row of (m, n) angles.

    The model is a face that stands still, and one needle. What chance would explain is taken off.
    """
    centred = spectra - spectra.mean(axis=1, keepdims=True)
    turns = np.exp(1j * np.arange(1, len(spectra) + 1)[:, None, None] * angles).astype(np.complex64)
    turns -= turns.mean(axis=2, keepdims=True)
    energy = (np.abs(turns @ centred) ** 2).sum(axis=2) / ((np.abs(turns) ** 2).sum(axis=2) + 1e-3)
    return energy.sum(axis=0) - np.sum(np.abs(centred) ** 2) / (angles.shape[1] - 1)


def find_pivot(planes: NDArray, values: NDArray) -> tuple[NDArray, float]:
    """Return the pivot, and the radians for each unit of value, that best explain `COARSE` planes.

    The rate is negative if the values rise anticlockwise.
    """
    rates = np.r_[SWEEPS, -SWEEPS] / np.ptp(values)

    def tried(pivot: NDArray) -> tuple[float, float, NDArray]:
        scores = _explained(COARSE.spectra(planes, pivot), np.outer(rates, values))
        return scores.max(), rates[scores.argmax()], pivot

    pivots = (np.array(list(product(range(PIVOT_GRID), repeat=2))) + 0.5) / PIVOT_GRID
    for halvings in range(1, PIVOT_ROUNDS + 2):
        _, rate, pivot = max(map(tried, pivots), key=lambda trial: trial[0])
        pivots = (pivot + np.array(list(product((-1, 0, 1), repeat=2))) / PIVOT_GRID / 2**halvings).clip(0, 1)
    return pivot, float(rate)
