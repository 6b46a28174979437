"""Patches of a page that its lines left over: cutting one out, and telling print from stains and grain."""

from dataclasses import replace
from functools import cached_property, partial

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.results import Box
from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.components import outer_boxes
from glyphlearn.segmentation.contacts import find_contacts
from glyphlearn.segmentation.containers import Crop, Isolation, Piece, TextLine
from glyphlearn.segmentation.outlines import boxed_line, moved, transformed
from glyphlearn.segmentation.page import MARGIN, PageAnalysis

BAND = 1.7  # Letter heights about a line's middle, within which everything is read with that line.
CLEAR = 3  # Times the contrast of the background beside it. A patch of grain has about the same.
CRISP = 0.75  # Of the steepness of the page's own strokes. Show-through and stains have softer edges.


class Leftovers:
    """What lies outside the lines of a `page`, whose letters have this `size`. Boxes are in its copy.

    `taken` is 1 on and around the lines, and wherever a patch has been made a line since.
    """

    def __init__(self, page: PageAnalysis) -> None:
        self.page, self.size = page, page.size
        self.taken = np.asarray(
            cv2.dilate((page.owners.labels > 0).view(np.uint8), np.ones((5, 5))), np.uint8
        )
        for row in page.rows:
            middle = np.stack([row.xs, row.ys], axis=1)[[*range(0, len(row.xs), 8), -1]].astype(np.int32)
            cv2.polylines(self.taken, [middle], False, 1, int(BAND * row.size))
            if row.initial:
                self.take(row.initial)

    def take(self, box: Box) -> None:
        cv2.rectangle(self.taken, box[:2], box[2:], 1, cv2.FILLED)

    def margin(self, box: Box) -> int:
        return min(box[3] - box[1], int(2 * self.size)) + 2

    def is_print(self, box: Box) -> bool:
        """Whether a patch stands out from its background, and has edges as steep as the page's letters."""
        margin = self.margin(box)
        pixels, rim = self.page.window(box, margin)[0], (margin - 1) * self.page.factor
        bare = pixels[rim:-rim, rim:-rim]
        grain = min(map(_contrast, (pixels[:rim], pixels[-rim:], pixels[:, :rim], pixels[:, -rim:])))
        return _contrast(bare) >= CLEAR * grain and _steepness(bare) >= CRISP * self._usual_steepness

    def is_at_edge(self, box: Box) -> bool:
        """Whether a patch runs along an edge of the image, as the remains of other lines and sheets do."""
        (left, top, right, bottom), page = box, self.page
        x, y = (left + right) / 2, (top + bottom) / 2
        sides = transformed([(left, y), (right - 1, y), (x, top), (x, bottom - 1)], page.to_page)
        far = np.subtract(page.grey.shape[::-1], 1 + page.factor)
        return bool(sides.min() < page.factor or (sides > far).any())

    def cut_out(self, box: Box, margin: int) -> tuple[Bytes, NDArray]:
        """Return a patch on a plain margin, without the lines' ink, and its (3, 3) map to the page."""
        (left, top, right, bottom), (pixels, to_page) = box, self.page.window(box, margin)
        own = np.pad(np.pad(1 - self.taken[top:bottom, left:right], 1, "edge"), margin - 1)
        shown = cv2.resize(own, pixels.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
        pixels[~shown] = tones(pixels[shown])[1]
        return pixels, to_page

    def line(self, box: Box, isolation: Isolation, lightest: int = 255) -> TextLine:
        """Return a patch as a line, in the page's pixels. Tones beyond the `lightest` become background."""
        page, height = self.page, box[3] - box[1]
        pixels, to_page = self.cut_out(box, int(MARGIN * max(height, page.size)) + 1)
        crop = partial(Crop, np.minimum(pixels, lightest), to_page)
        return replace(
            moved(boxed_line("", np.reshape(box, (2, 2)), crop), page.to_page),
            crop=crop,
            size=height * page.factor,
            minor=True,
            pieces=(Piece(0, to_page),),
            isolation=isolation,
            cut_off=find_contacts(page, box, ((box[1] + box[3]) / 2,) * 2, height),
        )

    @cached_property
    def _usual_steepness(self) -> float:
        rows = self.page.rows
        longest = 1 + max(range(len(rows)), key=lambda index: len(rows[index].xs))
        return _steepness(self.page.window(self.page.ink_box(longest), 0)[0])


def smeared_boxes(marks: Bytes, down: float, across: float) -> list[Box]:
    """Link marks by run-length smoothing, over gaps of so many pixels. Return their boxes, widest first."""
    kernel = np.ones((int(down) | 1, int(across) | 1), np.uint8)
    linked = cv2.morphologyEx(marks, cv2.MORPH_CLOSE, kernel, borderValue=0)
    return sorted(outer_boxes(np.asarray(linked, np.uint8)), key=lambda box: (box[0] - box[2], box))


def tones(grey: Bytes) -> NDArray:
    """Return the 3rd, 90th and 97th percentiles of a grey image."""
    return np.searchsorted(
        cv2.calcHist([grey], [0], None, [256], [0, 256]).cumsum(), grey.size * np.array([0.03, 0.9, 0.97])
    )


def _contrast(grey: Bytes) -> int:
    dark, light, _ = tones(grey)
    return max(int(light - dark), 1)


def _steepness(grey: Bytes) -> float:
    """Return the share of their contrast by which the strokes' edges change within two pixels."""
    steps = np.asarray(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((1, 3))), np.uint8)
    return min(float(tones(steps)[2]) / _contrast(grey), 1)
