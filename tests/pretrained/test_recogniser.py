import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import numpy as np
import ppocr
import pytest
from PIL import Image, ImageDraw, ImageFont

from glyphlearn.errors import GlyphlearnError
from glyphlearn.pretrained.graph import Graph
from glyphlearn.pretrained.recogniser import FRAME_WIDTH, WINDOW, Backbone
from glyphlearn.pretrained.source import PretrainedUnavailable


def line(text):
    font = ImageFont.load_default(32)
    image = Image.new("L", (int(font.getlength(text)) + 16, 48), 255)
    ImageDraw.Draw(image).text((8, 4), text, 0, font)
    return np.asarray(image)


def logits(backbone, image):
    return backbone(image).context @ backbone.output_weights + backbone.output_bias


def read(backbone, image):
    return "".join(backbone.characters[best] for best, _ in groupby(logits(backbone, image).argmax(1)))


@pytest.fixture
def backbone(ppocr_folder):
    return Backbone(ppocr_folder)


@pytest.fixture
def copy(ppocr_folder, tmp_path):
    return shutil.copytree(ppocr_folder / ppocr.RECOGNISER, tmp_path / ppocr.RECOGNISER)


def test_it_reads_print(backbone):
    assert read(backbone, line("Hello world 42")) == "Hello world 42"


def test_the_logits_of_a_colour_line_are_the_whole_networks(backbone, ppocr_folder):
    image = (line("Red 1234")[:, :128, None] * [1, 0.6, 0.2]).astype(np.uint8)
    whole = ppocr.whole_network(ppocr_folder / ppocr.RECOGNISER / "inference.onnx")
    planes = image[..., ::-1].transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1
    odds = np.exp(logits(backbone, image).astype(float))
    assert np.allclose(odds / odds.sum(1, keepdims=True), whole.run(None, {"x": planes})[0][0], atol=1e-3)


def test_cutting_a_graph_removes_the_output_layer(ppocr_folder):
    graph = Graph(ppocr_folder / ppocr.RECOGNISER / "inference.onnx")
    products, softmaxes = len(graph.nodes("MatMul")), len(graph.nodes("Softmax"))
    graph.cut([graph.nodes("MatMul")[-1].input[0]])
    assert (len(graph.nodes("MatMul")), len(graph.nodes("Softmax"))) == (products - 1, softmaxes - 1)


@pytest.mark.parametrize(("width", "frames"), [(1, 1), (8, 1), (9, 2), (100, 13)])
def test_there_is_a_frame_for_every_eight_pixels(backbone, width, frames):
    local, context = backbone(np.zeros((48, width), np.uint8))
    assert (local.shape, context.shape) == ((frames, 384), (frames, 120))


def test_a_very_wide_line_is_read_across_its_windows(backbone):
    text = " ".join(["the quick brown fox jumps over the lazy dog"] * 5)
    assert line(text).shape[1] > WINDOW * FRAME_WIDTH
    assert read(backbone, line(text)) == text


@pytest.mark.parametrize("shape", [(48,), (32, 80), (48, 0), (48, 80, 4)])
def test_an_image_of_another_shape_is_refused(backbone, shape):
    with pytest.raises(ValueError, match="48 pixels high"):
        backbone(np.zeros(shape, np.uint8))


def test_threads_agree_with_one_thread(backbone):
    images = [line("7" * count) for count in range(1, 9)]
    with ThreadPoolExecutor(4) as pool:
        for image, features in zip(images, pool.map(backbone, images), strict=True):
            assert np.array_equal(features.context, backbone(image).context)


def test_a_process_loads_it_once(backbone, ppocr_folder):
    assert Backbone(str(ppocr_folder)).output_weights is backbone.output_weights


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_it_is_reopened_from_a_pickle_and_after_a_fork_without_the_hubs_client(backbone):
    pickled = pickle.dumps(backbone.load())
    script = """if True:
        import multiprocessing, pickle, sys, numpy as np
        backbone, image = pickle.load(sys.stdin.buffer), np.eye(48, dtype=np.uint8)
        here = backbone(image)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert np.array_equal(pool.apply(backbone, [image]).context, here.context)
        assert "huggingface_hub" not in sys.modules
    """
    assert len(pickled) < 1000
    subprocess.run([sys.executable, "-c", script], input=pickled, check=True, timeout=120)


def test_the_fingerprint_follows_the_weights_and_not_the_names(backbone, copy):
    path = copy / "inference.onnx"
    data = path.read_bytes().replace(b"p2o.pd_op", b"other.exp")
    path.write_bytes(data)
    assert Backbone(copy.parent).fingerprint == backbone.fingerprint
    first_filters = Graph(path).weights(Graph(path).nodes("Conv")[0].input[1]).tobytes()
    path.write_bytes(data.replace(first_filters, bytes(len(first_filters))))
    assert Graph(path).fingerprint() != backbone.fingerprint


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("inference.onnx", lambda data, detector: data[: len(data) // 2]),
        ("inference.onnx", lambda data, detector: b""),
        ("inference.onnx", lambda data, detector: b"version https://git-lfs.github.com/spec/v1\n"),
        ("inference.onnx", lambda data, detector: detector.read_bytes()),
        ("inference.yml", lambda data, detector: data.replace(b"  - $\n", b"")),
        ("inference.yml", lambda data, detector: b""),
        ("inference.yml", lambda data, detector: b"\xff["),
        ("inference.yml", lambda data, detector: b"PostProcess: {character_dict: abc}"),
    ],
)
def test_a_damaged_or_wrong_file_is_named(ppocr_folder, copy, name, spoil, capfd):
    path = copy / name
    path.write_bytes(spoil(path.read_bytes(), ppocr_folder / ppocr.DETECTOR / "inference.onnx"))
    with pytest.raises(GlyphlearnError) as caught:
        Backbone(copy.parent).load()
    assert (caught.type, caught.value.path) == (GlyphlearnError, str(path))
    assert capfd.readouterr() == ("", "")


def test_off_is_an_error_only_at_first_use_and_keeps_its_reason():
    backbone = Backbone("off")
    with pytest.raises(PretrainedUnavailable) as caught:
        backbone.load()
    assert pickle.loads(pickle.dumps(caught.value.at("a.glyph"))).reason == "off"
