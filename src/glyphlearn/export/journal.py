"""The SQLite journal of a result folder, which lets a run resume where another stopped."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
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
    """A record of the finished files, and of the pages read so far of the others.

    Each entry holds only for the `stamp` (the size and time) that its input had when it was read.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def all_read(self, name: str, stamp: str) -> bool | None:
        """Return whether every page of a finished file was "read", or None if it is not finished."""
        rows = self._ask("SELECT all_read FROM files WHERE name = ? AND stamp = ?", name, stamp)
        return next((bool(all_read) for (all_read,) in rows), None)

    def reopen(self, name: str) -> None:
        """Record that a file is no longer finished, before its result is replaced or removed."""
        self._ask("DELETE FROM files WHERE name = ?", name)

    def finish(self, name: str, stamp: str, all_read: bool) -> None:
        """Record that a file's result is written, and drop its pages."""
        self._ask("REPLACE INTO files VALUES (?, ?, ?)", name, stamp, all_read)
        self._ask("DELETE FROM pages WHERE name = ?", name)

    def pages_done(self, name: str, stamp: str) -> int:
        """Return how many pages, from the first on, need not be read again."""
        rows = self._ask(
            "SELECT page FROM pages WHERE name = ? AND stamp = ? AND NOT failed ORDER BY page", name, stamp
        )
        return sum(page == place for place, (page,) in enumerate(rows, 1))

    def add_page(self, name: str, stamp: str, result: Result) -> None:
        """Keep one page's result until its file is finished."""
        fields = json.dumps(result.to_dict() | {"size": result.size})
        row = name, result.page, stamp, result.status == "error", fields
        self._ask("REPLACE INTO pages VALUES (?, ?, ?, ?, ?)", *row)

    def pages(self, name: str, stamp: str) -> Iterator[Result]:
        """Yield the kept results of a file's pages, in order."""
        rows = self._ask("SELECT result FROM pages WHERE name = ? AND stamp = ? ORDER BY page", name, stamp)
        return (Result.from_dict(json.loads(fields)) for (fields,) in rows)

    def _ask(self, statement: str, name: str, *values: object) -> sqlite3.Cursor:
        return self._database.execute(statement, (os.fsencode(name), *values))


@contextmanager
def open_journal(
    folder: Path, settings: Mapping[str, object], is_unchanged: Callable[[str], bool]
) -> Iterator[Journal]:
    """Open and lock the journal of a folder that is new, empty, or was filled with the same settings.

    `is_unchanged` is asked about each setting that is given now, but that the journal has no record of.
    """
    with naming(folder):
        if folder.exists() and not (folder / JOURNAL).exists() and visible_entries(str(folder)):
            raise GlyphlearnError(
                "it holds other files; give a new or an empty folder for the results", folder
            )
        folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(folder / JOURNAL, timeout=0, isolation_level=None)) as database:
            database.executescript(_SCHEMA)
            if changed := _changed_setting(database, settings, is_unchanged):
                raise GlyphlearnError(
                    f"its results come from another {changed}; give a new folder, or delete this one", folder
                )
            yield Journal(database)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
            raise GlyphlearnError("another run is writing there", folder) from error
        raise GlyphlearnError(str(error), folder / JOURNAL) from error


def _changed_setting(
    database: sqlite3.Connection, settings: Mapping[str, object], is_unchanged: Callable[[str], bool]
) -> str | None:
    """Return the name of a setting that differs from the recorded one, or else record the settings.

    Settings bind only once there is a result, so that a mistyped first try does not.
    """
    wanted = {name: json.dumps(value) for name, value in settings.items()}
    if database.execute("SELECT 1 FROM files UNION ALL SELECT 1 FROM pages").fetchone():
        kept = dict(database.execute("SELECT * FROM settings"))
        for name, value in wanted.items():
            if not (kept[name] == value if name in kept else value == "null" or is_unchanged(name)):
                return name
    database.executemany("REPLACE INTO settings VALUES (?, ?)", wanted.items())
    return None
