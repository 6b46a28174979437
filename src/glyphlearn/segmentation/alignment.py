"""Register an image with a reference picture, by SIFT matches or a search, refined by ECC."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.errors import ImageError
from glyphlearn.results import Box
from glyphlearn.segmentation.outlines import homogeneous, transformed

Floats = NDArray[np.float32]
Map = NDArray[np.float64]  # (3, 3)

# The longer side of the reference, an image, and both in a search.
SIDE, IMAGE_SIDE, SEARCH_SIDE = 512, 800, 112
RIM = 3  # Pixels of a box's edge that stay visible, as on a plain form the printed borders are all there is.
DETAIL = 1.2, 4.0  # The blurs between which detail is kept: no grain, and no light.
FAINTEST = 0.006  # The least detail in a tile, as a share of its brightness, that is more than grain.
TILE = 32  # Pixels. Tiles are compared one by one, so that one strong edge cannot vouch for the rest.
ALIKE = 0.6  # The correlation of two tiles that show the same.
AGREEMENT = 0.7  # The share of tiles that must be alike. The rest may be glare, dirt or a hand.
PRESENT = 0.4  # The share of their expected strength that the edges by a box must have.
SURE = 0.9, 25  # With this agreement and this many matched points, no search is needed.
RATIO = 0.75  # Lowe's test: a point's match must be this much nearer than the next.
SCALES, ANGLES = np.geomspace(0.55, 1.45, 15), range(-12, 13, 4)  # Of the search.
N_GUESSES = 6
HOPELESS = 0.25  # A correlation that finer steps never rescue.
TIE = 0.02  # Two placings that agree this nearly equally well leave the true one unknown.
OVERHANG = 0.05  # Of a box's shorter side, by which it may leave the image.


class Fit(NamedTuple):
    agreement: float
    holds_near_boxes: bool
    to_image: Map


class Aligner:
    """Aligns images with a reference by what lies outside its boxes, as their contents change.

    It keeps nothing between calls, so threads may share it.
    """

    def __init__(self, reference_grey: NDArray[np.uint8], boxes: Sequence[Box]) -> None:
        self._grey, self._to_small = _resized(reference_grey, SIDE)
        self._boxes = np.array(boxes, float).reshape(-1, 2, 2)
        self._mask = np.ones_like(self._grey)
        small_boxes = transformed(self._boxes, self._to_small).round().astype(int).clip(0)
        for (left, top), (right, bottom) in small_boxes:
            self._mask[top + RIM : max(bottom - RIM, 0), left + RIM : max(right - RIM, 0)] = 0
        self._detail = _detail(self._grey, self._mask)
        strength = np.sqrt(_tiles(self._detail**2))
        self._telling = strength > max(FAINTEST, 0.2 * np.percentile(strength, 95))
        if self._telling.sum() < 4:
            raise ImageError("the reference picture shows nothing outside its boxes to align by")
        self._sides = [side for box in small_boxes.reshape(-1, 4).tolist() for side in _sides(*box)]
        # Perspective that is measured in one corner would be wild in the others.
        spread = (np.ptp(np.argwhere(self._telling), axis=0)[::-1] + 1) / self._telling.shape[::-1]
        self._motion = cv2.MOTION_HOMOGRAPHY if spread.min() > 0.4 else cv2.MOTION_AFFINE
        self._points, self._descriptors = _features(self._grey, self._mask)

    def locate(self, grey: NDArray[np.uint8]) -> Map | None:
        """Return the (3, 3) homography from the reference to this image, or None if none is sure."""
        small, to_small = _resized(grey, IMAGE_SIDE)
        guess, n_matches = self._match(small)
        fits = [] if guess is None else [self._fit(small, guess)]
        if n_matches < SURE[1] or fits[0].agreement < SURE[0] or not fits[0].holds_near_boxes:
            fits += [self._fit(small, guess) for guess in self._search(small)]
        best = max(fits, key=lambda fit: (fit.holds_near_boxes, fit.agreement))
        rivals = [fit for fit in fits if fit.agreement > best.agreement - TIE and self._differ(fit, best)]
        if best.agreement < AGREEMENT or not best.holds_near_boxes or rivals:
            return None
        to_image = np.linalg.inv(to_small) @ best.to_image @ self._to_small
        corners = transformed(self._boxes[:, [[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1]], to_image)
        slack = 1 + OVERHANG * np.ptp(corners, axis=1).min(axis=1)[:, None, None]
        inside = (corners > -slack) & (corners < grey.shape[::-1] + slack)
        return to_image / to_image[2, 2] if inside.all() else None

    def _differ(self, one: Fit, other: Fit) -> bool:
        a, b = (transformed(self._boxes, fit.to_image @ self._to_small) for fit in (one, other))
        return bool(np.abs(a - b).max(initial=0) > 2 * RIM)

    def _match(self, grey: NDArray[np.uint8]) -> tuple[Map | None, int]:
        """Return a guess from SIFT matches, and its number of RANSAC inliers."""
        points, descriptors = _features(grey)
        if min(len(points), len(self._points)) < 4:
            return None, 0
        nearest = cv2.BFMatcher().knnMatch(self._descriptors, descriptors, 2)
        pairs = [(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < RATIO * b.distance]
        if len(pairs) < 4:
            return None, 0
        here, there = np.transpose(pairs)
        if len(pairs) >= SURE[1] and self._motion == cv2.MOTION_HOMOGRAPHY:
            guess, inliers = cv2.findHomography(self._points[here], points[there], cv2.RANSAC, RIM)
        else:
            guess, inliers = cv2.estimateAffinePartial2D(self._points[here], points[there])
        return (None, 0) if guess is None else (homogeneous(guess), int(inliers.sum()))

    def _search(self, grey: NDArray[np.uint8]) -> Iterator[Map]:
        """Yield guesses from template matching of edges, at many sizes and angles."""
        edges, to_edges = _resized(np.abs(self._detail), SEARCH_SIDE)
        same_size = _resized(grey, SIDE)[0]
        scene = _resized(np.abs(_detail(same_size, np.ones_like(same_size))), SEARCH_SIDE)[0]
        from_scene = np.linalg.inv(_resized(grey, SEARCH_SIDE)[1])
        edges, scene = _ridges(edges), _ridges(scene)
        room = SEARCH_SIDE // 3
        padded = np.pad(scene, room)
        height, width = scene.shape
        centre = np.array(edges.shape[::-1]) / 2
        found = []
        for scale, angle in itertools.product(SCALES, ANGLES):
            turn = homogeneous(cv2.getRotationMatrix2D(centre.tolist(), angle, scale))
            turn[:2, 2] += (width / 2, height / 2) - centre
            turned = cv2.warpAffine(edges, turn[:2], (width, height))
            _, score, _, place = cv2.minMaxLoc(cv2.matchTemplate(padded, turned, cv2.TM_CCORR))
            turn[:2, 2] += np.subtract(place, room)
            found.append((score / (scale * np.linalg.norm(edges)), from_scene @ turn @ to_edges))
        return (guess for _, guess in sorted(found, key=lambda pair: -pair[0])[:N_GUESSES])

    def _fit(self, grey: NDArray[np.uint8], to_image: Map) -> Fit:
        """Improve a guess from coarse to fine, by the enhanced correlation coefficient, and judge it."""
        stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 25, 1e-3
        try:
            for factor in 4, 2, 1:
                seen, mask = self._seen(grey, to_image)
                side = SIDE // factor
                (reference, shrunk), (seen, _) = _resized(self._grey, side), _resized(seen, side)
                # The rims must stay as many pixels wide, or a coarse look would lose the borders.
                mask = _resized(cv2.dilate(mask, np.ones((2 * RIM * (factor - 1) + 1,) * 2)), side)[0]
                motion = self._motion if factor < 4 else cv2.MOTION_AFFINE
                step = np.eye(3 if motion == cv2.MOTION_HOMOGRAPHY else 2, 3, dtype=np.float32)
                details = _detail(seen, mask), _detail(reference, mask)
                correlation, back = cv2.findTransformECC(*details, step, motion, stop, mask, 3)
                if correlation < HOPELESS:
                    return Fit(0, False, to_image)
                to_image = to_image @ np.linalg.inv(shrunk) @ np.linalg.inv(homogeneous(back)) @ shrunk
        except (cv2.error, np.linalg.LinAlgError):  # How it says that the two have nothing in common.
            return Fit(0, False, to_image)
        seen, mask = self._seen(grey, to_image)
        detail = _detail(seen, mask)
        alike = _tiles(detail * self._detail) > ALIKE * np.sqrt(_tiles(detail**2) * _tiles(self._detail**2))
        alike &= self._telling
        return Fit(alike.sum() / self._telling.sum(), self._holds_near_boxes(detail), to_image)

    def _holds_near_boxes(self, detail: Floats) -> bool:
        """Whether the edges along each side of each box are there. A stretched grid would match elsewhere."""
        gain = np.sum(detail * self._detail) / np.sum(self._detail**2)
        for side, axis in self._sides:
            expected, found = (np.diff(image[side], axis=axis) for image in (self._detail, detail))
            energy = np.sum(expected**2)
            if energy > FAINTEST**2 * expected.size and np.sum(expected * found) < PRESENT * gain * energy:
                return False
        return True

    def _seen(self, grey: NDArray[np.uint8], to_image: Map) -> tuple[NDArray, NDArray]:
        """Return the image warped onto the reference, and a mask of the pixels to compare."""
        size, flags = self._grey.shape[::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        seen = cv2.warpPerspective(grey, to_image, size, None, flags, cv2.BORDER_REPLICATE)
        return seen, cv2.warpPerspective(np.ones_like(grey), to_image, size, None, flags) & self._mask


def _sides(left: int, top: int, right: int, bottom: int) -> Iterator[tuple[tuple[slice, slice], int]]:
    """Yield a slice along each side of a box, and the axis that crosses it."""
    for x, y in (left, top), (right, bottom):
        yield np.s_[top:bottom, max(x - TILE // 2, 0) : x + TILE // 2], 1
        yield np.s_[max(y - TILE // 2, 0) : y + TILE // 2, left:right], 0


def _resized(image: NDArray, side: int) -> tuple[NDArray, Map]:
    """Return the image resized to this longer side, and the (3, 3) map to its pixels."""
    old = np.array(image.shape[::-1])
    new = np.maximum(1, np.round(old * side / old.max())).astype(int)
    x, y = new / old
    resized = cv2.resize(image, new.tolist(), interpolation=cv2.INTER_AREA if x < 1 else cv2.INTER_LINEAR)
    return resized, np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def _detail(grey: NDArray, mask: NDArray) -> Floats:
    """Return the difference of Gaussians over the local brightness, ignoring masked pixels."""
    weights = mask.astype(np.float32)
    fine, coarse = (
        cv2.GaussianBlur(grey * weights, (0, 0), blur) / (cv2.GaussianBlur(weights, (0, 0), blur) + 1e-6)
        for blur in DETAIL
    )
    return np.asarray((fine - coarse) / (coarse + 30) * weights, np.float32)


def _ridges(edges: Floats) -> Floats:
    """Make edges about equally strong, so that bold writing does not outweigh thin borders."""
    level = np.tanh(edges / (0.2 * edges.max() + 1e-6))
    return np.asarray(cv2.GaussianBlur(level, (0, 0), 0.8) - cv2.GaussianBlur(level, (0, 0), 3))


def _tiles(image: NDArray) -> NDArray:
    """Return the mean of each tile."""
    padded = np.pad(image, [(0, -side % TILE) for side in image.shape])
    return padded.reshape(-1, TILE, padded.shape[1] // TILE, TILE).mean(axis=(1, 3))


def _features(grey: NDArray, mask: NDArray | None = None) -> tuple[Floats, NDArray]:
    stretched = cv2.normalize(grey, np.empty_like(grey), 0, 255, cv2.NORM_MINMAX)
    points, descriptors = cv2.SIFT.create(1500, contrastThreshold=0.02).detectAndCompute(stretched, mask)
    return np.array([point.pt for point in points], np.float32), descriptors
