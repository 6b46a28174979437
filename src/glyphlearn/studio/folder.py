"""The studio's folder, and the only way to a file in it. Names are relative, with forward slashes."""

import os
import re
import secrets
import unicodedata
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath

from glyphlearn.datasets.sources import STUDIO
from glyphlearn.errors import GlyphlearnError
from glyphlearn.images.folders import visible_entries

STAGING = f"{STUDIO}/files"  # what is about to be added, and what was removed or replaced
MAX_STEM = 50  # characters, of up to four bytes each, in a name of at most 255
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d|__macosx)$", re.IGNORECASE)


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.root = Path(path).resolve()
        if self.root.exists() and not self.root.is_dir():
            raise GlyphlearnError("this is a file; give a folder of images", path)
        self.path(STAGING).mkdir(parents=True, exist_ok=True)

    def path(self, name: str) -> Path:
        """Return the path, but raise if the name leads out of the folder, or through a link."""
        path = self.root / name
        if "\0" in name or not path.is_relative_to(self.root) or Path(os.path.realpath(path)) != path:
            raise GlyphlearnError("not a file in the studio's folder", name)
        return path

    def files(self, under: str = "") -> Iterator[str]:
        """Yield the files at any depth in name order, without hidden files and links."""
        for entry in visible_entries(str(self.path(under))):
            if entry.is_dir(follow_symlinks=False):
                yield from self.files(f"{under}{entry.name}/")
            elif entry.is_file(follow_symlinks=False):
                yield under + entry.name

    def subfolders(self) -> list[str]:
        return [
            entry.name for entry in visible_entries(str(self.root)) if entry.is_dir(follow_symlinks=False)
        ]

    def spare(self, like: str = "") -> str:
        """Return an unused name in the staging folder."""
        return f"{STAGING}/{secrets.token_hex(6)}-{portable(like)}"

    def stage(self, content: bytes, like: str = "") -> str:
        """Write a file in the staging folder, from which a move puts it in place whole."""
        name = self.spare(like)
        with self.path(name).open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        return name

    def free(self, under: str, wanted: list[str]) -> list[str]:
        """Return the names under a subfolder, numbered where they would collide on any system."""
        parent = self.path(under)
        taken = {_folded(path.name) for path in parent.iterdir()} if parent.is_dir() else set()
        names = []
        for name in map(PurePosixPath, wanted):
            choices = (name.name if n == 1 else f"{name.stem}-{n}{name.suffix}" for n in count(1))
            chosen = next(choice for choice in choices if _folded(choice) not in taken)
            taken.add(_folded(chosen))
            names.append(str(PurePosixPath(under, chosen)))
        return names

    def relative(self, message: object) -> str:
        """Return a message with the names that the page shows in place of whole paths."""
        return str(message).replace(f"{self.root}{os.sep}", "")


def portable(name: str) -> str:
    """Return a file name that is visible and allowed on every system."""
    path = PurePosixPath(name.replace("\\", "/"))
    return portable_stem(path.stem) + re.sub(r"[^\w.]", "", path.suffix, flags=re.ASCII)[:10]


def portable_stem(text: str) -> str:
    """Other characters than letters, digits, inner spaces and hyphens are spelt by their code points."""
    stem = re.sub(r"[^\w -]", lambda found: f"U{ord(found[0]):04X}", text)[:MAX_STEM].strip()
    return f"{stem}_" if not stem or _DEVICE.match(stem) else stem


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
