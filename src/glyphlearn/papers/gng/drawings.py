"""Clary's classifier: a growing neural gas over the ink of each label's drawings."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn.papers.gng.gas import MAX_NODES, Gas, GasSettings
from glyphlearn.papers.prototypes import FAR, least_by_class, measure

MAX_POINTS = 400  # of a drawing, evenly picked: ten for each node of a usual network
STEPS_PER_DRAWING = 100  # steps on one drawing before the next, or a network would hold only the last


class GasGraph(NamedTuple):
    """The nodes and edges of a trained gas: what the paper calls a network."""

    nodes: NDArray[np.float32]  # (nodes, 2): x and y
    edges: NDArray[np.int64]


class LabelSettings(NamedTuple):
    """The size and training time of a label's networks, and when it gets another one."""

    nodes: int = MAX_NODES
    steps: int = 20_000  # enough to grow all the nodes, and then to settle them
    styles: int = 1  # the most networks for a label
    novelty: float = 1.5  # a drawing starts a style if it fits this many times worse than the label's median


def ink_points(ink: NDArray[np.bool_], affine: bool) -> NDArray[np.float32]:
    """Return the (points, 2) x and y of a drawing's ink, with the longer side as 1. A blank is one dot.

    `affine` normalises position, slant and size by moments, but not rotation. The narrower axis is only
    partly stretched, so that an I does not become a block.
    """
    points = (np.argwhere(ink)[:, ::-1] + 0.5) / max(ink.shape)
    if not len(points):
        points = np.array([ink.shape[::-1]]) / (2 * max(ink.shape))
    if affine:
        points -= points.mean(axis=0)
        x, y = points.T
        pixel = 0.3 / max(ink.shape) ** 2  # a floor on the variance, for strokes one pixel wide
        x -= y * np.clip((x * y).mean() / (y.var() + pixel), -1, 1)
        variances = points.var(axis=0) + pixel
        points = 0.5 + points / (4 * np.sqrt(np.maximum(variances, variances.max() / 4)))
    count = min(len(points), MAX_POINTS)
    return points[np.arange(count) * len(points) // count].astype(np.float32, order="C")


@dataclass(frozen=True)
class LabelGases:
    """One or more networks for each class; `labels` has each network's class.

    A drawing's distance to a network is the mean squared distance from its ink to the nearest node. If
    `two_way`, that from the nodes to the nearest ink is added (the chamfer distance), so that an F does not
    fit an E.
    """

    networks: list[GasGraph]
    labels: NDArray[np.int64]
    two_way: bool

    @classmethod
    def fit(
        cls,
        drawings: list[NDArray],
        classes: NDArray,
        settings: LabelSettings,
        two_way: bool,
        rng: np.random.Generator,
    ) -> Self:
        """Grow each class's networks on its drawings, which are as `ink_points` gives them."""

        def model(job: tuple[int, np.random.Generator]) -> list[GasGraph]:
            return _styles(
                [drawings[n] for n in np.flatnonzero(classes == job[0])], settings, two_way, job[1]
            )

        models = list(parallel_map(model, enumerate(rng.spawn(int(classes.max()) + 1))))
        labels = np.arange(len(models)).repeat([len(styles) for styles in models])
        return cls([network for styles in models for network in styles], labels, two_way)

    def distances(self, drawings: list[NDArray]) -> NDArray:
        """Return the (n, classes) distances from the drawings to each class's nearest network."""
        distances = _graph_distances(drawings, self.networks, self.two_way)
        return least_by_class(distances, self.labels, int(self.labels.max()) + 1)


def _network(drawings: list[NDArray], settings: LabelSettings, rng: np.random.Generator) -> GasGraph:
    """Grow a gas on random pixels of one drawing at a time."""
    points, sizes = np.concatenate(drawings), np.array([len(drawing) for drawing in drawings])
    visits = np.resize(rng.permutation(len(drawings)), -(-settings.steps // STEPS_PER_DRAWING))
    shown = visits.repeat(STEPS_PER_DRAWING)[: settings.steps]
    gas = Gas(points[rng.integers(len(points), size=2)], settings.nodes)
    growth = GasSettings(interval=max(1, min(GasSettings().interval, settings.steps // (2 * settings.nodes))))
    gas.learn(points, (sizes.cumsum() - sizes)[shown] + rng.integers(sizes[shown]), growth)
    return GasGraph(gas.nodes, gas.edges)


def _styles(
    drawings: list[NDArray], settings: LabelSettings, two_way: bool, rng: np.random.Generator
) -> list[GasGraph]:
    """Grow a label's networks. An outlier starts another, and each is regrown on its nearest drawings."""
    networks = [_network(drawings, settings, rng)]
    for _ in range(settings.styles - 1):
        distances = _graph_distances(drawings, networks, two_way).min(axis=1)
        if distances.max() <= settings.novelty * np.median(distances):
            break
        networks.append(_network([drawings[distances.argmax()]], settings, rng))
        styles = _graph_distances(drawings, networks, two_way).argmin(axis=1)
        groups = [[drawings[n] for n in np.flatnonzero(styles == style)] for style in np.unique(styles)]
        networks = [_network(group, settings, rng) for group in groups]
    return networks


def _graph_distances(drawings: list[NDArray], networks: list[GasGraph], two_way: bool) -> NDArray:
    """Return the (drawings, networks) distances."""
    nodes = np.concatenate([network.nodes for network in networks])
    stops = np.cumsum([len(network.nodes) for network in networks])

    def part(span: slice) -> NDArray:
        out = np.zeros((span.stop - span.start, len(networks)), np.float32)
        for points, row in zip(drawings[span], out, strict=True):
            _drawing_distances(points, nodes, stops, two_way, row)
        return out

    return np.concatenate(list(parallel_map(part, spans(len(drawings), 16))))


@kernel
def _drawing_distances(points: NDArray, nodes: NDArray, stops: NDArray, two_way: bool, out: NDArray) -> None:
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
