"""Size and colour, which the views are blind to.

People often photograph each class in a light of its own, so traits that fit the taught examples well can
still mislead. They decide only within a family: classes of one shape that a trait clearly tells apart.
Elsewhere they count lightly: size for ink, and tone and colour for surfaces.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import softmax
from glyphlearn.glyphs.size_colour import TRAITS
from glyphlearn.stored import Stored

_COLUMNS = np.repeat(np.arange(len(TRAITS)), [len(units) for units in TRAITS.values()])
_OF_TRAIT = (_COLUMNS[:, None] == np.arange(len(TRAITS))).astype(np.float64)  # (measures, traits)
_COLOUR = list(TRAITS).index("colour")

CLEARLY_APART = 12.0  # squared distance between two classes, in spreads
LIGHT_SCORE = 0.07  # the score that a unit of surprise costs, where a trait counts lightly
COLOUR_SCORE = 0.4  # and surprise at the colour, where colours were taught apart
TRAIT_ODDS, SHAPE_ODDS = 4.0, 4.0  # within a family: log odds for a unit of surprise, and of score


@dataclass(frozen=True)
class Profiles:
    """`centres`, (classes, measures), and the `spread` about them. `families` numbers each class's, or is -1.

    `deciding` marks the traits that tell each family's classes apart, (classes, traits).
    """

    centres: NDArray
    spread: NDArray
    families: NDArray
    deciding: NDArray
    light: NDArray  # for each trait

    @classmethod
    def fit(cls, measures: NDArray, classes: NDArray, alike: NDArray, inked: bool, surface: bool) -> Self:
        """`alike` lists the pairs of classes that have one shape. Sizes mean something only if `inked`."""
        counts = np.bincount(classes)
        centres = np.column_stack([np.bincount(classes, measure) for measure in measures.T]) / counts[:, None]
        # Until examples show more, a class is taken to vary by about a least difference.
        scatter = np.square(measures - centres[classes]).sum(axis=0)
        spread = np.sqrt((scatter + 2) / (len(classes) - len(counts) + 2) + 0.25)
        apart = np.square((centres[alike[:, 0]] - centres[alike[:, 1]]) / spread) @ _OF_TRAIT > CLEARLY_APART
        apart &= np.array([inked or "size" not in trait for trait in TRAITS])
        families, deciding = np.full(len(counts), -1), np.zeros((len(counts), len(TRAITS)), bool)
        for pair, traits in zip(alike[apart.any(axis=1)], apart[apart.any(axis=1)], strict=True):
            joined = np.isin(families, families[pair]) & (families >= 0)
            joined[pair] = True
            families[joined], deciding[joined] = joined.argmax(), deciding[joined].any(axis=0) | traits
        counted = {"size": inked and not surface, "tone": surface, "colour": surface}
        light = LIGHT_SCORE * np.array([counted.get(trait, False) for trait in TRAITS])
        return cls(centres, spread, families, deciding, light)

    def adjust(
        self, scores: NDArray, measures: NDArray, left_out: tuple[NDArray, NDArray] | None = None
    ) -> NDArray:
        """Scores by shape, with traits taken in.

        `left_out` gives each picture's class and that class's size, if the pictures are taught examples.
        """
        distances = np.zeros((len(TRAITS), *scores.shape))
        for measure, trait in enumerate(_COLUMNS):
            if self.light[trait] or self.deciding[:, trait].any():
                distances[trait] += np.square(
                    (measures[:, measure, None] - self.centres[:, measure]) / self.spread[measure]
                )
        if left_out:
            classes, sizes = left_out
            distances[:, np.arange(len(scores)), classes] *= np.square(sizes / np.maximum(sizes - 1, 1))
        surprise = np.log1p(distances / 8)  # heavy-tailed, as lenses and lamps change
        scores = scores - (self.light[:, None, None] * (surprise - surprise.min(axis=2, keepdims=True))).sum(
            axis=0
        )
        for family in np.unique(self.families[self.families >= 0]):
            kin = np.flatnonzero(self.families == family)
            own = surprise[:, :, kin] * self.deciding[family, :, None, None]
            shape = np.maximum(scores[:, kin].clip(0).sum(axis=1), scores[:, kin].max(axis=1))
            shape -= COLOUR_SCORE * (own[_COLOUR].min(axis=1) - 1).clip(0)
            shares = softmax(
                SHAPE_ODDS * scores[:, kin] - TRAIT_ODDS * own.sum(axis=0) - 99 * (scores[:, kin] <= -1)
            )
            scores[:, kin] = shape.clip(0, 1.1)[:, None] * shares
        return scores

    def describe(self) -> list[str]:
        """The traits that decide in some family."""
        return [trait for number, trait in enumerate(TRAITS) if self.deciding[:, number].any()]

    def to_arrays(self) -> dict[str, NDArray]:
        return vars(self).copy()

    @classmethod
    def from_arrays(cls, stored: Stored, count: int) -> Self:
        return cls(
            stored.take("centres", np.float64, (count, len(_COLUMNS)), (-1e6, 1e6)),
            stored.take("spread", np.float64, (len(_COLUMNS),), (0.1, 1e6)),
            stored.take("families", np.int64, (count,), (-1, count - 1)),
            stored.take("deciding", np.bool_, (count, len(TRAITS))),
            stored.take("light", np.float64, (len(TRAITS),), (0, 1)),
        )
