"""Connected components of a page's ink, and the skew and printed rules that they show."""

from functools import partial
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.results import Box
from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.scans import measure

MAX_SKEW = 12  # Degrees.
SKEW_POINTS = 6000  # Of ink. More do not change the angle.
SKEW_GAIN = 1.03  # A word or two look about as sharp at any angle, and are left as they lie.
RULE = 9, 5  # The least length, across and down, in letter heights. Dashes and brackets are shorter.
CROSSED = 0.4  # Letter heights. A rule that strokes cross is no thicker.
HEADLINE = 2  # Letter heights. A stroke hangs from a headline at least once in this length.
SOLID = 0.88  # The share of its ellipse of inertia that a dot or a bar fills, and a letter does not.
STROKE = 0.05, 0.4  # A stroke's thickness over its character's height. A hair has less, and a blot more.
FILLED = 0.18  # The least share of its box that a character covers.
STEM = 3, 0.8  # An I or a 1 is so many times as high as wide, and covers this share of its box.


class Components:
    """The `count` labelled components of an image's ink. Component i has the label i + 1.

    `boxes` are their (4, n) lefts, tops, rights and bottoms. Of letters that have run together, `middle` is
    the level of the centroid, and `body` is the height without their few ascenders and descenders.
    """

    def __init__(self, labels: NDArray[np.int32], count: int) -> None:
        measures = measure(labels, count)
        self.labels, self.boxes, self.area = labels, measures[:4], measures[4]
        self.left, self.top, self.right, self.bottom = self.boxes
        self.width, self.height = self.right - self.left, self.bottom - self.top
        mean, square = measures[5:] / self.area.clip(1)
        is_wide, spread = self.width > self.height, np.sqrt(12 * (square - mean**2).clip(0) + 1)
        self.middle: NDArray = np.where(is_wide, mean + 0.5, self.top + self.height / 2)
        self.body: NDArray = np.where(is_wide, np.minimum(spread, self.height), self.height)

    def box(self, component: int) -> Box:
        left, top, right, bottom = self.boxes[:, component].tolist()
        return left, top, right, bottom

    def cut(self, rows: dict[int, list[int]]) -> tuple["Components", NDArray[np.intp]]:
        """Cut components across at these rows of their boxes. Also return the origin of each component."""
        if not rows:
            return self, np.arange(len(self.area))
        labels, origins = self.labels.copy(), list(range(len(self.area)))
        for component, cuts in rows.items():
            (left, top, right, _), own = self.box(component), self.pixels(component)
            for start, stop in pairwise([*cuts, len(own)]):
                if own[:start].any() and own[start:stop].any():
                    origins.append(component)
                    labels[top + start : top + stop, left:right][own[start:stop]] = len(origins)
        return Components(labels, len(origins)), np.array(origins)

    def pixels(self, component: int) -> NDArray[np.bool_]:
        """Return a mask of a component's own pixels within its box."""
        left, top, right, bottom = self.box(component)
        return np.asarray(self.labels[top:bottom, left:right] == component + 1)

    def mask(self, chosen: NDArray[np.bool_]) -> Bytes:
        """Return 1 on the pixels of the chosen components."""
        mask = np.zeros(self.labels.shape, np.uint8)
        for component in np.flatnonzero(chosen).tolist():
            left, top, right, bottom = self.box(component)
            mask[top:bottom, left:right] |= self.pixels(component)
        return mask

    def strokes(self, xs: NDArray, ys: NDArray) -> int:
        """Return how many strokes a path through these points crosses, from left to right."""
        columns = np.arange(*xs[[0, -1]].astype(int))
        inked = self.labels[np.interp(columns, xs, ys).astype(int), columns] > 0
        return int(np.count_nonzero(inked[1:] > inked[:-1]) + inked[:1].sum())

    def is_solid(self, component: int) -> bool:
        """Whether a component is a dot, a bar or a blot, by how well it fills its ellipse of inertia."""
        moments = cv2.moments(self.pixels(component).view(np.uint8))
        xx, xy, yy = (moments[name] / moments["m00"] for name in ("mu20", "mu11", "mu02"))
        return bool(moments["m00"] > SOLID * 4 * np.pi * np.sqrt((xx + 1 / 12) * (yy + 1 / 12) - xy**2))

    def is_character(self, component: int) -> bool:
        """Whether a component is made of strokes, unlike a hair or a blot."""
        own, height, width = self.pixels(component), self.height[component], self.width[component]
        stroke = (2 * self.depths(component).max() - 1) / height
        is_stem = height >= STEM[0] * width and own.mean() > STEM[1]
        is_stroked = STROKE[0] < stroke < STROKE[1] and own.mean() > FILLED
        return bool(is_stroked and (is_stem or not self.is_solid(component)))

    def holes(self, component: int) -> int:
        own = self.pixels(component).view(np.uint8)
        return len(cv2.findContours(own, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]) - 1

    def depths(self, component: int) -> NDArray:
        """Return for each pixel of a component's box how far it lies from the nearest that is not its own."""
        own = cv2.copyMakeBorder(self.pixels(component).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        return np.asarray(cv2.distanceTransform(own, cv2.DIST_L2, 3)[1:-1, 1:-1])

    def letter_height(self, of_body: bool = False) -> float:
        """Return the median height or `body`, weighted so that neither specks nor pictures count for much."""
        weights = np.minimum(self.width, self.height) * (self.area > 3) + 1e-6
        weights = np.minimum(weights, 3 * weighted_median(weights, np.sqrt(weights)))
        return weighted_median(self.body if of_body else self.height, weights)


def find_components(ink: Bytes) -> Components:
    count, labels = cv2.connectedComponents(ink)
    return Components(np.asarray(labels, np.int32), count - 1)


def outer_boxes(mask: Bytes) -> list[Box]:
    """Return the box of each part of a sparse mask, more quickly than labelling does."""
    outlines, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = (outlines[n] for n in np.flatnonzero(tree[0, :, 3] < 0).tolist()) if outlines else ()
    return [(x, y, x + width, y + height) for x, y, width, height in map(cv2.boundingRect, outer)]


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

    def sharpness(degrees: float, every: int = 1) -> float:
        rows = (ys[::every] - xs[::every] * np.tan(np.radians(degrees)) + width) * (4 / max(size, 4))
        counts = np.bincount(rows.astype(np.intp), minlength=1)
        return float(np.square(np.convolve(counts, (1, 1))).sum())

    rough = max(np.arange(-MAX_SKEW, MAX_SKEW + 0.1, 0.5), key=partial(sharpness, every=1 + len(xs) // 2000))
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
    upright = np.asarray(cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((down, 1)), borderValue=0), np.uint8)
    for long, beside in (level_runs(ink, across), (3, 1)), (upright, (1, 3)):
        outlines = cv2.findContours(long, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        for x, y, width, height in map(cv2.boundingRect, outlines):
            stroke, length = long[y : y + height, x : x + width], max(width, height)
            # A large title's stems are as long, but thicker.
            is_thin = length**2 > 15 * cv2.countNonZero(stroke) or length > 20 * size
            if is_thin and (width < height or not _is_headline(stroke, ink[y:, x : x + width], size)):
                near = np.s_[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
                rules[near] |= np.asarray(cv2.dilate(long[near], np.ones(beside)), np.uint8) & ink[near]
    if not rules.any():
        return rules
    # A descender that crosses an underline stays whole.
    crossing = cv2.morphologyEx(ink & ~rules, cv2.MORPH_CLOSE, np.ones((int(CROSSED * size + 1) | 1, 1)))
    return rules & ~np.asarray(crossing, np.uint8)


def level_runs(mask: Bytes, length: int) -> Bytes:
    """Return 1 on each unbroken row of a mask that has at least this odd length, by an opening."""
    runs = np.zeros_like(mask)
    if len(rows := np.flatnonzero(cv2.reduce(mask, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S) >= length)):
        cores = cv2.erode(mask[rows], np.ones((1, length)), borderValue=0)
        if (found := cores.any(axis=1)).any():
            runs[rows[found]] = cv2.dilate(cores[found], np.ones((1, length)))
    return runs


def _is_headline(stroke: Bytes, ink: Bytes, size: float) -> bool:
    """Whether letters hang from a level stroke, as in Devanagari or Bengali. `ink` starts at its top."""
    feet = len(stroke) - stroke[::-1].argmax(axis=0)
    below = np.add.outer(np.arange(1, max(3, int(size / 4))), feet)
    hanging = (ink[below.clip(max=len(ink) - 1), np.arange(len(feet))] & (below < len(ink))).all(axis=0)
    return bool(np.count_nonzero(hanging[1:] > hanging[:-1]) * HEADLINE * size > len(feet))
