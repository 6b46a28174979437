"""Photos to draw boxes on: glyphs to cut out, or the regions that `read --regions` takes."""

import json
from pathlib import Path
from typing import Any

from glyphlearn import GlyphlearnError
from glyphlearn.images.load import load_pages
from glyphlearn.images.png import as_png
from glyphlearn.results import Box
from glyphlearn.segmentation.regions import read_regions
from glyphlearn.studio.folder import Folder
from glyphlearn.studio.state import StudioState

PHOTOS = ".photos"  # hidden, so that `teach` takes it for no label
REGIONS = "regions.json"


def add_photo(state: StudioState, staged: str, name: str) -> str:
    with state.lock:
        (kept,) = state.folder.free(PHOTOS, [name])
        state.change(f"add the photo {name}", [(staged, kept)])
        return kept


def photo_png(folder: Folder, name: str, box: Box | None = None) -> bytes:
    """Return a photo upright and at full size, so that boxes mean the same in every browser."""
    pixels = next(load_pages(folder.path(name))).pixels
    if box:
        left, top, right, bottom = box
        if not (0 <= left < right <= pixels.shape[1] and 0 <= top < bottom <= len(pixels)):
            raise GlyphlearnError(f"the box {list(box)} is empty or lies outside the photo", name)
        pixels = pixels[top:bottom, left:right]
    return as_png(pixels)


def regions_file(folder: Folder) -> Path:
    """Return its path, after checking that it is sound and names nothing outside the folder."""
    _checked(folder, folder.path(REGIONS))
    return folder.path(REGIONS)


def saved_regions(folder: Folder) -> dict[str, Any]:
    return _checked(folder, folder.path(REGIONS)) if folder.path(REGIONS).exists() else {"regions": []}


def save_regions(state: StudioState, content: dict[str, Any]) -> None:
    """Only what `read` would take is saved. With no regions, the file is removed."""
    folder = state.folder
    with state.lock:
        if not content.get("regions"):
            gone = [(REGIONS, folder.spare(REGIONS))] if folder.path(REGIONS).exists() else []
            return state.change("remove the regions", gone)
        text = (json.dumps(content, ensure_ascii=False, indent=2) + "\n").encode()
        draft = folder.path(f".{REGIONS}")  # beside the real one, as its paths are relative
        try:
            draft.write_bytes(text)
            _checked(folder, draft)
        except GlyphlearnError as error:
            raise error.at(None if error.path == str(draft) else error.path) from error
        finally:
            draft.unlink(missing_ok=True)
        return state.change("change the regions", state.history.writing(REGIONS, text))


def _checked(folder: Folder, path: Path) -> dict[str, Any]:
    def name(file: str | None) -> str | None:
        return file and folder.path(file).relative_to(folder.root).as_posix()

    reference, regions = read_regions(path)
    return {
        "reference": name(reference),
        "regions": [region._replace(lexicon=name(region.lexicon))._asdict() for region in regions],
    }
