"""Separate foreground from background, in any colours, either polarity and uneven light."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel
from glyphlearn.images.image_batch import ImageBatch

BACKGROUND_SAMPLES = 14  # along each side: plenty for a surface with six terms
FAINTEST, FULLEST = 0.15, 0.85  # fractions of the contrast between which ink goes from none to full
STRONG_INK = 76  # three tenths of full: weaker foreground does not join two objects
GRAIN = 40  # noise up to this contrast is the grain of blank paper or of a sensor
NOISE_COHERENCE = 0.1, 4.5  # noise stays under the first plus the second over the root of its pixel count


class Moments(NamedTuple):
    """Image moments of each foreground: its area in pixels, centroid, variances and covariance."""

    area: NDArray
    x: NDArray
    y: NDArray
    xx: NDArray
    yy: NDArray
    xy: NDArray


class ForegroundMaps:
    """One-channel maps of a batch of images, laid end to end by `layout` (start, height, width).

    `grey` is the image, and `ink` is its foreground: 0 on the background and 255 on the strongest marks.
    `contrast` is how many grey levels those marks stand out. `clutter` is the fraction of the background that
    is not plain. `coherence` is over 1 where neighbouring pixels are more alike than they are in noise. An
    image with nothing but faint grain is made flat.
    """

    def __init__(self, pictures: ImageBatch) -> None:
        self.pictures = pictures
        areas = pictures.layout[:, 1] * pictures.layout[:, 2]
        self.layout = np.column_stack([areas.cumsum() - areas, pictures.layout[:, 1:3]])
        self.grey, self.ink = np.empty((2, areas.sum()), np.uint8)
        measures = np.empty((3, len(pictures)))
        _to_grey(pictures.pixels, pictures.layout, self.grey)
        _find_ink(self.grey, self.layout, self.ink, measures)
        self.contrast, self.clutter, coherence = measures
        self.coherence = coherence / (
            NOISE_COHERENCE[0] + NOISE_COHERENCE[1] / np.sqrt(np.maximum(areas, 100))
        )
        for start, height, width in self.layout[(self.coherence < 1) & (self.contrast <= GRAIN)].tolist():
            self.grey[start : start + height * width] = self.ink[start : start + height * width] = 0
        self.moments = self._moments(self.ink)
        self._largest: tuple[NDArray[np.uint8], Moments] | None = None

    def __len__(self) -> int:
        return len(self.layout)

    def largest_object(self) -> tuple[NDArray[np.uint8], Moments]:
        """Return the foreground of the largest connected component alone, and its moments."""
        if self._largest is None:
            largest = self.ink.copy()
            for start, height, width in self.layout.tolist():
                _keep_largest(largest[start : start + height * width].reshape(height, width))
            self._largest = largest, self._moments(largest)
        return self._largest

    def _moments(self, plane: NDArray[np.uint8]) -> Moments:
        sums = np.empty((6, len(self)))
        _sum_moments(plane, self.layout, sums)
        x, y, xx, yy, xy = sums[1:] / np.maximum(sums[0], 1)
        # A pixel has a width of its own, which keeps a dot or a hairline from having none.
        return Moments(sums[0] / 255, x, y, xx - x * x + 0.3, yy - y * y + 0.3, xy - x * y)


def to_grey(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Convert one image to the grey that shows its marks best, by its principal colour axis."""
    if pixels.ndim == 2:
        return pixels
    grey = np.empty(pixels.shape[:2], np.uint8)
    _to_grey(
        np.require(pixels, requirements=["C", "W"]).ravel(), np.array([[0, *pixels.shape]]), grey.ravel()
    )
    return grey


def _keep_largest(ink: NDArray[np.uint8]) -> None:
    import cv2  # most models never need it, and it is slow to import

    strong = ink > STRONG_INK
    count, labels = cv2.connectedComponents(cv2.dilate(strong.view(np.uint8), np.ones((5, 5), np.uint8)))
    ink *= labels == (np.bincount(labels[strong], ink[strong]).argmax() if count > 2 else 1)


