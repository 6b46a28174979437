"""The `watch` command."""

import json
import math
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import glyphlearn
from glyphlearn.cli.options import (
    ModelArgument,
    PretrainedOption,
    StrictOption,
    with_reading_options,
)
from glyphlearn.cli.process import Exit, end_with_reader
from glyphlearn.cli.terminal import say
from glyphlearn.errors import GlyphlearnError


class DiscreetCommand(TyperCommand):
    """Keeps an address's secrets out of the errors that quote it when it is typed in the wrong place."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        self._typed = list(args)
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if hasattr(error, "message"):  # Typer has no public name for the base of its usage errors.
                error.message = self._discreet(error.message)
            raise

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except GlyphlearnError as error:
            raise GlyphlearnError(self._discreet(str(error))) from None

    def _discreet(self, message: str) -> str:
        from glyphlearn.watching.addresses import without_secrets

        for word in self._typed:
            value = word.partition("=")[2] if word.startswith("--") else word
            for form in value, repr(value)[1:-1]:
                message = message.replace(form, without_secrets(form))
        return message


def _check_amount(value: float | None) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise typer.BadParameter(f"give a number from 0, not {value:g}")
    return value


@with_reading_options()
def watch(
    model: ModelArgument,
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            envvar="GLYPHLEARN_SOURCE",
            help="A video file, a camera's number, the address of a stream or a still image, or a folder.",
        ),
    ],
    every: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", callback=_check_amount, help="The time between frames that are read."
        ),
    ] = None,
    rising: Annotated[
        float | None,
        typer.Option(
            metavar="MOST",
            callback=_check_amount,
            help="A value that falls, or gains more than this a frame, is a mismatch.",
        ),
    ] = None,
    pretrained: PretrainedOption = None,
    strict: StrictOption = False,
    **options: Any,
) -> None:
    """Read a video, a camera or a folder that fills.

    Prints a line of JSON for each frame, as soon as it is read. Only a video file ends by itself.
    """
    from glyphlearn import watching

    loaded = glyphlearn.load(model, pretrained=pretrained)
    observations = watching.watch(loaded, source, every=every, rising=rising, **options)
    end_with_reader()
    statuses = set()
    for observation in observations:
        statuses.add(observation.result.status)
        if observation.result.error:
            say(f"error: {observation.result.message}")
        print(json.dumps(observation.to_dict(), ensure_ascii=False) + "\n", end="", flush=True)
    raise typer.Exit(Exit.after(statuses, strict or options["expect"] is not None))
