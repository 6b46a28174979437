"""What working on glyphs and on lines share: changes, and the thread that keeps the guesses up with them."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from statistics import fmean
from typing import Any, ClassVar

from glyphlearn import GlyphlearnError, ImageError, Model, teach
from glyphlearn.results import UNKNOWN
from glyphlearn.studio.folder import portable
from glyphlearn.studio.history import History, Move
from glyphlearn.studio.model_file import KeptModel

ROWS = 20  # sent to the page, beyond those that it is looking at

Row = dict[str, Any]

logger = logging.getLogger("glyphlearn")


class _Closed(Exception):
    """Ends the background work from within."""


class StudioState(ABC):
    """A folder's examples, model and guesses.

    `examples` has each taught file's label or text. `version` rises when there is more to see.
    """

    layout: ClassVar[str]
    debounce: ClassVar[float] = 0  # seconds without a change that are awaited before teaching begins

    def __init__(self, history: History) -> None:
        self.history, self.folder = history, history.folder
        self.lock = threading.RLock()
        self.examples: dict[str, str] = {}
        self.problems: dict[str, str] = {}
        self.shown: set[str] = set()  # what the page last asked for, and so is read first
        self.version = 0
        self._file = KeptModel(self.folder)
        self.model = self._file.load(self.layout)
        self._taught: dict[str, str] | None = None
        self._scores: dict[int, float] = {}  # the expected error at each number of examples
        self._left_out: float | None = None  # the error on taught examples that were left out
        self._doubt: float | None = None  # the error that the confidences of the guesses foretell
        self._work: tuple[str, float] | None = None
        self._changed, self._closed = threading.Event(), False
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self.refresh()
        self._thread.start()

    def close(self) -> None:
        self._closed = True
        self._changed.set()
        self._thread.join()

    def refresh(self, moves: Iterable[Move] = ()) -> None:
        """Look at the folder again, after these moves or a change by hand."""
        with self.lock:
            self._scan(moves)
            self.version += 1
            self._work = self._work or ("Starting", 0)
            self._changed.set()

    def retry(self) -> None:
        """Refresh, and open again what could not be read."""
        with self.lock:
            self.problems = {
                key: said for key, said in self.problems.items() if key in self.examples or key[0] == "/"
            }
            self.refresh()

    def change(self, what: str, moves: list[Move]) -> None:
        with self.lock:
            if moves:
                self.history.change(what, moves)
                self.refresh(moves)

    def undo(self) -> str | None:
        with self.lock:
            what = self.history.last()
            self.refresh(self.history.undo())
            return what

    def add(self, staged: dict[str, str]) -> None:
        """Add staged files to the folder, each under the name that it came by."""
        with self.lock:
            names = self.folder.free("", [portable(name) for name in staged.values()])
            self.change(f"add {some(names)}", list(zip(staged, names, strict=True)))

    def overview(self) -> Row:
        with self.lock:
            return {
                "kind": self.layout,
                "folder": str(self.folder.root),
                "version": self.version,
                "work": self._work,
                "undo": self.history.last(),
                "taught": len(self.examples),
                "model": self.model is not None,
                "scores": list(self._scores.items()),
                "doubt": self._doubt,
                "leftOut": self._left_out,
                "problems": list(self.problems.values())[:ROWS],
                **self._counts(),
            }

    @abstractmethod
    def rows(self, view: str, keep: list[str]) -> list[Row]:
        """Return the rows of a view: those whose keys are in `keep`, and then the most useful."""

    @abstractmethod
    def picture(self, name: str) -> bytes:
        """Return an image as PNG."""

    @abstractmethod
    def _scan(self, moves: Iterable[Move]) -> None:
        """Bring `examples` and the list of images up to date, without opening any."""

    @abstractmethod
    def _counts(self) -> Row:
        """For `overview`, count how many are `waiting`, and of how many of those the model is `sure`."""

    @abstractmethod
    def _doubts(self) -> list[float]:
        """Return the probability of error of each unlabelled glyph or character that has been read."""

    @abstractmethod
    def _open_new(self) -> None:
        """Open the images that have not been seen yet."""

    @abstractmethod
    def _guesses(self, model: Model) -> list[Callable[[], None]]:
        """Return short jobs that together read all that waits, the most wanted first."""

    def _progress(self, stage: str, done: float) -> None:
        if self._closed:
            raise _Closed
        self._work = stage, done

    def _report(self, key: str, problem: object) -> None:
        with self.lock:
            self.problems[key] = self.folder.relative(problem)

    def _run(self) -> None:
        while self._changed.wait() and not self._closed:
            self._changed.clear()
            if self._taught is not None and self._changed.wait(self.debounce):
                continue
            try:
                self._catch_up()
            except _Closed:
                return
            except Exception as error:  # The page must hear of it, and the next change gets a new try.
                if not isinstance(error, GlyphlearnError | OSError):
                    logger.exception("teaching failed: %r", error)
                self._report("/teaching", f"Teaching failed: {error}")
            with self.lock:
                self.version += 1
                if not self._changed.is_set():
                    self._work = None

    def _catch_up(self) -> None:
        self._open_new()
        with self.lock:
            self.problems.pop("/teaching", None)
            examples = dict(self.examples)
        if stale := examples != self._taught:
            self._teach(examples)
        jobs = self._guesses(self.model) if self.model else []
        for job in jobs[:1]:
            job()
        self._score(len(examples))
        if stale:
            self._save()
            self._taught = examples
        for done, job in enumerate(jobs[1:], 1):
            if self._changed.is_set():
                return
            self._progress("Reading", done / len(jobs))
            job()
            self._score(len(examples))

    def _teach(self, examples: dict[str, str]) -> None:
        def skip(error: ImageError) -> None:
            if not self._changed.is_set():  # or else it has only been moved
                self._report(self.folder.relative(error.path), error)

        if not set(examples.values()) - {UNKNOWN}:
            self.model, self._left_out = None if self._taught else self.model, None
            return
        model = teach(
            [self.folder.root / name for name in examples],
            examples.values(),
            layout=self.layout,
            method=self.model.method if self.model else "auto",
            seed=self.model.seed if self.model else 0,
            on_error=skip,
            progress=self._progress,
        )
        self.model, self._left_out = model, model.summary.error

    def _score(self, examples: int) -> None:
        """Record the larger of two estimates of the error, as each alone can be too hopeful.

        Near copies flatter the left-out error, and confidences miss untaught characters.
        """
        with self.lock:
            self._doubt = fmean(doubts) if (doubts := self._doubts()) else None
            self._scores = {count: score for count, score in self._scores.items() if count < examples}
            errors = [error for error in (self._doubt, self._left_out) if error is not None]
            if errors and self.model and len(self.model.labels) > 1:  # One label has nothing to go by.
                self._scores[examples] = max(errors)
            self.version += 1

    def _save(self) -> None:
        if self.model is None:
            self._file.discard()
        elif self.examples and (aside := self._file.save(self.model)):
            self._report(
                "/model", f"The earlier model held more than this folder does. It is kept as {aside}."
            )


def head(keys: Iterable[str], keep: list[str]) -> list[str]:
    """Return the keys to send: those of `keep` that still exist, and the first of the others."""
    others = dict.fromkeys(keys, True)
    return [key for key in keep if others.pop(key, False)] + list(others)[:ROWS]


def some(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{len(names):,} images"
