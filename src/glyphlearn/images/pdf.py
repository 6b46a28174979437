"""Render the pages of a PDF."""

import codecs
import math
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from io import BufferedReader
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import fork_safe
from glyphlearn.errors import ImageError, needing

POINTS = 72  # To an inch.
DPI = 300  # For a page that is not a scan.
SCAN_SHARE, SCAN_DPI = 0.5, 50  # An image that covers less of its page, or is coarser, is decoration.
BOX_SEGMENTS = 6  # A path of no more is a rule, a frame or a background.
# A scan is not enlarged past A2 at DPI for what is drawn on it. A photo at 72 dpi makes a page a metre wide.
MOST_ENLARGED = 35_000_000

_lock = threading.RLock()  # PDFium is not thread-safe, even between documents.


class PdfPage(NamedTuple):
    """A page of an open document, to be rendered in at most `max_pixels`."""

    document: Any
    number: int  # From 0.
    max_pixels: int

    def paper(self) -> tuple[float, float]:
        """Return the width and height in points, as a viewer shows the page."""
        with self._opened() as page:
            return page.get_size()

    def size(self) -> tuple[int, int]:
        """Return the width and height of what `draw` gives."""
        with self._opened() as page:
            scale = self._scale(page)
            return math.ceil(page.get_width() * scale), math.ceil(page.get_height() * scale)

    def draw(self) -> NDArray[np.uint8]:
        """Return the page's RGB pixels, as a viewer shows it."""
        with self._opened() as page, closing(page.render(self._scale(page), rev_byteorder=True)) as bitmap:
            return bitmap.to_numpy()  # Its buffer is Python's, and outlives it.

    def characters(self, size: tuple[int, int]) -> tuple[NDArray, NDArray[np.bool_]]:
        """Return the (n, 4) boxes of the page's searchable characters, and which of them are invisible.

        The boxes are in the pixels of a rendering of this width and height.
        """
        from pypdfium2 import raw

        corners, invisible = [], []
        with self._opened() as page:
            with closing(page.get_textpage()) as text:
                for index in range(text.count_chars()):
                    point = chr(min(raw.FPDFText_GetUnicode(text, index), sys.maxunicode))
                    if (
                        point.isprintable()
                        and point != " "
                        and not raw.FPDFText_HasUnicodeMapError(text, index)
                    ):
                        corners.append(text.get_charbox(index, loose=True))
                        mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(text, index))
                        invisible.append(mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE)
            to_pixels = np.linalg.inv(_to_page(page, size))
        ends = np.reshape(corners, (-1, 2, 2)) @ to_pixels[:2, :2].T + to_pixels[:2, 2]
        return np.hstack([ends.min(axis=1), ends.max(axis=1)]), np.array(invisible, bool)

    def to_page(self, size: tuple[int, int]) -> NDArray:
        """Return the (3, 3) map to the page's own coordinates from a rendering of this width and height."""
        with self._opened() as page:
            return _to_page(page, size)

    def _scale(self, page: Any) -> float:
        area = math.prod(page.get_size())
        scale = min(_wanted_scale(page, area), 0.99 * math.sqrt(self.max_pixels / area))
        return scale * (1 - 1e-5)  # Sides are rounded up, so the least excess would add a pixel to a scan.

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with fork_safe(_lock), closing(self.document[self.number]) as page:
            yield page


@contextmanager
def pdf_pages(file: BinaryIO, max_pixels: int) -> Iterator[list[PdfPage]]:
    """Open a PDF, and give its pages."""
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
        yield [PdfPage(document, index, max_pixels) for index in range(n_pages)]
    finally:
        with fork_safe(_lock):
            document.close()


def is_pdf(file: BufferedReader) -> bool:
    """Whether a file that has just been opened is a PDF, whatever its name."""
    return file.peek().lstrip(codecs.BOM_UTF8 + b" \r\n").startswith(b"%PDF-")


def _to_page(page: Any, size: tuple[int, int]) -> NDArray:
    """Ask the renderer where its pixels lie, so that rotation and crop boxes are taken as it takes them."""
    from pypdfium2 import PdfPosConv

    place = PdfPosConv(page, (0, 0, *size, 0)).to_page
    origin, right, below = np.array([place(0, 0), place(size[0], 0), place(0, size[1])])
    return np.vstack(
        [np.column_stack([(right - origin) / size[0], (below - origin) / size[1], origin]), (0, 0, 1)]
    )


def _wanted_scale(page: Any, area: float) -> float:
    """Return the pixels per point to render at: a bare scan's own, and otherwise at least DPI."""
    from pypdfium2 import raw

    scans, drawn = [], _has_written_annotation(page)
    for part in page.get_objects():
        if part.type == raw.FPDF_PAGEOBJ_IMAGE:
            scans += [scale] if (scale := _scan_scale(part, area)) else []
            drawn |= not scale or len(scans) > 1  # A layer's mask may be finer than the layer.
        elif part.type == raw.FPDF_PAGEOBJ_TEXT:
            drawn |= raw.FPDFTextObj_GetTextRenderMode(part) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
        elif part.type == raw.FPDF_PAGEOBJ_PATH:  # Text may have been converted to outlines.
            drawn |= raw.FPDFPath_CountSegments(part) > BOX_SEGMENTS
    if not scans:
        return DPI / POINTS
    return max(*scans, min(DPI / POINTS, math.sqrt(MOST_ENLARGED / area)) if drawn else 0)


def _has_written_annotation(page: Any) -> bool:
    """Whether a page has a form's field, a typed note or a stamp, all of which are drawn with it."""
    from pypdfium2 import raw

    kinds = set()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        kinds.add(raw.FPDFAnnot_GetSubtype(annotation := raw.FPDFPage_GetAnnot(page, index)))
        raw.FPDFPage_CloseAnnot(annotation)
    return not kinds.isdisjoint((raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STAMP))


def _scan_scale(image: Any, page_area: float) -> float | None:
    """Return an image's pixels per point along its finer side, or None if it is only decoration."""
    sides, part = np.eye(2), image
    while part is not None:
        sides, part = sides @ np.reshape(part.get_matrix().get()[:4], (2, 2)), part.container
    if abs(np.linalg.det(sides)) < SCAN_SHARE * page_area:
        return None
    scale = float(max(image.get_px_size() / np.hypot(*sides.T)))
    return scale if scale >= SCAN_DPI / POINTS else None
