"""Images as users give them, in batches of pictures that threads decode."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from glyphlearn.errors import ImageError
from glyphlearn.images.load import ImageLike, Picture, as_bytes, image_files, load_pages, page_count
from glyphlearn.images.pictures import BATCH_PICTURES, BATCH_PIXELS, MAX_SIDE, Pictures

BATCH_FILE_BYTES = 500_000
MAX_PAGE_SIDE = 12_000  # lines and pages are reduced to this: A3 at 700 dpi


class Origin(NamedTuple):
    """Which of the images a picture came from or, with an `error`, should have."""

    number: int
    file: str | None = None
    page: int | None = None
    error: str | None = None


class Batch(NamedTuple):
    """There is a picture for each origin that has no error."""

    origins: list[Origin]
    pictures: Pictures


_Pages = list[tuple[Origin, Picture | None]]


def expand(images: Iterable[ImageLike] | ImageLike) -> Iterable[ImageLike]:
    """With each folder replaced by the images under it."""
    if isinstance(images, np.ndarray) and images.dtype.kind not in "OU":
        if images.ndim < 3:
            raise ImageError(
                f"expected an array of images, (n, height, width), not one of shape {images.shape}"
            )
        return images
    many = [images] if isinstance(images, str | os.PathLike | Image.Image) else images
    return (found for image in many for found in _under(image))


def batches(images: Iterable[ImageLike], max_side: int = MAX_SIDE) -> Iterator[Callable[[], Batch]]:
    """Jobs that each give the next batch. Files are decoded in the job, so on its thread."""
    if isinstance(images, np.ndarray) and images.ndim > 2:
        images = as_bytes(images)  # one range for all, or a dark image would be taken for one in 0..1
        if images.ndim == 3 and images.size and max(images.shape[1:]) <= max_side:
            pictures = Pictures.stacked(images)
            for span in pictures.batches():
                yield partial(Batch, list(map(Origin, range(span.start, span.stop))), pictures[span])
            return
    waiting: list[Callable[[], _Pages]] = []
    load = 0.0
    for number, image in enumerate(images):
        if isinstance(image, str | os.PathLike) and (count := _count_pages(image)) > 1:
            if waiting:
                yield partial(_join, waiting)
            waiting, load, step = [], 0.0, 1 if max_side > MAX_SIDE else BATCH_PICTURES // 16
            for first in range(0, count, step):
                yield partial(_join, [partial(_decode, number, image, max_side, range(first, first + step))])
        elif isinstance(image, str | os.PathLike):
            waiting.append(partial(_decode, number, image, max_side))
            # Lines and pages cost far more to read than glyphs, and may pack into very few bytes.
            load += max(_file_size(image) / BATCH_FILE_BYTES, 4 / BATCH_PICTURES) * (max_side / MAX_SIDE)
        else:  # at once, as the caller may reuse the array or close the image
            pages = _decode(number, image, max_side)
            waiting.append(pages.copy)
            load += max(pages[0][1].pixels.size / BATCH_PIXELS if pages[0][1] else 0, 1 / BATCH_PICTURES)
        if load >= 1:
            yield partial(_join, waiting)
            waiting, load = [], 0.0
    if waiting:
        yield partial(_join, waiting)


def _under(image: ImageLike) -> Iterator[ImageLike]:
    """A folder with no images stands for itself, so that it is reported rather than passed over."""
    found = image_files(image) if isinstance(image, str | os.PathLike) else iter(())
    yield next(found, image)
    yield from found


def _file_size(path: str | os.PathLike[str]) -> int:
    try:
        return Path(path).stat().st_size
    except (OSError, ValueError):  # decoding will say what is wrong
        return 0


def _count_pages(path: str | os.PathLike[str]) -> int:
    try:
        return page_count(path) if os.fspath(path).lower().endswith((".tif", ".tiff", ".pdf")) else 1
    except ImageError:  # decoding will give what it can, and say what is wrong
        return 1


def _decode(number: int, image: ImageLike, max_side: int, chosen: range | None = None) -> _Pages:
    file = os.fspath(image) if isinstance(image, str | os.PathLike) else None
    pages: _Pages = []
    first = chosen.start + 1 if chosen else 1
    try:
        for picture in load_pages(image, max_side, chosen):
            pages.append((Origin(number, file, first + len(pages)), picture))
    except ImageError as error:
        pages.append((Origin(number, file, first + len(pages), str(error)), None))
    return (
        pages
        if chosen or len(pages) > 1
        else [(origin._replace(page=None), picture) for origin, picture in pages]
    )


def _join(waiting: list[Callable[[], _Pages]]) -> Batch:
    pages = [page for decode in waiting for page in decode()]
    return Batch([origin for origin, _ in pages], Pictures.of([picture for _, picture in pages if picture]))
