"""Finding a typed value in a photo before anything is taught, by an untaught reading of each proposal."""

import logging
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby, product
from math import pi
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from glyphlearn.constraints.constraint import Constraint
from glyphlearn.direction import is_right_to_left, to_visual
from glyphlearn.images.foreground import to_grey
from glyphlearn.lines.decoder import Decoder
from glyphlearn.lines.geometry import quantiles
from glyphlearn.lines.recogniser import LineRecogniser
from glyphlearn.photos.proposals import Pass, propose
from glyphlearn.photos.rectangles import SAME_BOX, SAME_PLACE, Rectangle, both_ways
from glyphlearn.photos.scene import LONGEST, Scene
from glyphlearn.pretrained.detector import Detector
from glyphlearn.pretrained.recogniser import HEIGHT, Backbone
from glyphlearn.pretrained.source import PretrainedUnavailable
from glyphlearn.progress import Progress, silent
from glyphlearn.text import characters

FOUND = 0.6  # the likeness to the typed text from which a place is taken to show it
EXTRA = 0.4  # the cost of a character that was not typed, such as a unit's, against a wrong or missing one
MOST_READ = 48  # boxes from one pass
LIKE_SHAPE = 1.4  # Once the value is found, only boxes of its aspect, within this factor, may show it again.
GIVEN = 0.5  # the intersection over union with the user's box from which a place shows the value
LOOKALIKES = str.maketrans("OQDIL|SBZ", "000111582")  # which an untaught reader cannot tell apart

logger = logging.getLogger("glyphlearn")


def detector_at_hand(setting: str | None, progress: Progress = silent) -> Detector | None:
    """Return the detector if both pretrained networks can be had. If not, say what would help."""
    try:
        Backbone(setting).load(progress)
        return Detector(setting).load(progress)
    except PretrainedUnavailable as error:
        why = "it is turned off" if error.reason == "off" else error
        logger.warning("Searching the photos without PP-OCRv6, which finds more values: %s", why)
        return None


class UntaughtReader:
    """Reads a place roughly: by PP-OCRv6 as it comes or, with no `detector`, by the starter.

    `texts` are all that is typed, which tell the characters to expect.
    """

    def __init__(self, detector: Detector | None, texts: Iterable[str]) -> None:
        self.detector = detector
        if detector:
            self._backbone = backbone = Backbone(detector.setting)
            typed = set("".join(texts))
            columns = [
                n for n, symbol in enumerate(backbone.characters) if symbol.isascii() or symbol in typed
            ]
            self._symbols = [backbone.characters[column] for column in columns]
            self._weights, self._bias = backbone.output_weights[:, columns], backbone.output_bias[columns]
        else:
            self._decoder = Decoder(LineRecogniser.starter(), Constraint(), 0)

    def __call__(self, scene: Scene, place: Rectangle) -> str:
        if not self.detector:
            line = scene.read(place, self._decoder)
            return line.guess if line else ""
        place = place.grown(0.15, 0)
        grey = to_grey(scene.patch(place, round(HEIGHT * min(place.aspect, LONGEST)), HEIGHT))
        low, high = quantiles(grey[HEIGHT // 4 : -HEIGHT // 4, HEIGHT // 8 : -HEIGHT // 8], 0.02, 0.9)
        levels = (grey.astype(np.float32) - low) / max(high - low, 8)
        context = self._backbone((255 * (0.08 + 0.8 * levels).clip(0, 1)).astype(np.uint8)).context
        best = (context @ self._weights + self._bias).argmax(axis=1)
        return "".join(self._symbols[symbol] for symbol, _ in groupby(best.tolist()))


def likeness(typed: str, read: str) -> float:
    """Return how well a rough reading shows a typed line, from 0 to 1, by their letters and digits."""
    wanted = _folded("".join(to_visual(characters(typed), is_right_to_left([typed]))))
    cost = Levenshtein.distance(wanted, _folded(read), weights=(round(10 * EXTRA), 10, 10)) / 10
    return max(1 - cost / max(len(wanted), 1), 0)


def _folded(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).upper().translate(LOOKALIKES)))


