"""The log odds that a place shows a line of the taught kind of value.

A line's role is its number in a value of so many lines. The evidence is the place's appearance, its position,
and how legible its reading is and how near to a taught format.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import cos, hypot, log, sin
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from glyphlearn.lines.formats import format_of
from glyphlearn.photos.appearance import Appearance
from glyphlearn.photos.proposals import PASSES, Pass
from glyphlearn.photos.rectangles import Rectangle
from glyphlearn.photos.scene import Scene
from glyphlearn.results import Line
from glyphlearn.stored import Stored, nested

# The prior of the weights of appearance, position, format and legibility, and of the bias. Position counts
# for little unless the examples have look-alikes that only it tells apart.
ODDS = np.array([16.0, 1.0, 1.2, 5.0, -3.5])
ODDS_SPREAD = np.array([4.0, 2.5, 0.4, 0.1, 1.5])
MOST_EDITS = 4  # A reading that is further from every taught format is no less likely.
LEAST_POSITION_SPREAD = np.array([0.015, 0.015, 0.15, 0.1, 0.1])  # as `position` gives them
LEAST_LINK_SPREAD = np.array([1.0, 0.3, 0.25, 0.15])  # as `link` gives them
USUAL_LINK, WORST_LINK = 8, 12  # the squared distance that costs nothing, and the most that one costs


class Role(NamedTuple):
    lines: int
    line: int  # from 0


def roles_of(labels: Iterable[str]) -> list[Role]:
    return [
        Role(count, line)
        for count in sorted({label.count("\n") + 1 for label in labels})
        for line in range(count)
    ]


def position(place: Rectangle, scene: Scene) -> list[float]:
    """Describe where a place lies in its photo, how large it is, and how it is turned."""
    size = log(place.height / hypot(scene.width, scene.height))
    return [place.x / scene.width, place.y / scene.height, size, cos(place.angle), sin(place.angle)]


def link(above: Rectangle, below: Rectangle) -> list[float]:
    """Describe how a line lies against the one before it."""
    along, down = above.offset(below.x, below.y)
    height = (above.height + below.height) / 2
    return [along / height, down / height, log(below.height / above.height), above.turn_to(below)]


def gaussian(rows: Sequence[Sequence[float]], least: NDArray) -> NDArray:
    """Return the mean and the standard deviation, which is at least `least`, of each column."""
    return np.array(
        [np.mean(rows, axis=0), np.hypot(np.std(rows, axis=0), least)] if rows else [0 * least, least]
    )


def usualness(positions: NDArray, usual: NDArray) -> NDArray:
    """Return how usual each position is, from -1 to 0, given the `gaussian` of the taught ones."""
    distances = np.square((positions - usual[..., 0, :]) / usual[..., 1, :]).mean(axis=-1)
    return -distances / (distances + 4)


def format_fit(text: str, formats: Iterable[str]) -> float:
    """Return minus the number of edits from a text's format to the nearest of these."""
    own = format_of(text)
    return -min(
        (Levenshtein.distance(own, other, score_cutoff=MOST_EDITS - 1) for other in formats), default=0
    )


def legibility(line: Line) -> float:
    """Return the log of the mean confidence of a line's characters."""
    return log(max(float(np.mean([char.confidence for word in line.words for char in word.chars])), 1e-3))


@dataclass(frozen=True)
class Locator:
    """`passes` are in the order to try them, and the first `usual` ones are always run.

    For each role there are the `gaussian`s of its `positions` and of its `links`. `odds` weighs the evidence.
    """

    passes: list[Pass]
    usual: int
    appearance: Appearance
    positions: NDArray
    links: NDArray
    odds: NDArray

    def before_reading(self, features: NDArray, positions: NDArray) -> NDArray:
        """Return the (places, roles) log odds, which a reading can only lower."""
        placed = usualness(positions[:, None], self.positions)
        return self.odds[0] * self.appearance(features) + self.odds[1] * placed + self.odds[4]

    def from_reading(self, line: Line, formats: Iterable[str]) -> float:
        return float(self.odds[2] * format_fit(line.guess, formats) + self.odds[3] * legibility(line))

    def from_link(self, role: int, above: Rectangle, below: Rectangle) -> float:
        distance = np.square((link(above, below) - self.links[role, 0]) / self.links[role, 1]).sum()
        return -float(np.clip((distance - USUAL_LINK) / 2, 0, WORST_LINK))

    def to_arrays(self) -> dict[str, NDArray]:
        return nested("appearance", self.appearance.to_arrays()) | {
            "passes": np.array([PASSES.index(search) for search in self.passes], np.int64),
            "usual": np.array(self.usual, np.int64),
            "positions": self.positions,
            "links": self.links,
            "odds": self.odds,
        }

    @classmethod
    def from_arrays(cls, stored: Stored, roles: int) -> Self:
        passes = stored.take("passes", np.int64, (len(PASSES),), (0, len(PASSES) - 1))
        positions = stored.take("positions", np.float64, (roles, 2, len(LEAST_POSITION_SPREAD)), (-1e4, 1e4))
        links = stored.take("links", np.float64, (roles, 2, len(LEAST_LINK_SPREAD)), (-1e4, 1e4))
        stored.require(min(positions[:, 1].min(), links[:, 1].min()) > 1e-3, "positions")
        return cls(
            [PASSES[number] for number in passes],
            int(stored.take("usual", np.int64, (), (1, len(PASSES)))),
            Appearance.from_arrays(stored.under("appearance"), roles),
            positions,
            links,
            stored.take("odds", np.float64, ODDS.shape, (-100, 100)),
        )
