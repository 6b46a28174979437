"""The `serve` command."""

from typing import Annotated

import typer

from glyphlearn.cli.options import (
    CharsetOption,
    LayoutOption,
    LexiconOption,
    MinConfidenceOption,
    ModelArgument,
    PatternOption,
    PretrainedOption,
    RegionsOption,
)
from glyphlearn.cli.terminal import say
from glyphlearn.errors import needing


def serve(
    model: ModelArgument,
    host: Annotated[
        str, typer.Option("--host", metavar="HOST", help="Any but loopback needs GLYPHLEARN_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 8471,
    layout: LayoutOption = None,
    pretrained: PretrainedOption = None,
    min_confidence: MinConfidenceOption = None,
    charset: CharsetOption = None,
    pattern: PatternOption = None,
    lexicon: LexiconOption = None,
    regions: RegionsOption = None,
) -> None:
    """Read the images that other programs send over HTTP.

    POST an image to /read; the page /docs has the rest. MODEL is loaded again when it is retaught.
    """
    with needing("serve", "serving"):
        from glyphlearn.service import Server, memory
    memory.share_one_heap()
    server = Server(
        model,
        host,
        port,
        pretrained=pretrained,
        layout=layout,
        min_confidence=min_confidence,
        charset=charset,
        pattern=pattern,
        lexicon=lexicon,
        regions=regions,
    )
    say(f"Ready to read with {model} at {server.url} (Ctrl+C stops it)")
    server.run()
