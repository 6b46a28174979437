"""Folders for the studio to work on."""

import io

import numpy as np
from drawn import digits
from PIL import Image, ImageDraw, ImageFont

PROSE = [
    "the red hen sat on ten nests",
    "one hare ran to the north shore",
    "short notes on the otters",
    "seven herons rest there",
    "the horse trots home soon",
    "three stones near the stream",
]
LEADING = 56  # pixels from one printed line to the next


def loose_digits(folder, each, only="017"):
    """Unlabelled images in a folder, and the label of each name."""
    folder.mkdir(exist_ok=True)
    images, labels = digits(each, only=only)
    for number, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{number}.png")
    return {f"{number}.png": label for number, label in enumerate(labels)}


def printed(lines, size=(520, 520)):
    image = Image.new("L", size, 255)
    for number, line in enumerate(lines):
        ImageDraw.Draw(image).text((30, 14 + LEADING * number), line, 0, ImageFont.load_default(28))
    return image


def meter(value, seed):
    """A whole photo of a display among other print, and the box of its value."""
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", (640, 480), tuple(rng.integers(60, 130, 3).tolist()))
    draw, (x, y) = ImageDraw.Draw(image), rng.integers((60, 50), (200, 150)).tolist()
    draw.rounded_rectangle((x, y, x + 380, y + 270), 18, (214, 216, 220))
    draw.text((x + 26, y + 20), "WATER METER", (40, 60, 120), ImageFont.load_default(24))
    draw.rounded_rectangle((x + 26, y + 76, x + 354, y + 180), 8, (176, 196, 166), (50, 50, 50), 3)
    draw.text(
        (x + 26, y + 214), f"Serial {rng.integers(10**6, 10**7)}", (70, 70, 70), ImageFont.load_default(20)
    )
    font = ImageFont.load_default(64)
    draw.text((x + 70, y + 90), value, (20, 24, 20), font)
    return image, draw.textbbox((x + 70, y + 90), value, font)


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(np.asarray(pixels)).save(file, "PNG")
    return file.getvalue()


def pdf(pages):
    pages[0].save(
        file := io.BytesIO(), "PDF", save_all=True, append_images=pages[1:], resolution=150, quality=95
    )
    return file.getvalue()


def contents(folder):
    """Each file of the examples, by name."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {
        name: path.read_bytes()
        for name, path in files.items()
        if not name.startswith(".") and not name.endswith(".glyph")
    }


def texts(folder):
    """The folder's transcriptions, in name order."""
    return [
        path.read_text("utf-8").strip()
        for path in sorted(folder.rglob("*.gt.txt"))
        if ".studio" not in path.parts
    ]
