"""ALTO and PAGE files among the inputs of a reading."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from glyphlearn.datasets.page_xml import is_xml_name, read_page_xml
from glyphlearn.datasets.transcriptions import find_image, load_marked, page_of_image
from glyphlearn.errors import GlyphlearnError, ImageError, MissingImageError
from glyphlearn.images import inputs
from glyphlearn.images.load import ImageLike, Picture
from glyphlearn.results import ImagePage, Result
from glyphlearn.segmentation.marks import MarkedPage

MarkedReader = Callable[[MarkedPage, Picture], Result]


class Document(NamedTuple):
    """The job of reading an XML `file`, whose path starts at `home` if that is given."""

    file: str
    home: Path | None

    def results(self, read: MarkedReader | None) -> Iterator[Result]:
        """Yield a result for each page. Whatever cannot be read gives one with the status "error"."""
        try:
            if read is None:
                raise ImageError(
                    "its lines are read without --regions, and by a model of glyphs with --layout line"
                )
            if (pages := read_page_xml(Path(self.home or "", self.file), strict=True)) is None:
                raise ImageError("it is XML, but neither ALTO nor PAGE")
        except GlyphlearnError as error:
            kind = MissingImageError if isinstance(error.__cause__, FileNotFoundError) else ImageError
            yield Result("error", file=self.file).failed(kind(error.cause, self.file, error.line))
            return
        for number, page in enumerate(pages, 1):
            try:
                result = self._page(read, page)
            except ImageError as error:
                cause = error.cause if error.path == page.file else str(error)
                result = Result("error").failed(ImageError(cause, self.file))
            yield replace(result, file=self.file, page=number if len(pages) > 1 else None)

    def _page(self, read: MarkedReader, page: MarkedPage) -> Result:
        image = find_image(page)
        result = read(page, load_marked(page, image))
        return replace(result, image=ImagePage(image, page_of_image(page, image)))


def jobs(
    images: Iterable[ImageLike], max_side: int, home: Path | None
) -> Iterator[tuple[int, inputs.Job | Document]]:
    """Yield the jobs of `inputs.jobs` and one for each XML file, with the index at which each counts from."""
    if isinstance(images, np.ndarray) and images.ndim > 2:
        yield from ((0, job) for job in inputs.jobs(images, max_side, home))
        return
    done = 0

    def counted(run: Iterable[ImageLike]) -> Iterator[ImageLike]:
        nonlocal done
        for image in run:
            done += 1
            yield image

    for is_xml, run in groupby(images, is_xml_name):
        first = done
        if is_xml:
            yield from ((done - 1, Document(os.fspath(file), home)) for file in counted(run))  # type: ignore[arg-type]
        else:
            yield from ((first, job) for job in inputs.jobs(counted(run), max_side, home))
