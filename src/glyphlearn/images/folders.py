"""Find the image files in a folder."""

import os
import unicodedata
from collections.abc import Callable, Iterator

READABLE_ENDINGS = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".tif", ".tiff"),
    *(".bmp", ".pbm", ".pgm", ".ppm", ".pnm", ".webp", ".gif", ".pdf"),
    *(".heic", ".heif", ".hif", ".avif", ".jp2", ".j2k", ".jpf", ".jpx"),
)
# Listed although they cannot be decoded: a named error is better than a photo silently left out.
UNREADABLE_ENDINGS = (".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw")
SYSTEM_NAMES = {"__macosx", "@eadir", "$recycle.bin", "system volume information"}


def is_image_name(name: str) -> bool:
    """Whether a file name ends as an image's does, in any case."""
    return name.lower().endswith(READABLE_ENDINGS + UNREADABLE_ENDINGS)


def may_have_pages(path: str | os.PathLike[str]) -> bool:
    """Whether a file is named as a TIFF or a PDF, and so is worth opening to count its pages."""
    return os.fspath(path).lower().endswith((".tif", ".tiff", ".pdf"))


def visible_entries(folder: str) -> list[os.DirEntry[str]]:
    """List a folder without hidden and system files, in an order that ignores how accents are encoded."""
    with os.scandir(folder) as entries:
        visible = [e for e in entries if not e.name.startswith(".") and e.name.lower() not in SYSTEM_NAMES]
    return sorted(visible, key=lambda entry: (unicodedata.normalize("NFC", entry.name), entry.name))


def is_folder(entry: os.DirEntry[str]) -> bool:
    """Whether an entry is a folder or a link to one. A link that cannot be followed is not."""
    try:
        return entry.is_dir()
    except OSError:
        return False


def image_files(path: str | os.PathLike[str]) -> Iterator[str]:
    """Yield a folder's images at any depth in name order, or any other path as it is given.

    A folder that cannot be listed is yielded too, so that loading it names the folder and the cause.
    """
    path = os.fspath(path)
    if os.path.isdir(path):  # noqa: PTH112 (Path would take "" for the current folder)
        yield from find_files(path, is_image_name)
    else:
        yield path


def find_files(folder: str, wanted: Callable[[str], bool], ancestors: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the files with wanted names at any depth in name order, and folders that cannot be listed."""
    real = os.path.realpath(folder)
    if real in ancestors:
        return
    try:
        entries = visible_entries(folder)
    except OSError:
        yield folder
        return
    for entry in entries:
        if is_folder(entry):
            yield from find_files(entry.path, wanted, (*ancestors, real))
        elif wanted(entry.name):
            yield entry.path
