"""Line normalisation: deskew, remove slant and scale to one height, with background 0 and ink near 1."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.lines.geometry import MAX_WIDTH, LineGeometry, quantiles

HEIGHT = 32  # rows that the network sees
RIM = 6  # more rows above and below, for distortions to pull in
MARGIN = 12  # empty columns at each end
THICKEST = 13  # pixels: what is thicker both ways is background, not a stroke
SLANTS, MOST_SLANT = 15, 0.5
INK = 0.4
FAINTEST, FULLEST = -0.3, 1.3
LEVELS = 96  # steps for one unit of ink in a packed line
_SHADOW_GAIN = 275 / (275 - np.arange(256, dtype=np.float32))  # by the background's darkness


class Normalisation(NamedTuple):
    """The parameters of normalising one line.

    `down` and `across` are image pixels for each normalised pixel. `light` says that the text is light on
    dark.
    """

    down: float
    across: float
    light: bool
    slanted: bool = True  # whether to look for a slant, which one diagonal character can feign
    level: bool = False  # whether to take the image's middle for the line's
    lift: float = 0  # normalised pixels by which the text is taken to lie higher
    floor: float = 0  # the contrast up to which ink counts as background


class NormalisedLine(NamedTuple):
    """A line's `ink`, (HEIGHT + 2 RIM, columns), with the transform that leads back to its image."""

    ink: NDArray[np.float32]
    centre: NDArray[np.float32]  # for each column, in normalised pixels from the image's top
    down: float
    across: float
    slant: float
    contrast: NDArray[np.float32]  # of each column's strongest ink, before it was evened out

    def source_of(self, column: float, row: float) -> tuple[float, float]:
        """Return the x and y in the line's image of a place in its `ink`."""
        below = row - (len(self.ink) - 1) / 2
        column += self.slant * below
        level = np.interp(column, np.arange(len(self.centre)), self.centre)
        return (column - MARGIN) * self.across, float(level + below) * self.down

    def boxes(self, centres: NDArray, widths: NDArray, to_page: NDArray) -> NDArray:
        """Return the (n, 4) page boxes of characters' ink, from their centre columns and their usual
        widths.
        """
        boxes = np.empty((len(centres), 4))
        to_source = to_page @ [[self.across, 0, -MARGIN * self.across], [0, self.down, 0], [0, 0, 1]]
        _find_boxes(
            self.ink, self.centre, self.slant, centres.astype(float), widths.astype(float), to_source, boxes
        )
        return boxes


def packed(ink: NDArray[np.float32]) -> NDArray[np.int8]:
    """Quantise ink to a quarter of the memory, since training holds every line."""
    return np.rint(LEVELS * ink).astype(np.int8)


def unpacked(ink: NDArray[np.int8]) -> NDArray[np.float32]:
    return ink * np.float32(1 / LEVELS)


