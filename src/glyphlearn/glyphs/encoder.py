"""A view together with the descriptors that were drawn for it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import for_spans
from glyphlearn._compute.vectors import WORDS, aligned
from glyphlearn.glyphs.descriptors import OFFSETS, SYMBOLS, Descriptors
from glyphlearn.glyphs.views import View
from glyphlearn.images.warp import unchanged
from glyphlearn.stored import Stored


@dataclass(frozen=True)
class Encoder:
    view: View
    descriptors: Descriptors

    @classmethod
    def drawn(cls, view: View, patches: NDArray[np.uint8], rng: np.random.Generator) -> Self:
        """With descriptors copied from some of the patches."""
        chosen = rng.permutation(len(patches))[:256]
        symbols = view.symbols(patches, chosen, unchanged(len(chosen)))
        return cls(view, Descriptors.copied_from(symbols, view.design, rng))

    def __call__(
        self, patches: NDArray, chosen: NDArray | None = None, maps: NDArray | None = None
    ) -> NDArray:
        """The codes of the chosen patches (or all), each through its map (or as it is)."""
        chosen = np.arange(len(patches)) if chosen is None else chosen
        maps = unchanged(len(chosen)) if maps is None else maps
        codes = aligned((len(chosen), self.view.words), np.uint64)

        def encode(span: slice) -> None:
            symbols = self.view.symbols(patches, chosen[span], maps[span])
            self.view.pool(self.descriptors, symbols, codes[span])

        for_spans(encode, len(chosen), 256)
        return codes

    def to_arrays(self) -> dict[str, NDArray]:
        return self.descriptors._asdict()

    @classmethod
    def from_arrays(cls, view: View, stored: Stored) -> Self:
        blocks, radius = view.design.blocks, view.design.radius
        offsets = stored.take("offsets", np.int64, (blocks, OFFSETS, 2), (-radius, radius))
        return cls(
            view, Descriptors(offsets, stored.take("masks", np.uint64, (blocks, OFFSETS, SYMBOLS, WORDS)))
        )
