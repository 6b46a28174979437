"""A whole photo as a model keeps it: reduced, and compressed as a JPEG with no metadata."""

import io
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glyphlearn.errors import ModelError
from glyphlearn.stored import Stored

MAX_PHOTO_SIDE = 1600  # pixels, both to be stored and to be read; text a hundredth as high is still legible
QUALITY = 93  # which keeps the faint strokes of a dark display


class Photo(NamedTuple):
    """`box` has the (4, 2) corners of its value in the JPEG's pixels, if the user gave them."""

    jpeg: bytes
    box: NDArray[np.float64] | None = None

    @classmethod
    def of(cls, pixels: NDArray[np.uint8], box: NDArray[np.float64] | None = None) -> Self:
        Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=QUALITY)
        return cls(file.getvalue(), box)

    def pixels(self) -> NDArray[np.uint8]:
        try:
            with Image.open(io.BytesIO(self.jpeg), formats=["JPEG"]) as image:
                if max(image.size) > MAX_PHOTO_SIDE or image.mode not in ("L", "RGB"):
                    raise OSError("not as it was stored")
                return np.asarray(image)
        except (OSError, Image.DecompressionBombError) as error:
            raise ModelError("the model is damaged (one of its photos cannot be read)") from error


def photos_to_arrays(photos: Sequence[Photo]) -> dict[str, NDArray]:
    if not photos:
        return {}
    return {
        "jpegs": np.frombuffer(b"".join(photo.jpeg for photo in photos), np.uint8),
        "lengths": np.array([len(photo.jpeg) for photo in photos], np.int64),
        "boxes": np.array([np.zeros((4, 2)) if photo.box is None else photo.box for photo in photos]),
    }


def photos_from_arrays(stored: Stored, count: int) -> list[Photo]:
    if not stored.has("jpegs"):
        return []
    lengths = stored.take("lengths", np.int64, (count,), (1, 2**31))
    jpegs = np.split(stored.take("jpegs", np.uint8, (int(lengths.sum()),)), lengths.cumsum()[:-1])
    boxes = stored.take("boxes", np.float64, (count, 4, 2), (-MAX_PHOTO_SIDE, 2 * MAX_PHOTO_SIDE))
    return [Photo(jpeg.tobytes(), box if box.any() else None) for jpeg, box in zip(jpegs, boxes, strict=True)]
