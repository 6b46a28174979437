from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

import glyphlearn
from glyphlearn.glyphs.deformable import ink_points, match
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch


def stroke(points, side=40, ink=255):
    image = Image.new("L", (side, side), 255 - ink)
    ImageDraw.Draw(image).line(np.ravel(points).tolist(), ink, 2)
    return np.array(image)


def test_a_bent_glyph_fits_better_than_one_with_a_stroke_more():
    ell, bent, cup = ink_points(
        np.array(
            [
                stroke([(10, 8), (10, 30), (30, 30)]),
                stroke([(13, 9), (11, 20), (8, 31), (29, 27)]),
                stroke([(10, 8), (10, 30), (30, 30), (30, 16)]),
            ]
        )
    )
    same, near, other = match(np.array([ell, bent, cup]), ell[None])
    assert same == pytest.approx(0, abs=0.03)
    assert same > near > other


def test_one_example_of_each_scribble_goes_further_with_bending(tmp_path):
    rng = np.random.default_rng(0)
    scribbles = rng.uniform(10, 54, (20, 5, 2))
    images = [stroke(points + rng.normal(0, 4, (5, 2)), 64, 0) for points in scribbles for _ in range(8)]
    model = glyphlearn.teach([stroke(points, 64, 0) for points in scribbles], range(20))
    assert "bent to fit" in model.summary.looks_at

    ensemble, maps = model._recogniser.classifier, ForegroundMaps(ImageBatch.of_grey(images))
    truth = np.repeat([model.labels.index(str(number)) for number in range(20)], 8)
    bending, stiff = (
        np.sum(each.score(maps).scores.argmax(axis=1) != truth)
        for each in (ensemble, replace(ensemble, matcher=None))
    )
    assert bending < stiff

    model.save(tmp_path / "m.glyph")
    loaded = glyphlearn.load(tmp_path / "m.glyph")
    assert [loaded.read(image).confidence for image in images[::4]] == [
        result.confidence for result in model.read_many(images)
    ][::4]
