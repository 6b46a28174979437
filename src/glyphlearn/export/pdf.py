"""Write results as a searchable PDF: each page's image, with its text invisible on top."""

import io
import itertools
import unicodedata
import zlib
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple, TextIO

import numpy as np
from PIL import Image

from glyphlearn._compute.threads import parallel_map
from glyphlearn.export.shown import JPEG_QUALITY, JPEG_SIDE, printable, shown_lines, source_image
from glyphlearn.export.writers import ExportOptions
from glyphlearn.images.pdf import DPI, POINTS
from glyphlearn.results import Line, Result, Word

CATALOG, PAGES, FONT = 1, 2, 3  # Objects that pages refer to, but that can only be written after them.
EM, ADVANCE, DESCENT = 1000, 500, 200  # The one glyph, in the font's units.
SLOPED_LENGTH = 5  # A line shorter than this many times its height is too short to fit a slope to.
CMAP_BLOCK = 100  # The most characters that one block of a CMap may hold.
A4 = 2480, 3508  # The size of a page with no image.
CMAP = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <FFFF> endcodespacerange
{}
endcmap CMapName currentdict /CMap defineresource pop end end"""


def write_pdf(results: Iterable[Result], out: TextIO, options: ExportOptions) -> None:
    """Write one PDF to the stream's buffer, page by page, at 300 dpi. Results that are errors get no page."""
    file, (guess, jobs) = _PdfFile(out.buffer), options
    codes: dict[str, int] = {}  # Characters are numbered as they come, so that any of Unicode fits two bytes.
    encoded = parallel_map(_with_image, (result for result in results if result.status != "error"), jobs)
    pages = [_add_page(file, result, image, guess, codes) for result, image in encoded]
    pages = pages or [_add_page(file, Result("blank"), None, guess, codes)]  # Viewers refuse a PDF with none.
    _add_font(file, codes)
    file.add(f"/Type /Pages /Count {len(pages)} /Kids [{' '.join(pages)}]", number=PAGES)
    file.add(f"/Type /Catalog /Pages {PAGES} 0 R", number=CATALOG)
    file.finish()


class _PdfFile:
    """A writer of PDF objects and their cross-reference table. It counts bytes, as a pipe has no position."""

    def __init__(self, out: BinaryIO) -> None:
        self.out, self.position = out, 0
        self.offsets = dict.fromkeys((CATALOG, PAGES, FONT), 0)
        self._write(b"%PDF-1.5\n%\xe2\xe3\xcf\xd3\n")

    def add(self, entries: str, stream: bytes | None = None, number: int | None = None) -> str:
        """Write an object, and return the reference to it."""
        number = number or len(self.offsets) + 1
        self.offsets[number] = self.position
        if stream is None:
            body = f"<< {entries} >>".encode()
        else:
            body = f"<< {entries} /Length {len(stream)} >>\nstream\n".encode() + stream + b"\nendstream"
        self._write(b"%d 0 obj\n%b\nendobj\n" % (number, body))
        return f"{number} 0 R"

    def add_deflated(self, stream: bytes, entries: str = "") -> str:
        return self.add(f"{entries} /Filter /FlateDecode", zlib.compress(stream))

    def finish(self) -> None:
        size = len(self.offsets) + 1
        index = "".join(f"{offset:010} 00000 n \n" for offset in self.offsets.values())
        trailer = f"trailer\n<< /Size {size} /Root {CATALOG} 0 R >>\nstartxref\n{self.position}\n%%EOF\n"
        self._write(f"xref\n0 {size}\n0000000000 65535 f \n{index}{trailer}".encode())
        self.out.flush()

    def _write(self, data: bytes) -> None:
        self.out.write(data)
        self.position += len(data)


class _PdfImage(NamedTuple):
    """An encoded image: its width and height, the entries of its PDF dictionary, and its data."""

    size: tuple[int, int]
    entries: str
    stream: bytes


def _add_page(
    file: _PdfFile, result: Result, image: _PdfImage | None, guess: bool, codes: dict[str, int]
) -> str:
    """Write a page with its image and its invisible text, and return the reference to it."""
    (width, height), images, drawing = image.size if image else result.size or A4, "", ""
    if image:
        images = f"/I {file.add(image.entries, image.stream)}"
        drawing = f"q {width} 0 0 {height} 0 0 cm /I Do Q"
    scale = POINTS / DPI
    text = "\n".join(_text_operators(line, height, guess, codes) for line in shown_lines(result, guess))
    content = file.add_deflated(f"{scale} 0 0 {scale} 0 0 cm {drawing}\nBT 3 Tr\n{text}\nET".encode())
    return file.add(
        f"/Type /Page /Parent {PAGES} 0 R /MediaBox [0 0 {width * scale:.2f} {height * scale:.2f}] "
        f"/Contents {content} /Resources << /Font << /F {FONT} 0 R >> /XObject << {images} >> >>"
    )


