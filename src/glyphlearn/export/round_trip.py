"""Write readings back into the ALTO or PAGE document that marked their lines, and change nothing else."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from glyphlearn.datasets import page_xml
from glyphlearn.export.shown import printable, shown_lines
from glyphlearn.results import REFUSED, Box, Line, Result, Word, corners

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

# What describes an old word's text or place, and so does not pass to the word that is read there.
STALE_ATTRIBUTES = {"id", "ID", "CONTENT", "SUBS_TYPE", "SUBS_CONTENT", "WC", "CC", "CS"}
STALE_ATTRIBUTES |= {"HPOS", "VPOS", "WIDTH", "HEIGHT"}
STALE_PARTS = {"AlternativeImage", "Coords", "Glyph", "TextEquiv", "Shape", "ALTERNATIVE"}
BEFORE_WORDS = "{*}Shape", "{*}AlternativeImage", "{*}Coords", "{*}Baseline"  # in a line, by the schemas


def with_words(result: Result, guess: bool) -> list[Line]:
    """Return every line, with the words to write. One that has only a typed text gets one word.

    So does a line that contradicts a constraint: unless `guess` is set, its word is U+FFFD.
    """
    shown, lines = set(map(id, shown_lines(result, guess))), []
    for line in result.lines or []:
        if id(line) not in shown and (line.words or line.guess):
            text, confidence = (REFUSED, 0.0) if line.words else (line.text or REFUSED, line.confidence)
            word = Word(text, line.guess, confidence, line.box, [])
            line = replace(line, text=text, confidence=confidence, words=[word])
        lines.append(line)
    return lines


def rewritten(path: Path, form: str, results: Iterable[Result], guess: bool) -> str | None:
    """Return the document with the results' text in its lines, or None if it is not of this `form`.

    A line that no result has, as on a page that could not be read, stays as it is.
    """
    from lxml import etree

    root = page_xml.parse(path, strict=True)
    if root is None or page_xml.FORMS[page_xml.local_name(root)] != form:
        return None
    pages, editor = list(root.iter("{*}Page")), _Editor(root, guess)
    for result in results:
        for page in pages[(result.page or 1) - 1 :][:1] if result.lines else ():
            elements, size = page_xml.named_lines(page), page_xml.page_size(page)
            scale = np.tile(np.divide(size, result.size or size), 2)
            lines = [(elements[line.id], line) for line in with_words(result, guess) if line.id in elements]
            for element, line in lines:
                (editor.alto_line if form == "alto" else editor.page_line)(element, line, scale)
            for region in {
                region for element, _ in lines for region in element.iterancestors("{*}TextRegion")
            }:
                if region.find("{*}TextEquiv") is not None:
                    _set_text(region, "\n".join(map(page_xml.page_text, region.iter("{*}TextLine"))), None)
    editor.redirect_references()
    tree = root.getroottree()
    standalone = ' standalone="yes"' if tree.docinfo.standalone else ""
    return f'<?xml version="1.0" encoding="UTF-8"{standalone}?>\n{etree.tostring(tree, encoding="unicode")}\n'


class _Editor:
    """Replaces the words of a document's lines. A new word inherits the ID and style of the old one there."""

    def __init__(self, root: "Element", guess: bool) -> None:
        self.root, self.guess = root, guess
        self.taken = set(root.xpath("//@id | //@ID"))
        self.numbers = count(1)
        self.dropped: dict[str, str] = {}  # the ID of each word that has no heir, and that of its line

    def alto_line(self, element: "Element", line: Line, scale: NDArray) -> None:
        old = element.findall("{*}String")
        words = self._words(line) or [Word("", "", 0.0, line.box, [])]  # The schema wants one.
        boxes, new = _scaled(words, scale), list["Element"]()
        for word, box, string in zip(words, boxes, self._heirs(element, "String", old, boxes), strict=True):
            left, top, right, bottom = box
            if new:
                gap = sorted([left, right, *boxes[len(new) // 2][::2]])[1:3]
                new.append(_made(element, "SP", HPOS=gap[0], VPOS=top, WIDTH=gap[1] - gap[0]))
            place = {"HPOS": left, "VPOS": top, "WIDTH": right - left, "HEIGHT": bottom - top}
            fields = {"CONTENT": word.text} | place | ({"WC": f"{word.confidence:.4f}"} if word.text else {})
            string.attrib.update({name: str(value) for name, value in fields.items()})
            new.append(string)
        _replace(element, [*element.iterchildren("{*}String", "{*}SP", "{*}HYP")], new)
        if element.get("CS"):  # which says that a person has corrected the text
            element.set("CS", "false")

    def page_line(self, element: "Element", line: Line, scale: NDArray) -> None:
        old, words = element.findall("{*}Word"), self._words(line)
        boxes = _scaled(words, scale)
        new = self._heirs(element, "Word", old, boxes)
        for word, outline, heir in zip(words, map(corners, boxes), new, strict=True):
            if element.find("{*}Coords/{*}Point") is not None:  # as before 2013
                heir.insert(0, _made(element, "Coords"))
                heir[0].extend(_made(element, "Point", x=x, y=y) for x, y in outline)
            else:
                heir.insert(0, _made(element, "Coords", points=" ".join(f"{x},{y}" for x, y in outline)))
            heir.set("id", heir.get("id") or self._new_id())
            _set_text(heir, word.text, word.confidence)
        _replace(element, old, new)
        _set_text(element, " ".join(word.text for word in words), line.confidence if words else None)

    def redirect_references(self) -> None:
        """Let a reading order or relation that named a word which is gone name its line."""
        for name in self.root.xpath("//@REF | //@regionRef") if self.dropped else ():
            if not self.dropped.keys().isdisjoint(name.split()):
                name.getparent().set(name.attrname, " ".join(self.dropped.get(n, n) for n in name.split()))

    def _words(self, line: Line) -> list[Word]:
        words = (
            replace(word, text=printable(word.guess if self.guess else word.text)) for word in line.words
        )
        return [word for word in words if word.text]

    def _heirs(self, line: "Element", tag: str, old: list["Element"], boxes: list[Box]) -> list["Element"]:
        """Make an element for each box, with the lasting attributes of the old word that it overlaps most."""
        places, unclaimed, heirs = np.reshape(list(map(page_xml.word_box, old)), (-1, 4)), set(old), []
        for box in np.array(boxes):
            heirs.append(heir := _made(line, tag))
            if old:
                overlaps = (np.minimum(places[:, 2:], box[2:]) - np.maximum(places[:, :2], box[:2])).clip(0)
                areas = overlaps.prod(axis=1)
                if not areas.any() and len(old) > 1:
                    continue
                elder = old[areas.argmax()]
                lasting = {"id", "ID"} if elder in unclaimed else set()
                heir.attrib.update({k: v for k, v in elder.items() if k not in STALE_ATTRIBUTES - lasting})
                heir.extend([part for part in elder if page_xml.local_name(part) not in STALE_PARTS])
                unclaimed.discard(elder)
        for elder in unclaimed:
            self.dropped[page_xml.id_of(elder)] = page_xml.id_of(line) or page_xml.id_of(line.getparent())
        return heirs

    def _new_id(self) -> str:
        return next(name for number in self.numbers if (name := f"word_{number}") not in self.taken)


def _scaled(words: list[Word], scale: NDArray) -> list[Box]:
    """Return the words' boxes in the document's units."""
    return [tuple(np.rint(np.multiply(word.box, scale)).astype(int).tolist()) for word in words]


def _made(relative: "Element", name: str, **attributes: object) -> "Element":
    """Make an element in the namespace of another."""
    tag = relative.tag.removesuffix(page_xml.local_name(relative)) + name
    return relative.makeelement(tag, {key: str(value) for key, value in attributes.items()})


def _replace(parent: "Element", old: list["Element"], new: list["Element"], *after: str) -> None:
    """Put new children where the old ones were, or else where the schemas want them, at the same indent."""
    before = [*parent.iterchildren(*BEFORE_WORDS, *after)]
    place = parent.index(old[0]) if old else parent.index(before[-1]) + 1 if before else 0
    indent = (parent[place - 1].tail if place else parent.text) or ""
    for child in new:
        child.tail = "" if indent.strip() else indent
    if old and new:
        new[-1].tail = old[-1].tail
    for child in old:
        parent.remove(child)
    parent[place:place] = new


def _set_text(element: "Element", text: str, confidence: float | None) -> None:
    """Make this the only text of a PAGE word, line or region, in its first `TextEquiv` if it has one."""
    if not (readings := sorted(element.iterfind("{*}TextEquiv"), key=page_xml.by_index)):
        _replace(element, [], readings := [_made(element, "TextEquiv")], "{*}Word")
    first, *others = readings
    for other in others:
        element.remove(other)
    if first.find("{*}Unicode") is None:
        first.append(_made(first, "Unicode"))
    for holder in first.iterchildren("{*}PlainText", "{*}Unicode"):
        holder[:], holder.text = [], text
    if confidence is None:
        first.attrib.pop("conf", None)
    else:
        first.set("conf", f"{confidence:.4f}")
