"""Describe a glyph by what a line network sees in it: the starter, or PP-OCRv6.

Each function gives a row of features for each of some images. With `inked`, the glyph is framed by its ink.
Otherwise it is taken to fill the image, light or dark.
"""

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import spans
from glyphlearn.glyphs import framing
from glyphlearn.glyphs.edges import blur_matrix
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.warp import REACH, cut, distort, terms, unchanged
from glyphlearn.pretrained.recogniser import HEIGHT, Backbone

STARTER_SIZE = 128  # channels between the starter's blocks
AT_ONCE = 24  # glyphs whose activations fit the cache
SHADING = 4.0  # pixels: broader changes of brightness are not strokes
FOCUS = 1.2  # steps of the starter on each side of a glyph's middle, where it names the character


def of_pretrained(backbone: Backbone, foreground: ForegroundMaps, rows: NDArray, inked: bool) -> NDArray:
    """Return the mean of PP-OCRv6's convolutional features, which tell more than those after attention."""
    if inked:
        crops = 1 - _crops(foreground, rows, inked, (HEIGHT, 48), (1.2, 1.2))
    else:
        crops = _crops(foreground, rows, inked, (HEIGHT, 32), (0.85, 0.8))
    return np.array([backbone(crop).local.mean(axis=0) for crop in (255 * crops).astype(np.uint8)])


def of_starter(foreground: ForegroundMaps, rows: NDArray, inked: bool) -> NDArray:
    """Return the output of the starter's last block. It reads a photo in both polarities, side by side."""
    from glyphlearn.glyphs.starter_blocks import last_block  # OpenCV is slow to import.

    if inked:
        lines = _crops(foreground, rows, inked, (32, 32), (1.25, 1.4))
    else:
        crops = _crops(foreground, rows, inked, (32, 24), (0.9, 1.0))
        crops -= blur_matrix(32, SHADING) @ crops @ blur_matrix(24, SHADING).T
        crops /= 2 * crops[:, 4:-4, 3:-3].std(axis=(1, 2), keepdims=True) + 1e-3
        lines = np.concatenate([crops, -crops], axis=2).clip(0, 1)
    steps = np.concatenate([last_block(lines[span]) for span in spans(len(lines), AT_ONCE)])
    steps = steps.reshape(len(rows), 1 if inked else 2, -1, STARTER_SIZE).mean(axis=1)
    weights = np.exp(-0.5 * ((np.arange(steps.shape[1]) - (steps.shape[1] - 1) / 2) / FOCUS) ** 2)
    return (steps * weights[:, None]).sum(axis=1) / weights.sum()


def _crops(
    foreground: ForegroundMaps, rows: NDArray, inked: bool, shape: tuple[int, int], reach: tuple[float, float]
) -> NDArray[np.float32]:
    """Return (rows, *shape) crops, stretched to run from 0 to 1, that extend `reach` crop units each way."""
    plane, transforms = framing.ink(foreground, upright=0.3) if inked else framing.whole(foreground)
    patches = cut(plane, foreground.layout[rows], transforms[rows], round(REACH * shape[0]), fade=inked)
    down, across = (far * ((2 * np.arange(n) + 1) / n - 1) for n, far in zip(shape, reach, strict=True))
    crops = distort(patches, np.arange(len(rows)), unchanged(len(rows)), terms(*np.meshgrid(across, down)))
    ordered, few = np.sort(crops, axis=1), crops.shape[1] // 100
    low, high = ordered[:, [few]], ordered[:, [-few]]
    return ((crops - low) / (high - low + 1)).clip(0, 1).reshape(-1, *shape)
