"""A correlation filter that finds a needle's angle.

It is ridge regression on every turn of every example. In circular harmonics that is one small regression for
each harmonic, so the turned copies are never made, and values that were not taught are read too.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

RIDGE = 0.05  # as a share of a harmonic's variance over the examples
PRECISION = 1440  # angles at which the response is computed


def phases(angles: NDArray, harmonics: int) -> NDArray[np.complex128]:
    """Return the (harmonics, n) answers of a perfect filter to needles at these angles."""
    return np.exp(-1j * np.outer(np.arange(1, harmonics + 1), angles))


class NeedleFilter(NamedTuple):
    """For each harmonic, the `weights` and the `bias` that turn its features into the needle's phase."""

    weights: NDArray[np.complex128]
    bias: NDArray[np.complex128]

    @classmethod
    def fit(cls, spectra: NDArray, angles: NDArray, importance: NDArray) -> Self:
        """Fit to (harmonics, n, features) spectra. The bias takes up the face, which does not turn."""
        shares, wanted = importance / importance.sum(), phases(angles, len(spectra))
        mean, mean_wanted = shares @ spectra, wanted @ shares
        centred, wanted = spectra - mean[:, None], wanted - mean_wanted[:, None]
        weighted = (centred.conj() * shares[:, None]).transpose(0, 2, 1)
        covariance, cross = weighted @ centred, weighted @ wanted[..., None]
        ridge = RIDGE * np.trace(covariance, axis1=1, axis2=2).real + 1e-12
        weights = np.linalg.solve(covariance + ridge[:, None, None] * np.eye(spectra.shape[2]), cross)[..., 0]
        # Ridge regression shrinks answers towards the commonest angle. This undoes that.
        gain = np.sum(weights * cross[..., 0].conj(), axis=1).real / (np.abs(wanted) ** 2 @ shares + 1e-9)
        weights /= np.maximum(gain, 0.2)[:, None]
        return cls(weights, mean_wanted - np.sum(mean * weights, axis=1))

    def answers(self, spectra: NDArray) -> NDArray[np.complex128]:
        return (spectra @ self.weights[..., None])[..., 0] + self.bias[:, None]


def cross_validated(spectra: NDArray, angles: NDArray, importance: NDArray, folds: NDArray) -> NDArray:
    """Return the (harmonics, n) answers to each example, from a filter that was not fitted to its fold."""
    answers = np.empty(spectra.shape[:2], complex)
    for fold in np.unique(folds):
        out = folds == fold
        answers[:, out] = NeedleFilter.fit(spectra[:, ~out], angles[~out], importance[~out]).answers(
            spectra[:, out]
        )
    return answers


def coherence(answers: NDArray, angles: NDArray, importance: NDArray) -> NDArray:
    """Return each harmonic's correlation with the needle's phase, from 0 to 1."""
    shares, wanted = importance / importance.sum(), phases(angles, len(answers))
    answers, wanted = answers - (answers @ shares)[:, None], wanted - (wanted @ shares)[:, None]
    spread = np.sqrt((np.abs(answers) ** 2 @ shares) * (np.abs(wanted) ** 2 @ shares))
    return ((answers * wanted.conj()).real @ shares / (spread + 1e-9)).clip(0, 1)


def peaks(answers: NDArray, trust: NDArray) -> tuple[NDArray, NDArray]:
    """Return the angle at which each response peaks, and its residual: 0 for a clear needle, and 1 for none.

    `trust` is each harmonic's weight, and sums to 1.
    """
    response = np.fft.irfft(np.pad(answers.T * trust, [(0, 0), (1, 0)]), PRECISION)
    angles = response.argmax(axis=1) * 2 * np.pi / PRECISION
    return angles, trust @ np.abs(answers - phases(angles, len(answers))) ** 2
