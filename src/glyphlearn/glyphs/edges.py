"""Quantise gradient orientations into symbols: 0 where an image is flat, and 1 to 15 at an edge."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel

DIRECTIONS = 15
RIM = 2  # pixels on each side that the 5x5 filter uses up
THRESHOLD = 0.5  # higher loses faint segments, and lower takes in the background's grain
FAINTEST_EDGE = 24.0  # the filter's answer to a step of half a grey level: below it is rounding


@cache
def blur_matrix(size: int, sigma: float) -> NDArray[np.float32]:
    """Return the (size, size) matrix that applies a Gaussian blur to a row of pixels."""
    places = np.arange(size, dtype=np.float32)
    weights = np.exp(-0.5 * ((places - places[:, None]) / sigma) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)


def edge_symbols(images: NDArray[np.float32], *, signed: bool) -> NDArray[np.uint8]:
    """Return the symbols of (n, height, width) images, less RIM pixels on each side.

    An edge counts if its strength, by a 5x5 Sobel filter, is over THRESHOLD times the mean strength in the
    image's middle. Unless `signed`, opposite directions are one, which hides the polarity.
    """
    count, height, width = images.shape
    symbols = np.empty((count, height * width), np.uint8)
    middle = np.zeros((height, width), np.float32)
    middle[height // 4 : -(height // 4), width // 4 : -(width // 4)] = 1
    weights = middle.ravel()[RIM * width + RIM :] * np.float32(THRESHOLD / middle.sum())
    _edge_symbols(images.reshape(count, -1), width, weights, 1 if signed else 2, symbols)
    return symbols.reshape(images.shape)[:, : -2 * RIM, : -2 * RIM]


@kernel
def _edge_symbols(images: NDArray, width: int, weights: NDArray, folds: int, symbols: NDArray) -> None:
    """Filter each image as one long row, which vectorises well. The wrap-around falls in the rim."""
    f = np.float32
    count = images.shape[1] - 4 * width
    smooth, derivative = np.empty(count, f), np.empty(count, f)
    strength, turns = np.empty(count - 4, f), np.empty(count - 4, f)
    for n in range(len(images)):
        a = images[n]
        b, c, d, e = a[width:], a[2 * width :], a[3 * width :], a[4 * width :]
        for i in range(count):
            smooth[i] = a[i] + e[i] + f(4) * (b[i] + d[i]) + f(6) * c[i]
            derivative[i] = e[i] - a[i] + f(2) * (d[i] - b[i])
        least = f(0)
        for i in range(count - 4):
            x = smooth[i + 4] - smooth[i] + f(2) * (smooth[i + 3] - smooth[i + 1])
            y = (
                derivative[i]
                + derivative[i + 4]
                + f(4) * (derivative[i + 1] + derivative[i + 3])
                + f(6) * derivative[i + 2]
            )
            strength[i] = np.sqrt(x * x + y * y)
            least += strength[i] * weights[i]
            # arctan2 in turns, to a quarter of a degree, by a cubic that runs on whole vectors
            t = (abs(y) - abs(x)) / (abs(y) + abs(x) + f(1e-9))
            angle = f(0.125) + t * (f(0.1547) - f(0.0297) * t * t)
            angle = f(0.5) - angle if x < 0 else angle
            turns[i] = f(1) - angle if y < 0 else angle
        least, out, bins = max(least, f(FAINTEST_EDGE)), symbols[n], f(DIRECTIONS * folds)
        for i in range(count - 4):
            direction = np.int32(turns[i] * bins + f(0.5))
            direction -= DIRECTIONS * ((direction >= DIRECTIONS) + (direction >= 2 * DIRECTIONS))
            out[i] = direction + 1 if strength[i] > least else 0
