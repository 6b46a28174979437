"""What every way of recognising offers. Calibration, refusing and saving are written once, above this."""

from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.progress import Progress
from glyphlearn.stored import Stored

LEAD_ODDS = 18.0  # the log odds of being right that calibration expects of a lead of 1 in the scores


class Evidence(NamedTuple):
    """What a method makes of some pictures."""

    scores: NDArray  # (n, classes): about 1 for a picture's own class, and 0 for an unlike one
    likeness: NDArray  # (n,): to the nearest taught example; 1 for a copy, 0 for no more than is usual
    nearest: NDArray  # (n,): that example


class Validation(NamedTuple):
    """How a method does on taught examples, for calibration and the teaching report."""

    examples: NDArray  # which were tried
    leave_one_out: Evidence  # each as if it had not been taught
    leave_class_out: Evidence  # each as if its whole class had not been taught; that class scores -1
    fair: NDArray  # whether each stands for new pictures: it was picked blindly, and left its class examples


class Classifier(Protocol):
    """A fitted way of recognising."""

    version: ClassVar[int]  # raise it when stored arrays would give other answers; old models then reteach

    @classmethod
    def fit(
        cls, pictures: ImageBatch, classes: NDArray, rng: np.random.Generator, progress: Progress
    ) -> tuple[Self, Validation]:
        """Learn from pictures whose classes are numbered from 0, with none missing."""

    def judge(self, scene: ForegroundMaps) -> Evidence: ...

    def describe(self) -> str:
        """A line for people on what was chosen while fitting."""

    def to_arrays(self) -> dict[str, NDArray]: ...

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray) -> Self: ...
