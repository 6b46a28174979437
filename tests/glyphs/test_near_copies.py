"""Near copies count as one example."""

import io
from functools import partial

import numpy as np
import pytest
from drawn import digits, meter_photo, noisy, sample
from PIL import Image

import glyphlearn
from glyphlearn.glyphs.near_copies import near_copies
from glyphlearn.images.image_batch import ImageBatch

METERS = {str(digit): partial(meter_photo, digit=digit) for digit in range(6)}


def with_copies(images, labels):
    """Add a JPEG copy, a crop, an enlargement and another frame of each image."""
    rng, copies = np.random.default_rng(0), []
    for pixels in images:
        Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=70)
        large = Image.fromarray(pixels).resize((2 * pixels.shape[1], 2 * len(pixels)))
        copies += [
            np.array(Image.open(jpeg)),
            pixels[1:-1, 1:-1],
            np.array(large),
            noisy(rng, 0.95 * pixels, 3),
        ]
    return [*images, *copies], [*labels, *np.repeat(labels, 4).tolist()]


def test_each_copy_joins_its_original_and_nothing_else():
    images, labels = with_copies(*sample(METERS, 3, seed=0))
    groups = near_copies(ImageBatch.of_grey(images), np.array(labels, int))
    assert groups.tolist() == [*range(18), *np.repeat(range(18), 4)]


@pytest.mark.parametrize("method", ["auto", "som"])
def test_copies_change_neither_the_estimate_nor_the_refusals(method):
    examples, test = digits(5, only="13589"), digits(30, skip=5, only="13589")
    plain, copied = (glyphlearn.teach(*each, method=method) for each in (examples, with_copies(*examples)))
    assert copied.summary.tried == plain.summary.tried
    assert copied.summary.error == pytest.approx(plain.summary.error, abs=0.1)
    assert copied.test(*test).trade_off().read == pytest.approx(plain.test(*test).trade_off().read, abs=0.1)


def test_a_long_video_of_few_scenes_is_few_examples():
    images, labels = sample(METERS, 2, seed=0)
    rng = np.random.default_rng(1)
    frames = [noisy(rng, image, 3) for image in images for _ in range(90)]
    groups = near_copies(ImageBatch.of_grey(frames), np.repeat(np.array(labels, int), 90))
    assert groups.tolist() == np.repeat(np.arange(12) * 90, 90).tolist()
