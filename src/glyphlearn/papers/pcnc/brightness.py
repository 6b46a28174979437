"""The points of interest and ON/OFF descriptors of Kussul, Baidyk, Wunsch, Makeyev and Martin (2006).

They run on the kernel of `descriptors`, with levels of brightness for symbols. That allows two departures
from the paper, each of which can be turned off: fewer than 256 levels, and blocks of 512 descriptors that
draw their tests from a few shared pixels of the window.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.vectors import BITS, WORDS, aligned

# With these two departures the error on MNIST is that of the paper's descriptors.
LEVELS, SHARED = 16, 32


def points_of_interest(images: NDArray[np.uint8], by: str, threshold: float) -> NDArray[np.bool_]:
    """Return the (n, height, width) mask of where "brightness" or "gradient" (a Roberts cross) is over B."""
    grey = images.mean(axis=3, dtype=np.float32) if images.ndim == 4 else images
    if by == "brightness":
        return grey > threshold
    grey = np.pad(grey.astype(np.int16), [(0, 0), (0, 1), (0, 1)], mode="edge")
    falling, rising = grey[:, :-1, :-1] - grey[:, 1:, 1:], grey[:, 1:, :-1] - grey[:, :-1, 1:]
    return np.maximum(abs(falling), abs(rising)) > threshold


def brightness_levels(images: NDArray[np.uint8], levels: int, brightest: int) -> NDArray[np.uint8]:
    """Quantise images to (n, height, width, channels) levels. All from `brightest` up get the top one."""
    scale = np.minimum(np.arange(256) * levels // (brightest + 1), levels - 1).astype(np.uint8)
    return scale.take(images).reshape(*images.shape[:3], -1)


class DescriptorSettings(NamedTuple):
    """How many descriptors to draw, and of what kind. The comments give the paper's letters."""

    descriptors: int  # S, or LIRA's N
    window: tuple[int, int]  # h and w
    on: int  # p
    off: int  # n
    levels: int = LEVELS  # of brightness, up to 256
    shared: int | None = SHARED  # pixels of the window that a block's tests lie on; None for all

    def tests_within(self, pixels: int) -> tuple[int, int]:
        """Return p and n, cut in proportion if there are fewer `pixels` than tests."""
        total = min(self.on + self.off, pixels)
        on = -(-self.on * total // (self.on + self.off))
        return on, total - on


@dataclass(frozen=True)
class BrightnessTests:
    """Descriptors in blocks of 512.

    `places`, (blocks, shared, 3), are the row, column and channel of the pixels that a block tests.
    `masks`, (blocks, shared, levels, WORDS), say which descriptors each level at each place lets pass.
    """

    places: NDArray[np.int64]
    masks: NDArray[np.uint64]

    @classmethod
    def drawn(cls, settings: DescriptorSettings, channels: int, rng: np.random.Generator) -> Self:
        """Draw the ON and OFF points in the window (equation 4), and their thresholds (equation 6)."""
        count, window, on, off, levels, shared = settings
        pixels, blocks = window[0] * window[1] * channels, -(-count // BITS)
        shared = min(max(shared or pixels, on + off), pixels)
        on, off = settings.tests_within(shared)
        chosen = np.array([rng.choice(pixels, shared, replace=False) for _ in range(blocks)])
        masks = aligned((blocks, shared, levels, WORDS), np.uint64)
        level = np.arange(levels, dtype=np.int16)[:, None]
        for block in range(blocks):
            role = rng.permuted(np.tile(np.arange(shared)[:, None, None], BITS), axis=0)
            above = level >= rng.integers(1, levels, role.shape, np.int16)
            passes = (above == (role < on)) | (role >= on + off)  # equations 1 and 2
            passes[:, :, count - block * BITS :] = False
            masks[block] = np.packbits(passes, axis=-1, bitorder="little").view(np.uint64)
        return cls(np.stack(np.unravel_index(chosen, (*window, channels)), axis=-1).astype(np.int64), masks)

    def symbols(self, images: NDArray[np.uint8], brightest: int = 255) -> NDArray[np.uint8]:
        """Quantise images to these tests' levels of brightness, (n, height, width, channels)."""
        return brightness_levels(images, self.masks.shape[2], brightest)

    def steps(self, symbols: NDArray[np.uint8]) -> NDArray[np.int64]:
        """Return each place's offset from its window's corner, in a flattened image of `symbols`."""
        return self.places @ [symbols.shape[2] * symbols.shape[3], symbols.shape[3], 1]

    def descriptor(self, number: int) -> tuple[NDArray, NDArray]:
        """Return one descriptor's (tests, 3) places, and whether each test is ON."""
        block, bit = divmod(number, BITS)
        passes = (self.masks[block, :, :, bit // 64] >> np.uint64(bit % 64) & np.uint64(1)).astype(bool)
        tested = ~passes.all(axis=1)
        return self.places[block, tested], passes[tested, -1]
