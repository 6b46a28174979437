"""Split a page's chains into columns and marginal notes, in reading order. Lengths are in letter heights."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glyphlearn.segmentation.chains import Chain, boxes_of, chain_letters, link
from glyphlearn.segmentation.components import Components
from glyphlearn.segmentation.conventions import Conventions
from glyphlearn.segmentation.scans import quantile
from glyphlearn.segmentation.tab_stops import CLEARANCE, RAGGED, TabStop, Words, find_tab_stops, find_words

COLUMN = 10  # The least width of a column's longer lines. A table's cells are narrower.
MEASURE = 22  # The least width of justified text. Dates and codes of one length are narrower.
PHRASE_GAP = 2.5  # A wider gap parts the cells of a table.
BODY_LINES = 4  # The fewest beside which there can be a margin.
FLUSH, SURE = 7, 14  # Lines set against a tab stop that is no river: in the open, and amid a paragraph.
GUTTER = 1.3  # The least between columns, in spaces. Lines that repeat their words align with no more.
WIDE_GAP = 2.0, 1.3  # In spaces and in letter heights. Such a gap needs no flush edge to prove it.
NUMBER = 3.5  # The width of a bullet, or of the number of a verse or an item.
NOTE_SHARE, NUMBER_SHARE = 0.8, 0.6  # Of the lines. What stands beside more of them is a column of a table.
APART = 3.5  # A lone line this far above or below the columns is a running head or foot.
PIECES = 5  # Components. A line with no more may be a scrap of a rule.
SCRAP = 0.8  # Narrower marks that lie far out in a margin tell nothing about it.
GRAZE = 0.15  # By which a note may overlap the tab stop.
NOTE_GAP = 1.5, 2.0  # Across and down, between the boxes of two notes.


class ChainBlock(NamedTuple):
    """The chains of a column or, if it is `aside`, of one note in a margin."""

    chains: list[Chain]
    aside: bool


class _Side(NamedTuple):
    """The nearest phrase of each line on one side of a tab stop: its ends' distances, and its level.

    `backed` is the share of them that have another phrase behind them, as the cells of a table do.
    """

    near: NDArray
    far: NDArray
    level: NDArray
    backed: float

    @property
    def widths(self) -> NDArray:
        return np.asarray(self.far - self.near)

    @property
    def is_justified(self) -> bool:
        """Whether most lines fill one long measure, as running text does and a table's cells do not."""
        widths, measure = self.widths, quantile(self.widths, 0.5)
        return bool(
            measure > MEASURE and np.sum(abs(widths - measure) < RAGGED) >= max(FLUSH, 0.7 * len(widths))
        )

    def is_prose(self, lines: int) -> bool:
        widths = self.widths
        return bool(np.sum(widths > 0.6 * COLUMN) >= lines and quantile(widths, 0.75) >= COLUMN)


def find_blocks(
    chains: list[Chain], components: Components, ties: NDArray, size: float, conventions: Conventions
) -> Iterator[ChainBlock]:
    """Cut along the surest tab stop that parts two blocks, and again above, on each side of and below it.

    `ties` are the (4, n) boxes of what else holds a line together: leader dots, and a heading's tall letters.
    """
    if np.ptp([chain.level for chain in chains] or 0) < size:  # One line has no columns.
        yield ChainBlock(chains, False)
        return
    words = find_words(chains, components, size, conventions.right_to_left)
    ends = components.labels.shape[1] - ties[2::-2] if conventions.right_to_left else ties[::2]
    stops = find_tab_stops(words, chains, np.vstack([ends, ties[1::2].mean(axis=0)]) / size)
    waiting = [ChainBlock(chains, False)]
    while waiting:
        block = waiting.pop()
        if not block.chains:
            continue
        if block.aside:
            yield from _notes(block.chains, size)
            continue
        present = np.unique(words.of[np.concatenate([chain.components for chain in block.chains])])
        levels = np.sort(words.level[present])
        for number, whole in enumerate(stops):
            stop = _without_heads(whole, levels)
            if verdict := _judge(stop, words, present, conventions.numbered):
                parts = _parted(block.chains, stop, verdict, words, components, size, conventions)
                if sum(bool(part.chains) for part in parts) > 1:
                    waiting += parts[::-1]
                    del stops[number]
                    break
        else:
            yield block


