"""Read each frame of a source."""

import math
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Unpack

from glyphlearn.datasets.listing import FilePath
from glyphlearn.errors import GlyphlearnError
from glyphlearn.model import Model, ReadingOptions
from glyphlearn.reading.batch import Reader
from glyphlearn.results import Result
from glyphlearn.watching.counter import RisingCounter, value_of
from glyphlearn.watching.frames import Frames
from glyphlearn.watching.sources import frames_of


@dataclass(frozen=True)
class Observation:
    """A frame's `result`, its `time` in UTC and, for a video file, how many `seconds` into it that is."""

    time: datetime
    result: Result
    seconds: float | None = None

    @property
    def value(self) -> Decimal | None:
        """The number that was read, or None if the frame was refused or its text is not one number."""
        return value_of(self.result)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as `glyphlearn watch` prints them."""
        fields: dict[str, Any] = {"time": self.time.isoformat(timespec="milliseconds")}
        if self.seconds is not None:
            fields["seconds"] = self.seconds
        value = self.value
        fields["value"] = None if value is None else int(value) if value == int(value) else float(value)
        return fields | self.result.to_dict()


def watch(
    model: Model,
    source: FilePath | int,
    *,
    every: float | None = None,
    rising: float | None = None,
    **options: Unpack[ReadingOptions],
) -> Generator[Observation, None, None]:
    """Read a video file, a camera by its number, a stream's address, or a folder that fills.

    One frame is read `every` so many seconds; by default, as many as can be. With `rising`, a value that
    falls, or gains more than that a frame, has the status "mismatch". The options are those of `Model.read`.
    Only a video file comes to an end. Closing the generator lets go of the source.
    """
    for name, number in {"every": every, "rising": rising}.items():
        if number is not None and not 0 <= number < math.inf:
            raise GlyphlearnError(f"{name} must be a number from 0, not {number}")
    frames = frames_of(source, every)
    return _observations(frames, model.reader(**options), None if rising is None else RisingCounter(rising))


def _observations(
    frames: Frames, reader: Reader, counter: RisingCounter | None
) -> Generator[Observation, None, None]:
    with closing(frames):
        for frame in frames:
            for _, result in reader.results([frame.image]):
                result.rename(frame.file)
                if counter:
                    counter.check(result)
                yield Observation(frame.time, result, frame.seconds)
