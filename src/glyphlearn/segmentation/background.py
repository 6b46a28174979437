"""Binarise a page against its estimated background, whatever the light and the polarity."""

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.segmentation.scans import block_means, quantile

Bytes = NDArray[np.uint8]

GLANCE = 300  # The longer side, in pixels, at which light and polarity are judged.
WIDEST_STROKE = 1 / 25, 1 / 5, 40  # Of the longer side; or, on a small image, of the shorter, up to pixels.
NOISE_SIGMAS = 5.5  # Grain next to never gets this dark.
TILE, TILE_SIGMAS = 7, 1.7  # Of squares of blank paper with this side, nine in ten have grain this dark.
FAINTEST = 12  # Of 255. JPEG's ripples on clean background stay below it.
INK_SHARE = 0.36  # Of the usual stroke's darkness: faint letters are above it, show-through is below.
RIM = 1 / 12  # Of each side of a page's image, where the edges of the sheet lie.
PEPPER = 0.001  # The share of lone dark pixels, over most of a page, at which they would pass for its print.
PEPPER_ROWS = 64  # Of each seventh of a page: enough to tell.
EVEN = 0.4  # The emptiest rows of noise have more than this share of the fullest rows' ink.
PANEL_SOLIDITY = 0.92  # A panel fills its hull, which a bold word does not.


