"""What glyphlearn raises when its input is at fault. Each message names the file and the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


class GlyphlearnError(ValueError):
    """Input that glyphlearn cannot use: the `cause`, and the `path` of the file at fault, if there is one."""

    def __init__(self, cause: str, path: object = None) -> None:
        self.cause, self.path = cause, None if path is None else str(path)
        super().__init__(cause, self.path)

    def __str__(self) -> str:
        return self.cause if self.path is None else f"{self.path}: {self.cause}"

    def at(self, path: object) -> Self:
        """Return the same error for another path, keeping the exception that led to it."""
        moved = type(self)(self.cause, path)
        moved.__cause__ = self.__cause__
        return moved


class ImageError(GlyphlearnError):
    """An image that cannot be read."""


class SourceError(GlyphlearnError):
    """Examples that cannot be taught or tested."""


class ModelError(GlyphlearnError):
    """A model file that cannot be loaded or written."""


def cause(error: OSError) -> str:
    """As in "permission denied"."""
    return str(error.strerror or error).lower()


@contextmanager
def naming(path: object, kind: type[GlyphlearnError] = GlyphlearnError) -> Iterator[None]:
    """Turn the system's errors into ours, with this path."""
    try:
        yield
    except OSError as error:
        raise kind(cause(error), path) from error


@contextmanager
def needing(extra: str, purpose: str, kind: type[GlyphlearnError] = GlyphlearnError) -> Iterator[None]:
    """Around the import of what an extra brings."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise kind(
            f'{purpose} needs the extra "{extra}", as {error.name} is missing; '
            f'in glyphlearn\'s source folder, run: pip install ".[{extra}]"'
        ) from error
