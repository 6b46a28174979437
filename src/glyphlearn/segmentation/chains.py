"""Link letters that stand side by side into chains, by run-length smoothing of their cores."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.components import Components

# In usual letter heights:
LETTER = 0.62, 2.1  # Less is a mark. More is a large letter, or letters of two lines that touch.
LARGEST = 12  # More is a picture or a border.
REACH = 0.6  # To either side: it bridges most spaces between words.
CORE = 0.18  # Of a letter's own height, above and below its middle: neighbours share it, lines do not.
USUAL_PITCH = 2.8  # From one line of print to the next, at most.
PITCHES = 12  # The fewest that tell a page's own.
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

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def level(self) -> float:
        return (self.ends[0] + self.ends[1]) / 2


def find_chains(
    components: Components, size: float, usable: NDArray[np.bool_]
) -> tuple[list[Chain], NDArray[np.intp]]:
    """Return the chains of the `usable` components, and the tall ones that lines pass through or begin at."""
    low, high = (size * limit for limit in LETTER)
    heights = components.body * usable
    chains = chain_letters(components, np.flatnonzero((heights >= low) & (heights <= high)), size)
    tall = np.flatnonzero((heights > high) & (components.height <= LARGEST * size))
    shared = _crossed(components, tall, [chain for chain in chains if chain.width > 2 * size], size)
    chains += chain_letters(components, tall[~shared], size)
    return _without_marks(chains), tall[shared]


def boxes_of(chains: list[Chain]) -> NDArray[np.int64]:
    """Return the (4, n) lefts, tops, rights and bottoms."""
    return np.array([chain[1:5] for chain in chains], np.int64).reshape(-1, 4).T


def spacing_of(chains: list[Chain], size: float) -> float:
    """Return the letter height or, if the lines lie far apart as handwriting's do, a length to match."""
    long = sorted(chains, key=lambda chain: -chain.width)[: 10 * PITCHES]
    (left, _, right, _), level = boxes_of(long), np.array([chain.level for chain in long])
    drops = level - level[:, None]
    pitches = np.where((left < right[:, None]) & (right > left[:, None]) & (drops > size), drops, np.inf)
    pitches = pitches.min(axis=1, initial=np.inf)
    if np.isfinite(pitches).sum() < PITCHES:
        return size
    return float(np.clip(np.quantile(pitches[np.isfinite(pitches)], 0.4) / USUAL_PITCH, size, 2 * size))


def link(boxes: NDArray) -> NDArray[np.intp]:
    """Number (4, n) boxes from 0, so that those which overlap or touch, even through others, are alike."""
    boxes = np.floor(boxes - np.tile(boxes[:2].min(axis=1), 2)[:, None]).astype(int)
    boxes[2:] = np.maximum(boxes[2:], boxes[:2] + 1)
    canvas = np.zeros((boxes[3].max(), boxes[2].max()), np.uint8)
    for left, top, right, bottom in boxes.T.tolist():
        canvas[top:bottom, left:right] = 1
    return cv2.connectedComponents(canvas, connectivity=4)[1][boxes[1], boxes[0]].astype(np.intp) - 1


def cores_of(components: Components, letters: NDArray[np.intp], reach: NDArray | float) -> NDArray:
    """Return the (4, n) boxes of the letters' cores, widened by `reach` pixels on each side."""
    middle, half = components.middle[letters], CORE * components.body[letters]
    left, right = components.left[letters] - reach, components.right[letters] + reach
    return np.stack([left, middle - half, right, middle + half + 0.5])


def chain_letters(components: Components, letters: NDArray[np.intp], size: float) -> list[Chain]:
    if not len(letters):
        return []
    letters = letters[np.argsort(components.left[letters])]
    height = components.body[letters]
    chains = link(cores_of(components, letters, REACH * np.maximum(size, height / 1.5)))
    members: dict[int, list[list[Any]]] = {}
    columns = letters, *components.boxes[:, letters], height, components.middle[letters]
    for chain, *letter in zip(*(column.tolist() for column in (chains, *columns)), strict=True):
        members.setdefault(chain, []).append(letter)
    return [_as_chain(*zip(*chain, strict=True)) for chain in members.values()]


def _as_chain(*columns: tuple[Any, ...]) -> Chain:
    components, lefts, tops, rights, bottoms, heights, middles = columns
    count = min(END, len(components))
    ends = sum(middles[:END]) / count, sum(middles[-END:]) / count
    size = sorted(heights)[len(heights) // 2]
    return Chain(np.array(components), lefts[0], min(tops), max(rights), max(bottoms), size, ends)


def _crossed(
    components: Components, tall: NDArray[np.intp], chains: list[Chain], size: float
) -> NDArray[np.bool_]:
    """Return which tall components have chains of ordinary letters just beside them; several, if huge."""
    left, _, right, _ = boxes_of(chains)
    level = np.array([chain.level for chain in chains])
    return np.array(
        [
            np.sum((left < x1 + 2 * size) & (right > x0 - 2 * size) & (level > y0) & (level < y1))
            > 2 * (y1 - y0 >= 7 * size)
            for x0, y0, x1, y1 in components.boxes.T[tall]
        ],
        bool,
    )


def _without_marks(chains: list[Chain]) -> list[Chain]:
    """Drop accents, commas and broken-off tails: as high as a letter, but close by a larger chain."""
    left, top, right, bottom = boxes_of(chains)
    sizes = np.array([chain.size for chain in chains])

    def is_mark(chain: Chain) -> bool:
        if chain.width > 2.5 * chain.size:
            return False
        level, slack = chain.ends[0], 0.3 * sizes
        larger = (sizes > 1.25 * chain.size) | (right - left > 3 * chain.width)
        over = (left - slack < chain.right) & (right + slack > chain.left)
        return bool((larger & over & (level > top - slack) & (level < bottom + slack)).any())

    return [chain for chain in chains if not is_mark(chain)]
