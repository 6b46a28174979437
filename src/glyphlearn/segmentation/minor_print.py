"""Find print that is smaller or fainter than the rest of a page, by analysing what its lines left over."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.results import Box
from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.conventions import Conventions
from glyphlearn.segmentation.page import PageAnalysis, analyse_page
from glyphlearn.segmentation.patches import Leftovers, smeared_boxes, tones
from glyphlearn.segmentation.rows import count_letters
from glyphlearn.segmentation.scans import quantile

LINK = 1.5  # Letter heights. Marks that are closer side by side make one patch.
ENLARGED = 20  # Pixels. A lower patch is enlarged, so that the smallest letters are told from grain.
STROKES = 4  # The fewest that a patch must have side by side: those of two letters.
INKED = 0.12  # The least share of a patch that its marks cover.
FRINGE = 4  # A patch that touches a component this many times as high is a part of that.
MOST_PATCHES = 40  # The widest. A page with more is a picture or is soiled.


def find_minor_print(
    left: Leftovers, conventions: Conventions
) -> Iterator[tuple[PageAnalysis, NDArray, Box]]:
    """Yield an analysis of each patch that has words, the (3, 3) map from it to the page, and its box."""
    marks = left.page.marks & ~left.taken
    patches = [box for box in smeared_boxes(marks, 1, LINK * left.size) if _may_be_words(box, marks, left)]
    for box in patches[:MOST_PATCHES]:
        if _strokes(left.page.window(box, 0)[0]) < STROKES or not left.is_print(box):
            continue
        pixels, to_page = left.cut_out(box, left.margin(box))
        zoom = -(-ENLARGED // ((box[3] - box[1]) * left.page.factor))
        enlarged = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        part = analyse_page(np.asarray(enlarged, np.uint8), conventions, prepared=True)
        if part and any(count_letters(row, part.components) > 1 for row in part.rows):
            left.take(box)
            yield part, to_page @ np.diag([1 / zoom, 1 / zoom, 1]), box


def _may_be_words(box: Box, marks: Bytes, leftovers: Leftovers) -> bool:
    """Whether a patch is filled like words, and is more than the fringe of a border, a rule or a picture."""
    (left, top, right, bottom), components = box, leftovers.page.components
    width, height = right - left, bottom - top
    if not width > height > 2 or cv2.countNonZero(marks[top:bottom, left:right]) <= INKED * width * height:
        return False
    labels = components.labels[max(top - 1, 0) : bottom + 1, left:right]
    is_fringe = (components.height[labels[labels > 0] - 1] >= FRINGE * (height + 2)).any()
    return not is_fringe and not leftovers.is_at_edge(box)


def _strokes(grey: Bytes) -> int:
    """Return how many strokes a quarter of the rows of pixels cross."""
    ink = grey < tones(grey)[:2].mean()
    return int(quantile(np.diff(ink, prepend=False, append=False).sum(axis=1), 0.75)) // 2
