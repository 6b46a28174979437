"""The search for the nearest prototype."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from glyphlearn.papers.prototypes import nearest, presentations, pull, search

quick = settings(max_examples=40, deadline=None, derandomize=True)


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
