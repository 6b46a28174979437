"""The options of one reading, and the reader that they call for."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypedDict

from glyphlearn._compute.threads import serial_libraries
from glyphlearn.constraints.constraint import Constraint, Lexicon
from glyphlearn.datasets.listing import FilePath, as_text, check_layout
from glyphlearn.errors import GlyphlearnError
from glyphlearn.images.image_batch import MAX_SIDE, ImageBatch
from glyphlearn.images.inputs import MAX_PAGE_SIDE
from glyphlearn.images.load import Picture
from glyphlearn.reading.batch import Reader
from glyphlearn.reading.documents import MarkedReader
from glyphlearn.registry import BatchReader, Recogniser
from glyphlearn.results import REFUSED, Result
from glyphlearn.segmentation.marks import MarkedPage
from glyphlearn.text import characters

if TYPE_CHECKING:
    from glyphlearn.lines.decoder import LineModel


class ReadingOptions(TypedDict, total=False):
    """See `Model.read`."""

    layout: str | None
    min_confidence: float | None
    charset: str | None
    pattern: str | None
    lexicon: Lexicon | None
    expect: str | None
    regions: FilePath | None


def make_reader(
    recogniser: Recogniser,
    line_model: Callable[[], "LineModel"],
    *,
    layout: str | None = None,
    min_confidence: float | None = None,
    charset: str | None = None,
    pattern: str | None = None,
    lexicon: Lexicon | None = None,
    expect: str | None = None,
    regions: FilePath | None = None,
) -> Reader:
    """Check the options, and prepare their constraints. `line_model` is called only to read text."""
    check_layout(layout)
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise GlyphlearnError(f"the least confidence must be from 0 to 1, not {min_confidence}")
    constraint = Constraint.of(charset, pattern, lexicon)

    def glyph_reader(constraint: Constraint) -> BatchReader | None:
        return recogniser.glyph_reader(constraint, min_confidence) if layout in (None, "glyph") else None

    def expecting(read: BatchReader, max_side: int, read_marked: MarkedReader | None = None) -> Reader:
        if expect is not None:
            read = partial(_all_checked, read, as_text(expect))
            read_marked = read_marked and partial(_page_checked, read_marked, as_text(expect))
        return Reader(read, max_side, read_marked)

    if not regions and (read := glyph_reader(constraint)):
        return expecting(read, MAX_SIDE)
    if layout in (None, "photo"):
        if whole := recogniser.image_reader(constraint, min_confidence, regions):
            return expecting(partial(_one_by_one, whole.read), whole.max_side)
        if layout:
            raise GlyphlearnError("the model was not taught whole photos; teach one with --layout photo")

    from glyphlearn.lines.decoder import Decoder  # Single glyphs need not wait for OpenCV.
    from glyphlearn.reading import forms, marked, transcriber
    from glyphlearn.segmentation.form import Form

    def region_reader(constraint: Constraint) -> forms.RegionReader:
        if read := glyph_reader(constraint):
            return partial(forms.read_glyph_region, read)
        return partial(forms.read_line_region, Decoder(line_model(), constraint, min_confidence))

    if regions:
        form = Form.read(regions)
        readers = [region_reader(form.constraint(region) or constraint) for region in form.regions]
        one = partial(forms.transcribe_form, form, readers, pattern=pattern)
        return expecting(partial(_one_by_one, one), MAX_PAGE_SIDE)
    decoder = Decoder(line_model(), constraint, min_confidence)
    one = partial(transcriber.transcribe, decoder, layout)
    return expecting(partial(_one_by_one, one), MAX_PAGE_SIDE, partial(marked.transcribe_marked, decoder))


def _one_by_one(read: Callable[[Picture], Result], pictures: ImageBatch) -> list[Result]:
    with serial_libraries:
        return [read(pictures.picture(number)) for number in range(len(pictures))]


def _all_checked(read: BatchReader, expected: str, pictures: ImageBatch) -> list[Result]:
    return [_checked(result, expected) for result in read(pictures)]


def _page_checked(read: MarkedReader, expected: str, page: MarkedPage, picture: Picture) -> Result:
    return _checked(read(page, picture), expected)


def _checked(result: Result, expected: str) -> Result:
    if result.text is not None and not _could_be(result.text, expected):
        result.status, result.text = "mismatch", None
    return result


def _could_be(text: str, expected: str) -> bool:
    """Whether they agree wherever a character was not refused."""
    wanted, reached = characters(expected), {0}
    for found in characters(text):  # a refusal may also stand where nothing turns out to be missing
        onward = {n + 1 for n in reached if n < len(wanted) and found in (wanted[n], REFUSED)}
        reached = onward | reached if found == REFUSED else onward
    return len(wanted) in reached
