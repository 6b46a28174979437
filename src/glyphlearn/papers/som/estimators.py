"""The self-organising map, and a classifier made by labelling its units."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from glyphlearn.papers.base import checks
from glyphlearn.papers.base.quantiser import Quantiser
from glyphlearn.papers.prototypes import nearest
from glyphlearn.papers.som import kohonen as som


@dataclass(repr=False, eq=False)
class _MapParameters:
    shape: tuple[int, int] = (10, 10)
    _: KW_ONLY
    topology: str = "rectangular"
    toroidal: bool = False
    neighborhood: str = "gaussian"
    sigma: float | tuple[float, float] | None = None
    learning_rate: float | tuple[float, float] = som.LEARNING_RATE
    algorithm: str = "online"
    n_steps: int | None = None
    n_epochs: int | None = None
    init: Any = "pca"
    random_state: Any = 0


class SOM(_MapParameters, Quantiser):
    """Kohonen's self-organising map: units on a grid, whose neighbours come to stand for like samples.

    Parameters
    ----------
    shape : (rows, columns), default=(10, 10)
    topology : {"rectangular", "hexagonal"}, default="rectangular"
    toroidal : bool, default=False
        Join opposite edges. A hexagonal torus needs an even number of rows.
    neighborhood : {"gaussian", "mexican_hat", "bubble", "triangle"}, default="gaussian"
        How units follow the winner, by their distance on the map. Batch training ignores the hat's brim.
    sigma : float or (first, last), default=None
        The neighbourhood's width, falling geometrically. By default from an eighth of the longer side (at
        least 1.5) to 0.2, which fits the samples closely; end at 1 or more for a smoother map.
    learning_rate : float or (first, last), default=(0.8, 0.02)
        Of online training, falling in a straight line.
    algorithm : {"online", "batch"}, default="online"
    n_steps : int, default=None
        Samples shown in online training: by default 50 for each unit, and at least 10,000.
    n_epochs : int, default=None
        Passes over the samples: by default 20 in batch training. In online training it overrides `n_steps`.
    init : {"pca", "random"} or array of shape (rows * columns, n_features), default="pca"
        Start on the plane of the two principal axes, on random samples, or on the given units.
    random_state : int, RandomState instance or None, default=0

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (rows * columns, n_features)
        The units, row by row, so that unit `k` lies at `divmod(k, columns)`.
    positions_ : ndarray of shape (rows * columns, 2)
        Each unit's x and y on the map.
    labels_ : ndarray of shape (n_samples,)
        Each training sample's unit.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, _ = load_digits(return_X_y=True)
    >>> SOM(shape=(8, 12)).fit(X).cluster_centers_.shape
    (96, 64)
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        samples = checks.rows(self, X, reset=True)
        self._start(samples)
        epochs = None if self.n_epochs is None else checks.whole(self.n_epochs, "n_epochs")
        if self.algorithm == "batch":
            som.train_batch(
                self.cluster_centers_, self.lattice_, samples, self._annealing(), epochs or som.BATCH_EPOCHS
            )
            self.n_steps_ = self._planned()
        else:
            steps = epochs * len(samples) if epochs else self._planned()
            self._advance(samples, steps, steps)
        self.labels_ = nearest(samples, self.cluster_centers_)[0]
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Show each sample once, online. Sigma and the rate fall over `n_steps` in all, and then stay."""
        samples = checks.rows(self, X, reset=not hasattr(self, "n_steps_"))
        if not hasattr(self, "n_steps_"):
            self._start(samples)
        self.cluster_centers_ = self.cluster_centers_.copy()
        self._advance(samples, len(samples), self._planned())
        self.labels_ = nearest(samples, self.cluster_centers_)[0]
        return self

    def topographic_error(self, X: Any) -> float:
        """The share of samples whose two nearest units do not touch; diagonal neighbours do."""
        samples = checks.rows(self, X, reset=False)
        return som.topographic_error(self.cluster_centers_, self.lattice_, samples)

    def hits(self, X: Any) -> NDArray[np.int64]:
        """How many samples each unit wins, (rows, columns)."""
        return np.bincount(self.predict(X), minlength=len(self.cluster_centers_)).reshape(self.lattice_.shape)

    def u_matrix(self) -> NDArray:
        """Each unit's mean distance to those that it touches, (rows, columns)."""
        check_is_fitted(self)
        return som.u_matrix(self.cluster_centers_, self.lattice_).reshape(self.lattice_.shape)

    def _start(self, samples: NDArray) -> None:
        rows, columns = (checks.whole(size, "shape") for size in checks.pair(self.shape, "shape"))
        hexagonal = checks.choice(self.topology, "topology", ("rectangular", "hexagonal")) == "hexagonal"
        checks.choice(self.algorithm, "algorithm", ("online", "batch"))
        if hexagonal and self.toroidal and rows % 2:
            raise ValueError(f"a hexagonal torus needs an even number of rows, not {rows}")
        lattice = som.MapLattice((rows, columns), hexagonal, bool(self.toroidal))
        rng = checks.generator(self.random_state)
        if not isinstance(self.init, str):
            units, wanted = np.array(self.init, np.float32, order="C"), (rows * columns, samples.shape[1])
            if units.shape != wanted or not (abs(units) <= checks.LARGEST).all():
                raise ValueError(f"init must be finite and of shape {wanted}, not {units.shape}")
        elif checks.choice(self.init, "init", ("pca", "random")) == "pca":
            units = som.pca_init(samples, lattice)
        else:
            units = samples[np.resize(rng.permutation(len(samples)), rows * columns)]
        self.lattice_, self.positions_, self._rng = lattice, lattice.positions, rng
        self.cluster_centers_, self.n_steps_ = units, 0

    def _planned(self) -> int:
        usual = som.default_steps(len(self.cluster_centers_))
        return checks.whole(usual if self.n_steps is None else self.n_steps, "n_steps")

    def _annealing(self) -> som.Annealing:
        def ends(value: Any, name: str, most: float) -> tuple[float, float]:
            first, last = checks.pair((value, value) if np.isscalar(value) else value, name)
            return checks.real(first, name, 1e-9, most), checks.real(last, name, 1e-9, most)

        kind = checks.choice(self.neighborhood, "neighborhood", som.NEIGHBOURHOODS)
        sigma = som.default_annealing(self.lattice_).sigma if self.sigma is None else self.sigma
        return som.Annealing(kind, ends(sigma, "sigma", 1e9), ends(self.learning_rate, "learning_rate", 1))

    def _advance(self, samples: NDArray, count: int, total: int) -> None:
        steps = range(self.n_steps_, self.n_steps_ + count)
        som.train_online(
            self.cluster_centers_, self.lattice_, samples, self._annealing(), steps, total, self._rng
        )
        self.n_steps_ += count


