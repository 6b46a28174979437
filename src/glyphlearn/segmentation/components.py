"""Connected components of a page's ink, and the skew and printed rules that they show."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from glyphlearn.results import Box
from glyphlearn.segmentation.background import Bytes

MAX_SKEW = 12  # Degrees.
SKEW_POINTS = 6000  # Of ink. More do not change the angle.
SKEW_GAIN = 1.03  # A word or two look about as sharp at any angle, and are left as they lie.
RULE = 9, 5  # The least length, across and down, in letter heights. Dashes and brackets are shorter.
HEADLINE = 0.15  # The share of its length from which strokes hang.
SOLID = 0.88  # The share of its ellipse of inertia that a dot or a bar fills, and a letter does not.


@dataclass(frozen=True)
class Components:
    """Connected components of ink. Component i has the label i + 1."""

    labels: NDArray[np.int32]
    left: NDArray[np.int32]
    top: NDArray[np.int32]
    width: NDArray[np.int32]
    height: NDArray[np.int32]
    area: NDArray[np.int32]

    @cached_property
    def right(self) -> NDArray[np.int32]:
        return self.left + self.width

    @cached_property
    def bottom(self) -> NDArray[np.int32]:
        return self.top + self.height

    @cached_property
    def pixel_owners(self) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
        """The flat index of each pixel of ink, and its component."""
        inked = np.flatnonzero(self.labels > 0)
        return inked, self.labels.ravel()[inked] - 1

    @cached_property
    def _moments(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        inked, owners = self.pixel_owners
        ys, count = inked // self.labels.shape[1] + 0.5, len(self.area)
        areas = np.bincount(owners, minlength=count).clip(1)
        mean, square = (np.bincount(owners, values, count) / areas for values in (ys, ys * ys))
        return mean, np.sqrt(12 * (square - mean**2).clip(0) + 1)

    @cached_property
    def middle(self) -> NDArray[np.float64]:
        """The level of each one's middle. That of letters which have run together is their centroid's."""
        return np.where(self.width > self.height, self._moments[0], self.top + self.height / 2)

    @cached_property
    def body(self) -> NDArray[np.float64]:
        """Each one's height, but for the few ascenders and descenders of letters that have run together."""
        return np.where(self.width > self.height, np.minimum(self._moments[1], self.height), self.height)

    @cached_property
    def boxes(self) -> NDArray[np.int32]:
        """The (4, n) lefts, tops, rights and bottoms."""
        return np.stack([self.left, self.top, self.right, self.bottom])

    def box(self, component: int) -> Box:
        left, top = int(self.left[component]), int(self.top[component])
        return left, top, left + int(self.width[component]), top + int(self.height[component])

    def cut(self, rows: dict[int, list[int]]) -> tuple["Components", NDArray[np.intp]]:
        """Cut components across at these rows of their boxes. Also return the origin of each component."""
        if not rows:
            return self, np.arange(len(self.area))
        labels, origins = self.labels.copy(), list(range(len(self.area)))
        stats = np.c_[self.left, self.top, self.width, self.height, self.area].tolist()
        for component, cuts in rows.items():
            (left, top, right, _), own = self.box(component), self.pixels(component)
            for start, stop in pairwise([0, *cuts, len(own)]):
                piece = own[start:stop]
                if not (area := np.count_nonzero(piece)):
                    continue
                x, y, width, height = cv2.boundingRect(piece.view(np.uint8))
                if start:
                    stats.append([])
                    origins.append(component)
                    labels[top + start : top + stop, left:right][piece] = len(stats)
                stats[-1 if start else component] = [left + x, top + start + y, width, height, area]
        return Components(labels, *np.array(stats, np.int32).T), np.array(origins)

    def pixels(self, component: int) -> NDArray[np.bool_]:
        """Return a mask of a component's own pixels within its box."""
        x, y = self.left[component], self.top[component]
        return self.labels[y : y + self.height[component], x : x + self.width[component]] == component + 1

    def strokes(self, xs: ArrayLike, ys: ArrayLike) -> int:
        """Return how many strokes a path through these points crosses, from left to right."""
        columns = np.arange(*np.take(xs, [0, -1]).astype(int))
        inked = self.labels[np.interp(columns, xs, ys).astype(int), columns] > 0
        return int(np.count_nonzero(inked[1:] > inked[:-1]) + inked[:1].sum())

    def is_solid(self, component: int) -> bool:
        """Whether a component is a dot, a bar or a blot, by how well it fills its ellipse of inertia."""
        moments = cv2.moments(self.pixels(component).view(np.uint8))
        xx, xy, yy = (moments[name] / moments["m00"] for name in ("mu20", "mu11", "mu02"))
        return bool(moments["m00"] > SOLID * 4 * np.pi * np.sqrt((xx + 1 / 12) * (yy + 1 / 12) - xy**2))

    def letter_height(self, of_body: bool = False) -> float:
        """Return the median height or `body`, weighted so that neither specks nor pictures count for much."""
        weights = np.minimum(self.width, self.height) * (self.area > 3) + 1e-6
        weights = np.minimum(weights, 3 * weighted_median(weights, np.sqrt(weights)))
        return weighted_median(self.body if of_body else self.height, weights)


