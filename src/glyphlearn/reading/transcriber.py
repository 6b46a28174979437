"""Read the lines of a segmentation: one line, a page, or a form's regions."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from glyphlearn.errors import ImageError
from glyphlearn.glyphs.emptiness import LEAST_CONTRAST, MARKED, NOISE, kinds_of
from glyphlearn.images.foreground import ForegroundMaps, to_grey
from glyphlearn.images.image_batch import MAX_SIDE, ImageBatch
from glyphlearn.images.load import Picture, load_pages
from glyphlearn.lines.decoder import Decoder, line_of
from glyphlearn.lines.geometry import LineGeometry, take_line
from glyphlearn.lines.sizing import SizePrior
from glyphlearn.lines.words import word_of
from glyphlearn.registry import BatchReader
from glyphlearn.results import REFUSED, Box, Char, Line, Result, Status
from glyphlearn.segmentation.box_borders import without_border
from glyphlearn.segmentation.containers import Crop, TextLine
from glyphlearn.segmentation.form import Form
from glyphlearn.segmentation.outlines import homogeneous, transformed
from glyphlearn.segmentation.segment import segment

Size = tuple[int, int]  # the source image's width and height
RegionReader = Callable[[Crop, Size], Line | None]

BORDER_DOUBT = 0.5  # how much surer a reading must be with a box's printed border than without
BREAK_EVEN = 0.6  # the confidence above which a character counts for a reading, and below which against
STRAY_LENGTH, STRAY_SIZE = (
    10,
    0.3,
)  # A blot or a stamp is under this many characters, and this far off in log size.
_WORST_FIRST: tuple[Status, ...] = "mismatch", "unknown", "ambiguous", "blank", "read"


def transcribe(decoder: Decoder, layout: str | None, picture: Picture) -> Result:
    """Read a line or a page. Where the segmentation cannot tell which, the better reading stands."""
    found = segment(picture, layout, right_to_left=decoder.model.right_to_left)
    lines = [] if found.is_line else _read_page(decoder, found.lines, picture.size)
    if lines and found.is_page(len(lines)):
        return _result(lines, picture.size)
    line, kind = _read_alone(decoder, found.whole.crop(), picture.size)
    if line and (not lines or _merit([line]) > _merit(lines)):
        lines = [line]
    if not lines and kind == NOISE:
        return Result("unknown", REFUSED, "", lines=[], size=picture.size)
    return _result(lines, picture.size)


def transcribe_form(form: Form, readers: Sequence[RegionReader], picture: Picture) -> Result:
    """Read each of a form's regions with its own reader."""
    try:
        regions = segment(picture, form=form).lines
    except ImageError as error:
        return Result("error", lines=[], size=picture.size).failed(error)
    lines = []
    for region, read in zip(regions, readers, strict=True):
        crop = region.crop()
        lines.append(read(crop, picture.size) or Line("", "", 0.0, _box(crop, picture.size), [], "blank"))
        lines[-1].region = region.id
    return _result(lines, picture.size)


def read_line_region(decoder: Decoder, crop: Crop, size: Size) -> Line | None:
    """Read a region as one line, without the border that a form prints around it."""
    grey = to_grey(crop.pixels)
    line, _ = _read_alone(decoder, Crop(grey, crop.to_source), size)
    if (bare := without_border(grey)) is None:
        return line
    # A border's side passes for an l. But what looked like a border may be a script's headline.
    other, _ = _read_alone(decoder, Crop(bare, crop.to_source), size)
    return line if line and line.confidence > (other.confidence if other else 0) + BORDER_DOUBT else other


def read_glyph_region(read: BatchReader, crop: Crop, size: Size) -> Line | None:
    """Read a region as one glyph."""
    (result,) = read(ImageBatch.of(list(load_pages(crop.pixels, MAX_SIDE))))
    if result.guess is None:
        return None
    char = Char(result.text or REFUSED, result.guess, result.confidence, _box(crop, size))
    return line_of([word_of([char], result.confidence)], result.status, result.confidence)


def _read_alone(decoder: Decoder, crop: Crop, size: Size) -> tuple[Line | None, int]:
    """Read a crop that may be empty. Return its line, and whether it is marked, blank or noise."""
    geometry, to_source = _located(crop)
    kind = int(kinds_of(ForegroundMaps(ImageBatch.of_grey([geometry.grey])), LEAST_CONTRAST[0])[0])
    return decoder.line(geometry, None, to_source, size) if kind == MARKED else None, kind


def _read_page(decoder: Decoder, found: list[TextLine], size: Size) -> list[Line]:
    """Read a page's lines, and drop those that are short, unreadable and not of the type's size."""
    if not found:
        return []
    located = [_located(line.crop()) for line in found]
    usual, lines = SizePrior.of([geometry for geometry, _ in located]), []
    for geometry, to_source in located:
        stray = geometry.length < STRAY_LENGTH and abs(np.log(geometry.size) - usual.size) > STRAY_SIZE
        if (line := decoder.line(geometry, usual, to_source, size)) and not (stray and _merit([line]) < 0):
            lines.append(line)
    return lines


def _located(crop: Crop) -> tuple[LineGeometry, NDArray]:
    """Return the geometry of a crop's text, and the (2, 3) map from its pixels to the source image's."""
    geometry, to_crop = take_line(crop.pixels)
    return geometry, (crop.to_source @ homogeneous(to_crop))[:2]


def _merit(lines: list[Line]) -> float:
    return sum(char.confidence - BREAK_EVEN for line in lines for word in line.words for char in word.chars)


def _result(lines: list[Line], size: Size) -> Result:
    if all(line.status == "blank" for line in lines):
        return Result("blank", lines=lines, size=size)
    # A form may leave some of its cells empty.
    filled = [line for line in lines if line.status != "blank"]
    status = min((line.status for line in filled), key=_WORST_FIRST.index)
    text = None if status == "mismatch" else "\n".join(line.text or "" for line in lines)
    confidence = round(prod(line.confidence for line in filled), 4)
    return Result(status, text, "\n".join(line.guess for line in lines), confidence, lines=lines, size=size)


def _box(crop: Crop, size: Size) -> Box:
    height, width = crop.pixels.shape[:2]
    corners = (
        transformed([(0, 0), (width, 0), (0, height), (width, height)], crop.to_source).clip(0, size).round()
    )
    left, top, right, bottom = map(int, (*corners.min(axis=0), *corners.max(axis=0)))
    return left, top, right, bottom
