"""Read a file of named boxes, each with its own constraints."""

import json
import os
import unicodedata
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn.constraints.automata import pattern_automaton
from glyphlearn.errors import GlyphlearnError, SourceError
from glyphlearn.files import read_text
from glyphlearn.results import Box

EXAMPLE = '{"regions": [{"name": "total", "box": [10, 20, 200, 60]}]}'
MAX_COORDINATE = 1_000_000
KINDS = "glyph", "dial", "line"


class Region(NamedTuple):
    """A box in the reference picture's pixels, turned clockwise about its centre by `angle` degrees.

    `lexicon` is a path. `holds` is one of `KINDS`, or None to leave that to teaching.
    """

    name: str
    box: Box
    pattern: str | None = None
    charset: str | None = None
    lexicon: str | None = None
    angle: float = 0
    holds: str | None = None

    @property
    def size(self) -> tuple[int, int]:
        left, top, right, bottom = self.box
        return right - left, bottom - top

    @property
    def to_reference(self) -> NDArray[np.float64]:
        """The (3, 3) map from the region's own upright pixels to the reference's."""
        cos, sin = np.cos(np.radians(self.angle)), np.sin(np.radians(self.angle))
        turn, half = np.array([[cos, -sin], [sin, cos]]), np.divide(self.size, 2)
        return np.vstack([np.column_stack([turn, self.box[:2] + half - turn @ half]), (0, 0, 1)])

    @property
    def corners(self) -> NDArray[np.float64]:
        """Its (4, 2) corners in the reference, clockwise from its own top left."""
        width, height = self.size
        return (
            np.array([(0, 0, 1), (width, 0, 1), (width, height, 1), (0, height, 1)]) @ self.to_reference[:2].T
        )

    def to_dict(self) -> dict[str, Any]:
        """Return it as a regions file has it, without the keys that are not set."""
        return {key: value for key, value in self._asdict().items() if value}


class Regions(NamedTuple):
    """`reference` is the path of the picture to align with, if there is one."""

    reference: str | None
    regions: list[Region]


def read_regions(path: str | os.PathLike[str]) -> Regions:
    """Parse a regions file. Every mistake in it raises a `SourceError` that says where it is."""
    path = Path(path)
    text = read_text(path)
    try:
        return parse_regions(text, path.parent)
    except SourceError as error:
        raise error.at(path) from error.__cause__


def parse_regions(text: str, folder: Path | None) -> Regions:
    """Parse the text of a regions file that lies in `folder`. With no folder, it may name no files."""
    try:
        content = _fields(json.loads(text, object_pairs_hook=_without_repeats), Regions._fields)
        if not isinstance(items := content.get("regions"), list) or not items:
            raise ValueError(f'"regions" must list at least one region, as in {EXAMPLE}')
        regions: dict[str, Region] = {}
        for number, item in enumerate(items, 1):
            region = _region(item, number, folder)
            if regions.setdefault(region.name, region) is not region:
                raise ValueError(f"two regions are named {region.name!r}")
        return Regions(_file(content, "reference", folder), list(regions.values()))
    except json.JSONDecodeError as error:
        hint = r"; write \\d for \d" if "escape" in error.msg else ""
        raise SourceError(f"not valid JSON ({error.msg}){hint}", None, error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise SourceError(f"{error}") from error


def _region(item: Any, number: int, folder: Path | None) -> Region:
    name = item.get("name") if isinstance(item, dict) else None
    try:
        if not (name := _text(_fields(item, Region._fields), "name")):
            raise ValueError('it has no "name"')
        if pattern := _text(item, "pattern"):
            pattern_automaton(pattern, [])  # For its errors, while the region can still be named.
        if (holds := _text(item, "holds")) not in (None, *KINDS):
            raise ValueError(f'"holds" must be {" or ".join(KINDS)}, not {holds!r}')
        angle = _angle(item.get("angle"))
        box, lexicon = _box(item.get("box"), angle), _file(item, "lexicon", folder)
        return Region(name, box, pattern, _text(item, "charset"), lexicon, angle, holds)
    except ValueError as error:
        raise GlyphlearnError(f"region {name or number!r}: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"{key!r} is given twice in one object")
        fields[key] = value
    return fields


def _fields(item: Any, known: tuple[str, ...]) -> dict[str, Any]:
    """A misspelt key is an error, as the constraint would otherwise be silently ignored."""
    if not isinstance(item, dict):
        raise ValueError(f"expected an object, as in {EXAMPLE}")
    for key in item:
        if key not in known:
            raise ValueError(
                f"unknown key {key!r}; expected {' or '.join(get_close_matches(key, known, 1) or known)}"
            )
    return item


def _text(fields: dict[str, Any], key: str) -> str | None:
    if (value := fields.get(key)) is None:
        return None
    if not isinstance(value, str) or not value:
        raise ValueError(f'"{key}" must be text in quotes, and not empty')
    return value if key in ("reference", "lexicon") else unicodedata.normalize("NFC", value)


def _file(fields: dict[str, Any], key: str, folder: Path | None) -> str | None:
    if (name := _text(fields, key)) is None:
        return None
    if folder is None:
        raise ValueError(f"no {key} can be named here")
    path = str(folder / name.replace("\\", "/"))
    if not os.path.isfile(path):  # noqa: PTH113 (Path raises for a name that is too long)
        raise ValueError(f"the {key} {path} is not a file")
    return path


def _angle(angle: Any) -> float:
    if angle is not None and not (type(angle) in (int, float) and -360 <= angle <= 360):
        raise ValueError('"angle" must be a number of degrees clockwise, from -360 to 360')
    return angle or 0


def _box(box: Any, angle: float) -> Box:
    numbers = box if isinstance(box, list) else []
    least = -MAX_COORDINATE if angle else 0  # A box may lie within the picture only once it is turned.
    if len(numbers) != 4 or not all(
        type(n) in (int, float) and least <= n <= MAX_COORDINATE for n in numbers
    ):
        raise ValueError('"box" must be [left, top, right, bottom]: four numbers of pixels, none negative')
    left, top, right, bottom = map(round, numbers)
    if right <= left or bottom <= top:
        raise ValueError(f"the box {box} is empty; give its right and bottom, not its width and height")
    return left, top, right, bottom
