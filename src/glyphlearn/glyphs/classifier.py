"""The protocol of a glyph classifier. Calibration, rejection and saving are written once, on top of it."""

from collections.abc import Callable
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
    similarity: NDArray  # (n,): to the nearest taught example: 1 for a copy, 0 for the average, or less
    nearest: NDArray  # (n,): that example

    def of(self, rows: NDArray) -> "Evidence":
        """Return a copy of the evidence for some of the images."""
        return Evidence(*(part[rows] for part in self))

    def close_calls(self, margin: float) -> NDArray:
        """Return the images whose best class, of two or more, leads by less than `margin`."""
        second, first = np.partition(self.scores, -2, axis=1)[:, -2:].T
        return np.flatnonzero(first - second < margin)

    def blended(self, rows: NDArray, other: "Evidence", weight: float) -> "Evidence":
        """Return the weighted mean with `other`, which is evidence for just these rows."""
        scores, similarity = self.scores.copy(), self.similarity.copy()
        scores[rows] += weight * (other.scores - scores[rows])
        similarity[rows] += weight * (other.similarity - similarity[rows])
        return Evidence(scores, similarity, self.nearest)


class Validation(NamedTuple):
    """Validation predictions on the taught examples, for calibration and the teaching report."""

    examples: NDArray  # which were tried
    leave_one_out: Evidence  # each as if it had not been taught
    leave_class_out: Evidence  # each as if its whole class had not been taught; that class scores -1
    fair: NDArray  # whether each is an unbiased test: picked at random, with other groups left in its class
    kinship: NDArray | None = None  # (n, classes): mean similarity to each class, less its own group

    def revised(self, revise: Callable[[Evidence], Evidence]) -> "Validation":
        """Apply a function to both kinds of left-out evidence."""
        return self._replace(
            leave_one_out=revise(self.leave_one_out), leave_class_out=revise(self.leave_class_out)
        )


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
