"""Describe a surface by the statistics of oriented filters on a Gaussian pyramid.

The edge descriptors see only directions, at one scale. These features see how strong the marks are at each
scale, how rare, and whether they are light or dark.
"""

import numpy as np
from numpy.typing import NDArray

from glyphlearn.glyphs.local_detail import DARK
from glyphlearn.images.foreground import ForegroundMaps, to_grey

SIDE, SCALES = 192, 5  # pixels a side at the finest scale; each further one has half as many
FILTERS = 9  # a spot, and then an edge and a ridge in each of four directions
FLOOR = 5e-4  # added to a response's size, so that a flat image has a logarithm
SIZE = (4 * SCALES - 1) * FILTERS + SCALES * (8 + 5)


def measure(foreground: ForegroundMaps, rows: NDArray) -> NDArray:
    """Return the (rows, SIZE) features of some of the images."""
    return np.array([_features(to_grey(foreground.pictures.picture(row).pixels)) for row in rows])


def _features(grey: NDArray[np.uint8]) -> NDArray:
    import cv2  # most models never need it, and it is slow to import

    # In log intensity, the strength of the light cancels.
    image = np.log(cv2.resize(grey.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA) + DARK)
    scales = []
    for _ in range(SCALES):
        smooth = cv2.GaussianBlur(image, (0, 0), 1.0)
        scales.append(_statistics(_responses(image, smooth)))
        image = smooth[::2, ::2]
    typical, mean, spread, peaks, skew = np.stack(scales, axis=1)
    directed = mean[:, 1:].reshape(SCALES, 4, 2)
    features = [
        typical,
        np.diff(typical, axis=0),
        np.sort(directed - directed.mean(axis=1, keepdims=True), axis=1),  # anisotropy, at any angle
        spread - typical,
        peaks - spread,
        skew[:, ::2],  # An edge's sign says only which way it faces.
    ]
    return np.concatenate(features, axis=None)


def _responses(image: NDArray, smooth: NDArray) -> NDArray:
    """Return the (FILTERS, pixels) responses: a centre-surround, and first and second derivatives."""
    height, width = smooth.shape

    def shifted(down: int, across: int) -> NDArray:
        return smooth[1 + down : height - 1 + down, 1 + across : width - 1 + across]

    responses = [(image - smooth)[1:-1, 1:-1]]
    for down, across in (0, 1), (1, 0), (1, 1), (1, -1):
        ahead, behind, step = shifted(down, across), shifted(-down, -across), (down**2 + across**2) ** 0.5
        responses += [(ahead - behind) / (2 * step), (2 * shifted(0, 0) - ahead - behind) / step**2]
    return np.reshape(responses, (FILTERS, -1))


def _statistics(responses: NDArray) -> NDArray:
    """Return (5, FILTERS): the log power means of the sizes, of orders 1/2, 1, 2 and 4, and the skew."""
    sizes = abs(responses) + FLOOR
    squares = sizes * sizes
    moments = np.array([each.mean(axis=1) for each in (np.sqrt(sizes), sizes, squares, squares * squares)])
    skew = (responses * sizes).mean(axis=1) / moments[2]
    return np.vstack([np.log(moments) / [[0.5], [1], [2], [4]], skew])
