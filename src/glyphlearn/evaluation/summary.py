"""What teaching found out about the examples."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.stored import Stored

SUSPICION = 0.8  # the chance of another label at which an example looks mislabelled


class Confusion(NamedTuple):
    label: str
    guess: str
    times: int


class Suspect(NamedTuple):
    """An example that looks more like `guess` than like its `label`."""

    name: str
    label: str
    guess: str


def commonest_confusions(pairs: Iterable[tuple[str, str]]) -> list[Confusion]:
    """From pairs of a label and a guess."""
    wrong = Counter(pair for pair in pairs if pair[0] != pair[1])
    return [Confusion(label, guess, times) for (label, guess), times in wrong.most_common()]


@dataclass(frozen=True)
class ValidationRecord:
    """Taught examples read as if they were new, and the confidences of those whose class was left out."""

    examples: NDArray
    guesses: NDArray
    confidences: NDArray
    fair: NDArray
    strangers: NDArray

    def to_arrays(self) -> dict[str, NDArray]:
        return vars(self).copy()

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray) -> Self:
        examples = stored.take("examples", np.int64, (None,), (0, len(classes) - 1))
        return cls(
            examples,
            stored.take("guesses", np.int64, examples.shape, (0, classes.max())),
            stored.take("confidences", np.float64, examples.shape, (0, 1)),
            stored.take("fair", np.bool_, examples.shape),
            stored.take("strangers", np.float64, examples.shape, (-1, 1)),
        )

    def let_in(self, min_confidence: float) -> float | None:
        """The share of untaught images that would be read. A stranger of -1 could not be tried."""
        tried = self.strangers[self.strangers >= 0]
        return float((tried >= min_confidence).mean()) if len(tried) else None


@dataclass(frozen=True)
class Summary:
    """How a model did on `tried` of its examples, each read as if it had not been taught.

    The shares are None where nothing could be tried: `error` and `refused` need a label with two different
    examples, and `false_accept` needs two labels. `suspects` come most suspect first.

    For lines, `counts`, `error`, `refused` and `confusions` are of characters, `tried` counts lines, and
    `suspects` are the lines whose text does not fit their image.
    """

    counts: dict[str, int]
    looks_at: str
    tried: int
    error: float | None
    refused: float | None
    false_accept: float | None
    confusions: list[Confusion]
    suspects: list[Suspect]

    @classmethod
    def of(
        cls,
        rehearsal: ValidationRecord,
        names: list[str],
        labels: list[str],
        looks_at: str,
        min_confidence: float,
    ) -> Self:
        counts = dict(sorted(Counter(labels).items()))
        known = list(counts)
        read = [
            Suspect(names[example], labels[example], known[guess])
            for example, guess in zip(rehearsal.examples, rehearsal.guesses, strict=True)
        ]
        fair = [read[index] for index in np.flatnonzero(rehearsal.fair)]
        surest = np.argsort(-rehearsal.confidences, kind="stable")
        sure = [read[index] for index in surest if rehearsal.confidences[index] >= SUSPICION]
        return cls(
            counts,
            looks_at,
            len(fair),
            float(np.mean([label != guess for _, label, guess in fair])) if fair else None,
            float(np.mean(rehearsal.confidences[rehearsal.fair] < min_confidence)) if fair else None,
            rehearsal.let_in(min_confidence),
            commonest_confusions((label, guess) for _, label, guess in fair),
            [example for example in sure if example.label != example.guess and counts[example.label] > 1],
        )
