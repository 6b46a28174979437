"""Crop patches out of images, and augment them with random affine and elastic distortions.

Positions are in crop units: the region of interest runs from -1 to 1 each way. A patch extends to `REACH`
units, so that a distortion has something to pull in from outside.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel

REACH = 1.25
BENDS = 9  # smooth waves that bend an image, beside the three terms of an affine map
TERMS = 3 + BENDS


@dataclass(frozen=True)
class Distortion:
    """Augmentation settings: rotation in radians, log scale, shear, and shift and bend in crop units."""

    rotation: float = 0.1
    scale: float = 0.12
    shear: float = 0.1
    shift: float = 0.1
    bend: float = 0.0

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.float32]:
        """Draw random warps, (count, 2, TERMS). Each gives x and y as weighted sums of `terms`."""
        rotation, scale, wide, high, shear, x, y = rng.uniform(-1, 1, (7, count))
        cos, sin = np.cos(rotation * self.rotation), np.sin(rotation * self.rotation)
        wide, high = np.exp(self.scale * (scale + wide / 2)), np.exp(self.scale * (scale + high / 2))
        shear = shear * self.shear
        warps = rng.standard_normal((count, 2, TERMS), np.float32) * np.float32(self.bend)
        warps[:, 0, :3] = np.column_stack([cos * wide, cos * shear - sin * high, x * self.shift])
        warps[:, 1, :3] = np.column_stack([sin * wide, sin * shear + cos * high, y * self.shift])
        return warps


def unchanged(count: int) -> NDArray[np.float32]:
    """Return `count` identity warps."""
    return np.tile(np.eye(2, TERMS, dtype=np.float32), (count, 1, 1))


def terms(x: NDArray, y: NDArray) -> NDArray[np.float32]:
    """Return the warps' basis functions at some points, (TERMS, points): x, y, 1 and the waves."""
    x, y = x.ravel(), y.ravel()
    across, down = ([np.cos(1.5 * t), np.sin(2.5 * t), np.cos(3.5 * t)] for t in (x, y))
    return np.array([x, y, np.ones_like(x), *(a * b for a in across for b in down)], np.float32)


@kernel
def _sample(image: NDArray, height: int, width: int, x: NDArray, y: NDArray, out: NDArray) -> None:
    """Sample a flat image bilinearly at x and y, which are overwritten. Its edge repeats beyond it."""
    right, bottom, zero = np.float32(width - 1.001), np.float32(height - 1.001), np.float32(0)
    across, down = np.uint32(width > 1), np.uint32(width * (height > 1))
    corners = np.empty(len(out), np.uint32)
    for i in range(len(out)):  # apart from the look-ups, so that it runs on whole vectors
        u, v = max(zero, min(right, x[i])), max(zero, min(bottom, y[i]))
        column, row = np.int32(u), np.int32(v)
        corners[i], x[i], y[i] = row * width + column, u - np.float32(column), v - np.float32(row)
    for i in range(len(out)):  # the four pixels travel in one word
        c = corners[i]
        corners[i] = (
            image[c] | image[c + across] << 8 | image[c + down] << 16 | image[c + down + across] << 24
        )
    for i in range(len(out)):
        four = np.int32(corners[i])
        a, b = np.float32(four & 255), np.float32(four >> 8 & 255)
        d, e = np.float32(four >> 16 & 255), np.float32(four >> 24 & 255)
        upper, lower = a + (b - a) * x[i], d + (e - d) * x[i]
        out[i] = upper + (lower - upper) * y[i]


def cut(
    plane: NDArray[np.uint8], layout: NDArray, transforms: NDArray, side: int, fade: bool
) -> NDArray[np.uint8]:
    """Resample each image to a (side, side) patch. `transforms`, (n, 2, 3), map crop units to pixels.

    Beyond an image its edge repeats or, with `fade`, there is zero.
    """
    patches = np.empty((len(layout), side, side), np.uint8)
    transforms = np.ascontiguousarray(transforms, np.float64)
    _cut(plane, layout, transforms, patches.reshape(len(layout), -1), side, fade)
    return patches


