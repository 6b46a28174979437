"""Pages of Chinese, Japanese or Korean: which way their lines run, and which strokes make a character."""

import cv2
import numpy as np

from glyphlearn.segmentation.background import GLANCE, Bytes, estimate_background, ink_masks, shrink
from glyphlearn.segmentation.components import Components, find_components, find_rules, weighted_median

ALONG, ACROSS = 1.0, 0.3  # In heights of a component: the widest gaps within a line that are bridged.
LANE = 7  # In heights of a component: a blank that is so long lies between lines, not characters.


def runs_down(grey: Bytes) -> bool:
    """Whether more of the blank among the characters lies in long upright lanes than in level ones."""
    small = shrink(grey, -(-max(grey.shape) // (3 * GLANCE)))
    ink = ink_masks(small, estimate_background(small))[0]
    size = max(find_components(ink).letter_height(), 2)
    ink &= ~find_rules(ink, size)
    width, height = cv2.boundingRect(ink)[2:]
    if min(width, height) < LANE * size:  # A line or two have no lanes between them to speak of.
        return height > width
    across, down = _closed(ink, 1, LANE * size), _closed(ink, LANE * size, 1)
    return cv2.countNonZero(across & ~down) > cv2.countNonZero(down & ~across)


def group_strokes(ink: Bytes, size: float) -> Components:
    """Return the characters of level lines as components, although each is made of several.

    The ink is smeared along the lines into bars, and these are cut where they are thinnest into squares.
    """
    bars = find_components(_closed(_closed(ink, 1, ALONG * size), ACROSS * size, 1))
    side = weighted_median(bars.height, bars.area)
    cut = (bars.labels > 0).view(np.uint8)
    for bar in np.flatnonzero(bars.width > 1.5 * side).tolist():
        left, top, right, bottom = bars.box(bar)
        own = bars.pixels(bar)
        profile, x = (own & (ink[top:bottom, left:right] > 0)).sum(axis=0), 0
        while x + 1.5 * side < len(profile):
            x += int(0.6 * side) + 1
            x += int(profile[x : x + int(0.8 * side) + 1].argmin())
            cut[top:bottom, left + x] &= ~own[:, x]
    squares = find_components(cut)
    inked = Components(squares.labels * ink, len(squares.area))
    numbers = np.cumsum(np.r_[False, inked.area > 0], dtype=np.int32)  # Some squares have no ink.
    return Components(numbers.take(inked.labels), int(numbers[-1]))


def _closed(ink: Bytes, down: float, across: float) -> Bytes:
    kernel = np.ones((int(down) | 1, int(across) | 1), np.uint8)
    return np.asarray(cv2.morphologyEx(ink, cv2.MORPH_CLOSE, kernel, borderValue=0), np.uint8) | ink
