"""Reading labelled images, to see how a model does."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map
from glyphlearn.datasets.examples import Examples, fingerprints
from glyphlearn.datasets.listing import Listing
from glyphlearn.datasets.transcriptions import load_marked
from glyphlearn.errors import ImageError, SourceError
from glyphlearn.evaluation.metrics import Evaluation, TextEvaluation
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.progress import silent
from glyphlearn.reading.batch import Reader
from glyphlearn.results import Result
from glyphlearn.segmentation.containers import layout_of_text

Readings = list[tuple[str, Result]]  # each transcription, with its result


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
    return layout_of_text("".join(listing.labels)) if taught == "glyph" else None


def of_text(
    listing: Listing, reader: Reader, taught: Examples, least: float, layout: str | None = None
) -> TextEvaluation:
    """Read lines and pages. Pages with XML are read on their marked lines and, unless "line", whole."""
    from glyphlearn.datasets import text_images  # single glyphs need not wait for OpenCV

    def read(number: int, name: str, text: str, grey: NDArray) -> tuple[str, Result]:
        (result,) = reader.read(ImageBatch.of_grey([grey]))
        return text, replace(result, file=name)

    def evaluated(jobs: Iterable[Callable[[], Readings | ImageError]], **kind: Any) -> TextEvaluation:
        outcomes = list(parallel_map(lambda job: job(), jobs))
        return TextEvaluation(
            [pair for pairs in outcomes if isinstance(pairs, list) for pair in pairs],
            [Result("error").failed(error) for error in outcomes if isinstance(error, ImageError)],
            least,
            seen,
            **kind,
        )

    seen, jobs = _count_taught_lines(listing, taught), text_images.openers(listing, read)
    if not listing.outlines:
        return evaluated(jobs)
    pages = zip(text_images.by_page(listing), jobs, strict=True)
    marked = (
        partial(_of_marked, listing, reader, page) if page[0] in listing.outlines else job
        for page, job in pages
    )
    given = evaluated(marked, given_lines=True)
    if layout == "line":
        return given
    return evaluated(text_images.openers(text_images.as_pages(listing), read), match_lines=True, given=given)


def _of_marked(listing: Listing, reader: Reader, numbers: list[int]) -> Readings | ImageError:
    """Read a page as `read` does from its XML, and return a result for each of these lines of it."""
    from glyphlearn.datasets.text_images import on_page
    from glyphlearn.reading.transcriber import result_of

    if not reader.read_marked:
        raise SourceError("the lines that ALTO or PAGE files mark are tested without regions")
    page = listing.outlines[numbers[0]].page
    try:
        picture = load_marked(page, listing.images[numbers[0]])
        lines = reader.read_marked(page, picture).lines or []
    except ImageError as error:
        return error
    return [
        (listing.labels[n], replace(result_of([line], picture.size), file=listing.names[n]))
        for n, line in on_page(listing, numbers, {str(line.id): line for line in lines if line.outline})
    ]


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
