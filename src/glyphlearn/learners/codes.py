"""The default engine's binary code as a scikit-learn transformer."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix

from glyphlearn._compute.threads import parallel_map
from glyphlearn.glyphs.encoder import Encoder
from glyphlearn.glyphs.views import VIEWS
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.papers.base import checks
from glyphlearn.papers.base.images import ImageTransformer
from glyphlearn.papers.pcnc.estimators import sparse_rows


@dataclass(repr=False, eq=False)
class DescriptorCode(ImageTransformer):
    """The binary code of the default engine: which edge descriptors fire in which parts of an image.

    Parameters
    ----------
    view : str, default="ink"
        How to frame an image: one of the engine's views, such as "ink", "photo", "portrait" or "texture".
    image_shape : tuple of int, default=None
        The shape of the image in each flat row. By default it is square.
    random_state : int, RandomState instance or None, default=0

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> DescriptorCode().fit_transform(load_digits().images[:5]).shape[0]
    5
    """

    view: str = "ink"
    _: KW_ONLY
    image_shape: tuple[int, ...] | None = None
    random_state: Any = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        view, rng = VIEWS[checks.choice(self.view, "view", VIEWS)], checks.generator(self.random_state)
        pictures = self._pictures(X, reset=True)
        self.encoder_ = Encoder.drawn(
            view, view.patches(ForegroundMaps(pictures[rng.permutation(len(pictures))[:256]])), rng
        )
        return self

    def transform(self, X: Any) -> csr_matrix:
        """A sparse matrix of ones."""
        pictures = self._pictures(X, reset=False)
        encoder = self.encoder_
        return sparse_rows(
            parallel_map(
                lambda span: encoder(encoder.view.patches(ForegroundMaps(pictures[span]))), pictures.batches()
            )
        )

    def _pictures(self, X: Any, *, reset: bool) -> ImageBatch:
        images = self._images(X, reset=reset, any_size=True)
        images = images.reshape(*images.shape[:3], -1)
        images = images[..., : 3 if images.shape[3] >= 3 else 1]
        shapes, sizes = (np.tile(row, (len(images), 1)) for row in (images.shape[1:], images.shape[2:0:-1]))
        return ImageBatch.packed(images.ravel(), shapes, sizes)
