"""Some of the starter's own training words, which are replayed while teaching against forgetting."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.files import replacing
from glyphlearn.lines.alphabet import Transcriptions
from glyphlearn.lines.augment import Augmenter
from glyphlearn.lines.normalise import HEIGHT, RIM
from glyphlearn.lines.optimiser import Sample
from glyphlearn.lines.profile import Profile
from glyphlearn.text import SPACE

FILE = Path(__file__).with_name("replay.npz")
SHEET_WIDTH = 8192  # pixels; the words lie end to end, folded into the rows of one JPEG
OFFSET, QUALITY = 64, 50  # of the JPEG's grey levels, and of its compression
WELL_TAUGHT = 3  # times; a symbol that is taught as often is replayed half as much
PHOTO_WEIGHT = 3  # of a photo against a word of print, when values are taught


class Replay(NamedTuple):
    """Packed normalised words, with their texts, their characters' columns, and whether each is a photo."""

    images: Sequence[NDArray[np.int8]]
    texts: Sequence[str]
    spans: Sequence[NDArray]
    photographed: NDArray[np.bool_]

    def sampler(
        self, spelling: Transcriptions, profile: Profile
    ) -> Callable[[np.random.Generator], Sample] | None:
        """Return a source of batches of the words that the classes spell, around the least taught."""
        classes = spelling.alphabet + spelling.outsiders
        places = {symbol: place for place, symbol in enumerate(classes)}
        wanted = self.photographed <= profile.photographed
        if not (words := [n for n in np.flatnonzero(wanted).tolist() if places.keys() >= set(self.texts[n])]):
            return None
        augmenter = Augmenter(
            [self.images[word] for word in words],
            [np.array([places[symbol] for symbol in self.texts[word]]) for word in words],
            [self.spans[word] for word in words],
            classes,
            [[place] for place in range(len(classes))],
            len(classes) + 2,
            profile.augmentation._replace(decimal_points=0, small_print=0, flipped=0, rejects=0.01, rarity=0),
        )
        need = 1 / (1 + np.bincount(np.concatenate(spelling.symbols), minlength=len(classes)) / WELL_TAUGHT)
        need[SPACE] = 0
        weights = np.where(self.photographed[words], PHOTO_WEIGHT, 1.0)
        return partial(augmenter.sample, augmenter.sampling_distribution(weights, need))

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
