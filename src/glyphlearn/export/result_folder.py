"""`read --output`: a result file for each input, in a run that can be stopped and resumed."""

import errno
import hashlib
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import chain, count, groupby, takewhile
from pathlib import Path
from typing import Any

from glyphlearn.datasets.page_xml import is_xml_name, read_page_xml
from glyphlearn.datasets.transcriptions import find_image
from glyphlearn.errors import GlyphlearnError, MissingImageError, SourceError, cause, naming
from glyphlearn.export.file_names import common_folder, relative_name, with_ending
from glyphlearn.export.journal import JOURNAL, Journal, open_journal
from glyphlearn.export.writers import FORMATS, ExportOptions, export_file
from glyphlearn.files import stamp
from glyphlearn.images.folders import is_image_name
from glyphlearn.images.inputs import Rest
from glyphlearn.images.load import page_count
from glyphlearn.results import Result
from glyphlearn.segmentation.regions import read_regions

DRAFT = ".glyphlearn-draft"  # The name is always the same, so that killed runs leave no litter.
REGION_FILES = "lexicon or reference of --regions"  # A setting that version 0.1.0 did not record.
# These failures come from one result's name, so the other results can still be written.
BAD_NAME = errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EINVAL, errno.EILSEQ

logger = logging.getLogger("glyphlearn")


@dataclass
class ResultFolder:
    """A folder in which results lie as their inputs do in `root`. Get one from `open_result_folder`.

    `outcomes` counts the files that were wholly "read", "refused" in part, or had an "error", and `earlier`
    those that an earlier run finished. `progress` is called with the number of files done.
    """

    folder: Path
    root: str
    journal: Journal
    form: str
    options: ExportOptions
    progress: Callable[[int], None] = lambda done: None
    outcomes: Counter[str] = field(default_factory=Counter)
    earlier: int = 0
    _stamps: dict[str, str] = field(default_factory=dict)  # Of the files in hand, from before they were read.

    def pending(self, files: Iterable[str]) -> Iterator[Rest]:
        """Yield the files that have no current result, each with the number of its pages that are done."""
        for file in files:
            name, current = relative_name(file, self.root), ""
            with suppress(OSError, MissingImageError):  # Reading will say what is wrong.
                current = _stamp(file)
            if (all_read := self.journal.all_read(name, current)) is not None and self._has_results(
                file, name
            ):
                self.earlier += 1
                self._count("read" if all_read else "refused")
            elif name not in self._stamps:
                self._stamps[name] = current
                yield Rest(file, self.journal.pages_done(name, current))

    def write(self, results: Iterable[Result]) -> None:
        """Write the results of the `pending` files, in their order."""
        for file, group in groupby(results, lambda result: result.file or ""):
            name = relative_name(file, self.root)
            with naming(self._path(name)):
                try:
                    self._count(self._replace_result(name, self._stamps[name], group))
                except OSError as error:
                    if error.errno not in BAD_NAME:
                        raise
                    logger.error("%s: %s", self._path(name), cause(error))
                    self._count("error")
            del self._stamps[name]

    def _replace_result(self, name: str, current: str, results: Iterator[Result]) -> str:
        """Replace one input's result, or remove it if the input has become unreadable. Return the outcome."""
        first = next(results)
        if current:  # An input that is out of reach may be unchanged, and then its result still holds.
            self.journal.reopen(name)
        if first.page:
            for result in chain([first], results):
                self.journal.add_page(name, current, result)
        elif first.status == "error":
            if current:
                self._remove(name, first)
            return "error"
        pages = self.journal.pages(name, current) if first.page else [first]
        if FORMATS[self.form].one_page:
            self._remove(name, first)  # The input may have had more pages.
            statuses = {self._write_page(name, page) for page in pages}
        else:
            statuses = export_file(pages, self._path(name), self.form, self.options, self.folder / DRAFT)
        if "error" in statuses:
            return "error"
        self.journal.finish(name, current, statuses == {"read"})
        return "read" if statuses == {"read"} else "refused"

    def _write_page(self, name: str, result: Result) -> str:
        if result.status != "error":
            export_file([result], self._path(name, result.page), self.form, self.options, self.folder / DRAFT)
        return result.status

    def _remove(self, name: str, result: Result) -> None:
        """Remove an input's old result, and those of its pages. The input itself may lie there by a link."""
        pages = (self._path(name, page) for page in count(1))
        for path in [self._path(name), *takewhile(Path.exists, pages if FORMATS[self.form].one_page else ())]:
            if path.exists() and not path.samefile(result.file or ""):
                path.unlink()

    def _count(self, outcome: str) -> None:
        self.outcomes[outcome] += 1
        self.progress(self.outcomes.total())

    def _path(self, name: str, page: int | None = None) -> Path:
        """XML that is written as XML keeps its name, unless that is the name of an image's result."""
        (parent, last), ending = os.path.split(name), FORMATS[self.form].ending
        if ending == ".xml" and last.endswith(ending) and not any(map(is_image_name, Path(last).suffixes)):
            last = last.removesuffix(ending)
        return self.folder / parent / with_ending(last, f".{page:04}{ending}" if page else ending)

    def _has_results(self, file: str, name: str) -> bool:
        """An empty file does not count, as a power cut can leave one."""
        paths = [self._path(name)]
        if FORMATS[self.form].one_page and not paths[0].exists():
            with suppress(GlyphlearnError):
                pages = len(read_page_xml(Path(file)) or ()) if is_xml_name(file) else page_count(file)
                paths = [self._path(name, page + 1) for page in range(pages)]
        return all(path.is_file() and path.stat().st_size > 0 for path in paths)


