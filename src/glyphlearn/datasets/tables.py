"""Read a table of files and labels, as a spreadsheet or a script saves it."""

import csv
import glob
import io
import logging
import os
import re
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from glyphlearn.errors import SourceError
from glyphlearn.files import read_text
from glyphlearn.images.folders import is_image_name
from glyphlearn.text import composed

DELIMITERS = "\t;,|"  # A tie goes to the earlier, which is the less likely to be part of a cell.
SAMPLE_LINES = 200  # Enough to get past any title and tell the delimiter.
FILE_HEADINGS = {"file", "filename", "filepath", "path", "image", "imagepath", "imagefile", "img"}
LABEL_HEADINGS = {"label", "class", "category", "text", "character", "char", "glyph", "digit", "letter"}
QUOTING = 'write a comma as "," and a quotation mark as """"'
RESULT_HEADINGS = {"status", "guess", "confidence"}  # Any of these beside "text" marks our own results.
# The apostrophe that our tables put before a cell that a spreadsheet would run as a formula.
_GUARD = re.compile(r"^'(?=\s*[=+\-@])")
# What people put around a number to keep its zeros in a spreadsheet.
_TEXT_FORMULA, _TEXT_PREFIX = re.compile(r'="(.+)"'), re.compile(r"^'(?=[-+]?\d[\d.,]*$)")
_SPOILT = re.compile(r"\d[.,]\d+E\+\d\d|#(N/A|NAME\?|VALUE!|REF!|DIV/0!|NUM!|##+)")  # rounded, or an error

logger = logging.getLogger(__name__)


class Row(NamedTuple):
    line: int
    cells: dict[int, str]  # By column, stripped, without the empty ones.


def read_table(path: Path) -> list[tuple[str, str]]:
    """Return the (file, label) of each row, as written."""
    header, rows = _split_header(path, _read_rows(path))
    file_column = _file_column(path, header, rows)
    label_column = _label_column(path, header, rows, file_column)
    if header.cells.get(label_column) == "text" and _columns_headed(header, RESULT_HEADINGS):
        rows = _from_results(path, header, rows, label_column)
    width = max(file_column, *header.cells) + 1 if header.cells else None
    pairs = []
    for line, cells in rows:
        file, label = cells.get(file_column), cells.get(label_column)
        if not file and not label and not any(map(is_image_name, cells.values())):
            continue
        if not file:
            raise SourceError(f"no file in column {file_column + 1}", path, line)
        if not label:
            raise SourceError(f"no label for {file}; give one, or delete the row", path, line)
        # A value may have several lines, but one that names an image is rows that a stray quote swallowed.
        if "\n" in file or ("\n" in label and any(map(is_image_name, re.split(f"[{DELIMITERS}\\s]", label)))):
            raise SourceError(f"a file or label runs over several lines; {QUOTING}", path, line)
        if width and max(cells) >= width:
            raise SourceError(f"a column has no heading; add one, or {QUOTING}", path, line)
        pairs.append((file, _as_typed(label, path, line)))
    return pairs


def read_region_table(path: Path, regions: list[str]) -> list[tuple[str, dict[str, str]]] | None:
    """Return each file with its labels by region, without the empty cells.

    The table has a column for each region or, as `read --format tsv` writes it, a row. If it has neither and
    there is only one region, return None, as it may be a table of files and labels.
    """
    rows = _read_rows(path)
    above = rows[: _first_example(path, rows)]
    for header in reversed(above):
        examples = [row for row in rows if row.line > header.line and row.cells != header.cells]
        if (columns := _region_columns(path, header, regions)) and "guess" not in header.cells.values():
            return _by_columns(path, header, examples, columns, regions)
        if {"region", "text"} <= set(header.cells.values()):
            return _by_rows(path, header, examples, regions)
    if len(regions) == 1:
        return None
    found = f"its header has {_quoted(above[-1].cells.values())}" if above else "it has no header"
    raise SourceError(
        f"no column is named after a region: {found}; expected {_quoted(['file', *regions])}", path
    )


def _region_columns(path: Path, header: Row, regions: list[str]) -> dict[str, int]:
    """Find each region's column by its exact name or, failing that, whatever its case and spacing."""
    columns = {}
    loose = {_folded(name): name for name in regions}
    for column, cell in header.cells.items():
        if name := composed(cell) if composed(cell) in regions else loose.get(_folded(cell)):
            if name in columns:
                raise SourceError(f"two columns are headed {name!r}", path, header.line)
            columns[name] = column
    return columns


