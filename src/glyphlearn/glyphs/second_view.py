"""A second view, which revises the ensemble's scores by kernel ridge regression on real-valued features.

The features are PP-OCRv6's or the starter's for glyphs, and contrast at several scales for surfaces. They
cost more than the views' codes, so a network is asked only about images that are in doubt. It has a say in
close calls. It also finds untaught glyphs that the codes let in: a 6 has nearly all the edges of a 5, but a
network that has learnt to read sets the two far apart.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import softmax
from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn._compute.vectors import WORDS
from glyphlearn.glyphs import contrast, network_features
from glyphlearn.glyphs.calibration import rank
from glyphlearn.glyphs.classifier import MARGIN_ODDS, Evidence, Validation
from glyphlearn.glyphs.kernel_ridge import KernelRidge
from glyphlearn.glyphs.similarity import ranks
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.pretrained.recogniser import LOCAL_SIZE, Backbone
from glyphlearn.pretrained.source import Setting, other_weights
from glyphlearn.progress import Progress
from glyphlearn.stored import Stored, as_array


class Source(NamedTuple):
    size: int  # features
    margin: float  # It has a say where the best class leads by less.
    weight: float  # the weight that it usually earns
    description: str


SOURCES = {
    "pretrained": Source(LOCAL_SIZE, 0.7, 0.55, "PP-OCRv6 when in doubt"),
    "starter": Source(network_features.STARTER_SIZE, 0.4, 0.3, "the starter when in doubt"),
    "contrast": Source(contrast.SIZE, np.inf, 0.75, "contrast at five scales"),
}
WEIGHTS, WEIGHT_SPREAD = np.arange(10) / 10, 0.15  # those tried, and how far from the usual one they may be
LEAST_WEIGHT = 0.2  # a source that earns less is not worth its time
LEAST_GAIN = 0.3  # in leave-one-out log loss; less is what any features gain where nothing is in doubt
PLAINLY_FAMILIAR = 1.55  # an untaught glyph that is one stroke from a taught one stays under this
STRANGE = 0.7  # an image is strange under this share of the left-out examples' median similarity
ALIKE = 0.5  # a higher median counts as this, as light and focus change however alike the examples are
STRANGENESS_COST = 3.0  # in the ensemble's similarity, of each unit by which an image is under that
EXAMPLES, CLASS_EXAMPLES = 1500, 4  # that are taught beside the validated: in all or, if more, of each class
# A feature's code is a run of RUN bits in one word, which moves by one for each of LEVELS levels.
RUN, LEVELS, LEVELS_PER_DEVIATION = 24, 40, 8


@dataclass(frozen=True)
class Extractor:
    """Measures the features of one of the SOURCES. `inked` frames a glyph by its ink, for a network."""

    source: str
    inked: bool
    backbone: Backbone

    def __call__(self, foreground: ForegroundMaps, rows: NDArray) -> NDArray:
        if self.source == "pretrained":
            return network_features.of_pretrained(self.backbone, foreground, rows, self.inked)
        if self.source == "starter":
            return network_features.of_starter(foreground, rows, self.inked)
        return contrast.measure(foreground, rows)

    def fingerprint(self) -> str:
        """Return the hash of the weights that come from outside, if it has any. This loads them."""
        return self.backbone.fingerprint if self.source == "pretrained" else ""


@dataclass(frozen=True)
class SecondView:
    """`levels` are the taught examples' features less `scaling[0]`, in steps of `scaling[1]`.

    `strange_under` is the similarity under which an image is strange, or 0 if no example could be left out.
    """

    extractor: Extractor
    fingerprint: str
    scaling: NDArray
    levels: NDArray[np.uint8]
    ridge: KernelRidge
    strange_under: float
    weight: float

    @classmethod
    def choose(
        cls,
        pictures: ImageBatch,
        classes: NDArray,
        groups: NDArray,
        views: dict[str, float],
        validation: Validation,
        large: bool,
        pretrained: Setting,
        progress: Progress,
    ) -> tuple[Self | None, Validation]:
        """Return the first source that suits the ensemble's `views` and earns a weight, if any does.

        The ensemble's `validation` is returned as that second view revises it.
        """
        truth = classes[validation.examples]
        for extractor, usual in _candidates(views, validation, large, Backbone(pretrained), progress):
            self, own = cls._fit(extractor, pictures, classes, groups, validation.examples, progress)
            losses = np.array(
                [
                    _loss(replace(self, weight=weight)._validated(validation, own), truth)
                    for weight in WEIGHTS.tolist()
                ]
            )
            best = np.argmin(losses + ((WEIGHTS - usual) / WEIGHT_SPREAD) ** 2 / 2)
            # A model that keeps PP-OCRv6 cannot be read without it, so that has to prove its worth.
            proven = extractor.source != "pretrained" or losses[best] < losses[0] - LEAST_GAIN
            if WEIGHTS[best] >= LEAST_WEIGHT and proven:
                self = replace(self, weight=float(WEIGHTS[best]))
                return self, self._validated(validation, own)
        return None, validation

    @classmethod
    def _fit(
        cls,
        extractor: Extractor,
        pictures: ImageBatch,
        classes: NDArray,
        groups: NDArray,
        validated: NDArray,
        progress: Progress,
    ) -> tuple[Self, Validation]:
        """Fit to the validated examples and the latest of each class, and validate this view alone."""
        room = max(EXAMPLES // (classes.max() + 1), CLASS_EXAMPLES)
        taught = np.union1d(validated, np.flatnonzero(ranks(classes[::-1])[::-1] < room))

        def measure(span: slice) -> NDArray:
            return extractor(ForegroundMaps(pictures[taught[span]]), np.arange(span.stop - span.start))

        parts, batches = [], spans(len(taught), 32)
        for part in parallel_map(measure, batches):
            parts.append(part)
            progress("Trying further features", len(parts) / len(batches))
        features = np.concatenate(parts, dtype=np.float64)
        # A few examples can agree in a feature by chance, so each variance leans towards the mean of all.
        deviations = np.sqrt(0.8 * features.var(axis=0) + 0.2 * features.var(axis=0).mean() + 1e-6)
        scaling = np.array([features.mean(axis=0), deviations / LEVELS_PER_DEVIATION])
        levels = _quantised(features, scaling)
        ridge, validation = KernelRidge.fit(
            _codes(levels), taught, classes[taught], groups[taught], np.searchsorted(taught, validated)
        )
        similarities = validation.leave_one_out.similarity[validation.fair]
        strange = STRANGE * min(float(np.median(similarities)), ALIKE) if len(similarities) else 0.0
        return cls(extractor, extractor.fingerprint(), scaling, levels, ridge, strange, 0.0), validation

    def check(self) -> None:
        """Raise if PP-OCRv6 is needed and cannot be had, or is not the one that was taught with."""
        if self.extractor.fingerprint() != self.fingerprint:
            raise other_weights(self.extractor.backbone.setting)

    def revise(self, evidence: Evidence, foreground: ForegroundMaps) -> Evidence:
        """Revise the ensemble's evidence for those of the images that it leaves in doubt."""
        self.check()
        return self._revised(
            evidence,
            lambda rows: self.ridge.score(_codes(_quantised(self.extractor(foreground, rows), self.scaling))),
        )

    def _revised(self, evidence: Evidence, ask: Callable[[NDArray], Evidence]) -> Evidence:
        """Blend in this view's evidence in close calls, and lower the similarity of what it finds strange.

        `ask(rows)` gives that evidence for some of the images.
        """
        close = evidence.close_calls(SOURCES[self.extractor.source].margin)
        rows = np.union1d(close, np.flatnonzero(rank(evidence, None).familiarity < PLAINLY_FAMILIAR))
        if not len(rows):
            return evidence
        own = ask(rows)
        evidence = evidence.blended(close, own.of(np.searchsorted(rows, close)), self.weight)
        evidence.similarity[rows] -= STRANGENESS_COST * (self.strange_under - own.similarity).clip(0)
        return evidence

    def _validated(self, validation: Validation, own: Validation) -> Validation:
        # If left-out classes lost similarity too, the threshold would fall, and let in other mistakes.
        lenient = replace(self, strange_under=0.0)
        return validation._replace(
            leave_one_out=self._revised(validation.leave_one_out, own.leave_one_out.of),
            leave_class_out=lenient._revised(validation.leave_class_out, own.leave_class_out.of),
        )

    def describe(self) -> str:
        return f"{SOURCES[self.extractor.source].description} {self.weight:.0%}"

    def to_arrays(self) -> dict[str, NDArray]:
        return self.ridge.to_arrays() | {
            "source": as_array(self.extractor.source),
            "inked": np.array(self.extractor.inked),
            "fingerprint": as_array(self.fingerprint),
            "scaling": self.scaling,
            "levels": self.levels,
            "strange under": np.array(self.strange_under),
            "weight": np.array(self.weight),
        }

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray, pretrained: Setting) -> Self:
        stored.require((source := stored.text("source")) in SOURCES and classes.max() > 0, "source")
        scaling = stored.take("scaling", np.float64, (2, SOURCES[source].size), (-1e6, 1e6))
        stored.require(scaling[1].min() > 1e-6, "scaling")
        levels = stored.take("levels", np.uint8, (None, SOURCES[source].size), (0, LEVELS))
        return cls(
            Extractor(source, bool(stored.take("inked", np.bool_, ())), Backbone(pretrained)),
            stored.text("fingerprint"),
            scaling,
            levels,
            KernelRidge.from_arrays(stored, _codes(levels), 1, classes),
            float(stored.take("strange under", np.float64, (), (0, ALIKE))),
            float(stored.take("weight", np.float64, (), (0, 1))),
        )


