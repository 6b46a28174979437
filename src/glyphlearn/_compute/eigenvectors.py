"""Principal component analysis."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import serial_libraries

MOST_SAMPLES = 1000  # evenly picked; plenty for the leading axes


class Axes(NamedTuple):
    """Principal axes: the mean, (count, features) unit `directions`, and the deviation along each."""

    mean: NDArray
    directions: NDArray
    spreads: NDArray

    def project(self, samples: NDArray) -> NDArray[np.float32]:
        return np.einsum("nf,af->na", samples - self.mean, self.directions).astype(np.float32)


def principal_axes(samples: NDArray, count: int) -> Axes:
    """Return the `count` leading axes of (n, features) samples. Those past their rank are zero."""
    sample = samples[:: -(-len(samples) // MOST_SAMPLES)].astype(np.float64)
    mean = sample.mean(axis=0)
    sample -= mean
    wide = sample.shape[1] > len(sample)
    with serial_libraries:
        vectors = np.linalg.eigh(sample @ sample.T if wide else sample.T @ sample)[1][:, ::-1][:, :count].T
        directions = np.pad(vectors @ sample if wide else vectors, [(0, count - len(vectors)), (0, 0)])
        lengths = np.linalg.norm(directions, axis=1, keepdims=True)
        directions /= np.where(lengths > 1e-9 * lengths.max(), lengths, np.inf)
        directions *= np.sign(directions[np.arange(count), abs(directions).argmax(axis=1)])[:, None]
        return Axes(mean, directions, (sample @ directions.T).std(axis=0))
