"""Radial codes, and the methods that keep prototypes: the map, the quantisers and the gas."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

from glyphlearn._compute.eigenvectors import principal_axes
from glyphlearn.images.morphology import clean, median
from glyphlearn.images.variations import drop_ink, flip_pixels, skews, vary, warp_affine
from glyphlearn.learners import (
    LVQ,
    MLVQ,
    SOM,
    TLVQ,
    GNGClassifier,
    GrowingNeuralGas,
    RadialGrid,
    SOMClassifier,
)
from glyphlearn.papers.gng.gas import Gas, GasSettings
from glyphlearn.papers.prototypes import nearest, presentations, pull, search
from glyphlearn.papers.radial import lvq
from glyphlearn.papers.radial.code import radial_codes
from glyphlearn.papers.som import kohonen as som

quick = settings(max_examples=40, deadline=None, derandomize=True)
ROWS, CLASSES = load_digits(return_X_y=True)


def letters(text, side=31):
    images = [Image.new("L", (side, side)) for _ in text]
    for image, letter in zip(images, text, strict=True):
        ImageDraw.Draw(image).text((side / 2, side / 2), letter, 255, ImageFont.load_default(30), anchor="mm")
    return np.array(images)


def column(*values):
    return np.array(values, np.float32)[:, None]


@quick
@given(st.integers(1, 70), st.integers(1, 9))
def test_distances_and_pulls_at_any_length(size, count):
    samples, prototypes = np.split(np.random.default_rng(size).random((5 + count, size), np.float32), [5])
    expected = cdist(samples, prototypes, "sqeuclidean")
    np.testing.assert_allclose(search(samples, prototypes, np.asarray), expected, rtol=1e-5)
    np.testing.assert_array_equal(nearest(samples, prototypes)[0], expected.argmin(axis=1))
    moved = prototypes.copy()
    pull(moved, 0, samples[0], 0.25)
    prototypes[0] = 0.75 * prototypes[0] + 0.25 * samples[0]
    np.testing.assert_allclose(moved, prototypes, rtol=1e-5)


@pytest.mark.parametrize("most", [3, 100])
def test_each_pass_presents_every_sample_once(most):
    order = np.concatenate(list(presentations(7, 23, most, np.random.default_rng(0))))
    assert len(order) == 23
    assert (np.sort(order[:21].reshape(3, 7)) == np.arange(7)).all()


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


@pytest.mark.parametrize("count", [30, 300])
def test_principal_axes_agree_with_scikit_learn(count):
    axes, reference = principal_axes(ROWS[:count], 3), PCA(3, svd_solver="full").fit(ROWS[:count])
    np.testing.assert_allclose(abs(axes.directions @ reference.components_.T), np.eye(3), atol=1e-6)


@pytest.mark.parametrize("shape", [(3, 7), (7, 3)])
def test_the_first_axis_lies_along_the_longer_side(shape):
    samples = np.random.default_rng(0).normal(size=(500, 3)) * [1, 0.01, 5]
    units = som.pca_init(samples, som.MapLattice(shape)).reshape(*shape, 3)
    assert np.ptp(units[..., 2], axis=np.argmax(shape)).min() == pytest.approx(10, rel=0.1)
    assert np.ptp(units[..., 0], axis=np.argmin(shape)).min() == pytest.approx(2, rel=0.1)


def map_distances(lattice):
    positions = lattice.positions
    period = np.array([lattice.shape[1], lattice.shape[0] * (0.75**0.5 if lattice.hexagonal else 1)])
    laps = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)] if lattice.toroidal else [(0, 0)]
    return np.min([cdist(positions, positions + lap * period) for lap in laps], axis=0)


LATTICES = [
    som.MapLattice((4, 7), hexagonal, toroidal) for hexagonal in (False, True) for toroidal in (False, True)
]
STRENGTHS = {
    "gaussian": lambda d: np.exp(-(d**2) / (2 * 1.6**2)),
    "mexican_hat": lambda d: np.exp(-(d**2) / (2 * 1.6**2)) * (1 - d**2 / 1.6**2),
    "bubble": lambda d: 1.0 * (d <= 1.6),
    "triangle": lambda d: np.maximum(1 - d / 1.6, 0),
}


@pytest.mark.parametrize("lattice", LATTICES, ids=repr)
@pytest.mark.parametrize("neighbourhood", STRENGTHS)
def test_one_step_and_one_epoch_follow_kohonen(lattice, neighbourhood):
    rng = np.random.default_rng(0)
    start, samples = rng.random((28, 20)), rng.random((200, 20))
    strengths = STRENGTHS[neighbourhood](map_distances(lattice))[cdist(samples, start).argmin(axis=1)]
    topology = "hexagonal" if lattice.hexagonal else "rectangular"
    fitted = SOM(
        (4, 7), topology=topology, toroidal=lattice.toroidal, neighborhood=neighbourhood,
        sigma=1.6, learning_rate=0.3, n_epochs=1, init=start,
    )  # fmt: skip
    stepped = (start + 0.3 * strengths[0, :, None] * (samples[0] - start)).clip(0, 1)
    np.testing.assert_allclose(fitted.fit(samples[:1]).cluster_centers_, stepped, atol=5e-3)
    means = strengths.clip(0).T @ samples / strengths.clip(0).sum(axis=0)[:, None]
    np.testing.assert_allclose(
        fitted.set_params(algorithm="batch").fit(samples).cluster_centers_, means, atol=5e-3
    )


@pytest.mark.parametrize("lattice", LATTICES, ids=repr)
def test_errors_hits_and_the_u_matrix_against_their_definitions(lattice):
    topology = "hexagonal" if lattice.hexagonal else "rectangular"
    fitted = SOM((4, 7), topology=topology, toroidal=lattice.toroidal).fit(ROWS)
    units, apart = fitted.cluster_centers_, map_distances(lattice)
    touching, distances = (apart > 0) & (apart < 1.5), cdist(ROWS, units)
    assert touching.sum(axis=1).max() == (6 if lattice.hexagonal else 8)
    first, second = distances.argsort(axis=1)[:, :2].T
    assert fitted.topographic_error(ROWS) == pytest.approx(1 - touching[first, second].mean())
    assert fitted.quantization_error(ROWS) == pytest.approx(distances.min(axis=1).mean())
    np.testing.assert_array_equal(fitted.hits(ROWS), np.bincount(first, minlength=28).reshape(4, 7))
    expected = (cdist(units, units) * touching).sum(axis=1) / touching.sum(axis=1)
    np.testing.assert_allclose(fitted.u_matrix(), expected.reshape(4, 7), rtol=1e-5)


@pytest.mark.parametrize("algorithm", ["online", "batch"])
def test_a_line_of_units_orders_itself(algorithm):
    samples = np.random.default_rng(0).random((500, 1))
    units = SOM((1, 8), algorithm=algorithm, init="random", sigma=(4, 0.3)).fit(samples).cluster_centers_
    assert abs(np.sign(np.diff(units[:, 0])).sum()) == 7


def test_the_mexican_hat_does_not_run_away():
    fitted = SOM(neighborhood="mexican_hat", sigma=3, learning_rate=1, n_steps=30_000).fit(ROWS)
    assert abs(fitted.cluster_centers_).max() < 2 * ROWS.max()


def test_a_streamed_map_is_nearly_as_good():
    streamed = SOM((6, 6), n_steps=5 * len(ROWS))
    for part in np.array_split(ROWS, 20) * 5:
        streamed.partial_fit(part)
    assert streamed.quantization_error(ROWS) < 1.05 * SOM((6, 6)).fit(ROWS).quantization_error(ROWS)


def test_the_three_ways_of_labelling_by_hand():
    units, samples, classes = column(0, 4, 30), column(-1, 1, 3.9, 20, 21, 22), np.array([0, 0, 1, 1, 1, 1])
    assert som.label_by_hits(units, samples, classes).tolist() == [0, 1, 1]
    assert som.label_by_votes(units, samples, classes, np.random.default_rng(0)).tolist() == [0, 0, 1]
    assert som.label_by_distance(units, samples, classes).tolist() == [0, 0, 1]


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
    first = lvq.Layer(column(0, 10), np.array([0, 1]), np.array([4, 4], np.float32))
    cascade = lvq.Cascade([first, *lvq.Cascade.single(column(5), np.array([2]), 3).layers], 3)
    assert cascade.distances(column(1.9, 2, 8.1, 30)).argmin(axis=1).tolist() == [0, 2, 1, 2]


@pytest.mark.parametrize(
    "learner", [SOMClassifier((14, 14)), LVQ(), LVQ(rule="glvq"), MLVQ(), TLVQ()], ids=repr
)
def test_radial_codes_of_distorted_letters_are_learnt(learner):
    rng, exemplars = np.random.default_rng(0), letters("ACEHKPTUX4")
    taught, new = (RadialGrid().fit_transform(vary(exemplars, 100, rng)) for _ in range(2))
    assert learner.fit(taught, np.arange(1000) // 100).score(new, np.arange(1000) // 100) > 0.97


def reference_gas(samples, most, growth):
    nodes, errors, ages = dict(enumerate(samples[:2].astype(float))), {0: 0.0, 1: 0.0}, {}
    for step, sample in enumerate(samples, 1):
        first, second = sorted(nodes, key=lambda node: ((nodes[node] - sample) ** 2).sum())[:2]
        errors[first] += ((nodes[first] - sample) ** 2).sum()
        nodes[first] += growth.winner_rate * (sample - nodes[first])
        for edge in [edge for edge in ages if first in edge]:
            (other,) = edge - {first}
            nodes[other] += growth.neighbour_rate * (sample - nodes[other])
            ages[edge] += 1
        ages[frozenset({first, second})] = 0
        ages = {edge: age for edge, age in ages.items() if age <= growth.max_age}
        nodes = {node: place for node, place in nodes.items() if any(node in edge for edge in ages)}
        if step % growth.interval == 0 and len(nodes) < most:
            worst = max(nodes, key=errors.get)
            mate = max((node for node in nodes if frozenset({node, worst}) in ages), key=errors.get)
            nodes[-step] = (nodes[worst] + nodes[mate]) / 2
            del ages[frozenset({worst, mate})]
            ages |= {frozenset({-step, worst}): 0, frozenset({-step, mate}): 0}
            errors[worst], errors[mate] = (
                errors[worst] * growth.split_decay,
                errors[mate] * growth.split_decay,
            )
            errors[-step] = errors[worst]
        errors = {node: error * growth.decay for node, error in errors.items()}
    return np.array(list(nodes.values())), len(ages)


@pytest.mark.parametrize("max_age", [2, 30])
def test_the_gas_follows_fritzke(max_age):
    samples = np.random.default_rng(1).random((800, 2), np.float32)
    growth, gas = GasSettings(0.2, 0.01, max_age, interval=20, decay=0.99), Gas(samples[:2], 15)
    gas.learn(samples, np.arange(800), growth)
    nodes, edges = reference_gas(samples, 15, growth)
    assert (len(gas.nodes), len(gas.edges)) == (len(nodes), edges)
    assert cdist(nodes, gas.nodes).min(axis=1).max() < 1e-4


def test_utility_lets_the_gas_follow_data_that_move():
    square, plain, useful = (
        np.random.default_rng(0).random((20_000, 2)),
        GrowingNeuralGas(20),
        GrowingNeuralGas(20, utility=3),
    )
    errors = [
        gas.partial_fit(square).partial_fit(square + 10).quantization_error(square + 10)
        for gas in (plain, useful)
    ]
    assert errors[1] < 0.7 * errors[0]


def test_the_two_way_distance_keeps_a_part_from_fitting_the_whole():
    whole = letters("E", 32)
    part = whole * (np.arange(32) < 21)[:, None].astype(np.uint8)
    fits = (GNGClassifier(two_way=way).fit(np.r_[whole, part], ["E", "F"]) for way in (False, True))
    one_way, two_way = (fitted.decision_function(part)[0] for fitted in fits)
    assert two_way > 10 * abs(one_way)


def test_a_label_with_two_styles_gets_two_networks():
    images, labels = letters("OOOOXLLL"), list("aaaaabbb")
    fitted = GNGClassifier(n_styles=3).fit(images, labels)
    assert fitted.network_labels_.tolist() == ["a", "a", "b"]
    assert fitted.score(images, labels) == 1


def test_affine_normalisation_undoes_place_size_and_slant():
    exemplars = letters("ACEHKPTUX", 40)
    changed = warp_affine(exemplars, np.arange(9), skews(0.4)[0] / 1.7 + [[0, 0, 8], [0, 0, -6]], (90, 90))
    scores = [
        GNGClassifier(affine=way).fit(exemplars, range(9)).score(changed, range(9)) for way in (False, True)
    ]
    assert scores[0] < 0.5
    assert scores[1] == 1
