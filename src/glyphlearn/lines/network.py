"""The line network: dilated one-dimensional convolutions from frame features to frame posteriors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.lines.features import CHANNELS, ZONES


class Layer(NamedTuple):
    taps: int
    spacing: int  # frames between taps
    outputs: int


HIDDEN = Layer(5, 1, 112), Layer(3, 2, 112), Layer(3, 4, 112)  # each frame sees 34 pixels: a wide capital
DROPOUT = 0.1  # the share of hidden activations that are zeroed in training


def _layers(outputs: int) -> list[tuple[Layer, int]]:
    """Return each layer with the number of rows in its matrix: one for each input, and one for the bias."""
    layers = [*HIDDEN, Layer(1, 1, outputs)]
    inputs = [ZONES * CHANNELS, *(layer.outputs for layer in HIDDEN)]
    return [(layer, layer.taps * count + 1) for layer, count in zip(layers, inputs, strict=True)]


def weight_count(outputs: int) -> int:
    return sum(rows * layer.outputs for layer, rows in _layers(outputs))


class Network:
    """A stack of convolutions with ReLU and a final softmax. Its matrices are views of the flat `weights`."""

    def __init__(self, weights: NDArray[np.float32], outputs: int) -> None:
        self.weights, self.outputs, self.layers = weights, outputs, []
        for layer, rows in _layers(outputs):
            matrix, weights = np.split(weights, [rows * layer.outputs])
            self.layers.append((layer, matrix.reshape(rows, layer.outputs)))

    def __call__(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        return self.forward(inputs, None)[0]

    def add_bias(self, symbols: NDArray, log_odds: float) -> None:
        """Make `symbols` likelier at every frame, by `log_odds`."""
        self.layers[-1][1][-1, symbols] += log_odds

    def forward(
        self, values: NDArray, rng: np.random.Generator | None
    ) -> tuple[NDArray, list[NDArray], list[NDArray]]:
        """Return the (frames, outputs) probabilities, and each layer's inputs and outputs for `backward`.

        `values` is (frames, features). Dropout is applied if `rng` is given.
        """
        windows, outputs = [], []
        for layer, matrix in self.layers:
            windows.append(np.empty((len(values), len(matrix)), np.float32))
            _gather(values, layer.spacing, windows[-1])
            values = windows[-1] @ matrix
            outputs.append(values)
            if len(outputs) <= len(HIDDEN):
                np.maximum(values, 0, out=values)
                if rng:
                    _dropout(
                        values.ravel(), rng.bit_generator.random_raw(values.size // 8 + 1).view(np.uint8)
                    )
        probabilities = np.exp(values - values.max(axis=1, keepdims=True))
        return probabilities / probabilities.sum(axis=1, keepdims=True), windows, outputs

    def backward(
        self, errors: NDArray, windows: list[NDArray], outputs: list[NDArray], gradients: "Network"
    ) -> None:
        """Backpropagate `errors`, the loss's gradient at the logits, into the weights of `gradients`."""
        for depth in reversed(range(len(windows))):
            layer, matrix = self.layers[depth]
            np.matmul(windows[depth].T, errors, out=gradients.layers[depth][1])
            if depth:
                spread, errors = errors @ matrix[:-1].T, np.zeros_like(outputs[depth - 1])
                _backpropagate_windows(spread, layer.spacing, outputs[depth - 1], errors)


@kernel
def _gather(values: NDArray, spacing: int, windows: NDArray) -> None:
    """Write each frame's neighbours side by side (im2col), and a 1 for the bias. The end frames repeat."""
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
def _backpropagate_windows(spread: NDArray, spacing: int, values: NDArray, errors: NDArray) -> None:
    """Add the windows' gradients to `errors`, back through the dropout and ReLU that gave `values`."""
    count, width = values.shape
    taps = spread.shape[1] // width
    for t in range(count):
        for tap in range(taps):
            at, source = min(max(t + (tap - taps // 2) * spacing, 0), count - 1), spread[t, tap * width :]
            for i in range(width):
                errors[at, i] += source[i] * np.float32(1 / (1 - DROPOUT) if values[at, i] > 0 else 0)


@kernel
def _dropout(values: NDArray, random_bytes: NDArray) -> None:
    for i in range(len(values)):
        values[i] *= np.float32(1 / (1 - DROPOUT) if random_bytes[i] >= int(256 * DROPOUT) else 0)
