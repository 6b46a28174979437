"""`read --output`: a file of results for each input, in a run that can be stopped and taken up again."""

import hashlib
import io
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path
from typing import TextIO

from glyphlearn.cli.terminal import tick
from glyphlearn.errors import naming
from glyphlearn.export.journal import Journal
from glyphlearn.files import replacing, stamp
from glyphlearn.images.inputs import Rest
from glyphlearn.results import Result

ENDINGS = {"text": ".txt", "alto": ".xml"}  # the other formats are their own
DRAFT = ".glyphlearn-draft"  # always the same, so that kills leave no litter


def common_folder(paths: list[str]) -> str:
    """The deepest that holds all the inputs. Their results lie in the output as they do in it."""
    wholes = map(os.path.abspath, paths)
    return os.path.commonpath([path if Path(path).is_dir() else Path(path).parent for path in wholes])


def digest(path: str) -> str:
    with naming(path), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class ResultFolder:
    """`outcomes` counts the files that were wholly "read", "refused" in part, or had an "error"."""

    def __init__(
        self,
        folder: Path,
        root: str,
        journal: Journal,
        form: str,
        export: Callable[[Iterable[Result], TextIO], None],
    ) -> None:
        self.folder, self.root, self.journal, self.export = folder, root, journal, export
        self.ending = ENDINGS.get(form, f".{form}")
        self.outcomes: Counter[str] = Counter()
        self.earlier = 0
        self._stamps: dict[str, str] = {}  # of the files being read, from before they were opened

    def waiting(self, files: Iterable[str]) -> Iterator[Rest]:
        """What is left to read."""
        for file in files:
            name, mark = self._name(file), ""
            with suppress(OSError):  # reading will say what is wrong
                mark = str(stamp(Path(file)))
            if (all_read := self.journal.all_read(name, mark)) is not None and self._is_there(name):
                self.earlier += 1
                self._count("read" if all_read else "refused")
            elif name not in self._stamps:
                self._stamps[name] = mark
                yield Rest(file, self.journal.pages_done(name, mark))

    def write(self, results: Iterable[Result]) -> None:
        """The results of what was `waiting`."""
        for file, group in groupby(results, lambda result: result.file or ""):
            name, first = self._name(file), next(group)
            mark = self._stamps[name]
            if first.page:
                for result in chain([first], group):
                    self.journal.add_page(name, mark, result)
                self._write(name, mark, self.journal.pages(name, mark))
            elif first.status == "error":
                self._count("error")
            else:
                self._write(name, mark, [first])
            del self._stamps[name]

    def _write(self, name: str, mark: str, results: Iterable[Result]) -> None:
        statuses = set()

        def noted(result: Result) -> Result:
            statuses.add(result.status)
            return result

        path = self._path(name)
        with naming(path), replacing(path, self.folder / DRAFT) as file:
            out = io.TextIOWrapper(file, "utf-8", "backslashreplace")
            self.export(map(noted, results), out)
            out.detach()
        if "error" not in statuses:
            self.journal.finish(name, mark, statuses == {"read"})
        self._count("error" if "error" in statuses else "read" if statuses == {"read"} else "refused")

    def _count(self, outcome: str) -> None:
        self.outcomes[outcome] += 1
        tick(self.outcomes.total())

    def _name(self, file: str) -> str:
        return os.path.abspath(file)[len(self.root) :].lstrip(os.sep)

    def _path(self, name: str) -> Path:
        return self.folder / (name + self.ending)

    def _is_there(self, name: str) -> bool:
        """A power cut can leave a file empty."""
        return (path := self._path(name)).is_file() and path.stat().st_size > 0
