"""The taught examples: the part of a model that outlasts any engine."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress
from typing import Self

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map
from glyphlearn.datasets.listing import Listing
from glyphlearn.datasets.photos import Photo, photos_from_arrays, photos_to_arrays
from glyphlearn.errors import ImageError, SourceError
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.inputs import jobs
from glyphlearn.progress import Progress
from glyphlearn.stored import Stored

MAX_EXAMPLES = 1_000_000
MAX_LABELS = 10_000
MAX_PIXEL_BYTES = 4 * 2**30

OnError = Callable[[ImageError], object]


@dataclass(frozen=True)
class Examples:
    """Images, each with a label and a name of its own."""

    names: list[str]
    labels: list[str]
    pictures: ImageBatch
    drawn: NDArray[np.bool_]  # whether each came from a font
    photos: list[Photo] = field(default_factory=list)  # if they are whole photos; `pictures` are thumbnails

    @classmethod
    def opened(cls, listing: Listing, on_error: OnError | None, progress: Progress) -> Self:
        """Load glyph images. One that cannot be read is passed to `on_error` or, without that, raises."""
        check_counts(listing.labels, listing.layout)
        names, labels, parts, size = [], [], [], 0
        for origins, pictures in chain.from_iterable(
            parallel_map(lambda job: list(job()), jobs(listing.images))
        ):
            for number, _, page, error in origins:
                if error is None:
                    names.append(f"{listing.names[number]}#{page}" if page else listing.names[number])
                    labels.append(listing.labels[number])
                else:
                    report(error, on_error)
            parts.append(pictures)
            size += pictures.layout[:, 1:].prod(axis=1).sum()
            check_pixels(size)
            progress("Opening images", (origins[-1].number + 1) / len(listing.labels))
        return cls(distinct(names), labels, ImageBatch.joined(parts), np.zeros(len(names), bool))

    @classmethod
    def none(cls) -> Self:
        return cls([], [], ImageBatch.of([]), np.zeros(0, bool))

    def __len__(self) -> int:
        return len(self.names)

    def fingerprints(self) -> list[bytes]:
        """Return a hash of each example's pixels, which identifies it whatever its name and label."""
        return fingerprints(self.pictures)

    def only(self, kept: Sequence[bool] | NDArray) -> "Examples":
        names, labels = list(compress(self.names, kept)), list(compress(self.labels, kept))
        numbers, photos = np.flatnonzero(kept), list(compress(self.photos, kept))
        return Examples(names, labels, self.pictures[numbers], self.drawn[numbers], photos)

    def named(self, names: Iterable[object]) -> NDArray[np.bool_]:
        """Return a mask of the examples with one of these as their label or, failing that, name."""
        found = np.zeros(len(self), bool)
        for name in (unicodedata.normalize("NFC", str(name)) for name in names):
            if name in self.labels:
                found |= [label == name for label in self.labels]
            elif name in self.names:
                found[self.names.index(name)] = True
            else:
                raise SourceError(f"there is no label or example named {name!r} to forget")
        return found

    def updated(self, new: "Examples") -> "Examples":
        """Add the new ones. An image that is taught again takes its new name and label."""
        again = set(new.fingerprints())
        old = self.only([fingerprint not in again for fingerprint in self.fingerprints()])
        return old.joined(new)

    def joined(self, more: "Examples") -> "Examples":
        pictures, drawn = ImageBatch.joined([self.pictures, more.pictures]), np.r_[self.drawn, more.drawn]
        names, labels = distinct(self.names + more.names), self.labels + more.labels
        return Examples(names, labels, pictures, drawn, self.photos + more.photos)

    def to_arrays(self) -> dict[str, NDArray]:
        pictures = ImageBatch.joined([self.pictures])
        return {
            "pixels": pictures.pixels,
            "shapes": pictures.layout[:, 1:],
            "sizes": pictures.sizes,
            "drawn": self.drawn,
            **photos_to_arrays(self.photos),
        }

    @classmethod
    def from_arrays(cls, names: list[str], labels: list[str], stored: Stored, max_side: int) -> Self:
        shapes = stored.take("shapes", np.int64, (len(names), 3), (1, max_side))
        stored.require(np.isin(shapes[:, 2], (1, 3)).all(), "shapes")
        pixels = stored.take("pixels", np.uint8, (int(shapes.prod(axis=1).sum()),))
        sizes = stored.take("sizes", np.int64, (len(names), 2), (1, 2**31))
        drawn = stored.take("drawn", np.bool_, (len(names),))
        photos = photos_from_arrays(stored, len(names))
        return cls(names, labels, ImageBatch.packed(pixels, shapes, sizes), drawn, photos)


def fingerprints(pictures: ImageBatch) -> list[bytes]:
    """Return a hash of each image's pixels."""
    images = (pictures.picture(index).pixels for index in range(len(pictures)))
    return [hashlib.sha256(f"{pixels.shape}".encode() + pixels.tobytes()).digest() for pixels in images]


def report(error: ImageError, on_error: OnError | None) -> None:
    if on_error is None:
        raise error
    on_error(error)


def check_counts(labels: list[str], layout: str) -> None:
    if len(labels) > MAX_EXAMPLES:
        raise SourceError(f"there are {len(labels):,} examples; the limit is {MAX_EXAMPLES:,}")
    if layout == "glyph" and len(set(labels)) > MAX_LABELS:
        raise SourceError(f"there are {len(set(labels)):,} labels; the limit is {MAX_LABELS:,}")


def check_pixels(size: int) -> None:
    if size > MAX_PIXEL_BYTES:
        raise SourceError(f"the examples are over the limit of {MAX_PIXEL_BYTES >> 30} GB of pixels")


def distinct(names: list[str]) -> list[str]:
    """Return the names, with " (2)" and so on after each that is already taken."""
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
