"""Layout analysis: binarise and deskew a page, group its ink into lines, and cut them out."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.results import Box
from glyphlearn.segmentation.background import (
    Bytes,
    dark_on_light,
    despeckled,
    estimate_background,
    ink_masks,
    is_noise,
    shrink,
)
from glyphlearn.segmentation.chains import Chain, find_chains, in_headings, spacing_of
from glyphlearn.segmentation.columns import ChainBlock, find_blocks
from glyphlearn.segmentation.components import (
    Components,
    find_components,
    find_deskew,
    find_rules,
    join_dots,
    outer_boxes,
    weighted_median,
)
from glyphlearn.segmentation.conventions import Conventions
from glyphlearn.segmentation.ideographs import group_strokes
from glyphlearn.segmentation.noise import without_borders, without_noise
from glyphlearn.segmentation.nontext import (
    PICTURE,
    boxes_of_leaders,
    find_artwork,
    find_frame_sides,
    find_leaders,
    find_pictures,
    shows_through,
    square_off,
)
from glyphlearn.segmentation.outlines import homogeneous
from glyphlearn.segmentation.rows import Row, assign_ink, join_rows, with_initials, without_heads
from glyphlearn.segmentation.scans import quantile
from glyphlearn.segmentation.tables import find_table
from glyphlearn.segmentation.tall_pieces import ornaments_of, part_lines

WORKING_SIDE = 1100  # Layout is found on a copy about this long, unless its letters are then too small.
IDEOGRAPHIC_SIDE = 800  # Ideographs are larger than letters.
CLEAR_LETTER = 7  # Pixels of height, at which letters of different lines are still apart.
SMALLEST_LETTER = 4  # Pixels. Less is grain.
PATTERN = 0.15  # The least share of its box that a patterned ground covers. A frame covers less.
MARGIN = 0.8  # Around a line's ink, in letter heights: about half of the line's height.


class PageAnalysis(NamedTuple):
    """A page's lines, found on a small and deskewed copy of it. Lines are numbered from 1."""

    grey: Bytes  # the page at full size, dark on light
    to_page: NDArray[np.float64]  # (3, 3), from the copy
    factor: int  # the page's pixels to one of the copy's
    background: Bytes  # the copy without its strokes
    ink: Bytes  # 1 where the copy has ink
    marks: Bytes  # 1 where it has ink or anything fainter, other than rules and pictures
    rules: Bytes  # 1 on them
    artwork: Bytes  # 1 on the ink of pictures, and of frames and borders that are not straight rules
    pictures: list[Box]  # and patterned grounds
    components: Components  # of the ink
    owners: Components  # the ink, labelled with the number of the line that it belongs to, or 0
    chains: list[Chain]  # that the lines were joined from
    blocks: list[list[Row]]  # in reading order
    rows: list[Row]  # those of all the blocks
    size: float  # the usual height of their letters

    def ink_box(self, number: int) -> Box:
        """Return the box of a line's ink in the copy."""
        return self.owners.box(number - 1)

    def margin(self, number: int) -> int:
        return int(MARGIN * self.rows[number - 1].size) + 1

    def from_window(self, box: Box, margin: int) -> NDArray:
        """Return the (3, 3) map to the page from a box of the copy, with a margin, at full resolution."""
        factor = self.factor
        x, y = np.add(box[:2], (1 / factor - 1) / 2 - margin)
        return np.asarray(self.to_page @ [[1 / factor, 0, x], [0, 1 / factor, y], [0, 0, 1]])

    def window(self, box: Box, margin: int) -> tuple[Bytes, NDArray]:
        """Cut a box of the copy out of the page, deskewed. Return it, and its (3, 3) map to the page."""
        factor, to_page = self.factor, self.from_window(box, margin)
        size = (box[2] - box[0] + 2 * margin) * factor, (box[3] - box[1] + 2 * margin) * factor
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        pixels = cv2.warpAffine(self.grey, to_page[:2], size, None, flags, cv2.BORDER_REPLICATE)
        return np.asarray(pixels, np.uint8), to_page

    def line_window(self, number: int, box: Box) -> Bytes:
        """Return the window on a line's box, with its margin, and without other lines' ink."""
        margin = self.margin(number)
        pixels, to_page = self.window(box, margin)
        factor, size = self.factor, pixels.shape[::-1]
        ink, background, owners = (
            window_of(image, box, margin) for image in (self.ink, self.background, self.owners.labels)
        )
        own = (owners == number).view(np.uint8)
        tone = quantile(background[::4, ::8], 0.5)
        border = (background < tone / 2).view(np.uint8)
        # A stroke's soft edge reaches beyond its mask.
        foreign = cv2.subtract(
            cv2.dilate((ink & ~own) | border, np.ones((5, 5))), cv2.dilate(own, np.ones((3, 3)))
        )
        foreign = cv2.bitwise_or(
            foreign, (ink & ~own) | _outside(to_page[:2], factor, own.shape, self.grey.shape)
        )
        bare = np.where(border, np.uint8(tone), background)
        # The background's tone was taken from its lightest grains.
        too_light = quantile(bare[::2, ::4].astype(np.int32) - pixels[:: 2 * factor, :: 4 * factor], 0.4)
        bare = cv2.add(bare, np.array([-too_light]))
        enlarged = cv2.resize(foreign, (size[0], len(foreign)), interpolation=cv2.INTER_NEAREST)
        cv2.copyTo(cv2.resize(bare, size), enlarged.repeat(factor, axis=0), pixels)
        return pixels


