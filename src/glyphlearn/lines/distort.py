"""The pixel kernels of augmentation: geometric warping and photometric degradation."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.lines.normalise import HEIGHT, LEVELS


@kernel
def warp_pieces(
    atlas: NDArray, starts: NDArray, stops: NDArray, placement: NDArray, elastic: NDArray, out: NDArray
) -> None:
    """Resample pieces of the packed `atlas` into `out`, each between its start and stop columns.

    A row of `placement` holds a piece's left and right in the atlas, its lift, its vertical step and its
    shear. `elastic` is (2, knots): displacements across and down at every sixth column.
    """
    right, bottom = atlas.shape[1] - 1.01, atlas.shape[0] - 1.01
    for n in range(len(starts)):
        left, step = placement[n, 0], (placement[n, 1] - placement[n, 0]) / (stops[n] - starts[n])
        for x in range(starts[n], stops[n]):
            knot, part = x // 6, x % 6 / 6
            column = (
                left
                + (x - starts[n] + 0.5) * step
                - 0.5
                + elastic[0, knot] * (1 - part)
                + elastic[0, knot + 1] * part
            )
            middle = (
                bottom / 2
                + placement[n, 2]
                + 0.6 * (elastic[1, knot] * (1 - part) + elastic[1, knot + 1] * part)
            )
            for y in range(HEIGHT):
                down = (y - (HEIGHT - 1) / 2) * placement[n, 3]
                u = min(max(column + placement[n, 4] * down, 0.0), right)
                v = min(max(middle + down, 0.0), bottom)
                i, j = np.uint64(v), np.uint64(u)
                below, beside = np.uint64(v + 1), np.uint64(u + 1)
                upper = atlas[i, j] + (u - j) * (atlas[i, beside] - atlas[i, j])
                lower = atlas[below, j] + (u - j) * (atlas[below, beside] - atlas[below, j])
                out[y, x] = (upper + (v - i) * (lower - upper)) * (0 < v < bottom) / LEVELS


@kernel
def degrade(ink: NDArray, blurred: NDArray, noise: NDArray, amounts: NDArray, fade: float) -> None:
    """Degrade `ink` in place, by the (4, columns) `amounts` of gain, blur, stroke weight and noise.

    `noise` holds a fine and a broad field of the ink's shape. The broad one also fades the ink in patches.
    """
    f = np.float32
    for y in range(HEIGHT):
        for x in range(ink.shape[1]):
            soft = amounts[0, x] * blurred[y, x]
            value = amounts[0, x] * ink[y, x] * (f(1) - amounts[1, x]) + amounts[1, x] * soft
            weight = amounts[2, x] + f(0.14) * noise[1, y, x]
            value = value * (f(1) + abs(weight)) + weight * min(max(f(2) * soft, f(0)), f(1))
            value = min(max(value, f(-0.3)), f(1.2)) + amounts[3, x] * noise[0, y, x]
            ink[y, x] = value * (f(1) - f(fade) * min(max(noise[1, HEIGHT - 1 - y, x] - f(0.7), f(0)), f(2)))
