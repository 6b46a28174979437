"""A reading is not `read` if a line was passed over, or an edge cut it."""

import json
from functools import partial
from math import prod

import cv2
import drawn
import numpy as np
import pytest
from command import run
from drawn import noisy
from PIL import Image

from glyphlearn.reading.cut_ink import PlacedText, cut_at_edges
from glyphlearn.results import REFUSED, Char

FULL = "the bill for the month of May was sent"
SMALL_PRINT = "all prices are subject to change without any notice"
BODY = [
    "seven happy wizards mix",
    "bitter coffee and read the",
    "morning paper in the sun",
    "while the dog is asleep",
]

sheet = partial(drawn.sheet, anchor="la")  # Lines are placed by their tops.


def page(*more):
    return sheet(900, 620, *((60, 40 + 70 * n, text, 42, 0) for n, text in enumerate(BODY)), *more)


def ink_box(grey):
    x, y, width, height = cv2.boundingRect((grey < 200).view(np.uint8))
    return x, y, x + width, y + height


def tight(text, size):
    left, top, right, bottom = ink_box(grey := sheet(1200, 200, (20, 20, text, size, 0)))
    return grey[top:bottom, left:right]


def in_boxes(model, grey, folder, *boxes, pattern=None, **options):
    regions = [{"name": str(n), "box": list(box)} for n, box in enumerate(boxes)]
    regions[-1] |= {"pattern": pattern} if pattern else {}
    (folder / "regions.json").write_text(json.dumps({"regions": regions}))
    return model.read(grey, regions=folder / "regions.json", **options)


def assert_refused(result):
    """It is refused, and its characters, words and lines tell the same story."""
    assert result.status in ("unknown", "ambiguous")
    assert REFUSED in result.text
    assert REFUSED not in result.guess
    assert result.confidence <= 0.1
    assert result.confidence == pytest.approx(prod(line.confidence for line in result.lines), abs=1e-3)
    for line in result.lines:
        assert line.text == " ".join("".join(char.text for char in word.chars) for word in line.words)
        assert (line.status == "read") == (REFUSED not in line.text)


def lenient(model, grey, **options):
    """Read at a threshold that the network's own doubts pass, and a cut does not."""
    return model.read(grey, min_confidence=0.11, **options)


@pytest.mark.parametrize("light", [False, True])
@pytest.mark.parametrize(
    ("size", "grey", "above"), [(42, 0, False), (42, 0, True), (20, 0, False), (42, 185, False)]
)
def test_a_short_second_line_is_read_or_prevents_read(starter, tmp_path, size, grey, above, light):
    image = sheet(
        900, 170, (20, 95 if above else 20, FULL, 42, 0), (20, 20 if above else 95, "not paid", size, grey)
    )
    image = ~image if light else image
    assert starter.read(image).guess.split("\n") == [FULL, "not paid"][:: -1 if above else 1]
    assert_refused(starter.read(image, layout="line"))
    assert_refused(in_boxes(starter, image, tmp_path, (0, 0, 900, 170)))
    assert starter.read(image, layout="line", min_confidence=0).status == "read"


def test_lines_of_digits_that_almost_touch_are_read(starter):
    image = sheet(260, 130, (30, 20, "20470825", 40, 0), (30, 52, "8624758", 40, 0))
    assert starter.read(image).guess == "20470825\n8624758"


def test_a_unit_and_the_remains_of_neighbours_are_not_lines(starter):
    display = sheet(300, 120, (10, 5, "4827", 70, 0), (220, 90, "kWh", 18, 0))
    for layout in None, "line":
        assert lenient(starter, display, layout=layout).text == "4827"
        assert lenient(starter, page()[82:194], layout=layout).text == BODY[1]


@pytest.mark.parametrize("light", [False, True])
@pytest.mark.parametrize(("size", "grey"), [(16, 0), (42, 190), (24, 200), (60, 215)])
def test_small_and_faint_lines_of_a_page_are_read(starter, size, grey, light):
    image = page((60, 400, "not paid in time", size, grey), (60, 520, BODY[0], 42, 0))
    assert starter.read(~image if light else image).guess.split("\n") == [*BODY, "not paid in time", BODY[0]]


def test_print_too_small_to_read_is_marked(starter):
    result = starter.read(page((60, 400, SMALL_PRINT, 7, 0)))
    assert len(result.lines) == 5
    assert_refused(result)


@pytest.mark.parametrize("blur", [0.1, 2])
def test_show_through_specks_and_rules_are_not_lines(starter, blur):
    back = cv2.GaussianBlur(sheet(900, 620, (60, 400, FULL, 42, 215))[:, ::-1], (0, 0), blur)
    image = np.minimum(page(), back)
    cv2.line(image, (60, 350), (800, 350), 190, 2)
    cv2.ellipse(image, (300, 540), (70, 25), 0, 0, 360, 210, -1)
    for x in range(450, 800, 12):
        cv2.circle(image, (x, 560), 2, 0, -1)
    assert starter.read(noisy(np.random.default_rng(0), image, 2)).guess.split("\n") == BODY


@pytest.mark.parametrize("size", [28, 60])
@pytest.mark.parametrize("text", ["38794", "1471", "HILL 205", "seven dozen", "-20.5"])
def test_a_crop_to_the_ink_is_read(starter, tmp_path, text, size):
    assert lenient(starter, tight(text, size), layout="line").status == "read"
    grey = sheet(500, 200, (60, 60, text, size, 0))
    assert in_boxes(starter, grey, tmp_path, ink_box(grey), min_confidence=0.11).status == "read"


