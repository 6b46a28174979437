"""Reading many images in one way: on threads, in processes or on a cluster."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from glyphlearn._compute.threads import Spread, in_bundles, parallel_map
from glyphlearn.errors import GlyphlearnError, MissingImageError, needing
from glyphlearn.images import inputs
from glyphlearn.images.load import ImageLike
from glyphlearn.reading import documents
from glyphlearn.registry import BatchReader
from glyphlearn.results import Result


class Reader(NamedTuple):
    """A function that reads a batch of images, and the side to reduce them to first. It can be pickled."""

    read: BatchReader
    max_side: int
    read_marked: documents.MarkedReader | None = None  # for the lines of ALTO and PAGE files

    def results(
        self, images: Iterable[ImageLike], jobs: int | None = None, scheduler: str = "threads"
    ) -> Iterator[tuple[int, Result]]:
        """Yield each image's index and result, in order. A file of several pages gives a result for each."""
        remote = scheduler not in ("threads", "processes")
        work = documents.jobs(images, self.max_side, Path.cwd() if remote else None)
        for results in _spread(scheduler)(self._do, work, jobs if jobs and jobs > 0 else None):
            for _, result in results if remote else ():
                _check_seen(result, scheduler)
            yield from results

    def _do(self, work: tuple[int, inputs.Job | documents.Document]) -> list[tuple[int, Result]]:
        first, job = work
        if isinstance(job, documents.Document):
            return [(first, result) for result in job.results(self.read_marked)]
        results = []
        for origins, pictures in job():
            answers = iter(self.read(pictures))
            for number, file, page, error in origins:
                result = Result("error").failed(error) if error else next(answers)
                result.file, result.page = file, page
                if not error:  # A reader does not know the file, so its errors name none.
                    result.rename(file)
                results.append((first + number, result))
        return results


def _spread(scheduler: str) -> Spread:
    if scheduler == "threads":
        return parallel_map
    if scheduler == "processes":
        from glyphlearn._compute.processes import in_processes

        return partial(in_bundles, in_processes)
    with needing("dask", "a cluster"):
        from glyphlearn._compute.cluster import on_cluster
    return partial(in_bundles, partial(on_cluster, scheduler))


def _check_seen(result: Result, scheduler: str) -> None:
    """Raise if a file that is here was missing for a cluster's worker."""
    if isinstance(result.error, MissingImageError) and result.file and os.access(result.file, os.F_OK):
        raise GlyphlearnError(
            f"a worker cannot see {Path(result.file).absolute()}; "
            "mount the images at the same path on every machine",
            scheduler,
        )
