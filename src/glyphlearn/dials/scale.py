"""A dial's scale: which values it has, and where each begins and ends."""

import re
from math import gcd
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

NUMBER = re.compile(r"[-+]?\d{1,9}([.,]\d{1,6})?", re.ASCII)

NEAR_RATE = 0.12  # by how much a few labels may misjudge the angle between marks
# How far, as standard deviations, the needle's angle may be from the marks': by a shift in radians, and by a
# share of the angle, where the marks do not close a circle.
SHIFT, STRETCH = 0.3, 0.15
# How far, in radians, a view from the side may bend the scale, and the log odds of each beforehand.
BENDS = {np.radians(2.5): 0.0, np.radians(8): -5.0}
JITTERS = np.radians(np.geomspace(0.3, 12, 7))  # the candidates for the noise in a needle's angle
# Of a step. A filter that learns from rounded labels errs by about this, alike in like frames, so that
# examples that are left out cannot show it.
ROUNDING = 0.06
USUAL_JITTER = np.radians(1.5)  # from which few examples cannot show it to differ much
MISLABELLED = 2e-3  # the likelihood that is granted to any label, so that a wrong one moves nothing
ROUNDS = 25  # of expectation propagation


def wrapped(angles: NDArray) -> NDArray:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def value_of(label: str) -> float | None:
    return float(label.replace(",", ".")) if NUMBER.fullmatch(label) else None


class Marks(NamedTuple):
    """`length` values from `first`, a `step` and `pitch` radians apart. They may be a `closed` circle."""

    first: float
    step: float
    length: int
    pitch: float
    closed: bool

    @classmethod
    def of(cls, values: NDArray, rate: float) -> Self:
        """Return the marks from the least value to the greatest, in the largest step that fits them all."""
        millionths = np.rint((values - values.min()) * 1e6).astype(np.int64)
        step = gcd(*millionths.tolist()) / 1e6
        return cls(float(values.min()), step, round(np.ptp(values) / step) + 1, step * rate, False)

    def circle(self) -> "Marks | None":
        """Return the full circle that these marks may be part of: one of a power of ten, or themselves."""
        last = self.first + self.step * (self.length - 1)
        circles = [self._replace(pitch=2 * np.pi / self.length, closed=True)]
        if self.first >= 0 and last > 0:
            period = 10 ** (np.floor(np.log10(last) + 1e-9) + 1)
            # A few digits may all be even by chance.
            step = gcd(*(round(1e6 * each) for each in (self.first, self.step, period / 10))) / 1e6
            count = round(period / step)
            circles.insert(0, Marks(0, step, count, 2 * np.pi / count, True))
        if self.length * self.pitch < np.pi:  # The other half may be any scale, or none.
            return None
        rate = self.pitch / self.step
        return next((each for each in circles if abs(rate * each.step / each.pitch - 1) < NEAR_RATE), None)

    def angles(self, values: NDArray) -> NDArray:
        """Return where the values are, from the middle of the scale."""
        return ((values - self.first) / self.step - (self.length - 1) / 2) * self.pitch

    def stretched(self, angles: NDArray, values: NDArray, weights: NDArray) -> Self:
        """Return them at the pitch that these needles show, unless a full circle fixes it."""
        places = self.angles(values)
        gaps = wrapped(angles - places)
        near = np.abs(gaps) < np.pi / 4
        if self.closed or len(set(places[near])) < 2:
            return self
        slope = np.polyfit(places[near], gaps[near], 1, w=np.sqrt(weights[near]))[0]
        return self._replace(pitch=min(self.pitch * (1 + max(slope, -0.5)), 2 * np.pi / (self.length - 1)))

    def value(self, mark: int) -> float:
        return round(self.first + self.step * (mark % self.length if self.closed else mark), 6) + 0.0

    def basis(self, angles: NDArray) -> NDArray:
        """Return the (n, 6) functions of a needle's angle, by which the scale is corrected."""
        waves = [wave(order * angles) for order in (1, 2) for wave in (np.cos, np.sin)]
        return np.column_stack([np.ones_like(angles), wrapped(angles) * (not self.closed), *waves])


