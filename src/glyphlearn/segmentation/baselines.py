"""Cut out the lines that an XML file marks: straightened along their baselines, without others' ink."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.errors import ImageError
from glyphlearn.segmentation.containers import Block, Crop, Piece, TextLine
from glyphlearn.segmentation.marks import MarkedPage

Bytes = NDArray[np.uint8]

SHAPE_TOLERANCE = 0.03  # by which an image's proportions may differ from the stated ones, after rounding
COLUMN, LONE_COLUMN = 1.5, 4  # heights to a width, from which a line runs downwards: among such lines; alone
SLOPING = 4  # widths to a height, from which a polygon's own slope is that of its text
FURTHEST = 4  # line heights from a baseline, beyond which a polygon is not followed
LOOK_AROUND = 0.45  # line heights beyond a crop, in which the lines that its polygon cuts into are looked for
MARGIN = 0.15  # of a line's height
SLACK = 0.04  # of a line's height; polygons often graze the tips of letters
ABOVE, BELOW = 0.85, 0.4  # line spacings on each side of a baseline that has no polygon
BODY = 0.4  # of the strokes in the densest row of a line, which the rows of its letters' bodies have
VALLEY = 0.15  # of those strokes, under which the rows between two lines fall
FEWEST_STROKES = 5  # in a row of a neighbouring line; fewer may be glare or a stain
OWN_SHARE = 0.6  # of a detached mark, which must be inside the polygon for it to be the line's
OVERHANG = 0.5  # of a line's height, by which its polygon may pass the image's edge without losing ink
MAX_LINES, MAX_COVER = 10_000, 30  # on a page; the second is their area, in pages
NEIGHBOURS = 12  # the nearest baselines, among which the next line is looked for
TALLEST, LONGEST = 400, 30_000  # pixels of a crop; larger ones are reduced


class Track(NamedTuple):
    """A smoothed baseline: for each column of a crop, its point, and the step of one row downwards."""

    points: NDArray[np.float64]
    normals: NDArray[np.float64]

    @classmethod
    def along(cls, baseline: NDArray, before: float, after: float, height: float) -> Self:
        """Follow a baseline, prolonged at both ends, and without kinks shorter than the line's `height`."""
        lengths = np.r_[0, np.hypot(*np.diff(baseline, axis=0).T).cumsum()]
        step = max(1, 2 * height / TALLEST, (before + lengths[-1] + after) / LONGEST)
        spare = int(3 * height / step) + 2  # columns that smoothing spoils
        places = step * np.arange(-spare - int(before / step), (lengths[-1] + after) / step + spare + 1)

        def at(distances: NDArray) -> NDArray:
            return np.stack([np.interp(distances, lengths, axis) for axis in baseline.T], axis=1)

        reach = min(2 * height, lengths[-1])  # The last few points may hook.
        start, stop = np.diff(at(np.array([0, reach, lengths[-1] - reach, lengths[-1]])), axis=0)[::2] / reach
        points = at(places) + np.outer(places.clip(None, 0), start)
        points += np.outer((places - lengths[-1]).clip(0), stop)
        points = cv2.GaussianBlur(points, (1, 2 * spare - 1), 0, sigmaY=height / step / 2)
        ahead = cv2.GaussianBlur(np.gradient(points, axis=0), (1, 2 * spare - 1), 0, sigmaY=height / step)
        normals = ahead[:, ::-1] * (-step, step) / np.hypot(*ahead.T).clip(1e-6)[:, None]
        return cls(points[spare:-spare], normals[spare:-spare])

    @property
    def step(self) -> float:
        """The image's pixels for one of the crop's."""
        return float(np.hypot(*self.normals[0]))

    def pieces(self, top: int, width: int, to_source: NDArray) -> tuple[Piece, ...]:
        """Return an affine map for every `width` columns of a crop that starts `top` rows under the track."""
        starts = np.arange(0, len(self.points), width)
        middles = np.minimum(starts + width // 2, len(self.points) - 1)
        down = self.normals[middles]
        across = down[:, ::-1] * (1, -1)
        maps = np.stack([across, down, self.points[middles] + top * down - middles[:, None] * across], axis=2)
        maps = np.concatenate(
            [maps * to_source[:, None], np.tile([[[0, 0, 1]]], (len(starts), 1, 1))], axis=1
        )
        return tuple(map(Piece, starts.tolist(), maps))


def marked_blocks(page: MarkedPage, grey: Bytes, size: tuple[int, int]) -> list[Block]:
    """Place a page's lines on its image, which had this `size` before it was reduced to `grey`.

    A line that has no extent within the image is left out. An image of another shape raises an `ImageError`.
    """
    if not page.lines:
        return []
    if len(page.lines) > MAX_LINES:
        raise ImageError(
            f"it marks {len(page.lines):,} lines on a page; the limit is {MAX_LINES:,}", page.file
        )
    _check_shape(page, size)
    runs = groupby(_placed(page, grey, size), lambda pair: pair[0])
    return [Block(name, [line for _, line in run]) for name, run in runs]


def _placed(page: MarkedPage, grey: Bytes, size: tuple[int, int]) -> Iterator[tuple[str, TextLine]]:
    """Yield each line with the ID of its block."""
    scale, to_source = np.divide(grey.shape[::-1], page.size), np.divide(size, grey.shape[::-1])
    outlines = [_polygon(line.outline, scale, grey.shape) for line in page.lines]
    baselines = [_polyline(line.baseline, scale, grey.shape) for line in page.lines]
    extents = np.array([np.ptp(outline, axis=0) for outline in outlines if len(outline)]).reshape(-1, 2)
    tall = COLUMN if extents[:, 1].sum() > COLUMN * extents[:, 0].sum() else LONE_COLUMN
    drawn, area = list(filter(len, baselines)), 0.0
    middles = np.reshape([baseline.mean(axis=0) for baseline in drawn], (-1, 2))
    for line, outline, given in zip(page.lines, outlines, baselines, strict=True):
        if not (len(outline) or len(given)):
            continue
        baseline = _upright(given, outline) if len(given) else _axis(outline, tall)
        if not len(outline):
            offsets = (middles - baseline.mean(axis=0)) @ _frame(baseline)
            nearest = (abs(offsets) @ (0.1, 1)).argsort()[:NEIGHBOURS]
            outline = _band(baseline, _spacing(baseline, [drawn[n] for n in nearest], grey))
        if (
            area := area + min(_area(cv2.convexHull(outline.astype(np.float32))), grey.size)
        ) > MAX_COVER * grey.size:
            raise ImageError(f"its lines cover the page more than {MAX_COVER} times over", page.file)
        cut_off = _cut_off(np.reshape(line.outline + line.baseline, (-1, 2)) * scale, outline, baseline, grey)
        track, rows, height = _course(outline, baseline)
        pieces = track.pieces(rows.start, int(height / 2) + 1, to_source)
        crop = partial(_cut, grey, outline, track, rows, height, bool(len(given)), pieces[0].to_source)
        places = outline * to_source, baseline * to_source
        yield line.block, TextLine(line.id, *places, crop, pieces=pieces, cut_off=cut_off)


def _cut_off(points: NDArray, outline: NDArray, baseline: NDArray, grey: Bytes) -> tuple[bool, bool]:
    """Return whether marked points lie well beyond the image, by a line's start and by its end."""
    beyond = np.hypot(*(points - points.clip(0, grey.shape[::-1])).T) > OVERHANG * _height(outline, baseline)
    onward = (points[beyond] - baseline[[0, -1]].mean(axis=0)) @ _frame(baseline)[:, 0] > 0
    return bool((~onward).any()), bool(onward.any())


def _height(outline: NDArray, baseline: NDArray) -> float:
    """Return a polygon's mean thickness."""
    length = np.hypot(*np.diff(baseline, axis=0).T).sum()
    return max(_area(outline) / max(np.ptp(outline @ _frame(baseline)[:, 0]), length), 2)


def _check_shape(page: MarkedPage, size: tuple[int, int]) -> None:
    across, down = np.divide(size, page.size)
    if abs(np.log(across / down)) > SHAPE_TOLERANCE + 1 / min(size):
        raise ImageError(
            f"it describes a page of {page.size[0]:g} x {page.size[1]:g}, but its image has another shape, "
            f"{size[0]} x {size[1]}; give the image that it was made for, neither turned nor cropped",
            page.file,
        )


def _polygon(points: tuple, scale: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Return a polygon within the image, or no points if it encloses nothing there."""
    inside = (np.reshape(points, (-1, 2)) * scale).clip(0, shape[::-1])
    return inside if len(inside) > 2 and _area(inside) > 2 * np.ptp(inside, axis=0).max() else inside[:0]


def _polyline(points: tuple, scale: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Return a baseline without repeated points, or no points if it has no length within the image."""
    scaled = np.reshape(points, (-1, 2)) * scale
    inside = scaled.clip(0, shape[::-1])
    if len(inside) < 2 or np.hypot(*(inside[-1] - inside[0])) < 2 or (inside != scaled).all(axis=0).any():
        return inside[:0]
    return inside[np.r_[True, np.diff(inside, axis=0).any(axis=1)]]


def _area(polygon: NDArray) -> float:
    return cv2.contourArea(polygon.astype(np.float32))


def _upright(baseline: NDArray, outline: NDArray) -> NDArray:
    """Turn round a baseline that was drawn leftwards, unless its polygon shows the text to hang from it."""
    across, down = baseline[-1] - baseline[0]
    if across > -abs(down):
        return baseline
    xs, ys = baseline[::-1].T
    hangs = len(outline) and sum(np.quantile(outline[:, 1] - np.interp(outline[:, 0], xs, ys), (0, 1))) > 0
    return baseline if hangs else baseline[::-1]


def _axis(outline: NDArray, tall: float) -> NDArray:
    """Return a straight baseline for a polygon that has none. That of a column runs downwards."""
    (left, top), (right, bottom) = outline.min(axis=0), outline.max(axis=0)
    moments = cv2.moments(outline.astype(np.float32))
    x, y = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    if bottom - top > tall * (right - left):
        return np.array([(x, top), (x, bottom)])
    height = moments["m00"] / (right - left)
    slope = moments["mu11"] / moments["mu20"] if right - left > SLOPING * height else 0
    return np.array([(end, y + height / 4 + slope * (end - x)) for end in (left, right)])


def _frame(baseline: NDArray) -> NDArray:
    """Return the unit vectors along a baseline's chord and down from it, as columns."""
    x, y = (chord := baseline[-1] - baseline[0]) / np.hypot(*chord)
    return np.array([[x, -y], [y, x]])


def _spacing(baseline: NDArray, others: list[NDArray], grey: Bytes) -> float:
    """Return the distance to the nearest baseline above or below, which bounds a line's height."""
    frame = _frame(baseline)
    xs, ys = (baseline @ frame).T
    most = min(np.ptp(xs) * 2, max(max(grey.shape) / 12, min(len(grey), np.ptp(xs) / 4)))
    for other in others:
        along, down = (other @ frame).T
        start, stop = max(along.min(), xs.min()), min(along.max(), xs.max())
        if start < stop:
            middle, order = (start + stop) / 2, along.argsort()
            apart = abs(np.interp(middle, along[order], down[order]) - np.interp(middle, xs, ys))
            most = min(most, apart) if apart > max(grey.shape) / 400 + 3 else most  # or it is this line
    return float(most)


def _band(baseline: NDArray, spacing: float) -> NDArray:
    along, down = spacing * _frame(baseline).T
    longer = np.vstack([baseline[0] - MARGIN * along, baseline[1:-1], baseline[-1] + MARGIN * along])
    return np.vstack([longer - ABOVE * down, longer[::-1] + BELOW * down])


def _course(outline: NDArray, baseline: NDArray) -> tuple[Track, range, float]:
    """Return the track of a line's crop, its rows, counted down from there, and the line's height."""
    ahead, height = _frame(baseline)[:, 0], _height(outline, baseline)
    along, ends = outline @ ahead, baseline[[0, -1]] @ ahead
    before, after = (
        max(0, gap) + MARGIN * height + 2 for gap in (ends[0] - along.min(), along.max() - ends[1])
    )
    track = Track.along(baseline, before, after, height)
    height /= track.step
    corners = outline[:: len(outline) // 1000 + 1]
    nearest = np.square(corners[:, None] - track.points[::8]).sum(axis=2).argmin(axis=1) * 8
    depths = ((corners - track.points[nearest]) * track.normals[nearest]).sum(axis=1) / track.step**2
    middle, reach = np.clip(0, depths.min(), depths.max()), FURTHEST * height
    top, bottom = np.clip([depths.min(), depths.max()], middle - reach, middle + reach)
    return track, range(int(top - MARGIN * height) - 2, int(bottom + MARGIN * height) + 3), height


def _cut(
    grey: Bytes,
    outline: NDArray,
    track: Track,
    rows: range,
    height: float,
    has_baseline: bool,
    to_source: NDArray,
) -> Crop:
    """Straighten what lies within a polygon, and put it on a plain background."""
    more = int(LOOK_AROUND * height) + 1
    pixels, inside = _straightened(grey, outline, track, np.arange(rows.start - more, rows.stop + more))
    if not inside.any():
        return Crop(np.full_like(pixels[more:-more], 255), to_source)
    paper = np.uint8(np.median(pixels[inside > 0][::7]))
    kept = _own_pixels(pixels, inside, paper, more - rows.start, height, has_baseline)
    return Crop(np.where(kept, pixels, paper)[more:-more], to_source)


def _straightened(grey: Bytes, outline: NDArray, track: Track, rows: NDArray) -> tuple[NDArray, NDArray]:
    """Sample these rows along a track. Return their pixels, and 1 where they are within the polygon."""
    sides = np.vstack([track.points + row * track.normals for row in rows[[0, -1]]])
    corner = np.floor(sides.min(axis=0) - 2).astype(int).clip(0, np.subtract(grey.shape[::-1], 1))
    (left, top), (right, bottom) = corner, np.maximum(sides.max(axis=0).astype(int) + 3, corner + 1)
    window: NDArray = grey[top:bottom, left:right]
    if track.step > 1.5:
        window = cv2.GaussianBlur(window, (0, 0), 0.4 * track.step)
    mask = cv2.fillPoly(np.zeros_like(window), [np.rint(outline - corner).astype(np.int32)], 1)
    points, normals = (track.points - corner).astype(np.float32), track.normals.astype(np.float32)
    xs, ys = (points[:, axis] + rows[:, None].astype(np.float32) * normals[:, axis] for axis in (0, 1))
    pixels = cv2.remap(window, xs, ys, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return pixels, cv2.remap(mask, xs, ys, cv2.INTER_NEAREST)


def _own_pixels(
    pixels: Bytes, inside: Bytes, paper: np.uint8, baseline: int, height: float, has_baseline: bool
) -> Bytes:
    """Return 1 within the polygon, but not on other lines' ink, nor beyond those lines.

    A line's body is the band of rows that cross most strokes. Ink that touches this line's is its own. Other
    ink is foreign if it touches another body, or lies largely outside the polygon.
    """
    kept: NDArray = cv2.dilate(inside, np.ones((2 * int(SLACK * height) + 1,) * 2, np.uint8))
    smooth = cv2.GaussianBlur(pixels, (0, 0), max(height / 60, 0.5))
    low, high = np.quantile(smooth[inside > 0][::5], (0.01, 0.99))
    dark = paper - low >= high - paper
    plain = np.full_like(smooth, paper)
    contrast = cv2.subtract(plain, smooth) if dark else cv2.subtract(smooth, plain)
    ink = (contrast > 0.4 * max(paper - low, high - paper)).view(np.uint8)

    strokes = np.count_nonzero(ink[:, 1:] > ink[:, :-1], axis=1).astype(np.float32)
    strokes = cv2.GaussianBlur(strokes[:, None], (1, 0), 0, sigmaY=max(height / 30, 0.5)).ravel()
    near = strokes[max(baseline - int(0.4 * height), 0) : max(baseline + int(0.1 * height) + 1, 1)]
    bodies = np.flatnonzero(np.diff(np.r_[0, strokes > BODY * near.max(initial=0), 0])).reshape(-1, 2)
    if not len(bodies):
        return kept
    top, bottom = bodies[np.maximum(bodies[:, 0] - baseline, baseline - bodies[:, 1]).argmin()]
    # A band that is thin, close or not clearly parted is this line's accents, or half of its digits.
    ceiling, floor, body = 0, len(ink), bottom - top
    for start, stop in bodies if has_baseline else ():
        between = strokes[stop:top] if start < top else strokes[bottom:start]
        is_text = stop - start > 0.6 * body and strokes[start:stop].mean() > FEWEST_STROKES
        if is_text and len(between) > body / 3 and between.min() < VALLEY * near.max():
            ceiling, floor = (max(ceiling, stop), floor) if start < top else (ceiling, min(floor, start))

    count, labels = cv2.connectedComponents(ink)
    owners = labels[ink > 0]
    foreign = np.bincount(owners, inside[ink > 0], count) < OWN_SHARE * np.bincount(owners, None, count)
    foreign[labels[:ceiling]] = foreign[labels[floor:]] = True
    foreign[labels[top + (bottom - top) // 4 : bottom - (bottom - top) // 4]] = foreign[0] = False
    theirs = foreign[labels].view(np.uint8)
    halo = np.ones((2 * int(height / 25) + 3,) * 2, np.uint8)  # A stroke's soft edge reaches beyond its mask.
    theirs |= np.greater(cv2.dilate(theirs, halo), cv2.dilate(ink & ~theirs, np.ones((3, 3), np.uint8)))
    theirs[:ceiling] = theirs[floor:] = 1
    return kept & ~theirs
