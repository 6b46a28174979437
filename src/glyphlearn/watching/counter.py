"""`--rising`: the check that a meter's counter never falls, and never leaps."""

import logging
import re
from collections import deque
from decimal import Decimal
from typing import NamedTuple

from glyphlearn.results import Result

# How many accepted readings are remembered, and so how many in agreement overrule any past. A wheel that is
# misread tends to stay so until it turns, so a few readings in agreement prove little.
MEMORY = 1000
_NUMBER = re.compile(r"(-?[.,]?\d{1,30}|-?\d{1,30}[.,]\d{1,30})\D*")

logger = logging.getLogger("glyphlearn")


def value_of(result: Result) -> Decimal | None:
    """Return the number that was read, with its lines or regions joined, and without any unit after it."""
    if result.status != "read" or not result.text:
        return None
    if not all(map(str.strip, result.text.lstrip().split("\n"))):  # An empty box would shift the digits.
        return None
    found = _NUMBER.fullmatch("".join(result.text.split()))
    return Decimal(found[1].replace(",", ".")) if found else None


class _Count(NamedTuple):
    frame: int
    value: Decimal


class RisingCounter:
    """Accepts a value that is no lower than the last accepted, and higher by at most `most` a frame.

    The accepted value may itself be the wrong one. So values that are refused but agree with each other
    take over, once they outnumber the accepted ones that they contradict.
    """

    def __init__(self, most: float) -> None:
        self._most, self._frame = Decimal(str(most)), 0
        self._accepted: deque[_Count] = deque(maxlen=MEMORY)
        self._rivals: list[_Count] = []

    def check(self, result: Result) -> None:
        """Take the next frame's result, whatever its status, and make it a mismatch if it cannot be right."""
        self._frame += 1
        if result.status == "read" and (objection := self._objection(value_of(result))):
            result.status, result.text, result.message = "mismatch", None, objection

    def _objection(self, value: Decimal | None) -> str | None:
        if value is None:
            return "the text is not one number"
        count = _Count(self._frame, value)
        if not self._accepted or self._follows(count, last := self._accepted[-1]):
            self._accepted.append(count)
            self._rivals = []
            return None
        if self._rivals and not self._follows(count, self._rivals[-1]):
            self._rivals = []
        self._rivals.append(count)
        agreeing = [earlier for earlier in self._accepted if self._follows(count, earlier)]
        if len(self._rivals) <= len(self._accepted) - len(agreeing):
            return f"the counter {'fell' if value < last.value else 'rose too far'} from {last.value}"
        logger.warning("%d readings contradict %s; going on from %s", len(self._rivals), last.value, value)
        self._accepted, self._rivals = deque(agreeing + self._rivals, MEMORY), []
        return None

    def _follows(self, count: _Count, earlier: _Count) -> bool:
        return 0 <= count.value - earlier.value <= self._most * (count.frame - earlier.frame)
