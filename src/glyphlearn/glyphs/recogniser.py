"""Everything that is fitted to the examples, and how it turns pictures into results."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import softmax
from glyphlearn._compute.threads import serial_libraries
from glyphlearn.datasets.examples import Examples, check_counts
from glyphlearn.errors import SourceError
from glyphlearn.evaluation.summary import Summary, ValidationRecord
from glyphlearn.glyphs.calibration import MIN_CONFIDENCE, Calibration, rank
from glyphlearn.glyphs.classifier import Classifier, Evidence
from glyphlearn.glyphs.emptiness import BLANK, MARKED, Emptiness
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.progress import Progress
from glyphlearn.registry import METHODS
from glyphlearn.results import UNKNOWN, Alternative, Result
from glyphlearn.stored import Stored, nested

VERSION = 1  # of what is fitted here; raise it, as a method raises its own, to have old models retaught


def number_labels(labels: list[str]) -> tuple[list[str], NDArray, int | None]:
    """The distinct labels in order, each example's place among them, and that of things to refuse."""
    places = {label: place for place, label in enumerate(sorted(set(labels)))}
    return list(places), np.array([places[label] for label in labels], np.int64), places.get(UNKNOWN)


@dataclass(frozen=True)
class GlyphRecogniser:
    """`labels` are the classes', and `names` the examples'."""

    min_confidence: ClassVar[float] = MIN_CONFIDENCE

    labels: list[str]
    names: list[str]
    unknown: int | None
    recogniser: Classifier
    calibration: Calibration
    emptiness: Emptiness
    rehearsal: ValidationRecord

    @classmethod
    def fit(cls, examples: Examples, method: str, seed: int, progress: Progress) -> Self:
        check_counts(examples.labels, "glyph")
        labels, classes, unknown = number_labels(examples.labels)
        if not set(labels) - {UNKNOWN}:
            raise SourceError("there is nothing to teach: no readable example has a label")
        with serial_libraries:
            recogniser, trial = METHODS[method].fit(
                examples.pictures, classes, np.random.default_rng(seed), progress
            )
            calibration = Calibration.fit(trial, classes, unknown)
        unseen, untaught = rank(trial.leave_one_out, unknown), rank(trial.leave_class_out, unknown)
        real = classes[trial.examples] != unknown
        rehearsal = ValidationRecord(
            trial.examples,
            unseen.classes[:, 0],
            calibration.probabilities(unseen).of_classes[:, 0],
            trial.fair & real,
            np.where(
                real & (unseen.classes.shape[1] > 1), calibration.probabilities(untaught).of_classes[:, 0], -1
            ),
        )
        emptiness = Emptiness.fit(examples.pictures, classes)
        return cls(labels, examples.names, unknown, recogniser, calibration, emptiness, rehearsal)

    def read(
        self, pictures: ImageBatch, min_confidence: float, allowed: NDArray | None = None
    ) -> list[Result]:
        """If only some classes are `allowed`, what is plainly another is a mismatch."""
        if not len(pictures):
            return []
        evidence, kinds = self._judge(pictures)
        free = self._results(evidence, kinds, min_confidence)
        if allowed is None:
            return free
        held = self._results(
            evidence._replace(scores=np.where(allowed, evidence.scores, -1)), kinds, min_confidence
        )
        known = {label for label, fits in zip(self.labels, allowed, strict=True) if fits}
        for number, (plain, within) in enumerate(zip(free, held, strict=True)):
            if plain.text and plain.text not in known and not (within.text and within.text in known):
                plain.status, plain.text = "mismatch", None
            elif within.guess in known and plain.text not in known:
                free[number] = within
            elif plain.guess and not known:
                plain.status = "mismatch"
        return free

    def _results(self, evidence: Evidence, kinds: NDArray, min_confidence: float) -> list[Result]:
        ranking = rank(evidence, self.unknown)
        probabilities, torn = self.calibration.probabilities(ranking)
        probabilities[kinds != MARKED], torn[kinds != MARKED] = 0, False
        sure = (probabilities[:, 0] >= min_confidence) & (probabilities[:, 0] > 0)
        statuses = np.select([kinds == BLANK, sure, torn], ["blank", "read", "ambiguous"], "unknown")
        # Column by column, as Python's share of the time is large, and is not spread over the cores.
        guesses, *others = ([self.labels[label] for label in column] for column in ranking.classes.T.tolist())
        confidences, *shares = probabilities.T.tolist()
        runners_up = [
            map(Alternative._make, zip(*pair, strict=True)) for pair in zip(others, shares, strict=True)
        ]
        nearest = [self.names[example] for example in evidence.nearest.tolist()]
        return [
            Result(status)
            if status == "blank"
            else Result(
                status, guess if status == "read" else None, guess, confidence, tuple(alternatives), name
            )
            for status, guess, confidence, name, *alternatives in zip(
                statuses.tolist(), guesses, confidences, nearest, *runners_up, strict=True
            )
        ]

    def probabilities(self, pictures: ImageBatch) -> NDArray:
        """Of each class, (n, classes), given that each picture shows one of them."""
        return softmax(self.calibration.slope * self._judge(pictures)[0].scores.astype(np.float64))

    def _judge(self, pictures: ImageBatch) -> tuple[Evidence, NDArray]:
        scene = ForegroundMaps(pictures)
        return self.emptiness.screen(scene, self.recogniser.judge(scene))

    def summary(self, labels: list[str]) -> Summary:
        """`labels` are the examples'."""
        return Summary.of(self.rehearsal, self.names, labels, self.recogniser.describe(), MIN_CONFIDENCE)

    def to_arrays(self) -> dict[str, NDArray]:
        parts = "recogniser", "calibration", "emptiness", "rehearsal"
        return {
            key: array
            for part in parts
            for key, array in nested(part, getattr(self, part).to_arrays()).items()
        }

    @classmethod
    def from_arrays(cls, stored: Stored, names: list[str], example_labels: list[str], method: str) -> Self:
        labels, classes, unknown = number_labels(example_labels)
        return cls(
            labels,
            names,
            unknown,
            METHODS[method].from_arrays(stored.under("recogniser"), classes),
            Calibration.from_arrays(stored.under("calibration")),
            Emptiness.from_arrays(stored.under("emptiness"), len(labels)),
            ValidationRecord.from_arrays(stored.under("rehearsal"), classes),
        )
