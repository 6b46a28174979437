"""Read the lines of a segmentation: one line, or a page."""

from dataclasses import replace
from math import prod

import numpy as np
from numpy.typing import NDArray

from glyphlearn.glyphs.emptiness import LEAST_CONTRAST, MARKED, NOISE, kinds_of
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.load import Picture
from glyphlearn.lines.decoder import Decoder
from glyphlearn.lines.geometry import LineGeometry, take_line
from glyphlearn.lines.sizing import SizePrior
from glyphlearn.reading.cut_ink import PlacedText, cut_at_edges, cut_by_region, has_clear_edges
from glyphlearn.reading.doubts import Doubt, unread_line, with_doubts
from glyphlearn.results import REFUSED, Box, Line, Points, Result, Status
from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.box_borders import has_marks
from glyphlearn.segmentation.containers import Block, Crop, Surroundings, TextLine
from glyphlearn.segmentation.outlines import homogeneous, transformed
from glyphlearn.segmentation.segment import fills_image, find_stack, may_be_one_line, segment

Size = tuple[int, int]  # the source image's width and height

BREAK_EVEN = 0.6  # the confidence above which a character counts for a reading, and below which against
STRAY_LENGTH, STRAY_SIZE = (
    10,
    0.3,
)  # A blot or a stamp is under this many characters, and this far off in log size.
LEGIBLE = 0.25  # the merit for each letter at which a line is surely text
PLAINLY_READ = 0.25  # the merit for each character and space at which a reading is surely of one line
SMALL_PRINT = 0.15  # of a line's height; illegible marks by it that are lower may be a bezel's texture
NEAR_EDGE = 3  # pixels from the edge of a page, within which a line may be cut
TEXT_LIKE = 4  # letters in a row, from which what cannot be read is marked and not dropped
_WORST_FIRST: tuple[Status, ...] = "mismatch", "unknown", "ambiguous", "blank", "read"


def transcribe(decoder: Decoder, layout: str | None, picture: Picture) -> Result:
    """Read a line or a page. Where the segmentation cannot tell which, the better reading stands."""
    size, alone = picture.size, None
    if layout != "page" and may_be_one_line(size):  # most need no layout analysis, which takes as long again
        line, _ = alone = read_alone(decoder, segment(picture, "line").whole.crop(), size)
        if line and _merit([line]) > PLAINLY_READ * len(line.guess) and fills_image(line.box, size):
            return result_of([line], size)
    found = segment(picture, layout, right_to_left=decoder.model.right_to_left)
    lines = [] if found.is_line else _read_page(decoder, found.blocks, size)
    if lines and found.is_page(len(lines)):
        return result_of(lines, size)
    whole = found.whole.crop()
    line, kind = alone or read_alone(decoder, whole, size)
    if line and (not lines or _merit([line]) > _merit(lines)):
        # The stack of a given layout is in the pixels of its crop.
        stack, to_source = (find_stack(whole.pixels), whole.to_source) if layout else (found.stack, np.eye(3))
        if not passes_over(decoder, line, stack, to_source):
            lines = [line]
        elif len(lines) < 2:
            lines = [beside_another(decoder, line)]
    if not lines and (kind == NOISE or (kind == MARKED and has_marks(whole.pixels))):
        return Result("unknown", REFUSED, "", lines=[], size=size)
    return result_of(lines, size)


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

    A line within the reading's box must prove legible, as it may be the upper or lower half of its digits.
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
            and (other := _read_bare(decoder, place.crop().pixels))
            and _merit([other]) > LEGIBLE * place.letters
        ):
            return True
    return False


def beside_another(decoder: Decoder, line: Line) -> Line:
    """Mark at its end that a line was read from a crop which holds a second one."""
    return with_doubts(line, [Doubt(line.words[-1].chars[-1], "after")], decoder.min_confidence)


