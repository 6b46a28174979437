"""Given a case, as JSON, and a size, do its work and print what it cost, as JSON."""

import json
import logging
import sys

from benchmarks.common import timed
from benchmarks.scale.cases import Case

if __name__ == "__main__":
    work = Case(*json.loads(sys.argv[1])).work(int(sys.argv[2]))
    logging.basicConfig(level=logging.INFO)  # to tell of compiling
    outcome, seconds = timed(work)
    print(json.dumps(outcome if isinstance(outcome, dict) else {"seconds": seconds}))
