"""Adaptive resonance: ART1, Fuzzy ART and simplified Fuzzy ARTMAP are one search over inputs from 0 to 1.

With |v| for the sum of a vector and ^ for the lesser of each pair of components, an input x tries the
categories w by falling choice, |x^w| / (alpha + |w|), until one matches: |x^w| / |x| >= vigilance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.threads import parallel_map
from glyphlearn.papers.prototypes import turns

ROUNDING = 1e-6  # float32 sums of one vector differ by less, so that a copy matches at vigilance 1


class ArtSettings(NamedTuple):
    """The parameters of an ART network, with Carpenter and Grossberg's letters."""

    vigilance: float  # rho
    choice: float = 0.001  # alpha; ART1's L - 1
    rate: float = 1.0  # beta
    tracking: float = 1e-4  # epsilon: after a wrong label, vigilance is that match plus this


def complement_coded(samples: NDArray, low: NDArray, high: NDArray) -> NDArray[np.float32]:
    """Return (a, 1 - a), where a is each sample scaled between the bounds and clipped to them."""
    scaled = ((samples - low) / np.where(high > low, high - low, 1)).clip(0, 1)
    return np.concatenate([scaled, 1 - scaled], axis=1, dtype=np.float32).copy(order="C")


class Categories:
    """The `weights` and `labels` of the categories learnt so far."""

    def __init__(self, features: int) -> None:
        self.weights = np.empty((0, features), np.float32)
        self.labels = np.empty(0, np.int64)

    def learn(
        self, inputs: NDArray, resonance: ArtSettings, labels: NDArray | None = None
    ) -> NDArray[np.int64]:
        """Present each input once, and return its category. With `labels` this is ARTMAP."""
        inputs, found = np.require(inputs, np.float32, ["C", "W"]), np.empty(len(inputs), np.int64)
        labels = np.zeros(len(inputs), np.int64) if labels is None else labels.astype(np.int64)
        count, done = len(self.weights), 0
        weights, own = self.weights[:0], self.labels[:0]
        while done < len(inputs):
            span = slice(done, done + turns(min(len(inputs) - done, 256), count * inputs.shape[1])[0].stop)
            if (room := count + len(inputs[span])) > len(weights):
                room = min(2 * room, count + len(inputs) - done)
                weights, own = np.empty((room, inputs.shape[1]), np.float32), np.empty(room, np.int64)
                weights[:count], own[:count] = self.weights, self.labels
                sizes = np.r_[self.weights.sum(axis=1, dtype=float), np.zeros(room - count)]
            count = _learn(weights, sizes, own, count, inputs[span], labels[span], resonance, found[span])
            self.weights, self.labels, done = weights[:count], own[:count], span.stop
        return found

    def choose(self, inputs: NDArray, choice: float) -> NDArray[np.int64]:
        """Return each input's category of greatest choice, without the vigilance test."""
        inputs, weights = (np.require(rows, np.float32, ["C", "W"]) for rows in (inputs, self.weights))
        sizes = weights.sum(axis=1, dtype=float)

        def part(span: slice) -> NDArray:
            shared = np.empty((span.stop - span.start, len(weights)), np.float32)
            _overlap(inputs[span], weights, shared)
            return (shared / (choice + sizes)).argmax(axis=1)

        return np.concatenate(list(parallel_map(part, turns(len(inputs), weights.size))))


@kernel
def _overlap(inputs: NDArray, weights: NDArray, out: NDArray) -> None:
    """Write |x^w| for each input and category to `out`."""
    for j in range(len(weights)):
        for n in range(len(inputs)):
            shared = np.float32(0)
            for f in range(inputs.shape[1]):
                x, w = inputs[n, f], weights[j, f]
                shared += x if x < w else w
            out[n, j] = shared


@kernel
def _learn(
    weights: NDArray,
    sizes: NDArray,
    own: NDArray,
    count: int,
    inputs: NDArray,
    labels: NDArray,
    resonance: ArtSettings,
    found: NDArray,
) -> int:
    """Search, match-track and learn for each input in turn, and return the new number of categories."""
    shared = np.empty((1, len(weights)), np.float32)
    for n in range(len(inputs)):
        x = inputs[n : n + 1]
        _overlap(x, x, shared)
        size, vigilance = np.float64(shared[0, 0]), resonance.vigilance
        _overlap(x, weights[:count], shared)
        while True:
            best, greatest = count, -1.0
            for j in range(count):
                choice = shared[0, j] / (resonance.choice + sizes[j])
                # An empty input would match anything, and wipe it out.
                matches = shared[0, j] >= (vigilance - ROUNDING) * size and (size > 0 or sizes[j] == 0)
                if matches and shared[0, j] >= 0 and choice > greatest:
                    best, greatest = j, choice
            if best == count or own[best] == labels[n]:
                break
            vigilance, shared[0, best] = shared[0, best] / size + resonance.tracking, -1
        found[n], own[best], sizes[best] = best, labels[n], 0
        for f in range(inputs.shape[1]):
            w = x[0, f] if best == count else weights[best, f]
            weights[best, f] = resonance.rate * min(x[0, f], w) + (1 - resonance.rate) * w
            sizes[best] += weights[best, f]
        count += best == count
    return count
