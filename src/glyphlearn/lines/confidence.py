"""Confidence estimation: how well the frame posteriors support a decoded text."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from glyphlearn.text import SPACE

MIN_PROBABILITY = 1e-3  # a symbol less likely than this is plainly not there, whatever a constraint wants


def symbol_confidences(
    probabilities: NDArray, symbols: NDArray, frames: NDArray, could_be: Callable[[int, int], bool] | None
) -> tuple[NDArray, NDArray]:
    """Return the probability that each decoded symbol is right, and that it belongs to the reject class.

    A symbol competes with its rivals in the three frames around its own. `could_be(position, symbol)` says
    whether the constraints allow a rival there; one that they rule out counts for little.
    """
    near = probabilities[np.clip(frames[:, None] + [-1, 0, 1], 0, len(probabilities) - 1)].astype(np.float64)
    rivals, places = near.sum(axis=1)[:, :-1], np.arange(len(symbols))
    own = rivals[places, symbols]
    rivals[places, symbols] = rivals[:, SPACE] = 0
    rivals[symbols == SPACE] = 0
    ruled_out = np.zeros(len(symbols))
    if could_be:
        for at, symbol in np.argwhere(rivals[:, :-1] > MIN_PROBABILITY):
            if not could_be(at, symbol):
                ruled_out[at] += rivals[at, symbol]
                rivals[at, symbol] *= 2 * MIN_PROBABILITY
    confidences = np.minimum(own + ruled_out, own / (own + rivals.sum(axis=1) + 1e-12))
    for at in np.flatnonzero(symbols[1:] == symbols[:-1]):  # a double is one unless a blank parts it
        confidences[at + 1] *= min(probabilities[frames[at] : frames[at + 1], [SPACE, -1]].sum(), 1)
    return confidences.clip(0, 1), near[:, :, -2].max(axis=1)


def omission_probabilities(probabilities: NDArray, symbols: NDArray, frames: NDArray) -> NDArray:
    """Return, for each frame, the probability of a character that the decoded text leaves out."""
    unexplained = probabilities[:, 1:-1].astype(np.float64)
    inked = symbols != SPACE
    for reach in range(-4, 5):
        at = np.clip(frames[inked] + reach, 0, len(probabilities) - 1)
        unexplained[at, slice(None) if abs(reach) < 2 else symbols[inked] - 1] = 0
    return unexplained.sum(axis=1).clip(0, 1)
