"""The default engine: several views, each with a read-out, blended by how well they do on the examples."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn.glyphs import size_colour as traits
from glyphlearn.glyphs.averaged_perceptron import ROUND, AveragedPerceptron, Training
from glyphlearn.glyphs.classifier import Evidence, Validation
from glyphlearn.glyphs.codes import sketch
from glyphlearn.glyphs.ensemble_weights import first_impression, weigh_views
from glyphlearn.glyphs.kernel_ridge import MAX_COPIES, MAX_ROWS, MAX_TRIED, KernelRidge
from glyphlearn.glyphs.similarity import near_copies, ranks, same_shapes
from glyphlearn.glyphs.size_colour_model import Profiles
from glyphlearn.glyphs.views import VIEWS
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.progress import Progress
from glyphlearn.stored import Stored, nested

Outcome = TypeVar("Outcome")

SURVEY_EXAMPLES, SURVEY_ROWS = 250, 1000  # on which every view is tried
FINAL_ROWS = 2400  # copies in all, unless that would leave an example fewer than MIN_COPIES
MIN_COPIES = 4
MAX_SOLVED = MAX_ROWS // MIN_COPIES // 2  # examples of one class; the latest are kept
VIEWS_OF_LARGE_SETS = 2  # more would add time and memory, and take away few errors
CLEAR_LEAD = 0.4  # past this, a large set's second view would not change the answer


@dataclass
class Ensemble:
    """`shares` weighs the `readers`, and both are by view, greatest first."""

    version: ClassVar[int] = 1

    readers: Mapping[str, KernelRidge | AveragedPerceptron]
    shares: dict[str, float]
    profiles: Profiles

    @classmethod
    def fit(
        cls, pictures: ImageBatch, classes: NDArray, rng: np.random.Generator, progress: Progress
    ) -> tuple[Self, Validation]:
        count = classes.max() + 1
        shares, shape_view = _survey(pictures, classes, rng, progress)
        large = len(classes) > MAX_ROWS // MIN_COPIES
        shares = dict(list(shares.items())[: VIEWS_OF_LARGE_SETS if large else None])
        # The streamed read-out's time grows with the number of classes.
        streamed = large and len(classes) >= 20 * count and 1 < count <= 500
        patches, measures = _prepare(pictures, shares, progress)
        readers, trials = (_stream if streamed else _solve)(patches, classes, rng, progress)
        surface = sum(share for view, share in shares.items() if VIEWS[view].window is None) > 0.6
        alike = same_shapes(VIEWS[shape_view], pictures, classes, rng)
        self = cls(readers, shares, Profiles.fit(measures, classes, alike, shape_view != "photo", surface))

        tried, _, _, fair = next(iter(trials.values()))
        left_out = classes[tried], np.bincount(classes)[classes[tried]]
        unseen = self._blend(
            lambda view, rows: _rows(trials[view].leave_one_out, rows), measures[tried], left_out
        )
        untaught = self._blend(
            lambda view, rows: _rows(trials[view].leave_class_out, rows), measures[tried], left_out
        )
        untaught.scores[np.arange(len(tried)), classes[tried]] = -1
        return self, Validation(tried, unseen, untaught, fair)

    def judge(self, scene: ForegroundMaps) -> Evidence:
        def ask(view: str, rows: NDArray) -> Evidence:
            return self.readers[view].judge(VIEWS[view].patches(scene, rows))

        return self._blend(ask, traits.measure(scene))

    def _blend(
        self,
        ask: Callable[[str, NDArray], Evidence],
        measures: NDArray,
        left_out: tuple[NDArray, NDArray] | None = None,
    ) -> Evidence:
        """The weighted mean of what each view says about the pictures in `rows`, with the traits taken in."""
        (lead, weight), *others = self.shares.items()
        rows = np.arange(len(measures))
        scores, likeness, nearest = ask(lead, rows)
        if isinstance(self.readers[lead], AveragedPerceptron):
            second, first = np.partition(scores, -2, axis=1)[:, -2:].T
            rows = rows[first - second < CLEAR_LEAD]
        for view, share in others if len(rows) else ():
            more, weight = ask(view, rows), weight + share
            scores[rows] += share / weight * (more.scores - scores[rows])
            likeness[rows] += share / weight * (more.likeness - likeness[rows])
        return Evidence(self.profiles.adjust(scores, measures, left_out), likeness, nearest)

    def describe(self) -> str:
        views = ", ".join(
            f"{view} {share / sum(self.shares.values()):.0%}" for view, share in self.shares.items()
        )
        deciding = self.profiles.describe()
        return views + (f"; {' and '.join(deciding)} between labels of one shape" if deciding else "")

    def to_arrays(self) -> dict[str, NDArray]:
        arrays = nested("profiles", self.profiles.to_arrays())
        arrays["shares"] = np.array([self.shares.get(view, 0.0) for view in VIEWS])
        for view, reader in self.readers.items():
            arrays |= nested(view, reader.to_arrays())
        return arrays

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray) -> Self:
        every = zip(VIEWS, stored.take("shares", np.float64, (len(VIEWS),), (0, 1)).tolist(), strict=True)
        shares = {view: share for view, share in sorted(every, key=lambda item: -item[1]) if share > 1e-6}
        stored.require(parts := {view: stored.under(view) for view in shares}, "shares")
        streamed = classes.max() > 0 and all(part.has("sketches") for part in parts.values())
        load = AveragedPerceptron.from_arrays if streamed else KernelRidge.from_arrays
        readers = {view: load(VIEWS[view], parts[view], classes) for view in shares}
        return cls(readers, shares, Profiles.from_arrays(stored.under("profiles"), classes.max() + 1))


def _rows(evidence: Evidence, rows: NDArray) -> Evidence:
    return Evidence(*(part[rows] for part in evidence))


def _each_view(
    work: Callable[[str, np.random.Generator], Outcome],
    views: Iterable[str],
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> dict[str, Outcome]:
    """Views side by side on the cores, each with random numbers of its own."""
    jobs = [(view, rng.spawn(1)[0]) for view in views]
    outcomes = {}
    for (view, _), outcome in zip(jobs, parallel_map(lambda job: work(*job), jobs), strict=True):
        outcomes[view] = outcome
        progress(len(outcomes) / len(jobs))
    return outcomes


def _survey(
    pictures: ImageBatch, classes: NDArray, rng: np.random.Generator, progress: Progress
) -> tuple[dict[str, float], str]:
    """Try every view on a sample: a few examples each of as many classes as fit.

    Returns the shares of the views worth keeping, and the view that sees shape alone.
    """
    sizes, shuffled = np.bincount(classes), rng.permutation(len(classes))
    rank = ranks(classes[shuffled])
    place = rng.permutation(len(sizes))[classes[shuffled]]
    sample = np.sort(
        shuffled[np.lexsort((place, rank // 4, sizes[classes[shuffled]] == 1))[:SURVEY_EXAMPLES]]
    )
    labels = np.unique(classes[sample], return_inverse=True)[1]
    scene = ForegroundMaps(pictures[sample])
    portraits = VIEWS["portrait"].patches(scene)
    probabilities, shape_view = first_impression(scene, portraits)
    groups = near_copies(portraits, labels)
    if labels.max() == 0 or len(np.unique(groups)) == labels.max() + 1:
        return weigh_views(probabilities, np.empty(0), np.empty(0)), shape_view

    def attempt(view: str, rng: np.random.Generator) -> Validation:
        copies = min(SURVEY_ROWS // len(sample), 16)
        return KernelRidge.fit(VIEWS[view], VIEWS[view].patches(scene), sample, labels, groups, copies, rng)[
            1
        ]

    trials = _each_view(attempt, reversed(VIEWS), rng, lambda done: progress("Trying views", done))
    fair = trials["ink"].fair
    scores = np.stack([trials[view].leave_one_out.scores[fair] for view in VIEWS], axis=-1)
    return weigh_views(probabilities, scores, labels[fair]), shape_view


def _prepare(
    pictures: ImageBatch, views: Iterable[str], progress: Progress
) -> tuple[dict[str, NDArray], NDArray]:
    """Each view's patches of all the pictures, and their traits."""
    patches = {
        view: np.empty((len(pictures), VIEWS[view].side, VIEWS[view].side), np.uint8) for view in views
    }

    def prepare(span: slice) -> NDArray:
        scene = ForegroundMaps(pictures[span])
        for view in patches:
            patches[view][span] = VIEWS[view].patches(scene)
        return traits.measure(scene)

    measures, batches = [], pictures.batches()
    for part in parallel_map(prepare, batches):
        measures.append(part)
        progress("Looking", len(measures) / len(batches))
    return patches, np.concatenate(measures)


