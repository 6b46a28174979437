"""Whole photos: each gets the value that it shows in a .gt.txt, and perhaps a box that says where."""

import threading
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import numpy as np

from glyphlearn import GlyphlearnError, Model, Result
from glyphlearn.datasets.value_boxes import box_file, box_path, read_box
from glyphlearn.images.load import load_page
from glyphlearn.progress import Progress
from glyphlearn.results import Points, box_around, corners
from glyphlearn.segmentation.containers import Outline
from glyphlearn.studio.boxes import Shape
from glyphlearn.studio.collection import Collection, Json, Tally, action, quoted, view
from glyphlearn.studio.folder import Folder, key_of
from glyphlearn.studio.history import Change
from glyphlearn.studio.texts import Texts, checked_text


@dataclass(eq=False)
class Photo:
    """`result` is what the model of the edition `read_by` made of it."""

    name: str
    stamp: str
    size: tuple[int, int] | None = None
    result: Result | None = None
    read_by: int = -1

    @property
    def key(self) -> str:
        return key_of(self.name, self.stamp)


class Photos(Collection):
    kind = "photo"
    quiet = 1

    def __init__(self, folder: Folder, lock: threading.RLock) -> None:
        super().__init__(folder, lock)
        self.texts = Texts(folder, self.report)
        self._photos: dict[str, Photo] = {}
        self._wanted: Photo | None = None
        self._outlines: dict[str, Outline | None] = {}  # where teaching found each value, by example
        self._texts_taught: dict[str, str] = {}

    @view
    def photo_list(self) -> list[Json]:
        return [self._row(photo) for photo in self._photos.values() if photo.name not in self.problems]

    @view
    def photo(self, key: str) -> Json:
        """Return a photo with the corners of the user's `box`, and of where its value was `found`.

        That is where teaching found the typed value or, in a photo that waits, where the model read one.
        """
        photo = self._wanted = self._at(key)
        photo.size = photo.size or load_page(self.folder.path(photo.name), 1).size
        given = read_box(self.folder.path(photo.name)) if self._box_file(photo) in self.files else None
        taught, learnt = self._is_taught(photo), self._outlines.get(_example_name(photo))
        return self._row(photo) | {
            "size": photo.size,
            "box": None if given is None else given.tolist(),
            "found": (np.multiply(learnt, photo.size).tolist() if learnt else None)
            if taught
            else _place(photo.result),
            "read": taught or (photo.result is not None and not self.texts.get(photo.name)),
        }

    @action
    def set_value(self, photo: str, text: str, was: str | None = None) -> Change:
        """Teach a photo with the value that it shows or, if that is empty, set it aside."""
        name = self._at(photo).name
        text = checked_text(text.replace("\f", "\n"), self.texts.get(name), was)
        if text == self.texts.get(name):
            return Change("the photo has this value already")
        what = f"teach {name} as {quoted(text)}" if text else f"set aside {name}"
        return Change(what, self.texts.writing(name, text))

    @action
    def set_box(self, photo: str, shape: Shape | None) -> Change:
        """Say where a photo's value is or, with None, leave that to teaching."""
        found = self._at(photo)
        if shape is None:
            return Change(f"remove the box from {found.name}", self.folder.removing([self._box_file(found)]))
        moves = self.folder.writing(self._box_file(found), box_file(shape.region.corners))
        return Change(f"box the value in {found.name}", moves)

    def tally(self) -> Tally:
        waiting = [
            x for x in self._photos.values() if x.name not in self.texts and x.name not in self.problems
        ]
        results = [photo.result for photo in waiting if photo.result]
        doubt = 1 - fmean(result.confidence for result in results) if results else None
        return Tally(len(self.examples), len(waiting), sum(x.status == "read" for x in results), doubt)

    def use(self, model: Model | None, edition: int) -> None:
        with self.lock:
            for photo in () if model else self._photos.values():
                photo.result = None
            self._outlines, self._texts_taught = (
                (model.summary.outlines, model.examples) if model else ({}, {})
            )
            super().use(model, edition)

    def _row(self, photo: Photo) -> Json:
        result = photo.result or Result("blank")
        lost = self._is_taught(photo) and not self._outlines.get(_example_name(photo))
        fields = {"key": photo.key, "name": photo.name, "text": self.texts.get(photo.name)}
        return fields | {"guess": result.guess or None, "sure": result.status == "read", "lost": lost}

    def _is_taught(self, photo: Photo) -> bool:
        """Whether the model was taught the photo's present value."""
        return self._texts_taught.get(_example_name(photo), "") == (self.texts.get(photo.name) or None)

    def _at(self, key: str) -> Photo:
        name = self.folder.name_of(key)
        if key not in self._photos:
            raise GlyphlearnError("not one of the folder's photos", name)
        return self._photos[key]

    def _box_file(self, photo: Photo) -> str:
        return box_path(self.folder.root / photo.name).relative_to(self.folder.root).as_posix()

    def _scan(self) -> dict[str, object]:
        self.texts.scan(self.files)
        photos = (Photo(name, self.files[name]) for name in self.texts.images)
        self._photos = {photo.key: self._photos.get(photo.key, photo) for photo in photos}
        return {
            photo.name: (photo.stamp, text, self.files.get(self._box_file(photo)))
            for photo in self._photos.values()
            if (text := self.texts.get(photo.name))
        }

    def _next_job(self, progress: Progress) -> Callable[[], None] | None:
        unread = [
            x for x in self._photos.values() if x.read_by != self.model_edition and x.name not in self.texts
        ]
        if not (self.model and unread):
            return None
        progress("Reading", 1 - len(unread) / len(self._photos))
        photo = min(unread, key=lambda photo: (photo is not self._wanted, photo.read_by))
        return partial(self._read, self.model, self.model_edition, photo)

    def _read(self, model: Model, edition: int, photo: Photo) -> None:
        result = next(model.read_many([self.folder.root / photo.name], jobs=1))
        with self.lock:
            photo.result, photo.read_by = result if self.model else None, edition
            if result.error and photo.key in self._photos:
                self.report(photo.name, result.error)


def _example_name(photo: Photo) -> str:
    return unicodedata.normalize("NFC", photo.name)


def _place(result: Result | None) -> Points | None:
    """Return the corners of a value that was read: its line's own, or those of the box around several."""
    if not (result and (lines := result.lines)):
        return None
    return lines[0].outline if len(lines) == 1 and len(lines[0].outline) == 4 else corners(box_around(lines))
