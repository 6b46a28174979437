"""The glyph recogniser: a classifier, with calibration, and refusal of blank, strange or flawed images."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import softmax
from glyphlearn._compute.threads import serial_libraries
from glyphlearn.constraints.constraint import Constraint
from glyphlearn.datasets.examples import Examples, check_counts
from glyphlearn.datasets.listing import FilePath
from glyphlearn.errors import SourceError
from glyphlearn.evaluation.summary import Summary, ValidationRecord
from glyphlearn.glyphs.calibration import MIN_CONFIDENCE, Calibration, rank
from glyphlearn.glyphs.classifier import Classifier, Evidence
from glyphlearn.glyphs.emptiness import BLANK, MARKED, Emptiness
from glyphlearn.glyphs.ensemble import Ensemble
from glyphlearn.glyphs.inspection import Inspection
from glyphlearn.glyphs.near_copies import near_copies, representatives
from glyphlearn.glyphs.second_view import SecondView
from glyphlearn.glyphs.several_objects import SeveralObjects
from glyphlearn.glyphs.strays import Strays
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.progress import Progress
from glyphlearn.registry import METHODS, BatchReader, Options
from glyphlearn.results import UNKNOWN, Alternative, Result
from glyphlearn.stored import Stored, nested

if TYPE_CHECKING:
    from glyphlearn.lines.decoder import LineModel

VERSION = 6  # of what is fitted here; raise it, as a method raises its own, to have old models retaught


class Prediction(NamedTuple):
    """The likeliest `classes` of n images, best first, and their calibrated `probabilities`, each (n, k)."""

    classes: NDArray
    probabilities: NDArray
    ambiguous: NDArray  # (n,): whether the doubt is between two taught classes
    blank: NDArray  # (n,): whether the image shows nothing


def number_labels(labels: list[str]) -> tuple[list[str], NDArray, int | None]:
    """Return the sorted distinct labels, each example's class, and the reject class if there is one."""
    places = {label: place for place, label in enumerate(sorted(set(labels)))}
    return list(places), np.array([places[label] for label in labels], np.int64), places.get(UNKNOWN)


def _real_classes(labels: list[str]) -> list[int]:
    return [number for number, label in enumerate(labels) if label != UNKNOWN]


def _method(options: Options) -> tuple[type[Classifier], dict[str, Any]]:
    """Return the chosen classifier and its further arguments. Only the default one can use PP-OCRv6."""
    method = METHODS[options.method]
    return method, {"pretrained": options.pretrained} if method is Ensemble else {}


