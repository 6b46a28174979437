"""Find which way up a page lies from its transcription, before any network has learnt its script."""

from collections.abc import Callable

from glyphlearn._compute.threads import serial_libraries
from glyphlearn.lines.page_matching import match_page
from glyphlearn.lines.recogniser import LineRecogniser
from glyphlearn.lines.transcribed import TranscribedPage

READING = 2  # what the similarity of the starter's reading is worth, beside the fit of the word gaps
SURE = 1.0  # an agreement that no page reaches the wrong way up
# One turn must agree better than another by more than chance: this over the root of the number of lines,
CHANCE, LEAST_GAIN = 0.5, 0.12  # and at least this.


def upright_page(turned: Callable[[int], TranscribedPage], right_to_left: bool) -> TranscribedPage:
    """Return a page at the quarter turn at which its lines agree best with the typed ones.

    `turned(n)` finds its lines after so many turns.
    """
    engine, pages = LineRecogniser.starter().engine, dict[int, TranscribedPage]()

    def agreement(turns: int) -> float:
        pages[turns] = turned(turns)
        with serial_libraries:
            matching = match_page(engine, right_to_left, pages[turns])
        return matching.fit + READING * sum(matching.pairs.values()) / len(matching.typed)

    tried = {0: agreement(0)}
    gain = max(CHANCE / len(pages[0].typed) ** 0.5, LEAST_GAIN)
    if tried[0] < SURE:
        tried[2] = agreement(2)
        if abs(tried[2] - tried[0]) < gain:  # Lines that agree better one way up do not lie sideways.
            tried |= {turns: agreement(turns) for turns in (1, 3)}
    best = max(tried, key=tried.__getitem__)
    return pages[best if tried[best] > tried[0] + gain else 0]
