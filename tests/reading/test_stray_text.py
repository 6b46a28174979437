"""Text outside a page's lines is read, or else marked, and what is not text gives nothing."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from glyphlearn.results import REFUSED

BODY = ["seven happy people buy bitter coffee", "and read the morning paper in the sun", "by the green door"]
SIZE = 640, 460


class Page:
    """Three lines of text, in a light or a bold face, with room below and beside them."""

    def __init__(self, weight):
        self.image, self.weight = Image.new("L", SIZE, 255), weight
        self.draw = ImageDraw.Draw(self.image)
        for row, text in enumerate(BODY):
            self.text(90, 60 + 40 * row, text)

    def text(self, x, y, text, size=26, anchor="ls", tone=0, draw=None):
        font = ImageFont.load_default(size)
        (draw or self.draw).text((x, y), text, tone, font, anchor, stroke_width=self.weight * size / 26)
        return self

    def turned(self, x, y, text, degrees, underline=False):
        alone = Image.new("L", SIZE, 255)
        self.text(320, 230, text, anchor="ms", draw=ImageDraw.Draw(alone))
        if underline:
            ImageDraw.Draw(alone).line((200, 230, 440, 230), 0, 2)
        alone = alone.rotate(degrees, Image.Resampling.BICUBIC, translate=(x - 320, y - 230), fillcolor=255)
        self.image.paste(0, mask=alone.point(lambda tone: 255 - tone))
        return self

    def picture(self):
        hatching = cv2.GaussianBlur(np.random.default_rng(0).random((170, 240)), (0, 0), 2) < 0.505
        self.image.paste(Image.fromarray(np.uint8(255) * ~hatching), (200, 230))
        return self.shape("rectangle", 200, 230, 440, 400)

    def pattern(self):
        ys, xs = np.mgrid[230:370, 80:480]
        self.image.paste(150, (80, 230), Image.fromarray(((xs + ys) % 9 < 2) | ((xs - ys) % 31 < 2)))
        return self

    def shape(self, name, *box):
        getattr(self.draw, name)(box, **{"fill" if name == "line" else "outline": 0}, width=3)
        return self

    def specks(self):
        for x, y, side in np.random.default_rng(0).integers((20, 190, 1), (620, 440, 9), (30, 3)).tolist():
            self.draw.ellipse((x, y, x + side, y + side), 0)
        return self

    def show_through(self):
        back = cv2.GaussianBlur(255 - np.roll(self.image, 200, axis=0)[:, ::-1], (0, 0), 1.3)
        self.image = Image.fromarray(np.minimum(self.image, 255 - 0.4 * back).astype(np.uint8))
        return self


def beyond_the_body(starter, make, weight):
    result = starter.read(make(Page(weight)).image)
    assert set(BODY) <= {line.text for line in result.lines}
    return result, [line for line in result.lines if line.text not in BODY]


READ = {
    "12": lambda page: page.picture().text(446, 320, "12"),
    "7": lambda page: page.shape("line", 600, 150, 600, 440).text(600, 300, "7"),
    "4": lambda page: page.text(540, 430, "4", 70),
    "4071.5": lambda page: page.text(300, 300, "4071.5").shape("rectangle", 262, 262, 412, 320),
    "Total": lambda page: page.text(200, 300, "Total").shape("line", 90, 301, 500, 301),
    "seen by the baker": lambda page: page.turned(45, 250, "seen by the baker", 90),
    "sent to the baker": lambda page: page.turned(600, 300, "sent to the baker", 270),
    "RECEIVED 1931": lambda page: page.turned(320, 320, "RECEIVED 1931", 25),
    "checked and found": lambda page: page.turned(320, 320, "checked and found", -30, underline=True),
    "the baker": lambda page: page.pattern().text(120, 300, "the baker"),
}
DOUBTFUL = {
    "north": lambda page: page.picture().text(204, 320, "north", anchor="rs"),
    "a word in the dark": lambda page: page.text(60, 320, "a word in the dark").picture(),
    "summer": lambda page: page.picture().text(250, 232, "summer"),
    "Paid in full": lambda page: page.text(149, 320, "Paid in full").shape("ellipse", 150, 220, 470, 400),
    "summer sale": lambda page: page.text(200, 307, "summer sale").shape("line", 90, 300, 500, 300),
    "signed": lambda page: page.text(200, 300, "signed").shape("line", 90, 303, 500, 303),
    "?": lambda page: page.text(590, 200, "?", 18),
    "v": lambda page: page.text(30, 110, "v", 16),
    "4": lambda page: page.text(320, 430, "4", 22, tone=175),
    "- - - - - - - -": lambda page: page.text(90, 180, "- - - - - - - -"),
    ". . .": lambda page: page.text(90, 180, ". . ."),
}
NOTHING = {
    "a picture": Page.picture,
    "a pattern": Page.pattern,
    "specks": Page.specks,
    "show-through": Page.show_through,
    "rules": lambda page: page.shape("line", 60, 20, 60, 440).shape("line", 250, 300, 350, 300),
    "frames": lambda page: page.shape("rectangle", 60, 20, 600, 170).shape("ellipse", 150, 220, 470, 400),
}
in_each_face = pytest.mark.parametrize("weight", [0, 0.5])


@in_each_face
@pytest.mark.parametrize("text", READ)
def test_text_beside_artwork_or_at_an_angle_is_read(starter, text, weight):
    _, lines = beyond_the_body(starter, READ[text], weight)
    assert [line.guess for line in lines] == [text]


@in_each_face
@pytest.mark.parametrize("text", DOUBTFUL)
def test_text_that_is_partly_hidden_or_very_short_is_right_or_else_marked(starter, text, weight):
    result, lines = beyond_the_body(starter, DOUBTFUL[text], weight)
    is_marked = result.status != "read" and any(REFUSED in line.text for line in lines)
    assert is_marked or [line.text for line in lines] == [text]


@in_each_face
@pytest.mark.parametrize("case", NOTHING)
def test_what_is_not_text_gives_nothing(starter, case, weight):
    result, lines = beyond_the_body(starter, NOTHING[case], weight)
    assert (result.status, lines) == ("read", [])


@pytest.mark.parametrize(("degrees", "direction"), [(90, -1), (270, 1)])
def test_a_note_along_the_margin_is_a_block_whose_words_keep_their_places(starter, degrees, direction):
    _, (note,) = beyond_the_body(starter, lambda page: page.turned(45, 250, "seen by the baker", degrees), 0)
    half = ImageFont.load_default(26).getlength(note.guess) / 2
    assert note.block == "block_2"
    ends = [(45, 250 - direction * half), (45, 250 + direction * half)]
    assert np.allclose([note.baseline[0], note.baseline[-1]], ends, atol=5)
    first, last = note.words[0].box, note.words[-1].box
    assert np.allclose([first[2 - direction], last[2 + direction]], np.array(ends)[:, 1], atol=7)
