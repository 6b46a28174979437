"""The feature extractor of one view."""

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
    """Turns a view's patches into binary codes, with the random descriptors that were drawn for it."""

    view: View
    descriptors: Descriptors

    @classmethod
    def drawn(cls, view: View, patches: NDArray[np.uint8], rng: np.random.Generator) -> Self:
        """Draw the descriptors from a sample of the (n, side, side) patches."""
        chosen = rng.permutation(len(patches))[:256]
        symbols = view.symbols(patches, chosen, unchanged(len(chosen)))
        return cls(view, Descriptors.copied_from(symbols, view.design, rng))

    def __call__(
        self, patches: NDArray, chosen: NDArray | None = None, warps: NDArray | None = None
    ) -> NDArray:
        """Return the (n, words) codes of the chosen patches (default all), through any warps given."""
        chosen = np.arange(len(patches)) if chosen is None else chosen
        warps = unchanged(len(chosen)) if warps is None else warps
        codes = aligned((len(chosen), self.view.words), np.uint64)

        def encode(span: slice) -> None:
            symbols = self.view.symbols(patches, chosen[span], warps[span])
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
