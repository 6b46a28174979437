"""Decode a line's confusion network into words and characters, under a constraint."""

import unicodedata
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from glyphlearn.constraints.constraint import Constraint
from glyphlearn.direction import is_right_to_left, to_visual
from glyphlearn.lines.confidence import Calibration, Decoding
from glyphlearn.lines.confusion import ConfusionNetwork
from glyphlearn.lines.decoding import UNKNOWN_SHARE, TextPrior
from glyphlearn.lines.geometry import LineGeometry
from glyphlearn.lines.sizing import SizePrior
from glyphlearn.lines.words import words_of
from glyphlearn.pretrained.detector import Detector
from glyphlearn.results import Line, Status, Word, box_around
from glyphlearn.segmentation.conventions import Conventions
from glyphlearn.text import SPACE


class Recognition(NamedTuple):
    """A line's slots. `boxes(symbols, columns, to_page)` gives (n, 4) boxes, through a (2, 3) map."""

    slots: ConfusionNetwork
    boxes: Callable[[NDArray, NDArray, NDArray], NDArray]


class LineModel(Protocol):
    """What can read along a line: a model taught on lines, or one taught on glyphs."""

    @property
    def alphabet(self) -> list[str]: ...
    @property
    def right_to_left(self) -> bool: ...
    @property
    def conventions(self) -> Conventions: ...
    @property
    def detector(self) -> Detector | None: ...
    @property
    def prior(self) -> TextPrior: ...
    @property
    def calibration(self) -> Calibration: ...
    @property
    def min_confidence(self) -> float: ...
    def recognise(self, geometry: LineGeometry, usual: SizePrior | None, hasty: bool) -> Recognition: ...


class Decoder:
    """Beam search over a line model, with a constraint compiled for its alphabet. Threads may share it."""

    def __init__(self, model: LineModel, constraint: Constraint, min_confidence: float | None) -> None:
        self.model, self.constrained = model, bool(constraint)
        self.min_confidence = model.min_confidence if min_confidence is None else min_confidence
        if constraint:
            # Right to left, a bracket is seen as the mirror image of what is typed.
            mirrored = list(map(_mirrored, model.alphabet)) if model.right_to_left else model.alphabet
            self.allowed = constraint.in_charset(model.alphabet) | constraint.in_charset(mirrored)
            self.allowed[SPACE] = model.prior.spaces
            directions = (False, True) if any(is_right_to_left([c]) for c in model.alphabet) else (False,)
            self.automata = [
                constraint.automata(mirrored if reverse else model.alphabet, reverse)
                for reverse in directions
            ]

    def line(
        self,
        geometry: LineGeometry,
        usual: SizePrior | None,
        to_page: NDArray,
        size: tuple[int, int],
        hasty: bool = False,
    ) -> Line | None:
        """Read a line, or return None if it is empty. `to_page` (2, 3) maps it onto a page of `size`.

        A `hasty` reading tries one scale only, which is enough to tell a blot from text.
        """
        model, (slots, find_boxes) = self.model, self.model.recognise(geometry, usual, hasty)
        decoding = model.prior.decode(slots)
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
        """Decode under the constraint, which is followed backwards if the free reading runs to the left."""
        text = "".join(self.model.alphabet[symbol] for symbol in free.symbols)
        automata = self.automata[len(self.automata) > 1 and is_right_to_left([text])]

        return self.model.prior.decode_within(slots, self.allowed, automata)


def _mirrored(symbol: str) -> str:
    return to_visual([symbol], True)[0] if unicodedata.mirrored(symbol[0]) else symbol


def line_of(words: list[Word], status: Status, confidence: float) -> Line:
    text = None if status == "mismatch" else " ".join(word.text for word in words)
    return Line(
        text, " ".join(word.guess for word in words), round(confidence, 4), box_around(words), words, status
    )
