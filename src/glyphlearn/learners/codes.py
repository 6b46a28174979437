"""Transformers from images to the default engine's code and to the radial code."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.base import TransformerMixin

from glyphlearn._compute.threads import parallel_map
from glyphlearn.glyphs.encoder import Encoder
from glyphlearn.glyphs.views import VIEWS
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.morphology import clean
from glyphlearn.learners import checks
from glyphlearn.learners.images import ImageEstimator
from glyphlearn.papers.pcnc.active import active
from glyphlearn.papers.radial.code import radial_codes


def sparse_rows(batches: Iterable[NDArray[np.uint64]]) -> csr_matrix:
    """Batches of packed codes as one matrix of ones."""
    codes = np.concatenate(list(batches))
    places, starts = active(codes)
    return csr_matrix((np.ones(len(places), np.float32), places, starts), (len(codes), 64 * codes.shape[1]))


class ImageTransformer(TransformerMixin, ImageEstimator):
    """Images in, float32 out."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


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

    def __init__(
        self, view: str = "ink", *, image_shape: tuple[int, ...] | None = None, random_state: Any = 0
    ) -> None:
        self.view = view
        self.image_shape = image_shape
        self.random_state = random_state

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


class RadialGrid(ImageTransformer):
    """The radial code of Ganesh Murthy and Venkatesh (1998), which a shift or a change of size leaves alone.

    Ink is counted in the cells of a grid that is centred on it and reaches its furthest pixel, and the counts
    are divided by the largest. Column `sector * n_rings + ring` has each cell; sectors run clockwise from
    three o'clock.

    Parameters
    ----------
    n_sectors, n_rings : int, default=12 and 5
    ink : {"auto", "light", "dark"}, default="auto"
        Which side of mid-grey is ink. "auto" takes the ground from the borders of the images in `fit`.
    clean : bool, default=False
        First drop isolated dots and close breaks, by dilating and thinning.
    image_shape : tuple of int, default=None
        The shape of the image in each flat row. By default it is square.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> RadialGrid().fit_transform(load_digits().images[:5]).shape
    (5, 60)
    """

    def __init__(
        self,
        n_sectors: int = 12,
        n_rings: int = 5,
        *,
        ink: str = "auto",
        clean: bool = False,
        image_shape: tuple[int, ...] | None = None,
    ) -> None:
        self.n_sectors = n_sectors
        self.n_rings = n_rings
        self.ink = ink
        self.clean = clean
        self.image_shape = image_shape

    def fit(self, X: Any, y: Any = None) -> Self:
        self.grid_ = checks.whole(self.n_sectors, "n_sectors"), checks.whole(self.n_rings, "n_rings")
        self._ink(X, self.ink, reset=True)
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        return self._coded(X)[0]

    def circles(self, X: Any) -> NDArray:
        """The x, y and radius of each image's grid, in pixels."""
        return self._coded(X)[1]

    def _coded(self, X: Any) -> tuple[NDArray, NDArray]:
        ink = self._ink(X, self.ink, reset=False)
        return radial_codes(clean(ink) if self.clean else ink, *self.grid_)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray:
        return np.array([f"sector{sector}_ring{ring}" for sector, ring in np.ndindex(self.grid_)], object)
