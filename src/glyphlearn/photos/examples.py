"""Opening photos with their values, to be taught or tested."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from glyphlearn._compute.threads import parallel_map
from glyphlearn.datasets.examples import Examples, OnError, check_pixels, distinct, report
from glyphlearn.datasets.listing import Listing
from glyphlearn.datasets.photos import MAX_PHOTO_SIDE, Photo
from glyphlearn.datasets.value_boxes import box_path, read_box
from glyphlearn.errors import ImageError, SourceError
from glyphlearn.evaluation.metrics import TextEvaluation
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.load import ImageLike, load_pages
from glyphlearn.images.picture import Picture
from glyphlearn.progress import Progress, silent
from glyphlearn.reading.batch import Reader

MAX_PHOTOS = 10_000
MAX_LINES, MAX_CHARACTERS = 8, 100  # in a value, and in each of its lines
THUMBNAIL = 96  # pixels; a thumbnail tells whether a photo was taught before


def open_photos(listing: Listing, on_error: OnError | None, progress: Progress) -> Examples:
    """Open and compress the photos. One that cannot be read goes to `on_error` or, without it, raises."""
    if len(listing.names) > MAX_PHOTOS:
        raise SourceError(f"there are {len(listing.names):,} photos; the limit is {MAX_PHOTOS:,}")
    for name, text in zip(listing.names, listing.labels, strict=True):
        if (
            "\f" in text
            or len(lines := text.split("\n")) > MAX_LINES
            or max(map(len, lines)) > MAX_CHARACTERS
        ):
            raise SourceError(
                f"a photo's value has at most {MAX_LINES} lines of {MAX_CHARACTERS} characters, on one page; "
                "for longer texts, use --layout page",
                name,
            )
    opened, size = dict[int, tuple[Photo, Picture]](), 0
    for number, outcome in enumerate(parallel_map(_opened, listing.images)):
        if isinstance(outcome, ImageError):
            report(outcome, on_error)
        else:
            opened[number] = outcome
            check_pixels(size := size + len(outcome[0].jpeg))
        progress("Opening images", (number + 1) / len(listing.names))
    names, labels = distinct([listing.names[n] for n in opened]), [listing.labels[n] for n in opened]
    photos, thumbnails = [each[0] for each in opened.values()], [each[1] for each in opened.values()]
    return Examples(names, labels, ImageBatch.of(thumbnails), np.zeros(len(opened), bool), photos)


def _opened(image: ImageLike) -> tuple[Photo, Picture] | ImageError:
    try:
        pixels, size = next(load_pages(image, MAX_PHOTO_SIDE))
    except ImageError as error:
        return error
    box = None
    if isinstance(image, str | os.PathLike) and (box := read_box(Path(image))) is not None:
        if not (abs(box / size - 0.5) < 1).all() or not (abs(box.mean(axis=0) / size - 0.5) < 0.5).all():
            raise SourceError(
                f"the box lies outside its photo of {size[0]}x{size[1]} pixels", box_path(Path(image))
            )
        box = box * pixels.shape[1::-1] / size
    return Photo.of(pixels, box), Picture(next(load_pages(pixels, THUMBNAIL)).pixels, size)


def evaluate_photos(listing: Listing, reader: Reader, taught: Examples, least: float) -> TextEvaluation:
    """Read photos in colour, as `read` does, and count those that were taught."""
    read = [
        (listing.labels[number], replace(result, file=listing.names[number]))
        for number, result in reader.results(listing.images)
        if (result.page or 1) == 1
    ]
    values = set(taught.labels)
    likely = open_photos(listing.only([label in values for label in listing.labels]), lambda _: None, silent)
    return TextEvaluation(
        [pair for pair in read if not pair[1].message],
        [result for _, result in read if result.message],
        least,
        seen=sum(map(set(taught.fingerprints()).__contains__, likely.fingerprints())),
    )
