"""Put an image file's page into a PDF: its compressed data as it is, wherever PDF has the same coding."""

import io
import re
import struct
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile
from PIL import TiffImagePlugin as tiff

from glyphlearn.export.shown import JPEG_QUALITY, JPEG_SIDE
from glyphlearn.images.load import decode
from glyphlearn.images.metadata import orientation
from glyphlearn.images.png import as_png

CHANNELS = {"L": 1, "I;16": 1, "RGB": 3, "CMYK": 4}  # Pillow's modes that PDF has too.
LOSSY = ("HEIF", "AVIF", "WEBP", "jpeg", "tiff_jpeg")  # Pillow's names of formats, and of TIFF's codings.
FAX = ("group3", "group4", "tiff_ccitt")
REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
# JPEG's markers: the start of the image and of a baseline frame, a restart interval, a scan, and the end.
SOI, SOF, DRI, SOS, EOI = b"\xff\xd8", b"\xff\xc0", b"\xff\xdd", b"\xff\xda", b"\xff\xd9"
RGB_MARKER = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\0"  # Says that a JPEG's channels are not YCbCr.


class PdfImage(NamedTuple):
    """An image's data, and the entries of a PDF dictionary that give its `coding`.

    `size` is as stored, before the EXIF `orientation`. `profile` is an ICC profile, if there is one.
    """

    size: tuple[int, int]
    channels: int
    coding: str
    stream: bytes
    palette: bytes = b""
    profile: bytes = b""
    orientation: int = 1


def embedder(page: ImageFile.ImageFile, file: BinaryIO, trusted: bool) -> Callable[[], PdfImage]:
    """Take what is needed from one of a file's `stored_pages`. Return the rest of the work, for a thread.

    Data is copied unseen only if it is `trusted`, which is when it has been decoded before.
    """
    profile, turn = page.info.get("icc_profile") or b"", orientation(page)
    if trusted and (copy := _copied(page, file)):
        return partial(copy._replace, profile=profile, orientation=turn)
    coding = page.info["compression"] if page.format == "TIFF" else page.format
    file.seek(0)
    lossy = coding in (*LOSSY, "JPEG", "MPO") and not re.match(rb"RIFF.{4}WEBPVP8L", file.read(16), re.S)
    pixels = decode(page).pixels
    return lambda: (_as_fax(pixels) if coding in FAX else encoded(pixels, lossy))._replace(profile=profile)


