"""Training the line engine: forced alignment, a first stage, a review of the lines, and the rest."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from glyphlearn._compute.threads import parallel_map
from glyphlearn.lines.alignment import align
from glyphlearn.lines.augment import AugmentationSettings, Augmenter
from glyphlearn.lines.engine import Hypothesis, LineEngine
from glyphlearn.lines.features import STEP
from glyphlearn.lines.geometry import LineGeometry
from glyphlearn.lines.normalise import Normalisation, normalise, packed
from glyphlearn.lines.optimiser import Workers
from glyphlearn.lines.profile import DISPLAY, PRINT
from glyphlearn.lines.sizing import Sizing
from glyphlearn.progress import Progress
from glyphlearn.text import SPACE

WORKERS = 2  # fixed, so that the model does not depend on the number of cores
AVERAGING_INTERVAL = 10  # steps between averagings of the workers' weights
STEPS = 900, 3000  # the fewest and the most; between them, by the amount and variety of text
REVIEW_AT = 0.25  # share of the steps: the network can read by then, but has not memorised wrong labels
VALIDATE_AT = 0.65  # share of the steps, which leaves enough to learn the validation lines afterwards
VALIDATION_ONE_IN, MAX_VALIDATION = 6, 200  # one real line in so many is held out until then
MISLABELLED_MARGIN = 0.35  # a line whose error rate is this far above the median is taken to be mislabelled
# A character that only a font shows will look different in real lines, so it gets more steps and log odds.
FONT_ONLY_STEPS, FONT_ONLY_BIAS = 15, 1.3
WELL_READ = 0.12  # above this error rate, other normalisations are tried, and a line may count for less
DISPLAY_VARIETY = 0.5  # real lines whose pitch varies this much, from 0 to 1, get the display profile


class ValidationPosteriors(NamedTuple):
    """Frame posteriors by line number: of the validation lines before they were trained on, and of the
    lines that seem mislabelled.
    """

    held_out: dict[int, NDArray]
    mislabelled: dict[int, NDArray]


class Trainer:
    """Trains a line engine on lines and their texts of symbols. Lines that are not `real` are synthetic.

    Creating it normalises and aligns the lines, and chooses the augmentation, the profile and the number
    of steps. `engine` improves in place as training goes on.
    """

    def __init__(
        self,
        geometries: Sequence[LineGeometry],
        texts: Sequence[NDArray],
        alphabet: Sequence[str],
        real: NDArray[np.bool_],
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        self.geometries, self.texts, self.alphabet = geometries, texts, alphabet
        self.real, self.rng, self.progress = real, rng, progress
        typical = np.flatnonzero(real if real.any() else ~real).tolist()
        sizing = Sizing.of([geometries[line] for line in typical], [len(texts[line]) for line in typical])
        if not real.any():  # the size at which a font was drawn says nothing of what will be read
            sizing = sizing._replace(usual=sizing.usual._replace(variance=1.0))
        progress("Aligning", 0)
        self.normalisations = _first_normalisations(sizing, geometries, texts)
        images, cuts, pitches = self._align()

        # Lines whose pitch varies come from many sources. A font says nothing of how real lines will vary.
        spread = np.log(pitches[typical])
        variety = np.clip(np.median(abs(spread - np.median(spread))) / 0.08 - 0.4, 0, 1) if real.any() else 1
        self.augmentation = AugmentationSettings.between(float(variety))
        if not real.any():  # a font draws its own points, and small print is not known to be there
            self.augmentation = self.augmentation._replace(decimal_points=0, small_print=0)
        self.augmenter = Augmenter(images, texts, cuts, alphabet, self.augmentation, rng)
        symbols, widths = np.concatenate(texts), np.diff(np.concatenate(cuts))[:, 0]
        steps = 700 + len(symbols) / 6 + variety * (1700 if real.any() else 300)
        self.font_only = np.setdiff1d(symbols, np.concatenate([[SPACE], *(texts[line] for line in typical)]))
        steps += FONT_ONLY_STEPS * len(self.font_only)
        self.workers = Workers(len(alphabet) + 2, int(np.clip(steps, *STEPS)), WORKERS, rng)
        totals, counts = (np.bincount(symbols, each, len(alphabet)) for each in (widths, None))
        profile = PRINT if variety < DISPLAY_VARIETY or not real.any() else DISPLAY
        self.engine = LineEngine(sizing, (totals + 1) / counts.clip(1), self.workers.network, profile)

    def train_briefly(self) -> LineEngine:
        """Train for a quarter of the steps: enough to match a page's lines to its transcription."""
        self._train(REVIEW_AT, np.ones(len(self.texts)), [])
        return self.engine

    hurry = train_briefly  # old name

    def finish(self) -> tuple[LineEngine, ValidationPosteriors]:
        """Train to the end, leaving out mislabelled lines. Return the engine and the validation
        posteriors.
        """
        real = np.flatnonzero(self.real)
        validation = self.rng.permutation(real)[
            : min(len(real) // VALIDATION_ONE_IN, MAX_VALIDATION)
        ].tolist()
        self._train(REVIEW_AT, np.ones(len(self.texts)), validation)
        errors = self._review(range(len(self.texts)), np.zeros(len(self.texts)))
        # Lines that read far worse than the rest sit out, before they can be learnt by heart.
        limit = max(np.median(errors), 0) + MISLABELLED_MARGIN
        doubtful = np.flatnonzero((errors > limit) & self.real).tolist()
        self._train(VALIDATE_AT, self._weights(errors), validation + doubtful)
        held_out = list(
            parallel_map(lambda line: self.engine.posteriors(self.geometries[line]).probabilities, validation)
        )
        errors = self._review(validation + doubtful, errors)
        mislabelled = np.flatnonzero((errors > limit) & self.real).tolist()
        self._train(1, self._weights(errors), mislabelled)
        self.engine.network.add_bias(self.font_only, FONT_ONLY_BIAS)
        return self.engine, ValidationPosteriors(
            {
                line: probabilities
                for line, probabilities in zip(validation, held_out, strict=True)
                if line not in mislabelled
            },
            {line: self.engine.posteriors(self.geometries[line]).probabilities for line in mislabelled},
        )

    def _train(self, until: float, weights: NDArray, left_out: list[int]) -> None:
        """Train until that share of the steps is done, sampling the lines by their `weights`."""
        weights[left_out] = 1e-9  # not 0, which would leave nothing if all were left out
        batch = partial(self.augmenter.batch, self.augmenter.sampling_distribution(weights))
        while self.workers.done < until * self.workers.steps:
            self.workers.advance(batch, AVERAGING_INTERVAL)
            self.progress("Learning", self.workers.done / self.workers.steps)

    def _weights(self, errors: NDArray) -> NDArray:
        """Return each line's sampling weight, given its error rate."""
        if not self.engine.profile.downweight_hard_lines:
            return np.ones(len(errors))
        return np.clip(1 - 2 * (errors - WELL_READ), 0.3, 1)

    def _review(self, lines: Iterable[int], errors: NDArray) -> NDArray:
        """Give each of `lines` the normalisation that best fits its text, and return the updated error
        rates.
        """

        def review(line: int) -> tuple[int, Normalisation, float]:
            text = self.texts[line]

            def judge(hypothesis: Hypothesis) -> tuple[float, bool]:
                error = _error(hypothesis, text)
                return -(error * len(text) + hypothesis.doubt()[1] / 2), error < WELL_READ

            changes = self.engine.sizing.changes(self.geometries[line], None)
            first = self.engine.hypothesis(self.geometries[line], self.normalisations[line])
            hypothesis = self.engine.best_hypothesis(self.geometries[line], first, changes, judge)
            hypothesis = (
                hypothesis if _error(hypothesis, text) < _error(first, text) - MISLABELLED_MARGIN else first
            )
            return line, hypothesis.normalisation, _error(hypothesis, text)

        before, errors = self.normalisations.copy(), errors.copy()
        for line, normalisation, error in list(parallel_map(review, lines)):
            self.normalisations[line], errors[line] = normalisation, error
        if self.normalisations != before:
            images, cuts, _ = self._align()
            self.augmenter = Augmenter(images, self.texts, cuts, self.alphabet, self.augmentation, self.rng)
        return errors

    def _align(self) -> tuple[list[NDArray], list[NDArray], NDArray]:
        """Return the packed normalised lines, their characters' column spans, and their pitches."""

        def image_of(line: int) -> tuple[NDArray, float]:
            geometry, normalisation, count = (
                self.geometries[line],
                self.normalisations[line],
                len(self.texts[line]),
            )
            roomy = min(normalisation.across, geometry.grey.shape[1] / (2 * STEP * count))  # 2 frames each
            normalised = normalise(geometry, normalisation._replace(across=roomy))
            return packed(normalised.ink), (geometry.right - geometry.left) / normalised.across / count

        images, pitches = zip(*parallel_map(image_of, range(len(self.geometries))), strict=True)
        return list(images), *align(images, self.texts, np.maximum(pitches, STEP), len(self.alphabet))


def _first_normalisations(
    sizing: Sizing, geometries: Sequence[LineGeometry], texts: Sequence[NDArray]
) -> list[Normalisation]:
    """Return a normalisation for each line, using its transcription to correct a misjudged size."""
    # A line of dashes seems tiny. The usual size and its text's length are two more votes on its size.
    pitches = [
        (geometry.right - geometry.left) / len(text) for geometry, text in zip(geometries, texts, strict=True)
    ]
    votes = np.log([(geometry.size, 1.0, pitch) for geometry, pitch in zip(geometries, pitches, strict=True)])
    votes += np.median(votes[:, :1] - votes, axis=0)
    sizes = np.exp(np.where(abs(votes[:, 0] - votes[:, 2]) > 0.5, np.median(votes, axis=1), votes[:, 0]))
    return [
        sizing.normalisation(geometry._replace(size=size))
        for geometry, size in zip(geometries, sizes, strict=True)
    ]


def _error(hypothesis: Hypothesis, text: NDArray) -> float:
    """Return a lenient character error rate: spaces are ignored, one error is free, and unclear ones count
    half.
    """
    inked = hypothesis.symbols != SPACE
    apart = Levenshtein.distance(hypothesis.symbols[inked].tolist(), text[text != SPACE].tolist())
    unclear = (hypothesis.peaks < 0.7) | (hypothesis.symbols == hypothesis.probabilities.shape[1] - 2)
    return float(apart - np.sum(unclear & inked) / 2 - 1) / (np.count_nonzero(text) + 1)
