"""A folder with its desk, which is for glyphs or for lines."""

import os
from contextlib import suppress
from itertools import islice

from glyphlearn import GlyphlearnError, ImageError
from glyphlearn.datasets.sources import STUDIO
from glyphlearn.datasets.transcriptions import TEXT_ENDING
from glyphlearn.images.folders import is_image_name
from glyphlearn.images.load import load_pages
from glyphlearn.segmentation.segment import shows_text
from glyphlearn.studio.desk import Desk
from glyphlearn.studio.folder import Folder
from glyphlearn.studio.glyphs import GlyphDesk
from glyphlearn.studio.history import History
from glyphlearn.studio.lines import LineDesk

KIND = f"{STUDIO}/kind"
DESKS: dict[str, type[GlyphDesk | LineDesk]] = {"glyph": GlyphDesk, "line": LineDesk}


class Workspace:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.folder = Folder(path)
        self.history = History(self.folder)
        self.desk: Desk = DESKS[self._kind()](self.history)
        self.desk.start()

    def switch(self, kind: str) -> None:
        """No image or text is touched."""
        self.folder.path(KIND).write_text(kind, "utf-8")
        if kind != self.desk.layout:
            self.desk.close()
            desk = DESKS[kind](self.history)
            desk.version = self.desk.version
            desk.start()
            self.desk = desk

    @property
    def glyphs(self) -> GlyphDesk:
        if not isinstance(self.desk, GlyphDesk):
            raise GlyphlearnError("this folder is for lines, not glyphs")
        return self.desk

    @property
    def lines(self) -> LineDesk:
        if not isinstance(self.desk, LineDesk):
            raise GlyphlearnError("this folder is for glyphs, not lines")
        return self.desk

    def _kind(self) -> str:
        """What the user chose, or else what the files show."""
        chosen = self.folder.path(KIND)
        if chosen.is_file() and (kind := chosen.read_text("utf-8", "replace").strip()) in DESKS:
            return kind
        files = list(self.folder.files())
        if any(name.endswith(TEXT_ENDING) for name in files):
            return "line"
        votes = [self._holds_lines(name) for name in islice(filter(is_image_name, files), 3)]
        return "line" if 2 * sum(votes) > len(votes) else "glyph"

    def _holds_lines(self, name: str) -> bool:
        with suppress(ImageError):
            return shows_text(next(load_pages(self.folder.path(name), 2_000)))
        return False
