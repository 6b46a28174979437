"""Print the tables of docs/scale.md. Linux only."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.scale.measure import Cost, measure

WORKER = "-m", "benchmarks.scale.worker"  # A child inherits its parent's peak, so this process stays small.


def _ask(*words: object) -> object:
    return json.loads(subprocess.check_output([sys.executable, *WORKER, *map(str, words)]))


def _cost(number: int, size: int, interface: str) -> Cost:
    before = set(Path().iterdir())
    if interface == "command":
        cost = measure("-m", "glyphlearn", *_ask(number, size))
    else:
        cost = measure(*WORKER, str(number), str(size))
        cost = cost if cost.status else cost._replace(seconds=float(cost.last_line))
    drew = interface != "command" and set(Path().iterdir()) != before
    return _cost(number, size, interface) if (cost.compiled or drew) and not cost.status else cost


def _row(number: int, interface: str, what: str, usual: int) -> list[str]:
    costs = [_cost(number, size, interface) for size in (usual, 10 * usual)]
    if failed := [cost.last_line for cost in costs if cost.status]:
        return [what.format(usual), f"failed: {failed[0]}", ""]
    seconds = " / ".join(f"{cost.seconds:.{2 if cost.seconds < 10 else 1}f}" for cost in costs)
    return [
        what.format(f"{usual:,} / {10 * usual:,}"),
        seconds,
        " / ".join(f"{c.megabytes:.0f}" for c in costs),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("folder", type=Path, help="where the drawn inputs are kept; they take 2 GB")
    parser.add_argument("--only", action="append", help="just the rows or the interface with these words")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    paths = str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    os.chdir(arguments.folder)
    tables: dict[str, list] = {}
    for number, case in enumerate(_ask()):
        if any(words in f"{case[0]} {case[1]}" for words in arguments.only or [""]):
            tables.setdefault(case[0], []).append((number, *case))
    for interface, cases in tables.items():
        print_table(interface, ["Work", "Seconds", "Peak memory (MB)"], (_row(*case) for case in cases))
