"""Run the starter's stem and blocks on many short lines at once.

`lines.network` takes one line at a time, and a glyph's few steps leave BLAS mostly waiting for the weights.
BLAS cannot be given the whole batch, as its rounding would make an answer depend on the images beside it.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.vectors import BITS, aligned, full, load, store
from glyphlearn.lines.features import frames
from glyphlearn.lines.starter import ARCHITECTURE, load_starter

LANES = BITS // 32


def last_block(lines: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the (n, steps, width) output for (n, height, columns) lines of a whole number of steps."""
    inputs, stride, stem_taps, width, *_ = ARCHITECTURE
    stem, *layers = _layers()
    steps = np.array([frames(line) for line in lines]).reshape(len(lines), -1, stride * inputs)
    padded = np.zeros((len(steps), steps.shape[1] + stem_taps - 1, steps.shape[2]), np.float32)
    padded[:, stem_taps // 2 : -(stem_taps // 2)] = steps
    values = _dense(sliding_window_view(padded, stem_taps, axis=1).mT, stem).reshape(len(lines), -1, width)
    mixed = np.empty_like(values)
    for depthwise, widen, narrow in zip(layers[::3], layers[1::3], layers[2::3], strict=True):
        _convolve(values, depthwise, mixed)
        values += _dense(_dense(mixed, widen).clip(0), narrow).reshape(values.shape)
    return values


@cache
def _layers() -> list[NDArray[np.float32]]:
    copies = []
    for layer in load_starter().network.layers[:-2]:
        copies.append(aligned(layer.shape, np.float32))
        copies[-1][:] = layer
    return copies


def _dense(values: NDArray, layer: NDArray) -> NDArray[np.float32]:
    rows = np.require(values.reshape(-1, len(layer) - 1), requirements=["C", "W"])
    _multiply(rows, layer, out := np.empty((len(rows), layer.shape[1]), np.float32))
    return out


@kernel
def _multiply(rows: NDArray, layer: NDArray, out: NDArray) -> None:
    """Apply a layer whose last row is its bias, to four rows and two vectors of outputs at a time."""
    inputs, width, last = rows.shape[1], layer.shape[1], len(rows) - 1
    for at in range(0, width, 2 * LANES):
        for i in range(0, len(rows), 4):
            j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            i0 = j0 = k0 = m0 = load(layer, inputs * width + at)
            i1 = j1 = k1 = m1 = load(layer, inputs * width + at + LANES)
            for f in range(inputs):
                left, right = load(layer, f * width + at), load(layer, f * width + at + LANES)
                a, b, c, d = full(rows[i][f]), full(rows[j][f]), full(rows[k][f]), full(rows[m][f])
                i0, j0, k0, m0 = i0 + a * left, j0 + b * left, k0 + c * left, m0 + d * left
                i1, j1, k1, m1 = i1 + a * right, j1 + b * right, k1 + c * right, m1 + d * right
            for row, first, second in (i, i0, i1), (j, j0, j1), (k, k0, k1), (m, m0, m1):
                store(out, row * width + at, first)
                store(out, row * width + at + LANES, second)


@kernel
def _convolve(values: NDArray, layer: NDArray, out: NDArray) -> None:
    """Apply a depthwise convolution along each line's steps, which are zero beyond its ends."""
    (count, steps, width), taps = values.shape, len(layer) - 1
    for row in range(count * steps):
        step = row % steps
        for at in range(0, width, LANES):
            sums = load(layer, taps * width + at)
            for tap in range(max(taps // 2 - step, 0), min(taps, steps - step + taps // 2)):
                source = (row + tap - taps // 2) * width
                sums = sums + load(layer, tap * width + at) * load(values, source + at)
            store(out, row * width + at, sums)
