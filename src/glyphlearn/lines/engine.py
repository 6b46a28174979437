"""The line engine: from the image of a line to its frame posteriors."""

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
from glyphlearn.lines.normalise import HEIGHT, INK, RIM, Normalisation, NormalisedLine, normalise
from glyphlearn.lines.profile import DISPLAY, PRINT, Profile
from glyphlearn.lines.sizing import SizePrior, Sizing
from glyphlearn.stored import Stored
from glyphlearn.text import SPACE

UNCLAIMED = 0.45  # of a typical character's ink: more than this between characters is not just a speck
VOTERS = (0.84, 2), (1.19, -2)  # the vertical scale and lift of the neighbouring normalisations that vote
SWITCH_MARGIN = 0.5  # how much better another normalisation must read, in characters; more if both read badly


class Posteriors(NamedTuple):
    """A line's frame posteriors, (frames, symbols + 2): the alphabet, the reject class and the blank.

    `boxes(symbols, frames, to_page)` returns the (n, 4) boxes of decoded symbols, through a (2, 3) affine
    map.
    """

    probabilities: NDArray
    boxes: Callable[[NDArray, NDArray, NDArray], NDArray]


class Hypothesis(NamedTuple):
    """A line as read under one normalisation.

    `symbols` is its greedy decoding, which may hold the reject class, and `peaks` their highest
    posteriors.
    """

    normalisation: Normalisation
    normalised: NormalisedLine
    probabilities: NDArray
    symbols: NDArray
    peaks: NDArray

    def doubt(self) -> tuple[int, float]:
        """Return the number of characters, and a cost for those that are unsure, rejected or half seen."""
        reject, quiet = (
            self.symbols == self.probabilities.shape[1] - 2,
            self.probabilities[:, -1] + self.probabilities[:, SPACE],
        )
        peaks = self.peaks[(self.symbols != SPACE) & ~reject]
        half_seen = -1.5 * np.log(quiet[quiet > 0.5]).sum()
        # A stray reject among clear characters is no fault of the scaling; another would only pass it off.
        rejects = reject.sum() * (reject.sum() > np.sum(peaks > 0.9) / 2)
        return len(peaks), float((1 - peaks - 2 * np.log(peaks)).sum() + rejects + half_seen)


@dataclass(frozen=True)
class LineEngine:
    """The trained network, with all that reading needs. `widths` holds each symbol's usual normalised
    width.
    """

    version: ClassVar[int] = 1

    sizing: Sizing
    widths: NDArray
    network: Network
    profile: Profile

    @property
    def tidy(self) -> bool:
        """Whether the profile is the one for print, which is how model files store it."""
        return self.profile == PRINT

    def hypothesis(self, geometry: LineGeometry, normalisation: Normalisation) -> Hypothesis:
        """Normalise a line and run the network. Ink that no symbol explains goes to the reject class."""
        normalised = normalise(geometry, normalisation)
        probabilities = self.network(frames(normalised.ink[RIM:-RIM]))
        symbols, at, peaks = _greedy_decode(probabilities)
        if unclaimed := self._unclaimed(normalised.ink, symbols, at):
            for frame in unclaimed:
                probabilities[frame] *= 0.01
                probabilities[frame, -2] += 0.99
            symbols, at, peaks = _greedy_decode(probabilities)
        return Hypothesis(normalisation, normalised, probabilities, symbols, peaks)

    look = hypothesis  # old name

    def _unclaimed(self, ink: NDArray, symbols: NDArray, at: NDArray) -> list[int]:
        """Return the middle frames of ink that no symbol explains, as the network can overlook strange
        marks.
        """
        inked = symbols != SPACE
        widths = self._widths_with_reject[symbols[inked]]
        middles = _unclaimed_middles(ink, STEP * at[inked] + 1, widths, not self.profile.cluttered_ends)
        return (middles // STEP).tolist()

    @cached_property
    def _widths_with_reject(self) -> NDArray:
        return np.append(self.widths, 1.5 * np.median(self.widths))

    def best_hypothesis(
        self,
        geometry: LineGeometry,
        best: Hypothesis,
        changes: Iterable[Callable[[Normalisation], Normalisation]],
        judge: Callable[[Hypothesis], tuple[float, bool]],
    ) -> Hypothesis:
        """Hill-climb from `best`, keeping each change of normalisation that reads clearly better.

        `judge` returns the score of a hypothesis, and whether it is good enough to stop.
        """
        score, enough = judge(best)
        for change in changes:
            if enough:
                break
            verdict = judge(other := self.hypothesis(geometry, change(best.normalisation)))
            if verdict[0] > score + SWITCH_MARGIN + max(-score, 0) / 5:
                best, (score, enough) = other, verdict
        return best

    def posteriors(self, geometry: LineGeometry, usual: SizePrior | None = None) -> Posteriors:
        """Return a line's frame posteriors, trying other normalisations while the likeliest leaves much
        doubt.

        `usual` is the size prior of the line's page, if it has one.
        """

        def judge(hypothesis: Hypothesis) -> tuple[float, bool]:
            count, doubt = hypothesis.doubt()
            return count - doubt, count > 0 and doubt < 0.4 + 0.3 * max(count - 8, 0)

        changes = self.sizing.changes(geometry, usual, brief=self.profile.voting)
        normalisation, normalised, probabilities, _, _ = self.best_hypothesis(
            geometry, self.hypothesis(geometry, self.sizing.normalisation(geometry, usual)), changes, judge
        )
        if self.profile.voting:
            voters = (
                normalisation._replace(down=normalisation.down * size, lift=normalisation.lift + lift)
                for size, lift in VOTERS
            )
            probabilities = np.mean(
                [probabilities, *(self.hypothesis(geometry, other).probabilities for other in voters)], axis=0
            )
        return Posteriors(
            probabilities,
            lambda symbols, at, to_page: normalised.boxes(STEP * at + 1, self.widths[symbols], to_page),
        )

    def to_arrays(self) -> dict[str, NDArray]:
        usual, *rest = self.sizing
        arrays = {"usual": np.array(usual), "sizing": np.array(rest), "tidy": np.array(self.tidy)}
        return arrays | {"widths": self.widths, "weights": self.network.weights}

    @classmethod
    def from_arrays(cls, stored: Stored, count: int) -> Self:
        """Rebuild the engine from checked arrays, for an alphabet of `count` symbols."""
        usual = SizePrior(*stored.take("usual", np.float64, (2,), (-20, 50)).tolist())
        sizing = Sizing(usual, *stored.take("sizing", np.float64, (3,), (-1, 1e6)).tolist())
        stored.require(min(sizing.down, sizing.across) > 1e-6 and usual.variance >= 0, "sizing")
        weights = stored.take("weights", np.float32, (weight_count(count + 2),), (-100, 100))
        widths = stored.take("widths", np.float64, (count,), (1e-9, 1e4))
        profile = PRINT if stored.take("tidy", np.bool_, ()) else DISPLAY
        return cls(sizing, widths, Network(weights, count + 2), profile)


@kernel
def _greedy_decode(probabilities: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Return the symbols of CTC's best path, with the middle frame and the highest posterior of each."""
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
    """Return the median column of the ink in each gap between characters that holds much ink."""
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
