"""Models in files, and the care taken not to lose what a file holds."""

from pathlib import Path

from glyphlearn.datasets.examples import Examples
from glyphlearn.datasets.listing import FilePath
from glyphlearn.errors import ModelError, naming
from glyphlearn.files import stamp
from glyphlearn.images.image_batch import MAX_SIDE
from glyphlearn.registry import METHODS, RECOGNISERS, Options, Recogniser
from glyphlearn.results import UNKNOWN
from glyphlearn.storage import container
from glyphlearn.stored import Stored, nested

MAX_LINE_SIDE = 2**15  # of a stored example that is not a glyph

FileState = tuple[Path, tuple[int, int] | None]


class ModelFile:
    """An opened model file. Reading needs only its `recogniser`, so `examples` stay packed till wanted."""

    def __init__(self, path: FilePath, pretrained: str | None = None) -> None:
        self.path = path
        with naming(path, ModelError):
            archive = container.Archive(Path(path))
            match archive.manifest:
                case {
                    "layout": str(layout),
                    "options": {"method": str(method), "seed": int(seed)},
                    "names": list(names),
                    "labels": list(labels),
                } if (
                    layout in RECOGNISERS
                    and len(names) == len(labels)
                    and seed >= 0
                    and all(isinstance(t, str) for t in names + labels)
                ):
                    self.options, self.names, self.labels = (
                        Options(method, seed, layout, pretrained),
                        names,
                        labels,
                    )
                case _:
                    raise ModelError("the model is damaged (its manifest is malformed)")
            if not set(labels) - {UNKNOWN} or not all(label.strip() for label in labels):
                raise ModelError("the model is damaged (it has no labels)")
            if method not in METHODS:
                raise ModelError(
                    f"the model uses the method {method!r}, from a newer glyphlearn; upgrade to open it"
                )
        self.stale = archive.manifest.get("fitted by") != RECOGNISERS[layout].versions(self.options)
        self._stored = Stored(archive)

    def examples(self) -> Examples:
        with naming(self.path, ModelError):
            side = MAX_SIDE if self.options.layout == "glyph" else MAX_LINE_SIDE
            return Examples.from_arrays(self.names, self.labels, self._stored.under("examples"), side)

    def recogniser(self) -> Recogniser:
        with naming(self.path, ModelError):
            return RECOGNISERS[self.options.layout].from_arrays(
                self._stored.under("fitted"), self.names, self.labels, self.options
            )


def check_target(path: FilePath) -> bool:
    """Raise if `path` is something other than a model or an empty file. Return whether it is a model."""
    with naming(path, ModelError):
        target = Path(path)
        if container.is_model(target):
            return True
        if target.is_dir():
            raise ModelError("this is a folder; name a file for the model")
        if target.exists() and (target.stat().st_size or not target.is_file()):
            raise ModelError("this file is not a glyphlearn model, so it is left alone; choose another name")
        return False


def file_state(path: FilePath) -> FileState:
    """Return a value that is equal only for the same file, unchanged."""
    with naming(path, ModelError):
        target = Path(path).absolute()
        return target, stamp(target) if target.exists() else None


def check_nothing_lost(path: FilePath, examples: Examples, forgotten: frozenset[bytes] = frozenset()) -> None:
    """Raise if a model at `path` holds an example that is neither among these nor was forgotten."""
    if not check_target(path):
        return
    try:
        stored = ModelFile(path).examples()
    except ModelError as error:
        raise ModelError(
            f"{error.cause}. To replace it all the same, use --force (force=True)", path
        ) from error
    kept = forgotten.union(examples.fingerprints())
    if lost := [
        name for name, mark in zip(stored.names, stored.fingerprints(), strict=True) if mark not in kept
    ]:
        raise ModelError(
            f"{len(lost)} of its examples would be lost, such as {lost[0]}. "
            "Add to the model with --update (Model.update), or replace it with --force (force=True)",
            path,
        )


def write(path: FilePath, examples: Examples, options: Options, recogniser: Recogniser) -> None:
    manifest = {
        "layout": options.layout,
        "options": {"method": options.method, "seed": options.seed},
        "fitted by": recogniser.versions(options),
        "names": examples.names,
        "labels": examples.labels,
    }
    check_target(path)
    with naming(path, ModelError):
        arrays = nested("examples", examples.to_arrays()) | nested("fitted", recogniser.to_arrays())
        container.write(Path(path), manifest, arrays)
