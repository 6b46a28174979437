"""A character trigram language model, estimated from the transcriptions."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.lines.alphabet import twinned_script
from glyphlearn.lines.profile import PROSE, Profile
from glyphlearn.text import SPACE, is_mark

SMOOTHING = 6.0  # pseudo-counts that the lower-order model lends to each context
MAX_CLASSES = 400  # the rarest characters of a larger alphabet count as one class
MIXED_CASE = 2.0  # the cost in log odds of a capital after a small letter, where no text tells
MIXED_SCRIPTS = 4.0  # the cost in log odds of a change between Latin, Greek and Cyrillic within a word


class LanguageModel(NamedTuple):
    """A class-based trigram model, as log-odds scores that beam search adds to the network's.

    `classes` maps each symbol to its class, and `scores[rows[a, b], c]` scores class c after classes a and
    b. All digits share one class, so that the taught numbers do not bias those that are read.
    `half_widths` holds half of each symbol's usual width in pixels, or 0 if that is unknown or varies
    widely.
    """

    classes: NDArray[np.int64]
    rows: NDArray[np.int64]
    scores: NDArray[np.float64]
    half_widths: NDArray[np.float64]

    @property
    def estimated(self) -> bool:
        """Whether it comes from any text."""
        return len(self.scores) > len(self.rows)

    @classmethod
    def of(
        cls,
        texts: Sequence[Sequence[int] | NDArray],
        alphabet: Sequence[str],
        profile: Profile = PROSE,
        widths: NDArray | None = None,
        faint_points: bool = False,
    ) -> Self:
        """Estimate the model from texts of symbols, and their `widths` in pixels. No texts give a flat
        model.
        """
        symbols = np.array([SPACE, SPACE, *(symbol for text in texts for symbol in (*text, SPACE))])
        classes = np.argsort(np.argsort(-np.bincount(symbols, minlength=len(alphabet)), kind="stable")).clip(
            0, MAX_CLASSES
        )
        classes[[character.isdigit() for character in alphabet]] = MAX_CLASSES + 1
        classes = np.unique(classes, return_inverse=True)[1]
        count, stream = classes.max() + 1, classes[symbols]
        a, b, c = stream[:-2], stream[1:-1], stream[2:]
        pairs, context = np.unique(a * count + b, return_inverse=True)

        def smoothed(contexts: NDArray, shorter: NDArray) -> NDArray:
            """Return the (contexts, classes) probabilities, smoothed towards the lower-order model
            `shorter`.
            """
            seen = SMOOTHING * shorter
            np.add.at(seen, (contexts, c), 1)
            return seen / seen.sum(axis=1, keepdims=True)

        unigram = np.sqrt(np.bincount(c, minlength=count) + 1)  # training flattens the counts as much
        bigram = smoothed(b, np.tile(unigram / unigram.sum(), (count, 1)))
        scores = np.log(np.vstack([bigram, smoothed(context, bigram[pairs % count])]))
        rows = np.tile(np.arange(count), count)
        rows[pairs] = count + np.arange(len(pairs))
        typical = scores[b, c].mean() if len(c) else scores.mean()
        weights = profile.language_weights
        scores = (
            np.maximum(weights.weight * (scores - typical), -weights.max_penalty) + weights.insertion_bonus
        )
        if faint_points and "." in alphabet:
            scores[:, classes[alphabet.index(".")]] += weights.point_bonus
        scripts = np.zeros(count, int)
        scripts[classes] = list(map(twinned_script, alphabet))
        before = scripts[np.r_[np.arange(count), pairs % count], None]
        scores -= MIXED_SCRIPTS * ((before != scripts) & (before * scripts > 0))
        if len(texts):
            scores[:, classes[SPACE]] -= weights.space_cost
        else:
            lower, upper = (
                np.bincount(classes, list(map(case, alphabet)), count) > 0
                for case in (str.islower, str.isupper)
            )
            scores -= MIXED_CASE * np.outer(lower, upper)
        half_widths = np.zeros(len(alphabet))
        if widths is not None and not profile.photographed:
            half_widths[: len(widths)] = (
                widths / 2 * [not is_mark(symbol[0]) for symbol in alphabet[: len(widths)]]
            )
        return cls(classes, rows.reshape(count, count), scores, half_widths)
