"""Read the lines that an ALTO or PAGE file marks."""

from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import serial_libraries
from glyphlearn.glyphs.emptiness import LEAST_CONTRAST, MARKED, NOISE, kinds_of
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.load import Picture
from glyphlearn.lines.decoder import Decoder
from glyphlearn.lines.geometry import LineGeometry, take_line
from glyphlearn.lines.sizing import SizePrior
from glyphlearn.reading.doubts import Doubt, unread_line, with_doubts
from glyphlearn.reading.transcriber import Size, box_of, placed, result_of
from glyphlearn.results import Line, Result, box_around
from glyphlearn.segmentation.baselines import PlacedLine, Strip
from glyphlearn.segmentation.marks import MarkedPage
from glyphlearn.segmentation.segment import segment


def transcribe_marked(decoder: Decoder, page: MarkedPage, picture: Picture) -> Result:
    """Return a result with one line for each marked line, in the file's reading order.

    A line with no ink is "blank". One that has no place on the image is "unknown", and has no outline.
    """
    size = picture.size
    with serial_libraries:
        places = cast("list[PlacedLine]", segment(picture, marked=page).lines)
        strips = [place.strip() for place in places]
        taken = [take_line(strip.pixels) for strip in strips]
        kinds = [
            kinds_of(ForegroundMaps(ImageBatch.of_grey([geometry.grey])), LEAST_CONTRAST[0])[0]
            for geometry, _ in taken
        ]
        # The page's own lines tell their usual size, so its resolution need not be the taught one.
        inked = [geometry for (geometry, _), kind in zip(taken, kinds, strict=True) if kind == MARKED]
        usual = SizePrior.of(inked) if inked else None
        read = {}
        for place, strip, (geometry, to_strip), kind in zip(places, strips, taken, kinds, strict=True):
            line = _read(decoder, geometry, usual, to_strip, strip) if kind == MARKED else None
            if line:
                line = _on_page(with_doubts(line, _cuts(line, place), decoder.min_confidence), strip, size)
            elif kind == NOISE or any(place.cut_off):
                line = unread_line(box_of(place, size))
            read[place.id] = placed(
                line or Line("", "", 0.0, box_of(place, size), [], "blank"), place, "", size
            )
    lines = [
        replace(read.get(line.id) or unread_line((0, 0, 0, 0)), id=line.id, block=line.block or None)
        for line in page.lines
    ]
    return result_of(lines, size)


def _read(
    decoder: Decoder, geometry: LineGeometry, usual: SizePrior | None, to_strip: NDArray, strip: Strip
) -> Line | None:
    return decoder.line(geometry, usual, to_strip, (strip.pixels.shape[1], len(strip.pixels)))


def _cuts(line: Line, place: PlacedLine) -> list[Doubt]:
    """Doubt each end of a line at which the image's edge cuts off what the file marks."""
    chars = sorted((char for word in line.words for char in word.chars), key=lambda char: char.box[0])
    ends = Doubt(chars[0], "left"), Doubt(chars[-1], "right")
    return [doubt for doubt, is_cut in zip(ends, place.cut_off, strict=True) if is_cut]


def _on_page(line: Line, strip: Strip, size: Size) -> Line:
    """Move the boxes of a line that was read on a straightened strip to the source image."""
    chars = [char for word in line.words for char in word.chars]
    corners = np.array([char.box for char in chars])[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    points = np.rint(strip.track.to_image(corners)).astype(int)
    starts = points.min(axis=1).clip(0, np.subtract(size, 1))
    for char, box in zip(
        chars, np.c_[starts, points.max(axis=1).clip(starts + 1, size)].tolist(), strict=True
    ):
        char.box = tuple(box)
    for word in line.words:
        word.box = box_around(word.chars)
    return replace(line, box=box_around(line.words))
