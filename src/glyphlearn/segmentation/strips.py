"""Lay a found line out for the recogniser: straight, with its initial in line and its wide gaps closed."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.containers import Crop, Piece
from glyphlearn.segmentation.outlines import transformed
from glyphlearn.segmentation.page import PageAnalysis
from glyphlearn.segmentation.rows import CURVE_LETTERS, fitted_curve

# In letter heights:
WIDEST_GAP, CLOSED_GAP = 3.0, 2.0  # A recogniser is taught no gap wider than the first, so it doubts one.
BENT, STEEP = 0.5, 1.5  # A line is straightened if its middle bows by the first, or rises by the second.
SPAN = 5  # Of each straight piece of a bent line.
CAPITAL = 1.4  # The height that an initial is reduced to.


class _Part(NamedTuple):
    """So many columns of a strip, and the (3, 3) map from them to the line's window."""

    width: int
    to_window: NDArray


class Strip:
    """The line with this `number` on an analysed page. `to_source` maps the page to its source image."""

    def __init__(self, page: PageAnalysis, number: int, to_source: NDArray) -> None:
        self._page, self._number, self._to_source = page, number, to_source
        self._row, self._box = page.rows[number - 1], page.ink_box(number)
        _, top, _, bottom = self._box
        self._own = page.owners.pixels(number - 1)
        self._margin, self._factor = page.margin(number), page.factor
        self._bend = self._find_bend()
        ys, xs = np.nonzero(self._own) if self._bend.any() else ([0, bottom - top - 1], [0, 0])
        levelled = top + np.subtract(ys, self._bend[xs])
        self._top, self._bottom = levelled.min(), levelled.max() + 1

    @property
    def outline(self) -> NDArray:
        """The polygon around the line's ink, clockwise from its top left."""
        xs = self._knots
        bend = self._bend_at(xs)
        upper, lower = np.c_[xs, self._top + bend], np.c_[xs, self._bottom + bend][::-1]
        if self._row.initial:
            left, top, right, bottom = self._row.initial
            at_left = self._row.initial_sides[0]
            outer, inner = (left, min(right, xs[0])) if at_left else (right, max(left, xs[-1]))
            above, below = (upper[0, 1], lower[-1, 1]) if at_left else (upper[-1, 1], lower[0, 1])
            foot = max(bottom, below)
            around = [(inner, below), (inner, foot), (outer, foot), (outer, min(top, above))]
            if at_left:
                return self._on_source(np.vstack([around[-1], upper, lower, *around[:-1]]))
            return self._on_source(np.vstack([upper, *around[::-1], lower]))
        return self._on_source(np.vstack([upper, lower]))

    @property
    def baseline(self) -> NDArray:
        row = self._row
        xs = np.linspace(self._box[0], self._box[2], 2 + len(row.xs) // 8)
        return self._on_source(np.c_[xs, np.interp(xs, row.xs, row.ys) + row.body / 2])

    @cached_property
    def pieces(self) -> tuple[Piece, ...]:
        to_source = self._to_source @ self._page.from_window(self._box, self._margin)
        starts = np.cumsum([0, *(part.width for part in self._parts)]).tolist()
        return tuple(
            Piece(start, to_source @ part.to_window @ [[1, 0, -start], [0, 1, 0], [0, 0, 1]])
            for start, part in zip(starts, self._parts, strict=False)
        )

    def crop(self) -> Crop:
        pixels, parts = self._page.line_window(self._number, self._box), self._parts
        if len(parts) > 1 or self._bend.any():
            height = round(self._bottom - self._top + 2 * self._margin) * self._factor
            tone = float(np.median(pixels[::4, ::4]))
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            strips = [
                cv2.warpAffine(pixels, to_window[:2], (width, height), None, flags, cv2.BORDER_CONSTANT, tone)
                for width, to_window in parts
            ]
            if self._row.initial:
                end = 0 if self._row.initial_sides[0] else -1
                self._paste_initial(strips[end], parts[end], tone)
            pixels = np.hstack(strips)
        return Crop(pixels, self.pieces[0].to_source)

    def _on_source(self, points: NDArray) -> NDArray:
        return transformed(points, self._to_source @ self._page.to_page)

    def _find_bend(self) -> NDArray:
        """Return how far the line's middle lies below its mean in each column, or zeros if it is straight."""
        row, xs = self._row, np.arange(self._box[0], self._box[2])
        if len(row.xs) >= CURVE_LETTERS and np.ptp(row.ys) > BENT * row.size:
            bend = fitted_curve(row.xs, row.ys, xs.clip(row.xs[0] - 2 * row.size, row.xs[-1] + 2 * row.size))
            bow = bend - np.linspace(bend[0], bend[-1], len(xs))
            if np.ptp(bow) > BENT * row.size or np.ptp(bend) > STEEP * row.size:
                return np.asarray(bend - bend.mean())
        return np.zeros(len(xs))

    def _bend_at(self, xs: NDArray) -> NDArray:
        return np.asarray(np.interp(xs - self._box[0], np.arange(len(self._bend)), self._bend))

    @cached_property
    def _knots(self) -> NDArray:
        """The columns between which the line is taken to be straight."""
        left, _, right, _ = self._box
        return np.linspace(
            left, right, 2 + self._bend.any() * int((right - left) / SPAN / self._row.size)
        ).round()

    @cached_property
    def _parts(self) -> list[_Part]:
        text, initial = list(self._text_parts()), list(self._initial_parts())
        return initial + text if self._row.initial_sides[0] else text + initial

    def _text_parts(self) -> Iterator[_Part]:
        (left, top, right, _), size, factor = self._box, self._row.size, self._factor
        inked = np.flatnonzero(self._own.any(axis=0)) + left
        wide = np.flatnonzero(inked[1:] - inked[:-1] > WIDEST_GAP * size)
        gaps = inked[np.add.outer(wide, [0, 1])] + np.array([1, -1]) * int(CLOSED_GAP * size / 2)
        if not (len(gaps) or self._row.initial or self._bend.any()):
            yield _Part((right - left + 2 * self._margin) * factor, np.eye(3))
            return
        before, after = (1 if has_initial else self._margin for has_initial in self._row.initial_sides)
        knots = self._knots[1:-1]
        for start, stop in np.r_[left - before, gaps.ravel(), right + after].reshape(-1, 2):
            for a, b in pairwise([start, *knots[(knots > start) & (knots < stop)], stop]):
                above, below = self._bend_at(np.array([a, b])) + self._top - top
                shift, slope = (a - left + self._margin) * factor, (below - above) / (b - a)
                yield _Part(
                    int(b - a) * factor, np.array([[1, 0, shift], [slope, 1, above * factor], [0, 0, 1]])
                )

    def _initial_parts(self) -> Iterator[_Part]:
        """Yield the place of the initial, if any: as high as a capital, and standing on the baseline."""
        if not self._row.initial:
            return
        (left, top, right, bottom), row, margin = self._row.initial, self._row, self._margin
        zoom = (bottom - top) / (CAPITAL * row.body)
        end, before = (0, margin) if row.initial_sides[0] else (-1, 0.5)
        foot = row.ys[end] + row.body / 2 - self._bend[end] - self._top + margin
        x, y = left - zoom * before - self._box[0] + margin, bottom - zoom * foot - self._box[1] + margin
        to_window = np.array([[zoom, 0, x * self._factor], [0, zoom, y * self._factor], [0, 0, 1]])
        yield _Part(round((margin + (right - left) / zoom + 0.5) * self._factor), to_window)

    def _paste_initial(self, pixels: NDArray, part: _Part, tone: float) -> None:
        assert self._row.initial
        whole, to_page = self._page.window(self._row.initial, 0)
        to_part = np.linalg.inv(self._page.from_window(self._box, self._margin) @ part.to_window) @ to_page
        smooth = cv2.GaussianBlur(whole, (0, 0), 0.4 / to_part[0, 0])
        pixels[:] = cv2.warpAffine(smooth, to_part[:2], pixels.shape[::-1], borderValue=tone)
