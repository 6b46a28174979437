"""Read a list of words, as an editor or a spreadsheet saves it."""

import re
from pathlib import Path

from glyphlearn.errors import SourceError
from glyphlearn.files import read_text

MAX_CHARACTERS = 10_000_000  # About a million words, whose trie takes seconds to build.

_QUOTED = re.compile(r'^"((?:[^"\r\n]|"")*)"(?=\s*$)', re.MULTILINE)


def read_lexicon(path: Path) -> str:
    """Return the file's text, with an entry on each line and without a spreadsheet's quotation marks."""
    text = read_text(path)
    if len(text) > MAX_CHARACTERS:
        raise SourceError(f"the lexicon is over the limit of {MAX_CHARACTERS:,} characters", path)
    if not text or text.isspace():
        raise SourceError("the lexicon is empty; expected a word on each line", path)
    delimiters = "\t,;" if path.suffix.lower() == ".csv" else "\t"
    if any(delimiter in text for delimiter in delimiters):
        # A comma is a column's edge only where it stands on every line, as 1,5 may be an entry.
        lines = [line.strip() for line in _QUOTED.sub("x", text).splitlines() if line.strip()]
        if any(all(delimiter in line for line in lines) for delimiter in delimiters):
            raise SourceError("the lexicon has several columns; save the words alone, as a .txt file", path)
    return _QUOTED.sub(lambda cell: cell[1].replace('""', '"'), text) if '"' in text else text
