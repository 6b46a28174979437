"""The classifier for small sets and many classes: kernel ridge regression on augmented examples."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import spans
from glyphlearn.glyphs.classifier import Evidence, Validation
from glyphlearn.glyphs.codes import cosines, length
from glyphlearn.glyphs.encoder import Encoder
from glyphlearn.glyphs.near_copies import representatives
from glyphlearn.glyphs.ridge import Ridge, predict
from glyphlearn.glyphs.views import View
from glyphlearn.images.warp import TERMS
from glyphlearn.stored import Stored, nested

MAX_ROWS = 3200  # of one system, whose time grows with the cube; more are solved in shards
MAX_COPIES = 32  # augmented copies of one example
MAX_VALIDATED = 1000  # examples; enough to calibrate on, and each costs a small solve


class Shard(NamedTuple):
    """One ridge system: its classes, its examples, and (classes, examples x copies) dual weights."""

    classes: NDArray
    members: NDArray
    weights: NDArray


@dataclass
class KernelRidge:
    """One view's classifier. `patches` show the taught `examples`, and `warps` augment them."""

    encoder: Encoder
    examples: NDArray
    patches: NDArray[np.uint8]
    warps: NDArray[np.float32]
    mean_cosine: float  # between examples
    shards: list[Shard]

    def __post_init__(self) -> None:
        # Codes are made anew rather than stored, as they are a hundred times the size of the patches.
        chosen = np.repeat(np.arange(len(self.patches)), self.warps.shape[1])
        self._codes = self.encoder(self.patches, chosen, self.warps.reshape(-1, 2, TERMS))
        self._lengths = length(self._codes)

    @classmethod
    def fit(
        cls,
        view: View,
        patches: NDArray[np.uint8],
        examples: NDArray,
        classes: NDArray,
        groups: NDArray,
        copies: int,
        rng: np.random.Generator,
    ) -> tuple[Self, Validation]:
        """Fit to `copies` augmented copies of each example, and validate in closed form.

        The arrays have an entry for each example. The examples of one group are left out together, and the
        first of them is tried.
        """
        warps = view.augmentations(np.tile(np.arange(copies), len(patches)), rng).reshape(
            -1, copies, 2, TERMS
        )
        self = cls(Encoder.drawn(view, patches, rng), examples, patches, warps, 0.0, [])
        firsts = representatives(groups)
        validated = firsts[np.unique(np.linspace(0, len(firsts) - 1, MAX_VALIDATED).astype(int))]
        leave_one_out, leave_class_out = np.zeros((2, len(validated), classes.max() + 1), np.float32)
        near = cosines(self._codes[validated * copies], self._codes, self._lengths)
        self.mean_cosine = min(float(near.mean()), 0.9)
        for own, members in self._divide(classes):
            rows = self._rows(members)
            codes = self._codes[rows] if len(rows) < len(self._codes) else self._codes
            ridge = Ridge(
                cosines(codes, codes), (np.repeat(classes[members], copies)[:, None] == own).astype("f")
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
        near = self._by_example(near)
        same_class, same_group = (sets[validated, None] == sets for sets in (classes, groups))
        return self, Validation(
            examples[validated],
            self._evidence(leave_one_out, near * ~same_group),
            self._evidence(leave_class_out, near * ~same_class),
            (same_class & ~same_group).any(axis=1),
        )

    def score(self, patches: NDArray[np.uint8]) -> Evidence:
        codes = self.encoder(patches)
        scores = np.empty((len(codes), sum(len(shard.classes) for shard in self.shards)), np.float32)
        nearness = np.empty((len(codes), len(self.examples)), np.float32)
        for span in spans(len(codes), 64):
            near = cosines(codes[span], self._codes, self._lengths)
            for own, members, weights in self.shards:
                rows = near[:, self._rows(members)] if len(self.shards) > 1 else near
                scores[span, own] = predict(rows, weights)
            nearness[span] = self._by_example(near)
        return self._evidence(scores, nearness)

    def _evidence(self, scores: NDArray, nearness: NDArray) -> Evidence:
        similarity = (nearness.max(axis=1) - self.mean_cosine) / (1 - self.mean_cosine)
        return Evidence(scores, np.maximum(similarity, 0), self.examples[nearness.argmax(axis=1)])

    def _divide(self, classes: NDArray) -> list[tuple[NDArray, NDArray]]:
        """Return each shard's classes and examples.

        A shard takes classes that look alike, which need each other most, and then fills up with the examples
        of the next most alike, which teach it where to stop.
        """
        room, sizes = MAX_ROWS // self.warps.shape[1], np.bincount(classes)
        if len(classes) <= room:
            return [(np.arange(len(sizes)), np.arange(len(classes)))]
        firsts = self._codes[np.unique(classes, return_index=True)[1] * self.warps.shape[1]]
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
        copies = self.warps.shape[1]
        return (members[:, None] * copies + np.arange(copies)).ravel()

    def _by_example(self, near: NDArray) -> NDArray:
        """Reduce (n, copies of all examples) cosines to the greatest for each example."""
        return np.maximum.reduceat(near, np.arange(0, near.shape[1], self.warps.shape[1]), axis=1)

    def to_arrays(self) -> dict[str, NDArray]:
        arrays = self.encoder.to_arrays() | {"examples": self.examples, "patches": self.patches}
        arrays |= {"maps": self.warps, "usual": np.array(self.mean_cosine)}
        for number, shard in enumerate(self.shards):
            arrays |= nested(f"shard {number}", shard._asdict())
        return arrays

    @classmethod
    def from_arrays(cls, view: View, stored: Stored, classes: NDArray) -> Self:
        examples = stored.take("examples", np.int64, (None,), (0, len(classes) - 1))
        patches = stored.take("patches", np.uint8, (len(examples), view.side, view.side))
        warps = stored.take("maps", np.float32, (len(examples), None, 2, TERMS), (-100, 100))
        shards: list[Shard] = []
        while (part := stored.under(f"shard {len(shards)}")).has("classes"):
            own = part.take("classes", np.int64, (None,))
            members = part.take("members", np.int64, (None,), (0, len(examples) - 1))
            weights = part.take("weights", np.float32, (len(own), len(members) * warps.shape[1]), (-1e6, 1e6))
            shards.append(Shard(own, members, weights))
        stored.require(
            warps.shape[1] <= MAX_COPIES
            and sorted(label for shard in shards for label in shard.classes) == list(range(classes.max() + 1))
            and (len(shards) > 1 or len(shards[0].members) == len(examples)),
            "shards",
        )
        mean_cosine = float(stored.take("usual", np.float64, (), (0, 0.9)))
        return cls(Encoder.from_arrays(view, stored), examples, patches, warps, mean_cosine, shards)
