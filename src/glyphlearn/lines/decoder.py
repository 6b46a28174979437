"""Decode a line's confusion network into words and characters, under a constraint."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from glyphlearn.constraints.constraint import Constraint
from glyphlearn.direction import is_right_to_left
from glyphlearn.lines.beam_search import accepts, in_context, search
from glyphlearn.lines.confidence import Calibration, Decoding
from glyphlearn.lines.confusion import BLANK, ConfusionNetwork
from glyphlearn.lines.geometry import LineGeometry
from glyphlearn.lines.language_model import LanguageModel
from glyphlearn.lines.sizing import SizePrior
from glyphlearn.lines.words import words_of
from glyphlearn.results import Line, Status, Word, box_around
from glyphlearn.text import SPACE

UNSEEN = 0.05  # a character under this probability was made up to satisfy a constraint
UNKNOWN_SHARE = 0.3  # from this probability of the reject class, a refusal is unknown and not ambiguous


class Recognition(NamedTuple):
    """A line's slots. `boxes(symbols, columns, to_page)` gives characters' (n, 4) boxes, through a (2, 3) map."""

    slots: ConfusionNetwork
    boxes: Callable[[NDArray, NDArray, NDArray], NDArray]


class LineModel(Protocol):
    """What can read along a line: a model taught on lines, or one taught on glyphs."""

    @property
    def alphabet(self) -> list[str]: ...
    @property
    def spaces(self) -> bool: ...
    @property
    def right_to_left(self) -> bool: ...
    @property
    def language(self) -> LanguageModel: ...
    @property
    def calibration(self) -> Calibration: ...
    @property
    def min_confidence(self) -> float: ...
    def recognise(self, geometry: LineGeometry, usual: SizePrior | None) -> Recognition: ...


def decode(slots: ConfusionNetwork, language: LanguageModel, spaces: bool) -> Decoding:
    """Return the likeliest reading under no constraint."""
    choices = search(slots, language, np.r_[spaces, np.ones(len(language.classes) - 1, bool)])
    choices = np.full(len(slots.columns), BLANK) if choices is None else choices
    return Decoding.of(in_context(slots, choices, language) if language.estimated else slots, choices, spaces)


class Decoder:
    """Beam search over a line model, with a constraint compiled for its alphabet. Threads may share it."""

    def __init__(self, model: LineModel, constraint: Constraint, min_confidence: float | None) -> None:
        self.model, self.constrained = model, bool(constraint)
        self.min_confidence = model.min_confidence if min_confidence is None else min_confidence
        if constraint:
            self.allowed = constraint.in_charset(model.alphabet)
            self.allowed[SPACE] = model.spaces
            directions = (False, True) if any(is_right_to_left([c]) for c in model.alphabet) else (False,)
            self.automata = [constraint.automata(model.alphabet, reverse) for reverse in directions]

    def line(
        self, geometry: LineGeometry, usual: SizePrior | None, to_page: NDArray, size: tuple[int, int]
    ) -> Line | None:
        """Read a line, or return None if it is empty. `to_page` (2, 3) maps it onto a page of `size`."""
        model, (slots, find_boxes) = self.model, self.model.recognise(geometry, usual)
        decoding = decode(slots, model.language, model.spaces)
        if not len(decoding.symbols):
            return None
        held = self._constrained(slots, decoding) if self.constrained else decoding
        decoding = held or decoding

        def boxes(symbols: NDArray, columns: NDArray) -> NDArray:
            found = np.rint(find_boxes(symbols, columns, to_page))
            corners = found[:, :2].clip(0, np.subtract(size, 1))
            return np.hstack([corners, found[:, 2:].clip(corners + 1, size)]).astype(int)

        words = words_of(
            decoding, model.alphabet, model.right_to_left, model.calibration, self.min_confidence, boxes
        )
        status: Status = "read"
        if not held:
            status = "mismatch"
        elif any(word.text != word.guess for word in words):
            status = "unknown" if decoding.reject.max() >= UNKNOWN_SHARE else "ambiguous"
        return line_of(words, status, float(np.concatenate(model.calibration(decoding)).prod()))

    def _constrained(self, slots: ConfusionNetwork, free: Decoding) -> Decoding | None:
        """Return the best reading that the constraint allows, or None if the image plainly shows another."""
        text = "".join(self.model.alphabet[symbol] for symbol in free.symbols)
        automata = self.automata[len(self.automata) > 1 and is_right_to_left([text])]

        def allows(symbols: NDArray) -> bool:
            tidy = np.trim_zeros(
                symbols[np.r_[True, (symbols[1:] != SPACE) | (symbols[:-1] != SPACE)][: len(symbols)]]
            )
            return self.allowed[tidy].all() and all(accepts(each, tidy.tolist()) for each in automata)

        if (choices := search(slots, self.model.language, self.allowed, automata)) is None:
            return None
        held = Decoding.of(slots, choices, self.model.spaces, allows)
        invented = ((held.probabilities < UNSEEN) & (held.reject < UNKNOWN_SHARE)).any()
        return held if len(held.symbols) and not held.forced and not invented else None


def line_of(words: list[Word], status: Status, confidence: float) -> Line:
    text = None if status == "mismatch" else " ".join(word.text for word in words)
    return Line(
        text, " ".join(word.guess for word in words), round(confidence, 4), box_around(words), words, status
    )
