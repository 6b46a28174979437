"""The `serve` command."""

from typing import Annotated, Any

import typer

from glyphlearn.cli.options import (
    ModelArgument,
    PortOption,
    PretrainedOption,
    with_reading_options,
)
from glyphlearn.cli.terminal import say
from glyphlearn.errors import needing


@with_reading_options(without=["expect"])
def serve(
    model: ModelArgument,
    host: Annotated[
        str, typer.Option("--host", metavar="HOST", help="Any but loopback needs GLYPHLEARN_TOKEN.")
    ] = "127.0.0.1",
    port: PortOption = 8471,
    pretrained: PretrainedOption = None,
    **options: Any,
) -> None:
    """Read the images that other programs send over HTTP.

    POST an image to /read; the page /docs has the rest. MODEL is loaded again when it is retaught.
    """
    with needing("serve", "serving"):
        from glyphlearn.service import Server, memory
    memory.share_one_heap()
    server = Server(model, host, port, pretrained=pretrained, **options)
    say(f"Ready to read with {model} at {server.url} (Ctrl+C stops it)")
    server.run()
