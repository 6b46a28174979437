"""Decode a line's frame posteriors into words and characters, under a constraint."""

from itertools import groupby
from math import prod
from typing import Protocol, cast

import numpy as np
from numpy.typing import NDArray

from glyphlearn.constraints.constraint import Constraint
from glyphlearn.lines.beam_search import Decoding, search
from glyphlearn.lines.engine import Posteriors
from glyphlearn.lines.geometry import LineGeometry
from glyphlearn.lines.language_model import LanguageModel
from glyphlearn.lines.sizing import SizePrior
from glyphlearn.results import REFUSED, Box, Char, Line, Status, Word, box_around
from glyphlearn.text import SPACE, reordering, runs_leftwards

UNSEEN = 0.05  # a character under this probability was made up to satisfy a constraint
UNKNOWN_SHARE = 0.3  # from this probability of the reject class, a refusal is unknown and not ambiguous


class LineModel(Protocol):
    """What can read along a line: a model taught on lines, or one taught on glyphs."""

    @property
    def alphabet(self) -> list[str]: ...
    @property
    def spaces(self) -> bool: ...
    @property
    def leftwards(self) -> bool: ...
    @property
    def language(self) -> LanguageModel: ...
    @property
    def min_confidence(self) -> float: ...
    def posteriors(self, geometry: LineGeometry, usual: SizePrior | None) -> Posteriors: ...
    def calibrated(self, probabilities: NDArray) -> NDArray: ...


class Decoder:
    """Beam search over a line model, with a constraint compiled for its alphabet. Threads may share it."""

    def __init__(self, model: LineModel, constraint: Constraint, min_confidence: float | None) -> None:
        self.model, self.constrained = model, bool(constraint)
        self.min_confidence = model.min_confidence if min_confidence is None else min_confidence
        self.any = np.r_[model.spaces, np.ones(len(model.alphabet) - 1, bool)]
        self.allowed = self.any & constraint.in_charset(model.alphabet)
        turns = (False, True) if runs_leftwards(model.alphabet) or model.leftwards else (False,)
        self.automata = [constraint.automata(model.alphabet, reverse) for reverse in turns]

    def line(
        self, geometry: LineGeometry, usual: SizePrior | None, to_page: NDArray, size: tuple[int, int]
    ) -> Line | None:
        """Read a line, or return None if it is empty. `to_page` (2, 3) maps it onto a page of `size`."""
        model, posteriors = self.model, self.model.posteriors(geometry, usual)
        decoding = search(posteriors.probabilities, model.language, self.any) or Decoding.empty()
        if not len(decoding.symbols):
            return None
        mismatch = False
        if self.constrained:
            backwards = len(self.automata) > 1 and runs_leftwards(
                [model.alphabet[s] for s in decoding.symbols]
            )
            held = search(posteriors.probabilities, model.language, self.allowed, self.automata[backwards])
            if held and len(held.symbols) and not held.forced and not _invents(held):
                decoding = held
            else:
                mismatch = True

        inked = decoding.symbols != SPACE
        boxes = np.zeros((len(inked), 4))
        boxes[inked] = posteriors.boxes(decoding.symbols[inked], decoding.frames[inked], to_page)
        corners = np.rint(boxes[:, :2]).clip(0, np.subtract(size, 1))
        boxes = np.hstack([corners, np.rint(boxes[:, 2:]).clip(corners + 1, size)]).astype(int)
        confidences = model.calibrated(decoding.probabilities).round(4)
        refused = inked & (confidences < self.min_confidence)
        seen = [model.alphabet[symbol] for symbol in decoding.symbols]
        chars = [
            Char(REFUSED if no else guess, guess, confidence, cast(Box, tuple(box)))
            for no, guess, confidence, box in zip(
                refused.tolist(), seen, confidences.tolist(), boxes.tolist(), strict=True
            )
        ]
        chars = [chars[place] for place in reordering(seen)]
        words = [word_of(list(run)) for gap, run in groupby(chars, lambda char: char.guess == " ") if not gap]
        unknown = (decoding.reject[refused] >= UNKNOWN_SHARE).any()
        status: Status = (
            "mismatch" if mismatch else "unknown" if unknown else "ambiguous" if refused.any() else "read"
        )
        return line_of(words, status, float(confidences.prod()) * decoding.completeness)


def _invents(decoding: Decoding) -> bool:
    """Whether some character is neither seen at all, nor stands for ink of the reject class."""
    return bool(
        (
            (decoding.probabilities < UNSEEN)
            & (decoding.reject < UNKNOWN_SHARE)
            & (decoding.symbols != SPACE)
        ).any()
    )


def word_of(chars: list[Char]) -> Word:
    text, guess = "".join(char.text for char in chars), "".join(char.guess for char in chars)
    return Word(text, guess, round(prod(char.confidence for char in chars), 4), box_around(chars), chars)


def line_of(words: list[Word], status: Status, confidence: float) -> Line:
    text = None if status == "mismatch" else " ".join(word.text for word in words)
    return Line(
        text, " ".join(word.guess for word in words), round(confidence, 4), box_around(words), words, status
    )
