"""Fine-tuning the starter on taught lines: review and align them, train, and do so again."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map
from glyphlearn.lines import survey
from glyphlearn.lines.alphabet import Transcriptions, base_of
from glyphlearn.lines.augment import Augmenter
from glyphlearn.lines.confusion import BLANK
from glyphlearn.lines.engine import LineEngine
from glyphlearn.lines.features import STEP
from glyphlearn.lines.forced_alignment import align_by_network
from glyphlearn.lines.geometry import LineGeometry
from glyphlearn.lines.normalise import INK, normalise, packed, unpacked
from glyphlearn.lines.optimiser import Optimiser, Sample, Schedule
from glyphlearn.lines.profile import choose_profile
from glyphlearn.lines.replay import load_replay
from glyphlearn.lines.sizing import Sizing
from glyphlearn.lines.starter import load_starter
from glyphlearn.lines.template_alignment import align_by_templates
from glyphlearn.lines.twins import TWINS
from glyphlearn.lines.unread_accents import with_unread_accents
from glyphlearn.progress import Progress
from glyphlearn.text import SPACE

RATE = 3.3e-3
# Shares of it for prose, by the number of symbols taught. A line or two would undo more than they teach.
RATE_SHARES = {60: 0.25, 300: 1}
# Multiples of it in the output layer. Taught symbols may be new to it; the others would only be pushed down.
TAUGHT_RATE, UNTAUGHT_RATE = 4, 0.3
STEPS = {50: 80, 1500: 235, 3000: 240, 15_000: 900, 40_000: 1600}  # by the number of symbols taught
MOST_STEPS = 2000
STRANGE_STEPS = 1  # times as many again for a text that the starter cannot read at all
PHOTO_STEPS = 4  # times as many for photos, which vary more than their few characters suggest
FONT_STEPS = 2.5  # times as many for values that only a font shows, as they too are read in photos
# Characters in a run, by the number of symbols taught. Much text is not learnt by heart, and cuts may err.
RUN_LENGTHS = {3000: 4, 20_000: 10}
REVIEW_AT = 0.3  # share of the steps: the network can read by then, but has not memorised wrong labels
# The share of the batches that replay the starter's words, by the number of symbols taught.
REPLAY_SHARES = {100: 0.6, 1200: 0.2, 10_000: 0.12}
UNTAUGHT_BIAS = 0.5  # log odds for a symbol that no real line shows, as training on the others pushes it down
REJECT_BIAS = 1.2  # log odds against what is refused in clean values, as training shows far more of it

SURVEYED = 500  # characters, in at most 24 lines, that the starter is tried on first
FOREIGN = 0.7  # above this error rate, the starter can neither align the lines nor judge their normalisation
UNKNOWN = 0.2  # nor can it if it lacks this share of the text's symbols
WELL_READ = 0.12  # above this error rate, other normalisations are tried, and a photo counts for less
MISLABELLED_MARGIN = 0.35  # a line whose error rate is this far above the median is taken to be mislabelled
CLUTTER = 0.3  # of a character's ink: more than this at the ends of a line is not a speck
CLUTTERED = 0.15  # the share of lines with untranscribed ink at an end, or accents, above which that is usual


class Trainer:
    """Trains a line engine on lines and their typed texts. Lines that are not `real` were drawn with a font.

    Creating it chooses the profile, the alphabet and the number of steps, and aligns the lines. `engine`
    improves as training goes on. The `typical` lines are the real ones, if there are any.
    """

    def __init__(
        self,
        geometries: Sequence[LineGeometry],
        typed: Sequence[str],
        real: NDArray[np.bool_],
        rng: np.random.Generator,
        progress: Progress,
        expected: str = "",
        effort: float = 1,
    ) -> None:
        progress("Aligning", 0)
        self.real, self.progress = real, progress
        self.typical: list[int] = np.flatnonzero(real if real.any() else ~real).tolist()
        # The words that a font is drawn in are made up, so only their characters tell what is meant.
        shown = (
            [typed[line] for line in self.typical] if real.any() else ["".join(sorted(set("".join(typed))))]
        )
        starter, profile = load_starter(), choose_profile(shown)
        self.spelling = spelling = Transcriptions(
            typed, [*starter.alphabet, *TWINS], profile.open_alphabet, expected
        )
        self.lines = list(map(survey.TaughtLine, geometries, spelling.symbols))
        lengths = list(map(len, spelling.texts))
        known = {*starter.alphabet, *TWINS}
        foreign = bool(np.mean([base_of(c) not in known for c in "".join(typed)]) >= UNKNOWN)
        sizing = Sizing.of(
            [geometries[line] for line in self.typical], [lengths[line] for line in self.typical], foreign
        )
        self.augmentation = profile.augmentation
        if not real.any():  # a font has no units, and its size says nothing of what will be read
            sizing = sizing._replace(usual=sizing.usual._replace(variance=1.0))
            self.augmentation = self.augmentation._replace(small_print=0)
        network, widths = starter.adapted(spelling.alphabet + spelling.outsiders)
        widths = widths[: len(spelling.alphabet)]
        self.engine = LineEngine(
            spelling.alphabet, spelling.outsiders, sizing, widths, network, profile, profile.photographed
        )

        count = min(SURVEYED // int(np.mean(lengths)) + 1, 24)
        some = [self.lines[line] for line in self.typical[:: len(self.typical) // count + 1]]
        if profile.photographed:
            self.engine = replace(self.engine, sizing=survey.best_sizing(self.engine, some))
        self.absent_marks = survey.absent_marks(self.engine, some)
        strangeness = survey.strangeness(self.engine, some)
        self.normalisations = survey.first_normalisations(self.engine.sizing, self.lines, lengths)
        self.errors, self.images, self.spans = np.zeros(len(typed)), list[NDArray](), list[NDArray]()
        self.cluster_widths = np.array([widths[symbols].sum() for symbols in spelling.spellings])
        self.replay = None
        if strangeness < FOREIGN and not foreign:
            self.images, self.spans = [np.empty(0)] * len(typed), [np.empty(0)] * len(typed)
            self.review(range(len(typed)), strangeness + 2 * WELL_READ)
            self.replay = load_replay().sampler(spelling, profile)
        else:
            self._align_by_templates()
            # The starter's embedding is silent on most of a foreign script, and so passes no gradient.
            network = network.with_new_top(rng)

        self.taught_symbols = sum(map(len, spelling.symbols))
        length = np.interp(self.taught_symbols, list(RUN_LENGTHS), list(RUN_LENGTHS.values()))
        self.augmentation = self.augmentation._replace(run_length=length)
        steps = float(np.interp(self.taught_symbols, list(STEPS), list(STEPS.values())))
        if profile.photographed:
            steps *= PHOTO_STEPS if real.any() else FONT_STEPS
        else:
            steps *= 1 + STRANGE_STEPS * strangeness**2
        steps = min(effort * steps, MOST_STEPS)
        rates = np.full(network.classes, UNTAUGHT_RATE if self.replay else TAUGHT_RATE, np.float32)
        rates[np.concatenate([*spelling.symbols, [SPACE, BLANK]])] = TAUGHT_RATE
        rate = RATE
        if self.replay and not profile.photographed:
            rate *= float(np.interp(self.taught_symbols, list(RATE_SHARES), list(RATE_SHARES.values())))
        self.optimiser = Optimiser(network, Schedule(int(steps), rate, output_rates=rates), rng)
        self.engine = replace(self.engine, network=self.optimiser.network)

    def train(self, until: float, left_out: Sequence[int] = ()) -> None:
        """Train until that share of the steps is done."""
        # A photo that reads badly is murky. Print that does holds rare characters, and keeps its weight.
        murkiness = (self.errors - np.median(self.errors).clip(WELL_READ)) * self.engine.profile.photographed
        weights = np.clip(1 - 2 * murkiness, 0.3, 1)
        weights[list(left_out)] = 1e-9  # not 0, which would leave nothing if all were left out
        spelling, optimiser = self.spelling, self.optimiser
        classes = spelling.alphabet + spelling.outsiders
        augmenter = Augmenter(
            self.images,
            spelling.texts,
            self.spans,
            spelling.clusters + self.absent_marks,  # which are drawn between digits, to be refused
            spelling.spellings + [[classes.index(mark)] for mark in self.absent_marks],
            self.engine.network.classes,
            self.augmentation if self.engine.cluttered else self.augmentation.for_clean_images(),
        )
        distribution = augmenter.sampling_distribution(weights)
        share = np.interp(self.taught_symbols, list(REPLAY_SHARES), list(REPLAY_SHARES.values()))

        def sample(rng: np.random.Generator) -> Sample:
            return (
                self.replay(rng)
                if self.replay and rng.random() < share
                else augmenter.sample(distribution, rng)
            )

        for _ in optimiser.train(sample, until):
            self.progress("Learning", optimiser.done / optimiser.schedule.steps)

    def review(self, lines: Iterable[int], enough: float = WELL_READ) -> None:
        """Give each line the normalisation that best fits its text, note its error rate, and align it."""

        def review(number: int) -> None:
            line, text = self.lines[number], self.spelling.texts[number]
            read = line.best_fit(self.engine, self.normalisations[number], enough)
            self.normalisations[number], self.errors[number] = read.normalisation, line.error(read)
            ink = read.normalised.ink
            lengths = np.array([len(self.spelling.spellings[each]) for each in text])
            self.spans[number] = align_by_network(
                read.posteriors, ink, line.symbols, lengths, self.cluster_widths[text]
            )
            self.images[number] = packed(ink)

        list(parallel_map(review, lines))
        self._learn_layout()

    def mislabelled(self) -> list[int]:
        """Return the real lines that read far worse than the rest at their last review."""
        limit = max(np.median(self.errors), 0) + MISLABELLED_MARGIN
        return np.flatnonzero((self.errors > limit) & self.real).tolist()

    def favour_untaught(self, left_out: Sequence[int]) -> LineEngine:
        """Return a copy of the engine that makes up for the symbols that the other real lines lack."""
        shown = np.concatenate(
            [[SPACE], *(self.lines[n].symbols for n in np.setdiff1d(self.typical, left_out))]
        )
        output = self.engine.network.layers[-1].copy()
        output[-1, np.setdiff1d(np.arange(len(self.engine.alphabet)), shown)] += UNTAUGHT_BIAS
        if self.engine.profile.photographed and not self.engine.cluttered:
            output[-1, len(self.engine.alphabet) : BLANK] -= REJECT_BIAS
        return replace(self.engine, network=self.engine.network.with_output(output))

    def _align_by_templates(self) -> None:
        def normalised(number: int) -> tuple[NDArray, float]:
            line, geometry = self.lines[number], self.lines[number].geometry
            image = normalise(geometry, line.roomy(self.normalisations[number]))
            return packed(image.ink), (geometry.right - geometry.left) / image.across / len(texts[number])

        texts = self.spelling.texts
        images, pitches = zip(*parallel_map(normalised, range(len(texts))), strict=True)
        self.images = list(images)
        self.spans = align_by_templates(images, texts, np.maximum(pitches, STEP), len(self.spelling.clusters))
        self._learn_layout()

    def _learn_layout(self) -> None:
        """Take the widths, the usual polarity and what is ignored from the lines as they are now aligned."""
        clusters = np.concatenate(self.spelling.texts)
        spans = np.concatenate(self.spans)
        count = len(self.cluster_widths)
        totals = np.bincount(clusters, np.diff(spans)[:, 0], count)
        counts = np.bincount(clusters, None, count)
        self.cluster_widths = np.maximum((totals + self.cluster_widths) / (counts + 1), 2)
        widths = self.engine.widths.copy()
        for symbols, width in zip(self.spelling.spellings, self.cluster_widths, strict=True):
            if len(symbols) == 1:
                widths[symbols] = width
        lightness = np.array([self.lines[line].geometry.lightness for line in self.typical])
        light = np.array([self.normalisations[line].light for line in self.typical])
        clutter = np.mean([_has_clutter(self.images[line], self.spans[line]) for line in self.typical[:200]])
        sizing = self.engine.sizing.with_polarity(lightness, light)
        accents = np.mean([self._drops_accents(line) for line in self.typical[:200]])
        self.engine = replace(
            self.engine,
            widths=widths,
            sizing=sizing,
            cluttered=bool(clutter > CLUTTERED),
            drop_accents=bool(accents > CLUTTERED),
        )

    def _drops_accents(self, line: int) -> bool:
        text = [self.spelling.clusters[cluster] for cluster in self.spelling.texts[line]]
        return bool(with_unread_accents(unpacked(self.images[line]), text, self.spans[line].mean(axis=1)))


def _has_clutter(image: NDArray, spans: NDArray) -> bool:
    """Whether there is ink before or after the transcribed text, at any height."""
    ink, start, stop = (unpacked(image) > INK).sum(axis=0), max(int(spans[0, 0]), 0), int(spans[-1, 1])
    beside = ink[: max(start - 4, 0)].sum() + ink[stop + 4 :].sum()
    return bool(beside > CLUTTER * ink[start:stop].sum() / len(spans))
