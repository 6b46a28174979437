"""Passes over a page or its boxes, each several times as fast as the general routine of OpenCV or NumPy."""

from math import ceil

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


@kernel
def block_means(grey: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    """Return the rounded mean of each whole square of pixels."""
    height, width = grey.shape[0] // side, grey.shape[1] // side
    means, sums = np.empty((height, width), np.uint8), np.empty(width * side, np.uint32)
    for y in range(height):
        sums[:] = 0
        for row in grey[y * side : (y + 1) * side]:
            for x in range(len(sums)):
                sums[x] += row[x]
        for x in range(width):
            total = 0
            for n in range(side):
                total += sums[np.uint64(x * side + n)]
            means[y, x] = int(total / (side * side) + 0.5)
    return means


@kernel
def touching_groups(boxes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the group of each of (4, n) boxes, sorted by their tops. Those that touch are in one."""
    left, top, right, bottom = boxes[0], boxes[1], boxes[2], boxes[3]
    parents = np.arange(len(top))
    for one in range(len(top)):
        for other in range(one + 1, len(top)):
            if top[other] > bottom[one]:
                break
            across = min(right[one], right[other]) - max(left[one], left[other])
            if across > 0 or (across == 0 and top[other] < bottom[one]):
                a, b = one, other
                while parents[a] != parents[b]:  # Rem's union, in which a parent comes before its children.
                    if parents[a] < parents[b]:
                        a, b = b, a
                    above, parents[a] = parents[a], parents[b]
                    a = above
    count = 0
    for one in range(len(top)):
        is_first = parents[one] == one
        parents[one] = count if is_first else parents[parents[one]]
        count += is_first
    return parents


def quantile(values: NDArray, share: float) -> float:
    """Return what `np.quantile` does, which takes ten times as long on a few values. There must be some."""
    ordered, place = np.sort(values, axis=None), share * (values.size - 1)
    low, high = float(ordered[int(place)]), float(ordered[ceil(place)])
    return low + (high - low) * (place % 1) if high > low else low