@dataclass(frozen=True)
class GlyphRecogniser:
    """The `Recogniser` of single glyphs. `labels` name the classes, and `names` the examples."""

    min_confidence: ClassVar[float] = MIN_CONFIDENCE

    labels: list[str]
    names: list[str]
    unknown: int | None
    classifier: Classifier
    calibration: Calibration
    emptiness: Emptiness
    inspection: Inspection
    several: SeveralObjects
    validation: ValidationRecord
    strays: Strays

    @classmethod
    def fit(cls, examples: Examples, options: Options, progress: Progress) -> Self:
        check_counts(examples.labels, "glyph")
        labels, classes, unknown = number_labels(examples.labels)
        if not set(labels) - {UNKNOWN}:
            raise SourceError("there is nothing to teach: no readable example has a label")
        method, arguments = _method(options)
        with serial_libraries:
            groups = near_copies(examples.pictures, classes)
            sizes = np.bincount(classes[representatives(groups)])
            classifier, validation = method.fit(
                examples.pictures, classes, groups, np.random.default_rng(options.seed), progress, **arguments
            )
            calibration = Calibration.fit(validation, classes, sizes, unknown)
            inspection = Inspection.fit(examples.pictures, classes, groups, _real_classes(labels))
            several = SeveralObjects.fit(examples.pictures, classes)
        one_out = rank(validation.leave_one_out, unknown)
        class_out = rank(validation.leave_class_out, unknown)
        real = classes[validation.examples] != unknown
        record = ValidationRecord(
            validation.examples,
            one_out.classes[:, 0],
            # With no other group in its class, an example says nothing about its label.
            calibration.probabilities(one_out).ranked[:, 0] * (sizes[classes[validation.examples]] > 1),
            validation.fair & real,
            np.where(
                real & (one_out.classes.shape[1] > 1), calibration.probabilities(class_out).ranked[:, 0], -1
            ),
        )
        # Strays make twins of two classes, so they are looked for with no temperatures.
        untempered = replace(calibration, temperatures=np.ones(len(labels))).probabilities(class_out)
        strays = Strays.find(
            validation.kinship,
            classes[validation.examples],
            class_out.classes[:, 0],
            untempered.ranked[:, 0] * real,
        )
        emptiness = Emptiness.fit(examples.pictures, classes)
        return cls(
            labels,
            examples.names,
            unknown,
            classifier,
            calibration,
            emptiness,
            inspection,
            several,
            record,
            strays,
        )

    def glyph_reader(self, constraint: Constraint, min_confidence: float | None) -> BatchReader:
        self._check_network()
        least = self.min_confidence if min_confidence is None else min_confidence
        allowed = constraint.allows(self.labels) if constraint else None
        return partial(self.read, min_confidence=least, allowed=allowed)

    def image_reader(
        self, constraint: Constraint, min_confidence: float | None, regions: FilePath | None
    ) -> None:
        return None

    def line_model(self, examples: Callable[[], Examples]) -> "LineModel":
        from glyphlearn.glyphs.rows import GlyphRowModel  # Single glyphs need not wait for OpenCV.

        self._check_network()
        return GlyphRowModel(self, examples().pictures)

    @property
    def uses_pretrained(self) -> bool:
        return self._second_view is not None and self._second_view.extractor.source == "pretrained"

    @property
    def _second_view(self) -> SecondView | None:
        return self.classifier.second_view if isinstance(self.classifier, Ensemble) else None

    def _check_network(self) -> None:
        """Raise now if a network is needed and cannot be had, rather than at the first close call."""
        if self._second_view:
            self._second_view.check()

    def read(
        self, pictures: ImageBatch, min_confidence: float, allowed: NDArray | None = None
    ) -> list[Result]:
        """Read each image as one glyph. What is plainly of a class that is not `allowed` is a mismatch."""
        if not len(pictures):
            return []
        maps = ForegroundMaps(pictures)
        evidence, kinds = self._evidence(maps)
        free = self._results(maps, evidence, kinds, min_confidence)
        if allowed is None:
            return free
        held = self._results(
            maps, evidence._replace(scores=np.where(allowed, evidence.scores, -1)), kinds, min_confidence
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

    def predict(self, pictures: ImageBatch) -> Prediction:
        """Rank the classes for each image. What the probabilities leave of 1 is that of an untaught class."""
        return self._predicted(*self._evidence(ForegroundMaps(pictures)))

    def _predicted(self, evidence: Evidence, kinds: NDArray) -> Prediction:
        ranking = rank(evidence, self.unknown)
        probabilities, ambiguous = self.calibration.probabilities(ranking)
        probabilities[kinds != MARKED], ambiguous[kinds != MARKED] = 0, False
        return Prediction(ranking.classes, probabilities, ambiguous, kinds == BLANK)

    def _results(
        self, maps: ForegroundMaps, evidence: Evidence, kinds: NDArray, min_confidence: float
    ) -> list[Result]:
        classes, probabilities, ambiguous, blank = self._predicted(evidence, kinds)
        several = (kinds == MARKED) & self.several.find(
            maps,
            classes[:, 0],
            probabilities.sum(axis=1),
            lambda parts: self.predict(parts).probabilities.sum(axis=1),
        )
        sound, departures = self.inspection.inspect(maps.pictures, classes[:, 0])
        # A flaw caps the confidence, and one of two objects is at best half of the answer.
        cap = np.minimum(sound / np.maximum(probabilities[:, 0], 1e-9), 1)
        probabilities = (probabilities * (cap / (1 + several))[:, None]).round(4)
        ambiguous = several | (ambiguous & (cap == 1))
        sure = (probabilities[:, 0] >= min_confidence) & (probabilities[:, 0] > 0)
        statuses = np.select([blank, sure, ambiguous], ["blank", "read", "ambiguous"], "unknown")
        # Column by column, as Python's share of the time is large, and is not spread over the cores.
        guesses, *others = ([self.labels[label] for label in column] for column in classes.T.tolist())
        confidences, *shares = probabilities.T.tolist()
        runners_up = [
            map(Alternative._make, zip(*pair, strict=True)) for pair in zip(others, shares, strict=True)
        ]
        nearest = [self.names[example] for example in evidence.nearest.tolist()]
        results = [
            Result(status)
            if status == "blank"
            else Result(
                status, guess if status == "read" else None, guess, confidence, tuple(alternatives), name
            )
            for status, guess, confidence, name, *alternatives in zip(
                statuses.tolist(), guesses, confidences, nearest, *runners_up, strict=True
            )
        ]
        for number, departure in departures.items():
            results[number].departure = departure
        return results

    def probabilities(self, pictures: ImageBatch) -> NDArray:
        """Return the (n, classes) probabilities, given that each image shows one of the classes."""
        evidence, _ = self._evidence(ForegroundMaps(pictures))
        return softmax(self.calibration.slope * evidence.scores.astype(np.float64))

    def _evidence(self, maps: ForegroundMaps) -> tuple[Evidence, NDArray]:
        return self.emptiness.screen(maps, self.classifier.score(maps))

    def summary(self, labels: list[str]) -> Summary:
        looks_at, real = self.classifier.describe(), len(_real_classes(self.labels))
        if inspected := len(self.inspection.standards):
            looks_at += "; each place, for flaws" + f" in {inspected} of the labels" * (inspected < real)
        summary = Summary.of(self.validation, self.names, labels, looks_at, MIN_CONFIDENCE)
        suspects = self.strays.among(summary.suspects, self.validation, self.names, labels)
        # A single label is always the guess.
        return replace(summary, suspects=suspects, error=summary.error if real > 1 else None)

    def false_accept(self, min_confidence: float) -> float | None:
        return self.validation.false_accept(min_confidence)

    @classmethod
    def versions(cls, options: Options) -> list[int]:
        return [VERSION, METHODS[options.method].version]

    def to_arrays(self) -> dict[str, NDArray]:
        return (
            nested("recogniser", self.classifier.to_arrays())
            | nested("calibration", self.calibration.to_arrays())
            | nested("emptiness", self.emptiness.to_arrays())
            | nested("inspection", self.inspection.to_arrays())
            | nested("several", self.several.to_arrays())
            | nested("validation", self.validation.to_arrays())
            | nested("strays", self.strays.to_arrays())
        )

    @classmethod
    def from_arrays(cls, stored: Stored, names: list[str], labels: list[str], options: Options) -> Self:
        labels, classes, unknown = number_labels(labels)
        method, arguments = _method(options)
        record = ValidationRecord.from_arrays(stored.under("validation"), classes)
        return cls(
            labels,
            names,
            unknown,
            method.from_arrays(stored.under("recogniser"), classes, **arguments),
            Calibration.from_arrays(stored.under("calibration"), len(labels)),
            Emptiness.from_arrays(stored.under("emptiness"), len(labels)),
            Inspection.from_arrays(stored.under("inspection"), _real_classes(labels)),
            SeveralObjects.from_arrays(stored.under("several"), len(labels)),
            record,
            Strays.from_arrays(stored.under("strays"), len(record.examples), len(labels)),
        )
