"""Choose the ensemble weights of the views, from a prior on the subject and leave-one-out scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import fit_weights, log_likelihood, softmax
from glyphlearn.glyphs.edges import blur_matrix
from glyphlearn.glyphs.views import VIEWS
from glyphlearn.images.foreground import ForegroundMaps

# What suits each kind of subject, in log odds for a score of 1. A few examples are enough to choose among
# these, but too few to find nine weights from nothing.
KINDS: dict[str, dict[str, float]] = {
    "writing": {"ink": 5, "upright ink": 4, "photo": 4, "portrait": 2},
    "photographed glyphs": {"photo": 6, "close photo": 6, "portrait": 0.5},
    "faces": {"photo": 3, "portrait": 11, "texture": 5, "grain": 4},
    "objects": {"ink": 1, "portrait": 2, "object": 8, "rings": 4},
    "surfaces": {"texture": 7, "grain": 4},
    "surfaces at any angle": {"texture": 2, "grain": 9},
}
_WEIGHTS = np.array([[kind.get(view, 0.0) for view in VIEWS] for kind in KINDS.values()])

PLAIN_CLUTTER = 0.2  # ink on paper has under 0.1 of clutter, and photos over 0.3
SOLID = 0.52  # strokes fill under half of their ellipse of inertia, and silhouettes more
SMALL = 0.12  # a loose object's radius of gyration, in image sides
RECTILINEAR = 0.3  # the edges of print and displays are mostly level or upright; those of faces are not
SYMMETRIC = 0.35  # a face correlates with its mirror image by about 0.6, and a surface by 0
LEAST_WEIGHT = 0.07  # a view that counts for less is not worth its time


class SubjectPrior(NamedTuple):
    """What the images look like, without their labels. With one example a class, this alone decides."""

    probabilities: NDArray  # of each kind
    shape_view: str  # one that sees shape alone: "photo" if no foreground can be told from the background


def subject_prior(foreground: ForegroundMaps, portraits: NDArray[np.uint8]) -> SubjectPrior:
    """Guess the kind of subject from image statistics. `portraits` are that view's patches."""
    area, _, _, xx, yy, xy = foreground.largest_object()[1]
    plain = np.median(foreground.clutter) < PLAIN_CLUTTER
    solid = np.median(area / (4 * np.pi * np.sqrt(xx * yy - xy**2))) > SOLID
    alone = np.median(area / np.maximum(foreground.moments.area, 1)) > 0.5
    small = np.median(np.sqrt((xx + yy) / foreground.layout[:, 1:].prod(axis=1))) < SMALL
    if solid and alone and small:
        return SubjectPrior(np.array([0.1, 0.02, 0.02, 0.82, 0.02, 0.02]), "rings")
    if plain and solid:
        return SubjectPrior(np.array([0.46, 0.02, 0.02, 0.46, 0.02, 0.02]), "ink")
    if plain:
        return SubjectPrior(np.array([0.86, 0.05, 0.02, 0.03, 0.02, 0.02]), "ink")
    rectilinear, symmetric = _edge_statistics(portraits)
    if rectilinear > RECTILINEAR and symmetric > SYMMETRIC / 2:
        return SubjectPrior(np.array([0.02, 0.86, 0.06, 0.02, 0.02, 0.02]), "photo")
    if symmetric > SYMMETRIC:
        return SubjectPrior(np.array([0.02, 0.3, 0.62, 0.02, 0.02, 0.02]), "photo")
    return SubjectPrior(np.array([0.02, 0.42, 0.1, 0.02, 0.26, 0.18]), "photo")


def _edge_statistics(patches: NDArray[np.uint8]) -> tuple[float, float]:
    """Return the median axis alignment of edges and the median mirror symmetry, from -1 to 1."""
    rim = patches.shape[1] // 10
    inner = patches[:, rim:-rim, rim:-rim].astype(np.float32)
    fine, broad = blur_matrix(inner.shape[1], 1), blur_matrix(inner.shape[1], 5)
    detail = fine @ inner @ fine.T - broad @ inner @ broad.T
    down, across = np.gradient(detail, axis=(1, 2))
    strength = down**2 + across**2
    rectilinear = (strength * np.cos(4 * np.arctan2(down, across))).sum((1, 2)) / (
        strength.sum((1, 2)) + 1e-6
    )
    symmetric = (detail * detail[:, :, ::-1]).sum((1, 2)) / (np.square(detail).sum((1, 2)) + 1e-6)
    return float(np.median(rectilinear)), float(np.median(symmetric))


def weigh_views(probabilities: NDArray, scores: NDArray, classes: NDArray) -> dict[str, float]:
    """Return the views worth keeping and their weights, which sum to 1, heaviest first.

    `probabilities` is the prior over KINDS. `scores`, (n, classes, views), are leave-one-out scores for the
    true `classes`; n may be 0.
    """
    weights = probabilities @ _WEIGHTS
    if len(classes):
        support = [log_likelihood(scores @ kind, classes) for kind in _WEIGHTS]
        weights = fit_weights(
            scores, classes, softmax(support + np.log(probabilities)) @ _WEIGHTS, spread=1.0
        )
    weights = np.where(weights >= min(LEAST_WEIGHT * weights.clip(0).sum(), weights.max()), abs(weights), 0)
    by_view = dict(zip(VIEWS, (weights / weights.sum()).tolist(), strict=True))
    return {view: by_view[view] for view in sorted(by_view, key=lambda view: -by_view[view]) if by_view[view]}
