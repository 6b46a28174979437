"""Print the tables of docs/papers, each published value beside ours, and draw its pictures."""

import argparse
from pathlib import Path

from benchmarks.common import Run
from benchmarks.papers import art, gas, maps, permutation, pictures, radial

TABLES = permutation.TABLES | radial.TABLES | maps.TABLES | gas.TABLES | art.TABLES

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--only", choices=[*TABLES, "pictures"], action="append", help="make just this")
    parser.add_argument(
        "--pictures", type=Path, default=Path("docs/papers"), help="where to put the pictures"
    )
    parser.add_argument("--no-peers", action="store_true", help="leave out the other libraries")
    parser.add_argument("--tuning", action="store_true", help="use only the images that may be tuned on")
    arguments = parser.parse_args()
    for name in arguments.only or [*TABLES, "pictures"]:
        if name == "pictures":
            pictures.draw(arguments.pictures)
        else:
            TABLES[name](Run(arguments.data, peers=not arguments.no_peers, tuning=arguments.tuning))
