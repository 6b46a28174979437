"""Transcribed lines and pages, as examples of one line each."""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from glyphlearn._compute.threads import parallel_map, serial_libraries
from glyphlearn.datasets.examples import Examples, OnError, check_counts, check_pixels, distinct, report
from glyphlearn.datasets.listing import Listing
from glyphlearn.errors import ImageError, SourceError
from glyphlearn.images.foreground import to_grey
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.inputs import MAX_PAGE_SIDE
from glyphlearn.images.load import load_pages
from glyphlearn.lines.engine import LineEngine
from glyphlearn.lines.geometry import LineGeometry, find_geometry, take_line
from glyphlearn.lines.sizing import SizePrior
from glyphlearn.lines.training import Trainer
from glyphlearn.progress import Progress
from glyphlearn.segmentation.outlines import cut_outline
from glyphlearn.segmentation.page import find_lines
from glyphlearn.text import alphabet_of, characters, runs_leftwards, symbols_of

MAX_CHARACTERS = 2_000  # in a line
WIDTH_DOUBT = 0.15  # of a line's log width, given its number of characters
LEAST_MATCH = 0.4  # of a typed line with a rough reading of a found one
ENOUGH = 0.9  # of the matches unchanged by reading; short of it, the reading is learnt again

logger = logging.getLogger("glyphlearn")


class _Line(NamedTuple):
    name: str
    text: str
    band: LineGeometry

    @property
    def found(self) -> list[LineGeometry]:
        return [self.band]


class _Page(NamedTuple):
    name: str
    typed: list[str]
    found: list[LineGeometry]

    def lines(self, pairs: Iterable[tuple[int, int]]) -> list[_Line]:
        return [
            _Line(f"{self.name}#line {typed + 1}", self.typed[typed], self.found[found])
            for typed, found in pairs
        ]


def open_lines(
    listing: Listing, known: Examples | None, on_error: OnError | None, progress: Progress
) -> Examples:
    """Pages are cut into lines, and matched with the typed ones. The `known` examples help with that."""
    check_counts(listing.labels, listing.layout)
    for name, text in zip(listing.names, listing.labels, strict=True):
        if max(map(len, text.splitlines())) > MAX_CHARACTERS:
            raise SourceError(
                f"{name}: a line of its text is over the limit of {MAX_CHARACTERS:,} characters"
            )
    opened: list[_Line | _Page] = []
    jobs, size = openers(listing, partial(_prepare, listing)), 0
    for done, outcome in enumerate(parallel_map(lambda job: job(), jobs), 1):
        if isinstance(outcome, ImageError):
            report(outcome, on_error)
        else:
            opened += outcome
            size += sum(band.grey.size for part in outcome for band in part.found)
            check_pixels(size)
        progress("Opening images", done / len(jobs))
    lines = [part for part in opened if isinstance(part, _Line)]
    if pages := [part for part in opened if isinstance(part, _Page)]:
        helpers = (
            []
            if known is None
            else [
                _Line("", known.labels[n], find_geometry(known.pictures.picture(n).pixels))
                for n in np.flatnonzero(~known.drawn)[-200:]
            ]
        )
        lines += _match(pages, lines + helpers, progress)
    pictures = ImageBatch.of_grey(band.grey for _, _, band in lines)
    return Examples(
        distinct([line.name for line in lines]),
        [line.text for line in lines],
        pictures,
        np.zeros(len(lines), bool),
    )


def openers(
    listing: Listing, work: Callable[[int, str, str, NDArray], object]
) -> list[Callable[[], list | ImageError]]:
    """A job for each image: what `work` makes of each transcription's number, name, text and pixels."""

    def open_image(numbers: list[int]) -> list | ImageError:
        first, done = numbers[0], []
        name, texts = listing.names[first], listing.labels[first].split("\f")
        try:
            for page, picture in enumerate(load_pages(listing.images[first], MAX_PAGE_SIDE)):
                grey = to_grey(picture.pixels)
                if first in listing.outlines:
                    return [
                        work(n, listing.names[n], listing.labels[n], cut_outline(grey, listing.outlines[n]))
                        for n in numbers
                    ]
                if page == len(texts):
                    logger.warning("%s: the text ends with page %d; a form feed starts the next", name, page)
                    break
                if texts[page]:
                    done.append(
                        work(first, f"{name}#{page + 1}" if len(texts) > 1 else name, texts[page], grey)
                    )
        except ImageError as error:
            return error
        return done

    images = groupby(range(len(listing.names)), lambda n: listing.images[n] if n in listing.outlines else n)
    return [partial(open_image, list(numbers)) for _, numbers in images]


