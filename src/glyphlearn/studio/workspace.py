"""A folder with its state, which is for glyphs or for lines."""

import os
from contextlib import suppress
from itertools import islice

from glyphlearn import GlyphlearnError, ImageError
from glyphlearn.datasets.sources import STUDIO
from glyphlearn.datasets.transcriptions import TEXT_ENDING
from glyphlearn.images.folders import is_image_name
from glyphlearn.images.load import load_pages
from glyphlearn.segmentation.segment import shows_text
from glyphlearn.studio.folder import Folder
from glyphlearn.studio.glyphs import GlyphState
from glyphlearn.studio.history import History
from glyphlearn.studio.lines import LineState
from glyphlearn.studio.state import StudioState

KIND = f"{STUDIO}/kind"
STATES: dict[str, type[GlyphState | LineState]] = {"glyph": GlyphState, "line": LineState}


class Workspace:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.folder = Folder(path)
        self.history = History(self.folder)
        self.state: StudioState = STATES[self._kind()](self.history)
        self.state.start()

    def switch(self, kind: str) -> None:
        """Turn to glyphs or to lines. No image or text is touched."""
        self.folder.path(KIND).write_text(kind, "utf-8")
        if kind != self.state.layout:
            self.state.close()
            state = STATES[kind](self.history)
            state.version = self.state.version
            state.start()
            self.state = state

    @property
    def glyphs(self) -> GlyphState:
        if not isinstance(self.state, GlyphState):
            raise GlyphlearnError("this folder is for lines, not glyphs")
        return self.state

    @property
    def lines(self) -> LineState:
        if not isinstance(self.state, LineState):
            raise GlyphlearnError("this folder is for glyphs, not lines")
        return self.state

    def _kind(self) -> str:
        """Return the kind that the user chose, or else what the files show."""
        chosen = self.folder.path(KIND)
        if chosen.is_file() and (kind := chosen.read_text("utf-8", "replace").strip()) in STATES:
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
