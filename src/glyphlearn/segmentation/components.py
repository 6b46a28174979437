"""Connected components of a page's ink, and the skew and printed rules that they show."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.background import Bytes

MAX_SKEW = 12  # Degrees.
SKEW_POINTS = 6000  # Of ink. More do not change the angle.
SKEW_GAIN = 1.03  # A word or two look about as sharp at any angle, and are left as they lie.
RULE = 9, 5  # The least length, across and down, in letter heights. Dashes and brackets are shorter.
SOLID = 0.88  # The share of its ellipse of inertia that a dot or a bar fills, and a letter does not.


class Components(NamedTuple):
    """Connected components of ink. Component i has the label i + 1."""

    labels: NDArray[np.int32]
    left: NDArray[np.int32]
    top: NDArray[np.int32]
    width: NDArray[np.int32]
    height: NDArray[np.int32]
    area: NDArray[np.int32]

    @property
    def right(self) -> NDArray[np.int32]:
        return self.left + self.width

    @property
    def bottom(self) -> NDArray[np.int32]:
        return self.top + self.height

    @property
    def middle(self) -> NDArray[np.float64]:
        return self.top + self.height / 2

    def pixels(self, component: int) -> NDArray[np.bool_]:
        """Return a mask of a component's own pixels within its box."""
        x, y = self.left[component], self.top[component]
        return self.labels[y : y + self.height[component], x : x + self.width[component]] == component + 1

    def is_solid(self, component: int) -> bool:
        """Whether a component is a dot, a bar or a blot, by how well it fills its ellipse of inertia."""
        moments = cv2.moments(self.pixels(component).view(np.uint8))
        xx, xy, yy = (moments[name] / moments["m00"] for name in ("mu20", "mu11", "mu02"))
        return bool(moments["m00"] > SOLID * 4 * np.pi * np.sqrt((xx + 1 / 12) * (yy + 1 / 12) - xy**2))

    def letter_height(self) -> float:
        """Return the median height, weighted so that neither specks nor pictures count for much."""
        weights = np.minimum(self.width, self.height) * (self.area > 3) + 1e-6
        weights = np.minimum(weights, 3 * weighted_median(weights, np.sqrt(weights)))
        return weighted_median(self.height, weights)


def find_components(ink: Bytes) -> Components:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
    return Components(np.asarray(labels), *stats[1:].T)


def weighted_median(values: NDArray, weights: NDArray) -> float:
    if not len(values):
        return 0.0
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(totals, totals[-1] / 2)]])


def join_dots(ink: Bytes) -> tuple[Bytes, Components]:
    """Thicken dot-matrix and segmented print until its pieces make characters. Other print is unchanged."""
    joined, components = ink, find_components(ink)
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
    return np.asarray(cv2.dilate(thin.view(np.uint8).take(strokes.labels), beside), np.uint8) & ink
