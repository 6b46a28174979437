"""Teaching from whole photos: find each typed value, learn its look, and teach the lines that show it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import fit_weights
from glyphlearn._compute.threads import parallel_map, serial_libraries
from glyphlearn.constraints.constraint import Constraint
from glyphlearn.datasets.examples import Examples
from glyphlearn.datasets.photos import Photo
from glyphlearn.datasets.value_boxes import BOX_ENDING
from glyphlearn.errors import SourceError
from glyphlearn.images.foreground import to_grey
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.lines.decoder import Decoder
from glyphlearn.lines.fitting import fit_lines
from glyphlearn.lines.formats import format_of
from glyphlearn.lines.geometry import take_line
from glyphlearn.lines.recogniser import LineRecogniser
from glyphlearn.photos import locator as evidence
from glyphlearn.photos.appearance import Appearance, describe
from glyphlearn.photos.locator import ODDS, ODDS_SPREAD, Locator, Role, gaussian, roles_of
from glyphlearn.photos.matching import FOUND, Sighting, UntaughtReader, sight
from glyphlearn.photos.proposals import PASSES, Pass, refine
from glyphlearn.photos.record import PhotoRecord, crop_names
from glyphlearn.photos.rectangles import SAME_BOX, SAME_PLACE, Rectangle
from glyphlearn.photos.scene import Scene
from glyphlearn.photos.synthetic_values import draw_value, expected_characters, synthetic_values
from glyphlearn.pretrained.detector import Detector
from glyphlearn.progress import Progress
from glyphlearn.registry import Options

SURVEYED = 10  # photos are searched by every pass, to rank the passes
CHEAP = 0.1  # A second pass that costs less is always run, as it may find a rival.
TIME_COST = 0.3  # the mean likeness that a pass at 1,000 pixels must add to be worth running always
AS_GOOD = 0.15  # A box whose likeness is within this of the best one's shows the value too,
MUCH_WORSE = 0.35  # and one that is so far below it is a part of the value, or holds more than it.
LOOKS_RIGHT = 0.4  # the appearance from which a place is taken for a value that could not be read there
MOST_VALUES, MOST_OTHERS = 500, 1100  # places that appearance is fitted to; its time grows with their cube
CROPS, MOST_CROPS = 160, 4  # Each line is cut in several ways, to give about so many crops; at most so many.
VOTE = (
    0.7  # the usual share of PP-OCRv6, which bears clutter and perspective better than the built-in network
)
# The share of the head's corrections that is kept, by the number of different lines. Few would bias it.
CORRECTION = {5: 0.5, 25: 1.0}
MOST_RIVALS, RIVAL_LOOK = 100, 0.08  # other places that are read to fit the odds, and their least appearance


class Searched(NamedTuple):
    """A photo's proposals, with each one's appearance `features` and position. `lines` is its typed value."""

    photo: Photo
    size: tuple[int, int]
    lines: list[str]
    sighting: Sighting
    features: NDArray
    positions: NDArray


def fit_photos(
    examples: Examples, detector: Detector | None, options: Options, progress: Progress
) -> tuple[Locator, LineRecogniser, PhotoRecord]:
    """Return the parts of a photo recogniser."""
    real = np.flatnonzero(~examples.drawn).tolist()
    if not real:
        raise SourceError("there is nothing to teach: no readable photo has a text")
    roles, rng = roles_of(examples.labels[n] for n in real), np.random.default_rng(options.seed)
    with serial_libraries:
        passes, usual, searched = _search(examples, real, detector, progress)
        chosen = {n: best for n, each in searched.items() if (best := each.sighting.found())}
        if not chosen:
            raise SourceError(
                "the typed text was found in none of the photos. Check that each shows its text, or give "
                f"some a box in a {BOX_ENDING} file. If they are no photos of text, give their --layout"
            )
        looks = _Looks.fit(searched, chosen, roles, rng)
        # Appearance settles doubtful matches, and finds the values that an untaught reader cannot read.
        chosen = {n: best for n, each in searched.items() if (best := looks.choose(n, each))}
        looks = _Looks.fit(searched, chosen, roles, rng)
        crops, greys = _crops(examples, searched, chosen, looks, detector)
        recogniser, made_up = _fit_lines(examples, crops, greys, options, rng, progress)
        positions, links = _layouts(searched, chosen, roles)
        odds = _odds(searched, chosen, looks, positions, recogniser)
    outlines = np.zeros((len(examples), 4, 2))
    for n, best in chosen.items():
        outlines[n] = (searched[n].sighting.corners(best) / searched[n].size).clip(0, 1)
    missed = 1 - sum(looks.is_likeliest(n) for n in chosen) / len(real)
    locator = Locator(passes, usual, looks.appearance, positions, links, odds)
    return locator, recogniser, PhotoRecord(outlines, crops, made_up, missed)


def _search(
    examples: Examples, real: list[int], detector: Detector | None, progress: Progress
) -> tuple[list[Pass], int, dict[int, Searched]]:
    """Search a few photos by every pass, and the rest by the best. Also return the ranked passes."""
    reader, searched = UntaughtReader(detector, examples.labels), dict[int, Searched]()

    def search(numbers: list[int], passes: Sequence[Pass], usual: int) -> None:
        def one(number: int) -> Searched:
            photo, lines = examples.photos[number], examples.labels[number].splitlines()
            scene, within = Scene(photo.pixels()), None if photo.box is None else Rectangle.of(photo.box)
            sighting = sight(scene, lines, reader, passes, usual, within)
            positions = np.array([evidence.position(place, scene) for place in sighting.places])
            return Searched(
                photo,
                (scene.width, scene.height),
                lines,
                sighting,
                describe(scene, sighting.places),
                positions,
            )

        for number, each in zip(numbers, parallel_map(one, numbers), strict=True):
            searched[number] = each
            progress("Finding the values", len(searched) / len(real))

    search(real[:: -(-len(real) // SURVEYED)], PASSES, len(PASSES))
    passes, usual = _ranked([each.sighting for each in searched.values()])
    search([number for number in real if number not in searched], passes, usual)
    return passes, usual, dict(sorted(searched.items()))


def _ranked(sightings: list[Sighting]) -> tuple[list[Pass], int]:
    """Order the passes by what each adds for its time. Also return how many are worth running always."""
    numbers = range(len(PASSES))
    shown = np.hstack(
        [[each.likeness[each.passes == n].max(axis=0, initial=0) for n in numbers] for each in sightings]
    )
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


@dataclass(frozen=True)
class _Looks:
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
    ) -> "_Looks":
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


def _crops(
    examples: Examples,
    searched: dict[int, Searched],
    chosen: dict[int, list[int]],
    looks: _Looks,
    detector: Detector | None,
) -> tuple[NDArray, list[NDArray]]:
    """Cut out the values' lines as reading will. Return each one's photo and line, and their pixels."""
    most = int(np.clip(round(CROPS / sum(map(len, chosen.values()))), 1, MOST_CROPS))
    owners, greys = [], []
    for number, best in chosen.items():
        scene, sighting = Scene(searched[number].photo.pixels()), searched[number].sighting
        for line, first in enumerate(best):
            places = [sighting.places[first], refine(scene, sighting.places[first], detector)]
            places = places[::-1] if number % 2 else places
            for other in np.flatnonzero(looks.verdicts[number] == line):
                if all(sighting.places[other].iou(place) < SAME_BOX for place in places):
                    places.append(sighting.places[other])
            greys += [scene.line(place)[0] for place in places[:most]]
            owners += [(number, line)] * len(places[:most])
    for number in np.flatnonzero(examples.drawn).tolist():
        greys.append(to_grey(examples.photos[number].pixels()))
        owners.append((number, 0))
    return np.array(owners, np.int64), greys


def _fit_lines(
    examples: Examples,
    crops: NDArray,
    greys: list[NDArray],
    options: Options,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[LineRecogniser, list[str]]:
    """Teach the crops to a line recogniser. Also return the values that were made up and taught with them."""
    names, texts = crop_names(crops, examples.names, examples.labels)
    geometries, made_up = [take_line(grey)[0] for grey in greys], synthetic_values(texts, rng)
    light = bool(np.median([geometry.lightness for geometry in geometries]) > 0)
    geometries += [take_line(draw_value(text, light, rng))[0] for text in made_up]
    pictures = ImageBatch.of_grey(geometry.grey for geometry in geometries)
    drawn = np.r_[examples.drawn[crops[:, 0]], np.ones(len(made_up), bool)]
    lines = Examples(names + made_up, texts + made_up, pictures, drawn)
    engine, head, *rest = fit_lines(lines, options, progress, expected_characters(texts), VOTE)
    if head:
        share = np.float32(np.interp(len(set(texts)), list(CORRECTION), list(CORRECTION.values())))
        head = replace(head, network=head.network.with_output(share * head.network.layers[-1]))
    return LineRecogniser(lines.names, lines.labels, engine, head, *rest), made_up


def _layouts(
    searched: dict[int, Searched], chosen: dict[int, list[int]], roles: list[Role]
) -> tuple[NDArray, NDArray]:
    """Return each role's Gaussians: of its position, and of how it lies against the line before it."""
    positions, links = ({role: list[list[float]]() for role in roles} for _ in range(2))
    for number, best in chosen.items():
        places = [searched[number].sighting.places[place] for place in best]
        for line, place in enumerate(best):
            positions[Role(len(best), line)].append(searched[number].positions[place])
        for line, pair in enumerate(pairwise(places), 1):
            links[Role(len(best), line)].append(evidence.link(*pair))
    return (
        np.array([gaussian(rows, evidence.LEAST_POSITION_SPREAD) for rows in positions.values()]),
        np.array([gaussian(rows, evidence.LEAST_LINK_SPREAD) for rows in links.values()]),
    )


