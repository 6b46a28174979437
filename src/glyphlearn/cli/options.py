"""The options that several commands share, and the checks on options."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from glyphlearn.errors import GlyphlearnError


class Format(StrEnum):
    text = "text"
    jsonl = "jsonl"
    tsv = "tsv"
    hocr = "hocr"
    alto = "alto"
    pdf = "pdf"


class Layout(StrEnum):
    glyph = "glyph"
    line = "line"
    page = "page"


def _share(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise typer.BadParameter(f"give a number from 0 to 1, such as 0.9, not {value:g}")
    return value


def _pattern(value: str | None) -> str | None:
    if value is not None:
        from glyphlearn.constraints.automata import pattern_automaton

        try:
            pattern_automaton(value, [" "])
        except GlyphlearnError as error:
            raise typer.BadParameter(str(error)) from error
    return value


def web_page(value: Path | None) -> Path | None:
    if value is not None and value.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter(f"the report is a web page, so its name must end in .html, unlike {value}")
    return value


ModelPath = Annotated[str, typer.Argument(metavar="MODEL", help="A file that teach wrote.")]
LayoutOption = Annotated[
    Layout | None, typer.Option(help="What each image holds, where that cannot be told.")
]
Charset = Annotated[str | None, typer.Option(metavar="TEXT", help="The only characters that may be read.")]
Pattern = Annotated[
    str | None, typer.Option(metavar="REGEX", callback=_pattern, help="What each line must match.")
]
Lexicon = Annotated[
    str | None, typer.Option(metavar="FILE", help="The only words that may be read, one a line.")
]
MinConfidence = Annotated[
    float | None,
    typer.Option(
        metavar="P",
        callback=_share,
        help="Refuse answers less sure than this.  [default: 0.9; 0.8 for the characters of a line model]",
    ),
]
SOURCES_HELP = "Folders of class folders, of images with .gt.txt, or of pages with XML; tables; IDX files."
