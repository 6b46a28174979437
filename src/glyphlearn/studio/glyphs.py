"""Glyphs: those loose in the folder wait for a label, and labelling moves them into a class folder."""

import threading
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from glyphlearn import GlyphlearnError, ImageError, Model
from glyphlearn._compute.threads import spans
from glyphlearn.datasets.listing import as_label
from glyphlearn.datasets.sources import LABEL_FILES, class_label
from glyphlearn.glyphs.calibration import MIN_CONFIDENCE
from glyphlearn.glyphs.grouping import embed, group
from glyphlearn.images.folders import is_image_name, may_have_pages
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.load import load_page, page_count
from glyphlearn.progress import Progress
from glyphlearn.results import UNKNOWN
from glyphlearn.studio.collection import Collection, Json, Tally, action, head, quoted, view
from glyphlearn.studio.folder import Folder, Move, key_of, portable
from glyphlearn.studio.history import Change
from glyphlearn.studio.pictures import GLYPH_SIDE
from glyphlearn.text import counted

READ_AT_ONCE = 250
LOOK_ALIKE = 0.6  # the similarity from which a glyph follows a correction, until the model has read it again
COMPARED_AT_ONCE = 1_000
MAX_LABEL = 200


@dataclass(eq=False)
class Glyph:
    """An image file. A `guess` without a `confidence` is only the label of a look-alike, its `nearest`.

    `read_by` is the edition of the model that guessed.
    """

    name: str
    stamp: str
    label: str | None = None
    pages: int = 1
    vector: NDArray | None = None
    grouped: bool = False
    guess: str | None = None
    confidence: float | None = None
    nearest: "Glyph | None" = None
    read_by: int = -1

    @property
    def key(self) -> str:
        return key_of(self.name, self.stamp)

    @property
    def follows(self) -> bool:
        return self.guess is not None and self.confidence is None

    @property
    def doubt(self) -> float:
        return 0.5 if self.follows else 1 - (self.confidence or 0)

    def forget_guess(self) -> None:
        self.guess, self.confidence, self.nearest, self.read_by = None, None, None, -1

    def shown(self) -> Json:
        fields = {"key": self.key, "name": self.name, "pages": self.pages}
        if self.label is not None:
            return fields | {"label": self.label}
        return fields | {"guess": self.guess, "confidence": self.confidence}


