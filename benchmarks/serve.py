"""Load `glyphlearn serve` with eight clients on loopback, and print its latency and memory."""

import argparse
import http.client
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil

import glyphlearn
from benchmarks.common import Run, print_table
from glyphlearn.images.folders import image_files

SETS = "glyphs/meters-mixed", "lines/lcd-readings"
CLIENTS, SECONDS = 8, 60
HEADER = (
    "Model",
    "Requests",
    "Errors",
    "CPU ms a request",
    "One client: median ms",
    "Eight: median, 99th percentile",
    "MB when ready, and after each quarter",
)


def report(run: Run, seconds: float = SECONDS) -> None:
    rows = ((name, *_taught_and_loaded(run.data / name, seconds)) for name in filter(run.wants, SETS))
    print_table(f"serve: {CLIENTS} clients for {seconds:g} s, with built-in models", HEADER, rows)


def _taught_and_loaded(folder: Path, seconds: float) -> list[object]:
    with tempfile.TemporaryDirectory() as scratch:
        glyphlearn.teach(folder / "train", pretrained="off").save(model := Path(scratch, "model.glyph"))
        return under_load(model, folder / "test", seconds)


def under_load(model: Path, images: Path, seconds: float) -> list[object]:
    """Return a row of the table. An error is any answer but the one that a lone client got for the image."""
    bodies = [Path(file).read_bytes() for file in image_files(images)]
    command = [sys.executable, "-m", "glyphlearn", "serve", str(model), "--port", "0"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | {"GLYPHLEARN_TOKEN": ""}
    ) as process:
        try:
            port = int(re.search(r":(\d+)/", process.stderr.readline())[1])
            server = psutil.Process(process.pid)
            memory = [server.memory_info().rss]
            with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                answers, alone = zip(*(_post(connection, body) for body in bodies), strict=True)
            cases, cpu = list(zip(bodies, answers, strict=True)), sum(server.cpu_times()[:2])
            with ThreadPoolExecutor(CLIENTS) as pool:
                end = time.monotonic() + seconds
                clients = [pool.submit(_client, port, cases[n:] + cases[:n], end) for n in range(CLIENTS)]
                for _ in range(4):
                    time.sleep(seconds / 4)
                    memory.append(server.memory_info().rss)
            cpu = sum(server.cpu_times()[:2]) - cpu
        finally:
            process.terminate()
    wrong, delays = np.array([outcome for client in clients for outcome in client.result()]).T
    return [
        f"{len(delays):,}",
        int(wrong.sum()),
        f"{1000 * cpu / len(delays):.1f}",
        f"{1000 * np.median(alone):.1f}",
        ", ".join(f"{1000 * delay:.0f}" for delay in np.percentile(delays, [50, 99])),
        ", ".join(f"{size / 1e6:.0f}" for size in memory),
    ]


def _client(port: int, cases: list[tuple[bytes, object]], end: float) -> list[tuple[bool, float]]:
    """Send one image after another until `end`. Return whether each answer was wrong, and its delay."""
    outcomes = []
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for body, expected in itertools.takewhile(lambda _: time.monotonic() < end, itertools.cycle(cases)):
            answer, delay = _post(connection, body)
            outcomes.append((answer is None or answer != expected, delay))
    return outcomes


def _post(connection: http.client.HTTPConnection, body: bytes) -> tuple[object, float]:
    """Return the result, or None if the status is not 200, and the seconds that it took."""
    start = time.perf_counter()
    connection.request("POST", "/read", body)
    response = connection.getresponse()
    content, delay = response.read(), time.perf_counter() - start
    return json.loads(content) if response.status == 200 else None, delay


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serve", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--seconds", type=float, default=SECONDS, help="how long the clients keep it up")
    arguments = parser.parse_args()
    report(Run(arguments.data, peers=False, tuning=False), arguments.seconds)
