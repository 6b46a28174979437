"""The commands and their options. What they import is slow, so each imports it when it runs."""

import io
import logging
import os
import sys
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import Annotated

import typer

import glyphlearn
from glyphlearn.cli import reports
from glyphlearn.cli.terminal import progress_bar, say
from glyphlearn.errors import GlyphlearnError, ImageError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    REFUSED = 3


class Format(StrEnum):
    text = "text"
    jsonl = "jsonl"
    tsv = "tsv"


class Layout(StrEnum):
    glyph = "glyph"


def _share(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise typer.BadParameter(f"give a number from 0 to 1, such as 0.9, not {value:g}")
    return value


ModelPath = Annotated[str, typer.Argument(metavar="MODEL", help="A file that teach wrote.")]
LayoutOption = Annotated[Layout, typer.Option(help="What each image holds.")]
MinConfidence = Annotated[
    float | None,
    typer.Option(metavar="P", callback=_share, help="Refuse answers less sure than this.  [default: 0.9]"),
]
SOURCES_HELP = "Folders with a subfolder of images for each label, CSV or TSV tables, or IDX files."


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"glyphlearn {version('glyphlearn')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Teach a computer to read your glyphs from a few examples. To see how, run: glyphlearn demo"""


@app.command()
def demo(
    folder: Annotated[Path, typer.Argument(help="Where to leave the files.")] = Path("glyphlearn-demo"),
) -> None:
    """Teach and read handwritten digits, and leave files to play with."""
    from glyphlearn.cli.demo import run_demo

    run_demo(folder)


@app.command()
def teach(
    output: Annotated[str, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    sources: Annotated[list[str] | None, typer.Argument(metavar="SOURCE...", help=SOURCES_HELP)] = None,
    update: Annotated[bool, typer.Option("--update", help="Add to the examples that MODEL holds.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace MODEL even if examples are lost.")] = False,
    forget: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Remove a label or an example from MODEL.")
    ] = None,
    method: Annotated[str | None, typer.Option(metavar="NAME", help="How to learn.  [default: auto]")] = None,
    layout: LayoutOption = Layout.glyph,
    font: Annotated[str | None, typer.Option(metavar="FILE", help="A font to draw examples with.")] = None,
    chars: Annotated[str, typer.Option(metavar="TEXT", help="The characters to draw with --font.")] = "",
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="For chance.  [default: 0]")] = None,
) -> None:
    """Learn from labelled images, and write a model.

    The model file holds the taught images, so share it only as you would share them.
    """
    update = update or bool(forget)
    if update and force:
        raise typer.BadParameter("--force starts afresh, so it cannot go with --update or --forget")
    if bool(font) != bool(chars):
        raise typer.BadParameter("--font and --chars go together")
    if not (sources or font or update):
        raise typer.BadParameter("give a SOURCE of examples, or --font with --chars")
    from glyphlearn.methods.registry import METHODS
    from glyphlearn.model.storage import check_target

    if method not in (None, *METHODS):
        raise typer.BadParameter(f"choose from {', '.join(METHODS)}", param_hint="--method")
    check_target(output)
    failures: list[ImageError] = []

    def skip(error: ImageError) -> None:
        failures.append(error)
        say(f"error: {error}")

    with progress_bar() as progress:
        given = {"font": font, "chars": chars, "on_error": skip, "progress": progress}
        if update:
            model = glyphlearn.load(output)
            model.update(sources, forget=forget or (), method=method, seed=seed, **given)  # type: ignore[arg-type]
        else:
            model = glyphlearn.teach(sources, method=method or "auto", seed=seed or 0, **given)  # type: ignore[arg-type]
        progress("Saving", 0)
        model.save(output, force=force)
    print(*reports.teaching(model.summary), sep="\n")
    print(f"Saved {output}. It holds the taught images: share it only as you would share them.")
    if failures:
        say(f"Left out {reports.count(len(failures), 'image')} that could not be read.")
    raise typer.Exit(Exit.FAILED if failures else Exit.DONE)


@app.command()
def read(
    model: ModelPath,
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Images, or folders of them.")],
    form: Annotated[Format, typer.Option("--format", help="How to print the results.")] = Format.text,
    layout: LayoutOption = Layout.glyph,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Cores to use.  [default: all]")
    ] = None,
    guess: Annotated[bool, typer.Option("--guess", help="Print the best guess, even if refused.")] = False,
    min_confidence: MinConfidence = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 3 unless all is read.")] = False,
    expect: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Exit with 3 unless all is read as TEXT.")
    ] = None,
) -> None:
    """Read images, and print a result for each."""
    from glyphlearn.formats.exports import export

    results = glyphlearn.load(model).read_many(paths, min_confidence=min_confidence, expect=expect, jobs=jobs)
    statuses = set()
    for result in export(results, sys.stdout, form, guess):
        statuses.add(result.status)
        if result.message:
            say(f"error: {result.message}")
    if "error" in statuses:
        raise typer.Exit(Exit.FAILED)
    raise typer.Exit(Exit.REFUSED if (strict or expect is not None) and statuses != {"read"} else Exit.DONE)


@app.command("test")
def measure(
    model: ModelPath,
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help=SOURCES_HELP)],
    min_confidence: MinConfidence = None,
) -> None:
    """Measure a model on labelled images.

    Images under _unknown, or with a label that was not taught, should be refused.
    """
    evaluation = glyphlearn.load(model).test(sources, min_confidence=min_confidence)
    for result in evaluation.errors:
        say(f"error: {result.message}")
    print(*reports.testing(evaluation), sep="\n")
    raise typer.Exit(Exit.FAILED if evaluation.errors else Exit.DONE)


@app.command()
def info(
    model: ModelPath,
    examples: Annotated[bool, typer.Option("--examples", help="List each example's name and label.")] = False,
) -> None:
    """Show what a model was taught, and how well it expects to do."""
    loaded = glyphlearn.load(model)
    print(*(reports.examples(loaded) if examples else reports.contents(loaded)), sep="\n")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def main() -> None:
    # Our own threads fill the cores, and starting BLAS's would only cost time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    logger = logging.getLogger("glyphlearn")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Messages())
    try:
        app(prog_name="glyphlearn")
    except GlyphlearnError as error:
        say(f"error: {error}")
    except OSError as error:
        say(f"error: {error.filename or 'output'}: {str(error.strerror).lower()}")
    except MemoryError:
        say("error: out of memory")
    sys.exit(Exit.FAILED)
