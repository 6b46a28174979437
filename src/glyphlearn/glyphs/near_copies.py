"""Group near-duplicate examples, which would leak into validation: recompressed, recropped or filmed twice.

Two examples of a class are near copies if their edges correlate once the images are registered.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glyphlearn._compute.threads import parallel_map, spans
from glyphlearn.glyphs.edges import blur_matrix
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.warp import REACH, distort, terms, unchanged

# The correlation of registered edges that makes a copy, by the shorter side: JPEG harms tiny images more.
NEAR_COPY = (20, 32), (0.96, 0.99)
WORTH_REGISTERING = 0.7  # the correlation of thumbnails, which a crop of a small image lowers
SLACK_PIXELS, SLACK_SHARE = 1.5, 0.005  # how far a side may move: in pixels or, if more, of the image
SIDE, PATCH = 24, 32  # pixels a side that are compared, and that they are sampled from
PATIENCE = 2  # rounds that find no copy before the search ends
MOST_MISSES = 4  # neighbours of one image that are no copies; else a large class would take dozens of rounds
PROBES, RARE = 1000, 0.1  # a larger set is searched whole only if this share of a sample has copies

_Y, _X = np.meshgrid(*[np.linspace(-0.85, 0.85, SIDE, dtype=np.float32)] * 2, indexing="ij")
_POINTS = terms(_X, _Y)


def near_copies(pictures: ImageBatch, classes: NDArray) -> NDArray:
    """Return each example's group, as the index of its first near copy, or its own."""
    groups = np.arange(len(classes))
    members = [np.flatnonzero(classes == label) for label in np.flatnonzero(np.bincount(classes) > 1)]
    if len(classes) > PROBES and members:
        probed = members[:: -(-len(members) // 20)][:: 1 + len(classes) // (10 * PROBES)]
        if np.mean(np.concatenate([_have_copies(pictures[each]) for each in probed])) < RARE:
            return groups
    for each, firsts in zip(members, parallel_map(lambda each: _group(pictures[each]), members), strict=True):
        groups[each] = each[firsts]
    return groups


def representatives(groups: NDArray) -> NDArray:
    """Return the index of the first example of each group, in order."""
    return np.sort(np.unique(groups, return_index=True)[1])


class _Search:
    """Finds near copies among the images of one class."""

    def __init__(self, pictures: ImageBatch) -> None:
        images = (Image.fromarray(pictures.picture(n).pixels).convert("L") for n in range(len(pictures)))
        self.patches = np.array([image.resize((PATCH, PATCH), Image.Resampling.BICUBIC) for image in images])
        self.slack = 2 * np.maximum(SLACK_PIXELS / pictures.sizes, SLACK_SHARE)  # (n, 2), in crop units
        self.enough = np.interp(pictures.sizes.min(axis=1), *NEAR_COPY)
        shrink = blur_matrix(PATCH, 1.8)[3:-2:3]
        small = shrink @ self.patches.astype(np.float32) @ shrink.T
        self.thumbnails = _unit(small - small.mean(axis=(1, 2), keepdims=True))
        self.tried: list[tuple[NDArray, NDArray]] = []

    def copies(self, chosen: NDArray, groups: NDArray) -> NDArray:
        """Test the chosen images against their nearest untried ones in other groups. Return (n, 2) copies."""
        near = self.thumbnails[chosen] @ self.thumbnails.T
        near[groups[chosen, None] == groups] = -1
        for first, second in self.tried:
            near[np.searchsorted(chosen, first[mine := np.isin(first, chosen)]), second[mine]] = -1
        self.tried.append((chosen, near.argmax(axis=1)))
        pairs = np.column_stack(self.tried[-1])[near.max(axis=1) > WORTH_REGISTERING]
        return pairs[self.correlations(*pairs.T) > self.enough[pairs].min(axis=1)] if len(pairs) else pairs

    def correlations(self, first: NDArray, second: NDArray) -> NDArray:
        """Register each pair by shift and scale (Lucas-Kanade), and return the correlation of their edges."""
        warps, slack = unchanged(len(first)), np.maximum(self.slack[first], self.slack[second])[:, :, None]
        target = self._sampled(first, warps)
        down, across = np.gradient(target, _X[0, 1] - _X[0, 0], axis=(1, 2))
        # The change as each of the four sides moves, and with gain, offset and a slope of the light.
        moves = [across * (1 - _X) / 2, across * (1 + _X) / 2, down * (1 - _Y) / 2, down * (1 + _Y) / 2]
        lights = np.broadcast_arrays(target / 255, np.float32(1), _X, _Y)
        basis = np.stack([*moves, *lights], axis=1).reshape(len(first), 8, -1).astype(np.float64)
        solver = np.linalg.solve(basis @ basis.transpose(0, 2, 1) + 1e-3 * np.eye(8), basis)[:, :4]
        sides, moved = np.zeros((len(first), 2, 2)), self._sampled(second, warps)
        for _ in range(3):
            step = solver @ moved.reshape(len(first), -1, 1)
            sides = np.clip(sides - step.reshape(-1, 2, 2), -slack, slack)
            warps[:, [0, 1], [0, 1]], warps[:, :, 2] = 1 + np.diff(sides)[:, :, 0] / 2, sides.mean(axis=2)
            moved = self._sampled(second, warps)
        return (_edges(target) * _edges(moved)).sum(axis=1)

    def _sampled(self, chosen: NDArray, warps: NDArray) -> NDArray:
        blur = blur_matrix(SIDE, 0.7)
        return blur @ distort(self.patches, chosen, REACH * warps, _POINTS).reshape(-1, SIDE, SIDE) @ blur.T


def _have_copies(pictures: ImageBatch) -> NDArray:
    """Return, for about 50 images of a class, whether each has a near copy in it."""
    everyone = np.arange(len(pictures))
    chosen = everyone[:: -(-len(pictures) // 50)]
    return np.isin(chosen, _Search(pictures).copies(chosen, everyone)[:, 0])


def _group(pictures: ImageBatch) -> NDArray:
    """Cluster one class's images by single linkage, and return the first image of each one's cluster."""
    search, groups, idle = _Search(pictures), np.arange(len(pictures)), 0
    misses = np.zeros(len(groups), int)
    while idle < PATIENCE:
        idle, misses = idle + 1, misses + 1
        seeking = np.flatnonzero(misses <= MOST_MISSES)
        for span in spans(len(seeking), 256):
            for pair in search.copies(seeking[span], groups):
                groups[groups == groups[pair].max()], idle = groups[pair].min(), 0
                misses[pair[0]] -= 1
    return groups


def _edges(images: NDArray) -> NDArray:
    steps = np.stack([np.diff(images, axis=1), np.diff(images, axis=2).transpose(0, 2, 1)], axis=1)
    return _unit(steps - steps.mean(axis=(2, 3), keepdims=True))


def _unit(images: NDArray) -> NDArray:
    rows = images.reshape(len(images), -1)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-3)
