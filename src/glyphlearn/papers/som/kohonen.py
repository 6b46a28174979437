"""Kohonen's self-organising map: online and batch training, measures of quality, and labelling of units."""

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
LEARNING_RATE = 0.8, 0.02  # the default, from first to last
BATCH_EPOCHS = 20  # the default in batch training
VOTING_ROUNDS = 100  # the radial paper does not say how many


@dataclass(frozen=True)
class MapLattice:
    """The grid that the units lie on, row by row. Hexagonal maps have odd rows half a unit to the right."""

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
        """The distance on the map between two units, indexed by the difference of their `places`."""
        rows, halves = self.shape[0], 2 * self.shape[1]
        down, across = np.indices((rows, halves))
        if self.toroidal:
            down, across = np.minimum(down, rows - down), np.minimum(across, halves - across)
        return np.hypot(down * self._pitch, across / 2)

    def adjacent(self, units: NDArray, others: NDArray) -> NDArray[np.bool_]:
        """Whether each pair touches: a unit has six neighbours on a hexagonal map, and eight otherwise."""
        down, across = np.moveaxis(abs(self.places[units] - self.places[others]), -1, 0)
        return (self.gaps[down, across] < 1.42) & (units != others)


class Annealing(NamedTuple):
    """The training schedule, as (first, last) values: sigma falls geometrically, and the rate linearly."""

    neighbourhood: str
    sigma: tuple[float, float]
    rate: tuple[float, float] = LEARNING_RATE

    def strengths(self, lattice: MapLattice, done: float) -> NDArray[np.float32]:
        """Return the neighbourhood function once this share of training is done, laid out like `gaps`."""
        sigma = self.sigma[0] * (self.sigma[1] / self.sigma[0]) ** done
        strength = NEIGHBOURHOODS[self.neighbourhood](lattice.gaps / sigma).astype(np.float32)
        return strength * (abs(strength) >= NEGLIGIBLE)


def default_annealing(lattice: MapLattice) -> Annealing:
    """Shrink sigma from an eighth of the map, which keeps the order of `pca_init`, to the winner alone."""
    return Annealing("gaussian", (max(max(lattice.shape) / 8, 1.5), 0.2))


def default_steps(units: int) -> int:
    return max(50 * units, 10_000)


def pca_init(samples: NDArray, lattice: MapLattice) -> NDArray[np.float32]:
    """Return (units, features) weights on the first two principal axes, the first along the longer side."""
    mean, directions, spreads = principal_axes(samples, 2)
    centred = lattice.positions - lattice.positions.mean(axis=0)
    reach = centred.max(axis=0)
    plane = (centred / np.maximum(reach, 0.5))[:, np.argsort(-reach, kind="stable")]
    return (mean + np.einsum("ua,af->uf", plane * spreads, directions)).astype(np.float32, order="C")


