"""Find text that lies at an angle to a page's lines, such as a note up the margin or a stamp.

Its direction is that from each letter to its nearest neighbour, as in the document spectrum (O'Gorman, 1993).
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.chains import END
from glyphlearn.segmentation.components import MAX_SKEW, Components
from glyphlearn.segmentation.conventions import Conventions
from glyphlearn.segmentation.outlines import homogeneous
from glyphlearn.segmentation.page import PageAnalysis, analyse_page, window_of
from glyphlearn.segmentation.rows import count_letters

# In letter heights:
SPAN = 0.6, 6.0  # The longer side of a letter at any angle.
LEVEL = 5.0, 0.12  # A chain that is so long, and rises no more steeply, is level text.
BAND = 0.8, 3.0  # The thickness of a line of text.
STACKED = 1.6  # From letter to letter. Initials or numbers of successive lines lie further apart.
# In the letters' own spans:
STEP, SPACE = 1.25, 2.4  # From a letter to the next, and to the next word's first.
UNLIKE = 2.2  # The letters of one text differ less in span.

LETTERS = 4  # The fewest that show a direction.
AGREED = 0.65  # The least mean resultant length of the directions to their neighbours.
SHAPED = 0.5  # The least share of them that are made of strokes. The crumbs of a border lie in rows too.
SEARCH = np.arange(-12, 13, 3)  # Degrees about that direction. Ascenders and descenders lead it astray.
BETTER = 2.5  # Times as many pairs of the letters must line up at their angle as on the level.
MOST_PAIRED = 100  # Letters that tell the angle.
UPRIGHT = 60  # Degrees, from which the letters may be those of successive lines.
CLUTTER = 0.5  # The most other ink close by, as a share of their own.
FOUND = 0.8  # The least share of them that must be in lines, once they are turned level.
MOST_LETTERS = 1000  # That are not in level text. A page with more is a picture, or lies sideways.
MOST_PATCHES = 8  # The largest. Each takes an analysis of its own.


class Slanted(NamedTuple):
    """The analysis of a patch that was turned level, and its (3, 3) map to the page.

    It may be upside down. `own` is 1 on its ink, in the page's copy.
    """

    part: PageAnalysis
    to_page: NDArray
    own: Bytes


def find_slanted(page: PageAnalysis, conventions: Conventions) -> Iterator[Slanted]:
    """Yield each patch of slanted text on a page whose text is mostly level."""
    components, size = page.components, page.size
    is_level = np.zeros(len(components.area), bool)
    for chain in page.chains:
        is_long = chain.width > LEVEL[0] * max(size, chain.size)
        run = chain.width * max(1 - END / len(chain.components), 0)  # Between the middles of its ends.
        is_level[chain.components] = is_long and abs(chain.ends[1] - chain.ends[0]) <= LEVEL[1] * run
    spans = np.maximum(components.width, components.height) / size
    loose = np.flatnonzero(~is_level & (spans > SPAN[0]) & (spans < SPAN[1]))
    if conventions.ideographic or len(loose) > MOST_LETTERS:
        return
    runs = [
        (letters, angle)
        for letters, angle in _runs(components, loose, size)
        if len(letters) < is_level.sum() and np.mean(list(map(components.is_character, letters))) > SHAPED
    ]
    runs.sort(key=lambda run: -len(run[0]))
    if is_level.any():
        runs = [*_underlined(components, spans * ~is_level, size), *runs]
    is_free = ~is_level
    for letters, angle in runs[:MOST_PATCHES]:
        if not is_free[letters].all():
            continue
        # Dots, stops and stray letters go with them. Other ink must be little, as a frame's is.
        members = np.isin(np.arange(len(spans)), letters)
        near = cv2.dilate(components.mask(members), np.ones((int(size) | 1,) * 2)) > 0
        neighbours = np.bincount(components.labels[near], minlength=len(spans) + 1)[1:] > 0
        members |= neighbours & is_free & (spans < SPAN[1])
        if np.count_nonzero(page.ink[near]) > (1 + CLUTTER) * components.area[members].sum():
            continue
        own = components.mask(members)
        own |= np.asarray(cv2.dilate(own, np.ones((5, 5))), np.uint8) & (page.ink ^ 1)  # Its soft edges too.
        pixels, to_page = _levelled(page, own, angle)
        part = analyse_page(pixels, conventions, prepared=True)
        found = sum(count_letters(row, part.components) for row in part.rows) if part else 0
        if part and found >= max(LETTERS, FOUND * len(letters)):
            is_free &= ~members
            yield Slanted(part, to_page, own)


def without(page: PageAnalysis, patches: list[Slanted]) -> Bytes:
    """Return the page's image with the patches' ink painted over."""
    own = np.bitwise_or.reduce([patch.own for patch in patches])
    tones = cv2.warpAffine(
        own * page.background, page.to_page[:2], page.grey.shape[::-1], flags=cv2.INTER_NEAREST
    )
    return np.maximum(page.grey, tones)


def _runs(components: Components, loose: NDArray[np.intp], size: float) -> Iterator[tuple[NDArray, float]]:
    """Group letters by nearness. Yield the groups that are not level, each with its angle in degrees."""
    if len(loose) < LETTERS:
        return
    left, top, right, bottom = components.boxes[:, loose]
    centres, spans = (left + right + 1j * (top + bottom)) / 2, np.maximum(right - left, bottom - top)
    apart, larger = abs(centres[:, None] - centres), np.maximum.outer(spans, spans)
    near = (apart < SPACE * np.minimum.outer(spans, spans)) & (
        larger < UNLIKE * np.minimum.outer(spans, spans)
    )
    np.fill_diagonal(apart, np.inf)
    steps = centres[apart.argmin(axis=1)] - centres
    groups = np.arange(len(loose))
    while ((lowest := np.where(near, groups, len(loose)).min(axis=1)) != groups).any():
        groups = lowest[lowest]
    for group in np.flatnonzero(np.bincount(groups) >= LETTERS):
        members = groups == group
        direction, step = np.exp(2j * np.angle(steps[members])).mean(), np.median(abs(steps[members]))
        angle = np.angle(direction, deg=True) / 2
        is_close = step < STEP * np.median(spans[members]) and (abs(angle) < UPRIGHT or step < STACKED * size)
        if is_close and abs(direction) > AGREED and abs(angle) > MAX_SKEW:
            level, *turned = _aligned_pairs(centres[members], np.append(0, angle + SEARCH), step)
            if max(turned) > BETTER * level:
                yield loose[members], float(angle + SEARCH[np.argmax(turned)])


def _aligned_pairs(centres: NDArray, angles: NDArray, step: float) -> NDArray:
    """Return for each angle about how many pairs of the complex `centres` lie on one line of that slope."""
    across = (centres[:MOST_PAIRED] * np.exp(-1j * np.radians(angles[:, None]))).imag / step
    return np.exp(-8 * (across[..., None] - across[:, None]) ** 2).sum(axis=(1, 2)) - across.shape[1]


def _underlined(components: Components, spans: NDArray, size: float) -> Iterator[tuple[NDArray, float]]:
    """Yield each oblique component that is as thick as a line of text, with its angle: words on a rule."""
    for long in np.flatnonzero(spans >= SPAN[1]).tolist():
        _, (width, height), angle = cv2.minAreaRect(cv2.findNonZero(components.pixels(long).view(np.uint8)))
        angle = (angle + 90 * (width < height) + 90) % 180 - 90
        is_band = BAND[0] < min(width, height) / size < BAND[1] and max(width, height) > 4 * min(
            width, height
        )
        if is_band and MAX_SKEW / 2 < abs(angle) < 90 - MAX_SKEW / 2 and components.holes(long) >= LETTERS:
            yield np.array([long]), angle


def _levelled(page: PageAnalysis, own: Bytes, angle: float) -> tuple[Bytes, NDArray]:
    """Cut out the ink of a mask, turned level on plain ground. Also return its (3, 3) map to the page."""
    x, y, width, height = cv2.boundingRect(own)
    box, margin = (x, y, x + width, y + height), int(page.size)
    pixels, to_page = page.window(box, margin)
    shown = cv2.resize(window_of(own, box, margin), pixels.shape[::-1])
    pixels[shown == 0] = tone = int(np.median(pixels))
    points = cv2.findNonZero(shown).reshape(-1, 2)
    # Text that runs up a page is commoner than text that runs down it.
    turn = cv2.getRotationMatrix2D((0, 0), angle - 180 * (angle > UPRIGHT), 1)
    turned, rim = points @ turn[:, :2].T, 2 * margin * page.factor
    turn[:, 2] = rim - turned.min(axis=0)
    size = (np.ptp(turned, axis=0) + 2 * rim).astype(int).tolist()
    level = cv2.warpAffine(pixels, turn, size, borderValue=tone)
    return np.asarray(level, np.uint8), to_page @ np.linalg.inv(homogeneous(turn))
