"""Find a page's lines with PP-OCRv6's detector, which needs no clean paper and no even tone."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.pretrained.detector import Detector
from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.chains import link
from glyphlearn.segmentation.containers import Crop, Piece, TextLine
from glyphlearn.segmentation.outlines import BASELINE, transformed

SIDE = 1280  # Pixels: the longer side at which a page is seen. Time grows with its square.
LEAST_SCORE = 0.45  # As in PaddleOCR.
# Of a box's height:
MARGIN, LETTER = 0.1, 0.45
LEADING = 0.8  # The widest gap between the lines of a block.


def detect_blocks(
    grey: Bytes, detector: Detector, to_source: NDArray, right_to_left: bool
) -> list[list[TextLine]]:
    """Return the blocks of an upright page in reading order. `to_source` is the (3, 3) map of `grey`."""
    found = detector(grey, min(SIDE, max(grey.shape)))
    if not (corners := [box.corners for box in found if box.score >= LEAST_SCORE]):
        return []
    boxes = np.hstack([np.min(corners, axis=1), np.max(corners, axis=1)]).T
    if right_to_left:
        boxes[::2] = -boxes[2::-2]
    height = np.median(boxes[3] - boxes[1])
    block_of = link((boxes + np.array([[0.5], [0], [-0.5], [LEADING]]) * height) * 8 / height)
    blocks = [np.flatnonzero(block_of == block) for block in np.unique(block_of)]
    extents = np.array([[*boxes[:2, block].min(axis=1), *boxes[2:, block].max(axis=1)] for block in blocks]).T
    cores = boxes + np.array([[0], [1], [0], [-1]]) * (boxes[3] - boxes[1]) / 3
    return [
        [_line(grey, corners[n], to_source) for n in _in_order(cores, blocks[block], 1)]
        for block in _in_order(extents, np.arange(len(blocks)), 0)
    ]


def _in_order(boxes: NDArray, chosen: NDArray[np.intp], first_axis: int) -> Iterator[int]:
    """Order some of (4, n) boxes by recursive XY cuts. With a `first_axis` of 0, columns come before rows."""
    for axis in first_axis, 1 - first_axis:
        chosen = chosen[np.argsort(boxes[axis, chosen], kind="stable")]
        reached = np.maximum.accumulate(boxes[axis + 2, chosen])
        if len(cuts := np.flatnonzero(boxes[axis, chosen[1:]] > reached[:-1]) + 1):
            for part in np.split(chosen, cuts):
                yield from _in_order(boxes, part, first_axis)
            return
    yield from chosen[np.argsort(boxes[1, chosen], kind="stable")].tolist()


def _line(grey: Bytes, corners: NDArray, to_source: NDArray) -> TextLine:
    along, down = corners[1] - corners[0], corners[3] - corners[0]
    width, height = np.hypot(*along), np.hypot(*down)
    margin = MARGIN * height
    origin = corners[0] - margin * (along / width + down / height)
    to_page = np.vstack([np.c_[along / width, down / height, origin], (0, 0, 1)])
    size = round(width + 2 * margin), round(height + 2 * margin)
    return TextLine(
        "",
        transformed(corners, to_source),
        transformed(corners[:2] + BASELINE * down, to_source),
        partial(_crop, grey, to_page, size, to_source),
        LETTER * height * to_source[0, 0],
        round(width / height / LETTER),
        pieces=(Piece(0, to_source @ to_page),),
    )


def _crop(grey: Bytes, to_page: NDArray, size: tuple[int, int], to_source: NDArray) -> Crop:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    pixels = cv2.warpAffine(grey, to_page[:2], size, None, flags, cv2.BORDER_REPLICATE)
    return Crop(np.asarray(pixels, np.uint8), to_source @ to_page)
