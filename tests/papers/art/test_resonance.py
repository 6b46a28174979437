"""The ART networks, and the recogniser of the ART paper."""

from string import ascii_uppercase

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from sklearn.datasets import load_digits, load_wine

from glyphlearn.images.variations import flip_pixels
from glyphlearn.learners import ART1, ARTMatcher, FuzzyART, FuzzyARTMAP
from glyphlearn.papers.art.matcher import Matcher, art1_categories, pack

ROWS, CLASSES = load_digits(return_X_y=True)
LABELS = list(ascii_uppercase)


def reference(inputs, labels, vigilance, choice, rate=1, epsilon=0):
    weights, own, found = [], [], []
    for x, label in zip(inputs, labels, strict=True):
        least = vigilance
        for j in sorted(
            range(len(weights)), key=lambda j: -np.minimum(x, weights[j]).sum() / (choice + weights[j].sum())
        ):
            if (match := np.minimum(x, weights[j]).sum() / x.sum()) >= least:
                if own[j] == label:
                    weights[j] = rate * np.minimum(x, weights[j]) + (1 - rate) * weights[j]
                    break
                least = match + epsilon
        else:
            j, weights, own = len(weights), [*weights, x], [*own, label]
        found.append(j)
    return np.array(weights), found


def test_art1_follows_the_equations():
    weights, found = reference(1.0 * (ROWS[:300] > 8), [0] * 300, 0.6, 1)
    network = ART1(0.6).fit(ROWS[:300])
    assert network.labels_.tolist() == found
    np.testing.assert_array_equal(network.weights_, weights)


def test_an_empty_pattern_wipes_out_no_category():
    network = ART1().fit([[1, 1, 0], [0, 0, 0], [0, 0, 0], [1, 1, 0]])
    assert network.labels_.tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("rate", [1, 0.5])
def test_fuzzy_art_and_artmap_follow_the_equations(rate):
    samples = np.random.default_rng(0).random((300, 5))
    inputs, labels = np.c_[samples, 1 - samples], (samples[:, 0] > samples[:, 1]).astype(int)
    weights, found = reference(inputs, [0] * 300, 0.7, 0.001, rate)
    network = FuzzyART(0.7, learning_rate=rate).fit(samples)
    assert network.labels_.tolist() == found
    np.testing.assert_allclose(network.weights_, weights, atol=1e-6)
    weights, _ = reference(inputs, labels, 0.3, 0.001, rate, 0.01)
    network = FuzzyARTMAP(0.3, learning_rate=rate, epsilon=0.01).fit(samples, labels)
    np.testing.assert_allclose(network.weights_, weights, atol=1e-6)


@pytest.mark.parametrize("kind", [ART1, FuzzyART, FuzzyARTMAP])
def test_learning_in_parts_is_learning_at_once(kind):
    samples, network = ROWS[:600] / 16, kind()
    for part in np.split(np.arange(600), [5, 6, 300]):
        network.partial_fit(samples[part], CLASSES[part])
    whole = kind().fit(samples, CLASSES[:600])
    np.testing.assert_array_equal(network.weights_, whole.weights_)
    np.testing.assert_array_equal(network.predict(samples), whole.predict(samples))


def test_a_wider_range_leaves_categories_where_they_were():
    network = FuzzyART(0.6).fit([[10], [12], [20]]).partial_fit([[110]])
    np.testing.assert_allclose(network.weights_, [[0, 0.98], [0.1, 0.9], [1, 0]], atol=1e-6)
    assert network.predict([[11], [20], [-500], [500]]).tolist() == [0, 1, 0, 2]


def test_unprepared_data_can_be_streamed_one_sample_at_a_time():
    samples, classes = load_wine(return_X_y=True)
    order, network = np.random.default_rng(0).permutation(len(samples)), FuzzyARTMAP()
    for n in order[:120]:
        network.partial_fit(samples[[n]], classes[[n]])
    assert network.score(samples[order[120:]], classes[order[120:]]) > 0.85


@pytest.mark.parametrize(("epsilon", "categories"), [(-1e-4, 2), (1e-4, 6)])
def test_contradictions_multiply_categories_only_under_positive_tracking(epsilon, categories):
    assert len(FuzzyARTMAP(epsilon=epsilon).fit([[0.5]] * 10, [0, 1] * 5).weights_) == categories


