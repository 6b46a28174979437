"""The permutation-coding paper's classifiers, and its code as a transformer."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.base import ClassifierMixin

from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn.images.variations import DISTORTIONS, VOTES
from glyphlearn.papers.base import checks
from glyphlearn.papers.base.images import ImageEstimator, ImageTransformer
from glyphlearn.papers.pcnc import defaults
from glyphlearn.papers.pcnc.active import active
from glyphlearn.papers.pcnc.brightness import LEVELS, SHARED, DescriptorSettings
from glyphlearn.papers.pcnc.lira import LiraCode, OwnWindowLiraCode
from glyphlearn.papers.pcnc.permutation import PermutationEncoder
from glyphlearn.papers.pcnc.reserve import BATCH, BinaryCode, ReservePerceptron, Schedule


def sparse_rows(batches: Iterable[NDArray[np.uint64]]) -> csr_matrix:
    """Join batches of packed codes into one sparse matrix of ones."""
    codes = np.concatenate(list(batches))
    places, starts = active(codes)
    return csr_matrix((np.ones(len(places), np.float32), places, starts), (len(codes), 64 * codes.shape[1]))


def _descriptor_settings(owner: Any, count: int, shape: tuple[int, ...], share: float) -> DescriptorSettings:
    """Check an estimator's parameters. The default window is this `share` of the image's side."""
    window = defaults.window(shape, share) if owner.window is None else owner.window
    return DescriptorSettings(
        count,
        (checks.whole(window, "window"),) * 2,
        checks.whole(owner.n_on, "n_on"),
        checks.whole(owner.n_off, "n_off", 0),
        checks.whole(owner.n_levels, "n_levels", 2, 256),
        None if owner.n_shared is None else checks.whole(owner.n_shared, "n_shared"),
    )


@dataclass(repr=False, eq=False)
class _PermutationParameters:
    n_descriptors: int | None = None
    _: KW_ONLY
    n_bits: int = defaults.BITS
    window: int | None = None
    n_on: int = defaults.ON
    n_off: int = defaults.PCNC_OFF
    n_ones: int = defaults.ONES
    correlation_distance: int | None = None
    binding: int = defaults.BINDING
    points: str = "auto"
    threshold: float | None = None
    n_levels: int = LEVELS
    n_shared: int | None = SHARED
    image_shape: tuple[int, ...] | None = None
    random_state: Any = 0

    def _draw(self, images: NDArray, rng: np.random.Generator) -> PermutationEncoder:
        """Check the parameters, fill in those that depend on the images, and draw the coder."""
        shape = images.shape[1:]
        by, threshold = defaults.points(
            images, checks.choice(self.points, "points", ("auto", "brightness", "gradient"))
        )
        threshold = threshold if self.threshold is None else checks.real(self.threshold, "threshold", 0, 255)
        count, distance = self.n_descriptors, self.correlation_distance
        count = defaults.descriptors(images, by, threshold) if count is None else count
        distance = defaults.correlation_distance(shape) if distance is None else distance
        if (bits := checks.whole(self.n_bits, "n_bits", 64, 2**30)) % 64:
            raise ValueError(f"n_bits must be a multiple of 64, not {bits}")
        return PermutationEncoder.drawn(
            shape,
            _descriptor_settings(self, checks.whole(count, "n_descriptors"), shape, defaults.PCNC_WINDOW),
            rng,
            points=(by, threshold),
            bits=bits,
            ones=checks.whole(self.n_ones, "n_ones", 1, bits),
            distance=checks.whole(distance, "correlation_distance"),
            binding=checks.whole(self.binding, "binding", 0, 63),
        )


class PermutationCode(_PermutationParameters, ImageTransformer):
    """The sparse binary code that `PCNC` learns from, for any classifier. See `PCNC` for the parameters.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> PermutationCode().fit_transform(load_digits().images[:5]).shape
    (5, 128000)
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        self.encoder_ = self._draw(self._images(X, reset=True), checks.generator(self.random_state))
        return self

    def transform(self, X: Any) -> Any:
        """A sparse matrix of ones, (n, n_bits)."""
        images = self._images(X, reset=False)
        return sparse_rows(parallel_map(lambda span: self.encoder_(images[span]), spans(len(images), BATCH)))


