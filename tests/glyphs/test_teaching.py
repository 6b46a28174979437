"""What the default engine copes with, from the examples alone."""

from functools import partial

import numpy as np
import pytest
from drawn import SHAPES, all_digits, digits, grating, meter_photo, sample, shape
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import glyphlearn
from glyphlearn._compute import threads
from glyphlearn.glyphs import kernel_ridge

COLOURS = {"red": (200, 40, 40), "green": (30, 130, 40), "blue": (50, 70, 220)}
SUBJECTS = {
    "cluttered photos": {str(digit): partial(meter_photo, digit=digit) for digit in range(10)},
    "objects at any angle": {
        name: lambda rng, name=name: shape(rng, name, 18, angle=rng.uniform(0, 7), side=160, stray=50)
        for name in SHAPES
    },
    "surfaces": {f"{a} {f}": partial(grating, angle=a, frequency=f) for a in (0, 0.8, 2.4) for f in (0.5, 1)},
    "colour alone": {
        f"{hue} {name}": partial(shape, name=name, colour=colour)
        for name in ("disc", "tee")
        for hue, colour in COLOURS.items()
    },
    "size alone": {
        f"{name} {r}": partial(shape, name=name, radius=r) for name in ("disc", "ell") for r in (14, 21, 32)
    },
    "mirror images": {
        "left": partial(shape, name="ell"),
        "right": lambda rng: shape(rng, "ell")[:, ::-1],
        "upside down": lambda rng: shape(rng, "ell")[::-1, ::-1],
    },
}


@pytest.mark.parametrize("each", [1, 3])
@pytest.mark.parametrize("subject", SUBJECTS)
def test_subjects(subject, each):
    model = glyphlearn.teach(*sample(SUBJECTS[subject], each, seed=0))
    evaluation = model.test(*sample(SUBJECTS[subject], 10, seed=1))
    assert evaluation.error <= (0.2 if each == 1 else 0.02)
    assert evaluation.trade_off().read >= (0.4 if each == 1 else 0.75)
    assert evaluation.trade_off().wrong <= 0.03


def test_handwriting_in_either_polarity(model):
    images, labels = digits(30, skip=5)
    assert model.test(images, labels).error < 0.1
    assert model.test(255 - images, labels).error < 0.1


def test_a_class_with_few_examples_is_not_swamped():
    many, few = digits(120, only="38"), digits(3, only="05")
    model = glyphlearn.teach([*many[0], *few[0]], many[1] + few[1])
    assert model.test(*digits(30, skip=3, only="05")).error < 0.15


@pytest.mark.parametrize("each", [1, 6])
def test_a_single_class_is_this_or_unknown(each):
    model = glyphlearn.teach(*sample({"tee": partial(shape, name="tee")}, each, seed=0))
    results = model.test(*sample({name: partial(shape, name=name) for name in SHAPES}, 5, seed=1))
    assert results.trade_off().read >= 0.8
    assert {result.status for _, result in results.untaught} == {"unknown"}
    assert results.taught[0][1].alternatives == ()


def test_a_large_set_gets_perceptrons_and_survives_saving(tmp_path):
    images, labels = all_digits()
    labels = labels.copy()
    wrong = int(np.flatnonzero(labels == "0")[5])
    labels[wrong] = "4"
    model = glyphlearn.teach(images[:1300], labels[:1300])
    assert model.test(images[1300:], labels[1300:]).error < 0.02
    assert f"4/#{wrong}" in [suspect.name for suspect in model.summary.suspects]
    assert model.read(images[17]).nearest == f"{labels[17]}/#17"
    model.save(tmp_path / "large.glyph")
    assert any(name.endswith("sketches") for name in np.load(tmp_path / "large.glyph"))
    assert list(glyphlearn.load(tmp_path / "large.glyph").read_many(images)) == list(model.read_many(images))


