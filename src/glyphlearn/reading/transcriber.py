"""Reading pictures of lines, of pages, and of named regions."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.files import stamp
from glyphlearn.glyphs.emptiness import LEAST_CONTRAST, MARKED, NOISE, kinds_of
from glyphlearn.glyphs.recogniser import GlyphRecogniser
from glyphlearn.images.foreground import ForegroundMaps, to_grey
from glyphlearn.images.image_batch import MAX_SIDE, ImageBatch
from glyphlearn.images.inputs import MAX_PAGE_SIDE
from glyphlearn.images.load import Picture, load_pages
from glyphlearn.lines.decoder import Decoder, line_of, word_of
from glyphlearn.lines.geometry import LineGeometry, take_line
from glyphlearn.lines.sizing import SizePrior
from glyphlearn.results import REFUSED, Box, Char, Line, Result, Status
from glyphlearn.segmentation.alignment import Aligner, square
from glyphlearn.segmentation.box_borders import without_frame
from glyphlearn.segmentation.page import FoundLine, find_lines
from glyphlearn.segmentation.regions import Regions

# Reads the pixels of one box, given the map from them to the picture's, and that picture's size.
BoxReader = Callable[[NDArray[np.uint8], NDArray, tuple[int, int]], Line | None]

FRAME_DOUBT = 0.5  # how much surer a reading must be with its frame than without
FEW_LINES = 3
STRAY = 10  # characters
_WORST_FIRST: tuple[Status, ...] = "mismatch", "unknown", "ambiguous", "blank", "read"


def transcribe(picture: Picture, spelling: Decoder, layout: str | None) -> Result:
    """A line or a page; unless `layout` says which, its look does."""
    grey, to_source = to_grey(picture.pixels), _to_source(picture)
    found = (
        []
        if layout in ("line", "glyph")
        else find_lines(grey, spelling.speller.leftwards, if_page=not layout)
    )
    lines = _page_lines(found, spelling, to_source, picture.size)
    if len(lines) > FEW_LINES or (lines and layout == "page"):
        return _result(lines, picture.size)
    # A display with small print, or a noisy line, can pass for a page. Whichever reads better stands.
    band, to_crop = take_line(grey)
    if (kind := _kind(band)) == MARKED:
        line = spelling.line(band, None, (to_source @ square(to_crop))[:2], picture.size)
        lines = max(lines, [line] if line else [], key=lambda lines: _merit(lines) if lines else -np.inf)
    return _result(lines, picture.size) if lines or kind != NOISE else _noise(picture.size)


def _page_lines(
    cut: list[FoundLine], spelling: Decoder, to_source: NDArray, size: tuple[int, int]
) -> list[Line]:
    found = [(*take_line(line.pixels), line.to_page) for line in cut]
    usual, lines = SizePrior.of([band for band, _, _ in found]) if found else None, []
    for band, to_crop, to_page in found:
        line = spelling.line(band, usual, (to_source @ square(to_page) @ square(to_crop))[:2], size)
        # A blot, a stamp or a pencil mark: short, unreadable, and not of the type's size.
        if (
            line
            and usual
            and not (band.length < STRAY and _merit([line]) < 0 and abs(np.log(band.size) - usual.size) > 0.3)
        ):
            lines.append(line)
    return lines


def _merit(lines: list[Line]) -> float:
    return sum(char.confidence - 0.6 for line in lines for word in line.words for char in word.chars)


def read_line(
    spelling: Decoder, pixels: NDArray[np.uint8], to_source: NDArray, size: tuple[int, int]
) -> Line | None:
    def read(grey: NDArray[np.uint8]) -> Line | None:
        band, to_crop = take_line(grey)
        return (
            spelling.line(band, None, (to_source @ square(to_crop))[:2], size)
            if _kind(band) == MARKED
            else None
        )

    line, bare = read(grey := to_grey(pixels)), without_frame(grey)
    if bare is None:
        return line
    # A frame's side passes for an l. But what looked like a frame may be a script's headline.
    other = read(bare)
    return line if line and line.confidence > (other.confidence if other else 0) + FRAME_DOUBT else other


def read_glyph(
    reader: GlyphRecogniser,
    allowed: NDArray | None,
    min_confidence: float,
    pixels: NDArray[np.uint8],
    to_source: NDArray,
    size: tuple[int, int],
) -> Line | None:
    (result,) = reader.read(ImageBatch.of(list(load_pages(pixels, MAX_SIDE))), min_confidence, allowed)
    if result.guess is None:
        return None
    char = Char(result.text or REFUSED, result.guess, result.confidence, _box(pixels, to_source, size))
    return line_of([word_of([char])], result.status, result.confidence)


@lru_cache(4)  # for programs that read one image at a time
def _aligner(reference: Path, stamp: tuple[int, ...], boxes: tuple[Box, ...]) -> Aligner:
    return Aligner(to_grey(next(load_pages(reference)).pixels), boxes)


class RegionReader:
    """Reads each named box with its reader, after aligning the picture with the reference if there is one."""

    def __init__(self, regions: Regions, readers: Sequence[BoxReader]) -> None:
        self.readers, self.aligner = list(zip(regions.regions, readers, strict=True)), None
        if regions.reference:
            reference = Path(regions.reference).absolute()
            self.aligner = _aligner(reference, stamp(reference), tuple(each.box for each in regions.regions))

    def __call__(self, picture: Picture) -> Result:
        to_source = _to_source(picture)
        to_picture = (
            self.aligner.locate(to_grey(picture.pixels)) if self.aligner else np.linalg.inv(to_source)
        )
        if to_picture is None:
            return Result(
                "error", message="alignment with the reference picture failed", lines=[], size=picture.size
            )
        lines = []
        for region, read in self.readers:
            left, top, right, bottom = region.box
            if not self.aligner and (right > picture.size[0] or bottom > picture.size[1]):
                return Result(
                    "error",
                    message=f"the region {region.name} lies outside the image",
                    lines=[],
                    size=picture.size,
                )
            from_box = to_picture @ [[1, 0, left], [0, 1, top], [0, 0, 1]]
            shape = min(right - left, MAX_PAGE_SIDE), min(bottom - top, MAX_PAGE_SIDE)
            flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
            pixels: NDArray = cv2.warpPerspective(
                picture.pixels, from_box, shape, flags=flags, borderMode=cv2.BORDER_REPLICATE
            )
            # Within one box, an affine map is near enough to place the characters.
            corners = np.array([[0, 0], [shape[0], 0], [0, shape[1]]], np.float32)
            nearly = square(
                cv2.getAffineTransform(
                    corners, cv2.perspectiveTransform(corners[None], to_source @ from_box)[0]
                )
            )
            line = read(pixels, nearly, picture.size) or Line(
                "", "", 0.0, _box(pixels, nearly, picture.size), [], "blank"
            )
            line.region = region.name
            lines.append(line)
        return _result(lines, picture.size)


def _result(lines: list[Line], size: tuple[int, int]) -> Result:
    if all(line.status == "blank" for line in lines):
        return Result("blank", lines=lines, size=size)
    # A form may leave some of its cells empty.
    filled = [line for line in lines if line.status != "blank"]
    status = min((line.status for line in filled), key=_WORST_FIRST.index)
    text = None if status == "mismatch" else "\n".join(line.text or "" for line in lines)
    confidence = round(prod(line.confidence for line in filled), 4)
    return Result(status, text, "\n".join(line.guess for line in lines), confidence, lines=lines, size=size)


def _noise(size: tuple[int, int]) -> Result:
    return Result("unknown", REFUSED, "", lines=[], size=size)


def _kind(band: LineGeometry) -> int:
    return int(kinds_of(ForegroundMaps(ImageBatch.of_grey([band.grey])), LEAST_CONTRAST[0])[0])


def _to_source(picture: Picture) -> NDArray:
    return np.diag([*np.divide(picture.size, picture.pixels.shape[1::-1]), 1])


def _box(pixels: NDArray, to_source: NDArray, size: tuple[int, int]) -> Box:
    height, width = pixels.shape[:2]
    corners = (
        (to_source @ [[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])[:2].T.clip(0, size).round()
    )
    left, top, right, bottom = map(int, (*corners.min(axis=0), *corners.max(axis=0)))
    return left, top, right, bottom
