"""The name that `learners.glyphs` still imports."""

from glyphlearn.papers.base.checks import numbered

__all__ = ["numbered"]
