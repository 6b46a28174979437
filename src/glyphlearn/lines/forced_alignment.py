"""Cut a line into the clusters of its transcription, by where a network's CTC spikes fall."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.lines.ctc import forward_backward
from glyphlearn.lines.features import STEP
from glyphlearn.lines.normalise import RIM
from glyphlearn.text import SPACE

# The least probability of a symbol at a frame, so that the others place one not yet learnt.
UNRECOGNISED = 1e-4
LEEWAY = 400  # frames that a symbol may lie from where even spacing puts it
STRAYING = 0.4  # the cost in pixels of ink of cutting a pixel away from where the widths say


def align_by_network(
    posteriors: NDArray, ink: NDArray, symbols: NDArray, lengths: NDArray, widths: NDArray
) -> NDArray:
    """Return the (clusters, 2) first and last columns in a normalised line's `ink`.

    The text is `symbols`, of which each cluster takes `lengths`. `widths` are the clusters' usual ones.
    """
    even = np.arange(len(symbols)) * len(posteriors) // len(symbols)
    frames = forward_backward(posteriors, symbols, even - LEEWAY, even + LEEWAY, UNRECOGNISED).centres
    firsts = lengths.cumsum() - lengths
    centres = np.maximum.accumulate(STEP * (np.add.reduceat(frames, firsts) / lengths + 0.5))
    inked = symbols[firsts] != SPACE
    if (pairs := inked[1:] & inked[:-1]).any():
        widths = widths * np.median((2 * np.diff(centres) / (widths[1:] + widths[:-1]))[pairs]).clip(0.4, 2.5)
    spans = np.zeros((len(centres), 2))
    spans[inked] = _cut(
        ink[RIM:-RIM].clip(0).sum(axis=0), centres[inked], widths[inked], np.cumsum(~inked)[inked]
    )
    (spaces,) = np.nonzero(~inked)
    spans[spaces] = np.sort(np.c_[spans[spaces - 1, 1], spans[spaces + 1, 0]])
    return spans


@kernel
def _cut(profile: NDArray, centres: NDArray, widths: NDArray, words: NDArray) -> NDArray:
    """Return each character's sides: where there is least ink, near where the widths put them."""
    spans = np.empty((len(centres), 2))
    for n in range(len(centres)):
        for side in range(2):
            neighbour, likely = n + 2 * side - 1, centres[n] + (side - 0.5) * widths[n]
            # It may be far wider than usual, as an ornate capital is.
            low, high = likely - (0.8 - 0.5 * side) * widths[n], likely + (0.3 + 0.5 * side) * widths[n]
            if 0 <= neighbour < len(centres):
                apart, usual = centres[neighbour] - centres[n], widths[n] + widths[neighbour]
                limit = centres[n] + 0.7 * apart
                low, high = (low, min(high, limit)) if side else (max(low, limit), high)
                if words[neighbour] == words[n] and abs(apart) < 0.8 * usual:  # they share this side
                    likely = centres[n] + apart * widths[n] / usual
                    low, high = likely - 0.3 * abs(apart), likely + 0.3 * abs(apart)
            spans[n, side], least = min(max(likely, 0), len(profile)), 1e9
            for x in range(max(int(low), 0), min(int(high) + 1, len(profile))):
                cost = profile[x] + STRAYING * abs(x + 0.5 - likely)
                if cost < least:
                    spans[n, side], least = x + 0.5, cost
    return spans