def runs(flags: ArrayLike) -> NDArray[np.intp]:
    """Return the (n, 2) start and stop of each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


Verdict = Literal["columns", "notes before", "notes after"]


def _without_heads(stop: TabStop, levels: NDArray) -> TabStop:
    levels = levels[(levels > stop.top) & (levels < stop.bottom)]
    if len(breaks := np.flatnonzero(np.diff(levels) > APART + 1)):
        if levels[breaks[0]] - levels[0] < 1:
            stop = stop._replace(top=levels[breaks[0]] + 1)
        if levels[-1] - levels[breaks[-1] + 1] < 1:
            stop = stop._replace(bottom=levels[breaks[-1] + 1] - 1)
    return stop


def _judge(stop: TabStop, words: Words, present: NDArray[np.intp], numbered: bool) -> Verdict | None:
    """Say what a tab stop parts, if anything. A table's rows, and a list's items, are left whole."""
    beside = present[(words.level[present] > stop.top) & (words.level[present] < stop.bottom)]
    level = words.level[beside]
    left, right = (edge[beside] - stop.x_at(level) for edge in (words.left, words.right))
    is_after = left + right > 0
    if is_after.all() or not is_after.any() or not (flush := int(np.isin(stop.levels, level).sum())):
        return None
    if flush < 2 and np.ptp(level) < BODY_LINES:
        return None
    before = _side(-right[~is_after], -left[~is_after], level[~is_after])
    after = _side(left[is_after], right[is_after], level[is_after])
    gaps = (before.near[:, None] + after.near)[abs(before.level[:, None] - after.level) < 0.8]
    gap = quantile(gaps, 0.5) if len(gaps) else np.inf
    least = quantile(gaps, 0.2) if len(gaps) else np.inf
    is_wide = gap > max(WIDE_GAP[0] * stop.space, WIDE_GAP[1])
    is_amid = _is_amid(stop, max(before, after, key=lambda side: len(side.level)).level, words, present)
    is_flush = flush >= max(SURE if is_amid else FLUSH, len((after if stop.starts else before).level) / 2)

    if before.is_prose(2) and after.is_prose(2):
        is_gutter = gap >= GUTTER * stop.space or _level_share(before, after) < 0.5
        is_void = len(gaps) > 1 + 2 * is_amid and gaps.min() > PHRASE_GAP and flush > 1
        return (
            "columns"
            if is_void or (is_flush and is_gutter) or (is_wide and flush > 2 and not is_amid)
            else None
        )
    trailing = before.is_prose(BODY_LINES)
    body, side = (before, after) if trailing else (after, before)
    if not body.is_prose(SURE if is_amid else BODY_LINES):
        return None
    # Without the text's flush edge, a word or two must stand well off, or they may be the ends of long lines.
    is_clear = (is_flush and stop.starts != trailing and (stop.starts or stop.is_straight)) or (
        is_wide and ((flush > 2 and stop.starts) or least > PHRASE_GAP)
    )
    if not is_clear or not _are_notes(side, body, least, stop.space, trailing, numbered):
        return None
    return "notes after" if trailing else "notes before"


def _is_amid(stop: TabStop, beside: NDArray, words: Words, present: NDArray[np.intp]) -> bool:
    """Whether a line of the same paragraph crosses an end of a tab stop, as with a river of spaces."""
    beside = np.sort(beside)
    pitch = quantile(np.diff(beside), 0.5) if len(beside) > 1 else np.inf
    ends = (stop.top - CLEARANCE, beside[0]), (stop.bottom + CLEARANCE, beside[-1])
    return any(
        abs(end - line) < 1.3 * pitch
        and words.pieces[present[abs(words.level[present] - end) < 0.4]].sum() > PIECES
        for end, line in ends
    )


def _side(near: NDArray, far: NDArray, level: NDArray) -> _Side:
    """Link words into phrases, and keep those with nothing between them and the tab stop."""
    phrase = link(4 * np.stack([near, level - 0.25, far + PHRASE_GAP, level + 0.25]))
    order = np.lexsort((near, phrase))
    firsts = np.flatnonzero(np.diff(phrase[order], prepend=-1))
    level = np.bincount(phrase, level * (far - near)) / np.bincount(phrase, far - near)
    near, far = near[order[firsts]], np.maximum.reduceat(far[order], firsts)
    behind = (abs(level[:, None] - level) < 0.8) & (near[:, None] > near)
    is_scrap = (far - near < SCRAP) & (near > PHRASE_GAP) & (far - near > SCRAP).any()
    behind[is_scrap] = behind[:, is_scrap] = False
    shown = ~behind.any(axis=1) & ~is_scrap
    return _Side(near[shown], far[shown], level[shown], float(np.mean(behind[:, shown].any(axis=0))))


def _level_share(one: _Side, other: _Side) -> float:
    """Return the share of the lines on one side that could go on in a line on the other."""
    return float((abs(one.level[:, None] - other.level).min(axis=1) < 0.6).mean())


def _are_notes(side: _Side, body: _Side, gap: float, space: float, trailing: bool, numbered: bool) -> bool:
    """Whether what stands beside a text is notes, and not its bullets, its punctuation or a table's cells."""
    share, is_narrow = _level_share(body, side), quantile(side.widths, 0.75) < NUMBER
    if (is_narrow and gap < PHRASE_GAP) or (side.backed > 0.5 and len(side.level) > 2):
        return False
    if _level_share(side, body) < 0.6:
        return True
    if trailing and is_narrow:
        return share < NUMBER_SHARE and not numbered
    are_amounts = trailing and len(side.far) > 2 and np.ptp(side.far) < RAGGED
    is_margin = gap > GUTTER * space and body.is_justified
    return (share < NOTE_SHARE or is_margin) and not are_amounts


