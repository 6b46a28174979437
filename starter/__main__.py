"""Make the starter again: fetch the fonts and word lists, draw lines with them, and train."""

import argparse
from pathlib import Path

from glyphlearn.lines import replay
from glyphlearn.lines.starter import FILE, Starter

from starter.draw import Corpus
from starter.fetch import fetch
from starter.replay import choose_replay
from starter.train import draw_lines, train

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m starter", description=__doc__)
    parser.add_argument("cache", type=Path, help="a folder for the fonts and word lists")
    parser.add_argument(
        "--output", type=Path, default=FILE.parent, help="a folder; by default, the package's"
    )
    parser.add_argument("--lines", type=int, default=50_000, help="how many to draw")
    parser.add_argument("--steps", type=int, default=24_000, help="of about 700 characters each")
    arguments = parser.parse_args()
    checkpoint = arguments.cache / "checkpoint.npz"

    def report(message: str, starter: Starter) -> None:
        starter.save(checkpoint)
        print(message, flush=True)

    fetch(arguments.cache)
    lines = draw_lines(Corpus(arguments.cache), arguments.lines)
    choose_replay(lines).save(arguments.output / replay.FILE.name)
    train(lines, arguments.steps, report).save(arguments.output / FILE.name)
