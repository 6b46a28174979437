"""Choosing the scale at which a line's characters have the size that the network was taught."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.lines.geometry import LineGeometry
from glyphlearn.lines.normalise import Normalisation

REACH = 12.5  # pixels from a normalised line's centre that hold nearly all its strokes
PITCH = 12.0, 16.0  # pixels for a character; within these it keeps its own proportions
FOREIGN_PITCH = 12.0, 22.0  # in a script that the starter lacks, it may be a whole syllable
SURE_POLARITY = 4.0  # the lightness of clean print; a bright bezel can feign less
SHORT = 20  # characters; the geometry of a shorter line may be far out
GUESS_ERROR, LEAST_ERROR = 0.35, 0.03  # of a line's log size: from one character, and from very many


class SizePrior(NamedTuple):
    """A Gaussian prior on the log size of lines in pixels. It steadies the estimates for short lines."""

    size: float
    variance: float

    @classmethod
    def of(cls, geometries: Sequence[LineGeometry]) -> Self:
        """Estimate the prior robustly from the longer half of the lines."""
        lengths = np.array([geometry.length for geometry in geometries])
        sizes = np.log([geometry.size for geometry in geometries])[lengths >= np.median(lengths)]
        return cls(float(np.median(sizes)), float(1.48 * np.median(abs(sizes - np.median(sizes)))) ** 2)

    def size_of(self, geometry: LineGeometry) -> float:
        """Return the posterior estimate of a line's size, or its measured size if that is an outlier."""
        doubt = GUESS_ERROR**2 / (geometry.length + 0.1) + LEAST_ERROR**2
        apart = np.log(geometry.size) - self.size
        if apart**2 > 9 * (self.variance + doubt):
            return geometry.size
        return float(np.exp(self.size + apart * self.variance / (self.variance + doubt)))


class Sizing(NamedTuple):
    """The rule that turns a line's geometry into its normalisation.

    `reach` is the taught lines' usual one, or 0 to take each line's own. `stretch` is the scale across over
    the scale down. `polarity` is added to a line's lightness, to tell whether it is light on dark.
    """

    usual: SizePrior
    reach: float
    stretch: float
    polarity: float

    @classmethod
    def untaught(cls) -> Self:
        return cls(SizePrior(2.0, 100.0), 0.0, 1.0, -1.0)

    @classmethod
    def of(cls, geometries: Sequence[LineGeometry], lengths: Sequence[int], foreign: bool = False) -> Self:
        """Fit the rule to the taught lines, whose `lengths` are in characters."""
        usual = SizePrior.of(geometries)
        reach = float(np.median([geometry.reach for geometry in geometries]))
        pitches = [
            (geometry.right - geometry.left) / n / usual.size_of(geometry)
            for geometry, n in zip(geometries, lengths, strict=True)
        ]
        pitch = float(np.median(pitches)) * REACH / reach
        polarity = 1.0 if np.median([geometry.lightness for geometry in geometries]) > 0 else -1.0
        return cls(
            usual, reach, pitch / float(np.clip(pitch, *(FOREIGN_PITCH if foreign else PITCH))), polarity
        )

    def with_polarity(self, lightness: NDArray, light: NDArray[np.bool_]) -> Self:
        """Return it with the polarity that best tells which of the taught lines are `light`."""
        polarities = np.array([1.0, 2, 4, 8, 16]) * (1 if light.mean() > 0.5 else -1)
        wrong = ((lightness + polarities[:, None] > 0) != light).sum(axis=1)
        return self._replace(polarity=float(polarities[wrong.argmin()]))

    def normalisation(self, geometry: LineGeometry, usual: SizePrior | None = None) -> Normalisation:
        """Return a line's likeliest normalisation. `usual` is the size prior of its page, if it has one."""
        down = (usual or self.usual).size_of(geometry) * (self.reach or geometry.reach) / REACH
        return Normalisation(
            down, down * self.stretch, geometry.lightness + self.polarity > 0, geometry.length > 2.5
        )

    def changes(
        self, geometry: LineGeometry, usual: SizePrior | None, brief: bool = False
    ) -> Iterator[Callable[[Normalisation], Normalisation]]:
        """Yield the changes to try in turn on a normalisation that reads badly; fewer if `brief`."""

        def scaled(down: float, across: float) -> Callable[[Normalisation], Normalisation]:
            return lambda normalisation: normalisation._replace(
                down=normalisation.down * down, across=normalisation.across * across
            )

        if abs(geometry.lightness) < SURE_POLARITY or abs(self.polarity) > 2:
            yield lambda normalisation: normalisation._replace(light=not normalisation.light, floor=0)
        usual = usual or self.usual
        for change in np.array([usual.size, np.log(geometry.size)]) - np.log(usual.size_of(geometry)):
            if 0.1 < abs(change) < 2 and usual.variance < 1:
                yield scaled(np.exp(change), np.exp(change))
        if brief:
            yield from (
                lambda normalisation: normalisation._replace(level=True),
                scaled(1, 0.8),
                scaled(1, 1.25),
            )
            return
        yield from (scaled(0.87, 0.87), scaled(1.15, 1.15))
        if geometry.length < SHORT:
            yield lambda normalisation: normalisation._replace(slanted=not normalisation.slanted)
            yield lambda normalisation: normalisation._replace(level=True)
            yield lambda normalisation: normalisation._replace(lift=3)
            yield lambda normalisation: normalisation._replace(lift=-3)
            yield from (scaled(0.8, 0.8), scaled(1.25, 1.25))
        yield from (scaled(1, 0.8), scaled(1, 1.25))
