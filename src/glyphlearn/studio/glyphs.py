"""Glyphs: those loose in the folder wait for a label, and labelling moves them into a class folder."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from glyphlearn import GlyphlearnError, ImageError, Model
from glyphlearn._compute.threads import spans
from glyphlearn.datasets.listing import as_label
from glyphlearn.datasets.sources import LABEL_FILES, class_label
from glyphlearn.glyphs.calibration import MIN_CONFIDENCE
from glyphlearn.glyphs.grouping import MAX_GROUP, embed, group
from glyphlearn.images.folders import is_image_name
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.load import load_pages
from glyphlearn.images.png import as_png
from glyphlearn.studio.folder import portable_stem
from glyphlearn.studio.history import History, Move
from glyphlearn.studio.state import Row, StudioState, head, some

SIDE = 128  # of a glyph as it is shown and grouped
READ_AT_ONCE = 250
LOOK_ALIKE = 0.6  # the similarity from which a glyph follows a correction, until the model has read it again
MAX_LABEL = 200


@dataclass(eq=False)
class Glyph:
    """A `guess` without a `confidence` is only the label of a look-alike."""

    name: str
    vector: NDArray | None = None
    group: str | None = None
    guess: str | None = None
    confidence: float | None = None
    nearest: "Glyph | None" = None
    read_by: int | None = None


class GlyphState(StudioState):
    layout = "glyph"

    def __init__(self, history: History) -> None:
        super().__init__(history)
        self._glyphs: dict[str, Glyph] = {}
        self._classes: dict[str, str] = {}  # each class folder's label
        self._groups: dict[str, list[Glyph]] = {}
        self._models = 0

    def label(self, names: list[str], label: str) -> None:
        with self.lock:
            label, glyphs = _checked(label), [self._glyph(name) for name in dict.fromkeys(names)]
            moved = [glyph.name for glyph in glyphs if self.examples.get(glyph.name) != label]
            if moved:
                self.change(f"label {some(moved)} as {label}", self._filing(moved, moved, label))
                self._spread(glyphs, label)

    def add_example(self, staged: str, name: str, label: str) -> None:
        with self.lock:
            self.change(f"add an example of {label}", self._filing([staged], [name], _checked(label)))

    def remove(self, names: list[str]) -> None:
        with self.lock:
            moves = [(self._glyph(name).name, self.folder.spare(name)) for name in names]
            self.change(f"remove {some(names)}", moves)

    def picture(self, name: str) -> bytes:
        return as_png(next(load_pages(self.folder.path(self._glyph(name).name), SIDE)).pixels)

    def rows(self, view: str, keep: list[str]) -> list[Row]:
        with self.lock:
            if view == "taught":
                return self._taught_rows(keep)
            if view == "groups":
                rows = {key: [*filter(self._waits, members)] for key, members in self._groups.items()}
                rows = {key: members for key, members in rows.items() if members}
            else:
                rows = {glyph.name: [glyph] for glyph in self._waiting()}
            order = sorted(rows, key=lambda key: -sum(map(_doubt, rows[key])) / len(rows[key]) ** 0.5)
            return [self._row(key, rows[key]) for key in head(order, keep)]

    def _row(self, key: str, members: list[Glyph]) -> Row:
        guess = Counter(glyph.guess for glyph in members).most_common(1)[0][0]
        first = next(glyph for glyph in members if glyph.guess == guess)
        nearest = first.nearest.name if first.nearest and first.nearest.name in self.examples else None
        return {
            "key": key,
            "images": [glyph.name for glyph in members],
            "guess": guess,
            "confidence": first.confidence,
            "nearest": nearest and {"name": nearest, "label": self.examples[nearest]},
        }

    def _taught_rows(self, keep: list[str]) -> list[Row]:
        """Return the examples that look mislabelled, and then each label's examples."""
        named, classes = self._by_example_name(), defaultdict(list)
        rows: dict[str, Row] = {
            named[name].name: {"images": [named[name].name], "guess": label, "suspected": guess}
            for name, label, guess in (self.model.summary.suspects if self.model else ())
            if name in named
        }
        for name, label in self.examples.items():
            classes[label].append(name)
        for label, names in sorted(classes.items()):
            for span in spans(len(names), MAX_GROUP):
                rows[f"/{span.start}/{label}"] = {"images": names[span], "guess": label}
        return [{"key": key, **rows[key]} for key in head(rows, keep)]

    def _glyph(self, name: str) -> Glyph:
        if name not in self._glyphs:
            raise GlyphlearnError("no such image in the folder; it may have been labelled already", name)
        return self._glyphs[name]

    def _waits(self, glyph: Glyph) -> bool:
        return "/" not in glyph.name and self._glyphs.get(glyph.name) is glyph

    def _waiting(self) -> list[Glyph]:
        return [
            glyph for name, glyph in self._glyphs.items() if "/" not in name and name not in self.problems
        ]

    def _by_example_name(self) -> dict[str, Glyph]:
        """Return the taught glyphs by the names that `teach` gives to files that come with labels."""
        return {
            unicodedata.normalize("NFC", f"{label}/{name.rpartition('/')[2]}"): self._glyphs[name]
            for name, label in reversed(self.examples.items())
        }

    def _filing(self, sources: list[str], names: list[str], label: str) -> list[Move]:
        """Return the moves into the label's class folder, which is made if need be."""
        folder = next((folder for folder, known in self._classes.items() if known == label), None)
        moves = []
        if folder is None:
            (folder,) = self.folder.free("", [portable_stem(label)])
            if folder != label:
                moves = self.history.writing(f"{folder}/{LABEL_FILES[0]}", f"{label}\n".encode())
        return moves + list(zip(sources, self.folder.free(folder, names), strict=True))

    def _spread(self, labelled: list[Glyph], label: str) -> None:
        """Give the label at once to the glyphs that are more like these than like any other example."""
        taught = [self._glyphs[name] for name in self.examples if self._glyphs[name].vector is not None]
        waiting = [glyph for glyph in self._waiting() if glyph.vector is not None and glyph.guess != label]
        labelled = [glyph for glyph in labelled if glyph.vector is not None]
        if not (labelled and waiting and taught):
            return
        close = np.flatnonzero((_vectors(waiting) @ _vectors(labelled).T).max(axis=1) > LOOK_ALIKE)
        nearest = (_vectors(waiting)[close] @ _vectors(taught).T).argmax(axis=1)
        for glyph, example in ((waiting[a], taught[b]) for a, b in zip(close, nearest, strict=True)):
            if example in labelled:
                glyph.guess, glyph.confidence, glyph.nearest, glyph.read_by = label, None, example, None

    def _scan(self, moves: Iterable[Move]) -> None:
        for source, target in moves:
            if glyph := self._glyphs.pop(source, None):
                glyph.name, glyph.read_by, self._glyphs[target] = target, None, glyph
        names = [name for name in self.folder.files() if is_image_name(name) and name[-4:].lower() != ".pdf"]
        self._glyphs = {name: self._glyphs.get(name) or Glyph(name) for name in names}
        self.problems = {
            key: said for key, said in self.problems.items() if key in self._glyphs or key[0] == "/"
        }
        self._classes = {
            folder: label for folder in self.folder.subfolders() if (label := self._label_of(folder))
        }
        self.examples = {
            name: label
            for name in names
            if "/" in name and (label := self._classes.get(name.partition("/")[0]))
        }

    def _label_of(self, folder: str) -> str | None:
        try:
            for name in LABEL_FILES:
                self.folder.path(f"{folder}/{name}")  # raises if it is a link
            return as_label(class_label(self.folder.path(folder)))
        except GlyphlearnError as error:
            self._report(folder, GlyphlearnError(f"left out, as its label cannot be read ({error})", folder))
            return None

    def _counts(self) -> Row:
        waiting = self._waiting()
        return {
            "waiting": len(waiting),
            "sure": sum((glyph.confidence or 0) >= MIN_CONFIDENCE for glyph in waiting),
            "labels": sorted(Counter(self.examples.values()).items()),
        }

    def _doubts(self) -> list[float]:
        return [
            1 - glyph.confidence for glyph in self._waiting() if glyph.guess and glyph.confidence is not None
        ]

    def _open_new(self) -> None:
        """Everything is grouped afresh when there is a glyph that waits and has no group."""
        with self.lock:
            if all(glyph.group for glyph in self._waiting()):
                return
            glyphs, pictures = list(self._glyphs.values()), {}
        for done, glyph in enumerate(glyphs):
            self._progress("Opening images", done / len(glyphs))
            name = glyph.name
            try:
                pictures[glyph] = next(load_pages(self.folder.root / name, SIDE))
            except ImageError as error:
                with self.lock:
                    if self._glyphs.get(name) is glyph:
                        self._report(name, error)
        self._progress("Grouping", 1)
        vectors = embed(ImageBatch.of(list(pictures.values()))) if pictures else np.empty((0, 0))
        loose = {glyph: row for row, glyph in enumerate(pictures) if "/" not in glyph.name}
        waiting, groups = list(loose), group(vectors[list(loose.values())])
        with self.lock:
            for glyph, vector in zip(pictures, vectors, strict=True):
                glyph.vector, glyph.group = vector, None
            self._groups = {waiting[rows[0]].name: [waiting[row] for row in rows] for rows in groups}
            for key, members in self._groups.items():
                for glyph in members:
                    glyph.group = key
            self.version += 1

    def _teach(self, examples: dict[str, str]) -> None:
        super()._teach(examples)
        with self.lock:
            self._models += 1
            for glyph in () if self.model or self.examples else self._glyphs.values():
                glyph.guess = glyph.confidence = glyph.nearest = None

    def _guesses(self, model: Model) -> list[Callable[[], None]]:
        with self.lock:
            unread = [glyph for glyph in self._waiting() if glyph.read_by != self._models]
            unread.sort(key=lambda glyph: (glyph.name not in self.shown, glyph.confidence or 0))
            named = self._by_example_name()
        return [partial(self._read, model, unread[span], named) for span in spans(len(unread), READ_AT_ONCE)]

    def _read(self, model: Model, glyphs: list[Glyph], named: dict[str, Glyph]) -> None:
        results = model.read_many([self.folder.root / glyph.name for glyph in glyphs])
        firsts = [result for result in results if result.page in (None, 1)]
        with self.lock:
            for glyph, result in zip(glyphs, firsts, strict=True):
                # A model from before the latest correction must not take it back.
                if not result.message and not (self._changed.is_set() and _follows(glyph)):
                    glyph.guess, glyph.confidence = result.guess, result.confidence
                    glyph.nearest, glyph.read_by = named.get(result.nearest or ""), self._models


def _checked(label: str) -> str:
    if len(label) > MAX_LABEL:
        raise GlyphlearnError(f"the label is too long; the limit is {MAX_LABEL} characters")
    return as_label(label)


def _follows(glyph: Glyph) -> bool:
    return glyph.guess is not None and glyph.confidence is None


def _doubt(glyph: Glyph) -> float:
    return 0.5 if _follows(glyph) else 1 - (glyph.confidence or 0)


def _vectors(glyphs: list[Glyph]) -> NDArray:
    return np.array([glyph.vector for glyph in glyphs])
