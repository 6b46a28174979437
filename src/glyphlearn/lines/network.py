"""A convolutional network along a line, with its backward pass, in NumPy and Numba.

It is a one-dimensional ConvNeXt (Liu et al. 2022) without normalisation layers: a strided convolution, then
residual blocks of a depthwise convolution and a two-layer perceptron, then a layer that undoes the stride,
so that there is a row of logits for each frame.
"""

from math import prod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel

Array = NDArray[np.float32]


class Architecture(NamedTuple):
    inputs: int  # features of a frame
    stride: int  # frames that make one step of the blocks
    stem_taps: int  # steps that the first convolution sees
    width: int  # channels between the blocks; each block has twice as many inside
    blocks: int
    taps: int  # steps that a depthwise convolution sees
    embedding: int  # features of a frame before the output layer

    def shapes(self, classes: int) -> list[tuple[int, int]]:
        """Return the shape of each layer's matrix, whose last row is its bias."""
        width = self.width
        block = [(self.taps + 1, width), (width + 1, 2 * width), (2 * width + 1, width)]
        return [
            (self.stem_taps * self.stride * self.inputs + 1, width),
            *block * self.blocks,
            (width + 1, self.stride * self.embedding),
            (self.embedding + 1, classes),
        ]

    def weight_count(self, classes: int) -> int:
        return sum(map(prod, self.shapes(classes)))


