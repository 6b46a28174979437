"""Doubt a letter that has a dot, a bar or an accent which its reading lacks.

A network takes a mark that it was never taught, such as the dot under a Vietnamese vowel, for a speck.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from string import ascii_letters

import numpy as np
from numpy.typing import NDArray

from glyphlearn.lines.confusion import REJECT, ConfusionNetwork
from glyphlearn.lines.normalise import INK, NormalisedLine
from glyphlearn.lines.unread_ink import UNREAD
from glyphlearn.segmentation.components import find_components

# No part of these lies above the small letters, or below the baseline, so none can break off there.
BARE_ABOVE, BARE_BELOW = frozenset("acegmnopqrsuvwxyz"), frozenset(ascii_letters) - set("fgjpqyJQ")
BELOW = 202, 220  # the combining classes of the marks under a letter
STRONG = 0.8  # the ink that a printed mark reaches, and most dirt does not

# In normalised pixels:
LEAST_AREA, TALLEST = 5, 6  # of a mark
WIDEST_GAP = 3  # between a mark and the letters; what lies further off is the next line's
REACH = 9  # from a mark to the centre of any letter that it may belong to


def doubt_unread_accents(
    slots: ConfusionNetwork, line: NormalisedLine, alphabet: Sequence[str]
) -> ConfusionNetwork:
    """Return a line's slots with a doubt on each Latin letter that has an unread mark above or below it."""
    places, letters = slots.best_path()[0], slots.best_letters(alphabet)
    if not len(doubted := places[with_unread_accents(line.ink, letters, slots.columns[places])]):
        return slots
    probabilities = slots.probabilities.copy()
    probabilities[doubted] *= 1 - UNREAD
    probabilities[doubted, REJECT] += UNREAD
    return ConfusionNetwork(probabilities, slots.columns)


def with_unread_accents(ink: NDArray, letters: Sequence[str], columns: NDArray) -> list[int]:
    """Return which of the `letters`, at these `columns` of normalised ink, have a mark that they lack."""
    bare, found = np.array(list(map(_bare, letters))), []
    columns = np.where([letter == " " for letter in letters], np.inf, columns)
    for column, is_below in _marks(ink) if bare.any() else ():
        apart = abs(columns - column)
        if apart.min() < REACH and bare[apart < REACH, int(is_below)].all():
            found.append(int(apart.argmin()))
    return found


def _marks(ink: NDArray) -> Iterator[tuple[float, bool]]:
    """Yield the column of each small blot just above or below the letters, and whether it is below."""
    found = find_components((ink > INK).view(np.uint8))
    is_small = found.height <= TALLEST
    if is_small.all() or not (is_mark := is_small & (found.area >= LEAST_AREA)).any():
        return
    # Ascenders and descenders are the few.
    tops, bottoms = np.sort(found.top[~is_small]), np.sort(found.bottom[~is_small])
    gaps = np.array([tops[2 * len(tops) // 3] - found.bottom, found.top - bottoms[len(bottoms) // 3]])
    for is_below, mark in np.argwhere(is_mark & (gaps > 0) & (gaps <= WIDEST_GAP)):
        left, top, right, bottom = found.box(mark)
        if ink[top:bottom, left:right].max() > STRONG:
            yield (left + right) / 2, bool(is_below)


@cache
def _bare(symbol: str) -> tuple[bool, bool]:
    """Return whether a symbol is a letter with nothing above it, and one with nothing below it."""
    base, *marks = list(unicodedata.normalize("NFD", symbol))
    below = [unicodedata.combining(mark) in BELOW for mark in marks]
    return base in BARE_ABOVE and all(below), base in BARE_BELOW and not any(below)
