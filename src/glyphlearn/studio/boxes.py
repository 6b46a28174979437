"""Photos that are kept for drawing boxes on, and the glyphs that are cut out of them."""

import posixpath
import re
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from pydantic import Field

from glyphlearn import GlyphlearnError, ImageError
from glyphlearn.images.load import load_page
from glyphlearn.images.png import as_png
from glyphlearn.results import Box
from glyphlearn.segmentation.regions import Region
from glyphlearn.studio.collection import Json, action, view
from glyphlearn.studio.folder import Folder, Move, folded, key_of, numbered, portable
from glyphlearn.studio.glyphs import Glyph, Glyphs, checked_label, spoken
from glyphlearn.studio.history import Change
from glyphlearn.studio.uploads import Upload, same_files

PHOTOS = ".photos"  # hidden, so that `teach` takes it for no label
_PLACE = r"-x(-?\d+)-y(-?\d+)(?:-a(\d+))?(?:-\d+)*\.png"  # after the photo's stem, in the name of a crop


class Shape(NamedTuple):
    """A box, turned clockwise about its centre by whole degrees."""

    box: Box
    angle: Annotated[int, Field(ge=0, lt=360)] = 0

    @property
    def region(self) -> Region:
        return Region("", self.box, angle=self.angle)


def keep_photo(folder: Folder, upload: Upload) -> tuple[str, list[Move]]:
    """Return the name that an uploaded photo has among the kept ones, and the moves that put it there."""
    staged, kept = upload.checked(folder), folder.files(PHOTOS)
    if name := same_files(folder, [staged], kept).get(staged):
        folder.path(staged).unlink()
        return name, []
    stems = {folded(_stem(name)) for name in kept}  # A crop's name has only the stem of its photo.
    name = next(name for name in numbered(portable(upload.name)) if folded(_stem(name)) not in stems)
    return f"{PHOTOS}/{name}", [(staged, f"{PHOTOS}/{name}")]


class Boxes:
    """A crop's file says by its name and size where it was cut, so a photo's boxes need no other record."""

    def __init__(self, glyphs: Glyphs) -> None:
        self.glyphs, self.folder = glyphs, glyphs.folder
        self._sizes: dict[str, tuple[int, int]] = {}  # by stamp

    @view
    def boxed_photos(self, chosen: str | None) -> Json:
        """Return the kept photos, and the boxes of the chosen one, or else of the newest."""
        files = self.folder.files(PHOTOS)
        keys = {key_of(name, stamp): name for name, stamp in files.items()}
        if not keys:
            return {"photos": [], "key": None, "boxes": []}
        newest = max(keys, key=lambda key: self.folder.path(keys[key]).stat().st_mtime_ns)
        key = chosen if chosen in keys else newest
        return {
            "photos": [{"key": each, "name": posixpath.basename(name)} for each, name in keys.items()],
            "key": key,
            "size": self._size(keys[key], files[keys[key]]),
            "boxes": [
                shape._asdict() | {"label": glyph.label} for shape, glyph in self._boxes(keys[key]).items()
            ],
        }

    @action
    def add_photo(self, upload: Upload) -> Change:
        name, moves = keep_photo(self.folder, upload)
        name = posixpath.basename(name)
        return Change(f"add the photo {name}" if moves else f"that photo is here already, as {name}", moves)

    @action
    def put_box(self, photo: str, shape: Shape, label: str = "", was: Shape | None = None) -> Change:
        """Cut a glyph out of a photo, in place of the one that `was` there. With no label, it waits."""
        name, filed = self.folder.name_of(photo), checked_label(label) if label.strip() else None
        old = self._glyph(name, was) if was else None
        if shape != was and shape in self._boxes(name):
            raise GlyphlearnError("There is such a box already")
        if old and shape == was:
            if filed == old.label:
                return Change("the box has that label already")
            what = f"label the box as {spoken(filed)}" if filed else "take the box's label away"
            return Change(what, self.glyphs.filing({filed: [(old.name, old.name)]}))
        turned = f"-a{shape.angle}" if shape.angle else ""
        crop = f"{_stem(name)}-x{shape.box[0]}-y{shape.box[1]}{turned}.png"
        if old and filed == old.label and old.name.rpartition("/")[2] == crop:
            return Change("change the box", self.folder.writing(old.name, self._cut(name, shape)))
        staged = self.folder.stage(self._cut(name, shape), crop)
        moves = self.folder.removing([old.name] if old else []) + self.glyphs.filing(
            {filed: [(staged, crop)]}
        )
        return Change("change the box" if old else "add a box", moves)

    @action
    def remove_box(self, photo: str, was: Shape) -> Change:
        return Change(
            "remove the box", self.folder.removing([self._glyph(self.folder.name_of(photo), was).name])
        )

    @action
    def add_drawing(self, upload: Upload, label: str) -> Change:
        label = checked_label(label)
        moves = self.glyphs.filing({label: [(upload.checked(self.folder), "drawing.png")]})
        return Change(f"teach the drawing as {spoken(label)}", moves)

    def _glyph(self, photo: str, shape: Shape) -> Glyph:
        if not (glyph := self._boxes(photo).get(shape)):
            raise GlyphlearnError("That box was moved or removed after it was shown")
        return glyph

    def _boxes(self, photo: str) -> dict[Shape, Glyph]:
        pattern, boxes = re.compile(re.escape(_stem(photo)) + _PLACE), {}
        for name, glyph in self.glyphs.glyphs.items():
            if found := pattern.fullmatch(name.rpartition("/")[2]):
                left, top, angle = (int(number or 0) for number in found.groups())
                try:
                    width, height = self._size(name, glyph.stamp)
                except ImageError:
                    continue
                boxes[Shape((left, top, left + width, top + height), angle)] = glyph
        return boxes

    def _size(self, name: str, stamp: str) -> tuple[int, int]:
        if stamp not in self._sizes:
            self._sizes[stamp] = load_page(self.folder.path(name), 1).size
        return self._sizes[stamp]

    def _cut(self, photo: str, shape: Shape) -> bytes:
        (pixels, size), region = load_page(self.folder.path(photo)), shape.region
        middle = np.reshape(shape.box, (2, 2)).mean(axis=0)
        if min(region.size) < 1 or max(region.size) > 2 * max(size) or (middle != middle.clip(0, size)).any():
            raise GlyphlearnError("The box is empty, or lies outside the photo")
        turn, corner = region.to_reference[:2, :2], region.to_reference[:2, 2]
        to_photo = np.c_[turn, corner + turn @ (0.5, 0.5) - 0.5]  # OpenCV counts from the pixels' centres.
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return as_png(
            cv2.warpAffine(pixels, to_photo, region.size, None, flags, cv2.BORDER_REPLICATE).astype(np.uint8)
        )


def _stem(name: str) -> str:
    return posixpath.splitext(posixpath.basename(name))[0]
