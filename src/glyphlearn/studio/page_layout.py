"""Where a page's lines lie: the file that keeps an edited layout, and the geometry of the edits."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from glyphlearn.datasets.transcriptions import studio_layout
from glyphlearn.errors import GlyphlearnError
from glyphlearn.results import Box, Points, bounds, corners
from glyphlearn.segmentation.containers import TextLine

SMALLEST = 4  # pixels, of a line's sides
SAME_LINE = 0.25  # the intersection over union from which a cut, with its margin, is taken for a found line
CUT_NAME = re.compile(r"lines/(.+)-p(\d+)-y(\d+)-x(\d+)(?:-\d+x\d+)?\.png")  # image, page, top and left


class Place(NamedTuple):
    """A line's place on its page. `name` is the file that it is cut into once it has a text.

    A line that the user drew has no `baseline`, and only one from an XML file keeps an `id`.
    """

    name: str
    outline: Points
    baseline: Points = ()
    block: str = "block_1"
    id: str | None = None

    @classmethod
    def of(
        cls, image: str, page: int, outline: ArrayLike, baseline: ArrayLike = (), **more: str | None
    ) -> Self:
        """Name a line by where it lies, which holds even if other lines are found some day."""
        place = cls("", as_points(outline), as_points(baseline), **more)  # type: ignore[arg-type]
        left, top, right, bottom = place.box
        stem = studio_layout(image, page).removesuffix(".json")
        return place._replace(
            name=f"{stem}-y{max(top, 0):05}-x{max(left, 0)}-{right - left}x{bottom - top}.png"
        )

    @classmethod
    def found(cls, image: str, page: int, line: TextLine, block: str, marked: bool) -> Self:
        return cls.of(image, page, line.outline, line.baseline, block=block, id=line.id if marked else None)

    @property
    def box(self) -> Box:
        return bounds(self.outline)

    @property
    def direction(self) -> NDArray[np.float64]:
        """The unit vector along the line, from the left of its text as that stands upright."""
        chord = np.subtract(self.baseline[-1], self.baseline[0]) if self.baseline else np.zeros(2)
        return chord / np.hypot(*chord) if chord.any() else np.array([1.0, 0.0])


def as_points(points: ArrayLike) -> Points:
    return tuple((x, y) for x, y in np.rint(np.reshape(points, (-1, 2))).astype(int).tolist())


def outline_of(box: Box, size: tuple[int, int]) -> Points:
    """Return the outline of a box, within a page of this size."""
    (left, top), (right, bottom) = np.reshape(box, (2, 2)).clip(0, size).tolist()
    if min(right - left, bottom - top) < SMALLEST:
        raise GlyphlearnError("The box is too small, or lies outside the page")
    return corners((left, top, right, bottom))


def layout_text(places: Sequence[Place]) -> str:
    """Return the content of a layout file: a JSON list of the lines in reading order."""
    return "[\n" + ",\n".join(json.dumps(place._asdict()) for place in places) + "\n]"


def parse_layout(text: str, name: str) -> list[Place]:
    try:
        places = [Place(**fields) for fields in json.loads(text)]
        if not all(CUT_NAME.fullmatch(place.name) and len(place.outline) > 2 for place in places):
            raise ValueError
        return [
            place._replace(outline=as_points(place.outline), baseline=as_points(place.baseline))
            for place in places
        ]
    except (ValueError, TypeError, RecursionError) as error:
        raise GlyphlearnError("this list of a page's lines is damaged; remove it", name) from error


def with_cuts(places: Sequence[Place], cuts: Sequence[Place]) -> list[Place]:
    """Put lines that were cut out earlier in the place of those that they cover, or else among them."""
    merged, taken = list(places), {cut.name for cut in cuts}
    for cut in cuts:
        overlaps = [0 if place.name in taken else _overlap(place.box, cut.box) for place in merged]
        if max(overlaps, default=0) >= SAME_LINE:
            row = int(np.argmax(overlaps))
            merged[row] = merged[row]._replace(name=cut.name)
        else:
            merged = inserted(merged, cut)
    return merged


def inserted(places: Sequence[Place], new: Place) -> list[Place]:
    """Put a line in the block of the nearest one, before or after that as they lie."""
    if not places:
        return [new]
    boxes, box = np.array([place.box for place in places]), np.array(new.box)
    gaps = np.maximum(boxes[:, :2] - box[2:], box[:2] - boxes[:, 2:]).clip(0)
    across, down = (box[:2] + box[2:] - boxes[:, :2] - boxes[:, 2:]).T / 2
    row = int((gaps @ (3, 1) + abs(down) / 10).argmin())  # Another column is further off than its gap says.
    after = across[row] > 0 if level(places[row], new) else down[row] > 0
    at = row + int(after)
    return [*places[:at], new._replace(block=places[row].block), *places[at:]]


def level(first: Place, second: Place) -> bool:
    """Whether two lines lie end to end, rather than one under the other."""
    x, y = first.direction
    one, other = (np.array(place.outline) @ (-y, x) for place in (first, second))
    return bool(
        min(one.max(), other.max()) - max(one.min(), other.min()) > min(np.ptp(one), np.ptp(other)) / 2
    )


def halves(place: Place, point: ArrayLike) -> list[tuple[NDArray, NDArray]]:
    """Cut a line across at a point. Return the outline and baseline of its left part, and of its right."""
    parts = []
    for side in -place.direction, place.direction:
        outline = _beyond([*place.outline, place.outline[0]], point, side)
        if len(outline) < 3 or np.ptp(outline @ side) < SMALLEST:
            raise GlyphlearnError("Put the caret where the line should be split, away from its ends")
        parts.append((outline, _beyond(place.baseline, point, side)))
    return parts


def united(first: Place, second: Place) -> tuple[NDArray, NDArray]:
    """Return the outline and baseline of one line that covers both."""
    outline = cv2.convexHull(np.array(first.outline + second.outline, np.int32))[:, 0]
    points = np.reshape(first.baseline + second.baseline, (-1, 2))
    known = first.baseline and second.baseline and level(first, second)
    return outline, points[(points @ first.direction).argsort()] if known else points[:0]


def _beyond(polyline: ArrayLike, point: ArrayLike, side: NDArray) -> NDArray:
    """Return the part of a polyline that lies on one side of a point (Sutherland and Hodgman's clipping)."""
    points = np.reshape(polyline, (-1, 2)).astype(float)
    reach, kept = (points - point) @ side, []
    for n in range(len(points)):
        if n and reach[n - 1] * reach[n] < 0:
            kept.append(points[n] + (points[n - 1] - points[n]) * reach[n] / (reach[n] - reach[n - 1]))
        if reach[n] >= 0:
            kept.append(points[n])
    return np.reshape(kept, (-1, 2))


def _overlap(one: Box, other: Box) -> float:
    boxes = np.array([one, other])
    shared = (boxes[:, 2:].min(axis=0) - boxes[:, :2].max(axis=0)).clip(0).prod()
    return float(shared / max((boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum() - shared, 1))
