"""Tell what is not text among a page's ink: pictures, leader dots, and print that shows through."""

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.chains import LARGEST, LETTER, link
from glyphlearn.segmentation.components import Components, find_components, weighted_median

# In letter heights:
PICTURE = 5, 10  # The least sides of a picture. A decorated initial is smaller.
HATCHING, LIMB = 2.0, 3.0  # The widest gap within a picture, and the narrowest part of one.
INKED = 0.25  # The share of a picture that its one largest component covers. A frame covers less.
HOLES = 8  # The fewest in a picture. A huge letter has one or two.
BAR = 8  # The side of a frame is so many times as high as wide, with its corners.
SIDE = 0.6  # The share of ink along a picture's straight side. A line of text has less.

DOT = 0.45, 0.6  # The most height, in letter heights, and the least share of its box that a dot fills.
LEADER = 7  # Evenly spaced dots in a row. Fewer may be an ellipsis.
LEADER_GAP = 1.6  # The most between them, in letter heights.

FAINT = 0.8  # Of the usual letter's darkness. What is darker is never taken for show-through.
EVEN_INK = 4  # Times the spread of the letters' darkness. Uneven ink, as a pen's, has faint letters too.
SOFT = 0.9  # Of the steepness of the usual letter's edges. Grey and coloured print is as crisp as black.


def find_artwork(components: Components, size: float) -> NDArray[np.bool_]:
    """Return which components are too large for letters of the text: pictures, frames, grids and borders."""
    shorter = np.minimum(components.width, components.height)
    return np.asarray((shorter > PICTURE[0] * size) | (components.height > LARGEST * size))


def find_frame_sides(components: Components, rules: Bytes, size: float) -> NDArray[np.bool_]:
    """Return which components are thin bars between two rules: a low frame's sides, too short for rules."""
    is_bar = (components.height > LETTER[1] * size) & (components.height > BAR * components.width)
    for bar in np.flatnonzero(is_bar).tolist():
        left, top, right, bottom = components.box(bar)
        ends = (rules[max(y - 2, 0) : y + 2, max(left - 2, 0) : right + 2] for y in (top, bottom))
        is_bar[bar] = all(end.any() for end in ends)
    return np.asarray(is_bar)


def find_pictures(components: Components, size: float) -> Bytes:
    """Return a mask of miniatures, woodcuts and photographs: large, dense and full of holes."""
    pictures = np.zeros(components.labels.shape, np.uint8)
    sides = np.sort([components.width, components.height], axis=0) / size
    hatching, limb = (np.ones((int(length * size) | 1,) * 2, np.uint8) for length in (HATCHING, LIMB))
    for large in np.flatnonzero((sides[0] > PICTURE[0]) & (sides[1] > PICTURE[1])).tolist():
        if components.holes(large) < HOLES:
            continue
        solid = cv2.morphologyEx(components.pixels(large).view(np.uint8), cv2.MORPH_CLOSE, hatching)
        filled = cv2.fillPoly(
            solid.copy(), cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], 1
        )
        if components.area[large] > INKED * cv2.countNonZero(filled):
            left, top, right, bottom = components.box(large)
            body = cv2.morphologyEx(filled, cv2.MORPH_OPEN, limb, borderValue=0)
            pictures[top:bottom, left:right] |= np.asarray(body, np.uint8)
    return pictures


