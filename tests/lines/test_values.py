"""Displays and codes: what was not taught is refused, and nothing is dropped in silence."""

import numpy as np
import pytest
from drawn import grating, typeset
from PIL import Image, ImageDraw, ImageFilter

import glyphlearn
from glyphlearn.lines import fitting, head_training
from glyphlearn.lines.geometry import find_geometry
from glyphlearn.lines.normalise import MARGIN, Normalisation, normalise
from glyphlearn.lines.synthetic_marks import with_point

LIT = "abcdef bc abdeg abcdg bcfg acdfg acdefg abc abcdefg abcdfg g adefg eg"
SEGMENTS = dict(zip("0123456789-Er", LIT.split(), strict=True)) | {" ": ""}
BARS = {"a": (5, 0, 25, 5), "b": (25, 4, 30, 27), "c": (25, 31, 30, 54), "d": (5, 53, 25, 58)}
BARS |= {"e": (0, 31, 5, 54), "f": (0, 4, 5, 27), "g": (5, 27, 25, 32)}


def display(text, unlit=190):
    """Dark seven-segment digits. A point or a colon takes no room."""
    image = Image.new("L", (44 * sum(c not in ".:" for c in text) + 30, 86), 190)
    draw, left = ImageDraw.Draw(image), 20
    for character in text:
        for top in {".": [66], ":": [28, 54]}.get(character, ()):
            draw.rectangle((left - 10, top, left - 5, top + 6), 40)
        if character in SEGMENTS:
            for name, bar in BARS.items():
                draw.rectangle(
                    np.add(bar, (left, 14) * 2).tolist(), 40 if name in SEGMENTS[character] else unlit
                )
            left += 44
    return image.filter(ImageFilter.GaussianBlur(0.8))


@pytest.fixture(scope="module")
def meter():
    rng = np.random.default_rng(0)
    texts = [str(rng.integers(10 ** rng.integers(1, 7))) for _ in range(40)]
    return glyphlearn.teach(list(map(display, texts)), texts, layout="line")


def test_values_are_read(meter):
    assert meter.summary.looks_at == "values, by the built-in network"
    texts = ["90817", "23456", "7", "1100", "10", "77", "700"]
    assert [result.text for result in meter.read_many(map(display, texts))] == texts


@pytest.mark.parametrize("text", ["123.45", "12:30", "Err", "-75", "4E2"])
def test_an_untaught_mark_is_refused_not_dropped(meter, text):
    result = meter.read(display(text))
    assert result.status != "read"
    assert "\ufffd" in result.text


@pytest.mark.parametrize("text", ["    7", "   42", " 2760", "    1"])
def test_unlit_segments_are_not_ink(meter, text):
    assert meter.read(display(text, unlit=175)).text == text.strip()


def test_unlit_segments_are_not_ink_to_the_pretrained_network(ppocr_folder, monkeypatch):
    monkeypatch.setattr(head_training, "BUDGET", 20_000)
    monkeypatch.setattr(fitting, "VOTES", {0.5: 0})
    texts = [str(number) for number in np.random.default_rng(0).integers(10**5, size=20)]
    model = glyphlearn.teach(list(map(display, texts)), texts, layout="line", pretrained=ppocr_folder)
    assert [model.read(display(text, unlit=175)).text for text in ("   42", " 2760")] == ["42", "2760"]


def test_every_untaught_character_of_a_code_is_marked():
    texts = [f"{number:06}" for number in np.random.default_rng(0).integers(10**6, size=30)]
    model = glyphlearn.teach(list(map(typeset, texts)), texts, layout="line")
    assert model.read(typeset("407512")).text == "407512"
    for result in model.read_many(typeset(f"407{strange}512") for strange in "#@%*?&<>$^+=.:-Er'°"):
        assert "\ufffd" in result.text, result.guess


def test_pictures_that_are_not_such_text_are_refused(meter):
    rng = np.random.default_rng(0)
    turned = [
        display(text).rotate(angle, expand=True) for text in ("3471", "7243", "94") for angle in (90, 180)
    ]
    patterns = [grating(rng, angle, frequency) for angle in (0, 0.7, 1.6) for frequency in (0.15, 0.4)]
    blots = [
        np.array(Image.fromarray(rng.integers(0, 256, (5, 9), np.uint8)).resize((180, 100), 3))
        for _ in range(12)
    ]
    assert "read" not in [result.status for result in meter.read_many(turned + patterns + blots)]


@pytest.mark.parametrize("text", ["20.96", "586.2", "8.8", "90.05"])
def test_a_point_at_the_top_shows_that_a_number_is_upside_down(meter, text):
    assert meter.read(display(text).rotate(180)).status != "read"


@pytest.mark.parametrize("light", [False, True])
def test_a_point_is_drawn_at_the_foot_of_the_gap_in_the_image_itself(light):
    grey = ~np.array(display("2096")) if light else np.array(display("2096"))
    line = normalise(find_geometry(grey), Normalisation(2.6, 2.75, light))
    spans = MARGIN + np.array([(64, 94), (108, 138)]) / line.across
    change = with_point(grey, light, line, spans, np.random.default_rng(0)).astype(int) - grey
    ys, xs = np.nonzero(change)
    assert (change[ys, xs] > 0).all() if light else (change[ys, xs] < 0).all()
    assert (xs.mean(), ys.mean()) == pytest.approx((101, 70), abs=6)
