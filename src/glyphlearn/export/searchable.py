"""Results as a searchable PDF: each page's image, with its text invisible on top."""

import io
import itertools
import unicodedata
import zlib
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import Image

from glyphlearn._compute.threads import parallel_map
from glyphlearn.export.shown import picture_of, reading, shown_lines
from glyphlearn.images.pdf import DPI, POINTS
from glyphlearn.results import Line, Result, Word

CATALOG, PAGES, FONT = 1, 2, 3  # Objects that pages refer to, but that can only be written after them.
EM, ADVANCE, DESCENT = 1000, 500, 200  # The one glyph, in the font's units.
JPEG_QUALITY, JPEG_SIDE = 90, 65_500  # The format holds no longer side.
A4 = 2480, 3508  # The size of a page with no image.
CMAP = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <FFFF> endcodespacerange
{}
endcmap CMapName currentdict /CMap defineresource pop end end"""


def write_pdf(results: Iterable[Result], out: BinaryIO, guess: bool, jobs: int | None = None) -> None:
    """One document, written page by page, at 300 dpi. Results that are errors get no page."""
    file = _File(out)
    codes: dict[str, int] = {}  # Characters are numbered as they come, so that any of Unicode fits two bytes.
    scanned = parallel_map(_with_scan, (result for result in results if result.status != "error"), jobs)
    pages = [_add_page(file, result, scan, guess, codes) for result, scan in scanned]
    pages = pages or [_add_page(file, Result("blank"), None, guess, codes)]  # Viewers refuse a PDF with none.
    _add_font(file, codes)
    file.add(f"/Type /Pages /Count {len(pages)} /Kids [{' '.join(pages)}]", number=PAGES)
    file.add(f"/Type /Catalog /Pages {PAGES} 0 R", number=CATALOG)
    file.finish()


class _File:
    """Numbered objects and their index. It counts its own bytes, as a pipe cannot tell its position."""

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


class _Scan(NamedTuple):
    """An image as a PDF object."""

    size: tuple[int, int]
    entries: str
    stream: bytes


def _add_page(file: _File, result: Result, scan: _Scan | None, guess: bool, codes: dict[str, int]) -> str:
    (width, height), images, drawing = scan.size if scan else result.size or A4, "", ""
    if scan:
        images, drawing = (
            f"/I {file.add(scan.entries, scan.stream)}",
            f"q {width} 0 0 {height} 0 0 cm /I Do Q",
        )
    scale = POINTS / DPI
    text = "\n".join(_line(line, height, guess, codes) for line in shown_lines(result, guess))
    content = file.add_deflated(f"{scale} 0 0 {scale} 0 0 cm {drawing}\nBT 3 Tr\n{text}\nET".encode())
    return file.add(
        f"/Type /Page /Parent {PAGES} 0 R /MediaBox [0 0 {width * scale:.2f} {height * scale:.2f}] "
        f"/Contents {content} /Resources << /Font << /F {FONT} 0 R >> /XObject << {images} >> >>"
    )


def _with_scan(result: Result) -> tuple[Result, _Scan | None]:
    if not result.file:
        return result, None
    pixels, size = picture_of(result)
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
    return result, _Scan(size, entries, stream)


def _line(line: Line, page_height: int, guess: bool, codes: dict[str, int]) -> str:
    """Each word stretched over its box. They share a size and a straight base, or viewers split the line."""
    words = sorted(line.words, key=lambda word: word.box)
    left, top, right, bottom = np.array([word.box for word in words], float).T
    widths = np.maximum(right - left, 1)
    xs, ys = (left + right - left[0] - right[-1]) / 2, page_height - (top + bottom) / 2
    slope = float(np.polyfit(xs, ys, 1)[0]) if np.ptp(xs) > 5 * np.max(bottom - top) else 0.0
    size = max(1, np.max(bottom - top - abs(slope) * widths))
    bases = np.mean(ys - slope * xs) + slope * (xs - widths / 2) - size * (0.5 - DESCENT / EM)
    commands = [f"/F {size:.1f} Tf"]
    for word, x, y, width in zip(words, left, bases, widths, strict=True):
        text = _visual(word, guess)
        stretch = width / (max(len(text), 1) * size * ADVANCE / EM)
        spaced = text if word is words[-1] else text + " "
        string = "".join(f"{codes.setdefault(point, len(codes) + 1):04X}" for point in spaced)
        commands.append(
            f"{100 * stretch:.2f} Tz 1 {slope:.4f} {-slope:.4f} 1 {x:.1f} {y:.1f} Tm <{string}> Tj"
        )
    return " ".join(commands)


def _visual(word: Word, guess: bool) -> str:
    """From left to right, as PDF stores text. Viewers turn right-to-left runs round again."""
    texts = [reading(char, guess) for char in word.chars]
    backward = [any(unicodedata.bidirectional(point) in ("R", "AL") for point in text) for text in texts]
    if not any(backward):
        return "".join(texts)
    order = sorted(range(len(texts)), key=lambda i: word.chars[i].box[0] + word.chars[i].box[2])
    return "".join(texts[i][::-1] if backward[i] else texts[i] for i in order)


def _add_font(file: _File, codes: dict[str, int]) -> None:
    """A font that draws every character with one empty glyph, and says which character each code is."""
    pairs = (f"<{code:04X}> <{point.encode('utf-16-be').hex()}>" for point, code in codes.items())
    batches = iter(lambda: list(itertools.islice(pairs, 100)), [])  # The most that a block may hold.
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
