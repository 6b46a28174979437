"""Read a page: find which way up it lies, read its lines, and ask the detector where they are in doubt."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from glyphlearn.images.load import Picture
from glyphlearn.lines.decoder import Decoder
from glyphlearn.reading.found_lines import FoundLines
from glyphlearn.reading.merit import BREAK_EVEN, chars_of, merit, read_bare
from glyphlearn.results import Line
from glyphlearn.segmentation.containers import FEW_LINES, Block, Segmentation, TextLine
from glyphlearn.segmentation.outlines import overlaps, upside_down
from glyphlearn.segmentation.segment import segment

SAMPLE = 3  # of the longest lines, which tell how a page reads
GLANCE = 6  # heights of a crop: as much of each as is read at another turn
UNKNOWN_CHARS = 8  # of no merit, which are added to a sample so that a few lucky ones prove nothing
WORD_LENGTH = 2.5  # characters, on average. Across a page's lines, each letter stands alone.
# In merit for each character:
UPRIGHT = 0.28  # Text that is upside down never reads so well, though it can pass for Cyrillic.
TURNING_GAIN, TURNED = 0.12, 0.05  # A page is turned if it then reads so much better, and at least so well.
TURNING_SHARE = 0.3  # of the merit that it lacks, which is gain enough where it lacks little
SOUND = 0.15  # A line that reads worse may have been cut out wrongly.
AS_SOUND = 0.65  # So may one that has less than this share of the merit of the best of the longest.

IN_DOUBT = 0.1  # The share of a page's characters in such lines from which the detector is asked.
DETECTOR_GAIN = 0.5  # The merit by which each of its lines must beat those that it replaces.
SAME_PLACE = 0.4  # The share of a line that another covers, if they are rivals.


def read_page(decoder: Decoder, picture: Picture, found: Segmentation) -> list[Line]:
    """Return the lines of a page in reading order. `found` is its segmentation as it lies."""
    page = upright(_found_lines(decoder, found, picture), picture)
    lines, detector = page.lines(), decoder.model.detector
    if not detector or not found.is_page():
        return _renumbered(list(lines.values()))
    sound = _sound(lines)
    letters = {place: max(place.letters, len(line.guess)) for place, line in lines.items()}
    if sum(letters[place] for place in sound) > (1 - IN_DOUBT) * sum(letters.values()):
        return _renumbered(list(lines.values()))
    conventions, turn = decoder.model.conventions, page.found.turn
    detected = segment(picture, "page", conventions=conventions, turn=turn, detector=detector)
    return _renumbered(_mended(lines, sound, FoundLines(decoder, detected, picture.size)))


def upright(page: FoundLines, picture: Picture) -> FoundLines:
    """Return the page's lines at the quarter turn at which a sample of them reads best."""
    as_it_lies = _legibility(sample := [page.guess(place) for place in _longest(page.found)])
    if as_it_lies > UPRIGHT or not page.blocks:
        return page
    decoder, turn = page.decoder, page.found.turn

    def turned(turn: int) -> Segmentation:
        return segment(picture, "page", conventions=decoder.model.conventions, turn=turn % 4)

    def legibility(found: Segmentation, half_turns: int) -> float:
        crops = (np.rot90(place.crop().pixels, 2 * half_turns) for place in _longest(found))
        return _legibility(
            [read_bare(decoder, crop[:, : GLANCE * len(crop)].copy(), hasty=True) for crop in crops]
        )

    def beats(one: float, other: float) -> bool:
        return one >= max(other + min(TURNING_GAIN, TURNING_SHARE * (1 - BREAK_EVEN - other)), TURNED)

    tried, sideways = {turn + 2: legibility(page.found, 1)}, None
    # Words that read much better one way up than the other do not lie sideways.
    is_wordy = len(chars_of(sample)) > WORD_LENGTH * sum(len(line.words) for line in sample if line)
    if not is_wordy or not (beats(tried[turn + 2], as_it_lies) or beats(as_it_lies, tried[turn + 2])):
        sideways = turned(turn + 1)
        tried |= {turn + 1: legibility(sideways, 0), turn + 3: legibility(sideways, 1)}
    best = max(tried, key=tried.__getitem__)
    if not beats(tried[best], as_it_lies):
        return page
    found = sideways if sideways and best == turn + 1 else turned(best)
    # A value or two do not tell which way is up: many digits are other digits when they are turned.
    if decoder.model.prior.formats and len(found.lines) <= FEW_LINES:
        return page
    return _found_lines(decoder, found, picture)


