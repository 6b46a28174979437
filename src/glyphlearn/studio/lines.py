"""Lines: an image of one gets a .gt.txt beside it, and one found on a page is first cut out into lines/."""

import io
import posixpath
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from PIL import Image

from glyphlearn import GlyphlearnError, ImageError, Model, Result
from glyphlearn._compute.threads import spans
from glyphlearn.datasets.transcriptions import TEXT_ENDING, images_of_texts
from glyphlearn.files import read_text
from glyphlearn.images.folders import is_image_name
from glyphlearn.images.inputs import MAX_PAGE_SIDE
from glyphlearn.images.load import load_pages, page_count
from glyphlearn.images.png import as_png
from glyphlearn.lines.examples import MAX_CHARACTERS
from glyphlearn.results import Char
from glyphlearn.segmentation.segment import segment
from glyphlearn.studio.history import History, Move
from glyphlearn.studio.state import Row, StudioState, head
from glyphlearn.text import one_line, plain_pages

CUT = "lines"  # the subfolder for lines from pages
SIDE = 2_400  # of a line as it is shown
READ_AT_ONCE = 40
DOUBTFUL = 0.9  # Above the default for refusing, as a second look costs less than a wrong example.


@dataclass(eq=False)
class WaitingLine:
    """`length` is in heights. `name` is the file that it has, or will have once it is transcribed."""

    name: str
    place: str
    png: bytes
    length: float
    characters: list[tuple[str, bool]] = field(default_factory=list)  # the guess, and which are doubtful
    doubts: list[float] = field(default_factory=list)
    sure: bool = False
    read_by: Model | None = None

    @property
    def worth(self) -> float:
        """How many characters there are to learn from: those in doubt or, before any reading, all.

        A line that is mostly doubt is more likely an ornament or noise than text, and so counts for less.
        """
        doubt = sum(self.doubts)
        return doubt * (1 - doubt / len(self.doubts)) if self.doubts else self.length / 1000

    def take(self, result: Result, model: Model) -> None:
        words = [word.chars for line in result.lines or () for word in line.words]
        spelt = ([(" ", False), *_marked(word)] for word in words)
        self.characters = [character for word in spelt for character in word][1:]
        self.doubts = [1 - char.confidence for word in words for char in word]
        self.sure, self.read_by = result.status == "read", model


