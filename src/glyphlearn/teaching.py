"""The steps from a listing to the examples that a recogniser is fitted to."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from glyphlearn.datasets.examples import Examples, OnError
from glyphlearn.datasets.listing import FilePath, Listing
from glyphlearn.datasets.sources import list_font, list_font_lines
from glyphlearn.errors import SourceError
from glyphlearn.progress import Progress, silent

if TYPE_CHECKING:
    from glyphlearn.segmentation.form import Form


def gather_examples(
    listing: Listing,
    font: FilePath | None,
    chars: str,
    known: Examples | None,
    on_error: OnError | None,
    progress: Progress,
) -> Examples:
    """Return the listed examples, and those drawn with a font. `known` are those taught before."""
    if bool(font) != bool(chars.strip()):
        raise SourceError("a font and the characters to take from it go together")
    if listing.layout == "glyph":
        entries = list_font(font, chars) if font else []
        examples = Examples.opened(listing, on_error, progress)
        drawn = Examples.opened(Listing.of_entries(entries, "glyph"), None, silent)
    else:
        from glyphlearn.images.fonts import drawable  # Glyph models need not wait for OpenCV.
        from glyphlearn.lines.synthetic_text import synthetic_texts

        known = known.only(~known.drawn) if known else None
        texts = [
            line for text in listing.labels + (known.labels if known else []) for line in text.splitlines()
        ]
        entries = list_font_lines(font, synthetic_texts(chars, drawable(font, texts))) if font else []
        opened = _photo_examples if listing.layout == "photo" else _line_examples
        examples = opened(listing, known, on_error, progress)
        drawn = opened(Listing.of_entries(entries, "line"), None, None, silent)
    return examples.joined(replace(drawn, drawn=np.ones(len(drawn), bool))) if font else examples


def gather_frames(
    source: Any,
    labels: Iterable[object] | None,
    form: "Form",
    font: FilePath | None,
    chars: str,
    known: Examples,
    on_error: OnError | None,
    progress: Progress,
) -> Examples:
    """Return the labelled regions of a fixed camera's frames, and the lines that are drawn with a font."""
    from glyphlearn.cameras.crops import as_drawn, gather_crops

    crops = gather_crops(source, labels, form, known, on_error, progress)
    drawn = gather_examples(Listing.of_entries([], "line"), font, chars, known.joined(crops), None, silent)
    return crops.joined(as_drawn(drawn))


def _photo_examples(
    listing: Listing, known: Examples | None, on_error: OnError | None, progress: Progress
) -> Examples:
    from glyphlearn.photos.examples import open_photos

    return open_photos(listing, on_error, progress)


def _line_examples(
    listing: Listing, known: Examples | None, on_error: OnError | None, progress: Progress
) -> Examples:
    """Open lines and pages, and then learn enough to match each page's lines with its transcription."""
    from glyphlearn.lines.examples import as_examples, open_transcribed, warn_if_tiny
    from glyphlearn.lines.page_matching import match_pages

    lines, pages = open_transcribed(listing, on_error, progress)
    warn_if_tiny(lines, pages)
    return as_examples(lines + match_pages(pages, lines, known, progress) if pages else lines)