@kernel
def _halve(image: NDArray, height: int, width: int) -> NDArray:
    """Downsample by 2x2 means, a tenth of the cost of sampling. An odd last row or column is kept."""
    narrow = (width + 1) // 2
    half = np.empty((height + 1) // 2 * narrow, np.uint8)
    for y in range(0, height, 2):
        upper = image[y * width :]
        lower = image[min(y + 1, height - 1) * width :]
        out = half[y // 2 * narrow :]
        out[narrow - 1] = (upper[width - 1] + lower[width - 1] + 1) >> 1
        for x in range(width // 2):
            out[x] = (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2
    return half


@kernel
def _cut(
    plane: NDArray, layout: NDArray, transforms: NDArray, patches: NDArray, side: int, fade: bool
) -> None:
    step, count = 2 * REACH / side, side * side
    room = np.empty((7, count), np.float32)
    u, v, x, y, kept, values, sums = room[0], room[1], room[2], room[3], room[4], room[5], room[6]
    for i in range(count):
        u[i], v[i] = i % side * step - REACH, i // side * step - REACH
    least, one = np.float32(not fade), np.float32(1)
    for n in range(len(layout)):
        source, height, width = plane[layout[n, 0] :], layout[n, 1], layout[n, 2]
        a, b, c, d = transforms[n, 0, 0], transforms[n, 0, 1], transforms[n, 1, 0], transforms[n, 1, 1]
        middle, level = transforms[n, 0, 2], transforms[n, 1, 2]
        while step * min(max(abs(a), abs(c)), max(abs(b), abs(d))) > 2.4 and min(height, width) > 16:
            source, height, width = _halve(source, height, width), (height + 1) // 2, (width + 1) // 2
            a, b, c, d, middle, level = a / 2, b / 2, c / 2, d / 2, middle / 2 - 0.25, level / 2 - 0.25
        # A patch pixel that covers several of the image's averages a sample for each.
        across, down = int(step * max(abs(a), abs(c)) + 0.8), int(step * max(abs(b), abs(d)) + 0.8)
        across, down = max(across, 1), max(down, 1)
        for i in range(count):
            sums[i] = 0
        for k in range(across * down):
            du, dv = (k % across + 0.5) * step / across, (k // across + 0.5) * step / down
            left, top = middle + a * du + b * dv, level + c * du + d * dv
            for i in range(count):
                x[i] = np.float32(a) * u[i] + np.float32(b) * v[i] + np.float32(left)
                y[i] = np.float32(c) * u[i] + np.float32(d) * v[i] + np.float32(top)
            for i in range(count):
                inside = min(x[i] + one, y[i] + one, np.float32(width) - x[i], np.float32(height) - y[i])
                kept[i] = max(least, min(one, inside))
            _sample(source, height, width, x, y, values)
            for i in range(count):
                sums[i] += kept[i] * values[i]
        share = np.float32(1 / (across * down))
        for i in range(count):
            patches[n, i] = np.int32(sums[i] * share + np.float32(0.5))


def distort(patches: NDArray[np.uint8], chosen: NDArray, warps: NDArray, points: NDArray) -> NDArray:
    """Sample each chosen patch through its warp, at the points whose `terms` are given: (n, points)."""
    out = np.empty((len(chosen), points.shape[1]), np.float32)
    side = patches.shape[1]
    in_pixels = warps * np.float32(side / (2 * REACH))
    in_pixels[:, :, 2] += (side - 1) / 2
    _distort(patches.reshape(len(patches), -1), side, chosen, in_pixels, points, out)
    return out


@kernel
def _distort(
    patches: NDArray, side: int, chosen: NDArray, warps: NDArray, points: NDArray, out: NDArray
) -> None:
    count = points.shape[1]
    x, y = np.empty(count, np.float32), np.empty(count, np.float32)
    for n in range(len(chosen)):
        for i in range(count):
            x[i] = y[i] = 0
        for term in range(TERMS):
            a, b, values = warps[n, 0, term], warps[n, 1, term], points[term]
            if a != 0 or b != 0:
                for i in range(count):
                    x[i] += a * values[i]
                    y[i] += b * values[i]
        _sample(patches[chosen[n]], side, side, x, y, out[n])
