"""Kohonen's self-organising map, and two ways to label its units."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.eigenvectors import principal_axes
from glyphlearn._compute.kernels import kernel
from glyphlearn._compute.threads import for_spans
from glyphlearn.papers.prototypes import least, measure, nearest, presentations, pull, search, widened

# How strongly a unit follows the winner, by their distance on the map in units of sigma.
NEIGHBOURHOODS: dict[str, Callable[[NDArray], NDArray]] = {
    "gaussian": lambda apart: np.exp(-(apart**2) / 2),
    "mexican_hat": lambda apart: np.exp(-(apart**2) / 2) * (1 - apart**2),
    "bubble": lambda apart: apart <= 1 + 1e-9,
    "triangle": lambda apart: np.maximum(1 - apart, 0),
}
NEGLIGIBLE = 1e-3  # a unit that follows less than this stays, which late in training is nearly all
STAGES, LONGEST_STAGE = 100, 256  # sigma and the rate hold still for a stage of steps


@dataclass(frozen=True)
class Lattice:
    """Where the units lie, row by row. Hexagonal maps have their odd rows half a unit to the right."""

    shape: tuple[int, int]
    hexagonal: bool = False
    toroidal: bool = False

    @cached_property
    def places(self) -> NDArray[np.int64]:
        """Each unit's row, and its column in halves."""
        row, column = np.indices(self.shape, np.int64).reshape(2, -1)
        return np.column_stack([row, 2 * column + row % 2 * self.hexagonal])

    @property
    def positions(self) -> NDArray:
        """Each unit's x and y, with neighbours 1 apart."""
        return self.places[:, ::-1] * [0.5, self._pitch]

    @property
    def _pitch(self) -> float:
        return 0.75**0.5 if self.hexagonal else 1.0

    @cached_property
    def gaps(self) -> NDArray:
        """The distance between two units, by the difference of their `places`."""
        rows, halves = self.shape[0], 2 * self.shape[1]
        down, across = np.indices((rows, halves))
        if self.toroidal:
            down, across = np.minimum(down, rows - down), np.minimum(across, halves - across)
        return np.hypot(down * self._pitch, across / 2)

    def adjacent(self, units: NDArray, others: NDArray) -> NDArray[np.bool_]:
        """Whether each pair touches: a unit has six neighbours on a hexagonal map, and eight otherwise."""
        down, across = np.moveaxis(abs(self.places[units] - self.places[others]), -1, 0)
        return (self.gaps[down, across] < 1.42) & (units != others)


class Cooling(NamedTuple):
    """From a first value to a last: sigma falls geometrically, and the learning rate in a straight line."""

    neighbourhood: str
    sigma: tuple[float, float]
    rate: tuple[float, float] = (0.8, 0.02)

    def following(self, lattice: Lattice, done: float) -> NDArray[np.float32]:
        """The neighbourhood when this share of training is done, laid out as the lattice's `gaps` are."""
        sigma = self.sigma[0] * (self.sigma[1] / self.sigma[0]) ** done
        strength = NEIGHBOURHOODS[self.neighbourhood](lattice.gaps / sigma).astype(np.float32)
        return strength * (abs(strength) >= NEGLIGIBLE)


def usual_cooling(lattice: Lattice) -> Cooling:
    """From an eighth of the map, which keeps the order of a principal plane, to the winner alone."""
    return Cooling("gaussian", (max(max(lattice.shape) / 8, 1.5), 0.2))


def usual_steps(units: int) -> int:
    return max(50 * units, 10_000)


def on_principal_plane(samples: NDArray, lattice: Lattice) -> NDArray[np.float32]:
    """Units spread over the samples' two main axes, with the first along the map's longer side."""
    mean, directions, spreads = principal_axes(samples, 2)
    centred = lattice.positions - lattice.positions.mean(axis=0)
    reach = centred.max(axis=0)
    plane = (centred / np.maximum(reach, 0.5))[:, np.argsort(-reach, kind="stable")]
    return (mean + np.einsum("ua,af->uf", plane * spreads, directions)).astype(np.float32, order="C")


