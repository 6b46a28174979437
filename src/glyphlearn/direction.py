"""Logical order (as typed) and visual order (as seen), by Unicode's bidirectional algorithm.

A character here is a base with its combining marks, as `text.characters` gives it.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby

_Order = list[tuple[int, str]]  # for each character in logical order, its place as seen and its typed form

# The algorithm needs only a character's class, so one plain member stands for each: L, R, AL, and so on.
_LATIN, _HEBREW, _ARABIC, _ARABIC_DIGIT = "a", "\u05d0", "\u0627", "\u0660"
_STAND_INS = {"L": _LATIN, "R": _HEBREW, "AL": _ARABIC, "AN": _ARABIC_DIGIT}
_STAND_INS |= {"EN": "0", "ES": "+", "ET": "%", "CS": ",", "WS": " "}
_TAG = re.compile("[\U000e003c\U000e003e][\U000e0030-\U000e0039]+[\U000e003c\U000e003e]")
_REFINEMENTS = 2  # of each first guess at the logical order, which bounds the time on lines that have none


def is_right_to_left(texts: Iterable[str]) -> bool:
    """Return whether most letters of all the texts together belong to right-to-left scripts."""
    counts = Counter(map(_stand_in, "".join(texts)))
    return counts[_HEBREW] + counts[_ARABIC] > counts[_LATIN]


def to_visual(line: Sequence[str], right_to_left: bool) -> list[str]:
    """Return a typed line's characters from left to right, as the shapes seen, so with brackets mirrored.

    `right_to_left` is the direction of the paragraph.
    """
    if _keeps_order(line, right_to_left):
        return list(line)
    return [_shape(line[place], turned) for place, turned in _layout(line, right_to_left)]


def to_logical(seen: Sequence[str], right_to_left: bool) -> list[tuple[int, str]]:
    """Invert `to_visual`: return, in logical order, each character's place in `seen` and its typed form.

    Several texts can look alike, and some sights come from no text. Letters of the paragraph's direction
    have one possible place, so each stretch between them takes the first candidate order that is displayed
    as it was seen. If none is, the stretch keeps the order of the first, most natural, candidate.
    """
    if _keeps_order(seen, right_to_left):
        return list(enumerate(seen))

    def wrong_places(order: _Order) -> set[int]:
        shown = to_visual([character for _, character in order], right_to_left)
        return {place for place, character in enumerate(seen) if shown[place] != character}

    candidates = _candidates(seen, right_to_left)
    best = next(candidates)
    wrong = wrong_places(best)
    while wrong and (candidate := next(candidates, None)):
        still_wrong = wrong_places(candidate)
        mended = {
            place
            for stretch in _stretches(seen, right_to_left)
            if not wrong.isdisjoint(stretch) and still_wrong.isdisjoint(stretch)
            for place in stretch
        }
        mixed = [new if new[0] in mended else old for old, new in zip(best, candidate, strict=True)]
        if len(left := wrong_places(mixed)) < len(wrong):
            best, wrong = mixed, left
        if wrong and not still_wrong:  # a pair of brackets can tie stretches together
            return candidate
    return best


def _candidates(seen: Sequence[str], right_to_left: bool) -> Iterator[_Order]:
    """Yield logical orders that might be displayed as `seen`, the one most likely to be typed first."""
    # The algorithm nearly inverts itself, and keeps "win 95" whole. Digits act differently after an Arabic
    # letter, which at the left end of an Arabic line has yet to come, so one is put in front.
    context = [_ARABIC] if right_to_left and _ARABIC in map(_stand_in, seen) else []
    layout = [(place - len(context), turned) for place, turned in _layout([*context, *seen], right_to_left)]
    natural = [(place, _shape(seen[place], turned)) for place, turned in layout if place >= 0]
    yield natural
    backwards = [(place, _shape(seen[place], True)) for place in reversed(range(len(seen)))]
    for order in (backwards if right_to_left else list(enumerate(seen)), natural):
        for _ in range(_REFINEMENTS):
            # Fixed-point iteration: put each character seen where the last guess displays it from.
            layout = _layout([character for _, character in order], right_to_left)
            order = list(order)
            for place, (source, turned) in enumerate(layout):
                order[source] = place, _shape(seen[place], turned)
            yield order


def _stretches(seen: Sequence[str], right_to_left: bool) -> Iterator[list[int]]:
    """Yield the places of each run of characters between letters of the paragraph's direction."""
    letters = (_HEBREW, _ARABIC) if right_to_left else (_LATIN,)
    for is_letter, places in groupby(range(len(seen)), lambda place: _stand_in(seen[place]) in letters):
        if not is_letter:
            yield list(places)


def _keeps_order(line: Sequence[str], right_to_left: bool) -> bool:
    """Return whether the line plainly needs no reordering."""
    if right_to_left:
        return False
    return "".join(line).isascii() or {_HEBREW, _ARABIC, _ARABIC_DIGIT}.isdisjoint(map(_stand_in, line))


def _layout(line: Sequence[str], right_to_left: bool) -> list[tuple[int, bool]]:
    """Return, from left to right, each character's place in the line and whether it runs from right to left.

    The library returns only text. So each character is followed by its place in tag characters, which the
    algorithm ignores (rule X9) but moves, and turns, with the character before them.
    """
    from bidi import get_display

    tags, meanings = _tags(1 << len(line).bit_length())
    tagged = "".join([_stand_in(character) + tag for character, tag in zip(line, tags, strict=False)])
    # A closing letter acts as the paragraph's end does, and keeps the last tag from counting as white space.
    end, direction = (_HEBREW, "R") if right_to_left else (_LATIN, "L")
    return [meanings[tag] for tag in _TAG.findall(str(get_display(tagged + end, base_dir=direction)))]


@lru_cache(maxsize=16)
def _tags(count: int) -> tuple[list[str], dict[str, tuple[int, bool]]]:
    """Return a tag for each place, and for each tag as displayed, its place and whether it is turned."""
    tags = ["".join(chr(0xE0000 + ord(point)) for point in f"<{place}>") for place in range(count)]
    return tags, {tag[::step]: (place, step < 0) for place, tag in enumerate(tags) for step in (1, -1)}


@lru_cache(maxsize=4096)
def _stand_in(character: str) -> str:
    """Return a code point of the character's class. Brackets stay, to be paired; controls turn neutral."""
    kind = unicodedata.bidirectional(character[0]) if character else ""
    return character[0] if kind == "ON" else _STAND_INS.get(kind, "!")


@lru_cache(maxsize=4096)
def _shape(character: str, turned: bool) -> str:
    """Return the character's mirror image if it has one and runs from right to left (rule L4)."""
    from bidi.mirror import MIRRORED

    return MIRRORED.get(character[:1], character[:1]) + character[1:] if turned else character
