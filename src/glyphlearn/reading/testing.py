"""Reading labelled images, to see how a model does."""

from collections.abc import Callable
from dataclasses import replace

from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map
from glyphlearn.datasets.listing import Listing
from glyphlearn.errors import ImageError
from glyphlearn.evaluation.metrics import Evaluation, TextEvaluation
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.reading.batch import Reader
from glyphlearn.results import Result
from glyphlearn.segmentation.containers import layout_of_text


def of_glyphs(
    listing: Listing,
    reader: Reader,
    known: set[str],
    least: float,
    false_accept: Callable[[float], float | None],
) -> Evaluation:
    read = [(listing.labels[number], result) for number, result in reader.results(listing.images)]
    return Evaluation(
        [(label, result) for label, result in read if label in known and not result.message],
        [(label, result) for label, result in read if label not in known and not result.message],
        [result for _, result in read if result.message],
        least,
        false_accept,
    )


def layout_of(listing: Listing, taught: str) -> str | None:
    """Return what the listing shows its images to be, or None to leave that to `segment`."""
    if taught == "glyph":
        return layout_of_text("".join(listing.labels))
    return "line" if listing.outlines else None


def of_text(listing: Listing, reader: Reader, least: float) -> TextEvaluation:
    from glyphlearn.datasets.text_images import openers  # single glyphs need not wait for OpenCV

    def read(number: int, name: str, text: str, grey: NDArray) -> tuple[str, Result]:
        (result,) = reader.read(ImageBatch.of_grey([grey]))
        return text, replace(result, file=name)

    outcomes = list(parallel_map(lambda job: job(), openers(listing, read)))
    return TextEvaluation(
        [pair for pairs in outcomes if isinstance(pairs, list) for pair in pairs],
        [Result("error").failed(error) for error in outcomes if isinstance(error, ImageError)],
        least,
    )
