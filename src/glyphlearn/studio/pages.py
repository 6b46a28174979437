"""Lines and pages. An image of one line gets a .gt.txt beside it; a page's line is first cut into lines/."""

import threading
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Literal, cast

from glyphlearn import GlyphlearnError, Model, load
from glyphlearn.datasets.page_xml import is_xml_name
from glyphlearn.datasets.transcriptions import images_of_pages, studio_layout
from glyphlearn.images.folders import may_have_pages
from glyphlearn.images.load import load_page, page_count
from glyphlearn.model import STARTER
from glyphlearn.progress import Progress
from glyphlearn.segmentation.containers import layout_of_text
from glyphlearn.segmentation.conventions import Conventions
from glyphlearn.segmentation.marks import MarkedPage
from glyphlearn.studio.collection import Collection, Json, Tally, head, view
from glyphlearn.studio.folder import Folder
from glyphlearn.studio.page import Cutter, Line, Page
from glyphlearn.studio.page_layout import CUT_NAME, Place, outline_of, parse_layout, with_cuts
from glyphlearn.studio.texts import Texts
from glyphlearn.text import characters, one_line

READ_AT_ONCE = 40
OPEN_FOR = 0.2  # seconds, after which the background work looks again at what the page wants
MOST_HITS = 200
PALETTE = ".studio/palette.txt"


