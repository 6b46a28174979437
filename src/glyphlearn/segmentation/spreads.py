"""Find the fold between the facing pages of an open book."""

import cv2
import numpy as np

from glyphlearn.segmentation.background import Bytes

GRID = 240, 20  # The columns and rows of the copy in which the fold is sought.
SHAPE = 1.1, 2.2  # Widths to a height that a spread may have.
SMALLEST = 400  # Pixels of height.
MIDDLE = 0.35, 0.65  # Of the width.
SHADOW = 0.025  # The least change in the paper's tone at a fold. Plain paper varies less.
BLANK = 0.3  # Of the detail of text. A page's margins have less.
INNER = 5  # Columns of the grid beside a fold, which are blank on one side at least.


def find_fold(grey: Bytes) -> int | None:
    """Return the x of a shadow or crease that runs down the middle, through the blank head and foot too.

    A rule between columns or in a table ends where the text does, and text runs on across a mere crease.
    """
    height, width = grey.shape
    if height < SMALLEST or not SHAPE[0] < width / height < SHAPE[1]:
        return None
    step = max(1, height // 400)
    small = cv2.resize(grey[::step], (GRID[0], 8 * GRID[1]), interpolation=cv2.INTER_AREA)
    tones = np.median(small.reshape(GRID[1], 8, GRID[0]), axis=1).astype(np.float32) + 1
    changes = cv2.morphologyEx(np.log(tones), cv2.MORPH_GRADIENT, np.ones((1, 3), np.uint8))[1:-1]
    start, stop = (int(share * GRID[0]) for share in MIDDLE)
    floors = np.maximum(2 * np.median(changes[:, start:stop], axis=1, keepdims=True), SHADOW)
    # A fold may lean a little.
    shows = cv2.dilate((changes > floors).view(np.uint8), np.ones((1, 3), np.uint8))[:, start:stop] > 0
    detail = cv2.absdiff(small, np.roll(small, 1, axis=0))[8:-8].reshape(GRID[1] - 2, 8, -1).mean(axis=1)
    by_row = detail[:, GRID[0] // 8 : -GRID[0] // 8].mean(axis=1)
    blank = by_row < BLANK * by_row.max()
    through = (shows.mean(axis=0) > 0.8) & shows[blank].all(axis=0)
    if not blank.any() or not through.any():
        return None
    best = start + int(np.argmax(through * np.median(changes[:, start:stop], axis=0)))
    fold = best - 1 + int(np.median(tones, axis=0)[best - 1 : best + 2].argmin())
    by_column = detail.mean(axis=0) - np.quantile(detail.mean(axis=0), 0.05)
    beside = min(by_column[fold - INNER : fold - 1].mean(), by_column[fold + 2 : fold + INNER + 1].mean())
    return int((fold + 0.5) * width / GRID[0]) if beside < BLANK * np.quantile(by_column, 0.8) else None
