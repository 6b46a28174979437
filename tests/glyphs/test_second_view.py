"""The second view: contrast for surfaces, and a line network's features for glyphs."""

import logging
import pickle
import zlib

import numpy as np
import pytest
from drawn import SHAPES, digits, noisy, sample, shape, typeset
from scipy.ndimage import gaussian_filter

import glyphlearn
from glyphlearn.glyphs import contrast, network_features
from glyphlearn.glyphs.local_detail import DARK
from glyphlearn.glyphs.starter_blocks import last_block
from glyphlearn.images.foreground import ForegroundMaps
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.learners import GlyphClassifier
from glyphlearn.lines import starter
from glyphlearn.lines.features import frames
from glyphlearn.pretrained import recogniser, source


def mottled(depth, grain):
    def draw(rng):
        marks = gaussian_filter(rng.normal(size=(96, 96)), grain)
        return noisy(rng, rng.uniform(70, 150) * np.exp(depth * marks / marks.std()), 1)

    return draw


def measured(*images):
    return contrast.measure(ForegroundMaps(ImageBatch.of_grey(images)), np.arange(len(images)))


def test_surfaces_that_differ_only_in_contrast_are_told_apart_in_any_light(tmp_path):
    makers = {f"{depth} {grain}": mottled(depth, grain) for depth in (0.08, 0.2) for grain in (1, 2.5)}
    model, (images, labels) = glyphlearn.teach(*sample(makers, 4, seed=0)), sample(makers, 6, seed=1)
    assert "contrast at five scales" in model.summary.looks_at
    assert model.test(images, labels).error == 0
    model.save(tmp_path / "m.glyph")
    assert list(glyphlearn.load(tmp_path / "m.glyph").read_many(images)) == list(model.read_many(images))


def test_contrast_of_a_slope_is_its_steepness():
    """A log intensity that rises evenly to the right has that edge strength across, and none down."""
    slope = np.tile(np.exp(np.linspace(4, 5.5, contrast.SIDE)) - DARK, (contrast.SIDE, 1))
    _, across, _, down, _, diagonal, *_ = np.exp(measured(slope.round().astype(np.uint8))[0]) - contrast.FLOOR
    rise = 1.5 / (contrast.SIDE - 1)
    assert (across, down, diagonal) == pytest.approx((rise, 0, rise / 2**0.5), abs=2e-4)


def test_contrast_tells_light_marks_from_dark_and_bears_a_flat_image():
    marks = np.zeros((96, 96), np.uint8)
    marks[::12, ::12] = 60
    light, dark, flat = measured(120 + marks, 120 - marks, 0 * marks)
    finest_spot_skew = -5 * contrast.SCALES
    assert light[finest_spot_skew] > 0.5 > -0.5 > dark[finest_spot_skew]
    assert flat.shape == (contrast.SIZE,)
    assert np.isfinite(flat).all()


def test_the_starter_is_the_one_that_stored_models_were_fitted_with():
    """Glyph models store the starter's features. With a new starter, raise `Ensemble.version`."""
    assert zlib.crc32(starter.FILE.read_bytes()) == 0xE5C5033


@pytest.mark.parametrize("columns", [4, 24, 48])
def test_the_starter_gives_a_batch_of_lines_what_it_gives_each(columns):
    lines = np.random.default_rng(columns).random((3, 32, columns), np.float32)
    network = starter.load_starter().network
    expected = [network.forward(frames(line))[1][-2] for line in lines]
    np.testing.assert_allclose(last_block(lines), expected, atol=1e-3)


def test_an_answer_does_not_depend_on_the_images_beside_it(model):
    images, _ = digits(4, skip=5)
    assert "the starter when in doubt" in model.summary.looks_at
    assert [model.read(image).confidence for image in images] == [
        result.confidence for result in model.read_many(images)
    ]


def worn_print(each, seed):
    """Letters in any size and weight, which PP-OCRv6 knows well."""

    def letter(text):
        def draw(rng):
            image = gaussian_filter(np.array(typeset(text, int(rng.integers(12, 26)), 5), float), 0.7)
            return noisy(rng, 60 + 150 * (image / 255) ** rng.uniform(0.6, 3), 12)

        return draw

    return sample({text: letter(text) for text in "358BSaeo"}, each, seed)


@pytest.fixture(scope="module")
def pretrained_file(ppocr_folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("pretrained") / "m.glyph"
    glyphlearn.teach(*worn_print(3, seed=0), pretrained=ppocr_folder).save(path)
    return path


def test_ppocr_is_kept_where_it_helps(pretrained_file, ppocr_folder):
    model, test = glyphlearn.load(pretrained_file, pretrained=ppocr_folder), worn_print(8, seed=1)
    assert "PP-OCRv6 when in doubt" in model.summary.looks_at
    with_it, without = model.test(*test), glyphlearn.teach(*worn_print(3, seed=0)).test(*test)
    assert with_it.error <= without.error
    assert with_it.trade_off().read > without.trade_off().read
    assert pickle.loads(pickle.dumps(model)).read(test[0][0]) == model.read(test[0][0])


def test_ppocr_is_asked_only_in_close_calls(pretrained_file, ppocr_folder, monkeypatch):
    asked, measure = [], network_features.of_pretrained
    monkeypatch.setattr(network_features, "of_pretrained", lambda *given: asked.append(1) or measure(*given))
    model, (images, _) = glyphlearn.load(pretrained_file, pretrained=ppocr_folder), worn_print(3, seed=0)
    assert model.read(images[0]).text == "3"
    assert not asked
    assert model.read(np.array(typeset("K", 20, 5))).text is None
    assert asked


def test_ppocr_is_dropped_where_nothing_is_in_doubt(ppocr_folder, tmp_path):
    makers = {name: lambda rng, name=name: shape(rng, name) for name in SHAPES}
    glyphlearn.teach(*sample(makers, 3, seed=0), pretrained=ppocr_folder).save(tmp_path / "m.glyph")
    assert glyphlearn.load(tmp_path / "m.glyph", pretrained="off").test(*sample(makers, 1, 1)).error == 0


def test_a_model_that_needs_ppocr_says_so_even_of_a_clear_image(pretrained_file):
    model, (images, _) = glyphlearn.load(pretrained_file, pretrained="off"), worn_print(3, seed=0)
    for layout in "glyph", "line":
        with pytest.raises(glyphlearn.GlyphlearnError, match="needed but turned off"):
            model.read(images[0], layout=layout)
    assert model.update(pretrained="off").read(images[0]).text == "3"


def test_other_weights_are_refused(pretrained_file, ppocr_folder, monkeypatch):
    monkeypatch.setattr(recogniser.Backbone, "fingerprint", "another")
    with pytest.raises(glyphlearn.ModelError, match="other weights"):
        glyphlearn.load(pretrained_file, pretrained=ppocr_folder).read(digits(1)[0][0])


def test_teaching_goes_on_without_the_hub_and_asks_it_only_if_it_may(monkeypatch, caplog):
    asked = []

    def unreachable(*_):
        asked.append(1)
        raise source.PretrainedUnavailable("the hub is down", reason="unreachable")

    monkeypatch.setattr(source, "_from_hub", unreachable)
    monkeypatch.delenv(source.VARIABLE)
    images, labels = digits(3, only="01")
    glyphlearn.teach(images, labels, pretrained="off")
    GlyphClassifier().fit(images, labels)
    assert not asked
    with caplog.at_level(logging.WARNING, "glyphlearn"):
        assert glyphlearn.teach(images, labels).read(images[0]).text == "0"
    assert caplog.messages == ["Teaching without PP-OCRv6: the hub is down"]
