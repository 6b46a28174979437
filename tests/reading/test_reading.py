"""Results, refusing, and the forms that images come in."""

import gc
import io
import pickle
from functools import partial

import numpy as np
import pytest
from drawn import digits, noisy, sample, sentences, shape, typeset
from PIL import Image

import glyphlearn

RNG = np.random.default_rng(0)
NEW, TRUTH = digits(30, skip=5)


def as_jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG")
    return Image.open(file)


BLANKS = [np.full((30, 30), tone, np.uint8) for tone in (0, 128, 255)] + [
    np.full((9, 700, 3), (200, 30, 30), np.uint8),
    np.zeros((1, 1), np.uint8),
    noisy(RNG, np.full((40, 40), 200), 3),
    noisy(RNG, np.linspace(100, 200, 60) + np.zeros((50, 1)), 2),
]
NOISES = [RNG.integers(0, 256, size, np.uint8) for size in [(8, 8), (30, 30), (50, 40, 3), (900, 700)] * 5]


def test_a_result_has_its_runners_up_and_nearest_example(model):
    result = model.read(digits(5)[0][12])
    assert (result.status, result.text, result.guess, result.nearest) == ("read", "2", "2", "2/#12")
    probabilities = [result.confidence, *(alternative.confidence for alternative in result.alternatives)]
    assert probabilities == sorted(probabilities, reverse=True)
    assert len({"2", *(alternative.text for alternative in result.alternatives)}) == 4


def test_blank_images_are_blank(model):
    for result in model.read_many(BLANKS, min_confidence=0):
        assert (result.status, result.text, result.guess) == ("blank", None, None)


def test_noise_is_never_read(model):
    noises = [*NOISES, as_jpeg(NOISES[2]), RNG.random((30, 30)) < 0.1]
    assert "read" not in {result.status for result in model.read_many(noises, min_confidence=0)}


def test_blank_and_noise_are_read_when_taught():
    images, labels = digits(2, only="147")
    model = glyphlearn.teach([*images, BLANKS[2], NOISES[1]], [*labels, "empty", "snow"])
    assert [result.text for result in model.read_many([BLANKS[5], NOISES[5], images[0]])] == [
        "empty",
        "snow",
        "1",
    ]


def test_solid_colours_can_be_classes():
    colours = {"red": (200, 30, 30), "green": (30, 160, 60), "white": (250, 250, 250), "black": (9, 9, 9)}
    swatches = {
        name: partial(noisy, image=np.full((20, 20, 3), rgb), sigma=2) for name, rgb in colours.items()
    }
    images, labels = sample(swatches, 3, seed=1)
    assert [
        result.text for result in glyphlearn.teach(*sample(swatches, 2, seed=0)).read_many(images)
    ] == labels


def test_an_untaught_colour_is_refused():
    discs = {str(rgb): partial(shape, name="disc", colour=rgb) for rgb in [(200, 40, 40), (50, 70, 220)]}
    assert (
        glyphlearn.teach(*sample(discs, 3, seed=0)).read(shape(RNG, "disc", colour=(30, 170, 40))).text
        is None
    )


def test_untaught_glyphs_are_mostly_refused_and_the_threshold_moves_the_trade_off():
    evaluation = glyphlearn.teach(*digits(8, only="02468")).test(*digits(30, skip=8))
    loose, usual, tight = (evaluation.trade_off(least) for least in (0.5, None, 0.98))
    assert usual.read > 0.8
    assert usual.false_accept < 0.2
    assert loose.read > usual.read > tight.read
    assert loose.false_accept > usual.false_accept >= tight.false_accept


def test_things_taught_as_unknown_are_refused():
    images, labels = digits(5, only="01358")
    model = glyphlearn.teach(images, ["_unknown" if label in "58" else label for label in labels])
    results = list(model.read_many(digits(20, skip=5, only="58")[0]))
    assert model.labels == ["0", "1", "3"]
    assert np.mean([result.status == "unknown" for result in results]) >= 0.95
    assert {result.guess for result in results} <= {"0", "1", "3"}


def test_one_image_under_two_labels_is_ambiguous():
    images, labels = digits(3, only="0147")
    result = glyphlearn.teach([*images, *images[:3]], [*labels, "O", "O", "O"]).read(images[0])
    assert (result.status, result.text) == ("ambiguous", None)
    assert {result.guess, result.alternatives[0].text} == {"0", "O"}


def test_confidence_is_about_the_share_that_is_right(model):
    results = model.test(NEW, TRUTH).taught
    confidence, right = np.transpose(
        [(result.confidence, result.guess == label) for label, result in results]
    )
    assert abs(confidence.mean() - right.mean()) < 0.07
    assert right[confidence >= 0.9].mean() > 0.97 > right[confidence < 0.7].mean()


def test_expect(model):
    two = digits(5)[0][12]
    assert model.read(two, expect="2").status == "read"
    result = model.read(two, expect="3")
    assert (result.status, result.text, result.guess) == ("mismatch", None, "2")
    assert model.read(BLANKS[0], expect="3").status == "blank"


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_one_array_with_channels_is_one_of_many(model, channels):
    image = np.dstack([NEW[0]] * 3 + [np.full_like(NEW[0], 255)])[..., :channels]
    assert list(model.read_many(image)) == [model.read(image)]


def test_every_way_of_giving_an_image_has_the_same_answer(model, tmp_path):
    images = NEW[::40]
    expected = [model.read(image) for image in images]
    for same in images, images / 255, images.astype(np.uint16) * 257, np.stack([images] * 3, axis=-1):
        assert list(model.read_many(same)) == expected
    assert list(model.read_many(map(Image.fromarray, images), jobs=1)) == expected
    assert list(pickle.loads(pickle.dumps(model)).read_many(images)) == expected
    Image.fromarray(images[0]).save(tmp_path / "a.png")
    assert model.read(tmp_path / "a.png").to_dict() == expected[0].to_dict() | {
        "file": str(tmp_path / "a.png")
    }


def test_a_camera_may_reuse_its_buffer(model):
    def frames(buffer):
        for image in NEW:
            buffer[:] = image
            yield buffer

    assert list(model.read_many(frames(NEW[0].copy()))) == list(model.read_many(NEW))


def test_pages_and_unreadable_files(model, tmp_path):
    first, second = map(Image.fromarray, digits(5)[0][[0, 12]])
    first.save(tmp_path / "a.tif", save_all=True, append_images=[second])
    (tmp_path / "b.png").write_text("not an image")
    second.save(tmp_path / "c.png")
    found = [(result.status, result.text, result.page) for result in model.read_many(tmp_path)]
    assert found == [("read", "0", 1), ("read", "2", 2), ("error", None, None), ("read", "2", None)]
    for name, message in ("a.tif", "several pages"), ("b.png", r"b\.png"):
        with pytest.raises(glyphlearn.ImageError, match=message):
            model.read(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "options"), [("1234", {"pattern": r"\d+"}), ("\n".join(sentences(5, 0)), {"layout": "page"})]
)
def test_reading_leaves_no_reference_cycles(starter, text, options):
    """They would keep each image until the collector runs, which in the command is seldom."""
    starter.read(image := typeset(text), **options)  # Importing and compiling leave some, once.
    gc.collect()
    gc.disable()
    try:
        starter.read(image, **options)
        assert gc.collect() == 0
    finally:
        gc.enable()
