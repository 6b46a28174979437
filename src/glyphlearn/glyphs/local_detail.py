"""Describe an image by a grid of local features, and measure where it departs from reference images."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glyphlearn._compute.kernels import kernel
from glyphlearn.glyphs.edges import blur_matrix

SIDE, GRID = 160, 32  # pixels, and cells, along each side of an image of any shape
ORIENTATIONS = 6
CHANNELS = ORIENTATIONS + 6  # then two each for spots, thin lines and colour
DARK = 24  # grey levels added before the logarithm, so that the noise of shadows is not magnified
HALF_EDGE, HALF_SPOT, HALF_LINE, HALF_TINT = 0.06, 0.2, 0.1, 0.3  # log contrasts that give half the most
GLARE, TINT = 0.5, 0.4  # the weights of light marks and of colour, which lamps change more than dark marks
SHIFT, PLAY = 4, 2  # in cells: how far the whole image may move, and each patch beyond that
PATCH = 3  # cells along the side of a patch
_PAD = SHIFT + PLAY + PATCH
_WIDE = GRID + 2 * _PAD


def describe(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return (4, CHANNELS, GRID, GRID) features: for one grid, and for those about half a cell from it.

    They are a histogram of oriented gradients, and centre-surround contrasts. All are of log intensity, so
    the strength and colour of the light cancel.
    """
    small = Image.fromarray(pixels).resize((SIDE, SIDE), Image.Resampling.BILINEAR).convert("RGB")
    red, green, blue = np.asarray(small, np.float32).transpose(2, 0, 1) + DARK
    planes = np.log([(red + 2 * green + blue) / 4, red / green, blue / green])
    down, across = np.gradient(planes[0])
    bins = np.arctan2(down, across) * (ORIENTATIONS / np.pi) % ORIENTATIONS
    apart = abs(bins - np.arange(ORIENTATIONS, dtype=np.float32)[:, None, None])
    edges = np.sqrt(down**2 + across**2) * (1 - np.minimum(apart, ORIENTATIONS - apart)).clip(0)
    blur = blur_matrix(SIDE, 2.5)
    line = planes[0] - blur @ planes[0] @ blur.T
    lines = np.sqrt(_pooled(np.maximum([-line, line], 0) ** 2, 0.6))
    spot, *tints = _pooled(planes, 0.5) - _pooled(planes, 1.3)
    weights = np.array([1, GLARE])[:, None, None]
    features = np.concatenate(
        [
            _saturated(_pooled(edges, 0.6), HALF_EDGE),
            weights * _saturated(np.maximum([-spot, spot], 0), HALF_SPOT),
            weights * _saturated(lines, HALF_LINE),
            0.5 + TINT * _saturated(np.array(tints), HALF_TINT),
        ]
    )
    grids = [features[:, row::2, column::2] for row in range(2) for column in range(2)]
    return (255 * np.array(grids) + 0.5).astype(np.uint8)


def _pooled(planes: NDArray, sigma: float) -> NDArray:
    """Blur (n, SIDE, SIDE) planes by `sigma` cells, and sample them twice a cell each way."""
    pool = blur_matrix(SIDE, sigma * SIDE / GRID)[((np.arange(2 * GRID) + 0.5) * SIDE / GRID / 2).astype(int)]
    return pool @ planes @ pool.T


def _saturated(values: NDArray, half: float) -> NDArray:
    return values / (abs(values) + half)


def padded(features: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Lay out (n, CHANNELS, GRID, GRID) features as `departures` takes them."""
    wide = np.pad(features, [(0, 0), (0, 0), (_PAD, _PAD), (_PAD, _PAD)], "edge")
    return wide.reshape(len(features), CHANNELS, -1).astype(np.float32) / np.float32(255)


def departures(grids: NDArray[np.float32], references: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the (GRID, GRID) distance of each patch to the nearest one at about its place in any reference.

    `grids` are those of one image. Distances are taken both ways, as the gap that a missing piece leaves
    matches the background beside it.
    """
    both = np.empty((2, len(references), _WIDE * _WIDE), np.float32)
    _match(grids, references, both[0], both[1])
    extra, missing = both.reshape(2, -1, _WIDE, _WIDE)[:, :, _PAD:-_PAD, _PAD:-_PAD]
    return np.sqrt(np.maximum(extra.min(axis=0), _widened(missing).min(axis=0)) / PATCH**2)


def _widened(maps: NDArray) -> NDArray:
    """Apply a 3x3 maximum filter to the last two axes."""
    for _ in range(2):
        wide = maps.copy()
        np.maximum(wide[..., 1:], maps[..., :-1], out=wide[..., 1:])
        np.maximum(wide[..., :-1], maps[..., 1:], out=wide[..., :-1])
        maps = wide.swapaxes(-1, -2)
    return maps


@kernel
def _differences(image: NDArray, reference: NDArray, first: int, shift: int, costs: NDArray) -> float:
    """Write the squared distance of each cell from `first` on to the shifted reference's. Return the sum."""
    for i in range(len(costs)):
        costs[i] = 0
    for channel in range(len(image)):
        ours, theirs = image[channel, first:], reference[channel, first + shift :]
        for i in range(len(costs)):
            costs[i] += (ours[i] - theirs[i]) * (ours[i] - theirs[i])
    total = np.float32(0)
    for i in range(len(costs)):
        total += costs[i]
    return float(total)


@kernel
def _match(grids: NDArray, references: NDArray, extra: NDArray, missing: NDArray) -> None:
    """Align each reference by its best shift. Write the least cost of each patch of ours, and of theirs.

    The grids are worked on as one long row, which vectorises well. The wrap-around falls in the padding.
    """
    first, count = _PAD * _WIDE + _PAD, (GRID - 1) * _WIDE + GRID
    corner = first - PATCH // 2 * (_WIDE + 1)
    costs, patches = np.empty(count + (PATCH - 1) * (_WIDE + 1), np.float32), np.empty(count, np.float32)
    for n in range(len(references)):
        least, whole = np.inf, 0
        for down in range(-SHIFT, SHIFT + 1, 2):
            for across in range(-SHIFT, SHIFT + 1, 2):
                total = _differences(grids[0], references[n], corner, down * _WIDE + across, costs)
                if total < least:
                    least, whole = total, down * _WIDE + across
        for i in range(extra.shape[1]):
            extra[n, i] = missing[n, i] = 1e9
        for grid in range(len(grids)):
            for step in range((2 * PLAY + 1) ** 2):
                play = (step // (2 * PLAY + 1) - PLAY) * _WIDE + step % (2 * PLAY + 1) - PLAY
                _differences(grids[grid], references[n], corner, whole + play, costs)
                for i in range(count):
                    patches[i] = 0
                for k in range(PATCH * PATCH):
                    part = costs[k // PATCH * _WIDE + k % PATCH :]
                    for i in range(count):
                        patches[i] += part[i]
                ours, theirs = extra[n, first:], missing[n, first + play :]
                for i in range(count):
                    ours[i] = min(ours[i], patches[i])
                for i in range(count):
                    theirs[i] = min(theirs[i], patches[i])
