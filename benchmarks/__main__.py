"""Print the tables of docs/benchmarks.md."""

import argparse
from pathlib import Path

from benchmarks import command, glyphs, mnist
from benchmarks.common import Run

TABLES = {"glyphs": glyphs.report, "mnist": mnist.report, "command": command.report}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--only", choices=TABLES, action="append", help="print just this table")
    parser.add_argument(
        "--no-peers", action="store_true", help="leave out the peers, which take most of the time"
    )
    parser.add_argument("--tuning", action="store_true", help="use only the images that may be tuned on")
    arguments = parser.parse_args()
    for name in arguments.only or TABLES:
        TABLES[name](Run(arguments.data, peers=not arguments.no_peers, tuning=arguments.tuning))
