"""The taught examples: the part of a model that outlasts any engine."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn.compute.threads import in_order
from glyphlearn.errors import ImageError, SourceError
from glyphlearn.formats.sources import Entry, list_font, list_source
from glyphlearn.images.pictures import MAX_SIDE, Pictures
from glyphlearn.methods.protocol import Progress, Stored
from glyphlearn.model.inputs import batches

MAX_EXAMPLES = 1_000_000
MAX_LABELS = 10_000
MAX_PIXEL_BYTES = 4 * 2**30

FilePath = str | os.PathLike[str]
OnError = Callable[[ImageError], object]


@dataclass(frozen=True)
class Listing:
    """Labelled images that have not been opened yet."""

    names: list[str]
    labels: list[str]
    images: Any  # a list of anything that `load_pages` takes, or an array of images

    @classmethod
    def of(
        cls,
        source: Any,
        labels: Iterable[object] | None = None,
        font: FilePath | None = None,
        chars: str = "",
    ) -> Self:
        """From a source or a list of them, or from images and their labels; and from a font."""
        if bool(font) != bool(chars):
            raise SourceError("a font and the characters to take from it go together")
        entries = list_font(font, chars) if font else []
        if labels is None:
            sources = (
                [] if source is None else [source] if isinstance(source, str | os.PathLike) else list(source)
            )
            if not all(isinstance(path, str | os.PathLike) for path in sources):
                raise SourceError("images need labels: give both, or the path of a source")
            entries = [entry for path in sources for entry in list_source(path)] + entries
        else:
            if isinstance(source, str | os.PathLike):
                raise SourceError(f"{source}: with labels, give a list of images, one for each")
            images, texts = (
                source if isinstance(source, np.ndarray) else list(source),
                list(map(as_label, labels)),
            )
            if len(images) != len(texts):
                raise SourceError(f"there are {len(images)} images but {len(texts)} labels")
            names = [
                f"{label}/{_short_name(image, n)}"
                for n, (image, label) in enumerate(zip(images, texts, strict=True))
            ]
            if not entries:
                return cls(names, texts, images)
            entries = [*map(Entry, names, texts, images), *entries]
        return cls([e.name for e in entries], [e.label for e in entries], [e.image for e in entries])


def as_label(label: object) -> str:
    text = unicodedata.normalize("NFC", str(label)).strip()
    if label is None or label != label or len(text.splitlines()) != 1:  # NaN is how tables mark a gap
        raise SourceError(f"a label must be one line of text, not {label!r}")
    return text


def _short_name(image: object, number: int) -> str:
    if isinstance(image, str | os.PathLike):
        return unicodedata.normalize("NFC", os.path.split(image)[1])
    return f"#{number}"


@dataclass(frozen=True)
class Examples:
    """Pictures, each with a label and a name of its own."""

    names: list[str]
    labels: list[str]
    pictures: Pictures

    @classmethod
    def opened(cls, listing: Listing, on_error: OnError | None, progress: Progress) -> Self:
        """An image that cannot be read is passed to `on_error` or, without that, raises."""
        _check_counts(listing.labels)
        names, labels, parts, size = [], [], [], 0
        for origins, pictures in in_order(lambda job: job(), batches(listing.images)):
            for number, _, page, error in origins:
                if error is None:
                    names.append(f"{listing.names[number]}#{page}" if page else listing.names[number])
                    labels.append(listing.labels[number])
                elif on_error:
                    on_error(ImageError(error))
                else:
                    raise ImageError(error)
            parts.append(pictures)
            size += pictures.layout[:, 1:].prod(axis=1).sum()
            if size > MAX_PIXEL_BYTES:
                raise SourceError(f"the examples are over the limit of {MAX_PIXEL_BYTES >> 30} GB of pixels")
            progress("Opening images", (origins[-1].number + 1) / len(listing.labels))
        return cls(_distinct(names), labels, Pictures.joined(parts))

    def __len__(self) -> int:
        return len(self.names)

    def fingerprints(self) -> list[bytes]:
        """What makes two examples the same one: their pixels, whatever their names and labels."""
        pictures = (self.pictures.picture(index).pixels for index in range(len(self)))
        return [hashlib.sha256(f"{pixels.shape}".encode() + pixels.tobytes()).digest() for pixels in pictures]

    def only(self, kept: Sequence[bool] | NDArray) -> "Examples":
        names, labels = list(compress(self.names, kept)), list(compress(self.labels, kept))
        return Examples(names, labels, self.pictures[np.flatnonzero(kept)])

    def named(self, names: Iterable[str]) -> NDArray[np.bool_]:
        """Which examples have one of these as their label or, failing that, as their name."""
        found = np.zeros(len(self), bool)
        for name in (unicodedata.normalize("NFC", name) for name in names):
            if name in self.labels:
                found |= [label == name for label in self.labels]
            elif name in self.names:
                found[self.names.index(name)] = True
            else:
                raise SourceError(f"there is no label or example named {name!r} to forget")
        return found

    def updated(self, new: "Examples") -> "Examples":
        """With the new ones added. An image that is taught again takes its new name and label."""
        again = set(new.fingerprints())
        old = self.only([fingerprint not in again for fingerprint in self.fingerprints()])
        _check_counts(old.labels + new.labels)
        pictures = Pictures.joined([old.pictures, new.pictures])
        return Examples(_distinct(old.names + new.names), old.labels + new.labels, pictures)

    def to_arrays(self) -> dict[str, NDArray]:
        pictures = Pictures.joined([self.pictures])
        return {"pixels": pictures.pixels, "shapes": pictures.layout[:, 1:], "sizes": pictures.sizes}

    @classmethod
    def from_arrays(cls, names: list[str], labels: list[str], stored: Stored) -> Self:
        shapes = stored.take("shapes", np.int64, (len(names), 3), (1, MAX_SIDE))
        stored.require(np.isin(shapes[:, 2], (1, 3)).all(), "shapes")
        pixels = stored.take("pixels", np.uint8, (int(shapes.prod(axis=1).sum()),))
        return cls(
            names,
            labels,
            Pictures.packed(pixels, shapes, stored.take("sizes", np.int64, (len(names), 2), (1, 2**31))),
        )


def _check_counts(labels: list[str]) -> None:
    if len(labels) > MAX_EXAMPLES:
        raise SourceError(f"there are {len(labels):,} examples; the limit is {MAX_EXAMPLES:,}")
    if len(set(labels)) > MAX_LABELS:
        raise SourceError(f"there are {len(set(labels)):,} labels; the limit is {MAX_LABELS:,}")


def _distinct(names: list[str]) -> list[str]:
    """With " (2)" and so on after a name that is taken."""
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    distinct = []
    for name in names:
        unique = name
        while unique in taken:
            repeats[name] += 1
            unique = f"{name} ({repeats[name] + 1})"
        taken.add(unique)
        distinct.append(unique)
    return distinct
