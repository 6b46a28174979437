"""A thread that catches up with work in the background."""

import logging
import threading
from collections.abc import Callable

from glyphlearn.errors import GlyphlearnError, cause

logger = logging.getLogger("glyphlearn")


class _Stopped(Exception):
    """Ends the work from within."""


class Worker:
    """Calls `work` after each `wake`, once `quiet` seconds have passed without another.

    `stage` is what it is doing and the share of that done, from the moment that it is woken until it has
    caught up. `failure` says why the last try failed.
    """

    def __init__(self, work: Callable[[], None], first_stage: str, quiet: float = 0) -> None:
        self.stage: tuple[str, float] | None = None
        self.failure: str | None = None
        self._work, self._first_stage, self._quiet = work, first_stage, quiet
        self._woken, self._stopped, self._lock = threading.Event(), False, threading.Lock()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        with self._lock:
            self.stage = self.stage or (self._first_stage, 0)
            self._woken.set()

    def progress(self, stage: str, done: float) -> None:
        """Record how far the work is. This is also where it is ended."""
        if self._stopped:
            raise _Stopped
        self.stage = stage, done

    def stop(self) -> None:
        """Ask the thread to end at its next report of progress."""
        self._stopped = True
        self._woken.set()

    def join(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        while not self._stopped and self._woken.wait():
            self._woken.clear()
            if self._stopped or self._woken.wait(self._quiet):
                continue
            try:
                self._work()
                self.failure = None
            except _Stopped:
                return
            except Exception as error:  # The page must hear of it, and the next change gets a new try.
                if not isinstance(error, GlyphlearnError | OSError):
                    logger.exception("the studio's background work failed: %r", error)
                self.failure = cause(error) if isinstance(error, OSError) else str(error)
            with self._lock:
                if not self._woken.is_set():
                    self.stage = None
