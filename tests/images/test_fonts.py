import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from glyphlearn.datasets.sources import list_font
from glyphlearn.errors import SourceError
from glyphlearn.images.fonts import render_glyphs

# Each glyph is a box (left, bottom, right, top), in pixels at 48 per em.
BOXES = {
    "o": (2, 0, 22, 20),
    "O": (8, 0, 38, 34),
    "q": (2, -10, 22, 20),
    "é": (2, 0, 22, 30),
    "W": (-30, -40, 90, 80),
    "\u0307": (-14, 26, -10, 30),
    "\u200b": None,
    " ": None,
}


@pytest.fixture(scope="module")
def font(tmp_path_factory):
    glyphs = {".notdef": TTGlyphPen(None).glyph()}
    for char, box in BOXES.items():
        pen = TTGlyphPen(None)
        if box:
            left, bottom, right, top = (16 * edge for edge in box)
            pen.moveTo((left, bottom))
            for corner in [(left, top), (right, top), (right, bottom)]:
                pen.lineTo(corner)
            pen.closePath()
        glyphs[f"g{ord(char)}"] = pen.glyph()
    builder = FontBuilder(16 * 48)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(char): f"g{ord(char)}" for char in BOXES})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics({name: (16 * 24, glyph.xMin) for name, glyph in glyphs.items()})
    builder.setupHorizontalHeader(ascent=640, descent=-160)
    builder.setupPost()
    path = tmp_path_factory.mktemp("fonts") / "Boxes.ttf"
    builder.save(path)
    return path


def test_glyphs_are_whole_centred_and_on_one_baseline(font):
    glyphs = render_glyphs(font, "oOqW")
    baselines = set()
    for label, image in glyphs:
        left, bottom, right, top = BOXES[label]
        rows, columns = np.nonzero(image < 128)
        assert (np.ptp(columns) + 1, np.ptp(rows) + 1) == (right - left, top - bottom)
        assert abs(columns.mean() - (image.shape[1] - 1) / 2) <= 0.5
        assert (image[[0, -1]] == 255).all()
        assert (image[:, [0, -1]] == 255).all()
        baselines.add(rows.max() + bottom)
    assert len(baselines) == len({image.shape for _, image in glyphs}) == 1


def test_a_letter_is_drawn_alike_whatever_its_company(font):
    assert np.array_equal(render_glyphs(font, "o")[0][1], render_glyphs(font, "oOq")[0][1])


def test_labels_are_distinct_composed_characters(font):
    entries = list_font(font, "o o\ne\u0301éq\u0307q")
    assert [entry.label for entry in entries] == ["o", "é", "q\u0307", "q"]
    assert entries[0].name == "Boxes.ttf#o"
    assert not np.array_equal(entries[2].image, entries[3].image)


@pytest.mark.parametrize(
    ("chars", "message"),
    [("o字x", r"字 \(U\+5B57\), x "), ("o \u200b", r"U\+200B"), (" ", "no characters")],
)
def test_characters_that_cannot_be_drawn_are_named(font, chars, message):
    with pytest.raises(SourceError, match=rf"Boxes\.ttf: .*{message}"):
        render_glyphs(font, chars)


@pytest.mark.parametrize("length", [None, 0, 200])
def test_a_missing_or_damaged_font_is_named(font, tmp_path, length):
    if length is not None:
        (tmp_path / "bad.ttf").write_bytes(font.read_bytes()[:length])
    with pytest.raises(SourceError, match=r"bad\.ttf: (no such file|not a usable)"):
        render_glyphs(tmp_path / "bad.ttf", "o")