def train_online(
    units: NDArray,
    lattice: MapLattice,
    samples: NDArray,
    annealing: Annealing,
    steps: range,
    total: int,
    rng: np.random.Generator,
) -> None:
    """Train in place for these `steps` of `total`. Each pulls the winner and its neighbours to a sample."""
    step, wide, own = steps.start, widened(units), slice(units.shape[1])
    if repels := annealing.neighbourhood == "mexican_hat":  # its brim would push units ever further out
        box = min(samples.min(), units.min()), max(samples.max(), units.max())
    for order in presentations(len(samples), len(steps), min(-(-total // STAGES), LONGEST_STAGE), rng):
        done = min(step / total, 1)
        rate = np.float32(annealing.rate[0] + done * (annealing.rate[1] - annealing.rate[0]))
        _kohonen_steps(
            wide, lattice.places, rate * annealing.strengths(lattice, done), widened(samples[order])
        )
        if repels:
            wide[:, own] = wide[:, own].clip(*box)
        step += len(order)
    units[:] = wide[:, own]


@kernel
def _kohonen_steps(units: NDArray, places: NDArray, shares: NDArray, samples: NDArray) -> None:
    """Apply Kohonen's rule for each sample. `shares` is the neighbourhood function times the rate."""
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


def train_batch(
    units: NDArray, lattice: MapLattice, samples: NDArray, annealing: Annealing, epochs: int
) -> None:
    """Train in place. An epoch sets each unit to the samples' mean, weighted by the neighbourhood."""
    for epoch in range(epochs):
        _batch_epoch(
            units, lattice, samples, annealing.strengths(lattice, epoch / (epochs - 1) if epochs > 1 else 0.5)
        )


def _batch_epoch(units: NDArray, lattice: MapLattice, samples: NDArray, strengths: NDArray) -> None:
    winners, means, hits = nearest(samples, units)[0], np.zeros_like(units), np.zeros(len(units))
    _average_won(samples, winners, means, hits)
    places = lattice.places
    for_spans(lambda span: _smooth(units[span], places[span], places, strengths, means, hits), len(units), 64)


@kernel
def _average_won(samples: NDArray, winners: NDArray, means: NDArray, hits: NDArray) -> None:
    """Count the samples that each unit wins, and average them."""
    for n in range(len(samples)):
        hits[winners[n]] += 1
        pull(means, winners[n], samples[n], 1 / hits[winners[n]])


@kernel
def _smooth(
    units: NDArray, own: NDArray, places: NDArray, strengths: NDArray, means: NDArray, hits: NDArray
) -> None:
    """Set each unit to the weighted running mean of `means`. A unit that nothing reaches stays put."""
    for unit in range(len(units)):
        mass = 0.0
        for other in range(len(means)):
            down, across = abs(own[unit, 0] - places[other, 0]), abs(own[unit, 1] - places[other, 1])
            weight = strengths[down, across] * hits[other]
            if weight > 0:
                mass += weight
                pull(units, unit, means[other], weight / mass)


def topographic_error(units: NDArray, lattice: MapLattice, samples: NDArray) -> float:
    """Return the share of samples whose two best matching units are not adjacent."""
    if len(units) == 1:
        return 0.0
    first, second = search(samples, units, lambda apart: apart.argpartition(1, axis=1)[:, :2].copy()).T
    return float(np.mean(~lattice.adjacent(first, second)))


def u_matrix(units: NDArray, lattice: MapLattice) -> NDArray:
    """Return each unit's mean distance to the adjacent units."""
    everyone = np.arange(len(units))
    around = (units[lattice.adjacent(np.asarray(unit), everyone)] - units[unit] for unit in everyone)
    return np.array([np.linalg.norm(gaps, axis=1).sum() / max(len(gaps), 1) for gaps in around])


def label_by_votes(units: NDArray, samples: NDArray, classes: NDArray, rng: np.random.Generator) -> NDArray:
    """Label units as Ganesh Murthy and Venkatesh do. In each round one sample of each class is drawn, and
    each unit votes for the one nearest to itself. So units that win no sample get a label too.
    """
    members, sizes = np.argsort(classes, kind="stable"), np.bincount(classes)
    votes = np.zeros((len(units), len(sizes)), int)
    for _ in range(VOTING_ROUNDS):
        drawn = members[sizes.cumsum() - sizes + rng.integers(sizes)]
        votes[np.arange(len(units)), nearest(units, samples[drawn])[0]] += 1
    return votes.argmax(axis=1)


def label_by_distance(units: NDArray, samples: NDArray, classes: NDArray) -> NDArray:
    """Label units as Clary does: by the class whose samples are nearest on average."""
    members, sizes = np.argsort(classes, kind="stable"), np.bincount(classes)
    starts = sizes.cumsum() - sizes
    return search(
        units, samples[members], lambda apart: (np.add.reduceat(apart, starts, 1) / sizes).argmin(1)
    )


def label_by_hits(units: NDArray, samples: NDArray, classes: NDArray) -> NDArray:
    """Label each unit by the majority of the samples that it wins or, if none, by its nearest sample."""
    hits = np.zeros((len(units), classes.max() + 1), int)
    np.add.at(hits, (nearest(samples, units)[0], classes), 1)
    labels, idle = hits.argmax(axis=1), ~hits.any(axis=1)
    labels[idle] = classes[nearest(units[idle], samples)[0]]
    return labels
