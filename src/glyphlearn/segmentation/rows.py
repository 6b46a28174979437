"""Join a block's chains into lines, and share out the ink that is left among them."""

from itertools import islice
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn.results import Box
from glyphlearn.segmentation.chains import LETTER, Chain
from glyphlearn.segmentation.components import Components

# In letter heights:
STEP = 0.75  # The most by which a chain lies above or below the one before it.
PITCH = 1.12  # Lines are never set closer, unless they are of capitals or digits.
TIGHTEST = 0.9  # Not even those are set closer.
MARK_REACH = 1.35  # From a line's middle to an accent over a capital.
FLOURISH = 1.8  # The same to the loops of handwriting, where lines lie far apart.
MARK_GAP = 2.0  # Before a stop, a dash or the next dot of a row, past the end of a line.
SPECK = 0.13  # The side of a square of ink that is too small to lengthen a line.
UNLIKE = 1.6  # Letters that are this many times higher are of another size, and not just capitals.
HEADED, SET_APART = 5, 1.5  # Among so many lines, one at an end stands alone if it is this many pitches off.
SMOOTHING = 9  # Letters, over which ascenders and descenders even out.
CURVE_LETTERS = 12  # Are needed for each degree of the polynomial that follows a line.
FILLED = 0.5  # The least share of their width that a run of letters covers. Chance blots lie further apart.
SAMPLE = 8  # Components that tell what a row is made of.


class Row(NamedTuple):
    """A line: its letters from left to right, their usual height and body, and points along its middle."""

    components: NDArray[np.intp]
    size: float
    body: float
    xs: NDArray[np.float64]
    ys: NDArray[np.float64]
    aside: bool  # whether it is in a margin
    initial: Box | None = None  # a dropped one that it begins with

    @property
    def initial_sides(self) -> tuple[bool, bool]:
        """Whether it has an initial at its left, and at its right."""
        at_left = bool(self.initial and self.initial[0] < self.xs[0])
        return at_left, bool(self.initial) and not at_left


def join_rows(chains: list[Chain], components: Components, aside: bool, spacing: float) -> list[Row]:
    """Return the lines from the top down. Each chain continues the one that ends nearest its level.

    Where lines lie far apart, `spacing` is what stands in for the letter height, and otherwise it is 0.
    """
    rows: list[list[Chain]] = []
    levels, sizes = np.full(len(chains), np.inf), np.ones(len(chains))
    for chain in sorted(chains, key=lambda chain: chain.left):
        steps = np.abs(levels[: len(rows) + 1] - chain.ends[0])
        row = int(steps.argmin())
        if steps[row] > STEP * max(_shared_size(sizes[row], chain.size), spacing):
            row = len(rows)
            rows.append([])
        # A lone bracket or comma says little about where its line runs.
        trust = min(1.0, (chain.right - chain.left) / chain.size / 3) if rows[row] else 1.0
        levels[row] = chain.ends[1] if trust == 1 else trust * chain.ends[1] + (1 - trust) * levels[row]
        sizes[row] += trust * (chain.size - sizes[row])
        rows[row].append(chain)
    centres, middles = components.left + components.width / 2, components.middle
    found = []
    for members in rows:
        letters = np.concatenate([chain.components for chain in members])
        letters = letters[np.argsort(centres[letters])]
        size, body = (median(each[letters].tolist()) for each in (components.height, components.body))
        xs = centres[letters]
        found.append(Row(letters, size, body, xs, _middle_line(xs, middles[letters], size), aside))
    found.sort(key=lambda row: row.ys.mean())
    return [
        row
        for i, row in enumerate(found)
        if not _is_part(row, found[max(i - 3, 0) : i + 4], components, spacing)
    ]


