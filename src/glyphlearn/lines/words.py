"""Turn decoded symbols into characters and words in logical order, and refuse the words that are in doubt."""

import unicodedata
from collections.abc import Callable, Sequence
from itertools import groupby
from math import prod
from typing import cast

import numpy as np
from numpy.typing import NDArray

from glyphlearn.direction import to_logical
from glyphlearn.lines.confidence import Calibration, Decoding
from glyphlearn.results import REFUSED, Box, Char, Word, box_around
from glyphlearn.text import is_mark

FindBoxes = Callable[[NDArray, NDArray], NDArray]  # from characters' symbols and columns to (n, 4) integers


def words_of(
    decoding: Decoding,
    alphabet: Sequence[str],
    right_to_left: bool,
    calibration: Calibration,
    min_confidence: float,
    find_boxes: FindBoxes = lambda symbols, _: np.zeros((len(symbols), 4), int),
) -> list[Word]:
    """Return a line's words. Each one's confidence is the product of its characters' and its gaps'."""
    if not len(decoding.symbols):
        return []
    seen = [alphabet[symbol] for symbol in decoding.symbols.tolist()]
    # A mark joins the symbol before it in reading order.
    marks = np.array([is_mark(symbol[0]) for symbol in seen])
    joined = (marks[:-1] if right_to_left else marks[1:]) & ~decoding.spaced[1:-1]
    bounds = np.flatnonzero(np.r_[True, ~joined, True])
    firsts, lasts = bounds[:-1], bounds[1:] - 1
    sure, gaps = calibration(decoding)
    sure[1:][joined] *= gaps[1:-1][joined]
    if joined.any():
        parts = (seen[first : last + 1] for first, last in zip(firsts, lasts, strict=True))
        seen = [
            unicodedata.normalize("NFC", "".join(part[::-1] if right_to_left else part)) for part in parts
        ]
    columns = (decoding.columns[firsts] + decoding.columns[lasts]) / 2
    boxes = find_boxes(decoding.symbols[lasts if right_to_left else firsts], columns).tolist()
    confidences = np.multiply.reduceat(sure, firsts).round(4).tolist()

    places = [
        n for place, spaced in enumerate(decoding.spaced[firsts].tolist()) for n in [-1] * spaced + [place]
    ]
    logical = to_logical([" " if place < 0 else seen[place] for place in places], right_to_left)
    words, doubts = [], gaps[bounds].tolist()
    for space, run in groupby(logical, lambda entry: places[entry[0]] < 0):
        if not space:
            chars = {
                places[at]: Char(typed, typed, confidences[places[at]], cast(Box, tuple(boxes[places[at]])))
                for at, typed in run
            }
            words.append(_judged(chars, doubts, min_confidence))
    return words


def word_of(chars: list[Char], confidence: float) -> Word:
    text, guess = "".join(char.text for char in chars), "".join(char.guess for char in chars)
    return Word(text, guess, round(confidence, 4), box_around(chars), chars)


def _judged(chars: dict[int, Char], gaps: list[float], min_confidence: float) -> Word:
    """Make a word of characters, by their places from the left. Gap n is on the left of place n.

    While the rest of the word is under the threshold, its most doubtful character or gap is refused.
    """
    beside = {gap for place in chars for gap in (place, place + 1)}
    doubts = [(char.confidence, False, place) for place, char in chars.items()]
    doubts += [(gaps[gap], True, gap) for gap in beside]
    confidence = prod(doubt[0] for doubt in doubts)
    if round(confidence, 4) >= min_confidence:
        return word_of(list(chars.values()), confidence)
    missing, doubts = set(), sorted(doubts, reverse=True)
    while True:
        _, is_gap, place = doubts.pop()
        if is_gap:
            missing.add(place)
        else:
            chars[place].text = REFUSED
        if prod(doubt[0] for doubt in doubts) >= min_confidence:
            break

    def placeholder(gap: int, box: Box) -> list[Char]:
        if gap not in missing:
            return []
        missing.remove(gap)
        return [Char(REFUSED, "", round(gaps[gap], 4), box)]

    marked, backwards = [], next(iter(chars)) > min(chars)
    for place, char in chars.items():
        left, top, right, bottom = char.box
        sides = (
            placeholder(place, (left, top, left + 1, bottom)),
            placeholder(place + 1, (right - 1, top, right, bottom)),
        )
        marked += [*sides[backwards], char, *sides[not backwards]]
    return word_of(marked, confidence)
