"""The optional file beside a photo that says where its value is: a.box.json for a.jpg."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glyphlearn.errors import SourceError
from glyphlearn.files import read_text

BOX_ENDING = ".box.json"
SMALLEST = 2  # pixels, of a box's sides
EXPECTED = (
    "expected the value's box in pixels, as [left, top, right, bottom], "
    "or as four corners [[x, y], ...] that go clockwise from the text's top left"
)


def box_path(photo: Path) -> Path:
    return photo.with_suffix(BOX_ENDING)


def read_box(photo: Path) -> NDArray[np.float64] | None:
    """Return the (4, 2) corners that a photo's box file gives, or None if it has no such file."""
    if not (path := box_path(photo)).is_file():
        return None
    text = read_text(path)
    try:
        return corners_of(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise SourceError(EXPECTED, path) from error


def box_file(box: ArrayLike) -> bytes:
    """Return the contents of a box file."""
    return (json.dumps(corners_of(box).round(1).tolist()) + "\n").encode()


def corners_of(box: ArrayLike) -> NDArray[np.float64]:
    """Check a box or a convex quadrilateral, and return its corners clockwise from the text's top left."""
    try:
        corners = np.array(box, np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise SourceError(EXPECTED) from error
    if corners.shape == (4,) and (corners[:2] < corners[2:]).all():
        corners = corners[[[0, 1], [2, 1], [2, 3], [0, 3]]]
    if corners.shape != (4, 2) or not (abs(corners) < 2**31).all():
        raise SourceError(EXPECTED)
    across, down = (np.roll(corners, -1, axis=0) - corners).T
    turns = across * np.roll(down, -1) - down * np.roll(across, -1)
    if turns.min() <= 0 or np.hypot(across, down).min() < SMALLEST:
        raise SourceError(EXPECTED)
    return corners
