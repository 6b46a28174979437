"""What folders of glyphs, of pages and of photos share, and how they offer their methods to the page."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple, TypeVar

from pydantic import validate_call

from glyphlearn import Model
from glyphlearn.progress import Progress
from glyphlearn.studio.folder import Folder

ROWS = 20  # sent to the page, beyond those that it has in hand

Json = dict[str, Any]
Method = TypeVar("Method", bound=Callable[..., Any])


def view(method: Method) -> Method:
    """Offer a method that returns JSON to the page. Its arguments are checked against their annotations."""
    return _offered(method, "view")


def action(method: Method) -> Method:
    """Offer a method that returns a `Change`. It changes nothing itself: the workspace makes the change."""
    return _offered(method, "action")


def _offered(method: Method, role: str) -> Method:
    checked = validate_call(method)
    vars(checked)["role"] = role
    return checked


class Tally(NamedTuple):
    """How many examples are `taught` and `waiting`, and of how many of those that wait the model is `sure`.

    `doubt` is the mean probability of error of the guesses that wait, if there are any.
    """

    taught: int
    waiting: int
    sure: int
    doubt: float | None


class Collection(ABC):
    """A folder's images, with their labels and the model's guesses. `lock` guards all of it.

    `examples` maps each taught image to a value that differs whenever it would teach something else.
    `edition` rises when they change, and `model_edition` is the one that `model` was taught from.
    `changed` is called when they do. `version` rises whenever there is more to see.
    `problems` has a message for each file that has one.
    """

    kind: ClassVar[str]
    quiet: ClassVar[float] = 0  # seconds without a change that are awaited before teaching begins

    def __init__(self, folder: Folder, lock: threading.RLock) -> None:
        self.folder, self.lock = folder, lock
        self.files: dict[str, str] = {}
        self.examples: dict[str, object] = {}
        self.problems: dict[str, str] = {}
        self.model: Model | None = None
        self.changed: Callable[[], None] = lambda: None
        self.edition = self.model_edition = self.version = 0

    def scan(self) -> None:
        """Look at the folder again, without opening any image."""
        with self.lock:
            before, self.files = self.files, self.folder.files()
            for name in [name for name in self.problems if self.files.get(name, "") != before.get(name)]:
                del self.problems[name]
            examples = self._scan()
            if examples != self.examples:
                self.examples, self.edition = examples, self.edition + 1
                self.changed()
            self.version += 1

    def use(self, model: Model | None, edition: int) -> None:
        """Guess with this model from now on."""
        with self.lock:
            self.model, self.model_edition = model, edition
            self.version += 1

    def report(self, name: str, problem: object) -> None:
        """Note what is wrong with a file, unless it has only been moved while it was read."""
        with self.lock:
            if os.path.lexists(self.folder.root / name):
                self.problems[name] = self.folder.relative(problem)
                self.version += 1

    def troubles(self) -> list[str]:
        return list(self.problems.values())

    def catch_up(self, progress: Progress) -> None:
        """Open and read all that waits. What the page is looking at comes first."""
        while True:
            with self.lock:
                job = self._next_job(progress)
            if job is None:
                return
            job()
            with self.lock:
                self.version += 1

    def extras(self) -> Json:
        """Return what the page needs on every screen, beyond the tally."""
        return {}

    def close(self) -> None:  # noqa: B027
        """Give up temporary files."""

    @abstractmethod
    def tally(self) -> Tally: ...

    @abstractmethod
    def _scan(self) -> dict[str, object]:
        """Catch up with `files`, and return the examples."""

    @abstractmethod
    def _next_job(self, progress: Progress) -> Callable[[], None] | None:
        """Return the most wanted piece of background work, which runs without the lock, or None."""


def head(keys: Iterable[str], keep: list[str]) -> list[str]:
    """Return the keys to send: those of `keep` that still exist, and the first of the others."""
    others = dict.fromkeys(keys, True)
    return [key for key in keep if others.pop(key, False)] + list(others)[:ROWS]


def quoted(text: str, most: int = 40) -> str:
    return f"“{text if len(text) <= most else text[:most] + '…'}”"
