"""A taught dial: reading it, and storing it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import sigmoid
from glyphlearn._compute.threads import serial_libraries
from glyphlearn.constraints.constraint import Constraint
from glyphlearn.datasets.examples import Examples
from glyphlearn.dials.fitting import fit_dial
from glyphlearn.dials.needle import NeedleFilter, peaks
from glyphlearn.dials.polar import FINE
from glyphlearn.dials.scale import Correction, Marks, spelt, value_of, wrapped
from glyphlearn.evaluation.summary import Summary, Suspect, commonest_confusions
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.registry import BatchReader
from glyphlearn.results import Result
from glyphlearn.stored import Stored

VERSION = 1  # raise it when stored arrays would give other answers, to have old models retaught
MOST_EXAMPLES = 400  # spread over the values; more would only cost time
FAR_OUT = 2  # A value this many times the others' range beyond them is a typing mistake.
NO_NEEDLE = 0.6  # the residual at which a needle is as likely as not
STEEPNESS = 20  # log odds for each unit of residual
NUMBERS = 0.8  # the share of the labels that must be values, for a region to be tried as a dial
OFF_SCALE = 0.4  # the most confidence in a value beyond the taught ones, where the scale may have ended
NORMAL = 1.7  # With this slope the logistic function is the normal distribution's, but with longer tails.
SUSPICION = 3  # standard deviations beyond its value's marks, from which a needle looks mislabelled


@dataclass(frozen=True)
class Dial:
    """Reads a needle's value. `names` and `texts` are its examples', and `record` how they did when left out.

    `record` is (n, 4): an example's index, its mark, its confidence, and whether it looks mislabelled.
    """

    min_confidence: ClassVar[float] = 0.9
    uses_pretrained: ClassVar[bool] = False

    names: list[str]
    texts: list[str]
    aspect: float
    pivot: NDArray
    clockwise: bool
    marks: Marks
    needle: NeedleFilter
    trust: NDArray
    correction: Correction
    usual_residual: float
    record: NDArray

    @classmethod
    def fit(cls, examples: Examples, certain: bool) -> Self | None:
        """Return the dial that the examples show, or None if they show none. See `fit_dial`."""
        values = np.array([value_of(label) for label in examples.labels], float)
        if not (tried := _usable(values)).size:
            return None
        crops = [examples.pictures.picture(index).pixels for index in tried]
        with serial_libraries:
            if not (fit := fit_dial(crops, values[tried], certain)):
                return None
        usual, correction = float(np.quantile(fit.residuals, 0.75)), fit.scale.correction
        angles = wrapped(fit.angles) + fit.scale.mean
        spread = _spread(fit.scale.variance, correction.jitter, fit.residuals, usual)
        marks, sure, present = _judged(fit.marks, angles, spread, fit.residuals)
        beyond = np.abs(wrapped(angles - fit.marks.angles(values[tried]))) - fit.marks.pitch / 2
        suspect = (beyond > np.maximum(SUSPICION * spread, fit.marks.pitch / 4)) & (present > 0.5)
        return cls(
            examples.names,
            examples.labels,
            crops[0].shape[1] / len(crops[0]),
            fit.pivot,
            fit.clockwise,
            fit.marks,
            fit.needle,
            fit.trust,
            correction,
            usual,
            np.column_stack([tried, marks, sure * present, suspect]),
        )

    @property
    def labels(self) -> list[str]:
        return sorted(set(self.texts))

    def written(self, value: float) -> str:
        """Write a value as the taught ones are written."""
        return spelt(value, [label for label in self.labels if value_of(label) is not None])

    def glyph_reader(self, constraint: Constraint, min_confidence: float | None) -> BatchReader:
        return partial(
            self.read, constraint, self.min_confidence if min_confidence is None else min_confidence
        )

    def read(self, constraint: Constraint, min_confidence: float, pictures: ImageBatch) -> list[Result]:
        """A needle between two values is ambiguous. One that is hidden or off the scale is unknown."""
        planes = FINE.planes((pictures.picture(n).pixels for n in range(len(pictures))), self.aspect)
        angles, residuals = peaks(
            self.needle.answers(FINE.spectra(planes, self.pivot, self.clockwise)), self.trust
        )
        shift, variance = self.correction.at(self.marks.basis(angles))
        spread = _spread(variance, self.correction.jitter, residuals, self.usual_residual)
        results = []
        for mark, sure, present in zip(
            *_judged(self.marks, wrapped(angles) + shift, spread, residuals), strict=True
        ):
            guess, confidence = self.written(self.marks.value(int(mark))), round(float(sure * present), 4)
            if confidence < min_confidence:
                results.append(Result("ambiguous" if sure < present else "unknown", None, guess, confidence))
            elif constraint and not constraint.allows([guess])[0]:
                results.append(Result("mismatch", None, guess, confidence))
            else:
                results.append(Result("read", guess, guess, confidence))
        return results

    def summary(self, labels: list[str]) -> Summary:
        tried, marks, confidences, suspect = self.record.T
        read = [
            Suspect(self.names[int(index)], labels[int(index)], self.written(self.marks.value(int(mark))))
            for index, mark in zip(tried, marks, strict=True)
        ]
        wrong = [(label, guess) for _, label, guess in read if value_of(label) != value_of(guess)]
        first, last = (self.written(self.marks.value(mark)) for mark in (0, self.marks.length - 1))
        values = np.array([value_of(label) for label in labels], float)
        odd = np.flatnonzero(~_plausible(values))
        return Summary(
            dict(sorted(Counter(labels).items())),
            f"a needle that turns {'' if self.clockwise else 'anti'}clockwise from {first} to {last} "
            f"in steps of {self.marks.step:g}, "
            + ("in a full circle" if self.marks.closed else "and no further"),
            len(read),
            len(wrong) / len(read),
            float(np.mean(confidences < self.min_confidence)),
            None,
            commonest_confusions(wrong),
            [Suspect(self.names[index], labels[index], "no value of this dial") for index in odd]
            + [read[index] for index in np.flatnonzero(suspect)],
        )

    def to_arrays(self) -> dict[str, NDArray]:
        return {
            "view": np.array(
                [self.aspect, *self.pivot, self.clockwise, self.correction.jitter, self.usual_residual]
            ),
            "marks": np.array(self.marks, float),
            "filter": np.column_stack(self.needle).view(np.float64),
            "trust": self.trust,
            "correction": np.vstack([self.correction.mean, self.correction.covariance]),
            "record": self.record,
        }

    @classmethod
    def from_arrays(cls, stored: Stored, names: list[str], labels: list[str]) -> Self:
        aspect, x, y, clockwise, jitter, usual = stored.take("view", np.float64, (6,), (0, 1e6)).tolist()
        first, step, number, pitch, closed = stored.take("marks", np.float64, (5,), (-1e16, 1e16)).tolist()
        stored.require(min(aspect, jitter, step, number - 1, pitch) > 0 and max(x, y) <= 1, "marks")
        stored.require(any(value_of(label) is not None for label in labels), "marks")
        shape = FINE.harmonics, 2 * (3 * FINE.rings + 1)
        weights = stored.take("filter", np.float64, shape, (-1e12, 1e12)).view(np.complex128)
        correction = stored.take("correction", np.float64, (7, 6), (-1e3, 1e3))
        record = stored.take("record", np.float64, (None, 4), (-1e16, 1e16))
        stored.require(0 <= record[:, 0].min() <= record[:, 0].max() < len(names), "record")
        return cls(
            names,
            labels,
            aspect,
            np.array([x, y]),
            bool(clockwise),
            Marks(first, step, int(number), pitch, bool(closed)),
            NeedleFilter(weights[:, :-1], weights[:, -1]),
            stored.take("trust", np.float64, (FINE.harmonics,), (0, 1)),
            Correction(correction[0], correction[1:], jitter),
            usual,
            record,
        )


def _plausible(values: NDArray) -> NDArray[np.bool_]:
    """Return which values are numbers, and not far from the rest."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) < 5:
        return np.isfinite(values)
    low, high = distinct[1], distinct[-2]
    return np.abs(values - (low + high) / 2) <= (FAR_OUT + 0.5) * (high - low)


