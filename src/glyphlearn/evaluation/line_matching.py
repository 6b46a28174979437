"""Pair the lines that were found on a page with the lines of its transcription."""

from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from glyphlearn.results import Line
from glyphlearn.text import one_line


def matched_lines(text: str, lines: list[Line]) -> list[tuple[str, Line | None]]:
    """Match true and found lines one to one, in any order, for the fewest edits (the assignment problem).

    A true line that is left over is paired with None, and a found one with "".
    """
    from scipy.optimize import linear_sum_assignment  # It is slow to import, and reading never needs it.

    typed, guesses = text.splitlines(), [one_line(line.guess) for line in lines]
    unmatched_edits = np.add.outer(list(map(len, typed)), list(map(len, guesses)))
    saved = unmatched_edits - cdist(typed, guesses, scorer=Levenshtein.distance)
    places = dict(zip(*(each.tolist() for each in linear_sum_assignment(saved, maximize=True)), strict=True))
    pairs = [(true, lines[places[n]] if n in places else None) for n, true in enumerate(typed)]
    return pairs + [("", line) for n, line in enumerate(lines) if n not in places.values()]


def aligned_lines(text: str, lines: list[Line]) -> list[tuple[str, Line | None]]:
    """Cut a running text into a piece for each found line, by aligning it with their guesses in order."""
    if not lines:
        return [(one_line(text), None)]
    guess = "\n".join(line.guess for line in lines)
    places = [len(text)] * (len(guess) + 2)
    for _, a, b, c, d in Levenshtein.opcodes(text, guess).as_list():
        places[c:d] = [min(a + step, b) for step in range(d - c)]
    starts = np.cumsum([len(line.guess) + 1 for line in lines[:-1]], dtype=int)
    cuts = pairwise([0, *(places[start - 1] for start in starts), len(text)])
    return [(one_line(text[start:stop]), line) for line, (start, stop) in zip(lines, cuts, strict=True)]
