"""Gradient descent on the CTC loss, by AdamW or Muon, with each batch computed in shards side by side."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from operator import call
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.logistic import softmax
from glyphlearn._compute.threads import cores, parallel_map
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


class _Pass(NamedTuple):
    """For each layer, its input on one sample and the gradient of its output."""

    inputs: list[Array]
    errors: list[Array]


class Optimiser:
    """Trains a copy of a network. `network` is the one to read with: a running mean of the copy's weights."""

    def __init__(self, start: Network, schedule: Schedule, rng: np.random.Generator) -> None:
        def like(weights: Array | None = None) -> Network:
            return Network(start.architecture, start.classes, weights)

        self.schedule, self.done = schedule, 0
        self.network = like(start.weights.copy())
        self._trained = like(start.weights.copy())
        self._start = start
        self._mean, self._power = like(), like()
        self._samplers, self._dice = rng.spawn(SHARDS), rng.spawn(SHARDS)

    def train(self, sample: Callable[[np.random.Generator], Sample], until: float) -> Iterator[float]:
        """Take steps until that share of them is done, and yield the share of symbols that each one missed.

        A step has two rounds of tasks, which give the same weights on any number of cores. In the first, each
        shard goes forward and back while the next is drawn. In the second, each layer is updated.
        """
        steps, rate, *_, warm_up, averaged = self.schedule
        draws = [partial(sample, rng) for rng in self._samplers]
        batch = _run(draws) if self.done < until * steps else []
        while batch:
            self.done += 1
            tasks = [partial(self._propagate, *shard) for shard in zip(batch, self._dice, strict=True)]
            outcomes = _run([*tasks, *draws] if self.done < until * steps else tasks)
            passes, batch = outcomes[:SHARDS], outcomes[SHARDS:]
            now = rate * min(self.done / warm_up, 1, 1.4 * (1.03 - self.done / steps))
            update = partial(self._update, passes, now, 1 / min(self.done, averaged * steps + 1))
            _run([partial(update, layers) for layers in self._groups])
            yield float(np.mean([abs(each.errors[-1]).sum() / 2 for each in passes]))

    @cached_property
    def _groups(self) -> list[list[int]]:
        """The layers, dealt out by size to as many groups as there are cores."""
        order = sorted(range(len(self.network.layers)), key=lambda layer: -self.network.layers[layer].size)
        count = min(cores(), len(order))
        return [
            order[first :: 2 * count] + order[2 * count - first - 1 :: 2 * count] for first in range(count)
        ]

    def _propagate(self, sample: Sample, rng: np.random.Generator) -> _Pass:
        """Run a sample forward, and the gradient of its CTC loss back."""
        frames, symbols, starts, stops, prior = sample
        logits, inputs = self._trained.forward(frames, self.schedule.dropout, rng)
        probabilities = softmax(logits if prior is None else logits + prior)
        targets = forward_backward(probabilities, symbols, starts, stops).targets
        errors = _errors(probabilities, targets, len(symbols))
        return _Pass(inputs, self._trained.backward(inputs, errors, self.schedule.dropout))

    def _update(self, passes: list[_Pass], rate: float, share: float, layers: list[int]) -> None:
        """Step some layers down the shards' gradient, and move their running means by `share`."""
        for layer in layers:
            weights, mean, power = (each.layers[layer] for each in (self._trained, self._mean, self._power))
            gradient, *others = (
                self._trained.gradient(layer, inputs[layer], errors[layer]) for inputs, errors in passes
            )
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


def _run(tasks: Sequence[Callable[[], Any]]) -> list[Any]:
    return list(parallel_map(call, tasks))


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