@kernel
def _to_grey(pixels: NDArray, layout: NDArray, grey: NDArray) -> None:
    """Project colour on the axis along which neighbours differ most, so that red on green shows."""
    done = 0
    for n in range(len(layout)):
        count, channels = layout[n, 1] * layout[n, 2], layout[n, 3]
        source, out = pixels[layout[n, 0] :], grey[done:]
        done += count
        if channels == 1:
            for i in range(count):
                out[i] = source[i]
            continue
        r, g, b = 0.3, 0.6, 0.1
        for _ in range(3):  # power iteration, from the eye's own weights
            sum_r, sum_g, sum_b = r, g, b
            for i in range(0, 3 * count - 6, 3 * (count // 2000 | 1)):
                dr = np.float64(source[i + 6]) - source[i]
                dg = np.float64(source[i + 7]) - source[i + 1]
                db = np.float64(source[i + 8]) - source[i + 2]
                along = r * dr + g * dg + b * db
                sum_r, sum_g, sum_b = sum_r + along * dr, sum_g + along * dg, sum_b + along * db
            length = abs(sum_r) + abs(sum_g) + abs(sum_b)
            r, g, b = sum_r / length, sum_g / length, sum_b / length
        lift = 0.5 + 127.5 * (1 - r - g - b)
        for i in range(count):
            out[i] = np.uint8(lift + r * source[3 * i] + g * source[3 * i + 1] + b * source[3 * i + 2])


@kernel
def _fit_background(
    samples: NDArray, span: int, terms: NDArray, background: NDArray, system: NDArray
) -> None:
    """Fit a quadratic surface to the background samples, robustly, and write its six coefficients.

    The first 4 x (side - 1) samples are the border's. The fit starts from their median and takes in only
    samples near the surface, so neither a large object nor a vignette misleads it. "Near" is a fraction of
    `span`, the image's range of grey.
    """
    border = 4 * (BACKGROUND_SAMPLES - 1)
    median = 0
    for bit in range(7, -1, -1):
        below = 0
        for i in range(border):
            below += samples[i] < median + (1 << bit)
        median += (below <= border // 2) << bit
    for j in range(6):
        background[j] = median if j == 0 else 0.0
    residual, level = system[6], 0
    for i in range(border):
        level += samples[i] == median
    for step in range(0 if 4 * level > 3 * border else 4):  # a drawn, flat background needs no fitting
        for i in range(len(samples)):
            residual[i] = samples[i]
            for j in range(6):
                residual[i] -= background[j] * terms[j, i]
        count, near = (border, 0.35 * span) if step == 0 else (len(samples), 0.15 * span)
        for j in range(6):
            for k in range(7):
                other, total = terms[k] if k < 6 else residual, 0.1 * (j == k)
                for i in range(count):
                    total += terms[j, i] * other[i] * (abs(residual[i]) < near)
                system[j, k] = total
        for j in range(6):  # Gauss-Jordan; the system is positive definite
            for row in range(6):
                factor = system[row, j] / system[j, j] * (row != j)
                for k in range(7):
                    system[row, k] -= factor * system[j, k]
        for j in range(6):
            background[j] += system[j, 6] / system[j, j]


def _polynomial_terms() -> NDArray:
    """Return 1, x, y, xx, yy and xy on a grid from -1 to 1, (6, samples), its border first."""
    x, y = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-1, 1, BACKGROUND_SAMPLES)] * 2))
    order = np.argsort(np.maximum(abs(x), abs(y)) < 1, kind="stable")
    return np.ascontiguousarray(np.array([x**0, x, y, x * x, y * y, x * y])[:, order])


_TERMS = _polynomial_terms()