def _parted(
    chains: list[Chain],
    stop: TabStop,
    verdict: Verdict,
    words: Words,
    components: Components,
    size: float,
    conventions: Conventions,
) -> list[ChainBlock]:
    """Return what lies above two columns, the columns and what lies below; or a text and then its notes."""
    x = stop.x_at(words.level)
    if verdict == "columns":
        centres = components.left + components.width / 2
        centres = components.labels.shape[1] - centres if conventions.right_to_left else centres
        is_second = centres / size > x[words.of]
    else:  # A word that overruns the edge stays with its line.
        is_second = (words.left > x - GRAZE if verdict == "notes after" else words.right < x + GRAZE)[
            words.of
        ]
    first, second = list[Chain](), list[Chain]()
    above, below = ([], []) if verdict == "columns" else (first, first)
    for chain in chains:
        beyond = is_second[chain.components]
        if not stop.top < chain.level / size < stop.bottom:
            (above if chain.level / size <= stop.top else below).append(chain)
        elif beyond.all() or not beyond.any():
            (second if beyond[0] else first).append(chain)
        else:
            first += chain_letters(components, chain.components[~beyond], size)
            second += chain_letters(components, chain.components[beyond], size)
    if verdict == "columns":
        return [ChainBlock(part, False) for part in (above, first, second, below)]
    return [ChainBlock(first, False), ChainBlock(second, True)]


def _notes(chains: list[Chain], size: float) -> list[ChainBlock]:
    """Group a margin's chains into notes, from the top down."""
    boxes = boxes_of(chains) / size
    boxes[2:] += np.array(NOTE_GAP)[:, None]
    notes: dict[int, list[Chain]] = {}
    for note, chain in sorted(
        zip(link(4 * boxes).tolist(), chains, strict=True), key=lambda pair: pair[1].top
    ):
        notes.setdefault(note, []).append(chain)
    return [ChainBlock(note, True) for note in notes.values()]
