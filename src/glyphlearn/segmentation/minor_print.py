"""Find print that is smaller or fainter than the rest of a page, by analysing what its lines left over."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.results import Box
from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.conventions import Conventions
from glyphlearn.segmentation.outlines import transformed
from glyphlearn.segmentation.page import PageAnalysis, analyse_page

BAND = 1.7  # Letter heights about a line's middle, within which everything is read with that line.
LINK = 1.5  # Letter heights. Marks that are closer side by side make one patch.
ENLARGED = 20  # Pixels. A lower patch is enlarged, so that the smallest letters are told from grain.
STROKES = 4  # The fewest that a patch must have side by side: those of two letters.
INKED = 0.12  # The least share of a patch that its marks cover.
CLEAR = 3  # Times the contrast of the background beside it. A patch of grain has about the same.
CRISP = 0.75  # Of the steepness of the page's own strokes. Show-through and stains have softer edges.
FRINGE = 4  # A patch that touches a component this many times as high is a part of that.
MOST_PATCHES = 40  # The widest. A page with more is a picture or is soiled.


def find_minor_print(page: PageAnalysis, conventions: Conventions) -> Iterator[tuple[PageAnalysis, NDArray]]:
    """Yield an analysis of each patch of leftover marks, and the (3, 3) map from the patch to the page."""
    size = float(np.median([row.size for row in page.rows]))
    taken = np.asarray(cv2.dilate((page.owners.labels > 0).view(np.uint8), np.ones((5, 5))), np.uint8)
    for row in page.rows:
        middle = np.c_[row.xs, row.ys][np.r_[0 : len(row.xs) : 8, -1]].astype(np.int32)
        cv2.polylines(taken, [middle], False, 1, int(BAND * row.size))
    patches = [box for box in _patches(page.marks & ~taken, size) if _may_be_print(box, page)]
    if not patches:
        return
    longest = 1 + max(range(len(page.rows)), key=lambda index: len(page.rows[index].xs))
    usual = _steepness(page.window(page.ink_box(longest), 0)[0])
    for left, top, right, bottom in patches[:MOST_PATCHES]:
        margin = min(bottom - top, int(2 * size)) + 2
        pixels, to_page = page.window((left, top, right, bottom), margin)
        rim = margin * round(page.scale)
        bare = pixels[rim:-rim, rim:-rim]
        grain = min(_contrast(pixels[:rim]), _contrast(pixels[-rim:]), _contrast(pixels[rim:-rim, :rim]))
        if _contrast(bare) < CLEAR * grain or _steepness(bare) < CRISP * usual or _strokes(bare) < STROKES:
            continue
        own = np.pad(np.pad(1 - taken[top:bottom, left:right], 1, "edge"), margin - 1)
        shown = cv2.resize(own, pixels.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
        pixels[~shown] = np.percentile(pixels[shown], 80)
        zoom = -(-ENLARGED // len(bare))
        enlarged = np.asarray(
            cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC), np.uint8
        )
        if part := analyse_page(enlarged, conventions):
            yield part, to_page @ np.diag([1 / zoom, 1 / zoom, 1])


def _patches(marks: Bytes, size: float) -> list[Box]:
    """Link marks by run-length smoothing. Return the boxes that are filled like words, widest first."""
    linked = cv2.morphologyEx(marks, cv2.MORPH_CLOSE, np.ones((1, int(LINK * size) | 1)), borderValue=0)
    boxes = set(map(cv2.boundingRect, cv2.findContours(linked, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]))
    return [
        (x, y, x + width, y + height)
        for x, y, width, height in sorted(boxes, key=lambda box: (-box[2], box))
        if width > height > 2
        and cv2.countNonZero(marks[y : y + height, x : x + width]) > INKED * width * height
    ]


def _may_be_print(box: Box, page: PageAnalysis) -> bool:
    """Whether a patch is more than the fringe of a border, a rule or a picture."""
    left, top, right, bottom = box
    labels = np.unique(page.components.labels[max(top - 1, 0) : bottom + 1, left:right])
    pieces = labels[labels > 0] - 1
    return bool((page.components.height[pieces] < FRINGE * (bottom - top + 2)).all()) and not _is_at_edge(
        box, page
    )


def _is_at_edge(box: Box, page: PageAnalysis) -> bool:
    """Whether a patch runs along an edge of the image, as the remains of other lines and sheets do."""
    left, top, right, bottom = box
    x, y = (left + right) / 2, (top + bottom) / 2
    sides = transformed([(left, y), (right - 1, y), (x, top), (x, bottom - 1)], page.to_page)
    return bool(
        sides.min() < page.scale or (sides > np.subtract(page.grey.shape[::-1], 1 + page.scale)).any()
    )


def _tones(grey: Bytes) -> NDArray:
    """Return the 3rd, 90th and 97th percentiles of a grey image."""
    return np.searchsorted(np.bincount(grey.ravel()).cumsum(), grey.size * np.array([0.03, 0.9, 0.97]))


def _contrast(grey: Bytes) -> int:
    dark, light, _ = _tones(grey)
    return max(int(light - dark), 1)


def _steepness(grey: Bytes) -> float:
    """Return the share of their contrast by which the strokes' edges change within two pixels."""
    steps = np.asarray(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((1, 3))), np.uint8)
    return min(float(_tones(steps)[2]) / _contrast(grey), 1)


def _strokes(grey: Bytes) -> int:
    """Return the most strokes that one row of pixels crosses."""
    ink = grey < _tones(grey)[:2].mean()
    return int(np.diff(ink, prepend=False, append=False).sum(axis=1).max()) // 2
