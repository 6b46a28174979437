"""The recogniser of a fixed camera: its regions, and a recogniser for each."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import NamedTuple, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.cameras.parts import Part, fit_parts, taught_to
from glyphlearn.constraints.constraint import Constraint
from glyphlearn.datasets.examples import Examples
from glyphlearn.datasets.listing import FilePath
from glyphlearn.dials.dial import VERSION as DIAL_VERSION
from glyphlearn.dials.dial import Dial
from glyphlearn.errors import GlyphlearnError, SourceError
from glyphlearn.evaluation.summary import Summary
from glyphlearn.glyphs.recogniser import GlyphRecogniser
from glyphlearn.images.inputs import MAX_PAGE_SIDE
from glyphlearn.lines.decoder import Decoder
from glyphlearn.lines.recogniser import LineRecogniser
from glyphlearn.progress import Progress
from glyphlearn.reading.forms import RegionReader, read_glyph_region, read_line_region, transcribe_form
from glyphlearn.registry import ImageReader, Options
from glyphlearn.segmentation.form import Form
from glyphlearn.segmentation.regions import KINDS
from glyphlearn.stored import Stored, nested

VERSION = 1  # of how examples are dealt out to the parts; each part adds its own


class PartSummary(NamedTuple):
    """What some `regions` were found to hold, their number of `examples`, and how those did when left out."""

    regions: list[str]
    kind: str
    examples: int
    summary: Summary


@dataclass(frozen=True)
class CameraSummary(Summary):
    """Its shares are means over the `parts`, by the examples that each tried."""

    parts: list[PartSummary] = field(default_factory=list)


@dataclass(frozen=True)
class CameraRecogniser:
    """The `Recogniser` of whole frames. It aligns each with the `form`, and the `parts` read the regions."""

    form: Form
    names: list[str]  # of the examples
    parts: list[Part]

    @classmethod
    def fit(cls, examples: Examples, options: Options, progress: Progress) -> Self:
        assert options.form
        return cls(options.form, examples.names, fit_parts(examples, options.form.regions, options, progress))

    @property
    def min_confidence(self) -> float:
        return max(part.recogniser.min_confidence for part in self.parts)

    @property
    def labels(self) -> list[str]:
        return sorted({label for part in self.parts for label in part.recogniser.labels})

    @property
    def uses_pretrained(self) -> bool:
        return any(part.recogniser.uses_pretrained for part in self.parts)

    def part(self, region: str) -> Part:
        return next(part for part in self.parts if region in part.regions)

    def _placed(self, regions: FilePath) -> Self:
        """Return it with another file's boxes and constraints, for the same regions or some of them."""
        form = Form.read(regions)
        if strange := [name for name in form.names if name not in self.form.names]:
            raise SourceError(
                f"the model was not taught a region {strange[0]}, but only {', '.join(self.form.names)}",
                regions,
            )
        return replace(self, form=form)

    def image_reader(
        self, constraint: Constraint, min_confidence: float | None, regions: FilePath | None
    ) -> ImageReader:
        if regions:
            return self._placed(regions).image_reader(constraint, min_confidence, None)
        readers = [
            _reader(self.part(region.name), self.form.constraint(region) or constraint, min_confidence)
            for region in self.form.regions
        ]
        return ImageReader(
            partial(transcribe_form, self.form, readers, pattern=constraint.pattern), MAX_PAGE_SIDE
        )

    def glyph_reader(self, constraint: Constraint, min_confidence: float | None) -> None:
        return None

    def line_model(self, examples: Callable[[], Examples]) -> NoReturn:
        raise GlyphlearnError("the model was taught regions, so it reads whole frames and takes no layout")

    def false_accept(self, min_confidence: float) -> None:
        return None

    def summary(self, labels: list[str]) -> CameraSummary:
        parts = []
        for kind, regions, recogniser in self.parts:
            own = list(compress(labels, taught_to(kind, regions, self.names, labels)))
            parts.append(PartSummary(regions, kind, len(own), recogniser.summary(own)))
        summaries = [part.summary for part in parts]

        def mean(shares: list[float | None]) -> float | None:
            weights = [summary.tried for summary in summaries]
            return (
                None
                if None in shares or not any(weights)
                else float(np.average(np.array(shares), weights=weights))
            )

        return CameraSummary(
            dict(sorted(Counter(labels).items())),
            "; ".join(f"{', '.join(part.regions)}: {part.kind}" for part in parts),
            sum(summary.tried for summary in summaries),
            mean([summary.error for summary in summaries]),
            mean([summary.refused for summary in summaries]),
            None,
            sorted(
                (each for summary in summaries for each in summary.confusions), key=lambda each: -each.times
            ),
            [suspect for summary in summaries for suspect in summary.suspects],
            parts=parts,
        )

    @classmethod
    def versions(cls, options: Options) -> list[int]:
        return [VERSION, DIAL_VERSION, *GlyphRecogniser.versions(options), *LineRecogniser.versions(options)]

    def to_arrays(self) -> dict[str, NDArray]:
        numbers = {name: number for number, part in enumerate(self.parts) for name in part.regions}
        arrays = {
            "parts": np.array([numbers[name] for name in self.form.names], np.int64),
            "kinds": np.array([KINDS.index(part.kind) for part in self.parts], np.int64),
        }
        for number, part in enumerate(self.parts):
            arrays |= nested(f"part {number}", part.recogniser.to_arrays())
        return arrays

    @classmethod
    def from_arrays(cls, stored: Stored, names: list[str], labels: list[str], options: Options) -> Self:
        assert options.form
        kinds, parts = stored.take("kinds", np.int64, (None,), (0, len(KINDS) - 1)), []
        numbers = stored.take("parts", np.int64, (len(options.form.names),), (0, len(kinds) - 1))
        for number, kind in enumerate(KINDS[index] for index in kinds):
            regions = list(compress(options.form.names, numbers == number))
            own = taught_to(kind, regions, names, labels)
            stored.require(own.any(), "parts")
            taught = stored.under(f"part {number}"), list(compress(names, own)), list(compress(labels, own))
            recogniser = (
                Dial.from_arrays(*taught)
                if kind == "dial"
                else (GlyphRecogniser if kind == "glyph" else LineRecogniser).from_arrays(*taught, options)
            )
            parts.append(Part(kind, regions, recogniser))
        return cls(options.form, names, parts)


def _reader(part: Part, constraint: Constraint, min_confidence: float | None) -> RegionReader:
    if isinstance(part.recogniser, LineRecogniser):
        return partial(
            read_line_region, Decoder(part.recogniser.line_model(Examples.none), constraint, min_confidence)
        )
    return partial(read_glyph_region, part.recogniser.glyph_reader(constraint, min_confidence))
