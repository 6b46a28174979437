"""Doubt the last digits of a number if they stand above or below the rest, as a counter's turning wheels do.

A network reads the digit that shows most, but a counter's value is that of the digit which is leaving.
"""

import re
from collections.abc import Iterator, Sequence
from string import digits
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn.lines.confusion import BLANK, REJECT, ConfusionNetwork
from glyphlearn.lines.features import STEP, frames
from glyphlearn.lines.network import Network
from glyphlearn.lines.normalise import RIM, NormalisedLine
from glyphlearn.segmentation.columns import runs

NUMBER = re.compile(r"\W*\d[\d.,? ]*")  # at the start of a line, with ? for the reject class
FEWEST = 3  # digits; two are on a line wherever they stand
CELL = 0.3  # pitches on each side of a digit's centre, which leaves out the rims of its wheel
CLOSEST = 0.75  # pitches from the digit before; smaller decimals are closer than wheels can be
INKED = 0.33  # of a cell's strongest ink
BREAK = 2  # rows between the segments or dots of one digit, or where its stroke is too thin to show

# In heights of the digits:
SCATTER = 0.022  # the least standard deviation of the tops, or the bottoms, of digits that are in line
OVERHANG = 0.05  # A turning digit passes the line by at least this before its window hides it.
WHOLE = 0.85, 1.15  # A digit of another height is smaller print, or touches something.
WIDEST_GAP = 0.8  # between two digits of a wheel

# The standard errors by which a digit must be off the line, if a part of another is in sight and if none is.
SIGNIFICANT = {True: 3.0, False: 4.0}
SHARES = 0.6, 0.11, 0.29  # of a turning wheel's slot: for the guess, its other digit and the reject class


class Turn(NamedTuple):
    """The number of `wheels` that are turning, and the rows by which their digits have `dropped`.

    They are `followed` if a part of another digit shows on the side that they have moved away from.
    """

    wheels: int
    dropped: float
    followed: bool


def doubt_rolling_wheels(
    slots: ConfusionNetwork, line: NormalisedLine, alphabet: Sequence[str], network: Network
) -> ConfusionNetwork:
    """Return a line's slots with each turning wheel in doubt, and the digit that is leaving the likeliest."""
    places, symbols = slots.best_path()
    text = "".join(slots.best_letters(alphabet))
    number = NUMBER.match(text)
    found = [n for n in range(number.end() if number else 0) if text[n] in digits]
    if len(found) < FEWEST:
        return slots
    pitch = float(np.median(np.diff(slots.columns[places[found]])))
    # Two digits may be read in the cell of one wheel. The surer stands for it.
    sure = slots.probabilities[places, symbols]
    in_cells = np.split(found, np.flatnonzero(np.diff(slots.columns[places[found]]) > CELL * pitch) + 1)
    if len(found := [cell[sure[cell].argmax()] for cell in in_cells]) < FEWEST:
        return slots
    columns = slots.columns[places[found]].clip(0, len(line.centre) - 1)
    cells = _cells([_pieces(line.ink[:, _around(column, CELL * pitch)]) for column in columns])
    # Normalisation bends the line towards a digit that is off it, so that is undone.
    placed = [cell + line.centre[int(column)] for cell, column in zip(cells, columns, strict=True)]
    turn = find_turn(placed, columns, "".join(text[n] for n in found))
    if not turn or np.diff(columns)[-turn.wheels] < CLOSEST * pitch:
        return slots

    # The network may have read either of a wheel's digits. Turned back, the one that shows most is plain.
    turning = slice(-turn.wheels, None)
    ink = _turned_back(line.ink, cells[turning], columns[turning], pitch, round(turn.dropped))
    logits, probabilities = network(frames(ink[RIM:-RIM])), slots.probabilities.copy()
    known = {digit: alphabet.index(digit) for digit in digits if digit in alphabet}
    for n, column in zip(found[turning], columns[turning], strict=True):
        seen = logits[_around(column / STEP, CELL * pitch / STEP)]
        shown = max(known, key=lambda digit: (seen[:, known[digit]] - seen[:, BLANK]).max())
        others = abs(slots.columns - column) <= CELL * pitch
        others[places[n]] = False
        # A network that gives the digit before the one that shows most has been taught to, and is trusted.
        if text[n] != (before := digits[int(shown) - 1]) or others[places].any():
            probabilities[others] = 0
            probabilities[others, BLANK] = 1
            # Nearly all counters turn upwards, so a digit that is low is arriving.
            is_arriving = turn.followed and turn.dropped > 0 and text[n] == shown and before in known
            guess, other = (before, text[n]) if is_arriving else (text[n], before)
            probabilities[places[n]] = 0
            np.add.at(probabilities[places[n]], [known[guess], known.get(other, REJECT), REJECT], SHARES)
    return ConfusionNetwork(probabilities, slots.columns)


