"""Tell what a folder is for, glyphs, lines or whole photos, and remember it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, cast, get_args

from glyphlearn import ImageError, ModelError, SourceError
from glyphlearn.datasets.page_xml import is_xml_name, read_page_xml
from glyphlearn.datasets.readings import is_whole_photo
from glyphlearn.datasets.sources import STUDIO
from glyphlearn.datasets.transcriptions import images_of_texts
from glyphlearn.images.folders import is_image_name
from glyphlearn.images.load import load_page
from glyphlearn.segmentation.segment import shows_text
from glyphlearn.storage.model_file import ModelFile
from glyphlearn.studio.folder import Folder
from glyphlearn.studio.learner import MODEL

Kind = Literal["glyph", "line", "photo"]

KIND_NAMES = {"glyph": "glyphs", "line": "lines and pages", "photo": "whole photos"}
CHOSEN, TOLD = f"{STUDIO}/kind", f"{STUDIO}/told-kind"  # by the user; and from the files
SAMPLE, SAMPLE_SIDE = 7, 2_000
PHOTO_SIDE = 480  # pixels, from which a loose picture that is not a page is a whole photo and not one glyph
MOSTLY = 0.8  # of the images in subfolders, which must show text for those not to be class folders


def kind_of_folder(folder: Folder, in_use: Kind | None = None) -> Kind:
    """Return the kind that was chosen or told before. Otherwise tell it, and remember it.

    The kind `in_use` is the one in which the user has just made a change, and so needs no telling.
    """
    if kind := remembered(folder, CHOSEN) or remembered(folder, TOLD):
        return kind
    files = folder.files()
    images = [(name, folder.root / name) for name in files if is_image_name(name)]
    transcribed = any(images_of_texts(files).values()) or _has_marked_pages(folder, files)
    kind = in_use or _of_model(folder.path(MODEL))
    if not kind or (kind == "glyph" and transcribed and not in_use):
        kind = kind_of(images, transcribed, any("/" in name for name, _ in images))
    with suppress(OSError):  # It is told again next time.
        if images:
            folder.path(TOLD).write_text(kind, "utf-8")
    return kind


def _has_marked_pages(folder: Folder, files: Iterable[str]) -> bool:
    """XML of another kind, such as an annotation tool's, tells nothing."""
    try:
        return any(read_page_xml(folder.root / name) for name in filter(is_xml_name, files))
    except SourceError:  # It is ALTO or PAGE, but damaged.
        return True


def remembered(folder: Folder, name: str) -> Kind | None:
    return _as_kind(folder.text(name))


def _of_model(path: Path) -> Kind | None:
    with suppress(ModelError):
        return _as_kind(ModelFile(path).options.layout)
    return None


def kind_of(images: Sequence[tuple[str, Path]], transcribed: bool, filed: bool) -> Kind:
    """Tell the kind from images' names and a sample of their pictures.

    `transcribed` is whether texts go with them, and `filed` whether they lie in what may be class folders.
    """
    documents = sum(name.lower().endswith(".pdf") for name, _ in images)
    if documents and not filed and (transcribed or documents == len(images)):
        return "line"
    sample = images[:: -(-len(images) // SAMPLE) or 1]
    votes = Counter(filter(None, (_look(name, path) for name, path in sample)))
    if transcribed:
        return "photo" if votes["photo"] > votes["line"] + votes["glyph"] else "line"
    if filed:
        return "line" if votes["line"] > MOSTLY * votes.total() else "glyph"
    return max(get_args(Kind), key=votes.__getitem__)


def _as_kind(text: str) -> Kind | None:
    return cast(Kind, text) if text in get_args(Kind) else None


def _look(name: str, path: Path) -> Kind | None:
    if name.lower().endswith(".pdf"):
        return "line"
    with suppress(ImageError):
        picture = load_page(path, SAMPLE_SIDE)
        if shows_text(picture):
            return "line"
        return "photo" if min(picture.size) >= PHOTO_SIDE and is_whole_photo(picture, "") else "glyph"
    return None
