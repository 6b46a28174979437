"""The command as a process: how it starts, and how it ends when something stops it."""

import gc
import io
import logging
import os
import select
import signal
import sys
import threading
from collections.abc import Set
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import NoReturn

from glyphlearn.cli.terminal import restore_cursor, say
from glyphlearn.errors import GlyphlearnError, cause
from glyphlearn.files import discard_drafts


class Exit(IntEnum):
    """The exit statuses. Typer gives 2 for a mistake in the command line."""

    DONE = 0
    FAILED = 1
    REFUSED = 3

    @classmethod
    def after(cls, statuses: Set[str], strict: bool) -> "Exit":
        """Return the exit status of a run whose results had these statuses."""
        if "error" in statuses:
            return cls.FAILED
        return cls.REFUSED if strict and statuses != {"read"} else cls.DONE


class _Messages(logging.Handler):
    """Print the library's log on standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        say(
            (f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else "")
            + record.getMessage()
        )


def main() -> None:
    """Run the command, and turn the errors that a user can cause into a message and an exit status."""
    _prepare()
    from glyphlearn.cli.commands import app

    try:
        try:
            app(prog_name="glyphlearn")
        finally:
            sys.stdout.flush()
            gc.freeze()  # or Python would spend a tenth of a second on tidying up
    except BrokenPipeError:
        _end(Exit.FAILED)
    except GlyphlearnError as error:
        _end(Exit.FAILED, str(error))
    except OSError as error:
        _end(Exit.FAILED, f"{error.filename or 'output'}: {cause(error)}")
    except MemoryError:
        _end(Exit.FAILED, "out of memory")


def end_with_reader() -> None:
    """End as soon as the program that takes our output does, and not only at the next line."""

    def wait() -> None:
        output = select.poll()
        output.register(sys.stdout, select.POLLERR | select.POLLHUP)
        if output.poll()[0][1] != select.POLLNVAL:  # which is how macOS says that it cannot poll a terminal
            _end(Exit.FAILED)

    if sys.platform != "win32":
        threading.Thread(target=wait, daemon=True).start()


def _prepare() -> None:
    """Set up signals, streams and logging. Only the command does this: importing changes none of them."""
    for number in signal.SIGINT, signal.SIGTERM:
        if signal.getsignal(number) != signal.SIG_IGN:  # as a shell has it for a job in the background
            signal.signal(number, _stop)
    # Our own threads fill the cores, and starting BLAS's would only cost time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # importing and reading make many objects, and few cycles
    for name in "stdout", "stderr":
        if (stream := getattr(sys, name)) is None:
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    logger = logging.getLogger("glyphlearn")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Messages())


def _stop(number: int, frame: object) -> None:
    """End the process on a signal, without raising an exception, which Numba's compiler may swallow."""
    restore_cursor()
    _end(128 + number)


def _end(status: int, message: str | None = None) -> NoReturn:
    """Remove half-written files and exit at once, without waiting for other threads."""
    discard_drafts()
    with suppress(OSError):
        if message:
            say(f"error: {message}")
    os._exit(status)
