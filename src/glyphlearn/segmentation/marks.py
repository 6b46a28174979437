"""The lines that an ALTO or PAGE file marks on a page, as plain values in the file's own units."""

from typing import NamedTuple

Polyline = tuple[tuple[float, float], ...]


class MarkedLine(NamedTuple):
    """A `TextLine`. Its `id` is unique on its page. Its text, polygon and baseline may each be empty."""

    id: str
    block: str
    text: str
    outline: Polyline
    baseline: Polyline


class MarkedPage(NamedTuple):
    """A `Page` of an XML `file`, with its `lines` in reading order.

    `image` is the name that the file gives for its image, and may be empty. `number` says which page is
    meant, from 1, if that image has several. `size` is the width and height that the file states.
    """

    file: str
    image: str
    number: int | None
    size: tuple[float, float]
    lines: tuple[MarkedLine, ...]
    is_only_image: bool = True  # whether the file names no other image
    shares_image: bool = False  # whether another of its pages names this one


class Mark(NamedTuple):
    """The line with this `number`, from 0, among those of a marked `page`; or with None, all of it."""

    page: MarkedPage
    number: int | None
