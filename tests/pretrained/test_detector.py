import pickle
import shutil

import numpy as np
import ppocr
import pytest
from PIL import Image, ImageDraw, ImageFont

from glyphlearn.errors import GlyphlearnError
from glyphlearn.pretrained.detector import Detector, text_boxes
from glyphlearn.pretrained.source import PretrainedUnavailable


def test_a_core_grows_by_its_area_over_its_perimeter_and_specks_are_dropped():
    probabilities = np.zeros((50, 100), np.float32)
    probabilities[20:30, 30:70] = 0.8
    probabilities[2:4, 2:40] = 1
    ((corners, score),) = text_boxes(probabilities, (100, 200))
    assert np.allclose(corners, [(48.8, 28.8), (151.2, 28.8), (151.2, 71.2), (48.8, 71.2)])  # by 1.4 * 4
    assert score == pytest.approx(0.8)


@pytest.mark.parametrize(("mode", "angle"), [("L", 0), ("RGB", 25), ("RGB", -25)])
def test_a_line_is_found_at_its_place_and_angle(ppocr_folder, mode, angle):
    image = Image.new(mode, (500, 330), "white")
    ImageDraw.Draw(image).text((250, 165), "Total 1234", "black", ImageFont.load_default(50), "mm")
    detector = pickle.loads(pickle.dumps(Detector(ppocr_folder).load()))
    ((corners, score),) = detector(np.asarray(image.rotate(angle, fillcolor="white")), 250)
    right, down = corners[1] - corners[0]
    assert np.allclose(corners.mean(0), (250, 165), atol=8)
    assert np.degrees(np.arctan2(-down, right)) == pytest.approx(angle, abs=3)
    assert 230 < np.hypot(right, down) < 290
    assert score > 0.8


def test_the_map_covers_the_image_at_the_chosen_size(ppocr_folder):
    probabilities = Detector(ppocr_folder).probabilities(np.full((30, 100), 200, np.uint8), 150)
    assert probabilities.shape == (45, 150)
    assert probabilities.max() < 0.3


def test_a_missing_detector_is_unavailable_and_a_wrong_one_is_named(ppocr_folder, tmp_path, capfd):
    with pytest.raises(PretrainedUnavailable, match=f"huggingface.co/PaddlePaddle/{ppocr.DETECTOR}"):
        Detector(tmp_path).load()
    shutil.copytree(ppocr_folder / ppocr.RECOGNISER, tmp_path / ppocr.DETECTOR)
    with pytest.raises(GlyphlearnError, match="not PP-OCRv6's small detector") as caught:
        Detector(tmp_path).load()
    assert caught.type is GlyphlearnError
    assert caught.value.path == str(tmp_path / ppocr.DETECTOR / "inference.onnx")
    assert capfd.readouterr() == ("", "")
