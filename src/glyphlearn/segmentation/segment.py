"""`segment`: the one call that finds an image's lines, and tells a line from a page."""

from dataclasses import replace
from functools import partial
from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.images.foreground import to_grey
from glyphlearn.images.load import Picture
from glyphlearn.pretrained.detector import Detector
from glyphlearn.results import Box
from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.baselines import marked_blocks
from glyphlearn.segmentation.columns import runs
from glyphlearn.segmentation.contacts import find_contacts, find_crossings
from glyphlearn.segmentation.containers import Block, Crop, Segmentation, TextLine
from glyphlearn.segmentation.conventions import PLAIN, Conventions
from glyphlearn.segmentation.detection import detect_blocks
from glyphlearn.segmentation.form import Form
from glyphlearn.segmentation.ideographs import runs_down
from glyphlearn.segmentation.isolated_marks import IsolatedMarks
from glyphlearn.segmentation.marks import MarkedPage
from glyphlearn.segmentation.minor_print import find_minor_print
from glyphlearn.segmentation.outlines import boxed_line, moved, transformed, turned_back
from glyphlearn.segmentation.page import CLEAR_LETTER, SMALLEST_LETTER, PageAnalysis, analyse_page
from glyphlearn.segmentation.patches import Leftovers
from glyphlearn.segmentation.picture_text import find_picture_text
from glyphlearn.segmentation.rows import Row, count_letters
from glyphlearn.segmentation.slanted import find_slanted, without
from glyphlearn.segmentation.spreads import find_fold
from glyphlearn.segmentation.strips import Strip

SHEET = 12, 300  # One line is on a sheet if the image is this many letters, and pixels, high.
PEER = 0.6  # A line with letters smaller than this share of the largest may be a display's unit.
LINE_SHAPE = 2.5  # Widths to a height, under which an image's layout is always analysed.
COLUMN_SHAPE = 2.5  # Heights to a width, from which ideographs surely run down an image.
ROOM = 0.5  # Of a line's height. In less, the gap leaves no room for a legible second line.
PROSE = 8  # Letters. A row of as many is a line whatever its size.
LONGEST_VALUE, WORD = 10, 3  # Letters. A longer line is no display, so a small word by it is a line too.
TEXT = 20  # Letters. By fewer, as on a display, an isolated mark is more likely an indicator or a screw.
OWN_BLOCK = 4  # Letter heights above or below a block, or a third as many beside it.
WHOLE = 0.85  # A row along the image's edge that is under this share of the main one's size was cut through.
BAND_EDGES = 0.4  # Strokes' edges in a band, for each row of the image, that a word has and accents have not.
LINE_ASPECT = 3  # Widths to a height, from which an unlabelled image is taken for text and not a glyph.
PAGE_HEIGHT, PAGE_LINES = 500, 5  # The least for an image of another shape to be taken for text.


