"""The table of export formats. A new format is a module with a writer, and a row in `FORMATS`."""

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple, TextIO

from glyphlearn.errors import GlyphlearnError, naming
from glyphlearn.files import replacing
from glyphlearn.results import Result


class ExportOptions(NamedTuple):
    """Whether to write best guesses in place of refusals, and how many cores a writer may use.

    `folder` is where the document will lie, if that is known, so that it can name its image from there.
    """

    guess: bool = False
    jobs: int | None = None
    folder: Path | None = None


class ExportFormat(NamedTuple):
    """A row of the table.

    `writer` names a function of (results, text stream, `ExportOptions`) in this package. It is imported on
    first use, so that `--help` stays quick. A document places lines on pages, so it cannot hold single
    glyphs. A binary format is written to the stream's `buffer`, and never to a terminal. Some formats hold
    only `one_page` in a file. Some `write_back` into an XML file that was read, and others show its image.
    """

    writer: str
    ending: str
    is_document: bool = False
    is_binary: bool = False
    one_page: bool = False
    write_back: bool = False


FORMATS = {
    "text": ExportFormat("plain:write_text", ".txt"),
    "jsonl": ExportFormat("plain:write_jsonl", ".jsonl"),
    "tsv": ExportFormat("plain:write_tsv", ".tsv"),
    "hocr": ExportFormat("markup:write_hocr", ".hocr", is_document=True),
    "alto": ExportFormat("markup:write_alto", ".xml", is_document=True, write_back=True),
    "page": ExportFormat("markup:write_page", ".xml", is_document=True, one_page=True, write_back=True),
    "pdf": ExportFormat("pdf:write_pdf", ".pdf", is_document=True, is_binary=True),
}


def export(
    results: Iterable[Result],
    out: TextIO,
    form: str,
    guess: bool = False,
    jobs: int | None = None,
    folder: Path | None = None,
) -> set[str]:
    """Write each result as it comes, in the format named `form`, and return the statuses that occurred."""
    row, statuses = FORMATS[form], set[str]()

    def streamed() -> Iterator[Result]:
        for result in results:
            statuses.add(result.status)
            yield result.on_image() if row.is_document and not row.write_back else result
            out.flush()

    resolve_name(f"{__package__}.{row.writer}")(streamed(), out, ExportOptions(guess, jobs, folder))
    return statuses


def export_file(
    results: Iterable[Result], path: Path, form: str, options: ExportOptions, draft: Path | None = None
) -> set[str]:
    """Export to a file, which appears whole or not at all. One that was read is never replaced."""

    def checked() -> Iterator[Result]:
        for result in results:
            for source in filter(None, {result.file, result.on_image().file}):
                if path.exists() and os.path.exists(source) and path.samefile(source):  # noqa: PTH110 (any name)
                    raise GlyphlearnError("it is an input, which is never overwritten; write elsewhere", path)
            yield result

    with replacing(path, draft) as file:
        out = io.TextIOWrapper(file, "utf-8", "backslashreplace")
        statuses = export(checked(), out, form, options.guess, options.jobs, path.parent)
        out.detach()
    return statuses


def write(
    results: Result | Iterable[Result], path: str | os.PathLike[str], format: str, *, guess: bool = False
) -> None:
    """Write results to a file as `read --format` prints them: text, jsonl, tsv, hocr, alto, page or pdf.

    Results that were read from an ALTO or PAGE file are written back into a copy of it, in its own format.
    """
    if format not in FORMATS:
        raise GlyphlearnError(f"there is no format {format!r}; choose from {', '.join(FORMATS)}")
    with naming(path):
        export_file(
            [results] if isinstance(results, Result) else results, Path(path), format, ExportOptions(guess)
        )
