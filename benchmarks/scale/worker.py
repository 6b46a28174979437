"""List the cases or, given a case's number and a size, print its command or its seconds. As JSON."""

import json
import logging
import sys
from pathlib import Path

from benchmarks.common import timed
from benchmarks.scale.cases import CASES
from benchmarks.scale.inputs import ppocr

if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(json.dumps({"ppocr": ppocr(), "cases": [case[:3] for case in CASES]}))
    elif callable(work := CASES[int(sys.argv[1])].make(int(sys.argv[2]))):
        logging.basicConfig(level=logging.INFO)  # to tell of compiling
        outcome, seconds = timed(work)
        print(outcome if isinstance(outcome, float) else seconds)
    else:
        for file in (file for word in work[2:] if len(word) < 100 for file in Path(word).glob("**/*.*")):
            file.read_bytes()  # so that the disk is not timed
        print(json.dumps(work))
