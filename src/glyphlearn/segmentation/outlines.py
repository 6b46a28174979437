"""Cut a line out of its page by its outline."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

MARGIN = 0.15  # Of the line's height.
SLACK = 0.04  # Of the line's height. Outlines often graze the tips of letters.


def cut_outline(grey: NDArray[np.uint8], outline: Sequence[tuple[float, float]]) -> NDArray[np.uint8]:
    """What lies within a polygon, given in fractions of the page's width and height, on plain paper."""
    size = np.array(grey.shape[::-1])
    points = np.clip(np.round(np.multiply(outline, size)), 0, size - 1).astype(np.int32)
    x, y, width, height = cv2.boundingRect(points)
    line_height = cv2.contourArea(points) / width  # Less than its box's, if it slopes.
    margin, slack = int(MARGIN * line_height) + 2, int(SLACK * line_height)
    left, top = max(x - slack, 0), max(y - slack, 0)
    crop = grey[top : y + height + slack, left : x + width + slack]
    inside = cv2.fillPoly(np.zeros_like(crop), [points - np.array([left, top], np.int32)], 1)
    inside = cv2.dilate(inside, np.ones((2 * slack + 1, 2 * slack + 1)))
    paper = np.uint8(np.median(crop[inside > 0]))
    return np.pad(np.where(inside, crop, paper), margin, constant_values=paper)
