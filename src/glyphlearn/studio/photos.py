"""Photos to draw boxes on: glyphs to cut out, or the regions that `read --regions` takes."""

import json
from pathlib import Path
from typing import Any

from glyphlearn import GlyphlearnError
from glyphlearn.images.load import load_pages
from glyphlearn.images.png import as_png
from glyphlearn.results import Box
from glyphlearn.segmentation.regions import read_regions
from glyphlearn.studio.desk import Desk
from glyphlearn.studio.folder import Folder

PHOTOS = ".photos"  # hidden, so that `teach` takes it for no label
REGIONS = "regions.json"


def add_photo(desk: Desk, staged: str, name: str) -> str:
    with desk.lock:
        (kept,) = desk.folder.free(PHOTOS, [name])
        desk.change(f"add the photo {name}", [(staged, kept)])
        return kept


def photo_png(folder: Folder, name: str, box: Box | None = None) -> bytes:
    """Upright and at full size, so that boxes mean the same in every browser."""
    pixels = next(load_pages(folder.path(name))).pixels
    if box:
        left, top, right, bottom = box
        if not (0 <= left < right <= pixels.shape[1] and 0 <= top < bottom <= len(pixels)):
            raise GlyphlearnError(f"the box {list(box)} is empty or lies outside the photo", name)
        pixels = pixels[top:bottom, left:right]
    return as_png(pixels)


def regions_file(folder: Folder) -> Path:
    """Raises unless it is sound, and all that it names is in the folder."""
    _checked(folder, folder.path(REGIONS))
    return folder.path(REGIONS)


def saved_regions(folder: Folder) -> dict[str, Any]:
    return _checked(folder, folder.path(REGIONS)) if folder.path(REGIONS).exists() else {"regions": []}


def save_regions(desk: Desk, content: dict[str, Any]) -> None:
    """Only what `read` would take is saved. With no regions, the file is removed."""
    folder = desk.folder
    with desk.lock:
        if not content.get("regions"):
            gone = [(REGIONS, folder.spare(REGIONS))] if folder.path(REGIONS).exists() else []
            return desk.change("remove the regions", gone)
        text = (json.dumps(content, ensure_ascii=False, indent=2) + "\n").encode()
        draft = folder.path(f".{REGIONS}")  # beside the real one, as its paths are relative
        try:
            draft.write_bytes(text)
            _checked(folder, draft)
        except GlyphlearnError as error:
            raise error.at(None if error.path == str(draft) else error.path) from error
        finally:
            draft.unlink(missing_ok=True)
        return desk.change("change the regions", desk.history.writing(REGIONS, text))


def _checked(folder: Folder, path: Path) -> dict[str, Any]:
    def name(file: str | None) -> str | None:
        return file and folder.path(file).relative_to(folder.root).as_posix()

    reference, regions = read_regions(path)
    return {
        "reference": name(reference),
        "regions": [region._replace(lexicon=name(region.lexicon))._asdict() for region in regions],
    }
