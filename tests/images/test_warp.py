import numpy as np
import pytest
from scipy import ndimage

from glyphlearn.images import warp


def test_distort_samples_bilinearly():
    rng = np.random.default_rng(0)
    patches, maps = rng.integers(0, 256, (2, 20, 20), np.uint8), warp.Distortion(bend=0.1).draw(3, rng)
    points, chosen = warp.terms(*rng.uniform(-1.5, 1.5, (2, 50))), np.array([1, 0, 1])
    for found, index, each in zip(warp.distort(patches, chosen, maps, points), chosen, maps, strict=True):
        at = (each @ points)[::-1] * 20 / (2 * warp.REACH) + 9.5
        expected = ndimage.map_coordinates(patches[index].astype(float), at, order=1, mode="nearest")
        np.testing.assert_allclose(found, expected, atol=0.6)


@pytest.mark.parametrize(("fade", "outside"), [(False, 100), (True, 0)])
def test_cut_averages_what_a_pixel_covers(fade, outside):
    stripes, layout = np.tile(np.uint8([0, 200]), 16 * 8), np.array([[0, 16, 16]])
    patch = warp.cut(stripes, layout, np.array([[[8, 0, 7.5], [0, 8, 7.5]]]), 10, fade)[0]
    assert (patch[1:-1, 1:-1] == 100).all()
    assert (patch[0, 1:-1] == outside).all()
