"""Draw a result on its image, to show what was read where, or where a glyph is flawed."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from glyphlearn._compute.threads import parallel_map
from glyphlearn.errors import naming
from glyphlearn.export.file_names import with_ending
from glyphlearn.export.shown import JPEG_QUALITY, JPEG_SIDE, printable, source_image
from glyphlearn.files import replacing
from glyphlearn.results import REFUSED, Box, Line, Result

LINE, WORD, CHAR, DOUBT = (0, 90, 200), (0, 150, 90), (230, 159, 0), (215, 25, 28)
LEGIBLE_HEIGHT = 32  # An image is enlarged until its lines are this many pixels high.
MAX_ENLARGED_SIDE = 3000  # It is not enlarged beyond this.
WIDE = 1.5  # From this aspect ratio on, the text goes below the image and not beside it.
GLYPH_SIDE = 320  # A glyph's image is enlarged until its longer side has this many pixels.
NOTABLE = 0.75  # Departures are tinted from this share of the limit.
FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf")  # Pillow's own font has little beyond ASCII.


def with_overlays(results: Iterable[Result], folder: Path, jobs: int | None = None) -> Iterator[Result]:
    """Yield each result after saving its overlay in `folder`, under a name that is not yet taken."""
    taken: Counter[str] = Counter()
    for result, jpeg in parallel_map(_with_jpeg, results, jobs):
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


def _with_jpeg(result: Result) -> tuple[Result, bytes]:
    if result.status == "error":
        return result, b""
    sheet = draw_overlay(source_image(result).pixels, result)
    sheet.thumbnail((JPEG_SIDE, JPEG_SIDE))
    sheet.save(jpeg := io.BytesIO(), "JPEG", quality=JPEG_QUALITY, subsampling=0)  # PNG is 20 times slower.
    return result, jpeg.getvalue()


def draw_overlay(pixels: NDArray[np.uint8], result: Result) -> Image.Image:
    """Return the image with the result's boxes, and beside or below it the text, each character in place.

    Refused characters, and lines that contradict a constraint, are red. So are a glyph's flaws.
    """
    image, lines = Image.fromarray(pixels).convert("RGB"), result.lines or []
    if result.lines is None and result.guess:
        return _glyph_overlay(image, result)
    usual = float(np.median([_height(line) for line in lines] or [LEGIBLE_HEIGHT]))
    zoom = max(1, min(int(np.ceil(LEGIBLE_HEIGHT / usual)), MAX_ENLARGED_SIDE // max(image.size)))
    width, height = image.width * zoom, image.height * zoom
    dx, dy = (0, height) if width > WIDE * height else (width, 0)
    sheet = Image.new("RGB", (width + dx, height + dy), "white")
    sheet.paste(image.resize((width, height)))
    draw = ImageDraw.Draw(sheet, "RGBA")
    thin = max(1, round(usual * zoom / 60))

    def placed(box: Box, outset: int = 0) -> list[int]:
        return [side * zoom + sign * outset * thin for side, sign in zip(box, (-1, -1, 1, 1), strict=True)]

    typeface = _typeface()
    for line in lines:
        contradicts = line.text is None
        size = max(8, 0.7 * zoom * _height(line))
        font = typeface.font_variant(size=size)
        draw.rectangle(placed(line.box, 4), outline=DOUBT if contradicts else LINE, width=2 * thin)
        if line.region:
            left, top, _, _ = placed(line.box)
            small = typeface.font_variant(size=max(10, size / 2))
            draw.text((left + dx, top + dy), printable(line.region), LINE, small, "ld")
        for word in line.words:
            draw.rectangle(placed(word.box, 2), outline=WORD, width=thin)
            base = zoom * (word.box[1] + word.box[3]) / 2 + size / 3
            for char in word.chars:
                refused = char.text == REFUSED
                left, _, right, _ = box = placed(char.box)
                draw.rectangle(box, (*DOUBT, 90) if refused else None, DOUBT if refused else CHAR, thin)
                colour = DOUBT if refused or contradicts else "black"
                draw.text(((left + right) / 2 + dx, base + dy), printable(char.guess), colour, font, "ms")
    if not lines:
        draw.text((dx + 4, dy + 4), printable(result.text or result.status), DOUBT, typeface)
    return sheet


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
    font = _typeface().font_variant(size=max(LEGIBLE_HEIGHT // 2, image.width // 24))
    verdict = printable(f"{result.status}: {result.guess} ({result.confidence:.2f})")
    margin = round(font.size / 2)
    width = max(image.width, round(font.getlength(verdict)) + 2 * margin)
    sheet = Image.new("RGB", (width, image.height + 4 * margin), "white")
    sheet.paste(image)
    colour = WORD if result.status == "read" else DOUBT
    ImageDraw.Draw(sheet).text((margin, image.height + 2 * margin), verdict, colour, font, "lm")
    return sheet


def _height(line: Line) -> int:
    """Return the height of the line's tallest word, as the box of a sloping line is much higher."""
    return max(1, *(box[3] - box[1] for box in [word.box for word in line.words] or [line.box]))


def _typeface() -> ImageFont.FreeTypeFont:
    for name in FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, LEGIBLE_HEIGHT // 2)
    return cast(ImageFont.FreeTypeFont, ImageFont.load_default(LEGIBLE_HEIGHT // 2))
