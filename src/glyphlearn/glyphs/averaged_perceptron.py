"""The classifier for large sets: an averaged perceptron, trained on freshly augmented examples."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import sigmoid
from glyphlearn._compute.threads import spans
from glyphlearn.glyphs import perceptron
from glyphlearn.glyphs.classifier import Evidence
from glyphlearn.glyphs.codes import SKETCH_WORDS, length, nearest_sketches, sketch
from glyphlearn.glyphs.encoder import Encoder
from glyphlearn.glyphs.views import View
from glyphlearn.stored import Stored

ROUND = 4096  # samples between two looks at which examples are hard
MARGIN = 3.0  # the lead that is trained for, in weight for each set bit
FIRST_STEP = 8  # the learning rate, in whole weights, which falls to 1
SOFTNESS = 0.8  # in margins: how gradually an example stops counting as hard as its lead grows
HARDNESS_RATE = 0.4  # of its running mean: one lucky distortion should not make an example easy
BASE_SIMILARITY = 0.5  # of two sketches of unlike glyphs


@dataclass
class AveragedPerceptron:
    """One view's linear classifier, with (classes, bits) `weights`.

    `unit` is the sum of weights that scores 1. `sketches` are the examples' shortened codes, for finding the
    nearest.
    """

    encoder: Encoder
    classes: NDArray
    weights: NDArray[np.int16]
    unit: float
    sketches: NDArray[np.uint64]

    def score(self, patches: NDArray[np.uint8]) -> Evidence:
        codes = self.encoder(patches)
        scores = self.scores(codes)
        return self.evidence(scores, sketch(codes))

    def scores(self, codes: NDArray[np.uint64]) -> NDArray:
        return perceptron.sums(codes, self.weights) / self.unit

    def evidence(self, scores: NDArray, sketches: NDArray[np.uint64]) -> Evidence:
        """Add to (n, classes) scores the nearest example of each best class, and its similarity."""
        order, starts, table = self._by_class
        best = scores.argmax(axis=1)
        found, similarity = nearest_sketches(sketches, table, starts[best], starts[best + 1])
        return Evidence(
            scores, np.maximum(similarity - BASE_SIMILARITY, 0) / (1 - BASE_SIMILARITY), order[found]
        )

    @cached_property
    def _by_class(self) -> tuple[NDArray, NDArray, NDArray]:
        order = np.argsort(self.classes, kind="stable")
        starts = np.searchsorted(self.classes[order], np.arange(len(self.weights) + 1))
        return order, starts, np.ascontiguousarray(self.sketches[order].T)

    def to_arrays(self) -> dict[str, NDArray]:
        arrays = {"weights": self.weights, "unit": np.array(self.unit), "sketches": self.sketches}
        return self.encoder.to_arrays() | arrays

    @classmethod
    def from_arrays(cls, view: View, stored: Stored, classes: NDArray) -> Self:
        return cls(
            Encoder.from_arrays(view, stored),
            classes,
            perceptron.as_weights(stored.take("weights", np.int16, (classes.max() + 1, view.words * 64))),
            float(stored.take("unit", np.float64, (), (1, 1e9))),
            stored.take("sketches", np.uint64, (len(classes), SKETCH_WORDS)),
        )


class PerceptronTrainer:
    """Trains a perceptron for `samples` steps at a falling rate, with hard-example mining."""

    def __init__(
        self, view: View, patches: NDArray, classes: NDArray, samples: int, rng: np.random.Generator
    ):
        self.patches, self.classes, self.samples, self.rng = patches, classes, samples, rng
        self.encoder = Encoder.drawn(view, patches, rng)
        self.weights = perceptron.as_weights(np.zeros((classes.max() + 1, view.words * 64)))
        self._sample = self.encoder(patches, rng.permutation(len(patches))[:256])
        self.margin = MARGIN * float(np.mean(length(self._sample) ** 2))
        self.sketches = np.zeros((len(patches), SKETCH_WORDS), np.uint64)
        self.hardness = np.full(len(patches), np.nan)  # a running mean, 0 to 1; NaN until first met
        self.done = 0
        self._sum, self._summed = np.zeros(self.weights.shape, np.int32), 0

    def advance(self, examples: NDArray, average: bool) -> None:
        """Train for one round on these examples. With `average`, the weights join the running mean."""
        step = max(1, round(FIRST_STEP * (1 - self.done / self.samples)))
        for chosen, fresh in self._batches(examples):
            # An example is first met as it is, which gives its sketch.
            copy_numbers = self.rng.integers(4, 8, len(chosen)) * (not fresh)
            codes = self.encoder(
                self.patches, chosen, self.encoder.view.augmentations(copy_numbers, self.rng)
            )
            leads = perceptron.learn(codes, self.classes[chosen], self.weights, self.margin, step)
            hardness = sigmoid((1 - leads) / SOFTNESS)
            if fresh:
                self.sketches[chosen], self.hardness[chosen] = sketch(codes), np.maximum(hardness, 0.03)
            else:
                self.hardness[chosen] += HARDNESS_RATE * (hardness - self.hardness[chosen])
        self.done += ROUND
        if average:
            self._sum += self.weights
            self._summed += 1

    def _batches(self, examples: NDArray) -> Iterator[tuple[NDArray, bool]]:
        """Yield a round's batches, and whether each is new: unseen examples first, then hard ones."""
        fresh = self.rng.permutation(examples[np.isnan(self.hardness[examples])])[:ROUND]
        yield from ((fresh[span], True) for span in spans(len(fresh), 256))
        if len(fresh) < ROUND:
            hardness = self.hardness[examples]
            class_sizes = np.bincount(self.classes)[self.classes[examples]]
            probabilities = (hardness + 0.2 * hardness.mean() + 1e-3) / class_sizes**0.5
            again = self.rng.choice(examples, ROUND - len(fresh), p=probabilities / probabilities.sum())
            yield from ((again[span], False) for span in spans(len(again), 256))

    def averaged(self) -> AveragedPerceptron:
        """Return the perceptron with the mean of the weights since the last call."""
        weights = perceptron.as_weights(self._sum / self._summed)
        self._sum[:], self._summed = 0, 0
        # A typical lead is 1, as it is for kernel ridge.
        second, first = np.sort(perceptron.sums(self._sample, weights))[:, -2:].T
        unit = max(float(np.median(first - second)), self.margin)
        return AveragedPerceptron(self.encoder, self.classes, weights, unit, self.sketches.copy())
