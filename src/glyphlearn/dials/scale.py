"""A dial's scale: which values it has, and where each begins and ends."""

import re
from math import gcd
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

NUMBER = re.compile(r"[-+]?\d{1,9}([.,]\d{1,6})?", re.ASCII)

# How far, as standard deviations, the needle's angle may be from the marks': by a shift in radians, and by a
# share of the angle, where the marks do not close a circle.
SHIFT, STRETCH = 0.3, 0.15
# The candidates, in radians, for how far a view from the side bends the scale, and for the needle's jitter.
BENDS, JITTERS = np.radians([2, 7]), np.radians(np.geomspace(0.3, 12, 9))
USUAL_JITTER = np.radians(1.5)  # from which few examples cannot show it to differ much
MISLABELLED = 2e-3  # the likelihood that is granted to any label, so that a wrong one moves nothing
ROUNDS = 25  # of expectation propagation


def wrapped(angles: NDArray) -> NDArray:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def value_of(label: str) -> float | None:
    return float(label.replace(",", ".")) if NUMBER.fullmatch(label) else None


class Marks(NamedTuple):
    """`count` values from `first`, a `step` and `pitch` radians apart. They may be a `closed` circle."""

    first: float
    step: float
    count: int
    pitch: float
    closed: bool

    @classmethod
    def of(cls, values: NDArray, rate: float) -> Self:
        """Return the marks from the least value to the greatest, in the largest step that fits them all."""
        millionths = np.rint((values - values.min()) * 1e6).astype(np.int64)
        step = gcd(*millionths.tolist()) / 1e6
        return cls(float(values.min()), step, round(np.ptp(values) / step) + 1, step * rate, False)

    def closings(self) -> list["Marks"]:
        """Return the circles that these marks may be part of: one of a power of ten, and themselves."""
        last = self.first + self.step * (self.count - 1)
        circles = [self._replace(pitch=2 * np.pi / self.count, closed=True)]
        if self.first >= 0 and last > 0:
            period = 10 ** (np.floor(np.log10(last) + 1e-9) + 1)
            # A few digits may all be even by chance.
            step = gcd(*(round(1e6 * each) for each in (self.first, self.step, period / 10))) / 1e6
            count = round(period / step)
            circles.insert(0, Marks(0, step, count, 2 * np.pi / count, True))
        return list(dict.fromkeys(circles))

    def angles(self, values: NDArray) -> NDArray:
        """Return where the values are, from the middle of the scale."""
        return ((values - self.first) / self.step - (self.count - 1) / 2) * self.pitch

    def value(self, mark: int) -> float:
        return round(self.first + self.step * (mark % self.count if self.closed else mark), 6) + 0.0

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
    """A correction. As if each example were left out: its `mean` and `variance`, and its label's `chance`."""

    correction: Correction
    mean: NDArray
    variance: NDArray
    chance: NDArray

    @property
    def merit(self) -> float:
        return float(np.log(self.chance).sum() - np.log(self.correction.jitter / USUAL_JITTER) ** 2 / 2)


def fit_correction(marks: Marks, angles: NDArray, values: NDArray) -> Fitted:
    """Fit to needles' angles, given only that each lies within half a step of its value."""
    basis, gaps = marks.basis(angles), wrapped(marks.angles(values) - angles)
    ends = gaps + np.array([[-0.5], [0.5]]) * marks.pitch
    priors = (np.array([SHIFT, STRETCH, *[bend] * 4]) for bend in BENDS)
    fits = (_interval_regression(basis, ends, prior, jitter) for prior in priors for jitter in JITTERS)
    return max(fits, key=lambda fit: fit.merit)


def _interval_regression(basis: NDArray, ends: NDArray, prior: NDArray, jitter: float) -> Fitted:
    """Bayesian linear regression to within (2, n) `ends`, by expectation propagation (Minka 2001)."""
    from scipy.special import ndtr  # Reading need not wait for it.

    precision, pull = np.zeros((2, len(basis)))  # of the Gaussian that stands for each example
    for _ in range(ROUNDS):
        covariance = np.linalg.inv(np.diag(prior**-2) + basis.T * precision @ basis)
        correction = Correction(covariance @ (pull @ basis), covariance, jitter)
        mean, variance = correction.at(basis)
        cavity = 1 / (1 / variance - precision)
        mean = cavity * (mean / variance - pull)
        spread = np.sqrt(cavity + jitter**2)
        low, high = (ends - mean) / spread
        chance = ndtr(high) - ndtr(low) + MISLABELLED * min(np.ptp(ends[:, 0]), 1)
        at_low, at_high = np.exp(-np.square([low, high]) / 2) / np.sqrt(2 * np.pi) / chance
        slope = (at_low - at_high) / spread
        curvature = (slope**2 + (high * at_high - low * at_low) / spread**2).clip(0, 0.999 / cavity)
        precision += (curvature / (1 - cavity * curvature) - precision) / 2
        pull += ((slope + mean * curvature) / (1 - cavity * curvature) - pull) / 2
    return Fitted(correction, mean, cavity, chance)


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
