"""The commands and their options. What they import is slow, so each imports it when it runs."""

import sys
from pathlib import Path
from typing import Annotated, Any, cast

import typer

import glyphlearn
from glyphlearn.cli import reports, serve, watch
from glyphlearn.cli.options import (
    SOURCES_HELP,
    FormatChoice,
    LayoutOption,
    ModelArgument,
    PortOption,
    PretrainedOption,
    StrictOption,
    check_html_name,
    with_reading_options,
)
from glyphlearn.cli.process import Exit
from glyphlearn.cli.terminal import progress_bar, say
from glyphlearn.errors import ImageError, needing
from glyphlearn.export.writers import FORMATS
from glyphlearn.text import counted

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"glyphlearn {version('glyphlearn')}")
        raise typer.Exit


@app.callback()
def root(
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
    sources: Annotated[list[str] | None, typer.Argument(metavar="SOURCE", help=SOURCES_HELP)] = None,
    update: Annotated[bool, typer.Option("--update", help="Add to the examples that MODEL holds.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace MODEL even if examples are lost.")] = False,
    forget: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Remove a label or an example from MODEL.")
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="auto (the default), or pcnc, lira, som, lvq, mlvq, tlvq, gng or art."
        ),
    ] = None,
    layout: LayoutOption = None,
    regions: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A fixed camera's named boxes; SOURCE has a column for each."),
    ] = None,
    pretrained: PretrainedOption = None,
    font: Annotated[str | None, typer.Option(metavar="FILE", help="A font to draw examples with.")] = None,
    chars: Annotated[str, typer.Option(metavar="TEXT", help="The characters to draw with --font.")] = "",
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="The random seed.  [default: 0]")
    ] = None,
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
    from glyphlearn.registry import METHODS
    from glyphlearn.storage.model_file import check_target

    if method not in (None, *METHODS):
        raise typer.BadParameter(f"choose from {', '.join(METHODS)}", param_hint="--method")
    check_target(output)
    failures: list[ImageError] = []

    def skip(error: ImageError) -> None:
        failures.append(error)
        say(f"error: {error}")

    with progress_bar() as progress:
        given: dict[str, Any] = {
            "layout": layout,
            "regions": regions,
            "pretrained": pretrained,
            "font": font,
            "chars": chars,
            "on_error": skip,
            "progress": progress,
        }
        if update:
            model = glyphlearn.load(output, pretrained=pretrained)
            model.update(sources, forget=forget or (), method=method, seed=seed, **given)
        else:
            kept = None if force else output
            model = glyphlearn.teach(
                sources, method=method or "auto", seed=seed or 0, replacing=kept, **given
            )
        progress("Saving", 0)
        model.save(output, force=force)
    print(*reports.teaching(model), sep="\n")
    print(f"Saved {output}. It holds the taught images: share it only as you would share them.")
    if failures:
        say(f"Left out {counted(len(failures), 'image')} that could not be read.")
    raise typer.Exit(Exit.FAILED if failures else Exit.DONE)


@app.command()
@with_reading_options()
def read(
    model: ModelArgument,
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH", help="Images, folders of them, ALTO or PAGE files, or - for standard input."
        ),
    ],
    form: Annotated[FormatChoice, typer.Option("--format", help="How to print the results.")] = FormatChoice[
        "text"
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FOLDER", help="Write a file for each input there; run again to resume."
        ),
    ] = None,
    pretrained: PretrainedOption = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Cores to use.  [default: all]")
    ] = None,
    scheduler: Annotated[
        str, typer.Option(metavar="ADDRESS", show_default=False, help="Read on this Dask cluster.")
    ] = "processes",
    guess: Annotated[bool, typer.Option("--guess", help="Print the best guess, even if refused.")] = False,
    strict: StrictOption = False,
    overlay: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Draw what was read, or the flaws, on each image.")
    ] = None,
    **options: Any,
) -> None:
    """Read images, and print a result for each."""
    from glyphlearn.cli.reading import ReadCommand
    from glyphlearn.model import ReadingOptions

    loaded = glyphlearn.load(model, pretrained=pretrained)
    of_glyphs = loaded.layout == "glyph" and options["layout"] in (None, "glyph") and not options["regions"]
    if FORMATS[form].is_document and of_glyphs:
        raise typer.BadParameter(f"{form} is for lines, pages and regions, not single glyphs")
    if FORMATS[form].is_binary and not output and sys.stdout.isatty():
        raise typer.BadParameter(
            f"send a {form.upper()} to a file, as in: --format {form} > out{FORMATS[form].ending}"
        )
    if output and "-" in paths:
        raise typer.BadParameter("--output names results after files, so it cannot go with standard input")
    command = ReadCommand(loaded, cast(ReadingOptions, options), form, guess, overlay, jobs, scheduler)
    statuses = command.to_folder(paths, output, model) if output else command.to_stdout(paths)
    raise typer.Exit(Exit.after(statuses, strict or options["expect"] is not None))


@app.command("test")
@with_reading_options(without=["expect", "regions"])
def measure(
    model: ModelArgument,
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE", help=SOURCES_HELP)],
    pretrained: PretrainedOption = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.html", callback=check_html_name, help="Write a page that shows the mistakes."
        ),
    ] = None,
    **options: Any,
) -> None:
    """Measure a model on labelled images.

    Glyphs under _unknown, or with a label that was not taught, should be refused. Pages with ALTO or
    PAGE files are scored whole, and on the lines that those mark; with --layout line, only on those.
    """
    from glyphlearn.cli import tested

    evaluation = glyphlearn.load(model, pretrained=pretrained).test(sources, **options)
    for result in evaluation.errors:
        say(f"error: {result.message}")
    print(*tested.testing(evaluation), sep="\n")
    if report:
        from glyphlearn.export.report import write_report

        write_report(report, evaluation, model, sources, options["layout"], tested.THRESHOLDS)
        say(f"Saved {report}. It holds tested and taught images: share it only as you would share them.")
    raise typer.Exit(Exit.FAILED if evaluation.errors else Exit.DONE)


@app.command()
def info(
    model: ModelArgument,
    examples: Annotated[bool, typer.Option("--examples", help="List each example's name and label.")] = False,
) -> None:
    """Show what a model was taught, and how well it expects to do."""
    loaded = glyphlearn.load(model)
    print(*(reports.examples(loaded) if examples else reports.contents(loaded)), sep="\n")


@app.command()
def studio(
    folder: Annotated[Path, typer.Argument(help="Your images, or a new folder.")] = Path("glyphlearn-studio"),
    port: PortOption = 8470,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Label, teach and correct in the browser.

    Labels and the model are kept in FOLDER. Labelling a glyph moves its image into a subfolder.
    """
    with needing("studio", "the studio"):
        from glyphlearn.studio import Studio
    server = Studio(folder, port)
    say(f"The studio for {folder} is at {server.url} (Ctrl+C stops it)")
    if browser and sys.stderr.isatty():
        typer.launch(server.url)
    server.run()


app.command()(serve.serve)
app.command(cls=watch.DiscreetCommand)(watch.watch)
