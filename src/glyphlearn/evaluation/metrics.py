"""How a model did on labelled images."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from glyphlearn.evaluation.summary import Confusion, commonest_confusions
from glyphlearn.results import REFUSED, Char, Result
from glyphlearn.text import one_line


class TradeOff(NamedTuple):
    """At one threshold: the shares of taught images read, of those wrong, and of untaught ones read."""

    min_confidence: float
    read: float | None
    wrong: float | None
    false_accept: float | None


@dataclass(frozen=True)
class Evaluation:
    """Each image's label and result: `taught` if the model knows the label, `untaught` if not, or `_unknown`.

    `errors` are the results of the files that could not be read. A share of nothing is None.
    """

    taught: list[tuple[str, Result]]
    untaught: list[tuple[str, Result]]
    errors: list[Result]
    min_confidence: float
    _estimate_false_accept: Callable[[float], float | None]

    @property
    def error(self) -> float | None:
        """The share of taught images whose guess is wrong, whether or not it was refused."""
        return _share([result.guess != label for label, result in self.taught])

    @property
    def refusals(self) -> dict[str, int]:
        """How many taught images have each status other than "read"."""
        return dict(Counter(result.status for _, result in self.taught if result.status != "read"))

    @property
    def confusions(self) -> list[Confusion]:
        return commonest_confusions((label, result.guess or REFUSED) for label, result in self.taught)

    def trade_off(self, min_confidence: float | None = None) -> TradeOff:
        """Return the shares at a threshold. Without untaught images, false accepts are estimated."""
        least = self.min_confidence if min_confidence is None else min_confidence

        def accepted(result: Result) -> bool:
            return result.confidence >= least and result.confidence > 0

        return TradeOff(
            least,
            _share([accepted(result) for _, result in self.taught]),
            _share([result.guess != label for label, result in self.taught if accepted(result)]),
            _share([accepted(result) for _, result in self.untaught])
            if self.untaught
            else self._estimate_false_accept(least),
        )


@dataclass(frozen=True)
class TextEvaluation:
    """Each transcription of a line or a page, with its result. `errors` are those of unreadable files."""

    taught: list[tuple[str, Result]]
    errors: list[Result]
    min_confidence: float

    @property
    def error(self) -> float | None:
        """The character error rate (CER) of the guesses."""
        return character_error([(text, result.guess or "") for text, result in self.taught])

    @property
    def confusions(self) -> list[Confusion]:
        return character_confusions([(text, result.guess or "") for text, result in self.taught])

    @cached_property
    def characters(self) -> list[tuple[Char, bool]]:
        """Each character that was read, and whether it is right."""
        return [marked for text, result in self.taught for marked in _marked(text, result)]

    def trade_off(self, min_confidence: float | None = None) -> TradeOff:
        """Return the shares of characters at a threshold. There are no false accepts to count."""
        least = self.min_confidence if min_confidence is None else min_confidence
        confidences, right = self._marks
        read = confidences >= least
        return TradeOff(least, _share(read), _share(right[read] == 0), None)

    @cached_property
    def _marks(self) -> NDArray:
        return np.array([(char.confidence, right) for char, right in self.characters]).reshape(-1, 2).T


def character_error(pairs: Sequence[tuple[str, str]]) -> float | None:
    """Return the CER of pairs of truth and guess, in NFC code points and with white space collapsed."""
    length = sum(len(one_line(text)) for text, _ in pairs)
    return (
        sum(Levenshtein.distance(one_line(text), one_line(guess)) for text, guess in pairs) / length
        if length
        else None
    )


def character_confusions(pairs: Sequence[tuple[str, str]]) -> list[Confusion]:
    """Count the substitutions. A character that was deleted or inserted is confused with ""."""
    return commonest_confusions(
        pair
        for text, guess in ((one_line(text), one_line(guess)) for text, guess in pairs)
        for _, a, b, c, d in Levenshtein.opcodes(text, guess).as_list()
        for pair in zip_longest(text[a:b], guess[c:d], fillvalue="")
    )


def _marked(text: str, result: Result) -> Iterator[tuple[Char, bool]]:
    words = [word for line in result.lines or () for word in line.words]
    guess, at = " ".join(word.guess for word in words), 0
    right = [
        tag == "equal"
        for tag, _, _, c, d in Levenshtein.opcodes(one_line(text), guess).as_list()
        for _ in range(c, d)
    ]
    for word in words:
        for char in word.chars:
            yield char, all(right[at : at + len(char.guess)])
            at += len(char.guess)
        at += 1


def _share(flags: list[bool] | NDArray) -> float | None:
    return float(np.mean(flags)) if len(flags) else None
