"""What has been read into a folder of results, so that a run can go on where another stopped."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from glyphlearn.errors import GlyphlearnError, naming
from glyphlearn.images.folders import visible_entries
from glyphlearn.results import Result

JOURNAL = ".glyphlearn-journal"

# With the lock held throughout, the log needs no shared memory, and so works on network drives.
_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS settings (name PRIMARY KEY, value);
    CREATE TABLE IF NOT EXISTS files (name PRIMARY KEY, stamp, all_read) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS pages (name, page, stamp, failed, result, PRIMARY KEY (name, page));
"""


class Journal:
    """The files that are finished, and the pages of those that are not. An entry holds for one `stamp`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def all_read(self, name: str, stamp: str) -> bool | None:
        """Whether each status of a finished file was "read". None if it is not finished."""
        rows = self._ask("SELECT all_read FROM files WHERE name = ? AND stamp = ?", name, stamp)
        return next((bool(all_read) for (all_read,) in rows), None)

    def finish(self, name: str, stamp: str, all_read: bool) -> None:
        self._ask("REPLACE INTO files VALUES (?, ?, ?)", name, stamp, all_read)
        self._ask("DELETE FROM pages WHERE name = ?", name)

    def pages_done(self, name: str, stamp: str) -> int:
        """How many pages from the first on need not be read again."""
        rows = self._ask(
            "SELECT page FROM pages WHERE name = ? AND stamp = ? AND NOT failed ORDER BY page", name, stamp
        )
        return sum(page == place for place, (page,) in enumerate(rows, 1))

    def add_page(self, name: str, stamp: str, result: Result) -> None:
        fields = json.dumps(result.to_dict() | {"size": result.size})
        self._ask(
            "REPLACE INTO pages VALUES (?, ?, ?, ?, ?)",
            name,
            result.page,
            stamp,
            result.status == "error",
            fields,
        )

    def pages(self, name: str, stamp: str) -> Iterator[Result]:
        rows = self._ask("SELECT result FROM pages WHERE name = ? AND stamp = ? ORDER BY page", name, stamp)
        return (Result.from_dict(json.loads(fields)) for (fields,) in rows)

    def _ask(self, statement: str, name: str, *values: object) -> sqlite3.Cursor:
        return self._database.execute(statement, (os.fsencode(name), *values))


@contextmanager
def open_journal(folder: Path, settings: Mapping[str, object]) -> Iterator[Journal]:
    """Of a folder that is new, empty, or was filled with the same settings. No other run can then open it."""
    with naming(folder):
        if folder.exists() and not (folder / JOURNAL).exists() and visible_entries(str(folder)):
            raise GlyphlearnError(
                f"{folder}: it holds other files; give a new or an empty folder for the results"
            )
        folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(folder / JOURNAL, timeout=0, isolation_level=None)) as database:
            database.executescript(_SCHEMA)
            _hold_to(settings, database, folder)
            yield Journal(database)
    except sqlite3.Error as error:
        busy = getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY"
        said = f"{folder}: another run is writing there" if busy else f"{folder / JOURNAL}: {error}"
        raise GlyphlearnError(said) from error


def _hold_to(settings: Mapping[str, object], database: sqlite3.Connection, folder: Path) -> None:
    """Settings bind once there is a result, so that a mistyped first try does not."""
    wanted = {name: json.dumps(value) for name, value in settings.items()}
    if not database.execute("SELECT 1 FROM files UNION ALL SELECT 1 FROM pages").fetchone():
        database.executemany("REPLACE INTO settings VALUES (?, ?)", wanted.items())
    kept = dict(database.execute("SELECT * FROM settings"))
    if other := [name for name, value in wanted.items() if kept.get(name, "null") != value]:
        raise GlyphlearnError(
            f"{folder}: its results come from another {other[0]}; give a new folder, or delete this one"
        )
