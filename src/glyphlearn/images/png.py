"""Encode pixels as PNG, which every browser shows."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def as_png(pixels: NDArray[np.uint8] | NDArray[np.bool_]) -> bytes:
    """Return the PNG file of grey, RGB or black and white pixels."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=3)
    return file.getvalue()
