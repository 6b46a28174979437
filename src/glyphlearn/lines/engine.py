"""The line engine: from a picture of a line to the chance of each symbol along it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.lines.features import STEP, frames
from glyphlearn.lines.geometry import LineGeometry
from glyphlearn.lines.network import Network, weight_count
from glyphlearn.lines.normalise import HEIGHT, INK, RIM, Normalisation, NormalisedLine, straighten
from glyphlearn.lines.sizing import SizePrior, Sizing
from glyphlearn.stored import Stored
from glyphlearn.text import SPACE

UNCLAIMED = 0.45  # of a typical character's ink: more than this, in none of them, is not just a speck
NUDGES = (0.84, 2), (1.19, -2)  # of a pose: its scale downwards, and its lift
STICKINESS = 0.5  # how much better another pose must read, in characters; more, if both read badly


class Posteriors(NamedTuple):
    """A line's `probabilities`, (frames, symbols + 2), and how to get `boxes` from symbols, frames and a map."""

    probabilities: NDArray
    boxes: Callable[[NDArray, NDArray, NDArray], NDArray]


class Look(NamedTuple):
    """A line in one pose. `symbols` are the likeliest path's, junk included, with their `peaks`."""

    pose: Normalisation
    strip: NormalisedLine
    probabilities: NDArray
    symbols: NDArray
    peaks: NDArray

    def doubt(self) -> tuple[int, float]:
        """How many characters it shows, and a cost for each that is unsure, junk or half seen."""
        junk, quiet = (
            self.symbols == self.probabilities.shape[1] - 2,
            self.probabilities[:, -1] + self.probabilities[:, SPACE],
        )
        peaks = self.peaks[(self.symbols != SPACE) & ~junk]
        half_seen = -1.5 * np.log(quiet[quiet > 0.5]).sum()
        # A little junk among clear characters is no fault of the pose; another would only pass it off.
        strange = junk.sum() * (junk.sum() > np.sum(peaks > 0.9) / 2)
        return len(peaks), float((1 - peaks - 2 * np.log(peaks)).sum() + strange + half_seen)


