"""Find words that lie on a picture or a patterned ground, such as the labels of a map."""

from collections.abc import Iterator

import numpy as np

from glyphlearn.segmentation.background import shrink
from glyphlearn.segmentation.chains import chain_letters
from glyphlearn.segmentation.components import find_components
from glyphlearn.segmentation.containers import TextLine
from glyphlearn.segmentation.patches import Leftovers, tones

DARK = 0.4  # Of the way from a picture's darkest tone to its lightest. A lighter pattern drops out.
HEIGHT = 0.5, 3.0  # Of a letter, in the page's letter heights.
LETTERS = 4  # The fewest in a row that are worth reading.
MOST_LINES = 20  # The longest on each picture.


def find_picture_text(left: Leftovers) -> Iterator[TextLine]:
    """Yield a line for each row of dark and separate letters. Only reading can tell it from hatching."""
    page, size = left.page, left.page.size
    for picture in page.pictures:
        pixels = shrink(page.window(picture, 0)[0], page.factor)
        darkest, lightest = int(pixels.min()), tones(pixels)[2]
        level = int(darkest + DARK * (lightest - darkest))
        pieces = find_components((pixels <= level).view(np.uint8))
        letters = np.flatnonzero((pieces.height > HEIGHT[0] * size) & (pieces.height < HEIGHT[1] * size))
        chains = [
            chain
            for chain in chain_letters(pieces, letters, size)
            if len(chain.components) >= LETTERS and chain.bottom - chain.top < 2.5 * chain.size
        ]
        x, y, _, _ = picture
        for chain in sorted(chains, key=lambda chain: -chain.width)[:MOST_LINES]:
            box = x + chain.left, y + chain.top, x + chain.right, y + chain.bottom
            if not left.taken[(box[1] + box[3]) // 2, (box[0] + box[2]) // 2]:
                yield left.line(box, "soiled", lightest=level)
