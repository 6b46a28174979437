"""Find several examples that were given the same wrong label.

Leave-one-out cannot, as each of them is vouched for by the others. They show when their whole class is left
out: they are then read as another class, and are as like that class as they are unlike the rest of their own.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.evaluation.summary import SUSPICION, Suspect, ValidationRecord
from glyphlearn.stored import Stored

FEWEST, FEWEST_OTHERS = 3, 2  # strays, and examples of their label that are not, for means to tell anything
# As shares of the strays' kinship with the class that they look like: the most that they have with their own,
# and the most that the rest of their own has with that class.
OWN_KINSHIP, OTHERS_KINSHIP = 0.9, 0.5
TYPICAL, PLENTY = 0.9, 5  # Fewer strays than plenty must have this share of that class's kinship with itself.


@dataclass(frozen=True)
class Strays:
    """For each validated example, the class that it `belongs` to if it is a stray, or else -1."""

    belongs: NDArray

    @classmethod
    def find(cls, kinship: NDArray | None, truth: NDArray, guesses: NDArray, confidences: NDArray) -> Self:
        """Take the validated examples' kinship, their classes, and their leave-class-out predictions."""
        belongs = np.full(len(truth), -1)
        if kinship is None or kinship.shape[1] < 2:
            return cls(belongs)
        # Kinship counts from an ordinary class's. Of very few classes, the farthest has to stand for that.
        ordinary = np.sort(kinship, axis=1)[:, [(kinship.shape[1] - 2) // 2]]
        kinship, sure = kinship - ordinary, confidences >= SUSPICION
        pairs, counts = np.unique(np.column_stack([truth, guesses])[sure], axis=0, return_counts=True)
        for label, guess in pairs[counts >= FEWEST]:
            strays = sure & (truth == label) & (guesses == guess)
            others, hosts = (truth == label) & ~strays, truth == guess
            if others.sum() < FEWEST_OTHERS or not hosts.any():
                continue
            near = kinship[strays, guess].mean()
            if (
                kinship[strays, label].mean() < OWN_KINSHIP * near
                and kinship[others, guess].mean() < OTHERS_KINSHIP * near
                and (strays.sum() >= PLENTY or near > TYPICAL * kinship[hosts, guess].mean())
            ):
                belongs[strays] = guess
        return cls(belongs)

    def among(
        self, suspects: list[Suspect], validation: ValidationRecord, names: list[str], labels: list[str]
    ) -> list[Suspect]:
        """Put the strays before the leave-one-out `suspects`, and clear those that only look like strays."""
        known = sorted(set(labels))
        strays = [
            Suspect(names[example], labels[example], known[guess])
            for example, guess in zip(validation.examples.tolist(), self.belongs.tolist(), strict=True)
            if guess >= 0
        ]
        named, misled = {stray.name for stray in strays}, {(stray.guess, stray.label) for stray in strays}
        return strays + [one for one in suspects if one.name not in named and one[1:] not in misled]

    def to_arrays(self) -> dict[str, NDArray]:
        return vars(self).copy()

    @classmethod
    def from_arrays(cls, stored: Stored, validated: int, count: int) -> Self:
        return cls(stored.take("belongs", np.int64, (validated,), (-1, count - 1)))