class Network:
    """The `layers` are views of the flat `weights`. The last has a column for each of the `classes`."""

    def __init__(self, architecture: Architecture, classes: int, weights: Array | None = None) -> None:
        self.architecture, self.classes = architecture, classes
        self.weights = np.zeros(architecture.weight_count(classes), "f") if weights is None else weights
        shapes = architecture.shapes(classes)
        parts = np.split(self.weights, np.cumsum(list(map(prod, shapes)))[:-1])
        self.layers = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def __reduce__(self) -> tuple[type, tuple]:
        return Network, (self.architecture, self.classes, self.weights)

    @classmethod
    def random(cls, architecture: Architecture, classes: int, rng: np.random.Generator) -> Self:
        """Return an untrained network whose blocks change nothing and whose logits are all zero."""
        self = cls(architecture, classes)
        for layer in self.layers[0], *self.layers[1:-2:3], *self.layers[2:-2:3], self.layers[-2]:
            layer[:-1] = rng.normal(0, len(layer) ** -0.5, layer[:-1].shape)
        return self

    def with_output(self, output: Array) -> "Network":
        """Return a copy with another output layer, (embedding + 1, classes)."""
        weights = np.concatenate([*self.layers[:-1], output], axis=None, dtype=np.float32)
        return Network(self.architecture, output.shape[1], weights)

    def with_new_top(self, rng: np.random.Generator) -> "Network":
        """Return a copy whose last two layers are untrained."""
        top = Network.random(self.architecture, self.classes, rng).layers[-2:]
        return Network(self.architecture, self.classes, np.concatenate([*self.layers[:-2], *top], axis=None))

    def __call__(self, frames: Array) -> Array:
        """Return the (frames, classes) logits of (frames, inputs) features."""
        return self.forward(frames)[0]

    def forward(
        self, frames: Array, dropout: float = 0, rng: np.random.Generator | None = None
    ) -> tuple[Array, list[Array]]:
        """Return the logits, and the input of each layer, which backpropagation needs."""
        _, stride, stem_taps, *_ = self.architecture
        layers, inputs = iter(self.layers), []

        def dense(values: Array, rectify: bool = False, dropout: float = 0) -> Array:
            layer = next(layers)
            inputs.append(values)
            values = values @ layer[:-1]
            _add_bias(values, layer[-1], 0.0 if rectify else -1e30)
            if rng and dropout:
                dice = rng.bit_generator.random_raw(values.size // 8 + 1).view(np.uint8)
                _drop(values.ravel(), dice, dropout)
            return values

        values = dense(_windows(frames, stride, stem_taps))
        for _ in range(self.architecture.blocks):
            inputs.append(values)
            mixed = np.empty_like(values)
            _depthwise(values, next(layers), mixed)
            change = dense(dense(mixed, rectify=True, dropout=dropout))
            values = np.add(change, values, out=change)
        embedded = dense(values, rectify=True).reshape(-1, self.architecture.embedding)
        return dense(embedded)[: len(frames)], inputs

    def backward(self, inputs: list[Array], errors: Array, dropout: float) -> list[Array]:
        """Return the gradient of each layer's output, given what `forward` gave and that of the logits."""
        stack, outputs = list(zip(self.layers, inputs, strict=True)), list[Array]()

        def dense(errors: Array, gain: float | None = None) -> Array:
            """Go back through a layer and, with a `gain`, through the rectifier that gave its input."""
            layer, values = stack.pop()
            outputs.append(errors)
            errors = errors @ layer[:-1].T
            if gain:
                _gate(errors.ravel(), values.ravel(), gain)
            return errors

        errors = np.pad(errors, [(0, len(inputs[-1]) - len(errors)), (0, 0)])
        errors = dense(dense(errors, 1.0).reshape(len(inputs[0]), -1))
        for _ in range(self.architecture.blocks):
            outputs.append(dense(dense(errors, 1 / (1 - dropout))))
            _depthwise_backward(outputs[-1], stack.pop()[0], errors := errors.copy())
        return [errors, *reversed(outputs)]

    def gradient(self, layer: int, values: Array, errors: Array) -> Array:
        """Return the gradient of a layer's matrix, given its input and the gradient of its output."""
        gradient = np.empty_like(self.layers[layer])
        if layer in range(1, len(self.layers) - 2, 3):
            _depthwise_gradient(errors, values, gradient[:-1])
        else:
            np.matmul(values.T, errors, out=gradient[:-1])
        _sum_rows(errors, gradient[-1])
        return gradient


def _windows(frames: Array, stride: int, taps: int) -> Array:
    """Return the frames of each step and its neighbours side by side. Beyond the ends they are zero."""
    before = taps // 2 * stride
    padded = np.zeros((len(frames) + 2 * before + -len(frames) % stride, frames.shape[1]), np.float32)
    padded[before : before + len(frames)] = frames
    windows = np.lib.stride_tricks.sliding_window_view(padded.ravel(), taps * stride * frames.shape[1])
    return windows[:: stride * frames.shape[1]].copy()


@kernel
def _add_bias(values: NDArray, bias: NDArray, least: float) -> None:
    for t in range(len(values)):
        for i in range(len(bias)):
            values[t, i] = max(values[t, i] + bias[i], np.float32(least))


@kernel
def _sum_rows(values: NDArray, out: NDArray) -> None:
    for i in range(len(out)):
        out[i] = 0
    for t in range(len(values)):
        for i in range(len(out)):
            out[i] += values[t, i]


@kernel
def _drop(values: NDArray, dice: NDArray, share: float) -> None:
    least, gain = np.uint8(256 * share), np.float32(1 / (1 - share))
    for i in range(len(values)):
        values[i] *= gain if dice[i] >= least else np.float32(0)


@kernel
def _gate(errors: NDArray, values: NDArray, gain: float) -> None:
    for i in range(len(errors)):
        errors[i] *= np.float32(gain) if values[i] > 0 else np.float32(0)


@kernel
def _depthwise(values: NDArray, layer: NDArray, out: NDArray) -> None:
    taps, width = len(layer) - 1, values.shape[1]
    for t in range(len(values)):
        for i in range(width):
            out[t, i] = layer[taps, i]
        for tap in range(max(taps // 2 - t, 0), min(taps, len(values) - t + taps // 2)):
            source, weights, row = values[t + tap - taps // 2], layer[tap], out[t]
            for i in range(width):
                row[i] += weights[i] * source[i]


@kernel
def _depthwise_backward(errors: NDArray, layer: NDArray, out: NDArray) -> None:
    """Add the gradient of the layer's input to `out`."""
    taps = len(layer) - 1
    for tap in range(taps):
        for t in range(max(taps // 2 - tap, 0), min(len(out), len(out) - tap + taps // 2)):
            weights, row, error = layer[tap], out[t + tap - taps // 2], errors[t]
            for i in range(len(row)):
                row[i] += error[i] * weights[i]


@kernel
def _depthwise_gradient(errors: NDArray, values: NDArray, out: NDArray) -> None:
    taps = len(out)
    for tap in range(taps):
        own = out[tap]
        for i in range(len(own)):
            own[i] = 0
        for t in range(max(taps // 2 - tap, 0), min(len(values), len(values) - tap + taps // 2)):
            source, error = values[t + tap - taps // 2], errors[t]
            for i in range(len(own)):
                own[i] += error[i] * source[i]
