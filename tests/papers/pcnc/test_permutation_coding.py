"""The permutation-coding paper, against plain references written from its equations."""

import numpy as np
import pytest
from drawn import digits
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.datasets import load_digits

from glyphlearn.images.variations import DISTORTIONS, shifts, warp_affine
from glyphlearn.learners import LIRA, PCNC
from glyphlearn.papers.pcnc import reserve
from glyphlearn.papers.pcnc.active import active
from glyphlearn.papers.pcnc.brightness import BrightnessTests, DescriptorSettings, points_of_interest
from glyphlearn.papers.pcnc.lira import LiraCode, OwnWindowLiraCode
from glyphlearn.papers.pcnc.permutation import PermutationEncoder

quick = settings(max_examples=15, deadline=None, derandomize=True)


def bits_of(codes):
    return np.unpackbits(codes.view(np.uint8), axis=-1, bitorder="little").astype(bool)


def connections(tests, number):
    """A descriptor as the paper has it: a place, a sign and a threshold of brightness for each test."""
    places, on = tests.descriptor(number)
    passes = bits_of(tests.masks[number // 512])[:, :, number % 512]
    passes, step = passes[~passes.all(axis=1)], 256 // tests.masks.shape[2]
    return places, on, np.where(on, step * (~passes).sum(axis=1) - 1, step * passes.sum(axis=1))


def fires(image, places, on, thresholds):
    brightness = image.reshape(*image.shape[:2], -1)[tuple(places.T)]
    return np.where(on, brightness > thresholds, brightness < thresholds).all()


def walk(bit, permutation, place, distance):
    whole, rest = divmod(place, distance)
    for _ in range(whole):
        bit = permutation[bit]
    return permutation[bit] if bit < rest * len(permutation) // distance else bit


def reference_code(encoder, image):
    code, margin = np.zeros(encoder.bits, bool), [(encoder.radius,) * 2] * 2
    padded = np.pad(image, margin + [(0, 0)] * (image.ndim - 2))
    for number, mask in enumerate(encoder.masks):
        tests = connections(encoder.tests, number)
        for i, j in np.argwhere(points_of_interest(image[None], *encoder.points)[0]):
            if fires(padded[i:, j:], *tests):
                for bit in mask:
                    bit = walk(bit, encoder.permutations[0], j, encoder.distance)
                    code[walk(bit, encoder.permutations[1], i, encoder.distance)] = True
    bound = code.copy()
    for shift in range(1, encoder.binding + 1):
        bound &= ~np.roll(code, shift)
    return bound


@pytest.mark.parametrize(
    ("shape", "settings", "ones", "distance", "binding"),
    [
        ((9, 12), DescriptorSettings(30, (5, 5), 1, 2), 16, 4, 5),
        ((7, 6), DescriptorSettings(520, (3, 3), 2, 2, levels=256, shared=None), 3, 3, 0),
        ((23, 26, 3), DescriptorSettings(6, (4, 4), 1, 1, levels=2), 20, 30, 2),
    ],
)
def test_the_code_follows_the_equations(shape, settings, ones, distance, binding):
    rng = np.random.default_rng(0)
    images = rng.integers(256, size=(2, *shape), dtype=np.uint8)
    encoder = PermutationEncoder.drawn(
        shape,
        settings,
        rng,
        points=("brightness", 90),
        bits=8192,
        ones=ones,
        distance=distance,
        binding=binding,
    )
    expected = np.array([reference_code(encoder, image) for image in images])
    assert 0 < expected.mean() < 0.9
    np.testing.assert_array_equal(bits_of(encoder(images)), expected)


def test_lira_neurons_follow_the_equations_and_keep_to_their_windows():
    rng = np.random.default_rng(0)
    images = rng.integers(256, size=(3, 12, 15), dtype=np.uint8)
    code = LiraCode.drawn((12, 15), DescriptorSettings(600, (4, 6), 2, 1), 255, rng)
    neurons = [connections(code.tests, number) for number in range(600)]
    assert all(
        sorted(on) == [False, True, True] and (np.ptp(at, axis=0) < (4, 6, 1)).all() for at, on, _ in neurons
    )
    found = bits_of(code(images))
    assert found[:, :600].tolist() == [[fires(image, *neuron) for neuron in neurons] for image in images]
    assert not found[:, 600:].any()


@pytest.mark.parametrize("shape", [(12, 15), (12, 15, 3)])
def test_each_lira_neuron_can_have_a_window_of_its_own(shape):
    rng = np.random.default_rng(0)
    images = rng.integers(256, size=(3, *shape), dtype=np.uint8)
    code = OwnWindowLiraCode.drawn(shape, DescriptorSettings(500, (4, 6), 2, 1), 255, rng)
    assert (np.ptp(code.places, axis=1)[:, :2] < (4, 6)).all()
    assert np.ptp(code.places, axis=(0, 1))[:2].tolist() == [11, 14]  # one block covers the whole image
    on = np.array([True, True, False])
    neurons = [
        (at, on, 16 * levels.astype(int) - on)
        for at, levels in zip(code.places, code.thresholds, strict=True)
    ]
    found = bits_of(code(images))
    assert found[:, :500].tolist() == [[fires(image, *neuron) for neuron in neurons] for image in images]
    assert not found[:, 500:].any()


def lone_detections(places, bits, ones, seed):
    """The codes of one descriptor that fires at just one of these (row, column) in each image."""
    encoder = PermutationEncoder.drawn(
        (24, 24), DescriptorSettings(1, (1, 1), 1, 0), np.random.default_rng(seed),
        points=("brightness", 127), bits=bits, ones=ones, distance=8, binding=0,
    )  # fmt: skip
    images = np.zeros((len(places), 24, 24), np.uint8)
    images[np.arange(len(places)), *np.transpose(places)] = 255
    return bits_of(encoder(images))


def test_codes_overlap_as_appendix_one_says():
    steps = np.array([(0, 0), (0, 2), (0, 6), (4, 0), (2, 4), (7, 7), (0, 8), (9, 1)])
    codes = lone_detections(8 + steps, 512_000, 2000, seed=0)
    expected = (1 - steps / 8).clip(0).prod(axis=1)
    np.testing.assert_allclose((codes & codes[0]).sum(axis=1) / 2000, expected, atol=0.035)


def test_across_the_border_of_a_cell_some_overlap_is_left():
    first, second = lone_detections([(0, 4), (0, 12)], 512_000, 2000, seed=0)
    assert (first & second).sum() / 2000 == pytest.approx(4 / 8 * (1 - 4 / 8), abs=0.035)


def test_absorption_is_as_rare_as_appendix_two_says():
    """Half way between two whole permutations it is likeliest: about K squared over 4N."""
    lost = [lone_detections([(0, 4)], 640, 16, seed).sum() < 16 for seed in range(600)]
    assert np.mean(lost) == pytest.approx(1 - np.exp(-(16**2) / (4 * 640)), abs=0.03)


def test_fewer_levels_and_shared_pixels_cost_little_beside_the_exact_descriptors():
    (images, labels), (new, truth) = digits(20), digits(60, skip=20)

    def score(**descriptors):
        fits = (PCNC(1536, distortions="none", random_state=seed, **descriptors) for seed in range(2))
        return np.mean([one.fit(255 - images, labels).score(255 - new, truth) for one in fits])

    exact = score(n_levels=256, n_shared=None)
    assert exact > 0.88
    assert score() > exact - 0.02


def test_the_gradient_is_a_roberts_cross():
    image = np.array([[[0, 0, 0], [0, 50, 0], [0, 0, 0]]], np.uint8)
    assert points_of_interest(image, "gradient", 49)[0].tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 0]]
    assert not points_of_interest(image, "gradient", 50).any()


