"""Searches among packed binary patterns that pass over most of them, by keeping look-alikes together.

Exact trees do not pay for finding the best fit: with so many dimensions their bounds rule out too little, and
a scan takes under a nanosecond a pattern. So a large search is cut short at the most promising blocks.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn._compute.vectors import WORDS, aligned, full, load, ones, popcount, store

BLOCK = 128  # Patterns that are compared side by side, a word of each at a time.


def look_alike_order(patterns: NDArray[np.uint64], leaf: int) -> NDArray[np.int64]:
    """Order patterns as the leaves of a binary tree, each node of which splits its own into two kinds.

    Every aligned run of `leaf` patterns, times a power of two, is a node.
    """
    order, run = np.arange(len(patterns)), leaf << ((len(patterns) - 1) // leaf).bit_length()
    sides = np.empty_like(order)
    while run > leaf:
        _sides(patterns[order], run, sides)
        order, run = order[np.lexsort([sides, np.arange(len(order)) // run])], run // 2
    return order


class Blocks(NamedTuple):
    """Patterns in blocks of look-alikes.

    `words` is (blocks, words, BLOCK). `numbers` and `sizes`, (blocks, BLOCK), have each pattern's original
    index and ink. `centres` has the ink that a third or more of each block's patterns have.
    """

    words: NDArray[np.uint64]
    numbers: NDArray[np.int64]
    sizes: NDArray[np.float64]
    centres: NDArray[np.uint64]

    @classmethod
    def of(cls, patterns: NDArray[np.uint64], sizes: NDArray) -> Self:
        order = look_alike_order(patterns, BLOCK)
        numbers = np.pad(order, (0, -len(order) % BLOCK), "edge").reshape(-1, BLOCK)
        counts = (np.unpackbits(patterns[block].view(np.uint8), axis=1).sum(axis=0) for block in numbers)
        centres = np.packbits([3 * count >= BLOCK for count in counts], axis=1).view(np.uint64)
        words = aligned((len(numbers), patterns.shape[1], BLOCK), np.uint64)
        words[:] = patterns[numbers].mT
        return cls(words, numbers, sizes[numbers].astype(float), centres)

    def best(self, images: NDArray[np.uint64], most: int | None = None) -> NDArray[np.int64]:
        """Return each image's pattern of best fit, the first of equals, among all or the `most` likeliest."""
        count = len(self.words)
        searched = min(count, -(-most // BLOCK)) if most else count
        ink = np.bitwise_count(self.centres).sum(axis=1).clip(1).astype(np.float32)

        def part(span: slice) -> NDArray:
            some, chosen = images[span], np.ones((span.stop - span.start, count), bool)
            if searched < count:
                count_shared(some, self.centres, shared := np.empty(chosen.shape, np.float32))
                least_likely = np.argpartition(-(shared**2) / ink, searched, axis=1)[:, searched:]
                np.put_along_axis(chosen, least_likely, False, axis=1)
            inked, found = np.argsort(some == 0, axis=1, kind="stable"), np.empty(len(some), np.int64)
            _best_in_blocks(some, inked, np.count_nonzero(some, axis=1), *self[:3], chosen, found)
            return found

        return np.concatenate(list(parallel_map(part, spans(len(images), 512))))


@kernel
def shared_ink(images: NDArray, n: int, templates: NDArray, j: int) -> int:
    shared = 0
    for word in range(images.shape[1]):
        shared += ones(images[n, word] & templates[j, word])
    return shared


@kernel
def count_shared(images: NDArray, templates: NDArray, out: NDArray) -> None:
    for n in range(len(images)):
        for j in range(len(templates)):
            out[n, j] = shared_ink(images, n, templates, j)


@kernel
def _distance(bits: NDArray, n: int, j: int) -> int:
    distance = 0
    for word in range(bits.shape[1]):
        distance += ones(bits[n, word] ^ bits[j, word])
    return distance


@kernel
def _farthest(bits: NDArray, start: int, stop: int, j: int) -> int:
    farthest, greatest = start, -1
    for n in range(start, stop):
        distance = _distance(bits, n, j)
        if distance > greatest:
            farthest, greatest = n, distance
    return farthest


@kernel
def _sides(bits: NDArray, run: int, sides: NDArray) -> None:
    """Within each run of patterns, place them on the axis between two that are far apart."""
    for start in range(0, len(bits), run):
        stop = min(start + run, len(bits))
        one = _farthest(bits, start, stop, start)
        other = _farthest(bits, start, stop, one)
        for n in range(start, stop):
            sides[n] = _distance(bits, n, one) - _distance(bits, n, other)


@kernel
def _best_in_blocks(
    images: NDArray,
    inked: NDArray,
    lengths: NDArray,
    words: NDArray,
    numbers: NDArray,
    sizes: NDArray,
    chosen: NDArray,
    found: NDArray,
) -> None:
    """Search each block while it is in the cache. Image n has ink in the words `inked[n, :lengths[n]]`."""
    shared, best = np.empty(BLOCK, np.uint64), np.zeros(len(images)) - 1
    for block in range(len(words)):
        for n in range(len(images)):
            if not chosen[n, block]:
                continue
            for first in range(0, BLOCK, 4 * WORDS):
                a = b = c = d = full(np.uint64(0))
                for i in range(lengths[n]):
                    word = inked[n, np.uint64(i)]
                    ink = full(images[n, np.uint64(word)])
                    at = (block * images.shape[1] + word) * BLOCK + first
                    a = a + popcount(ink & load(words, at))
                    b = b + popcount(ink & load(words, at + WORDS))
                    c = c + popcount(ink & load(words, at + 2 * WORDS))
                    d = d + popcount(ink & load(words, at + 3 * WORDS))
                for k, counts in enumerate((a, b, c, d)):
                    store(shared, first + k * WORDS, counts)
            rivals, least = 0, best[n]
            for place in range(BLOCK):  # Most blocks have none, and this test needs no branch.
                rivals += float(shared[place]) ** 2 + 0.5 > least * sizes[block, place]
            for place in range(BLOCK if rivals else 0):
                fit = float(shared[place]) ** 2 / sizes[block, place]  # but for the image's own size
                if fit > best[n] or (fit == best[n] and numbers[block, place] < found[n]):
                    best[n], found[n] = fit, numbers[block, place]
