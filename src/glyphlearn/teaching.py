"""The steps from what the user gives to the examples that a recogniser is fitted to."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from glyphlearn.datasets.examples import Examples, OnError
from glyphlearn.datasets.listing import FilePath, Listing, as_text
from glyphlearn.datasets.readings import looks_like_photos, looks_like_readings
from glyphlearn.datasets.sources import list_font, list_font_lines
from glyphlearn.errors import SourceError
from glyphlearn.progress import Progress, silent
from glyphlearn.registry import Options

if TYPE_CHECKING:
    from glyphlearn.segmentation.form import Form


class Material(NamedTuple):
    """What is given to be taught. See `glyphlearn.teach`."""

    source: Any = None
    labels: Iterable[object] | None = None
    layout: str | None = None
    regions: FilePath | None = None
    font: FilePath | None = None
    chars: str = ""
    on_error: OnError | None = None
    progress: Progress = silent


class Revision(NamedTuple):
    """A model's `options` and `examples` after an update, and those that it `added` and `dropped`."""

    options: Options
    examples: Examples
    added: Examples
    dropped: Examples


def gather(material: Material, options: Options) -> tuple[Options, Examples]:
    """Return the options with the layout that the material shows, and the examples for a new model."""
    if form := _form(material):
        return replace(options, layout="regions", form=form), _frames(form, material, Examples.none())
    listing = _listed(material)
    return replace(options, layout=_kind(listing)), _examples(listing, material, None)


def revise(old: Examples, options: Options, forget: Iterable[object], material: Material) -> Revision:
    """Drop the examples that `forget` names, and add the material's, which must be of the taught kind."""
    if options.form:
        from glyphlearn.cameras import crops

        dropped = crops.named_crops(old, forget)
        kept, form = old.only(~dropped), _form(material, options.form)
        assert form
        crops.check_same_boxes(options.form, form, kept)
        added = _frames(form, material, kept)
        return Revision(
            replace(options, form=form), crops.updated_crops(kept, added), added, old.only(dropped)
        )
    if material.regions:
        raise SourceError(f"the model was taught {options.layout}s, so regions cannot be added to it")
    listing = Listing.of(material.source, material.labels, material.layout, options.layout)
    if _kind(listing) != options.layout:
        raise SourceError(
            f"the model was taught {options.layout}s, so {_kind(listing)}s cannot be added to it"
        )
    dropped, added = old.named(forget), _examples(listing, material, old)
    return Revision(options, old.only(~dropped).updated(added), added, old.only(dropped))


def _kind(listing: Listing) -> str:
    return "line" if listing.layout == "page" else listing.layout


def _listed(material: Material) -> Listing:
    """List what is to be taught, and tell whole photos from the rest."""
    source, labels, layout, *_ = material
    listing = Listing.of(source, labels, layout)
    readings = listing.assumed and listing.layout == "glyph" and looks_like_readings(listing)
    if (readings or listing.layout == "line") and not layout and looks_like_photos(listing):
        return replace(listing, layout="photo", labels=list(map(as_text, listing.labels)))
    if readings:
        first = source if isinstance(source, str | os.PathLike) else next(iter(source), None)
        raise SourceError(
            f"the labels, such as {listing.labels[0]!r}, look like the text in the images. To learn to read "
            'such text, use --layout line (layout="line"); if they name classes, use --layout glyph',
            first if labels is None else None,
        )
    return listing


def _form(material: Material, taught: "Form | None" = None) -> "Form | None":
    """Return the regions that are given, or else those that were taught."""
    if (material.regions or taught) and material.layout:
        raise SourceError('a layout cannot go with regions; say what each one "holds" in their file')
    if not material.regions:
        return taught
    from glyphlearn.segmentation.form import Form  # Glyph models need not wait for OpenCV.

    return Form.read(material.regions)


def _examples(listing: Listing, material: Material, known: Examples | None) -> Examples:
    """Return the listed examples, and those drawn with a font. `known` are those taught before."""
    *_, font, chars, on_error, progress = material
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


def _frames(form: "Form", material: Material, known: Examples) -> Examples:
    """Return the labelled regions of a fixed camera's frames, and the lines that are drawn with a font."""
    from glyphlearn.cameras.crops import as_drawn, gather_crops

    crops = gather_crops(material.source, material.labels, form, known, material.on_error, material.progress)
    font = Material(font=material.font, chars=material.chars)
    drawn = _examples(Listing.of_entries([], "line"), font, known.joined(crops))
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
