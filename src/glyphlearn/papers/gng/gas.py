"""Fritzke's growing neural gas (1995), with his utility criterion (1997) as an option."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.papers.prototypes import FAR, least, measure, pull, turns

MAX_NODES = 40  # the default: enough to trace the strokes of a letter
NO_EDGE = -1
ERROR, UTILITY = range(2)


class GasSettings(NamedTuple):
    """Fritzke's parameters, with his letters. The defaults are Ferrer's (2014), after Holmstrom (2002)."""

    winner_rate: float = 0.05  # eps_b
    neighbour_rate: float = 0.0006  # eps_n
    max_age: int = 100  # a_max
    interval: int = 200  # lambda
    split_decay: float = 0.5  # alpha
    decay: float = 0.9995  # d
    utility: float = 0.0  # k; 0 keeps nodes however useless


class Gas:
    """A gas of up to `most` nodes, of which the first `count` exist, with edge ages, errors and utilities."""

    def __init__(self, first_two: NDArray, most: int) -> None:
        self._nodes = np.zeros((most, first_two.shape[1]), np.float32)
        self._nodes[:2] = first_two
        self._ages = np.full((most, most), NO_EDGE, np.int32)
        self._sums = np.zeros((2, most))
        self.count, self.steps = 2, 0

    @property
    def nodes(self) -> NDArray[np.float32]:
        return self._nodes[: self.count].copy()

    @property
    def edges(self) -> NDArray[np.int64]:
        """Pairs of nodes, the lower first."""
        return np.argwhere(np.triu(self._ages != NO_EDGE))

    def learn(self, samples: NDArray, order: NDArray, growth: GasSettings) -> None:
        """Make one step of Fritzke's algorithm for each sample index in `order`."""
        # Copies, as an unpickled gas may be read-only.
        state = self._nodes, self._ages, self._sums = self._nodes.copy(), self._ages.copy(), self._sums.copy()
        for span in turns(len(order), self._nodes.size):
            self.count = _grow(*state, self.count, self.steps, samples, order[span], growth)
            self.steps += span.stop - span.start


@kernel
def _grow(
    nodes: NDArray,
    ages: NDArray,
    sums: NDArray,
    count: int,
    step: int,
    samples: NDArray,
    order: NDArray,
    growth: GasSettings,
) -> int:
    """Run the steps, and return the new number of nodes.

    A step adds to the winner's error, moves it and its neighbours, ages its edges, and joins it to the
    runner-up. Every lambda steps a node is inserted. Then all errors decay.
    """
    distances = np.empty(len(nodes), np.float32)
    for n in order:
        measure(samples[n], nodes[:count], distances)
        first = least(distances[:count])
        error, distances[first] = distances[first], FAR
        second = least(distances[:count])
        sums[ERROR, first] += error
        sums[UTILITY, first] += distances[second] - error
        pull(nodes, first, samples[n], growth.winner_rate)
        expired = False
        for other in range(count):
            if ages[first, other] != NO_EDGE:
                pull(nodes, other, samples[n], growth.neighbour_rate)
                old = ages[first, other] >= growth.max_age
                ages[first, other] = ages[other, first] = NO_EDGE if old else ages[first, other] + 1
                expired |= old
        ages[first, second] = ages[second, first] = 0
        if expired:
            count = _drop_isolated(nodes, ages, sums, count)
        step += 1
        if step % growth.interval == 0:
            useless = int(sums[UTILITY, :count].argmin())
            if growth.utility and count > 2 and sums[ERROR].max() > growth.utility * sums[UTILITY, useless]:
                count = _drop_isolated(nodes, ages, sums, _drop(nodes, ages, sums, count, useless))
            if count < len(nodes):
                count = _insert(nodes, ages, sums, count, growth.split_decay)
        for i in range(count):
            sums[ERROR, i] *= growth.decay
            sums[UTILITY, i] *= growth.decay
    return count


@kernel
def _insert(nodes: NDArray, ages: NDArray, sums: NDArray, new: int, split_decay: float) -> int:
    """Insert a node halfway between the node of greatest error and its neighbour of greatest error."""
    worst, mate = sums[ERROR, :new].argmax(), -1
    for other in range(new):
        if ages[worst, other] != NO_EDGE and (mate < 0 or sums[ERROR, other] > sums[ERROR, mate]):
            mate = other
    if mate < 0:
        return new
    for f in range(nodes.shape[1]):
        nodes[new, f] = (nodes[worst, f] + nodes[mate, f]) / 2
    ages[worst, mate] = ages[mate, worst] = NO_EDGE
    ages[new, worst] = ages[worst, new] = ages[new, mate] = ages[mate, new] = 0
    sums[ERROR, worst] *= split_decay
    sums[ERROR, mate] *= split_decay
    sums[ERROR, new], sums[UTILITY, new] = (
        sums[ERROR, worst],
        (sums[UTILITY, worst] + sums[UTILITY, mate]) / 2,
    )
    return new + 1


@kernel
def _drop_isolated(nodes: NDArray, ages: NDArray, sums: NDArray, count: int) -> int:
    """Remove the nodes that have no edge, and return the new count."""
    for node in range(count - 1, -1, -1):
        if count > 2 and ages[node].max() == NO_EDGE:
            count = _drop(nodes, ages, sums, count, node)
    return count


@kernel
def _drop(nodes: NDArray, ages: NDArray, sums: NDArray, count: int, node: int) -> int:
    """Remove a node by moving the last one into its place, and return the new count."""
    last = count - 1
    for f in range(nodes.shape[1]):
        nodes[node, f] = nodes[last, f]
    for other in range(count):
        ages[node, other] = ages[other, node] = NO_EDGE if other == node else ages[last, other]
    for other in range(count):
        ages[last, other] = ages[other, last] = NO_EDGE
    for kind in range(2):
        sums[kind, node], sums[kind, last] = sums[kind, last], 0
    return last