def _with_image(result: Result) -> tuple[Result, _PdfImage | None]:
    """Return the result with its source image encoded: black and white losslessly, and others as JPEG."""
    if not result.file:
        return result, None
    pixels, size = source_image(result)
    colours = "Gray" if pixels.ndim == 2 else "RGB"
    if pixels.ndim == 2 and all(((rows == 0) | (rows == 255)).all() for rows in (pixels[::64], pixels)):
        bits, coding, stream = 1, "Flate", zlib.compress(np.packbits(pixels, axis=1).tobytes())
    elif max(size) > JPEG_SIDE:
        bits, coding, stream = 8, "Flate", zlib.compress(pixels.tobytes())
    else:
        Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
        bits, coding, stream = 8, "DCT", jpeg.getvalue()
    entries = (
        f"/Subtype /Image /Width {size[0]} /Height {size[1]} /ColorSpace /Device{colours} "
        f"/BitsPerComponent {bits} /Filter /{coding}Decode"
    )
    return result, _PdfImage(size, entries, stream)


def _text_operators(line: Line, page_height: int, guess: bool, codes: dict[str, int]) -> str:
    """Return the PDF operators that stretch each word of a line over its box.

    The words share one size and one straight baseline, or viewers would split the line.
    """
    words = sorted(line.words, key=lambda word: word.box)
    left, top, right, bottom = np.array([word.box for word in words], float).T
    widths = np.maximum(right - left, 1)
    xs, ys = (left + right - left[0] - right[-1]) / 2, page_height - (top + bottom) / 2
    slope = float(np.polyfit(xs, ys, 1)[0]) if np.ptp(xs) > SLOPED_LENGTH * np.max(bottom - top) else 0.0
    size = max(1, np.max(bottom - top - abs(slope) * widths))
    bases = np.mean(ys - slope * xs) + slope * (xs - widths / 2) - size * (0.5 - DESCENT / EM)
    commands = [f"/F {size:.1f} Tf"]
    for word, x, y, width in zip(words, left, bases, widths, strict=True):
        text = _visual_order(word, guess)
        stretch = width / (max(len(text), 1) * size * ADVANCE / EM)
        spaced = text if word is words[-1] else text + " "
        string = "".join(f"{codes.setdefault(point, len(codes) + 1):04X}" for point in spaced)
        commands.append(
            f"{100 * stretch:.2f} Tz 1 {slope:.4f} {-slope:.4f} 1 {x:.1f} {y:.1f} Tm <{string}> Tj"
        )
    return " ".join(commands)


def _visual_order(word: Word, guess: bool) -> str:
    """Return a word's text from left to right, as PDF stores it. Viewers restore the logical order."""
    texts = [printable(char.guess if guess else char.text) for char in word.chars]
    backward = [any(unicodedata.bidirectional(point) in ("R", "AL") for point in text) for text in texts]
    if not any(backward):
        return "".join(texts)
    order = sorted(range(len(texts)), key=lambda i: word.chars[i].box[0] + word.chars[i].box[2])
    return "".join(texts[i][::-1] if backward[i] else texts[i] for i in order)


def _add_font(file: _PdfFile, codes: dict[str, int]) -> None:
    """Write a font that draws every code with one empty glyph, and its map from codes to Unicode."""
    pairs = (f"<{code:04X}> <{point.encode('utf-16-be').hex()}>" for point, code in codes.items())
    batches = iter(lambda: list(itertools.islice(pairs, CMAP_BLOCK)), [])
    blocks = "\n".join(f"{len(batch)} beginbfchar\n{' '.join(batch)}\nendbfchar" for batch in batches)
    meanings = file.add_deflated(CMAP.format(blocks).encode())
    glyphs = file.add_deflated(b"\0\1" * (len(codes) + 1))
    program = _empty_font()
    descriptor = file.add(
        f"/Type /FontDescriptor /FontName /Invisible /Flags 5 "
        f"/FontBBox [0 {-DESCENT} {ADVANCE} {EM - DESCENT}] "
        f"/Ascent {EM - DESCENT} /Descent {-DESCENT} /CapHeight {EM - DESCENT} /ItalicAngle 0 /StemV 80 "
        f"/FontFile2 {file.add_deflated(program, f'/Length1 {len(program)}')}"
    )
    descendant = file.add(
        f"/Type /Font /Subtype /CIDFontType2 /BaseFont /Invisible /DW {ADVANCE} /CIDToGIDMap {glyphs} "
        f"/CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> "
        f"/FontDescriptor {descriptor}"
    )
    file.add(
        "/Type /Font /Subtype /Type0 /BaseFont /Invisible /Encoding /Identity-H "
        f"/DescendantFonts [{descendant}] /ToUnicode {meanings}",
        number=FONT,
    )


def _empty_font() -> bytes:
    """Build a TrueType font with one invisible glyph."""
    from fontTools.fontBuilder import FontBuilder  # Slow to import, and only this needs it.
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    pen = TTGlyphPen(None)  # A line of no width from corner to corner, as viewers select by a glyph's bounds.
    pen.moveTo((0, -DESCENT))
    pen.lineTo((ADVANCE, EM - DESCENT))
    pen.closePath()
    names = [".notdef", "any"]
    builder = FontBuilder(EM)
    builder.updateHead(created=0, modified=0)  # The same results give the same bytes.
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap({})
    builder.setupGlyf(dict.fromkeys(names, pen.glyph()))
    builder.setupHorizontalMetrics(dict.fromkeys(names, (ADVANCE, 0)))
    builder.setupHorizontalHeader(ascent=EM - DESCENT, descent=-DESCENT)
    builder.setupNameTable({"familyName": "Invisible", "styleName": "Regular"})
    builder.setupPost()
    builder.save(data := io.BytesIO())
    return data.getvalue()
