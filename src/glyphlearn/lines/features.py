"""Frame features: histograms of gradient direction in horizontal zones, at every second column of a line."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.lines.normalise import HEIGHT

STEP = 2  # pixels for a frame
CHANNELS = 9  # eight directions, and the ink itself
ZONES = 10


def frames(ink: NDArray[np.float32], zones: int = ZONES) -> NDArray[np.float32]:
    """Return the (columns / STEP, zones x CHANNELS) features of (HEIGHT, columns) ink."""
    out = np.zeros((zones * CHANNELS, ink.shape[1] // STEP), np.float32)
    pooled = np.zeros((zones * CHANNELS, ink.shape[1]), np.float32)
    _frames(np.ascontiguousarray(ink), _overlaps(zones), pooled, out)
    return np.ascontiguousarray(out.T)


@cache
def _overlaps(zones: int) -> NDArray[np.float32]:
    """Return the (zones, HEIGHT) pooling weights: triangles that overlap by half."""
    rows = (np.arange(HEIGHT) + 0.5) * zones / HEIGHT - 0.5
    shares = np.maximum(0, 1 - abs(rows - np.arange(zones)[:, None]))
    return (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _frames(ink: NDArray, overlaps: NDArray, pooled: NDArray, out: NDArray) -> None:
    """Split Sobel gradients by direction, pool them into zones, and subsample the columns into `out`."""
    f = np.float32
    height, width = ink.shape
    across, down, channel = np.empty(width - 2, f), np.empty(width - 2, f), np.empty(width - 2, f)
    for y in range(height):
        a, b, c = ink[max(y - 1, 0)], ink[y], ink[min(y + 1, height - 1)]
        for x in range(width - 2):
            across[x] = (a[x + 2] - a[x] + c[x + 2] - c[x]) * f(0.25) + (b[x + 2] - b[x]) * f(0.5)
            down[x] = (c[x] - a[x] + c[x + 2] - a[x + 2]) * f(0.25) + (c[x + 1] - a[x + 1]) * f(0.5)
        for k in range(CHANNELS):
            # A gradient is split between the nearest axis and the nearest diagonal.
            first, second = f(1 - 2 * (k & 1)), f(1 - (k & 2))
            if k < 4:
                along, other = (across, down) if k < 2 else (down, across)
                for x in range(width - 2):
                    channel[x] = max(first * along[x] - abs(other[x]), f(0))
            elif k < 8:
                for x in range(width - 2):
                    channel[x] = f(1.414) * max(min(first * across[x], second * down[x]), f(0))
            else:
                for x in range(width - 2):
                    channel[x] = f(0.4) * max(b[x + 1], f(0))
            for zone in range(len(overlaps)):
                share, row = overlaps[zone, y], pooled[zone * CHANNELS + k]
                for x in range(width - 2 if share else 0):
                    row[x] += share * channel[x]
    for k in range(len(out)):
        row, smooth = pooled[k], out[k, 1:]
        for t in range(out.shape[1] - 2):
            mean = (row[2 * t] + row[2 * t + 3]) * f(0.125) + (row[2 * t + 1] + row[2 * t + 2]) * f(0.375)
            smooth[t] = f(3) * np.sqrt(mean + f(0.01)) - f(0.3)  # the root keeps faint strokes in view
