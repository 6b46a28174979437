"""Data augmentation: short runs of force-aligned characters, distorted and laid end to end.

Runs give each character new neighbours, and let rare ones be sampled more often. Marks that are no
character are mixed in as the reject class, so that the network can say that it was not taught something.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.lines.distort import degrade, warp_pieces
from glyphlearn.lines.features import STEP, frames
from glyphlearn.lines.normalise import HEIGHT, packed
from glyphlearn.lines.optimiser import Sample
from glyphlearn.lines.synthetic_marks import (
    FLIPS,
    draw_point,
    draw_raised_mark,
    draw_reject_mark,
    foreign_flips,
)
from glyphlearn.text import SPACE

REJECT_MARKS = 400  # drawn once, as drawing is slow
RAISED_SHARE, RAISED_WIDTH = 0.25, 7  # see AugmentationSettings.raised; pixels
COLON_SHARE = 0.15  # of the points that are drawn between digits
MARGIN_USED = 60  # pixels at each end of a line, which show what is not text
NOISE_WIDTH = 16_384  # columns of noise, made once and reused at random offsets


class AugmentationSettings(NamedTuple):
    """The largest distortions: `widen` and `heighten` in log scale, `lift` in pixels, `shear` as a slope,
    and `noise` and `fade` in units of ink.
    """

    widen: float
    heighten: float
    lift: float
    shear: float
    noise: float
    fade: float
    decimal_points: float  # the share of the gaps between digits that get a point, if the alphabet has one
    small_print: float  # the share of gaps that hold small print, such as a unit
    faint_points: bool = False
    rarity: float = 0.6  # a character's sampling weight falls with this power of its count
    rejects: float = 0.03  # the share of the characters that are replaced by examples of the reject class
    flipped: float = 0  # the share of the rejects that are flipped characters, if they look like no other
    raised: float = 0  # the share of the drawn rejects that are small and high, as no clean value has those
    columns: int = 1300  # of a batch; batches of one width keep the cores equally busy
    runs: int = 36  # that are sampled to fill it
    run_length: float = 4  # characters: enough to keep real neighbours, too few to learn the text by heart

    def for_clean_images(self) -> Self:
        """Return it without the wear that leaves a doubt in every gap, or the units that hide small marks."""
        raised = RAISED_SHARE if self.flipped else 0
        return self._replace(fade=min(self.fade, 0.15), faint_points=False, small_print=0, raised=raised)


class TrainingBatch(NamedTuple):
    """One long line of ink, (HEIGHT, columns), with its symbols and the start and stop column of each."""

    ink: NDArray[np.float32]
    symbols: NDArray
    starts: NDArray
    stops: NDArray


class _Pieces(NamedTuple):
    """The pieces of one batch: the run and symbol of each, and its columns in the atlas."""

    runs: NDArray
    symbols: NDArray
    lefts: NDArray
    rights: NDArray


class Augmenter:
    """Makes training batches from packed normalised lines, their texts and their characters' column spans.

    The texts are places in an `alphabet` of characters. The `spellings` give each of those as one or more of
    the network's `classes`: a base, and its combining marks.

    The lines lie side by side in one atlas, cut into pieces: a character, a margin or a reject mark each.
    """

    def __init__(
        self,
        images: Sequence[NDArray],
        texts: Sequence[NDArray],
        spans: Sequence[NDArray],
        alphabet: Sequence[str],
        spellings: Sequence[Sequence[int]],
        classes: int,
        settings: AugmentationSettings,
    ) -> None:
        self.settings, self.reject_class = settings, len(alphabet)
        self.lengths = np.array([*map(len, spellings), 1])
        self.spelt = np.concatenate([*spellings, [classes - 2]])
        self.firsts = self.lengths.cumsum() - self.lengths
        self.point, self.colon = (alphabet.index(mark) if mark in alphabet else 0 for mark in ".:")
        self.digits = np.array([*(character.isdigit() for character in alphabet), False])
        counts = np.array([len(text) + 2 for text in texts])
        self.bounds, self.lines = np.r_[0, counts.cumsum()], np.repeat(np.arange(len(texts)), counts)
        heads, tails = self.bounds[:-1], self.bounds[1:] - 1  # the pieces that are margins
        inner = np.delete(np.arange(len(self.lines)), np.r_[heads, tails])
        self.symbols, sides = np.full(len(self.lines), SPACE), np.zeros((len(self.lines), 2))
        self.symbols[inner], sides[inner] = np.concatenate(texts), np.concatenate(spans)
        widths = np.array([image.shape[1] for image in images])
        start, stop = sides[heads + 1, 0], sides[tails - 1, 1]
        sides[heads] = np.c_[np.minimum(np.maximum(start - MARGIN_USED, 0), start - 4), start]
        sides[tails] = np.c_[stop, np.maximum(np.minimum(stop + MARGIN_USED, widths), stop + 4)]
        sides[inner[:-1] + 1, 0] = sides[inner[:-1], 1] = (
            sides[inner[:-1], 1] + sides[inner[:-1] + 1, 0]
        ) / 2
        self.lefts, self.rights = (sides + (widths.cumsum() - widths)[self.lines, None]).T
        offset = int(widths.sum())

        self.pitch = max(4, round(np.median((self.rights - self.lefts)[self.symbols != SPACE])))
        self.first_mark, self.shown = offset, np.bincount(self.symbols, minlength=len(alphabet)) > 0
        self.atlas = np.hstack([*images, _reject_marks(self.pitch + 4, settings.raised)])
        self.noise = _noise()
        if settings.flipped:
            self.flips = foreign_flips(self.atlas, self.lefts, self.rights, self.symbols, len(alphabet))

    def sampling_distribution(self, weights: NDArray, need: NDArray | None = None) -> NDArray:
        """Return the pieces' cumulative probabilities, given each line's weight and each symbol's `need`."""
        weights = weights[self.lines]
        weights = (
            weights / np.maximum(np.bincount(self.symbols, weights), 1)[self.symbols] ** self.settings.rarity
        )
        weights *= 1 if need is None else need[self.symbols]
        return weights.cumsum() / weights.sum()

    def sample(self, distribution: NDArray, rng: np.random.Generator) -> Sample:
        """Return a new batch as the network takes it: frames, and a window of frames for each class."""
        ink, characters, starts, stops = self.batch(distribution, rng)
        lengths = self.lengths[characters]
        owner = np.repeat(np.arange(len(lengths)), lengths)
        symbols = self.spelt[
            (self.firsts[characters] - lengths.cumsum() + lengths)[owner] + np.arange(len(owner))
        ]
        inset = np.minimum((stops - starts) // 4, 4) * (lengths == 1)  # a character is named near its middle
        inset[(characters == SPACE) & (stops - starts < 6)] = -2  # and a narrow space has room to be named
        return Sample(
            frames(ink), symbols, ((starts + inset) // STEP)[owner], ((stops - inset + 1) // STEP)[owner]
        )

    def batch(self, distribution: NDArray, rng: np.random.Generator) -> TrainingBatch:
        """Return a new training batch, sampled by a distribution from `sampling_distribution`."""
        pieces = self._sample_runs(distribution, rng)
        layout = self._lay_out(pieces, rng)
        kept = slice(np.searchsorted(layout[0].cumsum(), self.settings.columns) + 1)
        pieces = _Pieces(*(each[kept] for each in pieces))
        widths, heights, lift, shear = (each[kept] for each in layout)
        stops = widths.cumsum()
        starts = stops - widths
        degradation = rng.uniform(-1, 1, (4, self.settings.runs))[:, pieces.runs]
        lift += rng.uniform(-0.5, 0.5, len(lift))
        placement = np.column_stack([pieces.lefts, pieces.rights, lift, heights, shear])
        ink = np.empty((HEIGHT, stops[-1]), np.float32)
        warp_pieces(self.atlas, starts, stops, placement, rng.normal(0, 0.4, (2, stops[-1] // 6 + 2)), ink)
        batch = self._add_decimal_points(TrainingBatch(ink, pieces.symbols, starts, stops), rng)
        self._degrade(ink, degradation, widths, rng)
        return _merge_spaces(batch)

    def _sample_runs(self, distribution: NDArray, rng: np.random.Generator) -> _Pieces:
        """Choose some pieces, and around each a run of its neighbours in the same line."""
        around = np.minimum(
            np.searchsorted(distribution, rng.random(self.settings.runs), "right"), len(distribution) - 1
        )
        lengths, line = rng.geometric(1 / self.settings.run_length, self.settings.runs), self.lines[around]
        first = np.maximum(around - (rng.random(self.settings.runs) * lengths).astype(int), self.bounds[line])
        lengths = np.minimum(lengths, self.bounds[line + 1] - first)
        # A word's end keeps its space, or it would teach that such a gap is none.
        before = (first > self.bounds[line]) & (self.symbols[first - 1] == SPACE)
        after = (first + lengths < self.bounds[line + 1]) & (
            self.symbols.take(first + lengths, mode="clip") == SPACE
        )
        first, lengths = first - before, lengths + before + after
        runs = np.repeat(np.arange(self.settings.runs), lengths)
        chosen = first[runs] + np.arange(len(runs)) - (lengths.cumsum() - lengths)[runs]
        if self.point and self.settings.faint_points:  # Without its digits, a faint point looks like any gap.
            ends = np.r_[True, runs[1:] != runs[:-1], True]
            kept = (self.symbols[chosen] != self.point) | ~(ends[:-1] | ends[1:])
            runs, chosen = (runs[kept], chosen[kept]) if kept.any() else (runs, chosen)
        return _Pieces(runs, self.symbols[chosen], self.lefts[chosen], self.rights[chosen])

    def _lay_out(
        self, pieces: _Pieces, rng: np.random.Generator
    ) -> tuple[NDArray, NDArray, NDArray, NDArray]:
        """Return each piece's width, vertical step, lift and shear. Some become rejects or small print."""
        runs, count = pieces.runs, len(pieces.runs)
        # Neighbouring runs share most of their size and place, as the characters of a line do.
        shared = rng.uniform(-1, 1, (4, self.settings.runs // 4 + 1))[:, runs // 4]
        shared += rng.uniform(-1, 1, (4, self.settings.runs))[:, runs] / 3
        widen, heighten, lift, shear = shared * np.array(self.settings[:4])[:, None]
        heights = np.exp(heighten)
        drawn = self._substitute_rejects(pieces, heights, rng)
        stretch = np.exp(widen + rng.uniform(-0.08, 0.08, count) + drawn * rng.uniform(-0.3, 0.5, count))
        least = np.where(pieces.symbols == SPACE, 1, 2 * STEP * self.lengths[pieces.symbols])
        widths = np.maximum(np.rint(abs(pieces.rights - pieces.lefts) * stretch), least).astype(np.int64)
        self._substitute_small_print(pieces, widths, heights, lift, rng)
        return widths, heights, lift, shear

    def _substitute_rejects(self, pieces: _Pieces, heights: NDArray, rng: np.random.Generator) -> NDArray:
        """Turn a few characters into the reject class, in place. Return a mask of the drawn ones."""
        runs, symbols, lefts, rights = pieces
        rejected = (rng.random(len(runs)) < self.settings.rejects) & (symbols != SPACE)
        drawn = rejected & (rng.random(len(runs)) >= self.settings.flipped)
        if self.settings.flipped:
            flip = rng.integers(len(FLIPS), size=len(runs))
            flipped = rejected & ~drawn & self.flips[symbols, flip]
            mirrored, rejected = flipped & (FLIPS[flip, 1] < 0), drawn | flipped
            heights[flipped] *= FLIPS[flip[flipped], 0]
            lefts[mirrored], rights[mirrored] = rights[mirrored], lefts[mirrored]
        symbols[rejected] = self.reject_class
        marks, width = rng.integers(REJECT_MARKS, size=drawn.sum()), self.pitch + 4
        inset = (marks < self.settings.raised * REJECT_MARKS) * max(width - RAISED_WIDTH, 0) / 2
        lefts[drawn] = self.first_mark + width * marks + inset
        rights[drawn] = lefts[drawn] + width - 2 * inset
        return drawn

    def _substitute_small_print(
        self, pieces: _Pieces, widths: NDArray, heights: NDArray, lift: NDArray, rng: np.random.Generator
    ) -> None:
        """Fill some spaces with shrunken text, in place, so that the network learns to ignore units."""
        _, symbols, lefts, rights = pieces
        small = (symbols == SPACE) & (rng.random(len(symbols)) < self.settings.small_print)
        lefts[small] = rng.uniform(0, max(self.first_mark - 3 * widths.max(), 0), small.sum())
        rights[small], heights[small] = lefts[small] + 2.2 * widths[small], rng.uniform(2.8, 4, small.sum())
        lift[small] = heights[small] * rng.uniform(-12, 12, small.sum())

    def _add_decimal_points(self, batch: TrainingBatch, rng: np.random.Generator) -> TrainingBatch:
        """Draw points between some pairs of digits, and return the batch with them among its symbols."""
        ink, symbols, starts, stops = batch
        marks = np.where(rng.random(len(symbols) - 1) < COLON_SHARE, self.colon, self.point)
        # Unless real ones are faint, marks are drawn seldom and plainly, or every gap would be in doubt.
        faint = self.shown[marks] & self.settings.faint_points
        chosen = (rng.random(len(marks)) < self.settings.decimal_points * np.where(faint, 1, 0.3)) & (
            marks > 0
        )
        pairs = np.flatnonzero(chosen & self.digits[symbols[:-1]] & self.digits[symbols[1:]])
        if self.settings.raised:  # A point at the top shows a number that is upside down.
            marks[pairs[rng.random(len(pairs)) < self.settings.raised]] = self.reject_class

        def draw(n: int) -> bool:
            pair = ink[:: -1 if marks[n] == self.reject_class else 1, starts[n] : stops[n + 1]]
            return draw_point(pair, stops[n] - starts[n], marks[n] == self.colon, faint[n], rng)

        drawn = map(draw, pairs.tolist())
        after = pairs[np.fromiter(drawn, bool)]
        return TrainingBatch(
            ink,
            np.insert(symbols, after + 1, marks[after]),
            np.insert(starts, after + 1, stops[after] - 3),
            np.insert(stops, after + 1, stops[after] + 3),
        )

    def _degrade(self, ink: NDArray, draws: NDArray, widths: NDArray, rng: np.random.Generator) -> None:
        """Vary each piece's gain, blur, stroke weight and noise in place, by (4, pieces) draws in [-1, 1]."""
        gain, blur, weight, grain = draws
        amounts = np.array(
            [np.exp(0.25 * gain), 0.7 * blur, 0.35 * weight, self.settings.noise * abs(grain)], np.float32
        )
        blurred, shift = cv2.GaussianBlur(ink, (5, 5), 1), rng.integers(NOISE_WIDTH)
        noise = self.noise.take(np.arange(shift, shift + ink.shape[1]), axis=2, mode="wrap")
        degrade(ink, blurred, noise, np.repeat(amounts, widths, axis=1), self.settings.fade)


@cache
def _reject_marks(width: int, raised: float) -> NDArray[np.int8]:
    rng = np.random.default_rng(0)
    draws = (draw_raised_mark if n < raised * REJECT_MARKS else draw_reject_mark for n in range(REJECT_MARKS))
    return np.hstack([packed(draw(width, rng)) for draw in draws])


@cache
def _noise() -> NDArray[np.float32]:
    """Return fine and broad noise of unit variance, (2, HEIGHT, NOISE_WIDTH)."""
    white = np.random.default_rng(0).standard_normal((HEIGHT, NOISE_WIDTH), np.float32)
    fine, broad = (cv2.GaussianBlur(white, (0, 0), sigma) for sigma in (0.9, 3))
    return np.array([fine / fine.std(), broad / broad.std()])


def _merge_spaces(batch: TrainingBatch) -> TrainingBatch:
    """Return the batch with each run of spaces as one wide space."""
    ink, symbols, starts, stops = batch
    kept = np.flatnonzero(np.r_[True, (symbols[1:] != SPACE) | (symbols[:-1] != SPACE)])
    return TrainingBatch(ink, symbols[kept], starts[kept], np.maximum.reduceat(stops, kept))
