"""Fine-tuning the starter on taught lines: review and align them, train, and do so again."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from glyphlearn._compute.threads import parallel_map
from glyphlearn.lines.alphabet import Transcriptions
from glyphlearn.lines.augment import Augmenter
from glyphlearn.lines.engine import Hypothesis, LineEngine
from glyphlearn.lines.features import STEP
from glyphlearn.lines.forced_alignment import align_by_network
from glyphlearn.lines.geometry import LineGeometry
from glyphlearn.lines.normalise import Normalisation, normalise, packed, unpacked
from glyphlearn.lines.optimiser import Optimiser, Sample, Schedule
from glyphlearn.lines.profile import choose_profile
from glyphlearn.lines.replay import load_replay
from glyphlearn.lines.sizing import Sizing
from glyphlearn.lines.starter import load_starter
from glyphlearn.lines.template_alignment import align_by_templates
from glyphlearn.lines.twins import TWINS
from glyphlearn.lines.unread_ink import unclaimed_columns
from glyphlearn.progress import Progress
from glyphlearn.text import SPACE

STEPS = 60, 2000  # the fewest and the most; between them, by the amount of text and how strange it is
BASE_STEPS, SYMBOLS_A_STEP = 110, 16  # so many steps, and one more for so many symbols of text
STRANGE_STEPS = 2  # times as many again for a text that the starter cannot read at all
PHOTO_STEPS = 300  # more for photos, which vary more than their few characters suggest
SCHEDULE = Schedule(0, rate=2.5e-3, dropout=0.1, output_rate=5)  # the output layer has new symbols to learn
CLEARLY_BETTER = 0.2  # the fall in a line's error rate for which its normalisation is changed
REVIEW_AT = 0.3  # share of the steps: the network can read by then, but has not memorised wrong labels
CLUTTERED = 0.1  # the share of lines with untranscribed ink at an end, above which that is usual
IGNORED = 0.2  # the share of lines with an untranscribed point, from which that is taken to be on purpose
SURVEYED = 12  # lines, on which the starter's error rate is measured
FOREIGN = 0.7  # above this error rate, the starter can neither align the lines nor judge their normalisation
MISLABELLED_MARGIN = 0.35  # a line whose error rate is this far above the median is taken to be mislabelled
WELL_READ = 0.12  # above this error rate, other normalisations are tried, and a photo counts for less
# Log odds for a symbol that no real line shows, as training on the others pushes it down.
UNTAUGHT_BIAS = 0.5
REPLAY_SHARES = {
    100: 0.6,
    1200: 0.25,
    10_000: 0.15,
}  # of the batches are the starter's words, by taught symbols
WELL_TAUGHT = 3  # times; a symbol that is taught as often is replayed half as much


class Trainer:
    """Trains a line engine on lines and their typed texts. Lines that are not `real` were drawn with a font.

    Creating it chooses the profile, the alphabet and the number of steps, and aligns the lines. `engine`
    improves as training goes on.
    """

    def __init__(
        self,
        geometries: Sequence[LineGeometry],
        typed: Sequence[str],
        real: NDArray[np.bool_],
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        progress("Aligning", 0)
        self.geometries, self.real, self.rng, self.progress = geometries, real, rng, progress
        self.typical = typical = np.flatnonzero(real if real.any() else ~real).tolist()
        starter, profile = load_starter(), choose_profile([typed[line] for line in typical])
        self.spelling = spelling = Transcriptions(typed, [*starter.alphabet, *TWINS], profile.open_alphabet)
        sizing = Sizing.of([geometries[n] for n in typical], [len(spelling.texts[n]) for n in typical])
        self.augmentation = profile.augmentation
        if not real.any():  # a font has no units, and its size says nothing of what will be read
            sizing = sizing._replace(usual=sizing.usual._replace(variance=1.0))
            self.augmentation = self.augmentation._replace(small_print=0)
        network, widths = starter.adapted(spelling.alphabet + spelling.outsiders)
        widths = widths[: len(spelling.alphabet)]
        self.engine = LineEngine(
            spelling.alphabet, spelling.outsiders, sizing, widths, network, profile, profile.photographed
        )
        if profile.photographed:
            self.engine = replace(
                self.engine, sizing=self._fit_sizing(typical[:: len(typical) // (2 * SURVEYED) + 1])
            )
        self.normalisations = _first_normalisations(self.engine.sizing, geometries, spelling.texts)
        self.errors = np.zeros(len(typed))
        self.images: list[NDArray] = [np.empty(0)] * len(typed)
        self.spans: list[NDArray] = [np.empty(0)] * len(typed)
        self.cluster_widths = np.array([widths[symbols].sum() for symbols in spelling.spellings])

        strangeness = self._survey(typical[:: len(typical) // SURVEYED + 1])
        self.absent_marks = self._absent_marks(typical[:: len(typical) // (2 * SURVEYED) + 1])
        if strangeness < FOREIGN:
            self.review(range(len(typed)), strangeness + 2 * WELL_READ)
        else:
            self._align_by_templates()
        steps = BASE_STEPS + sum(map(len, spelling.symbols)) / SYMBOLS_A_STEP
        steps = steps * (1 + STRANGE_STEPS * strangeness**2) + PHOTO_STEPS * profile.photographed
        schedule = SCHEDULE._replace(steps=int(np.clip(steps, *STEPS)))
        self.replay = self._replay() if strangeness < FOREIGN else None
        self.optimiser = Optimiser(network, schedule, rng)
        self.engine = replace(self.engine, network=self.optimiser.network)

    def train(self, until: float, left_out: Sequence[int] = ()) -> None:
        """Train until that share of the steps is done."""
        # A photo that reads badly is murky. Print that does holds rare characters, and keeps its weight.
        murkiness = (self.errors - np.median(self.errors).clip(WELL_READ)) * self.engine.profile.photographed
        weights = np.clip(1 - 2 * murkiness, 0.3, 1)
        weights[list(left_out)] = 1e-9  # not 0, which would leave nothing if all were left out
        spelling, optimiser = self.spelling, self.optimiser
        marks = self.absent_marks
        classes = spelling.alphabet + spelling.outsiders
        augmenter = Augmenter(
            self.images,
            spelling.texts,
            self.spans,
            spelling.clusters + marks,
            spelling.spellings + [[classes.index(mark)] for mark in marks],
            self.engine.network.classes,
            self.augmentation,
        )
        share = np.interp(sum(map(len, spelling.symbols)), list(REPLAY_SHARES), list(REPLAY_SHARES.values()))
        distribution = augmenter.sampling_distribution(weights)

        def sample(rng: np.random.Generator) -> Sample:
            return (
                self.replay(rng)
                if self.replay and rng.random() < share
                else augmenter.sample(distribution, rng)
            )

        while optimiser.done < until * optimiser.schedule.steps:
            optimiser.step(sample)
            self.progress("Learning", optimiser.done / optimiser.schedule.steps)

    def review(self, lines: Iterable[int], enough: float = WELL_READ) -> None:
        """Give each line the normalisation that best fits its text, note its error rate, and align it."""

        def review(line: int) -> None:
            hypothesis, text = self._best_fit(line, enough), self.spelling.texts[line]
            symbols, ink = self.spelling.symbols[line], hypothesis.normalised.ink
            self.normalisations[line], self.errors[line] = (
                hypothesis.normalisation,
                _error(hypothesis, symbols),
            )
            lengths = np.array([len(self.spelling.spellings[cluster]) for cluster in text])
            self.spans[line] = align_by_network(
                hypothesis.posteriors, ink, symbols, lengths, self.cluster_widths[text]
            )
            self.images[line] = packed(ink)

        list(parallel_map(review, lines))
        self._learn_layout()

    def mislabelled(self) -> list[int]:
        """Return the real lines that read far worse than the rest at their last review."""
        limit = max(np.median(self.errors), 0) + MISLABELLED_MARGIN
        return np.flatnonzero((self.errors > limit) & self.real).tolist()

    def favour_untaught(self, lines: Iterable[int]) -> LineEngine:
        """Return a copy of the engine that makes up for the symbols that these lines lack."""
        network = self.engine.network
        shown = np.concatenate([[SPACE], *(self.spelling.symbols[line] for line in lines)])
        output = network.layers[-1].copy()
        output[-1, np.setdiff1d(np.arange(len(self.engine.alphabet)), shown)] += UNTAUGHT_BIAS
        return replace(self.engine, network=network.with_output(output))

    def _replay(self) -> Callable[[np.random.Generator], Sample] | None:
        """Return a sampler of the starter's words, mostly around symbols that are hardly taught."""
        engine, replay = self.engine, load_replay()
        classes = engine.alphabet + engine.outsiders
        places = {symbol: place for place, symbol in enumerate(classes)}
        fitting = np.flatnonzero(replay.photographed <= engine.profile.photographed).tolist()
        replay = replay.only([word for word in fitting if places.keys() >= set(replay.texts[word])])
        if not replay.texts:
            return None
        texts = [np.array([places[symbol] for symbol in text]) for text in replay.texts]
        settings = self.augmentation._replace(
            decimal_points=0, small_print=0, flipped=0, rejects=0.01, rarity=0
        )
        spellings = [[place] for place in range(len(classes))]
        augmenter = Augmenter(
            replay.images, texts, replay.spans, classes, spellings, len(classes) + 2, settings
        )
        counts = np.bincount(np.concatenate(self.spelling.symbols), minlength=len(classes))
        need = np.append(1 / (1 + counts / WELL_TAUGHT), 0)
        need[SPACE] = 0
        return partial(
            augmenter.sample, augmenter.sampling_distribution(np.where(replay.photographed, 1, 0.3), need)
        )

    def _fit_sizing(self, lines: list[int]) -> Sizing:
        """Return the sizing under which the starter reads these lines best, as bezels and units mislead the geometry."""

        def misfit(sizing: Sizing) -> float:
            def of(line: int) -> float:
                hypothesis = self.engine.hypothesis(
                    geometry := self.geometries[line], sizing.normalisation(geometry)
                )
                return _cost(hypothesis, self.spelling.symbols[line])

            return sum(parallel_map(of, lines))

        best = self.engine.sizing
        least = misfit(best)
        for part, factors in ("polarity", (16, -16)), ("stretch", (0.8, 0.64)), ("reach", (0.87, 0.75, 1.15)):
            for sizing in [best._replace(**{part: getattr(best, part) * factor}) for factor in factors]:
                if (cost := misfit(sizing)) < 0.92 * least:
                    best, least = sizing, cost
        return best

    def _absent_marks(self, lines: list[int]) -> list[str]:
        """Return the untaught points and colons that the starter seldom sees in these lines.

        They are drawn between digits, to be refused. One that is often there and never typed is to be ignored.
        """
        engine = self.engine
        marks = [mark for mark in ".:" if mark in engine.outsiders]
        columns = [len(engine.alphabet) + engine.outsiders.index(mark) for mark in marks]

        def seen(line: int) -> NDArray:
            return (
                engine.hypothesis(self.geometries[line], self._roomy(line)).posteriors[:, columns].max(axis=0)
                > 0.5
            )

        shares = np.mean(list(parallel_map(seen, lines)), axis=0) if marks else []
        return [mark for mark, share in zip(marks, shares, strict=True) if share < IGNORED]

    def _survey(self, lines: list[int]) -> float:
        """Return the starter's median error rate on some lines, each in the polarity that suits it."""

        def error(line: int) -> float:
            return _error(self._best_fit(line, FOREIGN / 2, changes=2), self.spelling.symbols[line])

        return float(np.median(list(parallel_map(error, lines))).clip(0, 1))

    def _best_fit(self, line: int, enough: float, changes: int | None = None) -> Hypothesis:
        """Search for the normalisation under which a line reads most like its text."""
        geometry, symbols = self.geometries[line], self.spelling.symbols[line]

        def judge(hypothesis: Hypothesis) -> tuple[float, bool]:
            return -_cost(hypothesis, symbols), _error(hypothesis, symbols) < enough

        first = self.engine.first_hypothesis(geometry, self._roomy(line))
        if len(first.posteriors) < 2 * len(symbols):
            first = self.engine.hypothesis(geometry, self._roomy(line))
        tried = list(self.engine.sizing.changes(geometry, None))[:changes]
        best = self.engine.best_hypothesis(geometry, first, tried, judge)
        better = _error(best, symbols) < _error(first, symbols) - CLEARLY_BETTER
        return best if better and len(best.posteriors) >= 2 * len(symbols) else first

    def _roomy(self, line: int) -> Normalisation:
        """Return a line's normalisation, widened if need be to two frames for each symbol."""
        most = self.geometries[line].grey.shape[1] / (2 * STEP * len(self.spelling.symbols[line]))
        return self.normalisations[line]._replace(across=min(self.normalisations[line].across, most))

    def _align_by_templates(self) -> None:
        def image_of(line: int) -> float:
            geometry = self.geometries[line]
            normalised = normalise(geometry, self._roomy(line))
            self.images[line] = packed(normalised.ink)
            return (geometry.right - geometry.left) / normalised.across / len(self.spelling.texts[line])

        pitches = np.maximum(list(parallel_map(image_of, range(len(self.images)))), STEP)
        self.spans = align_by_templates(
            self.images, self.spelling.texts, pitches, len(self.spelling.clusters)
        )
        self._learn_layout()

    def _learn_layout(self) -> None:
        """Take the widths, the usual polarity and the clutter from the lines as they are now aligned."""
        clusters, spans = np.concatenate(self.spelling.texts), np.concatenate(self.spans)
        totals, counts = (
            np.bincount(clusters, each, len(self.cluster_widths)) for each in (np.diff(spans)[:, 0], None)
        )
        self.cluster_widths = np.maximum((totals + self.cluster_widths) / (counts + 1), 2)
        widths = self.engine.widths.copy()
        for symbols, width in zip(self.spelling.spellings, self.cluster_widths, strict=True):
            if len(symbols) == 1:
                widths[symbols] = width
        cluttered = (
            np.mean([_has_clutter(self.images[line], self.spans[line]) for line in self.typical]) > CLUTTERED
        )
        lightness = np.array([self.geometries[line].lightness for line in self.typical])
        light = np.array([self.normalisations[line].light for line in self.typical])
        self.engine = replace(
            self.engine,
            widths=widths,
            cluttered=bool(cluttered),
            sizing=self.engine.sizing.with_polarity(lightness, light),
        )


