"""Proposing the places in a photo where a line of text may be.

The detector finds text only within a range of sizes, so there are passes at several sizes. Teaching learns
which of them suit the photos.
"""

from collections.abc import Collection
from itertools import islice
from math import pi
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.lines.geometry import quantiles
from glyphlearn.photos.rectangles import SAME_BOX, SAME_PLACE, Rectangle
from glyphlearn.photos.scene import LONGEST, Scene
from glyphlearn.pretrained.detector import CORE_PROBABILITY, Detector, text_boxes
from glyphlearn.segmentation.outlines import homogeneous, transformed
from glyphlearn.segmentation.segment import segment

MOST_BOXES = 150  # from one pass, the largest first, which bounds the time on a page of print
FAINT_CORE, MOST_FAINT = 0.015, 8  # the probability of what the detector barely sees, and how many are kept
LEAST_RANGE = 64  # grey levels; a photo with less contrast is stretched only as much as one with this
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
    """One search of a photo: scaled to a longer `side` in pixels, with its shadows `lifted` or levelled."""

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

    Only those that could hold one of these `lengths` of text are kept. The largest come first, and the faint
    ones last. With no detector, the built-in layout analysis finds them.
    """
    if search.side > max(LARGEST_ZOOM * max(scene.width, scene.height), PASSES[2].side):
        return []
    pixels = cv2.LUT(scene.pixels, LIFTED_SHADOWS if search.lifted else _levels(scene.pixels))
    boxes, faint = (
        _detected(pixels, search.side, detector) if detector else (_by_layout(pixels, search.side), [])
    )
    boxes = _with_downward(_largest_first(boxes)[:MOST_BOXES])
    least, most = PITCH[0] * min(lengths), PITCH[1] * (max(lengths) + 3)
    return [
        box
        for box in _largest_first(boxes + _rows(boxes)) + _with_downward(faint)
        if least < box.aspect < most
    ]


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


def _levels(pixels: NDArray) -> NDArray[np.uint8]:
    """Return the tone curve that stretches a photo from black to white."""
    low, high = quantiles(pixels, 0.005, 0.995)
    return np.interp(np.arange(256), [low, max(high, low + LEAST_RANGE)], [0, 255]).astype(np.uint8)


def _detected(pixels: NDArray, side: int, detector: Detector) -> tuple[list[Rectangle], list[Rectangle]]:
    """Return the detector's boxes, and apart from those the few that it comes nearest to finding.

    A second value that went unseen would leave the first to be read as the only one.
    """
    probabilities = detector.probabilities(pixels, side)
    boxes = [Rectangle.of(box.corners) for box in text_boxes(probabilities, pixels.shape)]
    weaker = sorted(text_boxes(probabilities, pixels.shape, FAINT_CORE), key=lambda box: -box.score)
    others = (Rectangle.of(box.corners) for box in weaker if box.score < CORE_PROBABILITY)
    faint = (box for box in others if all(box.overlap(other) < SAME_PLACE for other in boxes))
    return boxes, list(islice(faint, MOST_FAINT))


def _largest_first(boxes: list[Rectangle]) -> list[Rectangle]:
    return sorted(boxes, key=lambda box: -box.width * box.height)


def _with_downward(boxes: list[Rectangle]) -> list[Rectangle]:
    """Add each box that is higher than wide, for text that runs down it."""
    return boxes + [box.turned(1) for box in boxes if box.aspect < 1]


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
    following, rows = _following(boxes), []
    for first in following:
        run = [first]
        while run[-1] in following and len(run) < MOST_PARTS:
            run.append(following[run[-1]])
            angle = float(np.arctan2(run[-1].y - first.y, run[-1].x - first.x))
            rows.append(Rectangle.around(np.concatenate([box.corners for box in run]), angle))
    return rows


def _following(boxes: list[Rectangle]) -> dict[Rectangle, Rectangle]:
    """Map boxes to the nearest one of about the same height that lies after them on their line."""
    x, y, width, height, angle = np.reshape(boxes, (-1, 5)).T[
        ..., None
    ]  # Rows are boxes, and columns others.
    offsets = (x.T - x + 1j * (y.T - y)) * np.exp(-1j * angle)
    along, gaps = offsets.real, offsets.real - (width + width.T) / 2
    alike = (abs(np.log(height.T / height)) < 0.5) & (np.cos(angle.T - angle) > np.cos(pi / 8))
    in_line = (abs(offsets.imag) < 0.3 * height + 0.08 * along) & (along > width / 2)
    gaps[~(alike & in_line & (gaps < WIDEST_GAP * height))] = np.inf
    return {box: boxes[own.argmin()] for box, own in zip(boxes, gaps, strict=True) if own.min() < np.inf}
