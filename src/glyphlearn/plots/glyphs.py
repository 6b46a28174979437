"""Pictures of what the papers' methods see in one image."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle, Rectangle
from sklearn.utils.validation import check_is_fitted

from glyphlearn.learners import PCNC, ARTMatcher, GNGClassifier, PermutationCode, RadialGrid
from glyphlearn.papers.pcnc import brightness

MARK, SECOND, FAINT = "#d1495b", "#00798c", "#c8c8c8"


def _showing(pixels: Any, ax: Axes | None) -> Axes:
    ax = ax or pyplot.gca()
    ax.imshow(pixels, cmap="gray", vmin=0, vmax=255)
    ax.set_axis_off()
    return ax


def gas(classifier: GNGClassifier, label: Any, drawing: Any = None, ax: Axes | None = None) -> Axes:
    """A label's networks, over the ink of a drawing."""
    check_is_fitted(classifier)
    if label not in classifier.classes_.tolist():
        raise ValueError(f"{label!r} is not one of the classifier's labels")
    ax = ax or pyplot.gca()
    if drawing is not None:
        ax.scatter(*classifier.points([drawing])[0].T, color=FAINT, marker="s")
    for style, number in enumerate(np.flatnonzero(classifier.network_labels_ == label)):
        nodes, edges = classifier.networks_[number]
        ax.add_collection(LineCollection(list(nodes[edges]), colors=f"C{style}", linewidths=1))
        ax.scatter(nodes[:, 0], nodes[:, 1], color=f"C{style}", s=12, zorder=3)
    ax.set(xlim=(-0.05, 1.05), ylim=(1.05, -0.05), aspect="equal")
    ax.set_axis_off()
    return ax


def radial_grid(grid: RadialGrid, image: Any, ax: Axes | None = None) -> Axes:
    """The rings and sectors, over the image."""
    ax, (x, y, radius) = _showing(grid.pixels([image])[0], ax), grid.circles([image])[0]
    sectors, rings = grid.grid_
    for ring in range(1, rings + 1):
        ax.add_patch(Circle((x, y), radius * ring / rings, fill=False, color=MARK, linewidth=0.8))
    for angle in 2 * np.pi * np.arange(sectors) / sectors:
        ax.plot([x, x + radius * np.cos(angle)], [y, y + radius * np.sin(angle)], color=MARK, linewidth=0.8)
    return ax


def points_of_interest(estimator: PCNC | PermutationCode, image: Any, ax: Axes | None = None) -> Axes:
    """The pixels at which descriptors are tried, over the image."""
    pixels = estimator.pixels([image])
    ax = _showing(pixels[0], ax)
    rows, columns = brightness.points_of_interest(pixels, *estimator.encoder_.points)[0].nonzero()
    ax.scatter(columns, rows, color=MARK, s=min(20, 6000 / max(pixels.shape[1:3]) ** 2), linewidths=0)
    return ax


def descriptors(estimator: PCNC | PermutationCode, count: int = 9, ax: Axes | None = None) -> Axes:
    """The windows of the first descriptors: + where a pixel must be bright, and - where it must be dark."""
    check_is_fitted(estimator)
    ax, encoder = ax or pyplot.gca(), estimator.encoder_
    count, side = min(count, len(encoder.masks)), 2 * encoder.radius + 1
    across = int(np.ceil(np.sqrt(count)))
    for number in range(count):
        top, left = np.multiply(divmod(number, across), side + 1)
        places, on = encoder.tests.descriptor(number)
        ax.add_patch(Rectangle((left - 0.5, top - 0.5), side, side, color="#eeeeee", zorder=0))
        for chosen, marker, colour in (on, "+", MARK), (~on, "_", SECOND):
            ax.scatter(left + places[chosen, 1], top + places[chosen, 0], marker=marker, color=colour)
    ax.set(aspect="equal")
    ax.yaxis.set_inverted(True)
    ax.set_axis_off()
    return ax


def matching_ratios(matcher: ARTMatcher, image: Any, ax: Axes | None = None) -> Axes:
    """Each label's best matching ratio, with the least that is accepted. An accepted label is coloured."""
    ax, ratios, match = ax or pyplot.gca(), matcher.matching_ratios([image])[0], matcher.match([image])
    labels = matcher.classes_
    best = [100 * ratios[matcher.template_labels_ == label].max() for label in labels]
    colours = [MARK if match.accepted[0] and label == match.label[0] else FAINT for label in labels]
    ax.bar(range(len(labels)), best, color=colours)
    ax.axhline(100 * matcher.min_ratio, color=SECOND, linewidth=0.8)
    ax.set_xticks(range(len(labels)), map(str, labels), parse_math=False)
    ax.set(ylim=(0, 100), ylabel="Matching ratio (%)")
    return ax
