"""Reading drawn pages: where their lines are said to be, and layouts that real books have."""

from dataclasses import fields
from itertools import groupby

import cv2
import numpy as np
import pytest
from drawn import sheet
from PIL import Image, ImageDraw, ImageFont
from rapidfuzz.distance import Levenshtein

from glyphlearn.constraints.constraint import Constraint
from glyphlearn.images.load import Picture
from glyphlearn.lines.decoder import Decoder
from glyphlearn.lines.recogniser import LineRecogniser
from glyphlearn.pretrained.detector import Detector
from glyphlearn.reading.transcriber import transcribe
from glyphlearn.segmentation.conventions import Conventions
from glyphlearn.segmentation.segment import segment

BODY = [
    "seven happy wizards mix bitter coffee",
    "and read the morning paper in the sun",
    "while the old dog is asleep by the door",
    "of a little house near the green hills",
    "where meters still count all the water",
]


def column(x, y=80, texts=BODY, size=28):
    return [(x, y + 40 * row, text, size) for row, text in enumerate(texts)]


def test_lines_have_ids_blocks_outlines_and_baselines(starter):
    lines = starter.read(sheet(1200, 320, *column(40), *column(640)), layout="page").lines
    assert [line.id for line in lines] == [f"line_{number}" for number in range(1, 11)]
    assert [line.block for line in lines] == ["block_1"] * 5 + ["block_2"] * 5
    for line, (x, y, _, _) in zip(lines, [*column(40), *column(640)], strict=True):
        assert np.allclose(line.baseline[0], (x, y), atol=4)
        assert np.allclose(line.baseline[-1], (line.box[2], y), atol=6)
        assert np.allclose([*np.min(line.outline, 0), *np.max(line.outline, 0)], line.box, atol=8)


def blocks_of(result):
    return [[line.guess for line in block] for _, block in groupby(result.lines, lambda line: line.block)]


@pytest.mark.parametrize("turn", [1, 2, 3])
def test_a_turned_page_is_read_and_its_places_are_turned_too(starter, turn):
    grey = sheet(620, 320, *column(40))
    upright, turned = starter.read(grey), starter.read(np.rot90(grey, turn))
    assert turned.guess.split("\n") == BODY

    def mask(result, left, top, right, bottom):
        marked = np.zeros(result.size[::-1], bool)
        marked[top:bottom, left:right] = True
        return marked

    for one, other in zip(upright.lines, turned.lines, strict=True):
        assert np.array_equal(
            np.rot90(mask(upright, *one.words[1].box), turn), mask(turned, *other.words[1].box)
        )
        direction = np.subtract(other.baseline[-1], other.baseline[0])
        assert np.allclose(direction / np.hypot(*direction), [(0, -1), (-1, 0), (0, 1)][turn - 1], atol=0.02)


@pytest.mark.parametrize("dot", [".", ". ", " "])
def test_leaders_and_wide_gaps_are_closed_up_and_words_keep_their_places(starter, dot):
    rows = {"The old mill": "7", "When people buy": "23", "The long winter": "118", "Every lazy dog": "145"}
    font, lines = ImageFont.load_default(28), []
    for row, (title, number) in enumerate(rows.items()):
        dots = dot * int((700 - font.getlength(title)) / font.getlength(dot))
        lines += [(40, 80 + 44 * row, f"{title} {dots}", 28), (770, 80 + 44 * row, number, 28)]
    result = starter.read(sheet(900, 320, *lines))
    assert result.guess.split("\n") == [f"{title} {number}" for title, number in rows.items()]
    assert all(line.words[-1].confidence > 0.9 for line in result.lines)
    assert np.allclose([line.words[-1].box[0] for line in result.lines], 772, atol=4)


def test_a_dropped_initial_begins_its_line(starter):
    texts = ["ere seven happy wizards mix", "bitter coffee and read the news", *BODY[2:]]
    lines = [(118, 80, texts[0], 28), (118, 120, texts[1], 28), *column(40, 160, texts[2:])]
    result = starter.read(sheet(640, 320, (34, 120, "H", 90), *lines))
    assert result.guess.split("\n") == ["H" + texts[0], *texts[1:]]
    assert np.allclose(result.lines[0].words[0].chars[0].box, (42, 56, 92, 120), atol=8)


