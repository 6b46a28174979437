"""The self-organising map."""

import numpy as np
import pytest
from paper_inputs import column
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

from glyphlearn._compute.eigenvectors import principal_axes
from glyphlearn.learners import (
    SOM,
)
from glyphlearn.papers.som import kohonen as som

ROWS, CLASSES = load_digits(return_X_y=True)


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
