"""Read the lines that were found on a page, and place their characters on it."""

from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from glyphlearn.lines.decoder import Decoder
from glyphlearn.lines.geometry import take_line
from glyphlearn.lines.sizing import SizePrior
from glyphlearn.reading.cut_ink import PlacedText, cut_at_edges
from glyphlearn.reading.doubts import Doubt, unread_line, with_doubts
from glyphlearn.reading.merit import chars_of, merit, read_bare
from glyphlearn.results import Box, Line, Points, bounds, box_around
from glyphlearn.segmentation.containers import FEW_LINES, Segmentation, TextLine
from glyphlearn.segmentation.outlines import transformed

Size = tuple[int, int]  # the source image's width and height

# A blot or a stamp is under this many characters, and this far off in log size.
STRAY_LENGTH, STRAY_SIZE = 10, 0.3
NEAR_EDGE = 3  # pixels from the edge of a page, within which a line may be cut
TEXT_LIKE = 4  # letters in a row, from which what cannot be read is marked and not dropped
PLAIN = 0.9  # the confidence of a digit that shows a mark on soiled paper to be a number
WORDY = 1.4  # the merit that shows it to be a word: that of four sure letters
MIRROR_GAIN = 1.5  # times the merit; many letters are other letters in a mirror, and read as well
TWO_SHAPES = frozenset("abdefghijlmnqrty")  # letters whose capitals are more than larger copies


class FoundLines:
    """The lines of a segmentation. Each is read once, when it is first asked for."""

    def __init__(self, decoder: Decoder, found: Segmentation, size: Size) -> None:
        self.decoder, self.found, self.size = decoder, found, size
        self.blocks = {place: block.id for block in found.blocks for place in block.lines}
        self.crops = {place: place.crop().pixels for place in self.blocks}
        self._taken = {place: take_line(crop) for place, crop in self.crops.items()}
        main = [geometry for place, (geometry, _) in self._taken.items() if not place.minor]
        self._usual = SizePrior.of(main) if main else None
        self._trimmed = bool(main) and np.min(list(map(self._margins, self.blocks)), 0).max() < NEAR_EDGE
        self._lone = {  # Lines that stand outside the text of a page.
            place
            for block in found.blocks
            for place in block.lines
            if len(self.blocks) > FEW_LINES and (len(block.lines) < FEW_LINES or place.letters < TEXT_LIKE)
        }
        self._guesses: dict[tuple[TextLine, bool], Line | None] = {}

    def lines(self) -> dict[TextLine, Line]:
        """Return the readings in order. What cannot be read is marked if it looks like text, or dropped."""
        return {place: line for place in self.blocks if (line := self.line(place))}

    def line(self, place: TextLine) -> Line | None:
        """Return a line's reading, placed on the page; or an unread line; or None if it is not text."""
        if place.isolation == "dashes":  # They have no height that the recogniser could scale them by.
            return self._unread(place)
        is_odd = self._is_odd(place)
        line, is_text = self._judged(place, is_odd)
        if not line and place.isolation:
            line, is_text = self._isolated(place), is_text or place.isolation == "clear"
        if not line:
            return self._unread(place) if is_text else None
        doubts = cut_ends(line, place) + _unscaled(line, is_odd)
        if place.minor and place.isolation == "soiled" and len(line.guess) == 1:  # It may yet be a blot.
            doubts.append(Doubt(line.words[0].chars[0]))
        doubts += self._cuts(line, place) if self._margins(place).min() < NEAR_EDGE else []
        line = on_source(with_doubts(line, doubts, self.decoder.min_confidence), place, self.size)
        line = with_doubts(line, _crossed(line, place.crossings), self.decoder.min_confidence)
        return placed(line, place, self.blocks[place], self.size)

    def guess(self, place: TextLine, hasty: bool = False) -> Line | None:
        """Read a line in the pixels of its crop, whatever it may be."""
        if (place, hasty) not in self._guesses:
            (geometry, to_crop), size = self._taken[place], self.crops[place].shape[::-1]
            self._guesses[place, hasty] = self.decoder.line(geometry, self._usual, to_crop, size, hasty)
        return self._guesses[place, hasty]

    def _is_odd(self, place: TextLine) -> bool:
        """Whether a line is short, and of another size than the page's text."""
        geometry, _ = self._taken[place]
        is_short = geometry.length < STRAY_LENGTH
        return bool(is_short and self._usual and abs(np.log(geometry.size) - self._usual.size) > STRAY_SIZE)

    def _judged(self, place: TextLine, is_odd: bool) -> tuple[Line | None, bool]:
        """Return a line's reading unless that is of a blot or a scrap, and whether it looks like text."""
        if place.minor and not place.letters and place.isolation:
            return None, False
        length = self._taken[place][0].length
        is_stray = is_odd or 0 < place.letters < min(TEXT_LIKE, length / 4)

        def legible(line: Line | None) -> Line | None:
            is_poor = (is_stray or place.minor or (place.aside and length < STRAY_LENGTH)) and merit(
                [line]
            ) < 0
            is_scrap = line and place in self._lone and _is_scrap(line, length, is_stray)
            return None if is_poor or is_scrap else line

        # Blots take the longest to read, as no scale suits them. So what may be one gets a glance first.
        is_suspect = place.minor or (place in self._lone and (is_stray or place.letters < 2))
        line = (
            legible(self.guess(place)) if not is_suspect or legible(self.guess(place, hasty=True)) else None
        )
        # A note as large as the text may be a verse's number, however short it is.
        is_text = place.letters >= (1 if place.aside and not is_stray else TEXT_LIKE)
        is_unproven = place.minor and not is_text and (not line or line.status != "read")
        if is_unproven or (place.minor and self._shows_through(place, merit([line]))):
            return None, False
        return line, is_text

    def _isolated(self, place: TextLine) -> Line | None:
        """Return the reading of an isolated mark if it is legible, and on soiled paper plainly so."""
        if merit([self.guess(place, hasty=True)]) <= 0:
            return None
        line = self.guess(place)
        is_plain = any(char.guess.isdigit() and char.confidence > PLAIN for char in chars_of([line]))
        return line if merit([line]) > (0 if is_plain or place.isolation == "clear" else WORDY) else None

    def _unread(self, place: TextLine) -> Line | None:
        """Return the line that marks illegible text, unless nothing is to be refused."""
        line = placed(unread_line(box_of(place, self.size)), place, self.blocks[place], self.size)
        return line if self.decoder.min_confidence else None

    def _shows_through(self, place: TextLine, worth: float) -> bool:
        """Whether a line reads clearly better in a mirror, as print on the back of the sheet does."""
        mirrored = read_bare(self.decoder, self.crops[place][:, ::-1].copy(), hasty=True)
        return merit([mirrored]) > MIRROR_GAIN * max(worth, 0)

    def _margins(self, place: TextLine) -> NDArray:
        return np.r_[place.outline.min(axis=0), self.size - place.outline.max(axis=0)]

    def _cuts(self, line: Line, place: TextLine) -> list[Doubt]:
        """Return where the image's edge cuts a line, judged on the part of its crop that lies within."""
        (geometry, to_crop), (width, height) = self._taken[place], self.size
        x, y = place.outline.mean(axis=0)
        first, last = (
            transformed([(0, y), (x, 0), (width, y), (x, height)], np.linalg.inv(piece.to_source))
            for piece in (place.pieces[0], place.pieces[-1])
        )
        left, top, right, bottom = np.rint([*first.min(axis=0), *last.max(axis=0)]).astype(int).clip(0)
        if not (inside := self.crops[place][top:bottom, left:right]).size:
            return []
        shift = np.array([[0, 0, left], [0, 0, top], [0, 0, 0]])
        text = PlacedText.of(line, geometry, to_crop - shift[:2], np.eye(3) + shift)
        return list(cut_at_edges(text, inside, self._trimmed))


