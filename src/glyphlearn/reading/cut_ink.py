"""Find the characters of a line that the edge of its image or region cuts through, or cuts off."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, Self
from unicodedata import category

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.lines.geometry import LineGeometry, quantiles
from glyphlearn.reading.doubts import Doubt
from glyphlearn.results import Char, Line
from glyphlearn.segmentation.background import Bytes
from glyphlearn.segmentation.columns import runs
from glyphlearn.segmentation.components import find_components
from glyphlearn.segmentation.containers import Surroundings
from glyphlearn.segmentation.outlines import transformed

# No upright stroke ends at the top, or the bottom, of these. One that does shows a cut, not a tight crop.
CLOSED_ABOVE = frozenset("0235789BCDEFGOPQRSTZaceos" + "БВГЕЗОПРСТЭЯавгезопрстэя" + "ΒΓΕΖΘΞΟΠΡΣΤΩεοπρστ")
CLOSED_BELOW = frozenset("0235689BCDEGLOSUZceos" + "БВЕЗОСШЪЬЭбвезосшъьэ" + "ΒΔΕΖΘΞΟΣδεθοσυω")
CROSSINGS = 4, 0.15  # In a script with no capitals, so many cut strokes, and for each letter, show a cut.
SAME_WIDTH, SLIM = frozenset("023456789"), frozenset("1()[]{}/|:;IJfijlrt")
NUMBER = frozenset("0123456789.,:")

# In heights of the text:
WIDEST_STROKE = 0.45
STEM = 0.35  # The widest that an upright or slanted stroke is, where it meets an edge.
SCRAP_REACH = 1.2  # From the last character, within which another would begin.
PIECES = 0.08  # The gap between the segments or dots of one character.
GRAZE = 0.07  # A box may take this much off a character.
OVERSHOOT = 0.12  # A frame, a divider or a bezel passes the text by more, both above and below.
LETTER_GAP = 0.3  # A wider gap may be a space.
PEER = 0.65  # Lower print beside a value is its unit.

NEXT_CELL = 1.27  # Pitches, within which the next character ends: a display's 1 has a wide gap before it.
NARROW = 0.75  # Of the width of its kind, under which a character at the edge has lost a part.
# Of the strokes' contrast. On a background more mottled than this, ink at the edge tells nothing.
CLEAN = 0.2
# Of the strokes' contrast. Where the background varies more, a scrap is mostly a bezel or a unit.
PLAIN = 0.2
FULL = 0.7  # Of the strokes' contrast, which a cut stroke has at the edge and a smudge has not.

SIDES: tuple[Literal["left"], Literal["right"]] = "left", "right"


class PlacedText(NamedTuple):
    """A reading's `chars` from left to right and where they lie, in the pixels of the crop that was read."""

    chars: list[Char]
    spans: NDArray  # (n, 2): their lefts and rights
    levels: NDArray  # (n,): the centre line at each
    height: float
    light: bool

    @classmethod
    def of(cls, line: Line, geometry: LineGeometry, to_crop: NDArray, to_source: NDArray) -> Self:
        """`to_crop` is the (2, 3) map from the geometry's image, and `to_source` the crop's own (3, 3)."""
        chars = [char for word in line.words for char in word.chars]
        chars = [char for char in chars if char.guess] or chars
        corners = np.reshape([char.box for char in chars], (-1, 2, 2))
        spans = transformed(corners, np.linalg.inv(to_source))[..., 0]
        order = np.argsort(spans.sum(axis=1))
        (across, _, left), (_, down, top) = to_crop
        xs = (np.arange(len(geometry.centre)) + 0.5) / len(geometry.centre) * geometry.grey.shape[1] * across
        levels = np.interp(spans[order].mean(axis=1), xs + left, geometry.centre) * down + top
        height = 2 * geometry.reach * geometry.size * down
        return cls([chars[n] for n in order], spans[order], levels, height, geometry.lightness > 0)

    @property
    def centres(self) -> NDArray:
        return np.asarray(self.spans.mean(axis=1))

    def nearest(self, xs: NDArray) -> NDArray[np.intp]:
        """Return the index of the character that is nearest to each of these columns."""
        return np.searchsorted((self.centres[1:] + self.centres[:-1]) / 2, xs)

    def strokes(self, grey: Bytes) -> Bytes:
        """Return how far each pixel stands out as part of a stroke, by a top-hat transform."""
        side = int(WIDEST_STROKE * self.height) | 1
        kind = cv2.MORPH_TOPHAT if self.light else cv2.MORPH_BLACKHAT
        return np.asarray(cv2.morphologyEx(grey, kind, np.ones((side + 2, side + 2), np.uint8)))

    def contrast(self, depth: Bytes) -> float:
        """Return the usual depth of the text's strokes, from the crop's top-hat."""
        top = max(0, int(np.median(self.levels) - self.height / 2))
        left = max(0, int(self.spans[0, 0]))
        text = depth[top : top + int(self.height) + 1, left : int(self.spans[-1, 1]) + 1]
        return quantiles(text, 0.97)[0] if text.size else 255.0


