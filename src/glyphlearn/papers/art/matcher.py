"""Juneja and Gill's recogniser: ART sorts the templates into classes, and an image is compared only with
the members of the classes that suit it best.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.eigenvectors import Axes, principal_axes
from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn._compute.vectors import ones
from glyphlearn.papers.art.network import Categories, Resonance, complement_coded

ART1_CHOICE = 1.0  # L - 1, with the usual L of 2


def pack(ink: NDArray) -> NDArray[np.uint64]:
    """Each image as a row of words."""
    rows = np.packbits(ink.reshape(len(ink), -1), axis=1)
    return np.ascontiguousarray(np.pad(rows, [(0, 0), (0, -rows.shape[1] % 8)])).view(np.uint64)


def _sizes(bits: NDArray) -> NDArray:
    return np.maximum(np.bitwise_count(bits).sum(axis=1, dtype=np.int64), 1)


class Comparison(NamedTuple):
    """Images against templates."""

    ratio: NDArray  # the paper's matching ratio, equation 1: the share of the template's ink that is there
    coverage: NDArray  # equation 2: the share of the image's ink that the template explains

    @property
    def fit(self) -> NDArray:
        """What ranks templates. By the ratio alone an E is as good an F as an E."""
        return self.ratio * self.coverage


class Match(NamedTuple):
    """Each image's best template, how it compares, and how many comparisons it took to find."""

    template: NDArray
    ratio: NDArray
    coverage: NDArray
    comparisons: NDArray


class Templates:
    """Packed images."""

    def __init__(self, bits: NDArray[np.uint64]) -> None:
        self.bits, self.sizes = bits, _sizes(bits)

    def compare(self, images: NDArray[np.uint64]) -> Comparison:
        """Each packed image with every template."""
        shared = np.empty((len(images), len(self.bits)), np.float32)
        _count_shared(images, self.bits, shared)
        return Comparison(
            shared / self.sizes.astype(np.float32), shared / _sizes(images).astype(np.float32)[:, None]
        )


@dataclass(frozen=True)
class Matcher:
    """Class j has the templates `members[starts[j]:starts[j + 1]]`.

    The classes are ART1's over the pixels or, with `axes`, Fuzzy ART's over eigenvector features.
    """

    templates: Templates
    members: NDArray[np.int64]
    starts: NDArray[np.int64]
    categories: Categories
    axes: Axes | None

    @classmethod
    def fit(cls, ink: NDArray[np.bool_], vigilance: float, components: int | None = None) -> Self:
        rows = ink.reshape(len(ink), -1)
        axes = principal_axes(rows, components) if components else None
        inputs = _eigen_inputs(axes, rows) if axes else rows
        categories = Categories(inputs.shape[1])
        found = categories.learn(inputs, Resonance(vigilance) if axes else Resonance(vigilance, ART1_CHOICE))
        starts = np.r_[0, np.bincount(found).cumsum()]
        return cls(Templates(pack(ink)), np.argsort(found, kind="stable"), starts, categories, axes)

    def match(self, ink: NDArray[np.bool_], two_stage: bool = True) -> Match:
        """Search the best class or, unless `two_stage`, all the templates."""
        images, count = pack(ink), len(self.starts) - 1
        starts, stops = np.zeros(len(ink), np.int64), np.full(len(ink), len(self.members))
        if two_stage:
            if self.axes:
                inputs = _eigen_inputs(self.axes, ink.reshape(len(ink), -1))
                chosen = self.categories.choose(inputs, Resonance(1).choice)
            else:
                prototypes = Templates(pack(self.categories.weights > 0))
                chosen = _search(images, prototypes, np.arange(count), starts, np.full(len(ink), count))[0]
            starts, stops = self.starts[chosen], self.starts[chosen + 1]
        best, shared = _search(images, self.templates, self.members, starts, stops)
        comparisons = stops - starts + count * two_stage
        return Match(best, shared / self.templates.sizes[best], shared / _sizes(images), comparisons)


def _eigen_inputs(axes: Axes, rows: NDArray) -> NDArray:
    """All on the first axis's scale, so that the minor ones stay minor."""
    reach = np.asarray(2.5 * axes.spreads[0])
    return complement_coded(axes.project(rows), -reach, reach)


def _search(
    images: NDArray, templates: Templates, order: NDArray, starts: NDArray, stops: NDArray
) -> NDArray:
    """For each image, the template of best fit in its range of `order`, and the ink that they share."""

    def part(span: slice) -> NDArray:
        found = np.empty((2, span.stop - span.start), np.int64)
        _best_in_range(images[span], templates.bits, templates.sizes, order, starts[span], stops[span], found)
        return found

    return np.hstack(list(parallel_map(part, spans(len(images), 512))))


@kernel
def _shared(images: NDArray, n: int, templates: NDArray, j: int) -> int:
    shared = 0
    for word in range(images.shape[1]):
        shared += ones(images[n, word] & templates[j, word])
    return shared


@kernel
def _count_shared(images: NDArray, templates: NDArray, out: NDArray) -> None:
    for n in range(len(images)):
        for j in range(len(templates)):
            out[n, j] = _shared(images, n, templates, j)


@kernel
def _best_in_range(
    images: NDArray,
    templates: NDArray,
    sizes: NDArray,
    order: NDArray,
    starts: NDArray,
    stops: NDArray,
    found: NDArray,
) -> None:
    for n in range(len(images)):
        best = -1.0
        for j in order[starts[n] : stops[n]]:
            shared = _shared(images, n, templates, j)
            fit = shared * shared / sizes[j]  # but for the image's size, which is the same for all
            if fit > best:
                best, found[0, n], found[1, n] = fit, j, shared
