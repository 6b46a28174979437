"""Reading a row of glyphs with a model that was taught them one by one."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from glyphlearn.direction import is_right_to_left
from glyphlearn.glyphs.calibration import MIN_CONFIDENCE
from glyphlearn.glyphs.ensemble_weights import PLAIN_CLUTTER
from glyphlearn.glyphs.recogniser import GlyphRecogniser, Prediction
from glyphlearn.images.foreground import ForegroundMaps, to_grey
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.lines.confidence import Calibration
from glyphlearn.lines.confusion import REJECT, ConfusionNetwork, merged
from glyphlearn.lines.decoder import Recognition
from glyphlearn.lines.decoding import TextPrior
from glyphlearn.lines.geometry import LineGeometry, find_geometry
from glyphlearn.lines.language_model import LanguageModel
from glyphlearn.lines.normalise import INK, MARGIN, RIM, Normalisation, NormalisedLine, normalise
from glyphlearn.lines.sizing import REACH, SizePrior
from glyphlearn.results import UNKNOWN
from glyphlearn.segmentation.conventions import Conventions
from glyphlearn.text import SPACE

# In a normalised line's pixels, where the text is about 25 high.
NARROWEST, WIDEST, WIDEST_GAP, WORD_GAP = 5, 36, 7, 8
SPECK = 3.0  # pixels of ink
SLIDES = 8  # places tried in a cell's width
SURE_ODDS, SURE_ROOM = 2.0, 0.55  # the log odds of a sure window, and how many cells it keeps from the next
DOUBTFUL_ROOM = 0.8  # and how many pitches a doubtful one keeps
PITCH_QUANTILE = 0.15  # of the distances between sure windows, of which some span a doubtful glyph
MOST_PIECES = 7  # of ink that one glyph may be broken into
GLYPH_COST, CUT_COST = 0.3, 1.5  # in log probability: of each glyph, and of cutting ink that touches


class _Glyph(NamedTuple):
    """A glyph's likeliest classes with their probabilities, and its columns in the normalised line."""

    classes: NDArray
    probabilities: NDArray
    left: float
    right: float