def has_clear_edges(grey: Bytes) -> bool:
    """Answer quickly for most crops: nothing as strong as a stroke reaches an edge."""
    low, high = quantiles(grey, 0.02, 0.98)
    return bool(np.ptp(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])) < (high - low) / 2)


def cut_at_edges(text: PlacedText, grey: Bytes, trimmed: bool = False) -> Iterator[Doubt]:
    """Yield the cuts that show in the crop itself. Merely touching its edge, as in a tight crop, is none.

    `trimmed` says that it is part of an image which was cropped to its ink.
    """
    height, width = grey.shape
    rooms = np.array([text.levels.min(), height - text.levels.max()]) / text.height - 0.5
    spaces = np.array([text.spans[0, 0], width - text.spans[-1, 1]]) / text.height
    if rooms.min() > OVERSHOOT and spaces.min() > SCRAP_REACH:
        return
    depth = text.strokes(grey)
    contrast = text.contrast(depth)
    if quantiles(depth, 0.5)[0] > CLEAN * contrast:
        return
    ink = depth > contrast / 2
    for closed, inward, room in (CLOSED_ABOVE, ink, rooms[0]), (CLOSED_BELOW, ink[::-1], rooms[1]):
        if room <= OVERSHOOT and inward[0].any():
            yield from _opened(text, inward, closed)
    background = grey - depth if text.light else grey + depth
    is_plain = np.ptp(quantiles(background, 0.05, 0.95)) < PLAIN * contrast
    for end in 0, -1:
        if spaces[end] <= SCRAP_REACH and depth[:, end].max() > FULL * contrast:
            yield from (doubt for doubt in _cut_end(text, ink, end, trimmed) if is_plain or not doubt.side)


def _opened(text: PlacedText, ink: NDArray[np.bool_], closed: frozenset[str]) -> list[Doubt]:
    """Return the characters that meet the first row, if strokes run into it that would end before it.

    Those are most of the `closed` characters' or, in a script with no capitals, more than its tallest few.
    """
    strip = find_components(
        np.ascontiguousarray(ink[: max(3, round(OVERSHOOT * text.height))]).view(np.uint8)
    )
    # A curve that only touches the edge widens at once, and a bar along it is wide already.
    at_edge = np.bincount(strip.labels[0], minlength=len(strip.area) + 1)[1:]
    meets = (at_edge > 0) & (strip.height == len(strip.labels))
    crosses = meets & (strip.width < STEM * text.height) & (at_edge * strip.height > 0.75 * strip.area)
    owners = text.nearest(strip.left + strip.width / 2)
    known = {number for number, char in enumerate(text.chars) if char.guess in closed}
    opened = known & set(owners[crosses].tolist()) - set(owners[meets & ~crosses].tolist())
    caseless = np.array([bool(char.guess) and category(char.guess[0]) == "Lo" for char in text.chars])
    is_crossed = np.sum(crosses & caseless[owners]) >= max(CROSSINGS[0], CROSSINGS[1] * caseless.sum())
    if not is_crossed and len(opened) < max(min(2, len(text.chars)), len(known) / 2):
        return []
    return [Doubt(text.chars[number]) for number in set(owners[meets].tolist())]


def _cut_end(text: PlacedText, ink: NDArray[np.bool_], end: int, trimmed: bool) -> Iterator[Doubt]:
    """Yield a doubt if the ink at an `end`, 0 or -1, is a scrap beyond the text, or a narrowed character."""
    top, bottom = (round(text.levels[end] + share * text.height) for share in (-0.5, 0.5))
    band = ink[max(top, 0) : max(bottom, 0) + 1]
    spans = runs(band.any(axis=0))
    if len(spans) < 2 or not band[:, end].any():
        return
    start, stop = spans[end]
    rows, slack = np.flatnonzero(ink[:, start:stop].any(axis=1)), OVERSHOOT * text.height
    if rows[0] < top - slack or rows[-1] > bottom + slack:
        return  # It is a bezel or a frame.
    holders = np.searchsorted(spans[:, 1], text.centres).clip(max=len(spans) - 1)
    held, widths = np.bincount(holders, minlength=len(spans)), np.diff(spans)[:, 0]
    char, (left, right), is_tall = text.chars[end], text.spans[end], len(rows) > PEER * text.height
    # A crop to the ink touches it on the other sides too.
    is_loose = not (trimmed or ink[0].any() or ink[-1].any() or ink[:, ~end].any())
    own = np.argmax(np.minimum(spans[:, 1], right) - np.maximum(spans[:, 0], left))
    if own != end % len(spans):
        if held[end] or (len(rows) == len(ink) and widths[end] < slack):
            return  # It is a part of the character, or a rule from the top to the bottom.
        gap = start - spans[own, 1] if end else spans[own, 0] - stop
        reach = 1.3 * np.median(spans[1:, 0] - spans[:-1, 1]) + 0.1 * text.height
        # A low scrap, such as the tip of a 7, must be closer.
        if gap < (reach if is_tall else min(reach, LETTER_GAP * text.height)) and (
            is_loose or len(rows) > slack
        ):
            yield Doubt(char, SIDES[end])
    elif held[end] <= 1:
        # Half a digit may be read as anything.
        in_number = all(other.guess in NUMBER for other in (text.chars[-3:-1] if end else text.chars[1:3]))
        as_digit = char.guess in SAME_WIDTH or (
            in_number and (is_loose or (is_tall and char.guess not in SLIM))
        )
        kind = [
            widths[holder]
            for other, holder in zip(text.chars, holders, strict=True)
            if other is not char
            and held[holder] == 1
            and other.guess in (SAME_WIDTH if as_digit else {char.guess})
        ]
        # In other scripts a letter may have forms of several widths.
        if (
            len(kind) > 1
            and (as_digit or char.guess.isascii())
            and widths[end] < min(NARROW * np.median(kind), *kind)
        ):
            yield Doubt(char)