def shrink(grey: Bytes, factor: int) -> Bytes:
    """Downsample by averaging squares of pixels. An odd remainder at the right and bottom is dropped."""
    if 2 < factor <= min(grey.shape):
        return block_means(np.require(grey, requirements=["C", "W"]), factor)
    height, width = (max(1, side // factor) for side in grey.shape)
    whole = grey[: height * factor, : width * factor]
    return np.asarray(cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA))


def dark_on_light(grey: Bytes, small: Bytes, factor: int) -> Bytes:
    """Invert the page if its text is light, and any dark panels that have light text on them.

    `small` is the page shrunk by `factor`.
    """
    if _is_light_text(grey):
        grey, small = ~grey, ~small
    given = grey
    level, dark = cv2.threshold(small, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    for outline in _panels(np.asarray(dark)):
        x, y, width, height = cv2.boundingRect(outline)
        inside = np.zeros((height, width), np.uint8)
        cv2.fillConvexPoly(inside, outline - (x, y), 1)
        tones = small[y : y + height, x : x + width][inside > 0]
        low, tone, high = np.percentile(tones, (2, 40, 98))
        if high - tone > 2 * (tone - low):  # Else it is a shadow, with dark text in it.
            grey = grey.copy() if grey is given else grey
            background = float(np.median(small[small > level]))
            panel = grey[y * factor : (y + height) * factor, x * factor : (x + width) * factor]
            turned = np.clip(background + tone - panel, 0, 255)
            core = cv2.erode(inside, np.ones((3, 3)), borderValue=0)
            panel[inside.repeat(factor, 0).repeat(factor, 1) > 0] = background
            np.copyto(panel, turned, "unsafe", core.repeat(factor, 0).repeat(factor, 1) > 0)
    return grey


def despeckled(grey: Bytes) -> Bytes:
    """Remove the lone pixels of a fax or a dithered scan. Other pages keep their finest strokes."""
    ring = np.ones((5, 5), np.uint8)  # Wide enough that the dot of a tiny i is not alone.
    ring[2, 2] = 0
    strips = [part[:PEPPER_ROWS] for part in np.array_split(grey, min(7, len(grey)))]
    shares = [np.mean(cv2.subtract(cv2.erode(strip, ring), strip) > 64) for strip in strips]
    return (
        np.asarray(cv2.medianBlur(grey, 3)) if np.median(shares) > PEPPER and grey.size > GLANCE**2 else grey
    )


def estimate_background(grey: Bytes) -> Bytes:
    """Remove the strokes by morphological closing. Shadows and wide borders stay."""
    small = shrink(grey, -(-max(grey.shape) // GLANCE))
    of_longer, of_shorter, pixels = WIDEST_STROKE
    stroke = max(of_longer * max(grey.shape), min(of_shorter * min(grey.shape), pixels))
    side = max(3, int(stroke * max(small.shape) / max(grey.shape))) | 1
    # Eroding a little more than dilating keeps the soft edge of a border from passing for a stroke.
    background = cv2.erode(cv2.dilate(small, np.ones((side, side))), np.ones((side + 2, side + 2)))
    return np.asarray(cv2.resize(background, grey.shape[::-1]))


def ink_masks(grey: Bytes, background: Bytes) -> tuple[Bytes, Bytes, Bytes]:
    """Return masks of the usual print and of all that is darker than grain, and each pixel's darkness."""
    usual = quantile(background[::4, ::4], 0.75)
    light = np.maximum(background, np.uint8(max(usual / 2, 1)))  # In a black border, grain is all there is.
    darkness = cv2.divide(cv2.subtract(background, grey), light, scale=255)
    if _grain(darkness) > 2 * FAINTEST:
        smooth = cv2.GaussianBlur(grey, (3, 3), 0)
        darkness = cv2.divide(cv2.subtract(background, np.asarray(smooth)), light, scale=255)
    floor = max(_grain(darkness), FAINTEST)
    peaks = cv2.dilate(darkness, np.ones((7, 7)))[::4, ::4]
    strokes = peaks[peaks > floor]
    if grey.size > GLANCE**2:  # The dark edges of a sheet must not set the level for faint writing.
        inner = _inner(peaks)
        strokes = inner[inner > floor] if np.sum(inner > floor) > strokes.size / 5 else strokes
    level = max(floor, INK_SHARE * quantile(strokes, 0.7)) if strokes.size else 255
    return (darkness > level).view(np.uint8), (darkness > floor).view(np.uint8), np.asarray(darkness)


def is_noise(ink: Bytes) -> bool:
    """Whether ink is spread so evenly over the rows that there can be no lines with gaps between them."""
    if min(ink.shape) < GLANCE / 3:
        return False
    bands = np.array_split(ink, ink.shape[1] // 100, axis=1)
    profiles = np.hstack([cv2.reduce(band, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F) for band in bands])
    low, high = np.percentile(cv2.blur(profiles, (1, 3)), (5, 95))
    return bool(low > EVEN * high)


def _grain(darkness: NDArray) -> float:
    """Estimate the darkness that grain stays under from the lighter half, as text may cover the rest."""
    shares = np.bincount(darkness[::3, ::3].ravel()).cumsum()
    low, middle = np.searchsorted(shares, np.array([0.16, 0.5]) * shares[-1])
    sigma = middle - low
    if darkness.size > GLANCE**2:  # Grain that was clipped at the paper's white shows only in its dark half.
        height, width = (side // TILE * TILE for side in darkness.shape)
        tiles = darkness[:height, :width].reshape(height // TILE, TILE, width // TILE, TILE)[::4]
        darkest = np.quantile(tiles.max(axis=1).max(axis=2), 0.1) if tiles.size else 0
        sigma = max(sigma, (darkest - middle) / TILE_SIGMAS * (darkest < 2.5 * FAINTEST))
    return float(middle + NOISE_SIGMAS * sigma)


def _is_light_text(grey: Bytes) -> bool:
    """Tell the polarity from the skewness of differences to the local median: strokes are the minority."""
    step = -(-max(grey.shape) // GLANCE)
    sample = np.ascontiguousarray(grey[::step, ::step])
    local = cv2.medianBlur(sample, min(max(sample.shape) // 6, 60) | 1)
    cubes = np.square(away := sample.astype(np.float32) - local) * away
    # On a page, what lies around the sheet counts for little.
    return bool(cubes.sum() + (9 * _inner(cubes).sum() if grey.size > GLANCE**2 else 0) > 0)


def _inner(image: NDArray) -> NDArray:
    height, width = (int(side * RIM) for side in image.shape)
    return image[height : len(image) - height, width : image.shape[1] - width]


def _panels(dark: Bytes) -> list[NDArray]:
    """Return the hulls of solid dark shapes with several small holes in them."""
    contours, tree = cv2.findContours(dark, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return []
    parents = tree[0, :, 3]
    panels = []
    for shape in np.flatnonzero(np.bincount(parents[parents >= 0], minlength=1) >= 3).tolist():
        holes = [cv2.contourArea(contours[hole]) for hole in np.flatnonzero(parents == shape).tolist()]
        hull = cv2.convexHull(contours[shape])
        area = cv2.contourArea(contours[shape])
        if area > max(PANEL_SOLIDITY * cv2.contourArea(hull), 2.5 * sum(holes), 8 * max(holes)):
            panels.append(hull)
    return panels
