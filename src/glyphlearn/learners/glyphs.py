"""The default engine as a scikit-learn classifier."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from glyphlearn._compute.threads import parallel_map
from glyphlearn.datasets.examples import Examples
from glyphlearn.datasets.listing import Listing
from glyphlearn.errors import ImageError
from glyphlearn.glyphs.recogniser import GlyphRecogniser
from glyphlearn.images import inputs
from glyphlearn.images.pixels import as_bytes, black_and_white
from glyphlearn.papers.base import checks
from glyphlearn.papers.base.images import validate_images
from glyphlearn.progress import silent
from glyphlearn.registry import Options


class GlyphClassifier(ClassifierMixin, BaseEstimator):
    """Classify images with the engine behind `glyphlearn.teach`.

    X is an array of images, (n, height, width) or (n, height, width, channels); a list of paths, Pillow
    images or arrays of any sizes; or (n, pixels) rows, as scikit-learn's own data sets have.

    Parameters
    ----------
    image_shape : tuple of int, default=None
        The shape of the image in each flat row. By default it is square or, failing that, one line of pixels.
    random_state : int, RandomState instance or None, default=0
        Draws the descriptors and distortions. An int gives the answers of `teach` with that seed.
    pretrained : str, path or None, default="off"
        As for `teach`: a folder that holds PP-OCRv6, or None to download it. By default it is not used.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> GlyphClassifier().fit(X[:100], y[:100]).predict(X[100:104]).tolist()
    [4, 0, 5, 3]
    """

    def __init__(
        self, image_shape: tuple[int, ...] | None = None, random_state: Any = 0, pretrained: Any = "off"
    ) -> None:
        self.image_shape = image_shape
        self.random_state = random_state
        self.pretrained = pretrained

    def fit(self, X: Any, y: Any) -> Self:
        images = validate_images(self, X, self.image_shape, reset=True)
        classes = checks.numbered(self, y, len(images))
        # Kept, so that an image's answer does not depend on which others come with it.
        self.range_ = black_and_white(images) if isinstance(images, np.ndarray) and images.size else None
        listing = Listing.of(self._as_bytes(images), [f"{number:05}" for number in classes])
        examples = Examples.opened(listing, None, silent)
        seed = self.random_state
        seed = int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1))
        self.recogniser_ = GlyphRecogniser.fit(
            examples, Options(seed=seed, pretrained=self.pretrained), silent
        )
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the (n, classes) probabilities, given that the image shows one of them."""
        check_is_fitted(self)

        def probabilities(batch: inputs.Batch) -> NDArray:
            for origin in batch.origins:
                if origin.error or origin.page:
                    raise origin.error or ImageError("the file has several pages", origin.file)
            return self.recogniser_.probabilities(batch.pictures)

        images = self._as_bytes(validate_images(self, X, self.image_shape, reset=False))
        parts = parallel_map(lambda job: np.vstack([*map(probabilities, job())]), inputs.jobs(images))
        return np.vstack(list(parts))

    def predict(self, X: Any) -> NDArray:
        probabilities = self.predict_proba(X)
        return self.classes_[probabilities.argmax(axis=1)]

    def _as_bytes(self, images: Any) -> Any:
        return as_bytes(images, self.range_) if isinstance(images, np.ndarray) else images

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.classifier_tags.poor_score = True  # on the two-pixel "images" of scikit-learn's checks
        return tags
