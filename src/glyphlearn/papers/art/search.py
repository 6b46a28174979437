"""Searches among packed binary patterns that pass over most of them, by keeping look-alikes together.

Exact trees do not pay for finding the best fit: with so many dimensions their bounds rule out too little, and
a scan takes a few nanoseconds a pattern. So a large search is cut short at the most promising blocks.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn._compute.vectors import ones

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
        return cls(
            patterns[numbers].transpose(0, 2, 1).copy(), numbers, sizes[numbers].astype(float), centres
        )

    def best(self, images: NDArray[np.uint64], most: int | None = None) -> NDArray[np.int64]:
        """Return each image's pattern of best fit, the first of equals, among all or the `most` likeliest."""
        count = len(self.words)
        searched = min(count, -(-most // BLOCK)) if most else count
        ink = np.bitwise_count(self.centres).sum(axis=1).clip(1).astype(np.float32)

        def part(span: slice) -> NDArray:
            found = np.empty(span.stop - span.start, np.int64)
            chosen = np.broadcast_to(np.arange(count), (len(found), count))
            if searched < count:
                count_shared(images[span], self.centres, shared := np.empty(chosen.shape, np.float32))
                chosen = np.argpartition(-(shared**2) / ink, searched, axis=1)[:, :searched]
            _best_in_blocks(images[span], self.words, self.numbers, self.sizes, chosen.copy(), found)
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
    images: NDArray, words: NDArray, numbers: NDArray, sizes: NDArray, chosen: NDArray, found: NDArray
) -> None:
    shared = np.empty(words.shape[2], np.int64)
    for n in range(len(images)):
        best = -1.0
        for block in chosen[n]:
            shared[:] = 0
            for word in range(images.shape[1]):
                ink = images[n, word]
                if ink:
                    for place in range(len(shared)):
                        shared[place] += ones(ink & words[block, word, place])
            rivals = 0
            for place in range(len(shared)):  # Most blocks have none, and this test needs no branch.
                rivals += shared[place] ** 2 + 0.5 > best * sizes[block, place]
            for place in range(len(shared) if rivals else 0):
                fit = shared[place] ** 2 / sizes[block, place]  # But for the image's size, the same for all.
                if fit > best or (fit == best and numbers[block, place] < found[n]):
                    best, found[n] = fit, numbers[block, place]
