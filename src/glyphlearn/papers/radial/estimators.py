"""The radial code, and learning vector quantisation: plain, generalised, and in layers."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from glyphlearn.images.morphology import clean
from glyphlearn.papers.base import checks
from glyphlearn.papers.base.images import ImageTransformer
from glyphlearn.papers.radial.code import RINGS, SECTORS, radial_codes
from glyphlearn.papers.radial.lvq import (
    MAX_LAYERS,
    PLAIN_SCHEDULE,
    PROTOTYPES_PER_CLASS,
    THERMAL_SCHEDULE,
    Cascade,
    LvqSchedule,
)


@dataclass(repr=False, eq=False)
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

    n_sectors: int = SECTORS
    n_rings: int = RINGS
    _: KW_ONLY
    ink: str = "auto"
    clean: bool = False
    image_shape: tuple[int, ...] | None = None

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


class _CascadeClassifier(ClassifierMixin, BaseEstimator):
    def _learn(self, samples: NDArray, classes: NDArray, rng: np.random.Generator) -> Cascade:
        raise NotImplementedError

    def _training(self, rule: str) -> LvqSchedule:
        return LvqSchedule(
            rule,
            checks.whole(self.n_steps, "n_steps"),
            checks.real(self.learning_rate, "learning_rate", 1e-9, 1),
        )

    def fit(self, X: Any, y: Any) -> Self:
        samples = checks.rows(self, X, reset=True)
        classes = checks.numbered(self, y, len(samples))
        self.cascade_ = self._learn(samples, classes, checks.generator(self.random_state))
        layers = self.cascade_.layers
        self.prototypes_ = np.concatenate([layer.prototypes for layer in layers])
        self.prototype_labels_ = self.classes_[np.concatenate([layer.labels for layer in layers])]
        self.n_layers_ = len(layers)
        return self

    def _distances(self, X: Any) -> NDArray:
        samples = checks.rows(self, X, reset=False)
        return self.cascade_.distances(samples)

    def decision_function(self, X: Any) -> NDArray:
        """The squared distance to each class's nearest prototype, negated."""
        return checks.decision(-self._distances(X))

    def predict(self, X: Any) -> NDArray:
        distances = self._distances(X)
        return self.classes_[distances.argmin(axis=1)]


@dataclass(repr=False, eq=False)
class LVQ(_CascadeClassifier):
    """Learning vector quantisation: a few labelled prototypes, of which the nearest names the class.

    Parameters
    ----------
    prototypes_per_class : int, default=5
        A class with fewer samples gets one for each. They start from a few rounds of k-means on their class.
    rule : {"lvq1", "glvq"}, default="lvq1"
        Kohonen's LVQ1 moves the winner towards a sample of its class and away from any other. Sato and
        Yamada's generalised LVQ moves the nearest right and wrong prototypes to widen the relative margin.
    n_steps : int, default=100000
    learning_rate : float, default=0.05
        It falls in a straight line to zero.
    random_state : int, RandomState instance or None, default=0

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    prototypes_ : ndarray of shape (n_prototypes, n_features)
    prototype_labels_ : ndarray of shape (n_prototypes,)

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> LVQ(rule="glvq").fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.9
    True
    """

    prototypes_per_class: int = PROTOTYPES_PER_CLASS
    _: KW_ONLY
    rule: str = PLAIN_SCHEDULE.rule
    n_steps: int = PLAIN_SCHEDULE.steps
    learning_rate: float = PLAIN_SCHEDULE.rate
    random_state: Any = 0

    def _learn(self, samples: NDArray, classes: NDArray, rng: np.random.Generator) -> Cascade:
        each = checks.whole(self.prototypes_per_class, "prototypes_per_class")
        training = self._training(checks.choice(self.rule, "rule", ("lvq1", "glvq")))
        return Cascade.quantise(samples, classes, each, training, rng)


@dataclass(repr=False, eq=False)
class MLVQ(_CascadeClassifier):
    """The multi-step LVQ of Ganesh Murthy and Venkatesh (1998), which finds how many prototypes it needs.

    A layer has one prototype for each class, trained by LVQ1. A prototype answers for what is nearer to it
    than the nearest sample that it wins wrongly; the rest goes to the next layer. Layers are added until
    every training sample is right, or a layer settles none.

    Parameters
    ----------
    max_layers : int, default=50
    n_steps : int, default=100000
        For each layer.
    learning_rate : float, default=0.05
        It falls in a straight line to zero.
    random_state : int, RandomState instance or None, default=0

    Attributes
    ----------
    classes_, prototypes_, prototype_labels_ : as for `LVQ`, over all layers
    n_layers_ : int

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> MLVQ().fit(X[:1000], y[:1000]).score(X[:1000], y[:1000])
    1.0
    """

    _rule: ClassVar[str] = PLAIN_SCHEDULE.rule

    max_layers: int = MAX_LAYERS
    _: KW_ONLY
    n_steps: int = PLAIN_SCHEDULE.steps
    learning_rate: float = PLAIN_SCHEDULE.rate
    random_state: Any = 0

    def _learn(self, samples: NDArray, classes: NDArray, rng: np.random.Generator) -> Cascade:
        most = checks.whole(self.max_layers, "max_layers")
        return Cascade.construct(samples, classes, most, self._training(self._rule), rng)


@dataclass(repr=False, eq=False)
class TLVQ(MLVQ):
    """Thermal `MLVQ`: prototypes move only on errors, and less for gross ones as the temperature falls.

    One layer often suffices. The parameters are those of `MLVQ`, with 300,000 steps and a rate of 0.1.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> TLVQ().fit(X[:1000], y[:1000]).n_layers_
    1
    """

    _rule = THERMAL_SCHEDULE.rule

    _: KW_ONLY
    n_steps: int = THERMAL_SCHEDULE.steps
    learning_rate: float = THERMAL_SCHEDULE.rate
