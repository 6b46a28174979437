"""Reading a row of glyphs with a model that was taught them one by one."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.glyphs.calibration import MIN_CONFIDENCE
from glyphlearn.glyphs.ensemble_weights import PLAIN
from glyphlearn.glyphs.recogniser import GlyphRecogniser
from glyphlearn.images.foreground import ForegroundMaps, to_grey
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.lines.engine import Posteriors
from glyphlearn.lines.geometry import LineGeometry, find_geometry
from glyphlearn.lines.language_model import LanguageModel
from glyphlearn.lines.normalise import INK, MARGIN, RIM, Normalisation, NormalisedLine, straighten
from glyphlearn.lines.sizing import REACH, SizePrior
from glyphlearn.results import UNKNOWN, Result
from glyphlearn.text import SPACE, runs_leftwards

# In a strip's pixels, where the text is about 25 high.
NARROWEST, WIDEST, WIDEST_GAP, WORD_GAP = 5, 36, 7, 8
SPECK = 3.0  # pixels of ink
SLIDES = 8  # places tried in a cell's width
FRAMES = 6  # for each glyph: it, a space, and blanks to part them


class _Glyph(NamedTuple):
    result: Result
    left: float
    right: float


class GlyphRowModel:
    """Plain ink is cut at gaps and narrows, and the cuts that read best are kept. Among clutter there are no
    gaps to trust, so a cell of the taught shape slides along instead.
    """

    spaces, min_confidence = True, MIN_CONFIDENCE

    def __init__(self, reader: GlyphRecogniser, examples: ImageBatch) -> None:
        self.reader, self.alphabet = reader, [" ", *(label for label in reader.labels if label != UNKNOWN)]
        self.leftwards, self.language = runs_leftwards(self.alphabet), LanguageModel.of([], self.alphabet)
        self.language.scores[:] = 0
        sample = examples[np.unique(np.linspace(0, len(examples) - 1, 60).astype(int))]
        bands = [find_geometry(to_grey(sample.picture(number).pixels)) for number in range(len(sample))]
        self.plain = np.median(ForegroundMaps(sample).clutter) < PLAIN
        # A taught picture's height in band sizes, and its width and its glyph's place in heights.
        self.height = float(np.median([len(band.grey) / band.size for band in bands]))
        self.aspect = float(np.median([band.grey.shape[1] / len(band.grey) for band in bands]))
        self.middle = float(np.median([band.centre.mean() / len(band.grey) for band in bands]))
        self.pixels = int(np.median([len(band.grey) for band in bands]))

    def calibrated(self, probabilities: NDArray) -> NDArray:
        return probabilities

    def posteriors(self, band: LineGeometry, usual: SizePrior | None) -> Posteriors:
        scale = band.size * band.reach / REACH
        strip = straighten(band, Normalisation(scale, scale, band.lightness > 0))
        glyphs = self._cut(strip, band) if self.plain else self._slide(strip, band)
        probabilities = np.zeros((FRAMES * len(glyphs) + 1, len(self.alphabet) + 2), np.float32)
        gaps = np.array([after.left - before.right for before, after in pairwise(glyphs)])
        for number, (result, _, _) in enumerate(glyphs):
            frame = probabilities[FRAMES * number + 1]
            for label, confidence in [(result.guess, result.confidence + 1e-6), *result.alternatives]:
                frame[self.alphabet.index(label or self.alphabet[1])] = confidence
            frame[-2] = max(1 - frame.sum(), 0)
            if number < len(gaps) and gaps[number] > max(
                WORD_GAP, WORD_GAP / 2 + 1.5 * np.quantile(gaps, 0.4)
            ):
                probabilities[FRAMES * number + 4, SPACE] = 1
        probabilities[:, -1] = probabilities.sum(axis=1) == 0
        spans = np.array([glyph[1:] for glyph in glyphs]).reshape(-1, 2)

        def boxes(symbols: NDArray, frames: NDArray, to_page: NDArray) -> NDArray:
            chosen = spans[frames // FRAMES]
            return strip.boxes(chosen.mean(axis=1), np.diff(chosen)[:, 0] / 1.3, to_page)

        return Posteriors(probabilities, boxes)

    def _cut(self, strip: NormalisedLine, band: LineGeometry) -> list[_Glyph]:
        pieces = _pieces(np.where(strip.ink > INK, strip.ink, 0)[RIM // 2 : -RIM // 2].sum(axis=0))
        joins = [
            (first, last)
            for last in range(len(pieces))
            for first in range(max(last - 6, 0), last + 1)
            if first == last
            or (
                pieces[last, 1] - pieces[first, 0] <= WIDEST
                and (pieces[first + 1 : last + 1, 0] - pieces[first:last, 1]).max() <= WIDEST_GAP
            )
        ]
        spans = [(pieces[first, 0], pieces[last, 1]) for first, last in joins]
        results = self._read([self._alone(strip, band, *span) for span in spans])
        best: list[tuple[float, list[_Glyph]]] = [
            (-np.inf if end else 0.0, []) for end in range(len(pieces) + 1)
        ]
        for (first, last), span, result in zip(joins, spans, results, strict=True):
            # Every column of ink must be accounted for, and parting what touches must earn its place.
            width = np.diff(pieces[first : last + 1]).sum()
            touching = first > 0 and pieces[first, 0] == pieces[first - 1, 1]
            merit = best[first][0] + width * np.log(result.confidence + 0.02) - 0.3 - 1.5 * touching
            if merit > best[last + 1][0]:
                best[last + 1] = merit, [*best[first][1], _Glyph(result, *span)]
        return best[-1][1]

    def _alone(self, strip: NormalisedLine, band: LineGeometry, left: int, right: int) -> NDArray[np.uint8]:
        """The ink between two columns, with its slant, framed as the taught glyphs were."""
        rows = max(self.height * band.size / strip.down, 2 * REACH)
        zoom = max(self.pixels, 40) / rows
        height, width = round(rows * zoom), round(max(self.aspect * rows, right - left + 2) * zoom)
        middle = len(strip.ink) / 2
        to_frame = zoom * np.array(
            [[1, strip.slant, -strip.slant * middle - (right - left) / 2], [0, 1, -middle]]
        )
        to_frame[:, 2] += width / 2, self.middle * height
        ink = cv2.warpAffine((strip.ink[:, left:right] - 0.1).clip(0, 1), to_frame, (width, height))
        return (255 - 255 * ink).astype(np.uint8)

    def _slide(self, strip: NormalisedLine, band: LineGeometry) -> list[_Glyph]:
        rows = min(self.height * band.size, 1.15 * len(band.grey))
        cell = max(self.aspect * rows, SLIDES)
        places = np.arange(
            min(0.3 * cell, band.grey.shape[1] / 2),
            max(band.grey.shape[1] - 0.3 * cell, band.grey.shape[1] / 2) + 1,
            cell / SLIDES,
        )
        centres = np.interp(places / band.grey.shape[1], np.linspace(0, 1, len(band.centre)), band.centre)
        centres = np.clip(
            centres + (0.5 - self.middle) * rows, 0.45 * rows, max(len(band.grey) - 0.45 * rows, 0.45 * rows)
        )
        size = round(cell), max(round(rows), 1)
        results = self._read(
            [cv2.getRectSubPix(band.grey, size, place) for place in zip(places, centres, strict=True)]
        )
        odds = np.array(
            [np.log((result.confidence + 1e-3) / (1.001 - result.confidence)) for result in results]
        )
        odds = np.convolve(np.pad(odds, 1, "edge"), [0.25, 0.5, 0.25], "valid")
        kept: list[int] = []
        for index in np.argsort(-odds):
            # A doubtful cell counts only where there is a whole glyph's room for it.
            room = (0.55 if odds[index] > 2 else 0.8) * cell
            if results[index].guess and all(abs(places[index] - places[other]) >= room for other in kept):
                kept.append(index)
        half, columns = cell / strip.across / 2, places / strip.across + MARGIN
        return [
            _Glyph(results[index], columns[index] - half, columns[index] + half) for index in sorted(kept)
        ]

    def _read(self, images: list[NDArray]) -> list[Result]:
        return self.reader.read(ImageBatch.of_grey(images), 0)


def _pieces(ink: NDArray) -> NDArray:
    """The first and last columns of each run of ink, cut where it narrows. (n, 2)."""
    pieces = []
    for start, stop in np.flatnonzero(np.diff(np.r_[False, ink > 0, False])).reshape(-1, 2):
        cuts = [start, stop]
        for column in start + np.argsort(ink[start:stop], kind="stable"):
            narrows = (
                ink[column] <= ink[max(column - 2, 0) : column + 3].min()
                and ink[column] < 0.5 * ink[start:stop].max()
            )
            if narrows and min(abs(column - cut) for cut in cuts) >= NARROWEST:
                cuts.append(column)
        cuts.sort()
        pieces += list(pairwise(cuts)) * bool(ink[start:stop].sum() >= SPECK)
    return np.array(pieces, int).reshape(-1, 2)