def find_components(ink: Bytes) -> Components:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
    return Components(np.asarray(labels), *stats[1:].T)


def weighted_median(values: NDArray, weights: NDArray) -> float:
    if not len(values):
        return 0.0
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(totals, totals[-1] / 2)]])


def join_dots(ink: Bytes, components: Components) -> tuple[Bytes, Components]:
    """Thicken dot-matrix and segmented print until its pieces make characters. Other print is unchanged."""
    joined = ink
    thickness = weighted_median(np.minimum(components.width, components.height), components.area**0.5)
    for side in np.unique(np.ceil(thickness * np.array([0.3, 0.6, 1, 1.5, 2.2])).astype(int) + 1):
        if not _mostly_solid(components):
            return joined, components
        joined = np.asarray(cv2.dilate(ink, np.ones((side, side))))
        components = find_components(joined)
    return ink, find_components(ink)


def _mostly_solid(components: Components) -> bool:
    """Whether two thirds of a sample of the pieces, by their lengths, are dots and bars."""
    lengths = np.cumsum(np.minimum(components.area**0.5, 30))
    if len(lengths) < 4:
        return False
    sample = np.searchsorted(lengths, np.linspace(0, lengths[-1], 40, endpoint=False))
    return bool(np.mean([components.is_solid(component) for component in sample]) > 2 / 3)


def find_deskew(components: Components, size: float) -> tuple[NDArray[np.float64], tuple[int, int]]:
    """Return the (2, 3) rotation with the sharpest projection profile, and the turned page's size."""
    height, width = components.labels.shape
    step = max(1, int(np.sqrt(components.area.sum() / SKEW_POINTS)))
    is_text = np.r_[False, components.height < 4 * size]
    ys, xs = np.nonzero(is_text[components.labels[::step, ::step]])
    # Points on a grid would look sharpest when level, so each is moved within its cell.
    xs, ys = (np.stack([xs, ys]) + np.random.default_rng(0).random((2, len(xs)))) * step

    def sharpness(degrees: float) -> float:
        rows = (ys - xs * np.tan(np.radians(degrees)) + width) * (4 / max(size, 4))
        counts = np.bincount(rows.astype(np.intp), minlength=1)
        return float(np.square(np.convolve(counts, (1, 1))).sum())

    rough = max(np.arange(-MAX_SKEW, MAX_SKEW + 0.1, 0.5), key=sharpness)
    angle = max(rough + np.arange(-0.4, 0.41, 0.1), key=sharpness)
    long_enough = len(xs) and np.ptp(xs) > 6 * size
    if not long_enough or sharpness(angle) < SKEW_GAIN * sharpness(0):
        angle = 0
    turn = np.asarray(cv2.getRotationMatrix2D((0, 0), float(angle), 1), np.float64)
    corners = turn[:, :2] @ [[0, width, 0, width], [0, 0, height, height]]
    turn[:, 2] = -corners.min(axis=1)
    across, down = np.ceil(np.ptp(corners, axis=1)).astype(int).tolist()
    return turn, (across, down)


def find_rules(ink: Bytes, size: float) -> Bytes:
    """Return a mask of long straight strokes: rules, underlines, grids and the edges of sheets."""
    across, down = (int(length * size) | 1 for length in RULE)
    rules = np.zeros_like(ink)
    for shape, beside in ((1, across), (3, 1)), ((down, 1), (1, 3)):
        long = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(shape), borderValue=0)
        if cv2.countNonZero(long):
            rules |= _thin_parts(np.asarray(long), ink, size, np.ones(beside))
    return rules


def _thin_parts(long: Bytes, ink: Bytes, size: float, beside: NDArray) -> Bytes:
    """Keep the thin strokes, with their ragged edges. A large title's stems are as long, but thicker."""
    strokes = find_components(long)
    length = np.maximum(strokes.width, strokes.height).astype(np.int64)
    thin = np.r_[False, (length**2 > 15 * strokes.area) | (length > 20 * size)]
    if len(beside) > 1:  # Letters hang from the headline of Devanagari or Bengali, and from no rule.
        hanging = strokes.labels[:-3][(ink[3:] > long[3:]) & (ink[2:-1] > long[2:-1]) & (long[1:-2] == 0)]
        thin[1:] &= np.bincount(hanging, minlength=len(thin))[1:] < HEADLINE * strokes.width
    return np.asarray(cv2.dilate(thin.view(np.uint8).take(strokes.labels), beside), np.uint8) & ink
