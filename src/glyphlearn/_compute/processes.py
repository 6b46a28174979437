"""A parallel map on processes, for work that holds the GIL."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from itertools import chain, islice
from typing import Any

from glyphlearn._compute.threads import Item, Outcome, cores, parallel_map, through, work_alone
from glyphlearn.errors import GlyphlearnError

FEW_ITEMS = 8  # for which processes would not repay their start
SPAWN_SECONDS = 2.0  # where a process cannot be forked, threads get this long to finish the work

_work: Callable[[Any], Any]


def in_processes(
    work: Callable[[Item], Outcome], items: Iterable[Item], jobs: int | None = None
) -> Iterator[Outcome]:
    """Like `parallel_map`, for what can be pickled. Each process gets `work` once, and ends with this one."""
    jobs, items = jobs or cores(), iter(items)
    forking = sys.platform == "linux" and threading.active_count() == 1
    if not forking:
        yield from parallel_map(work, _for_a_while(items), jobs)
    first = list(islice(items, FEW_ITEMS + 1))
    if jobs == 1 or len(first) <= FEW_ITEMS:
        yield from parallel_map(work, chain(first, items), jobs)
        return
    # The first is done here, so that kernels are compiled once, and forked processes have them loaded.
    (outcome,) = parallel_map(work, first[:1], jobs=1)
    context = multiprocessing.get_context("fork" if forking else "spawn")
    most = 61 if sys.platform == "win32" else jobs
    pool = ProcessPoolExecutor(min(jobs, most), context, _start, (work if forking else pickle.dumps(work),))
    try:
        pool.submit(int)  # forks now, before the caller can start a thread
        yield outcome
        yield from through(lambda item: pool.submit(_do, item), chain(first[1:], items), 3 * jobs)
        pool.shutdown()
    except BrokenExecutor as error:
        raise GlyphlearnError(
            "a reading process was killed, perhaps for want of memory; try fewer --jobs"
        ) from error
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _for_a_while(items: Iterator[Item]) -> Iterator[Item]:
    """Yield items until SPAWN_SECONDS have passed, and leave the rest in the iterator."""
    end = time.monotonic() + SPAWN_SECONDS
    while time.monotonic() < end and (taken := list(islice(items, 1))):
        yield from taken


def _start(work: Callable[[Any], Any] | bytes) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    work_alone()
    _work = pickle.loads(work) if isinstance(work, bytes) else work


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(item: Any) -> Any:
    return _work(item)