def find_turn(cells: list[NDArray], columns: NDArray, number: str) -> Turn | None:
    """Return how the last wheels have turned, or None if all digits are in line.

    Each digit has its column, and the (n, 2) tops and bottoms of itself and of the other ink in its cell.
    A line with a step in it is fitted to the tops, and another to the bottoms, as they may converge.
    """
    ends, turns = np.array([pieces[0] for pieces in cells]), dict[float, Turn]()
    # In a carry, a wheel turns together with all those after it, which go from 9 to 0.
    for first in range(max(len(number.rstrip("09")) - 1, 1), len(number)):
        design = np.column_stack([np.arange(len(number)) >= first, np.ones(len(number)), columns])
        inverse, height = np.linalg.pinv(design), np.diff(ends[:first]).mean()
        steps = inverse[0] @ ends
        variances = np.square(ends - design @ inverse @ ends).sum(axis=0) / max(len(number) - 3, 1)
        errors = np.sqrt(variances).clip(SCATTER * height) * np.linalg.norm(inverse[0])
        # The window may hide the end that has left the line, so the inner end tells how far it has turned.
        inner, sign = (0, 1) if steps.sum() > 0 else (1, -1)
        away = sign * (ends[first, inner] - cells[first]) / height
        moved, beyond = sign * steps[[inner, 1 - inner]] / height
        gaps, reaches = away[:, 1 - inner], away[:, inner]
        followed = bool(((gaps > 0) & (gaps < WIDEST_GAP) & (reaches > moved + OVERHANG)).any())
        score = sign * steps[inner] / errors[inner] / SIGNIFICANT[followed]
        if score > 1 and beyond > OVERHANG and (followed or WHOLE[0] < 1 + beyond - moved < WHOLE[1]):
            turns[score] = Turn(len(number) - first, steps[inner], followed)
    return turns[max(turns)] if turns else None


def _turned_back(ink: NDArray, cells: list[NDArray], columns: NDArray, pitch: float, rows: int) -> NDArray:
    """Return the ink with the digits of these cells raised by so many rows, and with nothing else in them."""
    ink = ink.copy()
    for ((top, bottom), *_), column in zip(cells, columns, strict=True):
        cell = ink[:, _around(column, pitch / 2)]
        cell[: max(top - 1, 0)] = cell[bottom + 1 :] = 0
        cell[:] = np.roll(cell, -rows, axis=0)
    return ink


def _pieces(cell: NDArray) -> list[list[int]]:
    """Return the top and the bottom of each run of rows that hold ink. There is at least one."""
    strongest = cell.max(axis=1).clip(0)
    return list(runs(strongest >= INKED * strongest[RIM:-RIM].max()).tolist())


def _cells(pieces: list[list[list[int]]]) -> list[NDArray]:
    """Join the pieces in each cell that make a digit of the usual height. Return it, and then the rest."""
    joined = [list(_joined(own)) for own in pieces]
    height = np.median([max(bottom - top for top, bottom in spans) for spans in joined])
    cells = []
    for own, spans in zip(pieces, joined, strict=True):
        top, bottom = min(spans, key=lambda span: abs(span[1] - span[0] - height))
        cells.append(np.array([(top, bottom), *(piece for piece in own if not top <= piece[0] < bottom)]))
    return cells


def _joined(pieces: list[list[int]]) -> Iterator[tuple[int, int]]:
    """Yield the top and the bottom of each run of pieces with only breaks between them."""
    tops, end = list[int](), 0
    for top, bottom in pieces:
        tops, end = [*tops, top] if top - end <= BREAK else [top], bottom
        yield from ((first, bottom) for first in tops)


def _around(centre: float, reach: float) -> slice:
    return slice(max(int(centre - reach), 0), int(centre + reach) + 1)
