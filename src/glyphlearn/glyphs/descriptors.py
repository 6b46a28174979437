"""Random local descriptors, evaluated 512 at a time.

A descriptor is a few tests on the symbols around a point, after Kussul, Baidyk, Wunsch, Makeyev and Martin
(2006). The 512 descriptors of a block draw their tests from the same 16 offsets. For each offset and symbol
a mask says which of them that symbol lets pass, so the block's answer at a point is the AND of 16 masks.
"""

from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.vectors import BITS, WORDS, aligned, full, load, store
from glyphlearn.glyphs.edges import DIRECTIONS

OFFSETS = 16
SYMBOLS = 16


class Design(NamedTuple):
    """The settings with which random descriptors are drawn."""

    blocks: int = 2
    radius: int = 5  # of the window that their tests lie in
    tests: int = 3
    test_flat: bool = False  # whether a test may ask for "flat" where there are edges to ask for


class Descriptors(NamedTuple):
    """`offsets`, (blocks, OFFSETS, 2), are rows and columns; `masks` is (blocks, OFFSETS, SYMBOLS, WORDS)."""

    offsets: NDArray[np.int64]
    masks: NDArray[np.uint64]

    @classmethod
    def copied_from(
        cls, symbols: NDArray[np.uint8], design: Design, rng: np.random.Generator
    ) -> "Descriptors":
        """Draw descriptors that each match a random edge point of the symbol images, so that all fire.

        A test asks for the direction seen there, within one bin or two.
        """
        blocks, radius, tests, test_flat = design
        side = 2 * radius + 1
        window = np.array([rng.choice(side * side, OFFSETS, replace=False) for _ in range(blocks)])
        offsets = np.stack(np.divmod(window, side), axis=-1) - radius
        edges = np.argwhere(symbols) if symbols.any() else np.zeros((1, 3), int)
        image, row, column = edges[rng.integers(len(edges), size=(blocks, 1, BITS))].transpose(3, 0, 1, 2)
        padded = np.pad(symbols, [(0, 0), (radius, radius), (radius, radius)])
        padded = padded.astype(np.int8)
        seen = padded[image, row + radius + offsets[..., :1], column + radius + offsets[..., 1:]]
        preference = rng.random(seen.shape) + (seen == 0) * (not test_flat)
        tested = preference.argsort(axis=1).argsort(axis=1) < tests
        seen, symbol = seen[:, :, None], np.arange(SYMBOLS, dtype=np.int8)[:, None]
        apart = np.minimum(abs(seen - symbol), DIRECTIONS - abs(seen - symbol))
        near = (symbol > 0) & (apart <= rng.integers(1, 3, seen.shape))
        passes = np.where(seen == 0, symbol == 0, near) | ~tested[:, :, None]
        return cls(offsets, np.packbits(passes, axis=-1, bitorder="little").view(np.uint64))

    def detect(self, symbols: NDArray[np.uint8], cell: int, window: tuple[int, int], out: NDArray) -> None:
        """Max-pool the descriptors over windows, into `out`, (n, windows x blocks x WORDS).

        The images are cut into cells of `cell` pixels a side. A window is (rows, columns) of cells, and there
        is one at each place where it fits.
        """
        count, height, width = symbols.shape
        radius = int(abs(self.offsets).max())
        padded = np.zeros((count, height + 2 * radius, width + 2 * radius), np.uint8)
        padded[:, radius : radius + height, radius : radius + width] = symbols
        steps = (self.offsets + radius) @ [padded.shape[2], 1]
        corners, cells = _places(height // cell, width // cell, cell, padded.shape[2])
        shape = height // cell - window[0] + 1, width // cell - window[1] + 1
        out = out.reshape(count, *shape, len(self.masks) * WORDS)
        grid = aligned((height // cell, width // cell, WORDS), np.uint64)
        masks = aligned(self.masks.shape, np.uint64)
        masks[:] = self.masks
        centre = radius * padded.shape[2] + radius
        _detect(padded.reshape(count, -1), centre, corners, cells, steps, masks, grid, out)


@cache
def _places(rows: int, columns: int, cell: int, width: int) -> tuple[NDArray, NDArray]:
    """Return each pixel of a grid of cells, as its place in a flat image of this width, and as its cell."""
    row, column = np.mgrid[: rows * cell, : columns * cell].reshape(2, -1)
    return row * width + column, row // cell * columns + column // cell


@numba.njit(inline="always")  # so that a caller's constant counts unroll the loop
def respond(image: NDArray, corner: int, step: NDArray, mask: NDArray, offsets: int, symbols: int) -> Any:
    """Return which of a block's descriptors fire in the window at `corner` of a flat symbol image."""
    fired = load(mask, image[np.uint64(corner + step[0])] * WORDS)
    for k in range(1, offsets):
        fired = fired & load(mask, (k * symbols + image[np.uint64(corner + step[k])]) * WORDS)
    return fired


@kernel
def _detect(
    images: NDArray,
    centre: int,
    corners: NDArray,
    cells: NDArray,
    steps: NDArray,
    masks: NDArray,
    grid: NDArray,
    out: NDArray,
) -> None:
    points = np.empty(len(corners) + 1, np.uint64)
    nothing, blocks = full(np.uint64(0)), len(masks)
    high, wide = grid.shape[0] - out.shape[1] + 1, grid.shape[1] - out.shape[2] + 1
    for n in range(len(images)):
        image, found = images[n], np.uint64(0)
        for i in range(len(corners)):
            points[found] = i
            found += np.uint64(image[np.uint64(corners[i] + centre)] != 0)
        for block in range(blocks):
            step, mask = steps[block], masks[block]
            for at in range(0, grid.size, WORDS):
                store(grid, at, nothing)
            for i in range(found):
                corner, at = corners[points[i]], cells[points[i]] * WORDS
                fired = respond(image, corner, step, mask, OFFSETS, SYMBOLS)
                store(grid, at, load(grid, at) | fired)
            at = (n * out.shape[1] * out.shape[2] * blocks + block) * WORDS
            for row in range(out.shape[1]):
                for column in range(out.shape[2]):
                    pooled = nothing
                    for y in range(row, row + high):
                        for x in range(column, column + wide):
                            pooled = pooled | load(grid, (y * grid.shape[1] + x) * WORDS)
                    store(out, at, pooled)
                    at += blocks * WORDS
