"""The papers' distortions and noise, for stacks of images of one size. A move is a (2, 3) affine map that
takes each pixel of the result to where it is read from, both counted as x and y from the image's centre.
"""

import numpy as np
from numpy.typing import NDArray

from glyphlearn.images.warp import REACH, cut


def shifts(*steps: tuple[int, int]) -> NDArray:
    """Moves by so many pixels right and down."""
    return np.array([[[1, 0, -x], [0, 1, -y]] for x, y in steps], float).reshape(-1, 2, 3)


def skews(*slopes: float) -> NDArray:
    """Moves that lean an image by each slope, to the left and to the right."""
    return np.array([[[1, way * slope, 0], [0, 1, 0]] for slope in slopes for way in (-1, 1)], float)


AXES, DIAGONALS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]), np.array([(1, 1), (-1, -1), (1, -1), (-1, 1)])
AS_IT_IS = shifts((0, 0))
# Each starts with the image as it is.
DISTORTIONS = {
    "none": AS_IT_IS,
    "skews": np.r_[AS_IT_IS, skews(1 / 5, 1 / 3, 1 / 2)],  # 11.3, 18.5 and 26.5 degrees
    "shifts": np.r_[AS_IT_IS, shifts(*AXES, *DIAGONALS, *2 * AXES, *2 * DIAGONALS)],
    "both": np.r_[AS_IT_IS, shifts(*AXES, *DIAGONALS, *2 * AXES), skews(*np.tan(np.radians([13, 26])))],
}
# The copies whose scores are added when an image is read.
VOTES = {
    "none": AS_IT_IS,
    "skews": np.r_[AS_IT_IS, skews(1 / 5)],
    "shifts": np.r_[AS_IT_IS, shifts(*AXES, *DIAGONALS)],
    "both": np.r_[AS_IT_IS, shifts(*AXES, *DIAGONALS), skews(1 / 5)],
}


def move(
    images: NDArray[np.uint8], chosen: NDArray, moves: NDArray, shape: tuple[int, int] | None = None
) -> NDArray[np.uint8]:
    """Each chosen image, grey or colour, under its move, on a black canvas of `shape` or of its own."""
    if images.ndim == 4:
        used, chosen = np.unique(chosen, return_inverse=True)
        return np.stack([move(plane, chosen, moves, shape) for plane in np.moveaxis(images[used], 3, 0)], -1)
    height, width = images.shape[1:]
    rows, columns = shape or (height, width)
    side = max(rows, columns)
    frames = np.array(np.broadcast_to(moves, (len(chosen), 2, 3)), float)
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
    return move(exemplars, chosen, turns / rng.uniform(*scales, (len(chosen), 2, 1)), (side, side))


def drop_ink(ink: NDArray[np.bool_], share: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """With each pixel of ink lost by this chance."""
    kept = ink.copy()
    kept[ink] = rng.random(np.count_nonzero(ink), np.float32) >= share
    return kept


def flip_pixels(ink: NDArray[np.bool_], share: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Salt and pepper: each pixel, of ink or of ground, is flipped by this chance."""
    return ink ^ (rng.random(ink.shape, np.float32) < share)
