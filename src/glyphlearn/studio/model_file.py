"""The folder's model file, which follows the examples."""

from glyphlearn import Model, ModelError, load
from glyphlearn.studio.folder import Folder

MODEL = "model.glyph"


class KeptModel:
    """Replaces what it wrote itself. Any other file that holds more than the new model is set aside."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._written: int | None = None

    def load(self, layout: str) -> Model | None:
        try:
            model = load(self.folder.path(MODEL))
        except ModelError:
            return None
        # Asking for the labels reteaches a model from another version now, and not during a request.
        return model if model.layout == layout and model.labels else None

    def save(self, model: Model) -> str | None:
        """Save the model, and return the name under which the earlier file was set aside, if it was."""
        path, aside = self.folder.path(MODEL), None
        try:
            model.save(path, force=self._is_ours())
        except ModelError:
            if self._is_ours() or not path.is_file():
                raise
            (aside,) = self.folder.free("", ["earlier-model.glyph"])
            path.rename(self.folder.path(aside))
            model.save(path)
        self._written = path.stat().st_mtime_ns
        return aside

    def discard(self) -> None:
        if self._is_ours():
            self.folder.path(MODEL).unlink()

    def _is_ours(self) -> bool:
        path = self.folder.path(MODEL)
        return path.is_file() and path.stat().st_mtime_ns == self._written
