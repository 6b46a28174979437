"""Images in the forms that scikit-learn's users pass as X."""

import math
import os
from typing import Any

import numpy as np
from PIL import Image
from sklearn.utils.validation import validate_data


def is_image_list(samples: Any) -> bool:
    """Whether X lists paths, Pillow images or arrays of their own sizes, rather than being one array."""
    if getattr(samples, "ndim", 1) != 1 or not hasattr(samples, "__iter__"):
        return False
    first = next(iter(samples), None)
    return isinstance(first, str | os.PathLike | Image.Image) or getattr(first, "ndim", 0) > 1


def validate_images(estimator: Any, samples: Any, shape: tuple[int, ...] | None, *, reset: bool) -> Any:
    """X as a list of images, or as an array of them. Flat rows get `shape`, or are taken to be square."""
    if is_image_list(samples):
        return list(samples)
    if np.ndim(samples) > 2 if isinstance(samples, np.ndarray | list | tuple) else False:
        return np.asarray(samples)
    rows = validate_data(estimator, samples, reset=reset)
    side = math.isqrt(rows.shape[1])
    shape = shape or ((side, side) if side * side == rows.shape[1] else (1, rows.shape[1]))
    if math.prod(shape) != rows.shape[1]:
        raise ValueError(f"image_shape {shape} does not fit rows of {rows.shape[1]} values")
    return rows.reshape(len(rows), *shape)
