"""Place a regions file's boxes on an image, after aligning it with the reference picture."""

import json
import os
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.constraints.constraint import Constraint
from glyphlearn.constraints.lexicon import read_lexicon
from glyphlearn.errors import ImageError, ModelError, SourceError
from glyphlearn.files import stamp
from glyphlearn.images.foreground import to_grey
from glyphlearn.images.inputs import MAX_PAGE_SIDE
from glyphlearn.images.load import Picture, load_pages
from glyphlearn.segmentation.alignment import SIDE, Aligner
from glyphlearn.segmentation.containers import Crop, Surroundings, TextLine
from glyphlearn.segmentation.outlines import boxed_line, homogeneous, transformed
from glyphlearn.segmentation.regions import Region, parse_regions, read_regions
from glyphlearn.stored import Stored, as_array

WIDEST_MARGIN = 500  # Pixels around a region. Up to that, there is room for a point and the digit after it.
REFERENCE_SIDE = 2 * SIDE  # A reference is kept at this side at most, which is more than alignment uses.


@dataclass(frozen=True, eq=False)
class Form:
    """Regions with all that their file names: the grey `reference`, and the `lexicons` by region.

    It can be pickled or stored in a model, and threads may share it.
    """

    regions: list[Region]
    reference: Picture | None
    lexicons: dict[str, str]
    _aligner: Aligner | None

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Read a regions file, and the files that it names."""
        file, named = read_regions(path)
        lexicons = {region.name: read_lexicon(Path(region.lexicon)) for region in named if region.lexicon}
        regions = [region._replace(lexicon=None) for region in named]
        reference, aligner = (
            _prepared(Path(file).absolute(), stamp(Path(file)), tuple(regions)) if file else (None, None)
        )
        return cls(regions, reference, lexicons, aligner)

    @property
    def names(self) -> list[str]:
        return [region.name for region in self.regions]

    def constraint(self, region: Region) -> Constraint:
        """Return a region's own constraint, which is false if it has none."""
        return Constraint.of(region.charset, region.pattern, None)._replace(
            lexicon=self.lexicons.get(region.name)
        )

    def lines(self, picture: Picture, grey: NDArray[np.uint8], to_source: NDArray) -> list[TextLine]:
        """Return a line for each region, with the region's name as its ID and a crop that keeps colour."""
        to_picture = self._aligner.locate(grey) if self._aligner else np.linalg.inv(to_source)
        # A fax's pixels are not square. Its regions are cut at the shape that it was stretched to.
        model = self.reference or picture
        scale = np.divide(model.pixels.shape[1::-1], model.size)
        stretch, lines = (scale / scale.min()).round(1), []
        for region in self.regions:
            if (
                not self._aligner
                and np.abs(region.corners - region.corners.clip(0, picture.size)).max() > 0.5
            ):
                raise ImageError(f"the region {region.name} lies outside the image")
            to_reference = region.to_reference / (*stretch, 1)
            from_box = to_picture @ to_reference
            width, height = (min(round(side), MAX_PAGE_SIDE) for side in region.size * stretch)
            outline = transformed([(0, 0), (width, 0), (width, height), (0, height)], to_source @ from_box)
            crop = partial(_rectified, picture.pixels, from_box, (width, height), to_source)
            around = partial(self._surroundings, picture.pixels, to_picture, to_reference, (width, height))
            lines.append(replace(boxed_line(region.name, outline, crop), surroundings=around))
        return lines

    def _surroundings(
        self, pixels: NDArray, to_picture: NDArray, to_reference: NDArray, size: tuple[int, int]
    ) -> Surroundings:
        margin = min(3 * size[1] // 2, WIDEST_MARGIN)
        to_reference = to_reference @ [[1, 0, -margin], [0, 1, -margin], [0, 0, 1]]
        from_box = to_picture @ to_reference
        size = (size[0] + 2 * margin, size[1] + 2 * margin)
        grey = to_grey(_rectified(pixels, from_box, size, np.eye(3)).pixels)
        right, bottom = pixels.shape[1] - 1, len(pixels) - 1
        image = transformed([(0, 0), (right, 0), (right, bottom), (0, bottom)], np.linalg.inv(from_box))
        unread = cv2.fillConvexPoly(np.zeros_like(grey), image.round().astype(np.int32), 1)
        # Beyond the image its last pixels are repeated, which would draw strokes out.
        grey[unread == 0] = np.median(grey[::3, ::3])
        for other in self.regions:
            corners = transformed(other.corners, np.linalg.inv(to_reference))
            cv2.fillConvexPoly(unread, corners.round().astype(np.int32), 0)
        return Surroundings(grey, unread > 0, margin)

    def to_arrays(self) -> dict[str, NDArray]:
        arrays = {"file": as_array(json.dumps({"regions": [region.to_dict() for region in self.regions]}))}
        for name, entries in self.lexicons.items():
            arrays[f"lexicon {self.names.index(name)}"] = as_array(entries)
        if self.reference:
            return arrays | {
                "reference": self.reference.pixels,
                "size": np.array(self.reference.size, np.int64),
            }
        return arrays

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        reference = None
        if stored.has("reference") or stored.has("size"):
            width, height = stored.take("size", np.int64, (2,), (1, 2**31)).tolist()
            reference = Picture(stored.take("reference", np.uint8, (None, None)), (width, height))
        try:
            regions = parse_regions(stored.text("file"), None).regions
            aligner = Aligner(reference, regions) if reference else None
        except (SourceError, ImageError) as error:
            raise ModelError(f"the model is damaged (its regions: {error})") from error
        keys = {region.name: f"lexicon {number}" for number, region in enumerate(regions)}
        return cls(
            regions,
            reference,
            {name: stored.text(key) for name, key in keys.items() if stored.has(key)},
            aligner,
        )


@lru_cache(4)  # for programs that read one image at a time
def _prepared(file: Path, stamp: tuple[int, ...], regions: tuple[Region, ...]) -> tuple[Picture, Aligner]:
    try:
        pixels, size = next(load_pages(file, REFERENCE_SIDE))
        reference = Picture(to_grey(pixels), size)
        return reference, Aligner(reference, regions)
    except ImageError as error:
        raise error.at(file) from error.__cause__


def _rectified(pixels: NDArray, from_box: NDArray, size: tuple[int, int], to_source: NDArray) -> Crop:
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    box: NDArray = cv2.warpPerspective(pixels, from_box, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    # Within one box, an affine map is near enough to place the characters.
    corners = np.array([[0, 0], [size[0], 0], [0, size[1]]], np.float32)
    placed = cv2.perspectiveTransform(corners[None], to_source @ from_box)[0]
    return Crop(box, homogeneous(cv2.getAffineTransform(corners, placed)))
