"""Local anomaly detection: one flawed place refuses an image that looks right as a whole.

Each patch is compared with the taught patches at about its place. Leaving out one example at a time shows how
far a sound image departs from the others, and whether a class is consistent enough to be inspected at all.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import sigmoid
from glyphlearn._compute.threads import parallel_map
from glyphlearn.glyphs.calibration import MIN_CONFIDENCE
from glyphlearn.glyphs.edges import blur_matrix
from glyphlearn.glyphs.local_detail import CHANNELS, GRID, departures, describe, padded
from glyphlearn.glyphs.similarity import ranks
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.stored import Stored, nested

SMALLEST = 64  # pixels a side: a smaller image has no detail that the whole-image views miss
FEWEST, MOST, MOST_IN_ALL = 3, 32, 512  # reference images of a class, and of a model; each costs time to read
PROBES = 3  # classes that are tried first, so that a set of ordinary glyphs costs little
# These two are for a model of one label, and for one of several, whose first job is to read.
CONSISTENT = 0.4, 0.16  # the median worst departure up to which a class is inspected; faces have 0.3
MARGIN = 1.25, 1.75  # of the limit over that median, where the left-out examples do not ask for more
LEAST_LIMIT = 0.21  # what noise, compression and a slight move can cause, though no example shows them
SHARED = 4.0  # a place's tolerance is its own mean departure, plus this many times the whole image's
STEEPNESS = 6.0  # log odds of a flaw, for a unit of log departure
ELSEWHERE = 0.5  # an image that departs in this share of its detail is placed or drawn otherwise, not flawed

# The rim counts for less, as a small move of the camera brings new things into it.
_INSET = np.minimum(np.arange(GRID), np.arange(GRID)[::-1])
_RIM = np.minimum(0.5 + np.minimum.outer(_INSET, _INSET) / 5, 1)


@dataclass(frozen=True)
class Standard:
    """One class's `references`, (n, CHANNELS, GRID, GRID), and the greatest sound departure at each place."""

    references: NDArray[np.uint8]
    limits: NDArray

    @classmethod
    def fit(cls, pictures: ImageBatch, groups: NDArray, alone: bool) -> Self | None:
        """Calibrate on left-out groups of near copies. Return None if they vary too much."""
        features = np.array([describe(pictures.picture(n).pixels) for n in range(len(pictures))])
        references = padded(features[:, 0])
        if len(np.unique(groups)) == 1:  # a fixed camera: its frames are all the variation that is known
            groups = np.arange(len(groups))
        tried = np.unique(groups, return_index=True)[1]

        def left_out(n: int) -> NDArray:
            return departures(padded(features[n]), references[groups != groups[n]])

        maps = np.array(list(parallel_map(left_out, tried.tolist())))
        if np.median((maps * _RIM).max(axis=(1, 2))) > CONSISTENT[not alone]:
            return None
        others = (maps.sum(axis=0) - maps) / (len(maps) - 1)
        worst = (maps / _tolerance(others)).max(axis=(1, 2))
        level = max(MARGIN[not alone] * np.median(worst), np.quantile(worst, 0.9)) * (1 + 0.5 / len(maps))
        limits = np.maximum(level * _tolerance(maps.mean(axis=0)), LEAST_LIMIT / _RIM)
        return cls(features[:, 0], limits)

    @cached_property
    def _padded(self) -> NDArray[np.float32]:
        return padded(self.references)

    def departure(self, pixels: NDArray[np.uint8]) -> NDArray:
        """Return the (GRID, GRID) departures of an image, in units of the limit."""
        return departures(padded(describe(pixels)), self._padded) / self.limits

    def is_local(self, departure: NDArray) -> bool:
        """Return whether most of the references' detail is found in the image."""
        detail = self.references.mean(axis=0)[: CHANNELS // 2].sum(axis=0) ** 2
        return bool(detail[departure > 1].sum() <= ELSEWHERE * detail.sum())


def _tolerance(usual: NDArray) -> NDArray:
    """Turn (..., GRID, GRID) mean departures into each place's tolerance, on any scale."""
    blur = blur_matrix(GRID, 1.5)
    return (blur @ usual @ blur.T + SHARED * usual.mean(axis=(-2, -1), keepdims=True) + 1e-3) / _RIM


class Findings(NamedTuple):
    """The probability that each of n images is free of flaws, and the departures of those inspected."""

    sound: NDArray
    departures: dict[int, NDArray]


@dataclass(frozen=True)
class Inspection:
    """The `standards` of the classes that are inspected. `alone` says that the model has one label."""

    standards: dict[int, Standard]
    alone: bool

    @classmethod
    def fit(cls, pictures: ImageBatch, classes: NDArray, groups: NDArray, real: list[int]) -> Self:
        """Fit a standard to each of the `real` classes whose examples are large, many and consistent."""
        alone, room = len(real) == 1, min(MOST, MOST_IN_ALL // len(real))
        # The latest example of each group comes first, so that corrections count and copies do not crowd in.
        order = len(classes) - 1 - np.argsort(ranks(groups[::-1]), kind="stable")
        order = order[pictures.layout[order, 1:3].min(axis=1) >= SMALLEST]
        chosen = {label: order[classes[order] == label][:room] for label in real if room >= FEWEST}
        # Frames of one scene say nothing of how a glyph varies, so among several labels they count as one.
        labels = [
            label for label, rows in chosen.items() if len(set(rows if alone else groups[rows])) >= FEWEST
        ]

        def fitted(some: list[int]) -> dict[int, Standard]:
            fits = parallel_map(lambda k: Standard.fit(pictures[chosen[k]], groups[chosen[k]], alone), some)
            return {label: standard for label, standard in zip(some, fits, strict=True) if standard}

        probed = labels[:: max(-(-len(labels) // PROBES), 1)]
        standards = fitted(probed)
        if 2 * len(standards) < len(probed):
            return cls({}, alone)
        return cls(standards | fitted([label for label in labels if label not in probed]), alone)

    def inspect(self, pictures: ImageBatch, guesses: NDArray) -> Findings:
        """Hold each image to the standard of its guessed class, if that has one."""
        findings = Findings(np.ones(len(pictures)), {})
        for n in np.flatnonzero(np.isin(guesses, list(self.standards))).tolist():
            standard = self.standards[guesses[n]]
            departure = standard.departure(pictures.picture(n).pixels)
            # A model of several labels also reads glyphs that lie elsewhere in the frame, or at another size.
            if self.alone or standard.is_local(departure):
                odds = np.log(MIN_CONFIDENCE / (1 - MIN_CONFIDENCE)) - STEEPNESS * np.log(
                    departure.max() + 1e-6
                )
                findings.sound[n], findings.departures[n] = sigmoid(odds), departure
        return findings

    def to_arrays(self) -> dict[str, NDArray]:
        arrays: dict[str, NDArray] = {}
        for label, standard in self.standards.items():
            arrays |= nested(str(label), {"references": standard.references, "limits": standard.limits})
        return arrays

    @classmethod
    def from_arrays(cls, stored: Stored, real: list[int]) -> Self:
        standards = {
            label: Standard(
                part.take("references", np.uint8, (None, CHANNELS, GRID, GRID)),
                part.take("limits", np.float64, (GRID, GRID), (1e-3, 1e6)),
            )
            for label in real
            if (part := stored.under(str(label))).has("references") or part.has("limits")
        }
        return cls(standards, len(real) == 1)
