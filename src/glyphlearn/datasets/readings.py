"""Tell labels that are the images' text from names of classes, and whole photos from lines and pages."""

import os
import re
from contextlib import suppress
from pathlib import Path
from statistics import median

import numpy as np

from glyphlearn.datasets.listing import Listing
from glyphlearn.datasets.value_boxes import box_path
from glyphlearn.errors import ImageError
from glyphlearn.images.load import load_page
from glyphlearn.images.picture import Picture
from glyphlearn.text import characters

LEAST_LABELS = 3  # or two, if both are values
MOST_REPEATS = 3  # examples for each label, on average; classes recur, and readings seldom do
SAMPLE = 5  # images are opened to see their shape
LINE_ASPECT = 2.5  # width over height, from which an image has room for a word
GLYPH_ASPECT, GLYPH_SIDE = 1.25, 256  # an image within both is too cramped to be a photo of a display
SERIAL_SPREAD = 10  # numbered classes go no higher than this many times their count
PHOTO_SIDE = 200  # pixels; an image with a shorter side is a crop
MOST_LINES, MOST_CHARACTERS = 4, 60  # A longer text is a page's, and no value.
JUDGED_SIDE = 800  # pixels, to which an image is reduced to see whether it is a photo
FILLED = 0.2  # the share of an image that its text fills, from which it is a crop
PLAIN, PLAIN_RANGE = 0.93, 20  # A sheet's tones, up to this quantile either way, are so near its median.


def looks_like_readings(listing: Listing) -> bool:
    """Whether the labels seldom recur, and are either texts on wide images or values on photos."""
    labels = list(dict.fromkeys(listing.labels))
    least = LEAST_LABELS - all(_is_value(label, len(labels)) for label in labels[:LEAST_LABELS])
    if len(labels) < max(least, len(listing.labels) / MOST_REPEATS):
        return False
    if median(len(characters(label)) for label in labels) < 2 or not (sizes := _sample_sizes(listing)):
        return False
    aspect = median(width / height for width, height in sizes)
    if aspect <= GLYPH_ASPECT and median(map(max, sizes)) <= GLYPH_SIDE:
        return False
    return aspect >= LINE_ASPECT or 2 * sum(_is_value(label, len(labels)) for label in labels) > len(labels)


def _is_value(label: str, classes: int) -> bool:
    """Whether a label is like 46.45, 12:30 or AB 7041, rather than like s12, 0.5, 007 or a name."""
    digits = re.sub(r"\D", "", label)
    if len(digits) < max(3, sum(map(str.islower, label))):
        return False
    return bool(re.search(r"\d[.,:/-]\d", label)) or float(digits) > SERIAL_SPREAD * max(classes, 10)


def _sample_sizes(listing: Listing) -> list[tuple[int, int]]:
    sizes = []
    for image in listing.images[:: -(-len(listing.images) // SAMPLE)]:
        with suppress(ImageError):  # Teaching will say what is wrong.
            sizes.append(load_page(image, GLYPH_SIDE).size)
    return sizes


def has_shape_of_crop(size: tuple[int, int]) -> bool:
    """Whether an image of this width and height is too narrow or too small to be a whole photo."""
    return size[0] >= LINE_ASPECT * size[1] or min(size) < PHOTO_SIDE


def looks_like_photos(listing: Listing) -> bool:
    """Whether the labels are short texts, and most images are whole photos that show them among much else."""
    if listing.outlines or not listing.labels or any("\f" in label for label in listing.labels):
        return False
    lines = median(label.count("\n") + 1 for label in listing.labels)
    if lines > MOST_LINES or median(map(len, listing.labels)) > MOST_CHARACTERS:
        return False
    votes = []
    for number in range(0, len(listing.labels), -(-len(listing.labels) // SAMPLE)):
        image = listing.images[number]
        if isinstance(image, str | os.PathLike) and os.path.lexists(box_path(Path(image))):
            return True
        with suppress(ImageError):  # Teaching will say what is wrong.
            votes.append(is_whole_photo(load_page(image, JUDGED_SIDE), listing.labels[number]))
    return 2 * sum(votes) > len(votes)


def is_whole_photo(picture: Picture, text: str) -> bool:
    """Whether a picture holds more than its text on a plain ground, or its text closely cropped."""
    if has_shape_of_crop(picture.size):
        return False
    from glyphlearn.segmentation.segment import segment  # Glyphs and lines need not wait for it.

    lines = segment(picture, "page").lines
    if len(lines) != text.count("\n") + 1:
        return True
    corners = np.concatenate([line.outline for line in lines])
    if np.prod(np.ptp(corners, axis=0) / picture.size) > FILLED:
        return False
    tones = np.quantile(np.atleast_3d(picture.pixels)[::4, ::4].mean(axis=2), [1 - PLAIN, 0.5, PLAIN])
    return bool(np.diff(tones).max() > PLAIN_RANGE)
