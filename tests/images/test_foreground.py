import numpy as np
import pytest

from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.images.load import Picture


def foreground_of(*images):
    return ForegroundMaps(
        ImageBatch.of([Picture(np.uint8(image), np.shape(image)[1::-1]) for image in images])
    )


@pytest.mark.parametrize("light", [1, -1])
def test_ink_is_found_under_uneven_light_in_either_polarity(light):
    y, x = np.mgrid[:60, :80]
    mark = (abs(x - 20) <= 4) & (abs(y - 35) <= 10)
    foreground = foreground_of(128 + light * (50 * mark - 30 * ((x - 40) / 40) ** 2 - 0.5 * y))
    assert np.array_equal(foreground.ink.reshape(60, 80) > 128, mark)
    np.testing.assert_allclose(
        np.ravel(foreground.moments), [189, 20, 35, 80 / 12 + 0.3, 440 / 12 + 0.3, 0], atol=0.3
    )


def test_ink_of_the_backgrounds_brightness_is_found_by_its_colour():
    image = np.full((30, 30, 3), (0, 130, 0))
    image[10:20, 12:18] = 255, 0, 0
    assert np.array_equal(foreground_of(image).ink.reshape(30, 30) > 128, image[..., 0] > 0)


def test_the_largest_object_is_kept_alone():
    image = np.zeros((40, 40))
    image[5:15, 5:15] = image[30:33, 30:33] = 255
    _, moments = foreground_of(image).largest_object()
    np.testing.assert_allclose(np.ravel(moments[:3]), [100, 9.5, 9.5])