def _first_normalisations(
    sizing: Sizing, geometries: Sequence[LineGeometry], texts: Sequence[NDArray]
) -> list[Normalisation]:
    """Return a normalisation for each line, using its transcription to correct a misjudged size."""
    # A line of dashes seems tiny. The usual size and its text's length are two more votes on its size.
    pitches = [(line.right - line.left) / len(text) for line, text in zip(geometries, texts, strict=True)]
    votes = np.log([(line.size, 1.0, pitch) for line, pitch in zip(geometries, pitches, strict=True)])
    votes += np.median(votes[:, :1] - votes, axis=0)
    sizes = np.exp(np.where(abs(votes[:, 0] - votes[:, 2]) > 0.5, np.median(votes, axis=1), votes[:, 0]))
    return [
        sizing.normalisation(line._replace(size=size)) for line, size in zip(geometries, sizes, strict=True)
    ]


def _has_clutter(image: NDArray, spans: NDArray) -> bool:
    """Whether there is about a character's ink before or after the transcribed text."""
    ink = unpacked(image)
    return len(unclaimed_columns(ink, spans.mean(axis=1), np.diff(spans)[:, 0], True)) > len(
        unclaimed_columns(ink, spans.mean(axis=1), np.diff(spans)[:, 0], False)
    )


def _cost(hypothesis: Hypothesis, text: NDArray) -> float:
    """Return how badly a hypothesis fits a text, in characters."""
    return _error(hypothesis, text) * (np.count_nonzero(text) + 1) + 1 + hypothesis.doubt()[1] / 2


def _error(hypothesis: Hypothesis, text: NDArray) -> float:
    """Return a lenient error rate: spaces are ignored, one error is free, and unclear ones count for less."""
    symbols, peaks = hypothesis.characters()
    apart = Levenshtein.distance(symbols.tolist(), text[text != SPACE].tolist())
    unclear = (peaks < 0.7) | (symbols == hypothesis.slots.probabilities.shape[1] - 2)
    return float(apart - min(unclear.sum(), apart) / 4 - 1) / (np.count_nonzero(text) + 1)
