"""Searching the taught photos for their values, and ranking the detector's passes by what they find."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map
from glyphlearn.datasets.examples import Examples
from glyphlearn.datasets.photos import Photo
from glyphlearn.photos import locator as evidence
from glyphlearn.photos.appearance import describe
from glyphlearn.photos.matching import FOUND, Sighting, UntaughtReader, sight
from glyphlearn.photos.proposals import PASSES, Pass
from glyphlearn.photos.rectangles import Rectangle
from glyphlearn.photos.scene import Scene
from glyphlearn.pretrained.detector import Detector
from glyphlearn.progress import Progress

SURVEYED = 10  # photos rank the passes
SMALL, PLAIN = 8, 0.9  # They are searched by so many, and by the larger ones until they have this likeness.
CHEAP = 0.1  # A second pass that costs less is always run, as it may find a rival.
MISSED = 0.04  # While the usual passes miss this share of the values, the next is added,
AFFORDABLE = 0.35  # if they then cost less than this together.
TIME_COST = 0.3  # the mean likeness that a pass at 1,000 pixels must add to be worth running always


class Searched(NamedTuple):
    """A photo's proposals, with each one's appearance `features` and position. `lines` is its typed value."""

    photo: Photo
    size: tuple[int, int]
    lines: list[str]
    sighting: Sighting
    features: NDArray
    positions: NDArray


def search_photos(
    examples: Examples, real: list[int], detector: Detector | None, progress: Progress
) -> tuple[list[Pass], int, dict[int, Searched]]:
    """Search a few photos by many passes, and the rest by the best. Also return the ranked passes."""
    reader, searched = UntaughtReader(detector, examples.labels), dict[int, Searched]()

    def search(numbers: list[int], passes: Sequence[Pass], usual: int, enough: float) -> None:
        def one(number: int) -> Searched:
            photo, lines = examples.photos[number], examples.labels[number].splitlines()
            scene, within = Scene(photo.pixels()), None if photo.box is None else Rectangle.of(photo.box)
            sighting = sight(scene, lines, reader, passes, usual, within, enough)
            positions = np.array([evidence.position(place, scene) for place in sighting.places])
            return Searched(
                photo,
                (scene.width, scene.height),
                lines,
                sighting,
                describe(scene, sighting.places[::2]),
                positions,
            )

        for number, each in zip(numbers, parallel_map(one, numbers), strict=True):
            searched[number] = each
            progress("Finding the values", len(searched) / len(real))

    search(real[:: -(-len(real) // SURVEYED)], PASSES, SMALL, PLAIN)
    passes, usual = _ranked([each.sighting for each in searched.values()])
    search(rest := [number for number in real if number not in searched], passes, usual, FOUND)
    return (
        passes,
        _widened(passes, usual, [searched[number].sighting for number in rest]),
        dict(sorted(searched.items())),
    )


def _widened(passes: list[Pass], usual: int, sightings: list[Sighting]) -> int:
    """Return how many passes to run always. Those that often miss a value would also miss a second one."""
    needed = np.array([each.run for each in sightings if each.found()])
    costs = np.cumsum([search.cost for search in passes])
    while np.sum(needed > usual) > MISSED * len(needed) and costs[usual] < AFFORDABLE:
        usual += 1
    return usual


def _by_pass(sighting: Sighting) -> NDArray:
    """Return the (passes, lines) best likeness. A pass that was not run counts as the last two."""
    shown = np.array(
        [sighting.likeness[sighting.passes == n].max(axis=0, initial=0) for n in range(len(PASSES))]
    )
    shown[sighting.run :] = shown[sighting.run - 2 : sighting.run].max(axis=0)
    return shown


def _ranked(sightings: list[Sighting]) -> tuple[list[Pass], int]:
    """Order the passes by what each adds for its time. Also return how many are worth running always."""
    numbers = range(len(PASSES))
    shown = np.hstack(list(map(_by_pass, sightings)))
    shown[shown < FOUND] = 0
    costs, order = TIME_COST * np.array([search.cost for search in PASSES]), list[int]()
    while len(order) < len(PASSES):
        gains = (shown - shown[order].max(axis=0, initial=0)).clip(0).mean(axis=1) + 0.02 * shown.mean(axis=1)
        if (gains := gains - costs - np.isin(numbers, order)).max() < 0.03:
            break
        order.append(int(gains.argmax()))
    usual = max(len(order), 1)
    order += [n for n in np.argsort(costs - shown.mean(axis=1), kind="stable").tolist() if n not in order]
    return [PASSES[number] for number in order], max(usual, 1 + (PASSES[order[1]].cost < CHEAP))