def segment(
    image: Picture | Bytes,
    layout: str | None = None,
    *,
    conventions: Conventions = PLAIN,
    turn: int | None = None,
    detector: Detector | None = None,
    marked: MarkedPage | None = None,
    form: Form | None = None,
) -> Segmentation:
    """Return the lines of an image: the regions of a `form`, those `marked` in XML, or else those it finds.

    `layout` is "page", "line" or "glyph" if the caller knows; by default the image's look decides.
    Lines are found by layout analysis, which follows the `conventions`, or else by a `detector`. They are
    sought on the image after so many quarter `turn`s anticlockwise: by default none, or one for ideographs
    that run down the page. An image that a form's regions or the marked lines cannot be placed on raises an
    `ImageError`.
    """
    pixels, size = image if isinstance(image, Picture) else (image, (image.shape[1], len(image)))
    to_source = np.diag([*np.divide(size, pixels.shape[1::-1]), 1])
    grey = to_grey(pixels)
    whole = boxed_line("line", np.array([(0, 0), size]), partial(Crop, grey, to_source))
    if conventions.ideographic and len(grey) > COLUMN_SHAPE * grey.shape[1]:
        level = np.ascontiguousarray(np.rot90(grey))
        whole = replace(whole, crop=partial(Crop, level, to_source @ turned_back(level.shape, 1)))
    if form:
        lines = form.lines(Picture(pixels, size), grey, to_source)
        return Segmentation([Block(line.id, [line]) for line in lines], whole, certain=True)
    if marked:
        return Segmentation(marked_blocks(marked, grey, size), whole, certain=True)
    if layout != "page" and (layout or _is_one_line(whole.crop().pixels)):
        return Segmentation([Block("block_1", [whole])], whole)
    if turn is None:
        turn = int(conventions.ideographic and runs_down(grey))
    upright = np.ascontiguousarray(np.rot90(grey, turn))
    # The lines are put in order on the upright page, at the source's scale, and only then turned back.
    scale = np.diag([*np.diag(to_source)[[turn % 2, 1 - turn % 2]], 1])
    pages = [] if detector else _analyse_pages(upright, conventions)
    blocks = [block for page, shift in pages for block in _blocks(page, scale @ shift, conventions)]
    if detector:
        blocks = detect_blocks(upright, detector, scale, conventions.right_to_left)
    lines = [line for block in blocks for line in block]
    stack = _stack(lines)
    if layout != "page" and not stack and not any(_is_page(page) for page, _ in pages):
        return Segmentation([Block("block_1", [whole])], whole)
    back = to_source @ turned_back(upright.shape, turn) @ np.linalg.inv(scale)
    final = {line: moved(replace(line, id=f"line_{n}"), back) for n, line in enumerate(lines, 1)}
    numbered = [Block(f"block_{n}", [final[line] for line in block]) for n, block in enumerate(blocks, 1)]
    return Segmentation(numbered, whole, layout == "page", [final[line] for line in stack], turn)


def may_be_one_line(size: tuple[int, int]) -> bool:
    """Whether an image of this width and height has the shape of a cropped line."""
    return size[0] >= LINE_SHAPE * size[1] and size[1] < SHEET[1]


def fills_image(box: Box, size: tuple[int, int]) -> bool:
    """Whether a line that was read in this box leaves no room for another above or below it."""
    _, top, _, bottom = box
    return max(top, size[1] - bottom) < ROOM * (bottom - top)


def find_stack(grey: Bytes) -> list[TextLine]:
    """Return the `stack` of an image that was given as one line. It is empty if the image is indeed one."""
    return segment(grey, "page").stack if _may_be_stacked(grey) else []


def shows_text(image: Picture) -> bool:
    """Guess whether an unlabelled image shows a line or a page, rather than one glyph."""
    height, width = image.pixels.shape[:2]
    return width >= LINE_ASPECT * height or (
        height >= PAGE_HEIGHT and len(segment(image, "page").lines) >= PAGE_LINES
    )


def _analyse_pages(grey: Bytes, conventions: Conventions) -> list[tuple[PageAnalysis, NDArray]]:
    """Analyse a page, or each of two facing ones, in reading order. Each has its (3, 3) map to the image."""
    fold = find_fold(grey)
    spans = [(0, fold), (fold, grey.shape[1])] if fold else [(0, grey.shape[1])]
    return [
        (page, np.array([[1, 0, left], [0, 1, 0], [0, 0, 1]]))
        for left, right in spans[:: -1 if conventions.right_to_left else 1]
        if (page := analyse_page(np.ascontiguousarray(grey[:, left:right]), conventions))
    ]


def _blocks(page: PageAnalysis, to_source: NDArray, conventions: Conventions) -> list[list[TextLine]]:
    """Return a page's blocks, with minor print and isolated marks in their places, and then slanted text."""
    if slanted := list(find_slanted(page, conventions)):
        page = analyse_page(without(page, slanted), conventions, prepared=True) or page
    lines, minor = _all_lines(page, to_source, conventions)
    in_order = iter(lines)
    blocks = [list(islice(in_order, len(rows))) for rows in page.blocks if rows]
    for line in minor:
        _insert(line, blocks)
    return blocks + [
        [replace(line, minor=True, slanted=True) for line in _lines(part, to_source @ to_page)]
        for part, to_page, _ in slanted
    ]


