"""Describe a surface by the statistics of oriented filters on a Gaussian pyramid.

The edge descriptors see only directions, at one scale. These features see how strong the marks are at each
scale, how rare, and whether they are light or dark.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.glyphs.local_detail import DARK
from glyphlearn.images.foreground import ForegroundMaps, to_grey

SIDE, SCALES = 192, 5  # pixels a side at the finest scale; each further one has half as many
FILTERS = 9  # a spot, and then an edge and a ridge in each of four directions
ORDERS = 0.5, 1, 2, 4  # of the power means; the higher, the more that rare marks count
FLOOR = 5e-4  # added to a response's size, so that a flat image has a logarithm
SIZE = (4 * SCALES - 1) * FILTERS + SCALES * (8 + 5)


def measure(foreground: ForegroundMaps, rows: NDArray) -> NDArray:
    """Return the (rows, SIZE) features of some of the images."""
    moments = np.array([_pyramid(to_grey(foreground.pictures.picture(row).pixels)) for row in rows])
    # The log power means of the sizes, each (rows, SCALES, FILTERS)
    typical, mean, spread, peaks = (np.log(moments[..., k]) / order for k, order in enumerate(ORDERS))
    skew = moments[..., 4] / moments[..., 2]
    directed = mean[..., 1:].reshape(len(rows), SCALES, 4, 2)
    features = [
        typical,
        np.diff(typical, axis=1),
        np.sort(directed - directed.mean(axis=2, keepdims=True), axis=2),  # anisotropy, at any angle
        spread - typical,
        peaks - spread,
        skew[..., ::2],  # An edge's sign says only which way it faces.
    ]
    return np.hstack([part.reshape(len(rows), -1) for part in features])


def _pyramid(grey: NDArray[np.uint8]) -> NDArray:
    """Return the (SCALES, FILTERS, 5) moments of the filters' responses."""
    import cv2  # most models never need it, and it is slow to import

    # In log intensity, the strength of the light cancels.
    image = np.log(cv2.resize(grey.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA) + DARK)
    moments = np.empty((SCALES, FILTERS, 5))
    for scale in moments:
        smooth = cv2.GaussianBlur(image, (0, 0), 1.0)
        _filter(image.ravel(), smooth.ravel(), _inner(len(image)), len(image), scale)
        image = smooth[::2, ::2].copy()
    return moments


@cache
def _inner(side: int) -> NDArray[np.float32]:
    """Return the weights of a mean without the rim, from the first pixel inside it to the last."""
    return np.pad(np.full((side - 2, side - 2), (side - 2) ** -2, "f"), 1).ravel()[side + 1 : -side - 1]


@kernel
def _filter(image: NDArray, smooth: NDArray, weights: NDArray, side: int, moments: NDArray) -> None:
    """Measure a centre-surround, and first and second derivatives, of a square image as one long row."""
    f, first = np.float32, side + 1
    here = smooth[first:]
    _moments(image[first:], here, here, (f(1), f(0), f(-1)), weights, moments[0])
    for way, offset in enumerate((1, side, side + 1, side - 1)):
        ahead, behind, step = smooth[first + offset :], smooth[first - offset :], 1 if way < 2 else 2**0.5
        edge, ridge = f(0.5 / step), f(1 / step**2)
        _moments(ahead, behind, here, (edge, -edge, f(0)), weights, moments[1 + 2 * way])
        _moments(ahead, behind, here, (-ridge, -ridge, f(2) * ridge), weights, moments[2 + 2 * way])


@kernel
def _moments(a: NDArray, b: NDArray, c: NDArray, taps: tuple, weights: NDArray, out: NDArray) -> None:
    """Write a three-tap filter's moments: of its response's size, by ORDERS, and of its signed square."""
    roots = sizes = squares = fourths = signed = np.float32(0)
    for i in range(len(weights)):
        response = taps[0] * a[i] + taps[1] * b[i] + taps[2] * c[i]
        size = abs(response) + np.float32(FLOOR)
        weighted = weights[i] * size
        roots += weights[i] * np.sqrt(size)
        sizes += weighted
        squares += weighted * size
        fourths += weighted * size * size * size
        signed += weighted * response
    out[0], out[1], out[2], out[3], out[4] = roots, sizes, squares, fourths, signed
