"""List frames with a label for each region, however they were given."""

import logging
import os
from collections.abc import Iterable, Mapping, Sized
from pathlib import Path
from typing import Any, NamedTuple

from glyphlearn.datasets.listing import Listing
from glyphlearn.datasets.sources import list_source, table_entry
from glyphlearn.datasets.tables import read_region_table
from glyphlearn.errors import SourceError
from glyphlearn.images.load import ImageLike
from glyphlearn.results import REFUSED
from glyphlearn.text import one_line

logger = logging.getLogger("glyphlearn")


class Frame(NamedTuple):
    """An image that has not been opened yet, and the `labels` of those regions that have one."""

    name: str
    image: ImageLike
    labels: dict[str, str]


def list_frames(source: Any, labels: Iterable[object] | None, regions: list[str]) -> list[Frame]:
    """List a source, several sources, or images and their labels.

    A source is a table with a column for each region, or any other whose texts have a line for each.
    An image's labels are a mapping by region, a sequence in the regions' order, or such a text.
    """
    if labels is None:
        sources = (
            [] if source is None else [source] if isinstance(source, str | os.PathLike) else list(source)
        )
        if not all(isinstance(path, str | os.PathLike) for path in sources):
            raise SourceError("images need labels: give both, or the path of a table")
        frames = [frame for path in sources for frame in _list_source(path, regions)]
    else:
        given = list(labels)
        listing = Listing.of(source, ["-"] * len(given), "line")  # for its checks and its names
        frames = [
            Frame(name, image, _by_region(label, regions, name))
            for name, image, label in zip(listing.names, listing.images, given, strict=True)
        ]
    if refused := [frame.name for frame in frames if REFUSED in "".join(frame.labels.values())]:
        logger.warning(
            "%s: labels with U+FFFD for a refusal are left out, here and in %d more frames",
            refused[0],
            len(refused) - 1,
        )
    frames = [
        frame._replace(labels={name: text for name, text in frame.labels.items() if REFUSED not in text})
        for frame in frames
    ]
    return [frame for frame in frames if frame.labels]


def _list_source(source: str | os.PathLike[str], regions: list[str]) -> list[Frame]:
    path = Path(source)
    if os.path.isfile(path) and (rows := read_region_table(path, regions)) is not None:  # noqa: PTH113 (Path raises for a long name)
        entries = ((table_entry(path, file, ""), labels) for file, labels in rows)
        return [
            Frame(entry.name, entry.image, _by_region(labels, regions, path)) for entry, labels in entries
        ]
    return [
        Frame(entry.name, entry.image, _by_region(entry.label, regions, entry.name))
        for entry in list_source(source)
    ]


def _by_region(labels: Any, regions: list[str], place: object) -> dict[str, str]:
    if not isinstance(labels, Mapping):
        many = (
            str(labels).splitlines()
            if isinstance(labels, str)
            else labels
            if isinstance(labels, Sized)
            else [labels]
        )
        if len(many) != len(regions):
            raise SourceError(
                f"expected {len(regions)} labels, for {', '.join(regions)}, but it has {len(many)}; "
                "give a table with a column for each region",
                place,
            )
        labels = dict(zip(regions, many, strict=True))  # type: ignore[call-overload]
    if unknown := [name for name in labels if name not in regions]:
        raise SourceError(f"there is no region {unknown[0]!r}; expected {', '.join(regions)}", place)
    # NaN is how tables in memory mark a gap.
    texts = {
        name: one_line(str(label)) for name, label in labels.items() if label is not None and label == label
    }
    return {name: text for name, text in texts.items() if text}
