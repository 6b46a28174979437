"""Read the regions of a form, or of a fixed camera's frame."""

from collections.abc import Callable, Sequence

from glyphlearn.constraints.automata import full_matches
from glyphlearn.errors import ImageError
from glyphlearn.images.foreground import to_grey
from glyphlearn.images.image_batch import MAX_SIDE, ImageBatch
from glyphlearn.images.load import Picture, load_pages
from glyphlearn.lines.decoder import Decoder, line_of
from glyphlearn.lines.words import word_of
from glyphlearn.reading.doubts import unread_line
from glyphlearn.reading.found_lines import Size, box_of
from glyphlearn.reading.transcriber import beside_another, passes_over, read_alone, result_of
from glyphlearn.registry import BatchReader
from glyphlearn.results import REFUSED, Char, Line, Result
from glyphlearn.segmentation.box_borders import has_marks, without_border
from glyphlearn.segmentation.containers import Crop, TextLine
from glyphlearn.segmentation.form import Form
from glyphlearn.segmentation.segment import find_stack, segment

RegionReader = Callable[[TextLine, Size], Line | None]

BORDER_DOUBT = 0.5  # how much surer a reading must be with a box's printed border than without


def transcribe_form(
    form: Form, readers: Sequence[RegionReader], picture: Picture, pattern: str | None = None
) -> Result:
    """Read each of a form's regions with its own reader. `pattern` is that of regions with no constraint.

    A form may leave a box empty, unless its pattern asks for text.
    """
    try:
        regions = segment(picture, form=form).lines
    except ImageError as error:
        return Result("error", lines=[], size=picture.size).failed(error)
    lines, lacking = [], False
    for placed, region, read in zip(regions, form.regions, readers, strict=True):
        if not (line := read(placed, picture.size)):
            line = Line("", "", 0.0, box_of(placed, picture.size), [], "blank")
            wanted = region.pattern if form.constraint(region) else pattern
            lacking |= bool(wanted and not full_matches(wanted, [""])[0])
        line.region = placed.id
        if region.angle:
            line.outline = tuple(
                (x, y) for x, y in placed.outline.clip(0, picture.size).round().astype(int).tolist()
            )
        lines.append(line)
    result = result_of(lines, picture.size)
    if lacking and result.status != "blank":
        result.status, result.text, result.confidence = "mismatch", None, 0.0
    return result


def read_line_region(decoder: Decoder, region: TextLine, size: Size) -> Line | None:
    """Read a region as one line, without the border that a form prints around it. None means it is empty."""
    pixels, to_source = region.crop()
    grey, around = to_grey(pixels), region.surroundings() if region.surroundings else None
    line, _ = read_alone(decoder, Crop(grey, to_source), size, around)
    if (bare := without_border(grey)) is not None:
        # A border's side passes for an l. But what looked like a border may be a script's headline.
        other, _ = read_alone(decoder, Crop(bare, to_source), size, around)
        if not line or line.confidence <= (other.confidence if other else 0) + BORDER_DOUBT:
            line, grey = other, bare
    if not line:
        return unread_line(box_of(region, size)) if has_marks(grey) else None
    return beside_another(decoder, line) if passes_over(decoder, line, find_stack(grey), to_source) else line


def read_glyph_region(read: BatchReader, region: TextLine, size: Size) -> Line | None:
    """Read a region as one glyph. None means it is empty."""
    (result,) = read(ImageBatch.of(list(load_pages(region.crop().pixels, MAX_SIDE))))
    if result.guess is None:
        return None if result.status == "blank" else unread_line(box_of(region, size))
    char = Char(result.text or REFUSED, result.guess, result.confidence, box_of(region, size))
    return line_of([word_of([char], result.confidence)], result.status, result.confidence)
