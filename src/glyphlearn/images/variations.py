"""The papers' data augmentation, for stacks of images of one size: affine distortions and noise.

A transform is a (2, 3) affine map from each pixel of the result to where it is read from, both counted as x
and y from the image's centre.
"""

import numpy as np
from numpy.typing import NDArray

from glyphlearn.images.warp import REACH, cut


def shifts(*steps: tuple[int, int]) -> NDArray:
    """Return the translations by each (right, down) number of pixels."""
    return np.array([[[1, 0, -x], [0, 1, -y]] for x, y in steps], float).reshape(-1, 2, 3)


def skews(*slopes: float) -> NDArray:
    """Return the horizontal shears by each slope, to the left and to the right."""
    return np.array([[[1, way * slope, 0], [0, 1, 0]] for slope in slopes for way in (-1, 1)], float)


AXES, DIAGONALS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]), np.array([(1, 1), (-1, -1), (1, -1), (-1, 1)])
IDENTITY = shifts((0, 0))
# The copies that are trained on. Each set starts with the image as it is.
DISTORTIONS = {
    "none": IDENTITY,
    "skews": np.r_[IDENTITY, skews(1 / 5, 1 / 3, 1 / 2)],  # 11.3, 18.5 and 26.5 degrees
    "shifts": np.r_[IDENTITY, shifts(*AXES, *DIAGONALS, *2 * AXES, *2 * DIAGONALS)],
    "both": np.r_[IDENTITY, shifts(*AXES, *DIAGONALS, *2 * AXES), skews(*np.tan(np.radians([13, 26])))],
}
# Test-time augmentation: the copies whose scores are added when an image is read.
VOTES = {
    "none": IDENTITY,
    "skews": np.r_[IDENTITY, skews(1 / 5)],
    "shifts": np.r_[IDENTITY, shifts(*AXES, *DIAGONALS)],
    "both": np.r_[IDENTITY, shifts(*AXES, *DIAGONALS), skews(1 / 5)],
}


def warp_affine(
    images: NDArray[np.uint8], chosen: NDArray, transforms: NDArray, shape: tuple[int, int] | None = None
) -> NDArray[np.uint8]:
    """Warp each `chosen` grey or colour image by its transform, on a black canvas of `shape` or its own."""
    if images.ndim == 4:
        used, chosen = np.unique(chosen, return_inverse=True)
        return np.stack(
            [warp_affine(plane, chosen, transforms, shape) for plane in np.moveaxis(images[used], 3, 0)], -1
        )
    height, width = images.shape[1:]
    rows, columns = shape or (height, width)
    side = max(rows, columns)
    frames = np.array(np.broadcast_to(transforms, (len(chosen), 2, 3)), float)
    # The canvas is the top left corner of the square patch that `cut` gives.
    frames[:, :, 2] += frames[:, :, :2] @ [(side - columns) / 2, (side - rows) / 2]
    frames[:, :, 2] += (width - 1) / 2, (height - 1) / 2
    frames[:, :, :2] *= side / (2 * REACH)
    layout = np.column_stack([chosen * height * width, np.tile([height, width], (len(chosen), 1))])
    plane = np.require(images, requirements=["C", "W"]).reshape(-1)
    return cut(plane, layout.astype(np.int64), frames, side, fade=True)[:, :rows, :columns]


def vary(
    exemplars: NDArray[np.uint8],
    count: int,
    rng: np.random.Generator,
    scales: tuple[float, float] = (1.0, 2.0),
    degrees: float = 15.0,
) -> NDArray[np.uint8]:
    """`count` variations of each exemplar in turn, light on black, on a canvas that clips none.

    Each is stretched by factors drawn from `scales`, one for x and one for y, and then turned by up to
    `degrees` either way. The defaults are those of Ganesh Murthy and Venkatesh (1998).
    """
    chosen = np.arange(len(exemplars)).repeat(count)
    angle = np.radians(rng.uniform(-degrees, degrees, len(chosen)))
    cos, sin = np.cos(angle), np.sin(angle)
    turns = np.stack([cos, sin, 0 * sin, -sin, cos, 0 * sin], axis=1).reshape(-1, 2, 3)
    widest = np.radians(min(degrees, 45))
    side = int(np.ceil(max(exemplars.shape[1:3]) * max(scales) * (np.cos(widest) + np.sin(widest))))
    return warp_affine(exemplars, chosen, turns / rng.uniform(*scales, (len(chosen), 2, 1)), (side, side))


def drop_ink(ink: NDArray[np.bool_], share: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Return the images with each pixel of ink erased with probability `share`."""
    kept = ink.copy()
    kept[ink] = rng.random(np.count_nonzero(ink), np.float32) >= share
    return kept


def flip_pixels(ink: NDArray[np.bool_], share: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Add salt-and-pepper noise: flip each pixel, of ink or of background, with probability `share`."""
    return ink ^ (rng.random(ink.shape, np.float32) < share)
