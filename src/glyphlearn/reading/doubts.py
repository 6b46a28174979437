"""Refuse the places in a line where the image shows more than was read."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

from glyphlearn.lines.decoder import line_of
from glyphlearn.lines.words import word_of
from glyphlearn.results import REFUSED, Box, Char, Line, Word

UNHARMED = 0.1  # the probability that a word is right although ink in or beside it was cut off or passed over


class Doubt(NamedTuple):
    """A character that is cut or, with a `side`, a place beside it where something may be missing."""

    char: Char
    side: Literal["left", "right", "after"] | None = None


def with_doubts(line: Line, doubts: Iterable[Doubt], min_confidence: float) -> Line:
    """Lower the confidence of each word in doubt, and refuse the doubted places if it is then too low."""
    if not (doubts := list(doubts)):
        return line
    words = [_doubted(word, doubts, min_confidence) for word in line.words]
    refused = line.status == "read" and any(word.text != word.guess for word in words)
    harmed = sum(new is not old for new, old in zip(words, line.words, strict=True))
    return line_of(words, "unknown" if refused else line.status, line.confidence * UNHARMED**harmed)


def unread_line(box: Box) -> Line:
    """Return the line that stands for marks in which nothing could be read."""
    return line_of([word_of([Char(REFUSED, "", 0.0, box)], 0.0)], "unknown", 0.0)


def _doubted(word: Word, doubts: list[Doubt], min_confidence: float) -> Word:
    sides = [{doubt.side for doubt in doubts if doubt.char is char} for char in word.chars]
    if not any(sides):
        return word
    confidence = round(word.confidence * UNHARMED, 4)
    refused, backwards = confidence < min_confidence, word.chars[0].box[0] > word.chars[-1].box[0]
    chars: list[Char] = []
    for char, doubted in zip(word.chars, sides, strict=True):
        left, top, right, bottom = char.box
        ends = [("left", (left, top, left + 1, bottom)), ("right", (right - 1, top, right, bottom))]
        (first, before), (last, after) = ends[::-1] if backwards else ends
        if refused and first in doubted and (not chars or chars[-1].guess):
            chars.append(Char(REFUSED, "", UNHARMED, before))
        if None in doubted:
            sure = round(char.confidence * UNHARMED, 4)
            char = replace(char, text=REFUSED if refused else char.text, confidence=sure)
        if char.guess or not chars or chars[-1].guess:
            chars.append(char)
        if refused and doubted & {last, "after"} and chars[-1].guess:
            chars.append(Char(REFUSED, "", UNHARMED, after))
    return word_of(chars, confidence)
