"""Clary's classifier: a growing neural gas over the ink of each label's drawings, with her next steps."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn.papers.gng.gas import Gas, Growth
from glyphlearn.papers.prototypes import FAR, least_by_class, measure

MOST_POINTS = 400  # of a drawing, evenly picked: ten for each node of a usual network
LONGEST_VISIT = 100  # steps on one drawing before the next, or a network would hold only the last


class Network(NamedTuple):
    nodes: NDArray[np.float32]  # (nodes, 2): x and y
    edges: NDArray[np.int64]


class Plan(NamedTuple):
    """How to model a label."""

    nodes: int = 40
    steps: int = 20_000
    styles: int = 1  # the most networks for a label
    novelty: float = 1.5  # a drawing starts a style if it fits this many times worse than the label's median


def ink_points(ink: NDArray[np.bool_], affine: bool) -> NDArray[np.float32]:
    """The x and y of a drawing's ink, with the image's longer side as 1. A blank is a dot in the middle.

    With `affine` they are moved, sheared upright and scaled instead, so that any such change of the drawing
    gives the same points. The narrower way is only partly stretched, so that an I does not become a block.
    """
    points = (np.argwhere(ink)[:, ::-1] + 0.5) / max(ink.shape)
    if not len(points):
        points = np.array([ink.shape[::-1]]) / (2 * max(ink.shape))
    if affine:
        points -= points.mean(axis=0)
        x, y = points.T
        pixel = 0.3 / max(ink.shape) ** 2
        x -= y * np.clip((x * y).mean() / (y.var() + pixel), -1, 1)
        variances = points.var(axis=0) + pixel
        points = 0.5 + points / (4 * np.sqrt(np.maximum(variances, variances.max() / 4)))
    count = min(len(points), MOST_POINTS)
    return points[np.arange(count) * len(points) // count].astype(np.float32, order="C")


@dataclass(frozen=True)
class Drawings:
    """`labels` has each network's class.

    A drawing's distance to a network is the mean squared distance from its ink to the nearest node. If
    `two_way`, that from the nodes to the nearest ink is added, so that an F does not fit an E.
    """

    networks: list[Network]
    labels: NDArray[np.int64]
    two_way: bool

    @classmethod
    def fit(
        cls, drawings: list[NDArray], classes: NDArray, plan: Plan, two_way: bool, rng: np.random.Generator
    ) -> Self:
        """`drawings` are as `ink_points` gives them."""

        def model(job: tuple[int, np.random.Generator]) -> list[Network]:
            return _styles([drawings[n] for n in np.flatnonzero(classes == job[0])], plan, two_way, job[1])

        models = list(parallel_map(model, enumerate(rng.spawn(int(classes.max()) + 1))))
        labels = np.arange(len(models)).repeat([len(styles) for styles in models])
        return cls([network for styles in models for network in styles], labels, two_way)

    def distances(self, drawings: list[NDArray]) -> NDArray:
        """From each drawing to each class."""
        misfits = _misfits(drawings, self.networks, self.two_way)
        return least_by_class(misfits, self.labels, int(self.labels.max()) + 1)


def _network(drawings: list[NDArray], plan: Plan, rng: np.random.Generator) -> Network:
    """One drawing at a time, with its pixels shuffled."""
    points, sizes = np.concatenate(drawings), np.array([len(drawing) for drawing in drawings])
    visits = np.resize(rng.permutation(len(drawings)), -(-plan.steps // LONGEST_VISIT))
    shown = visits.repeat(LONGEST_VISIT)[: plan.steps]
    gas = Gas(points[rng.integers(len(points), size=2)], plan.nodes)
    growth = Growth(interval=max(1, min(Growth().interval, plan.steps // (2 * plan.nodes))))
    gas.learn(points, (sizes.cumsum() - sizes)[shown] + rng.integers(sizes[shown]), growth)
    return Network(gas.nodes, gas.edges)


def _styles(drawings: list[NDArray], plan: Plan, two_way: bool, rng: np.random.Generator) -> list[Network]:
    """While some drawing is far from every network, it starts one, and all are regrown on their nearest."""
    networks = [_network(drawings, plan, rng)]
    for _ in range(plan.styles - 1):
        misfits = _misfits(drawings, networks, two_way).min(axis=1)
        if misfits.max() <= plan.novelty * np.median(misfits):
            break
        networks.append(_network([drawings[misfits.argmax()]], plan, rng))
        styles = _misfits(drawings, networks, two_way).argmin(axis=1)
        groups = [[drawings[n] for n in np.flatnonzero(styles == style)] for style in np.unique(styles)]
        networks = [_network(group, plan, rng) for group in groups]
    return networks


def _misfits(drawings: list[NDArray], networks: list[Network], two_way: bool) -> NDArray:
    nodes = np.concatenate([network.nodes for network in networks])
    stops = np.cumsum([len(network.nodes) for network in networks])

    def part(span: slice) -> NDArray:
        out = np.zeros((span.stop - span.start, len(networks)), np.float32)
        for points, row in zip(drawings[span], out, strict=True):
            _misfit(points, nodes, stops, two_way, row)
        return out

    return np.concatenate(list(parallel_map(part, spans(len(drawings), 16))))


@kernel
def _misfit(points: NDArray, nodes: NDArray, stops: NDArray, two_way: bool, out: NDArray) -> None:
    distances, to_nodes, start = np.empty(len(points), np.float32), np.empty(len(points), np.float32), 0
    for network in range(len(stops)):
        to_nodes[:] = FAR
        for node in range(start, stops[network]):
            measure(nodes[node], points, distances)
            to_ink = FAR
            for i in range(len(points)):
                to_nodes[i], to_ink = min(to_nodes[i], distances[i]), min(to_ink, distances[i])
            out[network] += two_way * to_ink / (stops[network] - start)
        out[network] += to_nodes.sum() / len(points)
        start = stops[network]
