"""The protocol of a glyph classifier. Calibration, rejection and saving are written once, on top of it."""

from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.progress import Progress
from glyphlearn.stored import Stored

MARGIN_ODDS = 18.0  # the log odds of being right that calibration expects of a margin of 1 in the scores


class Evidence(NamedTuple):
    """A classifier's uncalibrated output for n images."""

    scores: NDArray  # (n, classes): about 1 for an image's own class, and 0 for an unlike one
    similarity: NDArray  # (n,): similarity to the nearest taught example; 1 for a copy, 0 for the average
    nearest: NDArray  # (n,): that example


class Validation(NamedTuple):
    """Validation predictions on the taught examples, for calibration and the teaching report."""

    examples: NDArray  # which were tried
    leave_one_out: Evidence  # each as if it had not been taught
    leave_class_out: Evidence  # each as if its whole class had not been taught; that class scores -1
    fair: NDArray  # whether each is an unbiased test: picked at random, with other groups left in its class


class Classifier(Protocol):
    """A fitted glyph classifier."""

    version: ClassVar[int]  # raise it when stored arrays would give other answers; old models then reteach

    @classmethod
    def fit(
        cls,
        pictures: ImageBatch,
        classes: NDArray,
        groups: NDArray,
        rng: np.random.Generator,
        progress: Progress,
    ) -> tuple[Self, Validation]:
        """Fit to images whose classes are numbered from 0, with none missing, and validate the fit.

        Near copies share a number in `groups`. They are left out together, and only one of them is tried.
        """

    def score(self, foreground: ForegroundMaps) -> Evidence: ...

    def describe(self) -> str:
        """Say in one line, for the teaching report, what was chosen while fitting."""

    def to_arrays(self) -> dict[str, NDArray]: ...

    @classmethod
    def from_arrays(cls, stored: Stored, classes: NDArray) -> Self: ...
