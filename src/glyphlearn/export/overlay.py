"""Draw a result on its image, to show what was read where, or where a glyph is flawed."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from glyphlearn._compute.threads import parallel_map
from glyphlearn.errors import ImageError, naming
from glyphlearn.export.file_names import with_ending
from glyphlearn.export.lettering import MIDDLE, is_drawn_whole, lettering
from glyphlearn.export.shown import JPEG_QUALITY, JPEG_SIDE, char_boxes, line_direction
from glyphlearn.files import replacing
from glyphlearn.images.inputs import MAX_PAGE_SIDE
from glyphlearn.images.load import MAX_PAGES, load_page, load_pages
from glyphlearn.images.picture import Picture
from glyphlearn.results import REFUSED, Box, Char, Line, Result, Word

LINE, WORD, CHAR, DOUBT = (0, 90, 200), (0, 150, 90), (230, 159, 0), (215, 25, 28)
LEGIBLE_HEIGHT = 32  # An image is enlarged until its lines are this many pixels high.
MAX_ENLARGED_SIDE = 3000  # It is not enlarged beyond this.
WIDE = 1.5  # From this aspect ratio on, the text goes below the image and not beside it.
GLYPH_SIDE = 320  # A glyph's image is enlarged until its longer side has this many pixels.
NOTABLE = 0.75  # Departures are tinted from this share of the limit.
TEXT_SIZE = 0.9  # Of a line's height.
LEEWAY = 0.5  # Of the text's size. By this much a character or a word may be wider than its box.
UPRIGHT_SCRIPTS = re.compile("[\u2e80-\ud7ff\uf900-\ufaff]")  # Chinese, Japanese and Korean, even in columns.


def with_overlays(results: Iterable[Result], folder: Path, jobs: int | None = None) -> Iterator[Result]:
    """Yield each result after saving its overlay in `folder`, under a name that is not yet taken."""
    taken: Counter[str] = Counter()
    for result, jpeg in parallel_map(_with_jpeg, _with_pages(results), jobs):
        if jpeg:
            stem = Path(result.file or "").stem + (f"-page-{result.page}" if result.page else "")
            with naming(folder):
                while (path := folder / _overlay_name(stem, taken[stem])).exists():
                    taken[stem] += 1
                with replacing(path) as file:
                    file.write(jpeg)
        yield result


def _overlay_name(stem: str, taken: int) -> str:
    return with_ending(f"{stem}-{taken + 1}" if taken else stem, ".overlay.jpg")


def _with_pages(results: Iterable[Result]) -> Iterator[tuple[Result, Picture | None]]:
    """Decode the pages of a long file in one walk, as a TIFF's page is found only by passing those before."""
    pages, following = iter(list[Picture]()), None
    for result in results:
        source = result.on_image()
        if result.status == "error" or not source.page:
            yield result, None
            continue
        if following != (source.file, source.page):
            pages = load_pages(source.file or "", MAX_PAGE_SIDE, range(source.page - 1, MAX_PAGES))
        following = source.file, source.page + 1
        if (picture := next(pages, None)) is None:
            raise ImageError(f"it has no page {source.page}", source.file)
        yield result, picture


def _with_jpeg(item: tuple[Result, Picture | None]) -> tuple[Result, bytes]:
    result, picture = item
    if result.status == "error":
        return result, b""
    picture = picture or load_page(result.on_image().file or "", MAX_PAGE_SIDE)
    sheet = draw_overlay(picture.pixels, result)
    sheet.thumbnail((JPEG_SIDE, JPEG_SIDE))
    sheet.save(jpeg := io.BytesIO(), "JPEG", quality=JPEG_QUALITY, subsampling=0)  # PNG is 20 times slower.
    return result, jpeg.getvalue()