@dataclass(repr=False, eq=False)
class SOMClassifier(ClassifierMixin, _MapParameters, BaseEstimator):
    """A `SOM` whose units are labelled after training. A sample gets the label of its nearest unit.

    Parameters
    ----------
    labeling : {"hits", "votes", "distance"}, default="hits"
        "hits" is the commonest class among the samples that the unit wins, and errs least. "votes" is Ganesh
        Murthy and Venkatesh's way (1998): in each of 100 rounds one sample of each class is drawn, and each
        unit votes for the nearest. "distance" is Clary's: the class whose samples are nearest on average.

    The other parameters are those of `SOM`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    som_ : SOM
    unit_labels_ : ndarray of shape (rows, columns)

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> SOMClassifier().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.85
    True
    """

    _: KW_ONLY
    labeling: str = "hits"

    def fit(self, X: Any, y: Any) -> Self:
        samples = checks.rows(self, X, reset=True)
        classes, parameters = checks.numbered(self, y, len(samples)), self.get_params()
        way = checks.choice(parameters.pop("labeling"), "labeling", ("hits", "votes", "distance"))
        self.som_ = SOM(**parameters).fit(samples)
        units = self.som_.cluster_centers_
        if way == "votes":
            labels = som.label_by_votes(units, samples, classes, checks.generator(self.random_state))
        else:
            labels = (som.label_by_hits if way == "hits" else som.label_by_distance)(units, samples, classes)
        self.unit_labels_ = self.classes_[labels].reshape(self.som_.lattice_.shape)
        return self

    def predict(self, X: Any) -> NDArray:
        samples = checks.rows(self, X, reset=False)
        return self.unit_labels_.ravel()[self.som_.predict(samples)]
