"""Overlays are legible in any script, and show where lines were found."""

from dataclasses import replace

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from made_results import SIZE, line_of, result_of
from PIL import Image

from glyphlearn.export import lettering
from glyphlearn.export.overlay import LINE, draw_overlay, with_overlays

WHITE = np.full(SIZE[::-1], 255, np.uint8)


def font_with(path, points):
    """Write a font that draws these code points as a solid square, and any other as a bar."""

    def block(height):
        pen = TTGlyphPen(None)
        pen.moveTo((0, 0))
        for corner in (0, height), (800, height), (800, 0):
            pen.lineTo(corner)
        pen.closePath()
        return pen.glyph()

    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "square"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, points), "square"))
    builder.setupGlyf({".notdef": block(100), "square": block(800)})
    builder.setupHorizontalMetrics(dict.fromkeys([".notdef", "square"], (800, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Squares", "styleName": "Regular"})
    builder.setupPost()
    builder.save(path)


@pytest.fixture
def fonts(tmp_path, monkeypatch):
    """An empty folder that stands for all of the system's fonts."""
    monkeypatch.setattr(lettering, "_font_folders", lambda: [tmp_path])
    caches = lettering._font_files, lettering._font_with, lettering._drawn, lettering._warn_once
    for each in caches:
        each.cache_clear()
    yield tmp_path
    for each in caches:
        each.cache_clear()


def is_square(text):
    ink = lettering.lettering(text, 40)
    return np.array_equal(ink.crop(ink.getbbox()), np.full((32, 32), 255))


def test_each_character_gets_a_font_that_has_it(fonts, caplog):
    (fonts / "a-damaged.ttf").write_bytes(b"no font")
    font_with(fonts / "b.ttf", "क")
    font_with(fonts / "c.ttf", "字")
    assert is_square("क")
    assert is_square("字")
    assert lettering.lettering("क字", 40).width == 64
    assert not caplog.text


def test_private_code_points_are_drawn_only_in_a_medievalists_font(fonts):
    font_with(fonts / "icons.ttf", "\ue8bf\uf158")
    font_with(fonts / "medieval.ttf", "\uf158" + lettering.MEDIEVAL)
    assert (is_square("\ue8bf"), is_square("\uf158")) == (False, True)


def test_what_no_font_has_is_spelt_out_with_one_warning(fonts, caplog):
    font_with(fonts / "b.ttf", "字")
    texts = "क", "ख", "कि", "\ue8bf", "\uf158", "a"
    assert len({lettering.lettering(text, 30).tobytes() for text in texts}) == len(texts)
    assert list(map(lettering._romanised, ["क", "कि", "क्", "कं", "७", "\ue8bf"])) == [
        "ka",
        "ki",
        "k",
        "kam",
        "7",
        None,
    ]
    assert caplog.text.count("Devanagari") == 1


def test_an_outline_is_drawn_in_place_of_the_box():
    line = replace(line_of("ab", 50), outline=((10, 10), (300, 300), (10, 300)))
    drawn = (np.array(draw_overlay(WHITE, result_of(line))) == LINE).all(axis=2)
    assert drawn[400, 400]  # The overlay is enlarged twice.
    assert not drawn[:, 700:].any()


def test_each_overlay_shows_its_own_page(tmp_path):
    first, *rest = (Image.new("L", SIZE, 50 * number) for number in range(5))
    first.save(path := tmp_path / "a.tif", save_all=True, append_images=rest)
    list(with_overlays([result_of(file=str(path), page=page) for page in (2, 3, 5, 1)], tmp_path))
    for page in 1, 2, 3, 5:
        with Image.open(tmp_path / f"a-page-{page}.overlay.jpg") as overlay:
            assert overlay.getpixel((99, 99)) == (50 * (page - 1),) * 3


def test_a_fax_is_shown_with_square_pixels(tmp_path):
    Image.fromarray(WHITE).save(path := tmp_path / "fax.tif", dpi=(200, 100))
    list(with_overlays([result_of(line_of("ab", 50), file=str(path))], tmp_path))
    with Image.open(tmp_path / "fax.overlay.jpg") as overlay:
        assert overlay.size == (2 * 601, 2 * 403)
        rows = np.flatnonzero((np.array(overlay.convert("L"))[:, :601] < 200).any(axis=1))
    assert (rows[0] + rows[-1]) / 2 == pytest.approx(2 * 65, abs=1)
