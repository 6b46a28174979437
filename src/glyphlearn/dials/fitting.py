"""Teach a dial: find its pivot, its needle and its scale, or find that the images show no dial."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn.dials.needle import NeedleFilter, coherence, cross_validated, peaks
from glyphlearn.dials.polar import COARSE, FINE, find_pivot
from glyphlearn.dials.scale import Fitted, Marks, fit_correction, wrapped

# Each pair is for a region that may hold anything, and for one that is said to hold a dial.
LEAST_VALUES = 4, 3  # With fewer, any shapes can pass for a needle.
TURNING = 0.65, 0.4  # the least coherence on values that were left out; that of digits is about 0.2
MOST_GROUPS, FOLDS = 24, 8  # of like values in the search for the pivot, and of cross-validation
TELLING = 3  # the harmonics that tell a dial, as the labels' rounding blurs the higher ones
CLOSED_ODDS = 4.0  # the log odds in favour of a closed circle, beforehand
REFINEMENTS = 8  # After that, the needles' angles hardly move.
SECTOR = np.radians(15)  # Needles rest, so frames repeat. Those of one sector are left out together.
SHARPNESS = 4  # A harmonic's say is its coherence with the labels to this power.
STRAY = 0.02  # A label this much less likely than the usual one is not learnt from.


class FittedDial(NamedTuple):
    """What reading needs; and each example's angle and residual, as if it had been left out."""

    pivot: NDArray
    clockwise: bool
    marks: Marks
    needle: NeedleFilter
    trust: NDArray
    scale: Fitted
    angles: NDArray
    residuals: NDArray


def fit_dial(crops: list[NDArray[np.uint8]], values: NDArray, certain: bool) -> FittedDial | None:
    """Fit a dial. Return None if values that are left out cannot be placed on it.

    Any classes can be learnt by heart. Only on a dial does a value's place follow from the other values.
    Less proof is asked if the caller is `certain` that it is one.
    """
    distinct, ranks, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) < LEAST_VALUES[certain]:
        return None
    aspect, importance = crops[0].shape[1] / len(crops[0]), counts[ranks] ** -0.5
    # The mean images of values from all over the scale are enough to find the pivot.
    chosen = np.unique(np.linspace(0, len(distinct) - 1, MOST_GROUPS).round().astype(int))
    planes = COARSE.planes(crops, aspect)
    means = np.stack([planes[:, :, ranks == rank].mean(axis=2) for rank in chosen], axis=2)
    pivot, rate = find_pivot(means, distinct[chosen])
    clockwise, gauge = rate > 0, Marks.of(distinct, abs(rate))
    spectra, angles = FINE.spectra(FINE.planes(crops, aspect), pivot, clockwise), gauge.angles(values)
    answers = cross_validated(spectra[:TELLING], angles, importance, ranks % FOLDS)
    if coherence(answers, angles, importance).mean() < TURNING[certain]:
        return None
    fits = [FittedDial(pivot, clockwise, *_refined(spectra, values, importance, gauge))]
    if circle := fits[0].marks.circle():
        fits.append(FittedDial(pivot, clockwise, *_refined(spectra, values, importance, circle)))
    return max(fits, key=lambda fit: _merit(fit, gauge))


def _merit(fit: FittedDial, gauge: Marks) -> float:
    """Return the log odds of the left-out labels. Finer marks are not blamed for being narrower."""
    return (
        fit.scale.merit
        + CLOSED_ODDS * fit.marks.closed
        + len(fit.angles) * np.log(gauge.step / fit.marks.step)
    )


def _refined(
    spectra: NDArray, values: NDArray, importance: NDArray, marks: Marks
) -> tuple[Marks, NeedleFilter, NDArray, Fitted, NDArray, NDArray]:
    """A label places its needle only within a step. Let the other examples say where, and fit again."""
    targets, weights = marks.angles(values), importance
    sector = min(SECTOR, np.ptp(targets) / FOLDS)
    for _ in range(REFINEMENTS):
        folds = np.unique(wrapped(targets) // sector, return_inverse=True)[1] % FOLDS
        answers = cross_validated(spectra, targets, weights, folds)
        trust = coherence(answers, marks.angles(values), weights) ** SHARPNESS + 1e-6
        trust /= trust.sum()
        angles, residuals = peaks(answers, trust)
        marks = marks.stretched(angles, values, weights)
        scale = fit_correction(marks, angles, values)
        needle = NeedleFilter.fit(spectra, targets, weights)
        centres = marks.angles(values) - scale.correction.at(marks.basis(angles))[0]
        within = centres + wrapped(angles - centres).clip(-marks.pitch / 2, marks.pitch / 2)
        targets = targets + wrapped(within - targets) * (1 - 1 / min(len(values), FOLDS))
        weights = importance * np.where(scale.likelihood < STRAY * np.median(scale.likelihood), 0.01, 1)
    return marks, needle, trust, scale, angles, residuals
