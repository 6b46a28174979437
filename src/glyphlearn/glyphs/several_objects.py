"""Detect pictures that show several objects on a plain background, where one was taught.

A picture is cut along the widest straight gap in its foreground, and each side is classified alone. A glyph
that comes in pieces is left whole: either its class's examples have such gaps, or the pieces are no glyphs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.glyphs.ensemble_weights import subject_prior
from glyphlearn.glyphs.similarity import ranks
from glyphlearn.glyphs.views import VIEWS
from glyphlearn.images.foreground import STRONG_INK, ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.load import Picture
from glyphlearn.stored import Stored

LEAST_SHARE = 0.1  # of the foreground on either side of a gap; less is a speck or a dot
RIM = 40  # a side's length over that of its rim, which is ignored: a frame's edge often shows there
# Gaps are in radii of gyration of the whole foreground.
NARROWEST, APART = 0.1, 0.9  # under the first is a crack in a stroke; over the second, no glyph's own gap
OVER_TAUGHT = 1.5  # how many times wider a gap must be than is usual in the class's examples
KNOWN = 0.7  # the probability of being some taught class, at which a piece is an object of its own
SURE = 0.8  # and at which the whole may be one glyph after all
NEVER = 1e6  # the suspect width where the background is cluttered, so that gaps mean nothing
STRAYS = 5  # so many examples with an unusual gap, and one in fifty, show that clutter comes with any class
SAMPLES = 20  # examples of each class that are measured

_NORMALS = np.array([[1, 0], [0, 1], [1, 1], [1, -1]])  # x and y of the directions across a gap


class Gaps(NamedTuple):
    """Each image's widest gap: its `width`, and its middle line, where normal . (x, y) = `offset`."""

    width: NDArray
    normal: NDArray
    offset: NDArray
    centre: NDArray  # (n, 2): x and y of the foreground inside the rim
    radius: NDArray  # its radius of gyration, in pixels
    size: NDArray  # the log of that over the image's shorter side


def widest_gaps(foreground: ForegroundMaps) -> Gaps:
    found = np.zeros((6, len(foreground)))
    _widest_gaps(foreground.ink, foreground.layout, found)
    width, way, offset, x, y, variance = found
    radius = np.sqrt(variance + 1)
    size = np.log(radius / foreground.layout[:, 1:].min(axis=1))
    return Gaps(width / radius, _NORMALS[way.astype(int)], offset, np.column_stack([x, y]), radius, size)


