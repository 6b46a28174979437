"""Proposing the places in a photo where a line of text may be.

The detector finds text only within a range of sizes, so there are passes at several sizes. Teaching learns
which of them suit the photos.
"""

from collections.abc import Collection
from math import pi
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.photos.rectangles import SAME_BOX, Rectangle
from glyphlearn.photos.scene import LONGEST, Scene
from glyphlearn.pretrained.detector import Detector
from glyphlearn.segmentation.outlines import homogeneous, transformed
from glyphlearn.segmentation.segment import segment

MOST_BOXES = 150  # from one pass, the largest first, which bounds the time on a page of print
PITCH = 0.15, 2.0  # the least and the most room for a character, in a box's heights
MOST_PARTS = 4  # boxes in a row that may be one line
WIDEST_GAP = 1.5  # heights, between them
LARGEST_ZOOM = 1.6  # A photo that is enlarged by more shows the detector nothing new.
CLOSE_UP_MARGINS, CLOSE_UP_HEIGHT = (1.0, 0.5), 96  # of the patch that refines a box: in heights, and pixels
WHOLE = 0.6  # of a box's length; a refined one that is shorter has lost some of its text
RECUT = 0.1, -0.08  # margins that give a second crop where refining gives none
LETTER_MARGIN = 0.25  # heights, by which the detector's boxes are looser than the ink
# A logarithmic tone curve, which gives a dark display the contrast that it would have in good light.
LIFTED_SHADOWS = np.rint(255 * np.log1p(np.arange(256) / 6) / np.log1p(255 / 6)).astype(np.uint8)


class Pass(NamedTuple):
    """One search of a photo: scaled to a longer `side` in pixels, and with its shadows `lifted` or not."""

    side: int
    lifted: bool

    @property
    def cost(self) -> float:
        """Its time, relative to that of a pass at 1,000 pixels."""
        return (self.side / 1000) ** 2


PASSES = (
    *(Pass(side, lifted) for side in (128, 192, 288, 416, 640, 960) for lifted in (False, True)),
    Pass(1440, False),
)


def propose(
    scene: Scene, search: Pass, detector: Detector | None, lengths: Collection[int]
) -> list[Rectangle]:
    """Return the lines that one pass finds, and those that they make together. Each runs rightwards or down.

    Only those that could hold one of these `lengths` of text are kept. With no detector, the built-in layout
    analysis finds them.
    """
    if search.side > max(LARGEST_ZOOM * max(scene.width, scene.height), PASSES[2].side):
        return []
    pixels = cv2.LUT(scene.pixels, LIFTED_SHADOWS) if search.lifted else scene.pixels
    if detector:
        boxes = [Rectangle.of(box.corners) for box in detector(pixels, search.side)]
    else:
        boxes = _by_layout(pixels, search.side)
    boxes = sorted(boxes, key=lambda box: -box.width * box.height)[:MOST_BOXES]
    boxes += [box.turned(1) for box in boxes if box.aspect < 1]
    least, most = PITCH[0] * min(lengths), PITCH[1] * (max(lengths) + 3)
    return [box for box in boxes + _rows(boxes) if least < box.aspect < most]


def refine(scene: Scene, place: Rectangle, detector: Detector | None) -> Rectangle:
    """Return a second box for a place, by seeking it close up. A coarse pass leaves a small value loose."""
    if detector:
        around = place.grown(*CLOSE_UP_MARGINS)
        width = round(CLOSE_UP_HEIGHT * min(around.aspect, LONGEST))
        to_photo = homogeneous(around.from_patch(width, CLOSE_UP_HEIGHT))
        found = detector(scene.patch(around, width, CLOSE_UP_HEIGHT), max(width, CLOSE_UP_HEIGHT))
        for box in (Rectangle.of(transformed(each.corners, to_photo)) for each in found):
            if box.width > WHOLE * place.width and 0.35 < box.iou(place) < SAME_BOX:
                return box
    return place.grown(*RECUT)


def _by_layout(pixels: NDArray, side: int) -> list[Rectangle]:
    scale = min(2 * side / max(pixels.shape[:2]), 1)  # It needs larger letters than the detector does.
    size = [max(round(length * scale), 1) for length in pixels.shape[1::-1]]
    boxes = []
    reduced: NDArray = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    for line in segment(reduced, "page").lines:
        across, down = line.baseline[-1] - line.baseline[0]
        box = Rectangle.around(line.outline / scale, float(np.arctan2(down, across)))
        if min(box.width, box.height) > 0:
            boxes.append(box.grown(LETTER_MARGIN, LETTER_MARGIN))
    return boxes


def _rows(boxes: list[Rectangle]) -> list[Rectangle]:
    """Return a rectangle around each run of boxes that continue one another."""
    following = {box: after for box in boxes if (after := _next_in_row(box, boxes))}
    rows = []
    for first in following:
        run = [first]
        while run[-1] in following and len(run) < MOST_PARTS:
            run.append(following[run[-1]])
            angle = float(np.arctan2(run[-1].y - first.y, run[-1].x - first.x))
            rows.append(Rectangle.around(np.concatenate([box.corners for box in run]), angle))
    return rows


def _next_in_row(box: Rectangle, boxes: list[Rectangle]) -> Rectangle | None:
    """Return the nearest box of about the same height that lies on its line, after it."""
    gaps = {}
    for other in boxes:
        if 0.6 < other.height / box.height < 1 / 0.6:
            along, below = box.offset(other.x, other.y)
            gap = along - (box.width + other.width) / 2
            in_line = abs(below) < 0.3 * box.height + 0.08 * along and box.turn_to(other) < pi / 8
            if in_line and along > box.width / 2 and gap < WIDEST_GAP * box.height:
                gaps[other] = gap
    return min(gaps, key=gaps.__getitem__, default=None)
