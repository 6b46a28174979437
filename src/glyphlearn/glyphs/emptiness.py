"""Pictures that show nothing: blank, solid or pure noise. They are read only as a class taught so."""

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


def kinds_of(scene: ForegroundMaps, least_contrast: float) -> NDArray:
    """MARKED, BLANK or NOISE for each picture."""
    return _kinds(_measures(scene), least_contrast)


def _measures(scene: ForegroundMaps) -> NDArray:
    return np.array([scene.contrast, scene.coherence])


@dataclass(frozen=True)
class Emptiness:
    """`taught`, (3, classes), says which classes a picture of each kind may be read as."""

    least_contrast: float
    taught: NDArray[np.bool_]

    @classmethod
    def fit(cls, pictures: ImageBatch, classes: NDArray) -> Self:
        measures = np.hstack(
            list(parallel_map(lambda span: _measures(ForegroundMaps(pictures[span])), pictures.batches()))
        )
        least = float(np.clip(measures[0].min() / 8, *LEAST_CONTRAST))
        counts = np.zeros((3, classes.max() + 1))
        # With leeway, so that a class on the edge, such as a fine grain, keeps all its pictures.
        np.add.at(counts, (_kinds(measures, least, leeway=1.25), classes), 1)
        # One stray blank among a class's examples is a slip, not a lesson.
        taught = counts >= 0.5 * np.bincount(classes)
        taught[MARKED] = True
        return cls(least, taught)

    def screen(self, scene: ForegroundMaps, evidence: Evidence) -> tuple[Evidence, NDArray]:
        """The evidence with empty pictures held to their classes, and the kind of those that have none."""
        kinds = kinds_of(scene, self.least_contrast)
        held = (kinds != MARKED) & self.taught[kinds].any(axis=1)
        if held.any():
            scores, allowed = evidence.scores.copy(), self.taught[kinds[held]]
            scores[held] = np.where(allowed, scores[held], -1)
            # Being empty is all that such a class looks like, so alone it fits fully.
            alone = np.flatnonzero(held)[allowed.sum(axis=1) == 1]
            scores[alone] = self.taught[kinds[alone]]
            evidence = Evidence(scores, np.where(held, 1, evidence.likeness), evidence.nearest)
        return evidence, np.where(held, MARKED, kinds)

    def to_arrays(self) -> dict[str, NDArray]:
        return {"least contrast": np.array(self.least_contrast), "taught": self.taught}

    @classmethod
    def from_arrays(cls, stored: Stored, count: int) -> Self:
        least = float(stored.take("least contrast", np.float64, (), LEAST_CONTRAST))
        return cls(least, stored.take("taught", np.bool_, (3, count)))