def _usable(values: NDArray) -> NDArray[np.int64]:
    """Return the examples to learn from: the latest of each value first. None, if many are not numbers."""
    kept = np.flatnonzero(_plausible(values))[::-1]
    if len(kept) < NUMBERS * len(values):
        return kept[:0]
    seen: defaultdict[float, Iterator[int]] = defaultdict(count)
    turns = [next(seen[value]) for value in values[kept].tolist()]
    return np.sort(kept[np.argsort(turns, kind="stable")[:MOST_EXAMPLES]])


def _spread(variance: NDArray, jitter: float, residuals: NDArray, usual: float) -> NDArray:
    """Return the standard deviations of angles. A needle that is less clear than usual is less exact."""
    return np.sqrt(np.abs(variance) + jitter**2 * np.maximum(residuals / (usual + 1e-3), 1))


def _judged(
    marks: Marks, angles: NDArray, spread: NDArray, residuals: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """Return each needle's nearest mark, the probability of that, and that it is a needle on the scale."""
    places = angles / marks.pitch + (marks.length - 1) / 2
    nearest = np.rint(places)
    ends = sigmoid(NORMAL * (nearest - places + np.array([[-0.5], [0.5]])) * marks.pitch / spread)
    on_scale = marks.closed | ((nearest >= 0) & (nearest < marks.length))
    return (
        nearest,
        ends[1] - ends[0],
        sigmoid(STEEPNESS * (NO_NEEDLE - residuals)) * np.where(on_scale, 1, OFF_SCALE),
    )
