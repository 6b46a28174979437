"""What teaching found out about the examples."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import ceil, floor, sqrt
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.results import UNKNOWN
from glyphlearn.segmentation.containers import Outline
from glyphlearn.stored import Stored

SUSPICION = 0.8  # the probability of another label at which an example looks mislabelled
STANDARD_ERRORS = 1.645  # on either side of the error, which makes a 90% interval
# However many examples are left out, new images differ from them, and the final model learns from more.
HARDER, EASIER = 1.25, 1.5  # the factors by which the interval's upper and lower ends move out for that
TOO_FEW = 2  # With so few examples of a label, leaving one out costs so much that it gives no lower end.
UNFINISHED = 0.6  # Lines are tried before training ends, so their lower end is multiplied by this as well.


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
    """Count the pairs of a label and a guess that differ, commonest first."""
    wrong = Counter(pair for pair in pairs if pair[0] != pair[1])
    return [Confusion(label, guess, times) for (label, guess), times in wrong.most_common()]


def wilson_interval(share: float, trials: float) -> tuple[float, float]:
    """Return the ends of Wilson's score interval for a share of independent trials."""
    prior = STANDARD_ERRORS**2
    centre = share * trials + prior / 2
    reach = STANDARD_ERRORS * sqrt(trials * share * (1 - share) + prior / 4)
    return max(centre - reach, 0) / (trials + prior), (centre + reach) / (trials + prior)


@dataclass(frozen=True)
class ValidationRecord:
    """The validation predictions of a glyph recogniser. The fields' names are keys in the model file."""

    examples: NDArray  # the indices of the examples that were tried
    guesses: NDArray  # each one's leave-one-out class
    confidences: NDArray  # and its confidence
    fair: NDArray  # whether it stands for new images, and so counts in the expected error
    strangers: NDArray  # its leave-class-out confidence, or -1 if that could not be tried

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

    def false_accept(self, min_confidence: float) -> float | None:
        """Estimate the share of untaught images that would be read, from leaving each class out."""
        tried = self.strangers[self.strangers >= 0]
        return float((tried >= min_confidence).mean()) if len(tried) else None


@dataclass(frozen=True)
class Summary:
    """How a model did on `tried` of its examples, each read as if it had not been taught.

    The shares are None where nothing could be tried: `error` and `refused` need a label with two different
    examples, and `false_accept` needs two labels. `suspects` come most suspect first.

    For lines, `counts`, `error` and `confusions` are of characters, `refused` is of words, `tried` counts
    lines, and `suspects` are the lines whose text does not fit their image. Only lines have a `sample_size`:
    the number of independent trials that their characters are worth.

    Whole photos are summarised as lines are. `outlines` has, by each photo's name, the four corners of its
    value in fractions of its width and height, or None if it was not found.
    """

    counts: dict[str, int]
    looks_at: str
    tried: int
    error: float | None
    refused: float | None
    false_accept: float | None
    confusions: list[Confusion]
    suspects: list[Suspect]
    sample_size: float | None = None
    outlines: dict[str, Outline | None] = field(default_factory=dict)

    @property
    def not_found(self) -> list[str]:
        """The names of the photos in which the value was not found."""
        return [name for name, outline in self.outlines.items() if outline is None]

    @property
    def error_range(self) -> tuple[float, float] | None:
        """The least and the most error to expect on new images of the taught kind.

        It is Wilson's score interval, widened, and rounded outwards to a tenth of a per cent. It is None if
        fewer than two examples were tried, or if there is only one label, as no guess can then be wrong.
        """
        if self.error is None or self.tried < 2 or len(self.counts.keys() - {UNKNOWN}) < 2:
            return None
        low, high = wilson_interval(min(self.error, 1), self.sample_size or self.tried)
        of_lines = self.sample_size is not None
        low *= UNFINISHED if of_lines else max(1 - TOO_FEW * len(self.counts) / self.tried, 0)
        most = max(min(high * HARDER, 1), self.error)  # A CER can be over 1.
        return floor(1000 * low / EASIER) / 1000, ceil(1000 * most) / 1000

    @classmethod
    def of(
        cls,
        validation: ValidationRecord,
        names: list[str],
        labels: list[str],
        looks_at: str,
        min_confidence: float,
    ) -> Self:
        counts = dict(sorted(Counter(labels).items()))
        known = list(counts)
        read = [
            Suspect(names[example], labels[example], known[guess])
            for example, guess in zip(validation.examples, validation.guesses, strict=True)
        ]
        fair = [read[index] for index in np.flatnonzero(validation.fair)]
        surest = np.argsort(-validation.confidences, kind="stable")
        sure = [read[index] for index in surest if validation.confidences[index] >= SUSPICION]
        return cls(
            counts,
            looks_at,
            len(fair),
            float(np.mean([label != guess for _, label, guess in fair])) if fair else None,
            float(np.mean(validation.confidences[validation.fair] < min_confidence)) if fair else None,
            validation.false_accept(min_confidence),
            commonest_confusions((label, guess) for _, label, guess in fair),
            [example for example in sure if example.label != example.guess and counts[example.label] > 1],
        )
