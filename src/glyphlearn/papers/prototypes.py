"""The search for the nearest prototype, which the map, the quantisers and the gas share.

Samples and prototypes are C-contiguous float32 rows of one length. Distances are squared.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn._compute.vectors import BITS, aligned, full, load, real_total, store, where

LANES = BITS // 32
TURN = 20_000_000  # pairs of numbers that a kernel compares before it returns: some milliseconds
FAR = np.float32(3e38)  # beyond any distance


@kernel
def measure(sample: NDArray, prototypes: NDArray, out: NDArray) -> None:
    """Write the squared distance from a sample to each prototype to `out`."""
    size = len(sample)
    if size < LANES:
        for i in range(len(prototypes)):
            apart = np.float32(0)
            for f in range(size):
                apart += (sample[f] - prototypes[i, f]) ** 2
            out[i] = apart
        return
    # The last vector ends with the row, so it may overlap the one before: those lanes are left out.
    last = size - LANES
    fresh, end = np.uint16(0xFFFF << -size % LANES), load(sample, last)
    for i in range(0, len(prototypes), 2):  # two share each load of the sample
        j = min(i + 1, len(prototypes) - 1)
        p, q = end - load(prototypes, i * size + last), end - load(prototypes, j * size + last)
        first, second = where(fresh, p * p), where(fresh, q * q)
        for f in range(0, last, LANES):
            x = load(sample, f)
            p, q = x - load(prototypes, i * size + f), x - load(prototypes, j * size + f)
            first, second = first + p * p, second + q * q
        out[j], out[i] = real_total(second), real_total(first)


@kernel
def least(distances: NDArray) -> int:
    """Return the argmin of distances. Non-negative floats sort as their bits do, and integers vectorise."""
    bits, best = distances.view(np.uint32), np.uint64(2**64 - 1)
    for i in range(len(bits)):
        best = min(best, np.uint64(bits[i]) << np.uint64(32) | np.uint64(i))
    return np.int64(best & np.uint64(2**32 - 1))  # type: ignore[return-value]


@kernel
def pull(prototypes: NDArray, i: int, sample: NDArray, share: float) -> None:
    """Move prototype `i` this share of the way to a sample, or with a negative share away from it."""
    size, step = len(sample), np.float32(share)
    if size < LANES:
        for f in range(size):
            prototypes[i, f] += step * (sample[f] - prototypes[i, f])
        return
    last, steps = size - LANES, full(step)
    end = load(prototypes, i * size + last)  # before the vector that it overlaps is moved
    for f in range(0, last, LANES):
        old = load(prototypes, i * size + f)
        store(prototypes, i * size + f, old + steps * (load(sample, f) - old))
    store(prototypes, i * size + last, end + steps * (load(sample, last) - end))


@kernel
def _measure_all(samples: NDArray, prototypes: NDArray, out: NDArray) -> None:
    some = max(4, 2**16 // prototypes.shape[1] // 4 * 4)  # a cache's worth
    for first in range(0, len(prototypes), some):
        for n in range(len(samples)):
            measure(samples[n], prototypes[first : first + some], out[n, first : first + some])


def widened(rows: NDArray) -> NDArray[np.float32]:
    """Return a copy padded with zeros to whole SIMD vectors, which load twice as fast. Short rows stay."""
    size = rows.shape[1]
    wide = aligned((len(rows), size if size < LANES else -(-size // LANES) * LANES), np.float32)
    wide[:, :size], wide[:, size:] = rows, 0
    return wide


def turns(count: int, cost: int) -> list[slice]:
    """Split `count` steps, each of `cost` comparisons, into spans short enough for Ctrl-C to act between."""
    return spans(count, max(1, TURN // (cost + 1000)))


def search(samples: NDArray, prototypes: NDArray, reduce: Callable[[NDArray], NDArray]) -> NDArray:
    """Apply `reduce` to the (n, prototypes) squared distances, chunk by chunk, and join the results."""
    if samples.shape[1] != prototypes.shape[1]:
        raise ValueError(f"expected {prototypes.shape[1]} features, not {samples.shape[1]}")
    prototypes = widened(prototypes)

    def part(span: slice) -> NDArray:
        distances = np.empty((span.stop - span.start, len(prototypes)), np.float32)
        _measure_all(widened(samples[span]), prototypes, distances)
        return reduce(distances)

    cost = len(prototypes) * (prototypes.shape[1] + 16)
    return np.concatenate(list(parallel_map(part, turns(len(samples), cost) or [slice(0, 0)])))


def nearest(samples: NDArray, prototypes: NDArray) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Return each sample's nearest prototype, and the squared distance to it."""
    found = search(samples, prototypes, lambda apart: np.column_stack([apart.argmin(1), apart.min(1)]))
    return found[:, 0].astype(np.int64), found[:, 1].astype(np.float32)


def least_by_class(distances: NDArray, labels: NDArray, classes: int) -> NDArray:
    """Reduce (n, prototypes) distances to (n, classes) minima. A class with no prototype gets FAR."""
    order = np.argsort(labels, kind="stable")
    present, starts = np.unique(labels[order], return_index=True)
    out = np.full((len(distances), classes), FAR)
    out[:, present] = np.minimum.reduceat(distances[:, order], starts, axis=1)
    return out


def presentations(count: int, steps: int, most: int, rng: np.random.Generator) -> Iterator[NDArray]:
    """Yield the sample index for each of `steps`, in chunks of up to `most`. Each epoch is reshuffled."""
    while steps > 0:
        passes = np.tile(np.arange(count), (max(1, most // count), 1))
        order = rng.permuted(passes, axis=1).ravel()[:steps]
        yield from (order[span] for span in spans(len(order), most))
        steps -= len(order)
