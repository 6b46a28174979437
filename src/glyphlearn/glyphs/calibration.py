"""From a method's evidence to probabilities. Two doubts are kept apart:

- Is it the best class, rather than a rival? The lead over the rival says.
- Is it any taught class at all? Only an absolute fit can say, as something new may lead by far.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import fit_odds, sigmoid
from glyphlearn.glyphs.classifier import LEAD_ODDS, Evidence, Validation
from glyphlearn.stored import Stored

MIN_CONFIDENCE = 0.9  # by default, answers under this are refused
RUNNERS_UP = 3

# Log odds of being right, for a lead of 1 and for none, and how far from that a set may be.
ODDS, ODDS_SPREAD = np.array([LEAD_ODDS, 0.0]), np.array([3.0, 0.3])
# In familiarity, which is 2 for a taught example itself: how far the threshold lies over untaught images
# when taught ones cannot be tried, how far at least under taught ones, and where it lies at most if unknown.
OVER_UNTAUGHT, UNDER_TAUGHT, CAUTIOUS = 0.22, 0.15, 1.4
STEEPNESS = 4.0  # log odds of being taught, for a unit of familiarity
PLENTY = 300  # of tried examples, to trust their least familiar
SPARED = 0.015  # the share of them that is then given up, to keep more untaught images out


class Ranking(NamedTuple):
    """The best classes of each picture, best first, and what speaks for the first."""

    classes: NDArray
    scores: NDArray
    rival: NDArray  # the best score of any other class, that of things to refuse included
    refused: NDArray  # whether that class is the rival
    familiarity: NDArray


def rank(evidence: Evidence, unknown: int | None) -> Ranking:
    """`unknown` is the class of things to refuse, which is a rival but never a guess."""
    rest, rows = evidence.scores.astype(np.float64), np.arange(len(evidence.scores))
    refusal = np.full(len(rest), -1.0)
    if unknown is not None:
        refusal, rest[:, unknown] = rest[:, unknown].copy(), -np.inf
    places = min(1 + RUNNERS_UP, rest.shape[1] - (unknown is not None))
    classes, scores = np.empty((len(rest), places), np.int64), np.empty((len(rest), places))
    for place in range(places):
        classes[:, place] = best = rest.argmax(axis=1)
        scores[:, place], rest[rows, best] = rest[rows, best], -np.inf
    second = scores[:, 1] if places > 1 else np.zeros(len(rest))
    rival = np.maximum(second, refusal)
    familiarity = scores[:, 0] + (scores[:, 0] - rival.clip(0)) / 2 + evidence.likeness / 2
    return Ranking(classes, scores, rival, refusal > second, familiarity)


class Probabilities(NamedTuple):
    """`of_classes` has the chance of each ranked class. `torn` is where the doubt is between two of them."""

    of_classes: NDArray
    torn: NDArray


def _between(familiar: NDArray, strange: NDArray) -> float:
    """A threshold between the familiarity of taught and untaught images, either of which may be lacking."""
    if not len(familiar):
        return min(np.median(strange) + OVER_UNTAUGHT, CAUTIOUS) if len(strange) else CAUTIOUS
    highest = np.median(familiar) - UNDER_TAUGHT
    if not len(strange):
        return highest
    # A class that is left out takes a rival with it, so its images look less strange than new ones will.
    middle = min((np.median(familiar) + np.median(strange)) / 2, highest) - 0.04
    # Where taught images hardly vary, so that even the least familiar are very familiar, more is asked.
    return max(middle, np.quantile(familiar, 0.15) - 1.5 * UNDER_TAUGHT)


@dataclass(frozen=True)
class Calibration:
    """`threshold` is the familiarity at which an image with no rival has just MIN_CONFIDENCE."""

    slope: float
    bias: float
    threshold: float

    @classmethod
    def fit(cls, trial: Validation, classes: NDArray, unknown: int | None) -> Self:
        """Taught images are stood in for by examples left out, and untaught ones by classes left out."""
        truth = classes[trial.examples]
        unseen, untaught = rank(trial.leave_one_out, unknown), rank(trial.leave_class_out, unknown)
        fair, right = trial.fair & (truth != unknown), unseen.classes[:, 0] == truth
        slope, bias = fit_odds((unseen.scores[:, 0] - unseen.rival)[fair], right[fair], ODDS, ODDS_SPREAD)
        # An example that is left out faces rivals with one more example each, which flattens the odds.
        slope *= 1 + 1 / (np.median(np.bincount(classes)[truth[fair]]) - 1) if fair.any() else 1

        strange = untaught.familiarity[truth != unknown] if unseen.classes.shape[1] > 1 else np.empty(0)
        threshold = _between(unseen.familiarity[fair], strange)
        if (fair & right).sum() >= PLENTY:
            threshold = max(threshold, np.quantile(unseen.familiarity[fair & right], SPARED))
        return cls(float(max(slope, 1)), float(bias), float(threshold))

    def probabilities(self, ranking: Ranking) -> Probabilities:
        best = sigmoid(self.slope * (ranking.scores[:, 0] - ranking.rival) + self.bias)
        odds_at_threshold = np.log(MIN_CONFIDENCE / (1 - MIN_CONFIDENCE))
        taught = sigmoid(STEEPNESS * (ranking.familiarity - self.threshold) + odds_at_threshold)
        shares = np.exp(self.slope * (ranking.scores[:, 1:] - ranking.rival[:, None]))
        shares *= (1 - best[:, None]) / np.maximum(shares.sum(axis=1, keepdims=True), 1)
        of_classes = np.column_stack([best, np.minimum(shares, best[:, None])]) * taught[:, None]
        both_fit = ranking.familiarity + ranking.rival >= self.threshold
        return Probabilities(
            of_classes.round(4), both_fit & (best < taught) & ~ranking.refused & (shares.shape[1] > 0)
        )

    def to_arrays(self) -> dict[str, NDArray]:
        return {name: np.array(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        ranges = {"slope": (1, 1e3), "bias": (-1e3, 1e3), "threshold": (-1e3, 1e3)}
        return cls(*(float(stored.take(name, np.float64, (), within)) for name, within in ranges.items()))