class _Binarised(NamedTuple):
    """A reduced copy of a page: masks of its ink, its marks and its leader dots, and two grey images."""

    ink: Bytes
    marks: Bytes
    leaders: Bytes
    background: Bytes
    darkness: Bytes

    def turned(self, turn: NDArray, size: tuple[int, int]) -> "_Binarised":
        masks = _turned(self.ink + 2 * self.marks + 4 * self.leaders, turn, size)
        ink, marks, leaders = (masks >> np.uint8(bit) & np.uint8(1) for bit in range(3))
        background, darkness = (_turned(grey, turn, size, cv2.BORDER_REPLICATE) for grey in self[3:])
        return _Binarised(ink, marks, leaders, background, darkness)


def _turned(image: NDArray, turn: NDArray, size: tuple[int, int], border: int = cv2.BORDER_CONSTANT) -> Bytes:
    return np.asarray(cv2.warpAffine(image, turn, size, None, cv2.INTER_NEAREST, border), np.uint8)


def analyse_page(grey: Bytes, conventions: Conventions, prepared: bool = False) -> PageAnalysis | None:
    """Find a page's lines, or return None if it has none. A `prepared` one is already dark on light."""
    side = IDEOGRAPHIC_SIDE if conventions.ideographic else WORKING_SIDE
    factor = max(1, round(np.sqrt(grey.size * 4 / 3) / side))
    small = shrink(grey, factor)
    page = grey if prepared else despeckled(dark_on_light(grey, small, factor))
    copy, components = _binarise(small if page is grey else shrink(page, factor))
    while factor > 1 and 0 < components.letter_height() < CLEAR_LETTER:
        factor = max(1, int(factor * components.letter_height() / CLEAR_LETTER))
        copy, components = _binarise(shrink(page, factor))
    size = components.letter_height()
    if size < SMALLEST_LETTER or (size < 2 * CLEAR_LETTER and is_noise(copy.ink)):
        return None

    turn, shape = find_deskew(components, size)
    copy = copy.turned(turn, shape)
    pictures, rules, artwork = _find_nontext(
        copy.ink, components, size, partial(_turned, turn=turn, size=shape)
    )
    text = copy.ink & ~(rules | pictures)
    components = group_strokes(text, size) if conventions.ideographic else find_components(text)
    if not conventions.ideographic and (sides := find_frame_sides(components, rules, size)).any():
        rules |= components.mask(sides)
        components = find_components(text & ~rules)
    components, owners, chains, blocks = _find_lines(copy, components, pictures, rules, conventions)
    if not (rows := [row for block in blocks for row in block]):
        return None
    enlarge = np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])
    to_page = enlarge @ np.linalg.inv(homogeneous(turn))
    marks = copy.marks & (cv2.dilate(rules | pictures | copy.leaders, np.ones((3, 3))) == 0)
    boxes = outer_boxes(pictures) if pictures.any() else []
    if (large := find_artwork(components, size)).any():
        artwork |= components.mask(large)
        is_dense = components.area > PATTERN * components.width * components.height
        boxes += map(components.box, np.flatnonzero(large & is_dense).tolist())
    masks = copy.ink | copy.leaders, marks, rules, artwork
    size = weighted_median(np.array([row.size for row in rows]), np.array([len(row.xs) for row in rows]))
    return PageAnalysis(
        page, to_page, factor, copy.background, *masks, boxes, components, owners, chains, blocks, rows, size
    )


