"""What every way of recognising offers. Calibration, refusing and saving are written once, above this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.errors import ModelError
from glyphlearn.images.ink import Scene
from glyphlearn.images.pictures import Pictures

LEAD_ODDS = 18.0  # the log odds of being right that calibration expects of a lead of 1 in the scores

Progress = Callable[[str, float], None]  # what is being done, and the share of it that is done


def silent(stage: str, done: float) -> None:
    """Progress that nobody watches."""


class Evidence(NamedTuple):
    """What a method makes of some pictures."""

    scores: NDArray  # (n, classes): about 1 for a picture's own class, and 0 for an unlike one
    likeness: NDArray  # (n,): to the nearest taught example; 1 for a copy, 0 for no more than is usual
    nearest: NDArray  # (n,): that example


class Trial(NamedTuple):
    """How a method does on taught examples, for calibration and the teaching report."""

    examples: NDArray  # which were tried
    unseen: Evidence  # each as if it had not been taught
    untaught: Evidence  # each as if its whole class had not been taught; that class scores -1
    fair: NDArray  # whether each stands for new pictures: it was picked blindly, and left its class examples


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
        """The array, if it has this type and shape (None for any length but 0) and values `within`."""
        self.require(self.has(name), name)
        array = self.arrays[self.prefix + name]
        self.require(array.dtype == dtype and array.ndim == len(shape), name)
        sizes = zip(array.shape, shape, strict=True)
        self.require(all(size > 0 if wanted is None else size == wanted for size, wanted in sizes), name)
        self.require(within is None or within[0] <= array.min() <= array.max() <= within[1], name)
        return np.require(array, requirements=["C", "W"])

    def require(self, sound: object, name: str) -> None:
        if not sound:
            raise ModelError(f"the model is damaged ({self.prefix}{name} is missing or malformed)")


def nested(name: str, arrays: Mapping[str, NDArray]) -> dict[str, NDArray]:
    """The arrays named so that `Stored.under(name)` finds them."""
    return {f"{name}/{key}": array for key, array in arrays.items()}


class Recogniser(Protocol):
    """A fitted way of recognising."""

    version: ClassVar[int]  # raise it when stored arrays would give other answers; old models then reteach

    @classmethod
    def fit(
        cls, pictures: Pictures, classes: NDArray, rng: np.random.Generator, progress: Progress
    ) -> tuple[Self, Trial]:
        """Learn from pictures whose classes are numbered from 0, with none missing."""

    def judge(self, scene: Scene) -> Evidence: ...

    def describe(self) -> str:
        """A line for people on what was chosen while fitting."""

    def to_arrays(self) -> dict[str, NDArray]: ...

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray) -> Self: ...
