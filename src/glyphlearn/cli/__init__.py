"""The `glyphlearn` command."""

from glyphlearn.cli.process import main

__all__ = ["main"]
