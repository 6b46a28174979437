"""Endless training text: short runs of the aligned characters, distorted and laid end to end.

Runs give each character new neighbours, and let rare ones come up more often. Among them go made-up marks
that are no character, so that the network has a name for what it was not taught.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.lines.normalise import HEIGHT, LEVELS, RIM, packed
from glyphlearn.text import SPACE

RUNS = 26  # in a tape
MEAN_RUN = 4  # characters
RARITY = 0.6  # a run is built around a character with a chance that falls with this power of its count
JUNK = 0.03  # of the characters
END = 60  # pixels of a line's margins that are used
SCRIBBLES = 400
NOISE_WIDTH = 16_384


class Strength(NamedTuple):
    """How far runs are distorted: in log scale, pixels, slope and units of ink."""

    widen: float
    heighten: float
    lift: float
    shear: float
    grain: float
    fade: float
    points: float  # the share of the gaps between digits that get a decimal point, if one was taught
    labels: float  # the share of gaps that hold small print, such as a unit

    @classmethod
    def between(cls, variety: float) -> "Strength":
        """From 0 for one printed book to 1 for photos of many displays."""
        calm, wild = (0.1, 0.09, 1.1, 0.1, 0.06, 0, 0, 0), (0.25, 0.16, 2.0, 0.15, 0.1, 0.3, 0.35, 0.25)
        return cls(*(low + variety * (high - low) for low, high in zip(calm, wild, strict=True)))


class Tape(NamedTuple):
    """Ink, (HEIGHT, columns), and its symbols with the columns between which each lies."""

    ink: NDArray[np.float32]
    symbols: NDArray
    starts: NDArray
    stops: NDArray


class Composer:
    """Holds all the strips side by side, cut into pieces: a character, a line's margin or a scribble each."""

    def __init__(
        self,
        strips: Sequence[NDArray],
        texts: Sequence[NDArray],
        spans: Sequence[NDArray],
        alphabet: Sequence[str],
        strength: Strength,
        rng: np.random.Generator,
    ) -> None:
        self.strength, self.junk = strength, len(alphabet)
        self.point = alphabet.index(".") if "." in alphabet else 0
        self.digits = np.array([*(character.isdigit() for character in alphabet), False])
        cuts, offset = [], 0
        for strip, span in zip(strips, spans, strict=True):
            inner = np.r_[span[0, 0], (span[:-1, 1] + span[1:, 0]) / 2, span[-1, 1]]
            ends = max(inner[0] - END, 0), min(inner[-1] + END, strip.shape[1])
            cuts.append(offset + np.r_[min(ends[0], inner[0] - 4), inner, max(ends[1], inner[-1] + 4)])
            offset += strip.shape[1]
        self.lefts, self.rights = (
            np.concatenate([c[:-1] for c in cuts]),
            np.concatenate([c[1:] for c in cuts]),
        )
        self.symbols = np.concatenate([np.r_[SPACE, text, SPACE] for text in texts])
        self.lines = np.repeat(np.arange(len(texts)), [len(text) + 2 for text in texts])
        self.bounds = np.searchsorted(self.lines, np.arange(len(texts) + 1))

        self.pitch = max(4, round(np.median((self.rights - self.lefts)[self.symbols != SPACE])))
        self.first_scribble = offset
        self.atlas = np.hstack([*strips, *(packed(_scribble(self.pitch + 4, rng)) for _ in range(SCRIBBLES))])
        white = rng.standard_normal((HEIGHT, NOISE_WIDTH), np.float32)
        fine, broad = (cv2.GaussianBlur(white, (0, 0), sigma) for sigma in (0.9, 3))
        self.noise = np.array([fine / fine.std(), broad / broad.std()])

    def probabilities(self, weights: NDArray) -> NDArray:
        """For `tape`: the running chance of each piece, given each line's weight."""
        weights = weights[self.lines]
        weights = weights / np.maximum(np.bincount(self.symbols, weights), 1)[self.symbols] ** RARITY
        return weights.cumsum() / weights.sum()

    def tape(self, probabilities: NDArray, rng: np.random.Generator) -> Tape:
        around = np.minimum(np.searchsorted(probabilities, rng.random(RUNS), "right"), len(probabilities) - 1)
        lengths, line = rng.geometric(1 / MEAN_RUN, RUNS), self.lines[around]
        first = np.maximum(around - (rng.random(RUNS) * lengths).astype(int), self.bounds[line])
        lengths = np.minimum(lengths, self.bounds[line + 1] - first)
        run = np.repeat(np.arange(RUNS), lengths)
        count = len(run)
        pieces = first[run] + np.arange(count) - (lengths.cumsum() - lengths)[run]
        symbols, lefts, rights = self.symbols[pieces], self.lefts[pieces], self.rights[pieces]

        # Neighbouring runs share most of their size and place, as the characters of a line do.
        shared = (
            rng.uniform(-1, 1, (4, RUNS // 4 + 1))[:, run // 4] + rng.uniform(-1, 1, (4, RUNS))[:, run] / 3
        )
        widen, heighten, lift, shear = shared * np.array(self.strength[:4])[:, None]
        heights = np.exp(heighten)
        junk = (rng.random(count) < JUNK) & (symbols != SPACE)
        scribbled = junk & ((rng.random(count) < 0.7) | (rights - lefts < self.pitch))
        symbols[junk] = self.junk
        heights[junk] *= -1
        lefts[scribbled] = self.first_scribble + (self.pitch + 4) * rng.integers(
            SCRIBBLES, size=scribbled.sum()
        )
        rights[scribbled] = lefts[scribbled] + self.pitch + 4
        stretch = np.exp(widen + rng.uniform(-0.08, 0.08, count) + scribbled * rng.uniform(-0.3, 0.5, count))
        widths = np.maximum(np.rint((rights - lefts) * stretch), 4).astype(np.int64)
        small = (symbols == SPACE) & (rng.random(count) < self.strength.labels)
        lefts[small] = rng.uniform(0, max(self.first_scribble - 3 * widths.max(), 0), small.sum())
        rights[small], heights[small] = lefts[small] + 2.2 * widths[small], rng.uniform(2.8, 4, small.sum())
        lift[small] = heights[small] * rng.uniform(-12, 12, small.sum())
        stops = widths.cumsum()
        starts = stops - widths

        gain, blur, weight, grain = rng.uniform(-1, 1, (4, RUNS))[:, run]
        placing = np.column_stack([lefts, rights, lift + rng.uniform(-0.5, 0.5, count), heights, shear])
        ink = np.empty((HEIGHT, stops[-1]), np.float32)
        _paint(self.atlas, starts, stops, placing, rng.normal(0, 0.4, (2, stops[-1] // 6 + 2)), ink)
        chosen = rng.random(count - 1) < self.strength.points * (self.point > 0)
        pairs = np.flatnonzero(chosen & self.digits[symbols[:-1]] & self.digits[symbols[1:]])
        after = np.array(
            [n for n in pairs if _draw_point(ink[:, starts[n] : stops[n + 1]], widths[n], rng)], int
        )
        wear = np.column_stack(
            [np.exp(0.25 * gain), 0.7 * blur, 0.35 * weight, self.strength.grain * abs(grain)]
        )
        blurred, shift = cv2.GaussianBlur(ink, (5, 5), 1), rng.integers(NOISE_WIDTH)
        noise = self.noise.take(np.arange(shift, shift + stops[-1]), axis=2, mode="wrap")
        _wear(ink, blurred, noise, np.repeat(wear.T.astype(np.float32), widths, axis=1), self.strength.fade)

        symbols = np.insert(symbols, after + 1, self.point)
        starts, stops = (
            np.insert(starts, after + 1, stops[after] - 3),
            np.insert(stops, after + 1, stops[after] + 3),
        )
        kept = np.flatnonzero(np.r_[True, (symbols[1:] != SPACE) | (symbols[:-1] != SPACE)])
        return Tape(ink, symbols[kept], starts[kept], np.maximum.reduceat(stops, kept))


def _scribble(width: int, rng: np.random.Generator) -> NDArray:
    """A few strokes, arcs and blots, of about a character's size."""
    canvas, reach = np.zeros((3 * (HEIGHT + 2 * RIM), 3 * width), np.uint8), rng.uniform(7, 13)
    low, high = (4.5, 3 * (HEIGHT / 2 + RIM - reach)), (3 * width - 4.5, 3 * (HEIGHT / 2 + RIM + reach))
    thickness = int(rng.integers(4, 10))
    for _ in range(rng.integers(2, 5)):
        # Letters have their corners at the edges and the middle more often than elsewhere.
        shares = np.where(rng.random((4, 2)) < 0.7, rng.integers(3, size=(4, 2)) / 2, rng.random((4, 2)))
        points = (low + shares * np.subtract(high, low)).astype(np.int32)
        if (kind := rng.random()) < 0.6:
            cv2.polylines(canvas, [points[: rng.integers(2, 4)]], False, 255, thickness)
        elif kind < 0.9:
            centre, axes = points[:2].mean(axis=0).astype(int), abs(points[0] - points[1]) // 2
            start = rng.uniform(0, 360)
            cv2.ellipse(
                canvas,
                centre.tolist(),
                axes.tolist(),
                0,
                start,
                start + rng.uniform(150, 400),
                255,
                thickness,
            )
        else:
            cv2.fillPoly(canvas, [points], 255)
    return cv2.GaussianBlur(canvas.astype(np.float32) / 240, (0, 0), 1.8)[1::3, 1::3]


def _draw_point(pair: NDArray, between: int, rng: np.random.Generator) -> bool:
    """On displays a point sits at the feet of two digits, where cutting cannot lift it out to be moved.

    Returns whether there was room for it to be seen.
    """
    sides = np.sort(abs(pair[:, 2:] - pair[:, :-2]), axis=1)[:, -4:].mean(axis=1)
    rows = np.maximum(sides - 0.5 * sides.max(), 1e-6).cumsum()
    foot, radius = np.searchsorted(rows, 0.98 * rows[-1]) + rng.uniform(-0.5, 2), rng.uniform(0.7, 1.5)
    y, x = np.ogrid[:HEIGHT, : pair.shape[1]]
    away = np.hypot((y - foot) / rng.uniform(1, 1.3), x + 0.5 - between - rng.uniform(-2, 1.5)) / radius
    point = np.clip(1.5 - away, 0, 1)
    if (pair * point).sum() >= 0.25 * point.sum():
        return False
    np.maximum(pair, rng.uniform(0.4, 1) * point, out=pair)
    return True


@kernel
def _paint(
    atlas: NDArray, starts: NDArray, stops: NDArray, placing: NDArray, wobble: NDArray, out: NDArray
) -> None:
    right, bottom = atlas.shape[1] - 1.01, atlas.shape[0] - 1.01
    for n in range(len(starts)):
        left, step = placing[n, 0], (placing[n, 1] - placing[n, 0]) / (stops[n] - starts[n])
        for x in range(starts[n], stops[n]):
            knot, part = x // 6, x % 6 / 6
            column = (
                left
                + (x - starts[n] + 0.5) * step
                - 0.5
                + wobble[0, knot] * (1 - part)
                + wobble[0, knot + 1] * part
            )
            middle = (
                bottom / 2 + placing[n, 2] + 0.6 * (wobble[1, knot] * (1 - part) + wobble[1, knot + 1] * part)
            )
            for y in range(HEIGHT):
                down = (y - (HEIGHT - 1) / 2) * placing[n, 3]
                u, v = (
                    min(max(column + placing[n, 4] * down, 0.0), right),
                    min(max(middle + down, 0.0), bottom),
                )
                i, j = np.uint64(v), np.uint64(u)
                below, beside = np.uint64(v + 1), np.uint64(u + 1)
                upper = atlas[i, j] + (u - j) * (atlas[i, beside] - atlas[i, j])
                lower = atlas[below, j] + (u - j) * (atlas[below, beside] - atlas[below, j])
                out[y, x] = (upper + (v - i) * (lower - upper)) * (0 < v < bottom) / LEVELS


@kernel
def _wear(ink: NDArray, blurred: NDArray, noise: NDArray, wear: NDArray, fade: float) -> None:
    """Blur or sharpen, thicken or thin, add grain and fade in patches, by each column's amounts."""
    f = np.float32
    for y in range(HEIGHT):
        for x in range(ink.shape[1]):
            soft = wear[0, x] * blurred[y, x]
            value = wear[0, x] * ink[y, x] * (f(1) - wear[1, x]) + wear[1, x] * soft
            weight = wear[2, x] + f(0.14) * noise[1, y, x]
            value = value * (f(1) + abs(weight)) + weight * min(max(f(2) * soft, f(0)), f(1))
            value = min(max(value, f(-0.3)), f(1.2)) + wear[3, x] * noise[0, y, x]
            ink[y, x] = value * (f(1) - f(fade) * min(max(noise[1, HEIGHT - 1 - y, x] - f(0.7), f(0)), f(2)))
