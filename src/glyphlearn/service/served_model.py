"""The model that a server reads with: warmed before it is used, and replaced when its file is."""

import logging
import os
import threading
from datetime import UTC, datetime
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from glyphlearn.datasets.listing import FilePath
from glyphlearn.errors import GlyphlearnError
from glyphlearn.model import Model, ReadingOptions, load
from glyphlearn.reading.batch import Reader
from glyphlearn.service.memory import release_freed_memory

WARMING_TEXTS = "8", "0123.45", "The quick brown fox\njumps over the dog\n0123 456 789"  # glyph, line, page

logger = logging.getLogger("glyphlearn")


class Loaded(NamedTuple):
    """A model, its `reader` for the server's own options, and when they were ready."""

    model: Model
    reader: Reader
    time: datetime


class ServedModel:
    """Keeps the last model that `path` held whole. `problem` says why the present file is not in use."""

    def __init__(self, path: FilePath, pretrained: FilePath | None, options: ReadingOptions) -> None:
        self._path, self._pretrained, self._options = path, pretrained, options
        self._reloading, self._version = threading.Lock(), _version(path)
        self._loaded = self._load()
        self.problem: str | None = None
        release_freed_memory()

    def reader(self, options: ReadingOptions, regions: bool) -> Reader:
        """Return the reader for a request, whose options replace the server's."""
        if regions and not self._options.get("regions"):
            raise GlyphlearnError("the server has no regions file; a model that keeps regions needs none")
        loaded = self.current()
        return loaded.model.reader(**self._options | options) if options else loaded.reader

    def current(self) -> Loaded:
        """The caller that first notices a new file loads it. Meanwhile the others get the old model."""
        if self._reloading.acquire(blocking=False):
            try:
                if (version := _version(self._path)) != self._version:
                    self._version = version
                    self._reload()
                    release_freed_memory()
            finally:
                self._reloading.release()
        return self._loaded

    def _reload(self) -> None:
        try:
            self._loaded, self.problem = self._load(), None
            logger.info("Now reading with the new %s", self._path)
        except GlyphlearnError as error:
            self.problem = error.cause
            logger.warning("%s; the model from before stays in use", error)

    def _load(self) -> Loaded:
        """Load the model and read with it, which loads its kernels and reteaches one of another version."""
        model = load(self._path, pretrained=self._pretrained)
        reader = model.reader(**self._options)
        list(reader.results(map(_drawn, WARMING_TEXTS), jobs=1))
        return Loaded(model, reader, datetime.now(UTC))


def _version(path: FilePath) -> tuple[int, ...] | None:
    """Return a value that changes when the file is written, replaced or made readable."""
    try:
        status = os.stat(path)  # noqa: PTH116 (this runs for each request, and making a Path takes longer)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _drawn(text: str) -> Image.Image:
    font, margin = ImageFont.load_default(32), 12
    *_, right, bottom = ImageDraw.Draw(Image.new("L", (1, 1))).textbbox((margin, margin), text, font)
    image = Image.new("L", (int(right) + margin, int(bottom) + margin), "white")
    ImageDraw.Draw(image).text((margin, margin), text, "black", font)
    return image
