"""Checks on what the estimators are given. Kernels check nothing, so all of it is checked here."""

import warnings
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state, check_scalar, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

LARGEST = 1e15  # squared distances are float32


def whole(value: Any, name: str, least: int = 1, most: int | None = None) -> int:
    """Return a parameter as an int, or raise an error that names it."""
    return int(check_scalar(value, name, Integral, min_val=least, max_val=most))


def real(value: Any, name: str, least: float = 0, most: float = 1e30, closed: str = "both") -> float:
    """Return a parameter as a float within the bounds; `closed` says which of them are allowed."""
    if np.isnan(check_scalar(value, name, Real, min_val=least, max_val=most, include_boundaries=closed)):
        raise ValueError(f"{name} must be a number, not NaN")
    return float(value)


def choice(value: Any, name: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def pair(value: Any, name: str) -> tuple[Any, Any]:
    if np.shape(value) != (2,):
        raise ValueError(f"{name} must be a pair of numbers, not {value!r}")
    return value[0], value[1]


def generator(random_state: Any) -> np.random.Generator:
    """Return a NumPy generator for any `random_state` that scikit-learn allows."""
    if not isinstance(random_state, Integral | np.random.Generator):
        random_state = check_random_state(random_state).randint(2**31 - 1)
    return np.random.default_rng(random_state)


def rows(estimator: Any, samples: Any, *, reset: bool) -> NDArray[np.float32]:
    """Validate X, and return it as writable C-contiguous float32 rows."""
    if not reset:
        check_is_fitted(estimator)
    with np.errstate(over="ignore"):  # reported as infinity
        samples = validate_data(estimator, samples, reset=reset, dtype=np.float32, order="C")
    if max(samples.max(), -samples.min()) > LARGEST:
        raise ValueError(f"X has values beyond {LARGEST:g}; scale it first")
    return np.require(samples, requirements=["C", "W"])


def targets(estimator: Any, y: Any, count: int) -> NDArray:
    """Validate y as one class label for each of `count` samples."""
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None")
    y = column_or_1d(y, warn=True)
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise ValueError("Input y contains NaN or infinity")
    with warnings.catch_warnings():  # one example of each class is no sign of a regression target here
        warnings.filterwarnings("ignore", "The number of unique classes")
        check_classification_targets(y)
    if len(y) != count:
        raise ValueError(f"X has {count} samples but y has {len(y)}")
    return y


def numbered(estimator: Any, y: Any, count: int) -> NDArray[np.int64]:
    """Set `classes_`, and return each sample's index in it."""
    estimator.classes_, classes = np.unique(targets(estimator, y, count), return_inverse=True)
    return classes.astype(np.int64)


def decision(scores: NDArray) -> NDArray:
    """Shape (n, classes) scores for `decision_function`: for two classes, the second's margin."""
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores
