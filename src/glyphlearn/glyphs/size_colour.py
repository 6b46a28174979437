"""What the views normalise away, as a few numbers: a glyph's size and place, and its colours."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.images.foreground import ForegroundMaps

# Each trait's measures, and the least difference in each that could matter.
TRAITS = {
    # log height and width of the ink, its length and breadth at any angle, and how far down it lies
    "size": (0.1, 0.1, 0.1, 0.1, 0.05),
    # log height and width of the ink in the source's pixels, which a tight crop still tells
    "pixel size": (0.1, 0.1),
    # red against green and yellow against blue, for the ink and for the whole picture
    "colour": (12.0, 12.0, 12.0, 12.0),
    # lightness of the ink and of the whole picture, and log contrast
    "tone": (20.0, 20.0, 0.3),
}


def measure(scene: ForegroundMaps) -> NDArray:
    """All the traits' measures of each picture, (n, measures), in units of the least difference."""
    _, _, y, xx, yy, xy = scene.moments
    height, width = scene.layout[:, 1:].T
    gap = np.hypot(xx - yy, 2 * xy)
    spread = np.log([yy, xx, (xx + yy + gap) / 2, (xx + yy - gap) / 2]) / 2 - np.log(height * width) / 2
    means = np.empty((3, 2, len(scene)))
    _mean_colours(scene.pictures.pixels, scene.pictures.layout, scene.ink, means)
    red, green, blue = means
    measures = {
        "size": [*spread, (y + 0.5) / height],
        "pixel size": spread[:2] + np.log(scene.pictures.sizes.prod(axis=1)) / 2,
        "colour": [*(red - green), *((red + green) / 2 - blue)],
        "tone": [*means.mean(axis=0), np.log(scene.contrast + 8)],
    }
    return np.hstack([np.transpose(measures[name]) / units for name, units in TRAITS.items()])


@kernel
def _mean_colours(pixels: NDArray, layout: NDArray, ink: NDArray, means: NDArray) -> None:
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
