"""The growing neural gas, and Clary's classifier of drawings."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from glyphlearn.papers.base import checks
from glyphlearn.papers.base.images import ImageEstimator
from glyphlearn.papers.base.quantiser import Quantiser
from glyphlearn.papers.gng.drawings import LabelGases, LabelSettings, ink_points
from glyphlearn.papers.gng.gas import MAX_NODES, Gas, GasSettings
from glyphlearn.papers.prototypes import nearest, presentations

NODE_LIMIT = 20_000  # the ages of the edges are a square table
GAS, LABEL = GasSettings(), LabelSettings()  # the defaults


@dataclass(repr=False, eq=False)
class GrowingNeuralGas(Quantiser):
    """Fritzke's growing neural gas: a graph of nodes that grows to follow the shape of the data.

    Parameters
    ----------
    max_nodes : int, default=40
    n_steps : int, default=None
        Samples shown in `fit`. By default 2.5 times as many as it takes to grow `max_nodes`.
    winner_rate, neighbor_rate : float, default=0.05 and 0.0006
        (eps_b, eps_n) How far the nearest node and those joined to it move towards a sample.
    max_age : int, default=100
        (a_max) An edge goes once its node has won this often without it.
    interval : int, default=200
        (lambda) Steps between new nodes.
    split_decay, decay : float, default=0.5 and 0.9995
        (alpha, d) What multiplies the errors of a new node's parents, and every error at each step.
    utility : float, default=None
        (k) If given, remove the least useful node when the greatest error is over k times its utility.
        That lets the gas follow data that move; 3 is usual.
    random_state : int, RandomState instance or None, default=0

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_nodes, n_features)
    edges_ : ndarray of shape (n_edges, 2)
    labels_ : ndarray of shape (n_samples,)
        Each training sample's nearest node.

    Examples
    --------
    >>> import numpy as np
    >>> angles = np.linspace(0, 2 * np.pi, 500)
    >>> gas = GrowingNeuralGas(12).fit(np.c_[np.cos(angles), np.sin(angles)])
    >>> len(gas.cluster_centers_), len(gas.edges_)
    (12, 12)
    """

    max_nodes: int = MAX_NODES
    _: KW_ONLY
    n_steps: int | None = None
    winner_rate: float = GAS.winner_rate
    neighbor_rate: float = GAS.neighbour_rate
    max_age: int = GAS.max_age
    interval: int = GAS.interval
    split_decay: float = GAS.split_decay
    decay: float = GAS.decay
    utility: float | None = None
    random_state: Any = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        samples, growth = checks.rows(self, X, reset=True), self._growth()
        self._start(samples)
        steps = 5 * self.max_nodes * growth.interval // 2 if self.n_steps is None else self.n_steps
        return self._advance(samples, checks.whole(steps, "n_steps"), growth)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Show each sample once."""
        samples, growth = checks.rows(self, X, reset=not hasattr(self, "gas_")), self._growth()
        if not hasattr(self, "gas_"):
            self._start(samples)
        return self._advance(samples, len(samples), growth)

    def _start(self, samples: NDArray) -> None:
        most = checks.whole(self.max_nodes, "max_nodes", 2, NODE_LIMIT)
        self._rng = checks.generator(self.random_state)
        self.gas_ = Gas(samples[self._rng.integers(len(samples), size=2)], most)

    def _growth(self) -> GasSettings:
        return GasSettings(
            checks.real(self.winner_rate, "winner_rate", 0, 1),
            checks.real(self.neighbor_rate, "neighbor_rate", 0, 1),
            checks.whole(self.max_age, "max_age", 1, 2**30),
            checks.whole(self.interval, "interval"),
            checks.real(self.split_decay, "split_decay", 0, 1),
            checks.real(self.decay, "decay", 0, 1),
            checks.real(self.utility or 0, "utility"),
        )

    def _advance(self, samples: NDArray, steps: int, growth: GasSettings) -> Self:
        for order in presentations(len(samples), steps, 2**16, self._rng):
            self.gas_.learn(samples, order, growth)
        self.cluster_centers_, self.edges_ = self.gas_.nodes, self.gas_.edges
        self.labels_ = nearest(samples, self.cluster_centers_)[0]
        return self


@dataclass(repr=False, eq=False)
class GNGClassifier(ClassifierMixin, ImageEstimator):
    """Clary's classifier: a growing neural gas over the positions of each label's ink.

    X holds drawings, in any form that `GlyphClassifier` takes. The defaults are the paper's; `n_styles` and
    `affine` are the next steps that it proposes.

    Parameters
    ----------
    max_nodes : int, default=40
    n_steps : int, default=20000
        Pixels shown to each network.
    two_way : bool, default=False
        A drawing's distance to a network is the mean squared distance from its ink to the nearest node.
        This adds that from the nodes to the nearest ink, so that an F does not fit an E.
    n_styles : int, default=1
        The most networks for a label.
    novelty : float, default=1.5
        A drawing starts a new style if it fits this many times worse than its label's median.
    affine : bool, default=False
        Take out each drawing's position, size and slant.
    ink : {"auto", "light", "dark"}, default="auto"
        Which side of mid-grey is ink. "auto" takes the ground from the borders of the images in `fit`.
    image_shape : tuple of int, default=None
        The shape of the image in each flat row. By default it is square.
    random_state : int, RandomState instance or None, default=0

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    networks_ : list of (nodes, edges)
        Nodes are x and y, with the image's longer side as 1.
    network_labels_ : ndarray of shape (n_networks,)

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> len(GNGClassifier().fit(X[:100], y[:100]).networks_)
    10
    """

    max_nodes: int = MAX_NODES
    _: KW_ONLY
    n_steps: int = LABEL.steps
    two_way: bool = False
    n_styles: int = LABEL.styles
    novelty: float = LABEL.novelty
    affine: bool = False
    ink: str = "auto"
    image_shape: tuple[int, ...] | None = None
    random_state: Any = 0

    def fit(self, X: Any, y: Any) -> Self:
        drawings = self._points(X, reset=True)
        classes = checks.numbered(self, y, len(drawings))
        settings = LabelSettings(
            checks.whole(self.max_nodes, "max_nodes", 2, NODE_LIMIT),
            checks.whole(self.n_steps, "n_steps"),
            checks.whole(self.n_styles, "n_styles"),
            checks.real(self.novelty, "novelty"),
        )
        rng = checks.generator(self.random_state)
        self.drawings_ = LabelGases.fit(drawings, classes, settings, bool(self.two_way), rng)
        self.networks_, self.network_labels_ = self.drawings_.networks, self.classes_[self.drawings_.labels]
        return self

    def points(self, X: Any) -> list[NDArray]:
        """The positions of each drawing's ink, as the networks see them."""
        return self._points(X, reset=False)

    def _points(self, X: Any, *, reset: bool) -> list[NDArray]:
        return [ink_points(ink, bool(self.affine)) for ink in self._ink(X, self.ink, reset=reset)]

    def decision_function(self, X: Any) -> NDArray:
        """The distance to each label's nearest network, negated."""
        drawings = self.points(X)
        return checks.decision(-self.drawings_.distances(drawings))

    def predict(self, X: Any) -> NDArray:
        drawings = self.points(X)
        return self.classes_[self.drawings_.distances(drawings).argmin(axis=1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on the two-pixel "images" of scikit-learn's checks
        return tags