class GlyphRowModel:
    """The `LineModel` of a glyph recogniser, which lets the decoder and its constraints work on rows.

    Plain ink is over-segmented at gaps and narrows, and dynamic programming keeps the cuts that classify
    best. Among clutter there are no gaps to trust, so a window of the taught shape slides along instead.
    """

    min_confidence, calibration = MIN_CONFIDENCE, Calibration()

    def __init__(self, recogniser: GlyphRecogniser, examples: ImageBatch) -> None:
        self.recogniser = recogniser
        self.alphabet = [" ", *(label for label in recogniser.labels if label != UNKNOWN)]
        self._symbols = np.cumsum([label != UNKNOWN for label in recogniser.labels])  # of each class
        self.right_to_left = is_right_to_left(self.alphabet)
        self.prior = TextPrior(LanguageModel.of([], self.alphabet))
        self.prior.language.scores[:] = 0
        self.conventions, self.detector = Conventions.of(self.alphabet), None
        sample = examples[np.unique(np.linspace(0, len(examples) - 1, 60).astype(int))]
        geometries = [find_geometry(to_grey(sample.picture(number).pixels)) for number in range(len(sample))]
        self.plain = np.median(ForegroundMaps(sample).clutter) < PLAIN_CLUTTER
        # A taught picture's height in text sizes, and its width and its glyph's place in heights.
        self.height = float(np.median([len(geometry.grey) / geometry.size for geometry in geometries]))
        self.aspect = float(
            np.median([geometry.grey.shape[1] / len(geometry.grey) for geometry in geometries])
        )
        self.middle = float(
            np.median([geometry.centre.mean() / len(geometry.grey) for geometry in geometries])
        )
        self.pixels = int(np.median([len(geometry.grey) for geometry in geometries]))

    def recognise(self, geometry: LineGeometry, usual: SizePrior | None, hasty: bool) -> Recognition:
        scale = geometry.size * geometry.reach / REACH
        line = normalise(geometry, Normalisation(scale, scale, geometry.lightness > 0))
        glyphs = self._cut(line, geometry) if self.plain else self._slide(line, geometry)
        spans = np.array([(glyph.left, glyph.right) for glyph in glyphs]).reshape(-1, 2)
        centres, gaps = spans.mean(axis=1), spans[1:, 0] - spans[:-1, 1]
        spaced = np.flatnonzero(
            gaps > max(WORD_GAP, WORD_GAP / 2 + 1.5 * np.quantile(gaps, 0.4) if len(gaps) else 0)
        )
        probabilities = np.zeros((len(glyphs) + len(spaced), len(self.alphabet) + 2), np.float32)
        for slot, glyph in zip(probabilities, glyphs, strict=False):
            slot[self._symbols[glyph.classes]] = glyph.probabilities
            slot[self._symbols[glyph.classes[0]]] += 1e-6  # a guess even at 0
            slot[REJECT] = max(1 - slot.sum(), 0)
        probabilities[len(glyphs) :, SPACE] = 1

        def boxes(symbols: NDArray, columns: NDArray, to_page: NDArray) -> NDArray:
            return line.boxes(columns, np.interp(columns, centres, np.diff(spans)[:, 0]) / 1.3, to_page)

        return Recognition(merged(ConfusionNetwork(probabilities, np.r_[centres, spans[spaced, 1]])), boxes)

    def _cut(self, line: NormalisedLine, geometry: LineGeometry) -> list[_Glyph]:
        pieces = _pieces(np.where(line.ink > INK, line.ink, 0)[RIM // 2 : -RIM // 2].sum(axis=0))
        joins = [
            (first, last)
            for last in range(len(pieces))
            for first in range(max(last + 1 - MOST_PIECES, 0), last + 1)
            if first == last
            or (
                pieces[last, 1] - pieces[first, 0] <= WIDEST
                and (pieces[first + 1 : last + 1, 0] - pieces[first:last, 1]).max() <= WIDEST_GAP
            )
        ]
        spans = [(pieces[first, 0], pieces[last, 1]) for first, last in joins]
        if not spans:
            return []
        classes, probabilities, _, _ = self._predict([self._alone(line, geometry, *span) for span in spans])
        best: list[tuple[float, list[_Glyph]]] = [
            (-np.inf if end else 0.0, []) for end in range(len(pieces) + 1)
        ]
        for n, (first, last) in enumerate(joins):
            # Every column of ink must be accounted for, and parting what touches must earn its place.
            width = np.diff(pieces[first : last + 1]).sum()
            touching = first > 0 and pieces[first, 0] == pieces[first - 1, 1]
            score = (
                best[first][0] + width * np.log(probabilities[n, 0] + 0.02) - GLYPH_COST - CUT_COST * touching
            )
            if score > best[last + 1][0]:
                best[last + 1] = score, [*best[first][1], _Glyph(classes[n], probabilities[n], *spans[n])]
        return best[-1][1]

    def _alone(
        self, line: NormalisedLine, geometry: LineGeometry, left: int, right: int
    ) -> NDArray[np.uint8]:
        """Return the ink between two columns, with its slant, placed as the taught glyphs were."""
        rows = max(self.height * geometry.size / line.down, 2 * REACH)
        zoom = max(self.pixels, 40) / rows
        height, width = round(rows * zoom), round(max(self.aspect * rows, right - left + 2) * zoom)
        middle = len(line.ink) / 2
        to_cell = zoom * np.array(
            [[1, line.slant, -line.slant * middle - (right - left) / 2], [0, 1, -middle]]
        )
        to_cell[:, 2] += width / 2, self.middle * height
        ink = cv2.warpAffine((line.ink[:, left:right] - 0.1).clip(0, 1), to_cell, (width, height))
        return (255 - 255 * ink).astype(np.uint8)

    def _slide(self, line: NormalisedLine, geometry: LineGeometry) -> list[_Glyph]:
        rows = min(self.height * geometry.size, 1.15 * len(geometry.grey))
        cell = max(self.aspect * rows, SLIDES)
        places = np.arange(
            min(0.3 * cell, geometry.grey.shape[1] / 2),
            max(geometry.grey.shape[1] - 0.3 * cell, geometry.grey.shape[1] / 2) + 1,
            cell / SLIDES,
        )
        centres = np.interp(
            places / geometry.grey.shape[1], np.linspace(0, 1, len(geometry.centre)), geometry.centre
        )
        reach = 0.45 * rows
        centres = np.clip(centres + (0.5 - self.middle) * rows, reach, max(len(geometry.grey) - reach, reach))
        size = round(cell), max(round(rows), 1)
        classes, probabilities, _, blank = self._predict(
            [cv2.getRectSubPix(geometry.grey, size, place) for place in zip(places, centres, strict=True)]
        )
        odds = np.log((probabilities[:, 0] + 1e-3) / (1.001 - probabilities[:, 0]))
        odds = np.convolve(np.pad(odds, 1, "edge"), [0.25, 0.5, 0.25], "valid")
        kept = spaced_out(places, np.where(blank, -np.inf, odds), cell)
        half, columns = cell / line.across / 2, places / line.across + MARGIN
        return [
            _Glyph(classes[index], probabilities[index], columns[index] - half, columns[index] + half)
            for index in kept
        ]

    def _predict(self, images: list[NDArray]) -> Prediction:
        return self.recogniser.predict(ImageBatch.of_grey(images))


def spaced_out(places: NDArray, odds: NDArray, cell: float) -> list[int]:
    """Choose among windows by non-maximum suppression of their log odds, which are -inf for a blank one.

    A doubtful window counts wherever there is a glyph's room for it, so that an unread glyph is refused and
    not dropped. That room is judged by the sure ones' pitch, as loosely cropped cells overlap in a row.
    """
    kept: list[int] = []

    def fill(candidates: NDArray, room: float) -> None:
        for index in candidates.tolist():
            if all(abs(places[index] - places[other]) >= room for other in kept):
                kept.append(index)

    order = np.argsort(-odds)[: np.isfinite(odds).sum()]
    fill(order[odds[order] > SURE_ODDS], SURE_ROOM * cell)
    pitch = np.quantile(np.r_[np.diff(np.sort(places[kept])), cell].clip(0, cell), PITCH_QUANTILE)
    fill(order, DOUBTFUL_ROOM * pitch)
    return sorted(kept)


def _pieces(ink: NDArray) -> NDArray:
    """Return the (n, 2) first and last columns of each run of ink, cut where it narrows."""
    pieces, lowest = [], ink <= sliding_window_view(np.pad(ink, 2, "edge"), 5).min(axis=1)
    for start, stop in np.flatnonzero(np.diff(np.r_[False, ink > 0, False])).reshape(-1, 2):
        cuts = [start, stop]
        narrows = start + np.flatnonzero(lowest[start:stop] & (ink[start:stop] < 0.5 * ink[start:stop].max()))
        for column in narrows[np.argsort(ink[narrows], kind="stable")].tolist():
            if min(abs(column - cut) for cut in cuts) >= NARROWEST:
                cuts.append(column)
        cuts.sort()
        pieces += list(pairwise(cuts)) * bool(ink[start:stop].sum() >= SPECK)
    return np.array(pieces, int).reshape(-1, 2)
