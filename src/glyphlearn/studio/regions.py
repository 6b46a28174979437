"""The folder's regions file. Each change is to one region, so two pages cannot overwrite each other's."""

import json
import posixpath
from pathlib import Path
from typing import Any

from glyphlearn import GlyphlearnError, Model
from glyphlearn.images.load import load_page
from glyphlearn.results import Line
from glyphlearn.segmentation.regions import parse_regions, read_regions
from glyphlearn.studio.boxes import keep_photo
from glyphlearn.studio.collection import Collection, Json, action, quoted, view
from glyphlearn.studio.folder import Move, key_of
from glyphlearn.studio.history import Change
from glyphlearn.studio.uploads import Upload

REGIONS = "regions.json"
REFERENCE = ".studio/reference.txt"  # names the photo while there is no region, and so no regions file


class Regions:
    def __init__(self, collection: Collection) -> None:
        self.collection, self.folder = collection, collection.folder
        self._sizes: dict[str, tuple[int, int]] = {}  # by key
        self._read: tuple[object, Json] = None, {}  # what the readings were made from, and they

    def file(self) -> Path:
        """Return its path, after checking that it is sound and names nothing outside the folder."""
        if not self._saved()[1]:
            raise GlyphlearnError("the folder has no regions yet", REGIONS)
        return self.folder.path(REGIONS)

    @view
    def regions(self) -> Json:
        reference, regions = self._saved()
        if not (reference and (stamp := self.folder.stamp(reference))):
            return {"key": None, "regions": regions}
        if (key := key_of(reference, stamp)) not in self._sizes:
            self._sizes[key] = load_page(self.folder.path(reference), 1).size
        return {"key": key, "size": self._sizes[key], "regions": regions}

    def readings(self) -> Json:
        """Return how each region of the reference reads. This takes a while, so call it without the lock."""
        with self.collection.lock:
            model, (reference, regions) = self.collection.model, self._saved()
        if not (model and reference and regions):
            return {}
        if (basis := (model, self.folder.stamp(reference), regions)) != self._read[0]:
            self._read = basis, self._readings(model, self.folder.path(reference))
        return self._read[1]

    @action
    def set_reference(self, upload: Upload) -> Change:
        name, moves = keep_photo(self.folder, upload)
        moves += self._saving(name, self._saved()[1])
        return Change(f"take {posixpath.basename(name)} as the reference photo", moves)

    @action
    def put_region(self, photo: str | None, fields: dict[str, Any], was: str | None = None) -> Change:
        """Add a region, or change some fields of the one that `was` so named."""
        reference, regions = self._saved()
        if photo and self.folder.name_of(photo) != reference:
            raise GlyphlearnError("The reference photo was changed after it was shown")
        if fields.keys() - {"name", "box", "angle", "pattern"}:
            raise GlyphlearnError("Only a region's name, box, angle and pattern can be set here")
        if was is None:
            regions.append({})
        region = regions[-1] if was is None else _named(regions, was)
        region.update(fields)
        what = f"{'add' if was is None else 'change'} the region {quoted(str(region.get('name')))}"
        return Change(what, self._saving(reference, regions))

    @action
    def remove_region(self, was: str) -> Change:
        reference, regions = self._saved()
        regions.remove(_named(regions, was))
        return Change(f"remove the region {quoted(was)}", self._saving(reference, regions))

    def _saved(self) -> tuple[str | None, list[Json]]:
        def name(file: str | None) -> str | None:
            return file and self.folder.path(file).relative_to(self.folder.root).as_posix()

        if not self.folder.path(REGIONS).exists():
            return name(self.folder.text(REFERENCE) or None), []
        reference, regions = read_regions(self.folder.path(REGIONS))
        return name(reference), [
            region._replace(lexicon=name(region.lexicon)).to_dict() for region in regions
        ]

    def _saving(self, reference: str | None, regions: list[Json]) -> list[Move]:
        """Only what `read` would take is saved. It takes no file without regions."""
        if not regions:
            return self.folder.removing([REGIONS]) + self.folder.writing(REFERENCE, reference or "")
        content: Json = {"reference": reference} if reference else {}
        content["regions"] = [{key: value for key, value in region.items() if value} for region in regions]
        text = json.dumps(content, ensure_ascii=False, indent=2)
        parse_regions(text, self.folder.root)
        return self.folder.writing(REGIONS, text)

    def _readings(self, model: Model, photo: Path) -> Json:
        """A wide box that a model of glyphs cannot read as one glyph is tried as a row of them."""

        def read(layout: str | None) -> dict[str | None, Line]:
            result = model.read(photo, regions=self.folder.path(REGIONS), layout=layout)
            return {line.region: line for line in result.lines or ()}

        try:
            lines = read(None)
            doubted = model.layout == "glyph" and any(line.status != "read" for line in lines.values())
            rows = read("line") if doubted else {}
        except GlyphlearnError as error:
            return {"failure": self.folder.relative(error.cause)}
        readings = {}
        for name, line in lines.items():
            row = rows.get(name)
            as_row = bool(row and line.status != "read" and len(row.guess) > len(line.guess))
            as_row &= line.box[2] - line.box[0] > line.box[3] - line.box[1]
            line = row if row and as_row else line
            readings[name] = {"guess": line.guess, "status": line.status, "row": as_row}
        return {"readings": readings}


def _named(regions: list[Json], name: str) -> Json:
    for region in regions:
        if region["name"] == name:
            return region
    raise GlyphlearnError(f"There is no region {quoted(name)} any more; it was changed elsewhere")
