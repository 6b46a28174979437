"""Logistic regression with a handful of weights and a belief about each."""

import numpy as np
from numpy.typing import NDArray


def softmax(logits: NDArray) -> NDArray:
    shares = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)


def sigmoid(logits: NDArray) -> NDArray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def log_likelihood(logits: NDArray, chosen: NDArray) -> float:
    return float(np.log(softmax(logits)[np.arange(len(chosen)), chosen] + 1e-30).sum())


def fit_weights(features: NDArray, chosen: NDArray, prior: NDArray, spread: NDArray | float) -> NDArray:
    """The likeliest weights for `softmax(features @ weights)` to pick `chosen`, under a normal prior.

    `features` is (n, options, weights). Newton's method, with its step halved until it helps.
    """
    precision = np.ones_like(prior) / np.square(spread)

    def loss(weights: NDArray) -> float:
        return float(precision @ (weights - prior) ** 2 / 2) - log_likelihood(features @ weights, chosen)

    weights = prior.astype(np.float64)
    for _ in range(20):
        shares = softmax(features @ weights)[..., None]
        centred = features - (shares * features).sum(axis=1, keepdims=True)
        slope = precision * (weights - prior) - centred[np.arange(len(chosen)), chosen].sum(axis=0)
        scaled = (np.sqrt(shares) * centred).reshape(-1, len(prior))
        step = np.linalg.solve(scaled.T @ scaled + np.diag(precision), slope)
        while abs(step).max() > 1e-3 and loss(weights - step) > loss(weights):
            step /= 2
        weights = weights - step
        if abs(step).max() <= 1e-3:
            break
    return weights


def fit_odds(evidence: NDArray, right: NDArray, prior: NDArray, spread: NDArray) -> NDArray:
    """The slope and bias that make `evidence` the log odds of being `right`."""
    features = np.column_stack([evidence, np.ones(len(evidence))])
    return fit_weights(
        np.stack([np.zeros_like(features), features], axis=1), right.astype(int), prior, spread
    )
