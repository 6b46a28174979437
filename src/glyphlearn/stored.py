"""Named arrays on their way into and out of a model file."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from glyphlearn.errors import ModelError


@dataclass(frozen=True)
class Stored:
    """Named arrays from a file. They reach kernels, which check nothing, so each is checked when taken."""

    arrays: Mapping[str, NDArray]
    prefix: str = ""

    def under(self, name: str) -> "Stored":
        return Stored(self.arrays, f"{self.prefix}{name}/")

    def has(self, name: str) -> bool:
        return self.prefix + name in self.arrays

    def take(
        self, name: str, dtype: type, shape: tuple[int | None, ...], within: tuple[float, float] | None = None
    ) -> NDArray:
        """Return the array, if it has this type and shape (None for any length but 0) and values `within`."""
        self.require(self.has(name), name)
        array = self.arrays[self.prefix + name]
        self.require(array.dtype == dtype and array.ndim == len(shape), name)
        sizes = zip(array.shape, shape, strict=True)
        self.require(all(size > 0 if wanted is None else size == wanted for size, wanted in sizes), name)
        self.require(within is None or within[0] <= array.min() <= array.max() <= within[1], name)
        return np.require(array, requirements=["C", "W"])

    def text(self, name: str) -> str:
        """Return the text that `as_array` stored."""
        return self.take(name, np.uint8, (None,))[:-1].tobytes().decode(errors="replace")

    def require(self, sound: object, name: str) -> None:
        if not sound:
            raise ModelError(f"the model is damaged ({self.prefix}{name} is missing or malformed)")


def as_array(text: str) -> NDArray[np.uint8]:
    """Return a text as UTF-8 with a closing zero, as no stored array is empty."""
    return np.frombuffer(text.encode() + b"\0", np.uint8)


def nested(name: str, arrays: Mapping[str, NDArray]) -> dict[str, NDArray]:
    """Return the arrays renamed so that `Stored.under(name)` finds them."""
    return {f"{name}/{key}": array for key, array in arrays.items()}