@pytest.fixture(scope="module")
def letters():
    images = [Image.new("L", (32, 40), 255) for _ in LABELS]
    for image, letter in zip(images, LABELS, strict=True):
        ImageDraw.Draw(image).text(
            (16, 20), letter, 0, ImageFont.load_default(32), anchor="mm", stroke_width=0.5
        )
    return np.array(images)


@pytest.mark.parametrize("vigilance", [0, 0.5, 0.8, 1])
def test_art1_on_packed_bits_finds_the_same_categories(vigilance):
    ink = np.c_[ROWS[:400] > 8, ROWS[:400, :40] > 12]
    ink[[5, 50]] = False
    expected = ART1(vigilance, threshold=0.5).fit_predict(ink)
    np.testing.assert_array_equal(art1_categories(pack(ink), vigilance), expected)


@pytest.mark.parametrize("vigilance", [0.7, 1])
def test_the_best_score_is_the_two_stage_match(vigilance):
    ink = ROWS.reshape(-1, 8, 8) > 8
    matcher, new = Matcher.fit(ink[:600], vigilance), ink[600:900]
    scores, staged = matcher.scores(new), matcher.match(new).template
    assert (staged != matcher.match(new, two_stage=False).template).any()
    np.testing.assert_allclose(scores[np.arange(300), staged], scores.max(axis=1), rtol=1e-5)


def test_a_first_stage_that_is_cut_short_nearly_always_agrees(monkeypatch):
    ink = ROWS.reshape(-1, 8, 8) > 8
    matcher = Matcher.fit(ink[:1500])
    whole = matcher.match(ink[1500:])
    monkeypatch.setattr("glyphlearn.papers.art.matcher.FIRST_STAGE", 640)
    cut = matcher.match(ink[1500:])
    assert cut.comparisons.max() < 700 < whole.comparisons.min()
    assert np.mean(cut.template == whole.template) > 0.9


def test_the_matching_ratio_by_hand():
    templates = np.array([[[1, 1, 1, 1, 0, 0]], [[0, 0, 0, 1, 1, 0]]])
    matcher, image = ARTMatcher(ink="light").fit(templates, ["a", "b"]), np.array([[[0, 1, 1, 1, 0, 1]]])
    assert matcher.matching_ratios(image).tolist() == [[0.75, 0.5]]
    assert [part[0] for part in matcher.match(image)] == ["a", True, 0, 0.75, 0.75, 3]


def test_every_letter_is_accepted_clean_and_after_noise(letters):
    matcher, noisy = (
        ARTMatcher().fit(letters, LABELS),
        flip_pixels(letters > 127, 0.1, np.random.default_rng(0)),
    )
    for images in letters, noisy * np.uint8(255):
        matches = matcher.match(images)
        assert matches.label.tolist() == LABELS
        assert matches.accepted.all()


@pytest.mark.parametrize("median_filter", [False, True])
def test_a_line_a_block_and_a_blank_are_refused(letters, median_filter):
    strangers = np.array([1 - np.eye(40, 32), np.zeros((40, 32)), np.ones((40, 32))], np.uint8) * 255
    matcher = ARTMatcher(median_filter=median_filter).fit(letters, LABELS)
    assert not matcher.match(strangers).accepted.any()
    assert matcher.set_params(min_coverage=0).match(strangers).accepted.tolist() == [False, True, False]


@pytest.mark.parametrize("settings", [{"vigilance": 0.7}, {"vigilance": 0.8, "n_components": 10}])
def test_the_first_stage_saves_comparisons_and_the_full_scan_is_exact(settings):
    matcher = ARTMatcher(**settings).fit(ROWS[:1500], CLASSES[:1500])
    staged, full = matcher.match(ROWS[1500:]), matcher.set_params(two_stage=False).match(ROWS[1500:])
    assert staged.comparisons.mean() < 1500 / 3
    assert np.mean(staged.label == CLASSES[1500:]) > 0.7
    images, templates = 1.0 * (ROWS[1500:] >= 8), 1.0 * (ROWS[:1500] >= 8)
    fits = (images @ templates.T) ** 2 / templates.sum(axis=1) / images.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(full.ratio * full.coverage, fits.max(axis=1))