class Glyphs(Collection):
    kind = "glyph"

    def __init__(self, folder: Folder, lock: threading.RLock) -> None:
        super().__init__(folder, lock)
        self.glyphs: dict[str, Glyph] = {}
        self._classes: dict[str, str] = {}  # each class folder's label
        self._groups: dict[str, list[Glyph]] = {}
        self._suspects: dict[Glyph, tuple[str, str]] = {}  # the label it had, and the one it looks like
        self._shown: set[Glyph] = set()  # what the page last asked for, and so is read first

    @view
    def rows(self, order: Literal["groups", "guesses"], keep: list[str]) -> list[Json]:
        """Return the glyphs that wait, in groups or one by one, with the most doubt first."""
        waiting = self._waiting()
        if order == "groups":
            waits = set(waiting).__contains__
            rows = {
                key: found for key, members in self._groups.items() if (found := [*filter(waits, members)])
            }
        else:
            rows = {glyph.key: [glyph] for glyph in waiting}
        doubts = {key: sum(glyph.doubt for glyph in row) / len(row) ** 0.5 for key, row in rows.items()}
        keys = head(sorted(rows, key=doubts.__getitem__, reverse=True), keep)
        self._shown = {glyph for key in keys for glyph in rows[key]}
        return [_row(key, rows[key]) for key in keys]

    @view
    def labelled(self, label: str | None) -> list[Json]:
        """Return a label's examples or, for None, those that look mislabelled."""
        suspects = self._still_suspect()
        chosen = suspects if label is None else [each for each in self._taught() if each.label == label]
        return [glyph.shown() | {"suspected": suspects.get(glyph)} for glyph in chosen]

    @action
    def label(self, names: list[str], label: str) -> Change:
        label, glyphs = checked_label(label), self._of_keys(names)
        moved = [glyph.name for glyph in glyphs if glyph.label != label]
        if not moved:
            return Change(f"they are labelled {spoken(label)} already")
        return Change(
            f"label {_some(moved)} as {spoken(label)}", self.filing({label: zip(moved, moved, strict=True)})
        )

    @action
    def remove(self, names: list[str]) -> Change:
        gone = [glyph.name for glyph in self._of_keys(names)]
        return Change(f"remove {_some(gone)}", self.folder.removing(gone))

    @action
    def rename_label(self, label: str, to: str) -> Change:
        """Give all of a label's examples another label, which may have examples already."""
        to, names = checked_label(to), self._names_of(label)
        if to == label:
            return Change(f"the label is {spoken(to)} already")
        merges = any(glyph.label == to for glyph in self._taught())
        what = "merge {} into {}" if merges else "rename {} to {}"
        moves = self.filing({to: zip(names, names, strict=True)}) + self._label_files(label)
        return Change(f"{what.format(spoken(label), spoken(to))} ({counted(len(names), 'image')})", moves)

    @action
    def remove_label(self, label: str) -> Change:
        names = self._names_of(label)
        moves = self.folder.removing(names) + self._label_files(label)
        return Change(f"remove {spoken(label)} and its {counted(len(names), 'image')}", moves)

    def filing(self, files: Mapping[str | None, Iterable[Move]]) -> list[Move]:
        """Return the moves that put files, each with the name it should have, under labels or loose.

        A class folder is made if need be, with a label file if it cannot have the label as its name.
        """
        folders: dict[str | None, str] = {label: name for name, label in reversed(self._classes.items())}
        new = [label for label in files if label is not None and label not in folders]
        moves, folders[None] = [], ""
        for label, name in zip(new, self.folder.free("", map(_folder_name, new)), strict=True):
            folders[label] = name
            moves += self.folder.writing(f"{name}/{LABEL_FILES[0]}", label) if name != label else []
        for each, pairs in files.items():
            wanted = dict(pairs)
            moves += zip(wanted, self.folder.free(folders[each], wanted.values()), strict=True)
        return moves

    def tally(self) -> Tally:
        waiting = self._waiting()
        sure = [glyph.confidence for glyph in waiting if glyph.guess and glyph.confidence is not None]
        doubt = 1 - fmean(sure) if sure else None
        return Tally(len(self._taught()), len(waiting), sum(each >= MIN_CONFIDENCE for each in sure), doubt)

    def extras(self) -> Json:
        labels = Counter(str(glyph.label) for glyph in self._taught())
        return {"labels": sorted(labels.items()), "suspects": len(self._still_suspect())}

    def use(self, model: Model | None, edition: int) -> None:
        with self.lock:
            for glyph in self.glyphs.values() if model is None and not self.examples else ():
                glyph.forget_guess()
            named, suspects = self._by_example_name(), model.summary.suspects if model else ()
            self._suspects = {named[name]: (had, like) for name, had, like in suspects if name in named}
            super().use(model, edition)

    def _waiting(self) -> list[Glyph]:
        return [glyph for name, glyph in self.glyphs.items() if "/" not in name and name not in self.problems]

    def _taught(self) -> list[Glyph]:
        return [glyph for glyph in self.glyphs.values() if glyph.label is not None]

    def _still_suspect(self) -> dict[Glyph, str]:
        found = self._suspects.items()
        return {glyph: like for glyph, (had, like) in found if glyph.label == had}

    def _of_keys(self, keys: list[str]) -> list[Glyph]:
        names = [self.folder.name_of(key) for key in dict.fromkeys(keys)]
        if unknown := [name for name in names if name not in self.glyphs]:
            raise GlyphlearnError("not one of the folder's glyphs", unknown[0])
        return [self.glyphs[name] for name in names]

    def _names_of(self, label: str) -> list[str]:
        if not (names := [glyph.name for glyph in self._taught() if glyph.label == label]):
            raise GlyphlearnError(f"There is no label {spoken(label)} any more")
        return names

    def _label_files(self, label: str) -> list[Move]:
        folders = [folder for folder, known in self._classes.items() if known == label]
        return self.folder.removing(f"{folder}/{name}" for folder in folders for name in LABEL_FILES)

    def _by_example_name(self) -> dict[str, Glyph]:
        return {unicodedata.normalize("NFC", glyph.name): glyph for glyph in self._taught()}

    def _scan(self) -> dict[str, object]:
        folders = [
            path.name for path in self.folder.root.iterdir() if path.is_dir() and not path.is_symlink()
        ]
        self._classes = {
            name: label for name in sorted(folders) if name[0] != "." and (label := self._label_of(name))
        }
        known = {glyph.stamp: glyph for glyph in self.glyphs.values()}
        self.glyphs, relabelled = {}, []
        for name, stamp in self.files.items():
            folder, in_folder, _ = name.partition("/")
            # As for `teach`, a PDF beside the class folders is taken for their description.
            if is_image_name(name) and (in_folder or not name.lower().endswith(".pdf")):
                glyph = self.glyphs[name] = known.pop(stamp) if stamp in known else Glyph(name, stamp)
                label = self._classes.get(folder) if in_folder else None
                if label != glyph.label:
                    relabelled.append(glyph)
                    glyph.forget_guess()
                glyph.name, glyph.label = name, label
        for glyph in known.values():
            glyph.label = None
        self._spread(relabelled)
        taught = self._taught()
        if all(glyph.label == UNKNOWN for glyph in taught):  # There is nothing to tell those from.
            return {}
        return {glyph.name: (glyph.stamp, glyph.label) for glyph in taught}

    def _label_of(self, folder: str) -> str | None:
        try:
            for name in LABEL_FILES:
                self.folder.path(f"{folder}/{name}")  # raises if it is a link
            return as_label(class_label(self.folder.path(folder)))
        except GlyphlearnError as error:
            self.report(folder, GlyphlearnError(f"left out, as its label cannot be read ({error})", folder))
            return None

    def _spread(self, relabelled: list[Glyph]) -> None:
        """Give new labels at once to the glyphs that are more like those examples than like any other."""
        waiting = [glyph for glyph in self._waiting() if glyph.vector is not None]
        for glyph in waiting:
            if glyph.follows and glyph.nearest and glyph.nearest.label != glyph.guess:
                glyph.forget_guess()
        taught, fresh = [glyph for glyph in self._taught() if glyph.vector is not None], set(relabelled)
        new = np.array([glyph in fresh for glyph in taught], bool)
        for row, example in (
            _followers(_vectors(waiting), _vectors(taught), new) if waiting and new.any() else ()
        ):
            glyph, nearest = waiting[row], taught[example]
            if glyph.guess != nearest.label:
                glyph.guess, glyph.confidence, glyph.nearest = nearest.label, None, nearest
                glyph.read_by = self.edition  # No model from before this change may take it back.

    def _next_job(self, progress: Progress) -> Callable[[], None] | None:
        usable = [glyph for name, glyph in self.glyphs.items() if name not in self.problems]
        waiting = self._waiting()
        if not all(glyph.grouped for glyph in waiting):
            return partial(self._compare, usable, progress, regroup=True)
        if self.model and (unread := [glyph for glyph in waiting if glyph.read_by < self.model_edition]):
            progress("Reading", 1 - len(unread) / len(waiting))
            unread.sort(key=lambda glyph: (glyph not in self._shown, glyph.confidence or 0))
            return partial(self._read, self.model, self.model_edition, unread[:READ_AT_ONCE])
        if any(glyph.vector is None for glyph in usable):
            return partial(self._compare, usable, progress, regroup=False)
        return None

    def _compare(self, glyphs: list[Glyph], progress: Progress, regroup: bool) -> None:
        """Embed all glyphs afresh, as the vectors of different runs cannot be compared."""
        pictures = {}
        for done, glyph in enumerate(glyphs):
            progress("Opening images", done / len(glyphs))
            path = self.folder.root / (name := glyph.name)
            try:
                pictures[glyph] = load_page(path, GLYPH_SIDE)
                glyph.pages = page_count(path) if may_have_pages(name) else 1
            except ImageError as error:
                with self.lock:
                    if self.glyphs.get(name) is glyph:  # or else it has only been moved
                        self.problems[name] = self.folder.relative(error)
        progress("Grouping", 1)
        vectors = embed(ImageBatch.of(list(pictures.values()))) if pictures else np.empty((0, 0))
        opened = list(pictures)
        loose = [row for row, glyph in enumerate(opened) if regroup and glyph.label is None]
        groups = [[opened[loose[row]] for row in rows] for rows in group(vectors[loose])]
        with self.lock:
            for glyph in self.glyphs.values():
                glyph.vector, glyph.grouped = None, glyph.grouped and not regroup
            for glyph, vector in zip(opened, vectors, strict=True):
                glyph.vector = vector
            if regroup:
                self._groups = {members[0].stamp + f"-{len(members)}": members for members in groups}
            for row in loose:
                opened[row].grouped = True

    def _read(self, model: Model, edition: int, glyphs: list[Glyph]) -> None:
        results = model.read_many([self.folder.root / glyph.name for glyph in glyphs])
        firsts = [result for result in results if result.page in (None, 1)]
        with self.lock:
            named = self._by_example_name()
            for glyph, result in zip(glyphs, firsts, strict=True):
                if glyph.read_by < edition and self.model is model:
                    glyph.guess, glyph.confidence = result.guess, result.confidence
                    glyph.nearest, glyph.read_by = named.get(result.nearest or ""), edition


