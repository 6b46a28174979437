"""The tables of Kussul, Baidyk, Wunsch, Makeyev and Martin (2006)."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from numpy.typing import NDArray

from benchmarks.common import Run, print_table, timed
from benchmarks.papers import data
from benchmarks.papers.data import error
from glyphlearn.images.variations import AXES, shifts, warp_affine
from glyphlearn.learners import LIRA, PCNC


def _full_size(estimator: PCNC | LIRA, run: Run) -> list[str]:
    images, labels, test, truth = data.mnist(run)
    type(estimator)(max_iter=1).fit(images[:10], labels[:10]).predict(test[:10])  # loads the kernels
    _, training = timed(estimator.fit, images, labels)
    wrong = error(estimator, test, truth)
    alone = error(estimator.set_params(votes="none"), test, truth)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return [
        f"{wrong:.2f}",
        f"{alone:.2f}",
        f"{training:.0f} s",
        f"{peak:.0f} MB",
    ]


def _on_mnist(title: str, published: list[str], estimators: dict[str, PCNC | LIRA], run: Run) -> None:
    """Each in a process of its own, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        ours = [[name, *pool.submit(_full_size, one, run).result()] for name, one in estimators.items()]
    print_table(
        title,
        ["", "Error (%)", "Without votes", "Training", "Peak memory"],
        [published, *ours],
    )


def pcnc(run: Run) -> None:
    published = ["Published", "", "0.49 (the best run 0.44)", "55 hours", ""]
    _on_mnist("PCNC on MNIST (table I)", published, {"glyphlearn": PCNC.preset("mnist")}, run)


def reading(run: Run) -> None:
    """Reading takes as long after a little training as after all of it."""
    images, labels, test, _ = data.mnist(run)
    fitted = PCNC.preset("mnist", max_iter=1).fit(images[:500], labels[:500])

    def row(votes: str) -> list[str]:
        fitted.set_params(votes=votes).predict(test[:100])
        start = time.process_time()
        seconds = timed(fitted.predict, test)[1], time.process_time() - start
        return [f"votes={votes!r}", *(f"{1000 * one / len(test):.2f}" for one in seconds)]

    rows = [["Published", 235, ""], row("skews"), row("none")]
    print_table("PCNC's reading", ["A digit", "Elapsed (ms)", "Processor time (ms)"], rows)


def lira(run: Run) -> None:
    kinds = {"Grey": LIRA.preset("mnist-grey"), "Binary": LIRA.preset("mnist")}
    _on_mnist("LIRA on MNIST", ["Published", "0.55 to 0.61", "", "", ""], kinds, run)


def variants(run: Run) -> None:
    images, labels, test, truth = data.mnist(run)
    small = {"n_descriptors": 3200, "n_bits": 128_000, "distortions": "none", "votes": "none"}
    changes = {
        "As the preset": {},
        "The paper's descriptors: 256 levels, no shared pixels": {"n_levels": 256, "n_shared": None},
        "No skipping of settled samples": {"skip_settled": False},
        "The paper's stop at 1% of training errors": {"tol": 0.01},
        "No binding": {"binding": 0},
    } | {f"Window {side}x{side}": {"window": side} for side in (7, 9, 13)}

    def row(name: str) -> list[str]:
        fits = (PCNC.preset("mnist", **small, **changes[name], random_state=seed) for seed in range(3))
        errors = [error(one.fit(images[:10_000], labels[:10_000]), test, truth) for one in fits]
        return [name, f"{np.mean(errors):.2f}", ", ".join(f"{one:.2f}" for one in errors)]

    title = "PCNC at a quarter of the size, on 10,000 digits without distortions"
    print_table(title, ["", "Error (%)", "Each seed"], map(row, changes))


def lira_windows(run: Run) -> None:
    images, labels, test, truth = data.mnist(run)

    def row(name: str, own: bool) -> list[str]:
        fits = (LIRA(own_windows=own, distortions="none", random_state=seed) for seed in range(3))
        errors = [error(one.fit(images[:3000], labels[:3000]), test, truth) for one in fits]
        return [name, f"{np.mean(errors):.2f}", ", ".join(f"{one:.2f}" for one in errors)]

    rows = row("A window for each 512 neurons", False), row("A window for each neuron", True)
    print_table("LIRA on 3,000 digits without distortions", ["", "Error (%)", "Each seed"], rows)


