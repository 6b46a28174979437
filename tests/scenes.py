"""Drawn whole photos: a yellow tag with a code, anywhere among clutter and other text."""

import numpy as np
from drawn import noisy
from PIL import Image, ImageDraw, ImageFont

SIZE = 480, 320
SIGNS = "EXIT", "Gate 12", "TEL 551234", "OPEN", "2031-04", "No parking"


def code(rng):
    return f"{''.join(rng.choice(list('ABCDEFGHK'), 2))}{rng.integers(1000, 10000)}"


def sign(text, size, ground, ink, border=0):
    font = ImageFont.load_default(size)
    lines = text.split("\n")
    width, height = round(max(map(font.getlength, lines))) + size, round(size * (1.25 * len(lines) + 0.5))
    image = Image.new("RGBA", (width, height), ground)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, width - 1, height - 1), None, ink, border)
    for row, line in enumerate(lines):
        draw.text((width / 2, size * (0.88 + 1.25 * row)), line, ink, font, "mm")
    return image


def tag(text, size=26):
    return sign(text, size, (240, 205, 50), (20, 20, 20), border=2)


def scene(rng, *texts, angle=None):
    """Return a photo with a tag for each text, and the box of the last. Each sign has a cell to itself."""
    blobs = rng.integers(70, 190, (6, 9, 3), np.uint8)
    image, box = Image.fromarray(blobs).resize(SIZE, Image.Resampling.BICUBIC), None
    things = [
        sign(str(rng.choice(SIGNS)), int(rng.integers(18, 26)), (30, 50, 130), "white"),
        sign(code(rng), int(rng.integers(20, 28)), (150, 30, 30), "white"),  # in the value's own format
        *(tag(text, int(rng.integers(22, 30))) for text in texts),
    ]
    for cell, thing in zip(rng.permutation(4), things, strict=False):
        turned = thing.rotate(rng.normal(0, 5) if angle is None else angle, Image.Resampling.BICUBIC, True)
        centre = np.array([cell % 2 + 0.5, cell // 2 + 0.5]) * SIZE / 2 + rng.uniform(-1, 1, 2) * (30, 12)
        left, top = (centre - np.divide(turned.size, 2)).astype(int).tolist()
        image.paste(turned, (left, top), turned)
        box = left, top, left + turned.width, top + turned.height
    return noisy(rng, np.asarray(image) * rng.uniform(0.6, 1), 3), box


def photo_folder(folder, count, seed=0, value=code):
    """Write photos with their values, and return each one's value and box by name."""
    rng, truth = np.random.default_rng(seed), {}
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        pixels, box = scene(rng, text := value(rng))
        Image.fromarray(pixels).save(folder / f"{number}.jpg", quality=90)
        (folder / f"{number}.gt.txt").write_text(text, "utf-8")
        truth[f"{number}.jpg"] = text, box
    return truth
