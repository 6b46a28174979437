"""The ART networks, which add a category when none fits a sample, and the paper's recogniser of print."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin
from sklearn.utils.multiclass import unique_labels

from glyphlearn.images.morphology import median
from glyphlearn.papers.art.matcher import VIGILANCE, Matcher, pack
from glyphlearn.papers.art.network import ArtSettings, Categories, complement_coded
from glyphlearn.papers.base import checks
from glyphlearn.papers.base.images import ImageEstimator


class _ArtEstimator(BaseEstimator):
    """Subclasses say how samples become inputs from 0 to 1."""

    def _resonance(self) -> ArtSettings:
        raise NotImplementedError

    def _inputs(self, samples: NDArray) -> NDArray:
        raise NotImplementedError

    def _prepare(self, samples: NDArray, first: bool) -> None:
        """Take in what the samples show of the data's range."""
        raise NotImplementedError

    def _learn(self, samples: NDArray, first: bool, classes: NDArray | None = None) -> NDArray:
        resonance = self._resonance()
        self._prepare(samples, first)
        inputs = self._inputs(samples)
        if first:
            self.categories_ = Categories(inputs.shape[1])
        found = self.categories_.learn(inputs, resonance, classes)
        self.weights_ = self.categories_.weights
        return found

    def _choose(self, X: Any) -> NDArray:
        inputs = self._inputs(checks.rows(self, X, reset=False))
        return self.categories_.choose(inputs, self._resonance().choice)


class _Clusterer(ClusterMixin, _ArtEstimator):
    def fit(self, X: Any, y: Any = None) -> Self:
        self.labels_ = self._learn(checks.rows(self, X, reset=True), first=True)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn more samples. Categories keep their numbers."""
        first = not hasattr(self, "categories_")
        self.labels_ = self._learn(checks.rows(self, X, reset=first), first)
        return self

    def predict(self, X: Any) -> NDArray[np.int64]:
        """Each sample's category of greatest choice. Nothing is learnt."""
        return self._choose(X)


@dataclass(repr=False, eq=False)
class ART1(_Clusterer):
    """Carpenter and Grossberg's ART1, for binary patterns. A category is what all its members have in common.

    Parameters
    ----------
    vigilance : float, default=0.5
        (rho) The share of a pattern's ones that a category must have to take it.
    L : float, default=2
        Over 1. The larger, the more a large category is preferred to a small one that fits exactly.
    threshold : float, default=None
        Values over this are ones. By default it is the middle of the range of the first samples.

    Attributes
    ----------
    weights_ : ndarray of shape (n_categories, n_features)
    labels_ : ndarray of shape (n_samples,)
        The category that learnt each of the latest samples.

    Examples
    --------
    >>> ART1(vigilance=0.6).fit_predict([[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1]]).tolist()
    [0, 0, 1]
    """

    vigilance: float = 0.5
    _: KW_ONLY
    L: float = 2
    threshold: float | None = None

    def _resonance(self) -> ArtSettings:
        return ArtSettings(
            checks.real(self.vigilance, "vigilance", 0, 1), checks.real(self.L, "L", 1, closed="right") - 1
        )

    def _prepare(self, samples: NDArray, first: bool) -> None:
        if first:
            low, high = float(samples.min()), float(samples.max())
            middle = (low + high) / 2 if low < high else high / 2
            self.threshold_ = checks.real(
                middle if self.threshold is None else self.threshold, "threshold", -1e30
            )

    def _inputs(self, samples: NDArray) -> NDArray:
        return samples > self.threshold_


class _Fuzzy(_ArtEstimator):
    def _resonance(self) -> ArtSettings:
        return ArtSettings(
            checks.real(self.vigilance, "vigilance", 0, 1),
            checks.real(self.choice, "choice", closed="right"),
            checks.real(self.learning_rate, "learning_rate", 0, 1, "right"),
        )

    def _prepare(self, samples: NDArray, first: bool) -> None:
        low, high = samples.min(axis=0), samples.max(axis=0)
        if first and self.bounds is not None:
            if len(self.bounds) != 2:
                raise ValueError(f"bounds must be (low, high), not {self.bounds!r}")
            low, high = (np.broadcast_to(np.asarray(end, np.float32), low.shape) for end in self.bounds)
            if not ((low <= high) & (abs(low) + abs(high) <= checks.LARGEST)).all():
                raise ValueError(f"bounds must be finite and rising, not {self.bounds!r}")
        elif self.bounds is not None:
            return
        elif first and low.min() >= 0 and high.max() <= 1:
            low, high = np.zeros_like(low), np.ones_like(high)
        elif not first:
            low, high = np.minimum(low, self.low_), np.maximum(high, self.high_)
            if (low < self.low_).any() or (high > self.high_).any():
                self._rescale(low, high)
        self.low_: NDArray = low
        self.high_: NDArray = high

    def _rescale(self, low: NDArray, high: NDArray) -> None:
        """A category is a box, so it keeps its place among the samples when the range widens."""
        lower, upper = np.hsplit(self.categories_.weights, 2)
        corners = (self.low_ + share * (self.high_ - self.low_) for share in (lower, 1 - upper))
        self.categories_.weights = np.minimum(*(complement_coded(corner, low, high) for corner in corners))

    def _inputs(self, samples: NDArray) -> NDArray:
        return complement_coded(samples, self.low_, self.high_)


