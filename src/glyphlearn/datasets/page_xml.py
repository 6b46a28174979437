"""Read the lines that an ALTO or PAGE file of any version marks."""

import logging
import math
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from glyphlearn.errors import SourceError, naming
from glyphlearn.files import MAX_TEXT_BYTES
from glyphlearn.images.folders import is_image_name
from glyphlearn.segmentation.marks import MarkedLine, MarkedPage, Polyline

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

FORMS = {"alto": "alto", "PcGts": "page"}  # the format that each root element stands for
LINK = "{http://www.w3.org/1999/xlink}href"
WORD_GAP = 0.15  # of a line's height, from which two strings are words in a file that marks no spaces

logger = logging.getLogger(__name__)


def is_xml_name(path: object) -> bool:
    return isinstance(path, str | os.PathLike) and os.fspath(path).lower().endswith(".xml")


def local_name(element: "Element") -> str:
    """Return a tag without its namespace, which differs from version to version."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def parse(path: Path, strict: bool = False) -> "Element | None":
    """Return the root of an ALTO or PAGE file, or None for XML of another kind. Nothing is fetched.

    A file that does not even start as XML is passed over with a warning, unless `strict`.
    """
    from lxml import etree  # Most runs see no XML.

    root = None
    with naming(path, SourceError), path.open("rb") as file:
        events = etree.iterparse(file, ("start",), resolve_entities=False, no_network=True, strip_cdata=False)
        try:
            _, root = next(events)
            if local_name(root) not in FORMS:
                return None
            if (declarations := root.getroottree().docinfo.internalDTD) and declarations.entities():
                raise SourceError(
                    "XML that declares entities is not read; export it again without them", path
                )
            if path.stat().st_size > MAX_TEXT_BYTES:
                raise SourceError(f"too large for an XML file; the limit is {MAX_TEXT_BYTES:,} bytes", path)
            for _ in events:
                pass
        except etree.XMLSyntaxError as error:
            if strict or root is not None:
                raise SourceError(f"the XML is damaged ({error.msg})", path) from error
            logger.warning("%s: not readable as XML (%s), so it is left out", path, error.msg)
    return root


def read_page_xml(path: Path, strict: bool = False) -> list[MarkedPage] | None:
    """Return a file's pages, or None if it is XML of another kind, such as METS."""
    if (root := parse(path, strict)) is None:
        return None
    if not (pages := list(root.iter("{*}Page"))):
        raise SourceError("it describes no page", path)
    named = root.findtext(".//{*}fileName") or ""
    images = [page.get("imageFilename") or (len(pages) > 1 and _link(page)) or named for page in pages]
    uses, marks_spaces = Counter(images), root.find(".//{*}SP") is not None
    order = {name: place for place, name in enumerate(_reading_order(root))}
    return [
        MarkedPage(
            str(path),
            image.strip().replace("\\", "/"),
            _number(root, page),
            *_contents(path, page, order, marks_spaces),
            is_only_image=len(uses) == 1,
            shares_image=uses[image] > 1,
        )
        for page, image in zip(pages, images, strict=True)
    ]


def named_lines(page: "Element") -> dict[str, "Element"]:
    """Return a page's `TextLine` elements by ID. One whose ID is missing or taken gets its number."""
    lines: dict[str, Element] = {}
    for number, line in enumerate(page.iter("{*}TextLine"), 1):
        name = id_of(line) or str(number)
        while name in lines:
            name += f"-{number}"
        lines[name] = line
    return lines


def page_size(page: "Element") -> tuple[float, float]:
    width, height = (float(page.get(f"image{s}") or page.get(s.upper()) or 0) for s in ("Width", "Height"))
    return width, height


def _reading_order(root: "Element") -> list[str]:
    """Return the IDs that a PAGE or ALTO `ReadingOrder` refers to, in its order."""

    def walk(group: "Element") -> Iterator[str]:
        yield from (group.get("regionRef") or group.get("REF") or "").split()
        for member in sorted(group.iterchildren("{*}*"), key=by_index):
            yield from walk(member)

    return list(dict.fromkeys(name for order in root.iter("{*}ReadingOrder") for name in walk(order)))


def by_index(element: "Element") -> str:
    return element.get("index", "").zfill(9)


def id_of(element: "Element") -> str:
    return element.get("id") or element.get("ID") or ""


def word_box(word: "Element") -> tuple[float, ...]:
    """Return a word's left, top, right and bottom, or zeros if they are not usable."""
    try:
        xs, ys = zip(*_outline(word), strict=True)
    except ValueError:
        return 0, 0, 0, 0
    return min(xs), min(ys), max(xs), max(ys)


