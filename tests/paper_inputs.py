"""Small inputs for the papers' methods."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont


def letters(text, side=31):
    images = [Image.new("L", (side, side)) for _ in text]
    for image, letter in zip(images, text, strict=True):
        ImageDraw.Draw(image).text((side / 2, side / 2), letter, 255, ImageFont.load_default(30), anchor="mm")
    return np.array(images)


def column(*values):
    return np.array(values, np.float32)[:, None]
