"""What glyphlearn raises when its input is at fault. Each message names the file and the cause."""


class GlyphlearnError(ValueError):
    """Input that glyphlearn cannot use."""


class ImageError(GlyphlearnError):
    """An image that cannot be read."""


class SourceError(GlyphlearnError):
    """Examples that cannot be taught or tested."""


class ModelError(GlyphlearnError):
    """A model file that cannot be loaded or written."""