def train_online(
    units: NDArray,
    lattice: Lattice,
    samples: NDArray,
    cooling: Cooling,
    steps: range,
    total: int,
    rng: np.random.Generator,
) -> None:
    """Take these `steps` of a schedule of `total`: each pulls the winner and its neighbours to a sample."""
    step, wide, own = steps.start, widened(units), slice(units.shape[1])
    if repels := cooling.neighbourhood == "mexican_hat":  # its brim would push units ever further out
        box = min(samples.min(), units.min()), max(samples.max(), units.max())
    for order in presentations(len(samples), len(steps), min(-(-total // STAGES), LONGEST_STAGE), rng):
        done = min(step / total, 1)
        rate = np.float32(cooling.rate[0] + done * (cooling.rate[1] - cooling.rate[0]))
        _follow(wide, lattice.places, rate * cooling.following(lattice, done), widened(samples[order]))
        if repels:
            wide[:, own] = wide[:, own].clip(*box)
        step += len(order)
    units[:] = wide[:, own]


@kernel
def _follow(units: NDArray, places: NDArray, shares: NDArray, samples: NDArray) -> None:
    distances = np.empty(len(units), np.float32)
    for n in range(len(samples)):
        sample = samples[n]
        measure(sample, units, distances)
        winner = least(distances)
        row, half = places[winner, 0], places[winner, 1]
        for unit in range(len(units)):
            share = shares[np.uint64(abs(places[unit, 0] - row)), np.uint64(abs(places[unit, 1] - half))]
            if share != 0:
                pull(units, unit, sample, share)


def train_batch(units: NDArray, lattice: Lattice, samples: NDArray, cooling: Cooling, epochs: int) -> None:
    """Each epoch sets every unit to the mean of the samples, weighted by how it follows their winners."""
    for epoch in range(epochs):
        _batch_epoch(
            units, lattice, samples, cooling.following(lattice, epoch / (epochs - 1) if epochs > 1 else 0.5)
        )


def _batch_epoch(units: NDArray, lattice: Lattice, samples: NDArray, following: NDArray) -> None:
    winners, means, hits = nearest(samples, units)[0], np.zeros_like(units), np.zeros(len(units))
    _average_won(samples, winners, means, hits)
    places = lattice.places
    for_spans(lambda span: _smooth(units[span], places[span], places, following, means, hits), len(units), 64)


@kernel
def _average_won(samples: NDArray, winners: NDArray, means: NDArray, hits: NDArray) -> None:
    for n in range(len(samples)):
        hits[winners[n]] += 1
        pull(means, winners[n], samples[n], 1 / hits[winners[n]])


@kernel
def _smooth(
    units: NDArray, own: NDArray, places: NDArray, following: NDArray, means: NDArray, hits: NDArray
) -> None:
    """A running mean, so a unit that nothing reaches stays where it is. A mean has no use for repulsion."""
    for unit in range(len(units)):
        mass = 0.0
        for other in range(len(means)):
            down, across = abs(own[unit, 0] - places[other, 0]), abs(own[unit, 1] - places[other, 1])
            weight = following[down, across] * hits[other]
            if weight > 0:
                mass += weight
                pull(units, unit, means[other], weight / mass)


def topographic_error(units: NDArray, lattice: Lattice, samples: NDArray) -> float:
    """The share of samples whose two nearest units do not touch."""
    if len(units) == 1:
        return 0.0
    first, second = search(samples, units, lambda apart: apart.argpartition(1, axis=1)[:, :2].copy()).T
    return float(np.mean(~lattice.adjacent(first, second)))


def u_matrix(units: NDArray, lattice: Lattice) -> NDArray:
    """Each unit's mean distance to those that it touches."""
    everyone = np.arange(len(units))
    around = (units[lattice.adjacent(np.asarray(unit), everyone)] - units[unit] for unit in everyone)
    return np.array([np.linalg.norm(gaps, axis=1).sum() / max(len(gaps), 1) for gaps in around])


def label_by_votes(units: NDArray, samples: NDArray, classes: NDArray, rng: np.random.Generator) -> NDArray:
    """Ganesh Murthy and Venkatesh's way. In each of 100 rounds one sample of each class is drawn, and each
    unit votes for the one nearest to itself. So units that win no sample get a label too.
    """
    members, sizes = np.argsort(classes, kind="stable"), np.bincount(classes)
    votes = np.zeros((len(units), len(sizes)), int)
    for _ in range(100):
        drawn = members[sizes.cumsum() - sizes + rng.integers(sizes)]
        votes[np.arange(len(units)), nearest(units, samples[drawn])[0]] += 1
    return votes.argmax(axis=1)


def label_by_distance(units: NDArray, samples: NDArray, classes: NDArray) -> NDArray:
    """Clary's way: the class whose samples are nearest to the unit on average."""
    members, sizes = np.argsort(classes, kind="stable"), np.bincount(classes)
    starts = sizes.cumsum() - sizes
    return search(
        units, samples[members], lambda apart: (np.add.reduceat(apart, starts, 1) / sizes).argmin(1)
    )


def label_by_hits(units: NDArray, samples: NDArray, classes: NDArray) -> NDArray:
    """The usual way: the commonest class among the samples that a unit wins, or else its nearest one's."""
    hits = np.zeros((len(units), classes.max() + 1), int)
    np.add.at(hits, (nearest(samples, units)[0], classes), 1)
    labels, idle = hits.argmax(axis=1), ~hits.any(axis=1)
    labels[idle] = classes[nearest(units[idle], samples)[0]]
    return labels
