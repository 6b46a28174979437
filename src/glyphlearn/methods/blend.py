"""How much each view counts, judged from the taught examples."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn.features.views import VIEWS
from glyphlearn.images.ink import Scene
from glyphlearn.methods.logistic import fit_weights, log_likelihood, softmax

# What suits each kind of subject, in log odds for a score of 1. A few examples are enough to choose among
# these, but too few to find eight weights from nothing.
KINDS = {
    "writing": {"ink": 5, "upright ink": 4, "photo": 4, "portrait": 2},
    "photographed glyphs": {"photo": 11, "portrait": 1},
    "faces": {"photo": 3, "portrait": 11, "texture": 5, "grain": 4},
    "objects": {"ink": 1, "portrait": 2, "object": 8, "rings": 4},
    "surfaces": {"texture": 7, "grain": 4},
    "surfaces at any angle": {"texture": 2, "grain": 9},
}
_WEIGHTS = np.array([[kind.get(view, 0.0) for view in VIEWS] for kind in KINDS.values()])

PLAIN = 0.2  # ink on paper has under 0.1 of clutter, and photos over 0.3
SOLID = 0.52  # strokes fill under half of their ellipse of inertia, and silhouettes more
SMALL = 0.12  # a loose object's radius of gyration, in picture sides
LEAST_SHARE = 0.07  # a view that counts for less is not worth its time


def first_impression(scene: Scene) -> NDArray:
    """The chance of each kind, from the look of the pictures alone. With one example a class it is all."""
    area, _, _, xx, yy, xy = scene.figure_moments
    plain = np.median(scene.clutter) < PLAIN
    solid = np.median(area / (4 * np.pi * np.sqrt(xx * yy - xy**2))) > SOLID
    alone = np.median(area / np.maximum(scene.ink_moments.area, 1)) > 0.5
    small = np.median(np.sqrt((xx + yy) / scene.layout[:, 1:].prod(axis=1))) < SMALL
    if solid and alone and small:
        return np.array([0.1, 0.02, 0.02, 0.82, 0.02, 0.02])
    if plain and solid:
        return np.array([0.46, 0.02, 0.02, 0.46, 0.02, 0.02])
    if plain:
        return np.array([0.86, 0.05, 0.02, 0.03, 0.02, 0.02])
    return np.array([0.02, 0.52, 0.34, 0.02, 0.06, 0.04])


def weigh_views(impression: NDArray, scores: NDArray, classes: NDArray) -> dict[str, float]:
    """The views worth keeping and their shares, greatest first.

    `scores`, (n, classes, views), are for examples that were left out; there may be none.
    """
    weights = impression @ _WEIGHTS
    if len(classes):
        support = [log_likelihood(scores @ kind, classes) for kind in _WEIGHTS]
        weights = fit_weights(scores, classes, softmax(support + np.log(impression)) @ _WEIGHTS, spread=1.0)
    weights = np.where(weights >= min(LEAST_SHARE * weights.clip(0).sum(), weights.max()), abs(weights), 0)
    shares = dict(zip(VIEWS, (weights / weights.sum()).tolist(), strict=True))
    return {view: shares[view] for view in sorted(shares, key=lambda view: -shares[view]) if shares[view]}
