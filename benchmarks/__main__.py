"""Print the tables of docs/benchmarks.md."""

import argparse
from pathlib import Path

from benchmarks import command, dials, fonts, glyphs, lines, mnist, pages, photos
from benchmarks.common import Run

TABLES = {
    "glyphs": glyphs.report,
    "mnist": mnist.report,
    "lines": lines.report,
    "pages": pages.report,
    "dials": dials.report,
    "photos": photos.report,
    "fonts": fonts.report,
    "command": command.report,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--only", choices=TABLES, action="append", help="print just this table")
    parser.add_argument(
        "--no-peers", action="store_true", help="leave out the peers, which take most of the time"
    )
    parser.add_argument("--tuning", action="store_true", help="use only the images that may be tuned on")
    parser.add_argument("--seeds", type=int, default=3, help="how many to teach each set with")
    parser.add_argument(
        "--set", action="append", default=[], help="of lines, only those with this in their name"
    )
    parser.add_argument(
        "--fonts", type=Path, default=Run._field_defaults["fonts"], help="where to look for fonts"
    )
    parser.add_argument("--pretrained", help="a folder that holds PP-OCRv6, or off; by default, the hub")
    arguments = parser.parse_args()
    run = Run(
        arguments.data,
        not arguments.no_peers,
        arguments.tuning,
        arguments.seeds,
        arguments.set,
        arguments.fonts,
        arguments.pretrained,
    )
    for name in arguments.only or TABLES:
        TABLES[name](run)
