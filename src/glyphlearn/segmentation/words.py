"""Chain letters that stand side by side into words."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.components import Blobs

# In usual letter heights:
LETTER = 0.62, 2.1  # Less is a mark. More is a large letter, or letters of two lines that touch.
LARGEST = 12  # More is a picture or a border.
REACH = 0.6  # To either side. Twice this is less than a gutter.
CORE = 0.18  # Of a letter's own height, above and below its middle: neighbours share it, lines do not.
END = 4  # Letters that tell where an end of a word lies, as it may slope.


class Word(NamedTuple):
    """Letters with no wide gap between them. Tight print makes a whole line one word."""

    blobs: NDArray[np.intp]
    left: int
    top: int
    right: int
    bottom: int
    size: float
    """The usual height of its letters."""
    ends: tuple[float, float]
    """The level of its middle at the left and at the right."""


def find_words(blobs: Blobs, size: float) -> tuple[list[Word], NDArray[np.intp]]:
    """The words, and the tall pieces that belong to the lines which pass through them."""
    low, high = (size * limit for limit in LETTER)
    words = _chain(blobs, np.flatnonzero((blobs.height >= low) & (blobs.height <= high)), size)
    tall = np.flatnonzero((blobs.height > high) & (blobs.height <= LARGEST * size))
    shared = _crossed(blobs, tall, [word for word in words if word.right - word.left > 2 * size], size)
    words += _chain(blobs, tall[~shared], size)
    return _without_marks(words), tall[shared]


def boxes_of(words: list[Word]) -> NDArray[np.int64]:
    """(4, n): left, top, right and bottom."""
    return np.array([word[1:5] for word in words], np.int64).reshape(-1, 4).T


def _chain(blobs: Blobs, letters: NDArray[np.intp], size: float) -> list[Word]:
    if not len(letters):
        return []
    letters = letters[np.argsort(blobs.left[letters])]
    left, right, middle = blobs.left[letters], blobs.right[letters], blobs.middle[letters]
    height = blobs.height[letters]
    reach = REACH * np.maximum(size, height / 1.5)
    cores = np.stack([left - reach, middle - CORE * height, right + reach, middle + CORE * height + 0.5])
    canvas = np.zeros(blobs.labels.shape, np.uint8)
    for x0, y0, x1, y1 in cores.clip(0).astype(int).T.tolist():
        canvas[y0 : max(y1, y0 + 1), x0:x1] = 1
    chains = cv2.connectedComponents(canvas, connectivity=4)[1][cores[1].astype(int), left]
    members: dict[int, list[tuple[int, ...]]] = {}
    table = np.stack([letters, left, blobs.top[letters], right, blobs.bottom[letters], height])
    for chain, letter in zip(chains.tolist(), table.T.tolist(), strict=True):
        members.setdefault(chain, []).append(letter)
    return [_word(*zip(*chain, strict=True)) for chain in members.values()]


def _word(*columns: tuple[int, ...]) -> Word:
    blobs, lefts, tops, rights, bottoms, heights = columns
    twice_n = 2 * min(END, len(blobs))
    ends = sum(tops[:END] + bottoms[:END]) / twice_n, sum(tops[-END:] + bottoms[-END:]) / twice_n
    size = sorted(heights)[len(heights) // 2]
    return Word(np.array(blobs), lefts[0], min(tops), max(rights), max(bottoms), size, ends)


def _crossed(blobs: Blobs, tall: NDArray[np.intp], words: list[Word], size: float) -> NDArray[np.bool_]:
    """Which tall pieces have a word of ordinary letters just beside them."""
    left, _, right, _ = boxes_of(words)
    level = np.array([sum(word.ends) / 2 for word in words])
    boxes = np.stack([blobs.left, blobs.top, blobs.right, blobs.bottom]).T[tall]
    near = (
        (left < x1 + 2 * size) & (right > x0 - 2 * size) & (level > y0) & (level < y1) & (y1 - y0 < 7 * size)
        for x0, y0, x1, y1 in boxes
    )
    return np.array([beside.any() for beside in near], bool)


def _without_marks(words: list[Word]) -> list[Word]:
    """Accents, commas and broken-off tails may be as high as a letter, but lie close by a larger word."""
    left, top, right, bottom = boxes_of(words)
    sizes = np.array([word.size for word in words])

    def is_mark(word: Word) -> bool:
        if word.right - word.left > 2.5 * word.size:
            return False
        level, slack = word.ends[0], 0.3 * sizes
        larger = (sizes > 1.25 * word.size) | (right - left > 3 * (word.right - word.left))
        over = (left - slack < word.right) & (right + slack > word.left)
        return bool((larger & over & (level > top - slack) & (level < bottom + slack)).any())

    return [word for word in words if not is_mark(word)]
