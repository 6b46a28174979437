"""The images of a folder that fills, or of one file that is written again and again."""

import os
import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from glyphlearn.errors import ImageError
from glyphlearn.images.folders import image_files
from glyphlearn.images.load import load_pages
from glyphlearn.watching.frames import Frame, Frames

SETTLE = 0.25  # seconds for which a file must stay as it is before it is opened
PATIENCE = 5  # seconds for which one that cannot be decoded must, before it counts as damaged
REST = 10  # times as long as a look took, so that a large folder does not keep a core busy


class _Version(NamedTuple):
    """A file as it is now. Writing to it makes another version."""

    file: str
    size: int
    changed: float


def frames(path: str, every: float | None) -> Frames:
    """Yield each image once it is whole, and again whenever it is rewritten, looking `every` so many seconds.

    Of those that were yielded, only a hash is kept, and only while the file is there.
    """
    done: set[int] = set()
    first_seen: dict[_Version, float] = {}
    while True:
        start, present, new = time.monotonic(), set(), {}
        for version in _versions(path):
            present.add(hash(version))
            if hash(version) not in done:
                new[version] = first_seen.get(version, start)
        # A share that is away for a moment looks empty, and must not be read all over again.
        done, first_seen = done & present if present else done, new
        pause = max(every or 0, SETTLE, REST * (time.monotonic() - start))
        time.sleep(SETTLE if new else 0)
        for version in sorted(new, key=_in_counting_order):
            unchanged = time.monotonic() - new[version]
            if (unchanged > PATIENCE or _is_whole(version.file)) and _version(version.file) == version:
                done.add(hash(version))
                yield Frame(version.file, datetime.fromtimestamp(version.changed, UTC), version.file)
        time.sleep(max(0, start + pause - time.monotonic()))


def _versions(path: str) -> Iterator[_Version]:
    return filter(None, map(_version, image_files(path)))


def _version(file: str) -> _Version | None:
    with suppress(OSError):  # It was moved or deleted.
        status = os.stat(file)  # noqa: PTH116 (making a Path takes longer than this)
        return _Version(file, status.st_size, status.st_mtime)
    return None


def _is_whole(file: str) -> bool:
    try:
        deque(load_pages(Path(file), max_side=64), maxlen=0)  # A JPEG decodes far faster when small.
    except ImageError:
        return False
    return True


def _in_counting_order(version: _Version) -> list[str]:
    """Sort by name, but with 9.jpg before 10.jpg."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", version.file)]
