"""What can be done to a page: typing its lines' texts, and changing which lines it has."""

from collections.abc import Mapping, Sequence

import numpy as np

from glyphlearn import GlyphlearnError
from glyphlearn.datasets.transcriptions import studio_layout
from glyphlearn.results import Box
from glyphlearn.studio.book import placed_line
from glyphlearn.studio.collection import action, quoted
from glyphlearn.studio.folder import Move
from glyphlearn.studio.history import Change
from glyphlearn.studio.page import Line, Page
from glyphlearn.studio.page_layout import Place, halves, inserted, layout_text, level, outline_of, united
from glyphlearn.studio.pages import PALETTE, Pages
from glyphlearn.studio.texts import checked_text
from glyphlearn.text import characters, one_line, plain_pages


class PageEdits:
    """A page's first edit writes down its layout, so that it no longer depends on what is found or marked."""

    def __init__(self, pages: Pages) -> None:
        self.pages, self.folder, self.texts = pages, pages.folder, pages.texts

    @action
    def transcribe(self, line: str, text: str, was: str | None = None) -> Change:
        """Teach a line with this text or, if that is empty, set it aside."""
        found = self.pages.line_at(line)
        text = checked_text(one_line(text), self.pages.text_of(found), was)
        if text == self.pages.text_of(found):
            return Change("the line has this text already")
        what = f"teach {quoted(text)}" if text else f"set aside {_named(found)}"
        return Change(what, self._retyped(found, text))

    @action
    def restore(self, line: str) -> Change:
        """Take a line's text away, so that it waits again."""
        found = self.pages.line_at(line)
        return Change(f"put {_named(found)} back to wait", self._retyped(found, None))

    @action
    def transcribe_page(self, page: str, text: str, was: str | None = None) -> Change:
        """Correct a page's part of the .gt.txt that is beside its file."""
        found = self.pages.page_at(page)
        if (now := self.pages.whole_text(found)) is None:
            raise GlyphlearnError("it has no text file of its own", found.title)
        parts = self.texts[found.image].split("\f")
        parts += [""] * (found.number - len(parts))
        parts[found.number - 1] = checked_text(text.replace("\f", "\n"), now, was)
        text = plain_pages("\f".join(parts))
        return Change(f"correct the text of {found.title}", self.texts.writing(found.image, text or None))

    @action
    def add_line(self, page: str, box: Box) -> Change:
        found = self._editable(self.pages.page_at(page))
        new = Place.of(found.image, found.number, outline_of(box, found.size))
        return Change(f"add a line to {found.title}", self._laying_out(found, inserted(_places(found), new)))

    @action
    def remove_line(self, line: str) -> Change:
        found = self.pages.line_at(line)
        return Change(f"remove {_named(found)}", self._replacing([found], {}))

    @action
    def move_line(self, line: str, box: Box) -> Change:
        """Give a line another box. It keeps its text."""
        found = self.pages.line_at(line)
        place = _beside(found, outline_of(box, found.page.size))._replace(id=found.place.id)
        moves = self._replacing([found], {place: self.pages.text_of(found)})
        return Change(f"change the box of {_named(found)}", moves)

    @action
    def reorder_line(self, line: str, step: int) -> Change:
        found = self.pages.line_at(line)
        places, row = _places(self._editable(found.page)), found.page.lines.index(found)
        if not 0 <= row + step < len(places):
            raise GlyphlearnError(f"That is the page's {'first' if step < 0 else 'last'} line already")
        block = places[row + step].block
        places.insert(row + step, places.pop(row)._replace(block=block))
        what = f"read {_named(found)} {'earlier' if step < 0 else 'later'}"
        return Change(what, self._laying_out(found.page, places))

    @action
    def split_line(self, line: str, before: str, after: str) -> Change:
        """Cut a line in two, between these parts of its text. If it was taught, so are they."""
        found, before, after = self.pages.line_at(line), one_line(before), one_line(after)
        if not (before and after):
            raise GlyphlearnError("Put the caret where the line should be split, away from its ends")
        (reading,) = self.pages.cutter.read(self.pages.reader, [found])
        words = placed_line(found, reading, f"{before} {after}").words
        last, first = words[len(before.split()) - 1].chars[-1], words[len(before.split())].chars[0]
        direction = found.place.direction
        ends = sorted(
            (np.reshape(char.box, (2, 2)) for char in (last, first)), key=lambda box: box.sum(0) @ direction
        )
        gap = (ends[0] @ direction).max() + (ends[1] @ direction).min()
        places = [_beside(found, *half) for half in halves(found.place, direction * gap / 2)]
        texts = [before, after] if self.pages.text_of(found) else [None, None]
        parts = dict(zip(places[:: -1 if self.pages.conventions.right_to_left else 1], texts, strict=True))
        return Change(f"split {_named(found)}", self._replacing([found], parts))

    @action
    def join_lines(self, line: str) -> Change:
        """Make one line of this and the next. It is taught only if both were, and they lie end to end."""
        first = self.pages.line_at(line)
        if not (rest := first.page.lines[first.page.lines.index(first) + 1 :]):
            raise GlyphlearnError("That is the page's last line, so there is none to join it with")
        texts = [self.pages.text_of(each) or "" for each in (first, rest[0])]
        text = " ".join(texts) if all(texts) and level(first.place, rest[0].place) else None
        moves = self._replacing([first, rest[0]], {_beside(first, *united(first.place, rest[0].place)): text})
        lost = ", which leaves their text to be typed again" if any(texts) and not text else ""
        return Change(f"join {_named(first)} with the next{lost}", moves)

    @action
    def palette(self, add: str = "", remove: str = "") -> Change:
        """Add characters to those that the palette offers besides the taught ones, or remove one."""
        now = self.folder.text(PALETTE).split()
        new = [each for word in add.split() for each in characters(word)]
        wanted = [each for each in dict.fromkeys(now + new) if each != remove]
        if wanted == now:
            return Change("the palette has that already")
        what = f"remove {quoted(remove)} from the palette" if remove else f"add {quoted(add)} to the palette"
        return Change(what, self.folder.writing(PALETTE, " ".join(wanted)))

    def _editable(self, page: Page) -> Page:
        if page.single:
            raise GlyphlearnError("it is an image of one line, which has no layout to change", page.title)
        if self.pages.whole_text(page) is not None:
            raise GlyphlearnError("it is taught from its whole text, so its lines are found anew", page.title)
        return page

    def _retyped(self, line: Line, text: str | None) -> list[Move]:
        if line.page.single:
            return self.texts.writing(line.page.image, text)
        return self._replacing([line], {line.place: text})

    def _replacing(self, old: Sequence[Line], new: Mapping[Place, str | None]) -> list[Move]:
        """Return the moves that put new lines, with their texts, in the place of a run of lines."""
        page = self._editable(old[0].page)
        places, row = _places(page), page.lines.index(old[0])
        places[row : row + len(old)] = new
        return self._laying_out(page, places, new)

    def _laying_out(
        self, page: Page, places: list[Place], texts: Mapping[Place, str | None] | None = None
    ) -> list[Move]:
        """Return the moves that give a page these lines, and some of them new `texts`."""
        if len({place.name for place in places}) < len(places):
            raise GlyphlearnError("there is such a line already", page.title)
        lines, moves = {line.place.name: line for line in page.lines}, []
        wanted = {name: self.pages.text_of(line) for name, line in lines.items()}
        wanted |= {place.name: text for place, text in (texts or {}).items()}
        fresh = [place for place in places if place.name not in lines]
        lines |= {place.name: line for place, line in self.pages.cutter.cut(page, fresh).items()}
        if any(place.name not in lines for place in fresh):
            raise GlyphlearnError("The line would be too small")
        kept = {place.name for place in places}
        for name, line in lines.items():
            text = wanted.get(name) if name in kept else None
            if text is None:
                moves += self.folder.removing([name])
            elif name not in self.pages.files:
                moves += self.folder.writing(name, self.pages.cutter.spool.png(line.kept))
            moves += self.texts.writing(name, text)
        if places != _places(page) or not self.pages.has_layout(page):
            moves += self.folder.writing(studio_layout(page.image, page.number), layout_text(places))
        return moves


def _places(page: Page) -> list[Place]:
    return [line.place for line in page.lines]


def _beside(line: Line, *geometry: object) -> Place:
    """Return a place with this outline, and perhaps baseline, in a line's block."""
    return Place.of(line.page.image, line.page.number, *geometry, block=line.place.block)  # type: ignore[arg-type]


def _named(line: Line) -> str:
    page = line.page
    return page.title if page.single else f"line {page.lines.index(line) + 1} of {page.title}"
