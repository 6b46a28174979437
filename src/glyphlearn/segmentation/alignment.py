"""Register an image with a reference picture, and check the result.

The cheapest way that holds is taken: a shift or SIFT matches, refined by tracking corners; or, for a
reference with few distinct corners, a search that is refined by ECC.
"""

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from glyphlearn.errors import ImageError
from glyphlearn.images.foreground import to_grey
from glyphlearn.images.load import Picture
from glyphlearn.segmentation.outlines import homogeneous, transformed
from glyphlearn.segmentation.regions import Region
from glyphlearn.segmentation.tracking import CornerTracker

Floats = NDArray[np.float32]
Map = NDArray[np.float64]  # (3, 3)

# The longer side of the reference, an image, both in a search, and both in phase correlation.
SIDE, IMAGE_SIDE, SEARCH_SIDE, COARSE_SIDE = 512, 800, 112, 128
RIM = 3  # Pixels of a box's edge that stay visible, as on a plain form the printed borders are all there is.
DETAIL = 1.2, 4.0  # The blurs between which detail is kept: no grain, and no light.
FAINTEST = 0.006  # The least detail in a tile, as a share of its brightness, that is more than grain.
TILE = 32  # Pixels. Tiles are compared one by one, so that one strong edge cannot vouch for the rest.
ALIKE = 0.6  # The correlation of two tiles that show the same.
AGREEMENT = 0.7  # The share of tiles that must be alike. The rest may be glare, dirt or a hand.
ANCHORED_AGREEMENT = 0.4  # The same where corners prove the placing, and tiles only rule out a look-alike.
STILL = 1.0  # Pixels of movement that hardly change the detail, so that it need not be computed again.
PRESENT = 0.4  # The share of their expected strength that the edges by a box must have.
SURE = 0.9, 25  # With this agreement and this many matched points, no search is needed.
RATIO = 0.75  # Lowe's test: a point's match must be this much nearer than the next.
SCALES, ANGLES = np.geomspace(0.55, 1.45, 15), range(-12, 13, 4)  # Of the search.
N_GUESSES = 6
HOPELESS = 0.25  # A correlation that finer steps never rescue.
TIE = 0.02  # Two placings that agree this nearly equally well leave the true one unknown.
OVERHANG = 0.05  # Of a box's shorter side, by which it may leave the image.


class Fit(NamedTuple):
    """A placing of the reference on an image, and the share of its tiles that agree with it.

    `missing` is (regions, 2, 2): whether the edges along each region's left, top, right and bottom are gone.
    An `anchored` placing is proved by distinct corners, so more of the picture may have changed.
    """

    to_image: Map
    agreement: float
    missing: NDArray[np.bool_]
    anchored: bool = False

    @property
    def moved(self) -> NDArray[np.bool_]:
        """Which regions are not where the rest puts them. With anchors, two opposite sides must be gone."""
        return (self.missing.sum(axis=1) >= (2 if self.anchored else 1)).sum(axis=1) > 0

    @property
    def holds(self) -> bool:
        return self.agreement >= (ANCHORED_AGREEMENT if self.anchored else AGREEMENT) and not self.moved.any()


