"""Teaching from whole photos: find each typed value, learn its look, and teach the lines that show it."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import fit_weights
from glyphlearn._compute.threads import parallel_map, serial_libraries
from glyphlearn.constraints.constraint import Constraint
from glyphlearn.datasets.examples import Examples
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
from glyphlearn.photos.locator import ODDS, ODDS_SPREAD, Locator, Role, gaussian, roles_of
from glyphlearn.photos.looks import Looks
from glyphlearn.photos.proposals import refine
from glyphlearn.photos.record import PhotoRecord, crop_names
from glyphlearn.photos.rectangles import SAME_BOX, SAME_PLACE, Rectangle
from glyphlearn.photos.scene import Scene
from glyphlearn.photos.searching import Searched, search_photos
from glyphlearn.photos.synthetic_values import draw_value, expected_characters, synthetic_values
from glyphlearn.pretrained.detector import Detector
from glyphlearn.progress import Progress
from glyphlearn.registry import Options

CROPS, MOST_CROPS = 160, 4  # Each line is cut in several ways, to give about so many crops; at most so many.
VOTE = 0.7  # the usual share of PP-OCRv6, which bears clutter and perspective better than the other network
EFFORT = 0.5  # of the usual training; with that share of the vote, more reads no better
# The share of the head's corrections that is kept, by the number of different lines. Few would bias it.
CORRECTION = {5: 0.5, 25: 1.0}
MOST_RIVALS, RIVAL_LOOK = 100, 0.08  # other places that are read to fit the odds, and their least appearance


def fit_photos(
    examples: Examples, detector: Detector | None, options: Options, progress: Progress
) -> tuple[Locator, LineRecogniser, PhotoRecord]:
    """Return the parts of a photo recogniser."""
    real = np.flatnonzero(~examples.drawn).tolist()
    if not real:
        raise SourceError("there is nothing to teach: no readable photo has a text")
    roles, rng = roles_of(examples.labels[n] for n in real), np.random.default_rng(options.seed)
    with serial_libraries:
        passes, usual, searched = search_photos(examples, real, detector, progress)
        chosen = {n: best for n, each in searched.items() if (best := each.sighting.found())}
        if not chosen:
            raise SourceError(
                "the typed text was found in none of the photos. Check that each shows its text, or give "
                f"some a box in a {BOX_ENDING} file. If they are no photos of text, give their --layout"
            )
        looks = Looks.fit(searched, chosen, roles, rng)
        # Appearance settles doubtful matches, and finds the values that an untaught reader cannot read.
        settled = {n: best for n, each in searched.items() if (best := looks.choose(n, each))}
        if settled != chosen:
            chosen, looks = settled, Looks.fit(searched, settled, roles, rng)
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


def _crops(
    examples: Examples,
    searched: dict[int, Searched],
    chosen: dict[int, list[int]],
    looks: Looks,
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
    engine, head, calibration, record = fit_lines(
        lines, options, progress, expected_characters(texts), VOTE, EFFORT
    )
    if head:
        share = np.float32(np.interp(len(set(texts)), list(CORRECTION), list(CORRECTION.values())))
        head = replace(head, network=head.network.with_output(share * head.network.layers[-1]))
    return LineRecogniser(lines.names, lines.labels, engine, head, calibration, record), made_up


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
    looks: Looks,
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
    decoder = Decoder(recogniser, Constraint(), 0)

    def read(rival: tuple[float, float, int, int, Rectangle]) -> list[float] | None:
        score, placed, role, number, place = rival
        if not (line := Scene(searched[number].photo.pixels()).read(place, decoder)):
            return None
        return [score, placed, evidence.format_fit(line.guess, formats[role]), evidence.legibility(line), 1]

    others = list(filter(None, parallel_map(read, sorted(rivals, reverse=True)[:MOST_RIVALS])))
    if len(chosen) < 2:  # No photo can be left out.
        return ODDS
    features = np.array(values + others)
    right = (np.arange(len(features)) < len(values)).astype(int)
    odds = fit_weights(np.stack([np.zeros_like(features), features], axis=1), right, ODDS, ODDS_SPREAD)
    return np.r_[odds[:-1].clip(0), min(odds[-1], ODDS[-1] / 2)]
