"""Reading labelled images, to see how a model does."""

from collections.abc import Callable
from dataclasses import replace

from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map
from glyphlearn.datasets.listing import Listing
from glyphlearn.errors import ImageError
from glyphlearn.evaluation.metrics import Evaluation, TextEvaluation
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.reading.plan import Plan
from glyphlearn.results import Result


def of_glyphs(
    listing: Listing, plan: Plan, known: set[str], least: float, let_in: Callable[[float], float | None]
) -> Evaluation:
    read = [(listing.labels[number], result) for number, result in plan.results(listing.images)]
    return Evaluation(
        [(label, result) for label, result in read if label in known and not result.message],
        [(label, result) for label, result in read if label not in known and not result.message],
        [result for _, result in read if result.message],
        least,
        let_in,
    )


def layout_of(listing: Listing, taught: str) -> str | None:
    """How to read transcribed images. A model of lines tells for itself, unless they are cut out already."""
    if taught == "glyph":
        return "page" if any("\n" in text for text in listing.labels) else "line"
    return "line" if listing.outlines else None


def of_text(listing: Listing, plan: Plan, least: float) -> TextEvaluation:
    from glyphlearn.lines.page_matching import openers  # single glyphs need not wait for OpenCV

    def read(number: int, name: str, text: str, grey: NDArray) -> tuple[str, Result]:
        (result,) = plan.read(ImageBatch.of_grey([grey]))
        return text, replace(result, file=name)

    outcomes = list(parallel_map(lambda job: job(), openers(listing, read)))
    return TextEvaluation(
        [pair for pairs in outcomes if isinstance(pairs, list) for pair in pairs],
        [Result("error", message=str(error)) for error in outcomes if isinstance(error, ImageError)],
        least,
    )
