"""The points of interest and ON/OFF descriptors of Kussul, Baidyk, Wunsch, Makeyev and Martin (2006).

They run on the kernel of `descriptors`, with levels of brightness for symbols. That allows two departures
from the paper, each of which can be turned off: fewer than 256 levels, and blocks of 512 descriptors that
draw their tests from a few shared pixels of the window.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.vectors import BITS, WORDS, aligned, store
from glyphlearn.glyphs.descriptors import respond


def points_of_interest(images: NDArray[np.uint8], by: str, threshold: float) -> NDArray[np.bool_]:
    """Where the "brightness" or the "gradient" (a Roberts cross) of the images is over the threshold."""
    grey = images.mean(axis=3, dtype=np.float32) if images.ndim == 4 else images
    if by == "brightness":
        return grey > threshold
    grey = np.pad(grey.astype(np.int16), [(0, 0), (0, 1), (0, 1)], mode="edge")
    falling, rising = grey[:, :-1, :-1] - grey[:, 1:, 1:], grey[:, 1:, :-1] - grey[:, :-1, 1:]
    return np.maximum(abs(falling), abs(rising)) > threshold


def usual_points(images: NDArray[np.uint8], by: str = "auto") -> tuple[str, float]:
    """A kind of point and its threshold. "auto" is brightness for light strokes on black, else gradient."""
    if by == "auto":
        sample = images[:: -(-len(images) // 500)]
        by = "brightness" if np.median(sample) < 32 and np.mean(sample > 127) > 0.01 else "gradient"
    return by, 127.0 if by == "brightness" else 10.0


class Wiring(NamedTuple):
    """What descriptors to draw."""

    descriptors: int  # S, or LIRA's N
    window: tuple[int, int]  # h and w
    on: int  # p
    off: int  # n
    levels: int = 16  # of brightness, up to 256
    shared: int | None = 32  # pixels of the window that a block's tests lie on; None for all


@dataclass(frozen=True)
class BrightnessTests:
    """Descriptors in blocks of 512.

    `places`, (blocks, shared, 3), are the row, column and channel of the pixels that a block tests.
    `masks`, (blocks, shared, levels, WORDS), say which descriptors each level at each place lets pass.
    """

    places: NDArray[np.int64]
    masks: NDArray[np.uint64]

    @classmethod
    def drawn(cls, wiring: Wiring, channels: int, rng: np.random.Generator) -> Self:
        """Equations 4 and 6. Where the window has fewer pixels than there are tests, some are left out."""
        count, window, on, off, levels, shared = wiring
        pixels, blocks = window[0] * window[1] * channels, -(-count // BITS)
        shared = min(max(shared or pixels, on + off), pixels)
        if on + off > shared:
            on = -(-on * shared // (on + off))
            off = shared - on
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
        """The level of each pixel, (n, height, width, channels). All from `brightest` up are the top one."""
        levels = self.masks.shape[2]
        scale = np.minimum(np.arange(256) * levels // (brightest + 1), levels - 1).astype(np.uint8)
        return scale.take(images).reshape(*images.shape[:3], -1)

    def steps(self, symbols: NDArray[np.uint8]) -> NDArray[np.int64]:
        """How far each place lies from its window's corner, in a flattened image of `symbols`."""
        return self.places @ [symbols.shape[2] * symbols.shape[3], symbols.shape[3], 1]

    def descriptor(self, number: int) -> tuple[NDArray, NDArray]:
        """One descriptor's tests: their places, and whether each is ON."""
        block, bit = divmod(number, BITS)
        passes = (self.masks[block, :, :, bit // 64] >> np.uint64(bit % 64) & np.uint64(1)).astype(bool)
        tested = ~passes.all(axis=1)
        return self.places[block, tested], passes[tested, -1]


@dataclass(frozen=True)
class LiraCode:
    """LIRA's associative layer: each descriptor looks through a window that is fixed on the image."""

    tests: BrightnessTests
    brightest: int = 255

    @classmethod
    def drawn(cls, shape: tuple[int, ...], wiring: Wiring, brightest: int, rng: np.random.Generator) -> Self:
        """For images of this shape. A block's descriptors share their window."""
        window = min(wiring.window[0], shape[0]), min(wiring.window[1], shape[1])
        tests = BrightnessTests.drawn(wiring._replace(window=window), (*shape, 1)[2], rng)
        room = np.subtract(shape[:2], window) + 1
        tests.places[:, :, :2] += rng.integers(room, size=(len(tests.places), 1, 2))  # equations 3 and 5
        return cls(tests, brightest)

    @property
    def bits(self) -> int:
        return len(self.tests.masks) * BITS

    def __call__(self, images: NDArray[np.uint8]) -> NDArray[np.uint64]:
        """The codes, in packed bits."""
        symbols = self.tests.symbols(images, self.brightest)
        codes = aligned((len(images), self.bits // 64), np.uint64)
        _respond_once(symbols.reshape(len(images), -1), self.tests.steps(symbols), self.tests.masks, codes)
        return codes


@kernel
def _respond_once(images: NDArray, steps: NDArray, masks: NDArray, codes: NDArray) -> None:
    blocks, shared, levels, _ = masks.shape
    for block in range(blocks):
        step, mask = steps[block], masks[block]
        for n in range(len(images)):
            store(codes, (n * blocks + block) * WORDS, respond(images[n], 0, step, mask, shared, levels))
