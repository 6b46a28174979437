"""`read -`: the image on standard input. It is kept in a file, as overlays and PDFs open it again."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from glyphlearn.errors import ImageError
from glyphlearn.files import scratch_file
from glyphlearn.results import Result

DASH = "-"
MAX_BYTES = 2**30
CHUNK = 2**20


class Piped(NamedTuple):
    """The `paths` to read, among which the temporary `file` stands for the dash."""

    paths: list[str]
    file: str | None = None

    def named(self, result: Result) -> Result:
        """Return the result as the user should see it, with the dash for the temporary file."""
        if result.file != self.file:
            return result
        renamed = replace(result, file=DASH)
        return renamed.failed(result.error.at("standard input")) if result.error else renamed


@contextmanager
def piped(paths: list[str]) -> Iterator[Piped]:
    """Take in all of standard input, if a dash is among the paths."""
    if DASH not in paths:
        yield Piped(paths)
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
        yield Piped([str(path) if each == DASH else each for each in paths], str(path))
