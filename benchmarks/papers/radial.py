"""The tables of Ganesh Murthy and Venkatesh (1998), on glyphs that stand in for their 28 patterns."""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from benchmarks.common import Run, print_table
from benchmarks.papers import data
from benchmarks.papers.data import EXEMPLARS, as_image, error
from glyphlearn.images.morphology import clean
from glyphlearn.images.variations import drop_ink, flip_pixels, vary
from glyphlearn.learners import LVQ, MLVQ, TLVQ, RadialGrid, SOMClassifier

NOISES: dict[str, Callable[[NDArray, np.random.Generator], NDArray]] = {
    "NL": lambda ink, rng: ink,
    "10N": lambda ink, rng: drop_ink(ink, 0.1, rng),
    "10NM": lambda ink, rng: clean(drop_ink(ink, 0.1, rng)),
    "20NM": lambda ink, rng: clean(drop_ink(ink, 0.2, rng)),
    "whole frame": lambda ink, rng: clean(flip_pixels(ink, 0.1, rng)),
}
TABLE_3 = {
    "LVQ": "10.0 11.6 11.3  4.0 5.1 4.7  4.1 5.2 5.0  2.6 3.8 3.4",
    "MLVQ": "15.7 18.0 16.8  6.5 8.1 8.5  3.0 4.6 4.4  2.0 3.8 3.1",
    "TLVQ": "12.6 13.1 13.8  4.1 5.0 5.9  2.2 3.3 2.9  1.1 2.0 1.8",
    "MLP": "21.07 28.45 26.21  5.26 10.4 9.0  2.5 6.6 5.6  1.21 4.6 3.87",
}


def coded(
    each: int, seed: int, noise: str = "NL", grid: tuple[int, int] = (12, 5)
) -> tuple[NDArray, NDArray]:
    """The codes of `each` variations of every exemplar, and their classes."""
    exemplars, rng = data.exemplars(), np.random.default_rng(seed)
    coder = RadialGrid(*grid).fit(exemplars)
    inks = (NOISES[noise](vary(one[None], each, rng) > 127, rng) for one in exemplars)
    return np.concatenate([coder.transform(as_image(ink)) for ink in inks]), np.arange(len(exemplars)).repeat(
        each
    )


def _by_pattern(title: str, columns: dict[str, NDArray], published: list[float]) -> None:
    """Each column says which test samples were missed."""
    misses = np.array([wrong.reshape(len(EXEMPLARS), -1).sum(axis=1) for wrong in columns.values()]).T
    rows = [[name, *counts] for name, counts in zip(EXEMPLARS, misses, strict=True)]
    shares = [f"{100 * wrong.mean():.2f}" for wrong in columns.values()]
    print_table(
        title,
        ["Misses", *columns],
        [*rows, ["Total", *misses.sum(axis=0)], ["%", *shares], ["Published %", *published]],
    )


def table_1(run: Run) -> None:
    taught, noises = coded(1000, 0), ("NL", "10NM", "20NM")
    tests = {f"Test {test} {noise}": coded(1000, test, noise) for test in (1, 2, 3) for noise in noises}
    for labeling in "votes", "hits":
        som = SOMClassifier(
            (25, 25), labeling=labeling, n_steps=2_800_000, sigma=(12.5, 0.5), learning_rate=(0.5, 0.001)
        )
        som.fit(*taught)
        columns = {name: som.predict(codes) != classes for name, (codes, classes) in tests.items()}
        published = [2.94, 3.70, 3.70, 3.06, 3.65, 4.07, 3.19, 3.66, 3.88]
        _by_pattern(f"The map, labelled by {labeling} (table 1)", columns, published)


def tables_2_and_3(run: Run) -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    tests = {noise: coded(3000, 1, noise) for noise in ("NL", "10N", "10NM")}
    mlp = MLPClassifier((40,), activation="logistic", learning_rate_init=0.01, max_iter=300, random_state=0)
    learners = {"LVQ": LVQ(), "MLVQ": MLVQ(), "TLVQ": TLVQ(), "MLP": mlp, "GLVQ": LVQ(rule="glvq")}
    rows, sizes = {name: [] for name in learners}, (10, 50, 100, 200)
    for size in sizes:
        taught = coded(size, 0)
        for name, learner in learners.items():
            learner.fit(*taught)
            rows[name] += [f"{error(learner, *test):.2f}" for test in tests.values()]
    columns = {
        f"{noise} {name}": learners[name].predict(codes) != classes
        for noise, (codes, classes) in tests.items()
        for name in ("LVQ", "MLVQ", "TLVQ")
    }
    _by_pattern("200 variations taught (table 2)", columns, [2.6, 2.0, 1.1, 3.8, 3.8, 2.0, 3.4, 3.1, 1.8])
    print(
        f"\nLayers: MLVQ {learners['MLVQ'].n_layers_} (published 5), TLVQ {learners['TLVQ'].n_layers_} (1)."
    )
    flipped = error(learners["TLVQ"], *coded(100, 1, "whole frame"))
    print(f"TLVQ with 10% of the whole frame flipped, and cleaned: {flipped:.0f}%.")
    both = [[name, *ours] for name, ours in rows.items()] + [
        [f"{name}, published", *text.split()] for name, text in TABLE_3.items()
    ]
    header = ["Error (%)", *(f"{size} {noise}" for size in sizes for noise in tests)]
    print_table("By the number of variations taught (table 3)", header, sorted(both))


def grids(run: Run) -> None:
    images, labels, test, truth = data.mnist(run)

    def row(grid: tuple[int, int]) -> list[str]:
        coder = RadialGrid(*grid).fit(images)
        sets = [
            (coded(200, 0, grid=grid), coded(300, 1, grid=grid)),
            ((coder.transform(images), labels), (coder.transform(test), truth)),
        ]
        learners = SOMClassifier((25, 25)), LVQ(), MLVQ(), TLVQ()
        errors = [error(learner.fit(*taught), *tested) for taught, tested in sets for learner in learners]
        return [f"{grid[0]} x {grid[1]}", *(f"{one:.2f}" for one in errors)]

    names = [f"{source} {name}" for source in ("Glyphs", "MNIST") for name in ("SOM", "LVQ", "MLVQ", "TLVQ")]
    print_table(
        "Other grids, and MNIST",
        ["Error (%), sectors x rings", *names],
        map(row, [(8, 3), (12, 5), (16, 8), (24, 6)]),
    )


TABLES = {"radial-som": table_1, "radial-lvq": tables_2_and_3, "radial-grids": grids}
