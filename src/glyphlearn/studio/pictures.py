"""Pictures for the page. They are decoded here, so that they and their boxes are alike in every browser."""

import io
import math
import tempfile
import threading
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glyphlearn.images.load import load_pages
from glyphlearn.images.png import as_png

GLYPH_SIDE = 128  # of a glyph as it is shown and grouped
MOSAIC_PAGES = 16
PNG_PIXELS = 1_000_000  # A larger picture is sent as JPEG, which is ten times as quick to make.
JPEG_QUALITY = 88


class Encoded(NamedTuple):
    content: bytes
    media_type: str = "image/png"


def encoded(pixels: NDArray[np.uint8]) -> Encoded:
    if pixels.shape[0] * pixels.shape[1] <= PNG_PIXELS:
        return Encoded(as_png(pixels))
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return Encoded(file.getvalue(), "image/jpeg")


def mosaic(path: Path) -> NDArray[np.uint8]:
    """Return a glyph's picture. A file of several pages teaches them all, so they are shown side by side."""
    pages = [picture.pixels for picture in islice(load_pages(path, GLYPH_SIDE), MOSAIC_PAGES)]
    if len(pages) == 1:
        return pages[0]
    across, cell = math.ceil(len(pages) ** 0.5), max(max(page.shape[:2]) for page in pages) + 2
    sheet = Image.new("RGB", (across * cell, math.ceil(len(pages) / across) * cell), "silver")
    for number, page in enumerate(pages):
        sheet.paste(Image.fromarray(page), (number % across * cell + 1, number // across * cell + 1))
    return np.asarray(sheet)


class Spool:
    """Keeps the pictures of a book's lines in a temporary file, so that memory does not grow with them."""

    def __init__(self) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115

    def keep(self, pixels: NDArray[np.uint8]) -> tuple[int, int]:
        """Return where the picture is kept."""
        png = as_png(pixels)
        with self._lock:
            return self._file.seek(0, io.SEEK_END), self._file.write(png)

    def png(self, place: tuple[int, int]) -> bytes:
        with self._lock:
            self._file.seek(place[0])
            return self._file.read(place[1])

    def close(self) -> None:
        self._file.close()
