"""Read the lines that an ALTO or PAGE file marks."""

from dataclasses import replace

from glyphlearn._compute.threads import serial_libraries
from glyphlearn.glyphs.emptiness import LEAST_CONTRAST, MARKED, NOISE, kinds_of
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.load import Picture
from glyphlearn.lines.decoder import Decoder
from glyphlearn.lines.geometry import take_line
from glyphlearn.lines.sizing import SizePrior
from glyphlearn.reading.doubts import unread_line, with_doubts
from glyphlearn.reading.found_lines import box_of, cut_ends, on_source, placed
from glyphlearn.reading.transcriber import result_of
from glyphlearn.results import Line, Result
from glyphlearn.segmentation.marks import MarkedPage
from glyphlearn.segmentation.segment import segment


def transcribe_marked(decoder: Decoder, page: MarkedPage, picture: Picture) -> Result:
    """Return a result with one line for each marked line, in the file's reading order.

    A line with no ink is "blank". One that has no place on the image is "unknown", and has no outline.
    """
    size = picture.size
    with serial_libraries:
        places = segment(picture, marked=page).lines
        crops = [place.crop().pixels for place in places]
        taken = list(map(take_line, crops))
        kinds = [
            kinds_of(ForegroundMaps(ImageBatch.of_grey([geometry.grey])), LEAST_CONTRAST[0])[0]
            for geometry, _ in taken
        ]
        # The page's own lines tell their usual size, so its resolution need not be the taught one.
        inked = [geometry for (geometry, _), kind in zip(taken, kinds, strict=True) if kind == MARKED]
        usual = SizePrior.of(inked) if inked else None
        read = {}
        for place, crop, (geometry, to_crop), kind in zip(places, crops, taken, kinds, strict=True):
            line = decoder.line(geometry, usual, to_crop, crop.shape[::-1]) if kind == MARKED else None
            if line:
                line = on_source(
                    with_doubts(line, cut_ends(line, place), decoder.min_confidence), place, size
                )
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
