"""Take a page through the steps of layout, and cut out its lines."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.background import (
    Bytes,
    dark_on_light,
    despeckled,
    ink_mask,
    is_noise,
    paper_tone,
    shrink,
)
from glyphlearn.segmentation.columns import find_blocks, runs
from glyphlearn.segmentation.components import find_blobs, find_rules, join_dots, levelling
from glyphlearn.segmentation.noise import without_dirt
from glyphlearn.segmentation.rows import Row, join_rows, share_ink
from glyphlearn.segmentation.words import find_words

WORKING_SIDE = 1100  # Layout is found on a copy about this long, unless its letters are then too small.
CLEAR_LETTER = 7  # Pixels of height, at which letters of different lines are still apart.
SMALLEST_LETTER = 4  # Pixels. Less is grain.
MARGIN = 0.8  # Around a line's ink, in letter heights: about half of the line's height.
SHEET = 12, 300  # One line is on a sheet if the image is this many letters, and pixels, high.
PEER = 0.6  # A line with letters smaller than this share of the largest may be a display's unit.
PROSE = 8  # Letters. A row of as many is a line whatever its size.


class FoundLine(NamedTuple):
    """A line of a page."""

    pixels: Bytes
    """Level, dark on light, at the page's resolution, with a margin and without other lines' ink."""
    to_page: NDArray[np.float64]
    """(2, 3): from (x, y) in `pixels` to (x, y) in the page."""


class Layout(NamedTuple):
    """A page's lines, found on a small and level copy of it."""

    page: Bytes
    """Dark on light, at full size."""
    to_page: NDArray[np.float64]
    """(3, 3), from the copy."""
    paper: Bytes
    ink: Bytes
    shares: NDArray[np.int32]
    rows: list[Row]


def find_lines(grey: Bytes, right_to_left: bool = False, if_page: bool = False) -> list[FoundLine]:
    """The lines of a page in reading order. `right_to_left` is the order of its columns.

    With `if_page`, there are none in an image that is one line itself.
    """
    if (if_page and _is_one_band(grey)) or not (layout := _lay_out(grey, right_to_left)):
        return []
    if if_page and not _is_page(grey, layout):
        return []
    return [_cut(layout, number) for number in range(1, len(layout.rows) + 1)]


def _is_page(grey: Bytes, layout: Layout) -> bool:
    """Whether an image holds several lines, or a little text on a large sheet, rather than one line."""
    scale = np.hypot(*layout.to_page[0, :2])
    main = max(layout.rows, key=lambda row: np.ptp(row.xs) * row.size + row.size**2)
    if len(grey) > max(SHEET[0] * main.size * scale, SHEET[1]):
        return True
    whole = [row for row in layout.rows if not _is_cut_off(row, main, layout)]
    if sum(len(row.blobs) >= PROSE for row in whole) > 1:
        return True
    peers = [row for row in whole if row.size >= PEER * main.size and len(row.blobs) > 1]
    # Blank paper between them shows that they are not the upper and lower strokes of the same digits.
    bands = runs(layout.ink[:, int(main.xs[0]) : int(main.xs[-1]) + 1].mean(axis=1) > 0.02)
    levels = {int(np.searchsorted(bands[:, 0], row.ys.mean())) for row in [main, *peers]}
    return len(levels) > 1 and main.size * scale >= CLEAR_LETTER


