"""Place a regions file's boxes on an image, after aligning it with the reference picture."""

from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.errors import ImageError
from glyphlearn.files import stamp
from glyphlearn.images.foreground import to_grey
from glyphlearn.images.inputs import MAX_PAGE_SIDE
from glyphlearn.images.load import Picture, load_pages
from glyphlearn.results import Box
from glyphlearn.segmentation.alignment import Aligner
from glyphlearn.segmentation.containers import Crop, Surroundings, TextLine
from glyphlearn.segmentation.outlines import boxed_line, homogeneous, transformed
from glyphlearn.segmentation.regions import Regions

WIDEST_MARGIN = 500  # Pixels around a region. Up to that, there is room for a point and the digit after it.


class Form:
    """Regions that are ready to be placed. It can be pickled, and threads may share it."""

    def __init__(self, regions: Regions) -> None:
        self.regions, self._aligner = regions.regions, None
        if regions.reference:
            reference = Path(regions.reference).absolute()
            self._aligner = _aligner(reference, stamp(reference), tuple(each.box for each in self.regions))

    def lines(self, picture: Picture, grey: NDArray[np.uint8], to_source: NDArray) -> list[TextLine]:
        """Return a line for each region, with the region's name as its ID and a crop that keeps colour."""
        to_picture = self._aligner.locate(grey) if self._aligner else np.linalg.inv(to_source)
        if to_picture is None:
            raise ImageError("alignment with the reference picture failed")
        lines = []
        for region in self.regions:
            left, top, right, bottom = region.box
            if not self._aligner and (right > picture.size[0] or bottom > picture.size[1]):
                raise ImageError(f"the region {region.name} lies outside the image")
            from_box = to_picture @ [[1, 0, left], [0, 1, top], [0, 0, 1]]
            width, height = min(right - left, MAX_PAGE_SIDE), min(bottom - top, MAX_PAGE_SIDE)
            outline = transformed([(0, 0), (width, 0), (width, height), (0, height)], to_source @ from_box)
            crop = partial(_rectified, picture.pixels, from_box, (width, height), to_source)
            around = partial(self._surroundings, picture.pixels, to_picture, (left, top), (width, height))
            lines.append(replace(boxed_line(region.name, outline, crop), surroundings=around))
        return lines

    def _surroundings(
        self, pixels: NDArray, to_picture: NDArray, corner: tuple[int, int], size: tuple[int, int]
    ) -> Surroundings:
        margin = min(3 * size[1] // 2, WIDEST_MARGIN)
        x, y = corner[0] - margin, corner[1] - margin
        from_box = to_picture @ [[1, 0, x], [0, 1, y], [0, 0, 1]]
        size = (size[0] + 2 * margin, size[1] + 2 * margin)
        grey = to_grey(_rectified(pixels, from_box, size, np.eye(3)).pixels)
        right, bottom = pixels.shape[1] - 1, len(pixels) - 1
        image = transformed([(0, 0), (right, 0), (right, bottom), (0, bottom)], np.linalg.inv(from_box))
        unread = cv2.fillConvexPoly(np.zeros_like(grey), image.round().astype(np.int32), 1) > 0
        # Beyond the image its last pixels are repeated, which would draw strokes out.
        grey[~unread] = np.median(grey[::3, ::3])
        for region in self.regions:
            left, top, right, bottom = np.subtract(region.box, (x, y, x, y)).clip(0)
            unread[top:bottom, left:right] = False
        return Surroundings(grey, unread, margin)


@lru_cache(4)  # for programs that read one image at a time
def _aligner(reference: Path, stamp: tuple[int, ...], boxes: tuple[Box, ...]) -> Aligner:
    try:
        return Aligner(to_grey(next(load_pages(reference)).pixels), boxes)
    except ImageError as error:
        raise error.at(reference) from error.__cause__


def _rectified(pixels: NDArray, from_box: NDArray, size: tuple[int, int], to_source: NDArray) -> Crop:
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    box: NDArray = cv2.warpPerspective(pixels, from_box, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    # Within one box, an affine map is near enough to place the characters.
    corners = np.array([[0, 0], [size[0], 0], [0, size[1]]], np.float32)
    placed = cv2.perspectiveTransform(corners[None], to_source @ from_box)[0]
    return Crop(box, homogeneous(cv2.getAffineTransform(corners, placed)))