@dataclass(repr=False, eq=False, kw_only=True)
class _ReserveClassifier(ClassifierMixin, ImageEstimator):
    """A code, and the reserve perceptron over it."""

    PRESETS: ClassVar[dict[str, dict[str, Any]]]

    reserve: float = defaults.SCHEDULE.reserve
    max_iter: int = defaults.SCHEDULE.cycles
    tol: float = defaults.SCHEDULE.tolerance
    skip_settled: bool = defaults.SCHEDULE.skip_settled
    distortions: str = defaults.DISTORTIONS
    votes: str = "none"

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """With the settings of one of the paper's experiments, as listed in `PRESETS`."""
        return cls(**cls.PRESETS[checks.choice(name, "the preset", cls.PRESETS)] | changes)

    def _draw(self, images: NDArray, rng: np.random.Generator) -> BinaryCode:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        images, rng = self._images(X, reset=True), checks.generator(self.random_state)
        classes = checks.numbered(self, y, len(images))
        schedule = Schedule(
            checks.real(self.reserve, "reserve", 0, 1, "left"),
            checks.whole(self.max_iter, "max_iter"),
            checks.real(self.tol, "tol", 0, 1),
            bool(self.skip_settled),
        )
        transforms = DISTORTIONS[checks.choice(self.distortions, "distortions", DISTORTIONS)]
        self._votes()
        self.encoder_: Any = self._draw(images, rng)
        self.perceptron_ = ReservePerceptron.fit(self.encoder_, images, classes, transforms, schedule, rng)
        self.errors_, self.n_iter_ = list(self.perceptron_.errors), len(self.perceptron_.errors)
        return self

    def _votes(self) -> NDArray:
        return VOTES[checks.choice(self.votes, "votes", VOTES)]

    def _excitations(self, X: Any) -> NDArray:
        images = self._images(X, reset=False)
        return self.perceptron_.excitations(images, self._votes())

    def decision_function(self, X: Any) -> NDArray:
        """Each class's excitation (equation 17) for one active neuron."""
        return checks.decision(self._excitations(X))

    def predict(self, X: Any) -> NDArray:
        excitations = self._excitations(X)
        return self.classes_[excitations.argmax(axis=1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on the two-pixel "images" of scikit-learn's checks
        return tags


@dataclass(repr=False, eq=False)
class PCNC(_PermutationParameters, _ReserveClassifier):
    """The permutation coding neural classifier of Kussul, Baidyk, Wunsch, Makeyev and Martin (2006).

    X holds grey or colour images of one size, in any form that `GlyphClassifier` takes. The paper's
    letters are in brackets. `PCNC.preset("mnist")` has its full size; there are "orl" and "screws" too.

    Parameters
    ----------
    n_descriptors : int, default=None
        (S) By default 512 to 4,096: the more points of interest, the fewer, so that the code stays sparse.
    n_bits : int, default=128000
        (N) The code's length, a multiple of 64.
    window : int, default=None
        (w, h) By default 0.4 of the shorter side, from 5 to 11.
    n_on, n_off : int, default=3 and 6
        (p, n) How many pixels a descriptor needs to be brighter, and darker, than their thresholds.
    n_ones : int, default=16
        (K) Bits that each detection sets.
    correlation_distance : int, default=None
        (Dc) Pixels within which two detections share bits. By default 2/7 of the shorter side.
    binding : int, default=5
        (q) Shifts that thin the code.
    points : {"auto", "brightness", "gradient"}, default="auto"
        What makes a point of interest. "auto" takes brightness for light strokes on black.
    threshold : float, default=None
        (B) By default 127 for brightness and 10 for gradient.
    n_levels : int, default=16
        Levels of brightness that thresholds tell apart. The paper has 256.
    n_shared : int or None, default=32
        Pixels of the window that each 512 descriptors draw their tests from. None, as in the paper, is all.
    reserve : float, default=0.2
        (T_E) The share by which the right class must win in training.
    max_iter : int, default=30
        The most training cycles.
    tol : float, default=0.001
        Stop after a whole cycle with at most this share of errors. The paper has 0.01.
    skip_settled : bool, default=True
        Pass over a sample for some cycles after it wins clearly. The paper does not.
    distortions : {"none", "skews", "shifts", "both"}, default="skews"
        Copies to train on: 6 skews; 16 shifts of up to 2 pixels; or 12 shifts and 4 skews.
    votes : {"none", "skews", "shifts", "both"}, default="none"
        Copies whose excitations are added to an image's when it is read: 2 slight skews, 8 shifts of a pixel,
        or all 10.
    image_shape : tuple of int, default=None
        The shape of the image in each flat row. By default it is square.
    random_state : int, RandomState instance or None, default=0

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    errors_ : list of int
        The training errors of each cycle.
    n_iter_ : int

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> PCNC().fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.85
    True
    """

    PRESETS: ClassVar = {
        "mnist": {
            "n_descriptors": 12_800, "n_bits": 512_000, "window": 11, "correlation_distance": 6,
            "binding": 10, "points": "brightness", "reserve": 0.1, "max_iter": 15, "tol": 0.0,
            "votes": "skews",
        },
        "orl": {
            "n_descriptors": 200, "n_bits": 64_000, "window": 11, "n_on": 2, "n_off": 3,
            "correlation_distance": 24, "points": "gradient", "threshold": 20, "reserve": 0.5, "max_iter": 40,
            "tol": 0.01, "distortions": "shifts",
        },
        "screws": {
            "n_descriptors": 512, "n_bits": 64_000, "window": 15, "n_on": 3, "n_off": 3,
            "correlation_distance": 48, "points": "gradient", "threshold": 20, "reserve": 0.5,
            "distortions": "shifts",
        },
    }  # fmt: skip


@dataclass(repr=False, eq=False)
class LIRA(_ReserveClassifier):
    """The limited receptive area classifier: `PCNC`'s forerunner, whose descriptors stay in one place.

    The presets "mnist" (binary) and "mnist-grey" have the published size. Other parameters are `PCNC`'s.

    Parameters
    ----------
    n_neurons : int, default=64000
        (N) Descriptors. Each 512 share a window, unless `own_windows`.
    own_windows : bool, default=False
        Give each neuron a window of its own, as the paper does. It is slower, and `n_shared` is ignored.
    n_levels : int, default=16
        2 gives the binary LIRA, and more the grey one.
    brightest : int, default=255
        Thresholds lie evenly from 0 up to this brightness; the binary LIRA's is half of it.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> LIRA().fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.85
    True
    """

    PRESETS: ClassVar = {
        "mnist": {
            "n_neurons": 256_000, "window": 10, "n_levels": 2, "brightest": 127, "reserve": 0.1,
            "max_iter": 12, "tol": 0.0, "distortions": "both", "votes": "both",
        },
    }  # fmt: skip
    PRESETS["mnist-grey"] = PRESETS["mnist"] | {"n_levels": 16, "brightest": 51}

    n_neurons: int = defaults.NEURONS
    _: KW_ONLY
    window: int | None = None
    n_on: int = defaults.ON
    n_off: int = defaults.LIRA_OFF
    n_levels: int = LEVELS
    brightest: int = defaults.BRIGHTEST
    own_windows: bool = False
    n_shared: int | None = SHARED
    image_shape: tuple[int, ...] | None = None
    random_state: Any = 0

    def _draw(self, images: NDArray, rng: np.random.Generator) -> BinaryCode:
        settings = _descriptor_settings(
            self, checks.whole(self.n_neurons, "n_neurons"), images.shape[1:], defaults.LIRA_WINDOW
        )
        return (OwnWindowLiraCode if self.own_windows else LiraCode).drawn(
            images.shape[1:], settings, checks.whole(self.brightest, "brightest", 1, 255), rng
        )
