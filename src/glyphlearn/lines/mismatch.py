"""Find out why typed lines match no line that was found on their page."""

from collections.abc import Mapping

from rapidfuzz import fuzz
from rapidfuzz.process import extractOne

TELLING = 7  # characters, from which finding one text in another is no accident
ALIKE = 75  # per cent
MOST = 0.4  # of the lines, which a cause must explain
SAMPLE = 30  # lines that are looked at


def why_unmatched(typed: list[str], spare: list[str], page: str, readings: Mapping[str, list[str]]) -> str:
    """Return the likeliest cause that these `typed` lines of a `page` match none of its `spare` found lines.

    `readings` has all that was read on each page.
    """
    if not readings[page]:
        return "No lines of text were found in the image."
    if _mostly_within(spare, typed):
        return (
            "The typed lines are longer than the lines in the image; break the text where the page does, "
            "and type each column and note on lines of its own."
        )
    if _mostly_within(typed, readings[page]):
        return (
            "The lines found in the image hold more than is typed, such as a note or a second column; "
            "type all that stands in a line, or mark the lines in an ALTO or PAGE file."
        )
    if _mostly_among([text[::-1] for text in typed], spare):
        return "The text is typed backwards; type it in the order in which it is read."
    for other, read in readings.items():
        if other != page and _mostly_among(typed, read):
            return f"This text is on {other}; check the files' names, and the form feeds between pages."
    if len(spare) < MOST * len(typed):
        return (
            "They were not found in the image; if they are there, see what is found with "
            "read starter IMAGE --overlay FOLDER, or mark the lines in an ALTO or PAGE file."
        )
    return "The image's other lines read differently; check that it is upright, and that this is its text."


def _mostly_within(parts: list[str], wholes: list[str]) -> bool:
    """Whether many of the parts are each inside a clearly longer one of the wholes."""
    found = [
        any(len(whole) > 1.2 * len(part) and fuzz.partial_ratio(part, whole) > ALIKE for whole in wholes)
        for part in _telling(parts)
    ]
    return sum(found) > MOST * len(found)


def _mostly_among(texts: list[str], others: list[str]) -> bool:
    found = [extractOne(text, others, scorer=fuzz.ratio, score_cutoff=ALIKE) for text in _telling(texts)]
    return sum(map(bool, found)) > MOST * len(found)


def _telling(texts: list[str]) -> list[str]:
    return [text for text in texts if len(text) >= TELLING][:SAMPLE]
