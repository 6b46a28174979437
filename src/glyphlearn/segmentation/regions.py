"""Read a file of named boxes, each with its own constraints."""

import json
import os
import unicodedata
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from glyphlearn.constraints.automata import pattern_automaton
from glyphlearn.errors import GlyphlearnError, SourceError
from glyphlearn.files import read_text
from glyphlearn.results import Box

EXAMPLE = '{"regions": [{"name": "total", "box": [10, 20, 200, 60]}]}'
MAX_COORDINATE = 1_000_000


class Region(NamedTuple):
    """A box in the reference picture's pixels. `lexicon` is a path."""

    name: str
    box: Box
    pattern: str | None = None
    charset: str | None = None
    lexicon: str | None = None


class Regions(NamedTuple):
    """`reference` is the path of the picture to align with, if there is one."""

    reference: str | None
    regions: list[Region]


def read_regions(path: str | os.PathLike[str]) -> Regions:
    """Parse a regions file. Every mistake in it raises a `SourceError` that says where it is."""
    path = Path(path)
    text = read_text(path)
    try:
        content = _fields(json.loads(text, object_pairs_hook=_without_repeats), Regions._fields)
        if not isinstance(items := content.get("regions"), list) or not items:
            raise ValueError(f'"regions" must list at least one region, as in {EXAMPLE}')
        regions: dict[str, Region] = {}
        for number, item in enumerate(items, 1):
            region = _region(item, number, path.parent)
            if regions.setdefault(region.name, region) is not region:
                raise ValueError(f"two regions are named {region.name!r}")
        return Regions(_file(content, "reference", path.parent), list(regions.values()))
    except json.JSONDecodeError as error:
        hint = r"; write \\d for \d" if "escape" in error.msg else ""
        raise SourceError(f"not valid JSON ({error.msg}){hint}", path, error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise SourceError(f"{error}", path) from error


def _region(item: Any, number: int, folder: Path) -> Region:
    name = item.get("name") if isinstance(item, dict) else None
    try:
        if not (name := _text(_fields(item, Region._fields), "name")):
            raise ValueError('it has no "name"')
        if pattern := _text(item, "pattern"):
            pattern_automaton(pattern, [])  # For its errors, while the region can still be named.
        return Region(
            name, _box(item.get("box")), pattern, _text(item, "charset"), _file(item, "lexicon", folder)
        )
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


def _file(fields: dict[str, Any], key: str, folder: Path) -> str | None:
    if (name := _text(fields, key)) is None:
        return None
    path = str(folder / name.replace("\\", "/"))
    if not os.path.isfile(path):  # noqa: PTH113 (Path raises for a name that is too long)
        raise ValueError(f"the {key} {path} is not a file")
    return path


def _box(box: Any) -> Box:
    numbers = box if isinstance(box, list) else []
    if len(numbers) != 4 or not all(type(n) in (int, float) and 0 <= n <= MAX_COORDINATE for n in numbers):
        raise ValueError('"box" must be [left, top, right, bottom]: four numbers of pixels, none negative')
    left, top, right, bottom = map(round, numbers)
    if right <= left or bottom <= top:
        raise ValueError(f"the box {box} is empty; give its right and bottom, not its width and height")
    return left, top, right, bottom