def cut_by_region(text: PlacedText, around: Surroundings) -> Iterator[Doubt]:
    """Yield the characters that cross a region's edge, and the ends where the same text goes on beyond it."""
    pieces, (height, width) = _pieces(text, around), np.subtract(around.grey.shape, 2 * around.margin)
    graze = GRAZE * text.height + 1
    for piece in pieces:
        was_read = piece.right > max(text.spans[0, 0], 0) and piece.left < min(text.spans[-1, 1], width)
        if piece.central and was_read and (piece.top < -graze or piece.bottom > height + graze):
            yield Doubt(text.chars[int(text.nearest(np.array((piece.left + piece.right) / 2)))])
    # The left end is the right end in a mirror.
    mirrored = [piece._replace(left=width - piece.right, right=width - piece.left) for piece in pieces]
    yield from _runs_on(text, 0, mirrored, width - text.spans[0, ::-1], width)
    yield from _runs_on(text, -1, pieces, text.spans[-1], width)


class _Piece(NamedTuple):
    """A component, in a region's pixels. It may be `central` to the line, and `unread` by any region."""

    left: int
    right: int
    top: int
    bottom: int
    central: bool
    unread: bool


def _pieces(text: PlacedText, around: Surroundings) -> list[_Piece]:
    """Return the ink in and around a region that is level with its text, without specks, rules and frames."""
    margin, depth = around.margin, text.strokes(around.grey)
    ink = (depth > text.contrast(depth[margin:-margin, margin:-margin]) / 2).view(np.uint8)
    joint = np.ones((int(PIECES * text.height) | 1, int(PIECES * text.height / 2) | 1))
    found = find_components(np.asarray(cv2.morphologyEx(ink, cv2.MORPH_CLOSE, joint)))
    boxes = np.array([found.left, found.right, found.top, found.bottom]) - margin
    levels = text.levels[text.nearest(boxes[:2].mean(axis=0))]
    # How far each passes the text's top and its bottom: the lesser and the greater.
    least, most = np.sort([levels - boxes[2], boxes[3] - levels], axis=0) / text.height - 0.5
    is_mark = (found.area > (GRAZE * text.height) ** 2) & (found.width < 8 * found.height)
    of_line = is_mark & (least > -0.95) & (least < OVERSHOOT) & (most < 0.8)
    unread = np.bincount(found.labels[around.unread], minlength=len(levels) + 1)[1:] > found.area / 4
    return [_Piece(*piece) for piece in np.vstack([boxes, least > -0.6, unread]).T[of_line].tolist()]


def _runs_on(text: PlacedText, end: int, pieces: list[_Piece], last: NDArray, edge: int) -> Iterator[Doubt]:
    """Yield a doubt if ink crosses the right `edge`, or follows the span of the `last` character past it."""
    graze = GRAZE * text.height + 1
    steps = np.sort(np.diff(text.centres[[char.guess.isalnum() for char in text.chars]]))
    pitch = steps[(len(steps) - 1) // 2] if len(steps) else 0
    ends = [
        piece.right for piece in pieces if piece.left < min(last[1], edge) and piece.right <= edge + graze
    ]
    reached = max([*ends, last.mean() + pitch / 3])  # A point may have a whole character's room.
    for left, right, top, bottom, central, unread in sorted(
        piece for piece in pieces if piece.right > reached
    ):
        crosses, wide, tall = left + graze < edge < right - graze, right - left, bottom - top
        if crosses and central and left < last[1]:
            yield Doubt(text.chars[end])
            return
        if left - reached > LETTER_GAP * text.height and right - reached > NEXT_CELL * pitch:
            return
        is_minus = central and wide > 1.5 * tall
        if (tall > PEER * text.height or is_minus) and right > edge and (crosses or unread):
            yield Doubt(text.chars[end], SIDES[end])
            return
        if wide > STEM * text.height or STEM < tall / text.height < PEER:
            return  # It is a unit, and not a point.
        reached = max(reached, right)
