"""Find where a line runs into a picture, a frame or a rule, which may hide some of its letters."""

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.results import Box
from glyphlearn.segmentation.containers import NOWHERE
from glyphlearn.segmentation.page import PageAnalysis, window_of

# In letter heights:
TOUCHING = 0.5  # The widest gap between two letters, as a typewriter's.
REACH = 1.6  # The widest space between two words.
BAND, BEYOND = 0.45, (1.2, 2.0)  # From a line's middle: its letters' bodies, and the rows past their tips.
FOOT = 0.35  # From the baseline. Letters lose no more of their feet to a rule that they stand on.
JUTTING = 0.3  # A letter that is joined to an edge stands out from it by at least so much.

STANDING = 0.8  # Of the letters. If fewer touch a rule, they are those with descenders.


def find_contacts(
    page: PageAnalysis, box: Box, levels: tuple[float, float], size: float
) -> tuple[bool, bool]:
    """Return whether artwork touches a line or juts out like a letter beside it: at its left, at its right.

    `box` is that of the line's ink, and `levels` are those of its middle at each end.
    """
    reach, height = int((REACH + JUTTING) * size) + 2, int(BEYOND[1] * size)

    def is_touched(y: float, start: int, stop: int, step: int) -> bool:
        top = max(int(y) - height, 0)
        window = np.s_[top : int(y) + height + 1, max(start, 0) : stop]
        if not page.artwork[window].any():
            return False
        artwork = (page.artwork[window] > page.owners.labels[window])[:, ::step]
        gaps = np.where(artwork.any(axis=1), artwork.argmax(axis=1), np.inf) / size
        return _is_contact(gaps, (np.arange(len(gaps)) + top - y) / size)

    return is_touched(levels[0], box[0] - reach, box[0], -1), is_touched(levels[1], box[2], box[2] + reach, 1)


def find_crossings(page: PageAnalysis, number: int) -> NDArray:
    """Return the (n, 2) points of the copy at which a rule meets a line's letters, unless most stand on it.

    A part of such a letter may have been taken away with the rule: the tail of a g, or the bar of an e.
    """
    row, box = page.rows[number - 1], page.ink_box(number)
    if not (rules := window_of(page.rules, box, 1)).any():
        return NOWHERE
    ys, xs = np.nonzero(cv2.dilate(rules, np.ones((3, 3)))[1:-1, 1:-1] * page.owners.pixels(number - 1))
    xs, ys = xs + box[0], ys + box[1]
    is_low = abs(ys - np.interp(xs, row.xs, row.ys) - row.body / 2) < FOOT * row.size
    most_stand = np.isin(row.components + 1, page.components.labels[ys[is_low], xs[is_low]]).mean() > STANDING
    return np.stack([xs, ys], axis=1)[~(is_low & most_stand)]


def _is_contact(gaps: NDArray, levels: NDArray) -> bool:
    """Judge the gaps from a line's end to the artwork, in the rows at these `levels` from its middle."""
    gap = gaps[abs(levels) <= BAND].min(initial=np.inf)
    edge = gaps[abs(levels) >= BEYOND[0]].min(initial=np.inf)
    return bool(gap < TOUCHING or gap < min(edge - JUTTING, REACH))
