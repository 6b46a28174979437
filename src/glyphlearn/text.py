"""Text: tidied, and as the characters that stand in a line from left to right."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

SPACE = 0  # its place in every alphabet
_DIRECTIONS = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9", "ES": ",", "CS": ",", "ET": "%"}
_UNSEEN = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_NUMBER = r"%*9(?:,?9)*%*"


def composed(text: str) -> str:
    """NFC, without the directional and byte-order marks that editors add unseen."""
    return text if text.isascii() else unicodedata.normalize("NFC", _UNSEEN.sub("", text))


def one_line(text: str) -> str:
    """`composed`, with white space collapsed."""
    return " ".join(composed(text).split())


def plain_pages(text: str) -> str:
    """Each line as `one_line` has it, without the blank ones. A form feed parts pages."""
    pages = (map(one_line, page.splitlines()) for page in text.split("\f"))
    return "\f".join("\n".join(filter(None, lines)) for lines in pages).rstrip("\f")


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def characters(text: str) -> list[str]:
    """Each base with its combining marks and joiners, with white space collapsed."""
    found: list[str] = []
    for point in one_line(text):
        if found and found[-1] != " " and unicodedata.category(point) in ("Mn", "Me", "Mc", "Cf"):
            found[-1] += point
        else:
            found.append(point)
    return found


def alphabet_of(texts: Iterable[str]) -> list[str]:
    return [" ", *sorted({character for text in texts for character in characters(text)} - {" "})]


def _directions(line: Sequence[str]) -> str:
    return "".join(_DIRECTIONS.get(unicodedata.bidirectional(character[0]), " ") for character in line)


def runs_leftwards(line: Sequence[str]) -> bool:
    directions = _directions(line)
    return directions.count("R") > directions.count("L")


def reordering(line: Sequence[str]) -> list[int]:
    """The places of a line's characters in the other order: as seen if it is as typed, and the reverse.

    This is the Unicode bidirectional algorithm for one line without explicit controls, whose direction is
    that of most of its letters. Numbers and runs of the other direction keep their own order.
    """
    directions, order = _directions(line), list(range(len(line)))
    if "R" not in directions:
        return order

    def turn(pattern: str) -> None:
        for run in re.finditer(pattern, "".join(directions[place] for place in order)):
            order[run.start() : run.end()] = order[run.start() : run.end()][::-1]

    if runs_leftwards(line):
        turn(rf"L(?:[^R]*L)?9*|{_NUMBER}")
        return order[::-1]
    for run in re.finditer("R(?:[^L]*R)?", directions):
        inner = reordering(line[run.start() : run.end()])
        order[run.start() : run.end()] = [run.start() + place for place in inner]
    return order


def symbols_of(text: str, alphabet: Sequence[str]) -> list[int]:
    """The text's characters from left to right, as places in the alphabet."""
    places, line = {character: place for place, character in enumerate(alphabet)}, characters(text)
    return [places[line[place]] for place in reordering(line)]