@pytest.mark.parametrize("light", [False, True])
@pytest.mark.parametrize("size", [36, 80])
def test_an_image_that_cuts_its_characters_is_refused(starter, size, light):
    grey = ~tight("38695", size) if light else tight("38695", size)
    cut, half = round(0.17 * len(grey)), grey.shape[1] // 11
    for part in grey[cut:], grey[:-cut], grey[:, :-half], grey[:, half:], grey[:, : -8 * half // 5]:
        assert_refused(starter.read(part, layout="line"))


@pytest.mark.parametrize("light", [False, True])
@pytest.mark.parametrize("text", ["1234567", "-234.56"])
def test_a_region_that_ends_anywhere_inside_a_number_is_refused(starter, tmp_path, text, light):
    left, top, right, bottom = ink_box(grey := sheet(500, 200, (60, 60, text, 50, 0)))
    boxes = [(left - 9, top - 9, x, bottom + 9) for x in range(right - 70, right - 6, 7)]
    boxes += [(x, top - 9, right + 9, bottom + 9) for x in range(left + 7, left + 50, 7)]
    for box in *boxes, (left - 9, top + 6, right + 9, bottom + 9), (left - 9, top - 9, right + 9, bottom - 6):
        assert_refused(in_boxes(starter, ~grey if light else grey, tmp_path, box))


def test_a_label_a_frame_and_another_region_are_not_cut_off_text(starter, tmp_path):
    grey = sheet(700, 200, (20, 60, "Total   4827   kWh", 50, 0))
    left, top, right, bottom = np.add(ink_box(grey[:, 150:305]), (150, 0, 150, 0)).tolist()
    box, middle = (left - 8, top - 10, right + 8, bottom + 10), (left + right) // 2
    assert in_boxes(starter, grey, tmp_path, box, min_confidence=0.11).text == "4827"
    halves = (*box[:2], middle, box[3]), (middle, *box[1:])
    assert in_boxes(starter, grey, tmp_path, *halves, min_confidence=0.11).text == "48\n27"
    cv2.rectangle(grey, box[:2], box[2:], 0, 2)
    assert in_boxes(starter, grey, tmp_path, box, min_confidence=0.11).text == "4827"


def test_a_region_with_marks_is_not_blank(starter, tmp_path):
    grey = np.full((200, 500), 230, np.uint8)
    cv2.rectangle(grey, (50, 60), (450, 122), 60, 3)
    assert in_boxes(starter, grey, tmp_path, (50, 60, 450, 122), pattern=r"\d+").status == "blank"
    cv2.ellipse(grey, (250, 90), (120, 12), 0, 0, 360, 120, -1)
    assert in_boxes(starter, grey, tmp_path, (50, 60, 450, 122), pattern=r"\d+").status not in (
        "blank",
        "read",
    )


@pytest.mark.parametrize(("pattern", "status"), [(None, "read"), (r"\d*", "read"), (r"\d+", "mismatch")])
def test_a_box_may_be_empty_unless_its_pattern_asks_for_text(starter, tmp_path, pattern, status):
    grey, boxes = sheet(500, 200, (30, 20, "4827", 50, 0)), [(10, 10, 200, 90), (10, 110, 200, 190)]
    result = in_boxes(starter, grey, tmp_path, *boxes, pattern=pattern, min_confidence=0.11)
    assert (result.status, [line.status for line in result.lines]) == (status, ["read", "blank"])


def test_the_edge_of_a_page_cuts_its_lines_too(starter):
    grey = sheet(400, 300, (20, 20, "4827", 50, 0), (20, 100, "386958", 50, 0), (20, 180, "2047", 50, 0))
    left, top, right, bottom = ink_box(grey)
    assert lenient(starter, grey[top:bottom, left:right]).text == "4827\n386958\n2047"
    result = lenient(starter, grey[:, : right - 13])
    assert [line.status == "read" for line in result.lines] == [True, False, True]


@pytest.mark.parametrize("kind", ["alto", "hocr", "pdf", "tsv"])
def test_an_unread_line_can_be_exported(starter, tmp_path, kind):
    Image.fromarray(page((60, 400, SMALL_PRINT, 7, 0))).save(tmp_path / "a.png")
    run("read", "starter", tmp_path / "a.png", "--format", kind, "--output", tmp_path / "out")


@pytest.mark.parametrize(("letter", "stems", "cut"), [("\u0627", 6, 6), ("\u0627", 2, 0), ("l", 6, 0)])
def test_many_strokes_that_leave_the_image_show_a_cut_in_a_script_with_no_capitals(letter, stems, cut):
    """Eight letters, of which the first are tall."""
    grey, lefts = np.full((50, 300), 255, np.uint8), 40 + 30 * np.arange(8)
    for number, left in enumerate(lefts):
        grey[0 if number < stems else 12 : 30, left : left + 4] = 0
    chars = [Char(letter, letter, 1.0, (left, 0, left + 4, 30)) for left in lefts]
    text = PlacedText(chars, np.c_[lefts, lefts + 4], np.full(8, 15.0), 30.0, False)
    assert len(list(cut_at_edges(text, grey))) == cut
