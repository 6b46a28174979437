"""Turn a paper's method into a `Classifier`: frame the images, put the scores on the common scale, find the
nearest example, and cross-validate for calibration.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map
from glyphlearn.glyphs import framing
from glyphlearn.glyphs.classifier import MARGIN_ODDS, Evidence, Validation
from glyphlearn.glyphs.ensemble_weights import PLAIN_CLUTTER
from glyphlearn.glyphs.near_copies import representatives
from glyphlearn.glyphs.similarity import ranks
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.warp import cut
from glyphlearn.papers.prototypes import FAR, search
from glyphlearn.progress import Progress
from glyphlearn.stored import Stored, nested

INK = 127  # pixels of a patch that are brighter than this are ink
FOLDS = 3  # of the cross-validation that calibration rests on
ENOUGH_VALIDATED = 300  # once so many examples have been held out, more folds are not worth their time
MAX_VALIDATED, MAX_THUMBNAILS = 3000, 2000  # bounds on the time to validate, and to find the nearest example
TRUSTS = np.geomspace(1, 1 / 32, 11)  # the inverse temperatures that are tried
THUMBNAIL = 12  # pixels a side: enough to tell like examples from unlike ones

Learnt = TypeVar("Learnt")
Advance = Callable[[float], None]  # is told what share of training is done


def _thumbnails(patches: NDArray) -> NDArray[np.float32]:
    """Return (n, 144) thumbnails of zero mean and unit length: half a squared distance is 1 - correlation."""
    starts = np.arange(THUMBNAIL) * patches.shape[1] // THUMBNAIL
    sums = np.add.reduceat(np.add.reduceat(patches.astype(np.float32), starts, 1), starts, 2)
    sizes = np.diff(starts, append=patches.shape[1]).astype(np.float32)
    rows = (sums / np.outer(sizes, sizes)).reshape(len(patches), -1)
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)


@dataclass(frozen=True)
class ScoreScale:
    """What turns a method's raw affinities into `Evidence`.

    `span` has the median affinity to a wrong class and to the right one, which become scores of 0 and 1.
    `thumbnails` are those of the taught `examples`, and `usual` is their median distance between classes.
    """

    span: NDArray
    examples: NDArray
    thumbnails: NDArray
    usual: float

    @classmethod
    def fit(
        cls, measure: Callable[[NDArray], NDArray], patches: NDArray, classes: NDArray, examples: NDArray
    ) -> Self:
        """Measure the scale on the taught `examples`. `measure` gives the affinities of patches."""
        kept = np.sort(np.argsort(ranks(classes), kind="stable")[:MAX_THUMBNAILS])
        thumbnails, few = _thumbnails(patches[kept]), kept[:: -(-len(kept) // 300)]
        affinities = measure(patches[few])
        own = classes[few, None] == np.arange(affinities.shape[1])
        high = np.median(affinities[own])
        low = np.median(affinities[~own]) if classes.max() else high - max(abs(high), 1e-3)
        apart = search(_thumbnails(patches[few]), thumbnails, np.asarray)[classes[few, None] != classes[kept]]
        usual = max(float(np.median(apart)), 1e-3) if len(apart) else 1.0
        return cls(np.array([low, max(high, low + 1e-6)], float), examples[kept], thumbnails, usual)

    def evidence(
        self, affinities: NDArray, patches: NDArray, classes: NDArray, without: NDArray | None = None
    ) -> Evidence:
        """Score the patches, and find their nearest examples.

        `classes` are those of all examples. `without` has a class to leave out for each patch.
        """
        scores = (affinities - self.span[0]) / (self.span[1] - self.span[0])
        scores /= 1 - np.minimum(scores, 0)  # keeps their order, and keeps them over -1
        apart = search(_thumbnails(patches), self.thumbnails, np.asarray)
        if without is not None:
            scores[np.arange(len(scores)), without] = -1
            apart[without[:, None] == classes[self.examples]] = FAR
        # The nearest example of the class that is guessed, if it has a thumbnail.
        guessed = scores.argmax(axis=1)[:, None] == classes[self.examples]
        nearest = np.where(guessed | ~guessed.any(axis=1, keepdims=True), apart, FAR).argmin(axis=1)
        similarity = 1 - np.minimum(apart[np.arange(len(apart)), nearest], self.usual) / self.usual
        return Evidence(scores, similarity.astype(float), self.examples[nearest])


def _joined(parts: list[Evidence]) -> Evidence:
    return Evidence(*map(np.concatenate, zip(*parts, strict=True)))


def _trust(scores: NDArray, truth: NDArray) -> float:
    """Fit an inverse temperature to held-out scores, by logistic loss on the margin of the best class.

    Calibration expects margins as reliable as the default engine's, but a method that does not suit the
    images has wide margins even when it is wrong.
    """
    if not len(scores) or scores.shape[1] < 2:
        return 1.0
    second, first = np.sort(scores, axis=1)[:, -2:].T
    odds = MARGIN_ODDS * np.where(scores.argmax(axis=1) == truth, first - second, second - first)
    return float(TRUSTS[np.logaddexp(0, -TRUSTS[:, None] * odds).sum(axis=1).argmin()])


def _tempered(evidence: Evidence, trust: float) -> Evidence:
    """Apply temperature scaling: shrink each score's gap to the best one by `trust`."""
    best = evidence.scores.max(axis=1, keepdims=True)
    return evidence._replace(scores=best - trust * (best - evidence.scores))