def _by_columns(
    path: Path, header: Row, rows: list[Row], columns: dict[str, int], regions: list[str]
) -> list[tuple[str, dict[str, str]]]:
    file_column = _file_column(path, header, rows)
    missing = [name for name in regions if name not in columns]
    for column in header.cells.keys() - {file_column, *columns.values()}:
        near = get_close_matches(header.cells[column], missing, 1)
        hint = f"; is it meant for {near[0]!r}?" if near else ""
        logger.warning(
            "%s: the column %r names no region, so it is ignored%s", path, header.cells[column], hint
        )
    if missing:
        logger.warning("%s: there is no column for %s", path, _quoted(missing))
    labelled, empty = [], 0
    for line, cells in rows:
        typed = {
            name: _as_typed(cells[column], path, line) for name, column in columns.items() if column in cells
        }
        labels = {name: _TEXT_PREFIX.sub("", label) for name, label in typed.items()}
        if file_column not in cells and labels:
            raise SourceError(f"no file in column {file_column + 1}", path, line)
        if max(cells) > max(file_column, *header.cells):
            raise SourceError(f"a column has no heading; add one, or {QUOTING}", path, line)
        if "\n" in "".join(labels.values()):
            raise SourceError(f"a label runs over several lines; {QUOTING}", path, line)
        if file_column in cells:
            labelled.append((cells[file_column], labels))
            empty += len(columns) - len(labels)
    if empty:
        logger.warning(
            "%s: left out %d of %d cells, which are empty", path, empty, len(columns) * len(labelled)
        )
    return labelled


def _by_rows(
    path: Path, header: Row, rows: list[Row], regions: list[str]
) -> list[tuple[str, dict[str, str]]]:
    columns = {cell: column for column, cell in header.cells.items()}
    file_column = _file_column(path, header, rows)
    labelled: dict[str, dict[str, str]] = {}
    for line, cells in _with_text(path, rows, columns["text"]):
        if (region := composed(cells.get(columns["region"], ""))) not in regions:
            raise SourceError(f"there is no region {region!r}; expected {_quoted(regions)}", path, line)
        if file_column not in cells:
            raise SourceError(f"no file in column {file_column + 1}", path, line)
        labelled.setdefault(cells[file_column], {})[region] = cells[columns["text"]]
    return list(labelled.items())


def _as_typed(cell: str, path: Path, line: int) -> str:
    """Return 007 for ="007", and raise for a value that a spreadsheet has rounded or failed to work out."""
    if _SPOILT.fullmatch(cell):
        raise SourceError(
            f"a spreadsheet made {cell} of a value; format the column as text, and type it again. "
            f'If it is meant, write ="{cell}"',
            path,
            line,
        )
    return kept[1] if (kept := _TEXT_FORMULA.fullmatch(cell)) else cell


def _folded(heading: str) -> str:
    return re.sub(r"[\s_]", "", composed(heading).casefold())


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _from_results(path: Path, header: Row, rows: list[Row], label_column: int) -> list[Row]:
    """Return the rows that have a text in a table that `read --format tsv` wrote, without its apostrophes."""
    for heading in "page", "region":
        columns = _columns_headed(header, {heading})
        if part := next((row for row in rows if columns & row.cells.keys()), None):
            raise SourceError(f"the result is of one {heading}, so it cannot label the file", path, part.line)
    return _with_text(path, rows, label_column)


def _with_text(path: Path, rows: list[Row], label_column: int) -> list[Row]:
    if refused := sum(label_column not in row.cells for row in rows):
        logger.warning("%s: left out %d of %d results, which have no text", path, refused, len(rows))
    return [
        Row(line, {column: _GUARD.sub("", cell) for column, cell in cells.items()})
        for line, cells in rows
        if label_column in cells
    ]


