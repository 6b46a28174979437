"""Cluster unlabelled glyphs by similarity."""

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import AgglomerativeClustering
from sklearn.preprocessing import normalize

from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn.glyphs.codes import cosines
from glyphlearn.glyphs.encoder import Encoder
from glyphlearn.glyphs.ensemble_weights import KINDS, subject_prior
from glyphlearn.glyphs.views import VIEWS
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch

LANDMARKS = 300  # images that all the others are compared with
DIMENSIONS = 48
APART = 0.5  # the cosine distance at which the most unlike two of a group would part it
MAX_GROUP = 12  # as many as can be checked at a glance
AT_ONCE = 2_500  # grouping takes the square of this in time and memory


def embed(pictures: ImageBatch) -> NDArray[np.float32]:
    """Return a unit vector for each image, such that similar images have a dot product near 1.

    This is kernel PCA on landmarks, of the codes in the two views that best suit the subject.
    """
    rng = np.random.default_rng(0)
    landmarks = rng.permutation(len(pictures))[:LANDMARKS]
    foreground = ForegroundMaps(pictures[landmarks])
    prior = subject_prior(foreground, VIEWS["portrait"].patches(foreground))
    weights = list(KINDS.values())[prior.probabilities.argmax()]
    encoders = [
        Encoder.drawn(VIEWS[view], VIEWS[view].patches(foreground), rng)
        for view in sorted(weights, key=lambda view: -weights[view])[:2]
    ]
    marks = [encode(encode.view.patches(foreground)) for encode in encoders]

    def compare(span: slice) -> NDArray:
        part = ForegroundMaps(pictures[span])
        pairs = zip(encoders, marks, strict=True)
        return np.mean([cosines(encode(encode.view.patches(part)), codes) for encode, codes in pairs], axis=0)

    kernel = np.concatenate(list(parallel_map(compare, pictures.batches())))
    kernel -= kernel[landmarks].mean(axis=0)
    kernel -= kernel.mean(axis=1, keepdims=True)
    values, axes = np.linalg.eigh(kernel[landmarks])
    vectors = kernel @ axes[:, -DIMENSIONS:] / np.sqrt(np.maximum(values[-DIMENSIONS:], 1e-3))
    return normalize(vectors).astype(np.float32)


def group(vectors: NDArray) -> list[list[int]]:
    """Cluster the rows of `embed`'s vectors into small groups, each with its most typical row first."""
    return [
        members.tolist()
        for span in spans(len(vectors), AT_ONCE)
        for members in _split(vectors, np.arange(span.start, span.stop), None)
    ]


def _split(vectors: NDArray, rows: NDArray, parts: int | None) -> list[NDArray]:
    """Split rows by complete linkage into `parts` clusters or, with None, at the distance APART."""
    if len(rows) == 1:
        return [rows]
    distances = 1 - vectors[rows] @ vectors[rows].T
    places = AgglomerativeClustering(
        parts, metric="precomputed", linkage="complete", distance_threshold=None if parts else APART
    ).fit_predict(distances)
    groups = []
    for place in range(places.max() + 1):
        members = rows[places == place]
        if len(members) > MAX_GROUP:
            groups += _split(vectors, members, len(members) // MAX_GROUP + 1)
        else:
            groups.append(members[np.argsort(-vectors[members] @ vectors[members].mean(axis=0))])
    return groups
