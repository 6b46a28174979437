"""Write results as hOCR and as ALTO, page by page."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import TextIO
from urllib.parse import quote

from markupsafe import Markup

from glyphlearn.export.shown import shown_lines
from glyphlearn.export.templating import TEMPLATES
from glyphlearn.export.writers import ExportOptions
from glyphlearn.results import Box, Line, Result, box_around


def write_hocr(results: Iterable[Result], out: TextIO, options: ExportOptions) -> None:
    """Write one hOCR document, with a page for each result."""
    pages = ((result, shown_lines(result, options.guess)) for result in results)
    out.writelines(TEMPLATES.get_template("hocr.html").generate(pages=pages, guess=options.guess))


def write_alto(results: Iterable[Result], out: TextIO, options: ExportOptions) -> None:
    """Write one ALTO 4 document, with a page for each result.

    ALTO has room for one file name, so each block also links to its image.
    """
    results = iter(results)
    first = next(results, Result("blank"))  # The schema wants at least one page.
    pages = (
        (result, quote(result.file or "", errors="surrogateescape"), _blocks(result, options.guess))
        for result in chain([first], results)
    )
    template = TEMPLATES.get_template("alto.xml")
    out.writelines(template.generate(file=first.file or "", pages=pages, guess=options.guess))


def _blocks(result: Result, guess: bool) -> Iterator[tuple[str | None, Box, list[tuple[int, Line]]]]:
    """Group a page's lines by region. Yield each region's name, its box, and its lines with their numbers."""
    for region, group in groupby(enumerate(shown_lines(result, guess), 1), lambda pair: pair[1].region):
        lines = list(group)
        yield region, box_around(line for _, line in lines), lines


def _alto_place(box: Box) -> Markup:
    """Return a box as ALTO's attributes. Every glyph has them, and a template macro is too slow for that."""
    left, top, right, bottom = box
    return Markup(f'HPOS="{left}" VPOS="{top}" WIDTH="{right - left}" HEIGHT="{bottom - top}"')


TEMPLATES.filters["alto_place"] = _alto_place
