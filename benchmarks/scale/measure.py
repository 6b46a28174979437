"""The time and peak memory of a process, with all that it starts."""

import os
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


def measure(*words: str) -> Cost:
    """Of Python with these arguments. Pages that processes share are counted once."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as messages:
        start = looked = time.perf_counter()
        process, peak = psutil.Popen([sys.executable, *words], stdout=out, stderr=messages), 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            time.sleep(GLANCE)
            if time.perf_counter() > looked + LOOK:
                looked = time.perf_counter()
                with suppress(psutil.Error):
                    if children := process.children(recursive=True):
                        peak = max(peak, sum(each.memory_full_info().pss for each in [process, *children]))
        seconds = time.perf_counter() - start
        process.wait()
        out.seek(max(out.seek(0, os.SEEK_END) - 10_000, 0))
        messages.seek(0)
        said, status = messages.read(), os.waitstatus_to_exitcode(ended[1])
        last = (said if status else out.read()).decode(errors="replace").strip().rpartition("\n")[2]
    return Cost(seconds, max(peak / 1e6, ended[2].ru_maxrss / 1e3), status, last, b"Compiling" in said)
