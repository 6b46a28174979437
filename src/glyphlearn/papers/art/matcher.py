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
from glyphlearn.papers.art.network import ROUNDING, ArtSettings, Categories, complement_coded
from glyphlearn.papers.art.search import Blocks, count_shared, look_alike_order, shared_ink

ART1_CHOICE = 1.0  # L - 1, with the usual L of 2
VIGILANCE = 1.0  # the default, and the paper's: a category takes only a template that lies within it
EIGEN_RANGE = 2.5  # standard deviations of the first principal component that Fuzzy ART's range covers
FIRST_STAGE = 10_000  # the most categories that an image is compared with, which bounds the time for each
LEAF = 8  # patterns to a leaf of the tree through which ART1 searches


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

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks.of(self.bits, self.sizes)

    def compare(self, images: NDArray[np.uint64]) -> Comparison:
        """Compare each packed image with every template."""
        shared = np.empty((len(images), len(self.bits)), np.float32)
        count_shared(images, self.bits, shared)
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
        if two_stage:
            if self.eigen:
                axes, network = self.eigen
                chosen = network.choose(_eigen_inputs(axes, ink.reshape(len(ink), -1)), ArtSettings(1).choice)
            else:
                chosen = self._prototypes.blocks.best(images, FIRST_STAGE)
            starts, stops = self._starts[chosen], self._starts[chosen + 1]
            best = _search(images, self.templates, self._members, starts, stops)
            comparisons = stops - starts + (self.count if self.eigen else min(self.count, FIRST_STAGE))
        else:
            best, comparisons = self.templates.blocks.best(images), np.full(len(ink), len(self.categories))
        shared = np.bitwise_count(images & self.templates.bits[best]).sum(axis=1, dtype=np.int64)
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

    This finds what `Categories.learn` does, but nearly every template becomes a category, so it does not try
    them all. A category takes the place of its first pattern in a tree of look-alikes. Each node has all the
    ink of the categories under it, and is passed over if even that fails the vigilance test.
    """
    places = np.argsort(look_alike_order(patterns, LEAF))
    leaves = 1 << ((len(patterns) - 1) // LEAF).bit_length()
    weights, unions = (np.zeros((rows, patterns.shape[1]), np.uint64) for rows in (LEAF * leaves, 2 * leaves))
    numbers, found, count = np.full(len(weights), -1), np.empty(len(patterns), np.int64), 0
    for span in spans(len(patterns), 256):
        tree = weights, numbers, unions
        count = _learn_bits(patterns[span], places[span], vigilance - ROUNDING, *tree, count, found[span])
    return found


@kernel
def _learn_bits(
    patterns: NDArray,
    places: NDArray,
    vigilance: float,
    weights: NDArray,
    numbers: NDArray,
    unions: NDArray,
    count: int,
    found: NDArray,
) -> int:
    """Node 1 is the root, and node i has the children 2i and 2i + 1. `numbers` is -1 at an empty place."""
    leaves, waiting = len(unions) // 2, np.empty(64, np.int64)
    for n in range(len(patterns)):
        size, best, greatest = shared_ink(patterns, n, patterns, n), places[n], -1.0
        needed = int(np.ceil(vigilance * size))  # pixels of its ink that a resonating category has
        waiting[0], depth = 1, 1
        while depth:
            depth -= 1
            node = waiting[depth]
            if shared_ink(patterns, n, unions, node) < needed:
                continue
            if node < leaves:
                waiting[depth], waiting[depth + 1] = 2 * node, 2 * node + 1
                depth += 2
                continue
            for j in range(LEAF * (node - leaves), LEAF * (node - leaves + 1)):
                shared = shared_ink(patterns, n, weights, j) if numbers[j] >= 0 else -1
                if shared < needed:
                    continue
                own = shared_ink(weights, j, weights, j)
                choice = shared / (ART1_CHOICE + own)
                wins = choice > greatest or (choice == greatest and numbers[j] < numbers[best])
                if wins and (size > 0 or own == 0):  # an empty pattern would wipe a category out
                    best, greatest = j, choice
        if numbers[best] < 0:
            numbers[best], node = count, leaves + best // LEAF
            count += 1
            for word in range(patterns.shape[1]):
                weights[best, word] = patterns[n, word]
            while node:
                for word in range(patterns.shape[1]):
                    unions[node, word] |= patterns[n, word]
                node //= 2
        for word in range(patterns.shape[1]):
            weights[best, word] &= patterns[n, word]
        found[n] = numbers[best]
    return count


def _eigen_inputs(axes: Axes, rows: NDArray) -> NDArray:
    """Complement-code the principal components on the first one's scale so that minor ones stay minor."""
    reach = np.asarray(EIGEN_RANGE * axes.spreads[0])
    return complement_coded(axes.project(rows), -reach, reach)


def _search(
    images: NDArray, templates: Templates, order: NDArray, starts: NDArray, stops: NDArray
) -> NDArray:
    """Return each image's best template within its range of `order`."""

    def part(span: slice) -> NDArray:
        found = np.empty(span.stop - span.start, np.int64)
        _best_in_range(images[span], templates.bits, templates.sizes, order, starts[span], stops[span], found)
        return found

    return np.concatenate(list(parallel_map(part, spans(len(images), 512))))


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
            shared = shared_ink(images, n, templates, j)
            fit = shared * shared / sizes[j]  # but for the image's size, which is the same for all
            if fit > best:
                best, found[n] = fit, j
