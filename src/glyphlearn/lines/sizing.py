"""How to scale a line so that its characters are the size that was taught."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from glyphlearn.lines.geometry import LineGeometry
from glyphlearn.lines.normalise import Normalisation

REACH = 12.5  # pixels from a strip's centre that hold nearly all its strokes
PITCH = 12.0, 16.0  # pixels for a character; within these it keeps its own proportions
SHORT = 20  # characters; the band of a shorter line may be far out
GUESS_ERROR, LEAST_ERROR = 0.35, 0.03  # of a band's log size: from one character, and from very many


class SizePrior(NamedTuple):
    """The log size of some lines in pixels, and its variance. Short lines lean on it, as they tell little."""

    size: float
    variance: float

    @classmethod
    def of(cls, bands: Sequence[LineGeometry]) -> Self:
        lengths = np.array([band.length for band in bands])
        sizes = np.log([band.size for band in bands])[lengths >= np.median(lengths)]
        return cls(float(np.median(sizes)), float(1.48 * np.median(abs(sizes - np.median(sizes)))) ** 2)

    def size_of(self, band: LineGeometry) -> float:
        doubt, apart = GUESS_ERROR**2 / (band.length + 0.1) + LEAST_ERROR**2, np.log(band.size) - self.size
        if apart**2 > 9 * (self.variance + doubt):
            return band.size
        return float(np.exp(self.size + apart * self.variance / (self.variance + doubt)))


class Sizing(NamedTuple):
    """`down` and `across` are a pose's, for a band of size 1. `polarity` is 1 for light lines, or -1."""

    usual: SizePrior
    down: float
    across: float
    polarity: float

    @classmethod
    def of(cls, bands: Sequence[LineGeometry], lengths: Sequence[int]) -> Self:
        """`lengths` are in characters."""
        usual = SizePrior.of(bands)
        down = float(np.median([band.reach for band in bands])) / REACH
        pitches = [
            (band.right - band.left) / n / usual.size_of(band) for band, n in zip(bands, lengths, strict=True)
        ]
        pitch = float(np.median(pitches))
        polarity = 1.0 if np.median([band.lightness for band in bands]) > 0 else -1.0
        return cls(usual, down, pitch / float(np.clip(pitch / down, *PITCH)), polarity)

    def pose(self, band: LineGeometry, usual: SizePrior | None = None) -> Normalisation:
        """The likeliest. `usual` is the page's, if the line is from one."""
        size = (usual or self.usual).size_of(band)
        return Normalisation(
            size * self.down, size * self.across, band.lightness + self.polarity > 0, band.length > 2.5
        )

    def changes(
        self, band: LineGeometry, usual: SizePrior | None, few: bool = False
    ) -> Iterator[Callable[[Normalisation], Normalisation]]:
        """What to try, in turn, on a pose that reads badly. Only a `few` if it will be nudged afterwards."""

        def scaled(down: float, across: float) -> Callable[[Normalisation], Normalisation]:
            return lambda pose: pose._replace(down=pose.down * down, across=pose.across * across)

        usual = usual or self.usual
        for change in np.array([usual.size, np.log(band.size)]) - np.log(usual.size_of(band)):
            if 0.1 < abs(change) < 2:
                yield scaled(np.exp(change), np.exp(change))
        if abs(band.lightness) < 1.5:
            yield lambda pose: pose._replace(light=not pose.light)
        if few:
            yield from (lambda pose: pose._replace(level=True), scaled(1, 0.8), scaled(1, 1.25))
            return
        yield from (scaled(0.87, 0.87), scaled(1.15, 1.15))
        if band.length < SHORT:
            yield lambda pose: pose._replace(slanted=not pose.slanted)
            yield lambda pose: pose._replace(level=True)
            yield lambda pose: pose._replace(lift=3)
            yield lambda pose: pose._replace(lift=-3)
            yield from (scaled(0.8, 0.8), scaled(1.25, 1.25))
        yield from (scaled(1, 0.8), scaled(1, 1.25))
