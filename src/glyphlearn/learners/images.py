"""The name that `learners.glyphs` still imports."""

from glyphlearn.papers.base.images import validate_images

__all__ = ["validate_images"]
