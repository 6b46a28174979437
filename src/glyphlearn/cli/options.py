"""The options that several commands share, and the checks on options."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from glyphlearn.errors import GlyphlearnError
from glyphlearn.export.writers import FORMATS

FormatChoice = StrEnum("FormatChoice", list(FORMATS))  # type: ignore[misc]
LayoutChoice = StrEnum("LayoutChoice", ["glyph", "line", "page", "photo"])


def _check_probability(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise typer.BadParameter(f"give a number from 0 to 1, such as 0.9, not {value:g}")
    return value


def _check_pattern(value: str | None) -> str | None:
    if value is not None:
        from glyphlearn.constraints.automata import pattern_automaton

        try:
            pattern_automaton(value, [" "])
        except GlyphlearnError as error:
            raise typer.BadParameter(str(error)) from error
    return value


def check_html_name(value: Path | None) -> Path | None:
    if value is not None and value.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter(f"the report is a web page, so its name must end in .html, unlike {value}")
    return value


ModelArgument = Annotated[
    str, typer.Argument(metavar="MODEL", help="A file that teach wrote, or starter for ordinary print.")
]
LayoutOption = Annotated[
    LayoutChoice | None, typer.Option(help="What each image holds, where that cannot be told.")
]
CharsetOption = Annotated[
    str | None, typer.Option(metavar="TEXT", help="The only characters that may be read.")
]
PatternOption = Annotated[
    str | None, typer.Option(metavar="REGEX", callback=_check_pattern, help="What each line must match.")
]
LexiconOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="The only words that may be read, one a line.")
]
MinConfidenceOption = Annotated[
    float | None,
    typer.Option(
        metavar="P",
        callback=_check_probability,
        help="Refuse answers less sure than this.  [default: 0.9; 0.8 for the words of prose]",
    ),
]
RegionsOption = Annotated[str | None, typer.Option(metavar="FILE", help="Named boxes to read, as JSON.")]
StrictOption = Annotated[bool, typer.Option("--strict", help="Exit with 3 unless all is read.")]
ExpectOption = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Exit with 3 unless all is read as TEXT.")
]
PretrainedOption = Annotated[
    str | None,
    typer.Option(
        metavar="off|FOLDER",
        help="No pretrained network, or the one in FOLDER.  [default: GLYPHLEARN_PRETRAINED]",
    ),
]
SOURCES_HELP = "Folders of class folders, of images with .gt.txt, or of pages with XML; tables; IDX files."