def _odds(
    searched: dict[int, Searched],
    chosen: dict[int, list[int]],
    looks: _Looks,
    positions: NDArray,
    recogniser: LineRecogniser,
) -> NDArray:
    """Fit the weights of the evidence to each value's best place, and to the likeliest other places."""
    formats = [Counter[str]() for _ in looks.roles]
    for number in chosen:
        for line, text in enumerate(lines := searched[number].lines):
            formats[looks.roles.index(Role(len(lines), line))][format_of(text)] += 1
    values, rivals = [], []
    for number in chosen:
        each, verdicts = searched[number], looks.verdicts[number]
        for line, (text, scores) in enumerate(zip(each.lines, looks.scores[number].T, strict=True)):
            role = looks.roles.index(Role(len(each.lines), line))
            placed = evidence.usualness(each.positions, positions[role])
            own, other = (int(np.where(verdicts == verdict, scores, -1).argmax()) for verdict in (line, -1))
            fit = evidence.format_fit(text, formats[role] - Counter([format_of(text)]))
            values.append([scores[own], placed[own], fit, 0, 1])
            place = each.sighting.places[other]
            apart = place.overlap(each.sighting.places[own]) < SAME_PLACE
            if verdicts[other] == -1 and scores[other] > RIVAL_LOOK and apart:
                rivals.append((scores[other], placed[other], role, number, place))
    decoder = Decoder(recogniser, Constraint.of(None, None, None), 0)

    def read(rival: tuple[float, float, int, int, Rectangle]) -> list[float] | None:
        score, placed, role, number, place = rival
        line = Scene(searched[number].photo.pixels()).read(place, decoder)
        return line and [
            score,
            placed,
            evidence.format_fit(line.guess, formats[role]),
            evidence.legibility(line),
            1,
        ]

    others = list(filter(None, parallel_map(read, sorted(rivals, reverse=True)[:MOST_RIVALS])))
    if len(chosen) < 2:  # No photo can be left out.
        return ODDS
    features = np.array(values + others)
    right = (np.arange(len(features)) < len(values)).astype(int)
    odds = fit_weights(np.stack([np.zeros_like(features), features], axis=1), right, ODDS, ODDS_SPREAD)
    return np.r_[odds[:-1].clip(0), min(odds[-1], ODDS[-1] / 2)]
