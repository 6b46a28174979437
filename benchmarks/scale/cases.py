"""What is timed. A case is a function of a size, which makes its inputs and gives the work.

Each module of cases has `TABLES`. Their cases are keyed by a title, with {} for the size, and the usual size.
"""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

MODULES = "commands", "library", "servers"
WITH_PPOCR = ", with PP-OCRv6"  # ends the title of a table whose cases run with it


class Case(NamedTuple):
    module: str
    table: str
    title: str
    usual: int

    def titled(self, *sizes: int) -> str:
        return self.title.format(" / ".join(f"{size:,}" for size in sizes))

    @property
    def environment(self) -> dict[str, str]:
        return {"GLYPHLEARN_PRETRAINED": "ppocr" if self.table.endswith(WITH_PPOCR) else "off"}

    def work(self, size: int) -> list[str] | Callable[[], object]:
        """Return the words of a command, to be timed as a whole process, or a function, to be timed alone."""
        os.environ.update(self.environment)
        return _tables(self.module)[self.table][self.title, self.usual](size)

    def command(self, size: int) -> list[str]:
        """Return Python's arguments for a case of the command, whose files are first read into memory."""
        words = self.work(size)
        for path in (Path(word) for word in words[1:] if len(word) < 100):
            for file in [path] if path.is_file() else path.glob("**/*.*"):
                file.read_bytes()
        return ["-m", "glyphlearn", *words]


def _tables(module: str) -> dict[str, dict]:
    """A module is imported only for its own cases, so that its imports add to no other's memory."""
    return import_module(f"benchmarks.scale.{module}").TABLES


def all_cases() -> list[Case]:
    """List the cases, and lay out the folder `ppocr` for those that need it."""
    from benchmarks.scale.inputs import ppocr

    ppocr()
    return [
        Case(module, table, *key)
        for module in MODULES
        for table, cases in _tables(module).items()
        for key in cases
    ]