class Aligner:
    """Aligns images with a reference by what lies outside its regions, as their contents change.

    It keeps nothing from one image to the next, so threads may share it, and a frame always gives one result.
    """

    def __init__(self, reference: Picture, regions: Sequence[Region]) -> None:
        self._grey, to_small = _resized(to_grey(reference.pixels), SIDE)
        self._to_small = to_small @ _scaling(np.divide(reference.pixels.shape[1::-1], reference.size))
        self._names = [region.name for region in regions]
        self._boxes = np.array([region.corners for region in regions])
        small_boxes = transformed(self._boxes, self._to_small)
        self._mask = np.ones_like(self._grey)
        for box in small_boxes:
            if (inner := _inset(box, RIM)) is not None:
                cv2.fillConvexPoly(self._mask, inner, 0)
        self._weights = _blurs(self._mask)
        self._detail = _detail(self._grey, self._mask)
        self._strength = np.sqrt(_tiles(self._detail**2))
        self._telling = self._strength > max(FAINTEST, 0.2 * np.percentile(self._strength, 95))
        if self._telling.sum() < 4:
            raise ImageError("the reference picture shows nothing outside its boxes to align by")
        self._sides = [side for box in small_boxes for side in _sides(box, self._grey.shape)]
        self._edges = [_across(self._detail, side) for side in self._sides]
        # Only a printed frame runs along most of a side. A needle or a rolling digit that passes it does not.
        self._rules = [np.broadcast_to(np.median(edges, axis=0), edges.shape) for edges in self._edges]
        # Perspective that is measured in one corner would be wild in the others.
        spread = (np.ptp(np.argwhere(self._telling), axis=0)[::-1] + 1) / self._telling.shape[::-1]
        self._motion = cv2.MOTION_HOMOGRAPHY if spread.min() > 0.4 else cv2.MOTION_AFFINE
        self._tracker = CornerTracker(self._detail, self._mask, self._motion == cv2.MOTION_HOMOGRAPHY)
        self._coarse = _coarse(self._grey)

    @cached_property
    def _keypoints(self) -> tuple[Floats, NDArray]:
        return _features(self._grey, self._mask)

    def locate(self, grey: NDArray[np.uint8]) -> Map:
        """Return the (3, 3) homography from the reference to this image.

        If none is sure, raise an `ImageError` that says which check failed, and what helps.
        """
        small, to_small = _resized(grey, SIDE)
        best = self._track(small, self._shift(small))
        if not (best and best.holds):
            small, to_small = _resized(grey, IMAGE_SIDE)
            best = self._find(small)
        to_image = np.linalg.inv(to_small) @ best.to_image @ self._to_small
        corners = transformed(self._boxes, to_image)
        slack = 1 + OVERHANG * np.ptp(corners, axis=1).min(axis=1)[:, None, None]
        outside = ((corners <= -slack) | (corners >= grey.shape[::-1] + slack)).any(axis=(1, 2))
        if outside.any():
            raise _failure(
                f"the region {self._names[outside.argmax()]} leaves the image",
                "Point the camera so that it shows all of the region, or draw a smaller box",
            )
        return to_image / to_image[2, 2]

    def _find(self, grey: NDArray[np.uint8]) -> Fit:
        """Place the reference on an image that may be turned, scaled or seen from elsewhere."""
        guess, n_matches = self._match(grey)
        if guess is not None and (tracked := self._track(grey, guess)) and tracked.holds:
            return tracked
        fits = [] if guess is None else [self._fit(grey, guess)]
        if n_matches < SURE[1] or fits[0].agreement < SURE[0] or not fits[0].holds:
            fits += [self._fit(grey, guess) for guess in self._search(grey)]
        best = max(fits, key=lambda fit: (fit.holds, fit.agreement))
        if best.agreement < AGREEMENT:
            raise _failure(
                f"only {best.agreement:.0%} of its detail was found in the image",
                "Check the view and the light, and use a reference that shows only what stays the same",
            )
        if best.moved.any():
            raise _failure(
                f"the edges around the region {self._names[best.moved.argmax()]} are not where it has them",
                "If something moves there, widen the box to take it in, or put another box around it",
            )
        if any(fit.agreement > best.agreement - TIE and self._differ(fit, best) for fit in fits):
            raise _failure(
                "it fits the image in two places",
                "Use a reference that also shows something that does not repeat, such as a title or a corner",
            )
        return best

    def _differ(self, one: Fit, other: Fit) -> bool:
        a, b = (transformed(self._boxes, fit.to_image @ self._to_small) for fit in (one, other))
        return bool(np.abs(a - b).max(initial=0) > 2 * RIM)

    def _shift(self, grey: NDArray[np.uint8]) -> Map:
        """Guess by phase correlation, to the nearest pixel, for a camera that has at most been nudged."""
        shift, _ = cv2.phaseCorrelate(self._coarse.copy(), _coarse(grey))
        x, y = np.rint(np.nan_to_num(shift) * SIDE / COARSE_SIDE)
        return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])

    def _track(self, grey: NDArray[np.uint8], to_image: Map) -> Fit | None:
        """Improve a close guess by tracking corners, which passes over what moves. None if too few hold."""
        detail = self._seen_detail(grey, to_image)
        if (step := self._tracker.follow(detail)) is None:
            return None
        to_image = to_image @ step
        frame = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * self._grey.shape[::-1]
        if np.abs(transformed(frame, step) - frame).max() > STILL:
            detail = self._seen_detail(grey, to_image)
        return self._judged(detail, to_image, anchored=True)

    def _match(self, grey: NDArray[np.uint8]) -> tuple[Map | None, int]:
        """Return a guess from SIFT matches, and its number of RANSAC inliers."""
        (known, known_descriptors), (points, descriptors) = self._keypoints, _features(grey)
        if min(len(points), len(known)) < 4:
            return None, 0
        nearest = cv2.BFMatcher().knnMatch(known_descriptors, descriptors, 2)
        pairs = [(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < RATIO * b.distance]
        if len(pairs) < 4:
            return None, 0
        here, there = np.transpose(pairs)
        if len(pairs) >= SURE[1] and self._motion == cv2.MOTION_HOMOGRAPHY:
            guess, inliers = cv2.findHomography(known[here], points[there], cv2.RANSAC, RIM)
        else:
            guess, inliers = cv2.estimateAffinePartial2D(known[here], points[there])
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
        failed = Fit(to_image, 0, np.ones((len(self._boxes), 2, 2), bool))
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
                    return failed
                to_image = to_image @ np.linalg.inv(shrunk) @ np.linalg.inv(homogeneous(back)) @ shrunk
        except (cv2.error, np.linalg.LinAlgError):  # How it says that the two have nothing in common.
            return failed
        return self._judged(self._seen_detail(grey, to_image), to_image)

    def _judged(self, detail: Floats, to_image: Map, anchored: bool = False) -> Fit:
        """Compare each tile, and the edges along each region, as a stretched grid would match elsewhere."""
        shared = _tiles(detail * self._detail)
        alike = (shared > ALIKE * np.sqrt(_tiles(detail**2)) * self._strength) & self._telling
        gain = shared.sum() / np.sum(self._strength**2)
        missing = []
        for side, edges, rules in zip(self._sides, self._edges, self._rules, strict=True):
            expected = rules if anchored else edges
            energy = np.sum(expected**2)
            missing.append(
                energy > FAINTEST**2 * expected.size
                and np.sum(expected * _across(detail, side)) < PRESENT * gain * energy
            )
        return Fit(to_image, alike.sum() / self._telling.sum(), np.reshape(missing, (-1, 2, 2)), anchored)

    def _seen_detail(self, grey: NDArray[np.uint8], to_image: Map) -> Floats:
        if grey.shape == self._grey.shape and np.array_equal(to_image, np.eye(3)):
            return _detail(grey, self._mask, self._weights)
        return _detail(*self._seen(grey, to_image))

    def _seen(self, grey: NDArray[np.uint8], to_image: Map) -> tuple[NDArray, NDArray]:
        """Return the image warped onto the reference, and a mask of the pixels to compare."""
        size, flags = self._grey.shape[::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        seen = cv2.warpPerspective(grey, to_image, size, None, flags, cv2.BORDER_REPLICATE)
        return seen, cv2.warpPerspective(np.ones_like(grey), to_image, size, None, flags) & self._mask


def _failure(check: str, remedy: str) -> ImageError:
    return ImageError(f"alignment with the reference picture failed: {check}. {remedy}")


def _inset(box: NDArray, by: int) -> NDArray[np.int32] | None:
    """Return the corner pixels of a (4, 2) box without a rim, or None if that leaves nothing."""
    sides = box[[1, 3]] - box[0]
    lengths = np.linalg.norm(sides, axis=1, keepdims=True)
    inwards = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) @ (sides / lengths)
    return np.rint(box - 0.5 + (by + 0.5) * inwards).astype(np.int32) if lengths.min() > 2 * by else None


def _sides(box: NDArray, shape: tuple[int, ...]) -> Iterator[Floats]:
    """Yield the (length, TILE, 2) points of a strip along a box's left, top, right and bottom."""
    for start, end in box[[(0, 3), (0, 1), (1, 2), (3, 2)],]:
        length = np.linalg.norm(end - start)
        along = np.linspace(start, end, int(np.clip(length, 1, max(shape))), endpoint=False)
        normal = (end - start)[::-1] * (1, -1) / length
        yield (along[:, None] + np.arange(-TILE // 2, TILE // 2)[:, None] * normal).astype(np.float32)


def _across(detail: Floats, side: Floats) -> Floats:
    """Return the gradient across a strip, which is strong at the edges that run along it."""
    return np.diff(cv2.remap(detail, side, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE))


def _scaling(factors: NDArray) -> Map:
    x, y = factors
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def _resized(image: NDArray, side: int) -> tuple[NDArray, Map]:
    """Return the image resized to this longer side, and the (3, 3) map to its pixels."""
    old = np.array(image.shape[::-1])
    new = np.maximum(1, np.round(old * side / old.max())).astype(int)
    way = cv2.INTER_AREA if new[0] < old[0] else cv2.INTER_LINEAR
    return cv2.resize(image, new.tolist(), interpolation=way), _scaling(new / old)


def _coarse(grey: NDArray[np.uint8]) -> Floats:
    """Return a small square of an image's edges, for phase correlation."""
    small = _resized(grey, COARSE_SIDE)[0].astype(np.float32)
    edges = small - cv2.blur(small, (7, 7))
    return np.pad(edges, [(0, COARSE_SIDE - side) for side in edges.shape])


def _blurs(image: NDArray) -> list[Floats]:
    floats = np.asarray(image, np.float32)
    return [np.asarray(cv2.GaussianBlur(floats, (2 * round(3 * blur) + 1,) * 2, blur)) for blur in DETAIL]


def _detail(grey: NDArray, mask: NDArray, weights: list[Floats] | None = None) -> Floats:
    """Return the difference of Gaussians over the local brightness, ignoring masked pixels.

    `weights` are the mask's blurs, if they are at hand.
    """
    pairs = zip(_blurs(grey * mask), weights or _blurs(mask), strict=True)
    fine, coarse = (blurred / (weight + 1e-6) for blurred, weight in pairs)
    return np.asarray((fine - coarse) / (coarse + 30) * mask, np.float32)


def _ridges(edges: Floats) -> Floats:
    """Make edges about equally strong, so that bold writing does not outweigh thin borders."""
    level = np.tanh(edges / (0.2 * edges.max() + 1e-6))
    return np.asarray(cv2.GaussianBlur(level, (0, 0), 0.8) - cv2.GaussianBlur(level, (0, 0), 3))


def _tiles(image: NDArray) -> NDArray:
    """Return the mean of each tile."""
    padded = np.pad(image, [(0, -side % TILE) for side in image.shape])
    return (
        padded.reshape(-1, TILE, padded.shape[1])
        .sum(axis=1)
        .reshape(len(padded) // TILE, -1, TILE)
        .sum(axis=2)
        / TILE**2
    )


def _features(grey: NDArray, mask: NDArray | None = None) -> tuple[Floats, NDArray]:
    stretched = cv2.normalize(grey, np.empty_like(grey), 0, 255, cv2.NORM_MINMAX)
    points, descriptors = cv2.SIFT.create(1500, contrastThreshold=0.02).detectAndCompute(stretched, mask)
    return np.array([point.pt for point in points], np.float32), descriptors