def _middle_line(xs: NDArray, middles: NDArray, size: float) -> NDArray:
    """Smooth the letters' middles by a running mean. A curve is taken out first, which that would flatten."""
    window, inside = np.ones(SMOOTHING), slice(SMOOTHING // 2, SMOOTHING // 2 + len(xs))
    counts = np.convolve(np.ones(len(xs)), window)[inside]
    ys = np.convolve(middles, window)[inside] / counts
    if len(xs) < CURVE_LETTERS or np.ptp(ys) < STEP * size:
        return ys
    curve = fitted_curve(xs, middles, xs)
    return curve + np.convolve(middles - curve, window)[inside] / counts


def fitted_curve(xs: NDArray, ys: NDArray, at: NDArray) -> NDArray:
    """Return `at` some places the least-squares polynomial through points, of a degree that they can bear."""
    terms, middle, span = min(len(xs) // CURVE_LETTERS + 2, 5), xs.mean(), max(np.ptp(xs), 1)
    weights = np.linalg.lstsq(np.vander((xs - middle) / span, terms), ys)[0]
    return np.asarray(np.polyval(weights, (at - middle) / span))


def _shared_size(one: float, other: float) -> float:
    """Return the greater of two letter heights, unless it is a heading's, which would swallow a line."""
    return min(max(one, other), UNLIKE * min(one, other))


def without_heads(rows: list[Row]) -> list[list[Row]]:
    """Return a column's lines as blocks: a heading or a running head, the text, and a running foot."""
    if len(rows) < HEADED:
        return [rows]
    steps, size = np.diff([row.ys.mean() for row in rows]), median(row.body for row in rows)
    head, foot = (
        int(steps[end] > SET_APART * np.median(steps) or rows[end].body > UNLIKE * size) for end in (0, -1)
    )
    return [part for part in (rows[:head], rows[head : len(rows) - foot], rows[len(rows) - foot :]) if part]


def with_initials(blocks: list[list[Row]], initials: list[Box], right_to_left: bool) -> list[list[Row]]:
    """Give each dropped initial to the uppermost line that begins beside it."""
    first, onward = (-1, -1) if right_to_left else (0, 1)
    for left, top, right, bottom in initials:
        start = right if right_to_left else left
        beside = [
            (row.ys[first], number, place)
            for number, block in enumerate(blocks)
            for place, row in enumerate(block)
            if top < row.ys[first] < bottom
            and 0 < onward * (row.xs[first] - start) < right - left + 2 * MARK_GAP * row.size
        ]
        if beside:
            _, number, place = min(beside)
            blocks[number][place] = blocks[number][place]._replace(initial=(left, top, right, bottom))
    return blocks


def count_letters(row: Row, components: Components) -> int:
    """Estimate how many letters a row has. Return 0 unless it looks like text: close, level and not solid."""
    pieces = row.components
    widths, heights = components.width[pieces], components.body[pieces]
    # A gap between a table's cells counts as one space.
    gaps = (components.left[pieces[1:]] - components.right[pieces[:-1]]).clip(0, 2 * row.size)
    sample = pieces[:: -(-len(pieces) // SAMPLE)]
    shaped = (piece for piece in sample.tolist() if not components.is_solid(piece))
    if (
        widths.sum() < FILLED * (widths.sum() + gaps.sum())
        or 2 * np.count_nonzero(abs(components.middle[pieces] - row.ys) > row.size / 4) > len(pieces)
        or next(islice(shaped, (len(sample) - 1) // 2, None), None) is None  # Most are solid.
    ):
        return 0
    if (letters := int(np.maximum(widths // heights, 1).sum())) <= len(pieces) or len(pieces) > SAMPLE:
        return letters
    xs = np.r_[components.left[pieces].min(), row.xs, components.right[pieces].max()]
    strokes = components.strokes(xs, np.pad(row.ys, 1, "edge"))
    return min(letters, max(strokes, len(pieces)))  # Letters that have run together still have their strokes.


def _is_part(row: Row, neighbours: list[Row], components: Components, spacing: float) -> bool:
    """Whether it is too close to a greater line to be one itself: commas, or halves of segmented digits."""
    x, y = row.xs.mean(), row.ys.mean()
    for other in neighbours:
        if (len(other.components), other.ys[0]) <= (len(row.components), row.ys[0]):
            continue
        size = max(other.body, spacing)
        pitch = abs(y - np.interp(x, other.xs, other.ys)) / size
        if (
            pitch >= FLOURISH
            or not -MARK_GAP < (x - other.xs[0]) / other.size < np.ptp(other.xs) / other.size + MARK_GAP
        ):
            continue
        if pitch > TIGHTEST and _are_capitals(row, size, components):
            continue
        is_few = (
            len(row.components) < SAMPLE if spacing else len(row.components) <= 3 and row.size < other.size
        )
        if pitch >= PITCH and not (is_few and (spacing or pitch < MARK_REACH)):
            continue
        # A few letters prove a line where there is room for one, and more do where there is not.
        has_room = pitch >= PITCH or other.size > UNLIKE * row.size
        if pitch <= STEP or count_letters(row, components) < (3 if has_room else SAMPLE):
            return True
    return False


def _are_capitals(row: Row, size: float, components: Components) -> bool:
    """Whether a row is of upright characters of this size. Half a segmented digit is squat, or a bar."""
    width = np.median(components.width[row.components])
    return bool(row.size > 0.85 * size and width < 0.9 * row.size and count_letters(row, components) > 1)


def assign_ink(
    rows: list[Row], components: Components, tall: NDArray[np.intp], usable: NDArray[np.bool_], size: float
) -> NDArray[np.int32]:
    """Return for each pixel the number of its line from 1, or 0 if it is background or noise.

    Only components that are `usable`, unlike show-through, can lengthen a line.
    """
    owners = np.zeros(len(components.area) + 1, np.int32)
    for number, row in enumerate(rows, 1):
        owners[row.components + 1] = number
    free = np.flatnonzero(owners[1:] == 0)
    nearest, is_tall = np.full(len(owners) - 1, np.inf), np.isin(np.arange(len(owners) - 1), tall)
    middles, reaches = components.middle[free], np.where(is_tall, components.height / 2, 0)[free]
    for number, row in enumerate(rows, 1):
        reach = np.maximum(reaches, MARK_REACH * row.size)
        near = free[(middles > row.ys.min() - reach) & (middles < row.ys.max() + reach)]
        (left, top, right, bottom), spans = components.boxes[:, near], is_tall[near]
        away = np.abs(components.middle[near] - np.interp((left + right) / 2, row.xs, row.ys))
        is_mark = (components.body[near] <= LETTER[1] * max(size, row.size)) & (right - left < 5 * row.size)
        fits = np.where(spans, away < (bottom - top) / 2, is_mark & (away < MARK_REACH * row.size))
        firm = (
            fits
            & usable[near]
            & (components.area[near] > (SPECK * row.size) ** 2)
            & (spans | (away < row.size))
        )
        start, stop = _extent(row, components, left[firm], right[firm])
        # A stop between a line and the note beside it belongs to the nearer, and rather to the one before.
        away += np.maximum(np.maximum(row.xs[0] - right, (left - row.xs[-1]) / 2), 0)
        fits &= (right > start) & (left < stop) & (away < nearest[near])
        nearest[near[fits]], owners[near[fits] + 1] = away[fits], number
    return owners.take(components.labels)


def _extent(row: Row, components: Components, lefts: NDArray, rights: NDArray) -> tuple[int, int]:
    """Return where a line starts and stops, with the marks that follow one another at its ends."""
    start = components.left[row.components].min()
    stop = (components.left[row.components] + components.width[row.components]).max()
    marks = sorted(zip(lefts.tolist(), rights.tolist(), strict=True))
    for left, right in marks:
        if left < stop + MARK_GAP * row.size:
            stop = max(stop, right)
    for left, right in reversed(marks):
        if right > start - MARK_GAP * row.size:
            start = min(start, left)
    return start, stop
