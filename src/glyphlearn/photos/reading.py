"""Reading a whole photo: propose places, read the likeliest, and put the value together from its lines."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import pi
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.logistic import sigmoid
from glyphlearn.datasets.readings import has_shape_of_crop
from glyphlearn.images.picture import Picture
from glyphlearn.lines.decoder import Decoder, line_of
from glyphlearn.lines.formats import format_of
from glyphlearn.lines.words import word_of
from glyphlearn.photos.appearance import describe
from glyphlearn.photos.locator import Locator, Role, position
from glyphlearn.photos.proposals import propose, refine
from glyphlearn.photos.rectangles import SAME_BOX, SAME_PLACE, Rectangle, both_ways
from glyphlearn.photos.scene import MARGIN, Scene
from glyphlearn.pretrained.detector import Detector
from glyphlearn.reading.doubts import Doubt, with_doubts
from glyphlearn.reading.transcriber import result_of
from glyphlearn.results import REFUSED, Alternative, Char, Line, Result

PLACES = 6  # that are read for each role
SURE = 0.96  # the confidence from which a reading needs no second crop
FURTHER_PASSES, GRAVE_DOUBT = 1, 0.5  # for a value that is found, but read with less confidence than this
HOPELESS, ABSURD = -3.5, -8.0  # the log odds under which a place is not read, and a reading is no guess
UNLIKELY = -2.0  # the log odds under which a place is not read a second time
RIVAL = -1.0  # the log odds from which a second, legible value leaves the first in doubt
ILLEGIBLE = 0.1  # the confidence under which a reading does not show that its place holds something else
OTHER_WAY = 3.0  # A place is also read upside down if its log odds that way are lower by less than this,
ONE_WAY = frozenset("347ABCDEFGJKLPRTUVY")  # unless it is surely read with two of these upright shapes.
CLOSE_UP = 0.4  # Lines that fill this share of the image have no surroundings to be known by,
CLOSE_UP_ODDS = 5.0  # so they start from these log odds.
WIDENINGS = 2  # times that a crop is widened, while its text runs up to an end
WIDER = 1.0  # heights, each time


class View(NamedTuple):
    """One reading of a place, and the log odds that it is a line of the value: now, and before reading."""

    place: Rectangle
    line: Line
    odds: float
    prior: float


class Value(NamedTuple):
    """A view of each line. Its log odds are those of its weakest line; `support` adds up those of all."""

    views: list[View]
    odds: float
    support: float

    @property
    def guess(self) -> str:
        return "\n".join(view.line.guess for view in self.views)

    @property
    def is_allowed(self) -> bool:
        return all(view.line.status != "mismatch" for view in self.views)

    @property
    def fits(self) -> bool:
        return self.odds > 0 and self.is_allowed

    def rivals(self, best: "Value") -> bool:
        """Whether it may be the value instead: it nearly fits too, or looks likelier but is illegible."""
        if min(view.line.confidence for view in self.views) > ILLEGIBLE:
            is_likely = self.odds > RIVAL
        else:
            is_likely = self.odds > 0 or min(view.prior for view in self.views) > max(best.odds, 0)
        return is_likely and self.is_allowed and self.guess != best.guess and self.is_apart_from(best)

    def is_apart_from(self, other: "Value") -> bool:
        return all(one.place.overlap(two.place) < SAME_PLACE for one in self.views for two in other.views)


@dataclass(frozen=True)
class PhotoReader:
    """Finds and reads the value in a photo. `formats` are the taught ones, by role. Threads may share it."""

    detector: Detector | None
    locator: Locator
    formats: dict[Role, set[str]]
    decoder: Decoder

    def __call__(self, picture: Picture) -> Result:
        """Run the usual passes, and then more while nothing is found or the reading is in doubt."""
        search, further, passes = _Search(self, picture), 0, self.locator.passes
        lengths = {len(each) for formats in self.formats.values() for each in formats}
        if has_shape_of_crop(picture.size):
            search.add([search.scene.whole.grown(-min(MARGIN, search.scene.whole.aspect / 4), 0)])
        for done, each in enumerate(passes, 1):
            search.add(propose(search.scene, each, self.detector, lengths))
            if done >= self.locator.usual:
                values = search.values(1 + further)
                result = search.result(values)
                if values and values[0].odds > 0:
                    if result.confidence > GRAVE_DOUBT or result.alternatives or further == FURTHER_PASSES:
                        break
                    further += 1
        return result


class _Search:
    """The places that have been proposed in one photo, and the readings that have been made of them."""

    def __init__(self, reader: PhotoReader, picture: Picture) -> None:
        self.reader, self.scene, self.size = reader, Scene(picture.pixels), picture.size
        self.roles, self.places = list(reader.formats), list[Rectangle]()
        self.odds = np.zeros((0, len(self.roles)))
        self.readings: dict[Rectangle, Line | None] = {}
        self.scale = np.divide(picture.size, (self.scene.width, self.scene.height))

    def add(self, places: list[Rectangle]) -> None:
        """Score places, each for text that runs either way."""
        if not places:
            return
        scene, both = self.scene, both_ways(places)
        positions = np.array([position(place, scene) for place in both])
        odds = self.reader.locator.before_reading(describe(scene, places), positions)
        shares = np.array([place.width * place.height for place in both]) / (scene.width * scene.height)
        close_up = np.outer(shares, [role.lines for role in self.roles]) > CLOSE_UP
        close_up &= (positions[:, 3] > 0.9)[:, None]
        odds[close_up] = odds[close_up].clip(CLOSE_UP_ODDS)
        self.places, self.odds = self.places + both, np.vstack([self.odds, odds])

    def values(self, views: int) -> list[Value]:
        """Return the ways to put a value together from the lines that are read, the best first."""
        values, stacks = list[Value](), list[Value]()
        for number, role in enumerate(self.roles):
            lines = self._lines(number, views)
            if role.line:
                stacks = [longer for stack in stacks for longer in self._extended(stack, number, lines)]
                stacks = sorted(stacks, key=lambda stack: -stack.support)[: PLACES**2]
            else:
                stacks = [Value([view], view.odds, view.odds) for view in lines]
            values += stacks if role.line == role.lines - 1 else []
        return sorted(values, key=lambda value: (not value.fits, value.odds <= 0, -value.support))

    def _extended(self, stack: Value, role: int, lines: list[View]) -> Iterator[Value]:
        for view in lines:
            if stack.is_apart_from(Value([view], 0, 0)):
                odds = view.odds + self.reader.locator.from_link(role, stack.views[-1].place, view.place)
                yield Value([*stack.views, view], min(stack.odds, odds), stack.support + odds)

    def _lines(self, role: int, views: int) -> list[View]:
        """Read the likeliest places for a role, each from so many boxes and a refined one, which vote."""
        groups: list[list[View]] = []
        locator, formats = self.reader.locator, self.reader.formats[self.roles[role]]
        for number in np.argsort(-self.odds[:, role], kind="stable")[: 8 * PLACES * views]:
            place, odds = self.places[number], float(self.odds[number, role])
            found = any(view.odds > 0 for group in groups for view in group)
            if odds < (RIVAL if found else HOPELESS):
                break
            group = next((group for group in groups if group[0].place.overlap(place) >= SAME_PLACE), [])
            if group:
                wanted = odds > (0 if found else UNLIKELY) and _adds_to(group, place, odds, views)
            else:
                wanted = len(groups) < PLACES
            if wanted and (line := self._read(place)):
                groups += [] if group else [group]
                group.append(View(place, line, odds + locator.from_reading(line, formats), odds))
        for group in groups:
            if (best := max(group, key=_odds)).odds > UNLIKELY and best.line.confidence < SURE:
                place = refine(self.scene, best.place, self.reader.detector)
                if line := self._read(place):
                    group.append(
                        View(place, line, best.prior + locator.from_reading(line, formats), best.prior)
                    )
        return [_voted(group, self.reader.decoder.min_confidence) for group in groups]

    def _read(self, place: Rectangle) -> Line | None:
        """Read a place, in a wider crop if its text runs up to an end of this one."""
        if place not in self.readings:
            crop = place
            for _ in range(WIDENINGS + 1):
                if not (line := self.scene.read(crop, self.reader.decoder, self.size)):
                    break
                reach = crop.width / 2 + MARGIN * crop.height
                ends = [point for _, point in self._beyond(line, place) if self._shows(point)]
                if all(abs(crop.offset(*point)[0]) < reach for point in ends):
                    break
                crop = crop.grown(WIDER, 0)
            self.readings[place] = line
        return self.readings[place]

    def _beyond(self, line: Line, place: Rectangle) -> list[tuple[Char, NDArray]]:
        """Return a line's leftmost and rightmost characters, each with the point where another would be."""
        chars = [char for word in line.words for char in word.chars if char.guess]
        centres = np.array([char.box for char in chars]).reshape(-1, 2, 2).mean(axis=1) / self.scale
        along = np.array([place.offset(*centre)[0] for centre in centres])
        pitch = np.ptp(along) / (len(chars) - 1) if len(chars) > 1 else place.height / 2
        step = 1.2 * pitch * np.array([np.cos(place.angle), np.sin(place.angle)])
        first, last = along.argmin(), along.argmax()
        return [(chars[first], centres[first] - step), (chars[last], centres[last] + step)]

    def _shows(self, point: NDArray) -> bool:
        return bool(0 <= point[0] <= self.scene.width and 0 <= point[1] <= self.scene.height)

    def result(self, values: list[Value]) -> Result:
        """Return the best value, which is refused if it is unlikely or if another fits too."""
        if not values or values[0].odds < ABSURD:
            return Result("unknown", REFUSED, "", lines=[], size=self.size)
        best, least = values[0], self.reader.decoder.min_confidence
        rival = next((each for each in values if each.rivals(best)), None)
        sure = _probability(best.odds) * (min(_probability(best.odds - rival.odds), 0.5) if rival else 1)
        lines = []
        for number, view in enumerate(best.views):
            line = with_doubts(view.line, self._cuts(view, Role(len(best.views), number)), least)
            line = _discounted(line, sure, least, whole=sure <= 0.5)
            if sure <= 0.5 and line.status not in ("read", "mismatch"):
                line = replace(line, status="ambiguous" if rival and best.fits else "unknown")
            lines.append(self._placed(line, view.place, number))
        result = result_of(lines, self.size)
        if rival:
            result.alternatives = (Alternative(rival.guess, round(_probability(rival.odds - best.odds), 4)),)
        return result

    def _cuts(self, view: View, role: Role) -> Iterator[Doubt]:
        """Yield a doubt at each end where the photo's edge may hide more of a taught format."""
        if has_shape_of_crop(self.size):
            return
        own, formats = format_of(view.line.guess), self.reader.formats[role]
        (first, before), (last, after) = self._beyond(view.line, view.place)
        longer = [each for each in formats if len(each) > len(own)]
        if not self._shows(before) and (own not in formats or any(each.endswith(own) for each in longer)):
            yield Doubt(first, "left")
        if not self._shows(after) and (own not in formats or any(each.startswith(own) for each in longer)):
            yield Doubt(last, "right")

    def _placed(self, line: Line, place: Rectangle, number: int) -> Line:
        corners = place.corners * self.scale
        baseline = corners[:2] + 0.8 * (corners[:1:-1] - corners[:2])
        outline, baseline = (
            tuple(map(tuple, points.clip(0, self.size).round().astype(int).tolist()))
            for points in (corners, baseline)
        )
        return replace(line, id=f"line_{number + 1}", block="block_1", outline=outline, baseline=baseline)


