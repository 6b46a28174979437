"""Work spread over the cores, in pieces that do not depend on how many there are."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_worker = threading.local()


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    work: Callable[[Item], Outcome], items: Iterable[Item], jobs: int | None = None
) -> Iterator[Outcome]:
    """Like `map`, on `jobs` threads, taking only a few items ahead of what has been yielded.

    The threads live for one call, so a fork finds no pool half alive. Calls from inside `work` are serial.
    """
    jobs, items = jobs or cores(), iter(items)
    first = list(islice(items, 2))
    if len(first) < 2 or getattr(_worker, "busy", False):
        yield from map(work, chain(first, items))
        return
    pool = ThreadPoolExecutor(jobs, initializer=setattr, initargs=(_worker, "busy", True))
    pending: deque[Future[Outcome]] = deque()
    try:
        for item in chain(first, items):
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def spans(count: int, size: int) -> list[slice]:
    """`range(count)` cut into slices of `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def for_spans(work: Callable[[slice], object], count: int, size: int) -> None:
    """Call `work` on each span, on all cores, for what it writes."""
    deque(in_order(work, spans(count, size)), maxlen=0)
