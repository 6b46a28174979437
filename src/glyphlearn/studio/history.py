"""Changes to the folder. Each is a list of moves, so none destroys a file, and each can be undone."""

import json
from contextlib import suppress
from itertools import count
from pathlib import Path

from glyphlearn.datasets.sources import STUDIO
from glyphlearn.errors import GlyphlearnError
from glyphlearn.studio.folder import STAGING, Folder

DONE = f"{STUDIO}/history"
PENDING = f"{STUDIO}/pending.json"  # the change that is being made or undone

Move = tuple[str, str]


class History:
    """The journal of changes. It has no lock, so callers must take turns."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        folder.path(DONE).mkdir(exist_ok=True)
        stems = (path.stem for path in folder.path(DONE).glob("*.json"))
        self._numbers = sorted(int(stem) for stem in stems if stem.isdecimal())
        self._pending = folder.path(PENDING)
        if self._pending.exists():  # The server was killed half-way.
            self._finish()

    def change(self, what: str, moves: list[Move]) -> None:
        record = json.dumps({"what": what, "moves": moves}).encode()
        self.folder.path(self.folder.stage(record)).replace(self._pending)
        try:
            self._finish()
        except (OSError, GlyphlearnError):
            self._revert()
            raise

    def writing(self, name: str, content: bytes) -> list[Move]:
        """Return the moves that give a file this content."""
        old = [(name, self.folder.spare(name))] if self.folder.path(name).exists() else []
        return [*old, (self.folder.stage(content, name), name)]

    def last(self) -> str | None:
        """Describe the change that `undo` would undo."""
        return _read(self._record(self._numbers[-1]))[0] if self._numbers else None

    def undo(self) -> list[Move]:
        """Undo the last change, and return the moves that this made."""
        if not self._numbers:
            raise GlyphlearnError("there is nothing to undo")
        self._record(self._numbers.pop()).replace(self._pending)
        return self._revert()

    def _record(self, number: int) -> Path:
        return self.folder.path(f"{DONE}/{number:06}.json")

    def _finish(self) -> None:
        self._move(_read(self._pending)[1])
        later = count(self._numbers[-1] + 1 if self._numbers else 1)
        number = next(number for number in later if not self._record(number).exists())
        self._pending.replace(self._record(number))
        self._numbers.append(number)

    def _revert(self) -> list[Move]:
        moves = [(target, source) for source, target in reversed(_read(self._pending)[1])]
        try:
            self._move(moves)
        finally:
            self._pending.unlink()
        return moves

    def _move(self, moves: list[Move]) -> None:
        """Make the moves that are not made yet. No file is ever replaced."""
        for source, target in [map(self.folder.path, move) for move in moves]:
            if source.is_file() and not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                source.rename(target)
                if source.parent not in (self.folder.root, self.folder.root / STAGING):
                    with suppress(OSError):  # It stays unless it is empty.
                        source.parent.rmdir()


def _read(record: Path) -> tuple[str, list[Move]]:
    try:
        change = json.loads(record.read_bytes())
        return str(change["what"]), [(str(source), str(target)) for source, target in change["moves"]]
    except (OSError, ValueError, KeyError, TypeError):
        return "a change whose record is damaged", []