def _adds_to(views: list[View], crop: Rectangle, odds: float, most: int) -> bool:
    """Whether another crop of a place, which has these log odds, is worth reading."""
    best = max(views, key=_odds)
    alike = [view for view in views if view.place.turn_to(crop) < pi / 2]
    if len(views) > most + 1 or any(view.place.iou(crop) > SAME_BOX for view in alike):
        return False
    if best not in alike:
        is_upright = best.line.confidence >= SURE and sum(c in ONE_WAY for c in best.line.guess) > 1
        return odds > best.odds - OTHER_WAY and not is_upright
    return best.odds <= 0 or (len(alike) < most and best.line.confidence < SURE)


def _voted(views: list[View], min_confidence: float) -> View:
    """Return the view whose text has most support, less sure of it by the share that other texts have."""
    likeliest, support = max(views, key=_odds), defaultdict[str, float](float)
    for view in views:
        against = likeliest.odds if view.place.turn_to(likeliest.place) > pi / 2 else 0
        support[view.line.guess] += view.line.confidence * _probability(view.odds - against) + 1e-9
    guess = max(support, key=support.__getitem__)
    agreeing = [view for view in views if view.line.guess == guess]
    best = max(agreeing, key=lambda view: view.line.confidence)
    line = _discounted(best.line, support[guess] / sum(support.values()), min_confidence)
    return View(best.place, line, max(map(_odds, agreeing)), max(view.prior for view in views))


def _probability(odds: float) -> float:
    return float(sigmoid(np.array(odds)))


def _odds(view: View) -> float:
    return view.odds


def _discounted(line: Line, share: float, min_confidence: float, whole: bool = False) -> Line:
    """Multiply the confidence of each word by a `share`.

    In one that is then too low, the least sure character is refused or, if `whole`, every character.
    """
    words = []
    for word in line.words:
        chars, confidence = word.chars, round(word.confidence * share, 4)
        if confidence < min_confidence and (whole or word.text == word.guess):
            weakest = min(chars, key=lambda char: char.confidence)
            chars = [replace(char, text=REFUSED) if whole or char is weakest else char for char in chars]
        words.append(word_of(chars, confidence))
    refused = line.status == "read" and any(word.text != word.guess for word in words)
    return line_of(words, "ambiguous" if refused else line.status, line.confidence * share)
