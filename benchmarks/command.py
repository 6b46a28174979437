"""The command, as whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import Run, print_table, timed
from glyphlearn.images.folders import image_files


def report(run: Run) -> None:
    rows = []
    cases = [("glyphs/lcd-cold", "off"), ("glyphs/shapes", "off"), ("lines/print-1476", "off")]
    for name, setting in dict.fromkeys([*cases, ("lines/print-1476", run.pretrained)]):
        options = ["--pretrained", setting] if setting else []
        examples = run.data / name / "train"
        with tempfile.TemporaryDirectory() as folder:
            teach = "teach", examples, "-o", Path(folder, "model.glyph"), *options
            read = "read", teach[3], next(image_files(examples)), *options
            first = _seconds(folder, *teach) + _seconds(folder, *read)
            teaching = _seconds(folder, *teach)
            helping, reading = (
                statistics.median(_seconds(folder, *words) for _ in range(5)) for words in (["--help"], read)
            )
        rows.append(
            [
                name + ", pretrained" * (setting != "off"),
                *(f"{took:.2f}" for took in (helping, teaching, reading, first - teaching - reading)),
            ]
        )
    header = [
        "Set",
        "`--help`",
        "`teach`",
        "`read` of one image",
        "Compiling on the first `teach` and `read`",
    ]
    print_table("The command (s)", header, rows)


def _seconds(cache: str, *words: object) -> float:
    command = [sys.executable, "-m", "glyphlearn", *map(str, words)]
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    return timed(lambda: subprocess.run(command, env=environment, check=True, capture_output=True))[1]
