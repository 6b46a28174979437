"""One flawed place refuses the whole image."""

from functools import partial

import numpy as np
import pytest
from drawn import digits, noisy, sample
from PIL import Image, ImageDraw

import glyphlearn
from glyphlearn.export.overlay import draw_overlay

FLAWS = {  # each one's middle, and how it is drawn
    "missing": ((40, 40), lambda draw: draw.rectangle((28, 28, 52, 52), (60, 130, 80))),
    "extra": ((100, 40), lambda draw: draw.ellipse((93, 33, 107, 47), (210, 210, 210))),
    "scratch": ((100, 122), lambda draw: draw.line((80, 116, 120, 128), (170, 200, 170), 1)),
    "stain": ((40, 80), lambda draw: draw.ellipse((31, 72, 49, 88), (70, 85, 40))),
}


def board(rng, flaw=None, chip=(75, 65, 125, 95), stray=4):
    """A board with four screws and a chip, under a camera that moves by `stray` pixels, in changing light."""
    image = Image.new("RGB", (200, 160), (60, 130, 80))
    draw = ImageDraw.Draw(image)
    for x, y in (40, 40), (160, 40), (40, 120), (160, 120):
        draw.ellipse((x - 9, y - 9, x + 9, y + 9), (200, 200, 190), (30, 30, 30))
    draw.rectangle(chip, (25, 25, 25))
    if flaw:
        FLAWS[flaw][1](draw)
    angle, *shift = rng.uniform(-stray, stray, 3)
    image = image.rotate(angle / 4, Image.Resampling.BICUBIC, translate=shift, fillcolor=(60, 130, 80))
    light = 1 + stray / 30 * (rng.uniform(-1, 1) + rng.uniform(-1, 1) * np.linspace(-1, 1, 200)[:, None])
    return noisy(rng, np.array(image) * light, 3)


@pytest.fixture(scope="module")
def inspector():
    return glyphlearn.teach(*sample({"good": board}, 8, seed=0))


def test_good_boards_pass_and_no_error_is_expected_of_one_label(inspector):
    assert inspector.test(*sample({"good": board}, 12, seed=1)).trade_off().read >= 0.8
    assert inspector.summary.error is None
    assert "flaws" in inspector.summary.looks_at


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_is_refused_and_drawn_in_its_place(inspector, flaw):
    for image in sample({"bad": partial(board, flaw=flaw)}, 3, seed=2)[0]:
        result = inspector.read(image)
        assert result.status == "unknown"
        drawn = np.array(draw_overlay(image, result))[:160]
        y, x = np.nonzero((drawn == (215, 25, 28)).all(axis=2))
        assert np.allclose((x.mean(), y.mean()), FLAWS[flaw][0], atol=12)


def test_frames_of_a_fixed_camera_are_enough_and_survive_saving(tmp_path):
    glyphlearn.teach(*sample({"good": partial(board, stray=0)}, 4, seed=0)).save(tmp_path / "m.glyph")
    model, rng = glyphlearn.load(tmp_path / "m.glyph"), np.random.default_rng(1)
    assert [model.read(board(rng, stray=1)).status for _ in range(4)] == ["read"] * 4
    assert {model.read(board(rng, flaw, stray=1)).status for flaw in FLAWS} == {"unknown"}


def test_each_of_several_labels_is_held_to_its_own_examples():
    makers = {"wide": board, "tall": partial(board, chip=(88, 55, 112, 105))}
    model = glyphlearn.teach(*sample(makers, 6, seed=0))
    assert model.test(*sample(makers, 5, seed=1)).trade_off().read >= 0.8
    flawed = sample({name: partial(make, flaw="missing") for name, make in makers.items()}, 2, seed=2)[0]
    assert {result.status for result in model.read_many(flawed)} == {"unknown"}


@pytest.mark.parametrize("only", ["3", "358"])
def test_handwriting_is_not_inspected_however_large(only):
    images, labels = digits(4, only=only)
    large = [Image.fromarray(image).resize((96, 96)) for image in images]
    assert glyphlearn.teach(large, labels).read(large[0]).departure is None
