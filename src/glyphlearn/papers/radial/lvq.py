"""Learning vector quantisation, and the layered forms of Ganesh Murthy and Venkatesh (1998)."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.papers.prototypes import (
    FAR,
    TURN,
    least_by_class,
    measure,
    nearest,
    presentations,
    pull,
    search,
)

LVQ1, GLVQ, THERMAL = range(3)
RULES = {"lvq1": LVQ1, "glvq": GLVQ, "thermal": THERMAL}
STEEPNESS = 4.0  # of GLVQ's sigmoid: samples far from the border then count for little
KMEANS_ROUNDS = 5  # enough to bring each starting prototype inside its class


class LvqSchedule(NamedTuple):
    """An update rule and its steps. The rate, and the thermal rule's temperature, fall linearly to 0."""

    rule: str
    steps: int
    rate: float


# The defaults. The numbers of steps and of prototypes are the paper's; it gives no rates.
PLAIN_SCHEDULE, THERMAL_SCHEDULE = LvqSchedule("lvq1", 100_000, 0.05), LvqSchedule("thermal", 300_000, 0.1)
PROTOTYPES_PER_CLASS = 5
MAX_LAYERS = 50  # overlapping classes would otherwise get a layer for every few samples


class PrototypeLayer(NamedTuple):
    """Labelled prototypes. A sample within its winner's (squared) radius is unambiguous: it ends here."""

    prototypes: NDArray[np.float32]
    labels: NDArray[np.int64]
    radii: NDArray[np.float32]


@dataclass(frozen=True)
class Cascade:
    """The layers of MLVQ or TLVQ, or the one of plain LVQ. The last decides every sample that reaches it."""

    layers: list[PrototypeLayer]
    classes: int

    @classmethod
    def single(cls, prototypes: NDArray, labels: NDArray, classes: int) -> Self:
        """Make a nearest-prototype classifier: one layer, with infinite radii."""
        return cls([PrototypeLayer(prototypes, labels, np.full(len(labels), FAR))], classes)

    @classmethod
    def quantise(
        cls, samples: NDArray, classes: NDArray, each: int, training: LvqSchedule, rng: np.random.Generator
    ) -> Self:
        """Train plain LVQ, with `each` prototypes for a class, or one for each sample if it has fewer."""
        count = int(classes.max()) + 1
        starts = [_kmeans(samples[classes == label], each, rng) for label in range(count)]
        prototypes, labels = np.concatenate(starts), np.arange(count).repeat([len(one) for one in starts])
        train(prototypes, labels, samples, classes, training, rng)
        return cls.single(prototypes, labels, count)

    @classmethod
    def construct(
        cls, samples: NDArray, classes: NDArray, most: int, training: LvqSchedule, rng: np.random.Generator
    ) -> Self:
        """Train MLVQ, or TLVQ under the thermal rule, with up to `most` layers.

        A layer has a prototype for each class, whose radius reaches the nearest sample that it misclassifies.
        The samples outside their winner's radius are ambiguous, and train the next layer.
        """
        count = int(classes.max()) + 1
        layers: list[PrototypeLayer] = []
        while True:
            labels = np.unique(classes)
            prototypes = np.array([samples[classes == label].mean(axis=0) for label in labels], np.float32)
            train(prototypes, labels, samples, classes, training, rng)
            winners, distances = nearest(samples, prototypes)
            wrong, radii = labels[winners] != classes, np.full(len(labels), FAR)
            np.minimum.at(radii, winners[wrong], distances[wrong])
            ambiguous = distances >= radii[winners]
            if not wrong.any() or ambiguous.all() or len(layers) + 1 >= most:
                return cls([*layers, PrototypeLayer(prototypes, labels, np.full(len(labels), FAR))], count)
            layers.append(PrototypeLayer(prototypes, labels, radii))
            samples, classes = samples[ambiguous], classes[ambiguous]

    def distances(self, samples: NDArray) -> NDArray:
        """Return (n, classes) squared distances in the deciding layer. A class that it lacks comes last."""
        out, waiting = np.full((len(samples), self.classes), FAR), np.arange(len(samples))
        for layer in self.layers:
            found = search(samples[waiting], layer.prototypes, partial(self._ask, layer))
            out[waiting], waiting = found[:, 1:], waiting[found[:, 0] == 0]
        furthest = np.where(out < FAR, out, 0).max(axis=1, keepdims=True)
        return np.minimum(out, furthest * np.float32(1.01) + np.float32(1e-6))

    def _ask(self, layer: PrototypeLayer, distances: NDArray) -> NDArray:
        answers = distances.min(axis=1) < layer.radii[distances.argmin(axis=1)]
        return np.column_stack([answers, least_by_class(distances, layer.labels, self.classes)])