def shifted(run: Run) -> None:
    images, labels, test, truth = data.mnist(run)
    everyone, distances = np.arange(len(test)), range(6)
    tests = [warp_affine(test, everyone, shifts(*distance * AXES)[everyone % 4]) for distance in distances]
    rows = {
        "LIRA": (LIRA.preset("mnist-grey", distortions="none", votes="none"), "1 pixel"),
        "PCNC": (PCNC.preset("mnist", distortions="none", votes="none"), "4 pixels"),
        "PCNC, correlation distance 16": (
            PCNC.preset("mnist", distortions="none", votes="none", correlation_distance=16),
            "",
        ),
    }

    def row(name: str) -> list[str]:
        fitted = rows[name][0].fit(images, labels)
        return [name, *(f"{error(fitted, one, truth):.2f}" for one in tests), rows[name][1]]

    header = ["Error (%) at a shift of", *map(str, distances), "Published: within 5% up to"]
    print_table("Shifted test digits (tables V and VI)", header, map(row, rows))


def _split_error(
    estimator: PCNC, images: NDArray, labels: NDArray, places: NDArray, taught: int, run: Run
) -> float:
    """`places` orders the images of each class."""
    tested = np.intersect1d(np.flatnonzero(places >= taught), run.tested(np.arange(len(images))))
    return error(
        estimator.fit(images[places < taught], labels[places < taught]), images[tested], labels[tested]
    )


def _random_places(classes: int, each: int, seed: int) -> NDArray:
    return np.random.default_rng(seed).random((classes, each)).argsort(axis=1).ravel()


def orl(run: Run) -> None:
    faces = data.folder(run.data / "orl")
    errors = np.array(
        [
            [
                _split_error(
                    PCNC.preset("orl", random_state=seed), *faces, _random_places(40, 10, seed), taught, run
                )
                for taught in range(1, 6)
            ]
            for seed in range(10)
        ]
    )
    first = _split_error(PCNC.preset("orl"), *faces, np.arange(400) % 10, 5, run)
    rows = [
        ["Published", 16.1, 7.09, 2.15, 1.4, 0.1],
        ["The paper's comparator", 17.6, 8.8, 4.8, 2.8, 1.2],
        ["glyphlearn, mean of ten splits", *(f"{one:.2f}" for one in errors.mean(axis=0))],
        ["Its best and worst split", *(f"{one.min():.1f} to {one.max():.1f}" for one in errors.T)],
        ["Taught the first five", "", "", "", "", f"{first:.2f}"],
    ]
    print_table("ORL faces (tables II and III)", ["Error (%) with so many images a person", *"12345"], rows)


def screws(run: Run) -> None:
    rng = np.random.default_rng(0)
    labels = np.arange(4).repeat(10)
    images = np.array([data.screw(data.CUTTER_OFFSETS[label], rng) for label in labels])
    parts = [data.folder(run.data / "glyphs/parts" / name) for name in ("train", "test")]

    def row(threshold: int) -> list[str]:
        runs = [PCNC.preset("screws", threshold=threshold, random_state=seed) for seed in range(4)]
        threads = [
            _split_error(one, images, labels, _random_places(4, 10, seed), 5, run)
            for seed, one in enumerate(runs)
        ]
        loose = [error(one.fit(*parts[0]), *map(run.tested, parts[1])) for one in runs]
        return [str(threshold), f"{100 - np.mean(threads):.1f}", f"{100 - np.mean(loose):.1f}"]

    header = ["Right (%) at a gradient threshold of", "Drawn threads (published, on photos: 92.5)", "parts"]
    print_table("Screws (table IV)", header, map(row, (15, 20, 30)))


TABLES = {
    "pcnc": pcnc,
    "reading": reading,
    "lira": lira,
    "variants": variants,
    "lira-windows": lira_windows,
    "shifts": shifted,
    "orl": orl,
    "screws": screws,
}
