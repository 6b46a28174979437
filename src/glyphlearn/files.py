"""Reading text files, and writing files whole or not at all."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from glyphlearn.errors import SourceError, naming

MAX_TEXT_BYTES = 100_000_000

_drafts: set[Path] = set()


def read_text(path: Path) -> str:
    """Return the text of a Unicode file, with or without a byte-order mark."""
    with naming(path, SourceError):
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise SourceError(f"too large for a text file; the limit is {MAX_TEXT_BYTES:,} bytes", path)
        data = path.read_bytes()
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SourceError(
            'not UTF-8 text; save it as UTF-8 (in a spreadsheet, "CSV UTF-8")', path, line
        ) from error


def stamp(path: Path) -> tuple[int, int]:
    """Return a file's size and time of change, which together tell whether it was rewritten."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@contextmanager
def replacing(path: Path, draft: Path | None = None) -> Iterator[BinaryIO]:
    """Open a file that takes the place and the permissions of `path` once it is whole.

    Until then it is `draft`, by default a hidden file beside it.
    """
    draft = draft or path.with_name(f".glyphlearn-{os.urandom(4).hex()}.tmp")
    _drafts.add(draft)
    try:
        with suppress(FileExistsError):  # a file in the folder's place, of which opening says more
            path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
        draft.replace(path)
    except BaseException:
        _remove(draft)
        raise
    finally:
        _drafts.remove(draft)


@contextmanager
def scratch_file(prefix: str, suffix: str) -> Iterator[Path]:
    """Make an empty temporary file that only this user can open, and that is discarded as a draft is."""
    descriptor, name = tempfile.mkstemp(suffix, prefix)
    os.close(descriptor)
    _drafts.add(path := Path(name))
    try:
        yield path
    finally:
        _remove(path)
        _drafts.remove(path)


def discard_drafts() -> None:
    """Remove the unfinished files of a process that is about to end without unwinding."""
    for draft in list(_drafts):
        _remove(draft)


def _remove(draft: Path) -> None:
    with suppress(OSError):
        draft.unlink()
