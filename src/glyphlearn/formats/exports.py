"""Results as lines of text."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from glyphlearn.results import REFUSED, Result

TSV_COLUMNS = ("file", "page", "status", "text", "guess", "confidence", "nearest", "message")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)")


def export(results: Iterable[Result], out: TextIO, form: str, guess: bool = False) -> Iterator[Result]:
    """Write each result as it comes, as "text", "jsonl" or "tsv", and pass it on."""
    table = csv.writer(out, dialect="excel-tab", lineterminator="\n")
    if form == "tsv":
        table.writerow(TSV_COLUMNS)
    for result in results:
        if form == "jsonl":
            out.write(json.dumps(result.to_dict(), ensure_ascii=False) + "\n")
        elif form == "tsv":
            table.writerow(_as_text(getattr(result, column)) for column in TSV_COLUMNS)
        else:
            out.write(((result.guess if guess else result.text) or REFUSED) + "\n")
        out.flush()
        yield result


def _as_text(cell: object) -> object:
    """With an apostrophe before whatever a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
