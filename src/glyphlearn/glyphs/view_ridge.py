"""One view's classifier for small sets: kernel ridge regression on augmented copies of the examples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.glyphs.classifier import Evidence, Validation
from glyphlearn.glyphs.encoder import Encoder
from glyphlearn.glyphs.kernel_ridge import KernelRidge
from glyphlearn.glyphs.views import View
from glyphlearn.images.warp import TERMS
from glyphlearn.stored import Stored

MAX_COPIES = 32  # augmented copies of one example


@dataclass
class ViewRidge:
    """`patches` show the taught examples, and `warps`, (examples, copies, 2, TERMS), augment them."""

    encoder: Encoder
    patches: NDArray[np.uint8]
    warps: NDArray[np.float32]
    ridge: KernelRidge

    @classmethod
    def fit(
        cls,
        view: View,
        patches: NDArray[np.uint8],
        examples: NDArray,
        classes: NDArray,
        groups: NDArray,
        copies: int,
        rng: np.random.Generator,
    ) -> tuple[Self, Validation]:
        """Fit to `copies` copies of each example, and validate. The arrays have an entry for each example."""
        numbers = np.tile(np.arange(copies), len(patches))
        warps = view.augmentations(numbers, rng).reshape(-1, copies, 2, TERMS)
        encoder = Encoder.drawn(view, patches, rng)
        ridge, validation = KernelRidge.fit(
            _codes(encoder, patches, warps), examples, classes, groups, windows=view.stroke_windows
        )
        return cls(encoder, patches, warps, ridge), validation

    def score(self, patches: NDArray[np.uint8]) -> Evidence:
        return self.ridge.score(self.encoder(patches))

    def to_arrays(self) -> dict[str, NDArray]:
        # Codes are made anew rather than stored, as they are a hundred times the size of the patches.
        arrays: dict[str, NDArray] = {"patches": self.patches, "maps": self.warps}
        return self.encoder.to_arrays() | self.ridge.to_arrays() | arrays

    @classmethod
    def from_arrays(cls, view: View, stored: Stored, classes: NDArray) -> Self:
        patches = stored.take("patches", np.uint8, (None, view.side, view.side))
        warps = stored.take("maps", np.float32, (len(patches), None, 2, TERMS), (-100, 100))
        stored.require((copies := warps.shape[1]) <= MAX_COPIES, "maps")
        encoder = Encoder.from_arrays(view, stored)
        ridge = KernelRidge.from_arrays(
            stored, _codes(encoder, patches, warps), copies, classes, view.stroke_windows
        )
        return cls(encoder, patches, warps, ridge)


def _codes(encoder: Encoder, patches: NDArray[np.uint8], warps: NDArray[np.float32]) -> NDArray[np.uint64]:
    return encoder(patches, np.repeat(np.arange(len(patches)), warps.shape[1]), warps.reshape(-1, 2, TERMS))
