"""Reading drawn pages: where their lines are said to be, and layouts that real books have."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import glyphlearn

BODY = [
    "seven happy wizards mix bitter coffee",
    "and read the morning paper in the sun",
    "while the old dog is asleep by the door",
    "of a little house near the green hills",
    "where meters still count all the water",
]


@pytest.fixture(scope="module")
def starter():
    return glyphlearn.load("starter")


def sheet(width, height, *lines):
    """Draw lines, each given as its left end, its baseline, its text and its size."""
    image = Image.new("L", (width, height), 255)
    for x, y, text, size in lines:
        ImageDraw.Draw(image).text((x, y), text, 0, ImageFont.load_default(size), anchor="ls")
    return np.array(image)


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
