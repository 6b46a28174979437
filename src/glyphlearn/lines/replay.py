"""Some of the starter's own training words, which are replayed while teaching against forgetting."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.files import replacing
from glyphlearn.lines.normalise import HEIGHT, RIM

FILE = Path(__file__).with_name("replay.npz")
SHEET_WIDTH = 8192  # pixels; the words lie end to end, folded into the rows of one JPEG
OFFSET, QUALITY = 64, 50


class Replay(NamedTuple):
    """Packed normalised words, with their texts, their characters' columns, and whether each is a photo."""

    images: Sequence[NDArray[np.int8]]
    texts: Sequence[str]
    spans: Sequence[NDArray]
    photographed: NDArray[np.bool_]

    def only(self, kept: Sequence[int]) -> Self:
        images, texts = [self.images[word] for word in kept], [self.texts[word] for word in kept]
        return type(self)(images, texts, [self.spans[word] for word in kept], self.photographed[list(kept)])

    def save(self, path: Path) -> None:
        row = np.hstack(self.images) + np.int16(OFFSET)
        row = np.pad(row, [(0, 0), (0, -row.shape[1] % SHEET_WIDTH)]).astype(np.uint8)
        sheet = np.vstack(np.hsplit(row, row.shape[1] // SHEET_WIDTH))
        with replacing(path) as file:
            np.savez(
                file,
                sheet=cv2.imencode(
                    ".jpg", sheet, [cv2.IMWRITE_JPEG_QUALITY, QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
                )[1],
                widths=np.array([image.shape[1] for image in self.images], np.int16),
                texts=np.frombuffer("\n".join(self.texts).encode(), np.uint8),
                spans=np.concatenate(self.spans).astype(np.float16),
                photographed=self.photographed,
            )


@cache
def load_replay() -> Replay:
    with np.load(FILE) as file:
        sheet = np.asarray(cv2.imdecode(file["sheet"], cv2.IMREAD_GRAYSCALE)).clip(0, OFFSET + 127)
        row = (np.hstack(sheet.reshape(-1, HEIGHT + 2 * RIM, SHEET_WIDTH)) - OFFSET).view(np.int8)  # type: ignore[call-overload]
        texts = file["texts"].tobytes().decode().split("\n")
        spans = np.split(file["spans"].astype(float), np.cumsum(list(map(len, texts)))[:-1])
        return Replay(np.hsplit(row, file["widths"].cumsum())[:-1], texts, spans, file["photographed"])