def test_many_classes_are_solved_in_shards(monkeypatch, tmp_path):
    monkeypatch.setattr(kernel_ridge, "MAX_ROWS", 500)
    rng = np.random.default_rng(0)
    strokes = rng.uniform(6, 42, (300, 12))

    def written(slip):
        for points in strokes + rng.normal(0, slip, strokes.shape):
            image = Image.new("L", (48, 48), 255)
            ImageDraw.Draw(image).line(points.tolist(), 0, 3)
            yield image

    glyphlearn.teach(written(0), range(300)).save(tmp_path / "many.glyph")
    assert any("shard 3" in name for name in np.load(tmp_path / "many.glyph"))
    assert glyphlearn.load(tmp_path / "many.glyph").test(written(0.7), range(300)).error < 0.02


@pytest.mark.parametrize("each", [4, 90])
def test_the_seed_alone_decides_the_model(each, monkeypatch, tmp_path):
    def arrays(cores, seed):
        monkeypatch.setattr(threads, "cores", lambda: cores)
        glyphlearn.teach(*digits(each), seed=seed).save(tmp_path / "model.glyph")
        with np.load(tmp_path / "model.glyph") as file:
            return {name: np.asarray(file[name]).tobytes() for name in file if name.startswith("fitted")}

    one = arrays(1, seed=3)
    assert arrays(5, seed=3) == one
    assert arrays(5, seed=4) != one


def test_a_mislabelled_example_is_named_and_the_estimate_is_near():
    images, labels = digits(8)
    labels[3] = "7"
    model = glyphlearn.teach(images, labels)
    assert model.summary.suspects[0] == ("7/#3", "7", "0")
    assert ("7", "0", 1) in model.summary.confusions
    assert abs(model.summary.error - model.test(*digits(40, skip=8)).error) < 0.08


def test_near_copies_do_not_flatter_the_estimate():
    images, labels = digits(1)
    assert glyphlearn.teach([*images, *images, *(images + (images < 9))], labels * 3).summary.error is None


def test_a_correction_fixes_look_alikes():
    images, labels = digits(4)
    rng = np.random.default_rng(0)
    odd_ones = [shape(rng, "triangle", stray=2) for _ in range(6)]
    model = glyphlearn.teach(images, labels)
    assert {result.text for result in model.read_many(odd_ones)} == {None}
    for label in "4", "1":  # the second corrects the first
        model.update(odd_ones[:1], [label])
        assert {result.text for result in model.read_many(odd_ones)} == {label}
    assert len(model.examples) == 41


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(0, 2**32),
    st.lists(st.tuples(*[st.sampled_from([1, 2, 3, 17, 500])] * 2), min_size=1, max_size=4),
)
def test_any_pictures_at_all_give_sound_results(seed, shapes):
    rng = np.random.default_rng(seed)
    images = [
        rng.integers(0, rng.choice([1, 2, 256]), (*size, rng.choice([1, 3])), np.uint8) for size in shapes
    ]
    labels = ["a", *rng.choice(["a", "b", "_unknown"], len(images) - 1)]
    for result in glyphlearn.teach(images, labels).read_many([*images, digits(1)[0][0]]):
        assert 0 <= result.confidence <= 1
        assert result.guess in {"a", "b"} or result.status == "blank"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], []), "nothing to teach"),
        ((digits(1)[0], ["a"]), "10 images but 1 labels"),
        ((digits(1)[0],), "need labels"),
        ((digits(1)[0][:1], ["_unknown"]), "nothing to teach"),
        ((digits(1)[0][:1], [None]), "one line of text"),
        ((digits(1)[0][:1], ["a\nb"]), "one line of text"),
        ((["no-such.png"], ["a"]), "no-such.png"),
        ((["x.png"] * 10_001, range(10_001)), "the limit is 10,000"),
    ],
)
def test_bad_teaching_is_explained(arguments, message):
    with pytest.raises(glyphlearn.GlyphlearnError, match=message):
        glyphlearn.teach(*arguments)
