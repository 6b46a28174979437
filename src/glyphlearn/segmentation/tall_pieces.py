"""Deal with components that span several lines: part letters that touch, and set dropped initials aside."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.chains import LARGEST, LETTER, Chain, boxes_of
from glyphlearn.segmentation.components import Components

# In letter heights:
BESIDE = 4.0  # The furthest that a line may be from a component which it passes through.
APART = 0.9  # The least between the middles of two lines.
OPEN = 0.5  # The least blank before an initial.
BOLD = 1.4  # Large type has strokes this many times as thick as the text's.
WAIST = 0.4  # Of its usual width. Two words that touch are narrower where they do.


class Parted(NamedTuple):
    """The `components` after cutting, and for each the one that it was cut from. `initials` are whole."""

    components: Components
    origins: NDArray[np.intp]
    initials: list[int]


def part_lines(components: Components, chains: list[Chain], size: float, right_to_left: bool) -> Parted:
    """Cut each tall component at its narrowest between the lines beside it, unless it is a large letter."""
    is_tall = (components.body > LETTER[1] * size) & (components.height <= LARGEST * size)
    ordinary = [chain for chain in chains if chain.size <= LETTER[1] * size and chain.width > size]
    (lefts, _, rights, _), boxes = boxes_of(ordinary), components.boxes
    ends = np.array([chain.ends for chain in ordinary]).reshape(-1, 2)
    cuts, initials = {}, []
    for component in np.flatnonzero(is_tall).tolist():
        left, top, right, bottom = components.box(component)
        along = (((left + right) / 2 - lefts) / (rights - lefts)).clip(0, 1)
        levels = ends[:, 0] + along * (ends[:, 1] - ends[:, 0]) - top
        beside = (lefts < right + BESIDE * size) & (rights > left - BESIDE * size)
        beside &= (levels > size / 5) & (levels < bottom - top - size / 5)
        between = [(a, b) for a, b in pairwise(np.sort(levels[beside]).tolist()) if b - a > APART * size]
        if not between:
            continue
        profile = components.pixels(component).sum(axis=1)
        zones = [np.arange(int(a + (b - a) / 3), int(b - (b - a) / 3) + 1) for a, b in between]
        waists = [int(zone[profile[zone].argmin()]) for zone in zones]
        letters = np.concatenate([ordinary[n].components[:3] for n in np.flatnonzero(beside)])
        usual = np.median([_strokes(components, letter).mean() for letter in letters])
        strokes = _strokes(components, component) / usual
        is_joint = (
            profile[waists].min() < WAIST * np.median(profile) or strokes[np.concatenate(zones)].min() < 1
        )
        if strokes.mean() < BOLD or is_joint:
            cuts[component] = waists
            continue
        level = (
            (components.middle > top) & (components.middle < bottom) & (components.height > LETTER[0] * size)
        )
        before = (boxes[0] < left) & (boxes[2] > left - OPEN * size) & (boxes[2] < left + OPEN * size)
        after = is_tall & (boxes[0] > left) & (boxes[0] < right + size) & (boxes[2] > right)
        if not right_to_left and not (level & (before | after)).any():
            initials.append(component)
    return Parted(*components.cut(cuts), initials)


def ornaments_of(components: Components, initials: list[int]) -> NDArray[np.bool_]:
    """Return which components are these initials, or are enclosed by one."""
    enclosed = np.zeros(len(components.area) + 1, bool)
    for initial in initials:
        left, top, right, bottom = components.box(initial)
        own = components.pixels(initial).view(np.uint8)
        cv2.fillPoly(own, cv2.findContours(own, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], 1)
        enclosed[components.labels[top:bottom, left:right][own > 0]] = True
    return enclosed[1:]


def _strokes(components: Components, component: int) -> NDArray:
    """Return half the thickness of the thickest stroke in each row of a component."""
    depths = cv2.distanceTransform(np.pad(components.pixels(component), 1).view(np.uint8), cv2.DIST_L2, 3)
    return np.asarray(depths[1:-1].max(axis=1))
