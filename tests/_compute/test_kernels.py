"""Each kernel against a plain reference or a case worked by hand."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from glyphlearn._compute.logistic import fit_weights, softmax
from glyphlearn._compute.threads import parallel_map
from glyphlearn.glyphs import codes, perceptron
from glyphlearn.glyphs.descriptors import Descriptors, Design
from glyphlearn.glyphs.edges import THRESHOLD, edge_symbols
from glyphlearn.glyphs.ridge import RIDGE, Ridge, predict
from glyphlearn.images import warp
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.load import Picture

quick = settings(max_examples=20, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32)


def bits(words):
    return np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little")


def random_codes(rng, count, words=16):
    return rng.integers(0, 2**64, (count, words), np.uint64)


def scene_of(*images):
    return ForegroundMaps(
        ImageBatch.of([Picture(np.uint8(image), np.shape(image)[1::-1]) for image in images])
    )


@quick
@given(seeds, st.integers(1, 70), st.integers(1, 70))
def test_cosines(seed, count, others):
    rng = np.random.default_rng(seed)
    a, b = random_codes(rng, count), random_codes(rng, others)
    x, y = (bits(each) / np.linalg.norm(bits(each), axis=1, keepdims=True) for each in (a, b))
    np.testing.assert_allclose(codes.cosines(a, b), x @ y.T, rtol=1e-5)
    np.testing.assert_allclose(codes.cosines(a, a), x @ x.T, rtol=1e-5)


def test_tally_makes_bars_of_the_root_of_the_count():
    fired = np.zeros((1, 64, 8), np.uint64)
    fired[0, :, 0], fired[0, :16, 1] = (
        1,
        1,
    )  # one descriptor fires everywhere, another at a quarter of the places
    bars = np.unpackbits(codes.tally(fired).view(np.uint8)).reshape(codes.LEVELS, 512).sum(axis=0)
    assert {int(at): int(bars[at]) for at in np.flatnonzero(bars)} == {0: 16, 64: 8}


@quick
@given(seeds)
def test_nearest_sketch_is_the_least_different_in_its_range(seed):
    rng = np.random.default_rng(seed)
    table, asked = random_codes(rng, 90), random_codes(rng, 5)
    starts = rng.integers(0, 40, 5)
    found, _ = codes.nearest_sketches(asked, table.T.copy(), starts, starts + 45)
    apart = (bits(asked)[:, None] != bits(table)).sum(axis=2)
    assert found.tolist() == [
        start + row[start : start + 45].argmin() for start, row in zip(starts, apart, strict=True)
    ]


@pytest.mark.parametrize("signed", [True, False])
def test_edge_symbols(signed):
    image = ndimage.gaussian_filter(np.random.default_rng(0).uniform(0, 255, (36, 28)), 1.5)
    smooth, slope = [1, 4, 6, 4, 1], [-1, -2, 0, 2, 1]
    x, y = (
        ndimage.correlate(image, np.outer(smooth, slope)),
        ndimage.correlate(image, np.outer(slope, smooth)),
    )
    strength = np.hypot(x, y)
    direction = np.rint(np.arctan2(y, x) / (2 * np.pi if signed else np.pi) * 15) % 15
    expected = (1 + direction) * (strength > THRESHOLD * strength[9:-9, 7:-7].mean())
    found = edge_symbols(image[None].astype(np.float32), signed=signed)[0]
    assert np.mean(found == expected[2:-2, 2:-2]) > 0.98  # the rest lie on a bin's border


@settings(quick, max_examples=5)
@given(seeds, st.booleans())
def test_descriptors_fire_where_all_their_tests_pass(seed, test_flat):
    rng = np.random.default_rng(seed)
    symbols = (rng.integers(1, 16, (2, 12, 8)) * (rng.random((2, 12, 8)) < 0.6)).astype(np.uint8)
    descriptors = Descriptors.copied_from(symbols, Design(2, 3, 3, test_flat), rng)
    found = np.empty((2, 5 * 2, 2 * 8), np.uint64)
    descriptors.detect(symbols, 2, (2, 3), found)

    passes, padded = bits(descriptors.masks), np.pad(symbols, [(0, 0), (3, 3), (3, 3)])
    fired = np.zeros((2, 12, 8, 2, 512), bool)
    for image, row, column in np.argwhere(symbols):
        for block, offsets in enumerate(descriptors.offsets):
            seen = padded[image, row + 3 + offsets[:, 0], column + 3 + offsets[:, 1]]
            fired[image, row, column, block] = passes[block, np.arange(16), seen].all(axis=0)
    pooled = [fired[:, y : y + 4, x : x + 6].any(axis=(1, 2)) for y in range(0, 10, 2) for x in (0, 2)]
    assert np.array_equal(bits(found), np.stack(pooled, axis=1).reshape(2, 10, 1024))
    assert fired.any(axis=(0, 1, 2)).all(), "each was copied from some point, so it fires there"
    assert ((~passes.all(axis=2)).sum(axis=1) == 3).all(), "each has three tests"


def test_distort_samples_bilinearly():
    rng = np.random.default_rng(0)
    patches, maps = rng.integers(0, 256, (2, 20, 20), np.uint8), warp.Distortion(bend=0.1).draw(3, rng)
    points, chosen = warp.terms(*rng.uniform(-1.5, 1.5, (2, 50))), np.array([1, 0, 1])
    for found, index, each in zip(warp.distort(patches, chosen, maps, points), chosen, maps, strict=True):
        at = (each @ points)[::-1] * 20 / (2 * warp.REACH) + 9.5
        expected = ndimage.map_coordinates(patches[index].astype(float), at, order=1, mode="nearest")
        np.testing.assert_allclose(found, expected, atol=0.6)


@pytest.mark.parametrize(("fade", "outside"), [(False, 100), (True, 0)])
def test_cut_averages_what_a_pixel_covers(fade, outside):
    scene = scene_of(np.tile([0, 200], (16, 8)))
    patch = warp.cut(scene.grey, scene.layout, np.array([[[8, 0, 7.5], [0, 8, 7.5]]]), 10, fade)[0]
    assert (patch[1:-1, 1:-1] == 100).all()
    assert (patch[0, 1:-1] == outside).all()


@pytest.mark.parametrize("light", [1, -1])
def test_ink_is_found_under_uneven_light_in_either_polarity(light):
    y, x = np.mgrid[:60, :80]
    mark = (abs(x - 20) <= 4) & (abs(y - 35) <= 10)
    scene = scene_of(128 + light * (50 * mark - 30 * ((x - 40) / 40) ** 2 - 0.5 * y))
    assert np.array_equal(scene.ink.reshape(60, 80) > 128, mark)
    np.testing.assert_allclose(
        np.ravel(scene.moments), [189, 20, 35, 80 / 12 + 0.3, 440 / 12 + 0.3, 0], atol=0.3
    )


def test_ink_of_the_grounds_brightness_is_found_by_its_colour():
    image = np.full((30, 30, 3), (0, 130, 0))
    image[10:20, 12:18] = 255, 0, 0
    assert np.array_equal(scene_of(image).ink.reshape(30, 30) > 128, image[..., 0] > 0)


def test_the_figure_is_the_largest_object():
    image = np.zeros((40, 40))
    image[5:15, 5:15] = image[30:33, 30:33] = 255
    _, moments = scene_of(image).figure()
    np.testing.assert_allclose(np.ravel(moments[:3]), [100, 9.5, 9.5])


def test_ridge_and_its_left_out_scores_equal_refitting():
    rng = np.random.default_rng(0)
    rows = random_codes(rng, 230)
    near, targets = codes.cosines(rows, rows), np.eye(3, dtype=np.float32)[rng.integers(3, size=230)]
    ridge, kernel = Ridge(near, targets), near.astype(float) ** 2
    weights = np.linalg.solve(kernel + RIDGE * np.eye(230), targets)
    np.testing.assert_allclose(predict(near, ridge.weights), kernel @ weights, atol=1e-4)
    out = np.array([7, 8, 150])
    kept = np.setdiff1d(np.arange(230), out)
    weights = np.linalg.solve(kernel[np.ix_(kept, kept)] + RIDGE * np.eye(227), targets[kept])
    np.testing.assert_allclose(ridge.left_out(out), kernel[np.ix_(out, kept)] @ weights, atol=1e-4)


@quick
@given(seeds, st.integers(2, 5))
def test_perceptron(seed, count):
    rng = np.random.default_rng(seed)
    rows, classes = random_codes(rng, 30), rng.integers(count, size=30)
    plain = rng.integers(-20, 20, (count, 1024))
    weights = perceptron.as_weights(plain)
    perceptron.learn(rows, classes, weights, 500.0, 4)
    for row, own in zip(bits(rows).astype(int), classes, strict=True):
        scores = plain @ row
        rival = max((label % count for label in range(own + 1, own + count)), key=scores.__getitem__)
        if (lead := (scores[own] - scores[rival]) / 500) < 1:
            plain[[own, rival]] += np.outer([1, -1], row) * max(1, int(4 * min(1 - lead, 1) + 0.5))
    assert np.array_equal(weights, plain)
    assert np.array_equal(perceptron.sums(rows, weights), bits(rows) @ plain.T)


def test_perceptron_sums_do_not_overflow():
    weights = perceptron.as_weights(np.full((2, 36864), 10**6))
    assert perceptron.sums(np.full((1, 576), 2**64 - 1, np.uint64), weights)[0, 0] == 36864 * perceptron.LIMIT


def test_logistic_weights_follow_the_data_when_there_is_plenty_and_the_prior_when_none():
    rng = np.random.default_rng(0)
    features, prior = rng.normal(size=(5000, 3, 2)), np.array([9.0, 9.0])
    chosen = (softmax(features @ [2, -1]).cumsum(axis=1) < rng.random((5000, 1))).sum(axis=1)
    np.testing.assert_allclose(fit_weights(features, chosen, prior, 3.0), [2, -1], atol=0.1)
    assert np.array_equal(fit_weights(features[:0], chosen[:0], prior, 3.0), prior)


def test_threads_keep_the_order_and_take_few_items_ahead():
    items = iter(range(1000))
    outcomes = parallel_map(lambda item: item * item, items, jobs=3)
    assert [next(outcomes) for _ in range(4)] == [0, 1, 4, 9]
    assert next(items) < 20
