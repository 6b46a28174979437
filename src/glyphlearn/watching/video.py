"""The frames of a video file, a camera or a stream, which OpenCV and FFmpeg decode in another process.

They print addresses whole, passwords and all, and may crash on a damaged stream. A process of their own
can be silenced and replaced, with no change to the program that watches.
"""

import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from glyphlearn.errors import SourceError
from glyphlearn.watching.frames import TIMEOUT, Frame, Frames, Interrupted, now

WHOLE = 0.9  # the least share of its stated frames that a sound video has, as some formats only estimate them

logger = logging.getLogger("glyphlearn")


def recorded_frames(file: str, every: float | None) -> Frames:
    """Yield a file's frames, timed as if it began to play now."""
    start, seconds = now(), None
    # With its whole path, a name such as "12:30.mp4" cannot pass for an address.
    with _decoder(os.path.abspath(file), is_live=False, every=every) as ask:
        while isinstance(reply := ask(), tuple):
            pixels, seconds = reply
            yield Frame(pixels, start + timedelta(seconds=seconds), file, round(seconds, 3))
    if seconds is None:
        raise SourceError("not a video that can be decoded, or a damaged one", file)
    if reply is None:
        raise SourceError(f"the video cannot be decoded beyond {seconds:.1f} seconds", file)
    if reply < WHOLE:
        logger.warning("%s: the video has only %.0f%% of its frames; it may be cut short", file, 100 * reply)


def live_frames(source: int | str, name: str) -> Frames:
    """Yield the next frame to arrive whenever one is asked for. Those in between are dropped."""
    problem = "no video comes from it; check that it is on, and its address and password"
    if isinstance(source, int):
        problem = "no video comes from it; check that it is plugged in, and not in use"
    with _decoder(source, is_live=True) as ask:
        while isinstance(reply := ask(), tuple):
            problem = "the video has stopped"
            yield Frame(reply[0], now(), name)
    raise Interrupted(problem)


@contextmanager
def _decoder(source: int | str, is_live: bool, every: float | None = None) -> Iterator[Callable[[], Any]]:
    """Run `decoder.py`, and give a function that returns its next reply, or None if it has died."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("decoder.py"))]
    pipe = subprocess.PIPE
    with (
        suppress(BrokenPipeError),  # of closing the input of a process that has died
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process,
    ):
        requests, replies = process.stdin, process.stdout
        assert requests
        assert replies

        def ask() -> Any:
            with suppress(OSError):  # It may have ended, and left its last reply.
                requests.write(b".")
                requests.flush()
            with suppress(EOFError, pickle.UnpicklingError):
                return pickle.load(replies)

        try:
            pickle.dump((source, is_live, every, TIMEOUT), requests)  # Arguments would show in `ps`.
            yield ask
        finally:
            process.kill()
