"""What turns a paper's method into a `Classifier`: a trial on examples left out, scores on the common
scale, and the nearest example.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map
from glyphlearn.glyphs import framing
from glyphlearn.glyphs.classifier import LEAD_ODDS, Evidence, Validation
from glyphlearn.glyphs.ensemble_weights import PLAIN
from glyphlearn.glyphs.similarity import ranks
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.warp import cut
from glyphlearn.papers.prototypes import FAR, search
from glyphlearn.progress import Progress
from glyphlearn.stored import Stored, nested

FOLDS = 3
ENOUGH_TRIED = 300  # once so many are tried, the other folds are not worth their time
MOST_TRIED, MOST_THUMBNAILS = 3000, 2000
TRUSTS = np.geomspace(1, 1 / 32, 11)
THUMBNAIL = 12  # pixels a side


class Method(Protocol):
    """A paper's method, fitted to square patches that are light on dark where they show ink."""

    side: ClassVar[int]
    binary: ClassVar[bool]  # whether it sees only ink and ground

    @classmethod
    def fit(
        cls, patches: NDArray, classes: NDArray, rng: np.random.Generator, progress: Callable[[float], None]
    ) -> Self: ...

    def affinities(self, patches: NDArray) -> NDArray:
        """(n, classes), on any scale; the greatest is the method's answer."""

    def describe(self) -> str: ...

    def to_arrays(self) -> dict[str, NDArray]: ...

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray) -> Self: ...


def _thumbnails(patches: NDArray) -> NDArray[np.float32]:
    """Of length 1 about their mean, so that half their distance is 1 less their correlation."""
    starts = np.arange(THUMBNAIL) * patches.shape[1] // THUMBNAIL
    sums = np.add.reduceat(np.add.reduceat(patches.astype(np.float32), starts, 1), starts, 2)
    sizes = np.diff(starts, append=patches.shape[1]).astype(np.float32)
    rows = (sums / np.outer(sizes, sizes)).reshape(len(patches), -1)
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)


