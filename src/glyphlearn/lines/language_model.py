"""Which character tends to follow which two, in the transcriptions, and how closely."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.lines.features import STEP
from glyphlearn.text import SPACE

SMOOTHING = 6.0  # counts that the shorter context lends to the longer
MAX_KINDS = 400  # the rarest characters of a larger alphabet count as one kind


class Sway(NamedTuple):
    """How far the texts count, in log odds: enough to settle a doubt, not to overrule."""

    weight: float  # beside the picture's 1
    most_against: float
    bonus: float  # for each character, as a doubtful one is more often dropped than made up
    point_bonus: float


PRINT = Sway(0.5, 1.2, 0.45, 0.0)
# Photos say less. A point is faint, and losing one is the worst of errors.
DISPLAYS = Sway(0.7, 2.0, 0.2, 1.1)


class LanguageModel(NamedTuple):
    """`scores[rows[a, b], c]` is for a character of kind c after kinds a and b.

    All digits are one kind, so that the numbers that were taught do not sway those that are read.
    `halves` has half of each character's usual width in frames, or 0 if that is not known or varies widely.
    """

    kinds: NDArray[np.int64]
    rows: NDArray[np.int64]
    scores: NDArray[np.float64]
    halves: NDArray[np.float64]

    @classmethod
    def of(
        cls,
        texts: Sequence[Sequence[int] | NDArray],
        alphabet: Sequence[str],
        displays: bool = False,
        widths: NDArray | None = None,
    ) -> Self:
        """With no texts, one that has no preference."""
        symbols = np.array([SPACE, SPACE, *(symbol for text in texts for symbol in (*text, SPACE))])
        kinds = np.argsort(np.argsort(-np.bincount(symbols, minlength=len(alphabet)), kind="stable")).clip(
            0, MAX_KINDS
        )
        kinds[[character.isdigit() for character in alphabet]] = MAX_KINDS + 1
        kinds = np.unique(kinds, return_inverse=True)[1]
        count, stream = kinds.max() + 1, kinds[symbols]
        a, b, c = stream[:-2], stream[1:-1], stream[2:]
        pairs, context = np.unique(a * count + b, return_inverse=True)

        def after(contexts: NDArray, shorter: NDArray) -> NDArray:
            seen = SMOOTHING * shorter
            np.add.at(seen, (contexts, c), 1)
            return seen / seen.sum(axis=1, keepdims=True)

        alone = np.sqrt(np.bincount(c, minlength=count) + 1)  # training has evened the counts out as much
        after_one = after(b, np.tile(alone / alone.sum(), (count, 1)))
        scores = np.log(np.vstack([after_one, after(context, after_one[pairs % count])]))
        rows = np.tile(np.arange(count), count)
        rows[pairs] = count + np.arange(len(pairs))
        typical = scores[b, c].mean() if len(c) else scores.mean()
        sway = DISPLAYS if displays else PRINT
        scores = np.maximum(sway.weight * (scores - typical), -sway.most_against) + sway.bonus
        if "." in alphabet:
            scores[:, kinds[alphabet.index(".")]] += sway.point_bonus
        halves = np.zeros(len(alphabet)) if widths is None or displays else widths / STEP / 2
        return cls(kinds, rows.reshape(count, count), scores, halves)