def test_a_window_too_small_for_the_tests_keeps_both_kinds():
    _, on = BrightnessTests.drawn(
        DescriptorSettings(1, (1, 3), 3, 6), 1, np.random.default_rng(0)
    ).descriptor(0)
    assert sorted(on) == [False, False, True]


@quick
@given(st.lists(st.integers(0, 2**64 - 1), min_size=1, max_size=20))
def test_active_bits_are_listed_in_order(words):
    codes = np.array([words], np.uint64)
    np.testing.assert_array_equal(active(codes)[0], np.flatnonzero(bits_of(codes)))


@pytest.mark.parametrize("classes", [3, 20])
def test_training_follows_equations_17_to_19(classes):
    rng = np.random.default_rng(0)
    images, truth = rng.integers(256, size=(60, 6, 6), dtype=np.uint8), np.arange(60) % classes
    code, schedule = (
        LiraCode.drawn((6, 6), DescriptorSettings(512, (6, 6), 1, 2), 255, rng),
        reserve.Schedule(0.25, 4, 0, False),
    )
    fitted = reserve.ReservePerceptron.fit(
        code, images, truth, DISTORTIONS["none"], schedule, np.random.default_rng(1)
    )

    codes, weights, order = bits_of(code(images)), np.zeros((512, classes), int), np.random.default_rng(1)
    for n in np.concatenate([order.permutation(60) for _ in range(4)]):
        excitations = codes[n] @ weights
        own, excitations[truth[n]] = excitations[truth[n]], -1
        if own * 0.75 <= excitations.max():
            weights[:, truth[n]] += codes[n]
            weights[:, excitations.argmax()] -= codes[n]
            weights = weights.clip(0)
    np.testing.assert_array_equal(fitted.weights[:, :classes], weights)
    np.testing.assert_allclose(fitted.excitations(images), codes @ weights / codes.sum(axis=1, keepdims=True))


