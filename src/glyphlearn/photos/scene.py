"""One photo, and the patches that are cut out of it."""

from math import log2, sqrt

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.images.foreground import to_grey
from glyphlearn.lines.decoder import Decoder
from glyphlearn.lines.geometry import take_line
from glyphlearn.photos.rectangles import Rectangle
from glyphlearn.results import Line
from glyphlearn.segmentation.outlines import homogeneous

LINE_HEIGHT = 72  # pixels, of a crop for the line recogniser
MARGIN = 0.6  # heights, at each end of a box, as the detector often clips a faint or narrow character
LONGEST = 100  # heights, of a crop


class Scene:
    """A photo's grey or RGB `pixels`, with a pyramid of reductions so that small patches are not aliased."""

    def __init__(self, pixels: NDArray[np.uint8]) -> None:
        self.pixels, self._levels = pixels, list[NDArray]([pixels])
        self.height, self.width = pixels.shape[:2]

    @property
    def whole(self) -> Rectangle:
        return Rectangle(self.width / 2, self.height / 2, self.width, self.height, 0.0)

    def patch(self, place: Rectangle, width: int, height: int) -> NDArray:
        """Return a place upright, at this size. Beyond the photo, its edge is repeated."""
        level = max(int(log2(1.4 * sqrt(place.width * place.height / (width * height)))), 0)
        while len(self._levels) <= level:
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        matrix = place.from_patch(width, height)
        matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV counts from the centre of a pixel.
        flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_CUBIC if place.height < 0.7 * height else cv2.INTER_LINEAR)
        source = self._levels[level]
        return cv2.warpAffine(source, matrix / 2**level, (width, height), None, flags, cv2.BORDER_REPLICATE)

    def line(self, place: Rectangle) -> tuple[NDArray[np.uint8], NDArray]:
        """Return a place's grey crop for the line recogniser, and the (2, 3) map from it to the photo."""
        place = place.grown(MARGIN, 0)
        width = round(LINE_HEIGHT * min(place.aspect, LONGEST))
        return to_grey(self.patch(place, width, LINE_HEIGHT)), place.from_patch(width, LINE_HEIGHT)

    def read(self, place: Rectangle, decoder: Decoder, size: tuple[int, int] | None = None) -> Line | None:
        """Read a place. Its boxes are in the pixels of the source image, if that had another `size`."""
        size = size or (self.width, self.height)
        grey, to_photo = self.line(place)
        geometry, to_crop = take_line(grey)
        scale = np.divide(size, (self.width, self.height))[:, None]
        return decoder.line(geometry, None, scale * to_photo @ homogeneous(to_crop), size)
