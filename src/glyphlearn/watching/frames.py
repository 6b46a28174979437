"""What every source gives, and how one fails."""

from collections.abc import Generator
from datetime import UTC, datetime
from typing import NamedTuple

from glyphlearn.images.load import ImageLike

TIMEOUT = 15  # seconds of silence, after which a live source counts as lost


class Frame(NamedTuple):
    """An image, when it came, what to call it in results, and how many `seconds` into a video file it is."""

    image: ImageLike
    time: datetime
    file: str
    seconds: float | None = None


Frames = Generator[Frame, None, None]


class Interrupted(Exception):
    """A live source gives no more frames. The message is the cause, and holds no part of the address."""


def now() -> datetime:
    return datetime.now(UTC)