@dataclass(frozen=True)
class LineEngine:
    """`widths` are each symbol's usual one in a strip. `tidy` lines have no clutter at their ends."""

    version: ClassVar[int] = 1

    sizing: Sizing
    widths: NDArray
    network: Network
    tidy: bool

    def look(self, band: LineGeometry, pose: Normalisation) -> Look:
        strip = straighten(band, pose)
        probabilities = self.network(frames(strip.ink[RIM:-RIM]))
        symbols, at, peaks = _likeliest(probabilities)
        if unclaimed := self._unclaimed(strip.ink, symbols, at):
            for frame in unclaimed:
                probabilities[frame] *= 0.01
                probabilities[frame, -2] += 0.99
            symbols, at, peaks = _likeliest(probabilities)
        return Look(pose, strip, probabilities, symbols, peaks)

    def _unclaimed(self, ink: NDArray, symbols: NDArray, at: NDArray) -> list[int]:
        """The middle frames of ink that no symbol accounts for. The network can overlook the very strange."""
        inked = symbols != SPACE
        widths = self._widths_with_junk[symbols[inked]]
        middles = _unclaimed_middles(ink, STEP * at[inked] + 1, widths, self.tidy)
        return (middles // STEP).tolist()

    @cached_property
    def _widths_with_junk(self) -> NDArray:
        return np.append(self.widths, 1.5 * np.median(self.widths))

    def best_look(
        self,
        band: LineGeometry,
        best: Look,
        changes: Iterable[Callable[[Normalisation], Normalisation]],
        judge: Callable[[Look], tuple[float, bool]],
    ) -> Look:
        """Change a look's pose for the better, step by step. `judge` gives a merit, and if it will do."""
        merit, enough = judge(best)
        for change in changes:
            if enough:
                break
            verdict = judge(other := self.look(band, change(best.pose)))
            if verdict[0] > merit + STICKINESS + max(-merit, 0) / 5:
                best, (merit, enough) = other, verdict
        return best

    def posteriors(self, band: LineGeometry, usual: SizePrior | None = None) -> Posteriors:
        """In the likeliest pose or, while that leaves much doubt, in any that reads better."""

        def judge(look: Look) -> tuple[float, bool]:
            count, doubt = look.doubt()
            return count - doubt, count > 0 and doubt < 0.4 + 0.3 * max(count - 8, 0)

        changes = self.sizing.changes(band, usual, few=not self.tidy)
        pose, strip, probabilities, _, _ = self.best_look(
            band, self.look(band, self.sizing.pose(band, usual)), changes, judge
        )
        if not self.tidy:  # among clutter no pose is quite right, so those around it have a say
            nudged = (pose._replace(down=pose.down * size, lift=pose.lift + lift) for size, lift in NUDGES)
            probabilities = np.mean(
                [probabilities, *(self.look(band, other).probabilities for other in nudged)], axis=0
            )
        return Posteriors(
            probabilities,
            lambda symbols, at, to_page: strip.boxes(STEP * at + 1, self.widths[symbols], to_page),
        )

    def to_arrays(self) -> dict[str, NDArray]:
        usual, *rest = self.sizing
        arrays = {"usual": np.array(usual), "sizing": np.array(rest), "tidy": np.array(self.tidy)}
        return arrays | {"widths": self.widths, "weights": self.network.weights}

    @classmethod
    def from_arrays(cls, stored: Stored, count: int) -> Self:
        """`count` is the size of the alphabet."""
        usual = SizePrior(*stored.take("usual", np.float64, (2,), (-20, 50)).tolist())
        sizing = Sizing(usual, *stored.take("sizing", np.float64, (3,), (-1, 1e6)).tolist())
        stored.require(min(sizing.down, sizing.across) > 1e-6 and usual.variance >= 0, "sizing")
        weights = stored.take("weights", np.float32, (weight_count(count + 2),), (-100, 100))
        widths = stored.take("widths", np.float64, (count,), (1e-9, 1e4))
        return cls(sizing, widths, Network(weights, count + 2), bool(stored.take("tidy", np.bool_, ())))


@kernel
def _likeliest(probabilities: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The symbols of the likeliest path, with the middle frame and the greatest chance of each."""
    blank = probabilities.shape[1] - 1
    symbols, middles = np.empty(len(probabilities), np.int64), np.empty(len(probabilities), np.int64)
    peaks, count, start, last = np.empty(len(probabilities), np.float32), 0, 0, blank
    for t in range(len(probabilities)):
        best = 0
        for symbol in range(1, blank + 1):
            best = symbol if probabilities[t, symbol] > probabilities[t, best] else best
        if best != blank and best != last:
            symbols[count], peaks[count], count, start = best, 0, count + 1, t
        if best != blank:
            middles[count - 1], peaks[count - 1] = (
                (start + t) // 2,
                max(peaks[count - 1], probabilities[t, best]),
            )
        last = best
    return symbols[:count], middles[:count], peaks[:count]


@kernel
def _unclaimed_middles(ink: NDArray, centres: NDArray, widths: NDArray, ends_too: bool) -> NDArray:
    """For each gap between the characters that holds much ink, the column that halves that ink."""
    count, columns = len(centres), ink.shape[1]
    running = np.zeros(columns + 1, np.int64)
    for x in range(columns):
        running[x + 1] = running[x]
        for y in range(RIM + 7, len(ink) - RIM - 7):
            running[x + 1] += ink[y, x] > np.float32(INK)
    starts, stops, masses = (
        np.zeros(count + 1, np.int64),
        np.zeros(count + 1, np.int64),
        np.zeros(count, np.int64),
    )
    stops[count] = columns
    for n in range(count):
        stops[n] = int(min(max(centres[n] - (0.6 * widths[n] + 2), 0), columns))
        starts[n + 1] = int(min(max(centres[n] + (0.6 * widths[n] + 2), 0), columns))
        mass, at = running[starts[n + 1]] - running[stops[n]], n
        while at and masses[at - 1] > mass:  # kept in order, for the median
            masses[at], at = masses[at - 1], at - 1
        masses[at] = mass
    typical = (masses[(count - 1) // 2] + masses[count // 2]) / 2 if count else HEIGHT
    middles, found = np.empty(count + 1, np.int64), 0
    for n in range(0 if ends_too else 1, count + ends_too):
        before, after = running[starts[n]], running[stops[n]]
        if after - before > max(UNCLAIMED * typical, HEIGHT / 2):
            middles[found] = starts[n]
            while 2 * running[middles[found]] < before + after:
                middles[found] += 1
            found += 1
    return np.minimum(middles[:found], columns - 1)