@contextmanager
def open_result_folder(
    folder: Path,
    paths: list[str],
    model_file: str,
    reading: Mapping[str, Any],
    form: str,
    options: ExportOptions,
) -> Iterator[ResultFolder]:
    """Open a folder for the results of reading `paths` with a model and its `reading` options.

    The folder is refused if its results came from other settings. A file counts by its content.
    """
    root = common_folder(paths)
    model = _digest(model_file) if Path(model_file).is_file() else f"{model_file} {version('glyphlearn')}"
    settings: dict[str, object] = {"folder of images": root, "model": model}
    for key, value in {**reading, "format": form, "guess": options.guess}.items():
        is_file = value and key in ("lexicon", "regions")
        settings[f"--{key.replace('_', '-')}"] = _digest(value) if is_file else value
    files = _named_files(reading["regions"]) if reading.get("regions") else []
    settings[REGION_FILES] = list(map(_digest, files)) or None

    def is_unchanged(setting: str) -> bool:
        """Where the regions' files were not recorded, they hold if they are older than every result."""
        if setting != REGION_FILES:
            return False
        written = [folder / JOURNAL, *folder.rglob(f"*{FORMATS[form].ending}")]
        return max(map(os.path.getmtime, files)) <= min(map(os.path.getmtime, written))

    with open_journal(folder, settings, is_unchanged) as journal:
        yield ResultFolder(folder, root, journal, form, options)


def _stamp(file: str) -> str:
    """Return what changes whenever an input does, or the image that an XML input describes."""
    stamps = [stamp(Path(file))]
    with suppress(SourceError):  # Reading will say what is wrong.
        pages = read_page_xml(Path(file), strict=True) if is_xml_name(file) else None
        stamps += [stamp(Path(image)) for image in dict.fromkeys(map(find_image, pages or ()))]
    return " ".join(map(str, stamps))


def _named_files(regions_file: str) -> list[str]:
    """Return the paths of the reference image and the lexicons that a regions file names."""
    regions = read_regions(regions_file)
    return [path for path in (regions.reference, *(region.lexicon for region in regions.regions)) if path]


def _digest(path: str) -> str:
    with naming(path), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
