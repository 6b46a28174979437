"""A parallel map on a Dask cluster. It needs the `dask` extra."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from functools import cached_property
from importlib.metadata import version
from typing import Any

from distributed import Client, KilledWorker

from glyphlearn._compute.threads import Item, Outcome, through, work_alone
from glyphlearn.errors import GlyphlearnError

CONNECT_SECONDS = 10  # for the scheduler to answer


class _Shipped:
    """A pickled function that each worker unpickles once, so that its arrays are writable for kernels."""

    def __init__(self, pickled: bytes, sender: str) -> None:
        if sender != version("glyphlearn"):
            raise ImportError(f"a worker has version {version('glyphlearn')}")
        self.pickled, self.sender = pickled, sender

    def __reduce__(self) -> tuple[type, tuple[bytes, str]]:
        return _Shipped, (self.pickled, self.sender)

    @cached_property
    def work(self) -> Callable[[Any], Any]:
        return pickle.loads(self.pickled)


def on_cluster(
    address: str, work: Callable[[Item], Outcome], items: Iterable[Item], jobs: int | None = None
) -> Iterator[Outcome]:
    """Like `parallel_map`, for what can be pickled. The items of a lost worker go to another."""
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GlyphlearnError(f"no Dask scheduler answers there ({error})", address) from error
    with client:
        shipped, pool = _ship(client, work, address), client.get_executor(pure=False)
        ahead = jobs - 1 if jobs else 4 * max(sum(client.nthreads().values()), 4)
        try:
            yield from through(lambda item: pool.submit(_do, shipped, pickle.dumps(item)), items, ahead)
        except KilledWorker as error:
            raise GlyphlearnError("workers keep dying, perhaps for want of memory", address) from error
        except CancelledError as error:
            raise GlyphlearnError("the scheduler was lost", address) from error


def _ship(client: Client, work: Callable[[Any], Any], address: str) -> Any:
    """Send `work` as a task, which outlives any worker (unlike scattered data) but not the client."""
    if not client.nthreads():
        logging.getLogger("glyphlearn").info("Waiting for a worker to join %s", address)
    with warnings.catch_warnings(action="ignore"):  # that it is large
        shipped = client.submit(_Shipped, pickle.dumps(work), version("glyphlearn"), pure=False)
    try:
        if error := shipped.exception():
            raise error
    except Exception as error:  # whatever was raised on another machine
        raise GlyphlearnError(
            f"the cluster cannot take the model ({error}); "
            f"install glyphlearn {version('glyphlearn')} on its scheduler and workers",
            address,
        ) from error
    return shipped


def _do(shipped: _Shipped, item: bytes) -> Any:
    work_alone()
    return shipped.work(pickle.loads(item))
