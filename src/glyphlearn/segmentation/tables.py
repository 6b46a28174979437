"""Take apart a ruled table whose cells wrap, so that it is read row by row and not as columns of text."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.chains import Chain, boxes_of, chain_letters
from glyphlearn.segmentation.components import RULE, Components, level_runs, outer_boxes

# In letter heights:
ALIGNED = 2  # By which the ends of a table's rules may differ.
TALLEST = 24  # A row. Rules that lie further apart have paragraphs between them.
GUTTER = 1.2  # The least blank between two columns, all the way down.
WRAPPED = 1.5  # Between the first and the last line of a cell.

ROWS = 3  # The fewest. A heading's rules enclose one or two.


class Table(NamedTuple):
    """The chains `above` a table, those of each of its `cells` in reading order, and those `below` it.

    A row of one line is a single cell.
    """

    above: list[Chain]
    cells: list[list[Chain]]
    below: list[Chain]


def find_table(
    chains: list[Chain], components: Components, rules: Bytes, size: float, right_to_left: bool
) -> Table | None:
    """Return the uppermost such table that has no text beside it."""
    (lefts, _, rights, _), levels = boxes_of(chains), np.array([chain.level for chain in chains])
    for left, right, ys in _rulings(rules, size):
        rows = np.searchsorted(ys, levels)
        inside = (rows > 0) & (rows < len(ys))
        filled = np.unique(rows[inside]).tolist()
        if len(filled) < ROWS or lefts[inside].min() < left - size or rights[inside].max() > right + size:
            continue
        wraps = {row: np.ptp(levels[rows == row]) > WRAPPED * size for row in filled}
        letters = {
            row: np.concatenate([chains[n].components for n in np.flatnonzero(rows == row)]) for row in filled
        }
        gutters = _gutters(components, np.concatenate(list(letters.values())), size)
        if not any(wraps.values()) or not len(gutters):
            continue
        cells = []
        for row, own in letters.items():
            columns = np.searchsorted(gutters, components.left[own], "right") * wraps[row]
            in_order = np.unique(columns)[:: -1 if right_to_left else 1]
            cells += [chain_letters(components, own[columns == column], size) for column in in_order]
        above, below = ([chains[n] for n in np.flatnonzero(rows == end)] for end in (0, len(ys)))
        return Table(above, cells, below)
    return None


def _rulings(rules: Bytes, size: float) -> Iterator[tuple[int, int, list[int]]]:
    """Yield the left and right ends and the levels of each series of level rules that are alike and close."""
    level = level_runs(rules, int(RULE[0] * size) | 1)
    series: list[tuple[int, int, list[int]]] = []
    for left, top, right, bottom in sorted(outer_boxes(level), key=lambda box: box[1]):
        for first, last, ys in series:
            if max(abs(left - first), abs(right - last)) < ALIGNED * size and top - ys[-1] < TALLEST * size:
                ys.append((top + bottom) // 2)
                break
        else:
            series.append((left, right, [(top + bottom) // 2]))
    yield from (each for each in series if len(each[2]) > ROWS)


def _gutters(components: Components, letters: NDArray[np.intp], size: float) -> NDArray:
    """Return the x at which each column of these letters begins, but for the first."""
    letters = letters[np.argsort(components.left[letters])]
    lefts, reached = components.left[letters[1:]], np.maximum.accumulate(components.right[letters[:-1]])
    return np.asarray(lefts[lefts - reached > GUTTER * size])
