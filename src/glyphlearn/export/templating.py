"""The Jinja templates from which all markup comes. Every string put into one is escaped, and stays text."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from glyphlearn.export.shown import printable


def _as_text(value: object) -> object:
    """Replace the characters that XML forbids, except in markup that a template has already made."""
    return printable(value) if isinstance(value, str) and not hasattr(value, "__html__") else value


TEMPLATES = Environment(
    loader=PackageLoader("glyphlearn.export"),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)
