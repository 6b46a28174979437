"""Clary's comparison of the gas with the map, and the next steps, on the capitals of pen-letters."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.common import Run, print_table, timed
from benchmarks.papers import data
from benchmarks.papers.data import as_image, error
from glyphlearn.images.variations import flip_pixels
from glyphlearn.learners import GNGClassifier, SOMClassifier

DRAWS, SIDE = 20, 40
ANGLES = 0, 10, 20, 30, 45, 90
PUBLISHED = {2: "100, 100; about 6 s each", 9: "91.7, 81.6; 7 s, 81 s"}


def _capitals(run: Run, part: str, centred: bool) -> tuple[NDArray, NDArray]:
    """Binary and light on black: centred at one size, as the paper's were drawn, or where they lie."""
    images, labels = data.folder(run.data / "glyphs/pen-letters" / part)
    kept = np.flatnonzero(np.char.startswith(labels, "upper_"))
    kept = run.tested(kept) if part == "test" else kept
    inks = [Image.fromarray(as_image(image < 128)) for image in images[kept]]
    small = [data.centred(ink, SIDE, SIDE - 4) if centred else np.array(ink.reduce(3)) for ink in inks]
    return as_image(np.array(small) > 63), labels[kept]


def _som(labels: int, labeling: str, seed: int = 0):
    """Nine units for a label, on whole images. Clary labels them by "distance"."""
    side = int(np.ceil(3 * np.sqrt(labels)))
    som = SOMClassifier((side, side), labeling=labeling, n_steps=50 * side * side, random_state=seed)
    return make_pipeline(FunctionTransformer(lambda images: images.reshape(len(images), -1) / 255), som)


def _interval(values: NDArray) -> str:
    return f"{np.mean(values):.1f} ± {stats.t.ppf(0.975, len(values) - 1) * stats.sem(values):.1f}"


def curves(run: Run) -> None:
    (images, labels), (test, truth) = (_capitals(run, part, centred=True) for part in ("train", "test"))

    def trial(count: int, seed: int) -> list[tuple[float, float]]:
        letters = np.random.default_rng(seed).permutation(np.unique(labels))[:count]
        taught, tested = np.isin(labels, letters), np.isin(truth, letters)
        learners = GNGClassifier(random_state=seed), _som(count, "distance", seed), _som(count, "hits", seed)
        fits = (timed(one.fit, images[taught], labels[taught]) for one in learners)
        return [(100 - error(one, test[tested], truth[tested]), 1000 * seconds) for one, seconds in fits]

    def row(count: int) -> list[str]:
        right, times = np.array([trial(count, seed) for seed in range(DRAWS)]).T
        medians = (f"{one:.0f}" for one in np.median(times[:2], axis=1))
        return [str(count), *map(_interval, right), *medians, PUBLISHED.get(count, "")]

    header = [
        "Letters",
        "Gas right (%)",
        "Map right (%)",
        "Map by hits (%)",
        "Gas (ms)",
        "Map (ms)",
        "Published: gas, map",
    ]
    print_table(
        "Accuracy with 95% intervals, and training time (figures 4 and 5)", header, map(row, range(2, 10))
    )


def _learners() -> dict:
    return {
        "Map": _som(26, "distance"),
        "Map, labelled by hits": _som(26, "hits"),
        "Gas": GNGClassifier(),
        "Gas, two-way distance": GNGClassifier(two_way=True),
        "Gas, two-way, three styles": GNGClassifier(two_way=True, n_styles=3, novelty=1.2),
        "Gas, two-way, affine": GNGClassifier(two_way=True, affine=True),
        "Gas, all three": GNGClassifier(two_way=True, n_styles=3, novelty=1.2, affine=True),
    }


def next_steps(run: Run) -> None:
    centred, loose = ([_capitals(run, part, way) for part in ("train", "test")] for way in (True, False))
    (test, truth), rng = centred[1], np.random.default_rng(0)
    noisy = [as_image(flip_pixels(test > 0, share, rng)) for share in (0.01, 0.05, 0.1)]
    learners = _learners()

    def row(name: str) -> list[str]:
        errors = [error(learners[name].fit(*loose[0]), *loose[1])]
        learners[name].fit(*centred[0])
        errors += [error(learners[name], images, truth) for images in (test, *noisy)]
        return [name, *(f"{100 - one:.1f}" for one in errors)]

    header = ["Right (%)", "As drawn", "Centred", "1% noise", "5% noise", "10% noise"]
    print_table("The paper's next steps, on all 26 capitals", header, map(row, learners))


def _turned(images: NDArray, degrees: int) -> NDArray:
    """Turn the drawings about the centre, left and right by turns, and centre them at one size again."""
    turned = (
        Image.fromarray(image).rotate(degrees * (-1) ** n, Image.Resampling.BILINEAR, expand=True)
        for n, image in enumerate(images)
    )
    return as_image(np.array([data.centred(image, SIDE, SIDE - 4) for image in turned]) > 127)


def turned(run: Run) -> None:
    taught, (test, truth) = (_capitals(run, part, centred=True) for part in ("train", "test"))
    tests, learners = [_turned(test, degrees) for degrees in ANGLES], _learners()

    def row(name: str) -> list[str]:
        fitted = learners[name].fit(*taught)
        return [name, *(f"{100 - error(fitted, images, truth):.1f}" for images in tests)]

    header = ["Right (%) when turned by", *(f"{degrees}°" for degrees in ANGLES)]
    print_table("Turned letters, on all 26 capitals", header, map(row, learners))


TABLES = {"gas": curves, "gas-next": next_steps, "gas-turned": turned}
