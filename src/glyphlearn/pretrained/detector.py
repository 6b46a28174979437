"""PP-OCRv6's text detector: Differentiable Binarization (Liao, Wan, Yao, Chen and Bai, 2020).

The network gives each pixel's probability of lying in the core of a line of text, which is the line's box
shrunk on all sides. `text_boxes` finds the cores, and grows them back.
"""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from glyphlearn.pretrained.graph import Graph
from glyphlearn.pretrained.networks import SharedNetwork, checking
from glyphlearn.pretrained.source import DETECTOR, NETWORK_FILE

STRIDE = 32  # the sides of the network's input are multiples of this many pixels
# PaddleOCR trains on BGR planes, and standardises them by these numbers in this order.
MEAN = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None] * 255
SPREAD = np.array([0.229, 0.224, 0.225], np.float32)[:, None, None] * 255
CORE_PROBABILITY = 0.2  # this and the next are PaddleOCR's settings for this network
UNCLIP_RATIO = 1.4  # a core grows on each side by this many times its area over its perimeter
THINNEST_CORE = 3  # pixels of the map; anything thinner is noise


class TextBox(NamedTuple):
    """A turned rectangle around a line of text."""

    corners: np.ndarray  # (4, 2) x and y, clockwise from the top left; they may lie outside the image
    score: float  # the mean probability in its core


class Detector(SharedNetwork["_Network"]):
    """Finds text in an image."""

    repository = DETECTOR

    def _open(self, folder: Path) -> "_Network":
        return _Network(folder)

    def probabilities(self, image: np.ndarray, side: int) -> np.ndarray:
        """Return the float32 map of a uint8 grey or RGB image, scaled so that its longer side is `side`.

        The map covers the image exactly. Time and memory grow with its area.
        """
        height, width = (max(round(length * side / max(image.shape[:2])), 1) for length in image.shape[:2])
        shrinking = side < max(image.shape[:2])
        scaled = cv2.resize(
            image, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
        )
        padded = cv2.copyMakeBorder(scaled, 0, -height % STRIDE, 0, -width % STRIDE, cv2.BORDER_REPLICATE)
        return self._network().run(np.atleast_3d(padded))[:height, :width]

    def __call__(self, image: np.ndarray, side: int) -> list[TextBox]:
        """Return the boxes of text in the image's own pixels, as found at a longer side of `side` pixels."""
        return text_boxes(self.probabilities(image, side), image.shape)


def text_boxes(
    probabilities: np.ndarray, shape: tuple[int, ...], threshold: float = CORE_PROBABILITY
) -> list[TextBox]:
    """Return a box for each connected core of a map, in the pixels of an image of this shape."""
    scale = np.divide(shape[1::-1], probabilities.shape[::-1])
    cores = (probabilities > threshold).view(np.uint8)
    count, labels, bounds, _ = cv2.connectedComponentsWithStats(cores)
    boxes = []
    for label in range(1, count):
        left, top, width, height, _ = bounds[label]
        window = np.s_[top : top + height, left : left + width]
        core = labels[window] == label
        (x, y), size, angle = cv2.minAreaRect(cv2.findNonZero(core.view(np.uint8)))
        sides = np.add(size, 1)  # The rectangle passes through the centres of its outermost pixels.
        if sides.min() >= THINNEST_CORE:
            grown = sides + UNCLIP_RATIO * sides.prod() / sides.sum()
            corners = cv2.boxPoints(((left + x + 0.5, top + y + 0.5), tuple(grown), angle)) * scale
            boxes.append(TextBox(_from_top_left(corners), float(probabilities[window][core].mean())))
    return boxes


def _from_top_left(corners: np.ndarray) -> np.ndarray:
    """Roll clockwise corners so that the first side is the one that points most nearly to the right."""
    sides = corners[[1, 2, 3, 0]] - corners
    return np.asarray(corners[(np.arange(4) + np.argmax(sides[:, 0] / np.hypot(*sides.T))) % 4])


class _Network:
    """The detector's file, opened and tried out."""

    def __init__(self, folder: Path) -> None:
        with checking(folder / NETWORK_FILE, "PP-OCRv6's small detector"):
            self._session = Graph(folder / NETWORK_FILE).session()
            self._input = self._session.get_inputs()[0].name
            trial = self.run(np.zeros((STRIDE, 2 * STRIDE, 1), np.uint8))
            if trial.shape != (STRIDE, 2 * STRIDE) or not np.isfinite(trial).all():
                raise ValueError(f"expected a finite map of the image's size, and got {trial.shape}")

    def run(self, image: np.ndarray) -> np.ndarray:
        """Return the map of a (height, width, 1 or 3) image."""
        planes = (image.transpose(2, 0, 1)[::-1] - MEAN) / SPREAD
        probabilities: np.ndarray = self._session.run(None, {self._input: planes[None]})[0][0, 0]
        return probabilities
