"""The options that several commands share, and the checks on options."""

from collections.abc import Callable, Collection
from enum import StrEnum
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from glyphlearn.errors import GlyphlearnError
from glyphlearn.export.writers import FORMATS

Command = TypeVar("Command", bound=Callable[..., None])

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
StrictOption = Annotated[bool, typer.Option("--strict", help="Exit with 3 unless all is read.")]
PortOption = Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")]
PretrainedOption = Annotated[
    str | None,
    typer.Option(
        metavar="off|FOLDER",
        help="No pretrained network, or the one in FOLDER.  [default: GLYPHLEARN_PRETRAINED]",
    ),
]
SOURCES_HELP = "Folders of class folders, of images with .gt.txt, or of pages with XML; tables; IDX files."

# By their names in `Model.read`.
READING_OPTIONS = {
    "layout": LayoutOption,
    "min_confidence": Annotated[
        float | None,
        typer.Option(
            metavar="P",
            callback=_check_probability,
            help="Refuse answers less sure than this.  [default: 0.9; 0.8 for the words of prose]",
        ),
    ],
    "charset": Annotated[
        str | None, typer.Option(metavar="TEXT", help="The only characters that may be read.")
    ],
    "pattern": Annotated[
        str | None, typer.Option(metavar="REGEX", callback=_check_pattern, help="What each line must match.")
    ],
    "lexicon": Annotated[
        str | None, typer.Option(metavar="FILE", help="The only words that may be read, one a line.")
    ],
    "expect": Annotated[
        str | None, typer.Option(metavar="TEXT", help="Exit with 3 unless all is read as TEXT.")
    ],
    "regions": Annotated[str | None, typer.Option(metavar="FILE", help="Named boxes to read, as JSON.")],
}


def with_reading_options(without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Have Typer offer the `READING_OPTIONS`, and pass them as a command's last parameter, `**options`."""

    def declare(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        shared = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in READING_OPTIONS.items()
            if name not in without
        ]
        vars(command)["__signature__"] = Signature([*own, *shared])
        return command

    return declare
