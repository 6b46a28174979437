"""The search for the nearest prototype, which the map, the quantisers and the gas share.

Samples and prototypes are C-contiguous float32 rows of one length. Distances are squared.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from glyphlearn.compute.kernels import kernel
from glyphlearn.compute.threads import in_order, spans

TURN = 20_000_000  # pairs of numbers that a kernel compares before it returns: some milliseconds
FAR = np.float32(3e38)  # beyond any distance


@kernel
def measure(sample: NDArray, prototypes: NDArray, out: NDArray) -> None:
    """The distance to each prototype. Four at a time share the loads of the sample."""
    last = len(prototypes) - 1
    for i in range(0, len(prototypes), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a = b = c = d = np.float32(0)
        for f in range(len(sample)):
            x = sample[f]
            p, q, r, s = (
                x - prototypes[i, f],
                x - prototypes[j, f],
                x - prototypes[k, f],
                x - prototypes[m, f],
            )
            a, b, c, d = a + p * p, b + q * q, c + r * r, d + s * s
        out[m], out[k], out[j], out[i] = d, c, b, a


@kernel
def least(distances: NDArray, but: int) -> int:
    """Where the first of the least distances is, not counting the place `but`."""
    best, shortest = int(but == 0 and len(distances) > 1), FAR
    for i in range(len(distances)):
        if distances[i] < shortest and i != but:
            best, shortest = i, distances[i]
    return best


@kernel
def pull(prototype: NDArray, sample: NDArray, share: float) -> None:
    """Move a prototype this share of the way to a sample, or with a negative share away from it."""
    step = np.float32(share)
    for f in range(len(sample)):
        prototype[f] += step * (sample[f] - prototype[f])


@kernel
def _measure_all(samples: NDArray, prototypes: NDArray, out: NDArray) -> None:
    some = max(4, 2**16 // prototypes.shape[1] // 4 * 4)  # a cache's worth
    for first in range(0, len(prototypes), some):
        for n in range(len(samples)):
            measure(samples[n], prototypes[first : first + some], out[n, first : first + some])


def turns(count: int, cost: int) -> list[slice]:
    """`count` steps that each compare `cost` pairs of numbers, in spans that leave room for Ctrl-C."""
    return spans(count, max(1, TURN // (cost + 1000)))


def search(samples: NDArray, prototypes: NDArray, reduce: Callable[[NDArray], NDArray]) -> NDArray:
    """What `reduce` makes of the samples' distances to the prototypes, (n, prototypes), a span at a time."""
    samples, prototypes = (np.require(rows, np.float32, ["C", "W"]) for rows in (samples, prototypes))
    if samples.shape[1] != prototypes.shape[1]:
        raise ValueError(f"expected {prototypes.shape[1]} features, not {samples.shape[1]}")

    def part(span: slice) -> NDArray:
        distances = np.empty((span.stop - span.start, len(prototypes)), np.float32)
        _measure_all(samples[span], prototypes, distances)
        return reduce(distances)

    cost = len(prototypes) * (prototypes.shape[1] + 16)
    return np.concatenate(list(in_order(part, turns(len(samples), cost) or [slice(0, 0)])))


def nearest(samples: NDArray, prototypes: NDArray) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Each sample's nearest prototype, and the distance to it."""
    found = search(samples, prototypes, lambda apart: np.column_stack([apart.argmin(1), apart.min(1)]))
    return found[:, 0].astype(np.int64), found[:, 1].astype(np.float32)


def least_by_class(distances: NDArray, labels: NDArray, classes: int) -> NDArray:
    """From distances to labelled things, (n, things), the least to each class; FAR if it has none."""
    order = np.argsort(labels, kind="stable")
    present, starts = np.unique(labels[order], return_index=True)
    out = np.full((len(distances), classes), FAR)
    out[:, present] = np.minimum.reduceat(distances[:, order], starts, axis=1)
    return out


def presentations(count: int, steps: int, most: int, rng: np.random.Generator) -> Iterator[NDArray]:
    """Which of `count` samples each step gets, at most `most` steps at a time. Each pass is shuffled anew."""
    while steps > 0:
        passes = np.tile(np.arange(count), (max(1, most // count), 1))
        order = rng.permuted(passes, axis=1).ravel()[:steps]
        yield from (order[span] for span in spans(len(order), most))
        steps -= len(order)
