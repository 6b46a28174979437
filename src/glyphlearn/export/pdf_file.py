"""A new PDF, written page by page in flat memory, with the font of its invisible text."""

import io
import itertools
import zlib
from typing import BinaryIO, NamedTuple

from glyphlearn.export.pdf_images import PdfImage
from glyphlearn.export.text_layer import ADVANCE, DESCENT, EM, Codes

CATALOG, PAGES, FONT = 1, 2, 3  # Objects that pages refer to, but that can only be written after them.
VERSION = "1.5"  # The first with JPEG 2000 and 16-bit images.
CMAP_BLOCK = 100  # The most characters that one block of a CMap may hold.
CMAP = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <FFFF> endcodespacerange
{}
endcmap CMapName currentdict /CMap defineresource pop end end"""
DEVICE_COLOURS = {1: "/DeviceGray", 3: "/DeviceRGB", 4: "/DeviceCMYK"}
PROFILE_COLOURS = {1: b"GRAY", 3: b"RGB ", 4: b"CMYK"}  # As bytes 16 to 20 of an ICC profile name them.
UPRIGHT = {  # The matrix that turns the unit square upright, by EXIF orientation.
    1: "1 0 0 1 0 0",
    2: "-1 0 0 1 1 0",
    3: "-1 0 0 -1 1 1",
    4: "1 0 0 -1 0 1",
    5: "0 -1 -1 0 1 1",
    6: "0 -1 1 0 0 1",
    7: "0 1 1 0 0 0",
    8: "0 1 -1 0 1 0",
}


class Part(NamedTuple):
    """Pages of the PDF `file`, or else of a `PdfFile`: by index, the deflated text layer to add to each."""

    file: str | None
    layers: dict[int, bytes]


class PdfFile:
    """A writer of PDF objects and their cross-reference table."""

    def __init__(self, out: BinaryIO) -> None:
        self.pages: list[str] = []
        self._out = out
        self._offsets = dict.fromkeys((CATALOG, PAGES, FONT), 0)
        self._profiles: dict[bytes, str] = {}
        out.write(b"%%PDF-%b\n%%\xe2\xe3\xcf\xd3\n" % VERSION.encode())

    def add_page(self, paper: tuple[float, float], image: PdfImage | None = None, text: bytes = b"") -> None:
        """Write a page of this width and height in points, filled by the image, under a text layer."""
        (width, height), images, drawing = paper, "", ""
        if image:
            images = f"/I {self._add_image(image)}"
            drawing = f"q {width:.4f} 0 0 {height:.4f} 0 0 cm {UPRIGHT[image.orientation]} cm /I Do Q\n"
        content = self._add_deflated(drawing.encode() + text)
        self.pages.append(
            self._add(
                f"/Type /Page /Parent {PAGES} 0 R /MediaBox [0 0 {width:.4f} {height:.4f}] "
                f"/Contents {content} /Resources << /Font << /F {FONT} 0 R >> /XObject << {images} >> >>"
            )
        )

    def finish(self, codes: Codes) -> None:
        """Write the font for the `codes` of all the text, and end the file."""
        self._add_font(codes)
        self._add(f"/Type /Pages /Count {len(self.pages)} /Kids [{' '.join(self.pages)}]", number=PAGES)
        self._add(f"/Type /Catalog /Pages {PAGES} 0 R", number=CATALOG)
        size = len(self._offsets) + 1
        index = "".join(f"{offset:010} 00000 n \n" for offset in self._offsets.values())
        trailer = f"trailer\n<< /Size {size} /Root {CATALOG} 0 R >>\nstartxref\n{self._out.tell()}\n%%EOF\n"
        self._out.write(f"xref\n0 {size}\n0000000000 65535 f \n{index}{trailer}".encode())

    def _add(self, entries: str, stream: bytes | None = None, number: int | None = None) -> str:
        """Write an object, and return the reference to it."""
        number = number or len(self._offsets) + 1
        self._offsets[number] = self._out.tell()
        if stream is None:
            body = f"<< {entries} >>".encode()
        else:
            body = f"<< {entries} /Length {len(stream)} >>\nstream\n".encode() + stream + b"\nendstream"
        self._out.write(b"%d 0 obj\n%b\nendobj\n" % (number, body))
        return f"{number} 0 R"

    def _add_deflated(self, stream: bytes, entries: str = "") -> str:
        return self._add(f"{entries} /Filter /FlateDecode", zlib.compress(stream))

    def _add_image(self, image: PdfImage) -> str:
        colours = DEVICE_COLOURS[image.channels]
        if image.profile[16:20] == PROFILE_COLOURS[image.channels]:
            if image.profile not in self._profiles:
                self._profiles[image.profile] = self._add_deflated(image.profile, f"/N {image.channels}")
            colours = f"[/ICCBased {self._profiles[image.profile]}]"
        if image.palette:
            colours = f"[/Indexed {colours} {len(image.palette) // 3 - 1} <{image.palette.hex()}>]"
        width, height = image.size
        entries = f"/Subtype /Image /Width {width} /Height {height} /ColorSpace {colours} {image.coding}"
        return self._add(entries, image.stream)

    def _add_font(self, codes: Codes) -> None:
        """Write a font that draws every code with one empty glyph, and its map from codes to Unicode."""
        pairs = (f"<{code:04X}> <{point.encode('utf-16-be').hex()}>" for point, code in codes.items())
        batches = iter(lambda: list(itertools.islice(pairs, CMAP_BLOCK)), [])
        blocks = "\n".join(f"{len(batch)} beginbfchar\n{' '.join(batch)}\nendbfchar" for batch in batches)
        meanings = self._add_deflated(CMAP.format(blocks).encode())
        glyphs = self._add_deflated(b"\0\1" * (len(codes) + 1))
        program = _empty_font()
        descriptor = self._add(
            f"/Type /FontDescriptor /FontName /Invisible /Flags 5 "
            f"/FontBBox [0 {-DESCENT} {ADVANCE} {EM - DESCENT}] "
            f"/Ascent {EM - DESCENT} /Descent {-DESCENT} /CapHeight {EM - DESCENT} /ItalicAngle 0 /StemV 80 "
            f"/FontFile2 {self._add_deflated(program, f'/Length1 {len(program)}')}"
        )
        descendant = self._add(
            f"/Type /Font /Subtype /CIDFontType2 /BaseFont /Invisible /DW {ADVANCE} /CIDToGIDMap {glyphs} "
            f"/CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> "
            f"/FontDescriptor {descriptor}"
        )
        self._add(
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
