"""Results as lines of text, or in any other format by its name."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from glyphlearn.results import REFUSED, Result

DOCUMENTS = "hocr", "alto", "pdf"
TSV_COLUMNS = ("file", "page", "region", "status", "text", "guess", "confidence", "nearest", "message")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)")


def export(
    results: Iterable[Result], out: TextIO, form: str, guess: bool = False, jobs: int | None = None
) -> None:
    """Write each result as it comes: as "text", "jsonl" or "tsv", or into one of the DOCUMENTS."""
    if form == "pdf":
        from glyphlearn.export.searchable import write_pdf

        return write_pdf(results, out.buffer, guess, jobs)
    if form in DOCUMENTS:
        from glyphlearn.export.markup import write_alto, write_hocr

        return (write_hocr if form == "hocr" else write_alto)(results, out, guess)
    table = csv.writer(out, dialect="excel-tab", lineterminator="\n")
    if form == "tsv":
        table.writerow(TSV_COLUMNS)
    for result in results:
        if form == "jsonl":
            out.write(json.dumps(result.to_dict(), ensure_ascii=False) + "\n")
        elif form == "tsv":
            table.writerows([_as_text(row.get(column)) for column in TSV_COLUMNS] for row in _rows(result))
        else:
            out.write(((result.guess if guess else result.text) or REFUSED) + "\n")
        out.flush()
    return None


def _rows(result: Result) -> Iterator[dict[str, object]]:
    """One for the result or, if it has regions, for each of them."""
    row = {column: getattr(result, column, None) for column in TSV_COLUMNS}
    regions = [line for line in result.lines or () if line.region]
    for line in regions:
        yield row | {
            column: getattr(line, column) for column in ("region", "status", "text", "guess", "confidence")
        }
    if not regions:
        yield row


def _as_text(cell: object) -> object:
    """With an apostrophe before whatever a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