def test_codes_made_afresh_teach_what_cached_ones_do(monkeypatch):
    rows, classes = load_digits(return_X_y=True)
    cached = LIRA(1024).fit(rows[:100], classes[:100])
    monkeypatch.setattr(reserve, "CACHE_BYTES", 20_000)
    afresh = LIRA(1024).fit(rows[:100], classes[:100])
    np.testing.assert_array_equal(afresh.perceptron_.weights, cached.perceptron_.weights)


def test_skipping_settled_samples_does_not_end_training_early():
    rows, classes = load_digits(return_X_y=True)
    lira = LIRA(8192, tol=0, max_iter=500, distortions="none").fit(rows[:300], classes[:300])
    excitations = np.sort(lira.decision_function(rows[:300]), axis=1)
    assert lira.n_iter_ < 500
    assert (excitations[:, -1] * (1 - lira.reserve) > excitations[:, -2]).all()


def test_pcnc_bears_shifts_better_than_lira_and_votes_help_lira():
    (images, labels), (new, truth) = digits(20), digits(20, skip=20)
    images, new = (np.pad(255 - one, [(0, 0), (4, 4), (4, 4)]) for one in (images, new))
    shifted = warp_affine(new, np.arange(len(new)), shifts((3, 2)))
    pcnc, lira = (kind(distortions="none").fit(images, labels) for kind in (PCNC, LIRA))
    assert pcnc.score(shifted, truth) > lira.score(shifted, truth) + 0.2
    assert lira.score(shifted, truth) < lira.set_params(votes="shifts").score(shifted, truth)


@pytest.mark.parametrize("estimator", [PCNC(), LIRA(), LIRA(n_levels=2), LIRA(own_windows=True)], ids=repr)
def test_colour_alone_can_tell_classes_apart(estimator):
    rng = np.random.default_rng(0)
    marks = rng.random((40, 16, 16, 1)) < 0.3
    images = (marks * np.array([[250, 150, 0], [0, 150, 250]])[np.arange(40) % 2, None, None]).astype(
        np.uint8
    )
    assert estimator.fit(images[:20], np.arange(20) % 2).score(images[20:], np.arange(20) % 2) == 1


@pytest.mark.parametrize("shape", [(9, 14), (14, 9), (8, 8, 3)])
def test_shifts_and_skews_are_bilinear_about_the_centre(shape):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    moves = np.r_[DISTORTIONS["both"], DISTORTIONS["skews"]]
    y, x = np.indices(shape[:2]) - (np.array(shape[:2]) - 1)[:, None, None] / 2
    for moved, (across, down) in zip(
        warp_affine(image[None], np.zeros(len(moves), int), moves), moves, strict=True
    ):
        where = [
            a * x + b * y + c + (size - 1) / 2 for (a, b, c), size in [(down, shape[0]), (across, shape[1])]
        ]
        plane, moved = (np.atleast_3d(one)[..., -1].astype(float) for one in (image, moved))
        expected = ndimage.map_coordinates(plane, where, order=1, mode="grid-constant")
        np.testing.assert_allclose(moved, expected, atol=1)


def test_presets_can_be_changed_and_are_checked():
    assert PCNC.preset("mnist", window=9).get_params() == PCNC.preset("mnist").get_params() | {"window": 9}
    with pytest.raises(ValueError, match="'mnist', 'orl', 'screws'"):
        PCNC.preset("cifar")
