"""Pictures of a self-organising map. Each takes a `SOM` or a `SOMClassifier`."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from glyphlearn.learners import SOM, SOMClassifier
from glyphlearn.papers.base.images import flat_shape


def _map(estimator: SOM | SOMClassifier) -> SOM:
    check_is_fitted(estimator)
    return estimator.som_ if isinstance(estimator, SOMClassifier) else estimator


def _framed(som: SOM, ax: Axes | None, title: str) -> Axes:
    ax, (right, bottom) = ax or pyplot.gca(), som.positions_.max(axis=0) + 0.6
    ax.set(xlim=(-0.6, right), ylim=(bottom, -0.6), aspect="equal", title=title)
    ax.set_axis_off()
    return ax


def _cells(som: SOM, values: NDArray, ax: Axes, **style: Any) -> PolyCollection:
    sides, radius, first = (6, 3**-0.5, 1 / 12) if som.lattice_.hexagonal else (4, 2**-0.5, 1 / 8)
    angles = 2 * np.pi * (first + np.arange(sides) / sides)
    outlines = som.positions_[:, None] + radius * np.column_stack([np.cos(angles), np.sin(angles)])
    cells = PolyCollection(list(outlines), array=values.ravel(), edgecolors="white", linewidths=0.3, **style)
    ax.add_collection(cells)
    return cells


def _shaded(som: SOM, values: NDArray, ax: Axes | None, title: str, colours: str) -> Axes:
    ax = _framed(som, ax, title)
    ax.figure.colorbar(_cells(som, values, ax, cmap=colours), ax=ax, shrink=0.7)
    return ax


def label_map(classifier: SOMClassifier, ax: Axes | None = None) -> Axes:
    """Each unit's label."""
    som = _map(classifier)
    ax, labels = _framed(som, ax, "Labels"), classifier.unit_labels_.ravel()
    _cells(som, np.searchsorted(classifier.classes_, labels), ax, cmap="turbo", alpha=0.45)
    for (x, y), label in zip(som.positions_, labels, strict=True):
        size = min(10, 170 / max(som.lattice_.shape))
        ax.text(x, y, str(label), ha="center", va="center", size=size, parse_math=False)
    return ax


def u_matrix(estimator: SOM | SOMClassifier, ax: Axes | None = None) -> Axes:
    """Each unit's mean distance to its neighbours: dark ridges part the clusters."""
    return _shaded(_map(estimator), _map(estimator).u_matrix(), ax, "U-matrix", "bone_r")


def hits(estimator: SOM | SOMClassifier, X: Any, ax: Axes | None = None) -> Axes:
    """How many of the samples each unit wins."""
    return _shaded(_map(estimator), _map(estimator).hits(X), ax, "Hits", "Blues")


def component_plane(estimator: SOM | SOMClassifier, feature: int, ax: Axes | None = None) -> Axes:
    """One feature's value in each unit."""
    som = _map(estimator)
    return _shaded(som, som.cluster_centers_[:, feature], ax, f"Feature {feature}", "viridis")


def prototypes(
    estimator: SOM | SOMClassifier, image_shape: tuple[int, int] | None = None, ax: Axes | None = None
) -> Axes:
    """Each unit as an image, by default a square one."""
    som = _map(estimator)
    units = som.cluster_centers_
    images, ax = units.reshape(-1, *flat_shape(units.shape[1], image_shape)), _framed(som, ax, "Prototypes")
    for (x, y), image in zip(som.positions_, images, strict=True):
        box = x - 0.42, x + 0.42, y + 0.42, y - 0.42
        ax.imshow(image, cmap="gray_r", extent=box, vmin=units.min(), vmax=units.max())
    return ax
