"""Testing a model: what a source's images show decides how they are read and scored."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, cast

from glyphlearn.datasets.examples import Examples
from glyphlearn.datasets.listing import Listing
from glyphlearn.errors import SourceError
from glyphlearn.evaluation.metrics import Evaluation, TextEvaluation
from glyphlearn.reading import testing
from glyphlearn.reading.batch import Reader
from glyphlearn.reading.request import ReadingOptions
from glyphlearn.registry import Recogniser
from glyphlearn.results import UNKNOWN

if TYPE_CHECKING:
    from glyphlearn.cameras.recogniser import CameraRecogniser


def evaluate(
    source: Any,
    labels: Iterable[object] | None,
    recogniser: Recogniser,
    taught: str,
    examples: Callable[[], Examples],
    reader: Callable[..., Reader],
    options: ReadingOptions,
) -> Evaluation | TextEvaluation:
    """Read labelled images, and score the results. `taught` is the layout of the model's `examples`."""
    least = recogniser.min_confidence if (given := options.get("min_confidence")) is None else given
    if taught == "regions":
        from glyphlearn.cameras.testing import of_frames

        camera = cast("CameraRecogniser", recogniser)
        return of_frames(source, labels, camera, reader(**options), examples(), least)
    listing = Listing.of(source, labels, options.get("layout"), taught)
    if not listing.labels:
        raise SourceError("there is nothing to test: no image has a label that can be used")
    if listing.layout == "glyph":
        known = set(recogniser.labels) - {UNKNOWN}
        return testing.of_glyphs(
            listing, reader(**options), examples(), known, least, recogniser.false_accept
        )
    if listing.layout == "photo":
        from glyphlearn.photos.examples import evaluate_photos

        return evaluate_photos(listing, reader(**options), examples(), least)
    layout = options.get("layout") or testing.layout_of(listing, taught)
    lines = examples() if taught == "line" else Examples.none()
    return testing.of_text(listing, reader(**options | {"layout": layout}), lines, least, layout)