class LineState(StudioState):
    layout = "line"
    debounce = 1  # Teaching lines takes seconds, so it should not start in the middle of a quick run of them.

    def __init__(self, history: History) -> None:
        super().__init__(history)
        self._found: dict[str, list[WaitingLine]] = {}  # by image
        self._texts: dict[str, str] = {}  # each transcribed image's text file

    def transcribe(self, name: str, text: str) -> None:
        """With no text, the line is set aside as not worth teaching."""
        text = one_line(text)
        if len(text) > MAX_CHARACTERS:
            raise GlyphlearnError(f"the text is over the limit of {MAX_CHARACTERS:,} characters", name)
        with self.lock:
            moves = []
            if name not in self._texts and not self.folder.path(self._line(name).name).exists():
                moves = self.history.writing(name, self._line(name).png)
            if self.examples.get(name) != text:
                moves += self.history.writing(self._text_file(name), f"{text}\n".encode())
            self.change(f"transcribe {name}" if text else f"set aside {name}", moves)

    def picture(self, name: str) -> bytes:
        with self.lock:
            if name not in self._texts:
                return self._line(name).png
        return as_png(next(load_pages(self.folder.path(name), SIDE)).pixels)

    def rows(self, view: str, keep: list[str]) -> list[Row]:
        with self.lock:
            if view == "taught":
                return self._taught_rows(keep)
            lines = {line.name: line for line in self._waiting()}
            order = lines if view == "pages" else sorted(lines, key=lambda name: -lines[name].worth)
            return [
                {"key": name, "place": lines[name].place, "characters": lines[name].characters}
                for name in head(order, keep)
            ]

    def _taught_rows(self, keep: list[str]) -> list[Row]:
        """Those whose text does not fit the image come first. Whole pages are not for a one-line box."""
        mislabelled = {text for _, text, _ in self.model.summary.suspects} if self.model else set()
        texts = {name: text for name, text in self.examples.items() if len(text.splitlines()) == 1}
        return [
            {
                "key": name,
                "place": name,
                "characters": [(texts[name], False)],
                "mislabelled": texts[name] in mislabelled,
            }
            for name in head(sorted(texts, key=lambda name: texts[name] not in mislabelled), keep)
        ]

    def _line(self, name: str) -> WaitingLine:
        for line in self._waiting():
            if line.name == name:
                return line
        raise GlyphlearnError("no such line in the folder", name)

    def _waiting(self) -> list[WaitingLine]:
        return [line for lines in self._found.values() for line in lines if line.name not in self._texts]

    def _text_file(self, name: str) -> str:
        """x.gt.txt, unless that would be the text of another image, x.jpg beside x.png."""
        stem = posixpath.splitext(name)[0]
        shared = any(other != name and posixpath.splitext(other)[0] == stem for other in self._found)
        return self._texts.get(name) or (name if shared else stem) + TEXT_ENDING

    def _scan(self, moves: Iterable[Move]) -> None:
        files = dict.fromkeys(self.folder.files())
        images = [name for name in files if is_image_name(name)]
        self.problems = {key: said for key, said in self.problems.items() if key in files or key[0] == "/"}
        self._texts, texts = {}, dict[str, str]()
        for text_file, versions in images_of_texts(files).items():
            if versions and not texts.get(versions[0]):
                self._texts |= dict.fromkeys(versions[1:], text_file) | self._texts | {versions[0]: text_file}
                try:
                    texts[versions[0]] = plain_pages(read_text(self.folder.root / text_file))
                except GlyphlearnError as error:
                    self._report(text_file, error)
        self.examples = {name: texts[name] for name in images if texts.get(name)}
        self._found = {name: self._found.get(name, []) for name in images if name not in self._texts}

    def _counts(self) -> Row:
        waiting = self._waiting()
        return {"waiting": len(waiting), "sure": sum(line.sure for line in waiting), "labels": []}

    def _doubts(self) -> list[float]:
        return [doubt for line in self._waiting() for doubt in line.doubts]

    def _open_new(self) -> None:
        with self.lock:
            names = [name for name, lines in self._found.items() if not lines and name not in self.problems]
        for done, name in enumerate(names):
            self._progress("Finding lines", done / len(names))
            try:
                if not (lines := list(self._lines_of(name))):
                    self._report(name, ImageError("no line of text was found", name))
            except GlyphlearnError as error:
                lines = []
                self._report(name, error)
            with self.lock:
                if name in self._found:
                    self._found[name] = lines
                self.version += 1

    def _lines_of(self, name: str) -> Iterator[WaitingLine]:
        """A cut line is named by where it lies, which holds even if others are found some day."""
        paged = page_count(self.folder.path(name)) > 1
        for page, picture in enumerate(load_pages(self.folder.path(name), MAX_PAGE_SIDE), 1):
            found = segment(picture.pixels, "page" if paged else None)
            if found.is_line:
                yield WaitingLine(
                    name, name, as_png(picture.pixels), picture.pixels.shape[1] / len(picture.pixels)
                )
                return
            for number, line in enumerate(found.lines, 1):
                pixels, to_page = line.crop()
                x, y = to_page[:2, 2].clip(0).round().astype(int)
                yield WaitingLine(
                    f"{CUT}/{name}-p{page}-y{y:05}-x{x}.png",
                    f"{name}, {f'page {page}, ' * paged}line {number}",
                    as_png(pixels),
                    pixels.shape[1] / len(pixels),
                )

    def _guesses(self, model: Model) -> list[Callable[[], None]]:
        with self.lock:
            unread = [line for line in self._waiting() if line.read_by is not model]
        unread.sort(key=lambda line: (line.name not in self.shown, line.read_by is not None, -line.worth))
        return [partial(_read, model, unread[span]) for span in spans(len(unread), READ_AT_ONCE)]


def _marked(word: list[Char]) -> Iterator[tuple[str, bool]]:
    """Yield each character's guess, and whether it is doubtful or beside a place where one may be missing."""
    for place, char in enumerate(word):
        if char.guess:
            whole = all(other.guess for other in word[max(place - 1, 0) : place + 2])
            yield char.guess, char.confidence < DOUBTFUL or char.text != char.guess or not whole


def _read(model: Model, lines: list[WaitingLine]) -> None:
    results = model.read_many((Image.open(io.BytesIO(line.png)) for line in lines), layout="line")
    for line, result in zip(lines, results, strict=True):
        line.take(result, model)
