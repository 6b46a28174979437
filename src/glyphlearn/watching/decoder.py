"""A program that decodes a video for `video`, which runs it. It imports nothing of glyphlearn.

Its input is a pickle of (source, is live, every, timeout), and then a byte for each frame that is wanted.
Its output is a pickle of (RGB pixels, seconds into the video) for each, and at last the share of its stated
frames that the video had.
"""

import math
import os
import pickle
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

import cv2

ROUNDING = 1e-4  # seconds by which a frame's time may fall short of when one is due


def main() -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # OpenCV logs to standard output too.
    source, is_live, every, timeout = pickle.load(requests)
    wanted = threading.Semaphore(0)

    def listen() -> None:
        while requests.read(1):
            wanted.release()
        os._exit(0)  # The program that asked has ended.

    def reply(message: object) -> None:
        pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    threading.Thread(target=listen, daemon=True).start()
    capture, count, due = _opened(source, timeout), 0, 0.0
    for seconds in _grabbed(capture, timeout if is_live else math.inf):
        count += 1
        # A live frame that nobody waits for is dropped. A file's is kept until it is wanted.
        if wanted.acquire(blocking=False) if is_live else seconds >= due and wanted.acquire():
            reply((cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB), seconds))
            due = ((seconds + ROUNDING) // every + 1) * every - ROUNDING if every else 0
    reply(count / max(capture.get(cv2.CAP_PROP_FRAME_COUNT), 1))
    os._exit(0)


def _opened(source: int | str, timeout: float) -> cv2.VideoCapture:
    if isinstance(source, int) or source.startswith("/dev/v"):  # /dev/video0, or a link in /dev/v4l
        return cv2.VideoCapture(source)
    limit = round(1000 * timeout)
    limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, limit, cv2.CAP_PROP_READ_TIMEOUT_MSEC, limit]
    name: Any = (
        source if source.isprintable() else os.fsencode(source)
    )  # Text that is not Unicode crashes it.
    return cv2.VideoCapture(name, cv2.CAP_FFMPEG, limits)


def _grabbed(capture: cv2.VideoCapture, timeout: float) -> Iterator[float]:
    """Step through the frames, and yield each one's time in seconds."""
    seconds: float | None = None
    asked = time.monotonic()
    # When a stream times out, FFmpeg gives the old frames that it still holds.
    while capture.grab() and time.monotonic() - asked < timeout:
        stated = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        # A bare H.264 file has no times, and the last frames of some others have 0.
        seconds = 0.0 if seconds is None else stated if stated > seconds else seconds + _period(capture)
        yield seconds
        asked = time.monotonic()


def _period(capture: cv2.VideoCapture) -> float:
    rate = capture.get(cv2.CAP_PROP_FPS)
    return 1 / rate if rate > 0 else 0


if __name__ == "__main__":
    main()