def _all_lines(
    page: PageAnalysis, to_source: NDArray, conventions: Conventions
) -> tuple[list[TextLine], list[TextLine]]:
    """Return a line for each of a page's rows, and the minor lines that lie outside them."""
    leftovers = Leftovers(page)
    isolated = IsolatedMarks(leftovers) if sum(len(row.xs) for row in page.rows) >= TEXT else None

    def judged(line: TextLine, box: Box, is_short: bool) -> TextLine:
        return replace(line, isolation=isolated.kind_of_line(box)) if isolated and is_short else line

    lines = [
        judged(line, page.ink_box(number), len(row.xs) <= WORD and not _is_remnant(row, page))
        for number, (row, line) in enumerate(zip(page.rows, _lines(page, to_source), strict=True), 1)
    ]
    minor = [
        judged(replace(line, minor=True), box, line.letters <= WORD)
        for part, to_page, box in find_minor_print(leftovers, conventions)
        for line in _lines(part, to_source @ to_page)
        if line.letters > 1
    ]
    others = [*find_picture_text(leftovers), *isolated.lines()] if isolated else []
    return lines, minor + [moved(line, to_source) for line in others]


def _lines(page: PageAnalysis, to_source: NDArray) -> list[TextLine]:
    scale, lines = float(np.hypot(*(to_source @ page.to_page)[0, :2])), []
    for number, row in enumerate(page.rows, 1):
        strip = Strip(page, number, to_source)
        letters = 0 if _is_remnant(row, page) else count_letters(row, page.components)
        line = TextLine("", strip.outline, strip.baseline, strip.crop, row.size * scale, letters)
        at_left, at_right = find_contacts(page, page.ink_box(number), (row.ys[0], row.ys[-1]), row.size)
        cut_off = at_left and not row.initial_sides[0], at_right and not row.initial_sides[1]
        crossings = transformed(find_crossings(page, number), to_source @ page.to_page)
        lines.append(
            replace(line, aside=row.aside, pieces=strip.pieces, cut_off=cut_off, crossings=crossings)
        )
    return lines


def _is_remnant(row: Row, page: PageAnalysis) -> bool:
    """Whether a row is what a crop left of a line beyond its top or bottom."""
    return _clearance(row, page) < row.size / 2 + 1.5 and row.size < WHOLE * _main_row(page).size


def _insert(line: TextLine, blocks: list[list[TextLine]]) -> None:
    """Put a line into the nearest block, after the lines that lie above it or level with it.

    If it stands well off, it is a block of its own: before the nearest if it lies above that, or else after.
    """

    def distance(other: TextLine) -> float:
        gaps = np.maximum(
            other.outline.min(0) - line.outline.max(0), line.outline.min(0) - other.outline.max(0)
        )
        return float(gaps.clip(0) @ (3, 1))  # Another column is further off than the same gap in its own.

    block = min(blocks, key=lambda block: min(map(distance, block)))
    place = sum(_drop(other, line) > -other.size / 2 for other in block)
    if any(distance(other) < OWN_BLOCK * other.size for other in block):
        block.insert(place, line)
    else:
        blocks.insert(blocks.index(block) + (place > 0), [line])


def _drop(line: TextLine, other: TextLine) -> float:
    """Return how far the middle of `other` lies below the level of the middle of `line`, which may slope."""
    across, down = line.baseline[-1] - line.baseline[0]
    x, y = other.baseline.mean(axis=0) - line.baseline.mean(axis=0)
    return float(y - x * down / max(across, 1) - (other.size - line.size) / 2)


def _stack(lines: list[TextLine]) -> list[TextLine]:
    """Return the main line and the whole lines above or below it, if any. A display's unit is none."""
    if len(lines) < 2:
        return []
    main = max(lines, key=lambda line: np.ptp(line.outline[:, 0]) * line.size)
    small = WORD if main.letters > LONGEST_VALUE else PROSE
    others = [
        line
        for line in lines
        if line.letters >= (2 if line.size >= PEER * main.size and main.letters else small)
        and abs(_drop(main, line)) > 0.4 * (main.size + line.size)
    ]
    return [main, *others] if others and main.size >= CLEAR_LETTER else []


def _main_row(page: PageAnalysis) -> Row:
    return max(page.rows, key=lambda row: np.ptp(row.xs) * row.size + row.size**2)


