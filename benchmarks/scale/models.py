"""The models that are timed. The case that times a teaching leaves its model for those that read."""

import os
import subprocess
import sys
import zlib
from pathlib import Path

from benchmarks.scale import inputs


class Teaching:
    """The command `teach` with these arguments, under the present GLYPHLEARN_PRETRAINED."""

    def __init__(self, *words: str) -> None:
        key = zlib.crc32(repr((words, os.environ["GLYPHLEARN_PRETRAINED"])).encode())
        self._words, self._path = words, Path(f"taught-{key:08x}.glyph")

    def command(self) -> list[str]:
        """Return the command's words, with the way cleared for its model."""
        self._path.unlink(missing_ok=True)
        return ["teach", *self._words, "-o", str(self._path)]

    def model(self) -> str:
        """Return the model's path, after teaching it if no case has yet."""
        if not self._path.exists():
            command = [sys.executable, "-m", "glyphlearn", *self.command()]
            subprocess.run(command, check=True, capture_output=True)
        return str(self._path)


def of_glyphs(count: int = 100, method: str = "auto") -> Teaching:
    return Teaching(inputs.glyphs(count, 0), "--method", method)


def of_hanzi(count: int) -> Teaching:
    return Teaching("--font", inputs.font_file(inputs.HANZI), "--chars", inputs.hanzi(count))


def of_boards(count: int = 10) -> Teaching:
    return Teaching(inputs.boards(count, 0))


def of_lines(count: int = 50) -> Teaching:
    return Teaching(inputs.lines(count, 0))


def of_photos(count: int = 10) -> Teaching:
    return Teaching(inputs.display_photos(count, 0), "--layout", "photo")


def of_frames(count: int = 20) -> Teaching:
    folder = inputs.frames(count, 0)
    return Teaching(f"{folder}/table.csv", "--regions", f"{folder}/regions.json")