def _kmeans(samples: NDArray, count: int, rng: np.random.Generator) -> NDArray:
    """Return starting prototypes by k-means, as LVQ1 drives out a prototype that starts among rivals."""
    centres = samples[rng.permutation(len(samples))[:count]]
    for _ in range(KMEANS_ROUNDS):
        winners = nearest(samples, centres)[0]
        for winner in np.unique(winners):
            centres[winner] = samples[winners == winner].mean(axis=0)
    return centres


def train(
    prototypes: NDArray,
    labels: NDArray,
    samples: NDArray,
    classes: NDArray,
    training: LvqSchedule,
    rng: np.random.Generator,
) -> None:
    """Train the prototypes in place. Every class of the samples must have one."""
    if labels.min() == labels.max():
        return
    temperature = _mean_gap(prototypes, labels, samples, classes) if training.rule == "thermal" else 0.0
    # Where classes overlap, repulsion can outweigh attraction for ever; this keeps prototypes near the data.
    low, high = samples.min(axis=0), samples.max(axis=0)
    low, high, done = 2 * low - high, 2 * high - low, 0
    most = max(1, min(TURN // prototypes.size, int(20 / training.rate)))
    for order in presentations(len(samples), training.steps, most, rng):
        left = 1 - np.arange(done, done + len(order)) / training.steps
        rule = RULES[training.rule]
        _adapt(prototypes, labels, samples, classes, order, left, rule, training.rate, temperature)
        prototypes.clip(low, high, out=prototypes)
        done += len(order)


def _mean_gap(prototypes: NDArray, labels: NDArray, samples: NDArray, classes: NDArray) -> float:
    """Return the starting temperature: the mean gap between the distances to the own and the rival class."""
    apart = search(samples, prototypes, lambda every: least_by_class(every, labels, classes.max() + 1))
    rows = np.arange(len(samples))
    own, apart[rows, classes] = apart[rows, classes], FAR
    return float(abs(own - apart.min(axis=1)).mean(dtype=float))


@kernel
def _adapt(
    prototypes: NDArray,
    labels: NDArray,
    samples: NDArray,
    classes: NDArray,
    order: NDArray,
    left: NDArray,
    rule: int,
    rate: float,
    temperature: float,
) -> None:
    """Apply the update rule to each sample in `order`. `left` has the share of training left at each step."""
    distances = np.empty(len(prototypes), np.float32)
    for step in range(len(order)):
        sample, truth = samples[order[step]], classes[order[step]]
        measure(sample, prototypes, distances)
        own, rival, near, far = 0, 0, FAR, FAR
        for i in range(len(labels)):
            if labels[i] == truth:
                if distances[i] < near:
                    own, near = i, distances[i]
            elif distances[i] < far:
                rival, far = i, distances[i]
        if rule == LVQ1:  # only the winner moves
            towards, away = (1.0, 0.0) if near <= far else (0.0, 1.0)
        elif rule == GLVQ:  # Sato and Yamada's gradient, times `both` to free it of the data's scale
            both = near + far + 1e-30
            cost = 1 / (1 + np.exp(STEEPNESS * (far - near) / both))
            towards, away = 4 * cost * (1 - cost) * far / both, 4 * cost * (1 - cost) * near / both
        else:  # only on an error, and the less the worse it is
            towards = away = np.exp((far - near) / (temperature * left[step] + 1e-30)) if near >= far else 0.0
        if towards > 1e-9:
            pull(prototypes, own, sample, rate * left[step] * towards)
        if away > 1e-9:
            pull(prototypes, rival, sample, -rate * left[step] * away)
