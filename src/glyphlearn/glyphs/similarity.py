"""Find classes that share a shape."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn.glyphs.codes import cosines, length
from glyphlearn.glyphs.encoder import Encoder
from glyphlearn.glyphs.views import View
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch

SAME_SHAPE = 0.885  # the cosine of two classes: a font's o and O are over it, and its O and Q under
UNLIKE = 0.8  # under this they differ, however much each varies


def ranks(classes: NDArray) -> NDArray:
    """Return, for each example, how many of its class come before it."""
    order = np.argsort(classes, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return places


def same_shapes(view: View, pictures: ImageBatch, classes: NDArray, rng: np.random.Generator) -> NDArray:
    """Return the (n, 2) pairs of classes that are as similar in this view as a class is to itself."""
    count = classes.max() + 1
    chosen = np.flatnonzero(ranks(classes) < max(1, min(3, 300 // count)))
    chosen = chosen[np.argsort(classes[chosen], kind="stable")]
    labels, sample = classes[chosen], pictures[chosen]
    patches = np.concatenate(
        list(parallel_map(lambda span: view.patches(ForegroundMaps(sample[span])), sample.batches()))
    )
    codes = Encoder.drawn(view, patches, rng)(patches)
    lengths, starts = length(codes), np.searchsorted(labels, np.arange(count))

    def to_classes(span: slice) -> NDArray:
        near = cosines(codes[span], codes, lengths)
        np.fill_diagonal(near[:, span], 0)
        return np.maximum.reduceat(near, starts, axis=1)

    near = np.concatenate(list(parallel_map(to_classes, spans(len(chosen), 256))))
    near = np.add.reduceat(near, starts) / np.bincount(labels)[:, None].astype(np.float32)
    own = near.diagonal()
    enough = np.where(own > 0, np.clip(own - 0.02, UNLIKE, SAME_SHAPE), SAME_SHAPE)
    alike = near > enough[:, None]
    return np.argwhere(np.triu(alike & alike.T, 1))
