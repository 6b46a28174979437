"""Adjust the scores by size and colour, which the views are blind to.

People often photograph each class in a light of its own, so features that fit the taught examples well can
still mislead. They decide only within a family: classes of one shape that a feature group clearly tells
apart. Elsewhere they count lightly: size for ink, and tone and colour for surfaces.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import softmax
from glyphlearn.glyphs.size_colour import FEATURE_GROUPS
from glyphlearn.stored import Stored

_COLUMNS = np.repeat(np.arange(len(FEATURE_GROUPS)), [len(units) for units in FEATURE_GROUPS.values()])
_IN_GROUP = (_COLUMNS[:, None] == np.arange(len(FEATURE_GROUPS))).astype(np.float64)  # (features, groups)
_COLOUR = list(FEATURE_GROUPS).index("colour")

CLEARLY_APART = 12.0  # squared distance between two classes, in spreads
LIGHT_SCORE = 0.07  # the score that a unit of surprise costs, where a group counts lightly
COLOUR_SCORE = 0.4  # and surprise at the colour, where colours were taught apart
FEATURE_ODDS, SHAPE_ODDS = 4.0, 4.0  # within a family: log odds for a unit of surprise, and of score


@dataclass(frozen=True)
class SizeColourModel:
    """The class means of the features, (classes, features), and their pooled standard deviation.

    `families` numbers each class's family, or is -1. `deciding`, (classes, groups), marks the feature groups
    that tell its family's classes apart.
    """

    centres: NDArray
    spread: NDArray
    families: NDArray
    deciding: NDArray
    light: NDArray  # the weight of each feature group outside families

    @classmethod
    def fit(cls, features: NDArray, classes: NDArray, alike: NDArray, inked: bool, surface: bool) -> Self:
        """`alike` lists the pairs of classes that have one shape. Sizes mean something only if `inked`."""
        counts = np.bincount(classes)
        centres = np.column_stack([np.bincount(classes, feature) for feature in features.T]) / counts[:, None]
        # Until examples show more, a class is taken to vary by about a least difference.
        scatter = np.square(features - centres[classes]).sum(axis=0)
        spread = np.sqrt((scatter + 2) / (len(classes) - len(counts) + 2) + 0.25)
        apart = np.square((centres[alike[:, 0]] - centres[alike[:, 1]]) / spread) @ _IN_GROUP > CLEARLY_APART
        apart &= np.array([inked or "size" not in group for group in FEATURE_GROUPS])
        families, deciding = np.full(len(counts), -1), np.zeros((len(counts), len(FEATURE_GROUPS)), bool)
        for pair, groups in zip(alike[apart.any(axis=1)], apart[apart.any(axis=1)], strict=True):
            joined = np.isin(families, families[pair]) & (families >= 0)
            joined[pair] = True
            families[joined], deciding[joined] = joined.argmax(), deciding[joined].any(axis=0) | groups
        counted = {"size": inked and not surface, "tone": surface, "colour": surface}
        light = LIGHT_SCORE * np.array([counted.get(group, False) for group in FEATURE_GROUPS])
        return cls(centres, spread, families, deciding, light)

    def adjust(
        self, scores: NDArray, features: NDArray, left_out: tuple[NDArray, NDArray] | None = None
    ) -> NDArray:
        """Return (n, classes) shape scores adjusted by the images' size and colour features.

        For taught examples, `left_out` gives each one's class and that class's size, to correct to
        leave-one-out.
        """
        distances = np.zeros((len(FEATURE_GROUPS), *scores.shape))
        for feature, group in enumerate(_COLUMNS):
            if self.light[group] or self.deciding[:, group].any():
                distances[group] += np.square(
                    (features[:, feature, None] - self.centres[:, feature]) / self.spread[feature]
                )
        if left_out:
            classes, sizes = left_out
            distances[:, np.arange(len(scores)), classes] *= np.square(sizes / np.maximum(sizes - 1, 1))
        surprise = np.log1p(distances / 8)  # heavy-tailed, as lenses and lamps change
        excess = surprise - surprise.min(axis=2, keepdims=True)
        scores = scores - (self.light[:, None, None] * excess).sum(axis=0)
        for family in np.unique(self.families[self.families >= 0]):
            members = np.flatnonzero(self.families == family)
            own = surprise[:, :, members] * self.deciding[family, :, None, None]
            shape = np.maximum(scores[:, members].clip(0).sum(axis=1), scores[:, members].max(axis=1))
            shape -= COLOUR_SCORE * (own[_COLOUR].min(axis=1) - 1).clip(0)
            probabilities = softmax(
                SHAPE_ODDS * scores[:, members]
                - FEATURE_ODDS * own.sum(axis=0)
                - 99 * (scores[:, members] <= -1)
            )
            scores[:, members] = shape.clip(0, 1.1)[:, None] * probabilities
        return scores

    def describe(self) -> list[str]:
        """Return the names of the feature groups that decide in some family."""
        return [group for number, group in enumerate(FEATURE_GROUPS) if self.deciding[:, number].any()]

    def to_arrays(self) -> dict[str, NDArray]:
        return vars(self).copy()

    @classmethod
    def from_arrays(cls, stored: Stored, count: int) -> Self:
        return cls(
            stored.take("centres", np.float64, (count, len(_COLUMNS)), (-1e6, 1e6)),
            stored.take("spread", np.float64, (len(_COLUMNS),), (0.1, 1e6)),
            stored.take("families", np.int64, (count,), (-1, count - 1)),
            stored.take("deciding", np.bool_, (count, len(FEATURE_GROUPS))),
            stored.take("light", np.float64, (len(FEATURE_GROUPS),), (0, 1)),
        )
