"""The table of export formats. A new format is a module with a writer, and a row in `FORMATS`."""

from collections.abc import Iterable, Iterator
from pkgutil import resolve_name
from typing import NamedTuple, TextIO

from glyphlearn.results import Result


class ExportOptions(NamedTuple):
    """Whether to write best guesses in place of refusals, and how many cores a writer may use."""

    guess: bool = False
    jobs: int | None = None


class ExportFormat(NamedTuple):
    """A row of the table.

    `writer` names a function of (results, text stream, `ExportOptions`) in this package. It is imported on
    first use, so that `--help` stays quick. A document places lines on pages, so it cannot hold single
    glyphs. A binary format is written to the stream's `buffer`, and never to a terminal.
    """

    writer: str
    ending: str
    is_document: bool = False
    is_binary: bool = False


FORMATS = {
    "text": ExportFormat("plain:write_text", ".txt"),
    "jsonl": ExportFormat("plain:write_jsonl", ".jsonl"),
    "tsv": ExportFormat("plain:write_tsv", ".tsv"),
    "hocr": ExportFormat("markup:write_hocr", ".hocr", is_document=True),
    "alto": ExportFormat("markup:write_alto", ".xml", is_document=True),
    "pdf": ExportFormat("pdf:write_pdf", ".pdf", is_document=True, is_binary=True),
}


def export(
    results: Iterable[Result], out: TextIO, form: str, guess: bool = False, jobs: int | None = None
) -> set[str]:
    """Write each result as it comes, in the format named `form`, and return the statuses that occurred."""
    statuses: set[str] = set()

    def streamed() -> Iterator[Result]:
        for result in results:
            statuses.add(result.status)
            yield result
            out.flush()

    resolve_name(f"{__package__}.{FORMATS[form].writer}")(streamed(), out, ExportOptions(guess, jobs))
    return statuses
