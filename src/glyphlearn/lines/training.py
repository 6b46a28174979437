"""Teaching the line engine: align, learn a little, set the lines right or aside, and learn the rest."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from glyphlearn._compute.threads import parallel_map
from glyphlearn.lines.alignment import align
from glyphlearn.lines.augment import Composer, Strength
from glyphlearn.lines.engine import LineEngine, Look
from glyphlearn.lines.features import STEP
from glyphlearn.lines.geometry import LineGeometry
from glyphlearn.lines.network import Team
from glyphlearn.lines.normalise import Normalisation, packed, straighten
from glyphlearn.lines.sizing import Sizing
from glyphlearn.progress import Progress
from glyphlearn.text import SPACE

LEARNERS, SHARED_STEPS = 2, 10  # learners work side by side, and take their mean after this many steps
STEPS = 900, 3000  # the fewest and the most; between them, by the amount and variety of text
VETTED_AT, TRIED_AT = 0.25, 0.65  # shares of the steps
TRIED_SHARE, MAX_TRIED = 6, 200  # one line in so many is not taught until it has been tried
MISFIT = 0.35  # how much worse than is typical a line must read, as a share of its characters
# For a character that only a font shows, whose real shape will differ: further steps, and log odds.
BORROWED_STEPS, BORROWED_ODDS = 15, 1.3
WELL_READ = 0.12  # a line with more errors than this is tried in other poses, and then counts for less


class Findings(NamedTuple):
    """The probabilities along lines that were read before being taught, and those whose text does not fit."""

    tried: dict[int, NDArray]
    misfits: dict[int, NDArray]


class Trainer:
    """Lines that are not `real` were drawn with a font. `engine` improves as the course goes on."""

    def __init__(
        self,
        bands: Sequence[LineGeometry],
        texts: Sequence[NDArray],
        alphabet: Sequence[str],
        real: NDArray[np.bool_],
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        self.bands, self.texts, self.alphabet = bands, texts, alphabet
        self.real, self.rng, self.progress = real, rng, progress
        typical = np.flatnonzero(real if real.any() else ~real).tolist()
        sizing = Sizing.of([bands[line] for line in typical], [len(texts[line]) for line in typical])
        if not real.any():  # the size at which a font was drawn says nothing of what will be read
            sizing = sizing._replace(usual=sizing.usual._replace(variance=1.0))
        progress("Aligning", 0)
        self.poses = _first_poses(sizing, bands, texts)
        strips, cuts, pitches = self._align()

        # Lines whose pitch varies come from many sources. A font says nothing of how real lines will vary.
        spread = np.log(pitches[typical])
        variety = np.clip(np.median(abs(spread - np.median(spread))) / 0.08 - 0.4, 0, 1) if real.any() else 1
        self.strength = Strength.between(float(variety))
        if not real.any():  # a font draws its own points, and small print is not known to be there
            self.strength = self.strength._replace(points=0, labels=0)
        self.composer = Composer(strips, texts, cuts, alphabet, self.strength, rng)
        symbols, widths = np.concatenate(texts), np.diff(np.concatenate(cuts))[:, 0]
        steps = 700 + len(symbols) / 6 + variety * (1700 if real.any() else 300)
        self.borrowed = np.setdiff1d(symbols, np.concatenate([[SPACE], *(texts[line] for line in typical)]))
        steps += BORROWED_STEPS * len(self.borrowed)
        self.team = Team(len(alphabet) + 2, int(np.clip(steps, *STEPS)), LEARNERS, rng)
        totals, counts = (np.bincount(symbols, each, len(alphabet)) for each in (widths, None))
        tidy = bool(variety < 0.5 or not real.any())
        self.engine = LineEngine(sizing, (totals + 1) / counts.clip(1), self.team.network, tidy)

    def hurry(self) -> LineEngine:
        """Learn only a rough reading."""
        self._train(VETTED_AT, np.ones(len(self.texts)), [])
        return self.engine

    def finish(self) -> tuple[LineEngine, Findings]:
        real = np.flatnonzero(self.real)
        held = self.rng.permutation(real)[: min(len(real) // TRIED_SHARE, MAX_TRIED)].tolist()
        self._train(VETTED_AT, np.ones(len(self.texts)), held)
        errors = self._review(range(len(self.texts)), np.zeros(len(self.texts)))
        # Lines that read far worse than the rest sit out, before they can be learnt by heart.
        limit = max(np.median(errors), 0) + MISFIT
        doubtful = np.flatnonzero((errors > limit) & self.real).tolist()
        self._train(TRIED_AT, self._weights(errors), held + doubtful)
        tried = list(parallel_map(lambda line: self.engine.posteriors(self.bands[line]).probabilities, held))
        errors = self._review(held + doubtful, errors)
        misfits = np.flatnonzero((errors > limit) & self.real).tolist()
        self._train(1, self._weights(errors), misfits)
        self.engine.network.favour(self.borrowed, BORROWED_ODDS)
        return self.engine, Findings(
            {
                line: probabilities
                for line, probabilities in zip(held, tried, strict=True)
                if line not in misfits
            },
            {line: self.engine.posteriors(self.bands[line]).probabilities for line in misfits},
        )

    def _train(self, until: float, weights: NDArray, left_out: list[int]) -> None:
        weights[left_out] = 1e-9  # not 0, which would leave nothing if all were left out
        tape = partial(self.composer.tape, self.composer.probabilities(weights))
        while self.team.done < until * self.team.steps:
            self.team.advance(tape, SHARED_STEPS)
            self.progress("Learning", self.team.done / self.team.steps)

    def _weights(self, errors: NDArray) -> NDArray:
        """A photo that reads badly is murky, and teaches less. Print that does holds rare characters."""
        return np.ones(len(errors)) if self.engine.tidy else np.clip(1 - 2 * (errors - WELL_READ), 0.3, 1)

    def _review(self, lines: Iterable[int], errors: NDArray) -> NDArray:
        """Put each line in the pose that best fits its text. Returns the errors, brought up to date."""

        def review(line: int) -> tuple[int, Normalisation, float]:
            text = self.texts[line]

            def judge(look: Look) -> tuple[float, bool]:
                error = _error(look, text)
                return -(error * len(text) + look.doubt()[1] / 2), error < WELL_READ

            changes = self.engine.sizing.changes(self.bands[line], None)
            first = self.engine.look(self.bands[line], self.poses[line])
            look = self.engine.best_look(self.bands[line], first, changes, judge)
            look = look if _error(look, text) < _error(first, text) - MISFIT else first
            return line, look.pose, _error(look, text)

        before, errors = self.poses.copy(), errors.copy()
        for line, pose, error in list(parallel_map(review, lines)):
            self.poses[line], errors[line] = pose, error
        if self.poses != before:
            strips, cuts, _ = self._align()
            self.composer = Composer(strips, self.texts, cuts, self.alphabet, self.strength, self.rng)
        return errors

    def _align(self) -> tuple[list[NDArray], list[NDArray], NDArray]:
        def strip_of(line: int) -> tuple[NDArray, float]:
            band, pose, count = self.bands[line], self.poses[line], len(self.texts[line])
            roomy = min(pose.across, band.grey.shape[1] / (2 * STEP * count))  # two frames for a character
            strip = straighten(band, pose._replace(across=roomy))
            return packed(strip.ink), (band.right - band.left) / strip.across / count

        strips, pitches = zip(*parallel_map(strip_of, range(len(self.bands))), strict=True)
        return list(strips), *align(strips, self.texts, np.maximum(pitches, STEP), len(self.alphabet))


def _first_poses(
    sizing: Sizing, bands: Sequence[LineGeometry], texts: Sequence[NDArray]
) -> list[Normalisation]:
    # A line of dashes seems tiny. The usual size and its text's length are two more votes on its size.
    pitches = [(band.right - band.left) / len(text) for band, text in zip(bands, texts, strict=True)]
    votes = np.log([(band.size, 1.0, pitch) for band, pitch in zip(bands, pitches, strict=True)])
    votes += np.median(votes[:, :1] - votes, axis=0)
    sizes = np.exp(np.where(abs(votes[:, 0] - votes[:, 2]) > 0.5, np.median(votes, axis=1), votes[:, 0]))
    return [sizing.pose(band._replace(size=size)) for band, size in zip(bands, sizes, strict=True)]


def _error(look: Look, text: NDArray) -> float:
    """The share of the text that is contradicted. Characters that are only unclear count half."""
    inked = look.symbols != SPACE
    apart = Levenshtein.distance(look.symbols[inked].tolist(), text[text != SPACE].tolist())
    unclear = (look.peaks < 0.7) | (look.symbols == look.probabilities.shape[1] - 2)
    return float(apart - np.sum(unclear & inked) / 2 - 1) / (np.count_nonzero(text) + 1)
