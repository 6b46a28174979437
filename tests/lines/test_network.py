"""CTC, the network and its optimiser, each against a plain reference."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glyphlearn._compute.logistic import softmax
from glyphlearn.lines.ctc import forward_backward
from glyphlearn.lines.network import Architecture, Network
from glyphlearn.lines.optimiser import Optimiser, Sample, Schedule

SMALL = Architecture(inputs=5, stride=2, stem_taps=3, width=40, blocks=2, taps=5, embedding=6)


def spellings(probabilities):
    """Every path through the frames: its probability, and the symbols that it spells. The blank is last."""
    count, blank = len(probabilities), probabilities.shape[1] - 1
    for path in itertools.product(range(blank + 1), repeat=count):
        yield (
            path,
            probabilities[np.arange(count), path].prod(),
            [s for s, _ in itertools.groupby(path) if s != blank],
        )


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.lists(st.integers(0, 1), min_size=1, max_size=3))
def test_ctc_targets_are_the_posterior_over_the_allowed_paths(seed, symbols):
    probabilities = np.random.default_rng(seed).dirichlet(np.ones(3), 7).astype(np.float32)
    starts, stops = np.array([0, 2, 4])[: len(symbols)], np.array([3, 6, 7])[: len(symbols)]
    expected = np.zeros((7, 3))
    for path, probability, spelt in spellings(probabilities):
        runs = [list(run) for symbol, run in itertools.groupby(range(7), path.__getitem__) if symbol != 2]
        if spelt == symbols and all(
            a <= run[0] and run[-1] < b for run, a, b in zip(runs, starts, stops, strict=True)
        ):
            expected[np.arange(7), path] += probability
    found = forward_backward(probabilities, np.array(symbols), starts, stops).targets
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-4)


def noisy_network(rng):
    return Network(SMALL, 4, rng.normal(0, 0.15, SMALL.weight_count(4)).astype(np.float32))


def plain_logits(network, frames):
    stem, *blocks, embedding, output = (layer.astype(float) for layer in network.layers)

    def dense(values, layer):
        return values @ layer[:-1] + layer[-1]

    def neighbours(values, taps):
        padded = np.pad(values, [(taps // 2, taps // 2), (0, 0)])
        return [padded[tap : tap + len(values)] for tap in range(taps)]

    steps = np.pad(frames, [(0, len(frames) % 2), (0, 0)]).reshape(-1, 10)
    values = dense(np.hstack(neighbours(steps, 3)), stem)
    for depthwise, inner, outer in zip(blocks[::3], blocks[1::3], blocks[2::3], strict=True):
        mixed = sum(map(np.multiply, neighbours(values, 5), depthwise)) + depthwise[-1]
        values = values + dense(dense(mixed, inner).clip(0), outer)
    return dense(dense(values, embedding).clip(0).reshape(-1, 6), output)[: len(frames)]


@pytest.mark.parametrize("length", [1, 2, 13])
def test_the_network_is_its_plain_definition(length):
    rng = np.random.default_rng(length)
    network, frames = noisy_network(rng), rng.normal(size=(length, 5)).astype(np.float32)
    np.testing.assert_allclose(network(frames), plain_logits(network, frames), atol=1e-4)


@pytest.mark.parametrize("dropout", [0, 0.25])
def test_each_layers_gradient_matches_finite_differences(dropout):
    rng = np.random.default_rng(0)
    network = noisy_network(rng)
    frames, errors = rng.normal(size=(13, 5)).astype("f"), rng.normal(size=(13, 4)).astype("f")

    def forward(weights):
        return Network(SMALL, 4, weights).forward(frames, dropout, np.random.default_rng(1))

    inputs = forward(network.weights)[1]
    for number, outputs in enumerate(network.backward(inputs, errors, dropout)):
        step, layer = Network(SMALL, 4), network.gradient(number, inputs[number], outputs)
        step.layers[number][:] = 1e-3 * layer / np.linalg.norm(layer)
        ahead, behind = (
            np.sum(forward(network.weights + sign * step.weights)[0] * errors) for sign in (1, -1)
        )
        assert (ahead - behind) / 2 == pytest.approx(np.vdot(layer, step.layers[number]), rel=0.05)


@pytest.mark.parametrize("muon", [False, True])
def test_the_optimiser_learns_to_spell(muon):
    def sample(rng):
        symbols, frames = rng.integers(3, size=8), np.zeros((32, 5), np.float32)
        frames[np.arange(1, 32, 4), symbols] = 1
        return Sample(frames, symbols, np.arange(0, 32, 4), np.arange(4, 33, 4))

    rng = np.random.default_rng(0)
    optimiser = Optimiser(Network.random(SMALL, 4, rng), Schedule(120, 0.02, muon=muon), rng)
    assert len([*optimiser.train(sample, 0.5), *optimiser.train(sample, 1)]) == 120
    new = sample(rng)
    path = softmax(optimiser.network(new.frames)).argmax(axis=1)
    assert [symbol for symbol, _ in itertools.groupby(path) if symbol != 3] == new.symbols.tolist()