class Correction(NamedTuple):
    """The Gaussian posterior of the weights of `Marks.basis`, and the `jitter` of a needle's angle."""

    mean: NDArray
    covariance: NDArray
    jitter: float

    def at(self, basis: NDArray) -> tuple[NDArray, NDArray]:
        """Return the mean and the variance of what must be added to angles with this basis."""
        return basis @ self.mean, np.sum(basis @ self.covariance * basis, axis=1)


class Fitted(NamedTuple):
    """A correction. As if each example were left out: its `mean`, `variance` and label's `likelihood`."""

    correction: Correction
    mean: NDArray
    variance: NDArray
    likelihood: NDArray
    merit: float  # the log odds of all the labels, and of the bend and the jitter


def fit_correction(marks: Marks, angles: NDArray, values: NDArray) -> Fitted:
    """Fit to needles' angles, given only that each lies within half a step of its value."""
    basis, gaps = marks.basis(angles), wrapped(marks.angles(values) - angles)
    ends = gaps + np.array([[-0.5], [0.5]]) * marks.pitch
    jitters = np.hypot(JITTERS, ROUNDING * marks.pitch)
    fits = (_interval_regression(basis, ends, bend, jitter) for bend in BENDS for jitter in jitters)
    return max(fits, key=lambda fit: fit.merit)


def _interval_regression(basis: NDArray, ends: NDArray, bend: float, jitter: float) -> Fitted:
    """Bayesian linear regression to within (2, n) `ends`, by expectation propagation (Minka 2001)."""
    from scipy.special import ndtr  # Reading need not wait for it.

    prior = np.array([SHIFT, STRETCH, bend, bend, bend, bend])
    precision, pull = np.zeros((2, len(basis)))  # of the Gaussian that stands for each example
    for _ in range(ROUNDS):
        covariance = np.linalg.inv(np.diag(prior**-2) + basis.T * precision @ basis)
        correction = Correction(covariance @ (pull @ basis), covariance, jitter)
        mean, variance = correction.at(basis)
        cavity = 1 / (1 / variance - precision)
        mean = cavity * (mean / variance - pull)
        spread = np.sqrt(cavity + jitter**2)
        low, high = (ends - mean) / spread
        likelihood = ndtr(high) - ndtr(low) + MISLABELLED * min(np.ptp(ends[:, 0]), 1)
        at_low, at_high = np.exp(-np.square([low, high]) / 2) / np.sqrt(2 * np.pi) / likelihood
        slope = (at_low - at_high) / spread
        curvature = (slope**2 + (high * at_high - low * at_low) / spread**2).clip(0, 0.999 / cavity)
        precision += (curvature / (1 - cavity * curvature) - precision) / 2
        pull += ((slope + mean * curvature) / (1 - cavity * curvature) - pull) / 2
    merit = np.log(likelihood).sum() + BENDS[bend] - np.log(jitter / USUAL_JITTER) ** 2 / 2
    return Fitted(correction, mean, cavity, likelihood, float(merit))


def spelt(value: float, labels: list[str]) -> str:
    """Write a value as the labels are written: with their decimals, their comma and their leading zeros."""
    if taught := next((label for label in labels if value_of(label) == value), None):
        return taught
    parts = [label.lstrip("+-").replace(",", ".").partition(".") for label in labels]
    decimals = max(min(len(part[2]) for part in parts), len(f"{value:.6f}".rstrip("0").partition(".")[2]))
    whole, point, fraction = f"{abs(value):.{decimals}f}".partition(".")
    width = max((len(part[0]) for part in parts if part[0].startswith("0")), default=1)
    point = "," if point and any("," in label for label in labels) else point
    return "-" * (value < 0) + whole.zfill(width) + point + fraction
