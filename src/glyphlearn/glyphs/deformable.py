"""Deformable matching, for writing that was taught from one or two examples of each class.

So few examples cannot show how a character varies. In a close call, the likeliest classes' examples are each
bent towards the image, and scored by how well they then fit and by how far they had to bend. The bending is
point-set registration with soft correspondences, as in Chui and Rangarajan's robust point matching (2003).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import for_spans
from glyphlearn.glyphs.classifier import Evidence, Validation
from glyphlearn.glyphs.edges import blur_matrix
from glyphlearn.glyphs.near_copies import representatives
from glyphlearn.glyphs.similarity import ranks
from glyphlearn.glyphs.views import VIEWS
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.warp import BENDS, REACH, TERMS, terms
from glyphlearn.stored import Stored

FEW = 2  # examples of a class; from more, the ensemble learns the variation as well as this
MAX_EXAMPLES = 800  # Larger sets are kept quick, as they are in their number of views.
CLOSE_CALL, CANDIDATES = 0.25, 4  # the lead under which it is asked, and the classes that it then compares
POINTS = 64  # on a glyph's ink
DIRECTION, SURROUND = 1.4, 1.7  # weights of a stroke's direction and of where the ink around a point lies
# How far apart partners may lie, in crop units: in each round of bending, and when the fit is measured.
REACHES, FINAL_REACH = (0.25, 0.17, 0.12), 0.15
STIFFNESS = np.array([0.02, 0.02, 0.007] + [0.05] * BENDS, np.float32)  # the cost of each term of a warp
OUTLIER = 0.03  # the affinity under which a point counts as having no partner
BENDING_COST = 30.0  # in fit, for a unit of a warp's cost
KEPT, FIT_SCORE = 0.75, 0.45  # the share of the ensemble's score that stays, and the score of a unit of fit


@dataclass(frozen=True)
class DeformableMatcher:
    """The (classes, FEW) `examples` of each class, and their `points`, (classes, FEW, POINTS, 6)."""

    examples: NDArray
    points: NDArray[np.float32]

    @classmethod
    def fit(
        cls,
        patches: Mapping[str, NDArray],
        classes: NDArray,
        groups: NDArray,
        views: dict[str, float],
        validation: Validation,
    ) -> tuple[Self | None, Validation]:
        """Return a matcher if the ensemble's `views` are those of writing and the examples are few.

        The ensemble's `validation` is returned as the matcher revises it.
        """
        firsts = representatives(groups)
        sizes = np.bincount(classes[firsts])
        writing = "ink" in views and views["ink"] + views.get("upright ink", 0) > 0.5
        if not writing or len(sizes) < 2 or sizes.max() > FEW or len(firsts) > MAX_EXAMPLES:
            return None, validation
        examples = np.empty((len(sizes), sizes.max()), np.int64)
        examples[classes[firsts]] = firsts[:, None]  # A class with fewer repeats its example.
        examples[classes[firsts], ranks(classes[firsts])] = firsts
        points = ink_points(patches["ink"][examples.ravel()])
        self = cls(examples, points.reshape(*examples.shape, POINTS, -1))

        def revised(evidence: Evidence) -> Evidence:
            tried = validation.examples[rows := evidence.close_calls(CLOSE_CALL)]
            return self._revised(
                evidence, rows, patches["ink"][tried], groups[tried, None, None] == groups[examples]
            )

        return self, validation.revised(revised)

    def revise(self, evidence: Evidence, foreground: ForegroundMaps) -> Evidence:
        """Rescore the best classes of the close calls among the images."""
        rows = evidence.close_calls(CLOSE_CALL)
        return (
            self._revised(evidence, rows, VIEWS["ink"].patches(foreground, rows)) if len(rows) else evidence
        )

    def _revised(
        self, evidence: Evidence, rows: NDArray, patches: NDArray, left_out: NDArray | None = None
    ) -> Evidence:
        """`patches` show the `rows`. `left_out`, (rows, classes, examples), are not compared with them."""
        scores = evidence.scores.copy()

        def rescore(span: slice) -> None:
            some = rows[span, None]
            best = np.argsort(-scores[rows[span]], axis=1, kind="stable")[:, :CANDIDATES]
            fits = match(self.points[best], ink_points(patches[span])[:, None, None])
            if left_out is not None:
                fits[left_out[np.arange(span.start, span.stop)[:, None], best]] = -2
            before = scores[some, best]
            after = KEPT * before + FIT_SCORE * fits.max(axis=2)
            # The best score stays, as it says how familiar the image is.
            scores[some, best] = np.maximum(after - after.max(axis=1, keepdims=True) + before[:, :1], -1)

        for_spans(rescore, len(rows), 8)
        return evidence._replace(scores=scores)

    def to_arrays(self) -> dict[str, NDArray]:
        return vars(self).copy()

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray) -> Self:
        examples = stored.take("examples", np.int64, (classes.max() + 1, None), (0, len(classes) - 1))
        stored.require(len(examples) > 1 and examples.shape[1] <= FEW, "examples")
        return cls(examples, stored.take("points", np.float32, (*examples.shape, POINTS, 6), (-100, 100)))


def ink_points(patches: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Return (n, POINTS, 6) points spread evenly over the ink of (n, side, side) patches.

    Each has its x and y in crop units, its stroke's direction as a vector of twice the angle, and the way to
    the ink around it, which tells a stroke's end from its middle.
    """
    count, side, _ = patches.shape
    ink = patches.astype(np.float32)

    def blurred(images: NDArray, sigma: float) -> NDArray:
        return blur_matrix(side, sigma) @ images @ blur_matrix(side, sigma).T

    down, across = np.gradient(blurred(ink, 0.7), axis=(1, 2))
    cos, sin, energy = blurred(np.array([across**2 - down**2, 2 * across * down, across**2 + down**2]), 1.0)
    surround = 3 * SURROUND * np.array(np.gradient(np.log1p(blurred(ink, 3.0)), axis=(1, 2)))
    maps = np.stack([*(DIRECTION * part / (energy + 1e-3) for part in (cos, sin)), *surround], axis=-1)
    totals = patches.reshape(count, -1).cumsum(axis=1, dtype=np.int64)
    places = np.array(
        [np.searchsorted(total, (np.arange(POINTS) + 0.5) / POINTS * total[-1]) for total in totals]
    )
    rows, columns = np.divmod(places, side)
    positions = (np.stack([columns, rows], axis=-1) + 0.5) * 2 * REACH / side - REACH
    return np.concatenate([positions, maps[np.arange(count)[:, None], rows, columns]], axis=-1, dtype="f")


