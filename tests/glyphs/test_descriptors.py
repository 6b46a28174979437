import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packed_codes import bits, quick, seeds
from scipy import ndimage

from glyphlearn.glyphs.descriptors import Descriptors, Design
from glyphlearn.glyphs.edges import THRESHOLD, edge_symbols


@pytest.mark.parametrize("signed", [True, False])
def test_edge_symbols(signed):
    image = ndimage.gaussian_filter(np.random.default_rng(0).uniform(0, 255, (36, 28)), 1.5)
    smooth, slope = [1, 4, 6, 4, 1], [-1, -2, 0, 2, 1]
    x, y = (
        ndimage.correlate(image, np.outer(smooth, slope)),
        ndimage.correlate(image, np.outer(slope, smooth)),
    )
    strength = np.hypot(x, y)
    direction = np.rint(np.arctan2(y, x) / (2 * np.pi if signed else np.pi) * 15) % 15
    expected = (1 + direction) * (strength > THRESHOLD * strength[9:-9, 7:-7].mean())
    found = edge_symbols(image[None].astype(np.float32), signed=signed)[0]
    assert np.mean(found == expected[2:-2, 2:-2]) > 0.98  # the rest lie on a bin's border


@settings(quick, max_examples=5)
@given(seeds, st.booleans())
def test_descriptors_fire_where_all_their_tests_pass(seed, test_flat):
    rng = np.random.default_rng(seed)
    symbols = (rng.integers(1, 16, (2, 12, 8)) * (rng.random((2, 12, 8)) < 0.6)).astype(np.uint8)
    descriptors = Descriptors.copied_from(symbols, Design(2, 3, 3, test_flat), rng)
    found = np.empty((2, 5 * 2, 2 * 8), np.uint64)
    descriptors.detect(symbols, 2, (2, 3), found)

    passes, padded = bits(descriptors.masks), np.pad(symbols, [(0, 0), (3, 3), (3, 3)])
    fired = np.zeros((2, 12, 8, 2, 512), bool)
    for image, row, column in np.argwhere(symbols):
        for block, offsets in enumerate(descriptors.offsets):
            seen = padded[image, row + 3 + offsets[:, 0], column + 3 + offsets[:, 1]]
            fired[image, row, column, block] = passes[block, np.arange(16), seen].all(axis=0)
    pooled = [fired[:, y : y + 4, x : x + 6].any(axis=(1, 2)) for y in range(0, 10, 2) for x in (0, 2)]
    assert np.array_equal(bits(found), np.stack(pooled, axis=1).reshape(2, 10, 1024))
    assert fired.any(axis=(0, 1, 2)).all(), "each was copied from some point, so it fires there"
    assert ((~passes.all(axis=2)).sum(axis=1) == 3).all(), "each has three tests"
