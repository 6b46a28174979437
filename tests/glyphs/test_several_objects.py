"""Several objects are ambiguous, but one glyph in pieces is not."""

from functools import partial

import numpy as np
from drawn import digits, sample, shape
from PIL import Image, ImageDraw, ImageFont

import glyphlearn


def printed(rng, text):
    image = Image.new("L", (56, 56), 255)
    font = ImageFont.load_default(int(rng.integers(38, 44)))
    ImageDraw.Draw(image).text(tuple(rng.normal(28, 1.5, 2)), text, 0, font, anchor="mm")
    return np.array(image.rotate(rng.normal(0, 3), Image.Resampling.BICUBIC, fillcolor=255))


def test_two_parts_in_one_picture_are_ambiguous():
    def part(rng, name):
        return shape(rng, name, 16, angle=rng.uniform(0, 7), side=140, stray=35)

    rng = np.random.default_rng(1)
    model = glyphlearn.teach(
        *sample({name: partial(part, name=name) for name in ("disc", "ell", "tee")}, 4, 0)
    )
    for names in ("disc", "ell"), ("ell", "tee"), ("tee", "tee"), ("disc", "triangle"):
        for stack in np.hstack, np.vstack:
            result = model.read(stack([part(rng, name) for name in names]))
            assert (result.status, result.text) == ("ambiguous", None)
            assert result.confidence <= 0.5


def test_two_digits_are_ambiguous(model):
    images = digits(3, skip=5)[0]
    pairs = [np.hstack(pair) for pair in zip(images, np.roll(images, 7, axis=0), strict=True)]
    statuses = [result.status for result in model.read_many(pairs)]
    assert "read" not in statuses
    assert statuses.count("ambiguous") >= 0.8 * len(pairs)


def test_glyphs_in_pieces_are_read_though_their_pieces_are_taught_too():
    makers = {text: partial(printed, text=text) for text in 'i%=:"-o/7'}
    model = glyphlearn.teach(*sample(makers, 3, seed=0))
    assert model.test(*sample(makers, 4, seed=1)).trade_off().read >= 0.9


def test_broken_strokes_and_dots_are_one_glyph():
    makers = {text: partial(printed, text=text) for text in "0147H"}
    images, labels = sample(makers, 4, seed=1)
    broken = np.array(images)
    broken[:, 27:29] = 255
    results = glyphlearn.teach(*sample(makers, 3, seed=0)).read_many(broken)
    assert "ambiguous" not in {result.status for result in results}

    holes = (np.indices((56, 56)) % 4 > 1).any(axis=0)
    taught, taught_labels = sample(makers, 4, seed=0)
    model = glyphlearn.teach(np.where(holes, 255, taught).astype(np.uint8), taught_labels)
    assert model.test(np.where(holes, 255, images).astype(np.uint8), labels).trade_off().read >= 0.8
