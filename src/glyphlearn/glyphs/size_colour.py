"""Size and colour features: what the views normalise away."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.images.foreground import ForegroundMaps

# Each group's features, as the least difference in each that could matter.
FEATURE_GROUPS = {
    # log height and width of the ink, its length and breadth at any angle, and how far down it lies
    "size": (0.1, 0.1, 0.1, 0.1, 0.05),
    # log height and width of the ink in the source's pixels, which a tight crop still tells
    "pixel size": (0.1, 0.1),
    # red against green and yellow against blue, for the ink and for the whole image
    "colour": (12.0, 12.0, 12.0, 12.0),
    # lightness of the ink and of the whole image, and log contrast
    "tone": (20.0, 20.0, 0.3),
}


def measure(foreground: ForegroundMaps) -> NDArray:
    """Return each image's (n, features) size and colour features, in units of the least difference."""
    _, _, y, xx, yy, xy = foreground.moments
    height, width = foreground.layout[:, 1:].T
    gap = np.hypot(xx - yy, 2 * xy)
    spread = np.log([yy, xx, (xx + yy + gap) / 2, (xx + yy - gap) / 2]) / 2 - np.log(height * width) / 2
    means = np.empty((3, 2, len(foreground)))
    _mean_colours(foreground.pictures.pixels, foreground.pictures.layout, foreground.ink, means)
    red, green, blue = means
    features = {
        "size": [*spread, (y + 0.5) / height],
        "pixel size": spread[:2] + np.log(foreground.pictures.sizes.prod(axis=1)) / 2,
        "colour": [*(red - green), *((red + green) / 2 - blue)],
        "tone": [*means.mean(axis=0), np.log(foreground.contrast + 8)],
    }
    return np.hstack([np.transpose(features[name]) / units for name, units in FEATURE_GROUPS.items()])


@kernel
def _mean_colours(pixels: NDArray, layout: NDArray, ink: NDArray, means: NDArray) -> None:
    """Write the mean RGB of each foreground and each whole image into `means`, (3, 2, n)."""
    done = 0
    for n in range(len(layout)):
        count, channels = layout[n, 1] * layout[n, 2], layout[n, 3]
        weights = ink[done:]
        done += count
        for channel in range(3):
            if channel >= channels:
                means[channel, 0, n], means[channel, 1, n] = means[0, 0, n], means[0, 1, n]
                continue
            values, inked, plain, weight = pixels[layout[n, 0] + channel :], 0, 0, 0
            for i in range(count):
                value = values[np.uint64(i * channels)]
                inked, plain, weight = inked + value * weights[i], plain + value, weight + weights[i]
            means[channel, 0, n], means[channel, 1, n] = (
                inked / weight if weight else plain / count,
                plain / count,
            )