@kernel
def _find_ink(grey: NDArray, layout: NDArray, ink: NDArray, measures: NDArray) -> None:
    """Subtract each background, and write the foreground and the (3, n) contrast, clutter, coherence."""
    terms = _TERMS
    samples, background, system = np.empty(terms.shape[1]), np.empty(6), np.empty((7, terms.shape[1]))
    for n in range(len(layout)):
        start, height, width = layout[n, 0], layout[n, 1], layout[n, 2]
        source, out, residual = grey[start:], ink[start:], np.empty(height * width, np.float32)
        for i in range(len(samples)):
            row, column = (terms[2, i] + 1) * (height - 1) + 1, (terms[1, i] + 1) * (width - 1) + 1
            samples[i] = source[np.uint64(np.int64(row / 2) * width + np.int64(column / 2))]
        low, high = source[0], source[0]
        for i in range(len(residual)):
            low, high = min(low, source[i]), max(high, source[i])
        _fit_background(samples, int(high - low), terms, background, system)
        step = np.float32(2 / max(width - 1, 1))
        for row in range(height):
            y = 2 * row / max(height - 1, 1) - 1
            a = np.float32(background[0] + y * (background[2] + y * background[4]))
            b, c = np.float32(background[1] + y * background[5]), np.float32(background[3])
            for column in range(width):
                x, at = np.float32(column) * step - np.float32(1), np.uint64(row * width + column)
                residual[at] = np.float32(source[at]) - (a + x * (b + x * c))
        skew, lightest, darkest = np.float32(0), np.int32(0), np.int32(0)
        for i in range(len(residual)):
            skew += residual[i] * residual[i] * residual[i]
            lightest, darkest = max(lightest, np.int32(residual[i])), min(darkest, np.int32(residual[i]))
        peak = lightest if skew > 0 else darkest  # ink is on the side with the longer tail
        gain = np.float32(255 / (FULLEST - FAINTEST) / peak if peak else 0)
        floor = np.float32(255 / (FULLEST - FAINTEST) * FAINTEST)
        for i in range(len(residual)):
            out[i] = min(max(np.int32(residual[i] * gain - floor), 0), 255)
        measures[0, n], measures[1, n] = abs(peak), _clutter(residual, out, int(peak))
        measures[2, n] = _coherence(residual, width)


@kernel
def _clutter(residual: NDArray, ink: NDArray, peak: int) -> float:
    quiet, stray, background = np.float32(0.06 * abs(peak)), 0, 1
    for i in range(len(residual)):
        stray += (ink[i] < 64) & (abs(residual[i]) > quiet)
        background += ink[i] < 64
    return stray / background


@kernel
def _coherence(residual: NDArray, width: int) -> float:
    """Return how much the mean squared difference of pixels depends on their offset: 0 for noise."""
    least, most = 1e30, 0.0
    for way in range(6):
        shifted = residual[3 * width + 2 if way == 5 else 1 + way if way < 2 else max(width + way - 3, 1) :]
        apart = np.float32(0)
        for i in range(len(shifted)):
            apart += (residual[i] - shifted[i]) * (residual[i] - shifted[i])
        mean = (float(apart) + 1) / max(len(shifted), 1)
        least, most = min(least, mean), max(most, mean)
    return 1 - least / most


@kernel
def _sum_moments(plane: NDArray, layout: NDArray, sums: NDArray) -> None:
    for n in range(len(layout)):
        start, height, width = layout[n, 0], layout[n, 1], layout[n, 2]
        m = mx = my = mxx = myy = mxy = 0
        for y in range(height):
            row, r, rx, rxx = plane[start + y * width :], 0, 0, 0
            for x in range(width):
                r, rx, rxx = r + row[x], rx + row[x] * x, rxx + row[x] * x * x
            m, mx, my, mxx, myy, mxy = m + r, mx + rx, my + r * y, mxx + rxx, myy + r * y * y, mxy + rx * y
        sums[0, n], sums[1, n], sums[2, n], sums[3, n], sums[4, n], sums[5, n] = m, mx, my, mxx, myy, mxy
