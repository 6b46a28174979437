"""An untaught glyph that is one stroke from a taught one is refused."""

import numpy as np
import pytest
from drawn import digits, noisy, sample
from PIL import Image, ImageDraw, ImageFilter

import glyphlearn
from glyphlearn.glyphs import second_view
from glyphlearn.glyphs.codes import cosines
from glyphlearn.glyphs.local_residual import FLOOR, peaks

SEGMENTS = {"0": "abcdef", "1": "bc", "2": "abged", "4": "fgbc", "5": "afgcd", "6": "afgcde", "8": "abcdefg"}
ENDS = {"a": (0, 1), "b": (1, 3), "c": (3, 5), "d": (4, 5), "e": (2, 4), "f": (0, 2), "g": (2, 3)}


def displayed(digit):
    def draw(rng):
        image = Image.new("L", (48, 64), 200)
        corners = np.array([(x, y) for y in (12, 32, 52) for x in (14, 34)]) + rng.normal(0, 1, 2)
        for segment in SEGMENTS[digit]:
            ImageDraw.Draw(image).line(corners[list(ENDS[segment])].ravel().tolist(), 50, 4)
        return noisy(rng, image.filter(ImageFilter.GaussianBlur(0.7)), 5)

    return draw


def statuses(model, makers):
    return [result.status for result in model.read_many(sample(makers, 10, seed=1)[0])]


def test_a_change_in_one_window_stands_out_and_the_same_change_spread_out_does_not():
    taught = np.full((8, 8), 2**32 - 1, np.uint64)  # eight windows of one word, each with 32 bits set
    local, spread = codes = taught[:2].copy()
    local[3] >>= 16
    spread >>= 2
    peak = (16 - 2) / (0 + FLOOR * 32 + 1)
    found = peaks(codes, taught, cosines(codes, taught), copies=4, windows=8)
    assert found == pytest.approx([peak, 0])


def test_one_example_a_label_is_enough_to_refuse_a_further_segment():
    taught = {digit: displayed(digit) for digit in "01245"}
    model = glyphlearn.teach(*sample(taught, 1, seed=0))
    assert set(statuses(model, taught)) == {"read"}
    assert "read" not in statuses(model, {digit: displayed(digit) for digit in "68"})


def test_the_starter_keeps_out_untaught_writing_that_the_codes_let_in(monkeypatch):
    def read_of_100(model, only):
        return sum(result.status == "read" for result in model.read_many(digits(20, skip=4, only=only)[0]))

    model = glyphlearn.teach(*digits(4, only="13579"))
    monkeypatch.setattr(second_view, "STRANGENESS_COST", 0)
    without = glyphlearn.teach(*digits(4, only="13579"))
    kept, let_in = read_of_100(without, "13579"), read_of_100(without, "02468")
    monkeypatch.undo()
    assert read_of_100(model, "13579") >= 0.95 * kept
    assert read_of_100(model, "02468") <= let_in / 2