def draw_overlay(pixels: NDArray[np.uint8], result: Result) -> Image.Image:
    """Return the image with the result's boxes, and beside or below it the text, each character in place.

    Refused characters, and lines that contradict a constraint, are red. So are a glyph's flaws. The `pixels`
    may have another size than the result.
    """
    image, lines = Image.fromarray(pixels).convert("RGB"), result.lines or []
    if result.lines is None and result.guess:
        return _glyph_overlay(image, result)
    scale = np.divide(image.size, result.size or image.size)
    heights = [_height(line, scale) for line in lines]
    usual = float(np.median(heights or [LEGIBLE_HEIGHT]))
    zoom = max(1, min(int(np.ceil(LEGIBLE_HEIGHT / usual)), MAX_ENLARGED_SIDE // max(image.size)))
    sheet = _Sheet(image.resize((image.width * zoom, image.height * zoom)), scale * zoom, usual * zoom)
    for line, height in zip(lines, heights, strict=True):
        sheet.draw_boxes(line)
        sheet.write_line(line, max(8, round(TEXT_SIZE * zoom * height)))
    if not lines:
        sheet.image.paste(DOUBT, tuple(sheet.offset + 4), lettering(result.text or result.status, 16))
    return sheet.image


class _Sheet:
    """A picture, with as much room again for its text at `offset`. `scale` maps a result's pixels to it."""

    def __init__(self, picture: Image.Image, scale: NDArray, line_height: float) -> None:
        width, height = picture.size
        self.offset = np.array((0, height) if width > WIDE * height else (width, 0))
        self.image = Image.new("RGB", tuple(self.offset + picture.size), "white")
        self.image.paste(picture)
        self._draw, self._scale = ImageDraw.Draw(self.image, "RGBA"), scale
        self._thin = max(1, round(line_height / 60))

    def draw_boxes(self, line: Line) -> None:
        """Draw a line's outline and baseline, or else its box, and the boxes of its words and characters."""
        draw, thin, colour = self._draw, self._thin, DOUBT if line.text is None else LINE
        if line.outline:
            around = np.multiply([*line.outline, line.outline[0]], self._scale)
            draw.line(around.ravel().tolist(), colour, 2 * thin, "curve")
        else:
            draw.rectangle(self._placed(line.box, 4), outline=colour, width=2 * thin)
        if line.baseline:
            draw.line(np.multiply(line.baseline, self._scale).ravel().tolist(), (*colour, 120), thin)
        for word in line.words:
            draw.rectangle(self._placed(word.box, 2), outline=WORD, width=thin)
            for char in word.chars:
                refused = char.text == REFUSED
                draw.rectangle(
                    self._placed(char.box),
                    (*DOUBT, 90) if refused else None,
                    DOUBT if refused else CHAR,
                    thin,
                )

    def write_line(self, line: Line, size: int) -> None:
        """Write a line's guess where it stands in the picture, and turned as it is there."""
        if line.region:
            name, (left, top, _, _) = lettering(line.region, max(10, size // 2)), self._placed(line.box)
            self.image.paste(LINE, tuple(np.add(self.offset, (left, top - name.height))), name)
        across, down = line_direction(line) * self._scale
        is_level, is_steep = across > 5 * abs(down), abs(down) > abs(across)
        upright = is_level or (down > abs(across) and UPRIGHT_SCRIPTS.search(line.guess))
        for word in line.words:
            parts: list[Word] | list[Char] = [word] if is_drawn_whole(word.guess) else word.chars
            for part in (part for part in parts if part.guess):
                left, top, right, bottom = self._placed(part.box)
                length = bottom - top if is_steep and not upright else right - left
                ink = lettering(part.guess, size, length + LEEWAY * size)
                if is_level and line.baseline:
                    xs, ys = np.multiply(line.baseline, self._scale).T
                    top = bottom = round(np.interp((left + right) / 2, xs, ys) - MIDDLE * size)
                elif is_level:
                    _, top, _, bottom = self._placed(word.box)
                if not upright:
                    ink = ink.rotate(-np.degrees(np.arctan2(down, across)), Image.Resampling.BILINEAR, True)
                corner = self.offset + np.subtract((left + right, top + bottom), ink.size) // 2
                doubted = line.text is None or REFUSED in part.text
                self.image.paste(DOUBT if doubted else "black", tuple(corner), ink)

    def _placed(self, box: Box, outset: int = 0) -> list[int]:
        (across, down), more = self._scale, outset * self._thin
        left, top, right, bottom = box
        return [
            round(left * across) - more,
            round(top * down) - more,
            round(right * across) + more,
            round(bottom * down) + more,
        ]


def _glyph_overlay(image: Image.Image, result: Result) -> Image.Image:
    """Return the image with its flaws outlined in red and near flaws tinted amber, over the verdict."""
    zoom = max(1, GLYPH_SIDE // max(image.size))
    image = image.resize((image.width * zoom, image.height * zoom))
    if result.departure is not None:
        grid = Image.fromarray(result.departure.astype(np.float32))
        departure = np.asarray(grid.resize(image.size, Image.Resampling.BICUBIC))
        tint = 90 * ((departure - NOTABLE) / (1 - NOTABLE)).clip(0, 1) * (departure <= 1)
        flaws = Image.fromarray(np.where(departure > 1, 255, 0).astype(np.uint8))
        around = flaws.filter(ImageFilter.BoxBlur(max(2, max(image.size) / 200))).point(
            lambda v: 255 * (v > 0)
        )
        image.paste(CHAR, mask=Image.fromarray(tint.astype(np.uint8)))
        image.paste(DOUBT, mask=Image.composite(Image.new("L", image.size, 60), around, flaws))
    size = max(LEGIBLE_HEIGHT // 2, image.width // 24)
    verdict = lettering(f"{result.status}: {result.guess} ({result.confidence:.2f})", size)
    sheet = Image.new("RGB", (max(image.width, verdict.width + size), image.height + 2 * size), "white")
    sheet.paste(image)
    sheet.paste(WORD if result.status == "read" else DOUBT, (size // 2, image.height + size // 8), verdict)
    return sheet


def _height(line: Line, scale: NDArray) -> float:
    """Return the size across a line of its larger characters, as the box of a sloping line is much higher."""
    boxes = np.array(char_boxes(line.words) or [line.box])
    along = abs(line_direction(line))
    return max(1, np.quantile((boxes[:, 2:] - boxes[:, :2]) * scale @ along[::-1], 0.9) / along.sum() ** 2)
