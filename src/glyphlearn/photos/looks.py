"""Learning the values' appearance from the matched places, and choosing among the places by it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from glyphlearn.photos.appearance import Appearance
from glyphlearn.photos.locator import Role
from glyphlearn.photos.matching import FOUND, Sighting
from glyphlearn.photos.rectangles import SAME_PLACE
from glyphlearn.photos.searching import Searched

AS_GOOD = 0.15  # A box whose likeness is within this of the best one's shows the value too,
MUCH_WORSE = 0.35  # and one that is so far below it is a part of the value, or holds more than it.
LOOKS_RIGHT = 0.4  # the appearance from which a place is taken for a value that could not be read there
MOST_VALUES, MOST_OTHERS = 500, 1100  # places that appearance is fitted to; its time grows with their cube


@dataclass(frozen=True)
class Looks:
    """The fitted `appearance`. By photo, each place's `verdicts`, and its `scores` for each of its lines.

    The scores are as if that photo had not been taught.
    """

    appearance: Appearance
    roles: list[Role]
    verdicts: dict[int, NDArray]
    scores: dict[int, NDArray]

    @classmethod
    def fit(
        cls,
        searched: dict[int, Searched],
        chosen: dict[int, list[int]],
        roles: list[Role],
        rng: np.random.Generator,
    ) -> "Looks":
        verdicts = {n: _verdicts(searched[n].sighting, best) for n, best in chosen.items()}
        rows = np.array([(n, place, line) for n, each in verdicts.items() for place, line in enumerate(each)])
        values, others = (rng.permutation(rows[kept]) for kept in (rows[:, 2] >= 0, rows[:, 2] == -1))
        values = values[:MOST_VALUES]

        def features(rows: NDArray) -> NDArray:
            return np.array([searched[n].features[place] for n, place, _ in rows])

        def fitted(others: NDArray) -> tuple[Appearance, Callable[[int], Appearance]]:
            rows = np.vstack([values, others])
            targets = np.zeros((len(rows), len(roles)))
            targets[
                range(len(values)), [roles.index(Role(len(chosen[n]), line)) for n, _, line in values]
            ] = 1
            return Appearance.fit(features(rows), targets, rows[:, 0])

        if len(others) > MOST_OTHERS:  # Half are then the hard negatives of a first fit.
            some, rest = np.split(others, [MOST_OTHERS // 2])
            hardest = np.argsort(-fitted(some)[0](features(rest)).max(axis=1))
            others = np.vstack([some, rest[hardest[: MOST_OTHERS // 2]]])
        appearance, without = fitted(others)
        scores = {}
        for n, each in searched.items():
            first = roles.index(Role(len(each.lines), 0))
            scores[n] = without(n)(each.features)[:, first : first + len(each.lines)]
        return cls(appearance, roles, verdicts, scores)

    def choose(self, number: int, searched: Searched) -> list[int] | None:
        """Return the place of each line of a photo's value, by both its text and its look."""
        sighting, scores = searched.sighting, self.scores[number]
        if searched.photo.box is not None:
            return sighting.found()
        fit = (sighting.likeness >= FOUND) | (scores >= LOOKS_RIGHT)
        best = sighting.best(np.where(fit, sighting.likeness + 0.4 * scores, -10))
        return best if best and fit[best, range(len(best))].all() else None

    def is_likeliest(self, number: int) -> bool:
        return bool((self.verdicts[number][self.scores[number].argmax(axis=0)] != -1).all())


def _verdicts(sighting: Sighting, best: list[int]) -> NDArray:
    """Return the line that each place shows, -1 for one that shows none, and -2 for one that is in doubt."""
    verdicts = np.where(sighting.likeness.max(axis=1) < FOUND, -1, -2)  # The value may be there twice.
    for line, chosen in enumerate(best):
        anchor, below = sighting.places[chosen], sighting.likeness[chosen, line] - sighting.likeness[:, line]
        for number, place in enumerate(sighting.places):
            if verdicts[number] < 0 and place.turn_to(anchor) < 1 and place.overlap(anchor) >= SAME_PLACE:
                same = place.iou(anchor)
                if below[number] <= AS_GOOD and same > 0.4:
                    verdicts[number] = line
                elif below[number] < MUCH_WORSE or same > 0.6:
                    verdicts[number] = -2
    verdicts[best] = range(len(best))
    return verdicts