def _candidates(
    views: dict[str, float], validation: Validation, large: bool, backbone: Backbone, progress: Progress
) -> Iterator[tuple[Extractor, float]]:
    """Yield the sources worth trying, best first, each with the weight that it is expected to earn."""

    def share(*names: str) -> float:
        return sum(views.get(name, 0) for name in names) / sum(views.values())

    if validation.leave_one_out.scores.shape[1] < 2:
        return
    if share("texture", "grain") - share("portrait") > 0.25:  # Faces take the texture views too.
        yield (
            Extractor("contrast", False, backbone),
            SOURCES["contrast"].weight * share("texture", "grain") ** 0.5,
        )
        return
    inked = share("ink", "upright ink", "object", "rings") > share("photo", "close photo")
    if validation.fair.any() and backbone.can_be_had(progress):
        yield Extractor("pretrained", inked, backbone), SOURCES["pretrained"].weight
    if share("ink", "upright ink", "photo", "close photo") > 0.5 and not large:
        yield Extractor("starter", inked, backbone), SOURCES["starter"].weight


def _loss(validation: Validation, truth: NDArray) -> float:
    """Return the leave-one-out log loss at its best temperature, so that merely lower margins gain nothing.

    One example costs little more than four, as its label may be wrong.
    """
    scores, truth = validation.leave_one_out.scores[validation.fair], truth[validation.fair]
    right = [softmax(MARGIN_ODDS * k * scores)[np.arange(len(truth)), truth] for k in (0.4, 0.6, 0.9, 1.3)]
    return float(-np.log(np.array(right, np.float64) + 0.01).sum(axis=1).max())


def _quantised(features: NDArray, scaling: NDArray) -> NDArray[np.uint8]:
    return ((features - scaling[0]) / scaling[1] + LEVELS / 2).round().clip(0, LEVELS).astype(np.uint8)


def _codes(levels: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Return codes whose cosine falls with the L1 distance between levels, each feature's part capped."""
    return np.pad(np.uint64(2**RUN - 1) << levels, [(0, 0), (0, -levels.shape[1] % WORDS)])
