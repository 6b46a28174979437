"""Changes to the folder. Each is a list of moves, so none destroys a file, and each can be undone."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from glyphlearn.datasets.sources import STUDIO
from glyphlearn.errors import GlyphlearnError
from glyphlearn.studio.folder import STAGING, Folder, Move

DONE, UNDONE = f"{STUDIO}/history", f"{STUDIO}/undone"
PENDING = f"{STUDIO}/pending.json"  # the change that is being made or undone


class Change(NamedTuple):
    """`what` it does, in words, and its `moves`. It `warns` if it leaves out some of what was asked.

    `id` is the page's name for it, so that a change that is sent twice is made once. `where` is the page's
    note of the screen, the row and the typed text, which undoing brings back.
    """

    what: str
    moves: Sequence[Move] = ()
    id: str | None = None
    where: Any = None
    warns: bool = False


class Blocked(GlyphlearnError):
    """A change that cannot be undone or redone, as its files are not where it left them."""


class History:
    """The journal of changes: a stack of those that are done, and one of those that were undone.

    It has no lock, so callers must take turns.
    """

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.done, self.undone = _Stack(folder.path(DONE)), _Stack(folder.path(UNDONE))
        self._pending = folder.path(PENDING)
        if self._pending.exists():  # The server was killed half-way.
            self._move(_read(self._pending).moves)
            self.done.push(self._pending)

    def make(self, change: Change) -> None:
        """Make all of a change or, if this raises, none of it."""
        self._check(change.moves, f"Cannot {change.what}")
        record = self.folder.path(self.folder.stage(json.dumps(change._asdict()).encode()))
        self._carry_out(record, change.moves, self.done)
        while self.undone.top:
            self.undone.drop()

    def undo(self, force: bool = False) -> Change:
        """Undo the last change, and return it. With `force`, undo what is left of it, and forget it."""
        if not (change := self.done.top):
            raise GlyphlearnError("There is nothing to undo")
        if force:
            self._move(_backwards(change.moves))
            self.done.drop()
            return change
        if not change.moves:
            raise Blocked(f"Cannot undo {change.what}")
        self._check(_backwards(change.moves), f"Cannot undo “{change.what}”")
        self._carry_out(self.done.path, _backwards(change.moves), self.undone)
        self.done.drop()
        return change

    def redo(self) -> Change:
        """Make the change that was last undone again, and return it."""
        if not (change := self.undone.top):
            raise GlyphlearnError("There is nothing to redo")
        self._check(change.moves, f"Cannot redo “{change.what}”")
        self._carry_out(self.undone.path, change.moves, self.done)
        self.undone.drop()
        return change

    def _check(self, moves: Sequence[Move], refusal: str) -> None:
        """Raise unless each move will find its file, and its target free."""
        present: dict[str, bool] = {}
        for source, target in moves:
            if not present.get(source, self.folder.path(source).is_file()):
                raise Blocked(f"{refusal}, as {source} was moved or deleted outside the studio")
            if present.get(target, self.folder.path(target).exists()):
                raise Blocked(f"{refusal}, as another file is named {target}")
            present[source], present[target] = False, True

    def _carry_out(self, record: Path, moves: Sequence[Move], stack: "_Stack") -> None:
        record.replace(self._pending)
        try:
            self._move(moves)
            stack.push(self._pending)
        except OSError:
            self._move(_backwards(moves))
            self._pending.replace(record)
            raise

    def _move(self, moves: Sequence[Move]) -> None:
        """Make the moves that are not made yet. No file is ever replaced."""
        kept = self.folder.root, self.folder.root / STAGING
        for source, target in [map(self.folder.path, move) for move in moves]:
            if source.is_file() and not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                source.rename(target)
                with suppress(OSError):  # A folder stays unless it is empty.
                    while (source := source.parent) not in kept:
                        source.rmdir()


class _Stack:
    """A folder of numbered records. `top` is the last one's change, and `path` its file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._numbers = sorted(int(path.stem) for path in folder.glob("*.json") if path.stem.isdecimal())
        self._look()

    def push(self, record: Path) -> None:
        self._folder.mkdir(exist_ok=True)
        number = self.number + 1
        while self._file(number).exists():  # Another studio has this folder open.
            number += 1
        record.replace(self._file(number))
        self._numbers.append(number)
        self._look()

    def drop(self) -> None:
        self._file(self._numbers.pop()).unlink(missing_ok=True)
        self._look()

    def _look(self) -> None:
        self.number = self._numbers[-1] if self._numbers else 0
        self.path = self._file(self.number)
        self.top = _read(self.path) if self._numbers else None

    def _file(self, number: int) -> Path:
        return self._folder / f"{number:06}.json"


def _backwards(moves: Sequence[Move]) -> list[Move]:
    return [(target, source) for source, target in reversed(moves)]


def _read(record: Path) -> Change:
    try:
        fields = json.loads(record.read_bytes())
        moves = [(str(source), str(target)) for source, target in fields["moves"]]
        return Change(str(fields["what"]), moves, fields.get("id"), fields.get("where"))
    except (OSError, ValueError, KeyError, TypeError):
        return Change("a change whose record is damaged")
