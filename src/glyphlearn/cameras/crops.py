"""A fixed camera's examples: the crops of its frames' regions, each named REGION/FRAME."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial
from itertools import compress, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.threads import parallel_map, serial_libraries
from glyphlearn.cameras.frames import Frame, list_frames
from glyphlearn.cameras.zeros import restored
from glyphlearn.constraints.constraint import Constraint
from glyphlearn.datasets.examples import Examples, OnError, check_counts, check_pixels, distinct, report
from glyphlearn.errors import ImageError, SourceError
from glyphlearn.images.foreground import to_grey
from glyphlearn.images.image_batch import MAX_SIDE, ImageBatch
from glyphlearn.images.inputs import MAX_PAGE_SIDE
from glyphlearn.images.load import Picture, load_pages
from glyphlearn.lines.decoder import Decoder
from glyphlearn.lines.geometry import take_line
from glyphlearn.lines.recogniser import LineRecogniser
from glyphlearn.progress import Progress
from glyphlearn.segmentation.containers import TextLine
from glyphlearn.segmentation.form import Form
from glyphlearn.segmentation.segment import segment
from glyphlearn.text import composed

FONT = "%font/"  # begins the names of the lines that a font drew, which no region's prefix can
ROOM_FOR_ZEROS = 1.1  # width over height, from which a box may hold more than one digit


def prefix(region: str) -> str:
    """Return how the names of a region's examples begin. No prefix is the beginning of another."""
    return region.replace("%", "%25").replace("/", "%2F") + "/"


def of_regions(names: list[str], regions: Iterable[str]) -> NDArray[np.bool_]:
    """Return a mask of the examples that belong to these regions."""
    prefixes = tuple(map(prefix, regions))
    return np.array([name.startswith(prefixes) for name in names], bool)


def as_drawn(lines: Examples) -> Examples:
    return replace(lines, names=[FONT + name for name in lines.names])


def crop_of(region: TextLine) -> Picture:
    """Cut a region out as it is stored, with its shorter side no longer than a glyph's."""
    pixels = region.crop().pixels
    return next(load_pages(pixels, MAX_SIDE * max(pixels.shape[:2]) // min(pixels.shape[:2])))


def open_frame(frame: Frame) -> Picture:
    picture, *more = islice(load_pages(frame.image, MAX_PAGE_SIDE), 2)
    if more:
        raise ImageError("the file has several pages, but its labels can be those of only one frame")
    return picture


def located(error: ImageError, frame: Frame) -> ImageError:
    return error if error.path else error.at(frame.image if isinstance(frame.image, str) else frame.name)


def gather_crops(
    source: Any,
    labels: Iterable[object] | None,
    form: Form,
    known: Examples,
    on_error: OnError | None,
    progress: Progress,
) -> Examples:
    """Align the frames of a source, and cut out their labelled regions. `known` were taught before."""

    def cut(frame: Frame) -> dict[str, Picture] | ImageError:
        try:
            regions = segment(open_frame(frame), form=form).lines
        except ImageError as error:
            return located(error, frame)
        return {region.id: crop_of(region) for region in regions if region.id in frame.labels}

    frames, size = list_frames(source, labels, form.names), 0
    check_counts([label for frame in frames for label in frame.labels.values()], "regions")
    found: dict[str, list[tuple[Frame, Picture]]] = {name: [] for name in form.names}
    with serial_libraries:
        for done, (frame, crops) in enumerate(zip(frames, parallel_map(cut, frames), strict=True), 1):
            if isinstance(crops, ImageError):
                report(crops, on_error)
            else:
                for name, crop in crops.items():
                    found[name].append((frame, crop))
                check_pixels(size := size + sum(crop.pixels.size for crop in crops.values()))
            progress("Opening images", done / len(frames))
    names, texts, pictures = [], [], []
    for region in form.regions:
        pairs, (width, height) = found[region.name], region.size
        taught = list(compress(known.labels, of_regions(known.names, [region.name])))
        may_be_line = region.holds == "line" or (not region.holds and width >= ROOM_FOR_ZEROS * height)
        read = partial(_read_number, [crop for _, crop in pairs]) if may_be_line else None
        typed = [frame.labels[region.name] for frame, _ in pairs]
        names += [prefix(region.name) + frame.name for frame, _ in pairs]
        texts += restored(region.name, typed, form.constraint(region), taught, read)
        pictures += [crop for _, crop in pairs]
    return Examples(distinct(names), texts, ImageBatch.of(pictures), np.zeros(len(names), bool))


@cache
def _number_decoder() -> Decoder:
    return Decoder(LineRecogniser.starter(), Constraint.of("0123456789.,-", None, None), 0)


def _read_number(crops: list[Picture], index: int) -> str:
    geometry, to_crop = take_line(to_grey(crops[index].pixels))
    line = _number_decoder().line(geometry, None, to_crop, crops[index].size)
    return line.guess.replace(" ", "") if line else ""


def named_crops(examples: Examples, names: Iterable[object]) -> NDArray[np.bool_]:
    """Return a mask of the examples that have one of these as their label, or else name, frame or region."""
    found, parts = np.zeros(len(examples), bool), [name.partition("/") for name in examples.names]
    for name in (composed(str(name)) for name in names):
        meanings = (
            [label == name for label in examples.labels],
            [each == name for each in examples.names],
            [frame == name for *_, frame in parts],
            of_regions(examples.names, [name, name.removesuffix("/")]).tolist(),
            [name == FONT and each.startswith(FONT) for each in examples.names],
        )
        if not (meant := next(filter(any, meanings), None)):
            raise SourceError(f"there is no label, example, frame or region named {name!r} to forget")
        found |= meant
    return found


def updated_crops(old: Examples, new: Examples) -> Examples:
    """Add the new crops. One that is taught again in the same region takes its new name and label."""

    def keys(examples: Examples) -> list[tuple[str, bytes]]:
        return list(
            zip((name.partition("/")[0] for name in examples.names), examples.fingerprints(), strict=True)
        )

    again = set(keys(new))
    return old.only([key not in again for key in keys(old)]).joined(new)


def check_same_boxes(old: Form, new: Form, kept: Examples) -> None:
    """Raise if other regions would leave kept examples with no region, or with another box than their own."""
    places = {region.name: (region.box, region.angle) for region in new.regions}
    for region in old.regions:
        if (
            places.get(region.name) != (region.box, region.angle)
            and of_regions(kept.names, [region.name]).any()
        ):
            raise SourceError(
                f"the region {region.name} is {'moved' if region.name in places else 'gone'}, and the model "
                f"holds only what was in its old box; drop that with --forget {region.name}/, or teach afresh"
            )
