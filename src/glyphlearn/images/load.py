"""Decode a file, a Pillow image or an array into upright, opaque 8-bit pixels."""

import codecs
import itertools
import os
import threading
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from glyphlearn._compute.threads import fork_safe
from glyphlearn.errors import ImageError, cause
from glyphlearn.images.folders import UNREADABLE_ENDINGS
from glyphlearn.images.pdf import pdf_pages
from glyphlearn.images.pixels import as_bytes, flatten

ImageLike = str | os.PathLike[str] | Image.Image | np.ndarray

MAX_PIXELS = 150_000_000
MAX_PAGES = 10_000
# Pillow imports all of its plugins on reaching TIFF, so the common formats come first.
FORMATS = ("PNG", "JPEG", "BMP", "PPM", "GIF", "TIFF", "WEBP")
UPRIGHT = {  # What undoes each EXIF orientation. From 5 on, width and height swap.
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
NOT_A_PAGE = 0b101  # The bits of a TIFF's NewSubfileType that mark a thumbnail and a mask.

_warnings_lock = threading.RLock()


class Picture(NamedTuple):
    """One decoded image or page."""

    pixels: NDArray[np.uint8]
    """C-contiguous and upright: (height, width) if every pixel is grey, else (height, width, 3) RGB."""
    size: tuple[int, int]
    """The upright (width, height) before any reduction."""


Loader = Callable[[], Picture]  # Decodes a page, if it is called before the next is asked for.


def load_pages(
    image: ImageLike, max_side: int | None = None, pages: range | None = None
) -> Iterator[Picture]:
    """Yield each page of a TIFF or PDF file as it is decoded, or the one picture of anything else.

    An image with a side longer than `max_side` is reduced by averaging. Only the pages whose indices, from 0,
    are in `pages` are decoded. Whatever cannot be read raises an `ImageError` with the file's path. It is
    safe to call from several threads.
    """
    with _naming_errors(image), closing(_loaders(image, max_side)) as loaders:
        start, stop, step = (None, None, None) if pages is None else (pages.start, pages.stop, pages.step)
        for load in itertools.islice(loaders, start, stop, step):
            yield load()


def page_count(image: ImageLike) -> int:
    """Return how many pictures `load_pages` yields, without decoding any."""
    with _naming_errors(image):
        return sum(1 for _ in _loaders(image, None))


def _loaders(image: ImageLike, max_side: int | None) -> Generator[Loader, None, None]:
    if isinstance(image, np.ndarray):
        yield partial(_from_array, image, max_side)
    elif isinstance(image, Image.Image):
        _check_size(image.size)
        yield partial(_from_pillow, image, max_side)
    elif isinstance(image, str | os.PathLike):
        with Path(image).open("rb") as file:
            yield from _from_file(file, max_side)
    else:
        raise ImageError(f"expected a path, a Pillow image or an array, not {type(image).__name__}")


@contextmanager
def _naming_errors(image: ImageLike) -> Iterator[None]:
    name = os.fspath(image) if isinstance(image, str | os.PathLike) else getattr(image, "filename", "")
    try:
        yield
    except Exception as error:  # Pillow's decoders raise a dozen unrelated types on damaged data.
        raise ImageError(_cause(error, str(name)), name or "image") from error


def _cause(error: Exception, name: str) -> str:
    match error:
        case ImageError():
            return error.cause
        case UnidentifiedImageError() if name.lower().endswith(UNREADABLE_ENDINGS):
            return f"{Path(name).suffix[1:].upper()} images cannot be read; export it as JPEG or PNG"
        case UnidentifiedImageError() if name.lower().endswith(".pdf"):
            return "not a PDF, or a damaged one; export it again"
        case UnidentifiedImageError():
            return "not a PNG, JPEG, TIFF, BMP, PNM, WebP or GIF image, or a damaged one"
        case Image.DecompressionBombError():
            return f"the image is too large; the limit is {MAX_PIXELS:,} pixels"
        case MemoryError():
            return "not enough memory to decode the image"
        case IsADirectoryError():
            return "a folder, with no image to read in it"
        case FileNotFoundError() | PermissionError() | NotADirectoryError():
            return cause(error)
    return f"the image is damaged or cut short ({error})"


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide Pillow's warnings about its own, lower, pixel limit and about broken metadata.

    Threads share the warning filters, hence the lock. Decoding stays outside it, to run in parallel.
    """
    with fork_safe(_warnings_lock), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield


def _from_file(file: BufferedReader, max_side: int | None) -> Iterator[Loader]:
    if not file.peek(1):
        raise ImageError("the file is empty")
    if file.peek().lstrip(codecs.BOM_UTF8 + b" \r\n").startswith(b"%PDF-"):
        yield from _from_pdf(file, max_side)
        return
    with _quietly():
        image = Image.open(file, formats=FORMATS)
    if image.format == "TIFF":
        for page in _tiff_pages(image):
            yield partial(_from_tiff, page, max_side)
        return
    size = image.size
    _check_size(size)
    if max_side is not None:
        # JPEG decodes faster at 1/2, 1/4 or 1/8 scale. Twice the final size leaves room to average.
        image.draft(None, _fit(size, 2 * max_side))
    yield partial(_from_pillow, image, max_side, size)


def _from_pdf(file: BufferedReader, max_side: int | None) -> Iterator[Loader]:
    with pdf_pages(file, MAX_PIXELS) as pages:
        _check_count(len(pages))
        for draw in pages:
            yield partial(lambda draw: _from_array(draw(), max_side), draw)


def _from_tiff(page: ImageFile.ImageFile, max_side: int | None) -> Picture:
    _check_size(page.size)
    with _quietly():
        page.load_prepare()  # Pillow warns about the size again here.
    return _from_pillow(page, max_side)


def _tiff_pages(tiff: ImageFile.ImageFile) -> Iterator[ImageFile.ImageFile]:
    n_pages = 0
    for index in itertools.count():
        with _quietly():
            try:
                tiff.seek(index)
            except EOFError:
                break
            _check_count(index + 1)
            if tiff.getexif().get(ExifTags.Base.NewSubfileType, 0) & NOT_A_PAGE:
                continue
        n_pages += 1
        yield tiff
    if not n_pages:
        raise ImageError("the file holds only a thumbnail; export it as JPEG or PNG")


def _from_array(array: np.ndarray, max_side: int | None) -> Picture:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim < 2 or array.shape[2:] not in ((), (2,), (3,), (4,)):
        raise ImageError(f"expected (height, width) or (height, width, 1 to 4 channels), not {array.shape}")
    size = array.shape[1], array.shape[0]
    _check_size(size)
    pixels = _grey_if_it_is(as_bytes(array))
    if pixels.shape[2:] in ((), (3,)) and _fit(size, max_side) == size:  # A copy is cheaper than Pillow.
        return Picture(np.array(pixels, order="C"), size)
    return _from_pillow(Image.fromarray(pixels), max_side)


def _from_pillow(image: Image.Image, max_side: int | None, size: tuple[int, int] | None = None) -> Picture:
    """Decode a Pillow image. `size` is its size in the file, if it is being decoded smaller."""
    image.load()  # This already turns a TIFF upright, and drops its orientation.
    width, height = size or image.size
    orientation = _orientation(image)
    image = flatten(image)
    if orientation in UPRIGHT:
        image = image.transpose(UPRIGHT[orientation])
    size = (height, width) if orientation >= 5 else (width, height)
    if (reduced := _fit(size, max_side)) != image.size:
        image = image.resize(reduced, Image.Resampling.BOX)
    return Picture(_grey_if_it_is(np.asarray(image)).copy(), size)  # Pillow's buffer is read-only.


def _grey_if_it_is(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if pixels.shape[2:] != (3,):
        return pixels
    # A few rows settle it for nearly every picture in colour.
    grey = all(np.array_equal(rows[..., 0], rows[..., c]) for rows in (pixels[::64], pixels) for c in (1, 2))
    return pixels[..., 0] if grey else pixels


def _orientation(image: Image.Image) -> int:
    if image.format == "PNG" and not image.info:  # Looking would add a fifth to decoding a small file.
        return 1
    try:
        with _quietly():
            orientation = image.getexif().get(ExifTags.Base.Orientation)
        return int(orientation) if orientation in UPRIGHT else 1
    except Exception:  # Broken metadata is no reason to refuse good pixels.
        return 1


def _check_count(n_pages: int) -> None:
    if n_pages > MAX_PAGES:
        raise ImageError(f"more than {MAX_PAGES:,} pages; split the file")


def _check_size(size: tuple[int, int]) -> None:
    width, height = size
    if width * height == 0:
        raise ImageError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise ImageError(f"the image is too large ({width} x {height}); the limit is {MAX_PIXELS:,} pixels")


def _fit(size: tuple[int, int], max_side: int | None) -> tuple[int, int]:
    if max_side is None or max(size) <= max_side:
        return size
    width, height = (max(1, round(side * max_side / max(size))) for side in size)
    return width, height
