"""The photo recogniser: a locator of the value, and a line recogniser that reads it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.constraints.constraint import Constraint
from glyphlearn.datasets.examples import Examples
from glyphlearn.datasets.listing import FilePath
from glyphlearn.datasets.photos import MAX_PHOTO_SIDE
from glyphlearn.errors import SourceError
from glyphlearn.evaluation.summary import Summary
from glyphlearn.lines.decoder import Decoder
from glyphlearn.lines.formats import format_of
from glyphlearn.lines.recogniser import LineRecogniser
from glyphlearn.photos.locator import Locator, Role, roles_of
from glyphlearn.photos.reading import PhotoReader
from glyphlearn.photos.record import PhotoRecord, crop_names
from glyphlearn.pretrained.detector import Detector
from glyphlearn.progress import Progress
from glyphlearn.registry import ImageReader, Options
from glyphlearn.stored import Stored, nested
from glyphlearn.text import characters

VERSION = 1  # raise it when stored arrays would give other answers, to have old models retaught


@dataclass(frozen=True)
class PhotoRecogniser:
    """The `Recogniser` of whole photos. `names` and `values` are the taught examples'.

    With no `detector`, the built-in layout analysis proposes the places.
    """

    names: list[str]
    values: list[str]
    detector: Detector | None
    locator: Locator
    lines: LineRecogniser
    record: PhotoRecord

    @classmethod
    def fit(cls, examples: Examples, options: Options, progress: Progress) -> Self:
        from glyphlearn.photos.fitting import fit_photos  # Reading need not wait for the trainer.
        from glyphlearn.photos.matching import detector_at_hand

        if options.method != "auto":
            raise SourceError(f"the method {options.method} learns glyphs, not photos")
        detector = detector_at_hand(options.pretrained, progress)
        return cls(
            examples.names, examples.labels, detector, *fit_photos(examples, detector, options, progress)
        )

    @property
    def labels(self) -> list[str]:
        return sorted({c for value in self.values for c in characters(value) if not c.isspace()})

    @property
    def min_confidence(self) -> float:
        return self.lines.min_confidence

    @property
    def uses_pretrained(self) -> bool:
        return self.detector is not None or self.lines.uses_pretrained

    @cached_property
    def formats(self) -> dict[Role, set[str]]:
        """The formats that were taught in each role."""
        values = [self.values[n] for n in _real(self.record, self.lines)]
        formats = {role: set[str]() for role in roles_of(values)}
        for lines in (value.split("\n") for value in values):
            for line, text in enumerate(lines):
                formats[Role(len(lines), line)].add(format_of(text))
        return formats

    def image_reader(
        self, constraint: Constraint, min_confidence: float | None, regions: FilePath | None
    ) -> ImageReader | None:
        if regions:
            return None
        decoder = Decoder(self.line_model(Examples.none), constraint, min_confidence)
        detector = self.detector and self.detector.load()
        return ImageReader(PhotoReader(detector, self.locator, self.formats, decoder), MAX_PHOTO_SIDE)

    def glyph_reader(self, constraint: Constraint, min_confidence: float | None) -> None:
        return None

    def line_model(self, examples: Callable[[], Examples]) -> LineRecogniser:
        return self.lines.line_model(examples)

    def false_accept(self, min_confidence: float) -> None:
        return None

    def summary(self, labels: list[str]) -> Summary:
        """Count a value that is not found as wholly wrong."""
        lines, missed = self.lines.summary(self.lines.texts), self.record.missed
        learnt = self.record.crops[~self.lines.record.mislabelled[: len(self.record.crops)]].tolist()
        names, texts = crop_names(np.array(learnt), self.names, labels)
        good = set(zip(names, texts, strict=True))
        mislabelled = {(each.name, each.label): each for each in lines.suspects if each[:2] not in good}
        outlines = {self.names[n]: self.record.outline(n) for n in _real(self.record, self.lines)}
        counts = Counter(c for text in labels for c in characters(text) if not c.isspace())
        return replace(
            lines,
            counts=dict(sorted(counts.items())),
            error=None if lines.error is None else lines.error + missed * max(1 - lines.error, 0),
            refused=None if lines.refused is None else lines.refused + missed * (1 - lines.refused),
            suspects=list(mislabelled.values()),
            outlines=outlines,
        )

    @classmethod
    def versions(cls, options: Options) -> list[int]:
        return [VERSION, *LineRecogniser.versions(options)]

    def to_arrays(self) -> dict[str, NDArray]:
        parts = nested("locator", self.locator.to_arrays()) | nested("record", self.record.to_arrays())
        return parts | nested("lines", self.lines.to_arrays()) | {"detector": np.array(bool(self.detector))}

    @classmethod
    def from_arrays(cls, stored: Stored, names: list[str], labels: list[str], options: Options) -> Self:
        record = PhotoRecord.from_arrays(stored.under("record"), labels)
        crops, texts = (part + record.made_up for part in crop_names(record.crops, names, labels))
        lines = LineRecogniser.from_arrays(stored.under("lines"), crops, texts, options)
        roles = len(roles_of(labels[n] for n in _real(record, lines)))
        detector = Detector(options.pretrained) if stored.take("detector", np.bool_, ()) else None
        return cls(
            names, labels, detector, Locator.from_arrays(stored.under("locator"), roles), lines, record
        )


def _real(record: PhotoRecord, lines: LineRecogniser) -> list[int]:
    """Return the examples that are photos, and were not drawn with a font."""
    return np.setdiff1d(
        range(len(record.outlines)), record.crops[lines.record.drawn[: len(record.crops)], 0]
    ).tolist()
