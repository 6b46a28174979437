"""Connectionist temporal classification (Graves et al. 2006), with each symbol held to a window of frames.

The windows come from forced alignment. They keep training from settling on a wrong path, and make it
quick.
"""

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel

STATES = 8  # that can be live at one frame: four symbols, and the blanks before them


def targets(
    probabilities: NDArray[np.float32], symbols: NDArray, starts: NDArray, stops: NDArray
) -> NDArray[np.float32]:
    """Return the (frames, outputs) posteriors given that the frames spell `symbols`. The blank is last.

    Symbol k may be emitted only from frame `starts[k]` up to `stops[k]`.
    """
    out = np.zeros_like(probabilities)
    stops = np.maximum.accumulate(np.minimum(stops, len(probabilities)))
    lowest = 2 * np.searchsorted(stops, np.arange(len(probabilities)), "right")
    _forward_backward(probabilities, symbols, starts, lowest, out)
    return out


@kernel
def _forward_backward(
    probabilities: NDArray, symbols: NDArray, starts: NDArray, lowest: NDArray, out: NDArray
) -> None:
    """Run the scaled forward-backward algorithm, adding the state posteriors to `out`.

    State 2k + 1 is symbol k, and even states are blanks. At frame t, the STATES from `lowest[t]` on are
    live.
    """
    frames, blank, states = len(probabilities), probabilities.shape[1] - 1, 2 * len(symbols) + 1
    forward, emitted = np.zeros((frames, STATES)), np.zeros((frames, STATES))
    skips, running, fresh = np.zeros(states + 2), np.zeros(states + STATES + 4), np.zeros(STATES)
    for k in range(1, len(symbols)):
        skips[2 * k + 1] = symbols[k] != symbols[k - 1]
    running[2] = 1  # state s is at s + 2, so that s - 2 exists
    for t in range(frames):
        first, total = lowest[t], 1e-300
        for i in range(min(STATES, states - first)):
            s = first + i
            if s % 2 == 0 or starts[s // 2] <= t:
                emitted[t, i] = probabilities[t, symbols[s // 2] if s % 2 else blank] + 1e-12
            forward[t, i] = (running[s + 2] + running[s + 1] + skips[s] * running[s]) * emitted[t, i]
            total += forward[t, i]
        running[first] = running[first + 1] = 0
        for i in range(STATES):
            forward[t, i] /= total
            running[first + i + 2] = forward[t, i]
    for s in range(len(running)):
        running[s] = s == states - 1
    for t in range(frames - 1, -1, -1):
        first, both, total = lowest[t], 1e-300, 1e-300
        live = min(STATES, states - first)
        for i in range(live):
            s = first + i
            fresh[i] = running[s] + running[s + 1] + skips[s + 2] * running[s + 2]
            both, total = both + fresh[i] * forward[t, i], total + fresh[i] * emitted[t, i]
        running[first + live] = running[first + live + 1] = 0
        for i in range(live):
            s = first + i
            out[t, symbols[s // 2] if s % 2 else blank] += fresh[i] * forward[t, i] / both
            running[s] = fresh[i] * emitted[t, i] / total
