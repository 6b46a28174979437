"""A folder at work, and the one way to change it."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from glyphlearn import GlyphlearnError
from glyphlearn.studio import kinds
from glyphlearn.studio.collection import Json, action
from glyphlearn.studio.drops import adding
from glyphlearn.studio.folder import Folder
from glyphlearn.studio.history import Change, History
from glyphlearn.studio.kinds import KIND_NAMES, Kind
from glyphlearn.studio.uploads import Upload
from glyphlearn.studio.workbench import Workbench

ANSWERS_KEPT = 100  # for changes that are sent again, as their first answer was lost


class Workspace:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.folder, self.lock = Folder(path), threading.RLock()
        self.history = History(self.folder)
        self._answers: OrderedDict[str, Json] = OrderedDict()
        self._stopped: list[Workbench] = []
        self._run = os.urandom(4).hex()  # tells the page that versions start again
        self._start(kinds.kind_of_folder(self.folder))

    def close(self) -> None:
        for bench in *self._stopped, self.bench:
            bench.close()

    def overview(self) -> Json:
        with self.lock:
            done, undone = self.history.done, self.history.undone
            return self.bench.overview() | {
                "folder": str(self.folder.root),
                "version": f"{self._run}-{len(self._stopped)}-{self.bench.collection.version}",
                "step": done.number,
                "undo": done.top and done.top.what,
                "redo": undone.top and undone.top.what,
            }

    def refresh(self, in_use: Kind | None = None) -> None:
        """Catch up with a change, made here or by hand."""
        with self.lock:
            if (kind := kinds.kind_of_folder(self.folder, in_use)) != self.bench.kind:
                self.bench.stop()
                self._stopped.append(self.bench)
                self._start(kind)
            else:
                self.bench.refresh()

    def view(self, name: str, fields: Json) -> object:
        with self.lock:
            return self._offered(name, "view")(**fields)

    def change(self, name: str, fields: Json, id: str | None = None, where: Any = None) -> Json:
        """Carry out an action, or undo or redo one. Return what was done, and whether anything `changed`.

        A change with an `id` is made once, however often it is sent.
        """
        with self.lock:
            last = self.history.done.top
            if id and id in self._answers:
                return self._answers[id]
            if id and last and last.id == id:  # The server has been restarted since.
                return {"what": last.what, "changed": True}
            if name in ("undo", "redo"):
                answer = self._step(name, **fields)
            else:
                change = self._offered(name, "action")(**fields)._replace(id=id, where=where)
                if change.moves:
                    self.history.make(change)
                answer = {"what": change.what, "changed": bool(change.moves), "warns": change.warns}
            if id:
                self._answers[id] = answer
            while len(self._answers) > ANSWERS_KEPT:
                self._answers.popitem(last=False)
            self.refresh(None if name in ("undo", "redo") else self.bench.kind)
            return answer

    def _step(self, name: str, step: int | None = None, force: bool = False) -> Json:
        """`step` is the last change that the page knows of, so it never undoes one that it has not seen."""
        if step not in (None, self.history.done.number):
            raise GlyphlearnError(f"The folder has changed meanwhile. Look at it, and then {name} again")
        change = self.history.undo(force) if name == "undo" else self.history.redo()
        return {"what": change.what, "changed": True, "where": change.where}

    def _offered(self, name: str, role: str) -> Callable[..., Any]:
        for part in self, *self.bench.parts:
            if getattr(method := getattr(part, name, None), "role", None) == role:
                return method  # type: ignore[return-value]
        raise GlyphlearnError(f"This folder is for {KIND_NAMES[self.bench.kind]} now")

    @action
    def choose_kind(self, kind: Kind) -> Change:
        """No image or text is touched."""
        return Change(f"use this folder for {KIND_NAMES[kind]}", self.folder.writing(kinds.CHOSEN, kind))

    @action
    def add(self, uploads: list[Upload]) -> Change:
        return adding(self.bench.collection, uploads)

    def _start(self, kind: Kind) -> None:
        self.bench = Workbench(self.folder, self.lock, kind)
        self.bench.refresh()
