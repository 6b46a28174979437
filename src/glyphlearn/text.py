"""Text: tidied, and as the characters that stand in a line from left to right."""

import re
import unicodedata

SPACE = 0  # its place in every alphabet
_UNSEEN = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")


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


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 file" or "1,200 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def characters(text: str) -> list[str]:
    """Each base with its combining marks and joiners, with white space collapsed."""
    found: list[str] = []
    for point in one_line(text):
        if found and found[-1] != " " and is_mark(point):
            found[-1] += point
        else:
            found.append(point)
    return found


def is_mark(point: str) -> bool:
    """Whether a code point joins the character before it: a combining mark, or a joiner."""
    return not point.isascii() and unicodedata.category(point) in ("Mn", "Me", "Mc", "Cf")
