"""Calibrate a classifier's scores into probabilities, with open-set rejection.

Two questions are kept apart. Whether the best class is right, rather than a rival, depends on its margin.
Whether the image is of any taught class depends on its familiarity, an absolute measure of fit, because
something new may win by a wide margin.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import fit_odds, sigmoid
from glyphlearn.glyphs.classifier import MARGIN_ODDS, Evidence, Validation
from glyphlearn.stored import Stored

MIN_CONFIDENCE = 0.9  # by default, answers under this are refused
RUNNERS_UP = 3

# Log odds of being right, for a lead of 1 and for none, and how far from that a set may be.
ODDS, ODDS_SPREAD = np.array([MARGIN_ODDS, 0.0]), np.array([3.0, 0.1])
# In familiarity, which is 2 for a taught example itself: how far the threshold lies over untaught images
# when taught ones cannot be tried, how far at least under taught ones, and where it lies at most if unknown.
OVER_UNTAUGHT, UNDER_TAUGHT, CAUTIOUS = 0.22, 0.15, 1.4
SIMILARITY_SHARE = 0.75  # in familiarity, beside the margin, which is wide for many untaught images too
STEEPNESS = 5.0  # log odds of being taught, for a unit of familiarity
FLATTENING = 2.5  # of the odds of a class whose left-out examples are all swapped with a twin's
HANDICAP = 1.6  # the share by which odds are steeper on new images than on one left out of two examples
ENOUGH_VALIDATED = 300  # examples, to trust the familiarity of their lowest
FALSE_REJECT_RATE = 0.015  # the fraction of them that is then given up, to keep more untaught images out


class Ranking(NamedTuple):
    """Each image's best classes and their scores, (n, places), best first, and the support for the first."""

    classes: NDArray
    scores: NDArray
    rival: NDArray  # the best score of any other class, the reject class included
    rejected: NDArray  # whether that class is the rival
    familiarity: NDArray


def rank(evidence: Evidence, unknown: int | None) -> Ranking:
    """Rank each image's classes. `unknown` is the reject class, which can be a rival but never a guess."""
    rest, rows = evidence.scores.astype(np.float64), np.arange(len(evidence.scores))
    reject_score = np.full(len(rest), -1.0)
    if unknown is not None:
        reject_score, rest[:, unknown] = rest[:, unknown].copy(), -np.inf
    places = min(1 + RUNNERS_UP, rest.shape[1] - (unknown is not None))
    classes, scores = np.empty((len(rest), places), np.int64), np.empty((len(rest), places))
    for place in range(places):
        classes[:, place] = best = rest.argmax(axis=1)
        scores[:, place], rest[rows, best] = rest[rows, best], -np.inf
    second = scores[:, 1] if places > 1 else np.zeros(len(rest))
    rival = np.maximum(second, reject_score)
    share = SIMILARITY_SHARE if places > 1 else 0.5  # A single label's margin is its score, and tells more.
    familiarity = scores[:, 0] + (1 - share) * (scores[:, 0] - rival.clip(0)) + share * evidence.similarity
    return Ranking(classes, scores, rival, reject_score > second, familiarity)


class Probabilities(NamedTuple):
    """The (n, places) probabilities of the ranked classes, and which images lie between two classes."""

    ranked: NDArray
    ambiguous: NDArray


def _open_set_threshold(familiar: NDArray, unfamiliar: NDArray) -> float:
    """Choose a familiarity between that of taught and untaught images. Either may be empty."""
    if not len(familiar):
        return min(np.median(unfamiliar) + OVER_UNTAUGHT, CAUTIOUS) if len(unfamiliar) else CAUTIOUS
    highest = np.median(familiar) - UNDER_TAUGHT
    if not len(unfamiliar):
        return highest
    # A class that is left out takes a rival with it, so its images look less strange than new ones will.
    middle = min((np.median(familiar) + np.median(unfamiliar)) / 2, highest) - 0.02
    # Where taught images hardly vary, so that even the least familiar are very familiar, more is asked.
    return max(middle, np.quantile(familiar, 0.15) - 1.5 * UNDER_TAUGHT)


