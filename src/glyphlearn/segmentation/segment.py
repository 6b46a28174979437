"""`segment`: the one call that finds an image's lines, and tells a line from a page."""

from collections.abc import Mapping
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.images.foreground import to_grey
from glyphlearn.images.load import Picture
from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.columns import runs
from glyphlearn.segmentation.containers import Block, Crop, Outline, Segmentation, TextLine
from glyphlearn.segmentation.form import Form
from glyphlearn.segmentation.outlines import boxed_line, cut_outline, transformed
from glyphlearn.segmentation.page import CLEAR_LETTER, SMALLEST_LETTER, PageAnalysis, analyse_page
from glyphlearn.segmentation.rows import Row

SHEET = 12, 300  # One line is on a sheet if the image is this many letters, and pixels, high.
PEER = 0.6  # A line with letters smaller than this share of the largest may be a display's unit.
PROSE = 8  # Letters. A row of as many is a line whatever its size.
LINE_ASPECT = 3  # Widths to a height, from which an unlabelled image is taken for text and not a glyph.
PAGE_HEIGHT, PAGE_LINES = 500, 5  # The least for an image of another shape to be taken for text.


def segment(
    image: Picture | Bytes,
    layout: str | None = None,
    *,
    right_to_left: bool = False,
    outlines: Mapping[str, Outline] | None = None,
    form: Form | None = None,
) -> Segmentation:
    """Return the lines of an image: the regions of a `form`, the given `outlines`, or else those it finds.

    `layout` is "page", "line" or "glyph" if the caller knows; by default the image's look decides.
    `right_to_left` is the order of a page's columns. `outlines` are by ID, as an ALTO or PAGE file marks
    them. An image that a form's regions cannot be placed on raises an `ImageError`.
    """
    pixels, size = image if isinstance(image, Picture) else (image, (image.shape[1], len(image)))
    to_source = np.diag([*np.divide(size, pixels.shape[1::-1]), 1])
    grey = to_grey(pixels)
    whole = boxed_line("line", np.array([(0, 0), size]), partial(Crop, grey, to_source))
    if form:
        lines = form.lines(Picture(pixels, size), grey, to_source)
        return Segmentation([Block(line.id, [line]) for line in lines], whole, certain=True)
    if outlines:
        lines = [
            boxed_line(name, np.multiply(outline, size), partial(cut_outline, grey, outline, to_source))
            for name, outline in outlines.items()
        ]
        return Segmentation([Block("block_1", lines)], whole, certain=True)
    if layout == "page":
        page = analyse_page(grey, right_to_left)
        return Segmentation(_blocks(page, to_source) if page else [], whole, certain=True)
    page = None if layout or _is_one_line(grey) else analyse_page(grey, right_to_left)
    return Segmentation(
        _blocks(page, to_source) if page and _is_page(page) else [Block("block_1", [whole])], whole
    )


def shows_text(image: Picture) -> bool:
    """Guess whether an unlabelled image shows a line or a page, rather than one glyph."""
    height, width = image.pixels.shape[:2]
    return width >= LINE_ASPECT * height or (
        height >= PAGE_HEIGHT and len(segment(image, "page").lines) >= PAGE_LINES
    )


def _blocks(page: PageAnalysis, to_source: NDArray) -> list[Block]:
    from_copy, blocks, number = to_source @ page.to_page, list[Block](), 0
    for rows in filter(None, page.blocks):
        blocks.append(Block(f"block_{len(blocks) + 1}", []))
        for row in rows:
            number += 1
            left, top, right, bottom = box = page.ink_box(number)
            outline = transformed([(left, top), (right, top), (right, bottom), (left, bottom)], from_copy)
            xs = np.linspace(left, right, 2 + len(row.xs) // PROSE)
            baseline = transformed(np.c_[xs, np.interp(xs, row.xs, row.ys) + row.size / 2], from_copy)
            crop = partial(page.crop, number, box, to_source)
            blocks[-1].lines.append(TextLine(f"line_{number}", outline, baseline, crop))
    return blocks


def _is_page(page: PageAnalysis) -> bool:
    """Whether an image holds several lines, or a little text on a large sheet, rather than one line."""
    scale = np.hypot(*page.to_page[0, :2])
    main = max(page.rows, key=lambda row: np.ptp(row.xs) * row.size + row.size**2)
    if len(page.grey) > max(SHEET[0] * main.size * scale, SHEET[1]):
        return True
    whole = [row for row in page.rows if not _is_cut_off(row, main, page)]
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
    if width < 2.5 * height:
        return False
    small = grey[:: max(1, height // 48), :: max(1, height // 64)]
    edges = cv2.absdiff(small[:, 1:], small[:, :-1]).astype(np.float32)
    slices = cv2.resize(edges, (max(1, width // (3 * height)), len(edges)), interpolation=cv2.INTER_AREA)
    slices = cv2.blur(slices, (1, 3)) - np.percentile(slices, 5)
    for profile in slices.T:
        inked = runs(profile > max(0.3 * profile.max(), 0.12 * slices.max()))
        if np.count_nonzero(np.diff(inked) > len(profile) / 12) > 1 or np.diff(inked).sum() > 0.85 * len(
            profile
        ):
            return False
    return height < SHEET[1]


def _is_cut_off(row: Row, main: Row, page: PageAnalysis) -> bool:
    """Whether a line is what a crop left of a neighbour: it runs along the top or the bottom."""
    ys = page.to_page[1] @ [row.xs, row.ys, np.ones(len(row.xs))]
    clearance = np.median(np.minimum(ys, len(page.grey) - ys)) / np.hypot(*page.to_page[0, :2])
    return bool(clearance < 0.5 * max(row.size, main.size) + 1)
