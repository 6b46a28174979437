"""The options of one reading, and the way of reading that they call for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from glyphlearn._compute.threads import serial_libraries
from glyphlearn.constraints.constraint import Constraint, Lexicon
from glyphlearn.datasets.listing import FilePath, as_text, check_layout
from glyphlearn.errors import GlyphlearnError
from glyphlearn.glyphs.calibration import MIN_CONFIDENCE
from glyphlearn.glyphs.recogniser import GlyphRecogniser
from glyphlearn.images.image_batch import MAX_SIDE, ImageBatch
from glyphlearn.images.inputs import MAX_PAGE_SIDE
from glyphlearn.images.load import Picture
from glyphlearn.reading.plan import Plan
from glyphlearn.results import REFUSED, Result
from glyphlearn.segmentation.regions import read_regions
from glyphlearn.text import characters

if TYPE_CHECKING:
    from glyphlearn.lines.decoder import LineModel


@dataclass(frozen=True)
class Request:
    """See `Model.read`."""

    layout: str | None = None
    min_confidence: float | None = None
    charset: str | None = None
    pattern: str | None = None
    lexicon: Lexicon | None = None
    expect: str | None = None
    regions: FilePath | None = None

    def plan(self, glyphs: GlyphRecogniser | None, speller: Callable[[], "LineModel"]) -> Plan:
        """`glyphs` is the model's reader, if it was taught glyphs."""
        check_layout(self.layout)
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise GlyphlearnError(f"the least confidence must be from 0 to 1, not {self.min_confidence}")
        constraint = Constraint.of(self.charset, self.pattern, self.lexicon)
        glyphs = glyphs if self.layout in (None, "glyph") else None
        least = MIN_CONFIDENCE if self.min_confidence is None else self.min_confidence
        if glyphs and not self.regions:
            allowed = constraint.allows(glyphs.labels) if constraint else None
            return self._expecting(partial(glyphs.read, min_confidence=least, allowed=allowed), MAX_SIDE)

        from glyphlearn.lines.decoder import Decoder
        from glyphlearn.reading import transcriber  # single glyphs need not wait for OpenCV

        read: Callable[[Picture], Result]
        if not self.regions:
            spelling = Decoder(speller(), constraint, self.min_confidence)
            read = partial(transcriber.transcribe, spelling=spelling, layout=self.layout)
        else:
            regions, readers = read_regions(self.regions), []
            for region in regions.regions:
                own = Constraint.of(region.charset, region.pattern, region.lexicon) or constraint
                readers.append(
                    partial(transcriber.read_glyph, glyphs, own.allows(glyphs.labels) if own else None, least)
                    if glyphs
                    else partial(transcriber.read_line, Decoder(speller(), own, self.min_confidence))
                )
            read = transcriber.RegionReader(regions, readers)
        return self._expecting(partial(_one_by_one, read), MAX_PAGE_SIDE)

    def _expecting(self, read: Callable[[ImageBatch], list[Result]], max_side: int) -> Plan:
        return Plan(read if self.expect is None else partial(_checked, read, as_text(self.expect)), max_side)


def _one_by_one(read: Callable[[Picture], Result], pictures: ImageBatch) -> list[Result]:
    with serial_libraries:
        return [read(pictures.picture(number)) for number in range(len(pictures))]


def _checked(read: Callable[[ImageBatch], list[Result]], expected: str, pictures: ImageBatch) -> list[Result]:
    results = read(pictures)
    for result in results:
        if result.text is not None and not _could_be(result.text, expected):
            result.status, result.text = "mismatch", None
    return results


def _could_be(text: str, expected: str) -> bool:
    """Whether they agree wherever a character was not refused."""
    found, wanted = characters(text), characters(expected)
    return len(found) == len(wanted) and all(a in (b, REFUSED) for a, b in zip(found, wanted, strict=True))
