"""Models in files."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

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


class FileState(NamedTuple):
    """A value that is equal only for the same file, unchanged. The `stamp` is None if there is no file."""

    path: Path
    stamp: tuple[int, int] | None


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
                    len(names) == len(labels)
                    and seed >= 0
                    and all(isinstance(t, str) for t in names + labels)
                ):
                    self.options = Options(method, seed, layout, pretrained)
                    self.names, self.labels = names, labels
                case _:
                    raise ModelError("the model is damaged (its manifest is malformed)")
            if not set(labels) - {UNKNOWN} or not all(label.strip() for label in labels):
                raise ModelError("the model is damaged (it has no labels)")
            if layout not in RECOGNISERS or method not in METHODS:
                new = f"method {method!r}" if layout in RECOGNISERS else f"layout {layout!r}"
                raise ModelError(f"the model uses the {new}, from a newer glyphlearn; upgrade to open it")
            if layout == "regions":
                from glyphlearn.segmentation.form import Form  # Glyph models need not wait for OpenCV.

                self.options = replace(self.options, form=Form.from_arrays(Stored(archive).under("regions")))
        self.stale = archive.manifest.get("fitted by") != RECOGNISERS[layout].versions(self.options)
        self.used_pretrained = archive.manifest.get("pretrained") is True  # Version 0.1.0 has no such key.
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
    with naming(path, ModelError):
        target = Path(os.path.realpath(path))
        return FileState(target, stamp(target) if target.exists() else None)


def write(
    path: FilePath, examples: Examples, options: Options, recogniser: Recogniser, checked: FileState | None
) -> None:
    """Write a model. Given the state in which the file was `checked`, raise if it has changed since."""

    def check_unchanged() -> None:
        if checked and file_state(path) != checked:
            raise ModelError("another program saved it at the same time. Load it again and repeat the update")

    manifest = {
        "layout": options.layout,
        "options": {"method": options.method, "seed": options.seed},
        "pretrained": recogniser.uses_pretrained,
        "fitted by": recogniser.versions(options),
        "names": examples.names,
        "labels": examples.labels,
    }
    check_target(path)
    with naming(path, ModelError):
        arrays = nested("examples", examples.to_arrays()) | nested("fitted", recogniser.to_arrays())
        arrays |= nested("regions", options.form.to_arrays() if options.form else {})
        container.write(Path(path), manifest, arrays, check_unchanged)
