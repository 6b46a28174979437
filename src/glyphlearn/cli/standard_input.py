"""`read -`: the image on standard input. It is kept in a file, as overlays and PDFs open it again."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from glyphlearn.errors import ImageError
from glyphlearn.files import scratch_file
from glyphlearn.results import Result

DASH = "-"
MAX_BYTES = 2**30
CHUNK = 2**20

_kept: set[str] = set()


@contextmanager
def piped(paths: list[str]) -> Iterator[list[str]]:
    """Give the paths, with a temporary file that holds standard input in the place of a dash."""
    if DASH not in paths:
        yield paths
        return
    if sys.stdin is None or sys.stdin.isatty():
        raise ImageError("nothing is piped in; try: glyphlearn read MODEL - < image.png", "standard input")
    # The content tells the format. This ending only has the pages counted, and so decoded one at a time.
    with scratch_file("standard-input-", ".tif") as path:
        with path.open("wb") as file:
            while chunk := sys.stdin.buffer.read(CHUNK):
                if file.tell() + len(chunk) > MAX_BYTES:
                    raise ImageError(f"over the limit of {MAX_BYTES >> 30} GB", "standard input")
                file.write(chunk)
        _kept.add(str(path))
        yield [str(path) if each == DASH else each for each in paths]


def as_typed(result: Result) -> Result:
    """Return the result as the user should see it, with the dash in the place of the temporary file."""
    if result.file not in _kept:
        return result
    renamed = replace(result, file=DASH)
    return renamed.failed(result.error.at("standard input")) if result.error else renamed