def _binarise(small: Bytes) -> tuple[_Binarised, Components]:
    background = estimate_background(small)
    ink, marks, darkness = ink_masks(small, background)
    components = find_components(ink)
    if cv2.countNonZero(leaders := find_leaders(components)):
        components = find_components(ink := ink & ~leaders)
    ink, components = join_dots(ink, components)
    return _Binarised(ink, marks, leaders, background, darkness), components


def _find_nontext(
    ink: Bytes, unturned: Components, size: float, turned: Callable[[Bytes], Bytes]
) -> tuple[Bytes, Bytes, Bytes]:
    """Return masks of a deskewed page's pictures, of its rules, and of the pictures' ink with their limbs."""
    large = find_artwork(unturned, size) & (np.maximum(unturned.width, unturned.height) > PICTURE[1] * size)
    if not large.any():
        return np.zeros_like(ink), find_rules(ink, size), np.zeros_like(ink)
    joined, pictures = turned(unturned.mask(large)), turned(find_pictures(unturned, size))
    ragged = square_off(pictures, ink, size)
    # Thickened, a frame's sides are straight even if they lean a little.
    rules = find_rules(np.maximum(ink, cv2.dilate(joined, np.ones((2, 2)))), size) & ink
    return pictures, rules, ink & pictures | joined & ragged


def _find_lines(
    copy: _Binarised, components: Components, pictures: Bytes, rules: Bytes, conventions: Conventions
) -> tuple[Components, Components, list[Chain], list[list[Row]]]:
    """Return the components once those that join two lines are cut, each line's ink, chains and blocks."""
    size = max(components.letter_height(of_body=True), SMALLEST_LETTER)
    usable = ~shows_through(components, copy.darkness, size)
    chains, tall = find_chains(components, size, usable)
    components, origins, initials = part_lines(components, chains, size, conventions.right_to_left)
    if initials or len(origins) > len(usable):
        usable = usable[origins] & ~ornaments_of(components, initials, size)
        chains, tall = find_chains(components, size, usable)
    chains = without_noise(chains, components, copy.background, pictures, rules, size)
    tall = without_borders(tall, components, copy.background)

    spacing = spacing_of(chains, size)
    ties = np.hstack([boxes_of_leaders(copy.leaders, size), in_headings(tall, components, chains, size)])
    parts, rest = list[ChainBlock](), chains
    while table := find_table(rest, components, rules, size, conventions.right_to_left):
        parts += find_blocks(table.above, components, ties, spacing, conventions)
        parts += (ChainBlock(cell, False) for cell in table.cells)
        rest = table.below
    parts += find_blocks(rest, components, ties, spacing, conventions)
    blocks = [join_rows(part.chains, components, part.aside, spacing * (spacing > size)) for part in parts]
    blocks = with_initials(
        blocks, [components.box(initial) for initial in initials], conventions.right_to_left
    )
    blocks = [part for block in blocks for part in without_heads(block)]
    rows = [row for block in blocks for row in block]
    return components, Components(assign_ink(rows, components, tall, usable, size), len(rows)), chains, blocks


def window_of(image: NDArray, box: Box, margin: int) -> NDArray:
    """Return a box of an image with a margin. The image's edges are continued where that is outside it."""
    x, y = box[0] - margin, box[1] - margin
    width, height = box[2] + margin - x, box[3] + margin - y
    inside = image[max(y, 0) : y + height, max(x, 0) : x + width]
    top, left = max(-y, 0), max(-x, 0)
    bottom, right = height - top - inside.shape[0], width - left - inside.shape[1]
    return cv2.copyMakeBorder(inside, top, bottom, left, right, cv2.BORDER_REPLICATE)


def _outside(to_page: NDArray, factor: int, shape: tuple[int, ...], page: tuple[int, ...]) -> Bytes:
    """1 where a line's window is beyond the page, so that ink at the page's edge is not drawn out."""
    corners = np.array([[[0, 0], [page[1] - 1, 0], [page[1] - 1, page[0] - 1], [0, page[0] - 1]]], float)
    outline = cv2.transform(corners, cv2.invertAffineTransform(to_page) / factor)
    return np.asarray(cv2.fillConvexPoly(np.ones(shape, np.uint8), outline.round().astype(np.int32), 0))
