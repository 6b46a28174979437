"""The time and peak memory of a process, with all that it starts."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

GLANCE, LOOK = 0.005, 0.25  # seconds between checks for the end, and for the memory


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    status: int
    last_line: str
    compiled: bool


def measure(*words: str, one_core: bool = False) -> Cost:
    """Of Python with these arguments. Pages that processes share are counted once."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as messages:
        start = looked = time.perf_counter()
        process = psutil.Popen(
            [sys.executable, *words],
            stdout=out,
            stderr=messages,
            preexec_fn=_keep_to_one_core if one_core else None,
        )
        peak = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            time.sleep(GLANCE)
            if time.perf_counter() > looked + LOOK:
                looked = time.perf_counter()
                with suppress(psutil.Error):
                    if children := process.children(recursive=True):
                        unshared = sum(child.memory_full_info().uss for child in children)
                        peak = max(peak, process.memory_info().rss + unshared)
        seconds = time.perf_counter() - start
        process.wait()
        out.seek(max(out.seek(0, os.SEEK_END) - 10_000, 0))
        messages.seek(0)
        said, status = messages.read(), os.waitstatus_to_exitcode(ended[1])
        last = (said if status else out.read()).decode(errors="replace").strip().rpartition("\n")[2]
    return Cost(seconds, max(peak / 1e6, ended[2].ru_maxrss / 1e3), status, last, b"Compiling" in said)


def _keep_to_one_core() -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def time_to_stop(*words: str, after: float, **environment: str) -> float | None:
    """From Ctrl-C until the process and its children are gone. None if it had finished by then."""
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "start_new_session": True}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # background jobs ignore it
    process = subprocess.Popen([sys.executable, *words], env=os.environ | environment, **options)
    with suppress(subprocess.TimeoutExpired):
        process.communicate(timeout=after)
        return None
    start = time.perf_counter()
    os.killpg(process.pid, signal.SIGINT)
    if b"Traceback" in (said := process.communicate()[1]):
        raise RuntimeError(said.decode())
    return time.perf_counter() - start