def _prepare(listing: Listing, number: int, name: str, text: str, grey: NDArray[np.uint8]) -> _Line | _Page:
    if number not in listing.outlines:
        paged = listing.layout == "page" or "\n" in text
        found = find_lines(grey, runs_leftwards(characters(text)), if_page=not paged)
        if paged or len(found) > 3:
            return _Page(name, text.splitlines(), [take_line(line.pixels)[0] for line in found])
        grey = max((line.pixels for line in found), key=np.size, default=grey)
    return _Line(name, text, take_line(grey)[0])


def _match(pages: list[_Page], sure: list[_Line], progress: Progress) -> list[_Line]:
    """First by length; then by a rough reading, learnt from those first matches."""
    widths = [band.right - band.left for page in pages for band in page.found]
    lengths = [len(text) for page in pages for text in page.typed]
    pitch = np.quantile(widths or [1], 0.75) / np.quantile(lengths, 0.75)
    matches = [_in_order(_length_fit(page, pitch)) for page in pages]
    for _ in range(3):
        lines = sure + [
            line for page, pairs in zip(pages, matches, strict=True) for line in page.lines(pairs)
        ]
        if not lines:
            break
        alphabet = alphabet_of(
            [*(line.text for line in sure), *(text for page in pages for text in page.typed)]
        )
        texts = [np.array(symbols_of(line.text, alphabet)) for line in lines]
        with serial_libraries:
            engine = Trainer(
                [line.band for line in lines],
                texts,
                alphabet,
                np.ones(len(lines), bool),
                np.random.default_rng(0),
                lambda _, done: progress("Matching lines", min(4 * done, 1)),
            ).hurry()
            before, matches = (
                matches,
                list(parallel_map(partial(_match_by_reading, engine, alphabet, pitch), pages)),
            )
        if sum(len(set(old) & set(new)) for old, new in zip(before, matches, strict=True)) >= ENOUGH * sum(
            map(len, matches)
        ):
            break
    for page, pairs in zip(pages, matches, strict=True):
        if missed := sorted(set(range(len(page.typed))) - {typed for typed, _ in pairs}):
            listed = ", ".join(f"{line + 1} ({page.typed[line][:30]!r})" for line in missed[:5]) + ", ..." * (
                len(missed) > 5
            )
            logger.warning(
                "%s: left out %d of %d typed lines, not found in the image: %s",
                page.name,
                len(missed),
                len(page.typed),
                listed,
            )
    return [line for page, pairs in zip(pages, matches, strict=True) for line in page.lines(pairs)]


def _length_fit(page: _Page, pitch: float) -> NDArray:
    """(typed, found): near 1 where the widths agree, and under 0 where they cannot."""
    lengths = np.array([len(text) for text in page.typed])[:, None]
    widths = np.array([band.right - band.left for band in page.found]) / pitch
    return 1 - abs(np.log((widths + 2) / (lengths + 2))) / (3 * WIDTH_DOUBT)


def _match_by_reading(
    engine: LineEngine, alphabet: Sequence[str], pitch: float, page: _Page
) -> list[tuple[int, int]]:
    if not page.found:
        return []
    usual = SizePrior.of(page.found)
    read = [engine.look(band, engine.sizing.pose(band, usual)).symbols.tolist() for band in page.found]
    typed = [symbols_of(text, alphabet) for text in page.typed]
    alike = cdist(typed, [np.trim_zeros(line) for line in read], scorer=Levenshtein.normalized_similarity)
    # A line of characters that are not learnt yet, such as a page number, can still match by its place.
    pairs = _in_order(np.maximum(alike - LEAST_MATCH, 0.05 * _length_fit(page, pitch)))
    short = np.array([len(text) < 5 for text in typed])[:, None]
    # Columns and margin notes may have been typed in another order.
    for line, found in zip(*np.nonzero((alike > 0.75) & ~short), strict=True):
        if all(line != a and found != b for a, b in pairs):
            pairs.append((int(line), int(found)))
    return sorted(pairs)


def _in_order(gains: NDArray) -> list[tuple[int, int]]:
    """The pairs of a row and a column, both rising, whose gains add up to most."""
    best = np.zeros(np.add(gains.shape, 1))
    for row, gain in enumerate(gains, 1):
        best[row, 1:] = np.maximum.accumulate(np.maximum(best[row - 1, 1:], best[row - 1, :-1] + gain))
    pairs, (row, column) = [], gains.shape
    while row and column:
        if best[row, column] == best[row - 1, column]:
            row -= 1
        elif best[row, column] == best[row, column - 1]:
            column -= 1
        else:
            row, column = row - 1, column - 1
            pairs.append((row, column))
    return pairs[::-1]
