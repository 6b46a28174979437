"""Labelled images that have not been opened yet, however they were given."""

import logging
import os
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from glyphlearn.datasets.sources import Entry, list_source
from glyphlearn.errors import GlyphlearnError, SourceError
from glyphlearn.results import REFUSED
from glyphlearn.segmentation.marks import Mark
from glyphlearn.text import composed, plain_pages

FilePath = str | os.PathLike[str]

LAYOUTS = "glyph", "line", "page", "photo"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listing:
    """Each example's name, label and image. `outlines` has, by index, those that are a line on a page.

    `assumed` is whether neither the caller nor the sources told the layout.
    """

    names: list[str]
    labels: list[str]
    images: Any  # a list of anything that `load_pages` takes, or an array of images
    layout: str
    outlines: dict[int, Mark]
    assumed: bool = False

    @classmethod
    def of(
        cls,
        source: Any,
        labels: Iterable[object] | None = None,
        layout: str | None = None,
        usual: str = "glyph",
    ) -> Self:
        """List a source, several sources, or images and their labels. A listing is taken as it is.

        The layout is the one given, or else the one that the sources show, or else the `usual` one.
        """
        check_layout(layout)
        if isinstance(source, cls):
            return source
        if labels is None:
            sources = (
                [] if source is None else [source] if isinstance(source, str | os.PathLike) else list(source)
            )
            if not all(isinstance(path, str | os.PathLike) for path in sources):
                raise SourceError("images need labels: give both, or the path of a source")
            return cls.of_entries([entry for path in sources for entry in list_source(path)], layout, usual)
        if isinstance(source, str | os.PathLike):
            raise SourceError("with labels, give a list of images, one for each", source)
        images = source if isinstance(source, np.ndarray) else list(source)
        texts = list(map(as_label if (layout or usual) == "glyph" else as_text, labels))
        if len(images) != len(texts):
            raise SourceError(f"there are {len(images)} images but {len(texts)} labels")
        names = [_short_name(image, number) for number, image in enumerate(images)]
        if (layout or usual) == "glyph":
            names = [f"{label}/{name}" for label, name in zip(texts, names, strict=True)]
        return cls(names, texts, images, layout or usual, {}, layout is None)._without_refusals()

    @classmethod
    def of_entries(cls, entries: list[Entry], layout: str | None, usual: str = "glyph") -> Self:
        shown = {"line" if entry.layout == "page" else entry.layout for entry in entries if entry.layout}
        if not shown and any("\n" in entry.label.strip() for entry in entries):
            shown = {"line"}
        if layout is None and len(shown) > 1:
            raise SourceError("some sources hold glyphs and others lines; say which to teach with --layout")
        assumed = layout is None and not all(entry.layout for entry in entries)
        layout = layout or ("line" if "line" in shown and usual != "photo" else usual)
        return cls(
            [entry.name for entry in entries],
            [(as_label if layout == "glyph" else as_text)(entry.label) for entry in entries],
            [entry.image for entry in entries],
            layout,
            {number: entry.outline for number, entry in enumerate(entries) if entry.outline},
            assumed,
        )._without_refusals()

    def only(self, kept: Sequence[bool]) -> Self:
        numbers = np.flatnonzero(kept).tolist()
        return replace(
            self,
            names=[self.names[n] for n in numbers],
            labels=[self.labels[n] for n in numbers],
            images=self.images[numbers]
            if isinstance(self.images, np.ndarray)
            else [self.images[n] for n in numbers],
            outlines={new: self.outlines[old] for new, old in enumerate(numbers) if old in self.outlines},
        )

    def _without_refusals(self) -> Self:
        """Leave out each label with U+FFFD, which is a reading of ours that has not been corrected."""
        refused = [name for name, label in zip(self.names, self.labels, strict=True) if REFUSED in label]
        if not refused:
            return self
        more = f" and {len(refused) - 1:,} more" if refused[1:] else ""
        logger.warning("%s%s: left out, as the text has U+FFFD for a refusal; correct it", refused[0], more)
        return self.only([REFUSED not in label for label in self.labels])


def check_layout(layout: str | None) -> None:
    if layout not in (None, *LAYOUTS):
        raise GlyphlearnError(f"the layout must be glyph, line, page or photo, not {layout!r}")


def as_label(label: object) -> str:
    text = composed(str(label)).strip()
    if label is None or label != label or len(text.splitlines()) != 1:  # NaN is how tables mark a gap
        raise SourceError(f"a label must be one line of text, not {label!r}")
    return text


def as_text(label: object) -> str:
    """Collapse a transcription's white space and drop its blank lines. A form feed separates pages."""
    if label is None or label != label or not (text := plain_pages(str(label))):
        raise SourceError(f"a transcription must be some text, not {label!r}")
    return text


def _short_name(image: object, number: int) -> str:
    if isinstance(image, str | os.PathLike):
        return unicodedata.normalize("NFC", os.path.split(image)[1])
    return f"#{number}"
