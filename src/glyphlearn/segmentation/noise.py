"""Drop the blots, smudges and torn edges that were chained like words."""

import cv2
import numpy as np

from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.components import Blobs
from glyphlearn.segmentation.words import LETTER, Word, boxes_of

SHORT = 3  # Pieces. More in a row are seldom chance.
BLOT = 1.7  # Times the thickest stroke of a usual word.
BOLDEST = 0.3  # A stroke's thickness over its letter's height.
EDGE = 0.1  # A change in the paper's tone around a word that shows the edge of the sheet.
SAMPLE = 12  # Words that tell the usual stroke.


def without_dirt(words: list[Word], blobs: Blobs, paper: Bytes, size: float) -> list[Word]:
    """Short words that stand apart must prove themselves, the more so in the margins."""
    long = [word for word in words if word.right - word.left > 4 * word.size and word.size < 3 * size]
    if len(long) < 3:
        return words
    usual = np.median([_thickest(blobs, word) for word in long[:: -(-len(long) // SAMPLE)]])
    left, top, right, bottom = boxes_of(long)
    first, last = left.min(), right.max()
    page_height, page_width = paper.shape

    def is_dirt(word: Word) -> bool:
        width, height = word.right - word.left, word.bottom - word.top
        in_margin = word.right < first - size or word.left > last + size
        if in_margin and _is_on_edge(word, paper, int(size)):
            return True
        if len(word.blobs) > SHORT:
            return False
        level = (top < word.ends[0]) & (bottom > word.ends[0])
        beside = level & (left < word.right + 3 * size) & (right > word.left - 3 * size)
        if word.size <= LETTER[1] * size and beside.any():
            return False
        stroke = _thickest(blobs, word)
        if stroke > max(BLOT * usual, BOLDEST * height) and not _has_counter(blobs, word):
            return True
        if in_margin and (
            min(word.left, page_width - word.right) < size / 2 or not 0.7 * size < height < 2.5 * size
        ):
            return True
        if level.any():
            return bool(in_margin and width < 0.2 * height)
        is_cut_off = word.top == 0 or word.bottom == page_height
        is_crumb = height < 0.85 * size and (width < 0.5 * height or stroke > 0.6 * height)
        is_drawing = len(word.blobs) == 1 and height > 3 * size and width > height
        return is_cut_off or is_crumb or is_drawing

    return [word for word in words if not is_dirt(word)]


def _is_on_edge(word: Word, paper: Bytes, reach: int) -> bool:
    around = paper[
        max(word.top - reach, 0) : word.bottom + reach, max(word.left - reach, 0) : word.right + reach
    ]
    return bool(np.ptp(around) > EDGE * around.max())


def _has_counter(blobs: Blobs, word: Word) -> bool:
    """Whether it encloses paper, as a heavily inked 6 or 8 does."""
    return cv2.connectedComponents(1 - _ink(blobs, word), connectivity=4)[0] > 2


def _ink(blobs: Blobs, word: Word) -> Bytes:
    return np.pad(blobs.labels[word.top : word.bottom, word.left : word.right] > 0, 1).view(np.uint8)


def _thickest(blobs: Blobs, word: Word) -> float:
    return 2 * float(cv2.distanceTransform(_ink(blobs, word), cv2.DIST_L2, 3).max()) - 1
