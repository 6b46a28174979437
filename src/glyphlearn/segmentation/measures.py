"""Measure the labelled parts of an image in one pass, several times as fast as OpenCV's statistics."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel


@kernel
def measure(labels: NDArray[np.int32], count: int) -> NDArray[np.int64]:
    """Return for the labels from 1 to `count` the (7, count) lefts, tops, rights, bottoms and areas, and the
    sums of their pixels' y and of its square.
    """
    height, width = labels.shape
    measures = np.zeros((7, count), np.int64)
    for y in range(height):
        x, row = 0, labels[y]
        while x < width:
            label, start = row[x], x
            while x < width and row[x] == label:
                x += 1
            if label:
                n, length = label - 1, x - start
                if not measures[4, n]:
                    measures[0, n], measures[1, n] = start, y
                measures[0, n], measures[2, n] = min(measures[0, n], start), max(measures[2, n], x)
                measures[3, n] = y + 1
                measures[4, n] += length
                measures[5, n] += length * y
                measures[6, n] += length * y * y
    return measures
