"""The default glyph classifier: an ensemble of one classifier for each view, weighted by validation."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn.glyphs import size_colour
from glyphlearn.glyphs.averaged_perceptron import ROUND, AveragedPerceptron, PerceptronTrainer
from glyphlearn.glyphs.classifier import Evidence, Validation
from glyphlearn.glyphs.codes import sketch
from glyphlearn.glyphs.deformable import DeformableMatcher
from glyphlearn.glyphs.ensemble_weights import subject_prior, weigh_views
from glyphlearn.glyphs.kernel_ridge import MAX_ROWS, MAX_VALIDATED
from glyphlearn.glyphs.near_copies import representatives
from glyphlearn.glyphs.second_view import SecondView
from glyphlearn.glyphs.similarity import ranks, same_shapes
from glyphlearn.glyphs.size_colour_model import SizeColourModel
from glyphlearn.glyphs.view_ridge import MAX_COPIES, ViewRidge
from glyphlearn.glyphs.views import VIEWS
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.pretrained.source import OFF, Setting
from glyphlearn.progress import Progress
from glyphlearn.stored import Stored, nested

Outcome = TypeVar("Outcome")

SURVEY_EXAMPLES, SURVEY_ROWS = 250, 1000  # on which every view is tried
FINAL_ROWS = 2400  # augmented copies in all, unless that would leave an example fewer than MIN_COPIES
MIN_COPIES = 4
MAX_RIDGE_EXAMPLES = MAX_ROWS // MIN_COPIES // 2  # examples of one class; the latest are kept
VIEWS_OF_LARGE_SETS = 2  # more would add time and memory, and take away few errors
PERCEPTRON_CLASS_SIZE = 20  # the least mean class size for a perceptron; smaller classes get kernel ridge
PERCEPTRON_CLASSES = 500  # the most for a perceptron, whose time grows with their number
SURFACE_WEIGHT = 0.6  # with more than this on the texture views, the images are taken for surfaces
CLEAR_MARGIN = 0.4  # past this, a large set's second view would not change the answer
LIGHT_VIEW, OVERTURNED = 0.15, 2.0  # a view of less weight cannot overturn a lead of so many times its weight


@dataclass
class Ensemble:
    """The `members` and their ensemble `weights`, both by view with the heaviest first.

    What they leave in doubt goes to the `second_view` and then to the `matcher`, where those were kept.
    """

    version: ClassVar[int] = 4

    members: Mapping[str, ViewRidge | AveragedPerceptron]
    weights: dict[str, float]
    second_view: SecondView | None
    matcher: DeformableMatcher | None
    size_colour: SizeColourModel

    @classmethod
    def fit(
        cls,
        pictures: ImageBatch,
        classes: NDArray,
        groups: NDArray,
        rng: np.random.Generator,
        progress: Progress,
        pretrained: Setting = OFF,
    ) -> tuple[Self, Validation]:
        count, firsts = classes.max() + 1, representatives(groups)
        distinct = pictures[firsts], classes[firsts]
        weights, shape_view = _select_views(*distinct, rng, progress)
        large = len(firsts) > MAX_ROWS // MIN_COPIES
        weights = dict(list(weights.items())[: VIEWS_OF_LARGE_SETS if large else None])
        linear = large and len(firsts) >= PERCEPTRON_CLASS_SIZE * count and 1 < count <= PERCEPTRON_CLASSES
        patches, features = _prepare(pictures, weights, progress)
        fit = _fit_perceptrons if linear else _fit_ridges
        members, validations = fit(patches, classes, groups, rng, progress)
        surface = sum(weights[view] for view in weights if VIEWS[view].window is None) > SURFACE_WEIGHT
        alike, inked = same_shapes(VIEWS[shape_view], *distinct, rng), shape_view != "photo"
        by_size_colour = SizeColourModel.fit(features[firsts], classes[firsts], alike, inked, surface)

        validation = _averaged_validation(weights, validations, linear)
        second_view, validation = SecondView.choose(
            pictures, classes, groups, weights, validation, large, pretrained, progress
        )
        matcher, validation = DeformableMatcher.fit(patches, classes, groups, weights, validation)

        validated = validation.examples
        left_out = classes[validated], np.bincount(classes[firsts])[classes[validated]]
        validation = validation.revised(
            lambda evidence: evidence._replace(
                scores=by_size_colour.adjust(evidence.scores, features[validated], left_out)
            )
        )
        validation.leave_class_out.scores[np.arange(len(validated)), classes[validated]] = -1
        return cls(members, weights, second_view, matcher, by_size_colour), validation

    def score(self, foreground: ForegroundMaps) -> Evidence:
        def ask(view: str, rows: NDArray) -> Evidence:
            return self.members[view].score(VIEWS[view].patches(foreground, rows))

        linear = isinstance(next(iter(self.members.values())), AveragedPerceptron)
        evidence = _averaged(self.weights, ask, len(foreground), linear)
        if self.second_view:
            evidence = self.second_view.revise(evidence, foreground)
        if self.matcher:
            evidence = self.matcher.revise(evidence, foreground)
        return evidence._replace(
            scores=self.size_colour.adjust(evidence.scores, size_colour.measure(foreground))
        )

    def describe(self) -> str:
        views = ", ".join(
            f"{view} {weight / sum(self.weights.values()):.0%}" for view, weight in self.weights.items()
        )
        if self.second_view:
            views += f"; {self.second_view.describe()}"
        if self.matcher:
            views += "; each example bent to fit in close calls"
        deciding = self.size_colour.describe()
        return views + (f"; {' and '.join(deciding)} between labels of one shape" if deciding else "")

    def to_arrays(self) -> dict[str, NDArray]:
        arrays = nested("profiles", self.size_colour.to_arrays())
        arrays["shares"] = np.array([self.weights.get(view, 0.0) for view in VIEWS])
        for view, member in self.members.items():
            arrays |= nested(view, member.to_arrays())
        if self.second_view:
            arrays |= nested("second view", self.second_view.to_arrays())
        if self.matcher:
            arrays |= nested("matcher", self.matcher.to_arrays())
        return arrays

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray, pretrained: Setting = OFF) -> Self:
        every = zip(VIEWS, stored.take("shares", np.float64, (len(VIEWS),), (0, 1)).tolist(), strict=True)
        weights = {view: weight for view, weight in sorted(every, key=lambda item: -item[1]) if weight > 1e-6}
        stored.require(parts := {view: stored.under(view) for view in weights}, "shares")
        perceptrons = classes.max() > 0 and all(part.has("sketches") for part in parts.values())
        load = AveragedPerceptron.from_arrays if perceptrons else ViewRidge.from_arrays
        members = {view: load(VIEWS[view], parts[view], classes) for view in weights}
        second, matcher = stored.under("second view"), stored.under("matcher")
        return cls(
            members,
            weights,
            SecondView.from_arrays(second, classes, pretrained) if second.has("levels") else None,
            DeformableMatcher.from_arrays(matcher, classes) if matcher.has("points") else None,
            SizeColourModel.from_arrays(stored.under("profiles"), classes.max() + 1),
        )


def _averaged(
    weights: dict[str, float], ask: Callable[[str, NDArray], Evidence], count: int, linear: bool
) -> Evidence:
    """Average the views' evidence for `count` images. `ask(view, rows)` gives one view's for some of them.

    Light views, and of `linear` members all but the first, are asked only in close calls.
    """
    (main, total), *others = weights.items()
    evidence = ask(main, everyone := np.arange(count))
    for view, weight in others:
        total, rows = total + weight, everyone
        if linear or (weight < LIGHT_VIEW and evidence.scores.shape[1] > 1):
            rows = evidence.close_calls(CLEAR_MARGIN if linear else OVERTURNED * weight)
        if len(rows):
            evidence = evidence.blended(rows, ask(view, rows), weight / total)
    return evidence


def _averaged_validation(
    weights: dict[str, float], validations: dict[str, Validation], linear: bool
) -> Validation:
    main = validations[next(iter(weights))]

    def averaged(by_view: dict[str, Evidence]) -> Evidence:
        return _averaged(weights, lambda view, rows: by_view[view].of(rows), len(main.examples), linear)

    return main._replace(
        leave_one_out=averaged({view: each.leave_one_out for view, each in validations.items()}),
        leave_class_out=averaged({view: each.leave_class_out for view, each in validations.items()}),
    )


def _each_view(
    work: Callable[[str, np.random.Generator], Outcome],
    views: Iterable[str],
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> dict[str, Outcome]:
    """Run `work` for the views in parallel, each with its own random generator."""
    jobs = [(view, rng.spawn(1)[0]) for view in views]
    outcomes = {}
    for (view, _), outcome in zip(jobs, parallel_map(lambda job: work(*job), jobs), strict=True):
        outcomes[view] = outcome
        progress(len(outcomes) / len(jobs))
    return outcomes


def _select_views(
    pictures: ImageBatch, classes: NDArray, rng: np.random.Generator, progress: Progress
) -> tuple[dict[str, float], str]:
    """Validate every view on a sample, with a few examples each of as many classes as fit.

    Return the ensemble weights of the views worth keeping, and the view that sees shape alone.
    """
    sizes, shuffled = np.bincount(classes), rng.permutation(len(classes))
    rank = ranks(classes[shuffled])
    place = rng.permutation(len(sizes))[classes[shuffled]]
    sample = np.sort(
        shuffled[np.lexsort((place, rank // 4, sizes[classes[shuffled]] == 1))[:SURVEY_EXAMPLES]]
    )
    labels = np.unique(classes[sample], return_inverse=True)[1]
    foreground = ForegroundMaps(pictures[sample])
    probabilities, shape_view = subject_prior(foreground, VIEWS["portrait"].patches(foreground))
    if labels.max() in (0, len(labels) - 1):
        return weigh_views(probabilities, np.empty(0), np.empty(0)), shape_view

    def validate(view: str, rng: np.random.Generator) -> Validation:
        copies = min(SURVEY_ROWS // len(sample), 16)
        patches = VIEWS[view].patches(foreground)
        return ViewRidge.fit(VIEWS[view], patches, sample, labels, sample, copies, rng)[1]

    validations = _each_view(validate, reversed(VIEWS), rng, lambda done: progress("Choosing features", done))
    fair = validations["ink"].fair
    scores = np.stack([validations[view].leave_one_out.scores[fair] for view in VIEWS], axis=-1)
    return weigh_views(probabilities, scores, labels[fair]), shape_view


def _prepare(
    pictures: ImageBatch, views: Iterable[str], progress: Progress
) -> tuple[dict[str, NDArray], NDArray]:
    """Return each view's (n, side, side) patches, and the images' size and colour features."""
    patches = {
        view: np.empty((len(pictures), VIEWS[view].side, VIEWS[view].side), np.uint8) for view in views
    }

    def prepare(span: slice) -> NDArray:
        foreground = ForegroundMaps(pictures[span])
        for view in patches:
            patches[view][span] = VIEWS[view].patches(foreground)
        return size_colour.measure(foreground)

    features, batches = [], pictures.batches()
    for part in parallel_map(prepare, batches):
        features.append(part)
        progress("Preparing the images", len(features) / len(batches))
    return patches, np.concatenate(features)


def _fit_ridges(
    patches: dict[str, NDArray],
    classes: NDArray,
    groups: NDArray,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[dict[str, ViewRidge], dict[str, Validation]]:
    """Fit and validate kernel ridge regression for each view."""
    # The latest of each group come first. Further near copies are taught only while one system has room.
    repeat = ranks(groups[::-1])[::-1]
    order = np.lexsort((-np.arange(len(classes)), repeat))
    order = order[ranks(classes[order]) < MAX_RIDGE_EXAMPLES]
    kept = np.sort(order[: max((repeat[order] == 0).sum(), FINAL_ROWS // MIN_COPIES)])
    copies = int(np.clip(FINAL_ROWS // len(kept), MIN_COPIES, MAX_COPIES))

    def fit_view(view: str, rng: np.random.Generator) -> tuple[ViewRidge, Validation]:
        return ViewRidge.fit(VIEWS[view], patches[view][kept], kept, classes[kept], groups[kept], copies, rng)

    fits = _each_view(fit_view, patches, rng, lambda done: progress("Learning", done))
    return {view: fit[0] for view, fit in fits.items()}, {view: fit[1] for view, fit in fits.items()}


def _fit_perceptrons(
    patches: dict[str, NDArray],
    classes: NDArray,
    groups: NDArray,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[dict[str, AveragedPerceptron], dict[str, Validation]]:
    """Train a perceptron for each view. The validation examples join only for the second half."""
    rounds = max(32, 8 * len(classes) // ROUND)
    everyone, firsts = np.arange(len(classes)), representatives(groups)
    held = rng.permutation(firsts[ranks(classes[firsts]) > 1])[: min(2 * MAX_VALIDATED, len(firsts) // 8)]
    trainers = _each_view(
        lambda view, rng: PerceptronTrainer(VIEWS[view], patches[view], classes, rounds * ROUND, rng),
        patches,
        rng,
        lambda _: None,
    )

    def train(first: int, last: int, examples: NDArray, average_from: int) -> dict[str, AveragedPerceptron]:
        def advance(job: tuple[PerceptronTrainer, slice]) -> None:
            for number in range(first + job[1].start, first + job[1].stop):
                job[0].advance(examples, average=number >= average_from)

        for span in spans(last - first, 4):
            list(parallel_map(advance, [(trainer, span) for trainer in trainers.values()]))
            progress("Learning", (first + span.stop) / rounds)
        return {view: trainer.averaged() for view, trainer in trainers.items()}

    taught = everyone[~np.isin(groups, groups[held])]
    early = train(0, rounds // 2, taught, rounds // 3)
    # Those that training finds hardest are tried too: a wrong label shows among them.
    hardness = next(iter(trainers.values())).hardness[taught]
    validated = np.r_[held, taught[np.argsort(-hardness, kind="stable")[: len(held) // 4]]]
    validations = {}
    for view, member in early.items():
        codes = member.encoder(patches[view], validated)
        leave_one_out = member.scores(codes)
        leave_class_out = np.where(
            classes[validated, None] == np.arange(leave_one_out.shape[1]), -1, leave_one_out
        )
        first, second = (
            member.evidence(scores, sketch(codes)) for scores in (leave_one_out, leave_class_out)
        )
        validations[view] = Validation(validated, first, second, np.arange(len(validated)) < len(held))
    return train(rounds // 2, rounds, everyone, rounds // 2 + 1), validations
