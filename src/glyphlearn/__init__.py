"""Teach a computer to read your glyphs from a few examples.

>>> model = glyphlearn.teach("examples/")  # doctest: +SKIP
>>> model.read("photo.jpg").text  # doctest: +SKIP
'7'
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from glyphlearn.errors import GlyphlearnError, ImageError, ModelError, SourceError
from glyphlearn.results import Alternative, Char, Line, Result, Word

if TYPE_CHECKING:
    from glyphlearn.export.writers import write
    from glyphlearn.model import Evaluation, Model, Summary, TextEvaluation, load, teach

__all__ = [
    "Alternative",
    "Char",
    "Evaluation",
    "GlyphlearnError",
    "ImageError",
    "Line",
    "Model",
    "ModelError",
    "Result",
    "SourceError",
    "Summary",
    "TextEvaluation",
    "Word",
    "load",
    "teach",
    "write",
]


def __getattr__(name: str) -> Any:
    """Import NumPy and Numba only when they are wanted, so that `glyphlearn --help` is quick."""
    if name == "learners":
        return import_module("glyphlearn.learners")
    if name == "write":
        return import_module("glyphlearn.export.writers").write
    if name in __all__:
        return getattr(import_module("glyphlearn.model"), name)  # which imports the other names too
    raise AttributeError(f"module 'glyphlearn' has no attribute {name!r}")
