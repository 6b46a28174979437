"""A small stack of convolutions along the line, from frames to the chance of each symbol at each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.threads import parallel_map
from glyphlearn.lines import ctc
from glyphlearn.lines.augment import Tape
from glyphlearn.lines.features import BANDS, CHANNELS, STEP, frames


class Layer(NamedTuple):
    taps: int
    spacing: int  # frames between taps
    outputs: int


HIDDEN = Layer(5, 1, 112), Layer(3, 2, 112), Layer(3, 4, 112)  # each frame sees 34 pixels: a wide capital
RATE, DECAY, DROPOUT = 4e-3, 0.05, 0.1
WARM_UP = 40  # steps
AVERAGED = 0.125  # the share of all steps over which the kept weights are a running mean


def _layers(outputs: int) -> list[tuple[Layer, int]]:
    """Each layer, and the rows of its matrix: its inputs, and a bias."""
    layers = [*HIDDEN, Layer(1, 1, outputs)]
    inputs = [BANDS * CHANNELS, *(layer.outputs for layer in HIDDEN)]
    return [(layer, layer.taps * count + 1) for layer, count in zip(layers, inputs, strict=True)]


def weight_count(outputs: int) -> int:
    return sum(rows * layer.outputs for layer, rows in _layers(outputs))


class Network:
    """The layers' matrices are views of the flat `weights`."""

    def __init__(self, weights: NDArray[np.float32], outputs: int) -> None:
        self.weights, self.outputs, self.layers = weights, outputs, []
        for layer, rows in _layers(outputs):
            matrix, weights = np.split(weights, [rows * layer.outputs])
            self.layers.append((layer, matrix.reshape(rows, layer.outputs)))

    def __call__(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        return self.forward(inputs, None)[0]

    def favour(self, symbols: NDArray, log_odds: float) -> None:
        self.layers[-1][1][-1, symbols] += log_odds

    def forward(
        self, values: NDArray, rng: np.random.Generator | None
    ) -> tuple[NDArray, list[NDArray], list[NDArray]]:
        """The probabilities; and each layer's input windows and outputs. With `rng`, some outputs are dropped."""
        windows, outputs = [], []
        for layer, matrix in self.layers:
            windows.append(np.empty((len(values), len(matrix)), np.float32))
            _gather(values, layer.spacing, windows[-1])
            values = windows[-1] @ matrix
            outputs.append(values)
            if len(outputs) <= len(HIDDEN):
                np.maximum(values, 0, out=values)
                if rng:
                    _drop(values.ravel(), rng.bit_generator.random_raw(values.size // 8 + 1).view(np.uint8))
        probabilities = np.exp(values - values.max(axis=1, keepdims=True))
        return probabilities / probabilities.sum(axis=1, keepdims=True), windows, outputs


class Team:
    """Learners that each take some steps from the same weights, and then go on from their mean.

    `network` is the one to read with: a running mean of theirs.
    """

    def __init__(self, outputs: int, steps: int, size: int, rng: np.random.Generator) -> None:
        self.network = Network(np.zeros(weight_count(outputs), np.float32), outputs)
        for _, matrix in self.network.layers:
            matrix[:-1] = rng.normal(0, len(matrix) ** -0.5, matrix[:-1].shape)
        matrix[-1, -1] = 3  # most frames are blank
        self.steps, self.done = steps, 0
        self._learners = [_Learner(self.network, child) for child in rng.spawn(size)]

    def advance(self, tape: Callable[[np.random.Generator], Tape], steps: int) -> None:
        def work(learner: _Learner) -> NDArray:
            for step in range(self.done + 1, self.done + steps + 1):
                learner.step(tape(learner.rng), RATE * min(step / WARM_UP, 1, 1.1 - step / self.steps))
            return learner.network.weights

        mean = np.mean(list(parallel_map(work, self._learners)), axis=0)
        for learner in self._learners:
            learner.network.weights[:] = mean
        self.done += steps
        self.network.weights += np.float32(steps / min(self.done, AVERAGED * self.steps + steps)) * (
            mean - self.network.weights
        )


class _Learner:
    """A copy of a network, and the state of AdamW."""

    def __init__(self, start: Network, rng: np.random.Generator) -> None:
        self.network, self.rng = Network(start.weights.copy(), start.outputs), rng
        slopes, self._mean, self._power = np.zeros((3, len(start.weights)), np.float32)
        self._slopes = Network(slopes, start.outputs)

    def step(self, tape: Tape, rate: float) -> None:
        probabilities, windows, outputs = self.network.forward(frames(tape.ink), self.rng)
        inset = np.minimum((tape.stops - tape.starts) // 4, 4)  # a symbol is named near its middle
        wanted = ctc.targets(
            probabilities, tape.symbols, (tape.starts + inset) // STEP, (tape.stops - inset + 1) // STEP
        )
        errors = (probabilities * wanted.sum(axis=1, keepdims=True) - wanted) / np.float32(len(tape.symbols))
        for depth in reversed(range(len(windows))):
            layer, matrix = self.network.layers[depth]
            np.matmul(windows[depth].T, errors, out=self._slopes.layers[depth][1])
            if depth:
                spread, errors = errors @ matrix[:-1].T, np.zeros_like(outputs[depth - 1])
                _scatter(spread, layer.spacing, outputs[depth - 1], errors)
        _adam(self.network.weights, self._slopes.weights, self._mean, self._power, rate)


@kernel
def _gather(values: NDArray, spacing: int, windows: NDArray) -> None:
    """Each frame's neighbours side by side, and a 1 for the bias. The ends repeat."""
    count, width = values.shape
    taps = windows.shape[1] // width
    for t in range(count):
        for tap in range(taps):
            source, out = (
                values[min(max(t + (tap - taps // 2) * spacing, 0), count - 1)],
                windows[t, tap * width :],
            )
            for i in range(width):
                out[i] = source[i]
        windows[t, -1] = 1


@kernel
def _scatter(spread: NDArray, spacing: int, values: NDArray, errors: NDArray) -> None:
    """Back through `_gather`, the dropout and the rectifier that gave `values`."""
    count, width = values.shape
    taps = spread.shape[1] // width
    for t in range(count):
        for tap in range(taps):
            at, source = min(max(t + (tap - taps // 2) * spacing, 0), count - 1), spread[t, tap * width :]
            for i in range(width):
                errors[at, i] += source[i] * np.float32(1 / (1 - DROPOUT) if values[at, i] > 0 else 0)


@kernel
def _drop(values: NDArray, dice: NDArray) -> None:
    for i in range(len(values)):
        values[i] *= np.float32(1 / (1 - DROPOUT) if dice[i] >= int(256 * DROPOUT) else 0)


@kernel
def _adam(weights: NDArray, slopes: NDArray, mean: NDArray, power: NDArray, rate: float) -> None:
    f = np.float32
    for i in range(len(weights)):
        slope = slopes[i] + f(1e-12)  # keeps an idle weight's moments from becoming slow subnormal numbers
        mean[i] += f(0.1) * (slope - mean[i])
        power[i] += f(0.02) * (slope * slope - power[i])
        weights[i] -= f(rate) * (mean[i] / (np.sqrt(power[i]) + f(1e-6)) + f(DECAY) * weights[i])
