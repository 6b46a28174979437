"""What glyphlearn raises when its input is at fault. Each message names the file and the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


class GlyphlearnError(ValueError):
    """Input that glyphlearn cannot use: the `cause`, and the `path` and `line` at fault, where known."""

    def __init__(self, cause: str, path: object = None, line: int | None = None) -> None:
        self.cause, self.path, self.line = cause, None if path is None else str(path), line
        super().__init__(cause, self.path, line)

    def __str__(self) -> str:
        place = filter(None, [self.path, f"line {self.line}" if self.line else None])
        return ": ".join(filter(None, [", ".join(place), self.cause]))

    def at(self, path: object) -> Self:
        """Return the same error for another path, keeping the exception that led to it."""
        moved = type(self)(self.cause, path, self.line)
        moved.__cause__ = self.__cause__
        return moved


class ImageError(GlyphlearnError):
    """An image that cannot be read."""


class MissingImageError(ImageError):
    """An image file that does not exist."""


class SourceError(GlyphlearnError):
    """Examples that cannot be taught or tested."""


class ModelError(GlyphlearnError):
    """A model file that cannot be loaded or written."""


def cause(error: OSError) -> str:
    """Return the system's reason without the path, as in "permission denied"."""
    return str(error.strerror or error).lower()


@contextmanager
def naming(path: object, kind: type[GlyphlearnError] = GlyphlearnError) -> Iterator[None]:
    """Turn the system's errors into ours with this path, and give it to a `ModelError` that has none."""
    try:
        yield
    except OSError as error:
        raise kind(cause(error), path) from error
    except ModelError as error:
        raise error.at(error.path or path) from error.__cause__


@contextmanager
def needing(extra: str, purpose: str, kind: type[GlyphlearnError] = GlyphlearnError) -> Iterator[None]:
    """Turn a failed import into an error that says which extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise kind(
            f'{purpose} needs the extra "{extra}", as {error.name} is missing; '
            f'in glyphlearn\'s source folder, run: pip install ".[{extra}]"'
        ) from error
