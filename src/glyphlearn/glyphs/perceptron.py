"""Kernels of a multi-class margin perceptron with 16-bit weights, on packed binary codes."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.vectors import aligned, full, load, store, total, where

LANES = 32  # weights in a vector
RUN = 16  # vectors summed in 16 bits before widening; every code is a whole number of runs
LIMIT = 2**15 // RUN - 1  # the largest weight that cannot overflow a run


def as_weights(values: NDArray) -> NDArray[np.int16]:
    """Round (classes, bits) values to aligned 16-bit weights, clipped so that sums cannot overflow."""
    weights = aligned(values.shape, np.int16)
    weights[:] = np.clip(np.rint(values), -LIMIT, LIMIT)
    return weights


def sums(codes: NDArray[np.uint64], weights: NDArray[np.int16]) -> NDArray[np.int64]:
    """Return the (n, classes) dot products of the codes with each class's weights."""
    out = np.empty((len(codes), len(weights)), np.int64)
    _sums(codes.view(np.uint32), weights, out)
    return out


def learn(codes: NDArray[np.uint64], classes: NDArray, weights: NDArray, margin: float, step: int) -> NDArray:
    """Train on each code in turn, and return how far its class led, in margins, beforehand.

    Where that is under 1, the class gains at the code's set bits and its strongest rival loses: `step` for
    an error, and less for a near miss.
    """
    leads, scores = np.empty(len(codes)), np.empty((1, len(weights)), np.int64)
    _learn(codes.view(np.uint32), classes, weights, margin, step, scores, leads)
    np.clip(weights, -LIMIT, LIMIT, out=weights)
    return leads


@kernel
def _sums(codes: NDArray, weights: NDArray, out: NDArray) -> None:
    """Sum for two classes at a time, which share the work of unpacking the bits."""
    parts, last = codes.shape[1], len(weights) - 1
    for n in range(len(codes)):
        for label in range(0, len(weights), 2):
            other, first, second = min(label + 1, last), 0, 0
            for start in range(0, parts, RUN):
                a = b = full(np.int16(0))
                for i in range(RUN):
                    bits = codes[n, np.uint64(start + i)]
                    a = a + where(bits, load(weights, (label * parts + start + i) * LANES))
                    b = b + where(bits, load(weights, (other * parts + start + i) * LANES))
                first, second = first + total(a), second + total(b)
            out[n, label], out[n, other] = first, second


@kernel
def _learn(
    codes: NDArray,
    classes: NDArray,
    weights: NDArray,
    margin: float,
    step: int,
    scores: NDArray,
    leads: NDArray,
) -> None:
    parts = codes.shape[1]
    for n in range(len(codes)):
        _sums(codes[n : n + 1], weights, scores)
        own = classes[n]
        rival = (own + 1) % len(weights)
        for label in range(len(weights)):
            if label != own and scores[0, label] > scores[0, rival]:
                rival = label
        leads[n] = (scores[0, own] - scores[0, rival]) / margin
        if leads[n] < 1:
            change = max(1, int(step * min(1 - leads[n], 1.0) + 0.5))
            up, down = full(np.int16(change)), full(np.int16(-change))
            for i in range(parts):
                a, b = (own * parts + i) * LANES, (rival * parts + i) * LANES
                store(weights, a, load(weights, a) + where(codes[n, i], up))
                store(weights, b, load(weights, b) + where(codes[n, i], down))
