"""The growing neural gas, and Clary's classifier."""

import numpy as np
import pytest
from paper_inputs import letters
from scipy.spatial.distance import cdist

from glyphlearn.images.variations import skews, warp_affine
from glyphlearn.learners import (
    GNGClassifier,
    GrowingNeuralGas,
)
from glyphlearn.papers.gng.gas import Gas, GasSettings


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
