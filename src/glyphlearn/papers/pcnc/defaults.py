"""The default settings of PCNC and LIRA, for the estimators and for `--method` alike."""

import numpy as np
from numpy.typing import NDArray

from glyphlearn.papers.pcnc.brightness import points_of_interest
from glyphlearn.papers.pcnc.reserve import Schedule

BITS, ONES, BINDING = 128_000, 16, 5  # N, K and q, from the ranges in the authors' book
DETECTION_TRIALS = 320_000  # descriptors times points of interest that set about a twentieth of those bits
ON, PCNC_OFF, LIRA_OFF = 3, 6, 3  # p and n; LIRA did better with 3 OFF tests than with the book's 5
NEURONS, BRIGHTEST = 64_000, 255  # LIRA's N, and the top of its thresholds' range
PCNC_WINDOW, LIRA_WINDOW = 0.4, 0.36  # shares of the image that give the papers' 11 and 10 pixels on MNIST
SCHEDULE = Schedule(reserve=0.2, cycles=30, tolerance=0.001)
DISTORTIONS = "skews"  # the paper's, on MNIST


def window(shape: tuple[int, ...], share: float) -> int:
    """Return the window's side: this share of the image's shorter side, from 5 to the paper's 11 pixels."""
    return int(np.clip(round(share * min(shape[:2])), 5, 11))


def correlation_distance(shape: tuple[int, ...]) -> int:
    """Return Dc: 2/7 of the image's shorter side, which is 8 pixels on MNIST."""
    return max(2, round(min(shape[:2]) / 3.5))


def points(images: NDArray[np.uint8], by: str = "auto") -> tuple[str, float]:
    """Return the kind of point of interest and its threshold B. "auto" is brightness for light on black."""
    if by == "auto":
        sample = images[:: -(-len(images) // 500)]
        by = "brightness" if np.median(sample) < 32 and np.mean(sample > 127) > 0.01 else "gradient"
    return by, 127.0 if by == "brightness" else 10.0


def descriptors(images: NDArray[np.uint8], by: str, threshold: float) -> int:
    """Return S, from 512 to 4,096: the more points of interest, the fewer, so that the code stays sparse."""
    mean = points_of_interest(images[:: -(-len(images) // 100)], by, threshold).sum(axis=(1, 2)).mean()
    return int(np.clip(round(DETECTION_TRIALS / max(mean, 1) / 512), 1, 8)) * 512
