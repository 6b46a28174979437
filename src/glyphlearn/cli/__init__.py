"""The `glyphlearn` command."""

from glyphlearn.cli.commands import main

__all__ = ["main"]
