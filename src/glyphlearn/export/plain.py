"""Write results as plain text, as JSON Lines and as TSV."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from glyphlearn.export.writers import ExportOptions
from glyphlearn.results import REFUSED, Result

TSV_COLUMNS = ("file", "page", "region", "status", "text", "guess", "confidence", "nearest", "message")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)")


def write_text(results: Iterable[Result], out: TextIO, options: ExportOptions) -> None:
    """Write each result's text, or U+FFFD if it has none."""
    out.writelines(((result.guess if options.guess else result.text) or REFUSED) + "\n" for result in results)


def write_jsonl(results: Iterable[Result], out: TextIO, options: ExportOptions) -> None:
    """Write each result as one line of JSON."""
    out.writelines(json.dumps(result.to_dict(), ensure_ascii=False) + "\n" for result in results)


def write_tsv(results: Iterable[Result], out: TextIO, options: ExportOptions) -> None:
    """Write a table with a header, which is safe to open in a spreadsheet."""
    table = csv.writer(out, dialect="excel-tab", lineterminator="\n")
    table.writerow(TSV_COLUMNS)
    for result in results:
        table.writerows([_as_text(row.get(column)) for column in TSV_COLUMNS] for row in _rows(result))


def _rows(result: Result) -> Iterator[dict[str, object]]:
    """Yield a row for each of the result's regions, or one for the whole result if it has none."""
    row = {column: getattr(result, column, None) for column in TSV_COLUMNS}
    regions = [line for line in result.lines or () if line.region]
    for line in regions:
        yield row | {
            column: getattr(line, column) for column in ("region", "status", "text", "guess", "confidence")
        }
    if not regions:
        yield row


def _as_text(cell: object) -> object:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
