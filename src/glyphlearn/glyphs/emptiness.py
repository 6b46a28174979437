"""Detect images that show nothing: blank, solid or pure noise. Only a class taught so can match one."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map
from glyphlearn.glyphs.classifier import Evidence
from glyphlearn.images.foreground import GRAIN, ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.stored import Stored

MARKED, BLANK, NOISE = range(3)

LEAST_CONTRAST = 3, 12  # grey levels; in this range, an eighth of the faintest example's is blank


def _kinds(measures: NDArray, least_contrast: float, leeway: float = 1.0) -> NDArray:
    contrast, noisy = measures[0], measures[1] < leeway
    blank = (contrast <= leeway * least_contrast) | (noisy & (contrast <= GRAIN))
    return np.where(blank, BLANK, np.where(noisy, NOISE, MARKED))


def kinds_of(foreground: ForegroundMaps, least_contrast: float) -> NDArray:
    """Classify each image as MARKED, BLANK or NOISE."""
    return _kinds(_measures(foreground), least_contrast)


def _measures(foreground: ForegroundMaps) -> NDArray:
    return np.array([foreground.contrast, foreground.coherence])


@dataclass(frozen=True)
class Emptiness:
    """The contrast up to which an image is blank, and the classes allowed for each kind, (3, classes)."""

    least_contrast: float
    taught: NDArray[np.bool_]

    @classmethod
    def fit(cls, pictures: ImageBatch, classes: NDArray) -> Self:
        measures = np.hstack(
            list(parallel_map(lambda span: _measures(ForegroundMaps(pictures[span])), pictures.batches()))
        )
        least = float(np.clip(measures[0].min() / 8, *LEAST_CONTRAST))
        counts = np.zeros((3, classes.max() + 1))
        # With leeway, so that a class on the edge, such as a fine grain, keeps all its images.
        np.add.at(counts, (_kinds(measures, least, leeway=1.25), classes), 1)
        # One stray blank among a class's examples is a slip, not a lesson.
        taught = counts >= 0.5 * np.bincount(classes)
        taught[MARKED] = True
        return cls(least, taught)

    def screen(self, foreground: ForegroundMaps, evidence: Evidence) -> tuple[Evidence, NDArray]:
        """Restrict empty images to the classes taught as empty.

        Return the new evidence, and each image's kind, which is MARKED if some class allows it.
        """
        kinds = kinds_of(foreground, self.least_contrast)
        held = (kinds != MARKED) & self.taught[kinds].any(axis=1)
        if held.any():
            scores, allowed = evidence.scores.copy(), self.taught[kinds[held]]
            scores[held] = np.where(allowed, scores[held], -1)
            # Being empty is all that such a class looks like, so alone it fits fully.
            alone = np.flatnonzero(held)[allowed.sum(axis=1) == 1]
            scores[alone] = self.taught[kinds[alone]]
            evidence = Evidence(scores, np.where(held, 1, evidence.similarity), evidence.nearest)
        return evidence, np.where(held, MARKED, kinds)

    def to_arrays(self) -> dict[str, NDArray]:
        return {"least contrast": np.array(self.least_contrast), "taught": self.taught}

    @classmethod
    def from_arrays(cls, stored: Stored, count: int) -> Self:
        least = float(stored.take("least contrast", np.float64, (), LEAST_CONTRAST))
        return cls(least, stored.take("taught", np.bool_, (3, count)))
