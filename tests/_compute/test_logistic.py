import numpy as np

from glyphlearn._compute.logistic import fit_weights, softmax


def test_logistic_weights_follow_the_data_when_there_is_plenty_and_the_prior_when_none():
    rng = np.random.default_rng(0)
    features, prior = rng.normal(size=(5000, 3, 2)), np.array([9.0, 9.0])
    chosen = (softmax(features @ [2, -1]).cumsum(axis=1) < rng.random((5000, 1))).sum(axis=1)
    np.testing.assert_allclose(fit_weights(features, chosen, prior, 3.0), [2, -1], atol=0.1)
    assert np.array_equal(fit_weights(features[:0], chosen[:0], prior, 3.0), prior)
