"""Split the images that users give into jobs, each of which decodes its batches where they are read."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glyphlearn._compute.threads import spans
from glyphlearn.errors import ImageError, MissingImageError
from glyphlearn.images.folders import image_files, may_have_pages
from glyphlearn.images.image_batch import BATCH_IMAGES, BATCH_PIXELS, MAX_SIDE, ImageBatch
from glyphlearn.images.load import MAX_PAGES, ImageLike, Picture, load_pages, page_count
from glyphlearn.images.pixels import as_bytes

BATCH_FILE_BYTES = 500_000
JOBS_FOR_A_FILE = 100
MAX_CHANNELS = 4
MAX_PAGE_SIDE = 12_000  # lines and pages are reduced to this: A3 at 700 dpi


class Origin(NamedTuple):
    """Which of the images a picture came from or, with an `error`, should have."""

    number: int
    file: str | None = None
    page: int | None = None
    error: ImageError | None = None


class Batch(NamedTuple):
    """Decoded images: one for each origin that has no error."""

    origins: list[Origin]
    pictures: ImageBatch


@dataclass(frozen=True)
class Rest:
    """A file without its first `done` pages."""

    path: str
    done: int

    def __fspath__(self) -> str:
        return self.path


Job = Callable[[], Iterable[Batch]]  # decodes files, so on its own thread or in its own process
_Page = tuple[Origin, Picture | None]


def expand(images: Iterable[ImageLike] | ImageLike) -> Iterable[ImageLike]:
    """Return the images, with each folder replaced by the images under it."""
    if isinstance(images, np.ndarray) and images.dtype.kind not in "OU":
        if images.ndim < 3:
            raise ImageError(
                f"expected an array of images, (n, height, width), not one of shape {images.shape}"
            )
        # No image is as narrow as a pixel has channels, so such an array is one image in colour.
        return [images] if images.ndim == 3 and 0 < images.shape[2] <= MAX_CHANNELS else images
    many = [images] if isinstance(images, str | os.PathLike | bytes | Image.Image) else images
    return (found for image in many for found in _under(image))


def jobs(images: Iterable[ImageLike], max_side: int = MAX_SIDE, home: Path | None = None) -> Iterator[Job]:
    """Yield jobs of similar work. They can be pickled and, given `home` for relative paths, sent away."""
    if isinstance(images, np.ndarray) and images.ndim > 2:
        images = as_bytes(images)  # one range for all, or a dark image would be taken for one in 0..1
        if images.ndim == 3 and images.size and max(images.shape[1:]) <= max_side:
            for span in ImageBatch.stacked(images).batches():
                yield partial(_stacked, span.start, images[span])
            return
    loader, load = _Loader(max_side, home), 0.0
    waiting: list[Callable[[], list[_Page]]] = []
    for number, image in enumerate(images):
        if isinstance(image, str | os.PathLike) and (count := _count_pages(image)) > 1:
            if waiting:
                yield partial(_join, waiting)
            waiting, load = [], 0.0
            yield from loader.jobs_for_pages(number, image, count)
        elif isinstance(image, str | os.PathLike):
            waiting.append(partial(loader.whole, number, image))
            # Lines and pages cost far more to read than glyphs, and may pack into very few bytes.
            load += 1 if max_side > MAX_SIDE else max(_file_size(image) / BATCH_FILE_BYTES, 4 / BATCH_IMAGES)
        else:  # at once, as the caller may reuse the array or close the image
            pages = loader.whole(number, image)
            waiting.append(pages.copy)
            pixels = pages[0][1].pixels.size if pages[0][1] else 0
            load += max(pixels / BATCH_PIXELS, 1 / BATCH_IMAGES) * (max_side / MAX_SIDE)
        if load >= 1:
            yield partial(_join, waiting)
            waiting, load = [], 0.0
    if waiting:
        yield partial(_join, waiting)


class _Loader(NamedTuple):
    max_side: int
    home: Path | None

    def whole(self, number: int, image: ImageLike) -> list[_Page]:
        pages = list(self._pages(number, image, range(MAX_PAGES)))
        return (
            pages if len(pages) > 1 else [(origin._replace(page=None), picture) for origin, picture in pages]
        )

    def jobs_for_pages(self, number: int, file: str | os.PathLike[str], count: int) -> Iterator[Job]:
        """A job walks past all the pages before its own, so the jobs of a long file have more each."""
        together = 1 if self.max_side > MAX_SIDE else BATCH_IMAGES // 16
        # The last page is always read, so that the file is heard of.
        pages = range(min(file.done, count - 1) if isinstance(file, Rest) else 0, count)
        for span in spans(len(pages), max(together, count // JOBS_FOR_A_FILE)):
            yield partial(self._some, number, file, pages[span], together)

    def _some(self, number: int, file: ImageLike, chosen: range, together: int) -> Iterator[Batch]:
        while chosen:  # A page that cannot be read ends a walk.
            walk, left = self._pages(number, file, chosen), len(chosen)
            while pages := list(islice(walk, together)):
                chosen = chosen[len(pages) :]
                yield _batch(pages)
            if len(chosen) == left:  # the file has been cut short since its pages were counted
                return

    def _pages(self, number: int, image: ImageLike, chosen: range) -> Iterator[_Page]:
        file = os.fspath(image) if isinstance(image, str | os.PathLike) else None
        opened, page = self.home / file if self.home and file else image, chosen.start + 1
        try:
            for picture in load_pages(opened, self.max_side, chosen):
                yield Origin(number, file, page), picture
                page += 1
        except ImageError as error:
            # A new error holds no traceback, and so none of the decoder's pixels.
            kind = MissingImageError if isinstance(error.__cause__, FileNotFoundError) else ImageError
            yield Origin(number, file, page, kind(error.cause, error.path and (file or error.path))), None


def _under(image: ImageLike) -> Iterator[ImageLike]:
    """A folder with no images stands for itself, so that it is reported rather than passed over."""
    is_path = isinstance(image, str | os.PathLike) and not isinstance(image, Rest)
    found = image_files(image) if is_path else iter(())  # type: ignore[arg-type]
    yield next(found, image)
    yield from found


def _file_size(path: str | os.PathLike[str]) -> int:
    try:
        return os.stat(path).st_size  # noqa: PTH116 (making a Path takes longer than this)
    except (OSError, ValueError):  # decoding will say what is wrong
        return 0


def _count_pages(path: str | os.PathLike[str]) -> int:
    try:
        return page_count(path) if may_have_pages(path) else 1
    except ImageError:  # decoding will give what it can, and say what is wrong
        return 1


def _stacked(first: int, images: NDArray[np.uint8]) -> list[Batch]:
    return [Batch(list(map(Origin, range(first, first + len(images)))), ImageBatch.stacked(images))]


def _join(waiting: list[Callable[[], list[_Page]]]) -> list[Batch]:
    return [_batch([page for decode in waiting for page in decode()])]


def _batch(pages: list[_Page]) -> Batch:
    return Batch([origin for origin, _ in pages], ImageBatch.of([picture for _, picture in pages if picture]))
