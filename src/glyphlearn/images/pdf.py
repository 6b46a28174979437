"""Render the pages of a PDF."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import fork_safe
from glyphlearn.errors import ImageError, needing

POINTS = 72  # To an inch.
DPI = 300  # For a page that is not a scan.
SCAN_SHARE, SCAN_DPI = 0.5, 50  # An image that covers less of its page, or is coarser, is decoration.

_lock = threading.RLock()  # PDFium is not thread-safe, even between documents.


@contextmanager
def pdf_pages(file: BinaryIO, max_pixels: int) -> Iterator[list[Callable[[], NDArray[np.uint8]]]]:
    """Open a PDF, and give a function for each page that renders it in at most `max_pixels`."""
    with needing("pdf", "reading a PDF", ImageError):
        import pypdfium2
    with fork_safe(_lock):
        try:
            document = pypdfium2.PdfDocument(file)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
                raise ImageError("the PDF needs a password; save a copy without one") from error
            raise ImageError("the PDF is damaged or has no pages; export it again") from error
        document.init_forms()  # Or what was typed into its fields would not be drawn.
        n_pages = len(document)
    try:
        yield [partial(_draw, document, index, max_pixels) for index in range(n_pages)]
    finally:
        with fork_safe(_lock):
            document.close()


def _draw(document: Any, index: int, max_pixels: int) -> NDArray[np.uint8]:
    """Render a page at the resolution of its scan, or at DPI if it has none."""
    with fork_safe(_lock), closing(document[index]) as page:
        width, height = page.get_size()
        scale = max(_scan_scales(page, width * height), default=DPI / POINTS)
        scale = min(scale, 0.99 * math.sqrt(max_pixels / (width * height)))
        # Sides are rounded up, so that the least excess would resample a scan to one pixel more.
        with closing(page.render(scale * (1 - 1e-5), rev_byteorder=True)) as bitmap:
            return bitmap.to_numpy()  # Its buffer is Python's, and outlives it.


def _scan_scales(page: Any, page_area: float) -> Iterator[float]:
    """Yield the pixels per point of each image that may be the page's scan, or one of its layers."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    for image in page.get_objects([FPDF_PAGEOBJ_IMAGE]):
        area, part = 1.0, image
        while part is not None:
            a, b, c, d, _, _ = part.get_matrix().get()
            area, part = area * abs(a * d - b * c), part.container
        n_pixels = math.prod(image.get_px_size())
        if area >= SCAN_SHARE * page_area and n_pixels >= area * (SCAN_DPI / POINTS) ** 2:
            yield math.sqrt(n_pixels / area)
