"""Write results as hOCR, ALTO and PAGE. Those that were read from XML go back into their own document."""

import math
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain, groupby
from pathlib import Path
from statistics import median_low
from typing import NamedTuple, TextIO
from urllib.parse import quote

import cv2
import numpy as np
from markupsafe import Markup

from glyphlearn.datasets.page_xml import is_xml_name
from glyphlearn.direction import is_right_to_left
from glyphlearn.errors import GlyphlearnError
from glyphlearn.export.round_trip import rewritten, with_words
from glyphlearn.export.shown import shown_lines
from glyphlearn.export.templating import TEMPLATES
from glyphlearn.export.writers import ExportOptions
from glyphlearn.results import Box, Line, Points, Result, bounds, box_around, corners

SHORTEST_BASELINE = 6  # pixels; Kraken refuses to cut out a line with less than 5
_XML_ID = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")


class _Line(NamedTuple):
    id: str
    outline: Points
    baseline: Points
    reading: Line


class _Block(NamedTuple):
    id: str
    region: str | None
    outline: Points
    lines: list[_Line]


def write_hocr(results: Iterable[Result], out: TextIO, options: ExportOptions) -> None:
    """Write one hOCR document, with a page for each result."""
    pages = ((result, _blocks(result, n, options.guess)) for n, result in enumerate(results, 1))
    out.writelines(TEMPLATES.get_template("hocr.html").generate(pages=pages, guess=options.guess))


def write_alto(results: Iterable[Result], out: TextIO, options: ExportOptions) -> None:
    """Write one ALTO 4 document, with a page for each result.

    ALTO has room for one file name, so each block also links to its image.
    """
    if (pages := _unless_rewritten(iter(results), "alto", out, options.guess)) is None:
        return

    def link(result: Result) -> str:
        name = _image_name(result, options.folder) if options.folder else result.on_image().file
        return quote(name or "", errors="surrogateescape")

    first = next(pages, Result("blank"))  # The schema wants at least one page.
    parts = (
        (result.on_image(), link(result), _blocks(result, number, options.guess))
        for number, result in enumerate(chain([first], pages), 1)
    )
    template = TEMPLATES.get_template("alto.xml")
    out.writelines(
        template.generate(file=_image_name(first, options.folder), pages=parts, guess=options.guess)
    )


def write_page(results: Iterable[Result], out: TextIO, options: ExportOptions) -> None:
    """Write one result as a PAGE document. An error has none."""
    if (pages := _unless_rewritten(iter(results), "page", out, options.guess)) is None:
        return
    result = next(pages, Result("error"))
    if next(pages, None):
        raise GlyphlearnError(
            "a PAGE document holds one page; to write a file for each, give --output FOLDER"
        )
    if result.status != "error":
        image, blocks = _image_name(result, options.folder), _blocks(result, 1, options.guess)
        template, made = TEMPLATES.get_template("page.xml"), _time_of(result)
        out.write(
            template.render(
                result=result.on_image(), image=image, blocks=blocks, made=made, guess=options.guess
            )
        )


def _unless_rewritten(
    results: Iterator[Result], form: str, out: TextIO, guess: bool
) -> Iterator[Result] | None:
    """If the results were read from a document of this form, write them into it. Otherwise hand them back."""
    if (first := next(results, None)) is None:
        return results
    if not is_xml_name(first.file):
        return chain([first], results)
    pages = [first]
    for result in results:
        if result.file != first.file or not result.page:
            raise GlyphlearnError("each XML file needs a document of its own; give --output FOLDER")
        pages.append(result)
    if all(result.status == "error" for result in pages):
        return None
    if (document := rewritten(Path(str(first.file)), form, pages, guess)) is None:
        return iter(pages)
    out.write(document)
    return None


def _image_name(result: Result, folder: Path | None) -> str:
    """Return the path from the document's folder to the image. With no folder, it lies beside it."""
    if not (file := result.on_image().file):
        return ""
    if folder is None:
        return Path(file).name
    image = Path(file).parent.resolve() / Path(file).name
    with suppress(ValueError):  # No relative path leads to another Windows drive.
        image = Path(os.path.relpath(image, folder.resolve()))
    return image.as_posix()


def _time_of(result: Result) -> str:
    """PAGE must be dated. The input's own time keeps the document the same from run to run."""
    seconds = time.time()
    with suppress(OSError, ValueError):
        seconds = os.path.getmtime(result.file or "")  # noqa: PTH204 (Path would take "" for the current folder)
    return datetime.fromtimestamp(int(seconds), UTC).isoformat()


def _blocks(result: Result, page: int, guess: bool) -> list[_Block]:
    """Group a page's lines into blocks. Lines that XML marked all stay, under their IDs if those can be."""
    lines, shown = with_words(result, guess), set(map(id, shown_lines(result, guess)))
    if not result.image:
        pairs = zip(lines, result.lines or [], strict=True)
        lines = [line for line, read in pairs if id(read) in shown or (read.guess and not read.words)]
    lines = [line for line in lines if line.outline or any(line.box)]
    groups = [list(group) for _, group in groupby(lines, lambda line: (line.block, line.region))]
    names = [group[0].block for group in groups] + [line.id for line in lines]
    usable = all(name and _XML_ID.fullmatch(name) and not re.match(r"p\d", name) for name in names)
    if not (result.image and not result.page and page == 1 and usable and len(set(names)) == len(names)):
        names = [
            f"p{page}_{kind}{n + 1}" for kind, some in (("b", groups), ("l", lines)) for n in range(len(some))
        ]
    line_names, blocks = iter(names[len(groups) :]), []
    for name, group in zip(names, groups, strict=False):
        placed = [_Line(str(next(line_names)), *_place(line, result.size), line) for line in group]
        hull = cv2.convexHull(np.array([point for line in placed for point in line.outline], np.int32))[:, 0]
        outline = tuple((x, y) for x, y in hull.tolist()) if len(hull) > 2 else placed[0].outline
        blocks.append(_Block(str(name), group[0].region, outline, placed))
    return blocks


def _place(line: Line, size: tuple[int, int] | None) -> tuple[Points, Points]:
    """Return a line's outline and baseline, or else its box's. Importers want them inside the image."""
    left, top, right, bottom = line.box
    feet = [char.box[3] for word in line.words for char in word.chars] or [bottom - (bottom - top) // 4]
    baseline = line.baseline or ((left, median_low(feet)), (right, median_low(feet)))
    if math.dist(baseline[0], baseline[-1]) < SHORTEST_BASELINE:
        x, y = baseline[0]
        baseline = (x - SHORTEST_BASELINE, y), (x + SHORTEST_BASELINE, y)
    width, height = size or (right + 1, bottom + 1)

    def within(points: Points) -> Points:
        return tuple((min(max(x, 0), width - 1), min(max(y, 0), height - 1)) for x, y in points)

    return within(line.outline or corners(line.box)), within(baseline)


def _alto_place(box: Box) -> Markup:
    """Return a box as ALTO's attributes. Every glyph has them, and a template macro is too slow for that."""
    left, top, right, bottom = box
    return Markup(f'HPOS="{left}" VPOS="{top}" WIDTH="{right - left}" HEIGHT="{bottom - top}"')


def _listed(points: Points, between: str = ",") -> Markup:
    return Markup(" ".join(f"{x}{between}{y}" for x, y in points))


TEMPLATES.tests["right_to_left"] = is_right_to_left
TEMPLATES.filters |= {
    "alto_place": _alto_place,
    "points": _listed,
    "corners": corners,
    "bounds": bounds,
    "box_around": box_around,
}
