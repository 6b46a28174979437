"""Gradient descent on the CTC loss, by AdamW or Muon, with each batch computed in shards side by side."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.logistic import softmax
from glyphlearn._compute.threads import for_spans, parallel_map
from glyphlearn.lines.ctc import forward_backward
from glyphlearn.lines.network import Array, Network

SHARDS = 2  # of a batch; fixed, so that the model does not depend on the number of cores
MOMENTUM = 0.9
NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # the coefficients of Jordan et al. (2024), for five iterations


class Sample(NamedTuple):
    """Frames and the symbols that they spell, each between its start and stop frame.

    `prior` holds logits that are added to the network's, if it only corrects another's.
    """

    frames: Array
    symbols: NDArray
    starts: NDArray
    stops: NDArray
    prior: Array | None = None


class Schedule(NamedTuple):
    """How to train. The learning `rate` rises over the first steps, and then falls in a straight line."""

    steps: int
    rate: float
    weight_decay: float = 0.0  # towards the weights that training started from
    dropout: float = 0.0
    muon: bool = False  # whether the hidden matrices take orthogonalised steps
    output_rates: Array | None = None  # of each class in the output layer, as multiples of `rate`
    warm_up: int = 10
    averaged: float = 0.125  # the share of the steps over which the kept weights are a running mean


class Optimiser:
    """Trains a copy of a network. `network` is the one to read with: a running mean of the copy's weights."""

    def __init__(self, start: Network, schedule: Schedule, rng: np.random.Generator) -> None:
        def like(weights: Array | None = None) -> Network:
            return Network(start.architecture, start.classes, weights)

        self.schedule, self.done, self.loss = schedule, 0, 0.0
        self.network, self._trained, self._start = (
            like(start.weights.copy()),
            like(start.weights.copy()),
            start,
        )
        self._mean, self._power = like(), like()
        self._shards = [(like(), child) for child in rng.spawn(SHARDS)]

    def step(self, sample: Callable[[np.random.Generator], Sample]) -> None:
        """Take one step, on a batch of SHARDS samples."""
        self.done += 1
        steps, rate, *_, warm_up, averaged = self.schedule
        rate *= min(self.done / warm_up, 1, 1.4 * (1.03 - self.done / steps))
        share = 1 / min(self.done, averaged * steps + 1)
        self.loss = float(
            np.mean(list(parallel_map(lambda shard: self._gradient(sample, *shard), self._shards)))
        )
        for_spans(
            lambda layers: self._update(layers, rate, share),
            count := len(self.network.layers),
            -(-count // SHARDS),
        )

    def _gradient(
        self, sample: Callable[[np.random.Generator], Sample], gradient: Network, rng: np.random.Generator
    ) -> float:
        """Write the gradient of the CTC loss on a new sample. Return the share of symbols missed."""
        frames, symbols, starts, stops, prior = sample(rng)
        logits, inputs = self._trained.forward(frames, self.schedule.dropout, rng)
        probabilities = softmax(logits if prior is None else logits + prior)
        targets = forward_backward(probabilities, symbols, starts, stops).targets
        errors = _errors(probabilities, targets, len(symbols))
        self._trained.backward(inputs, errors, self.schedule.dropout, gradient)
        return float(abs(errors).sum()) / 2

    def _update(self, layers: slice, rate: float, share: float) -> None:
        """Step some layers down the shards' gradient, and move their running means by `share`."""
        for layer in range(layers.start, layers.stop):
            weights, mean, power = (each.layers[layer] for each in (self._trained, self._mean, self._power))
            gradient, *others = (shard.layers[layer] for shard, _ in self._shards)
            for other in others:
                gradient += other
            direction = np.empty_like(weights)
            _adam_direction(gradient.ravel(), mean.ravel(), power.ravel(), self.done, direction.ravel())
            if self.schedule.muon and len(weights) > 32 and layer < len(self.network.layers) - 1:
                direction[:-1] = _orthogonalised((1 - MOMENTUM) * gradient[:-1] + MOMENTUM * mean[:-1])
            start, kept = self._start.layers[layer].ravel(), self.network.layers[layer].ravel()
            if layer == len(self.network.layers) - 1 and self.schedule.output_rates is not None:
                direction *= self.schedule.output_rates
            _descend(weights.ravel(), direction.ravel(), start, rate, self.schedule.weight_decay, kept, share)


def _orthogonalised(matrix: Array) -> Array:
    """Return the matrix with its singular values made about equal, scaled to the size of an Adam step."""
    wide = matrix.T if len(matrix) > matrix.shape[1] else matrix
    wide, (a, b, c) = wide / (np.linalg.norm(wide) + np.float32(1e-12)), NEWTON_SCHULZ
    for _ in range(5):
        gram = wide @ wide.T
        polynomial = b * gram + c * gram @ gram
        polynomial.flat[:: len(gram) + 1] += a
        wide = polynomial @ wide
    return 0.2 * max(matrix.shape) ** 0.5 * (wide.T if len(matrix) > matrix.shape[1] else wide)


@kernel
def _errors(probabilities: NDArray, targets: NDArray, count: int) -> NDArray:
    """Turn the probabilities into the gradient of the logits. Tiny values, being slow, become 0."""
    for t in range(len(targets)):
        total = np.float32(0)
        for i in range(targets.shape[1]):
            total += targets[t, i]
        for i in range(targets.shape[1]):
            error = (probabilities[t, i] * total - targets[t, i]) / np.float32(count)
            probabilities[t, i] = error if abs(error) > np.float32(1e-10) else np.float32(0)
    return probabilities


@kernel
def _adam_direction(gradient: NDArray, mean: NDArray, power: NDArray, step: int, out: NDArray) -> None:
    f = np.float32
    unbias = f(np.sqrt(1 - 0.98**step) / (1 - MOMENTUM**step))
    for i in range(len(gradient)):
        slope = gradient[i] + f(1e-12)  # keeps an idle weight's moments from becoming slow subnormal numbers
        mean[i] += f(1 - MOMENTUM) * (slope - mean[i])
        power[i] += f(0.02) * (slope * slope - power[i])
        out[i] = unbias * mean[i] / (np.sqrt(power[i]) + f(1e-6))


@kernel
def _descend(
    weights: NDArray,
    direction: NDArray,
    start: NDArray,
    rate: float,
    decay: float,
    kept: NDArray,
    share: float,
) -> None:
    f = np.float32
    for i in range(len(weights)):
        weights[i] -= f(rate) * (direction[i] + f(decay) * (weights[i] - start[i]))
        kept[i] += f(share) * (weights[i] - kept[i])