def _twin_shares(truth: NDArray, guesses: NDArray, count: int) -> NDArray:
    """Return, for each class, how often it and a twin are taken for each other, as a share of their examples.

    Twins, such as v and V, are two classes that were confused more than once.
    """
    pairs, times = np.unique(
        np.sort([truth, guesses], axis=0)[:, truth != guesses], axis=1, return_counts=True
    )
    shares = times * (times > 1) / (np.bincount(truth, minlength=count)[pairs].sum(axis=0) + 2)
    return np.bincount(pairs.ravel(), np.tile(shares, 2), count).astype(np.float64)


@dataclass(frozen=True)
class Calibration:
    """Platt scaling of the margin, and the familiarity at which an unrivalled image has MIN_CONFIDENCE.

    Each class has a temperature, which is over 1 if it has a twin: even a wide margin then proves little.
    """

    slope: float
    bias: float
    threshold: float
    temperatures: NDArray

    @classmethod
    def fit(cls, validation: Validation, classes: NDArray, sizes: NDArray, unknown: int | None) -> Self:
        """Fit to validation, where left-out examples stand for taught images, and classes for untaught.

        `sizes` counts each class's examples, with near copies as one.
        """
        truth = classes[validation.examples]
        taught, untaught = rank(validation.leave_one_out, unknown), rank(validation.leave_class_out, unknown)
        fair, right = validation.fair & (truth != unknown), taught.classes[:, 0] == truth
        slope, bias = fit_odds((taught.scores[:, 0] - taught.rival)[fair], right[fair], ODDS, ODDS_SPREAD)
        # An example that is left out faces rivals with one more example each, which flattens the odds.
        slope *= 1 + HANDICAP / np.sqrt(np.median(sizes[truth[fair]]) - 1) if fair.any() else 1

        unfamiliar = untaught.familiarity[(truth != unknown) & (taught.classes.shape[1] > 1)]
        threshold = _open_set_threshold(taught.familiarity[fair], unfamiliar)
        if (fair & right).sum() >= ENOUGH_VALIDATED:
            threshold = max(threshold, np.quantile(taught.familiarity[fair & right], FALSE_REJECT_RATE))
        twins = _twin_shares(truth[fair], taught.classes[fair, 0], len(sizes))
        return cls(float(max(slope, 1)), float(bias), float(threshold), 1 + FLATTENING * twins.clip(0, 1))

    def probabilities(self, ranking: Ranking) -> Probabilities:
        slopes = self.slope / self.temperatures[ranking.classes[:, 0]]
        best = sigmoid(slopes * (ranking.scores[:, 0] - ranking.rival) + self.bias)
        odds_at_threshold = np.log(MIN_CONFIDENCE / (1 - MIN_CONFIDENCE))
        taught = sigmoid(STEEPNESS * (ranking.familiarity - self.threshold) + odds_at_threshold)
        runners_up = np.exp(slopes[:, None] * (ranking.scores[:, 1:] - ranking.rival[:, None]))
        runners_up *= (1 - best[:, None]) / np.maximum(runners_up.sum(axis=1, keepdims=True), 1)
        ranked = np.column_stack([best, np.minimum(runners_up, best[:, None])]) * taught[:, None]
        both_fit = ranking.familiarity + ranking.rival >= self.threshold
        return Probabilities(
            ranked.round(4), both_fit & (best < taught) & ~ranking.rejected & (runners_up.shape[1] > 0)
        )

    def to_arrays(self) -> dict[str, NDArray]:
        return {name: np.array(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, stored: Stored, count: int) -> Self:
        ranges = {"slope": (1, 1e3), "bias": (-1e3, 1e3), "threshold": (-1e3, 1e3)}
        slope, bias, threshold = (float(stored.take(name, np.float64, (), ranges[name])) for name in ranges)
        return cls(slope, bias, threshold, stored.take("temperatures", np.float64, (count,), (1, 1e3)))
