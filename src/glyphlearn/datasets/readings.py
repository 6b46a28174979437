"""Tell labels that are the images' text from labels that name classes, where the source does not show it."""

import re
from contextlib import suppress
from statistics import median

from glyphlearn.datasets.listing import Listing
from glyphlearn.errors import ImageError
from glyphlearn.images.load import load_pages
from glyphlearn.text import characters

LEAST_LABELS = 3
MOST_REPEATS = 3  # examples for each label, on average; classes recur, and readings seldom do
SAMPLE = 5  # images are opened to see their shape
LINE_ASPECT = 2.5  # width over height, from which an image has room for a word
GLYPH_ASPECT, GLYPH_SIDE = 1.25, 256  # an image within both is too cramped to be a photo of a display
SERIAL_SPREAD = 10  # numbered classes go no higher than this many times their count


def looks_like_readings(listing: Listing) -> bool:
    """Whether the labels seldom recur, and are either texts on wide images or values on photos."""
    labels = list(dict.fromkeys(listing.labels))
    if len(labels) < max(LEAST_LABELS, len(listing.labels) / MOST_REPEATS):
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
            sizes.append(next(load_pages(image, GLYPH_SIDE)).size)
    return sizes
