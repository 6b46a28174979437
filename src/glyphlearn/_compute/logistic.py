"""Logistic regression with a few weights and a Gaussian prior on each."""

import numpy as np
from numpy.typing import NDArray


def softmax(logits: NDArray) -> NDArray:
    probabilities = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities /= probabilities.sum(axis=-1, keepdims=True)
    return probabilities


def sigmoid(logits: NDArray) -> NDArray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def log_likelihood(logits: NDArray, chosen: NDArray) -> float:
    return float(np.log(softmax(logits)[np.arange(len(chosen)), chosen] + 1e-30).sum())


def fit_weights(features: NDArray, chosen: NDArray, prior: NDArray, spread: NDArray | float) -> NDArray:
    """Return the MAP weights with which `softmax(features @ weights)` predicts the `chosen` options.

    `features` is (n, options, weights). The prior has mean `prior` and standard deviation `spread`. This is
    Newton's method with step halving.
    """
    precision = np.ones_like(prior) / np.square(spread)

    def loss(weights: NDArray) -> float:
        return float(precision @ (weights - prior) ** 2 / 2) - log_likelihood(features @ weights, chosen)

    weights = prior.astype(np.float64)
    for _ in range(20):
        probabilities = softmax(features @ weights)[..., None]
        centred = features - (probabilities * features).sum(axis=1, keepdims=True)
        gradient = precision * (weights - prior) - centred[np.arange(len(chosen)), chosen].sum(axis=0)
        scaled = (np.sqrt(probabilities) * centred).reshape(-1, len(prior))
        step = np.linalg.solve(scaled.T @ scaled + np.diag(precision), gradient)
        while abs(step).max() > 1e-3 and loss(weights - step) > loss(weights):
            step /= 2
        weights = weights - step
        if abs(step).max() <= 1e-3:
            break
    return weights


def fit_odds(evidence: NDArray, right: NDArray, prior: NDArray, spread: NDArray) -> NDArray:
    """Return the slope and bias that turn `evidence` into the log odds of being `right` (Platt scaling)."""
    features = np.column_stack([evidence, np.ones(len(evidence))])
    return fit_weights(
        np.stack([np.zeros_like(features), features], axis=1), right.astype(int), prior, spread
    )
