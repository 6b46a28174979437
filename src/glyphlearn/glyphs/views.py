"""The views: feature pipelines that each crop a patch from an image and turn it into a binary code.

No one view suits ink, photos, faces, loose objects and surfaces alike, so teaching tries them all.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.vectors import WORDS, aligned
from glyphlearn.glyphs import framing
from glyphlearn.glyphs.codes import LEVELS, tally
from glyphlearn.glyphs.descriptors import Descriptors, Design
from glyphlearn.glyphs.edges import RIM, blur_matrix, edge_symbols
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.warp import REACH, Distortion, cut, distort, terms, unchanged

AS_IS = ((1, 1),)
MIRRORED = ((1, 1), (-1, 1))
ANY_FLIP = ((1, 1), (-1, -1), (-1, 1), (1, -1))


@dataclass(frozen=True)
class View:
    """How to crop an image, augment it, find its edges and pool the descriptors that fire on them."""

    framing: Callable[[ForegroundMaps], framing.Crop]
    distortion: Distortion
    flips: tuple[tuple[int, int], ...] = AS_IS  # signs of x and y, which an example's copies take in turn
    shape: tuple[int, int] = (32, 32)  # rows and columns sampled
    polar: bool = False  # rows are rings and columns are angles
    flatten: float = 0  # take out shading broader than this many pixels
    signed: bool = True
    design: Design = field(default_factory=Design)
    cell: int = 4
    window: tuple[int, int] | None = (3, 3)  # in cells; None counts firings wherever they are
    strokes: bool = False  # whether it sees ink alone, so that a change in one window is not clutter

    @property
    def side(self) -> int:
        """The side of a patch, in pixels."""
        return round(REACH * (2 * self.shape[0] if self.polar else max(self.shape)))

    def patches(self, foreground: ForegroundMaps, rows: NDArray | slice = slice(None)) -> NDArray[np.uint8]:
        """Crop the (n, side, side) patches of the images in `rows`."""
        plane, transforms = self.framing(foreground)
        return cut(
            plane, foreground.layout[rows], transforms[rows], self.side, fade=plane is not foreground.grey
        )

    def augmentations(self, copy_numbers: NDArray, rng: np.random.Generator) -> NDArray[np.float32]:
        """Draw a warp for each copy, given its number among its example's. The first few only flip."""
        warps = self.distortion.draw(len(copy_numbers), rng)
        warps[copy_numbers < len(self.flips)] = unchanged(1)
        return warps * np.array(self.flips, np.float32)[copy_numbers % len(self.flips), :, None]

    def symbols(self, patches: NDArray[np.uint8], chosen: NDArray, warps: NDArray) -> NDArray[np.uint8]:
        """Warp the chosen patches and return their edge symbols, (n, rows, columns)."""
        rows, columns = (size + 2 * RIM for size in self.shape)
        images = distort(patches, chosen, warps, self._points).reshape(-1, rows, columns)
        if self.flatten:
            images -= blur_matrix(rows, self.flatten) @ images @ blur_matrix(columns, self.flatten).T
        return edge_symbols(images, signed=self.signed)

    def pool(self, descriptors: Descriptors, symbols: NDArray[np.uint8], codes: NDArray[np.uint64]) -> None:
        """Pool the descriptors over the symbol images, into the (n, words) `codes`."""
        if self.window:
            descriptors.detect(symbols, self.cell, self.window, codes)
        else:
            fired = aligned((len(symbols), self._places, self.design.blocks * WORDS), np.uint64)
            descriptors.detect(symbols, self.cell, (1, 1), fired)
            codes[:] = tally(fired)
        codes[:, 0] |= np.uint64(1)  # so that images with no edges are like each other

    @property
    def words(self) -> int:
        """The length of a code, in 64-bit words."""
        return (self._places if self.window else LEVELS) * self.design.blocks * WORDS

    @property
    def stroke_windows(self) -> int:
        """How many windows, one after the other in a code, can each show a stroke too many or too few."""
        return self._places if self.strokes else 0

    @property
    def _places(self) -> int:
        high, wide = self.window or (1, 1)
        return (self.shape[0] // self.cell - high + 1) * (self.shape[1] // self.cell - wide + 1)

    @cached_property
    def _points(self) -> NDArray[np.float32]:
        y, x = np.meshgrid(*[(np.arange(-RIM, n + RIM) + 0.5) * 2 / n - 1 for n in self.shape], indexing="ij")
        if self.polar:  # more than a full turn, so that descriptors at the seam are seen whole somewhere
            x, y = (y + 1) / 2 * np.cos(1.2 * np.pi * x), (y + 1) / 2 * np.sin(1.2 * np.pi * x)
        return terms(x, y)


_HAND = Distortion(rotation=0.18, scale=0.1, shear=0.18, shift=0.08, bend=0.035)
_CAMERA = Distortion(rotation=0.1, scale=0.22, shear=0.1, shift=0.2)
_SLIGHT = Distortion(rotation=0.1, scale=0.1, shear=0.1, shift=0.1)
_ANY_ANGLE = Distortion(rotation=np.pi, scale=0.1, shear=0.1, shift=0.1)
_FINE = Design(radius=3, tests=4, test_flat=True)
_PHOTO = View(
    partial(framing.whole, share=0.9),
    _CAMERA,
    shape=(32, 24),
    flatten=4,
    signed=False,
    design=Design(radius=4),
)

VIEWS = {
    # Ink on a plain background, centred and scaled by its moments
    "ink": View(partial(framing.ink, upright=0.3), _HAND, strokes=True),
    "upright ink": View(partial(framing.ink, upright=1.0), _HAND, strokes=True),
    # A cropped glyph among clutter, light or dark; and its middle, where there is less of the clutter
    "photo": _PHOTO,
    "close photo": replace(_PHOTO, framing=partial(framing.whole, share=0.72)),
    # The whole image with its light and shade, as faces need
    "portrait": View(framing.whole, _SLIGHT, MIRRORED, shape=(48, 48), design=Design(test_flat=True), cell=6),
    # One object, anywhere and at any angle: laid along its longest axis, or unrolled about its centre
    "object": View(
        framing.along_axis, _SLIGHT, ANY_FLIP, shape=(48, 48), design=Design(test_flat=True), cell=6
    ),
    "rings": View(
        framing.around_centre,
        _SLIGHT,
        shape=(24, 64),
        polar=True,
        design=Design(blocks=4, tests=4),
        window=(2, 16),
    ),
    # A surface, where it matters what occurs and how often, but not where
    "texture": View(framing.whole, _SLIGHT, shape=(64, 64), design=_FINE, window=None),
    "grain": View(framing.whole, _ANY_ANGLE, MIRRORED, (96, 96), design=_FINE, window=None),
}