@dataclass(frozen=True)
class Judge:
    """A fitted method, with what puts its answers on the protocol's scale.

    `span` has the usual affinity to another class and to a picture's own. `usual` is the usual distance
    between `thumbnails` of different classes; those are of the taught `examples`.
    """

    method: Method
    span: NDArray
    examples: NDArray
    thumbnails: NDArray
    usual: float

    @classmethod
    def fit(cls, method: Method, patches: NDArray, classes: NDArray, examples: NDArray) -> Self:
        """From the patches and classes of the `examples` that the method was taught."""
        kept = np.sort(np.argsort(ranks(classes), kind="stable")[:MOST_THUMBNAILS])
        thumbnails, few = _thumbnails(patches[kept]), kept[:: -(-len(kept) // 300)]
        affinities = method.affinities(patches[few])
        own = classes[few, None] == np.arange(affinities.shape[1])
        high = np.median(affinities[own])
        low = np.median(affinities[~own]) if classes.max() else high - max(abs(high), 1e-3)
        apart = search(_thumbnails(patches[few]), thumbnails, np.asarray)[classes[few, None] != classes[kept]]
        usual = max(float(np.median(apart)), 1e-3) if len(apart) else 1.0
        return cls(method, np.array([low, max(high, low + 1e-6)], float), examples[kept], thumbnails, usual)

    def evidence(self, patches: NDArray, classes: NDArray, without: NDArray | None = None) -> Evidence:
        """`classes` are those of all examples. `without` has a class for each patch to pass over."""
        scores = (self.method.affinities(patches) - self.span[0]) / (self.span[1] - self.span[0])
        scores /= 1 - np.minimum(scores, 0)  # keeps their order, and keeps them over -1
        apart = search(_thumbnails(patches), self.thumbnails, np.asarray)
        if without is not None:
            scores[np.arange(len(scores)), without] = -1
            apart[without[:, None] == classes[self.examples]] = FAR
        # The nearest example of the class that is guessed, if it has a thumbnail.
        guessed = scores.argmax(axis=1)[:, None] == classes[self.examples]
        nearest = np.where(guessed | ~guessed.any(axis=1, keepdims=True), apart, FAR).argmin(axis=1)
        likeness = 1 - np.minimum(apart[np.arange(len(apart)), nearest], self.usual) / self.usual
        return Evidence(scores, likeness.astype(float), self.examples[nearest])


def _joined(parts: list[Evidence]) -> Evidence:
    return Evidence(*map(np.concatenate, zip(*parts, strict=True)))


def _trust(scores: NDArray, truth: NDArray) -> float:
    """What share of its leads a method has earned. Calibration expects leads as telling as the default
    engine's, and a method that does not suit the pictures leads widely while it is wrong.
    """
    if not len(scores) or scores.shape[1] < 2:
        return 1.0
    second, first = np.sort(scores, axis=1)[:, -2:].T
    odds = LEAD_ODDS * np.where(scores.argmax(axis=1) == truth, first - second, second - first)
    return float(TRUSTS[np.logaddexp(0, -TRUSTS[:, None] * odds).sum(axis=1).argmin()])


def _tempered(evidence: Evidence, trust: float) -> Evidence:
    best = evidence.scores.max(axis=1, keepdims=True)
    return evidence._replace(scores=best - trust * (best - evidence.scores))


@dataclass(frozen=True)
class Adapter:
    """A subclass names its `kind`. `inked` says whether pictures are framed by their ink."""

    version: ClassVar[int] = 1
    kind: ClassVar[type[Method]]

    fitted: Judge
    inked: bool
    trust: float
    classes: NDArray

    @classmethod
    def patches(cls, scene: ForegroundMaps, inked: bool) -> NDArray[np.uint8]:
        plane, frames = framing.ink(scene, upright=0) if inked else framing.whole(scene, share=0.8)
        plane = scene.ink if cls.kind.binary else plane
        return cut(plane, scene.layout, frames, cls.kind.side, fade=plane is scene.ink)

    @classmethod
    def fit(
        cls, pictures: ImageBatch, classes: NDArray, rng: np.random.Generator, progress: Progress
    ) -> tuple[Self, Validation]:
        sample = pictures[:: -(-len(pictures) // 200)]
        inked = bool(np.median(ForegroundMaps(sample).clutter) < PLAIN)
        cutting = parallel_map(
            lambda span: cls.patches(ForegroundMaps(pictures[span]), inked), pictures.batches()
        )
        patches, everyone = np.concatenate(list(cutting)), np.arange(len(classes))

        def taught(examples: NDArray, stage: str) -> Judge:
            some = patches[examples], classes[examples]
            return Judge.fit(cls.kind.fit(*some, rng, lambda done: progress(stage, done)), *some, examples)

        final, alone = taught(everyone, "Learning"), np.bincount(classes)[classes] == 1
        trials: list[tuple[Judge, NDArray]] = []
        shuffled = rng.permutation(len(classes))
        place = ranks(classes[shuffled])[shuffled.argsort()]
        for fold in range(FOLDS):
            held = np.flatnonzero((place % FOLDS == fold) & ~alone)
            held = np.sort(held[np.argsort(place[held], kind="stable")[:MOST_TRIED]])
            if len(held) and sum(len(examples) for _, examples in trials) < ENOUGH_TRIED:
                trials.append((taught(np.setdiff1d(everyone, held), f"Trying {fold + 1}"), held))
        if alone.any():  # these can only stand for untaught images
            trials.append((final, np.flatnonzero(alone)[:MOST_TRIED]))
        tried = np.concatenate([held for _, held in trials])
        unseen = _joined([judge.evidence(patches[held], classes) for judge, held in trials])
        untaught = _joined([judge.evidence(patches[held], classes, classes[held]) for judge, held in trials])
        fair = ~alone[tried]
        trust = _trust(unseen.scores[fair], classes[tried[fair]])
        unseen, untaught = _tempered(unseen, trust), _tempered(untaught, trust)
        untaught.scores[np.arange(len(tried)), classes[tried]] = -1
        return cls(final, inked, trust, classes), Validation(tried, unseen, untaught, fair)

    def judge(self, scene: ForegroundMaps) -> Evidence:
        return _tempered(self.fitted.evidence(self.patches(scene, self.inked), self.classes), self.trust)

    def describe(self) -> str:
        return f"{'the ink' if self.inked else 'the whole picture'}, by {self.fitted.method.describe()}"

    def to_arrays(self) -> dict[str, NDArray]:
        parts = vars(self.fitted) | {"inked": self.inked, "trust": self.trust}
        own = {name: np.asarray(part) for name, part in parts.items() if name != "method"}
        return own | nested("method", self.fitted.method.to_arrays())

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray) -> Self:
        span = stored.take("span", np.float64, (2,), (-1e30, 1e30))
        stored.require(span[0] < span[1], "span")
        examples = stored.take("examples", np.int64, (None,), (0, len(classes) - 1))
        judge = Judge(
            cls.kind.from_arrays(stored.under("method"), classes),
            span,
            examples,
            stored.take("thumbnails", np.float32, (len(examples), THUMBNAIL**2), (-1, 1)),
            float(stored.take("usual", np.float64, (), (1e-3, 5))),
        )
        trust = float(stored.take("trust", np.float64, (), (TRUSTS[-1], TRUSTS[0])))
        return cls(judge, bool(stored.take("inked", np.bool_, ())), trust, classes)