def _is_one_band(grey: Bytes) -> bool:
    """The quick answer for most lines: no upright strip of a wide image crosses two bands of strokes."""
    height, width = grey.shape
    if height < 4 * SMALLEST_LETTER - 2:
        return True
    if width < 2.5 * height:
        return False
    small = grey[:: max(1, height // 48), :: max(1, height // 64)]
    edges = cv2.absdiff(small[:, 1:], small[:, :-1]).astype(np.float32)
    strips = cv2.resize(edges, (max(1, width // (3 * height)), len(edges)), interpolation=cv2.INTER_AREA)
    strips = cv2.blur(strips, (1, 3)) - np.percentile(strips, 5)
    for strip in strips.T:
        bands = runs(strip > max(0.3 * strip.max(), 0.12 * strips.max()))
        if np.count_nonzero(np.diff(bands) > len(strip) / 12) > 1 or np.diff(bands).sum() > 0.85 * len(strip):
            return False
    return height < SHEET[1]


def _is_cut_off(row: Row, main: Row, layout: Layout) -> bool:
    """Whether a line is what a crop left of a neighbour: it runs along the top or the bottom."""
    ys = layout.to_page[1] @ [row.xs, row.ys, np.ones(len(row.xs))]
    clearance = np.median(np.minimum(ys, len(layout.page) - ys)) / np.hypot(*layout.to_page[0, :2])
    return bool(clearance < 0.5 * max(row.size, main.size) + 1)


def _lay_out(grey: Bytes, right_to_left: bool = False) -> Layout | None:
    factor = max(1, round(np.sqrt(grey.size * 4 / 3) / WORKING_SIDE))
    page = despeckled(dark_on_light(grey, factor))
    while True:
        small = shrink(page, factor)
        paper = paper_tone(small)
        ink, blobs = join_dots(ink_mask(small, paper))
        size = blobs.letter_height()
        if factor == 1 or not size or size >= CLEAR_LETTER:
            break
        factor = max(1, int(factor * size / CLEAR_LETTER))
    if size < SMALLEST_LETTER or (size < 2 * CLEAR_LETTER and is_noise(ink)):
        return None

    turn, shape = levelling(blobs, size)
    ink = np.asarray(cv2.warpAffine(ink, turn, shape, flags=cv2.INTER_NEAREST))
    paper = np.asarray(cv2.warpAffine(paper, turn, shape, None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE))
    blobs = find_blobs(ink & ~find_rules(ink, size))
    size = max(blobs.letter_height(), SMALLEST_LETTER)
    words, tall = find_words(blobs, size)
    words = without_dirt(words, blobs, paper, size)
    rows = [row for block in find_blocks(words, size, right_to_left) for row in join_rows(block, blobs)]
    enlarge = np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])
    to_page = enlarge @ np.linalg.inv(np.vstack([turn, (0, 0, 1)]))
    return Layout(page, to_page, paper, ink, share_ink(rows, blobs, tall, size), rows) if rows else None


def _cut(layout: Layout, number: int) -> FoundLine:
    row = layout.rows[number - 1]
    band = slice(max(0, int(row.ys.min() - 4 * row.size)), int(row.ys.max() + 4 * row.size))
    x, y, width, height = cv2.boundingRect((layout.shares[band] == number).view(np.uint8))
    margin = int(MARGIN * row.size) + 1
    x, y, width, height = x - margin, y + band.start - margin, width + 2 * margin, height + 2 * margin

    factor = round(np.hypot(*layout.to_page[0, :2]))
    size = width * factor, height * factor
    offset = (1 / factor - 1) / 2
    to_page = (layout.to_page @ [[1 / factor, 0, x + offset], [0, 1 / factor, y + offset], [0, 0, 1]])[:2]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    pixels = np.asarray(
        cv2.warpAffine(layout.page, to_page, size, None, flags, cv2.BORDER_REPLICATE), np.uint8
    )

    ink, paper, shares = (_window(a, x, y, width, height) for a in (layout.ink, layout.paper, layout.shares))
    own = (shares == number).view(np.uint8)
    tone = np.median(paper[::2, ::4])
    border = (paper < tone / 2).view(np.uint8)
    # A stroke's soft edge reaches beyond its mask.
    foreign = cv2.subtract(
        cv2.dilate((ink & ~own) | border, np.ones((5, 5))), cv2.dilate(own, np.ones((3, 3)))
    )
    foreign = cv2.bitwise_or(foreign, (ink & ~own) | _outside(to_page, factor, own.shape, layout.page.shape))
    bare = np.where(border, np.uint8(tone), paper)
    # The paper's tone was taken from its lightest grains.
    too_light = np.percentile(bare[::2, ::4].astype(int) - pixels[:: 2 * factor, :: 4 * factor], 40)
    bare = cv2.add(bare, np.array([-too_light]))
    cv2.copyTo(cv2.resize(bare, size), cv2.resize(foreign, size, interpolation=cv2.INTER_NEAREST), pixels)
    return FoundLine(pixels, to_page)


def _window(image: NDArray, x: int, y: int, width: int, height: int) -> NDArray:
    """A box of an image, whose edges are continued where the box is outside it."""
    inside = image[max(y, 0) : y + height, max(x, 0) : x + width]
    top, left = max(-y, 0), max(-x, 0)
    bottom, right = height - top - inside.shape[0], width - left - inside.shape[1]
    return cv2.copyMakeBorder(inside, top, bottom, left, right, cv2.BORDER_REPLICATE)


def _outside(to_page: NDArray, factor: int, shape: tuple[int, ...], page: tuple[int, ...]) -> Bytes:
    """1 where a line's window is beyond the page, so that ink at the page's edge is not drawn out."""
    corners = np.array([[[0, 0], [page[1] - 1, 0], [page[1] - 1, page[0] - 1], [0, page[0] - 1]]], float)
    outline = cv2.transform(corners, cv2.invertAffineTransform(to_page) / factor)
    return np.asarray(cv2.fillConvexPoly(np.ones(shape, np.uint8), outline.round().astype(np.int32), 0))
