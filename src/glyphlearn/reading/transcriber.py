"""Read the lines of a segmentation: one line, or a page."""

from math import prod

import numpy as np
from numpy.typing import NDArray

from glyphlearn.glyphs.emptiness import LEAST_CONTRAST, MARKED, NOISE, kinds_of
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.load import Picture
from glyphlearn.lines.decoder import Decoder
from glyphlearn.lines.geometry import take_line
from glyphlearn.reading.cut_ink import PlacedText, cut_at_edges, cut_by_region, has_clear_edges
from glyphlearn.reading.doubts import Doubt, with_doubts
from glyphlearn.reading.found_lines import Size
from glyphlearn.reading.merit import merit, read_bare
from glyphlearn.reading.pages import read_page
from glyphlearn.results import REFUSED, Line, Result, Status
from glyphlearn.segmentation.box_borders import has_marks
from glyphlearn.segmentation.containers import Crop, Surroundings, TextLine
from glyphlearn.segmentation.outlines import homogeneous, transformed
from glyphlearn.segmentation.segment import fills_image, find_stack, may_be_one_line, segment
from glyphlearn.text import characters

LEGIBLE = 0.25  # the merit for each letter at which a line is surely text
PLAINLY_READ = 0.25  # the merit for each character and space at which a reading is surely of one line
SMALL_PRINT = 0.15  # of a line's height; illegible marks by it that are lower may be a bezel's texture
SURE = 0.9  # the confidence of a reading that two lines, taken for one, never reach
_WORST_FIRST: tuple[Status, ...] = "mismatch", "unknown", "ambiguous", "blank", "read"


def transcribe(decoder: Decoder, layout: str | None, picture: Picture) -> Result:
    """Read a line or a page. Where the segmentation cannot tell which, the better reading stands."""
    size, alone = picture.size, None
    if layout != "page" and may_be_one_line(size):  # most need no layout analysis, which takes as long again
        line, _ = alone = read_alone(decoder, segment(picture, "line").whole.crop(), size)
        is_plain = line and merit([line]) > PLAINLY_READ * len(characters(line.guess))
        if line and is_plain and fills_image(line.box, size):
            return result_of([line], size)
    found = segment(picture, layout, conventions=decoder.model.conventions)
    lines = [] if found.is_line else read_page(decoder, picture, found)
    if lines and found.is_page(len(lines)):
        return result_of(lines, size)
    whole = found.whole.crop()
    line, kind = alone or read_alone(decoder, whole, size)
    if line and (not lines or _takes_in(line, lines) or merit([line]) > merit(lines)):
        # The stack of a given layout is in the pixels of its crop.
        stack, to_source = (find_stack(whole.pixels), whole.to_source) if layout else (found.stack, np.eye(3))
        if not passes_over(decoder, line, stack, to_source):
            lines = [line]
        elif len(lines) < 2:
            lines = [beside_another(decoder, line)]
    if not lines and (kind == NOISE or (kind == MARKED and has_marks(whole.pixels))):
        return Result("unknown", REFUSED, "", lines=[], size=size)
    return result_of(lines, size)


def _takes_in(line: Line, lines: list[Line]) -> bool:
    """Whether a sure reading spans all the `lines`, which are then the halves of seven-segment digits."""
    _, top, _, bottom = line.box
    spanned = all(top < (each.box[1] + each.box[3]) / 2 < bottom for each in lines)
    is_as_long = 2 * len(line.guess) > max(len(each.guess) for each in lines)
    return line.confidence >= SURE and len(lines) <= 2 and spanned and is_as_long


def read_alone(
    decoder: Decoder, crop: Crop, size: Size, around: Surroundings | None = None
) -> tuple[Line | None, int]:
    """Read a crop that may be empty or cut. Return its line, and whether it is marked, blank or noise."""
    geometry, to_crop = take_line(crop.pixels)
    kind = int(kinds_of(ForegroundMaps(ImageBatch.of_grey([geometry.grey])), LEAST_CONTRAST[0])[0])
    if kind != MARKED or not (line := decoder.line(geometry, None, _to_source(crop, to_crop), size)):
        return None, kind
    if not around and has_clear_edges(crop.pixels):
        return line, kind
    text = PlacedText.of(line, geometry, to_crop, crop.to_source)
    doubts = [*cut_at_edges(text, crop.pixels), *(cut_by_region(text, around) if around else ())]
    return with_doubts(line, doubts, decoder.min_confidence), kind


def passes_over(decoder: Decoder, line: Line, stack: list[TextLine], to_source: NDArray) -> bool:
    """Whether a reading of a whole crop leaves out one of a stack of lines. `to_source` maps the stack.

    A line within the reading's box may be the upper or lower half of its digits. It counts only if it proves
    legible, and the reading is in doubt.
    """
    _, top, _, bottom = line.box
    for number, place in enumerate(stack):
        level = transformed(place.outline.mean(axis=0), to_source)[1]
        if not top < level < bottom and place.size * np.hypot(*to_source[0, :2]) > SMALL_PRINT * (
            bottom - top
        ):
            return True
        if (
            number
            and line.confidence < SURE
            and (other := read_bare(decoder, place.crop().pixels))
            and merit([other]) > LEGIBLE * place.letters
        ):
            return True
    return False


def beside_another(decoder: Decoder, line: Line) -> Line:
    """Mark at its end that a line was read from a crop which holds a second one."""
    return with_doubts(line, [Doubt(line.words[-1].chars[-1], "after")], decoder.min_confidence)


def _to_source(crop: Crop, to_crop: NDArray) -> NDArray:
    """Return the (2, 3) map to the source image from an image that `to_crop` maps to a crop."""
    return (crop.to_source @ homogeneous(to_crop))[:2]


def result_of(lines: list[Line], size: Size) -> Result:
    if all(line.status == "blank" for line in lines):
        return Result("blank", lines=lines, size=size)
    filled = [line for line in lines if line.status != "blank"]
    status = min((line.status for line in filled), key=_WORST_FIRST.index)
    text = None if status == "mismatch" else "\n".join(line.text or "" for line in lines)
    confidence = round(prod(line.confidence for line in filled), 4)
    guess = "\n".join(line.guess for line in lines if line.guess or line.region)
    return Result(status, text, guess, confidence, lines=lines, size=size)
