"""Read labelled frames, to see how a fixed camera's model does."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from typing import Any

from glyphlearn._compute.threads import parallel_map, serial_libraries
from glyphlearn.cameras.crops import crop_of, located, of_regions, open_frame
from glyphlearn.cameras.frames import Frame, list_frames
from glyphlearn.cameras.recogniser import CameraRecogniser
from glyphlearn.cameras.zeros import restored
from glyphlearn.datasets.examples import Examples, fingerprints
from glyphlearn.datasets.listing import Listing
from glyphlearn.dials.dial import Dial
from glyphlearn.dials.scale import value_of
from glyphlearn.errors import ImageError, SourceError
from glyphlearn.evaluation.frames import CameraEvaluation
from glyphlearn.evaluation.metrics import Evaluation
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.reading.batch import Reader
from glyphlearn.reading.transcriber import result_of
from glyphlearn.results import UNKNOWN, Result
from glyphlearn.segmentation.segment import segment


def of_frames(
    source: Any,
    labels: Iterable[object] | None,
    camera: CameraRecogniser,
    reader: Reader,
    taught: Examples,
    least: float,
) -> CameraEvaluation:
    """Read frames, given as to `teach`. One that cannot be opened or aligned is among the `errors`."""
    known = set(taught.fingerprints())

    def read(frame: Frame) -> tuple[Result, int]:
        try:
            picture = open_frame(frame)
            (result,) = reader.read(ImageBatch.of([picture]))
            if result.error:
                raise result.error
            crops = ImageBatch.of(
                [
                    crop_of(region)
                    for region in segment(picture, form=camera.form).lines
                    if region.id in frame.labels
                ]
            )
        except ImageError as error:
            return Result("error").failed(located(error, frame)), 0
        return replace(result, file=frame.name), sum(map(known.__contains__, fingerprints(crops)))

    frames = _as_taught(list_frames(source, labels, camera.form.names), camera, taught)
    if not frames:
        raise SourceError("there is nothing to test: no frame has a label")
    with serial_libraries:
        results, seen = zip(*parallel_map(read, frames), strict=True)
    regions = {name: Evaluation([], [], [], least, lambda _: None) for name in camera.form.names}
    wholes, shown = [], []
    for frame, result in zip(frames, results, strict=True):
        lines, texts = [], []
        for line in result.lines or ():
            if label := frame.labels.get(line.region):
                own = Result(line.status, line.text, line.guess, line.confidence, file=frame.name)
                (regions[line.region].untaught if label == UNKNOWN else regions[line.region].taught).append(
                    (label, own)
                )
            if label and label != UNKNOWN:
                lines.append(line)
                texts.append(label)
        if lines:
            whole = (
                result
                if len(lines) == len(result.lines)
                else replace(result_of(lines, result.size), file=frame.name)
            )
            wholes.append(("\n".join(texts), whole))
            shown.append(frame)
    listing = Listing(
        [frame.name for frame in shown],
        [text for text, _ in wholes],
        [frame.image for frame in shown],
        "line",
        {},
    )
    errors = [result for result in results if result.error]
    return CameraEvaluation(wholes, errors, least, sum(seen), regions=regions, listing=listing)


def _as_taught(frames: list[Frame], camera: CameraRecogniser, taught: Examples) -> list[Frame]:
    """Write each label as the model would, so that a spreadsheet's way with numbers counts as no error."""
    for region in camera.form.regions:
        own = [frame.labels for frame in frames if region.name in frame.labels]
        texts, recogniser = [labels[region.name] for labels in own], camera.part(region.name).recogniser
        if isinstance(recogniser, Dial):
            texts = [
                text if (value := value_of(text)) is None else recogniser.written(value) for text in texts
            ]
        else:
            earlier = list(compress(taught.labels, of_regions(taught.names, [region.name])))
            texts = restored(region.name, texts, camera.form.constraint(region), earlier)
        for labels, text in zip(own, texts, strict=True):
            labels[region.name] = text
    return frames
