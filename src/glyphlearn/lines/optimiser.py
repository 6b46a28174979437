"""Optimisation of the line network: the CTC loss, AdamW, and workers that average their weights."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.threads import parallel_map
from glyphlearn.lines import ctc
from glyphlearn.lines.augment import TrainingBatch
from glyphlearn.lines.features import STEP, frames
from glyphlearn.lines.network import Network, weight_count

LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.05  # the rate is the peak; it falls linearly to a tenth
WARM_UP = 40  # steps over which the rate rises, while Adam's moments settle
AVERAGED = 0.125  # the share of all steps over which the kept weights are a running mean


class Workers:
    """Local SGD: workers that each take some steps from the same weights, and then go on from their mean.

    `network` is the one to read with. It is a running average of those means.
    """

    def __init__(self, outputs: int, steps: int, size: int, rng: np.random.Generator) -> None:
        self.network = Network(np.zeros(weight_count(outputs), np.float32), outputs)
        for _, matrix in self.network.layers:
            matrix[:-1] = rng.normal(0, len(matrix) ** -0.5, matrix[:-1].shape)
        matrix[-1, -1] = 3  # most frames are blank
        self.steps, self.done = steps, 0
        self._workers = [_Worker(self.network, child) for child in rng.spawn(size)]

    def advance(self, batch: Callable[[np.random.Generator], TrainingBatch], steps: int) -> None:
        """Let each worker train on `steps` batches from `batch`, and then average their weights."""

        def work(worker: _Worker) -> NDArray:
            for step in range(self.done + 1, self.done + steps + 1):
                worker.step(
                    batch(worker.rng), LEARNING_RATE * min(step / WARM_UP, 1, 1.1 - step / self.steps)
                )
            return worker.network.weights

        mean = np.mean(list(parallel_map(work, self._workers)), axis=0)
        for worker in self._workers:
            worker.network.weights[:] = mean
        self.done += steps
        self.network.weights += np.float32(steps / min(self.done, AVERAGED * self.steps + steps)) * (
            mean - self.network.weights
        )


class _Worker:
    """One copy of the network, with its own random numbers and AdamW state."""

    def __init__(self, start: Network, rng: np.random.Generator) -> None:
        self.network, self.rng = Network(start.weights.copy(), start.outputs), rng
        gradients, self._mean, self._variance = np.zeros((3, len(start.weights)), np.float32)
        self._gradients = Network(gradients, start.outputs)

    def step(self, batch: TrainingBatch, rate: float) -> None:
        """Take one AdamW step down the CTC loss of a batch."""
        probabilities, windows, outputs = self.network.forward(frames(batch.ink), self.rng)
        inset = np.minimum((batch.stops - batch.starts) // 4, 4)  # a symbol is named near its middle
        targets = ctc.targets(
            probabilities, batch.symbols, (batch.starts + inset) // STEP, (batch.stops - inset + 1) // STEP
        )
        errors = (probabilities * targets.sum(axis=1, keepdims=True) - targets) / np.float32(
            len(batch.symbols)
        )
        self.network.backward(errors, windows, outputs, self._gradients)
        _adamw(self.network.weights, self._gradients.weights, self._mean, self._variance, rate)


@kernel
def _adamw(weights: NDArray, gradients: NDArray, mean: NDArray, variance: NDArray, rate: float) -> None:
    f = np.float32
    for i in range(len(weights)):
        gradient = gradients[i] + f(1e-12)  # keeps idle moments from becoming slow subnormals
        mean[i] += f(0.1) * (gradient - mean[i])
        variance[i] += f(0.02) * (gradient * gradient - variance[i])
        weights[i] -= f(rate) * (mean[i] / (np.sqrt(variance[i]) + f(1e-6)) + f(WEIGHT_DECAY) * weights[i])
