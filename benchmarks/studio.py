"""Print the tables of docs/studio.md. A script that knows the true labels works the page in Chromium."""

import argparse
import math
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne
from selenium.webdriver import Keys

import glyphlearn
from benchmarks.common import print_table
from glyphlearn.datasets.idx import read_idx
from tests.studio_kit import CURRENT, Client, Page, chromium, until

TARGET = 0.97
FIRST_LINES, MOST_LINES = 5, 60  # the error is measured each time the number of lines has grown by the first
CROWD = 5_000
TIME_KEYS = """
    window.delays = [];
    addEventListener("keydown", ({timeStamp}) =>
        requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - timeStamp))), true);
"""


@contextmanager
def opened(folder: Path) -> Iterator[tuple[Client, Page]]:
    """The server has a process of its own, as it has for users."""
    command = [sys.executable, "-m", "glyphlearn", "studio", str(folder), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, chromium() as driver:
        try:
            url = next(word for word in server.stderr.readline().split() if word.startswith("http"))
            with Client(base_url=url, trust_env=False, timeout=60) as studio:
                page = Page(driver)
                page.open(studio)
                yield studio, page
        finally:
            server.terminate()


def label_group(page: Page, truth: dict[str, str]) -> tuple[list[str], int]:
    """Click the odd ones out, and press the label's key. Gives the names labelled, and the actions."""
    names = page.images()
    label = Counter(truth[name] for name in names).most_common(1)[0][0]
    odd = [place for place, name in enumerate(names, 1) if truth[name] != label]
    for place in odd:
        page.find(f"{CURRENT} .members img:nth-child({place})").click()
    page.press(label)
    return [name for name in names if truth[name] == label], len(odd) + 1


def glyphs(data: Path, folder: Path) -> None:
    files = sorted((data / "glyphs/lcd-cold").glob("*/*/*"), key=lambda file: file.read_bytes()[-64:])
    truth = {f"{number}{file.suffix}": file.parent.name for number, file in enumerate(files)}
    for name, file in zip(truth, files, strict=True):
        shutil.copy(file, folder / name)

    def rows() -> Iterator[tuple[object, ...]]:
        actions, taught, right = 0, 0, 0.0
        with opened(folder) as (studio, page):
            while right < TARGET:
                names, more = label_group(page, truth)
                actions, taught = actions + more, taught + len(names)
                page.taught(taught)
                studio.settled()
                until(lambda: page.text("#stage") == "Model up to date")
                guesses = studio.do("rows", view="guesses", keep=list(truth))
                right = statistics.mean(row["guess"] == truth[row["key"]] for row in guesses)
                yield actions, taught, page.text("#score"), f"{right:.1%}"

    print_table(
        "lcd-cold without its labels",
        ["Keys and clicks", "Labelled", "Expected error", "Right, of the rest"],
        rows(),
    )


def pages(data: Path, folder: Path) -> None:
    source = data / "pages/fraktur-1809"
    for scan in (source / "train").glob("*.tif"):
        shutil.copy(scan, folder)
    typed = [line for file in source.glob("train/*.gt.txt") for line in file.read_text("utf-8").splitlines()]
    reader = glyphlearn.teach(source / "train")  # tells the script which typed line it is looking at

    def rows() -> Iterator[tuple[object, ...]]:
        keys, taught, error = 0, 0, 1.0
        with opened(folder) as (studio, page):
            while error > 1 - TARGET and taught < MOST_LINES:
                (address,), (guess,) = (
                    page.all(f"{CURRENT} img", "src"),
                    page.all(f"{CURRENT} input", "value"),
                )
                seen = studio.get(address).content
                (folder / ".seen.png").write_bytes(seen)
                roughly = reader.read(folder / ".seen.png", layout="line").guess or ""
                text, likeness, _ = extractOne(roughly, typed, scorer=Levenshtein.normalized_similarity)
                if likeness < 0.7:
                    page.hold(Keys.ALT, "x")
                    keys += 1
                    continue
                page.hold(Keys.CONTROL, "a")
                page.press(text, Keys.ENTER)
                keys, taught = keys + Levenshtein.distance(guess, text) + 1, taught + 1
                page.taught(taught)
                if taught % FIRST_LINES == 0:
                    studio.settled()
                    until(lambda: page.text("#stage") == "Model up to date")
                    error = glyphlearn.load(folder / "model.glyph").test(source / "test").error or 0
                    yield taught, keys, page.text("#score"), f"{error:.2%}"

    header = ["Lines", "Characters typed or fixed, and Enters", "Expected error", "Error on the test pages"]
    print_table("fraktur-1809 without its texts", header, rows())


def crowd(data: Path, folder: Path) -> None:
    images, labels = read_idx(next((data / "mnist").glob("t10k-images*")))
    truth = {f"{number}.png": str(labels[number]) for number in range(CROWD)}
    for name, image in zip(truth, images, strict=False):
        Image.fromarray(image).save(folder / name)

    def rows() -> Iterator[tuple[object, ...]]:
        taught = 0
        with opened(folder) as (studio, page):
            for enough in 100, 500:
                page.driver.execute_script(TIME_KEYS)
                while taught < enough:
                    taught += len(label_group(page, truth)[0])
                    time.sleep(0.15)
                page.taught(taught)
                studio.settled()
                delays = page.driver.execute_script("return delays")
                times = [_correct(studio, label) for label in "ab"]
                alike, model = (max(column) for column in zip(*times, strict=True))
                taught = studio.settled()["taught"]
                page.driver.refresh()
                keys = f"{statistics.median(delays):.0f} ms, {max(delays):.0f} ms"
                yield taught, keys, f"{alike:.2f} s", f"{model:.2f} s"

    header = ["Taught", "Key to paint: median, worst", "Look-alikes follow", "Retaught guesses"]
    print_table(f"{CROWD:,} MNIST digits; the worse of two corrections", header, rows())


def _correct(studio: Client, label: str) -> tuple[float, float]:
    """Give half of a group a new label. Gives the seconds until the rest follow, and are reread."""
    studio.settled()
    names = max((row["images"] for row in studio.rows("groups")), key=len)

    def rest() -> list[dict]:
        return studio.do("rows", view="guesses", keep=names[1::2])[: len(names[1::2])]

    before, start = [row["confidence"] for row in rest()], time.perf_counter()
    studio.do("label", names=names[::2], label=label)
    follows = any(row["guess"] == label for row in rest())
    followed = time.perf_counter() - start if follows else math.inf
    while None in (now := [row["confidence"] for row in rest()]) or now == before:
        time.sleep(0.15)  # as often as the page asks
    reread = time.perf_counter() - start
    studio.do("undo")
    return followed, reread


if __name__ == "__main__":
    tables = {table.__name__: table for table in (glyphs, pages, crowd)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.studio", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--only", choices=tables, action="append", help="print just this table")
    arguments = parser.parse_args()
    for name in arguments.only or tables:
        with tempfile.TemporaryDirectory() as scratch:
            tables[name](arguments.data, Path(scratch))