def _is_page(page: PageAnalysis) -> bool:
    """Whether an image holds several lines, or a little text on a large sheet, rather than one line."""
    scale, main = page.factor, _main_row(page)
    if len(page.grey) > max(SHEET[0] * main.size * scale, SHEET[1]):
        return True
    # What a crop left of a neighbour runs along the top or the bottom.
    whole = [row for row in page.rows if _clearance(row, page) >= 0.5 * max(row.size, main.size) + 1]
    if sum(len(row.components) >= PROSE for row in whole) > 1:
        return True
    peers = [row for row in whole if row.size >= PEER * main.size and len(row.components) > 1]
    # Background between them shows that they are not the upper and lower strokes of the same digits.
    inked = runs(page.ink[:, int(main.xs[0]) : int(main.xs[-1]) + 1].mean(axis=1) > 0.02)
    levels = {int(np.searchsorted(inked[:, 0], row.ys.mean())) for row in [main, *peers]}
    return len(levels) > 1 and main.size * scale >= CLEAR_LETTER


def _is_one_line(grey: Bytes) -> bool:
    """Answer quickly for most lines: no upright slice of a wide image crosses two runs of strokes."""
    height, width = grey.shape
    if height < 4 * SMALLEST_LETTER - 2:
        return True
    if width < LINE_SHAPE * height:
        return False
    small = grey[:: max(1, height // 48), :: max(1, height // 64)]
    edges = cv2.absdiff(small[:, 1:], small[:, :-1]).astype(np.float32)
    slices = cv2.resize(edges, (max(1, width // (3 * height)), len(edges)), interpolation=cv2.INTER_AREA)
    slices = cv2.blur(slices, (1, 3)) - np.percentile(slices, 5)
    for profile in slices.T:
        inked = runs(profile > max(0.3 * profile.max(), 0.12 * slices.max()))
        heights = np.diff(inked)
        if np.count_nonzero(heights > len(profile) / 12) > 1 or heights.sum() > 0.85 * len(profile):
            return False
    return height < SHEET[1] and not _may_be_stacked(grey)


def _may_be_stacked(grey: Bytes) -> bool:
    """Whether an upright slice has two bands of rows that cross many strokes, however short or faint."""
    small = grey[:: max(1, len(grey) // 64), :: max(1, len(grey) // 128)]
    height, width = small.shape
    if min(height, width) < 4 * SMALLEST_LETTER:
        return False
    edges = cv2.absdiff(small[:, 2:], small[:, :-2])
    sample = np.sort(edges[::2, ::5], axis=None)
    strong = edges > max(0.15 * sample[-1], 5 * int(sample[len(sample) // 3]), 8)
    slices = np.linspace(0, width - 3, max(1, round(grey.shape[1] / len(grey) / 3)), endpoint=False)
    crossed = np.add.reduceat(strong[:, 1:] > strong[:, :-1], slices.astype(int), axis=1, dtype=np.int32).T
    # A descender may bridge the gap between two lines, and a line's ascenders are no band of their own.
    most = crossed.max(axis=1, keepdims=True)
    crossed = np.where(
        crossed > np.minimum(most / 10, 2), np.where(crossed > np.minimum(most / 2, 6), crossed, 1e-3), 0
    )
    crossed = np.pad(crossed, ((0, 0), (0, 1)))
    starts, stops = runs(crossed.ravel() > 0).T
    totals = np.r_[0, crossed.cumsum()]
    # What a crop left of a neighbour is a low band at the top or the bottom.
    at_edge = (starts % (height + 1) == 0) | (stops % (height + 1) == height)
    is_remnant = at_edge & (stops - starts < height / 4)
    bands = (totals[stops] - totals[starts] > BAND_EDGES * height) & ~is_remnant
    return bool((np.diff(starts[bands] // (height + 1)) == 0).any())


def _clearance(row: Row, page: PageAnalysis) -> float:
    """Return how far a line's middle is from the image's top or bottom, in the copy's pixels."""
    middle = len(row.xs) // 2
    y = page.to_page[1] @ (row.xs[middle], row.ys[middle], 1)
    return float(min(y, len(page.grey) - y) / page.factor)
