"""The permutation-coding paper's classifiers, and its code as a transformer."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn.images.variations import DISTORTIONS, VOTES
from glyphlearn.learners import checks
from glyphlearn.learners.codes import ImageTransformer, sparse_rows
from glyphlearn.learners.images import ImageEstimator
from glyphlearn.papers.pcnc.brightness import LiraCode, Wiring, points_of_interest, usual_points
from glyphlearn.papers.pcnc.permutation import PermutationEncoder
from glyphlearn.papers.pcnc.reserve import BATCH, Encoder, ReservePerceptron, Schedule

USUAL_BITS = 128_000
USUAL_TESTS = 320_000  # descriptors times points of interest that fill about a twentieth of those bits


def _wiring(owner: Any, count: int, shape: tuple[int, ...], share: float) -> Wiring:
    """The window is by default this share of the image's shorter side, up to the paper's 11 pixels."""
    window = int(np.clip(round(share * min(shape[:2])), 5, 11)) if owner.window is None else owner.window
    return Wiring(
        count,
        (checks.whole(window, "window"),) * 2,
        checks.whole(owner.n_on, "n_on"),
        checks.whole(owner.n_off, "n_off", 0),
        checks.whole(owner.n_levels, "n_levels", 2, 256),
        None if owner.n_shared is None else checks.whole(owner.n_shared, "n_shared"),
    )


def _permutation_encoder(owner: Any, images: NDArray, rng: np.random.Generator) -> PermutationEncoder:
    shape = images.shape[1:]
    by, threshold = usual_points(
        images, checks.choice(owner.points, "points", ("auto", "brightness", "gradient"))
    )
    threshold = threshold if owner.threshold is None else checks.real(owner.threshold, "threshold", 0, 255)
    count, distance = owner.n_descriptors, owner.correlation_distance
    if count is None:
        points = points_of_interest(images[:: -(-len(images) // 100)], by, threshold).sum(axis=(1, 2)).mean()
        count = int(np.clip(round(USUAL_TESTS / max(points, 1) / 512), 1, 8)) * 512
    distance = max(2, round(min(shape[:2]) / 3.5)) if distance is None else distance
    if (bits := checks.whole(owner.n_bits, "n_bits", 64, 2**30)) % 64:
        raise ValueError(f"n_bits must be a multiple of 64, not {bits}")
    return PermutationEncoder.drawn(
        shape,
        _wiring(owner, checks.whole(count, "n_descriptors"), shape, 0.4),
        rng,
        points=(by, threshold),
        bits=bits,
        ones=checks.whole(owner.n_ones, "n_ones", 1, bits),
        distance=checks.whole(distance, "correlation_distance"),
        binding=checks.whole(owner.binding, "binding", 0, 63),
    )


class PermutationCode(ImageTransformer):
    """The sparse binary code that `PCNC` learns from, for any classifier. See `PCNC` for the parameters.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> PermutationCode().fit_transform(load_digits().images[:5]).shape
    (5, 128000)
    """

    def __init__(
        self,
        n_descriptors: int | None = None,
        *,
        n_bits: int = USUAL_BITS,
        window: int | None = None,
        n_on: int = 3,
        n_off: int = 6,
        n_ones: int = 16,
        correlation_distance: int | None = None,
        binding: int = 5,
        points: str = "auto",
        threshold: float | None = None,
        n_levels: int = 16,
        n_shared: int | None = 32,
        image_shape: tuple[int, ...] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_descriptors = n_descriptors
        self.n_bits = n_bits
        self.window = window
        self.n_on = n_on
        self.n_off = n_off
        self.n_ones = n_ones
        self.correlation_distance = correlation_distance
        self.binding = binding
        self.points = points
        self.threshold = threshold
        self.n_levels = n_levels
        self.n_shared = n_shared
        self.image_shape = image_shape
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        self.encoder_ = _permutation_encoder(
            self, self._images(X, reset=True), checks.generator(self.random_state)
        )
        return self

    def transform(self, X: Any) -> Any:
        """A sparse matrix of ones, (n, n_bits)."""
        images = self._images(X, reset=False)
        return sparse_rows(parallel_map(lambda span: self.encoder_(images[span]), spans(len(images), BATCH)))


class _ReserveClassifier(ClassifierMixin, ImageEstimator):
    """A code, and the reserve perceptron over it."""

    PRESETS: ClassVar[dict[str, dict[str, Any]]]

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """With the settings of one of the paper's experiments, as listed in `PRESETS`."""
        return cls(**cls.PRESETS[checks.choice(name, "the preset", cls.PRESETS)] | changes)

    def _draw(self, images: NDArray, rng: np.random.Generator) -> Encoder:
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
        moves = DISTORTIONS[checks.choice(self.distortions, "distortions", DISTORTIONS)]
        self._votes()
        self.encoder_ = self._draw(images, rng)
        self.perceptron_ = ReservePerceptron.fit(self.encoder_, images, classes, moves, schedule, rng)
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


