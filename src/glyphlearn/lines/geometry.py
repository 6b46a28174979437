"""Line geometry: the centre line, size, extent and polarity of the text in an image of one line.

They are measured on upright strokes, which a bezel, an underline or the polarity does not change.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn._compute.kernels import kernel

MAX_HEIGHT, MAX_WIDTH = 192, 32_000  # of a line as it is stored and read; the second is OpenCV's limit
LOOSEST = 18  # height of a image, in sizes; the text itself is 4 to 6
WORKING_HEIGHT = 48
STEEPEST = 0.15  # slope of a line
SLOPES = 25


class LineGeometry(NamedTuple):
    """A line's image and where its text lies, in pixels.

    `size` is the standard deviation of the strokes about the `centre` line.
    """

    grey: NDArray[np.uint8]
    centre: NDArray  # its height at evenly spaced places from left to right
    size: float
    reach: float  # how many sizes from the centre hold nearly all the strokes
    left: float
    right: float
    lightness: float  # positive for light text on dark; beyond 1 either way there is little doubt

    @property
    def length(self) -> float:
        """The approximate length in characters."""
        return (self.right - self.left) / self.size / 3


def take_line(grey: NDArray[np.uint8]) -> tuple[LineGeometry, NDArray]:
    """Return a line's geometry, and the (2, 3) affine map from its image back to `grey`.

    A very loose crop is trimmed first, and a very large one reduced.
    """
    geometry, top = _find_reduced(grey), 0
    scale = len(grey) / len(geometry.grey)
    if np.ptp(geometry.centre) + LOOSEST * geometry.size < len(geometry.grey):
        top = max(0, int((geometry.centre.min() - LOOSEST / 3 * geometry.size) * scale))
        grey = grey[top : int((geometry.centre.max() + LOOSEST / 3 * geometry.size) * scale) + 1]
        geometry = _find_reduced(grey)
    down, across = np.divide(grey.shape, geometry.grey.shape)
    return geometry, np.array([[across, 0, 0], [0, down, top]])


def _find_reduced(grey: NDArray[np.uint8]) -> LineGeometry:
    if (scale := min(MAX_HEIGHT / len(grey), MAX_WIDTH / grey.shape[1])) < 1:
        size = [max(1, round(side * scale)) for side in grey.shape[::-1]]
        # Averaging by a fraction is slow, and a slight reduction needs none.
        method = cv2.INTER_AREA if scale < 0.6 else cv2.INTER_LINEAR
        grey = np.asarray(cv2.resize(grey, size, interpolation=method))
    return find_geometry(grey)


def find_geometry(grey: NDArray[np.uint8]) -> LineGeometry:
    """Measure the geometry of the one line of text in a grey image."""
    scale = min(1.0, WORKING_HEIGHT / len(grey))
    height, width = round(len(grey) * scale), max(1, round(grey.shape[1] * scale))
    small: NDArray = grey
    while (
        len(small) >= 2 * height and small.shape[1] > 1
    ):  # halving is far quicker than averaging by a fraction
        small = cv2.resize(small, None, fx=0.5, fy=0.5)
    small = cv2.resize(small, (width, height)).astype(np.float32)
    small = cv2.GaussianBlur(small, (0, 0), max(0.6, height / 50))
    detail = (small - cv2.blur(small, (height | 1, 1), borderType=cv2.BORDER_REFLECT)).ravel()
    power = detail * detail
    lightness = float(power @ detail) / len(detail) / (float(power.mean()) + 1e-6) ** 1.5
    # On a plain background there is a surer sign: most pixels are as light as any, or as dark.
    low, usual, high = quantiles(small, 0.01, 0.5, 0.99)
    lopsided = (high + low - 2 * usual) / (high - low + 1e-6)
    lightness += 6 * np.sign(lopsided) * max(abs(lopsided) - 0.6, 0)

    # In log scale, so that a bright bezel does not outweigh the digits of a dark display.
    strokes = np.abs(cv2.Sobel(100 * cv2.log(small + np.float32(usual + 1)), -1, 1, 0))
    by_column = strokes.mean(axis=0, keepdims=True)
    strokes /= cv2.blur(by_column, (2 * height + 1, 1)) + 0.5 * by_column.mean() + 1e-6  # evens out the light
    quiet, typical, strong = quantiles(strokes, 0.25, 0.5, 0.98)
    floor = max(1.2 * typical + 0.1 * strong, min(7 * quiet, 0.4 * strong))  # clears the noise
    strokes = np.maximum(strokes - np.float32(floor), np.float32(1e-9))

    # From here on, in columns about half as wide as the image is high.
    places = max(2, 2 * width // height)
    coarse = cv2.resize(strokes, (places, height), interpolation=cv2.INTER_AREA).astype(np.float64)
    x = ((np.arange(places) + 0.5) / places - 0.5) * width
    # Small print beside a number must not pull the slope, so tall strokes count most.
    tall = 0.3 * coarse
    if width < 12 * height:
        upright = cv2.morphologyEx(
            cv2.dilate(strokes, np.ones((3, 3))), cv2.MORPH_OPEN, np.ones((height // 3 | 1, 1))
        )
        tall += cv2.resize(upright, (places, height), interpolation=cv2.INTER_AREA)
    tilt = _sharpest_slope(tall, x, min(STEEPEST, 0.8 * height / width) * (width > 2 * height)) * x
    y, weights = np.arange(height)[:, None] + 0.5 - tilt, coarse
    for _ in range(4):
        middle = (weights * y).sum() / weights.sum()
        size = max(np.sqrt((weights * (y - middle) ** 2).sum() / weights.sum()), 0.5)
        weights = coarse * (abs(y - middle) < 2.6 * size) + 1e-12
    sums = np.array([(weights * (y - middle)).sum(axis=0), weights.sum(axis=0)])
    offset, mass = cv2.GaussianBlur(sums, (0, 1), 14 * size * places / width, borderType=cv2.BORDER_CONSTANT)
    centre = middle + tilt + offset / (mass + 0.3 * mass.mean())

    away = abs(y + tilt - centre) / size
    rings = np.bincount((10 * away[away < 4]).astype(int), coarse[away < 4], 1).cumsum()
    along = (
        strokes[max(0, int(centre.min() - 3 * size)) : int(centre.max() + 3 * size) + 1].sum(axis=0).cumsum()
    )
    left, right = np.searchsorted(along, along[-1] * np.array([0.003, 0.997]))
    reach = max(np.searchsorted(rings, 0.98 * rings[-1]) / 10, 1.0)
    return LineGeometry(
        grey, centre / scale, size / scale, reach, left / scale, (right + 1) / scale, lightness
    )


def quantiles(image: NDArray, *shares: float) -> list[float]:
    """Return approximate quantiles of an image, from a sample of its pixels."""
    values = np.sort(image.ravel()[:: image.size // 1500 | 1])
    return [float(values[int(share * len(values))]) for share in shares]


@kernel
def _sharpest_slope(strokes: NDArray, x: NDArray, steepest: float) -> float:
    """Return the skew that gives the strokes their sharpest projection profile."""
    height = len(strokes)
    best, sharpest, rows = 0.0, -1.0, np.empty(3 * height + 2)
    for step in range(SLOPES):
        share = 2 * step / (SLOPES - 1) - 1
        for i in range(len(rows)):
            rows[i] = 0
        for column in range(len(x)):
            top = int(height + 0.5 - share * steepest * x[column])
            for y in range(height):
                rows[top + y] += strokes[y, column]
        sharpness = 0.0
        for i in range(len(rows) - 2):
            sharpness += (rows[i] + 2 * rows[i + 1] + rows[i + 2]) ** 2 * (1 - 0.02 * abs(share))
        if sharpness > sharpest:
            best, sharpest = share * steepest, sharpness
    return best
