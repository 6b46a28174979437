"""Drop the blots, smudges and torn edges that were chained like words."""

import cv2
import numpy as np

from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.chains import LETTER, Chain, boxes_of
from glyphlearn.segmentation.components import Components

SHORT = 3  # Pieces. More in a row are seldom chance.
BLOT = 1.7  # Times the thickest stroke of a usual chain.
BOLDEST = 0.3  # A stroke's thickness over its letter's height.
EDGE = 0.1  # A change in the background's tone around a chain that shows the edge of the sheet.
SAMPLE = 12  # Chains that tell the usual stroke.


def without_noise(chains: list[Chain], components: Components, background: Bytes, size: float) -> list[Chain]:
    """Drop short, isolated chains that do not look like letters. The test is stricter in the margins."""
    long = [chain for chain in chains if chain.right - chain.left > 4 * chain.size and chain.size < 3 * size]
    if len(long) < 3:
        return chains
    usual = np.median([_thickest(components, chain) for chain in long[:: -(-len(long) // SAMPLE)]])
    left, top, right, bottom = boxes_of(long)
    first, last = left.min(), right.max()
    page_height, page_width = background.shape

    def is_stray(chain: Chain) -> bool:
        width, height = chain.right - chain.left, chain.bottom - chain.top
        in_margin = chain.right < first - size or chain.left > last + size
        if in_margin and _is_on_edge(chain, background, int(size)):
            return True
        if len(chain.components) > SHORT:
            return False
        level = (top < chain.ends[0]) & (bottom > chain.ends[0])
        beside = level & (left < chain.right + 3 * size) & (right > chain.left - 3 * size)
        if chain.size <= LETTER[1] * size and beside.any():
            return False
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


def _is_on_edge(chain: Chain, background: Bytes, reach: int) -> bool:
    around = background[
        max(chain.top - reach, 0) : chain.bottom + reach, max(chain.left - reach, 0) : chain.right + reach
    ]
    return bool(np.ptp(around) > EDGE * around.max())


def _has_counter(components: Components, chain: Chain) -> bool:
    """Whether it encloses background, as a heavily inked 6 or 8 does."""
    return cv2.connectedComponents(1 - _ink(components, chain), connectivity=4)[0] > 2


def _ink(components: Components, chain: Chain) -> Bytes:
    return np.pad(components.labels[chain.top : chain.bottom, chain.left : chain.right] > 0, 1).view(np.uint8)


def _thickest(components: Components, chain: Chain) -> float:
    return 2 * float(cv2.distanceTransform(_ink(components, chain), cv2.DIST_L2, 3).max()) - 1
