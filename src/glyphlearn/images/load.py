"""Decode a file, its content, a Pillow image or an array into upright, opaque 8-bit pixels."""

import itertools
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from glyphlearn.errors import ImageError, cause
from glyphlearn.images.folders import UNREADABLE_ENDINGS
from glyphlearn.images.metadata import UPRIGHT, orientation, quietly, resolution
from glyphlearn.images.pdf import is_pdf, pdf_pages
from glyphlearn.images.picture import Picture
from glyphlearn.images.pixels import as_bytes, flatten

ImageLike = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_PIXELS = 150_000_000
MAX_PAGES = 10_000
# Pillow imports all of its plugins on reaching TIFF, so the common formats come first.
FORMATS = ("PNG", "JPEG", "BMP", "PPM", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000")
NOT_A_PAGE = 0b101  # The bits of a TIFF's NewSubfileType that mark a thumbnail and a mask.
NEARLY_SQUARE = 1.1  # Pixels under this aspect ratio, such as a fine fax's, read as well as square ones.
GLYPH_SIZED = 512  # Up to this side, reduction averages at least two decoded pixels each way, if it can.


class _Page(NamedTuple):
    """A page's width and height, and its picture. Either must be asked for before the next page is."""

    size: Callable[[], tuple[int, int]]
    load: Callable[[], Picture]


def load_pages(
    image: ImageLike, max_side: int | None = None, pages: range | None = None
) -> Iterator[Picture]:
    """Yield each page of a TIFF or PDF file as it is decoded, or the one picture of anything else.

    With `max_side`, the pixels are for reading: they are stretched to be square, as a fax's are not, and
    reduced until no side is longer. Without it they are the source's own. Only the pages whose indices, from
    0, are in `pages` are decoded. Whatever cannot be read raises an `ImageError` with the file's path. It is
    safe to call from several threads.
    """
    with naming_errors(image), closing(_pages(image, max_side)) as found:
        start, stop, step = (None, None, None) if pages is None else (pages.start, pages.stop, pages.step)
        for page in itertools.islice(found, start, stop, step):
            yield page.load()


def load_page(image: ImageLike, max_side: int | None = None, number: int = 1) -> Picture:
    """Decode one page, counted from 1, as `load_pages` does."""
    for picture in load_pages(image, max_side, range(number - 1, number)):
        return picture
    with naming_errors(image):
        raise ImageError(f"it has no page {number}")


def page_count(image: ImageLike) -> int:
    """Return how many pictures `load_pages` yields, without decoding any."""
    with naming_errors(image):
        return sum(1 for _ in _pages(image, None))


def page_sizes(image: ImageLike) -> list[tuple[int, int]]:
    """Return each page's width and height with square pixels, before any turn, without decoding it."""
    with naming_errors(image):
        return [page.size() for page in _pages(image, None)]


def _pages(image: ImageLike, max_side: int | None) -> Generator[_Page, None, None]:
    if isinstance(image, np.ndarray):
        yield _Page(lambda: (image.shape[1], len(image)), partial(_from_array, image, max_side))
    elif isinstance(image, Image.Image):
        _check_size(image.size)
        yield _Page(partial(_square_size, image), partial(_from_pillow, image, max_side))
    elif isinstance(image, bytes):
        yield from _from_file(BufferedReader(BytesIO(image)), max_side)
    elif isinstance(image, str | os.PathLike):
        with Path(image).open("rb") as file:
            yield from _from_file(file, max_side)
    else:
        raise ImageError(f"expected a path, bytes, a Pillow image or an array, not {type(image).__name__}")


@contextmanager
def naming_errors(image: ImageLike) -> Iterator[None]:
    """Turn whatever decoding raises into an `ImageError` with the image's path."""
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
            return (
                "not a PNG, JPEG, HEIC, AVIF, JPEG 2000, TIFF, BMP, PNM, WebP or GIF image, or a damaged one"
            )
        case Image.DecompressionBombError():
            return f"the image is too large; the limit is {MAX_PIXELS:,} pixels"
        case MemoryError():
            return "not enough memory to decode the image"
        case IsADirectoryError():
            return "a folder, with no image to read in it"
        case OSError() if error.filename is not None or isinstance(error, PermissionError):
            return cause(error)
    return f"the image is damaged or cut short ({error})"


def stored_pages(file: BufferedReader) -> Iterator[ImageFile.ImageFile]:
    """Yield an image file's pages, opened but not decoded. Each is valid until the next is asked for."""
    try:
        with quietly():
            image = Image.open(file, formats=FORMATS)
    except UnidentifiedImageError:
        file.seek(0)
        if file.read(8)[4:] != b"ftyp":
            raise
        image = _open_heif(file)
    yield from _tiff_pages(image) if image.format == "TIFF" else [image]


def _open_heif(file: BufferedReader) -> ImageFile.ImageFile:
    """Open the primary image. The decoder turns it upright, and resets its EXIF orientation."""
    from pillow_heif import HeifImageFile  # Other formats need not wait for it.

    file.seek(0)
    try:
        return HeifImageFile(file)
    except SyntaxError as error:  # Videos and some raw photos begin in the same way.
        raise UnidentifiedImageError from error


def _from_file(file: BufferedReader, max_side: int | None) -> Iterator[_Page]:
    if not file.peek(1):
        raise ImageError("the file is empty")
    if is_pdf(file):
        yield from _from_pdf(file, max_side)
    else:
        for page in stored_pages(file):
            yield _Page(partial(_square_size, page), partial(decode, page, max_side))


def decode(page: ImageFile.ImageFile, max_side: int | None = None) -> Picture:
    """Decode one of the `stored_pages`, as `load_pages` does."""
    _check_size(size := page.size)
    if max_side and page.format in ("JPEG", "MPO"):  # JPEG decodes faster at 1/2, 1/4 or 1/8 scale.
        page.draft(None, _fit(size, max_side * (2 if max_side <= GLYPH_SIZED else 1)))
    return _from_pillow(page, max_side, size if page.size != size else None)


def _from_pdf(file: BufferedReader, max_side: int | None) -> Iterator[_Page]:
    with pdf_pages(file, MAX_PIXELS) as pages:
        _check_count(len(pages))
        for page in pages:
            yield _Page(page.size, partial(lambda page: _from_array(page.draw(), max_side), page))


def _tiff_pages(tiff: ImageFile.ImageFile) -> Iterator[ImageFile.ImageFile]:
    n_pages = 0
    for index in itertools.count():
        with quietly():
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
    across, down = (max_side and resolution(image)) or (1, 1)
    if across != down and orientation(image) >= 5:
        across, down = down, across
    # Before version 13, Pillow warns again as it decodes a TIFF that is over its own limit.
    warns = image.format == "TIFF" and image.width * image.height > (Image.MAX_IMAGE_PIXELS or MAX_PIXELS)
    with quietly() if warns else nullcontext():
        image.load()  # This already turns a TIFF upright, and drops its orientation.
    (width, height), turn = size or image.size, orientation(image)
    image = flatten(image)
    if turn in UPRIGHT:
        image = image.transpose(UPRIGHT[turn])
    size = (height, width) if turn >= 5 else (width, height)
    square = _squared(size, across / down)
    if (wanted := _fit(square, max_side)) != image.size:
        averaged = square == size and max(wanted) <= GLYPH_SIZED
        image = image.resize(wanted, Image.Resampling.BOX if averaged else Image.Resampling.BILINEAR)
    return Picture(_grey_if_it_is(np.asarray(image)).copy(), size)  # Pillow's buffer is read-only.


def _square_size(image: Image.Image) -> tuple[int, int]:
    across, down = resolution(image) or (1, 1)
    turned = image.format == "TIFF" and orientation(image) >= 5  # Pillow gives its size as it is upright.
    return _squared(image.size, down / across if turned else across / down)


def _squared(size: tuple[int, int], aspect: float) -> tuple[int, int]:
    """Return the size at which pixels that are `aspect` times as high as wide are square, losing none."""
    if max(aspect, 1 / aspect) < NEARLY_SQUARE:
        return size
    return round(size[0] * max(1, 1 / aspect)), round(size[1] * max(1, aspect))


def _grey_if_it_is(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if pixels.shape[2:] != (3,):
        return pixels
    # A few rows settle it for nearly every picture in colour.
    grey = all(np.array_equal(rows[..., 0], rows[..., c]) for rows in (pixels[::64], pixels) for c in (1, 2))
    return pixels[..., 0] if grey else pixels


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
