"""Folders for the studio to work on."""

import io

from drawn import digits
from PIL import Image, ImageDraw, ImageFont

PROSE = ["the red hen sat on ten nests", "one hare ran to the north shore", "a short note on the sea otters"]


def loose_digits(folder, each, only="017"):
    """Unlabelled images in a folder, and the label of each name."""
    folder.mkdir(exist_ok=True)
    images, labels = digits(each, only=only)
    for number, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{number}.png")
    return {f"{number}.png": label for number, label in enumerate(labels)}


def printed(lines, size):
    image = Image.new("L", size, 255)
    for number, line in enumerate(lines):
        ImageDraw.Draw(image).text((30, 14 + 56 * number), line, 0, ImageFont.load_default(28))
    return image


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def contents(folder):
    """Each file of the examples, by name."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {
        name: path.read_bytes()
        for name, path in files.items()
        if not name.startswith(".") and not name.endswith(".glyph")
    }