def match(moving: NDArray[np.float32], fixed: NDArray[np.float32]) -> NDArray[np.float32]:
    """Bend each `moving` set of `ink_points` towards its `fixed` one, and return the fit: about 0 at best.

    The sets broadcast against each other. The fit is the mean log affinity to the nearest partner, of the
    set that has the worse one, less the cost of the bending.
    """
    start, target = moving[..., :2], fixed[..., :2]
    basis = terms(start[..., 0], start[..., 1]).T.reshape(*start.shape[:-1], TERMS)
    unlike = _squared_distances(moving[..., 2:], fixed[..., 2:]) / 2

    def affinities(places: NDArray, reach: float) -> NDArray:
        return np.exp(np.maximum(_squared_distances(places, target) * (-0.5 / reach**2) - unlike, -30))

    moved = start
    for reach in REACHES:
        near = affinities(moved, reach)
        # Each point of either set shares one vote among its partners.
        ours, theirs = (near / (near.sum(axis=axis, keepdims=True) + OUTLIER) for axis in (-1, -2))
        votes = (ours + theirs) / (2 * POINTS)
        weights = votes.sum(axis=-1, keepdims=True)
        normal = basis.mT @ (weights * basis) + np.diag(STIFFNESS)
        warp = np.linalg.solve(normal, basis.mT @ (votes @ target - weights * start))
        moved = start + basis @ warp
    near = affinities(moved, FINAL_REACH)
    fit = np.minimum(*(np.log(near.max(axis=axis) + OUTLIER).mean(axis=-1) for axis in (-1, -2)))
    return fit - BENDING_COST * (STIFFNESS[:, None] * warp**2).sum(axis=(-1, -2))


def _squared_distances(first: NDArray, second: NDArray) -> NDArray:
    lengths = [np.square(points).sum(axis=-1, keepdims=True) for points in (first, second)]
    return lengths[0] + lengths[1].mT - 2 * first @ second.mT
