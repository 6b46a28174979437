"""Open transcribed images, and cut out the lines that are outlined on them."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from glyphlearn.datasets.listing import Listing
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
        for page, picture in enumerate(load_pages(listing.images[first], MAX_PAGE_SIDE)):
            if first in listing.outlines:
                lines = segment(picture, outlines={str(n): listing.outlines[n] for n in numbers}).lines
                for n, line in zip(numbers, lines, strict=True):
                    yield work(n, listing.names[n], listing.labels[n], line.crop().pixels)
                return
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

    return [partial(job, numbers) for numbers in listing.by_image()]