def _read_rows(path: Path) -> list[Row]:
    # Not splitlines, which also breaks at characters that may be labels.
    lines = io.StringIO(read_text(path), newline=None).readlines()
    if lines and (declared := re.match(r'"?sep=(.)', lines[0], re.IGNORECASE)) and declared[1] not in '" ':
        delimiter, lines[0] = declared[1], "\n"
    else:
        delimiter = max(DELIMITERS, key=lambda d: sum(_is_example(line, d) for line in lines[:SAMPLE_LINES]))
    escaped = (_escape_lone_quote(line, delimiter) for line in lines)
    reader = csv.reader(escaped, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            if filled := {column: cell.strip() for column, cell in enumerate(cells) if cell.strip()}:
                rows.append(Row(line, filled))
            line = reader.line_num + 1
    except csv.Error as error:
        raise SourceError(f"cannot split the row ({error}); {QUOTING}", path, line) from error
    return rows


def _is_example(line: str, delimiter: str) -> bool:
    """Whether a line splits into an image's name and something more."""
    cells = [cell.strip() for cell in line.split(delimiter) if cell.strip()]
    return len(cells) > 1 and any(is_image_name(cell.rstrip('"')) for cell in cells)


def _escape_lone_quote(line: str, delimiter: str) -> str:
    """Scripts write the label " bare, where it would open a cell that swallows the following rows."""
    if line.count('"') == 1 and '"' in map(str.strip, line.split(delimiter)) and _is_example(line, delimiter):
        return re.sub('" *', '""""', line)
    return line


def _first_example(path: Path, rows: list[Row]) -> int:
    first = next((i for i, row in enumerate(rows) if any(map(is_image_name, row.cells.values()))), None)
    if first is None:
        raise SourceError(
            "no row names an image; expected a table with rows like images/a.png,7 "
            "(cells separated by commas, semicolons or tabs)",
            path,
        )
    return first


def _split_header(path: Path, rows: list[Row]) -> tuple[Row, list[Row]]:
    """Return the header (with no cells if none is recognised) and the examples. Titles are dropped."""
    first = _first_example(path, rows)
    for index in reversed(range(first)):
        header = rows[index]
        if len(header.cells) > 1 and _columns_headed(header, LABEL_HEADINGS):
            return header, [row for row in rows[index + 1 :] if row.cells != header.cells]
    # A first example with no ending or a mistyped one must be opened or reported, not dropped as a title.
    while first and rows[first - 1].cells.keys() == rows[first].cells.keys():
        above = rows[first - 1]
        if not _resembles(path.parent, above, rows[first:]):
            if not _columns_headed(above, FILE_HEADINGS):
                logger.warning("%s: line %d names no image, so it is taken for a header", path, above.line)
            break
        first -= 1
    return Row(rows[first].line, {}), rows[first:]


def _resembles(folder: Path, row: Row, examples: list[Row]) -> bool:
    """Whether a row has an ending, a number, a cell that recurs in its column, or the name of a file."""
    if all(cell == str(column) for column, cell in row.cells.items()):  # as pandas heads unnamed columns
        return False
    return any(
        re.search(r"\w\.[A-Za-z]{2,4}$|^[-+.,\d]+$", cell)
        or any(example.cells.get(column) == cell for example in examples)
        or _names_image(folder, cell)
        for column, cell in row.cells.items()
    )


def _names_image(folder: Path, cell: str) -> bool:
    """Whether there is a file of this name, or an image of this name with an ending."""
    file = str(folder / cell.replace("\\", "/"))
    return "\0" not in file and (
        os.path.isfile(file) or any(map(is_image_name, glob.iglob(f"{glob.escape(file)}.*")))  # noqa: PTH113, PTH207
    )


def _columns_headed(header: Row, headings: set[str]) -> set[int]:
    words = {column: re.sub(r"[\W_]", "", cell.lower()) for column, cell in header.cells.items()}
    return {column for column, word in words.items() if headings & {word, word.removesuffix("s")}}


def _file_column(path: Path, header: Row, rows: list[Row]) -> int:
    counts = Counter(column for row in rows for column, cell in row.cells.items() if is_image_name(cell))
    fullest = {column for column, count in counts.items() if count == max(counts.values())}
    columns = (_columns_headed(header, FILE_HEADINGS) & counts.keys()) or fullest
    return _only_column(path, header, columns, "file")


def _label_column(path: Path, header: Row, rows: list[Row], file_column: int) -> int:
    choices = (
        _columns_headed(header, {"label"}),
        _columns_headed(header, LABEL_HEADINGS),
        {column for row in rows for column in row.cells},
    )
    columns = next((others for choice in choices if (others := choice - {file_column})), set())
    return _only_column(path, header, columns, "label")


def _only_column(path: Path, header: Row, columns: set[int], role: str) -> int:
    if len(columns) == 1:
        return columns.pop()
    numbers = " or ".join(str(column + 1) for column in sorted(columns))
    problem = f"the {role} could be in column {numbers}" if columns else f"no {role} column"
    hint = ", or --regions if each column is a region's" if columns and role == "label" else ""
    raise SourceError(
        f'{problem}; expected a header with one "file" and one "label" column{hint}', path, header.line
    )
