"""The pictures of docs/papers, from scikit-learn's digits, rendered fonts and drawn shapes."""

from pathlib import Path

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

from benchmarks.papers import art, data, radial
from glyphlearn import plots
from glyphlearn.images.variations import vary
from glyphlearn.learners import PCNC, ARTMatcher, GNGClassifier, RadialGrid, SOMClassifier


def _figure(mosaic: list[list[str]], size: tuple[float, float]) -> tuple[Figure, dict]:
    figure, axes = pyplot.subplot_mosaic(mosaic, figsize=size, layout="constrained")
    for title, ax in axes.items():
        ax.set_title(title)
    return figure, axes


def permutation() -> Figure:
    figure, axes = _figure([["Points by brightness", "Points by gradient", "Descriptors"]], (9, 3))
    glyph, thread = np.pad(data.exemplars()[-2], 3), data.screw(0, np.random.default_rng(0))
    bright, steep, windows = axes.values()
    plots.points_of_interest(ink := PCNC().fit(glyph[None], [0]), glyph, bright)
    plots.points_of_interest(PCNC.preset("screws").fit(thread[None], [0]), thread, steep)
    plots.descriptors(ink, 9, windows)
    return figure


def radial_codes() -> Figure:
    figure, axes = _figure([["The grid on a variation", "Labels"]], (9, 4.6))
    glyph = vary(data.exemplars()[17:18], 1, np.random.default_rng(3))
    plots.radial_grid(RadialGrid().fit(glyph), glyph[0], axes["The grid on a variation"])
    codes, classes = radial.coded(200, 0)
    som = SOMClassifier((25, 25), labeling="votes", n_steps=280_000, sigma=(12.5, 0.5))
    plots.label_map(som.fit(codes, np.array(list(data.EXEMPLARS))[classes]), axes["Labels"])
    return figure


def maps() -> Figure:
    figure, axes = _figure([["labels", "prototypes", "u"], ["labels", "hits", "plane"]], (11, 5.2))
    rows, digits = load_digits(return_X_y=True)
    som = SOMClassifier((14, 12), topology="hexagonal", sigma=(4, 0.7)).fit(rows, digits)
    plots.label_map(som, axes["labels"])
    plots.prototypes(som, ax=axes["prototypes"])
    plots.u_matrix(som, axes["u"])
    plots.hits(som, rows, axes["hits"])
    plots.component_plane(som, 36, axes["plane"])
    return figure


def gases() -> Figure:
    figure, axes = _figure([list("CGR")], (8, 2.9))
    glyphs = np.pad(
        data.exemplars()[[data.EXEMPLARS.index(letter) for letter in axes]], [(0, 0), (1, 1), (1, 1)]
    )
    drawings = vary(glyphs, 10, np.random.default_rng(0), scales=(1.1, 1.25), degrees=4)
    classifier = GNGClassifier().fit(drawings, np.repeat(list(axes), 10))
    for (letter, ax), drawing in zip(axes.items(), drawings[::10], strict=True):
        plots.gas(classifier, letter, drawing, ax)
    return figure


def matching() -> Figure:
    letters = data.letters()
    images = {
        "A with 10% noise": art.salted(letters[0], 0.1, np.random.default_rng(0)),
        "A diagonal line": art.diagonal(),
    }
    figure, axes = pyplot.subplots(2, 2, figsize=(8, 4.2), width_ratios=[1, 6], layout="constrained")
    matcher = ARTMatcher(median_filter=False).fit(letters, art.LETTERS)
    for (title, image), (left, right) in zip(images.items(), axes, strict=True):
        left.imshow(image, cmap="gray")
        left.set_axis_off()
        plots.matching_ratios(matcher, image, right).set_title(title)
    return figure


def draw(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    makers = {"permutation": permutation, "radial": radial_codes, "som": maps, "gas": gases, "art": matching}
    for name, make in makers.items():
        make().savefig(folder / f"{name}.png", dpi=90)
