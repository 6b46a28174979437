"""The radial code of Ganesh Murthy and Venkatesh (1998): ink counted on a grid of rings and sectors."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.threads import for_spans

SECTORS, RINGS = 12, 5  # the paper's grid


def radial_codes(
    ink: NDArray[np.bool_], sectors: int = SECTORS, rings: int = RINGS
) -> tuple[NDArray, NDArray]:
    """Return the (n, sectors x rings) codes of binary images, and each grid's x, y and radius, (n, 3).

    The grid is centred on the ink's centroid and reaches its furthest pixel. Sectors run clockwise from three
    o'clock. Counts are divided by the largest, and a blank image gives zeros.
    """
    ink = np.require(ink, bool, ["C", "W"])
    codes, grids = np.zeros((len(ink), sectors, rings), np.float32), np.zeros((len(ink), 3))
    for_spans(lambda span: _count(ink[span], codes[span], grids[span]), len(ink), 256)
    flat = codes.reshape(len(ink), -1)
    return flat / np.maximum(flat.max(axis=1, keepdims=True), 1), grids


@kernel
def _count(ink: NDArray, codes: NDArray, grids: NDArray) -> None:
    _, height, width = ink.shape
    _, sectors, rings = codes.shape
    x, y = np.empty(height * width + 1, np.int64), np.empty(height * width + 1, np.int64)
    for n in range(len(ink)):
        count = sum_x = sum_y = 0
        for row in range(height):
            for column in range(width):
                x[count], y[count] = column, row
                count += ink[n, row, column]
        for i in range(count):
            sum_x, sum_y = sum_x + x[i], sum_y + y[i]
        furthest = 1.0
        for i in range(count):  # in whole numbers, `count` times too large, so that a shift changes nothing
            x[i], y[i] = count * x[i] - sum_x, count * y[i] - sum_y
            furthest = max(furthest, np.sqrt(float(x[i]) ** 2 + float(y[i]) ** 2))
        for i in range(count):
            turns = np.arctan2(y[i], x[i]) / (2 * np.pi) + 1 + 1e-9  # a border belongs to the next sector
            ring = int(rings * np.sqrt(float(x[i]) ** 2 + float(y[i]) ** 2) / furthest + 1e-9)
            codes[n, int(turns * sectors) % sectors, min(ring, rings - 1)] += 1
        if count:
            grids[n, 0], grids[n, 1], grids[n, 2] = sum_x / count, sum_y / count, furthest / count
