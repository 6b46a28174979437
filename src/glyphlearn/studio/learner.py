"""Keep a collection's model, and the file that holds it, up with its examples."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from glyphlearn import GlyphlearnError, ImageError, Model, ModelError, load, teach
from glyphlearn.datasets.listing import Listing
from glyphlearn.datasets.sources import STUDIO, list_source
from glyphlearn.pretrained.source import OFF, PretrainedUnavailable, locate
from glyphlearn.studio.collection import Collection
from glyphlearn.studio.worker import Worker

MODEL, EARLIER = "model.glyph", "earlier-model.glyph"
BASIS = f"{STUDIO}/model-basis"  # tells the next run that the model need not be taught again

logger = logging.getLogger("glyphlearn")


class Learner:
    """Reteaches in the background, and calls `taught` when there is a new model.

    The model file is only ever replaced by a whole new one. If it holds examples that the folder lacks,
    and was not written here, it is kept under the name `set_aside`.
    """

    def __init__(self, collection: Collection, taught: Callable[[], None]) -> None:
        self.collection, self.folder = collection, collection.folder
        self.set_aside: str | None = None
        self.left_out: float | None = None  # the error on taught examples that were left out
        self._taught = taught
        self._unsaved: dict[str, object] | None = None  # the examples of a model that has yet to be saved
        self._written: str | None = None  # the stamp of the file that was last written here
        self._found = self._load()
        collection.use(self._found, 0)
        self.worker = Worker(self._catch_up, "Teaching", collection.quiet)
        collection.changed = self.worker.wake

    def _load(self) -> Model | None:
        """A model from another version is retaught now, and not during a request."""
        try:
            model = load(self.folder.path(MODEL))
            return model.upgrade() if model.layout == self.collection.kind else None
        except GlyphlearnError:  # The folder's own examples give a new one.
            return None

    def _catch_up(self) -> None:
        collection = self.collection
        with collection.lock:
            edition, stale = collection.edition, collection.edition != collection.model_edition
            examples = collection.examples
        if stale:
            try:
                is_saved = self._is_saved(examples)
                model = self._found if is_saved else self._teach(set(examples), edition) if examples else None
            except GlyphlearnError as error:
                if edition == collection.edition:
                    raise GlyphlearnError(f"Teaching failed: {self.folder.relative(error)}") from error
                return  # The files moved meanwhile, and that has woken the worker again.
            self._unsaved = examples if model and not is_saved else None
            self.left_out = model.summary.error if model else None
            collection.use(model, edition)
            self._taught()
        if self._unsaved and collection.model:
            self.worker.progress("Saving the model", 1)
            self._save(collection.model)
            self._note_saved(self._unsaved)
            self._unsaved = None

    def _is_saved(self, examples: dict[str, object]) -> bool:
        """Whether the model that was found at the start is the one that an earlier run taught from these."""
        if (
            self.collection.model_edition
            or not self._found
            or self.folder.text(BASIS) != self._basis(examples)
        ):
            return False
        self._written = self.folder.stamp(MODEL)
        return True

    def _note_saved(self, examples: dict[str, object]) -> None:
        """Only teaching finds the examples that cannot be read, so with any, the next run teaches again."""
        if not self.collection.problems:
            with suppress(OSError):
                self.folder.path(BASIS).write_text(self._basis(examples), "utf-8")

    def _basis(self, examples: dict[str, object]) -> str:
        """Return a hash of the model file's stamp and of all that teaching depends on."""
        network = None
        with suppress(PretrainedUnavailable):
            network = locate(self._pretrained)
        parts = self.folder.stamp(MODEL), self.collection.kind, examples, network, version("glyphlearn")
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def _teach(self, names: set[str], edition: int) -> Model:
        """Teach what `glyphlearn teach FOLDER` would, but for files that are reached through links."""

        def skip(error: ImageError) -> None:
            if edition != self.collection.edition:
                raise error
            self.collection.report(self._name(error.path), error)

        with _without_warnings():
            entries = [entry for entry in list_source(self.folder.root) if self._name(entry.image) in names]
        if not entries:
            raise GlyphlearnError("the folder has both transcriptions and class folders; keep one kind")
        earlier = self.collection.model or self._found
        return teach(
            Listing.of_entries(entries, self.collection.kind),
            layout=self.collection.kind,
            method=earlier.method if earlier else "auto",
            seed=earlier.seed if earlier else 0,
            pretrained=self._pretrained,
            on_error=skip,
            progress=self.worker.progress,
        )

    @cached_property
    def _pretrained(self) -> str | None:
        """A hub that cannot be reached is asked once, or every label would wait for it."""
        try:
            locate(progress=self.worker.progress)
        except PretrainedUnavailable as error:
            if error.reason == "unreachable":
                logger.warning("Teaching without PP-OCRv6 until the studio is started again: %s", error)
                return OFF
        return None

    def _name(self, image: object) -> str:
        path = os.fspath(image) if isinstance(image, str | os.PathLike) else ""
        return self.folder.relative(path).replace(os.sep, "/")

    def _save(self, model: Model) -> None:
        path = self.folder.path(MODEL)
        try:
            if self.folder.stamp(MODEL) in (None, self._written):
                model.save(path, force=True)
            else:
                self._save_over_another(model, path)
        except ModelError as error:
            raise GlyphlearnError(f"The model could not be saved: {error.cause}") from error
        self._written = self.folder.stamp(MODEL)

    def _save_over_another(self, model: Model, path: Path) -> None:
        """The draft is written first, as only then is a refusal surely about the examples."""
        model.save(draft := self.folder.path(self.folder.spare(MODEL)))
        try:
            model.save(path)
        except ModelError:
            (aside,) = self.folder.free("", [EARLIER])
            path.rename(self.folder.path(aside))
            draft.rename(path)
            self.set_aside = aside
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _without_warnings() -> Iterator[None]:
    """The scanner warns of each image that has no label, and in the studio most have none yet."""
    scanner = logging.getLogger("glyphlearn.datasets")
    scanner.setLevel(logging.ERROR)
    try:
        yield
    finally:
        scanner.setLevel(logging.NOTSET)
