"""Link letters that stand side by side into chains, by run-length smoothing of their cores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.components import Components
from glyphlearn.segmentation.scans import touching_groups

# In usual letter heights:
LETTER = 0.62, 2.1  # Less is a mark. More is a large letter, or letters of two lines that touch.
LARGEST = 12  # More is a picture or a border.
REACH = 0.6  # To either side: it bridges most spaces between words.
CORE = 0.18  # Of a letter's own height, above and below its middle: neighbours share it, lines do not.
HEADING = 1.5  # The least height of large type.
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


def in_headings(tall: NDArray[np.intp], components: Components, chains: list[Chain], size: float) -> NDArray:
    """Return the (4, n) boxes of the `tall` components that stand among the other letters of large type."""
    large = [chain for chain in chains if chain.size > HEADING * size]
    return components.boxes[:, tall[_crossed(components, tall, large, size)]]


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
    boxes = (boxes - boxes[:2].min(axis=1)[[0, 1, 0, 1], None]).astype(np.int64)
    boxes[2:] = np.maximum(boxes[2:], boxes[:2] + 1)
    order, groups = np.lexsort(boxes[:2]), np.empty(boxes.shape[1], np.intp)
    groups[order] = touching_groups(np.ascontiguousarray(boxes[:, order]))
    return groups


def cores_of(components: Components, letters: NDArray[np.intp], reach: NDArray | float) -> NDArray:
    """Return the (4, n) boxes of the letters' cores, widened by `reach` pixels on each side."""
    middle, half = components.middle[letters], CORE * components.body[letters]
    left, right = components.left[letters] - reach, components.right[letters] + reach
    return np.stack([left, middle - half, right, middle + half + 0.5])


def chain_letters(components: Components, letters: NDArray[np.intp], size: float) -> list[Chain]:
    if not len(letters):
        return []
    chains = link(cores_of(components, letters, REACH * np.maximum(size, components.body[letters] / 1.5)))
    order = np.lexsort((components.left[letters], chains))
    letters, chains = letters[order], chains[order]
    starts = np.flatnonzero(np.diff(chains, prepend=-1))
    stops = np.r_[starts[1:], len(letters)]
    boxes, sums = components.boxes[:, letters], np.r_[0, components.middle[letters].cumsum()]
    corners = *np.minimum.reduceat(boxes[:2], starts, axis=1), *np.maximum.reduceat(boxes[2:], starts, axis=1)
    sizes = components.body[letters[np.lexsort((components.body[letters], chains))]][(starts + stops) // 2]
    count = np.minimum(stops - starts, END)
    ends = (sums[starts + count] - sums[starts]) / count, (sums[stops] - sums[stops - count]) / count
    columns = (column.tolist() for column in (starts, stops, *corners, sizes, *ends))
    return [
        Chain(letters[start:stop], left, top, right, bottom, size, (first, last))
        for start, stop, left, top, right, bottom, size, first, last in zip(*columns, strict=True)
    ]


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
    levels, widths, slack = np.array([chain.ends[0] for chain in chains]), right - left, 0.3 * sizes
    is_mark = widths <= 2.5 * sizes
    for short in np.array_split(np.flatnonzero(is_mark)[:, None], len(chains) // 200 + 1):
        larger = (sizes > 1.25 * sizes[short]) | (widths > 3 * widths[short])
        over = (left - slack < right[short]) & (right + slack > left[short])
        level = (levels[short] > top - slack) & (levels[short] < bottom + slack)
        is_mark[short[:, 0]] = (larger & over & level).any(axis=1)
    return [chain for chain, dropped in zip(chains, is_mark.tolist(), strict=True) if not dropped]