def _read_page(decoder: Decoder, blocks: list[Block], size: Size) -> list[Line]:
    """Read a page's lines. What cannot be read is marked if it looks like text, and otherwise dropped."""
    block_of = {place: block.id for block in blocks for place in block.lines}
    if not (found := list(block_of)):
        return []
    crops = [place.crop() for place in found]
    taken = [take_line(crop.pixels) for crop in crops]
    usual = SizePrior.of([each[0] for each, place in zip(taken, found, strict=True) if not place.minor])
    to_edges = np.array(
        [[*place.outline.min(axis=0), *(size - place.outline.max(axis=0))] for place in found]
    )
    lines, trimmed = [], bool((to_edges.min(axis=0) < NEAR_EDGE).all())
    for place, crop, (geometry, to_crop), margins in zip(found, crops, taken, to_edges, strict=True):
        line = decoder.line(geometry, usual, _to_source(crop, to_crop), size)
        odd = geometry.length < STRAY_LENGTH and abs(np.log(geometry.size) - usual.size) > STRAY_SIZE
        merit = _merit([line]) if line else 0.0
        illegible = not line or ((odd or place.minor) and merit < 0)
        if place.letters < TEXT_LIKE and (illegible or (place.minor and line and line.status != "read")):
            continue
        if place.minor and _shows_through(decoder, crop.pixels, merit):
            continue
        if line and not illegible:
            doubts = (
                _cut_by_image(line, geometry, to_crop, crop, size, trimmed)
                if margins.min() < NEAR_EDGE
                else []
            )
            line = with_doubts(line, doubts, decoder.min_confidence)
        elif decoder.min_confidence:
            line = unread_line(box_of(place, size))
        else:
            continue
        lines.append(placed(line, place, block_of[place], size))
    return lines


def placed(line: Line, place: TextLine, block: str, size: Size) -> Line:
    """Return a reading with the ID, outline and baseline of the place where it was read."""

    def whole(points: NDArray) -> Points:
        return tuple((x, y) for x, y in points.clip(0, size).round().astype(int).tolist())

    return replace(
        line, id=place.id, block=block, outline=whole(place.outline), baseline=whole(place.baseline)
    )


def _cut_by_image(
    line: Line, geometry: LineGeometry, to_crop: NDArray, crop: Crop, size: Size, trimmed: bool
) -> list[Doubt]:
    """Return the cuts in a page's line, judged on the part of its crop that lies within the image."""
    middle = transformed(np.divide(crop.pixels.shape[::-1], 2), crop.to_source)
    edges = transformed(
        [(0, middle[1]), (middle[0], 0), (size[0], middle[1]), (middle[0], size[1])],
        np.linalg.inv(crop.to_source),
    )
    left, top, right, bottom = np.rint(edges[range(4), [0, 1, 0, 1]]).astype(int).clip(0)
    if not (inside := crop.pixels[top:bottom, left:right]).size:
        return []
    shift = np.array([[0, 0, left], [0, 0, top], [0, 0, 0]])
    text = PlacedText.of(line, geometry, to_crop - shift[:2], crop.to_source @ (np.eye(3) + shift))
    return list(cut_at_edges(text, inside, trimmed))


def _shows_through(decoder: Decoder, grey: Bytes, merit: float) -> bool:
    """Whether a line reads better in a mirror than its own `merit`, as print on the back of a sheet does."""
    line = _read_bare(decoder, np.ascontiguousarray(grey[:, ::-1]))
    return line is not None and _merit([line]) > max(merit, 0)


def _read_bare(decoder: Decoder, grey: Bytes) -> Line | None:
    """Read a line only to judge it, so without placing it on its source."""
    geometry, to_crop = take_line(grey)
    return decoder.line(geometry, None, to_crop, (grey.shape[1], len(grey)))


def _to_source(crop: Crop, to_crop: NDArray) -> NDArray:
    """Return the (2, 3) map to the source image from an image that `to_crop` maps to a crop."""
    return (crop.to_source @ homogeneous(to_crop))[:2]


def _merit(lines: list[Line]) -> float:
    return sum(char.confidence - BREAK_EVEN for line in lines for word in line.words for char in word.chars)


def result_of(lines: list[Line], size: Size) -> Result:
    if all(line.status == "blank" for line in lines):
        return Result("blank", lines=lines, size=size)
    filled = [line for line in lines if line.status != "blank"]
    status = min((line.status for line in filled), key=_WORST_FIRST.index)
    text = None if status == "mismatch" else "\n".join(line.text or "" for line in lines)
    confidence = round(prod(line.confidence for line in filled), 4)
    guess = "\n".join(line.guess for line in lines if line.guess or line.region)
    return Result(status, text, guess, confidence, lines=lines, size=size)


def box_of(place: TextLine, size: Size) -> Box:
    corners = place.outline.clip(0, size).round()
    left, top, right, bottom = map(int, (*corners.min(axis=0), *corners.max(axis=0)))
    return left, top, right, bottom