@dataclass(frozen=True)
class SeveralObjects:
    """For each class, the width from which a gap is `suspect`, and its foreground's usual log `sizes`."""

    suspect: NDArray
    sizes: NDArray

    @classmethod
    def fit(cls, pictures: ImageBatch, classes: NDArray) -> Self:
        count = classes.max() + 1
        suspect, sizes = np.full(count, NEVER), np.zeros(count)
        sample = ForegroundMaps(pictures[:: -(-len(pictures) // 30)])
        if subject_prior(sample, VIEWS["portrait"].patches(sample)).shape_view != "photo":
            chosen = np.flatnonzero(ranks(classes) < SAMPLES)
            measured = (
                widest_gaps(ForegroundMaps(pictures[chosen[span]])) for span in pictures[chosen].batches()
            )
            both = np.hstack([[gaps.width, gaps.size] for gaps in measured])
            widths, sizes = np.transpose(
                [np.median(both[:, classes[chosen] == k], axis=1) for k in range(count)]
            )
            suspect = np.maximum(OVER_TAUGHT * widths, NARROWEST)
            strays = both[0, both[0] > suspect[classes[chosen]]]
            if len(strays) >= max(STRAYS, len(chosen) / 50):
                suspect = np.maximum(suspect, OVER_TAUGHT * np.quantile(strays, 0.9))
        return cls(suspect, sizes)

    def find(
        self,
        foreground: ForegroundMaps,
        guesses: NDArray,
        known: NDArray,
        classify: Callable[[ImageBatch], NDArray],
    ) -> NDArray[np.bool_]:
        """Return which images show several objects.

        `known` is the probability that each whole image is of a taught class. `classify` gives it for others.
        """
        several = np.zeros(len(foreground), bool)
        if self.suspect.min() >= NEVER:
            return several
        gaps = widest_gaps(foreground)
        rows = np.flatnonzero(gaps.width > self.suspect[guesses])
        if not len(rows):
            return several
        halves = ImageBatch.of([half for n in rows.tolist() for half in _halves(foreground, n, gaps)])
        parts, usual = widest_gaps(ForegroundMaps(halves)), self.sizes[guesses[rows]]
        objects = (classify(_framed(halves, parts, np.repeat(usual, 2))).reshape(-1, 2) >= KNOWN).sum(axis=1)
        # The halves of a broken stroke may each pass for a glyph, but only the whole has a glyph's size.
        larger = parts.size.reshape(-1, 2).max(axis=1)
        broken = (known[rows] >= SURE) & (abs(gaps.size[rows] - usual) < abs(larger - usual))
        several[rows] = np.where(gaps.width[rows] > APART, objects > 0, (objects == 2) & ~broken)
        return several

    def to_arrays(self) -> dict[str, NDArray]:
        return vars(self).copy()

    @classmethod
    def from_arrays(cls, stored: Stored, count: int) -> Self:
        return cls(
            stored.take("suspect", np.float64, (count,), (0, NEVER)),
            stored.take("sizes", np.float64, (count,), (-20, 20)),
        )


def _halves(foreground: ForegroundMaps, n: int, gaps: Gaps) -> list[Picture]:
    """Return image `n` twice, with the foreground on one side of its gap, or on the other, painted out."""
    pixels, size = foreground.pictures.picture(n)
    start, height, width = foreground.layout[n]
    inked = foreground.ink[start : start + height * width].reshape(height, width) > 0
    y, x = np.ogrid[:height, :width]
    beyond = gaps.normal[n, 0] * x + gaps.normal[n, 1] * y > gaps.offset[n]
    halves = []
    for side in beyond, ~beyond:
        half = pixels.copy()
        half[side & inked] = np.median(pixels[~inked] if not inked.all() else pixels[side], axis=0)
        halves.append(Picture(half, size))
    return halves


def _framed(pictures: ImageBatch, measured: Gaps, sizes: NDArray) -> ImageBatch:
    """Crop each image about its foreground, as far as it reaches, so that this has the given log size."""
    crops = []
    for n, reach in enumerate(np.maximum(measured.radius / np.exp(sizes) / 2, 2)):
        pixels, (width, _) = pictures.picture(n)
        columns, rows = (slice(max(round(at - reach), 0), round(at + reach) + 1) for at in measured.centre[n])
        crop, zoom = pixels[rows, columns], width / pixels.shape[1]
        crops.append(Picture(crop, (round(zoom * crop.shape[1]), round(zoom * crop.shape[0]))))
    return ImageBatch.of(crops)


@kernel
def _widest_gaps(ink: NDArray, layout: NDArray, found: NDArray) -> None:
    """Find the widest empty run in each image's four projection profiles.

    Write its width, direction and offset, and the foreground's x, y and variance, into `found`, (6, n).
    """
    for n in range(len(layout)):
        start, height, width = layout[n, 0], layout[n, 1], layout[n, 2]
        profiles, total = np.zeros((4, height + width), np.int32), 0
        for y in range(height // RIM, height - height // RIM):
            row = ink[start + y * width :]
            for x in range(width // RIM, width - width // RIM):
                if row[np.uint64(x)] > STRONG_INK:
                    total += 1
                    profiles[0, x] += 1
                    profiles[1, y] += 1
                    profiles[2, x + y] += 1
                    profiles[3, x - y + height] += 1
        for axis in range(2):
            mean = square = 0.0
            for at in range(height + width):
                mean, square = mean + at * profiles[axis, at], square + at * at * profiles[axis, at]
            found[3 + axis, n] = mean / max(total, 1)
            found[5, n] += square / max(total, 1) - found[3 + axis, n] ** 2
        for way in range(4):
            before, last = 0, 0
            for at in range(height + width):
                if profiles[way, at]:
                    gap = (at - last - 1) * (1.0 if way < 2 else 0.5**0.5)
                    if min(before, total - before) >= LEAST_SHARE * total and gap > found[0, n]:
                        found[0, n], found[1, n] = gap, way
                        found[2, n] = (at + last) / 2 - height * (way == 3)
                    before, last = before + profiles[way, at], at