@dataclass(repr=False, eq=False)
class FuzzyART(_Fuzzy, _Clusterer):
    """Carpenter, Grossberg and Rosen's Fuzzy ART. A category is a box that grows round its members.

    Samples need no preparing: they are scaled and complement-coded here.

    Parameters
    ----------
    vigilance : float, default=0.75
        (rho) A box's mean side, as a share of the range, stays under 1 - vigilance.
    choice : float, default=0.001
        (alpha)
    learning_rate : float, default=1
        (beta)
    bounds : (low, high), default=None
        The range, as numbers or for each feature. By default it is 0 to 1 if the first samples lie in that,
        or else each feature's own; `partial_fit` widens it as needed. Values beyond it count as on its edge.

    Attributes
    ----------
    weights_ : ndarray of shape (n_categories, 2 * n_features)
    low_, high_ : ndarray of shape (n_features,)
    labels_ : ndarray of shape (n_samples,)
        The category that learnt each of the latest samples.

    Examples
    --------
    >>> FuzzyART().fit_predict([[10, 200], [11, 210], [50, 900]]).tolist()
    [0, 0, 1]
    """

    vigilance: float = 0.75
    _: KW_ONLY
    choice: float = 0.001
    learning_rate: float = 1.0
    bounds: Any = None


@dataclass(repr=False, eq=False)
class FuzzyARTMAP(ClassifierMixin, _Fuzzy):
    """Simplified Fuzzy ARTMAP: `FuzzyART` whose categories have labels.

    When the category that fits a sample has another label, vigilance rises to that match plus `epsilon`,
    and the search goes on.

    Parameters
    ----------
    epsilon : float, default=-0.0001
        Above zero (MT+), each repeat of a sample that contradicts another adds a category. Below (MT-),
        it does not.

    The other parameters are those of `FuzzyART`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    weights_ : ndarray of shape (n_categories, 2 * n_features)
    category_labels_ : ndarray of shape (n_categories,)

    Examples
    --------
    >>> network = FuzzyARTMAP().fit([[10, 200], [50, 900]], ["low", "high"])
    >>> network.partial_fit([[90, 100]], ["new"]).predict([[12, 190], [95, 80]]).tolist()
    ['low', 'new']
    """

    vigilance: float = 0.75
    _: KW_ONLY
    choice: float = 0.001
    learning_rate: float = 1.0
    epsilon: float = -1e-4
    bounds: Any = None

    def _resonance(self) -> ArtSettings:
        return super()._resonance()._replace(tracking=checks.real(self.epsilon, "epsilon", -1, 1))

    def fit(self, X: Any, y: Any) -> Self:
        return self._teach(X, y, None, first=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn more samples. New classes may come at any time, so `classes` is never needed."""
        return self._teach(X, y, classes, first=not hasattr(self, "categories_"))

    def _teach(self, X: Any, y: Any, classes: Any, first: bool) -> Self:
        samples = checks.rows(self, X, reset=first)
        y = checks.targets(self, y, len(samples))
        self._resonance()
        known = unique_labels(y, *([] if first else [self.classes_]), *([] if classes is None else [classes]))
        if not first:
            self.categories_.labels = np.searchsorted(known, self.category_labels_).astype(np.int64)
        self._learn(samples, first, np.searchsorted(known, y))
        self.classes_: NDArray = known
        self.category_labels_: NDArray = known[self.categories_.labels]
        return self

    def predict(self, X: Any) -> NDArray:
        chosen = self._choose(X)
        return self.category_labels_[chosen]


class Matches(NamedTuple):
    """For each image: its best template's label and number, how they compare, and what finding it cost."""

    label: NDArray
    accepted: NDArray[np.bool_]
    template: NDArray[np.int64]
    ratio: NDArray  # the share of the template's ink that the image has
    coverage: NDArray  # the share of the image's ink that the template has
    comparisons: NDArray[np.int64]


@dataclass(repr=False, eq=False)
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
        False compares an image with every template. Of over 10,000 classes of ART1, the first stage tries
        only the 10,000 likeliest.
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

    vigilance: float = VIGILANCE
    _: KW_ONLY
    n_components: int | None = None
    two_stage: bool = True
    median_filter: bool = True
    min_ratio: float = 0.75
    min_coverage: float = 0.5
    ink: str = "auto"
    image_shape: tuple[int, ...] | None = None

    def fit(self, X: Any, y: Any) -> Self:
        ink = self._filtered(X, reset=True)
        classes = checks.numbered(self, y, len(ink))
        components = None if self.n_components is None else checks.whole(self.n_components, "n_components")
        self.matcher_ = Matcher.fit(ink, checks.real(self.vigilance, "vigilance", 0, 1), components)
        self.template_labels_, self.n_categories_ = self.classes_[classes], self.matcher_.count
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
