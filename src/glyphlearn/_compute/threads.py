"""A parallel map on threads. Work is cut into chunks that do not depend on the number of cores."""

import math
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache, cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Lock = TypeVar("Lock", bound=Any)
Spread = Callable[[Callable[[Any], Any], Iterable[Any], int | None], Iterator[Any]]  # as `parallel_map` is

BUNDLE = 0.1  # seconds of work, beside which sending it to another process costs little
# Where cgroups v2 and v1 keep a CPU quota and its period.
CGROUP_QUOTAS = {"sys/fs/cgroup": ["cpu.max"], "sys/fs/cgroup/cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}

_worker = threading.local()


@cache
def fork_safe(lock: Lock) -> Lock:
    """Return a re-entrant lock, having made forks wait for it from now on.

    A child would wait for ever for a lock that another thread held. Call this where the lock is taken, so
    that importing registers nothing.
    """
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


class _SerialLibraries:
    """A context that holds BLAS and OpenCV to one thread while any thread is inside it.

    The cores are busy already, idle library threads spin, and BLAS's sums vary with their number. The limits
    belong to the whole process, so the last to leave restores them.
    """

    def __init__(self) -> None:
        self._lock, self._inside, self._limit = threading.RLock(), 0, ExitStack()

    @cached_property
    def _blas(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with fork_safe(self._lock):
            self._inside += 1
            if self._inside == 1:
                self._limit.enter_context(self._blas.limit(limits=1))
                if cv2 := sys.modules.get("cv2"):  # slow to import, so only if it is in use
                    self._limit.callback(cv2.setNumThreads, cv2.getNumThreads())
                    cv2.setNumThreads(1)

    def __exit__(self, *_: object) -> None:
        with fork_safe(self._lock):
            self._inside -= 1
            if self._inside == 0:
                self._limit.close()


serial_libraries = _SerialLibraries()


def cores() -> int:
    """Return how many cores this process may use, given its affinity and its container's CPU quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([count, *_cpu_quotas(Path("/"))])


@cache
def _cpu_quotas(root: Path) -> list[int]:
    """Return the quotas, rounded up to whole cores, of this process's control groups and their ancestors."""
    groups, quotas = [Path()], []
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if {"", "cpu"} & set(controllers.split(",")):
                own = Path(path.lstrip("/"))
                groups += [own, *own.parents]
    for mount, files in CGROUP_QUOTAS.items():
        for group in set(groups):
            with suppress(OSError, ValueError):  # no such file, or a quota of "max"
                text = " ".join((root / mount / group / file).read_text() for file in files)
                quota, period = map(int, text.split())
                quotas += [math.ceil(quota / period)] if quota > 0 else []
    return quotas


@cache
def keep_freed_memory() -> None:
    """Free one large block, so that glibc keeps smaller ones and does not fault them in for each image."""
    np.empty(30 * 2**20, np.uint8)


def parallel_map(
    work: Callable[[Item], Outcome], items: Iterable[Item], jobs: int | None = None
) -> Iterator[Outcome]:
    """Like `map`, on `jobs` threads, taking only a few items ahead of what has been yielded.

    The threads live for one call, so a fork finds no pool half alive. Calls from inside `work` are serial.
    """
    keep_freed_memory()
    jobs, items = jobs or cores(), iter(items)
    first = list(islice(items, 2))
    if len(first) < 2 or getattr(_worker, "busy", False):
        yield from map(work, chain(first, items))
        return
    pool = ThreadPoolExecutor(jobs, initializer=work_alone)
    try:
        yield from through(lambda item: pool.submit(work, item), chain(first, items), 2 * jobs)
        pool.shutdown()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def work_alone() -> None:
    """Mark this thread as one of several, so that it starts no more."""
    _worker.busy = True


def through(
    submit: Callable[[Item], Future[Outcome]], items: Iterable[Item], ahead: int
) -> Iterator[Outcome]:
    """Submit the items and yield their results in order, with at most `ahead` of them pending."""
    pending: deque[Future[Outcome]] = deque()
    for item in items:
        pending.append(submit(item))
        while pending and (len(pending) > ahead or pending[0].done()):
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def in_bundles(
    spread: Spread, work: Callable[[Item], Outcome], items: Iterable[Item], jobs: int | None = None
) -> Iterator[Outcome]:
    """Map with `spread`, sending quick items several at a time to save on the cost of each call."""
    items, size = iter(items), 1
    bundles = iter(lambda: list(islice(items, size)), [])
    for outcomes, seconds in spread(partial(_timed, work), bundles, jobs):
        size = max(1, min(2 * len(outcomes), int(len(outcomes) * BUNDLE / (seconds + 1e-6))))
        yield from outcomes


def _timed(work: Callable[[Item], Outcome], bundle: list[Item]) -> tuple[list[Outcome], float]:
    start = time.perf_counter()
    return list(map(work, bundle)), time.perf_counter() - start


def spans(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def for_spans(work: Callable[[slice], object], count: int, size: int) -> None:
    """Call `work` for its side effects on each slice of `range(count)`, on all cores."""
    deque(parallel_map(work, spans(count, size)), maxlen=0)
