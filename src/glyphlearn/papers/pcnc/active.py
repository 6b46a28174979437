"""Sparse codes as lists of their set bits, the "active neurons" of the permutation-coding paper."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.vectors import lowest_one, ones

AHEAD = 4  # places written for a word whether or not it has that many, as a wrong branch costs more


@kernel
def room_for_ones(words: int) -> tuple[NDArray, NDArray]:
    """Allocate the two arrays that `list_ones` writes to, for a code of so many words."""
    return np.empty(64 * words + AHEAD, np.uint32), np.empty(words + 1, np.uint32)


@kernel
def list_ones(words: NDArray, places: NDArray, filled: NDArray) -> int:
    """Write the places of the set bits to `places`, in order, and return how many there are."""
    used = found = np.uint64(0)
    for i in range(len(words)):
        filled[used] = i
        used += np.uint64(words[i] != 0)
    for i in range(used):
        word, first = words[filled[i]], filled[i] * 64
        at, found = found, found + np.uint64(ones(word))
        while at < found:
            for _ in range(AHEAD):
                places[at] = first + lowest_one(word)
                word &= word - np.uint64(1)
                at += np.uint64(1)
    return np.int64(found)  # type: ignore[return-value]


def active(codes: NDArray[np.uint64]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Return the CSR indices and row pointers of the set bits of (n, words) packed codes."""
    starts = np.r_[0, np.bitwise_count(codes).sum(axis=1, dtype=np.int64).cumsum()]
    listed, (places, filled) = np.empty(starts[-1], np.int32), room_for_ones(codes.shape[1])
    for code, start, stop in zip(codes, starts, starts[1:], strict=False):
        listed[start:stop] = places[: list_ones(code, places, filled)]
    return listed, starts
