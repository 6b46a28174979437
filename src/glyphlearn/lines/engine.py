"""The built-in line engine: from the image of a line to its confusion network."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import softmax
from glyphlearn.lines import second_reading
from glyphlearn.lines.confusion import BLANK, REJECT, ConfusionNetwork, merged, vote
from glyphlearn.lines.features import STEP, frames
from glyphlearn.lines.geometry import LineGeometry
from glyphlearn.lines.network import Network
from glyphlearn.lines.normalise import RIM, Normalisation, NormalisedLine, normalise
from glyphlearn.lines.profile import PROFILES, Profile
from glyphlearn.lines.sizing import SizePrior, Sizing
from glyphlearn.lines.starter import ARCHITECTURE
from glyphlearn.lines.unread_ink import UNREAD, unclaimed_columns
from glyphlearn.stored import Stored, as_array
from glyphlearn.text import SPACE

VOTERS = (0.84, 2), (1.19, -2)  # the vertical scale and lift of the neighbouring normalisations that vote
CLEAR_DOUBT = 0.4  # is no reason to try other normalisations: in a photo, or for each character of prose
SWITCH_MARGIN = 0.5  # how much better another normalisation must read, in characters; more if both read badly


class Hypothesis(NamedTuple):
    """A line as read under one normalisation: its (frames, classes) `posteriors`, and their `slots`."""

    normalisation: Normalisation
    normalised: NormalisedLine
    posteriors: NDArray
    slots: ConfusionNetwork

    def characters(self) -> tuple[NDArray, NDArray]:
        """Return the best path without spaces, which may hold the reject class, and its probabilities."""
        places, symbols = self.slots.best_path()
        inked = symbols != SPACE
        return symbols[inked], self.slots.probabilities[places, symbols][inked]

    def doubt(self) -> tuple[int, float]:
        """Return the number of characters, and a cost for those that are unsure, rejected or half seen."""
        symbols, peaks = self.characters()
        probabilities = self.slots.probabilities
        reject = symbols == probabilities.shape[1] - 2
        empty = probabilities[:, BLANK] + probabilities[:, SPACE]
        peaks = peaks[~reject]
        half_seen = -1.5 * np.log(empty[empty > 0.5]).sum()
        # A stray reject among clear characters is no fault of the scaling; another would only pass it off.
        rejects = reject.sum() * (reject.sum() > np.sum(peaks > 0.9) / 2)
        return len(peaks), float((1 - peaks - 2 * np.log(peaks)).sum() + rejects + half_seen)


@dataclass(frozen=True)
class LineEngine:
    """A network with all that reading needs. `widths` holds each symbol's usual normalised width.

    The network's classes are the `alphabet`, then `outsiders` that it recognises only to refuse them, then
    the reject class and the blank. If the taught lines were `cluttered` beside their text, as by a bezel or a
    unit, ink at the ends of a line that the network passes over is not held against it. Nor is an accent
    that it does not read, if the taught texts `drop_accents`.
    """

    alphabet: list[str]
    outsiders: list[str]
    sizing: Sizing
    widths: NDArray
    network: Network
    profile: Profile
    cluttered: bool = False
    drop_accents: bool = False

    def hypothesis(self, geometry: LineGeometry, normalisation: Normalisation) -> Hypothesis:
        """Normalise a line and run the network. Ink that no symbol explains becomes a doubt."""
        normalised = normalise(geometry, normalisation)
        posteriors = softmax(self.network(frames(normalised.ink[RIM:-RIM])))
        slots = ConfusionNetwork.from_frames(posteriors, len(self.alphabet), STEP / 2, STEP)
        places, symbols = slots.best_path()
        centres, widths = slots.columns[places[symbols != SPACE]], self._widths[symbols[symbols != SPACE]]
        if len(columns := unclaimed_columns(normalised.ink, centres, widths, not self.cluttered)):
            rejects = np.zeros((len(columns), len(self.alphabet) + 2), np.float32)
            rejects[:, REJECT:] = UNREAD, 1 - UNREAD
            slots = merged(slots, ConfusionNetwork(rejects, columns))
        return Hypothesis(normalisation, normalised, posteriors, slots)

    @cached_property
    def _widths(self) -> NDArray:
        """The widths of the symbols, and then of the reject class."""
        return np.append(self.widths, 1.5 * np.median(self.widths))

    def first_hypothesis(self, geometry: LineGeometry, normalisation: Normalisation) -> Hypothesis:
        """Return the hypothesis. A photo, or print of no taught size, may be corrected and read again."""
        first = self.hypothesis(geometry, normalisation._replace(floor=0))
        better, line, _, slots = first
        if self.profile.photographed:
            better = second_reading.for_photo(better, slots, self.alphabet, line.contrast, self.cluttered)
        elif not self.sizing.reach:
            better = second_reading.for_print(better, slots, self.alphabet, line)
        return first if better == first.normalisation else self.hypothesis(geometry, better)

    def best_hypothesis(
        self,
        geometry: LineGeometry,
        best: Hypothesis,
        changes: Iterable[Callable[[Normalisation], Normalisation]],
        assess: Callable[[Hypothesis], tuple[float, bool]],
    ) -> Hypothesis:
        """Hill-climb from `best`, keeping each change of normalisation that reads clearly better.

        `assess` returns the score of a hypothesis, and whether it is good enough to stop.
        """
        score, enough = assess(best)
        for change in changes:
            if enough:
                break
            verdict = assess(other := self.hypothesis(geometry, change(best.normalisation)))
            if verdict[0] > score + SWITCH_MARGIN + max(-score, 0) / 5:
                best, (score, enough) = other, verdict
        return best

    def read(self, geometry: LineGeometry, usual: SizePrior | None = None, hasty: bool = False) -> Hypothesis:
        """Read a line, trying other normalisations while the likeliest leaves much doubt, unless `hasty`.

        `usual` is the size prior of the line's page, if it has one.
        """

        def assess(hypothesis: Hypothesis) -> tuple[float, bool]:
            count, doubt = hypothesis.doubt()
            allowed = CLEAR_DOUBT * (1 if self.profile.photographed else max(count - 1, 1))
            return count - doubt, count > 0 and doubt < allowed

        first = self.first_hypothesis(geometry, self.sizing.normalisation(geometry, usual))
        changes = () if hasty else self.sizing.changes(geometry, usual, brief=self.profile.photographed)
        best = self.best_hypothesis(geometry, first, changes, assess)
        slots, chosen = best.slots, best.normalisation
        for voter, (size, lift) in enumerate(VOTERS if self.profile.photographed else (), 2):
            other = self.hypothesis(
                geometry, chosen._replace(down=chosen.down * size, lift=chosen.lift + lift)
            )
            slots = vote(slots, other.slots, 1 / voter)
        return best._replace(slots=slots)

    def to_arrays(self) -> dict[str, NDArray]:
        usual, *rest = self.sizing
        return {
            "alphabet": as_array("".join(self.alphabet)),
            "outsiders": as_array("".join(self.outsiders)),
            "usual": np.array(usual),
            "sizing": np.array(rest),
            "profile": np.array(PROFILES.index(self.profile), np.int64),
            "ignores": np.array([self.cluttered, self.drop_accents]),
            "widths": self.widths,
            "weights": self.network.weights,
        }

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        alphabet, outsiders = list(stored.text("alphabet")), list(stored.text("outsiders"))
        stored.require(len(alphabet) > 1 and alphabet[SPACE] == " ", "alphabet")
        usual = SizePrior(*stored.take("usual", np.float64, (2,), (-20, 50)).tolist())
        sizing = Sizing(usual, *stored.take("sizing", np.float64, (3,), (-1e6, 1e6)).tolist())
        stored.require(min(sizing.reach, sizing.stretch) > 1e-6 and usual.variance >= 0, "sizing")
        classes = len(alphabet) + len(outsiders) + 2
        weights = stored.take("weights", np.float32, (ARCHITECTURE.weight_count(classes),), (-100, 100))
        widths = stored.take("widths", np.float64, (len(alphabet),), (1e-9, 1e4))
        profile = PROFILES[int(stored.take("profile", np.int64, (), (0, len(PROFILES) - 1)))]
        network, ignores = Network(ARCHITECTURE, classes, weights), stored.take("ignores", np.bool_, (2,))
        return cls(alphabet, outsiders, sizing, widths, network, profile, *ignores.tolist())
