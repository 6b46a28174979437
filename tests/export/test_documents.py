"""PDF in, and hOCR, ALTO, PDF and overlays out."""

import io
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_results import SIZE, line_of, result_of, written
from PIL import Image

from glyphlearn.datasets.page_xml import read_page_xml
from glyphlearn.errors import ImageError
from glyphlearn.export.overlay import DOUBT, draw_overlay, with_overlays
from glyphlearn.export.shown import printable
from glyphlearn.export.writers import FORMATS, export
from glyphlearn.images import load
from glyphlearn.images.load import load_pages, page_count
from glyphlearn.results import REFUSED, Result


@pytest.fixture(params=["pdf", "tif"])
def book(request, tmp_path):
    """Five pages, each of its own tone."""
    first, *rest = (Image.new("L", SIZE, 40 * index) for index in range(5))
    first.save(path := tmp_path / f"book.{request.param}", save_all=True, append_images=rest, resolution=150)
    return path


def test_pages_are_counted_and_chosen(book):
    assert page_count(book) == 5
    with ThreadPoolExecutor(3) as pool:
        parts = pool.map(lambda start: list(load_pages(book, pages=range(start, start + 2))), (0, 2, 4, 6))
    pictures = [picture for part in parts for picture in part]
    assert [(picture.size, picture.pixels[9, 9]) for picture in pictures] == [
        (SIZE, 40 * i) for i in range(5)
    ]


def test_a_pdf_without_a_scan_is_drawn_at_300_dpi_within_the_limits(tmp_path, monkeypatch):
    (path := tmp_path / "a.pdf").write_bytes(written("pdf", [result_of()] * 2))
    assert next(load_pages(path)).size == SIZE
    monkeypatch.setattr(load, "MAX_PIXELS", 10_000)
    assert 9000 < next(load_pages(path)).pixels.size <= 10_000
    monkeypatch.setattr(load, "MAX_PAGES", 1)
    with pytest.raises(ImageError, match="split the file"):
        page_count(path)


def test_an_unreadable_pdf_says_what_to_do(tmp_path, monkeypatch):
    path, whole = tmp_path / "a.pdf", written("pdf", [])
    lock = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O (%b) /U (%b) >> /Root" % (b"o" * 32, b"u" * 32)
    for data, message in (
        (whole[:40], "damaged"),
        (b"<html>", "not a PDF"),
        (whole.replace(b"/Root", lock), "password"),
    ):
        path.write_bytes(data)
        with pytest.raises(ImageError, match=rf"a\.pdf: .*{message}"):
            next(load_pages(path))
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(ImageError, match=r"install ..\[pdf\]"):
        page_count(path)


def test_a_pdf_has_its_text_over_its_image(book):
    texts = ['<a> & "b" (c\\', "żółć 字 \U0001d504", "שלום עולם"]
    lines = [line_of(text, 50 + 60 * row, backward=row == 2) for row, text in enumerate(texts)]
    results = [result_of(*lines, file=str(book), page=3), Result("error"), Result("blank", file=str(book))]
    document = pypdfium2.PdfDocument(written("pdf", results))
    assert len(document) == 2
    page = document[0]
    assert page.render().to_pil().convert("L").getextrema() == (80, 80)
    found = page.get_textpage()
    assert found.get_text_range().splitlines() == texts
    left, top, right, bottom = np.array(lines[1].words[0].box) * 72 / 150
    assert (
        found.get_text_bounded(left, page.get_height() - bottom, right, page.get_height() - top).strip()
        == "żółć"
    )


@settings(derandomize=True, deadline=None)
@given(st.text("a<>&\"'\\;-]\0\x0b\n\udce9\uffff字", min_size=1))
def test_any_text_stays_text(text):
    line = line_of(text, 10)
    line.region = text
    results = [result_of(line, file=text), Result("error", file=text, message=text), Result("blank")]
    hocr = ElementTree.fromstring(written("hocr", results).encode())
    assert len(hocr.findall(".//*[@class='ocr_page']")) == 3
    assert "".join(hocr.find(".//*[@class='ocr_line']").itertext()) == printable(text)
    alto = ElementTree.fromstring(written("alto", results).encode())
    assert len(alto.findall(".//{*}Page")) == 3
    assert alto.find(".//{*}String").get("CONTENT") == printable(text)


@pytest.mark.parametrize(("guess", "texts"), [(False, [f"a{REFUSED} b"]), (True, ["a? b", "wrong"])])
def test_alto_can_be_read_back_and_shows_doubt_unless_guessing(tmp_path, guess, texts):
    wrong = line_of("wrong", 90)
    wrong.text = None
    (path := tmp_path / "a.xml").write_bytes(
        written("alto", [result_of(line_of("a? b", 10), wrong)], guess).encode()
    )
    assert [line.text for line in read_page_xml(path)[0].lines] == texts


@pytest.mark.parametrize(
    "form", [name for name, row in FORMATS.items() if not (row.is_binary or row.one_page)]
)
def test_each_page_is_flushed_before_the_next_is_read(form):
    def results():
        for number in range(3):
            assert number == 0 or f"word{number - 1}".encode() in re.sub(
                b"<span[^>]*>|</span>", b"", data.getvalue()
            )
            yield Result("read", f"word{number}", lines=[line_of(f"word{number}", 10)], size=SIZE)

    with io.TextIOWrapper(data := io.BytesIO(), "utf-8") as out:
        assert export(results(), out, form) == {"read"}


def test_an_overlay_of_a_file_with_a_long_name_is_saved(tmp_path):
    Image.new("L", SIZE).save(path := tmp_path / ("a" * 250 + ".png"))
    list(with_overlays([result_of(file=str(path))] * 2, tmp_path / "out"))
    assert len(list(tmp_path.glob("out/*.overlay.jpg"))) == 2


def test_an_overlay_marks_refused_characters():
    pixels = np.full(SIZE[::-1], 255, np.uint8)
    for text, marked in ("ab", False), ("a?", True):
        overlay = np.array(draw_overlay(pixels, result_of(line_of(text, 50))))
        assert (overlay == DOUBT).all(axis=2).any() == marked
    assert draw_overlay(pixels, Result("blank")).size == (1202, 403)
