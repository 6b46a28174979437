"""Find tab stops: the edges at which the words of line after line begin or end (after Smith, 2009).

Each is the best path down the page by dynamic programming, so it may lean or bend with the paper, and the
gap beside it may be narrower than a space. All lengths here are in letter heights.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.chains import Chain, cores_of, link
from glyphlearn.segmentation.components import Components
from glyphlearn.segmentation.scans import quantile

CELLS = 8  # Across a letter's height. Down it there is one: a band.
LEAST_SPACE, USUAL_SPACE = 0.35, 0.8
RAGGED = 0.7  # How far from a tab stop a word may begin, and still be set against it.
# A word that is set against a path scores 1 beside a space, and up to WIDE beside a wide gap.
WIDE, OPEN = 3.0, 2.0  # The second is for a word with nothing beside it.
CROSSING, DRIFT = 3.0, 0.35  # What a path loses by crossing a line, and by moving one cell sideways.
INITIAL = 2.0, 2.5  # The widest letter that is set apart at a verse's start, and the widest gap after it.
CLEARANCE = 0.8  # From the end of a tab stop to the middle of the line that crosses it.
OVERRUNS = 6, 12  # So many lines in a row may overrun a tab stop that has at least so many set against it.
OVERRUN_SHARE = 1 / 8, 1 / 3  # Where words end, and where they begin. Ragged ends are overrun by chance.
MOST_STOPS = 60  # The best. The rest are rivers, or the cells of a table.


class TabStop(NamedTuple):
    """A path's x in each band, from `top` to `bottom`, and the `levels` of the words that are set against it.

    It ends `CLEARANCE` short of the lines that cross it, if any. `space` is the page's usual one.
    """

    xs: NDArray
    top: float
    bottom: float
    levels: NDArray
    score: float
    space: float
    starts: bool  # whether the words begin at it, rather than end

    def x_at(self, levels: NDArray) -> NDArray:
        return np.asarray(self.xs[levels.astype(int).clip(0, len(self.xs) - 1)])

    @property
    def is_straight(self) -> bool:
        """Whether it bends no more than paper does. A path along ragged line ends wanders."""
        xs = self.x_at(self.levels)
        return len(xs) < 4 or bool(
            np.ptp(xs - np.polyval(np.polyfit(self.levels, xs, 2), self.levels)) < RAGGED
        )


class Words(NamedTuple):
    """Runs of letters with no space in them. `pieces` counts their components, and `of` gives the word
    of each component, or -1.
    """

    left: NDArray
    right: NDArray
    level: NDArray
    pieces: NDArray
    of: NDArray[np.intp]


def find_words(chains: list[Chain], components: Components, size: float, mirrored: bool) -> Words:
    """If `mirrored`, x counts from the right."""
    letters = np.concatenate([chain.components for chain in chains])
    gaps = components.left[letters[1:]] - components.right[letters[:-1]]
    # A typewriter and spaced-out type leave gaps between letters too.
    space = max(LEAST_SPACE * size, 1.7 * float(np.median(np.r_[0, gaps.clip(0, size)])))
    word = link(cores_of(components, letters, np.ceil(space) / 2 - 0.25))
    lefts, rights = components.left, components.right
    if mirrored:
        lefts, rights = components.labels.shape[1] - rights, components.labels.shape[1] - lefts
    left, right = np.full(word.max() + 1, np.inf), np.zeros(word.max() + 1)
    np.minimum.at(left, word, lefts[letters])
    np.maximum.at(right, word, rights[letters])
    level, of = np.bincount(word, components.middle[letters]) / np.bincount(word), np.full(len(lefts), -1)
    of[letters] = word

    # A comma or a hyphen is part of the word before it, and not of the gap.
    ends = np.full(components.labels.shape, -1, np.int32)
    places = (
        np.array([level - size / 2, level + 0.8 * size, right - 2, right + 0.4 * size]).clip(0).astype(int)
    )
    for number, (top, bottom, start, stop) in enumerate(zip(*places.tolist(), strict=True)):
        ends[top:bottom, start:stop] = number
    marks = np.flatnonzero((of < 0) & (components.width < size) & (components.area > (size / 6) ** 2))
    before = ends[components.middle[marks].astype(int), lefts[marks]]
    np.maximum.at(right, before[before >= 0], rights[marks[before >= 0]])
    return Words(left / size, right / size, level / size, np.bincount(word), of)


def find_tab_stops(words: Words, chains: list[Chain], ties: NDArray) -> list[TabStop]:
    """Return the tab stops, the surest first. They cross no `ties`: (3, n) lefts, rights and levels."""
    left, right = (np.rint(edge * CELLS).astype(int) + CELLS for edge in (words.left, words.right))
    shape = int(words.level.max()) + 2, right.max() + CELLS
    crossed = np.full(shape, np.nan)  # the level of the line that a path would cross in each cell
    for start, stop, level in ties.T.tolist():
        crossed[min(int(level), shape[0] - 1), int(start * CELLS) : int((stop + 2) * CELLS)] = level
    tied = np.isfinite(crossed)
    spans = list(zip(left.tolist(), right.tolist(), words.level.tolist(), strict=True))
    for chain in chains:
        own = sorted({spans[word] for word in words.of[chain.components].tolist()})
        for (start, stop, level), following in zip(own, [*own[1:], own[-1]], strict=True):
            crossed[int(level), start : max(stop, following[0])] = level
    before, after, previous = _gaps(left, right, words.level, shape)
    spaces = before[before < 2]
    space = max(quantile(spaces, 0.5), LEAST_SPACE) if len(spaces) > len(chains) / 4 else USUAL_SPACE
    # The gap after a detached initial is as straight as a gutter, but there is a wider one before it.
    is_initial = (words.right - words.left < INITIAL[0]) & (after < INITIAL[1]) & (before > after / 2)
    before = np.where(is_initial[previous] & (before < INITIAL[1]), 0, before)
    after = np.where(is_initial, 0, after)
    stops = []
    for starts, edges, gaps in (True, left, before), (False, right, after):
        against = np.full(shape, -1)
        near, cells = np.nonzero(np.arange(1, CELLS) <= np.minimum(gaps, RAGGED)[:, None] * CELLS)
        against[words.level[near].astype(int), edges[near] + (-1 - cells if starts else cells)] = near
        against[tied] = -1
        rewards = np.where(np.isinf(gaps), OPEN, (gaps / max(space, USUAL_SPACE) - 0.5).clip(1, WIDE))
        for xs, on_path in _best_paths(against, rewards, crossed):
            on_path = _without_chance_ends(on_path, words.level, rewards)
            levels, path = words.level[on_path], (xs + 0.5) / CELLS - 1
            for part, top, bottom in _stretches(xs, levels, crossed, OVERRUN_SHARE[starts]):
                if (score := float(rewards[on_path][part].sum())) >= WIDE:
                    stops.append(TabStop(path, top, bottom, levels[part], score, space, starts))
    return sorted(stops, key=lambda stop: -stop.score)[:MOST_STOPS]


def _gaps(left: NDArray, right: NDArray, level: NDArray, shape: tuple[int, int]) -> tuple[NDArray, ...]:
    """Return the blank before and after each word, given their edges in cells, and the word before it."""
    rows, words = np.rint(3 * level).astype(int) + 1, np.full((3 * shape[0] + 3, shape[1]), -1, np.int32)
    for word, (row, start, stop) in enumerate(zip(rows.tolist(), left.tolist(), right.tolist(), strict=True)):
        words[row - 1 : row + 2, start:stop] = word
    xs = np.arange(shape[1], dtype=np.float32)
    last = np.maximum.accumulate(np.where(words >= 0, xs, -np.inf), axis=1)[rows, left - 1]
    first = np.minimum.accumulate(np.where(words >= 0, xs, np.inf)[:, ::-1], axis=1)[:, ::-1][rows, right]
    return (left - 1 - last) / CELLS, (first - right) / CELLS, words[rows, last.clip(0).astype(int)]


def _best_paths(against: NDArray, rewards: NDArray, crossed: NDArray) -> list[tuple[NDArray, list[int]]]:
    """Return the cell in each band and the words of each local best path, as Smith and Waterman find them."""
    gains = np.where(against >= 0, rewards[against], -CROSSING * np.isfinite(crossed))
    totals = np.zeros((len(gains) + 1, gains.shape[1] + 2))
    for band, gain in enumerate(gains):
        above = totals[band]
        best = np.maximum(above[1:-1], np.maximum(above[:-2], above[2:]) - DRIFT)
        totals[band + 1, 1:-1] = (best + gain).clip(0)
    bands, cells = np.nonzero((against >= 0) & (totals[1:, 1:-1] >= WIDE))
    order = np.argsort(-totals[bands + 1, cells + 1], kind="stable")
    paths: list[tuple[NDArray, list[int]]] = []
    path_of: dict[int, int] = {}
    for band, cell in zip(bands[order].tolist(), cells[order].tolist(), strict=True):
        if against[band, cell] in path_of:
            continue
        xs, words, word = np.full(len(gains), cell), list[int](), -1
        while (
            band >= 0 and totals[band + 1, cell + 1] > 0 and (word := int(against[band, cell])) not in path_of
        ):
            words += [word] * (word >= 0)
            xs[: band + 1] = cell
            left, straight, right = totals[band, cell : cell + 3].tolist()
            band, cell = band - 1, cell + (max(left, right) - DRIFT > straight) * (1 if right > left else -1)
        number, words = len(paths), words[::-1]
        if word in path_of:
            above, earlier = paths[path_of[word]]
            # It goes on from a better path, after lines that cross both, unless that goes further itself.
            if word in earlier[-len(words) :]:
                number, xs[: band + 1] = path_of[word], above[: band + 1]
                words = earlier[: earlier.index(word) + 1] + words
        paths[number : number + 1] = [(xs, words)]
        path_of |= dict.fromkeys(words, number)
    return paths


def _without_chance_ends(words: list[int], levels: NDArray, rewards: NDArray) -> list[int]:
    """Leave out the end of a gutter that runs on, past a blank, through the spaces of another line or two."""
    if len(words) < 4 or quantile(rewards[words], 0.5) <= 1:
        return words
    steps = np.diff(levels[words])
    parts = np.split(words, np.flatnonzero(steps > 1.4 * quantile(steps, 0.5)) + 1)
    first, last = (len(part) * (len(part) < 3 and rewards[part].max() <= 1) for part in (parts[0], parts[-1]))
    return words[first : len(words) - last]


def _stretches(
    xs: NDArray, levels: NDArray, crossed: NDArray, share: float
) -> Iterator[tuple[slice, float, float]]:
    """Cut a path where lines cross it. Yield each part of its `levels`, and how far up and down it is clear.

    A few lines that overrun a long one in the midst of evenly spaced ones, as in a manuscript, do not cut it.
    They may be this `share` of its own.
    """
    met = crossed[np.arange(len(xs)), xs]
    met[levels.astype(int)] = np.nan
    met = np.r_[-np.inf, met[np.isfinite(met)], np.inf]
    following, steps = np.searchsorted(met, levels), np.diff(levels)
    overruns = np.diff(following)
    pitch = quantile(steps, 0.5) if len(levels) >= max(OVERRUNS[1], overruns.sum() / share) else 0
    cuts = (overruns > OVERRUNS[0]) | ((overruns > 0) & (steps > (overruns + 1.4) * pitch))
    for start, stop in pairwise([0, *(np.flatnonzero(cuts) + 1).tolist(), len(levels)]):
        reach = 1.3 * pitch * overruns[start : stop - 1].any()
        top = -_first_clear(-met[following[start] - 1 :: -1], -levels[start], reach)
        bottom = _first_clear(met[following[stop - 1] :], levels[stop - 1], reach)
        yield slice(start, stop), top + CLEARANCE, bottom - CLEARANCE


def _first_clear(met: NDArray, level: float, reach: float) -> float:
    """Return the first of the levels `met` beyond a `level`, after any few that each lie within `reach`."""
    overruns = int(np.argmax(np.diff(met, prepend=level) > reach))
    return float(met[overruns if overruns <= OVERRUNS[0] else 0])
