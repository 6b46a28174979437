"""Write results as a searchable PDF: the original pages, with their text added as an invisible layer."""

import logging
import operator
import shutil
import tempfile
import zlib
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from functools import partial
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map
from glyphlearn.errors import ImageError, needing
from glyphlearn.export.pdf_file import Part, PdfFile
from glyphlearn.export.pdf_images import PdfImage, embedder, encoded
from glyphlearn.export.shown import shown_lines
from glyphlearn.export.text_layer import Codes, text_layer, without_known_text
from glyphlearn.export.writers import ExportOptions
from glyphlearn.images.load import MAX_PIXELS, naming_errors, stored_pages
from glyphlearn.images.metadata import orientation, resolution
from glyphlearn.images.pdf import DPI, POINTS, is_pdf, pdf_pages
from glyphlearn.results import Line, Result

A4 = 595.276, 841.89  # The paper of a page of unknown size, in points.
LONGEST_SIDE = 14_400  # Points. Acrobat shows no larger page.

logger = logging.getLogger("glyphlearn")


class _NewPage(NamedTuple):
    """A page that is made for a result: its width and height in points, and its image."""

    result: Result
    paper: tuple[float, float]
    image: PdfImage | None = None


class _OriginalPage(NamedTuple):
    """A page of a PDF, by its index: the lines that it lacks, and the (3, 3) map of their pixels onto it."""

    file: str
    number: int
    lines: list[Line]
    to_page: NDArray


_Job = Callable[[], _NewPage | _OriginalPage]  # Compresses an image where that is needed, on a thread.


def write_pdf(results: Iterable[Result], out: TextIO, options: ExportOptions) -> None:
    """Write one PDF to the stream's buffer, with a page for each result but those of unreadable files.

    Pages for image files are spooled as they come. Only if there are PDFs too is the extra needed.
    """
    codes: Codes = {}
    parts: list[Part] = []
    with tempfile.TemporaryFile() as spool, closing(_jobs(results, options.guess)) as jobs:
        new = PdfFile(spool)
        for page in parallel_map(operator.call, jobs, options.jobs):
            if isinstance(page, _NewPage):
                _append(parts, None, len(new.pages), b"")
                text = text_layer(shown_lines(page.result, options.guess), _to_paper(page), codes)
                new.add_page(page.paper, page.image, text)
            else:
                text = text_layer(page.lines, page.to_page, codes)
                _append(parts, page.file, page.number, text and zlib.compress(text))
        if not new.pages:  # Viewers refuse a PDF with none.
            new.add_page(A4)
        new.finish(codes)
        spool.seek(0)
        if any(part.file for part in parts):
            from glyphlearn.export.pdf_originals import write_parts

            write_parts(parts, spool, out.buffer)
        else:
            shutil.copyfileobj(spool, out.buffer)
    out.flush()


def _append(parts: list[Part], file: str | None, number: int, layer: bytes) -> None:
    """Add a page to the last part if it is a later one of the same file, and else to a new part."""
    if not parts or parts[-1].file != file or number <= next(reversed(parts[-1].layers)):
        parts.append(Part(file, {}))
    parts[-1].layers[number] = layer


def _to_paper(page: _NewPage) -> NDArray:
    across, down = np.divide(page.paper, page.result.size or page.paper)
    return np.array([[across, 0, 0], [0, -down, page.paper[1]], [0, 0, 1]])


def _jobs(results: Iterable[Result], guess: bool) -> Generator[_Job, None, None]:
    """Yield a job for each page. A file stays open for as long as its pages come in order."""
    with ExitStack() as opened:
        source: _ImageFile | _Pdf | None = None
        for result in results:
            number = (result.page or 1) - 1
            if not result.file:
                if result.status != "error":
                    yield partial(_NewPage, result, _paper(result.size, None) if result.size else A4)
                continue
            try:
                with naming_errors(result.file):
                    if not source or source.name != result.file or number < source.passed:
                        opened.close()
                        source = None
                        file = opened.enter_context(Path(result.file).open("rb"))
                        source = _Pdf(file, opened, guess) if is_pdf(file) else _ImageFile(file)
                    job = source.job(result, number)
            except ImageError:
                if result.status != "error":
                    raise
                if not result.page:  # Reading has named the file and the cause.
                    continue
                job = partial(_NewPage, result, A4)  # The later pages keep their numbers.
            yield job


class _ImageFile:
    """An open image file, of which the first `passed` pages can no longer be had."""

    def __init__(self, file: BufferedReader) -> None:
        self.name, self.passed = file.name, 0
        self._file, self._pages = file, stored_pages(file)

    def job(self, result: Result, number: int) -> _Job:
        skipped, self.passed = number - self.passed, number + 1
        if (page := next(islice(self._pages, skipped, None), None)) is None:
            raise ImageError(f"it has no page {number + 1}")
        turned = orientation(page) >= 5
        dpi = resolution(page)
        # Pillow gives a TIFF's size as it is upright, and any other as it is stored.
        size = page.size[::-1] if turned and page.format != "TIFF" else page.size
        paper = _paper(size, dpi[::-1] if dpi and turned else dpi)
        embed = embedder(page, self._file, trusted=result.status != "error")
        return lambda: _NewPage(result, paper, embed())


class _Pdf:
    """An open PDF. It warns once, on closing, if its pages had text already."""

    passed = 0

    def __init__(self, file: BufferedReader, opened: ExitStack, guess: bool) -> None:
        with needing("pdf", "adding text to a PDF", ImageError):
            from glyphlearn.export.pdf_originals import page_count
        editable = page_count(file)
        self.name, self._guess, self._had_text = file.name, guess, 0
        self._pages = opened.enter_context(pdf_pages(file, MAX_PIXELS))
        self._is_editable = editable == len(self._pages)
        if not self._is_editable:
            logger.warning("%s: the PDF is too damaged to be kept, so its pages become pictures", self.name)
        opened.callback(self._warn)

    def job(self, result: Result, number: int) -> _Job:
        if result.status == "error" and not result.page and len(self._pages) > 1:
            raise ImageError("the whole file was refused")
        page, lines = self._pages[number], shown_lines(result, self._guess)
        if not self._is_editable:
            pixels, paper = page.draw(), page.paper()
            return lambda: _NewPage(result, paper, encoded(pixels, lossy=True))
        if not lines:
            return partial(_OriginalPage, self.name, number, [], np.eye(3))
        size = result.size or page.size()
        lacking = without_known_text(lines, *page.characters(size))
        self._had_text += not lacking
        return partial(_OriginalPage, self.name, number, lacking, page.to_page(size))

    def _warn(self) -> None:
        if self._had_text:
            pages = f"{self._had_text:,} of its {len(self._pages):,} pages" if self._pages[1:] else "its page"
            logger.warning("%s: %s had text already, and got none added", self.name, pages)


def _paper(size: tuple[int, int], dpi: tuple[float, float] | None) -> tuple[float, float]:
    """Return the width and height in points of so many pixels."""
    paper = POINTS * np.divide(size, dpi or DPI)
    width, height = paper * min(1, LONGEST_SIDE / paper.max())
    return width, height