def _found_lines(decoder: Decoder, found: Segmentation, picture: Picture) -> FoundLines:
    """Return the lines of a page, with each block of slanted text the way up that reads better."""

    def worth(lines: list[TextLine]) -> float:
        return merit(read_bare(decoder, line.crop().pixels, hasty=True) for line in lines)

    def righted(block: Block) -> Block:
        if not block.lines[0].slanted:
            return block
        return Block(block.id, max(block.lines, list(map(upside_down, block.lines[::-1])), key=worth))

    return FoundLines(decoder, replace(found, blocks=list(map(righted, found.blocks))), picture.size)


def _longest(found: Segmentation) -> list[TextLine]:
    return sorted(found.lines, key=lambda place: (place.minor, -place.letters))[:SAMPLE]


def _legibility(lines: list[Line | None]) -> float:
    return merit(lines) / (len(chars_of(lines)) + UNKNOWN_CHARS)


def _sound(lines: dict[TextLine, Line]) -> list[TextLine]:
    """Return the lines that read well, and not much worse than the longest ones do."""
    merits = {place: merit([line]) / len(chars_of([line])) for place, line in lines.items()}
    longest = sorted(lines, key=lambda place: -len(lines[place].guess))[:SAMPLE]
    least = max(SOUND, AS_SOUND * max((merits[place] for place in longest), default=0))
    return [place for place in lines if merits[place] > least]


def _mended(lines: dict[TextLine, Line], sound: list[TextLine], detected: FoundLines) -> list[Line]:
    """Put the detector's lines in place of those that they beat, and add the missed ones."""
    old, new = list(lines), list(detected.blocks)
    of_new, of_old = overlaps(*([place.outline for place in side] for side in (new, old)))
    waiting = np.asarray(of_new[:, [place in sound for place in old]].max(axis=1, initial=0) <= SAME_PLACE)
    rivals = (np.maximum(of_new, of_old) > SAME_PLACE) & waiting[:, None]
    placed, added = {place: [line] for place, line in lines.items()}, dict[int, Line]()
    while waiting.any():
        group = np.arange(len(new)) == waiting.argmax()
        while (joined := rivals[:, rivals[group].any(axis=0)].any(axis=1) & ~group).any():
            group |= joined
        waiting &= ~group
        beaten = [old[n] for n in np.flatnonzero(rivals[group].any(axis=0))]
        read = {n: line for n in np.flatnonzero(group).tolist() if (line := detected.line(new[n]))}
        to_beat = max(merit(lines[place] for place in beaten), 0)
        if merit(read.values()) <= to_beat + DETECTOR_GAIN * len(read):
            continue
        placed |= {place: [] for place in beaten}
        if beaten and 2 * len(sound) > len(old):  # Otherwise the order of the old lines is not to be trusted.
            placed[beaten[0]] = [replace(line, block=lines[beaten[0]].block) for line in read.values()]
        else:
            added |= {n: replace(line, block=f"detected {line.block}") for n, line in read.items()}
    return [*(line for each in placed.values() for line in each), *(added[n] for n in sorted(added))]


def _renumbered(lines: list[Line]) -> list[Line]:
    blocks = enumerate(groupby(lines, lambda line: line.block), 1)
    numbered = enumerate(((number, line) for number, (_, block) in blocks for line in block), 1)
    return [replace(line, id=f"line_{n}", block=f"block_{block}") for n, (block, line) in numbered]
