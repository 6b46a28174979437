"""Print the studio's tables. A script that knows the true labels works the page in Chromium."""

import argparse
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

from PIL import Image
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne
from selenium.webdriver import Keys

import glyphlearn
from benchmarks.common import print_table
from glyphlearn.datasets.idx import read_idx
from tests.studio_kit import CURRENT, Client, Page, browser, until

TARGET = 0.97
FIRST_LINES, MOST_LINES = 5, 60  # the error is measured each time the number of lines has grown by the first
SAME_LINE = 0.5  # the likeness of a guess to a true line, under which it is set aside as not text
TIMED = "Keys", "Key to paint: median, 95%, worst", "The page's CPU for a key", "Load average"
CROWD, ENOUGH, BOOK = 5_000, 200, 300  # glyphs, how many of them are labelled, and pages
PAUSE = 0.12  # seconds between a quick typist's keys
TIME_KEYS = """
    window.delays = [];
    addEventListener("keydown", ({timeStamp}) =>
        requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - timeStamp))), true);
"""


@contextmanager
def opened(folder: Path, screen: str, settled: bool = True) -> Iterator[tuple[Client, Page]]:
    """The server has a process of its own, as it has for users."""
    command = [sys.executable, "-m", "glyphlearn", "studio", str(folder), "--port", "0"]
    with browser(folder) as driver, subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(word for word in server.stderr.readline().split() if word.startswith("http"))
            with Client(base_url=url, trust_env=False, timeout=60) as studio:
                page = Page(driver)
                page.open(studio, screen, settled)
                yield studio, page
        finally:
            server.terminate()


def caught_up(studio: Client, page: Page) -> None:
    """Wait for the model, and for the page to show its guesses."""
    studio.settled()
    page.shows("#stage", "Model up to date")
    time.sleep(1)


def label_group(page: Page, truth: dict[str, str]) -> tuple[list[str], int]:
    """Click the odd ones out, and press the label's key. Gives the names labelled, and the actions."""
    names = page.images()
    label = Counter(truth[name] for name in names).most_common(1)[0][0]
    odd = [place for place, name in enumerate(names, 1) if truth[name] != label]
    for place in odd:
        page.click(f"{CURRENT} .members li:nth-child({place}) img")
    page.press(label)
    return [name for name in names if truth[name] == label], len(odd) + 1


@contextmanager
def timing_keys(page: Page) -> Iterator[list[object]]:
    """Gives the cells of `TIMED` afterwards. Unlike the delays, CPU time hardly depends on the load."""

    def busy() -> float:
        metrics = page.driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

    page.driver.execute_cdp_cmd("Performance.enable", {})
    page.run(TIME_KEYS)
    cells, start = [], busy()
    yield cells
    delays = sorted(page.run("return delays"))
    shares = (f"{delays[round(share * (len(delays) - 1))]:.0f} ms" for share in (0.5, 0.95, 1))
    cells += len(delays), ", ".join(shares), f"{1000 * (busy() - start) / len(delays):.1f} ms"
    cells.append(f"{os.getloadavg()[0]:.1f}")


def glyphs(data: Path, folder: Path) -> None:
    files = sorted((data / "glyphs/lcd-cold").glob("*/*/*"), key=lambda file: file.read_bytes()[-64:])
    truth = {f"{number}{file.suffix}": file.parent.name for number, file in enumerate(files)}
    for name, file in zip(truth, files, strict=True):
        shutil.copy(file, folder / name)

    def rows() -> Iterator[tuple[object, ...]]:
        actions, taught, right = 0, 0, 0.0
        with opened(folder, "groups") as (studio, page):
            while right < TARGET:
                names, more = label_group(page, truth)
                actions, taught = actions + more, taught + len(names)
                page.taught(taught)
                caught_up(studio, page)
                guesses = (row["members"][0] for row in studio.rows("guesses", studio.keys().values()))
                right = statistics.mean(each["guess"] == truth[each["name"]] for each in guesses)
                yield actions, taught, page.text("#score"), f"{right:.1%}"

    header = ["Keys and clicks", "Labelled", "Expected error", "Right, of the rest"]
    print_table("lcd-cold without its labels", header, rows())


