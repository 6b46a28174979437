"""Tell what kind of source the user named."""

import os
from functools import partial
from pathlib import Path

from glyphlearn.datasets.listing import FilePath
from glyphlearn.errors import SourceError, cause
from glyphlearn.images.folders import is_image_name
from glyphlearn.watching import folder, video, web
from glyphlearn.watching.addresses import is_address, without_secrets
from glyphlearn.watching.frames import Frames
from glyphlearn.watching.live import reconnecting


def frames_of(source: FilePath | int, every: float | None) -> Frames:
    """Return the source's frames, `every` seconds apart. Nothing is opened until the first is asked for."""
    text = str(source) if isinstance(source, int) else os.fspath(source)
    if is_address(text):
        name = without_secrets(text)
        connect = web.frames if text.lower().startswith(("http://", "https://")) else video.live_frames
        return reconnecting(partial(connect, text, name), name, every)
    if isinstance(source, int) or (text.isdecimal() and not os.path.lexists(text)):
        name = f"camera {text}"
        return reconnecting(partial(video.live_frames, int(text), name), name, every)
    try:
        os.stat(text)  # noqa: PTH116 (Path would take "" for the current folder)
    except OSError as error:  # which holds the whole text, and that may be a mistyped address
        raise SourceError(cause(error), without_secrets(text)) from None
    if Path(text).is_char_device():
        return reconnecting(partial(video.live_frames, text, text), text, every)
    if Path(text).is_dir() or (is_image_name(text) and not text.lower().endswith(".gif")):
        return folder.frames(text, every)
    return video.recorded_frames(text, every)
