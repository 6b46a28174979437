"""Take frames from a live source at an even pace, and connect again when it is lost."""

import logging
import time
from collections.abc import Callable
from contextlib import closing

from glyphlearn.errors import SourceError
from glyphlearn.watching.frames import Frames, Interrupted

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 15  # seconds between tries, doubling, so that a camera can finish starting
STILL_EVERY = 1.0  # seconds between still images by default, as a small camera has little to spare

logger = logging.getLogger("glyphlearn")


def reconnecting(connect: Callable[[], Frames], name: str, every: float | None) -> Frames:
    """Yield frames without end, each asked for at least `every` seconds after the last.

    `connect` yields a fresh frame whenever it is asked. It ends after a still image, and raises
    `Interrupted` if it fails. Failing before the first frame is an error: the source is likely misnamed.
    """
    has_worked, pause = False, 0.0
    while True:
        connected = asked = time.monotonic()
        try:
            with closing(connect()) as frames:
                for frame in frames:
                    if pause:
                        logger.info("%s: connected again", name)
                    has_worked, pause = True, 0.0
                    yield frame
                    asked = _wait_until(asked + (every or 0))
            if every is None:
                _wait_until(connected + STILL_EVERY)
        except Interrupted as error:
            if not has_worked:
                raise SourceError(str(error), name) from None
            if not pause:
                logger.warning("%s: %s; trying again until it is back", name, error)
            pause = min(2 * pause or FIRST_PAUSE, LONGEST_PAUSE)
            time.sleep(pause)


def _wait_until(moment: float) -> float:
    """Sleep until then, and return the time."""
    time.sleep(max(0, moment - time.monotonic()))
    return time.monotonic()
