"""Print the tables of docs/scale.md. Linux only."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import groupby, takewhile
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.scale.cases import Case, all_cases
from benchmarks.scale.measure import Cost, measure, time_to_stop

CORES, CTRL_C = "All cores against one", "Ctrl-C"
SPREAD = {"teach {} lines": 200, "read {} line files": 2_000}
STOPPED = {
    "teach {} classes from a font": 3_000,
    "teach {} pages": 20,
    "teach {} whole photos": 100,
    "make a PDF of {} pages searchable": 100,
    "watch a video of {} frames": 300,
}
MOMENTS = 0.3, 1.1, 2.7  # seconds into a run


class Bench:
    """Runs cases. A child inherits its parent's peak memory, so a `helper` process prepares the commands."""

    def __init__(self, helper: ProcessPoolExecutor) -> None:
        self.helper, self.failed = helper, False
        with ProcessPoolExecutor(1) as lister:
            self.cases: list[Case] = lister.submit(all_cases).result()
        self.commands = {case.title: case for case in self.cases if case.table == "The command"}
        self.costs: dict[tuple[Case, int], Cost] = {}

    def command(self, case: Case, size: int) -> list[str]:
        os.environ.update(case.environment)
        return self.helper.submit(case.command, size).result()

    def cost(self, case: Case, size: int) -> Cost:
        """Measure a case once, or again if it compiled kernels or made its inputs meanwhile."""
        for last_try in () if (case, size) in self.costs else (False, True):
            if case.module == "commands":
                cost, drew = measure(*self.command(case, size)), False
            else:
                before = set(Path().iterdir())
                cost = measure("-m", "benchmarks.scale.worker", json.dumps(case), str(size))
                drew = set(Path().iterdir()) != before
                cost = cost if cost.status else cost._replace(**json.loads(cost.last_line))
            if last_try or cost.status or not (cost.compiled or drew):
                self.costs[case, size] = cost
                break
        return self.costs[case, size]

    def row(self, case: Case, sizes: list[int]) -> list[str]:
        costs = [self.cost(case, size) for size in sizes]
        if failures := [cost.last_line for cost in costs if cost.status]:
            self.failed = True
            return [case.titled(*sizes), f"failed: {failures[0]}", ""]
        seconds = " / ".join(f"{cost.seconds:.{2 if cost.seconds < 10 else 1}f}" for cost in costs)
        return [case.titled(*sizes), seconds, " / ".join(f"{cost.megabytes:.0f}" for cost in costs)]

    def cores_rows(self) -> Iterator[list[str]]:
        for title, size in SPREAD.items():
            case = self.commands[title]
            every = self.cost(case, size).seconds
            one = measure(*self.command(case, size), one_core=True).seconds
            yield [case.titled(size), f"{one:.1f}", f"{every:.1f}", f"{one / every:.2f}"]

    def stopping_rows(self) -> Iterator[list[str]]:
        def worst(title: str, size: int, **environment: str) -> str:
            words = self.command(self.commands[title], size)
            times = (time_to_stop(*words, after=after, **environment) for after in MOMENTS)
            return f"{max(takewhile(bool, times)):.2f}"

        for title, size in STOPPED.items():
            yield [self.commands[title].titled(size), worst(title, size)]
        with tempfile.TemporaryDirectory() as empty:
            yield ["teach, while compiling", worst("teach {} lines", 200, NUMBA_CACHE_DIR=empty)]


def report(bench: Bench, only: list[str], small: bool) -> None:
    def wanted(title: str) -> bool:
        return any(words.lower() in title.lower() for words in only or [""])

    chosen = (case for case in bench.cases if wanted(f"{case.table}: {case.title}"))
    for table, cases in groupby(chosen, lambda case: case.table):
        rows = (bench.row(case, [case.usual] if small else [case.usual, 10 * case.usual]) for case in cases)
        print_table(table, ["Work", "Seconds", "Peak memory (MB)"], rows)
    if wanted(CORES) and not small:
        print_table(CORES, ["Work", "One core (s)", "All (s)", "Times as fast"], bench.cores_rows())
    if wanted(CTRL_C) and not small:
        print_table(CTRL_C, ["Work", "Longest wait (s)"], bench.stopping_rows())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("folder", type=Path, help="where the drawn inputs are kept; they take 1.5 GB")
    parser.add_argument(
        "--only", action="append", help="just the rows or tables with these words, with the last run's models"
    )
    parser.add_argument("--small", action="store_true", help="just the usual size, to see that the cases run")
    arguments = parser.parse_args()
    (arguments.folder / "scratch").mkdir(parents=True, exist_ok=True)
    paths = str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")
    os.environ["GLYPHLEARN_TOKEN"] = ""
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    os.chdir(arguments.folder)
    for model in [] if arguments.only else Path().glob("taught-*.glyph"):
        model.unlink()
    with ProcessPoolExecutor(1) as helper:
        report(bench := Bench(helper), arguments.only, arguments.small)
    sys.exit(bench.failed)