class PCNC(_ReserveClassifier):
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

    encoder_: PermutationEncoder

    def __init__(
        self,
        n_descriptors: int | None = None,
        *,
        n_bits: int = USUAL_BITS,
        window: int | None = None,
        n_on: int = 3,
        n_off: int = 6,
        n_ones: int = 16,
        correlation_distance: int | None = None,
        binding: int = 5,
        points: str = "auto",
        threshold: float | None = None,
        n_levels: int = 16,
        n_shared: int | None = 32,
        reserve: float = 0.2,
        max_iter: int = 30,
        tol: float = 0.001,
        skip_settled: bool = True,
        distortions: str = "skews",
        votes: str = "none",
        image_shape: tuple[int, ...] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_descriptors = n_descriptors
        self.n_bits = n_bits
        self.window = window
        self.n_on = n_on
        self.n_off = n_off
        self.n_ones = n_ones
        self.correlation_distance = correlation_distance
        self.binding = binding
        self.points = points
        self.threshold = threshold
        self.n_levels = n_levels
        self.n_shared = n_shared
        self.reserve = reserve
        self.max_iter = max_iter
        self.tol = tol
        self.skip_settled = skip_settled
        self.distortions = distortions
        self.votes = votes
        self.image_shape = image_shape
        self.random_state = random_state

    def _draw(self, images: NDArray, rng: np.random.Generator) -> Encoder:
        return _permutation_encoder(self, images, rng)


class LIRA(_ReserveClassifier):
    """The limited receptive area classifier: `PCNC`'s forerunner, whose descriptors stay in one place.

    The presets "mnist" (binary) and "mnist-grey" have the published size. Other parameters are `PCNC`'s.

    Parameters
    ----------
    n_neurons : int, default=64000
        (N) Descriptors. Each 512 share a window.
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

    def __init__(
        self,
        n_neurons: int = 64_000,
        *,
        window: int | None = None,
        n_on: int = 3,
        n_off: int = 3,
        n_levels: int = 16,
        brightest: int = 255,
        n_shared: int | None = 32,
        reserve: float = 0.2,
        max_iter: int = 30,
        tol: float = 0.001,
        skip_settled: bool = True,
        distortions: str = "skews",
        votes: str = "none",
        image_shape: tuple[int, ...] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_neurons = n_neurons
        self.window = window
        self.n_on = n_on
        self.n_off = n_off
        self.n_levels = n_levels
        self.brightest = brightest
        self.n_shared = n_shared
        self.reserve = reserve
        self.max_iter = max_iter
        self.tol = tol
        self.skip_settled = skip_settled
        self.distortions = distortions
        self.votes = votes
        self.image_shape = image_shape
        self.random_state = random_state

    def _draw(self, images: NDArray, rng: np.random.Generator) -> Encoder:
        wiring = _wiring(self, checks.whole(self.n_neurons, "n_neurons"), images.shape[1:], 0.36)
        return LiraCode.drawn(
            images.shape[1:], wiring, checks.whole(self.brightest, "brightest", 1, 255), rng
        )