class Pages(Collection):
    kind = "line"
    quiet = 1  # Teaching lines takes seconds, so it should not start in the middle of a quick run of them.

    def __init__(self, folder: Folder, lock: threading.RLock) -> None:
        super().__init__(folder, lock)
        self.texts, self.cutter = Texts(folder, self.report), Cutter(folder.root)
        self.pages: dict[str, Page] = {}
        self.conventions = Conventions()
        self._starter = load(STARTER)
        self._counts: dict[str, int] = {}  # of the pages of each file, by stamp
        self._uncounted: list[str] = []
        self._cuts: dict[tuple[str, int], list[str]] = {}  # the files that were cut from each image and page
        self._marks: dict[str, list[MarkedPage]] = {}  # by image
        self._marks_basis: object = None
        self._suspects: set[tuple[str, str]] = set()
        self._taught: list[str] = []  # every taught text
        self._characters: set[str] = set()
        self._wanted: set[Line | Page] = set()  # what the page last asked for, and so is done first

    @property
    def reader(self) -> Model:
        return self.model or self._starter

    def use(self, model: Model | None, edition: int) -> None:
        self._suspects = {(name, text) for name, text, _ in (model.summary.suspects if model else ())}
        with self.lock:
            for page in self.pages.values():
                page.failure = None  # The model before may have been the cause.
            super().use(model, edition)

    def troubles(self) -> list[str]:
        return super().troubles() + [page.failure for page in self.pages.values() if page.failure]

    def text_of(self, line: Line) -> str | None:
        """Return a line's saved text, which is empty if it was set aside, and None if it waits."""
        return self.texts.get(line.place.name, None if self.has_layout(line.page) else line.given)

    def whole_text(self, page: Page) -> str | None:
        """Return the page's part of the .gt.txt beside its file, if that is what it is taught from."""
        if page.single or not (text := self.texts.get(page.image)) or page.marked:
            return None
        return [*text.split("\f"), *[""] * page.number][page.number - 1]

    def has_layout(self, page: Page) -> bool:
        return studio_layout(page.image, page.number) in self.files

    def page_at(self, key: str) -> Page:
        """Return a page, opened. This takes no turn in the background, as the user is waiting."""
        name = self.folder.name_of(key.partition("#")[0])
        if name in self._uncounted:
            self._count([name])
        if not (page := self.pages.get(key)):
            raise GlyphlearnError("there is no such page any more", name)
        if page.found is None and not page.failure:
            self._open([page])
        if page.failure:
            raise GlyphlearnError(page.failure)
        return page

    def line_at(self, key: str) -> Line:
        page = self.page_at(key.partition("|")[0])
        for line in page.lines:
            if line.key == key:
                return line
        raise GlyphlearnError("this line was moved or removed after it was shown", page.title)

    @view
    def page_list(self) -> list[Json]:
        """Return each page with how many of its lines are done. `lines` is None until they are found."""
        return [
            {
                "key": key,
                "title": page.title,
                "lines": None if page.found is None else len(page.lines),
                "failed": page.failure is not None,
                "done": len(page.lines) - len(self._waiting_on(page)),
            }
            for key, page in self.pages.items()
        ]

    @view
    def page(self, key: str) -> Json:
        page = self.page_at(key)
        self._wanted = {page, *page.lines}
        return {
            "key": key,
            "size": page.size,
            "single": page.single,
            "text": self.whole_text(page),
            "lines": [self._row(line) | {"outline": line.place.outline} for line in page.lines],
        }

    @view
    def rows(self, order: Literal["useful", "order", "taught", "aside"], keep: list[str]) -> list[Json]:
        """Return lines from all pages: those that wait, in one of two orders, or those that have a text."""
        if order in ("useful", "order"):
            lines = self._waiting()
            lines.sort(key=lambda line: -line.worth if order == "useful" else 0)
        else:
            texts = ((line, self.text_of(line)) for line in self._lines())
            lines = [line for line, text in texts if text is not None and bool(text) == (order == "taught")]
            lines.sort(key=lambda line: not self._is_suspect(line))
        keyed = {line.key: line for line in lines}
        chosen = [keyed[key] for key in head(keyed, keep)]
        self._wanted = set(chosen)
        return [self._row(line) for line in chosen]

    @view
    def search(self, query: str) -> list[Json]:
        """Return the lines whose text or guess has the query, whatever its case and accents."""

        def texts(page: Page) -> Iterator[tuple[Line | None, str]]:
            if whole := self.whole_text(page):
                return ((None, text) for text in whole.splitlines())
            texts = ((line, self.text_of(line)) for line in page.lines)
            return ((line, line.guess if text is None else text) for line, text in texts)

        wanted = _searchable(query)
        hits = (
            {"key": f"{key}|{n}", "page": key, "line": line and line.key, "title": page.title, "text": text}
            for key, page in self.pages.items()
            for n, (line, text) in enumerate(texts(page))
            if wanted in _searchable(text)
        )
        return list(islice(hits, MOST_HITS))

    def tally(self) -> Tally:
        waiting = self._waiting()
        taught = sum(len(text.splitlines()) for text in self._taught)
        length = sum(len(line.guess) for line in waiting)
        doubt = sum(line.doubt for line in waiting) / length if length else None
        return Tally(taught, len(waiting), sum(line.sure for line in waiting), doubt)

    def extras(self) -> Json:
        added = self.folder.text(PALETTE).split()
        taught = self._characters - {" ", *added}
        return {
            "added": added,
            "characters": sorted(taught, key=lambda each: (each.isascii(), each)),
        }

    def _row(self, line: Line) -> Json:
        return {
            "key": line.key,
            "page": line.page.key,
            "title": line.page.title,
            "text": self.text_of(line),
            "runs": line.runs,
            "suspect": self._is_suspect(line),
        }

    def _is_suspect(self, line: Line) -> bool:
        """Whether the model found that a line's present text does not fit its picture."""
        return (line.place.name, self.texts.get(line.place.name)) in self._suspects

    def _lines(self) -> Iterator[Line]:
        return (line for page in self.pages.values() for line in page.lines)

    def _waiting_on(self, page: Page) -> list[Line]:
        return [] if self.whole_text(page) is not None else [x for x in page.lines if self.text_of(x) is None]

    def _waiting(self) -> list[Line]:
        return [line for page in self.pages.values() for line in self._waiting_on(page)]

    def _taught_texts(self) -> list[str]:
        marked = (line for page in self._taught_by_xml() if page.marked for line in page.marked.lines)
        return [*self.texts.values(), *(one_line(line.text) for line in marked)]

    def _taught_by_xml(self) -> Iterator[Page]:
        """Yield the pages that have text in XML. One that was edited here has all its lines in lines/."""
        for page in self.pages.values():
            if page.marked and not self.has_layout(page) and any(x.text.strip() for x in page.marked.lines):
                yield page

    def _scan(self) -> dict[str, object]:
        self.texts.scan(self.files)
        self._cuts, images = defaultdict(list), []
        for name in self.texts.images:
            if (cut := CUT_NAME.fullmatch(name)) and cut[1] in self.files:
                self._cuts[cut[1], int(cut[2])].append(name)
            else:
                images.append(name)
        self._scan_marks(images)
        self._list_pages(images)
        if (taught := self._taught_texts()) != self._taught:
            self._taught, self.conventions = taught, Conventions.of(taught)
            self._characters = set(characters(" ".join({word for text in taught for word in text.split()})))
        examples: dict[str, object] = {
            name: (self.files[name], text) for name, text in self.texts.items() if text
        }
        for page in self._taught_by_xml():
            examples[page.image] = *cast(tuple, examples.get(page.image, ())), page.stamp, page.marked
        return examples

    def _scan_marks(self, images: list[str]) -> None:
        """Parse the XML files again if any of them, or of the images, has changed."""
        xml = list(filter(is_xml_name, self.files))
        if (basis := [(name, self.files[name]) for name in (*images, *xml) if xml]) == self._marks_basis:
            return
        self._marks, self._marks_basis = defaultdict(list), basis
        paths = {str(self.folder.root / name): name for name, _ in basis}
        try:
            for page, versions in images_of_pages(sorted(paths)):
                if versions:
                    self._marks[paths[versions[0]]].append(page)
        except GlyphlearnError as error:
            self.report(paths.get(error.path or "", xml[0]), error)

    def _list_pages(self, images: list[str]) -> None:
        known, self.pages, self._uncounted = self.pages, {}, []
        for image in images:
            stamp = self.files[image]
            if (count := self._counts.get(stamp) if may_have_pages(image) else 1) is None:
                self._uncounted.append(image)
                continue
            marks = self._marks_by_number(image, count)
            for number in range(1, count + 1):
                page = Page(image, stamp, number, count, marks.get(number))
                if (old := known.get(page.key)) and old.marked == page.marked:
                    page = old
                self.pages[page.key] = page
                self._arrange(page)

    def _marks_by_number(self, image: str, count: int) -> dict[int, MarkedPage]:
        """Of two XML files for one page, the first that has text counts, as for `teach`."""
        marks: dict[int, MarkedPage] = {}
        for page in sorted(self._marks.get(image, ()), key=lambda page: not any(x.text for x in page.lines)):
            if page.lines and (count == 1 or page.number):
                marks.setdefault(1 if count == 1 else page.number or 1, page)
        return marks

    def _arrange(self, page: Page) -> None:
        """Give an open page the lines of its layout file or, if it has none, those found and cut out."""
        layout, cuts = studio_layout(page.image, page.number), self._cuts.get((page.image, page.number), [])
        if page.found is None or (basis := self.files.get(layout) or tuple(cuts)) == page.basis:
            return
        page.basis, places = basis, [line.place for line in page.found]
        try:
            if layout in self.files:
                places = parse_layout(self.folder.text(layout), layout)
            else:
                places = with_cuts(places, [self._place_of_cut(page, name) for name in cuts])
            known = {line.place.outline: line for line in (*page.found, *page.lines)}
            cut = self.cutter.cut(page, [place for place in places if place.outline not in known])
        except GlyphlearnError as error:
            self.report(layout, error)
            return
        lines = (cut.get(place) or known.get(place.outline) for place in places)
        page.lines = [
            line if line.place == place else replace(line, place=place)
            for place, line in zip(places, lines, strict=True)
            if line
        ]

    def _place_of_cut(self, page: Page, name: str) -> Place:
        top, left = map(int, CUT_NAME.findall(name)[0][2:])
        width, height = load_page(self.folder.path(name)).size
        return Place(name, outline_of((left, top, left + width, top + height), page.size))

    def _next_job(self, progress: Progress) -> Callable[[], None] | None:
        if self._uncounted:
            progress("Counting pages", 0)
            return partial(self._count, self._uncounted[:READ_AT_ONCE])
        closed = [page for page in self.pages.values() if page.found is None and not page.failure]
        waiting = self._waiting()
        unread = [line for line in waiting if line.read_by != self.model_edition]
        urgent = [line for line in unread if line in self._wanted] or [x for x in unread if x.read_by < 0]
        if closed:
            progress("Finding lines", 1 - len(closed) / len(self.pages))
        elif unread:
            progress("Reading", 1 - len(unread) / len(waiting))
        if closed and not urgent:
            closed.sort(key=lambda page: (page.image, page.number) not in self._cuts)
            return partial(self._open, closed)
        lines = (urgent or sorted(unread, key=lambda line: -line.worth))[:READ_AT_ONCE]
        return partial(self.guess, self.reader, self.model_edition, lines) if lines else None

    def _count(self, images: list[str]) -> None:
        for image in images:
            stamp, count = self.files.get(image, ""), 0
            try:
                count = page_count(self.folder.root / image)
            except GlyphlearnError as error:
                self.report(image, error)
            self._counts[stamp] = count
        self.scan()

    def _open(self, pages: list[Page]) -> None:
        """Open the first page, and as many more as there is time for."""
        start, conventions = time.monotonic(), self.conventions
        for page in pages:
            text = None if page.marked else self.texts.get(page.image)
            try:
                found = self.cutter.open(
                    page, None if text is None else layout_of_text(text), conventions, self.reader
                )
            except GlyphlearnError as error:
                page.failure = self.folder.relative(error.at(error.path if page.marked else page.title))
                continue
            with self.lock:
                if page.found is None:
                    page.found = found
                    self._arrange(page)
                    self.version += 1
            if time.monotonic() > start + OPEN_FOR:
                return

    def guess(self, model: Model, edition: int, lines: list[Line]) -> None:
        """Give lines the guesses of the model of this edition."""
        results = self.cutter.read(model, lines)
        with self.lock:
            for line, result in zip(lines, results, strict=True):
                line.take(result, edition)

    def close(self) -> None:
        self.cutter.spool.close()


def _searchable(text: str) -> str:
    parts = unicodedata.normalize("NFKD", text).casefold()
    return " ".join("".join(part for part in parts if unicodedata.category(part) != "Mn").split())