def normalise(geometry: LineGeometry, normalisation: Normalisation) -> NormalisedLine:
    """Rescale a line, subtract its background, straighten it, remove its slant and even out its contrast."""
    grey = geometry.grey
    width = int(np.clip(round(grey.shape[1] / normalisation.across / 2) * 2, 2, MAX_WIDTH))
    height = int(np.clip(round(len(grey) / normalisation.down), 2, 12 * HEIGHT))
    shrinking = width * height < grey.size
    image = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
    image = image if normalisation.light else 255 - image
    background = cv2.morphologyEx(
        cv2.GaussianBlur(image, (5, 5), 0.8), cv2.MORPH_OPEN, np.ones((THICKEST,) * 2, "u1")
    )
    background = cv2.blur(background, (5, 5))
    ink: NDArray = cv2.subtract(image, background, dtype=cv2.CV_32F)
    if not normalisation.light:  # dark ink takes a share of the light, so it is fainter in a shadow
        ink *= cv2.LUT(background, _SHADOW_GAIN)
    ink -= quantiles(ink, 0.3)[0]
    if normalisation.floor:
        ink -= ink.clip(0, normalisation.floor)

    columns = np.arange(-MARGIN, width + MARGIN, dtype=np.float32)
    centre = np.full(len(geometry.centre), len(grey) / 2) if normalisation.level else geometry.centre
    centre = np.interp((columns + 0.5) / width * len(centre) - 0.5, np.arange(len(centre)), centre)
    centre = (centre * height / len(grey) - normalisation.lift).astype(np.float32)
    rows = np.arange(HEIGHT + 2 * RIM, dtype=np.float32)[:, None] - (HEIGHT + 2 * RIM - 1) / 2
    ink = cv2.remap(ink, np.tile(columns, (len(rows), 1)), centre - 0.5 + rows, cv2.INTER_LINEAR)

    core = cv2.GaussianBlur(ink[RIM + 4 : -RIM - 4], (3, 3), 0.7)
    if slant := _sharpest_slant(cv2.Sobel(core, -1, 1, 0)) if normalisation.slanted else 0.0:
        shear = np.array([[1, slant, slant * rows[0, 0]], [0, 1, 0]])
        ink = cv2.warpAffine(ink, shear, ink.shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    # Each stretch is brought to full strength, but not so far that an empty one turns into noise.
    peaks = core[3:-3].max(axis=0, keepdims=True)
    nearby = cv2.blur(cv2.dilate(peaks, np.ones((1, 13), np.uint8)), (25, 1))
    full = np.maximum(0.6 * nearby + 0.4 * quantiles(peaks[:, MARGIN:-MARGIN], 0.85)[0], 0.25 * peaks.max())
    ink = ink / (full.clip(0) + np.float32(0.5))
    return NormalisedLine(
        ink.clip(FAINTEST, FULLEST), centre, len(grey) / height, grey.shape[1] / width, slant, peaks[0]
    )


@kernel
def _sharpest_slant(gradients: NDArray) -> float:
    """Return the shear under which the horizontal gradients gather in the fewest columns.

    Upright wins unless it is clearly worse, the more so in a short line, where an A or a Y may mislead.
    """
    height, count = len(gradients), gradients.shape[1] - 14
    best, sharpest, sums = 0.0, 0.0, np.empty(count, np.float32)
    for step in range(SLANTS):
        slant = MOST_SLANT * (step - SLANTS // 2) / (SLANTS // 2)
        for x in range(count):
            sums[x] = 0
        for y in range(height):
            shift = 6.5 + slant * (y - (height - 1) / 2)
            row, part = gradients[y, int(shift) :], np.float32(shift - int(shift))
            for x in range(count):
                sums[x] += row[x] + part * (row[x + 1] - row[x])
        sharpness = np.float32(0)
        for x in range(count):
            sharpness += sums[x] * sums[x]
        score = float(sharpness) * (1.0 if slant else 1.03 + 20 / count)
        if score > sharpest:
            best, sharpest = slant, score
    return best


@kernel
def _find_boxes(
    ink: NDArray,
    line: NDArray,
    slant: float,
    centres: NDArray,
    widths: NDArray,
    to_source: NDArray,
    boxes: NDArray,
) -> None:
    """Cut between characters where ink is least, and write each one's box, mapped by `to_source`."""
    height, width = ink.shape
    stop = 0
    for n in range(len(centres)):
        # A character ends where there is least ink, near where its width says.
        start, reach = max(stop, int(centres[n] - 0.7 * widths[n] - 2)), centres[n] + 0.7 * widths[n] + 2
        stop = min(int(reach), width)
        if n + 1 < len(centres):
            likely = centres[n] + (centres[n + 1] - centres[n]) * widths[n] / (widths[n] + widths[n + 1])
            least = 1e9
            for x in range(int(centres[n]) + 1, min(int(centres[n + 1]) + 1, stop + 1, width)):
                cost = 0.25 * abs(x - likely)
                for y in range(RIM, height - RIM):
                    cost += max(ink[y, x], 0)
                if cost < least:
                    least, stop = cost, x
        start = min(start, width - 1)
        stop = max(stop, start + 1)
        for faintest in (INK, -1.0):  # if there is no ink, the whole cell
            left = top = 1e9
            right = bottom = -1e9
            for y in range(RIM, height - RIM):
                for x in range(start, stop):
                    if ink[y, x] > faintest:
                        u = x + 0.5 + slant * (y - (height - 1) / 2)
                        v = line[min(max(int(u), 0), width - 1)] + y - (height - 1) / 2
                        across = to_source[0, 0] * u + to_source[0, 1] * v + to_source[0, 2]
                        down = to_source[1, 0] * u + to_source[1, 1] * v + to_source[1, 2]
                        left = min(left, across)
                        top = min(top, down)
                        right = max(right, across)
                        bottom = max(bottom, down)
            if right >= left:
                break
        wide, high = abs(to_source[0, 0]) / 2, abs(to_source[1, 1]) / 2
        boxes[n, 0], boxes[n, 1], boxes[n, 2], boxes[n, 3] = (
            left - wide,
            top - high,
            right + wide,
            bottom + high,
        )
