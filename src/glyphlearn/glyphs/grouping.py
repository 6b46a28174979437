"""Group glyphs by likeness, before any has a label."""

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import AgglomerativeClustering
from sklearn.preprocessing import normalize

from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn.glyphs.codes import cosines
from glyphlearn.glyphs.encoder import Encoder
from glyphlearn.glyphs.ensemble_weights import KINDS, first_impression
from glyphlearn.glyphs.views import VIEWS
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch

LANDMARKS = 300  # pictures that all the others are compared with
DIMENSIONS = 48
APART = 0.5  # the cosine distance at which the most unlike two of a group would part it
MAX_GROUP = 12  # as many as can be checked at a glance
AT_ONCE = 2_500  # grouping takes the square of this in time and memory


def embed(pictures: ImageBatch) -> NDArray[np.float32]:
    """A unit vector for each picture, such that like pictures have a dot product near 1.

    These are the kernel principal components of the codes, in the two views that suit the pictures' look.
    """
    rng = np.random.default_rng(0)
    landmarks = rng.permutation(len(pictures))[:LANDMARKS]
    scene = ForegroundMaps(pictures[landmarks])
    weights = list(KINDS.values())[
        first_impression(scene, VIEWS["portrait"].patches(scene)).probabilities.argmax()
    ]
    encoders = [
        Encoder.drawn(VIEWS[view], VIEWS[view].patches(scene), rng)
        for view in sorted(weights, key=lambda view: -weights[view])[:2]
    ]
    marks = [encode(encode.view.patches(scene)) for encode in encoders]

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
    """The rows of `embed`'s vectors in groups of look-alikes, each with its most typical first."""
    return [
        members.tolist()
        for span in spans(len(vectors), AT_ONCE)
        for members in _split(vectors, np.arange(span.start, span.stop), None)
    ]


def _split(vectors: NDArray, rows: NDArray, parts: int | None) -> list[NDArray]:
    """Into so many parts or, with None, into as many as are unlike."""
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
