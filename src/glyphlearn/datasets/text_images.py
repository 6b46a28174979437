"""Open transcribed images, and cut out the lines that are outlined on them."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from glyphlearn.datasets.listing import Listing
from glyphlearn.datasets.transcriptions import load_marked
from glyphlearn.errors import ImageError
from glyphlearn.images.foreground import to_grey
from glyphlearn.images.inputs import MAX_PAGE_SIDE
from glyphlearn.images.load import load_pages
from glyphlearn.segmentation.segment import segment

T = TypeVar("T")

logger = logging.getLogger("glyphlearn")


def openers(
    listing: Listing, work: Callable[[int, str, str, NDArray[np.uint8]], T]
) -> list[Callable[[], list[T] | ImageError]]:
    """Return a job for each image, which gives its error or what `work` makes of each transcription.

    `work` gets a transcription's number in the listing, its name, its text and its grey pixels: those of
    a page, or of one line that is outlined on it.
    """

    def opened(numbers: list[int]) -> Iterable[T]:
        first = numbers[0]
        name, texts = listing.names[first], listing.labels[first].split("\f")
        if mark := listing.outlines.get(first):
            picture = load_marked(mark.page, listing.images[first])
            if mark.number is None:
                yield work(first, name, texts[0], to_grey(picture.pixels))
                return
            lines = {line.id: line for line in segment(picture, marked=mark.page).lines}
            for n, line in on_page(listing, numbers, lines):
                yield work(n, listing.names[n], listing.labels[n], line.crop().pixels)
            return
        for page, picture in enumerate(load_pages(listing.images[first], MAX_PAGE_SIDE)):
            if page == len(texts):
                logger.warning("%s: the text ends with page %d; a form feed starts the next", name, page)
                return
            if texts[page]:
                page_name = f"{name}#{page + 1}" if len(texts) > 1 else name
                yield work(first, page_name, texts[page], to_grey(picture.pixels))

    def job(numbers: list[int]) -> list[T] | ImageError:
        try:
            return list(opened(numbers))
        except ImageError as error:
            return error

    return [partial(job, numbers) for numbers in by_page(listing)]


def by_page(listing: Listing) -> list[list[int]]:
    """Return the examples' indices, with those of the lines that are marked on one page together."""
    marks = listing.outlines
    runs = groupby(range(len(listing.names)), lambda n: marks[n].page if n in marks else n)
    return [list(numbers) for _, numbers in runs]


def as_pages(listing: Listing) -> Listing:
    """Join the lines that are marked on each page into one text, whose lines have to be found again."""
    pages, marks = by_page(listing), listing.outlines
    firsts = [numbers[0] for numbers in pages]
    return replace(
        listing,
        names=[listing.names[n].rpartition("#")[0] if n in marks else listing.names[n] for n in firsts],
        labels=["\n".join(listing.labels[n] for n in numbers) for numbers in pages],
        images=[listing.images[n] for n in firsts],
        outlines={new: marks[n]._replace(number=None) for new, n in enumerate(firsts) if n in marks},
    )


def on_page(listing: Listing, numbers: list[int], placed: Mapping[str, T]) -> Iterator[tuple[int, T]]:
    """Yield these marked lines of a listing, each with what is `placed` under its ID. Warn of the others."""
    for n in numbers:
        page, number = listing.outlines[n]
        if (name := page.lines[number or 0].id) in placed:
            yield n, placed[name]
        else:
            logger.warning("%s: line %s has no place on the page, so it is left out", page.file, name)