def pages(data: Path, folder: Path) -> None:
    source = data / "pages/fraktur-1809"
    for scan in (source / "train").glob("*.tif"):
        shutil.copy(scan, folder)
    typed = [line for file in source.glob("train/*.gt.txt") for line in file.read_text("utf-8").splitlines()]

    def rows() -> Iterator[tuple[object, ...]]:
        keys, taught, error = 0, 0, 1.0
        with opened(folder, "lines") as (studio, page):
            while error > 1 - TARGET and taught < MOST_LINES:
                (guess,) = until(lambda: page.all(f"{CURRENT} textarea", "value"))
                text, likeness, _ = extractOne(guess, typed, scorer=Levenshtein.normalized_similarity)
                if likeness < SAME_LINE:
                    page.hold(Keys.ALT, "x")
                    keys += 1
                    continue
                page.hold(Keys.CONTROL, "a")
                page.press_at_once(text)
                page.press(Keys.ENTER)
                keys, taught = keys + Levenshtein.distance(guess, text) + 1, taught + 1
                page.taught(taught)
                if taught % FIRST_LINES == 0:
                    caught_up(studio, page)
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
        with opened(folder, "groups") as (studio, page):
            with timing_keys(page) as timed:
                while taught < ENOUGH:
                    taught += len(label_group(page, truth)[0])
                    for key in Keys.ENTER, Keys.DOWN, Keys.UP:
                        page.press(key)
                        time.sleep(PAUSE)
                    page.taught(taught)
            alike, model = _correct(studio, "a")
            yield taught, *timed, f"{alike:.2f} s", f"{model:.2f} s"

    print_table(
        f"{CROWD:,} MNIST digits", ["Taught", *TIMED, "Look-alikes follow", "Retaught guesses"], rows()
    )


def _correct(studio: Client, label: str) -> tuple[float, float]:
    """Give half of a group a new label. Gives the seconds until the rest follow, and are reread."""
    studio.settled()
    keys = max((row["images"] for row in studio.rows("groups")), key=len)

    def rest() -> list[dict]:
        return [row["members"][0] for row in studio.rows("guesses", keys[1::2])[: len(keys[1::2])]]

    before, start = [each["confidence"] for each in rest()], time.perf_counter()
    studio.do("label", names=keys[::2], label=label)
    follows = any(each["guess"] == label for each in rest())
    followed = time.perf_counter() - start if follows else math.inf
    while None in (now := [each["confidence"] for each in rest()]) or now == before:
        time.sleep(0.25)  # as often as the page asks
    reread = time.perf_counter() - start
    studio.do("undo")
    return followed, reread


def book(data: Path, folder: Path) -> None:
    """Type, move and turn pages while the studio is still finding the lines of the rest."""
    scans = [Image.open(scan) for scan in sorted((data / "pages/fraktur-1809").glob("*/*.tif"))]
    first, *rest = islice(cycle(scans), BOOK)
    first.save(folder / "book.pdf", save_all=True, append_images=rest, resolution=300)

    def rows() -> Iterator[tuple[object, ...]]:
        with opened(folder, "pages", settled=False) as (studio, page):
            start = time.perf_counter()
            until(lambda: any(page.all(".page-lines textarea", "value")))
            waited = time.perf_counter() - start
            with timing_keys(page) as timed:
                for _ in range(5):
                    for key in [*"Wort", *Keys.BACKSPACE * 4, Keys.ENTER, *Keys.DOWN * 6, Keys.PAGE_DOWN]:
                        page.press(key)
                        time.sleep(PAUSE)
                    until(lambda: any(page.all(".page-lines textarea", "value")))
            found = sum(each["lines"] is not None for each in studio.view("page_list"))
            yield f"{waited:.1f} s", found, *timed

    print_table(f"A PDF of {BOOK} pages", ["First guesses", "Pages found meanwhile", *TIMED], rows())


if __name__ == "__main__":
    tables = {table.__name__: table for table in (glyphs, pages, crowd, book)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.studio", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--only", choices=tables, action="append", help="print just this table")
    arguments = parser.parse_args()
    for name in arguments.only or tables:
        with tempfile.TemporaryDirectory() as scratch:
            tables[name](arguments.data, Path(scratch))