def _link(page: "Element") -> str:
    """ALTO has room for one file name, so in our own documents each block links to its image."""
    links = (unquote(block.get(LINK, ""), errors="surrogateescape") for block in page.iter("{*}TextBlock"))
    return next(filter(is_image_name, links), "")


def _contents(
    path: Path, page: "Element", order: dict[str, int], marks_spaces: bool
) -> tuple[tuple[float, float], tuple[MarkedLine, ...]]:
    """Return a page's size, and its lines in the `order` of their IDs or their blocks'."""
    elements = named_lines(page)
    try:
        size = page_size(page)
    except ValueError:
        size = 0, 0
    if elements and not all(1 <= side < math.inf for side in size):
        raise SourceError("the Page element gives no width and height", path)

    def place(name: str) -> int:
        holders = map(id_of, (elements[name], *elements[name].iterancestors()))
        return next((order[holder] for holder in holders if holder in order), len(order))

    return size, tuple(
        _line(path, name, elements[name], marks_spaces) for name in sorted(elements, key=place)
    )


def _number(root: "Element", page: "Element") -> int | None:
    """Return the page's number as ALTO, Transkribus or our own PAGE gives it."""
    stated = [
        page.get("PHYSICAL_IMG_NR", ""),
        *re.findall(r"\bimage \{page:(\d+)", page.get("custom", "")),
        *(element.get("pageNr", "") for element in root.iterfind("{*}Metadata/{*}TranskribusMetadata")),
    ]
    return next((int(found[1]) for text in stated if (found := re.match(r"\s*(\d{1,9})", text))), None)


def _line(path: Path, name: str, line: "Element", marks_spaces: bool) -> MarkedLine:
    try:
        outline = _outline(line)
        baseline = _baseline(line)
    except ValueError as error:
        raise SourceError(f"line {name} has unusable coordinates", path, line.sourceline) from error
    text = page_text(line) or _alto_text(line, marks_spaces)
    return MarkedLine(name, id_of(line.getparent()), text, outline, baseline)


def page_text(element: "Element") -> str:
    """Return a PAGE line's first text, or else that of its words."""
    readings = sorted(element.iterfind("{*}TextEquiv"), key=by_index)
    if readings and (text := "".join(readings[0].xpath("*[local-name() = 'Unicode']/text()"))):
        return text
    return " ".join(map(page_text, element.iterfind("{*}Word")))


def _alto_text(line: "Element", marks_spaces: bool) -> str:
    """Only `SP` parts two strings. In a file that has none, a gap between their boxes does."""
    parts, text = list(line.iterchildren("{*}String", "{*}SP", "{*}HYP")), ""
    for before, part in zip([None, *parts], parts, strict=False):
        if before is not None and local_name(part) == "String" and not marks_spaces:
            text += " " * _are_apart(before, part)
        text += part.get("CONTENT", {"SP": " ", "HYP": "-"}.get(local_name(part), ""))
    return text


def _are_apart(*strings: "Element") -> bool:
    try:
        (x, _, width, height), (other_x, _, other_width, other_height) = map(_box, strings)
    except ValueError:
        return False
    return max(other_x - x - width, x - other_x - other_width) > WORD_GAP * max(height, other_height)


def _box(element: "Element") -> list[float]:
    return [float(element.get(name, "")) for name in ("HPOS", "VPOS", "WIDTH", "HEIGHT")]


def _outline(line: "Element") -> Polyline:
    """Return a line's polygon, or else its box."""
    if points := _points(line.find("{*}Coords")) or _points(line.find("{*}Shape/{*}Polygon")):
        return points
    if not all(line.get(name) for name in ("HPOS", "VPOS", "WIDTH", "HEIGHT")):
        return ()
    x, y, width, height = _box(line)
    return _pairs([x, y, x + width, y, x + width, y + height, x, y + height])


def _baseline(line: "Element") -> Polyline:
    """Before version 4.2, ALTO gives one height. It is left aside, as it says nothing of a line's slope."""
    numbers = _numbers(line.get("BASELINE", ""))
    return _pairs(numbers) if len(numbers) > 1 else _points(line.find("{*}Baseline"))


def _points(element: "Element | None") -> Polyline:
    if element is None:
        return ()
    listed = [float(point.get(axis, "")) for point in element.iterfind("{*}Point") for axis in "xy"]
    return _pairs(_numbers(element.get("points") or element.get("POINTS") or "") or listed)


def _numbers(text: str) -> list[float]:
    return [float(number) for number in re.sub("[,()]", " ", text).split()]


def _pairs(numbers: list[float]) -> Polyline:
    if not all(abs(number) < 1e9 for number in numbers):
        raise ValueError("not a place on a page")
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))
