"""Read the transcribed lines of an ALTO or PAGE file, of any version."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from glyphlearn.errors import SourceError
from glyphlearn.segmentation.containers import Outline

ROOTS = ("alto", "PcGts")

logger = logging.getLogger(__name__)


class MarkedLine(NamedTuple):
    id: str
    text: str
    outline: Outline
    """In fractions of the page's width and height."""


class MarkedPage(NamedTuple):
    image: str
    """The name that the file gives for its image, without folders. It may be empty."""
    lines: list[MarkedLine]


def read_page_xml(path: Path) -> MarkedPage | None:
    """Return the transcribed lines, or None if the file is XML of another kind, such as METS."""
    if (root := _parse(path)) is None:
        return None
    pages = list(root.iter("Page"))
    if len(pages) != 1:
        raise SourceError(f"it describes {len(pages)} pages; export one file for each image", path)
    image = pages[0].get("imageFilename") or root.findtext(".//fileName") or ""
    return MarkedPage(image.strip().replace("\\", "/").rpartition("/")[2], list(_lines(path, pages[0])))


def _parse(path: Path) -> Element | None:
    """Parse the tree without namespaces, as they differ from version to version."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    opened: list[Element] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = builder.start(tag.rpartition(":")[2], attributes)
        if not opened:
            opened.append(element)

    def refuse_entity(*_: object) -> None:
        raise SourceError("XML that declares entities is not read; export it again without them", path)

    parser.StartElementHandler, parser.CharacterDataHandler = start, builder.data
    parser.EndElementHandler = lambda tag: builder.end(tag.rpartition(":")[2])
    parser.EntityDeclHandler = refuse_entity
    try:
        with path.open("rb") as file:
            parser.ParseFile(file)
    except SourceError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:  # The last two are for unknown encodings.
        if not opened:
            logger.warning("%s: not readable as XML (%s), so it is left out", path, error)
        elif opened[0].tag in ROOTS:
            raise SourceError(f"the XML is damaged ({error})", path) from error
        return None
    return opened[0] if opened[0].tag in ROOTS else None


def _lines(path: Path, page: Element) -> Iterator[MarkedLine]:
    for number, line in enumerate(page.iter("TextLine"), 1):
        name = line.get("id") or line.get("ID") or str(number)
        if not (text := _text(line)).strip():
            continue
        try:
            width, height = (
                float(page.get(f"image{s}") or page.get(s.upper(), 0)) for s in ("Width", "Height")
            )
            numbers = _coordinates(line)
            points = list(zip(numbers[::2], numbers[1::2], strict=True))
        except ValueError as error:
            raise SourceError(f"line {name} or its page has unusable coordinates", path) from error
        if not (0 < width < math.inf and 0 < height < math.inf):
            raise SourceError("the Page element gives no width and height", path)
        outline = tuple((min(max(x / width, 0), 1), min(max(y / height, 0), 1)) for x, y in points)
        if (
            len(outline) > 2
            and math.isfinite(sum(numbers))
            and all(len({*a}) > 1 for a in zip(*outline, strict=True))
        ):
            yield MarkedLine(name, text, outline)
        else:
            logger.warning("%s: line %s has no outline on the page, so it is left out", path, name)


def _text(element: Element) -> str:
    readings = sorted(element.findall("TextEquiv"), key=lambda reading: reading.get("index", "").zfill(9))
    if readings and (text := readings[0].findtext("Unicode")):
        return text
    words = [_text(word) for word in element.findall("Word")]
    words += [word.get("CONTENT", "") for word in element.findall("String")]
    return " ".join(words) + "".join(hyphen.get("CONTENT", "-") for hyphen in element.findall("HYP"))


def _coordinates(line: Element) -> list[float]:
    """Return x and y in turn, of the line's polygon or else of its box."""
    for where, attribute in ("Coords", "points"), ("Shape/Polygon", "POINTS"):
        if (polygon := line.find(where)) is not None and (points := polygon.get(attribute)):
            return [float(number) for number in points.replace(",", " ").split()]
    if "HPOS" not in line.attrib:
        return [float(point.get(axis, "")) for point in line.findall("Coords/Point") for axis in "xy"]
    x, y, width, height = (float(line.get(name, 0)) for name in ("HPOS", "VPOS", "WIDTH", "HEIGHT"))
    return [x, y, x + width, y, x + width, y + height, x, y + height]
