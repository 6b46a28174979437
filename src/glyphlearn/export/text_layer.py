"""A page's invisible text: each word in today's letters, stretched over its place, in any direction."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate, pairwise
from statistics import median

import numpy as np
from numpy.typing import NDArray

from glyphlearn.direction import is_right_to_left, to_visual
from glyphlearn.export.modern_letters import modern_letters
from glyphlearn.export.shown import char_boxes, line_direction, printable
from glyphlearn.results import REFUSED, Box, Line, Word
from glyphlearn.text import characters

EM, ADVANCE, DESCENT = 1000, 500, 200  # The one glyph of the layer's font, in the font's units.
STRAIGHT = 0.25  # Of the text's size. Words that stray less from their line's middle are put on it.
TALL = 0.8  # The quantile of its words' heights that is a line's size, so that one blot does not set it.
STEPPED_SKEW = 0.2  # The sine of the steepest slope that is written in steps, about 12 degrees.
PROSE = 40  # Characters. Less invisible text than this is a mark, not an earlier reading of the page.
WATERMARK = 3  # Text that is this many times the size of a line only lies across it.
OVERLAP = 0.3  # The share of a character's box, or of a word's, by which the two are in the same place.

# Characters are numbered as they come, from 1, so that any of Unicode fits two bytes.
Codes = dict[str, int]


def text_layer(lines: Iterable[Line], to_page: NDArray, codes: Codes) -> bytes:
    """Return the PDF operators that write lines invisibly in the font /F, adding to its `codes`.

    `to_page`, (3, 3), maps pixels to the page's coordinates. It may turn them by right angles.
    """
    operators = [each for line in lines if (each := _line_operators(line, to_page, codes))]
    return "\n".join(["BT 3 Tr", *operators, "ET"]).encode() if operators else b""


def without_known_text(lines: list[Line], boxes: NDArray, invisible: NDArray[np.bool_]) -> list[Line]:
    """Leave out the words that a page has as text already, given the (n, 4) `boxes` of its characters.

    An earlier reading may be placed loosely, so a page with about as much `invisible` text gets none.
    """
    if invisible.sum() >= max(PROSE, sum(len(line.guess) for line in lines) / 2):
        return []
    sizes, kept = np.max(boxes[:, 2:] - boxes[:, :2], axis=1), []
    for line in lines:
        size = max(max(box[2] - box[0], box[3] - box[1]) for box in char_boxes(line.words))
        near = boxes[(sizes <= WATERMARK * size) & (_overlaps(boxes, line.box) > 0)]
        words = [
            word for word in line.words if 3 * (_overlaps(near, word.box) > OVERLAP).sum() < len(word.guess)
        ]
        kept += [replace(line, words=words)] if words else []
    return kept


def _overlaps(boxes: NDArray, box: Box) -> NDArray:
    """Return the area that each of (n, 4) boxes has in common with one, as a share of the smaller."""
    common = (np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])).clip(0).prod(axis=1)
    areas = np.minimum((boxes[:, 2:] - boxes[:, :2]).prod(axis=1), (box[2] - box[0]) * (box[3] - box[1]))
    return common / areas.clip(1)


def _line_operators(line: Line, to_page: NDArray, codes: Codes) -> str:
    """Write a line's words from left to right, as PDF stores them. Viewers restore the logical order.

    The words share one size and, as far as they can, one baseline, or viewers would split the line.
    """
    right_to_left = is_right_to_left([line.guess])
    worded = [(word, text) for word in line.words if (text := _visual_text(word, right_to_left))]
    if not worded:
        return ""
    direction = _written_direction(line)
    to_line = _to_line(to_page[:2, :2] @ direction)
    left, bottom, right, top = _extents([word for word, _ in worded], to_page, to_line).T
    size, middles = max(np.quantile(top - bottom, TALL), 0.1), (top + bottom) / 2
    bends = middles - (middles.min() + middles.max()) / 2
    bases = middles - bends.clip(-STRAIGHT * size, STRAIGHT * size) - size * (0.5 - DESCENT / EM)
    order, (cos, sin) = np.argsort(left).tolist(), to_line[0].tolist()
    left, right, bases = left.tolist(), right.tolist(), bases.tolist()  # Python is quicker on single numbers.
    rotation = "{:.4f} {:.4f} {:.4f} {:.4f}".format(*to_line.flat)

    def show(texts: list[str], gaps: list[float], along: float, across: float, advance: float) -> str:
        origin = f"{along * cos - across * sin:.2f} {along * sin + across * cos:.2f}"
        strings = _strings(texts, [gap / advance for gap in gaps], codes)
        return f"{100 * advance / (size * ADVANCE / EM):.1f} Tz {rotation} {origin} Tm [{strings}] TJ"

    # PDFium sorts strings that start level with each other from the left of the screen. So a line that is
    # upside down is one string, and a vertical line ends with a string at its far end.
    commands = [f"/F {size:.2f} Tf"]
    for run in [order] if direction[0] < -0.5 else [[n] for n in order]:
        advance = max(sum(right[n] - left[n] for n in run) / sum(len(worded[n][1]) for n in run), 0.01)
        texts = [worded[n][1] + ("" if n == order[-1] else " ") for n in run]
        gaps = [left[after] - right[before] for before, after in pairwise(run)]
        commands.append(show(texts, gaps, left[run[0]], median(bases[n] for n in run), advance))
    if abs(direction[0]) <= 0.5:
        commands.append(show([" "], [], right[order[-1]], bases[order[-1]], advance))
    return " ".join(commands)


def _written_direction(line: Line) -> NDArray:
    """Return the direction of a line's words, in pixels. Where they nearly can, they follow an axis.

    Poppler knows only the four axes, and breaks sloping text inside words. Level words go in steps instead.
    """
    direction = line_direction(line)
    axis = np.sign(direction) * (np.arange(2) == abs(direction).argmax())
    extents = _extents(line.words, np.eye(3), _to_line(direction))
    length, height = np.max(extents[:, 2:] - extents[:, :2], axis=0)
    skew = abs(direction).min()
    return axis if skew < STEPPED_SKEW and skew * length < height else direction


def _to_line(along: NDArray) -> NDArray:
    """Return the (2, 2) rotation to coordinates along and across a direction."""
    cos, sin = along / np.hypot(*along)
    return np.array([[cos, sin], [-sin, cos]])


def _strings(texts: list[str], gaps: list[float], codes: Codes) -> str:
    """Code texts, with shifts that make the spaces between them as wide as `gaps`, counted in characters."""
    strings = ["".join(f"{codes.setdefault(point, len(codes) + 1):04X}" for point in text) for text in texts]
    shifts = [f"{(1 - max(gap, 0.5)) * ADVANCE:.0f}" for gap in gaps]
    return "".join(f"<{string}>{shift}" for string, shift in zip(strings, [*shifts, ""], strict=True))


def _extents(words: list[Word], to_page: NDArray, to_line: NDArray) -> NDArray:
    """Return each word's left, bottom, right and top on the page, along and across their line: (n, 4)."""
    boxes = np.array(char_boxes(words), np.float64)
    firsts = [0, *accumulate(len(word.chars) or 1 for word in words[:-1])]
    middles = ((boxes[:, :2] + boxes[:, 2:]) / 2 @ to_page[:2, :2].T + to_page[:2, 2]) @ to_line.T
    # The upright box of a turned character is larger than it is, and so is that box's extent in turn.
    growth = abs(to_line[0]).sum() ** 2
    halves = (boxes[:, 2:] - boxes[:, :2]) @ abs(to_line @ to_page[:2, :2]).T / (2 * growth)
    return np.hstack(
        [np.minimum.reduceat(middles - halves, firsts), np.maximum.reduceat(middles + halves, firsts)]
    )


def _visual_text(word: Word, right_to_left: bool) -> str:
    """Return a word's best guess from left to right, with each letter's marks on the side read later."""
    text = modern_letters(printable(word.guess).replace(REFUSED, ""))
    if text.isascii() and not right_to_left:
        return text
    shapes = to_visual(characters(text), right_to_left)
    return "".join(shape[::-1] if is_right_to_left([shape]) else shape for shape in shapes)
