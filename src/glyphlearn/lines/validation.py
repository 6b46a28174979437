"""Which lines are held out while teaching, and the record of how they were read."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.stored import Stored, as_array

ONE_IN, MOST = 5, 200  # one different text in so many is held out, up to so many
MASKS = "drawn", "held_out", "mislabelled"


def hold_out(
    texts: Sequence[str], real: NDArray[np.bool_], rng: np.random.Generator
) -> tuple[list[int], list[int]]:
    """Return the lines to validate on, and the lines to leave out of training until then.

    Lines with one text may be near copies, so they are left out together, and only one of them counts.
    """
    firsts = {texts[line]: int(line) for line in np.flatnonzero(real)[::-1]}
    chosen = rng.permutation(list(firsts.values()))[: min(len(firsts) // ONE_IN, MOST)].tolist()
    held = {texts[line] for line in chosen}
    return chosen, [line for line, text in enumerate(texts) if text in held]


class LineRecord(NamedTuple):
    """Masks of the lines that were `drawn` with a font, `held_out` for validation, or judged `mislabelled`.

    The last two kinds have `readings`. `refused` is the share of the held-out words that were refused.
    """

    drawn: NDArray[np.bool_]
    held_out: NDArray[np.bool_]
    mislabelled: NDArray[np.bool_]
    readings: list[str]
    refused: float

    @classmethod
    def empty(cls) -> Self:
        none = np.zeros(0, bool)
        return cls(none, none, none, [], 0.0)

    def to_arrays(self) -> dict[str, NDArray]:
        masks = {name: getattr(self, name) for name in MASKS}
        return masks | {"readings": as_array("\n".join(self.readings)), "refused": np.array(self.refused)}

    @classmethod
    def from_arrays(cls, stored: Stored, count: int) -> Self:
        drawn, held_out, mislabelled = (stored.take(name, np.bool_, (count,)) for name in MASKS)
        readings = stored.text("readings").split("\n")
        stored.require(len(readings) == count, "readings")
        return cls(
            drawn, held_out, mislabelled, readings, float(stored.take("refused", np.float64, (), (0, 1)))
        )
