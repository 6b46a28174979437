"""Binary feature vectors ("codes"), packed in 64-bit words, and the similarities between them."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.vectors import WORDS, full, load, ones, popcount, store, total, where

LEVELS = 16  # bits that tell how often a descriptor fired
SKETCH_WORDS = 16
BLOCK = 64  # codes that stay in the cache while all the others pass


def cosines(codes: NDArray[np.uint64], others: NDArray[np.uint64], lengths: NDArray | None = None) -> NDArray:
    """Return the (codes, others) cosine similarities. `lengths` are the others' norms, if known."""
    shared = np.empty((len(codes), len(others)), np.float32)
    _count_shared(codes, others, codes is others, shared)
    shared /= length(codes)[:, None]
    shared /= length(others) if lengths is None else lengths
    return shared


def length(codes: NDArray[np.uint64]) -> NDArray[np.float32]:
    """Return each code's Euclidean norm. No view gives an empty code."""
    return np.sqrt(np.bitwise_count(codes).sum(axis=1, dtype=np.int32), dtype=np.float32)


@kernel
def _count_shared(codes: NDArray, others: NDArray, symmetric: bool, shared: NDArray) -> None:
    """Count the bits that each pair shares. Four others at a time meet a block of codes, two by two."""
    words, last, last_other = codes.shape[1], len(codes) - 1, len(others) - 1
    for first in range(0, len(codes), BLOCK):
        for j in range(first if symmetric else 0, len(others), 4):
            k, m, n = min(j + 1, last_other), min(j + 2, last_other), min(j + 3, last_other)
            for h in range(first, min(first + BLOCK, len(codes)), 2):
                i = min(h + 1, last)
                hj = hk = hm = hn = ij = ik = im = in_ = full(np.uint64(0))
                for at in range(0, words, WORDS):
                    a, b = load(codes, h * words + at), load(codes, i * words + at)
                    c, d = load(others, j * words + at), load(others, k * words + at)
                    e, f = load(others, m * words + at), load(others, n * words + at)
                    hj, hk = hj + popcount(a & c), hk + popcount(a & d)
                    hm, hn = hm + popcount(a & e), hn + popcount(a & f)
                    ij, ik = ij + popcount(b & c), ik + popcount(b & d)
                    im, in_ = im + popcount(b & e), in_ + popcount(b & f)
                shared[h, j], shared[h, k] = total(hj), total(hk)
                shared[h, m], shared[h, n] = total(hm), total(hn)
                shared[i, j], shared[i, k] = total(ij), total(ik)
                shared[i, m], shared[i, n] = total(im), total(in_)
            for other in range(j, n + 1 if symmetric else j):
                for h in range(first, min(first + BLOCK, len(codes))):
                    shared[other, h] = shared[h, other]


def tally(fired: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Turn where each descriptor fired, (n, places, words), into a thermometer code of how often.

    A code has up to LEVELS bits set. It grows with the square root of the count, so that rare descriptors
    matter too.
    """
    count, places, words = fired.shape
    counts = np.empty((count, 1, words * 64), np.int16)
    _count_places(fired.view(np.uint32), counts)
    steps = (((np.arange(LEVELS) + 0.5) / LEVELS) ** 2 * places).astype(np.int16)
    return np.packbits((counts > steps[:, None]).reshape(count, -1), axis=1).view(np.uint64)


@kernel
def _count_places(fired: NDArray, counts: NDArray) -> None:
    one, parts = full(np.int16(1)), fired.shape[2]
    for n in range(len(fired)):
        for part in range(parts):
            sums = full(np.int16(0))
            for place in range(fired.shape[1]):
                sums = sums + where(fired[n, place, part], one)
            store(counts, (n * parts + part) * 32, sums)


def sketch(codes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Subsample each code to SKETCH_WORDS words, keeping each descriptor in one of its places."""
    parts = codes.reshape(len(codes), -1, SKETCH_WORDS)
    return np.bitwise_or.reduce(parts & _sieve(parts.shape[1]), axis=1)


@cache
def _sieve(parts: int) -> NDArray[np.uint64]:
    kept = np.arange(SKETCH_WORDS * 64) % parts == np.arange(parts)[:, None]
    return np.packbits(kept, axis=1).view(np.uint64)


def nearest_sketches(
    sketches: NDArray, table: NDArray, starts: NDArray, stops: NDArray
) -> tuple[NDArray, NDArray]:
    """Return each sketch's nearest `table` column in its range, by Hamming distance, and Dice score."""
    found = np.empty(len(sketches), np.int64)
    _nearest_columns(sketches, table, starts, stops, np.argsort(starts), found)
    others = table[:, found].T
    apart, together = (np.bitwise_count(bits).sum(axis=1) for bits in (sketches ^ others, sketches & others))
    return found, (2 * together + 1) / (2 * together + apart + 1)


@kernel
def _nearest_columns(
    sketches: NDArray, table: NDArray, starts: NDArray, stops: NDArray, order: NDArray, found: NDArray
) -> None:
    for n in order:  # those with one range together, while it is in the cache
        least = 1 << 62
        for i in range(stops[n] - starts[n]):
            apart, column = 0, np.uint64(starts[n] + i)
            for word in range(SKETCH_WORDS):
                apart += ones(sketches[n, word] ^ table[word, column])
            least = min(least, apart << 32 | i)
        found[n] = starts[n] + (least & 0xFFFFFFFF)
