"""Put back the zeros that a spreadsheet drops, as when it saves 00530.50 as 530.5."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress, product
from typing import NamedTuple, Self

from glyphlearn.constraints.constraint import Constraint
from glyphlearn.results import UNKNOWN

NUMBER = re.compile(r"([-+]?)(\d+)(?:([.,])(\d+))?", re.ASCII)
MOST_DIGITS, MOST_DECIMALS = 16, 6  # that are tried against a pattern
SAMPLE = 12  # of the shortest labels, whose images are read to see whether they show more zeros
CONVINCING = 0.25  # the share of those that must be read as the same number with more zeros

logger = logging.getLogger("glyphlearn")


class Padding(NamedTuple):
    """The least number of `digits` before the `point`, and of `decimals` after it."""

    digits: int = 0
    decimals: int = 0
    point: str = ""

    @classmethod
    def shown(cls, texts: Sequence[str]) -> Self:
        """Return what all of these numbers have. Only a leading zero shows that the digits are fixed."""
        numbers = [number for text in texts if (number := NUMBER.fullmatch(text))]
        fixed = any(len(number[2]) > 1 and number[2][0] == "0" for number in numbers)
        decimals = min((len(number[4] or "") for number in numbers), default=0)
        points = {number[3] for number in numbers if number[3]}
        digits = min(len(number[2]) for number in numbers) if fixed else 0
        return cls(digits, decimals, points.pop() if len(points) == 1 else "")

    def applied(self, text: str) -> str:
        if not (number := NUMBER.fullmatch(text)):
            return text
        sign, whole, point, fraction = number.groups("")
        fraction = fraction.ljust(self.decimals, "0")
        return sign + whole.zfill(self.digits) + (fraction and (self.point or point or ".") + fraction)


def restored(
    region: str,
    labels: list[str],
    constraint: Constraint,
    taught: list[str],
    read: Callable[[int], str] | None = None,
) -> list[str]:
    """Return a region's labels as its display shows them, and say so if that changes any.

    The zeros are known from the region's pattern or lexicon, or else from the labels that were `taught`
    before, or else from what is `read` in the images, by index.
    """
    if constraint.pattern or constraint.lexicon:
        mended, proof = [_allowed(label, constraint) for label in labels], "its pattern or lexicon asks"
    elif taught or not read:
        mended, proof = list(map(Padding.shown(taught).applied, labels)), "it was taught"
    else:
        mended, proof = list(map(_seen(labels, read).applied, labels)), "the images show"
    if changed := [pair for pair in zip(labels, mended, strict=True) if pair[0] != pair[1]]:
        logger.warning(
            "%s: %s is taken for %s, as %s (%d labels in all). "
            "A spreadsheet drops zeros, unless the column is formatted as text",
            region, *changed[0], proof, len(changed),
        )  # fmt: skip
    texts = sorted(set(mended) - {UNKNOWN})
    if constraint and texts and not (allowed := constraint.allows(texts)).all():
        logger.warning(
            "%s: its constraint forbids the label %r, so that can never be read",
            region,
            texts[allowed.argmin()],
        )
    return mended


def _allowed(label: str, constraint: Constraint) -> str:
    """Return the shortest way to write a number that the constraint allows, or else the label itself."""
    if not NUMBER.fullmatch(label) or constraint.allows([label])[0]:
        return label
    paddings = map(Padding._make, product(range(MOST_DIGITS + 1), range(MOST_DECIMALS + 1), ".,"))
    ways = sorted({padding.applied(label) for padding in paddings}, key=lambda way: (len(way), way))
    return next(compress(ways, constraint.allows(ways)), label)


def _seen(labels: list[str], read: Callable[[int], str]) -> Padding:
    """Return the padding that the images show, where the labels have none of it."""
    numbers = [index for index, label in enumerate(labels) if NUMBER.fullmatch(label)]
    if Padding.shown(labels).digits:  # One zero that is left shows that none was dropped.
        return Padding()
    sample, votes = sorted(numbers, key=lambda index: len(labels[index]))[:SAMPLE], Counter[Padding]()
    for index in sample:
        padding = Padding.shown([text := read(index)])._replace(point="")
        if padding.applied(labels[index]).replace(",", ".") == text.replace(",", "."):
            votes[padding if len(text) > len(labels[index]) else Padding()] += 1
    padding, count = max(votes.items(), key=lambda vote: vote[1], default=(Padding(), 0))
    return (
        padding._replace(point=Padding.shown(labels).point)
        if count >= CONVINCING * len(sample)
        else Padding()
    )
