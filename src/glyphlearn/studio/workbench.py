"""A folder's collection, with its tools and the threads that keep up with it."""

import threading

from glyphlearn.studio.boxes import Boxes
from glyphlearn.studio.collection import ROWS, Collection, Json
from glyphlearn.studio.folder import Folder
from glyphlearn.studio.glyphs import Glyphs
from glyphlearn.studio.kinds import Kind
from glyphlearn.studio.learner import Learner
from glyphlearn.studio.page_edits import PageEdits
from glyphlearn.studio.pages import Pages
from glyphlearn.studio.photos import Photos
from glyphlearn.studio.regions import Regions
from glyphlearn.studio.worker import Worker

COLLECTIONS: dict[str, type[Collection]] = {"glyph": Glyphs, "line": Pages, "photo": Photos}


class Workbench:
    """All that depends on the folder's kind. `parts` have the views and actions that the page can call."""

    def __init__(self, folder: Folder, lock: threading.RLock, kind: Kind) -> None:
        self.kind = kind
        self.collection = collection = COLLECTIONS[kind](folder, lock)
        self.regions = Regions(collection)
        self.parts: list[object] = [collection, self.regions]
        if isinstance(collection, Glyphs):
            self.parts.append(Boxes(collection))
        elif isinstance(collection, Pages):
            self.parts.append(PageEdits(collection))
        self.reader: Worker = Worker(lambda: collection.catch_up(self.reader.progress), "Looking")
        self.learner = Learner(collection, self.reader.wake)
        self.scores: dict[int, float] = {}  # the expected error at each number of examples
        self._counted: tuple[int, Json] = -1, {}

    def refresh(self) -> None:
        """Look at the folder again. Whatever failed in the background gets another try."""
        self.collection.scan()
        if self.learner.worker.failure:
            self.learner.worker.wake()
        self.reader.wake()

    def overview(self) -> Json:
        collection, learner, teacher = self.collection, self.learner, self.learner.worker
        work = teacher.stage or self.reader.stage  # in this order, as the teacher wakes the reader
        if self._counted[0] != collection.version:
            self._counted = collection.version, self._count()
        problems = [*filter(None, [self.reader.failure]), *collection.troubles()]
        if learner.set_aside:
            problems.insert(
                0, f"The earlier model held more than this folder. It is kept as {learner.set_aside}."
            )
        return self._counted[1] | {
            "kind": collection.kind,
            "work": work,
            "model": collection.model is not None,
            "failure": None if teacher.stage else teacher.failure,
            "problems": problems[:ROWS],
        }

    def _count(self) -> Json:
        """The score is the larger of two estimates of the error, as each alone can be too hopeful.

        Near copies flatter the left-out error, and confidences miss untaught characters.
        """
        collection, tally = self.collection, self.collection.tally()
        if collection.model_edition == collection.edition:
            self.scores = {count: score for count, score in self.scores.items() if count < tally.taught}
            errors = [error for error in (tally.doubt, self.learner.left_out) if error is not None]
            if errors and collection.model and len(collection.model.labels) > 1:  # One has nothing to go by.
                self.scores[tally.taught] = max(errors)
        more = {"scores": list(self.scores.items()), "leftOut": self.learner.left_out}
        return tally._asdict() | collection.extras() | more

    def stop(self) -> None:
        self.learner.worker.stop()
        self.reader.stop()

    def close(self) -> None:
        """Wait for the threads. They take the lock, so do not hold it."""
        self.stop()
        self.learner.worker.join()
        self.reader.join()
        self.collection.close()
