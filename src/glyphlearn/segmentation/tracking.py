"""Refine a close alignment by following a reference's corners, with Lucas and Kanade's method."""

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.outlines import homogeneous

MOST_CORNERS, SPACING = 150, 14  # The spacing, in pixels, spreads them over the whole picture.
WINDOW = 15  # The side of the patch around a corner, in pixels.
LOOK_ALIKE = 0.9  # The correlation at which two corners could be taken for each other, as in a grid.
ANCHORS = 15, 0.4  # The number and the share of the distinct corners that must agree on a placing.
TOLERANCE = 1.0  # Pixels by which a corner may miss the placing, and still agree with it.
CONTRAST = 0.01  # Detail this weak is grain, and is not strengthened.


class CornerTracker:
    """The corners of a reference's `detail`, within a `mask`. RANSAC passes over those on moving parts."""

    def __init__(self, detail: NDArray[np.float32], mask: NDArray[np.uint8], perspective: bool) -> None:
        self._image, self._perspective = _levelled(detail), perspective
        clear = cv2.erode(mask, np.ones((WINDOW, WINDOW)), borderValue=(0,))
        corners = cv2.goodFeaturesToTrack(detail, MOST_CORNERS, 0.01, SPACING, mask=clear, blockSize=7)
        self._corners = np.zeros((0, 2), np.float32) if corners is None else corners.reshape(-1, 2)
        patches = [cv2.getRectSubPix(detail, (WINDOW, WINDOW), corner) for corner in self._corners.tolist()]
        units = np.reshape([patch / np.linalg.norm(patch) for patch in patches], (-1, WINDOW**2))
        self._distinct = (units @ units.T > LOOK_ALIKE).sum(axis=1) == 1
        self._needed = max(ANCHORS[0], ANCHORS[1] * self._distinct.sum())

    def follow(self, detail: NDArray[np.float32]) -> NDArray[np.float64] | None:
        """Return the (3, 3) map from the reference to this detail, or None if too few corners agree on it."""
        if self._distinct.sum() < self._needed:
            return None
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            self._image,
            _levelled(detail),
            self._corners,
            self._corners.copy(),
            winSize=(WINDOW, WINDOW),
            maxLevel=1,
        )
        found = status.ravel() > 0
        if found.sum() < self._needed:
            return None
        pairs = self._corners[found], moved[found]
        if self._perspective:
            step, inliers = cv2.findHomography(*pairs, cv2.RANSAC, TOLERANCE)
        else:
            step, inliers = cv2.estimateAffine2D(*pairs, ransacReprojThreshold=TOLERANCE)
        if step is None or np.sum(self._distinct[found] & (inliers.ravel() > 0)) < self._needed:
            return None
        return homogeneous(step)


def _levelled(detail: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Return the detail in bytes, at one contrast everywhere, as tracking assumes that the light stays."""
    strength = cv2.blur(np.abs(detail), (2 * WINDOW + 1,) * 2) + CONTRAST
    return np.asarray(cv2.addWeighted(detail / strength, 32, strength, 0, 128, dtype=cv2.CV_8U))
