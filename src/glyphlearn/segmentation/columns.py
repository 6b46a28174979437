"""Split a page's chains into blocks of one column each, in reading order."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from glyphlearn.segmentation.chains import Chain, boxes_of

CELLS = 3  # To a letter's height, in the grid on which gutters are sought. The lengths below are in cells.
GUTTER = 3  # The least width.
COLUMN = 11 * CELLS  # The least width. The columns of a table of numbers are narrower.
BESIDE = 2.5 * CELLS  # The least height of text on both sides: over two lines.
EVIDENCE = 16 * CELLS**2  # That height times the width. Spaces that happen to line up make less.
APART = 3 * CELLS  # A lone line this far above or below the columns is a running head or foot.
TRIES = 60  # Of the tallest gaps. The rest are spaces between words.


def find_blocks(chains: list[Chain], size: float, right_to_left: bool) -> Iterator[list[Chain]]:
    """Cut along the tallest gutter, and again in what lies above, to each side of and below it."""
    boxes = (boxes_of(chains) * (CELLS / size)).round().astype(int)
    waiting = [np.arange(len(chains))]
    while waiting:
        block = waiting.pop()
        if not len(block):
            continue
        left, top, _, bottom = inside = boxes[:, block]
        if gutter := _find_gutter(inside):
            x, y0, y1 = gutter
            level = (top + bottom) / 2
            place = np.select([level < y0, level > y1, (left < x) != right_to_left], [0, 3, 1], 2)
            waiting += [block[place == part] for part in (3, 2, 1, 0)]
        else:
            yield [chains[index] for index in block]


def runs(flags: ArrayLike) -> NDArray[np.intp]:
    """Return the (n, 2) start and stop of each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _find_gutter(boxes: NDArray) -> tuple[int, int, int] | None:
    """Return an x within the tallest gutter, its top and its bottom."""
    grid = np.zeros((boxes[3].max() + 1, boxes[2].max() + 1), bool)
    for left, top, right, bottom in boxes.T.tolist():
        grid[top:bottom, left:right] = True
    free = cv2.dilate(grid.view(np.uint8), np.ones((1, GUTTER))) == 0
    xs, ys = np.nonzero(np.diff(free.T, prepend=False, append=False))
    xs, tops, bottoms = xs[::2], ys[::2], ys[1::2]
    before = np.logical_or.accumulate(grid, axis=1)
    after = np.logical_or.accumulate(grid[:, ::-1], axis=1)[:, ::-1]
    totals = np.pad(np.stack([before, after]).cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
    beside = (totals[:, bottoms, xs] - totals[:, tops, xs]).min(axis=0)
    # A wide gap is the same at many places, of which only the first is tried.
    blocked = np.pad((~free).cumsum(axis=0), ((1, 0), (0, 0)))
    same = (blocked[bottoms, xs - 1] == blocked[tops, xs - 1]) & ~free[tops - 1, xs - 1]
    beside[same & ~free[np.minimum(bottoms, len(grid) - 1), xs - 1]] = 0
    for gap in np.argsort(-beside, kind="stable")[:TRIES]:
        if beside[gap] < BESIDE:
            break
        x, (top, bottom) = int(xs[gap]), _without_heads(grid, int(tops[gap]), int(bottoms[gap]))
        if _parts_columns(grid[top:bottom], x):
            return x, top, bottom
    return None


def _without_heads(grid: NDArray[np.bool_], top: int, bottom: int) -> tuple[int, int]:
    lines = runs(grid[top:bottom].any(axis=1)) + top
    if len(lines) > 1:
        if lines[1, 0] - lines[0, 1] >= APART > np.ptp(lines[0]):
            top = int(lines[1, 0])
        if lines[-1, 0] - lines[-2, 1] >= APART > np.ptp(lines[-1]):
            bottom = int(lines[-2, 1])
    return top, bottom


def _parts_columns(grid: NDArray[np.bool_], x: int) -> bool:
    spans = runs(grid.any(axis=0))
    n_before = np.searchsorted(spans[:, 0], x)
    if not 0 < n_before < len(spans):
        return False
    (a, b), (c, d) = spans[n_before - 1 : n_before + 1]
    # Only rows that fill half of the column count, so one long entry does not make prose of a table.
    height = min(np.count_nonzero(side.sum(axis=1) >= COLUMN / 2) for side in (grid[:, a:b], grid[:, c:d]))
    return bool(min(b - a, d - c) >= COLUMN and height >= BESIDE and height * (c - b) >= EVIDENCE)
