"""The associative layer of LIRA, the limited receptive area classifier: descriptors in fixed windows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.vectors import BITS, WORDS, aligned, store
from glyphlearn.glyphs.descriptors import respond
from glyphlearn.papers.pcnc.brightness import BrightnessTests, DescriptorSettings, brightness_levels


def _fitted_window(settings: DescriptorSettings, shape: tuple[int, ...]) -> tuple[int, int]:
    return min(settings.window[0], shape[0]), min(settings.window[1], shape[1])


def _corners(
    count: int, window: tuple[int, int], shape: tuple[int, ...], rng: np.random.Generator
) -> NDArray:
    """Draw the (count, 1, 2) top left corners of windows inside an image of this shape (equation 3)."""
    return rng.integers(np.subtract(shape[:2], window) + 1, size=(count, 1, 2))


@dataclass(frozen=True)
class OwnWindowLiraCode:
    """The layer as the paper has it: each neuron has its own window, and tests any pixels in that.

    `places`, (neurons, tests, 3), has each test's row, column and channel, and `thresholds` its level of
    brightness. A neuron's first `on` tests are ON, and the rest are OFF.
    """

    places: NDArray[np.int64]
    thresholds: NDArray[np.uint8]
    on: int
    levels: int
    brightest: int

    @classmethod
    def drawn(
        cls, shape: tuple[int, ...], settings: DescriptorSettings, brightest: int, rng: np.random.Generator
    ) -> Self:
        """Draw the neurons for images of this shape (equations 3 to 6)."""
        window, count, channels = _fitted_window(settings, shape), settings.descriptors, (*shape, 1)[2]
        pixels = window[0] * window[1] * channels
        on, off = settings.tests_within(pixels)
        chosen = np.array([rng.choice(pixels, on + off, replace=False) for _ in range(count)])
        places = np.stack(np.unravel_index(chosen, (*window, channels)), axis=-1)
        places[:, :, :2] += _corners(count, window, shape, rng)
        return cls(
            places, rng.integers(1, settings.levels, chosen.shape, np.uint8), on, settings.levels, brightest
        )

    @property
    def bits(self) -> int:
        return -(-len(self.places) // 64) * 64

    def __call__(self, images: NDArray[np.uint8]) -> NDArray[np.uint64]:
        """Return the (n, bits / 64) packed codes. A neuron must pass all its tests (equations 1 and 2)."""
        pixels = np.moveaxis(brightness_levels(images, self.levels, self.brightest), 0, -1).copy()
        fired = np.ones((len(self.places), len(images)), bool)
        for test, (place, threshold) in enumerate(
            zip(self.places.swapaxes(0, 1), self.thresholds.T, strict=True)
        ):
            fired &= (pixels[tuple(place.T)] >= threshold[:, None]) == (test < self.on)
        padded = np.pad(fired.T, [(0, 0), (0, self.bits - len(fired))])
        return np.ascontiguousarray(np.packbits(padded, axis=1, bitorder="little")).view(np.uint64)


@dataclass(frozen=True)
class LiraCode:
    """The faster layer: each block of 512 neurons shares a window, so that one vector evaluates them all."""

    tests: BrightnessTests
    brightest: int = 255

    @classmethod
    def drawn(
        cls, shape: tuple[int, ...], settings: DescriptorSettings, brightest: int, rng: np.random.Generator
    ) -> Self:
        """Draw the neurons for images of this shape (equations 3 to 6)."""
        window = _fitted_window(settings, shape)
        tests = BrightnessTests.drawn(settings._replace(window=window), (*shape, 1)[2], rng)
        tests.places[:, :, :2] += _corners(len(tests.places), window, shape, rng)  # equation 5
        return cls(tests, brightest)

    @property
    def bits(self) -> int:
        return len(self.tests.masks) * BITS

    def __call__(self, images: NDArray[np.uint8]) -> NDArray[np.uint64]:
        """Return the (n, bits / 64) packed codes."""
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
