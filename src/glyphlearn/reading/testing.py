"""Reading labelled images, to see how a model does."""

from collections.abc import Callable
from dataclasses import replace

from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map
from glyphlearn.datasets.examples import Examples, fingerprints
from glyphlearn.datasets.listing import Listing
from glyphlearn.errors import ImageError
from glyphlearn.evaluation.metrics import Evaluation, TextEvaluation
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.progress import silent
from glyphlearn.reading.batch import Reader
from glyphlearn.results import Result
from glyphlearn.segmentation.containers import layout_of_text


def of_glyphs(
    listing: Listing,
    reader: Reader,
    taught: Examples,
    known: set[str],
    least: float,
    false_accept: Callable[[float], float | None],
) -> Evaluation:
    """Read single glyphs. `known` are the labels that the model can give."""
    shown: list[bytes] = []

    def noting(pictures: ImageBatch) -> list[Result]:
        shown.extend(fingerprints(pictures))
        return reader.read(pictures)

    results = reader._replace(read=noting).results(listing.images)
    read = [(listing.labels[number], result) for number, result in results]
    return Evaluation(
        [(label, result) for label, result in read if label in known and not result.message],
        [(label, result) for label, result in read if label not in known and not result.message],
        [result for _, result in read if result.message],
        least,
        false_accept,
        _count_taught(shown, taught),
    )


def layout_of(listing: Listing, taught: str) -> str | None:
    """Return what the listing shows its images to be, or None to leave that to `segment`."""
    if taught == "glyph":
        return layout_of_text("".join(listing.labels))
    return "line" if listing.outlines else None


def of_text(listing: Listing, reader: Reader, taught: Examples, least: float) -> TextEvaluation:
    """Read lines and pages. Outlined lines are cut out, unless the listing's layout is "page"."""
    from glyphlearn.datasets.text_images import openers  # single glyphs need not wait for OpenCV

    def read(number: int, name: str, text: str, grey: NDArray) -> tuple[str, Result]:
        (result,) = reader.read(ImageBatch.of_grey([grey]))
        return text, replace(result, file=name)

    tested = listing.for_testing()
    outcomes = list(parallel_map(lambda job: job(), openers(tested, read)))
    return TextEvaluation(
        [pair for pairs in outcomes if isinstance(pairs, list) for pair in pairs],
        [Result("error").failed(error) for error in outcomes if isinstance(error, ImageError)],
        least,
        seen=_count_taught_lines(listing, taught),
        given_lines=bool(tested.outlines),
        match_lines=bool(listing.outlines) and not tested.outlines,
    )


def _count_taught_lines(listing: Listing, taught: Examples) -> int:
    """Cut out, as teaching does, the lines of images with a taught text, and count the taught ones."""
    from glyphlearn.lines.examples import open_transcribed

    texts = set(taught.labels)
    likely = listing.only([not texts.isdisjoint(text.splitlines()) for text in listing.labels])
    if not likely.labels:
        return 0
    lines, pages = open_transcribed(likely, lambda _: None, silent)
    found = [line.geometry for line in lines] + [line for page in pages for line in page.found]
    return _count_taught(fingerprints(ImageBatch.of_grey(line.grey for line in found)), taught)


def _count_taught(shown: list[bytes], taught: Examples) -> int:
    return sum(map(set(taught.fingerprints()).__contains__, shown))