def encoded(pixels: NDArray[np.uint8], lossy: bool) -> PdfImage:
    """Compress upright grey or RGB pixels: as JPEG if they may be `lossy`, but never black and white."""
    if pixels.ndim == 2 and all(((rows == 0) | (rows == 255)).all() for rows in (pixels[::64], pixels)):
        png = as_png(pixels > 0)
    elif lossy and max(pixels.shape) <= JPEG_SIDE:
        (image := Image.fromarray(pixels)).save(jpeg := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
        return _from_jpeg(image.size, image.mode, jpeg.getvalue())
    else:
        png = as_png(pixels)
    return _from_png(png)


def _copied(page: ImageFile.ImageFile, file: BinaryIO) -> PdfImage | None:
    """Return a page's compressed data, or None if PDF cannot show it as it is."""
    if isinstance(page, tiff.TiffImageFile):
        return _from_tiff(page, file)
    if page.has_transparency_data or page.info.get("interlace"):
        return None
    file.seek(0)
    if page.format == "PNG":
        return _from_png(file.read())
    if page.format in ("JPEG", "MPO"):
        return _from_jpeg(page.size, page.mode, file.read())
    if page.format == "JPEG2000" and page.mode in CHANNELS:
        return PdfImage(page.size, CHANNELS[page.mode], "/Filter /JPXDecode", file.read())
    return None


def _from_jpeg(size: tuple[int, int], mode: str, jpeg: bytes) -> PdfImage:
    inks = "/Decode [1 0 1 0 1 0 1 0]" if mode == "CMYK" else ""  # They are stored inverted.
    return PdfImage(size, CHANNELS[mode], f"/BitsPerComponent 8 /Filter /DCTDecode {inks}", jpeg)


def _from_png(png: bytes) -> PdfImage:
    """Take the data of an opaque PNG that is not interlaced. PDF has its filters, as predictors."""
    chunks: dict[bytes, list[bytes]] = {b"PLTE": [b""]}
    start, kind = 8, b""
    while kind != b"IEND" and start + 8 <= len(png):
        length, kind = struct.unpack_from(">I4s", png, start)
        chunks.setdefault(kind, []).append(png[start + 8 : start + 8 + length])
        start += length + 12
    width, height, bits, colour_type = struct.unpack_from(">IIBB", chunks[b"IHDR"][0])
    palette, samples = chunks[b"PLTE"][-1] if colour_type == 3 else b"", 3 if colour_type == 2 else 1
    coding = (
        f"/BitsPerComponent {bits} /Filter /FlateDecode "
        f"/DecodeParms << /Predictor 15 /Colors {samples} /BitsPerComponent {bits} /Columns {width} >>"
    )
    return PdfImage((width, height), 3 if palette else samples, coding, b"".join(chunks[b"IDAT"]), palette)


def _from_tiff(page: tiff.TiffImageFile, file: BinaryIO) -> PdfImage | None:
    """Take the data of a page that is one strip of Group 4, or strips of JPEG."""
    tags, coding = page.tag_v2, page.info["compression"]
    size = (tags[tiff.IMAGEWIDTH], tags[tiff.IMAGELENGTH])
    photometric = tags.get(tiff.PHOTOMETRIC_INTERPRETATION)
    if tiff.STRIPBYTECOUNTS not in tags or tiff.TILEWIDTH in tags:
        return None
    if coding == "group4" and len(tags[tiff.STRIPOFFSETS]) == 1 and page.mode == "1":
        (strip,) = _strips(page, file)
        bits = strip.translate(REVERSED_BITS) if tags.get(tiff.FILLORDER) == 2 else strip
        return _from_group4(size, bits, inverted=photometric == 1)
    if coding == "jpeg" and photometric in (1, 2, 6) and page.mode in ("L", "RGB"):
        tables = tags.get(tiff.JPEGTABLES, b"").removeprefix(SOI).removesuffix(EOI)
        rows = min(tags.get(tiff.ROWSPERSTRIP, size[1]), size[1])
        if tags.get(tiff.PLANAR_CONFIGURATION, 1) == 1 and (
            body := _joined_jpegs(list(_strips(page, file)), size, rows)
        ):
            return _from_jpeg(size, page.mode, SOI + RGB_MARKER * (photometric == 2) + tables + body)
    return None


def _strips(page: tiff.TiffImageFile, file: BinaryIO) -> Iterator[bytes]:
    for start, length in zip(page.tag_v2[tiff.STRIPOFFSETS], page.tag_v2[tiff.STRIPBYTECOUNTS], strict=False):
        file.seek(start)
        yield file.read(length)


def _joined_jpegs(strips: list[bytes], size: tuple[int, int], rows: int) -> bytes | None:
    """Join JPEGs of so many `rows` into one, less its first marker. Return None if they are coded unalike.

    Each strip's scan starts afresh, just as the part of a scan after a restart marker does.
    """
    if len(strips) == 1:
        return strips[0].removeprefix(SOI)
    headers, scans = zip(*(_split_jpeg(strip, size[1]) for strip in strips), strict=True)
    markers = {segment[:2]: segment for segment in headers[0]}
    if len(set(headers)) > 1 or SOF not in markers or DRI in markers or max(size) > JPEG_SIDE:
        return None
    across, down = divmod(markers[SOF][11], 16) if markers[SOF][9] > 1 else (1, 1)  # Luminance's sampling.
    interval = -(-size[0] // (8 * across)) * rows // (8 * down)
    if rows % (8 * down) or interval > 0xFFFF:
        return None
    restarted = (scan + bytes([0xFF, 0xD0 + number % 8]) for number, scan in enumerate(scans[:-1]))
    return b"".join([DRI, struct.pack(">HH", 4, interval), *headers[0], *restarted, scans[-1], EOI])


def _split_jpeg(jpeg: bytes, height: int) -> tuple[tuple[bytes, ...], bytes]:
    """Return the segments up to a JPEG's scan, with `height` in place of its own, and the scan's data."""
    segments, start, segment = [], len(SOI), b""
    while not segment.startswith(SOS) and start < len(jpeg):
        segment = jpeg[start : (start := start + 2 + int.from_bytes(jpeg[start + 2 : start + 4]))]
        is_frame = segment.startswith(SOF) and height <= JPEG_SIDE
        segments.append(segment[:5] + height.to_bytes(2) + segment[7:] if is_frame else segment)
    return tuple(segments), jpeg[start:].rpartition(EOI)[0]


def _as_fax(pixels: NDArray[np.uint8]) -> PdfImage:
    """Code black and white pixels as one strip of Group 4, in which a set bit is ink."""
    Image.fromarray(pixels == 0).save(
        file := io.BytesIO(), "TIFF", compression="group4", strip_size=pixels.size
    )
    file.seek(0)
    (strip,) = _strips(page := tiff.TiffImageFile(file), file)
    return _from_group4(page.size, strip, inverted=False)


def _from_group4(size: tuple[int, int], bits: bytes, inverted: bool) -> PdfImage:
    parameters = f"/K -1 /Columns {size[0]} /Rows {size[1]} /BlackIs1 {str(inverted).lower()}"
    return PdfImage(
        size, 1, f"/BitsPerComponent 1 /Filter /CCITTFaxDecode /DecodeParms << {parameters} >>", bits
    )
