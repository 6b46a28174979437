"""Kernel ridge regression from the cosines between codes to one score for each class."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel

RIDGE = 0.03  # added to the diagonal; results hardly move between 0.005 and 0.3


class Ridge:
    """Kernel ridge regression on `targets`, (rows, classes), with the squared cosine as the kernel.

    With K the regularised kernel matrix, it keeps F such that F'F is K's inverse. That gives the dual
    `weights`, (classes, rows), and leave-one-out scores in closed form.
    """

    def __init__(self, cosines: NDArray[np.float32], targets: NDArray[np.float32]) -> None:
        self._factor = np.square(cosines)
        self._factor[np.diag_indices(len(cosines))] = 1 + RIDGE
        _invert_cholesky(self._factor)
        self._targets = targets
        self.weights = (self._factor @ targets).T @ self._factor

    def left_out(self, rows: NDArray) -> NDArray[np.float32]:
        """Return the (rows, classes) scores that these rows would get from a fit to all the others."""
        columns = self._factor[rows.min() :, rows]
        return self._targets[rows] - np.linalg.solve(columns.T @ columns, self.weights[:, rows].T)


def _invert_cholesky(matrix: NDArray[np.float32]) -> None:
    """Replace a matrix by the inverse of its Cholesky factor.

    By halves, in matrix products: SciPy's LAPACK holds the GIL, and NumPy's works in double precision.
    """
    if len(matrix) <= 96:
        matrix[:] = np.tril(np.linalg.inv(np.linalg.cholesky(matrix)))
        return
    half = len(matrix) // 2
    first, between, second = matrix[:half, :half], matrix[half:, :half], matrix[half:, half:]
    _invert_cholesky(first)
    factor = between @ first.T
    second -= factor @ factor.T
    _invert_cholesky(second)
    between[:] = -second @ (factor @ first)
    matrix[:half, half:] = 0


def predict(cosines: NDArray[np.float32], weights: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return (n, classes) scores from the cosines of n codes with the rows that were fitted."""
    scores = np.empty((len(cosines), len(weights)), np.float32)
    _weigh(np.square(cosines, order="C"), weights, scores)
    return scores


@kernel
def _weigh(values: NDArray, weights: NDArray, scores: NDArray) -> None:
    """Multiply matrices with rounding that, unlike BLAS's, does not depend on the batch or on threads."""
    for first in range(0, len(values), 16):
        for label in range(len(weights)):
            for n in range(first, min(first + 16, len(values))):
                score = np.float32(0)
                for row in range(values.shape[1]):
                    score += values[n, row] * weights[label, row]
                scores[n, label] = score