def checked_label(label: str) -> str:
    if len(label) > MAX_LABEL:
        raise GlyphlearnError(f"The label is too long; the limit is {MAX_LABEL} characters")
    return as_label(label)


def spoken(label: str) -> str:
    return "“Not a glyph”" if label == UNKNOWN else quoted(label)


def _folder_name(label: str) -> str:
    """A point is spelt out, so that no class folder takes the name of one of the studio's files."""
    return portable(label.replace(".", "U002E"))


def _row(key: str, members: list[Glyph]) -> Json:
    guess = Counter(glyph.guess for glyph in members).most_common(1)[0][0]
    nearest = next(glyph for glyph in members if glyph.guess == guess).nearest
    return {
        "key": key,
        "images": [glyph.key for glyph in members],
        "members": [glyph.shown() for glyph in members],
        "guess": guess,
        "nearest": nearest.shown() if nearest and nearest.label is not None else None,
    }


def _some(names: list[str]) -> str:
    return names[0] if len(names) == 1 else counted(len(names), "image")


def _followers(waiting: NDArray, taught: NDArray, new: NDArray) -> Iterator[tuple[int, int]]:
    """Yield the rows of `waiting` whose nearest row of `taught` is close and `new`, each with that row."""
    for span in spans(len(waiting), COMPARED_AT_ONCE):
        close = span.start + np.flatnonzero((waiting[span] @ taught[new].T).max(axis=1) > LOOK_ALIKE)
        nearest = (waiting[close] @ taught.T).argmax(axis=1)
        yield from zip(close[new[nearest]].tolist(), nearest[new[nearest]].tolist(), strict=True)


def _vectors(glyphs: list[Glyph]) -> NDArray:
    return np.array([glyph.vector for glyph in glyphs])
