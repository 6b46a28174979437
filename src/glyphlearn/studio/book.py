"""Export pages, with the user's texts in place of the guesses."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

import numpy as np
from rapidfuzz.distance import Levenshtein

from glyphlearn import GlyphlearnError, results
from glyphlearn.datasets.examples import distinct
from glyphlearn.datasets.page_xml import read_page_xml
from glyphlearn.evaluation.line_matching import matched_lines
from glyphlearn.export.writers import FORMATS, export
from glyphlearn.results import Box, Char, ImagePage, Result, Word, box_around
from glyphlearn.segmentation.outlines import transformed
from glyphlearn.studio.page import Line, Page
from glyphlearn.text import characters, one_line

if TYPE_CHECKING:
    from glyphlearn.studio.pages import Pages


def export_pages(pages: "Pages", key: str | None, form: str, out: IO[bytes]) -> str:
    """Write one page, or all of them for None, and return a name for the file.

    ALTO and PAGE have a file for each page, so a whole book is a ZIP archive of them.
    """
    with pages.lock:
        chosen = [pages.page_at(key)] if key else [x for x in pages.pages.values() if not x.failure]
    if not chosen:
        raise GlyphlearnError("There are no pages to export")
    name, ending = _stem(chosen[0]) if key else pages.folder.root.name, FORMATS[form].ending
    if form == "text":
        out.write("\f".join(_text(pages, page) + "\n" for page in chosen).encode())
    elif key or form == "pdf":
        _write((_result(pages, page, form) for page in chosen), form, out)
    else:
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
            for page, stem in zip(chosen, distinct([_stem(page) for page in chosen]), strict=True):
                with archive.open(stem + ending, "w") as member:
                    _write(iter([_result(pages, page, form)]), form, member)
        ending = f"-{form}.zip"
    return posixpath.basename(name) + ending


def placed_line(line: Line, reading: Result, text: str | None) -> results.Line:
    """Return a line as it lies on its page. `reading` is of its picture, and `text` replaces that."""
    words = [_on_page(word, line) for found in reading.lines or () for word in found.words if word.guess]
    place, confidence = line.place, reading.confidence
    found = results.Line("", "", confidence, place.box, words, "read", None, place.id, place.block)
    found.outline, found.baseline = place.outline, place.baseline
    found.text = found.guess = " ".join(word.guess for word in words)
    return found if text is None else _retyped(found, text)


def _retyped(line: results.Line, text: str) -> results.Line:
    """Give each typed character the box of the guessed one that it aligns with."""
    typed, guessed = characters(text), list[tuple[str, Box]]()
    for word in line.words:
        guessed += [(" ", word.chars[0].box)] * bool(guessed) + [
            (char.guess, char.box) for char in word.chars
        ]
    if guessed:
        boxes = [guessed[-1][1]] * len(typed)
        for _, a, b, c, d in Levenshtein.opcodes(typed, [guess for guess, _ in guessed]).as_list():
            boxes[a:b] = [guessed[min(c + n * (d - c) // (b - a), len(guessed) - 1)][1] for n in range(b - a)]
    else:
        left, top, right, bottom = line.box
        edges = np.linspace(left, right, len(typed) + 1).round().astype(int).tolist()
        boxes = [(edges[n], top, edges[n + 1], bottom) for n in range(len(typed))]
    chars = [Char(each, each, 1.0, box) for each, box in zip(typed, boxes, strict=True)]
    words = [_word([*run], 1.0) for space, run in groupby(chars, lambda char: char.text == " ") if not space]
    return replace(line, text=text, guess=text, confidence=1.0, words=words)


def _on_page(word: Word, line: Line) -> Word:
    def moved(box: Box) -> Box:
        piece = line.pieces[sum(piece.start <= (box[0] + box[2]) / 2 for piece in line.pieces[1:])]
        points = transformed([(x, y) for x in box[::2] for y in box[1::2]], piece.to_source)
        points = points.round().clip(0, line.page.size).astype(int)
        return cast(Box, (*points.min(axis=0).tolist(), *points.max(axis=0).tolist()))

    chars = [
        Char(char.guess, char.guess, char.confidence, moved(char.box)) for char in word.chars if char.guess
    ]
    return _word(chars, word.confidence)


def _word(chars: list[Char], confidence: float) -> Word:
    text = "".join(char.guess for char in chars)
    return Word(text, text, confidence, box_around(chars), chars)


def _lines(pages: "Pages", page: Page) -> list[results.Line]:
    with pages.lock:
        page, model = pages.page_at(page.key), pages.reader
        texts, whole = {line: pages.text_of(line) for line in page.lines}, pages.whole_text(page)
    kept = [line for line, text in texts.items() if text != ""]
    readings = zip(kept, pages.cutter.read(model, kept, jobs=None), strict=True)
    lines = [placed_line(line, reading, texts[line]) for line, reading in readings]
    if whole and lines:
        typed = {id(line): text for text, line in matched_lines(whole, lines) if text}
        lines = [_retyped(line, typed[id(line)]) for line in lines if id(line) in typed]
    return [line for line in lines if line.words]


def _text(pages: "Pages", page: Page) -> str:
    """Plain text needs no places, so only the lines that lack a text and a current guess are read."""
    with pages.lock:
        page, model, edition = pages.page_at(page.key), pages.reader, pages.model_edition
        if whole := pages.whole_text(page):
            return whole
        texts = {line: pages.text_of(line) for line in page.lines}
    pages.guess(
        model, edition, [line for line, text in texts.items() if text is None and line.read_by != edition]
    )
    return "\n".join(
        filter(None, (one_line(line.guess) if text is None else text for line, text in texts.items()))
    )


def _result(pages: "Pages", page: Page, form: str) -> Result:
    """A PDF is made from the image's file. XML only names it, and should not give away private folders.

    If the page still has just the lines of its own XML file, the texts are written into a copy of that.
    """
    lines, number = _lines(pages, page), page.number if page.count > 1 else None
    text, path = "\n".join(line.guess for line in lines), str(pages.folder.root / page.image)
    result = Result("read" if lines else "blank", text, text, 1.0, page=number, lines=lines, size=page.size)
    if form == "pdf":
        return replace(result, file=path)
    as_marked = [line.place for line in page.lines] == [line.place for line in page.found or ()]
    if not (page.marked and as_marked and len(read_page_xml(Path(page.marked.file)) or ()) == 1):
        return replace(result, file=page.image)
    kept = {line.id: line for line in lines}
    every = [kept.get(line.place.id) or placed_line(line, Result("blank"), None) for line in page.lines]
    return replace(result, file=page.marked.file, page=None, image=ImagePage(page.image, number), lines=every)


def _write(found: Iterator[Result], form: str, out: IO[bytes]) -> None:
    stream = io.TextIOWrapper(out, "utf-8", "replace", newline="\n")
    export(found, stream, form, guess=True)
    stream.detach()


def _stem(page: Page) -> str:
    stem = posixpath.splitext(page.image)[0].encode(errors="replace").decode()
    return f"{stem}-p{page.number:0{len(str(page.count))}}" if page.count > 1 else stem
