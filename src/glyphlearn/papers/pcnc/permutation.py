"""The permutation code of Kussul, Baidyk, Wunsch, Makeyev and Martin (2006), with the paper's equations.

Each descriptor has a few bits of a long code. They are permuted once for each correlation distance that
lies between the image's corner and the place where it fired, and some of them once more for the remainder.
So one descriptor sets mostly the same bits at places close together, and others at places far apart.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.vectors import BITS, WORDS, aligned, full, if_below, load, store
from glyphlearn.glyphs.descriptors import respond
from glyphlearn.papers.pcnc.active import list_ones, room_for_ones
from glyphlearn.papers.pcnc.brightness import BrightnessTests, DescriptorSettings, points_of_interest

LANES = BITS // 32
POINTS_AT_ONCE = 256


@dataclass(frozen=True)
class PermutationEncoder:
    """The coder of PCNC. `masks`, (S, K), has each descriptor's mask U (equation 8) as indices of bits, and
    `permutations`, (2, N), has the permutations for X and for Y.
    """

    shape: tuple[int, ...]  # of an image
    tests: BrightnessTests
    radius: int  # of the window
    points: tuple[str, float]  # what makes a point of interest, and its threshold B
    masks: NDArray[np.int32]
    permutations: NDArray[np.int32]
    distance: int  # Dc
    binding: int  # q, under 64

    @classmethod
    def drawn(
        cls,
        shape: tuple[int, ...],
        settings: DescriptorSettings,
        rng: np.random.Generator,
        *,
        points: tuple[str, float],
        bits: int,
        ones: int,
        distance: int,
        binding: int,
    ) -> Self:
        """Draw a coder for images of this shape. `bits` is N, a multiple of 64, and `ones` is K."""
        tests = BrightnessTests.drawn(settings, (*shape, 1)[2], rng)
        masks = np.array(
            [rng.choice(bits, ones, replace=False) for _ in range(settings.descriptors)], np.int32
        )
        permutations = np.array([rng.permutation(bits), rng.permutation(bits)], np.int32)
        return cls(shape, tests, max(settings.window) // 2, points, masks, permutations, distance, binding)

    @property
    def bits(self) -> int:
        return self.permutations.shape[1]

    @cached_property
    def _corners(self) -> NDArray[np.int32]:
        """Precompute each mask after whole permutations: (descriptors, times in Y, times in X, ones).

        A bit gets E or E + 1 permutations along each axis, so coding only has to choose among four entries.
        Ones repeat to fill whole vectors, and masks to fill whole blocks.
        """
        down, across = ((size - 1) // self.distance + 2 for size in self.shape[:2])
        ones = np.arange(-(-self.masks.shape[1] // LANES) * LANES)
        corners = aligned((len(self.tests.masks) * BITS, down, across, len(ones)), np.int32)
        corners[:, 0, 0] = self.masks.take(ones, 1, mode="wrap").take(np.arange(len(corners)), 0, mode="wrap")
        for column in range(1, across):
            corners[:, 0, column] = self.permutations[0][corners[:, 0, column - 1]]
        for row in range(1, down):
            corners[:, row] = self.permutations[1][corners[:, row - 1]]
        return corners

    def __call__(self, images: NDArray[np.uint8]) -> NDArray[np.uint64]:
        """Return the (n, N / 64) packed codes of images of `shape`, after binding."""
        margin = self.radius, self.radius
        symbols = np.pad(self.tests.symbols(images), [(0, 0), margin, margin, (0, 0)])
        row, column = np.indices(self.shape[:2]).reshape(2, -1)
        (ey, ry), (ex, rx) = np.divmod(row, self.distance), np.divmod(column, self.distance)  # 9 and 10
        py, px = ry * self.bits // self.distance, rx * self.bits // self.distance  # 11 and 12
        pixels = np.column_stack([(row * symbols.shape[2] + column) * symbols.shape[3], ey, ex, py, px])
        interesting = points_of_interest(images, *self.points).reshape(len(images), -1)
        codes = np.zeros((len(images), self.bits // 64), np.uint64)
        flat, steps = symbols.reshape(len(images), -1), self.tests.steps(symbols)
        _encode(flat, interesting, pixels, steps, self.tests.masks, self._corners, codes)
        _bind(codes, self.binding)
        return codes


@kernel
def _encode(
    images: NDArray,
    interesting: NDArray,
    pixels: NDArray,
    steps: NDArray,
    masks: NDArray,
    corners: NDArray,
    codes: NDArray,
) -> None:
    """Try every descriptor at every point of interest, and add each detection's mask to the image's code."""
    blocks, shared, levels, _ = masks.shape
    fired, moved = np.empty(POINTS_AT_ONCE * WORDS, np.uint64), np.empty(256 * corners.shape[3], np.int32)
    found, filled = room_for_ones(len(fired))
    points = np.empty(len(pixels), np.uint32)
    for n in range(len(images)):
        image, count = images[n], 0
        for i in range(len(pixels)):
            points[count] = i
            count += interesting[n, i]
        for block in range(blocks):
            step, mask, own = steps[block], masks[block], corners[block * BITS : (block + 1) * BITS]
            for first in range(0, count, POINTS_AT_ONCE):
                some = points[first : min(first + POINTS_AT_ONCE, count)]
                for i in range(len(some)):
                    store(fired, i * WORDS, respond(image, pixels[some[i], 0], step, mask, shared, levels))
                listed = list_ones(fired[: len(some) * WORDS], found, filled)
                _set_bits(found[:listed], some, pixels, own, moved, codes[n])


@kernel
def _set_bits(
    detections: NDArray, points: NDArray, pixels: NDArray, corners: NDArray, moved: NDArray, code: NDArray
) -> None:
    """Permute each detection's mask by its position (figure 9), and OR it into the code (equation 14).

    Many masks are permuted before any bit is set, so that the memory look-ups overlap.
    """
    _, down, across, ones = corners.shape
    for first in range(0, len(detections), len(moved) // ones):
        count = 0
        for detection in detections[first : first + len(moved) // ones]:
            point, descriptor = points[detection // BITS], detection % BITS
            py, px = full(np.int32(pixels[point, 3])), full(np.int32(pixels[point, 4]))
            start = (descriptor * down * across + pixels[point, 2]) * ones
            for top in range(start, start + ones, LANES):
                here = top + pixels[point, 1] * across * ones
                below, x = here + across * ones, load(corners, top)
                y = if_below(x, px, load(corners, here + ones), load(corners, here))
                further = if_below(x, px, load(corners, below + ones), load(corners, below))
                store(moved, count, if_below(y, py, further, y))
                count += LANES
        for i in range(count):  # equation 14
            bit = np.uint64(np.uint32(moved[i]))
            code[bit >> np.uint64(6)] |= np.uint64(1) << (bit & np.uint64(63))


@kernel
def _bind(codes: NDArray, times: int) -> None:
    """Bind by context-dependent thinning (equation 15): a bit stays if the `times` bits before it are 0."""
    before = np.empty(codes.shape[1] + 1, np.uint64)
    for n in range(len(codes)):
        code, own = codes[n], before[1:]
        before[0] = code[-1]
        for i in range(len(code)):
            own[i] = code[i]
        for shift in range(1, times + 1):
            for i in range(len(code)):
                code[i] &= ~(own[i] << np.uint64(shift) | before[i] >> np.uint64(64 - shift))
