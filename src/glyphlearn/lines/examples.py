"""Open transcribed lines and pages as the lines that teaching works on. Nothing is learnt here."""

import logging
from functools import partial

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map
from glyphlearn.datasets.examples import Examples, OnError, check_counts, check_pixels, distinct, report
from glyphlearn.datasets.listing import Listing
from glyphlearn.datasets.text_images import openers
from glyphlearn.errors import ImageError, SourceError
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.lines.geometry import take_line
from glyphlearn.lines.page_turns import upright_page
from glyphlearn.lines.transcribed import TranscribedLine, TranscribedPage
from glyphlearn.progress import Progress
from glyphlearn.segmentation.containers import layout_of_text
from glyphlearn.segmentation.conventions import Conventions
from glyphlearn.segmentation.segment import segment

MAX_CHARACTERS = 2_000  # in a line
BODY_HEIGHT = 3.2  # of a lower-case letter, in sizes of its line's geometry
LEAST_HEIGHT = 6.5  # pixels; the strokes of lower letters run together

logger = logging.getLogger("glyphlearn")


def open_transcribed(
    listing: Listing, on_error: OnError | None, progress: Progress
) -> tuple[list[TranscribedLine], list[TranscribedPage]]:
    """Open and segment the images. One that cannot be read is passed to `on_error` or, without it, raises."""
    check_counts(listing.labels, listing.layout)
    for name, text in zip(listing.names, listing.labels, strict=True):
        if max(map(len, text.splitlines())) > MAX_CHARACTERS:
            raise SourceError(f"a line of its text is over the limit of {MAX_CHARACTERS:,} characters", name)
    lines, pages = [], []
    jobs, size = openers(listing, partial(_segmented, listing, Conventions.of(listing.labels))), 0
    for done, outcome in enumerate(parallel_map(lambda job: job(), jobs), 1):
        if isinstance(outcome, ImageError):
            report(outcome, on_error)
        else:
            for part in outcome:
                if isinstance(part, TranscribedPage):
                    pages.append(part)
                    size += sum(line.grey.size for line in part.found)
                else:
                    lines.append(part)
                    size += part.geometry.grey.size
            check_pixels(size)
        progress("Opening images", done / len(jobs))
    return lines, pages


def warn_if_tiny(lines: list[TranscribedLine], pages: list[TranscribedPage]) -> None:
    """Say so if the resolution is too low for letters to be told apart."""
    sizes = [line.geometry.size for line in lines] + [line.size for page in pages for line in page.found]
    if sizes and (height := BODY_HEIGHT * np.median(sizes)) < LEAST_HEIGHT:
        logger.warning(
            "The letters are only about %.0f pixels high, so many will be misread; use larger scans", height
        )


def as_examples(lines: list[TranscribedLine]) -> Examples:
    pictures = ImageBatch.of_grey(line.geometry.grey for line in lines)
    names, texts = distinct([line.name for line in lines]), [line.text for line in lines]
    return Examples(names, texts, pictures, np.zeros(len(lines), bool))


def _segmented(
    listing: Listing, conventions: Conventions, number: int, name: str, text: str, grey: NDArray[np.uint8]
) -> TranscribedLine | TranscribedPage:
    layout = "page" if "page" in (listing.layout, layout_of_text(text)) else None
    found = segment(grey, "line" if number in listing.outlines else layout, conventions=conventions)
    if not found.is_page():
        crop = max((line.crop().pixels for line in found.lines), key=np.size)
        return TranscribedLine(name, text, take_line(crop)[0])

    def turned(turns: int) -> TranscribedPage:
        turn = (found.turn + turns) % 4
        lines = (segment(grey, "page", conventions=conventions, turn=turn) if turns else found).lines
        return TranscribedPage(name, text.splitlines(), [take_line(line.crop().pixels)[0] for line in lines])

    return upright_page(turned, conventions.right_to_left)
