"""Drop the blots, smudges and torn edges that were chained like words."""

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.chains import LARGEST, LETTER, Chain, boxes_of
from glyphlearn.segmentation.components import Components

SHORT = 3  # Pieces. More in a row are seldom chance.
BLOT = 1.7  # Times the thickest stroke of a usual chain.
BOLDEST = 0.3  # A stroke's thickness over its letter's height.
EDGE = 0.1  # A change in the background's tone around a chain that shows the edge of the sheet.
BORDER = 0.3  # The same for a black border, whose thin end may be as tall as a heading.
SLIVER = 0.1  # A tall piece that is narrower than this share of its height is what is left of a rule.
SPECKS = 6  # With more around it, a scrap outside the text is part of a soiled edge.
NEARBY = 12  # Letter heights above and below, within which the lines tell where the margins are.
PLAINLY_TEXT = 12  # Pieces close in a row, which need no test.
RIM = 2  # Pixels. A scrap in a margin that is this close to a long stroke is a ragged part of it.
BARE = 4  # Letter heights. What has fewer strokes than one in this length is a rule or a border.
WORD = 5  # Strokes side by side.
SAMPLE = 12  # Chains that tell the usual stroke.


def without_noise(
    chains: list[Chain], components: Components, background: Bytes, pictures: Bytes, rules: Bytes, size: float
) -> list[Chain]:
    """Drop short, isolated chains that do not look like letters.

    The test is stricter in the margins, and by `pictures`, and by the edges of the sheet, which may be
    among the `rules`.
    """
    long = [chain for chain in chains if chain.width > 4 * chain.size and chain.size < 3 * size]
    long = [chain for chain in long if len(chain.components) >= WORD or _strokes(components, chain) >= WORD]
    if len(long) < 3:
        return chains
    usual = np.median([_thickest(components, chain) for chain in long[:: -(-len(long) // SAMPLE)]])
    left, top, right, bottom = boxes_of(long)
    is_huge = np.r_[False, components.height > LARGEST * size]
    page_height, page_width = background.shape

    def is_stray(chain: Chain) -> bool:
        if (
            len(chain.components) >= max(PLAINLY_TEXT, chain.width / size / 2)
            and chain.size < LETTER[1] * size
        ):
            return False
        width, height = chain.width, chain.bottom - chain.top
        near = (top < chain.bottom + NEARBY * size) & (bottom > chain.top - NEARBY * size)
        first, last = (left[near].min(), right[near].max()) if near.sum() > 2 else (left.min(), right.max())
        in_margin = chain.right < first - size or chain.left > last + size
        around = _around(chain, int(size))
        is_rim = (
            min(chain.top, page_height - chain.bottom) < page_height / 20
            and _strokes(components, chain) < width / size / 2
        )
        if (in_margin or is_rim) and _variation(background[around]) > EDGE:
            return True
        rim = _around(chain, RIM)
        is_tall = chain.size > LETTER[1] * size
        is_fringe = in_margin and (is_tall or rules[rim].any() or is_huge[components.labels[rim]].any())
        if (is_fringe and _strokes(components, chain) < WORD) or _is_bare(components, chain, size):
            return True
        if len(chain.components) > SHORT:
            return False
        is_outside = in_margin or chain.bottom < top.min() or chain.top > bottom.max()
        if is_outside and len(np.unique(components.labels[around])) > len(chain.components) + SPECKS:
            return True
        if is_tall and (width < SLIVER * height or _variation(background[around]) > BORDER):
            return True
        level = (top < chain.ends[0]) & (bottom > chain.ends[0])
        beside = level & (left < chain.right + 3 * size) & (right > chain.left - 3 * size)
        if not is_tall and beside.any():
            return False
        if pictures[around].any() and _strokes(components, chain) < WORD:
            return True
        stroke = _thickest(components, chain)
        if stroke > max(BLOT * usual, BOLDEST * height) and not _has_counter(components, chain):
            return True
        if in_margin and (
            min(chain.left, page_width - chain.right) < size / 2 or not 0.7 * size < height < 2.5 * size
        ):
            return True
        if level.any():
            return bool(in_margin and width < 0.2 * height)
        is_cut_off = chain.top == 0 or chain.bottom == page_height
        is_crumb = height < 0.85 * size and (width < 0.5 * height or stroke > 0.6 * height)
        is_drawing = len(chain.components) == 1 and height > 3 * size and width > height
        return is_cut_off or is_crumb or is_drawing

    return [chain for chain in chains if not is_stray(chain)]


def without_borders(tall: NDArray[np.intp], components: Components, background: Bytes) -> NDArray[np.intp]:
    """Drop the tall components that are the thin ends of a black border."""
    boxes = components.boxes.T[tall].tolist()
    return tall[[_variation(background[y0:y1, x0:x1]) <= BORDER for x0, y0, x1, y1 in boxes]]


def _is_bare(components: Components, chain: Chain, size: float) -> bool:
    """Whether a chain is long, and yet has few pieces and few strokes."""
    spans = chain.width / BARE / max(size, chain.size)
    return bool(spans > max(2, len(chain.components) / 2) and spans > _strokes(components, chain))


def _variation(background: Bytes) -> float:
    return float(np.ptp(background) / max(background.max(), 1))


def _around(chain: Chain, reach: int) -> tuple[slice, slice]:
    left, top = max(chain.left - reach, 0), max(chain.top - reach, 0)
    return np.s_[top : chain.bottom + reach, left : chain.right + reach]


def _strokes(components: Components, chain: Chain) -> int:
    ends = np.add.outer([0, -chain.size / 4, chain.size / 4], chain.ends).clip(chain.top, chain.bottom - 1)
    return max(components.strokes(np.array([chain.left, chain.right]), each) for each in ends)


def _has_counter(components: Components, chain: Chain) -> bool:
    """Whether it encloses background, as a heavily inked 6 or 8 does."""
    return cv2.connectedComponents(1 - _ink(components, chain), connectivity=4)[0] > 2


def _ink(components: Components, chain: Chain) -> Bytes:
    return np.pad(components.labels[chain.top : chain.bottom, chain.left : chain.right] > 0, 1).view(np.uint8)


def _thickest(components: Components, chain: Chain) -> float:
    return 2 * float(cv2.distanceTransform(_ink(components, chain), cv2.DIST_L2, 3).max()) - 1