class Sighting(NamedTuple):
    """The proposals in one photo: their `places` both ways, and the index of each one's pass.

    `likeness` is (places, lines), to each line of the typed value. It is 0 for a place that was not read.
    `run` is the number of passes that were run.
    """

    places: list[Rectangle]
    passes: NDArray[np.int64]
    likeness: NDArray[np.float64]
    run: int

    def best(self, scores: NDArray) -> list[int] | None:
        """Return a place for each line, none on top of another, with the highest sum of such `scores`."""
        shortlists = (np.argsort(-column, kind="stable")[: 2 + 12 // len(scores.T)] for column in scores.T)
        stacks: list[list[int]] = [[]]
        for line, shortlist in enumerate(shortlists):  # a beam search
            longer = [
                [*stack, int(place)]
                for stack, place in product(stacks, shortlist)
                if all(self.places[place].overlap(self.places[other]) < SAME_PLACE for other in stack)
            ]
            stacks = sorted(longer, key=lambda stack: -scores[stack, range(line + 1)].sum())[:10]
        return stacks[0] if stacks else None

    def corners(self, chosen: list[int]) -> NDArray[np.float64]:
        """Return the (4, 2) corners of the rectangle around some of the places."""
        points = np.concatenate([self.places[place].corners for place in chosen])
        return Rectangle.around(points, self.places[chosen[0]].angle).corners

    def found(self, least: float = FOUND) -> list[int] | None:
        """Return the place of each line, if all have at `least` this likeness."""
        best = self.best(self.likeness)
        return best if best and self.likeness[best, range(len(best))].min() >= least else None


def sight(
    scene: Scene,
    lines: Sequence[str],
    reader: UntaughtReader,
    passes: Sequence[Pass],
    usual: int,
    within: Rectangle | None = None,
    enough: float = FOUND,
) -> Sighting:
    """Search a photo for typed lines: by the `usual` first passes, then by more until they are like `enough`.

    If the user put the value `within` a box, only that is searched, and its rows count as found.
    """
    places, origins, rows, read = list[Rectangle](), list[int](), list[list[float]](), dict[Rectangle, str]()

    def judge(place: Rectangle) -> list[float]:
        twin = next(
            (other for other in read if place.turn_to(other) < 1 and place.iou(other) > SAME_BOX), place
        )
        if twin not in read:
            read[twin] = reader(scene, twin)
        least = [FOUND * (place.iou(row) > GIVEN) for row in given] or [0.0] * len(lines)
        return [max(likeness(line, read[twin]), floor) for line, floor in zip(lines, least, strict=True)]

    def sighting(run: int) -> Sighting:
        return Sighting(places, np.array(origins, np.int64), np.array(rows).reshape(-1, len(lines)), run)

    if given := within.rows(len(lines)) if within else []:
        places, origins = both_ways(given), [-1] * 2 * len(lines)
        rows = np.kron(np.eye(len(lines)), [[FOUND], [0]]).tolist()
    for number, search in enumerate(passes):
        if number >= usual and sighting(number).found(FOUND if within else enough):
            return sighting(number)
        found = [places[best] for best in sighting(number).found() or ()]
        boxes = both_ways(propose(scene, search, reader.detector, set(map(len, lines)))[:MOST_READ])
        first = len(places)
        places += boxes
        origins += [number] * len(boxes)
        rows += [[0.0] * len(lines)] * len(boxes)
        for index in [*range(first, len(places), 2), *range(first + 1, len(places), 2)]:
            if within:
                wanted = places[index].overlap(within) > 0.7 and places[index].turn_to(within) < pi / 4
            elif found:
                wanted = any(_may_show_again(places[index], place) for place in found)
            else:  # Text is seldom upside down, so that is tried only where all else has failed.
                wanted = index % 2 == 0 or max(map(max, rows)) < FOUND
            if wanted:
                rows[index] = judge(places[index])
    return sighting(len(passes))


def _may_show_again(box: Rectangle, found: Rectangle) -> bool:
    """Whether a box may be another of a place where the value was found, or of a second copy of the value."""
    is_like = 1 / LIKE_SHAPE < box.aspect / found.aspect < LIKE_SHAPE
    return box.turn_to(found) < pi / 2 and (is_like or box.overlap(found) > SAME_PLACE / 2)
