"""Connectionist temporal classification (Graves et al. 2006), with each symbol held to a window of frames.

In training, the windows come from forced alignment. They keep the network from settling on a wrong path,
and make the forward-backward algorithm quick.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel


class Occupancy(NamedTuple):
    """What the frames were, given that they spell a text.

    `targets`, (frames, classes), is the posterior of each class at each frame, and `centres` the expected
    frame of each symbol of the text.
    """

    targets: NDArray[np.float32]
    centres: NDArray


def forward_backward(
    probabilities: NDArray[np.float32],
    symbols: NDArray,
    starts: NDArray,
    stops: NDArray,
    floor: float = 1e-12,
) -> Occupancy:
    """Align (frames, classes) probabilities, whose last class is the blank, with a text of `symbols`.

    Symbol k may be emitted only from frame `starts[k]` up to `stops[k]`. `floor` is added to every
    probability, which limits what one unrecognised symbol can cost.
    """
    frames = np.arange(len(probabilities))
    stops = np.maximum.accumulate(np.minimum(stops, len(frames)))
    lowest = 2 * np.searchsorted(stops, frames, "right")
    highest = 2 * np.searchsorted(np.minimum.accumulate(starts[::-1])[::-1], frames, "right")
    targets, moments = np.zeros_like(probabilities), np.zeros((2, len(symbols)))
    band = max(int((highest - lowest).max()), 1) + 2
    _forward_backward(probabilities, symbols, starts, lowest, band, floor, targets, moments)
    return Occupancy(targets, moments[1] / (moments[0] + 1e-300))


@kernel
def _forward_backward(
    probabilities: NDArray,
    symbols: NDArray,
    starts: NDArray,
    lowest: NDArray,
    band: int,
    floor: float,
    targets: NDArray,
    moments: NDArray,
) -> None:
    """Add the state posteriors to `targets`, and each symbol's mass and mass times frame to `moments`.

    State 2k + 1 is symbol k, and even states are blanks. At frame t, `band` states from `lowest[t]` are live.
    """
    frames, blank, states = len(probabilities), probabilities.shape[1] - 1, 2 * len(symbols) + 1
    forward, emitted = np.zeros((frames, band)), np.zeros((frames, band))
    skips, running, fresh = np.zeros(states + 2), np.zeros(states + band + 4), np.zeros(band)
    for k in range(1, len(symbols)):
        skips[2 * k + 1] = symbols[k] != symbols[k - 1]
    running[2] = 1  # state s is at s + 2, so that s - 2 exists
    for t in range(frames):
        first, total = lowest[t], 1e-300
        for i in range(min(band, states - first)):
            s = first + i
            if s % 2 == 0 or starts[s // 2] <= t:
                emitted[t, i] = probabilities[t, symbols[s // 2] if s % 2 else blank] + floor
            forward[t, i] = (running[s + 2] + running[s + 1] + skips[s] * running[s]) * emitted[t, i]
            total += forward[t, i]
        running[first] = running[first + 1] = 0
        for i in range(band):
            forward[t, i] /= total
            running[first + i + 2] = forward[t, i]
    for s in range(len(running)):
        running[s] = s == states - 1
    for t in range(frames - 1, -1, -1):
        first, both, total = lowest[t], 1e-300, 1e-300
        live = min(band, states - first)
        for i in range(live):
            s = first + i
            fresh[i] = running[s] + running[s + 1] + skips[s + 2] * running[s + 2]
            both, total = both + fresh[i] * forward[t, i], total + fresh[i] * emitted[t, i]
        running[first + live] = running[first + live + 1] = 0
        for i in range(live):
            s, posterior = first + i, fresh[i] * forward[t, i] / both
            targets[t, symbols[s // 2] if s % 2 else blank] += posterior
            if s % 2:
                moments[0, s // 2] += posterior
                moments[1, s // 2] += posterior * t
            running[s] = fresh[i] * emitted[t, i] / total
