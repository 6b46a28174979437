"""Opening each pretrained network once in a process, for its threads to share, and naming a damaged file."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any, ClassVar, Generic, Self, TypeVar

from glyphlearn.errors import GlyphlearnError
from glyphlearn.pretrained.source import VARIABLE, PretrainedUnavailable, Repository, Setting, locate, resolve
from glyphlearn.progress import Progress, silent

Network = TypeVar("Network")

# A forked child opens its own networks, as its parent's may have been locked by a thread that is now gone.
_networks: dict[tuple[int, str | None, Repository], Any] = {}
_locks: dict[int, Lock] = {}


class SharedNetwork(ABC, Generic[Network]):
    """The network of a `repository`, which is opened at first use, once in each process. Threads share it.

    It holds only its setting, so it is cheap to make and to pickle.
    """

    repository: ClassVar[Repository]

    def __init__(self, setting: Setting = None) -> None:
        self.setting = resolve(setting)

    def load(self, progress: Progress = silent) -> Self:
        """Find or download the network now, and check it.

        Raise `PretrainedUnavailable` if it cannot be had, and `GlyphlearnError` for a file that is at fault.
        """
        self._network(progress)
        return self

    def can_be_had(self, progress: Progress) -> bool:
        """Load the network for teaching. If it is not turned off and yet cannot be had, say so."""
        try:
            self.load(progress)
        except PretrainedUnavailable as error:
            if error.reason != "off":
                by_default = error.reason == "not installed" and self.setting is None
                level = logging.INFO if by_default else logging.WARNING
                logging.getLogger("glyphlearn").log(level, "Teaching without PP-OCRv6: %s", error)
            return False
        return True

    @abstractmethod
    def _open(self, folder: Path) -> Network:
        """Open the repository's files."""

    def _network(self, progress: Progress = silent) -> Network:
        """Return this process's network, which is opened the first time."""
        process = os.getpid()
        key = process, self.setting, self.repository
        with _locks.setdefault(process, Lock()):
            if key not in _networks:
                folder = locate(self.setting, self.repository, progress)
                if folder is None:
                    raise PretrainedUnavailable(
                        f"the pretrained {self.repository.role} is needed but turned off; "
                        f'remove "off" from --pretrained or {VARIABLE}',
                        reason="off",
                    )
                _networks[key] = self._open(folder)
            network: Network = _networks[key]
            return network


@contextmanager
def checking(path: Path, expected: str) -> Iterator[None]:
    """Blame any failure on the file, which should hold the `expected` network."""
    try:
        yield
    except (GlyphlearnError, MemoryError):
        raise
    except Exception as error:  # ONNX Runtime's errors have no base class of their own.
        raise faulty(f"damaged, or not {expected}", path) from error


def faulty(cause: str, path: Path) -> GlyphlearnError:
    """Return the error for a pretrained file that is at fault, with its remedy."""
    return GlyphlearnError(f"{cause}; delete it and download it again", path)
