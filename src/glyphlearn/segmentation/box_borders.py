"""Take a form's printed border out of a box that was drawn on it, and tell whether the box is empty."""

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.background import NOISE_SIGMAS, shrink
from glyphlearn.segmentation.components import find_components

EDGE = 0.2  # of the box's height, at its top and bottom, where a border runs
SIDE = 0.6  # of its height: the least length of a border's side
RIM = 0.12  # of its shorter side, within which lie the remains of a border or a neighbour
SPECK = 0.12  # of its shorter side: the least length of a mark
FAINTEST = 8  # grey levels from the local median
GLANCE = 64  # pixels of its shorter side, at which marks are sought


def without_border(grey: NDArray[np.uint8]) -> NDArray[np.uint8] | None:
    """Erase the rules at its top and bottom, and the sides that join them. Return None if it has none."""
    height, background = len(grey), np.uint8(np.median(grey[::2, ::2]))
    away = cv2.absdiff(cv2.blur(grey, (3, 3)), np.full_like(grey, background))
    ink = (away > 0.3 * away.max()).view(np.uint8)
    rules, sides = (
        cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(shape), borderValue=0)
        for shape in ((1, height | 1), (int(SIDE * height) | 1, 1))
    )
    rules[int(EDGE * height) + 1 : -int(EDGE * height) - 1] = 0
    if not rules.any():
        return None
    pieces = cv2.connectedComponents(ink)[1]
    border = cv2.bitwise_or(rules, sides) * np.isin(pieces, np.unique(pieces[rules > 0]))
    return np.where(cv2.dilate(border, np.ones((height // 25 * 2 + 3,) * 2)), background, grey)


def has_marks(grey: NDArray[np.uint8]) -> bool:
    """Whether a box holds anything but grain, shading, specks and what lies along its rim."""
    small = shrink(grey, max(1, min(grey.shape) // GLANCE))
    side = min(small.shape)
    away = cv2.absdiff(cv2.blur(small, (2, 2)), cv2.medianBlur(small, side // 2 | 1))
    rim = int(RIM * side) + 1
    if not (inner := away[rim:-rim, rim:-rim]).size:
        return False
    grain = 3 * np.percentile(inner, 25)  # as a standard deviation
    marks = find_components((inner > max(FAINTEST, NOISE_SIGMAS * grain)).view(np.uint8))
    return bool((np.maximum(marks.width, marks.height) > SPECK * side).any())