def _solve(
    patches: dict[str, NDArray], classes: NDArray, rng: np.random.Generator, progress: Progress
) -> tuple[dict[str, KernelRidge], dict[str, Validation]]:
    kept = np.flatnonzero(ranks(classes[::-1])[::-1] < MAX_SOLVED)
    groups = near_copies(next(iter(patches.values()))[kept], classes[kept])
    copies = int(np.clip(FINAL_ROWS // len(kept), MIN_COPIES, MAX_COPIES))

    def solve(view: str, rng: np.random.Generator) -> tuple[KernelRidge, Validation]:
        return KernelRidge.fit(VIEWS[view], patches[view][kept], kept, classes[kept], groups, copies, rng)

    fits = _each_view(solve, patches, rng, lambda done: progress("Learning", done))
    return {view: fit[0] for view, fit in fits.items()}, {view: fit[1] for view, fit in fits.items()}


def _stream(
    patches: dict[str, NDArray], classes: NDArray, rng: np.random.Generator, progress: Progress
) -> tuple[dict[str, AveragedPerceptron], dict[str, Validation]]:
    """Some examples sit out the first half of training, to be tried then, and join the second."""
    rounds = max(32, 8 * len(classes) // ROUND)
    everyone = np.arange(len(classes))
    held = rng.permutation(np.flatnonzero(ranks(classes) > 1))[: min(2 * MAX_TRIED, len(classes) // 8)]
    trainings = _each_view(
        lambda view, rng: Training(VIEWS[view], patches[view], classes, rounds * ROUND, rng),
        patches,
        rng,
        lambda _: None,
    )

    def train(first: int, last: int, examples: NDArray, average_from: int) -> dict[str, AveragedPerceptron]:
        def advance(job: tuple[Training, slice]) -> None:
            for number in range(first + job[1].start, first + job[1].stop):
                job[0].advance(examples, average=number >= average_from)

        for span in spans(last - first, 4):
            list(parallel_map(advance, [(training, span) for training in trainings.values()]))
            progress("Learning", (first + span.stop) / rounds)
        return {view: training.reader() for view, training in trainings.items()}

    taught = np.setdiff1d(everyone, held)
    early = train(0, rounds // 2, taught, rounds // 3)
    # Those that training finds hardest are tried too: a wrong label shows among them.
    hardness = next(iter(trainings.values())).hardness[taught]
    tried = np.r_[held, taught[np.argsort(-hardness, kind="stable")[: len(held) // 4]]]
    trials = {}
    for view, reader in early.items():
        codes = reader.encoder(patches[view], tried)
        unseen = reader.scores(codes)
        untaught = np.where(classes[tried, None] == np.arange(unseen.shape[1]), -1, unseen)
        first, second = (reader.evidence(scores, sketch(codes)) for scores in (unseen, untaught))
        trials[view] = Validation(tried, first, second, np.arange(len(tried)) < len(held))
    return train(rounds // 2, rounds, everyone, rounds // 2 + 1), trials
