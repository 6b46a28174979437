"""The parts of a result that documents and overlays show: its lines, their direction and their text."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from glyphlearn.direction import is_right_to_left
from glyphlearn.results import REFUSED, Box, Line, Result, Word

JPEG_QUALITY = 90  # Lower qualities blur small print.
JPEG_SIDE = 65_500  # JPEG holds no longer side.
SLOPED_LENGTH = 5  # A line shorter than this many times its height is too short to fit a slope to.

# Controls, the stand-ins for a file name's undecodable bytes, and non-characters. XML forbids most of them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Replace each character that cannot be shown with U+FFFD."""
    return _UNPRINTABLE.sub(REFUSED, text)


def char_boxes(words: Iterable[Word]) -> list[Box]:
    """Return the boxes of the words' characters. A word that has none stands for them."""
    return [box for word in words for box in [char.box for char in word.chars] or [word.box]]


def line_direction(line: Line) -> NDArray:
    """Return the unit vector, in pixels, from the left end of a line as it stands upright to the right.

    For vertical text it points down. Without a baseline, it is found from the places of the characters.
    """
    if len(line.baseline) > 1 and (chord := np.subtract(line.baseline[-1], line.baseline[0])).any():
        return chord / np.hypot(*chord)
    boxes = np.array(char_boxes(line.words) or [line.box], np.float64)
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    middles -= middles.mean(axis=0)
    direction = np.linalg.eigh(middles.T @ middles)[1][:, -1]
    places = middles @ direction
    length, height = np.ptp(places), np.max(boxes[:, 3] - boxes[:, 1])
    if length < height / 2:
        return np.array([1.0, 0.0])
    if abs(direction[0]) > 2 * abs(direction[1]) and length < SLOPED_LENGTH * height:
        direction, places = np.array([1.0, 0.0]), middles[:, 0]
    backwards = places @ np.arange(len(places)) < 0
    if is_right_to_left([line.guess]):  # Its numbers run the other way, so its order proves little.
        backwards = direction[0] < 0 if abs(direction[0]) > abs(direction[1]) else not backwards
    return -direction if backwards else direction


def shown_lines(result: Result, guess: bool) -> list[Line]:
    """Return the lines that have words. Those that contradict a constraint are included only with `guess`."""
    lines = result.lines or []
    if not guess and result.text is None and all(line.text is not None for line in lines):
        return []  # No one line is at fault, so the whole is.
    return [line for line in lines if line.words and (guess or line.text is not None)]