@dataclass(frozen=True)
class Adapter(ABC, Generic[Learnt]):
    """A paper's method as a `Classifier`. A subclass supplies the abstract methods, `side` and `binary`.

    The method sees square patches, light on dark where they show ink. `learnt` is its own fitted model, and
    `inked` says whether images are framed by their ink or taken whole.
    """

    version: ClassVar[int] = 1
    side: ClassVar[int] = 32  # of a patch, in pixels
    binary: ClassVar[bool] = True  # whether the method sees only ink and background, rather than grey levels

    learnt: Learnt
    scale: ScoreScale
    inked: bool
    trust: float
    classes: NDArray

    @classmethod
    @abstractmethod
    def learn(cls, patches: NDArray, classes: NDArray, rng: np.random.Generator, progress: Advance) -> Learnt:
        """Train the method on (n, side, side) patches."""

    @staticmethod
    @abstractmethod
    def affinities(learnt: Learnt, patches: NDArray) -> NDArray:
        """Return (n, classes) scores on any scale. The greatest is the method's answer."""

    @abstractmethod
    def summary(self) -> str:
        """Say in a few words what was learnt."""

    @abstractmethod
    def learnt_arrays(self) -> dict[str, NDArray]:
        """Return the arrays that `restore` needs."""

    @classmethod
    @abstractmethod
    def restore(cls, stored: Stored, classes: NDArray) -> Learnt:
        """Rebuild what was learnt, checking each array."""

    @classmethod
    def patches(cls, foreground: ForegroundMaps, inked: bool) -> NDArray[np.uint8]:
        """Frame each image, and cut it to (side, side)."""
        plane, frames = framing.ink(foreground, upright=0) if inked else framing.whole(foreground, share=0.8)
        plane = foreground.ink if cls.binary else plane
        return cut(plane, foreground.layout, frames, cls.side, fade=plane is foreground.ink)

    @classmethod
    def fit(
        cls,
        pictures: ImageBatch,
        classes: NDArray,
        groups: NDArray,
        rng: np.random.Generator,
        progress: Progress,
    ) -> tuple[Self, Validation]:
        """Train on all examples, then on up to `FOLDS` stratified folds to get validation predictions.

        The folds have one example of each group of near copies.
        """
        firsts = representatives(groups)
        sample = pictures[firsts[:: -(-len(firsts) // 200)]]
        inked = bool(np.median(ForegroundMaps(sample).clutter) < PLAIN_CLUTTER)
        cutting = parallel_map(
            lambda span: cls.patches(ForegroundMaps(pictures[span]), inked), pictures.batches()
        )
        patches, everyone = np.concatenate(list(cutting)), np.arange(len(classes))

        def taught(examples: NDArray, stage: str) -> "Adapter[Learnt]":
            some = patches[examples], classes[examples]
            learnt = cls.learn(*some, rng, lambda done: progress(stage, done))
            return cls(
                learnt, ScoreScale.fit(partial(cls.affinities, learnt), *some, examples), inked, 1, classes
            )

        final = taught(everyone, "Learning")
        rng = rng.spawn(1)[0]  # so that the folds do not depend on how many copies that took in
        alone = np.bincount(classes[firsts])[classes] == 1
        folds: list[tuple[Adapter[Learnt], NDArray]] = []
        shuffled, place = rng.permutation(firsts), np.zeros_like(classes)
        place[shuffled] = ranks(classes[shuffled])
        for fold in range(FOLDS):
            held = firsts[(place[firsts] % FOLDS == fold) & ~alone[firsts]]
            held = np.sort(held[np.argsort(place[held], kind="stable")[:MAX_VALIDATED]])
            if len(held) and sum(len(examples) for _, examples in folds) < ENOUGH_VALIDATED:
                folds.append((taught(np.setdiff1d(firsts, held), f"Cross-validating, fold {fold + 1}"), held))
        if alone.any():  # these can only stand for untaught images
            folds.append((final, firsts[alone[firsts]][:MAX_VALIDATED]))
        tried = np.concatenate([held for _, held in folds])
        held_out = _joined([one._evidence(patches[held]) for one, held in folds])
        class_out = _joined([one._evidence(patches[held], classes[held]) for one, held in folds])
        fair = ~alone[tried]
        trust = _trust(held_out.scores[fair], classes[tried[fair]])
        held_out, class_out = _tempered(held_out, trust), _tempered(class_out, trust)
        class_out.scores[np.arange(len(tried)), classes[tried]] = -1
        validation = Validation(tried, held_out, class_out, fair)
        return cls(final.learnt, final.scale, inked, trust, classes), validation

    def _evidence(self, patches: NDArray, without: NDArray | None = None) -> Evidence:
        return self.scale.evidence(self.affinities(self.learnt, patches), patches, self.classes, without)

    def score(self, foreground: ForegroundMaps) -> Evidence:
        return _tempered(self._evidence(self.patches(foreground, self.inked)), self.trust)

    def describe(self) -> str:
        return f"{'the ink' if self.inked else 'the whole picture'}, by {self.summary()}"

    def to_arrays(self) -> dict[str, NDArray]:
        parts = vars(self.scale) | {"inked": self.inked, "trust": self.trust}
        own = {name: np.asarray(part) for name, part in parts.items()}
        return own | nested("method", self.learnt_arrays())

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray) -> Self:
        span = stored.take("span", np.float64, (2,), (-1e30, 1e30))
        stored.require(span[0] < span[1], "span")
        examples = stored.take("examples", np.int64, (None,), (0, len(classes) - 1))
        scale = ScoreScale(
            span,
            examples,
            stored.take("thumbnails", np.float32, (len(examples), THUMBNAIL**2), (-1, 1)),
            float(stored.take("usual", np.float64, (), (1e-3, 5))),
        )
        trust = float(stored.take("trust", np.float64, (), (TRUSTS[-1], TRUSTS[0])))
        learnt = cls.restore(stored.under("method"), classes)
        return cls(learnt, scale, bool(stored.take("inked", np.bool_, ())), trust, classes)
