"""Find the text that is too short to make a line: a page number, a reference mark, a row of dashes.

With no neighbours to vouch for it, it must stand clear of other ink, and have the strokes of print.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import filterfalse, islice

import cv2
import numpy as np

from glyphlearn.results import Box
from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.components import Components, find_components
from glyphlearn.segmentation.containers import Isolation, TextLine
from glyphlearn.segmentation.page import window_of
from glyphlearn.segmentation.patches import Leftovers, smeared_boxes, tones

# In letter heights:
LINK = 0.5, 2.0  # Down and across. Marks that are closer make one patch.
HEIGHT = 0.45, 5.0  # Of a character.
CLEARANCE = 1.0  # Around a patch.
NEARBY = 4  # The reach within which the tone of the paper is sought, and its edge or a picture.
AROUND = 12  # The reach within which specks show that the paper is soiled.
DASH = 0.3, 3.0  # The most thickness and length of one.

PAPER = 0.9  # The least share of the paper's tone under a mark.
CLUTTER = 0.15  # The most ink in the clearance, as a share of the patch's own.
SPECKS = 3  # Other patches around one. Among more, a chance likeness to a character is to be expected.
ROW, LONG_ROW = 3, 6  # The fewest dashes or dots that are no chance, on clean paper and on any.
UNEVEN = 0.25  # The share by which their sizes and steps may differ. A worn rule breaks at random.
MOST_PATCHES = 40  # A page with more is a picture or is soiled.


class IsolatedMarks:
    """Finds and judges them among the `leftovers` of a page."""

    def __init__(self, leftovers: Leftovers) -> None:
        self._leftovers, self._page = leftovers, leftovers.page
        small = self._page.background[::4, ::4]
        lightest = cv2.dilate(small, np.ones((int(self._page.size * NEARBY / 2) | 1,) * 2))
        # A photograph or a border darkens the background.
        paper = (small >= PAPER * lightest).view(np.uint8)
        self._paper = np.asarray(cv2.resize(paper, self._page.ink.shape[::-1]), np.uint8)
        self._marks = self._page.marks & self._paper
        self._patches = self._patches_of(self._marks)
        self._centres = np.reshape(self._patches, (-1, 2, 2)).mean(axis=1)

    def lines(self) -> Iterator[TextLine]:
        """Yield a line for each patch that looks like text, in the page's pixels."""
        left, dark = self._leftovers, self._marks & self._page.ink  # Dark print may lie among faint stains.
        for marks, boxes in (dark, self._patches_of(dark)), (self._marks, self._patches):
            likely = (box for box in boxes if self._may_be_text(box) and self._stands_clear(box, marks))
            for box in islice(filterfalse(left.is_at_edge, likely), MOST_PATCHES):
                if (kind := self._kind(box, marks)) and left.is_print(box):
                    line, is_free = left.line(box, kind), window_of(self._paper, box, 2).all()
                    yield line if is_free else replace(line, cut_off=(True, True))
                    left.take(box)

    def kind_of_line(self, box: Box) -> Isolation | None:
        """Judge a short line that the page's analysis found, by the box of its ink."""
        return self._kind(box, self._marks) if self._stands_clear(box, self._marks & self._page.ink) else None

    def _patches_of(self, marks: Bytes) -> list[Box]:
        free, size = marks & ~(self._leftovers.taken | self._page.artwork), self._page.size
        return smeared_boxes(free, LINK[0] * size, LINK[1] * size)

    def _may_be_text(self, box: Box) -> bool:
        (left, top, right, bottom), size = box, self._page.size
        width, height = (right - left) / size, (bottom - top) / size
        is_sized = height < HEIGHT[1] and (height > HEIGHT[0] or width > max(ROW * height, HEIGHT[0]))
        return is_sized and not self._leftovers.taken[top:bottom, left:right].any()

    def _stands_clear(self, box: Box, marks: Bytes) -> bool:
        """Whether there are few `marks` around a patch but those of the page's lines."""
        reach = int(CLEARANCE * self._page.size)
        around = window_of(marks, box, reach)
        stray = around > window_of(self._page.owners.labels, box, reach)
        inside = np.s_[reach:-reach, reach:-reach]
        stray[inside] = False
        return bool(np.count_nonzero(stray) < CLUTTER * np.count_nonzero(around[inside]))

    def _kind(self, box: Box, marks: Bytes) -> Isolation | None:
        """Judge the shapes of a patch's pieces, at the page's full resolution."""
        pixels, size = self._page.window(box, 1)[0], self._page.size * self._page.factor
        shown = cv2.resize(window_of(marks, box, 1), pixels.shape[::-1])
        pieces = find_components((pixels < tones(pixels)[:2].mean()) & shown)
        if _are_dashes(pieces, size):
            return "dashes" if len(pieces.area) >= LONG_ROW or not self._is_soiled(box, 1) else None
        high = np.flatnonzero(pieces.height > HEIGHT[0] * size)
        if len(high) > 1:  # A box or a ring around a number counts neither way.
            high = high[pieces.width[high] < pieces.right.max() - pieces.left.min()]
        characters = [piece for piece in high.tolist() if pieces.is_character(piece)]
        if 2 * pieces.area[characters].sum() <= pieces.area[high].sum():
            return None
        return "soiled" if self._is_soiled(box, len(characters)) else "clear"

    def _is_soiled(self, box: Box, characters: int) -> bool:
        """Whether a patch lies among specks; or is one mark that is faint, or by a picture or a border."""
        page, reach = self._page, int(NEARBY * self._page.size / 2)
        apart = abs(self._centres - np.reshape(box, (2, 2)).mean(axis=0)).max(axis=1)
        if np.count_nonzero(apart < AROUND * page.size) > SPECKS + 1:
            return True
        foreign = window_of(page.artwork, box, reach) >= window_of(self._paper, box, reach)
        return characters < 2 and bool(foreign.any() or not window_of(page.ink, box, 0).any())


def _are_dashes(pieces: Components, size: float) -> bool:
    """Whether they are low, alike and evenly spaced: dashes, dots or equals signs."""
    if len(pieces.area) < ROW or pieces.height.max() > DASH[0] * size or pieces.width.max() > DASH[1] * size:
        return False
    steps = np.diff(np.sort(pieces.left))
    steps = steps[steps > 1]  # The bars of an equals sign begin together.
    return len(steps) >= ROW - 1 and all(
        np.mean(abs(each - np.median(each)) <= max(UNEVEN * np.median(each), 1)) > 1 - UNEVEN
        for each in (pieces.width, steps)
    )
