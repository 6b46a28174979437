"""The public data sets, and what stands in for the papers' lost ones."""

from pathlib import Path
from string import ascii_uppercase

import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from benchmarks.common import Run
from glyphlearn.datasets.idx import read_idx
from glyphlearn.datasets.sources import list_source

FONTS = Path(matplotlib.get_data_path()) / "fonts/ttf"  # Matplotlib ships DejaVu
EXEMPLARS = ascii_uppercase + "34"
CUTTER_OFFSETS = -0.1, 0.0, 0.1, 0.2  # mm


def mnist(run: Run) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    test = read_idx(run.data / "mnist/t10k-images-idx3-ubyte.gz")
    return *read_idx(run.data / "mnist/train-images-idx3-ubyte.gz"), *map(run.tested, test)


def folder(path: Path) -> tuple[NDArray, NDArray]:
    """The grey images of a folder of class folders, and their labels."""
    entries = list_source(path)
    images = [Image.open(entry.image).convert("L") for entry in entries]
    return np.array(images), np.array([entry.label for entry in entries])


def error(estimator, images: NDArray, labels: NDArray) -> float:
    """In percent."""
    return 100 * np.mean(estimator.predict(images) != labels)


def as_image(ink: NDArray) -> NDArray[np.uint8]:
    return ink * np.uint8(255)


def centred(image: Image.Image, side: int, reach: int) -> NDArray[np.uint8]:
    """Light ink, scaled so that its longer side is `reach`, in the middle of a black square."""
    ink = image.crop(image.getbbox())
    size = [max(1, round(length * reach / max(ink.size))) for length in ink.size]
    square = Image.new("L", (side, side))
    square.paste(ink.resize(size, Image.Resampling.BOX), ((side - size[0]) // 2, (side - size[1]) // 2))
    return np.array(square)


def _written(text: str, font: str, size: int, frame: tuple[int, int]) -> Image.Image:
    image, face = Image.new("L", frame), ImageFont.truetype(FONTS / font, size)
    ImageDraw.Draw(image).text((frame[0] / 2, frame[1] / 2), text, 255, face, anchor="mm")
    return image


def exemplars() -> NDArray[np.uint8]:
    """For the radial paper's 28 binary patterns of 31x31 pixels."""
    return as_image(
        np.array([centred(_written(c, "DejaVuSans.ttf", 200, (300, 300)), 31, 31) for c in EXEMPLARS]) > 127
    )


def letters(font: str = "DejaVuSansMono.ttf", size: int = 33) -> NDArray[np.uint8]:
    """For the ART paper's 26 binary capitals, 20 pixels wide and 40 high."""
    return as_image(np.array([_written(letter, font, size, (20, 40)) for letter in ascii_uppercase]) > 127)


def screw(offset: float, rng: np.random.Generator) -> NDArray[np.uint8]:
    """The outline of an M3 thread whose cutter was `offset` mm too far from the axis, under a microscope.

    A cutter further out leaves a shallower groove and a wider crest. Place, tilt, light and noise vary.
    """
    pitch, depth, per_mm = 0.5, 0.33, 60
    y, x = (np.mgrid[:192, :384] - np.array([96, 192])[:, None, None]) / (2 * per_mm)
    y += rng.normal(0, 0.02) * x + rng.normal(0, 0.03)
    to_groove = abs((x + rng.uniform(0, pitch)) % pitch - pitch / 2)
    groove = np.maximum(depth - offset - rng.normal(0, 0.01) - to_groove * np.sqrt(3), 0)
    metal = Image.fromarray(as_image(y > groove - 0.2)).filter(ImageFilter.GaussianBlur(2)).reduce(2)
    light = rng.uniform(170, 220) - np.array(metal) * rng.uniform(0.45, 0.6)
    return (light + rng.normal(0, 3, light.shape)).clip(0, 255).astype(np.uint8)
