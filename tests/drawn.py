"""Images for the tests: drawn here, or the handwritten digits that scikit-learn ships."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from sklearn.datasets import load_digits

TURN = np.linspace(0, 2 * np.pi, 40)
SHAPES = {
    "disc": np.c_[np.cos(TURN), np.sin(TURN)],
    "square": [(-1, -1), (1, -1), (1, 1), (-1, 1)],
    "triangle": [(-1, 1), (1, 1), (0, -1)],
    "ell": [(-1, -1), (-0.4, -1), (-0.4, 0.5), (0.7, 0.5), (0.7, 1), (-1, 1)],
    "tee": [(-1, -1), (1, -1), (1, -0.5), (0.25, -0.5), (0.25, 1), (-0.25, 1), (-0.25, -0.5), (-1, -0.5)],
}


@cache
def all_digits():
    data = load_digits()
    order = np.random.default_rng(0).permutation(len(data.target))
    small = np.pad(255 - data.images[order] * 255 / 16, [(0, 0), (1, 1), (1, 1)], constant_values=255)
    images = [
        Image.fromarray(image.astype(np.uint8)).resize((30, 30), Image.Resampling.BICUBIC) for image in small
    ]
    return np.array(images), data.target[order].astype(str)


def digits(each, skip=0, only="0123456789"):
    """`each` images of each digit, after the first `skip`, and their labels."""
    images, labels = all_digits()
    chosen = np.concatenate([np.flatnonzero(labels == digit)[skip : skip + each] for digit in only])
    return images[chosen], labels[chosen].tolist()


def digit_folders(folder, each, skip=0, only="0123456789"):
    for number, (image, label) in enumerate(zip(*digits(each, skip, only), strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / label / f"{number % each}.png")
    return folder


def shape(rng, name, radius=24, colour=(30, 30, 30), angle=0.0, side=96, stray=4):
    angle += rng.normal(0, 0.04)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    corners = (
        SHAPES[name] @ turn * radius * rng.uniform(0.96, 1.04) + side / 2 + rng.uniform(-stray, stray, 2)
    )
    image = Image.new("RGB", (3 * side, 3 * side), (235, 235, 235))
    ImageDraw.Draw(image).polygon((3 * corners).ravel().tolist(), fill=colour)
    return noisy(rng, image.reduce(3), 3)


def grating(rng, angle, frequency):
    y, x = np.mgrid[:64, :64]
    angle += rng.normal(0, 0.05)
    return noisy(
        rng, 128 + 50 * np.sin(frequency * (x * np.cos(angle) + y * np.sin(angle)) + rng.uniform(0, 7)), 15
    )


def meter_photo(rng, digit):
    """A digit in any tones, lit unevenly, between a bezel and parts of its neighbours."""
    ground, ink = rng.permutation([rng.integers(30, 90), rng.integers(150, 230)]).tolist()
    image = Image.new("L", (40, 60), ground)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(int(rng.integers(42, 50)))
    x, y = rng.normal((20, 30), 1.5)
    for step, text in (-30, rng.integers(10)), (0, digit), (30, rng.integers(10)):
        draw.text((x + step, y), str(text), ink, font, anchor="mm")
    draw.rectangle((0, 0, 40, rng.integers(2, 7)), int(rng.integers(256)))
    return noisy(rng, np.array(image) + np.linspace(-1, 1, 40) * rng.normal(0, 20), 5)


def noisy(rng, image, sigma):
    image = np.asarray(image)
    return (image + rng.normal(0, sigma, image.shape)).clip(0, 255).astype(np.uint8)


def sample(makers, each, seed):
    """Images and labels from a dictionary of functions of a random generator."""
    rng = np.random.default_rng(seed)
    return [make(rng) for make in makers.values() for _ in range(each)], np.repeat(
        list(makers), each
    ).tolist()


PROSE = """the quick brown fox jumps over a lazy dog while seven happy wizards mix bitter coffee and read
little books about old meters that still count water in small towns near green hills"""


def sentences(count, seed):
    """Words and numbers, with points, minus signs and doubled characters among them."""
    rng = np.random.default_rng(seed)

    def word():
        if rng.random() < 0.75:
            return rng.choice(PROSE.split())
        return f"{rng.choice([1, -1]) * 10 ** rng.uniform(1, 4):.{rng.integers(3)}f}"

    return [" ".join(word() for _ in range(rng.integers(3, 7))) for _ in range(count)]


def typeset(text, size=30, margin=10):
    """One line or several, black on white."""
    font = ImageFont.load_default(size)
    lines = text.split("\n")
    width = round(max(map(font.getlength, lines))) + 2 * margin
    image = Image.new("L", (width, round(size * (1.6 * len(lines) - 0.4)) + 2 * margin), 255)
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((margin, margin + 1.6 * size * row), line, 0, font)
    return image


def sheet(width, height, *lines, anchor="ls"):
    """Draw lines, each given as its x, y, text, size and perhaps grey. By default y is the baseline."""
    image = Image.new("L", (width, height), 255)
    for x, y, text, size, *grey in lines:
        ImageDraw.Draw(image).text((x, y), text, grey[0] if grey else 0, ImageFont.load_default(size), anchor)
    return np.array(image)


def save_pages(path, images):
    first, *rest = map(Image.fromarray, images)
    first.save(path, save_all=True, append_images=rest)
