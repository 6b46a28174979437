"""The papers' noise filters, for (n, height, width) stacks of images."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

TINY = 20  # in an image of fewer pixels a side, strokes are as thin as specks
# Each neighbour's bit, clockwise from the one above.
_RING = np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]], np.float32)


def median(images: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Apply a 3x3 median filter, with the edges repeated. Tiny images are returned as they are."""
    if min(images.shape[1:]) < TINY:
        return images
    padded = np.pad(images, [(0, 0), (1, 1), (0, 0)], mode="edge")
    filtered = cv2.medianBlur(padded.reshape(-1, images.shape[2]), 3)
    return np.asarray(filtered, np.uint8).reshape(padded.shape)[:, 1:-1]


def clean(ink: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Apply the radial paper's clean-up: drop isolated dots, then close breaks by dilating and thinning."""
    padded = np.pad(ink, [(0, 0), (2, 2), (2, 2)]).view(np.uint8)
    sheet: NDArray = padded.reshape(-1, padded.shape[2])
    sheet = cv2.dilate(sheet & (_neighbours(sheet) > 0), np.ones((3, 3), np.uint8))
    for kept in _thinning():
        sheet = cv2.bitwise_and(sheet, cv2.LUT(_neighbours(sheet), kept))
    return sheet.reshape(padded.shape)[:, 2:-2, 2:-2] > 0


def _neighbours(sheet: NDArray) -> NDArray:
    """Return each pixel's eight neighbours as the bits of a byte."""
    return cv2.filter2D(sheet, -1, _RING, borderType=cv2.BORDER_CONSTANT)


@cache
def _thinning() -> list[NDArray[np.uint8]]:
    """Return a look-up table for each half-pass of Zhang-Suen thinning: the neighbourhoods whose centre
    stays.
    """
    ring = np.arange(256) >> np.arange(8)[:, None] & 1
    north, east, south, west = ring[::2]
    one_arc = (ring > np.roll(ring, 1, axis=0)).sum(axis=0) == 1
    spare = one_arc & (ring.sum(axis=0) >= 2) & (ring.sum(axis=0) <= 6)
    inner = east & south & (north | west), north & west & (east | south)
    return [(~spare | sides).astype(np.uint8) for sides in inner]
