"""Images in the forms that scikit-learn's users pass as X."""

import math
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from glyphlearn.images.load import load_pages
from glyphlearn.images.pixels import as_bytes
from glyphlearn.papers.base.checks import choice


def is_image_list(samples: Any) -> bool:
    """Whether X lists paths, Pillow images or arrays of their own sizes, rather than being one array."""
    if getattr(samples, "ndim", 1) != 1 or not hasattr(samples, "__iter__"):
        return False
    first = next(iter(samples), None)
    return isinstance(first, str | os.PathLike | Image.Image) or getattr(first, "ndim", 0) > 1


def validate_images(estimator: Any, samples: Any, shape: tuple[int, ...] | None, *, reset: bool) -> Any:
    """Return X as a list or an array of images. Flat rows get `shape`, or are taken to be square."""
    if is_image_list(samples):
        return list(samples)
    if np.ndim(samples) > 2 if isinstance(samples, np.ndarray | list | tuple) else False:
        return np.asarray(samples)
    rows = validate_data(estimator, samples, reset=reset)
    return rows.reshape(len(rows), *flat_shape(rows.shape[1], shape))


def flat_shape(size: int, shape: tuple[int, ...] | None) -> tuple[int, ...]:
    """Return the shape of the image in a row of `size` values: as given, or square, or one line of pixels."""
    side = math.isqrt(size)
    shape = shape or ((side, side) if side * side == size else (1, size))
    if math.prod(shape) != size:
        raise ValueError(f"image_shape {shape} does not fit rows of {size} values")
    return shape


class ImageEstimator(BaseEstimator):
    """An estimator of the papers, which takes its images as they are, without framing them.

    Bytes are used unchanged. Other numbers, and bytes that never pass mid-grey, are stretched so that the
    range seen in `fit` is 0 to 255. Images in a list are resized to the first one that `fit` saw.
    """

    image_shape: tuple[int, ...] | None

    def _images(self, samples: Any, *, reset: bool, any_size: bool = False) -> NDArray[np.uint8]:
        """Validate X, and return it as (n, height, width) or (n, height, width, channels) bytes."""
        if not reset:
            check_is_fitted(self)
        images = validate_images(self, samples, self.image_shape, reset=reset)
        if isinstance(images, list):
            images = _stacked(images, None if reset else self.image_shape_)
        if not images.size or images.ndim > 4 or images.dtype.kind not in "biuf":
            raise ValueError(f"X must hold images, not {images.dtype} of shape {images.shape}")
        if reset:
            self.image_shape_: tuple[int, ...] = images.shape[1:]
            low, high = float(images.min()), float(images.max())
            self.dim_bytes_ = images.dtype == np.uint8 and 0 < high < 128
            if images.dtype == np.uint8 and not self.dim_bytes_:
                low, high = 0, 255
            self.range_ = (low, high) if low < high else (min(low, 0), max(high, 1))
        elif images.shape[1:] != self.image_shape_ and not any_size:
            raise ValueError(f"the images have shape {images.shape[1:]}, but fit saw {self.image_shape_}")
        images = images.astype(np.float32) if self.dim_bytes_ else images
        return np.require(as_bytes(images, self.range_), requirements=["C", "W"])

    def pixels(self, X: Any) -> NDArray[np.uint8]:
        """The images as the fitted estimator takes them, in bytes."""
        return self._images(X, reset=False, any_size=True)

    def _ink(self, samples: Any, tone: str, *, reset: bool, any_size: bool = True) -> NDArray[np.bool_]:
        """Binarise X. Ink is the "light" or the "dark" pixels, or with "auto" those unlike the borders."""
        images = self._images(samples, reset=reset, any_size=any_size)
        light = (images[..., :3].mean(axis=3, dtype=np.float32) if images.ndim == 4 else images) > 127
        if reset:
            border = np.concatenate([light[:, [0, -1]], light[:, :, [0, -1]]], axis=None)
            seen = "dark" if border.mean() > 0.5 else "light"
            self.ink_ = seen if choice(tone, "ink", ("auto", "light", "dark")) == "auto" else tone
        return light if self.ink_ == "light" else ~light

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class ImageTransformer(TransformerMixin, ImageEstimator):
    """A transformer from images to float32 features."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _stacked(images: list, shape: tuple[int, ...] | None) -> NDArray:
    """Load a list of images into one array, resized to `shape` or to the first."""
    if all(
        isinstance(image, np.ndarray) and image.shape == (shape or np.shape(images[0])) for image in images
    ):
        return np.stack(images)
    pictures = [next(load_pages(image)).pixels for image in images]
    shape = shape or (*pictures[0].shape[:2], 3)[: max(picture.ndim for picture in pictures)]
    mode = "RGB" if shape[2:] == (3,) else "L"
    size = shape[1], shape[0]
    return np.stack([np.array(Image.fromarray(picture).convert(mode).resize(size)) for picture in pictures])
