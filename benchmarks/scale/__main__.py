"""Print the tables of docs/scale.md. Linux only."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import groupby, takewhile
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.scale.measure import Cost, measure, time_to_stop

WORKER = "-m", "benchmarks.scale.worker"  # A child inherits its parent's peak, so this process stays small.
SPREAD = "read {} glyph files", "read {} line files", "read a 1-bit TIFF of {} pages"
STOPPED = (
    "teach {} classes from a font",
    "teach {} glyphs by pcnc",
    "teach {} pages",
    "read a PDF of {} pages",
    "make a PDF of {} pages searchable",
    "teach {} frames of a fixed camera",
    "watch a video of {} frames",
)
MOMENTS = 0.3, 1.1, 2.3, 4.1, 7.5  # seconds into a run


def _ask(*words: object) -> object:
    return json.loads(subprocess.check_output([sys.executable, *WORKER, *map(str, words)]))


def _cost(number: int, size: int, interface: str) -> Cost:
    before = set(Path().iterdir())
    is_command = interface.startswith("command")
    if is_command:
        cost = measure("-m", "glyphlearn", *_ask(number, size))
    else:
        cost = measure(*WORKER, str(number), str(size))
        cost = cost if cost.status else cost._replace(seconds=float(cost.last_line))
    drew = not is_command and set(Path().iterdir()) != before
    return _cost(number, size, interface) if (cost.compiled or drew) and not cost.status else cost


def _row(number: int, interface: str, what: str, usual: int, small: bool) -> list[str]:
    sizes = [usual] if small else [usual, 10 * usual]
    costs = [_cost(number, size, interface) for size in sizes]
    if failed := [cost.last_line for cost in costs if cost.status]:
        return [what.format(usual), f"failed: {failed[0]}", ""]
    seconds = " / ".join(f"{cost.seconds:.{2 if cost.seconds < 10 else 1}f}" for cost in costs)
    return [
        what.format(" / ".join(f"{size:,}" for size in sizes)),
        seconds,
        " / ".join(f"{c.megabytes:.0f}" for c in costs),
    ]


def _cores_row(number: int, interface: str, what: str, usual: int) -> list[str]:
    words = "-m", "glyphlearn", *_ask(number, 10 * usual)
    one, all_ = (measure(*words, one_core=one_core).seconds for one_core in (True, False))
    return [what.format(f"{10 * usual:,}"), f"{one:.1f}", f"{all_:.1f}", f"{one / all_:.2f}"]


def _stopping_rows(cases: dict[str, tuple]) -> Iterator[list[str]]:
    def worst(number: int, size: int, **environment: str) -> str:
        words = _ask(number, size)
        times = (time_to_stop("-m", "glyphlearn", *words, after=after, **environment) for after in MOMENTS)
        return f"{max(takewhile(bool, times)):.2f}"

    for what in STOPPED:
        number, _, _, usual = cases[what]
        yield [what.format(f"{10 * usual:,}"), worst(number, 10 * usual)]
    with tempfile.TemporaryDirectory() as empty:
        yield ["teach, while compiling", worst(cases["teach {} lines"][0], 200, NUMBA_CACHE_DIR=empty)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("folder", type=Path, help="where the drawn inputs are kept; they take 2 GB")
    parser.add_argument("--only", action="append", help="just the rows or tables with these words")
    parser.add_argument("--small", action="store_true", help="just the usual size, to see that the cases run")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    paths = str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")
    os.environ["GLYPHLEARN_TOKEN"] = ""
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    os.chdir(arguments.folder)
    listed = _ask()
    numbered = [(number, *case) for number, case in enumerate(listed["cases"])]

    def wanted(title: str) -> bool:
        return any(words in title for words in arguments.only or [""])

    for interface, group in groupby(numbered, lambda case: case[1]):
        os.environ["GLYPHLEARN_PRETRAINED"] = listed["ppocr"] if "pretrained" in interface else "off"
        if chosen := [case for case in group if wanted(f"{interface} {case[2]}")]:
            rows = (_row(*case, arguments.small) for case in chosen)
            print_table(interface, ["Work", "Seconds", "Peak memory (MB)"], rows)
    os.environ["GLYPHLEARN_PRETRAINED"] = "off"
    cases = {case[2]: case for case in numbered if case[1] == "command"}
    if wanted("cores") and not arguments.small:
        rows = (_cores_row(*cases[what]) for what in SPREAD)
        print_table("cores", ["Work", "One core (s)", "All (s)", "Times as fast"], rows)
    if wanted("ctrl-c") and not arguments.small:
        print_table("ctrl-c", ["Work", "Longest wait (s)"], _stopping_rows(cases))
