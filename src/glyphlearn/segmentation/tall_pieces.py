"""Deal with components that span several lines: part letters that touch, and set dropped initials aside."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.chains import LARGEST, LETTER, Chain, boxes_of
from glyphlearn.segmentation.components import Components

# In letter heights:
BESIDE = 4.0  # The furthest that a line may be from a component which it passes through.
APART = 0.9  # The least between the middles of two lines.
OPEN = 0.5  # The least blank before an initial.
BOLD = 1.4  # Large type has strokes this many times as thick as the text's.
HOLES = 6  # The fewest in a decorated initial.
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
    lefts, _, rights, _ = boxes_of(ordinary)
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
        if profile[waists].min() < WAIST * np.median(profile):
            cuts[component] = waists
        elif _is_decorated(components, component):
            initials.append(component)
        elif not _is_bold(components, component, zones, [ordinary[n] for n in np.flatnonzero(beside)]):
            cuts[component] = waists
        elif _stands_first(components, component, size, right_to_left):
            initials.append(component)
    return Parted(*components.cut(cuts), initials)


def ornaments_of(components: Components, initials: list[int], size: float) -> NDArray[np.bool_]:
    """Return which components are these initials, or lie in the square of a decorated one."""
    ornaments = np.isin(np.arange(len(components.area)), initials)
    for initial in initials:
        if _is_decorated(components, initial):
            beyond = (components.boxes.T - components.box(initial)) * (-1, -1, 1, 1)
            ornaments |= beyond.max(axis=1) < OPEN * size
    return ornaments


def _is_decorated(components: Components, component: int) -> bool:
    """Whether a component is about square, and has more holes than any letter."""
    is_square = 0.6 < components.width[component] / components.height[component] < 1.6
    return bool(is_square and components.holes(component) >= HOLES)


def _is_bold(components: Components, component: int, zones: list[NDArray], beside: list[Chain]) -> bool:
    """Whether its strokes are much thicker than those beside it, and no thinner in the rows between lines."""
    letters = np.concatenate([chain.components[:3] for chain in beside])
    usual = np.median([_strokes(components, letter).mean() for letter in letters])
    strokes = _strokes(components, component) / usual
    return bool(strokes.mean() >= BOLD and strokes[np.concatenate(zones)].min() >= 1)


def _stands_first(components: Components, component: int, size: float, right_to_left: bool) -> bool:
    """Whether no letter comes just before a component, and no other large one just after it."""
    starts, ends = (
        (-components.right, -components.left) if right_to_left else (components.left, components.right)
    )
    start, end, (_, top, _, bottom) = starts[component], ends[component], components.box(component)
    level = (components.middle > top) & (components.middle < bottom) & (components.height > LETTER[0] * size)
    before = (starts < start) & (abs(ends - start) < OPEN * size)
    after = (components.body > LETTER[1] * size) & (starts < end + size) & (ends > end)
    return not (level & (before | after)).any()


def _strokes(components: Components, component: int) -> NDArray:
    """Return half the thickness of the thickest stroke in each row of a component."""
    return np.asarray(components.depths(component).max(axis=1))
