"""`--method art`: ART1 sorts the examples into categories, and an image is read in two stages."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn.glyphs.similarity import ranks
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.morphology import median
from glyphlearn.papers.adapter import INK, Adapter, Advance
from glyphlearn.papers.art.matcher import Matcher, Templates
from glyphlearn.papers.prototypes import least_by_class
from glyphlearn.stored import Stored

MAX_TEMPLATES = 10_000  # taken evenly from the classes; reading time grows with their number


class LabelledMatcher(NamedTuple):
    matcher: Matcher
    labels: NDArray[np.int64]  # the class of each template


class Art(Adapter[LabelledMatcher]):
    version = 2

    @classmethod
    def patches(cls, foreground: ForegroundMaps, inked: bool) -> NDArray[np.uint8]:
        """Apply the paper's median filter before framing, which specks would mislead."""
        greys = [
            foreground.grey[start : start + height * width].reshape(1, height, width)
            for start, height, width in foreground.layout.tolist()
        ]
        filtered = [median(grey)[0] for grey in greys]
        return super().patches(ForegroundMaps(ImageBatch.of_grey(filtered)), inked)

    @classmethod
    def learn(
        cls, patches: NDArray, classes: NDArray, rng: np.random.Generator, progress: Advance
    ) -> LabelledMatcher:
        kept = np.argsort(ranks(classes), kind="stable")[: max(MAX_TEMPLATES, classes.max() + 1)]
        return LabelledMatcher(Matcher.fit(patches[kept] > INK), classes[kept].astype(np.int64))

    @staticmethod
    def affinities(learnt: LabelledMatcher, patches: NDArray) -> NDArray:
        scores = np.sqrt(learnt.matcher.scores(patches > INK))
        return -least_by_class(-scores, learnt.labels, int(learnt.labels.max()) + 1)

    def summary(self) -> str:
        return f"ART1, with {len(self.learnt.labels):,} templates in {self.learnt.matcher.count:,} categories"

    def learnt_arrays(self) -> dict[str, NDArray]:
        matcher, labels = self.learnt
        return {"templates": matcher.templates.bits, "categories": matcher.categories, "labels": labels}

    @classmethod
    def restore(cls, stored: Stored, classes: NDArray) -> LabelledMatcher:
        labels = stored.take("labels", np.int64, (None,), (0, classes.max()))
        stored.require(labels.max() == classes.max(), "labels")
        categories = stored.take("categories", np.int64, labels.shape, (0, len(labels) - 1))
        stored.require(np.bincount(categories).all(), "categories")
        templates = Templates(stored.take("templates", np.uint64, (len(labels), cls.side**2 // 64)))
        return LabelledMatcher(Matcher(templates, categories), labels)
