"""Results as hOCR and as ALTO, written page by page."""

import itertools
from collections.abc import Iterable
from html import escape
from typing import TextIO
from urllib.parse import quote

from glyphlearn.export.shown import printable, reading, shown_lines
from glyphlearn.results import Box, Line, Result, Word, box_around

HOCR_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
<head>
<title>glyphlearn</title>
<meta http-equiv="Content-Type" content="text/html; charset=utf-8"/>
<meta name="ocr-system" content="glyphlearn"/>
<meta name="ocr-capabilities" content="ocr_page ocr_line ocrx_word ocrx_cinfo ocrp_wconf"/>
</head>
<body>
"""
ALTO_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#" xmlns:xlink="http://www.w3.org/1999/xlink">
<Description>
<MeasurementUnit>pixel</MeasurementUnit>
<sourceImageInformation><fileName>{file}</fileName></sourceImageInformation>
</Description>
<Layout>
"""


def write_hocr(results: Iterable[Result], out: TextIO, guess: bool) -> None:
    """One document, with a page for each result."""
    out.write(HOCR_HEAD)
    for number, result in enumerate(results):
        file = (result.file or "").replace("\\", "\\\\").replace('"', '\\"')
        title = f'image "{file}"; {_bbox((0, 0, *(result.size or (0, 0))))}; ppageno {number}'
        lines = "".join(_hocr_line(line, guess) for line in shown_lines(result, guess))
        notes = {"data-status": result.status, "data-message": result.message}
        out.write(_tag("div", "\n" + lines, {"class": "ocr_page", "title": title, **notes}) + "\n")
        out.flush()
    out.write("</body>\n</html>\n")


def write_alto(results: Iterable[Result], out: TextIO, guess: bool) -> None:
    """One ALTO 4 document, with a page for each result.

    ALTO has room for one file name, so each block also links to its image.
    """
    results = iter(results)
    first = next(results, Result("blank"))  # The schema wants at least one page.
    out.write(ALTO_HEAD.format(file=escape(printable(first.file or ""))))
    for number, result in enumerate(itertools.chain([first], results), 1):
        out.write(_alto_page(result, number, guess) + "\n")
        out.flush()
    out.write("</Layout>\n</alto>\n")


def _tag(name: str, markup: str, attributes: dict[str, object]) -> str:
    given = (
        f' {key}="{escape(printable(str(value)))}"' for key, value in attributes.items() if value is not None
    )
    return f"<{name}{''.join(given)}>{markup}</{name}>"


def _bbox(box: Box, name: str = "bbox") -> str:
    return " ".join([name, *map(str, box)])


def _hocr_line(line: Line, guess: bool) -> str:
    words = " ".join(_hocr_word(word, guess) for word in line.words)
    attributes: dict[str, object] = {"class": "ocr_line", "title": _bbox(line.box), "dir": "auto"}
    return _tag("span", words, attributes | {"data-region": line.region}) + "\n"


def _hocr_word(word: Word, guess: bool) -> str:
    chars = ""
    for char in word.chars:
        title = f"{_bbox(char.box, 'x_bboxes')}; x_conf {100 * char.confidence:.1f}"
        chars += _tag("span", escape(reading(char, guess)), {"class": "ocrx_cinfo", "title": title})
    title = f"{_bbox(word.box)}; x_wconf {100 * word.confidence:.0f}"
    return _tag("span", chars, {"class": "ocrx_word", "title": title})


def _place(box: Box) -> dict[str, object]:
    left, top, right, bottom = box
    return {"HPOS": left, "VPOS": top, "WIDTH": right - left, "HEIGHT": bottom - top}


def _alto_page(result: Result, number: int, guess: bool) -> str:
    link = quote(result.file, errors="surrogateescape") if result.file else None
    line_numbers = itertools.count(1)
    blocks = ""
    groups = itertools.groupby(shown_lines(result, guess), lambda line: line.region)
    for index, (region, group) in enumerate(groups, 1):
        lines = list(group)
        place = _place(box_around(lines))
        markup = "".join(_alto_line(line, f"p{number}_l{next(line_numbers)}", guess) for line in lines)
        names = {"xlink:href": link, "xlink:title": region}
        blocks += _tag("TextBlock", "\n" + markup, {"ID": f"p{number}_b{index}", **place, **names})
    width, height = result.size or (None, None)
    page = {"ID": f"p{number}", "PHYSICAL_IMG_NR": number, "WIDTH": width, "HEIGHT": height}
    quality = {"QUALITY": "Missing", "QUALITY_DETAIL": result.message} if result.status == "error" else {}
    space = _tag("PrintSpace", blocks, _place((0, 0, width or 0, height or 0)))
    return _tag("Page", space, {**page, **quality})


def _alto_line(line: Line, name: str, guess: bool) -> str:
    words = "<SP/>".join(_alto_word(word, guess) for word in line.words)
    return _tag("TextLine", words, {"ID": name, **_place(line.box)}) + "\n"


def _alto_word(word: Word, guess: bool) -> str:
    # A Glyph holds one code point, so a letter's marks follow it with the same box.
    glyphs = "".join(
        _tag("Glyph", "", {"CONTENT": point, **_place(char.box), "GC": f"{char.confidence:.4f}"})
        for char in word.chars
        for point in reading(char, guess)
    )
    return _tag(
        "String",
        glyphs,
        {"CONTENT": reading(word, guess), **_place(word.box), "WC": f"{word.confidence:.4f}"},
    )
