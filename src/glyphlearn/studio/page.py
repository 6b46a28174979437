"""One page and its lines: finding them, cutting them out, and the model's guess at each."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from PIL import Image

from glyphlearn import Model, Result
from glyphlearn.constraints.constraint import Constraint
from glyphlearn.images.inputs import MAX_PAGE_SIDE
from glyphlearn.images.load import Picture, load_page
from glyphlearn.lines.decoder import Decoder
from glyphlearn.reading.found_lines import FoundLines
from glyphlearn.reading.pages import upright
from glyphlearn.results import Char
from glyphlearn.segmentation.box_borders import has_marks
from glyphlearn.segmentation.containers import Piece, Segmentation, TextLine
from glyphlearn.segmentation.conventions import Conventions
from glyphlearn.segmentation.marks import MarkedLine, MarkedPage
from glyphlearn.segmentation.segment import LINE_ASPECT, PAGE_HEIGHT, may_be_one_line, segment
from glyphlearn.studio.folder import key_of
from glyphlearn.studio.page_layout import Place, as_points
from glyphlearn.studio.pictures import Spool
from glyphlearn.text import one_line

LEGIBLE = 0.05  # the confidence of a whole line, which one in an unknown script seldom reaches
DOUBTFUL = 0.9  # Above the default for refusing, as a second look costs less than a wrong example.


@dataclass(eq=False)
class Line:
    """`kept` is where the spool has its picture, and `pieces` map that to the page.

    `given` is the text that an XML file has for it. `runs` are the pieces of the guess, each with whether
    it is in doubt. `doubt` is the expected number of wrong characters, and `read_by` the model's edition.
    """

    page: "Page"
    place: Place
    kept: tuple[int, int]
    pieces: tuple[Piece, ...]
    given: str | None = None
    runs: list[tuple[str, bool]] = field(default_factory=list)
    doubt: float = 0
    sure: bool = False
    read_by: int = -1

    @property
    def key(self) -> str:
        return f"{self.page.key}|{quote(self.place.name, errors='surrogateescape')}"

    @property
    def guess(self) -> str:
        return "".join(text for text, _ in self.runs)

    @property
    def worth(self) -> float:
        """How many characters there are to learn from: those in doubt.

        A line that is mostly doubt is more likely an ornament or noise than text, and so counts for less.
        """
        return self.doubt * (1 - self.doubt / max(len(self.guess), 1))

    def take(self, result: Result, edition: int) -> None:
        words = [word.chars for line in result.lines or () for word in line.words]
        spelt = [character for word in words for character in [(" ", False), *_marked(word)]][1:]
        runs = groupby(spelt, lambda character: character[1])
        self.runs = [("".join(text for text, _ in run), doubtful) for doubtful, run in runs]
        self.doubt = sum(1 - char.confidence for word in words for char in word)
        self.sure, self.read_by = result.status == "read", edition


@dataclass(eq=False)
class Page:
    """Page `number` of the `count` in an image file. `marked` is what an XML file says of it.

    Once it is open, `found` has the lines that were found or marked, and `lines` those that it has now.
    `basis` is whatever else they were made from. An image of one line is `single`, and is its own cut.
    `failure` says why it cannot be opened.
    """

    image: str
    stamp: str
    number: int = 1
    count: int = 1
    marked: MarkedPage | None = None
    size: tuple[int, int] = (0, 0)
    single: bool = False
    found: list[Line] | None = None
    lines: list[Line] = field(default_factory=list)
    basis: object = None
    failure: str | None = None

    @property
    def key(self) -> str:
        return f"{key_of(self.image, self.stamp)}#{self.number}"

    @property
    def title(self) -> str:
        return f"{self.image}, page {self.number}" if self.count > 1 else self.image


class Cutter:
    """Cuts lines out of the pages under `root`, and keeps their pictures."""

    def __init__(self, root: Path) -> None:
        self.root, self.spool = root, Spool()

    def open(self, page: Page, layout: str | None, conventions: Conventions, model: Model) -> list[Line]:
        """Return the lines that are marked or found, and note the page's size and whether it is `single`."""
        picture = self._picture(page)
        page.size = width, height = picture.size
        if page.count > 1 or (not layout and height >= PAGE_HEIGHT and width < LINE_ASPECT * height):
            layout = "page"
        found = segment(picture, layout, conventions=conventions, marked=page.marked)
        if found.is_line or (may_be_one_line(page.size) and not found.is_page() and not found.stack):
            page.single = True
            place = Place(page.image, as_points(found.whole.outline))
            return (
                [self._line(page, place, found.whole)]
                if layout or has_marks(found.whole.crop().pixels)
                else []
            )
        texts = {line.id: one_line(line.text) for line in page.marked.lines} if page.marked else {}
        lines = {}
        for block, line in _with_blocks(found) if page.marked else _text_lines(found, picture, model):
            place = Place.found(page.image, page.number, line, block, bool(page.marked))
            lines[place.name] = self._line(page, place, line, texts.get(line.id) or None)
        return list(lines.values())

    def cut(self, page: Page, places: Sequence[Place]) -> dict[Place, Line]:
        """Return the lines at these places, but for any that has no extent on the page."""
        if not places:
            return {}
        marks = (MarkedLine(str(n), "", "", place.outline, place.baseline) for n, place in enumerate(places))
        found = segment(self._picture(page), marked=MarkedPage(page.image, "", None, page.size, tuple(marks)))
        return {places[int(line.id)]: self._line(page, places[int(line.id)], line) for line in found.lines}

    def read(self, model: Model, lines: Sequence[Line], jobs: int | None = 1) -> list[Result]:
        """Read lines, by default on one core, which leaves the others to teaching."""
        pictures = (Image.open(io.BytesIO(self.spool.png(line.kept))) for line in lines)
        return list(model.read_many(pictures, layout="line", jobs=jobs))

    def _picture(self, page: Page) -> Picture:
        return load_page(self.root / page.image, MAX_PAGE_SIDE, page.number)

    def _line(self, page: Page, place: Place, line: TextLine, given: str | None = None) -> Line:
        pixels, to_page = line.crop()
        return Line(page, place, self.spool.keep(pixels), line.pieces or (Piece(0, to_page),), given)


def _with_blocks(found: Segmentation) -> Iterator[tuple[str, TextLine]]:
    return ((block.id, line) for block in found.blocks for line in block.lines)


def _text_lines(found: Segmentation, picture: Picture, model: Model) -> list[tuple[str, TextLine]]:
    """Return a page's lines as `read` takes them: upright, and without faint ones that are not text.

    The model may not know the script yet. So a page is turned only if most of it then reads, and no line of
    its ordinary print is dropped.
    """
    decoder = Decoder(model.line_model(), Constraint(), None)
    page = FoundLines(decoder, found, picture.size)
    if (turned := upright(page, picture)) is not page:
        read = sum(line.confidence > LEGIBLE for line in turned.lines().values())
        page = turned if 2 * read > len(turned.blocks) else page
    return [(block, line) for block, line in _with_blocks(page.found) if not line.minor or page.line(line)]


def _marked(word: list[Char]) -> Iterator[tuple[str, bool]]:
    """Yield each character's guess, and whether it is doubtful or beside a place where one may be missing."""
    for place, char in enumerate(word):
        if char.guess:
            whole = all(other.guess for other in word[max(place - 1, 0) : place + 2])
            yield char.guess, char.confidence < DOUBTFUL or char.text != char.guess or not whole
