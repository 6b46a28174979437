"""The classifier for small sets and many classes: kernel ridge regression on binary codes."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import spans
from glyphlearn.glyphs.classifier import Evidence, Validation
from glyphlearn.glyphs.codes import BLOCK, cosines, length
from glyphlearn.glyphs.local_residual import COST, LEAST_PEAK, allowed_peak, peaks
from glyphlearn.glyphs.near_copies import representatives
from glyphlearn.glyphs.ridge import Ridge, predict
from glyphlearn.stored import Stored, nested

MAX_ROWS = 3200  # of one system, whose time grows with the cube; more are solved in shards
MAX_VALIDATED = 1000  # examples; enough to calibrate on, and each costs a small solve


class Shard(NamedTuple):
    """One ridge system: its classes, its examples, and (classes, examples x copies) dual weights."""

    classes: NDArray
    members: NDArray
    weights: NDArray


@dataclass
class KernelRidge:
    """A classifier of codes. `codes` has the same number of rows for each of the taught `examples`.

    If a code is made of `windows` on strokes, one that stands out beyond the `allowed_peak` costs similarity.
    """

    examples: NDArray
    codes: NDArray[np.uint64]
    mean_cosine: float  # between examples
    shards: list[Shard]
    windows: int = 0
    allowed_peak: float = LEAST_PEAK

    def __post_init__(self) -> None:
        self._copies, self._lengths = len(self.codes) // len(self.examples), length(self.codes)

    @classmethod
    def fit(
        cls,
        codes: NDArray[np.uint64],
        examples: NDArray,
        classes: NDArray,
        groups: NDArray,
        validated: NDArray | None = None,
        windows: int = 0,
    ) -> tuple[Self, Validation]:
        """Fit to the codes of each example's copies, and validate in closed form.

        `examples`, `classes` and `groups` have an entry for each example. The examples of one group are left
        out together. Those at the places `validated` are tried: by default, the first of each group.
        """
        self = cls(examples, codes, 0.0, [], windows)
        copies = self._copies
        if validated is None:
            firsts = representatives(groups)
            validated = firsts[np.unique(np.linspace(0, len(firsts) - 1, MAX_VALIDATED).astype(int))]
        leave_one_out, leave_class_out = np.zeros((2, len(validated), classes.max() + 1), np.float32)
        near = cosines(codes[validated * copies], codes, self._lengths)
        self.mean_cosine = min(float(near.mean()), 0.9)
        for own, members in self._divide(classes):
            rows = self._rows(members)
            part = codes[rows] if len(rows) < len(codes) else codes
            ridge = Ridge(
                cosines(part, part), (np.repeat(classes[members], copies)[:, None] == own).astype("f")
            )
            self.shards.append(Shard(own, members, ridge.weights))
            as_taught = predict(near[:, rows], ridge.weights)
            for scores, sets in (leave_one_out, groups), (leave_class_out, classes):
                scores[:, own] = as_taught
                for left in np.intersect1d(sets[validated], sets[members]):
                    inside = np.flatnonzero(sets[members] == left)
                    _, i, j = np.intersect1d(validated, members[inside], return_indices=True)
                    scores[np.ix_(i, own)] = ridge.left_out(self._rows(inside))[j * copies]
        leave_class_out[np.arange(len(validated)), classes[validated]] = -1
        same_class, same_group = (sets[validated, None] == sets for sets in (classes, groups))
        fair = (same_class & ~same_group).any(axis=1)
        if windows:
            others = near[fair] * np.repeat(~same_group[fair], copies, axis=1)
            self.allowed_peak = allowed_peak(self._peaks(codes[validated[fair] * copies], others))
        near = self._by_example(near)
        return self, Validation(
            examples[validated],
            self._evidence(leave_one_out, near * ~same_group),
            self._evidence(leave_class_out, near * ~same_class),
            fair,
            _class_means(near, ~same_group, classes),
        )

    def score(self, codes: NDArray[np.uint64]) -> Evidence:
        excess = np.zeros(len(codes), np.float32)
        scores = np.empty((len(codes), sum(len(shard.classes) for shard in self.shards)), np.float32)
        nearness = np.empty((len(codes), len(self.examples)), np.float32)
        for span in spans(len(codes), BLOCK):
            near = cosines(codes[span], self.codes, self._lengths)
            for own, members, weights in self.shards:
                rows = near[:, self._rows(members)] if len(self.shards) > 1 else near
                scores[span, own] = predict(rows, weights)
            nearness[span] = self._by_example(near)
            if self.windows:
                excess[span] = self._peaks(codes[span], near) - self.allowed_peak
        evidence = self._evidence(scores, nearness)
        return evidence._replace(similarity=evidence.similarity - COST * excess.clip(0))

    def _peaks(self, codes: NDArray[np.uint64], near: NDArray) -> NDArray:
        return peaks(codes, self.codes, near, self._copies, self.windows)

    def _evidence(self, scores: NDArray, nearness: NDArray) -> Evidence:
        similarity = (nearness.max(axis=1) - self.mean_cosine) / (1 - self.mean_cosine)
        return Evidence(scores, np.maximum(similarity, 0), self.examples[nearness.argmax(axis=1)])

    def _divide(self, classes: NDArray) -> list[tuple[NDArray, NDArray]]:
        """Return each shard's classes and examples.

        A shard takes classes that look alike, which need each other most, and then fills up with the examples
        of the next most alike, which teach it where to stop.
        """
        room, sizes = MAX_ROWS // self._copies, np.bincount(classes)
        if len(classes) <= room:
            return [(np.arange(len(sizes)), np.arange(len(classes)))]
        firsts = self.codes[np.unique(classes, return_index=True)[1] * self._copies]
        free, shards = np.ones(len(sizes), bool), []
        while free.any():
            order = np.argsort(-cosines(firsts[[free.argmax()]], firsts)[0], kind="stable")
            order = order[free[order]]
            own = np.sort(order[: max(1, np.searchsorted(sizes[order].cumsum(), 0.7 * room))])
            free[own] = False
            pull = cosines(firsts[own], firsts).max(axis=0)
            pull[own] = 2
            shards.append((own, np.sort(np.argsort(-pull[classes], kind="stable")[:room])))
        return shards

    def _rows(self, members: NDArray) -> NDArray:
        """Return the rows of the kernel matrix that hold these examples' copies."""
        return (members[:, None] * self._copies + np.arange(self._copies)).ravel()

    def _by_example(self, near: NDArray) -> NDArray:
        """Reduce (n, copies of all examples) cosines to the greatest for each example."""
        return np.maximum.reduceat(near, np.arange(0, near.shape[1], self._copies), axis=1)

    def to_arrays(self) -> dict[str, NDArray]:
        arrays = {"examples": self.examples, "mean cosine": np.array(self.mean_cosine)}
        arrays["allowed peak"] = np.array(self.allowed_peak)
        for number, shard in enumerate(self.shards):
            arrays |= nested(f"shard {number}", shard._asdict())
        return arrays

    @classmethod
    def from_arrays(
        cls, stored: Stored, codes: NDArray[np.uint64], copies: int, classes: NDArray, windows: int = 0
    ) -> Self:
        examples = stored.take("examples", np.int64, (len(codes) // copies,), (0, len(classes) - 1))
        shards: list[Shard] = []
        while (part := stored.under(f"shard {len(shards)}")).has("classes"):
            own = part.take("classes", np.int64, (None,))
            members = part.take("members", np.int64, (None,), (0, len(examples) - 1))
            weights = part.take("weights", np.float32, (len(own), len(members) * copies), (-1e6, 1e6))
            shards.append(Shard(own, members, weights))
        stored.require(
            sorted(label for shard in shards for label in shard.classes) == list(range(classes.max() + 1))
            and (len(shards) > 1 or len(shards[0].members) == len(examples)),
            "shards",
        )
        mean_cosine = float(stored.take("mean cosine", np.float64, (), (0, 0.9)))
        peak = float(stored.take("allowed peak", np.float64, (), (LEAST_PEAK, 1e6)))
        return cls(examples, codes, mean_cosine, shards, windows, peak)


def _class_means(values: NDArray, counted: NDArray, classes: NDArray) -> NDArray:
    """Reduce (n, examples) values to (n, classes) means of those that are `counted`, or 0 where none is."""
    order = np.argsort(classes, kind="stable")
    starts = np.searchsorted(classes[order], np.arange(classes.max() + 1))
    sums, counts = (
        np.add.reduceat(each[:, order], starts, axis=1, dtype=np.float32)
        for each in (values * counted, counted)
    )
    return sums / np.maximum(counts, 1)