def _is_scrap(line: Line, length: float, is_stray: bool) -> bool:
    """Whether a reading is of the remains of a border or a blot: a lone letter, or little but punctuation.

    `length` is the number of characters that there is room for.
    """
    text = line.guess.replace(" ", "")
    is_poor = 2 * sum(map(str.isalnum, text)) < len(text) or (len(text) == 1 and not text.isdigit())
    return is_poor and (line.status != "read" or is_stray or 2 * len(text) < length)


def _unscaled(line: Line, is_odd: bool) -> list[Doubt]:
    """Doubt letters that each stand alone: with no size to go by, a v may be a V, and a star any letter."""
    chars = [char for char in chars_of([line]) if char.guess]
    are_lone = len(chars) == len(line.words) and all(
        char.guess.lower() != char.guess.upper() for char in chars
    )
    return [Doubt(char) for char in chars if are_lone and (is_odd or char.guess.lower() not in TWO_SHAPES)]


def _crossed(line: Line, points: NDArray) -> list[Doubt]:
    """Doubt the character that is nearest each of some (n, 2) points."""
    if not len(points):
        return []
    chars = [char for char in chars_of([line]) if char.guess]
    centres = np.reshape([char.box for char in chars], (-1, 2, 2)).mean(axis=1)
    return [Doubt(chars[n]) for n in np.unique(abs(points[:, None] - centres).sum(axis=2).argmin(axis=1))]


def cut_ends(line: Line, place: TextLine) -> list[Doubt]:
    """Doubt each end of a line at which letters may be hidden."""
    if not any(place.cut_off):
        return []
    chars = sorted(chars_of([line]), key=lambda char: char.box[0])
    ends = Doubt(chars[0], "left"), Doubt(chars[-1], "right")
    return [doubt for doubt, is_cut in zip(ends, place.cut_off, strict=True) if is_cut]


def on_source(line: Line, place: TextLine, size: Size) -> Line:
    """Return a reading with its boxes moved from the crop to the source, each by the map of its own piece."""
    boxes = np.array([char.box for char in chars_of([line])])
    pieces = np.searchsorted([piece.start for piece in place.pieces[1:]], boxes[:, ::2].mean(axis=1), "right")
    maps = np.array([piece.to_source[:2] for piece in place.pieces])[pieces]
    corners = np.rint(maps[..., :2] @ boxes[:, [[0, 2, 2, 0], [1, 1, 3, 3]]] + maps[..., 2:])
    near = corners.min(axis=2).clip(0, np.subtract(size, 1))
    moved = iter(np.hstack([near, corners.max(axis=2).clip(near + 1, size)]).astype(int).tolist())
    for word in line.words:
        for char, box in zip(word.chars, islice(moved, len(word.chars)), strict=True):
            char.box = tuple(box)
        word.box = box_around(word.chars)
    return replace(line, box=box_around(line.words))


def placed(line: Line, place: TextLine, block: str, size: Size) -> Line:
    """Return a reading with the ID, outline and baseline of the place where it was read."""
    outline, baseline = _whole(place.outline, size), _whole(place.baseline, size)
    return replace(line, id=place.id, block=block, outline=outline, baseline=baseline)


def box_of(place: TextLine, size: Size) -> Box:
    return bounds(_whole(place.outline, size))


def _whole(points: NDArray, size: Size) -> Points:
    return tuple((x, y) for x, y in points.clip(0, size).round().astype(int).tolist())