def test_the_ornaments_of_an_initial_are_not_read(starter):
    image = Image.fromarray(
        sheet(760, 320, (56, 150, "B", 110), *column(170, 80, BODY[:3]), *column(40, 200, BODY[3:]))
    )
    ImageDraw.Draw(image).rectangle((40, 56, 150, 164), outline=0, width=3)
    for x, y in np.random.default_rng(0).integers((40, 56), (138, 152), (90, 2)).tolist():
        ImageDraw.Draw(image).arc((x, y, x + 12, y + 12), 0, 290, 0, 2)
    first, *rest = starter.read(image).lines
    assert [line.guess for line in rest] == BODY[1:]
    assert first.guess.endswith(BODY[0][1:])
    assert first.box[0] < 60


def test_curved_lines_are_straightened(starter):
    xs, ys = np.meshgrid(np.arange(620, dtype=np.float32), np.arange(360, dtype=np.float32))
    bent = cv2.remap(sheet(620, 360, *column(40, 100)), xs, ys + 22 * np.sin(xs / 130), 1, borderValue=255)
    result = starter.read(bent)
    assert Levenshtein.distance(result.guess, "\n".join(BODY)) <= 5
    level = segment(sheet(620, 360, *column(40, 100))).lines
    for one, other in zip(segment(bent).lines, level, strict=True):  # It bends by 37 pixels.
        assert len(one.crop().pixels) < len(other.crop().pixels) + 9
    x, y = np.transpose(result.lines[0].baseline)
    assert np.allclose(y, 100 - 22 * np.sin(x / 130), atol=8)


def test_verse_numbers_are_blocks_unless_the_taught_lines_end_in_them(starter):
    numbers = [(700, 120, "12", 28), (700, 200, "13", 28)]
    grey = sheet(800, 320, *column(40), *numbers)
    assert blocks_of(starter.read(grey)) == [BODY, ["12"], ["13"]]
    conventions = Conventions.of(["a first verse\nand its end 1", "another\nand its end 2"])
    assert conventions == Conventions(numbered=True)
    lines = segment(grey, conventions=conventions).lines
    assert [line.outline[:, 0].max() > 700 for line in lines] == [False, True, False, True, False]


@pytest.fixture(scope="module")
def detecting(starter, ppocr_folder):
    """Read with the starter, as if it had come with PP-OCRv6. Also return a list of the detector's calls."""
    detector, calls = Detector(ppocr_folder), []

    class Detecting(LineRecogniser):
        @property
        def detector(self):
            return lambda *arguments: calls.append(arguments) or detector(*arguments)

    model = LineRecogniser.starter()
    decoder = Decoder(Detecting(*(getattr(model, field.name) for field in fields(model))), Constraint(), None)
    return lambda grey: transcribe(decoder, "page", Picture(grey, grey.shape[::-1])), calls


def test_the_detector_is_asked_only_about_a_page_in_doubt(starter, detecting, monkeypatch):
    read, calls = detecting
    grey = sheet(640, 640, *column(40))
    assert read(grey).guess.split("\n") == BODY
    assert not calls
    # Layout analysis is kept from finding these sloping lines.
    monkeypatch.setattr("glyphlearn.segmentation.segment.find_slanted", lambda *_: ())
    turn = cv2.getRotationMatrix2D((320, 450), 25, 1)
    grey &= cv2.warpAffine(sheet(640, 640, *column(70, 440, BODY[:2])), turn, (640, 640), borderValue=255)
    assert BODY[0] not in starter.read(grey).guess.split("\n")[5:]
    result = read(grey)
    assert result.guess.split("\n") == BODY + BODY[:2]
    assert [line.id for line in result.lines] == [f"line_{number}" for number in range(1, 8)]


def test_a_page_that_reads_fairly_upside_down_is_still_turned(starter):
    texts = ["none of us was sure who owned the sun", "send no more pens and no more papers", *BODY[:3]]
    grey = sheet(720, 320, *((40, 60 + 45 * row, text, 30) for row, text in enumerate(texts)))
    assert starter.read(np.rot90(grey, 2)).guess == starter.read(grey).guess
