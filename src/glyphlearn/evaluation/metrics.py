"""How a model did on labelled images."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq, Levenshtein, Opcodes

from glyphlearn.evaluation.line_matching import matched_lines
from glyphlearn.evaluation.summary import Confusion, commonest_confusions
from glyphlearn.results import REFUSED, Char, Line, Result, Word
from glyphlearn.text import one_line

LEAST_DESIGN_EFFECT = 2.0  # Errors come in runs, even where a few lines are too few to show it.
NEVER = -1.0  # the highest threshold passed by an answer that was refused for a cause other than doubt


class TradeOff(NamedTuple):
    """At one threshold: the shares of the answers read, of those wrong, and of untaught glyphs read."""

    min_confidence: float
    read: float | None
    wrong: float | None
    false_accept: float | None


class Tally(NamedTuple):
    """How many answers there are, how many of them are read, and how many of those are wrong."""

    total: int
    read: int
    wrong: int

    @property
    def shares(self) -> tuple[float | None, float | None]:
        """The share that is read, and the share of that which is wrong."""
        return self.read / self.total if self.total else None, self.wrong / self.read if self.read else None


class _Answers(NamedTuple):
    """For each answer, the highest threshold that it `passes`, and whether it is `right`."""

    passes: NDArray
    right: NDArray

    @classmethod
    def of(cls, pairs: Iterable[tuple[float, bool]]) -> Self:
        return cls(*np.array(list(pairs)).reshape(-1, 2).T)

    def tally(self, min_confidence: float) -> Tally:
        read = self.right[self.passes >= min_confidence]
        return Tally(len(self.right), len(read), int((read == 0).sum()))


@dataclass(frozen=True)
class Evaluation:
    """Each image's label and result: `taught` if the model knows the label, `untaught` if not, or `_unknown`.

    `errors` are the results of the files that could not be read. `seen` counts the images that are among the
    model's examples. A share of nothing is None.
    """

    taught: list[tuple[str, Result]]
    untaught: list[tuple[str, Result]]
    errors: list[Result]
    min_confidence: float
    _estimate_false_accept: Callable[[float], float | None]
    seen: int = 0

    @property
    def error(self) -> float | None:
        """The share of taught images whose guess is wrong, whether or not it was refused."""
        wrong = [result.guess != label for label, result in self.taught]
        return sum(wrong) / len(wrong) if wrong else None

    @property
    def statuses(self) -> dict[str, int]:
        """How many taught images have each status."""
        return count_statuses(self.taught)

    @property
    def refusals(self) -> dict[str, int]:
        """How many taught images have each status other than "read"."""
        return {status: number for status, number in self.statuses.items() if status != "read"}

    @property
    def confusions(self) -> list[Confusion]:
        return commonest_confusions((label, result.guess or REFUSED) for label, result in self.taught)

    def trade_off(self, min_confidence: float | None = None) -> TradeOff:
        """Return the shares at a threshold. Without untaught images, false accepts are estimated."""
        least = self.min_confidence if min_confidence is None else min_confidence
        taught, untaught = (answers.tally(least) for answers in self._answers)
        false_accept = untaught.shares[0] if untaught.total else self._estimate_false_accept(least)
        return TradeOff(least, *taught.shares, false_accept)

    @cached_property
    def _answers(self) -> list[_Answers]:
        def answer(label: str, result: Result) -> tuple[float, bool]:
            confidence = NEVER if result.status == "mismatch" else result.confidence or NEVER
            return _passes(confidence, result.status == "read", self.min_confidence), result.guess == label

        return [_Answers.of(answer(*pair) for pair in pairs) for pairs in (self.taught, self.untaught)]


class _Passage(NamedTuple):
    """A true text, and the found lines that are compared with it."""

    text: str
    guess: str
    lines: list[Line]

    @property
    def words(self) -> list[Word]:
        return [word for line in self.lines for word in line.words if word.guess]


@dataclass(frozen=True)
class TextEvaluation:
    """Each transcription of a line or a page, with its result. `errors` are those of unreadable files.

    `seen` counts the lines that are among the model's examples. `given_lines` is whether lines were read
    where ALTO or PAGE files mark them. With `match_lines`, a page's lines are compared one to one in any
    order, and an unmatched line counts in full; without, a page is compared as one running text.
    Where pages with such files were read whole, `given` is the evaluation of their marked lines.
    """

    taught: list[tuple[str, Result]]
    errors: list[Result]
    min_confidence: float
    seen: int = 0
    given_lines: bool = False
    match_lines: bool = False
    given: "TextEvaluation | None" = None

    @property
    def error(self) -> float | None:
        """The character error rate (CER) of the guesses."""
        return character_error([(text, guess) for text, guess, _ in self._all_passages])

    @property
    def statuses(self) -> dict[str, int]:
        """How many results have each status."""
        return count_statuses(self.taught)

    @property
    def confusions(self) -> list[Confusion]:
        return character_confusions([(text, guess) for text, guess, _ in self._all_passages])

    @cached_property
    def characters(self) -> list[tuple[Char, bool]]:
        """Each character of the guesses, and whether it is right."""
        return [marked for passage in self._all_passages for marked in _marked_characters(passage)]

    @cached_property
    def words(self) -> list[tuple[Word, bool]]:
        """Each word of the guesses, and whether all of it is right."""
        return [marked for passage in self._all_passages for marked in _marked_words(passage)]

    @property
    def tallies(self) -> dict[str, Tally]:
        """The counts of "whole readings", "words" and "characters", as they were read."""
        read = [right for char, right in self.characters if self._is_read(char)]
        return {
            "whole readings": self._wholes.tally(self.min_confidence),
            "words": self._words.tally(self.min_confidence),
            "characters": Tally(len(self.characters), len(read), read.count(False)),
        }

    def trade_off(self, min_confidence: float | None = None, *, whole: bool = False) -> TradeOff:
        """Return the shares of the words, or of the `whole` readings, at a threshold."""
        least = self.min_confidence if min_confidence is None else min_confidence
        return TradeOff(least, *(self._wholes if whole else self._words).tally(least).shares, None)

    @cached_property
    def _passages(self) -> list[list[_Passage]]:
        """The passages of each result."""
        if not self.match_lines:
            return [[_Passage(text, result.guess or "", result.lines or [])] for text, result in self.taught]
        pages = (matched_lines(text, result.lines or []) for text, result in self.taught)
        return [
            [_Passage(text, line.guess, [line]) if line else _Passage(text, "", []) for text, line in page]
            for page in pages
        ]

    @property
    def _all_passages(self) -> Iterator[_Passage]:
        return (passage for passages in self._passages for passage in passages)

    @cached_property
    def _contradicted(self) -> set[int]:
        """The identities of the words and characters that contradict a constraint, and so are never read."""
        words: list[Word] = []
        for _, result in self.taught:
            lines = result.lines or []
            at_fault = [line for line in lines if line.status == "mismatch"]
            if result.status == "mismatch":
                words += [word for line in at_fault or lines for word in line.words]
        return {*map(id, words), *(id(char) for word in words for char in word.chars)}

    def _is_read(self, part: Word | Char) -> bool:
        return part.text == part.guess and id(part) not in self._contradicted

    def _word_passes(self, word: Word) -> float:
        confidence = NEVER if id(word) in self._contradicted else word.confidence
        return _passes(confidence, self._is_read(word), self.min_confidence)

    @cached_property
    def _words(self) -> _Answers:
        return _Answers.of((self._word_passes(word), right) for word, right in self.words)

    @cached_property
    def _wholes(self) -> _Answers:
        """A whole reading passes the thresholds that all of its words pass."""
        answers = []
        for (_, result), passages in zip(self.taught, self._passages, strict=True):
            words = (word for line in result.lines or () for word in line.words)
            weakest = min(map(self._word_passes, words), default=NEVER)
            right = all(one_line(text) == one_line(guess) for text, guess, _ in passages)
            answers.append((_passes(weakest, result.status == "read", self.min_confidence), right))
        return _Answers.of(answers)


def count_statuses(pairs: Iterable[tuple[str, Result]]) -> dict[str, int]:
    """Count the statuses of labelled results: "read" first, even if there is none, and then the commonest."""
    return {"read": 0} | dict(Counter(result.status for _, result in pairs).most_common())


def character_error(pairs: Sequence[tuple[str, str]]) -> float | None:
    """Return the CER of pairs of truth and guess, in NFC code points and with white space collapsed."""
    length = sum(len(one_line(text)) for text, _ in pairs)
    edits = sum(Levenshtein.distance(one_line(text), one_line(guess)) for text, guess in pairs)
    return edits / length if length else None


def independent_characters(pairs: Sequence[tuple[str, str]]) -> float:
    """Return the effective sample size of a CER: its characters over the design effect of lines."""
    lengths = np.array([len(one_line(text)) for text, _ in pairs])
    edits = np.array([Levenshtein.distance(one_line(text), one_line(guess)) for text, guess in pairs])
    dispersion = 0.0
    if len(pairs) > 1 and edits.any():
        residuals = edits - lengths * edits.sum() / lengths.sum()
        dispersion = len(pairs) * residuals.var(ddof=1) / edits.sum()
    return float(lengths.sum() / max(dispersion, LEAST_DESIGN_EFFECT))


def character_confusions(pairs: Sequence[tuple[str, str]]) -> list[Confusion]:
    """Count the substitutions. A character that was deleted or inserted is confused with ""."""
    return commonest_confusions(
        pair
        for text, guess in ((one_line(text), one_line(guess)) for text, guess in pairs)
        for _, a, b, c, d in Levenshtein.opcodes(text, guess).as_list()
        for pair in zip_longest(text[a:b], guess[c:d], fillvalue="")
    )


def _passes(confidence: float, is_read: bool, min_confidence: float) -> float:
    """Return the highest threshold that an answer passes, given how it fared at `min_confidence`."""
    if is_read:
        return max(confidence, min_confidence)
    return confidence if confidence < min_confidence else NEVER


def _marked_characters(passage: _Passage) -> Iterator[tuple[Char, bool]]:
    guess, at = " ".join(word.guess for word in passage.words), 0
    right = _matches(Levenshtein.opcodes(one_line(passage.text), guess))
    for word in passage.words:
        for char in word.chars:
            if char.guess:  # Without one, it only marks where a character may be missing.
                yield char, all(right[at : at + len(char.guess)])
            at += len(char.guess)
        at += 1


def _marked_words(passage: _Passage) -> Iterator[tuple[Word, bool]]:
    """A word is right if it is in the longest sequence of words that the text and the guess share."""
    guesses = [one_line(word.guess) for word in passage.words]
    return zip(passage.words, _matches(LCSseq.opcodes(one_line(passage.text).split(), guesses)), strict=True)


def _matches(alignment: Opcodes) -> list[bool]:
    """Return whether each item of an alignment's second sequence equals its counterpart."""
    return [tag == "equal" for tag, _, _, start, stop in alignment.as_list() for _ in range(start, stop)]
