"""Link letters that stand side by side into chains, by run-length smoothing of their cores."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.components import Components

# In usual letter heights:
LETTER = 0.62, 2.1  # Less is a mark. More is a large letter, or letters of two lines that touch.
LARGEST = 12  # More is a picture or a border.
REACH = 0.6  # To either side. Twice this is less than a gutter.
CORE = 0.18  # Of a letter's own height, above and below its middle: neighbours share it, lines do not.
END = 4  # Letters that tell where an end of a chain lies, as it may slope.


class Chain(NamedTuple):
    """Letters with no wide gap between them: a word or, in tight print, a whole line."""

    components: NDArray[np.intp]
    left: int
    top: int
    right: int
    bottom: int
    size: float
    """The usual height of its letters."""
    ends: tuple[float, float]
    """The level of its middle at the left and at the right."""


def find_chains(components: Components, size: float) -> tuple[list[Chain], NDArray[np.intp]]:
    """Return the chains, and the tall pieces that belong to the lines which pass through them."""
    low, high = (size * limit for limit in LETTER)
    chains = _chain(
        components, np.flatnonzero((components.height >= low) & (components.height <= high)), size
    )
    tall = np.flatnonzero((components.height > high) & (components.height <= LARGEST * size))
    shared = _crossed(
        components, tall, [chain for chain in chains if chain.right - chain.left > 2 * size], size
    )
    chains += _chain(components, tall[~shared], size)
    return _without_marks(chains), tall[shared]


def boxes_of(chains: list[Chain]) -> NDArray[np.int64]:
    """Return the (4, n) lefts, tops, rights and bottoms."""
    return np.array([chain[1:5] for chain in chains], np.int64).reshape(-1, 4).T


def _chain(components: Components, letters: NDArray[np.intp], size: float) -> list[Chain]:
    if not len(letters):
        return []
    letters = letters[np.argsort(components.left[letters])]
    left, right, middle = components.left[letters], components.right[letters], components.middle[letters]
    height = components.height[letters]
    reach = REACH * np.maximum(size, height / 1.5)
    cores = np.stack([left - reach, middle - CORE * height, right + reach, middle + CORE * height + 0.5])
    canvas = np.zeros(components.labels.shape, np.uint8)
    for x0, y0, x1, y1 in cores.clip(0).astype(int).T.tolist():
        canvas[y0 : max(y1, y0 + 1), x0:x1] = 1
    chains = cv2.connectedComponents(canvas, connectivity=4)[1][cores[1].astype(int), left]
    members: dict[int, list[tuple[int, ...]]] = {}
    table = np.stack([letters, left, components.top[letters], right, components.bottom[letters], height])
    for chain, letter in zip(chains.tolist(), table.T.tolist(), strict=True):
        members.setdefault(chain, []).append(letter)
    return [_as_chain(*zip(*chain, strict=True)) for chain in members.values()]


def _as_chain(*columns: tuple[int, ...]) -> Chain:
    components, lefts, tops, rights, bottoms, heights = columns
    twice_n = 2 * min(END, len(components))
    ends = sum(tops[:END] + bottoms[:END]) / twice_n, sum(tops[-END:] + bottoms[-END:]) / twice_n
    size = sorted(heights)[len(heights) // 2]
    return Chain(np.array(components), lefts[0], min(tops), max(rights), max(bottoms), size, ends)


def _crossed(
    components: Components, tall: NDArray[np.intp], chains: list[Chain], size: float
) -> NDArray[np.bool_]:
    """Return which tall components have a chain of ordinary letters just beside them."""
    left, _, right, _ = boxes_of(chains)
    level = np.array([sum(chain.ends) / 2 for chain in chains])
    boxes = np.stack([components.left, components.top, components.right, components.bottom]).T[tall]
    near = (
        (left < x1 + 2 * size) & (right > x0 - 2 * size) & (level > y0) & (level < y1) & (y1 - y0 < 7 * size)
        for x0, y0, x1, y1 in boxes
    )
    return np.array([beside.any() for beside in near], bool)


def _without_marks(chains: list[Chain]) -> list[Chain]:
    """Drop accents, commas and broken-off tails: as high as a letter, but close by a larger chain."""
    left, top, right, bottom = boxes_of(chains)
    sizes = np.array([chain.size for chain in chains])

    def is_mark(chain: Chain) -> bool:
        if chain.right - chain.left > 2.5 * chain.size:
            return False
        level, slack = chain.ends[0], 0.3 * sizes
        larger = (sizes > 1.25 * chain.size) | (right - left > 3 * (chain.right - chain.left))
        over = (left - slack < chain.right) & (right + slack > chain.left)
        return bool((larger & over & (level > top - slack) & (level < bottom + slack)).any())

    return [chain for chain in chains if not is_mark(chain)]
