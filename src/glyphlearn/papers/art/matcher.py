"""Juneja and Gill's recogniser: ART sorts the templates into classes, and an image is compared only with
the members of the classes that suit it best.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.eigenvectors import Axes, principal_axes
from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn._compute.vectors import ones
from glyphlearn.papers.art.network import ROUNDING, ArtSettings, Categories, complement_coded

ART1_CHOICE = 1.0  # L - 1, with the usual L of 2
VIGILANCE = 1.0  # the default, and the paper's: a category takes only a template that lies within it
EIGEN_RANGE = 2.5  # standard deviations of the first principal component that Fuzzy ART's range covers


def pack(ink: NDArray) -> NDArray[np.uint64]:
    """Pack binary images into (n, words) rows of bits."""
    rows = np.packbits(ink.reshape(len(ink), -1), axis=1)
    return np.ascontiguousarray(np.pad(rows, [(0, 0), (0, -rows.shape[1] % 8)])).view(np.uint64)


def _sizes(bits: NDArray) -> NDArray:
    return np.maximum(np.bitwise_count(bits).sum(axis=1, dtype=np.int64), 1)


class Comparison(NamedTuple):
    """The paper's two measures, each (images, templates)."""

    ratio: NDArray  # the paper's matching ratio, equation 1: the share of the template's ink that is there
    coverage: NDArray  # equation 2: the share of the image's ink that the template explains

    @property
    def fit(self) -> NDArray:
        """The product of the two, which ranks templates. By the ratio alone an E is as good an F as an E."""
        return self.ratio * self.coverage


class Match(NamedTuple):
    """Each image's best template, how it compares, and how many comparisons it took to find."""

    template: NDArray
    ratio: NDArray
    coverage: NDArray
    comparisons: NDArray


class Templates:
    """Packed binary images, and how much ink each has."""

    def __init__(self, bits: NDArray[np.uint64]) -> None:
        self.bits, self.sizes = bits, _sizes(bits)

    def compare(self, images: NDArray[np.uint64]) -> Comparison:
        """Compare each packed image with every template."""
        shared = np.empty((len(images), len(self.bits)), np.float32)
        _count_shared(images, self.bits, shared)
        return Comparison(
            shared / self.sizes.astype(np.float32), shared / _sizes(images).astype(np.float32)[:, None]
        )


@dataclass(frozen=True)
class Matcher:
    """The two-stage recogniser. `categories` has the ART category of each template.

    They are those of ART1 over the pixels or, given `eigen`, of Fuzzy ART over principal components.
    """

    templates: Templates
    categories: NDArray[np.int64]
    eigen: tuple[Axes, Categories] | None = None

    @classmethod
    def fit(cls, ink: NDArray[np.bool_], vigilance: float = VIGILANCE, components: int | None = None) -> Self:
        """Sort (n, height, width) binary templates into categories, in one pass of the ART network."""
        templates, rows = Templates(pack(ink)), ink.reshape(len(ink), -1)
        if not components:
            return cls(templates, art1_categories(templates.bits, vigilance))
        axes = principal_axes(rows, components)
        inputs = _eigen_inputs(axes, rows)
        network = Categories(inputs.shape[1])
        return cls(templates, network.learn(inputs, ArtSettings(vigilance)), (axes, network))

    @property
    def count(self) -> int:
        return len(self._starts) - 1

    @cached_property
    def _members(self) -> NDArray[np.int64]:
        """Category j has the templates `_members[_starts[j]:_starts[j + 1]]`."""
        return np.argsort(self.categories, kind="stable")

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        return np.r_[0, np.bincount(self.categories).cumsum()]

    @cached_property
    def _prototypes(self) -> Templates:
        """ART1's weights. Under fast learning they are the ink that all of a category's members share."""
        return Templates(np.bitwise_and.reduceat(self.templates.bits[self._members], self._starts[:-1]))

    def match(self, ink: NDArray[np.bool_], two_stage: bool = True) -> Match:
        """Find each image's best template in its best category or, unless `two_stage`, among all."""
        images = pack(ink)
        starts, stops = np.zeros(len(ink), np.int64), np.full(len(ink), len(self.categories))
        if two_stage:
            if self.eigen:
                axes, network = self.eigen
                chosen = network.choose(_eigen_inputs(axes, ink.reshape(len(ink), -1)), ArtSettings(1).choice)
            else:
                every = np.arange(self.count), starts, np.full(len(ink), self.count)
                chosen = _search(images, self._prototypes, *every)[0]
            starts, stops = self._starts[chosen], self._starts[chosen + 1]
        best, shared = _search(images, self.templates, self._members, starts, stops)
        comparisons = stops - starts + self.count * two_stage
        return Match(best, shared / self.templates.sizes[best], shared / _sizes(images), comparisons)

    def scores(self, ink: NDArray[np.bool_]) -> NDArray[np.float32]:
        """Return (n, templates) scores from 0 to 1, whose greatest is what `match` finds with ART1.

        A category's best member scores the category's fit, and its other members less in proportion.
        """
        images = pack(ink)
        fit = self.templates.compare(images).fit
        best = np.maximum.reduceat(fit[:, self._members], self._starts[:-1], axis=1)
        return fit * (self._prototypes.compare(images).fit / np.maximum(best, 1e-9))[:, self.categories]


def art1_categories(patterns: NDArray[np.uint64], vigilance: float) -> NDArray[np.int64]:
    """Present packed patterns to ART1 once, and return their categories.

    This is the search of `Categories.learn` on bits, which takes 64 pixels at a time and leaves a category as
    soon as it fails the vigilance test. It matters because nearly every template becomes a category.
    """
    weights, found, count = np.empty_like(patterns), np.empty(len(patterns), np.int64), 0
    for span in spans(len(patterns), 256):
        count = _learn_bits(patterns[span], vigilance - ROUNDING, weights, count, found[span])
    return found


@kernel
def _learn_bits(patterns: NDArray, vigilance: float, weights: NDArray, count: int, found: NDArray) -> int:
    for n in range(len(patterns)):
        size, best, greatest = _shared(patterns, n, patterns, n), count, -1.0
        allowed = size - int(np.ceil(vigilance * size))  # pixels of ink that a resonating category may lack
        for j in range(count):
            lacking = 0
            for word in range(patterns.shape[1]):
                lacking += ones(patterns[n, word] & ~weights[j, word])
                if lacking > allowed:
                    break
            if lacking <= allowed:
                own = _shared(weights, j, weights, j)
                choice = (size - lacking) / (ART1_CHOICE + own)
                if choice > greatest and (size > 0 or own == 0):  # an empty pattern would wipe a category out
                    best, greatest = j, choice
        for word in range(patterns.shape[1]):
            weights[best, word] = patterns[n, word] & (
                weights[best, word] if best < count else patterns[n, word]
            )
        found[n] = best
        count += best == count
    return count


def _eigen_inputs(axes: Axes, rows: NDArray) -> NDArray:
    """Complement-code the principal components on the first one's scale so that minor ones stay minor."""
    reach = np.asarray(EIGEN_RANGE * axes.spreads[0])
    return complement_coded(axes.project(rows), -reach, reach)


def _search(
    images: NDArray, templates: Templates, order: NDArray, starts: NDArray, stops: NDArray
) -> NDArray:
    """Return (2, n): each image's best template within its range of `order`, and the ink that they share."""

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
