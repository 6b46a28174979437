"""The work of `read`, once its options are checked."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from glyphlearn.cli.reports import count
from glyphlearn.cli.terminal import say
from glyphlearn.export.writers import export
from glyphlearn.images.inputs import expand
from glyphlearn.images.load import ImageLike
from glyphlearn.model import Model, ReadingOptions
from glyphlearn.results import Result


@dataclass(frozen=True)
class Reading:
    """Each way to run it gives the outcomes that occurred: "read", "error", or any other for a refusal."""

    model: Model
    options: ReadingOptions
    form: str
    guess: bool
    overlay: Path | None
    jobs: int | None
    scheduler: str

    def to_stdout(self, paths: list[str]) -> set[str]:
        statuses: set[str] = set()

        def noted(result: Result) -> Result:
            statuses.add(result.status)
            return result

        results = self._results(_files(paths, self.overlay) if self.overlay else paths)
        export(map(noted, results), sys.stdout, self.form, self.guess, self.jobs)
        return statuses

    def to_folder(self, paths: list[str], folder: Path, model_file: str) -> set[str]:
        from glyphlearn.cli.result_folder import ResultFolder, common_folder, digest
        from glyphlearn.export.journal import open_journal

        root, given = common_folder(paths), {**self.options, "format": self.form, "guess": self.guess}
        settings: dict[str, object] = {"folder of images": root, "model": digest(model_file)}
        for key, value in given.items():
            is_file = value and key in ("lexicon", "regions")
            settings[f"--{key.replace('_', '-')}"] = digest(str(value)) if is_file else value
        with open_journal(folder, settings) as journal:
            write = partial(export, form=self.form, guess=self.guess, jobs=self.jobs)
            out = ResultFolder(folder, root, journal, self.form, write)
            out.write(self._results(out.waiting(_files(paths, folder, self.overlay))))
        done = out.outcomes.total() - out.outcomes["error"]
        earlier = f", {out.earlier:,} of them from an earlier run" if out.earlier else ""
        say(f"The results of {count(done, 'file')} are in {folder}{earlier}.")
        return set(out.outcomes)

    def _results(self, images: Iterable[ImageLike]) -> Iterator[Result]:
        results = map(
            _reported, self.model.read_many(images, jobs=self.jobs, scheduler=self.scheduler, **self.options)
        )
        if self.overlay is None:
            return results
        from glyphlearn.export.overlay import with_overlays

        return with_overlays(results, self.overlay, self.jobs)


def _reported(result: Result) -> Result:
    if result.message:
        say(f"error: {result.message}")
    return result


def _files(paths: list[str], *written: Path | None) -> Iterator[str]:
    """The images under the paths, but for those in folders below them that this run writes to."""
    folders = [os.path.abspath(folder) + os.sep for folder in written if folder]
    for path in paths:
        inner = tuple(folder for folder in folders if not (os.path.abspath(path) + os.sep).startswith(folder))
        yield from (file for file in map(str, expand(path)) if not os.path.abspath(file).startswith(inner))
