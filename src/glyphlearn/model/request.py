"""The options of one reading, and the way of reading that they call for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from glyphlearn.compute.threads import serial_libraries
from glyphlearn.errors import GlyphlearnError
from glyphlearn.formats.regions import Region, read_regions
from glyphlearn.images.load import Picture
from glyphlearn.images.pictures import MAX_SIDE, Pictures
from glyphlearn.model.calibration import MIN_CONFIDENCE
from glyphlearn.model.constraints import Constraint, Lexicon
from glyphlearn.model.inputs import MAX_PAGE_SIDE
from glyphlearn.model.listing import FilePath, as_text, check_layout
from glyphlearn.model.reader import Reader
from glyphlearn.results import REFUSED, Result
from glyphlearn.text import characters

if TYPE_CHECKING:
    from glyphlearn.model.spelling import Speller


class Plan(NamedTuple):
    """How to read some pictures, and the size to reduce them to first."""

    read: Callable[[Pictures], list[Result]]
    max_side: int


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

    def plan(self, glyphs: Reader | None, speller: Callable[[], "Speller"]) -> Plan:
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

        from glyphlearn.model import transcriber  # single glyphs need not wait for OpenCV
        from glyphlearn.model.spelling import Spelling

        def box_reader(region: Region) -> transcriber.BoxReader:
            own = Constraint.of(region.charset, region.pattern, region.lexicon) or constraint
            if glyphs:
                return transcriber.glyph_box_reader(glyphs, own, least)
            return transcriber.line_box_reader(Spelling(speller(), own, self.min_confidence))

        read: Callable[[Picture], Result]
        if self.regions:
            read = transcriber.RegionReader(read_regions(self.regions), box_reader)
        else:
            spelling = Spelling(speller(), constraint, self.min_confidence)
            read = partial(transcriber.transcribe, spelling=spelling, layout=self.layout)

        def read_each(pictures: Pictures) -> list[Result]:
            with serial_libraries:
                return [read(pictures.picture(number)) for number in range(len(pictures))]

        return self._expecting(read_each, MAX_PAGE_SIDE)

    def _expecting(self, read: Callable[[Pictures], list[Result]], max_side: int) -> Plan:
        if self.expect is None:
            return Plan(read, max_side)
        expected = as_text(self.expect)

        def checked(pictures: Pictures) -> list[Result]:
            results = read(pictures)
            for result in results:
                if result.text is not None and not _could_be(result.text, expected):
                    result.status, result.text = "mismatch", None
            return results

        return Plan(checked, max_side)


def _could_be(text: str, expected: str) -> bool:
    """Whether they agree wherever a character was not refused."""
    found, wanted = characters(text), characters(expected)
    return len(found) == len(wanted) and all(a in (b, REFUSED) for a, b in zip(found, wanted, strict=True))
