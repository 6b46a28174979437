"""Models in files, and the care taken not to lose what a file holds."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from glyphlearn.datasets.examples import Examples
from glyphlearn.datasets.listing import FilePath
from glyphlearn.errors import ModelError, naming
from glyphlearn.glyphs.recogniser import VERSION, GlyphRecogniser
from glyphlearn.images.image_batch import MAX_SIDE
from glyphlearn.registry import METHODS
from glyphlearn.results import UNKNOWN
from glyphlearn.storage import container
from glyphlearn.stored import Stored, nested

if TYPE_CHECKING:
    from glyphlearn.lines.recogniser import LineRecogniser


@dataclass(frozen=True)
class Options:
    """What the user chose, and so what reteaching keeps."""

    method: str = "auto"
    seed: int = 0
    layout: str = "glyph"  # or "line"


def _versions(options: Options) -> list[int]:
    if options.layout == "line":
        from glyphlearn.lines.engine import LineEngine

        return [VERSION, LineEngine.version]
    return [VERSION, METHODS[options.method].version]


def reader_type(options: Options) -> "type[GlyphRecogniser] | type[LineRecogniser]":
    if options.layout == "line":
        from glyphlearn.lines.recogniser import LineRecogniser  # glyph models need not wait for OpenCV

        return LineRecogniser
    return GlyphRecogniser


@contextmanager
def _naming(path: FilePath) -> Iterator[None]:
    with naming(os.fspath(path), ModelError):
        try:
            yield
        except ModelError as error:
            raise ModelError(f"{error}", os.fspath(path)) from error


class ModelFile:
    """An opened model file. Reading needs only its `reader`, so its `examples` stay packed till wanted."""

    def __init__(self, path: FilePath) -> None:
        self.path = path
        with _naming(path):
            archive = container.Archive(Path(path))
            match archive.manifest:
                case {
                    "layout": "glyph" | "line" as layout,
                    "options": {"method": str(method), "seed": int(seed)},
                    "names": list(names),
                    "labels": list(labels),
                } if (
                    len(names) == len(labels)
                    and seed >= 0
                    and all(isinstance(t, str) for t in names + labels)
                ):
                    self.options, self.names, self.labels = Options(method, seed, layout), names, labels
                case _:
                    raise ModelError("the model is damaged (its manifest is malformed)")
            if not set(labels) - {UNKNOWN} or not all(label.strip() for label in labels):
                raise ModelError("the model is damaged (it has no labels)")
            if method not in METHODS:
                raise ModelError(
                    f"the model uses the method {method!r}, from a newer glyphlearn; upgrade to open it"
                )
        self.stale = archive.manifest.get("fitted by") != _versions(self.options)
        self._stored = Stored(archive)

    def examples(self) -> Examples:
        with _naming(self.path):
            side = MAX_SIDE if self.options.layout == "glyph" else 2**15
            return Examples.from_arrays(self.names, self.labels, self._stored.under("examples"), side)

    def reader(self) -> "GlyphRecogniser | LineRecogniser":
        with _naming(self.path):
            return reader_type(self.options).from_arrays(
                self._stored.under("fitted"), self.names, self.labels, self.options.method
            )


def check_target(path: FilePath) -> bool:
    """Raise if `path` is something other than a model or an empty file. Returns whether it is a model."""
    with _naming(path):
        target = Path(path)
        if container.is_model(target):
            return True
        if target.is_dir():
            raise ModelError("this is a folder; name a file for the model")
        if target.exists() and (target.stat().st_size or not target.is_file()):
            raise ModelError("this file is not a glyphlearn model, so it is left alone; choose another name")
        return False


def check_nothing_lost(path: FilePath, examples: Examples, forgotten: frozenset[bytes] = frozenset()) -> None:
    """Raise if a model at `path` holds an example that is neither among these nor was forgotten."""
    if not check_target(path):
        return
    try:
        stored = ModelFile(path).examples()
    except ModelError as error:
        raise ModelError(f"{error}. To replace it all the same, use --force (force=True)") from error
    kept = forgotten.union(examples.fingerprints())
    if lost := [
        name for name, mark in zip(stored.names, stored.fingerprints(), strict=True) if mark not in kept
    ]:
        raise ModelError(
            f"{os.fspath(path)}: {len(lost)} of its examples would be lost, such as {lost[0]}. "
            "Add to the model with --update (Model.update), or replace it with --force (force=True)"
        )


def write(
    path: FilePath, examples: Examples, options: Options, reader: "GlyphRecogniser | LineRecogniser"
) -> None:
    manifest = {
        "layout": options.layout,
        "options": {"method": options.method, "seed": options.seed},
        "fitted by": _versions(options),
        "names": examples.names,
        "labels": examples.labels,
    }
    check_target(path)
    with _naming(path):
        arrays = nested("examples", examples.to_arrays()) | nested("fitted", reader.to_arrays())
        container.write(Path(path), manifest, arrays)
