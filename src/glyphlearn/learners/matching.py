"""The ART paper's recogniser of printed characters."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from glyphlearn.images.morphology import median
from glyphlearn.learners import checks
from glyphlearn.learners.images import ImageEstimator
from glyphlearn.papers.art.matcher import Matcher, pack


class Matches(NamedTuple):
    """For each image: its best template's label and number, how they compare, and what finding it cost."""

    label: NDArray
    accepted: NDArray[np.bool_]
    template: NDArray[np.int64]
    ratio: NDArray  # the share of the template's ink that the image has
    coverage: NDArray  # the share of the image's ink that the template has
    comparisons: NDArray[np.int64]


class ARTMatcher(ClassifierMixin, ImageEstimator):
    """Juneja and Gill's recogniser: find an image's ART class, and then the best template in that class.

    Every training image is a template. Images are compared pixel by pixel, so they must have one size and
    position. `predict` always names a class; `match` also says whether to accept it.

    Parameters
    ----------
    vigilance : float, default=1
        Of the ART network that sorts the templates. The paper's 1 gives nearly each a class of its own;
        less gives fewer classes to search.
    n_components : int, default=None
        Sort by this many eigenvector features, with Fuzzy ART, rather than by the pixels, with ART1.
    two_stage : bool, default=True
        False compares an image with every template.
    median_filter : bool, default=True
        Pass images and templates through a 3x3 median filter. It erases strokes one pixel wide, so images
        under 20 pixels a side are left alone.
    min_ratio : float, default=0.75
        The least matching ratio (equation 1) to accept.
    min_coverage : float, default=0.5
        The least share of the image's ink that the template must explain (equation 2). Without it a solid
        block matches every letter.
    ink : {"auto", "light", "dark"}, default="auto"
        Which side of mid-grey is ink. "auto" takes the ground from the borders of the images in `fit`.
    image_shape : tuple of int, default=None
        The shape of the image in each flat row. By default it is square.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    template_labels_ : ndarray of shape (n_templates,)
    n_categories_ : int

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> matches = ARTMatcher().fit(X[:1000], y[:1000]).match([X[1000], [16] * 64])
    >>> matches.accepted.tolist()
    [True, False]
    """

    def __init__(
        self,
        vigilance: float = 1.0,
        *,
        n_components: int | None = None,
        two_stage: bool = True,
        median_filter: bool = True,
        min_ratio: float = 0.75,
        min_coverage: float = 0.5,
        ink: str = "auto",
        image_shape: tuple[int, ...] | None = None,
    ) -> None:
        self.vigilance = vigilance
        self.n_components = n_components
        self.two_stage = two_stage
        self.median_filter = median_filter
        self.min_ratio = min_ratio
        self.min_coverage = min_coverage
        self.ink = ink
        self.image_shape = image_shape

    def fit(self, X: Any, y: Any) -> Self:
        ink = self._filtered(X, reset=True)
        classes = checks.numbered(self, y, len(ink))
        components = None if self.n_components is None else checks.whole(self.n_components, "n_components")
        self.matcher_ = Matcher.fit(ink, checks.real(self.vigilance, "vigilance", 0, 1), components)
        self.template_labels_, self.n_categories_ = self.classes_[classes], len(self.matcher_.starts) - 1
        return self

    def match(self, X: Any) -> Matches:
        ink = self._filtered(X, reset=False)
        found = self.matcher_.match(ink, bool(self.two_stage))
        accepted = found.ratio >= checks.real(self.min_ratio, "min_ratio", 0, 1)
        accepted &= found.coverage >= checks.real(self.min_coverage, "min_coverage", 0, 1)
        return Matches(self.template_labels_[found.template], accepted, *found)

    def predict(self, X: Any) -> NDArray:
        return self.match(X).label

    def matching_ratios(self, X: Any) -> NDArray[np.float32]:
        """The share of each template's ink that each image has, (n, n_templates)."""
        images = pack(self._filtered(X, reset=False))
        return self.matcher_.templates.compare(images).ratio

    def _filtered(self, X: Any, *, reset: bool) -> NDArray[np.bool_]:
        ink = self._ink(X, self.ink, reset=reset, any_size=False)
        return median(ink.view(np.uint8)) > 0 if self.median_filter else ink

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on the two-pixel "images" of scikit-learn's checks
        return tags
