"""The work of the `read` command, once its options are checked."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from glyphlearn.cli.standard_input import as_typed, piped
from glyphlearn.cli.terminal import say, show_count
from glyphlearn.datasets.page_xml import is_xml_name
from glyphlearn.errors import GlyphlearnError
from glyphlearn.export.writers import FORMATS, ExportOptions, export
from glyphlearn.images.inputs import Rest, expand
from glyphlearn.model import Model, ReadingOptions
from glyphlearn.results import Result
from glyphlearn.text import counted


@dataclass(frozen=True)
class ReadCommand:
    """One run of `read`. Its methods return the outcomes that occurred: "read", "error", or a refusal's."""

    model: Model
    options: ReadingOptions
    form: str
    guess: bool
    overlay: Path | None
    jobs: int | None
    scheduler: str

    def to_stdout(self, paths: list[str]) -> set[str]:
        """Print the results of the images under `paths`."""
        if FORMATS[self.form].write_back and len(paths) > 1 and any(map(is_xml_name, paths)):
            raise GlyphlearnError("each XML file needs a document of its own; give --output FOLDER")
        with piped(paths) as paths:
            results = self._results(Rest(file, 0) for file in _files(paths, self.overlay))
            if not FORMATS[self.form].is_binary:  # A PDF opens each file again.
                results = map(as_typed, results)
            return export(results, sys.stdout, self.form, self.guess, self.jobs)

    def to_folder(self, paths: list[str], folder: Path, model_file: str) -> set[str]:
        """Write a result file for each image under `paths` that has no current one in `folder`."""
        from glyphlearn.export.result_folder import open_result_folder

        exporting = ExportOptions(self.guess, self.jobs)
        with open_result_folder(folder, paths, model_file, self.options, self.form, exporting) as out:
            out.progress = show_count
            out.write(self._results(out.pending(_files(paths, folder, self.overlay))))
        done = out.outcomes.total() - out.outcomes["error"]
        earlier = f", {out.earlier:,} of them from an earlier run" if out.earlier else ""
        say(f"The results of {counted(done, 'file')} are in {folder}{earlier}.")
        return set(out.outcomes)

    def _results(self, files: Iterable[Rest]) -> Iterator[Result]:
        """Read the files, report errors and draw overlays. A `Rest` is not searched for images again."""
        results = map(
            _reported, self.model.read_many(files, jobs=self.jobs, scheduler=self.scheduler, **self.options)
        )
        if self.overlay is None:
            return results
        from glyphlearn.export.overlay import with_overlays

        return with_overlays(results, self.overlay, self.jobs)


def _reported(result: Result) -> Result:
    if result.message:
        say(f"error: {as_typed(result).message}")
    return result


def _files(paths: list[str], *written: Path | None) -> Iterator[str]:
    """Yield the image files under `paths`, except those in subfolders that this run writes to."""
    folders = [os.path.abspath(folder) + os.sep for folder in written if folder]
    for path in paths:
        inner = tuple(folder for folder in folders if not (os.path.abspath(path) + os.sep).startswith(folder))
        files = map(str, expand(path))
        yield from (file for file in files if not (inner and os.path.abspath(file).startswith(inner)))
