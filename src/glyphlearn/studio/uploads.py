"""Files that the page sends. They come in parts, and wait in the staging folder for their change."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Annotated, NamedTuple

from pydantic import Field

from glyphlearn import GlyphlearnError, ImageError
from glyphlearn.datasets.page_xml import is_xml_name
from glyphlearn.datasets.sources import LABEL_FILES
from glyphlearn.datasets.transcriptions import TEXT_ENDING
from glyphlearn.datasets.value_boxes import BOX_ENDING
from glyphlearn.images.folders import SYSTEM_NAMES, is_image_name
from glyphlearn.images.load import load_page
from glyphlearn.studio.folder import STAGING, Folder

MAX_FILE = 2**31
LITTER = ("thumbs.db", "desktop.ini")

Ticket = Annotated[str, Field(pattern=r"^[0-9a-f]{12,32}$")]


class Upload(NamedTuple):
    """A file that has been sent under a `ticket`. `path` is where it was within what was dropped."""

    ticket: Ticket
    path: str

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def parts(self) -> list[str]:
        return [part for part in self.path.replace("\\", "/").split("/") if part.strip(".")] or ["_"]

    @property
    def staged(self) -> str:
        return f"{STAGING}/{self.ticket}"

    @property
    def is_litter(self) -> bool:
        """Whether it is one of the hidden or system files that `teach` passes over in silence."""
        named = self.parts[:-1] if self.name in LABEL_FILES else self.parts
        return any(part[0] == "." or part.lower() in (*SYSTEM_NAMES, *LITTER) for part in named)

    @property
    def is_text(self) -> bool:
        """Whether it says what an image shows."""
        return self.name.lower().endswith((TEXT_ENDING, BOX_ENDING)) or is_xml_name(self.name)

    def checked(self, folder: Folder) -> str:
        """Return its name in the staging folder, if it is an image that can be read."""
        try:
            if not is_image_name(self.name):
                raise ImageError("not an image, a PDF, a .gt.txt, or an ALTO or PAGE file")
            load_page(folder.path(self.staged), 64)
        except ImageError as error:
            folder.path(self.staged).unlink(missing_ok=True)
            raise error.at(self.name) from error
        return self.staged


def receive(folder: Folder, ticket: str, offset: int, part: bytes) -> None:
    """Write a part of a file. A part that is sent again changes nothing."""
    path = folder.path(Upload(ticket, "").staged)
    if offset + len(part) > MAX_FILE:
        path.unlink(missing_ok=True)
        raise GlyphlearnError(f"it is over {MAX_FILE >> 30} GB; copy it into the studio's folder instead")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("r+b" if offset else "wb") as file:
        file.seek(offset)
        file.write(part)
        file.flush()
        os.fsync(file.fileno())


def same_files(folder: Folder, staged: Iterable[str], present: Collection[str]) -> dict[str, str]:
    """Map each staged file that has the content of a present one to that one's name."""
    by_size, same = defaultdict(list), {}
    for name in present:
        by_size[(folder.root / name).stat().st_size].append(name)
    digests: dict[int, dict[bytes, str]] = {}
    for name in staged:
        if (size := folder.path(name).stat().st_size) in by_size:
            if size not in digests:
                digests[size] = {_digest(folder, other): other for other in reversed(by_size[size])}
            if other := digests[size].get(_digest(folder, name)):
                same[name] = other
    return same


def _digest(folder: Folder, name: str) -> bytes:
    with (folder.root / name).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
