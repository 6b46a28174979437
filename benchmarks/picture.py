"""Draw the README's picture: python -m benchmarks.picture docs/teach-and-read.png

The page and the meters are drawn here, and the digits are the demo's. All that is shown as read was read.
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

import glyphlearn
from benchmarks.scale.inputs import font_file
from glyphlearn.cli.demo import run_demo

READ, REFUSED, CELL = (0, 120, 70), (200, 30, 30), 36
TAUGHT = """The miller kept a book of all the grain
that came by cart or barge, and wrote
each sack, its owner and its weight.
In the wet year of 1764 the wheel stood
for nine weeks, and little was ground."""
NEW = """His daughter took the book in May,
and kept it in the same small hand.
She ground 417 sacks that year,
and bought the meadow by the weir."""
NOTES = "kWh", "230 V  50 Hz", "No. {}", "CLASS 2"


def page(text: str, rng: np.random.Generator) -> Image.Image:
    """Some lines in a chancery type, on stained paper."""
    ink = Image.new("L", (800, 80 + 62 * len(text.splitlines())))
    font = ImageFont.truetype(font_file("Z003-MediumItalic.otf"), 50)
    for row, line in enumerate(text.splitlines()):
        ImageDraw.Draw(ink).text((40, 40 + 62 * row), line, 255, font)
    ink = np.array(ink.rotate(0.8, Image.Resampling.BICUBIC).filter(ImageFilter.GaussianBlur(0.9))) / 255
    stains = cv2.resize(rng.uniform(0.85, 1, (5, 9)), ink.shape[::-1], interpolation=cv2.INTER_CUBIC)
    tones = (stains * (1 - 0.8 * ink) + rng.normal(0, 0.015, ink.shape))[..., None] * (240, 226, 192)
    return Image.fromarray(tones.clip(0, 255).astype(np.uint8))


def meter(value: str, rng: np.random.Generator) -> Image.Image:
    """A meter with a display among other print, on a wall, seen from any side."""
    face = Image.new("RGBA", (420, 300))
    pen, sans = ImageDraw.Draw(face), ImageFont.truetype(font_file("DejaVuSans.ttf"), 26)
    pen.rounded_rectangle((0, 0, 419, 299), 24, (225, 225, 220), (90, 90, 90), 6)
    pen.rectangle((30, 80, 330, 165), (160, 180, 150), (50, 50, 50), 3)
    pen.text((45, 96), value, (25, 30, 25), ImageFont.truetype(font_file("DSEG7Classic-Italic.ttf"), 54))
    for note, place in zip(NOTES, [(342, 130), (30, 28), (30, 195), (270, 245)], strict=True):
        pen.text(place, note.format(rng.integers(10**6, 10**7)), (30, 30, 30), sans)
    corners = np.float32([(0, 0), (420, 0), (420, 300), (0, 300)])
    seen = corners * rng.uniform(0.85, 1.1) + rng.uniform((50, 40), (150, 90)) + rng.normal(0, 16, (4, 2))
    warp = cv2.getPerspectiveTransform(corners, np.float32(seen))
    face = Image.fromarray(cv2.warpPerspective(np.array(face), warp, (640, 440)))
    wall = rng.uniform(70, 150, (8, 12, 1)) * (1.15, 0.9, 0.75)
    photo = Image.fromarray(wall.astype(np.uint8)).resize(face.size, Image.Resampling.BICUBIC)
    photo.paste(face, mask=face)
    light = np.linspace(*rng.uniform(0.6, 1.1, 2), photo.width)[:, None]
    return Image.fromarray((photo * light + rng.normal(0, 3, (440, 640, 3))).clip(0, 255).astype(np.uint8))


class Sheet:
    def __init__(self) -> None:
        self.image, self.rng = Image.new("RGB", (1240, 385), "white"), np.random.default_rng(0)
        self.pen = ImageDraw.Draw(self.image)

    def write(self, text: str, x: float, y: float, size: int, colour: object, anchor: str = "la") -> None:
        self.pen.text((x, y), text, colour, ImageFont.truetype(font_file("DejaVuSans.ttf"), size), anchor)

    def show(self, image: Image.Image, result: glyphlearn.Result, x: int, width: int) -> int:
        """Paste an image with its lines outlined, and return the level under it."""
        scale = width / image.width
        self.image.paste(
            image.resize((width, round(image.height * scale)), Image.Resampling.LANCZOS), (x, 45)
        )
        for line in result.lines:
            self.pen.polygon(
                (np.multiply(line.outline, scale) + np.array([x, 45])).ravel().tolist(), None, READ, 2
            )
        return 55 + round(image.height * scale)

    def digits(self, folder: Path) -> None:
        self.write("Glyphs, from ten of each", 15, 12, 19, "black")
        for digit in range(10):
            for row in range(3):
                example = Image.open(folder / f"examples/{digit}/{row}.png").resize((CELL, CELL))
                self.image.paste(example, (15 + CELL * digit, 55 + (CELL + 8) * row))
        results = list(glyphlearn.load(folder / "digits.glyph").read_many(folder / "new"))
        for place, result in enumerate(results[-4:]):
            self.image.paste(Image.open(result.file), (x := 25 + 90 * place, 230))
            self.write(result.text or result.status, x + 32, 305, 19, READ if result.text else REFUSED, "ma")

    def book(self) -> None:
        self.write("Pages, from five typed lines", 415, 12, 19, "black")
        model = glyphlearn.teach([page(TAUGHT, self.rng)], [TAUGHT], layout="page", pretrained="off")
        result = model.read(new := page(NEW, self.rng))
        self.write(result.text, 430, self.show(new, result, 415, 410) + 20, 20, READ)

    def meters(self) -> None:
        self.write("Photos, from 30 and their values", 860, 12, 19, "black")
        *values, last = (f"{value:07.1f}" for value in self.rng.uniform(0, 99_999, 31))
        model = glyphlearn.teach([meter(value, self.rng) for value in values], values, layout="photo")
        result = model.read(new := meter(last, self.rng))
        self.write(result.text, 1042, self.show(new, result, 860, 365) + 10, 26, READ, "ma")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run_demo(Path(scratch))
        sheet = Sheet()
        sheet.digits(Path(scratch))
        sheet.book()
        sheet.meters()
        sheet.image.quantize(dither=Image.Dither.NONE).save(sys.argv[1], optimize=True)
