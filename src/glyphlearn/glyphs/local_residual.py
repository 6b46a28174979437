"""Measure how far a code departs from the nearest taught example in one place.

A stroke more or less, as between E and F, hardly lowers the cosine of two codes: wear lowers it as much. But
wear is spread over the glyph, and a stroke is not.
"""

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.vectors import ones

NEIGHBOURS = 8  # of the example's augmented copies, which between them allow for small shifts
FLOOR = 0.06  # the share of the fullest window's bits that noise or a move by a pixel changes
LEAST_PEAK = 1.2  # is always let pass: worn print stays under 1, and a stroke more or less gives about 2
COST = 3.0  # in similarity, of each unit by which a peak is higher than is let pass
PASSED = 0.95  # the share of left-out examples whose peaks are let pass, as writing differs in places anyway


def allowed_peak(left_out: NDArray) -> float:
    """Return the highest peak that costs nothing, given those of left-out examples. There may be none."""
    return max(float(np.quantile(left_out, PASSED)) if len(left_out) else 0, LEAST_PEAK)


def peaks(codes: NDArray, taught: NDArray, cosines: NDArray, copies: int, windows: int) -> NDArray:
    """Return how far each code's worst window stands out, in units of its median window's residual.

    `taught` has `copies` rows for each example, and `cosines` are the codes' with them. A code is made of
    `windows` equal parts.
    """
    rows = cosines.argmax(axis=1)[:, None] // copies * copies + np.arange(copies)
    order = np.argsort(-np.take_along_axis(cosines, rows, axis=1), axis=1, kind="stable")
    counts = np.empty((3, len(codes), windows), np.float32)
    _count(codes, taught, rows[:, :1] + order[:, :NEIGHBOURS], counts)
    extra, missing, own = counts
    worst = (counts[:2].max(axis=2) - counts[:2].mean(axis=2)).max(axis=0)
    return worst / (np.sort(extra + missing, axis=1)[:, windows // 2] + FLOOR * own.max(axis=1) + 1)


@kernel
def _count(codes: NDArray, taught: NDArray, neighbours: NDArray, counts: NDArray) -> None:
    """Count each window's bits that no neighbour has, those that it lacks and all have, and all its own."""
    words = codes.shape[1] // counts.shape[2]
    some, every = np.empty(codes.shape[1], np.uint64), np.empty(codes.shape[1], np.uint64)
    for n in range(len(codes)):
        for word in range(len(some)):
            some[word] = every[word] = taught[neighbours[n, 0], word]
        for row in neighbours[n]:
            for word in range(len(some)):
                some[word] |= taught[row, word]
                every[word] &= taught[row, word]
        for window in range(counts.shape[2]):
            extra = missing = own = 0
            for i in range(words):
                at = np.uint64(window * words + i)
                extra += ones(codes[n, at] & ~some[at])
                missing += ones(every[at] & ~codes[n, at])
                own += ones(codes[n, at])
            counts[0, n, window], counts[1, n, window], counts[2, n, window] = extra, missing, own
