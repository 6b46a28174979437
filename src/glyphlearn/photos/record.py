"""The record of where teaching found each photo's value."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.containers import Outline
from glyphlearn.stored import Stored, as_array


class PhotoRecord(NamedTuple):
    """Each photo has the (4, 2) corners of its value in `outlines`, in fractions of its sides, or zeros.

    Each crop that the line recogniser was taught has its photo, and its line of the value, in `crops`.
    After those, it was taught the `made_up` values.
    `missed` is the share of photos whose value was not found, or would not have been had they been left out.
    """

    outlines: NDArray[np.float64]
    crops: NDArray[np.int64]
    made_up: list[str]
    missed: float

    def outline(self, photo: int) -> Outline | None:
        corners = self.outlines[photo]
        return tuple((x, y) for x, y in corners.round(4).tolist()) if corners.any() else None

    def to_arrays(self) -> dict[str, NDArray]:
        return {
            "outlines": self.outlines,
            "crops": self.crops,
            "missed": np.array(self.missed),
            "made up": as_array("\n".join(self.made_up)),
        }

    @classmethod
    def from_arrays(cls, stored: Stored, labels: list[str]) -> Self:
        crops = stored.take("crops", np.int64, (None, 2), (0, 2**31))
        sound = (photo < len(labels) and line <= labels[photo].count("\n") for photo, line in crops)
        stored.require(all(sound), "crops")
        outlines = stored.take("outlines", np.float64, (len(labels), 4, 2), (0, 1))
        return cls(
            outlines,
            crops,
            stored.text("made up").splitlines(),
            float(stored.take("missed", np.float64, (), (0, 1))),
        )


def crop_names(crops: NDArray, names: list[str], labels: list[str]) -> tuple[list[str], list[str]]:
    """Return the name of each crop's photo, and the crop's text."""
    return [names[photo] for photo, _ in crops], [labels[photo].split("\n")[line] for photo, line in crops]