def square_off(pictures: Bytes, ink: Bytes, size: float) -> Bytes:
    """Trim the mask of each oblong picture to its straight sides, which frees the words that touch them.

    The page is upright. Return a mask of the surroundings of the other pictures, which may have limbs.
    """
    ragged, reach = np.zeros_like(pictures), int(LIMB * size)
    for outline in cv2.findContours(pictures, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        picture, inked = pictures[y : y + height, x : x + width], ink[y : y + height, x : x + width]
        rows, columns = (np.flatnonzero(inked.mean(axis=axis) > SIDE) for axis in (1, 0))
        if all(len(at) and at[0] < reach > n - at[-1] for at, n in ((rows, height), (columns, width))):
            picture[: max(rows[0] - 1, 0)] = picture[rows[-1] + 2 :] = 0
            picture[:, : max(columns[0] - 1, 0)] = picture[:, columns[-1] + 2 :] = 0
        else:
            cv2.rectangle(
                ragged, (x - reach, y - reach), (x + width + reach, y + height + reach), 1, cv2.FILLED
            )
    return ragged


def find_leaders(components: Components) -> Bytes:
    """Return a mask of the rows of dots that lead the eye along a line, as in a table of contents."""
    width, height = components.width, components.height
    is_round = (components.area > DOT[1] * width * height) & (width <= 2 * height) & (height <= 2 * width)
    weights = np.minimum(width, height)[~is_round]
    size = weighted_median(height[~is_round], np.minimum(weights, 3 * np.median(np.r_[1, weights])))
    dots, is_leader = np.flatnonzero(is_round & (height < DOT[0] * size)), np.zeros(len(width) + 1, np.uint8)
    if len(dots) >= LEADER:
        dots = dots[np.argsort(components.left[dots])]
        rows = link(components.boxes[:, dots] + np.array([[0], [0], [LEADER_GAP * size], [0]]))
        for row in np.flatnonzero(np.bincount(rows) >= LEADER):
            is_leader[dots[rows == row] + 1] = _is_leader(components, dots[rows == row], size)
    return (
        is_leader.take(components.labels) if is_leader.any() else np.zeros_like(components.labels, np.uint8)
    )


def _is_leader(components: Components, dots: NDArray[np.intp], size: float) -> bool:
    """Whether dots are evenly spaced and stand alone, unlike those of a dot matrix or of Arabic letters."""
    steps = np.diff(components.left[dots])
    even = abs(steps - np.median(steps)) <= max(1, np.median(steps) / 4)
    reach = int(0.6 * size) + 1
    alone = [
        np.count_nonzero(components.labels[max(top - reach, 0) : bottom + reach // 2, left:right]) == area
        for (left, top, right, bottom), area in zip(
            components.boxes.T[dots], components.area[dots], strict=True
        )
    ]
    return bool(even.mean() > 0.7 and np.mean(alone) > 0.7)


def boxes_of_leaders(leaders: Bytes, size: float) -> NDArray:
    """Return the (4, n) boxes of the rows of dots in a mask, as high as the letters beside them."""
    if not cv2.countNonZero(leaders):
        return np.zeros((4, 0))
    joined = cv2.morphologyEx(leaders, cv2.MORPH_CLOSE, np.ones((1, int(LEADER_GAP * size) + 2), np.uint8))
    return find_components(np.asarray(joined)).boxes - np.array([[0], [size], [0], [0]])


def shows_through(components: Components, darkness: Bytes, size: float) -> NDArray[np.bool_]:
    """Return which components are both fainter and softer than the page's letters, if those are even."""
    inked = np.flatnonzero(components.labels > 0)
    owners = components.labels.ravel()[inked] - 1
    edges = cv2.morphologyEx(darkness, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    peaks, steps = np.zeros((2, len(components.area)), np.uint8)
    np.maximum.at(peaks, owners, darkness.ravel()[inked])
    np.maximum.at(steps, owners, edges.ravel()[inked])
    if not (letters := components.height > 0.6 * size).any():
        return letters
    dark = np.quantile(peaks[letters], 0.9)
    letters &= peaks >= 0.7 * dark  # There may be more on the back of the sheet than on the front.
    usual = np.median(peaks[letters])
    steepness = steps / peaks.clip(1)
    is_faint = peaks < min(FAINT * usual, usual - EVEN_INK * (dark - usual))
    return np.asarray(is_faint & (steepness < SOFT * np.median(steepness[letters])))
