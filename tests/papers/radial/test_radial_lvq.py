"""The radial paper: its code, its variations and clean-up, and the quantisers."""

import numpy as np
import pytest
from paper_inputs import column, letters
from scipy import ndimage
from sklearn.datasets import load_digits

from glyphlearn.images.morphology import clean, median
from glyphlearn.images.variations import drop_ink, flip_pixels, vary
from glyphlearn.learners import (
    LVQ,
    MLVQ,
    TLVQ,
    RadialGrid,
    SOMClassifier,
)
from glyphlearn.papers.radial import lvq
from glyphlearn.papers.radial.code import radial_codes

ROWS, CLASSES = load_digits(return_X_y=True)


def test_a_radial_code_by_hand():
    ink = np.zeros((3, 9, 9), bool)
    ink[0, 4, [0, 3, 5, 8]] = ink[0, [3, 5], 4] = ink[1, 2, 2] = True
    codes, grids = radial_codes(ink, sectors=4, rings=2)
    assert codes.tolist() == [[1, 1, 1, 0, 1, 1, 1, 0], [1] + [0] * 7, [0] * 8]
    np.testing.assert_allclose(grids[0], [4, 4, 4])


def test_a_radial_code_ignores_place_polarity_and_nearly_size():
    glyph = letters("R")
    code = RadialGrid().fit_transform(glyph)
    np.testing.assert_array_equal(
        RadialGrid().fit_transform(255 - np.pad(glyph, [(0, 0), (9, 2), (0, 5)])), code
    )
    assert np.corrcoef(RadialGrid().fit_transform(glyph.repeat(3, 1).repeat(3, 2)), code)[0, 1] > 0.9
    turned = RadialGrid().fit_transform(np.rot90(glyph, -1, (1, 2)))
    np.testing.assert_array_equal(turned.reshape(12, 5), np.roll(code.reshape(12, 5), 3, axis=0))


def test_variations_stretch_within_their_range_and_clip_nothing():
    varied = vary(np.full((1, 31, 31), 255, np.uint8), 200, np.random.default_rng(0))
    areas = varied.sum(axis=(1, 2)) / 255 / 31**2
    assert 0.98 < areas.min() < 1.3 < 3.4 < areas.max() < 4.02
    assert varied[:, [0, -1]].max() < 128


def test_noise_takes_its_share():
    ink, rng = np.tile([True, False], (1, 100, 100)), np.random.default_rng(0)
    dropped = drop_ink(ink, 0.1, rng)
    assert dropped[ink].mean() == pytest.approx(0.9, abs=0.01)
    assert not dropped[~ink].any()
    assert (flip_pixels(ink, 0.1, rng) != ink).mean() == pytest.approx(0.1, abs=0.01)


def test_cleaning_drops_dots_and_closes_breaks_without_thickening():
    bar = np.zeros((2, 12, 20), bool)
    bar[:, 6:9, 2:18] = True
    spoilt = bar.copy()
    spoilt[0, 6:9, 9], spoilt[0, 1, 1], spoilt[1, 11, 0] = False, True, True
    assert (clean(spoilt) != bar).sum() <= 4
    assert [ndimage.label(image)[1] for image in clean(spoilt)] == [1, 1]


def test_the_median_filter_keeps_images_apart():
    images = np.random.default_rng(0).integers(256, size=(3, 20, 24), dtype=np.uint8)
    np.testing.assert_array_equal(median(images), ndimage.median_filter(images, (1, 3, 3), mode="nearest"))


@pytest.mark.parametrize(
    ("rule", "sample", "expected"),
    [
        ("lvq1", 1, [0.1, 4]),
        ("lvq1", 3, [0, 4.1]),
        ("glvq", 2, [0.1, 4.1]),
        ("thermal", 1, [0, 4]),
        ("thermal", 3, [0.3 / np.e, 4 + 0.1 / np.e]),
    ],
)
def test_one_step_of_each_rule_by_hand(rule, sample, expected):
    prototypes, zero = column(0, 4), np.zeros(1, np.int64)
    lvq._adapt(prototypes, np.arange(2), column(sample), zero, zero, np.ones(1), lvq.RULES[rule], 0.1, 8.0)
    np.testing.assert_allclose(prototypes[:, 0], expected, rtol=1e-6)


@pytest.mark.parametrize("kind", [MLVQ, TLVQ])
def test_more_layers_get_more_samples_right(kind):
    samples, classes = ROWS[:400, 16:28], CLASSES[:400]
    fits = [kind(most, n_steps=10_000).fit(samples, classes) for most in (1, 50)]
    assert fits[0].n_layers_ == 1 < fits[1].n_layers_
    assert fits[1].score(samples, classes) > fits[0].score(samples, classes)


def test_a_layer_answers_only_within_its_radius():
    first = lvq.PrototypeLayer(column(0, 10), np.array([0, 1]), np.array([4, 4], np.float32))
    cascade = lvq.Cascade([first, *lvq.Cascade.single(column(5), np.array([2]), 3).layers], 3)
    assert cascade.distances(column(1.9, 2, 8.1, 30)).argmin(axis=1).tolist() == [0, 2, 1, 2]


@pytest.mark.parametrize(
    "learner", [SOMClassifier((14, 14)), LVQ(), LVQ(rule="glvq"), MLVQ(), TLVQ()], ids=repr
)
def test_radial_codes_of_distorted_letters_are_learnt(learner):
    rng, exemplars = np.random.default_rng(0), letters("ACEHKPTUX4")
    taught, new = (RadialGrid().fit_transform(vary(exemplars, 100, rng)) for _ in range(2))
    assert learner.fit(taught, np.arange(1000) // 100).score(new, np.arange(1000) // 100) > 0.97
