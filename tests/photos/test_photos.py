import json
import pickle

import numpy as np
import pytest
from command import run
from PIL import Image
from scenes import SIZE, code, photo_folder, scene, tag
from scipy.ndimage import binary_fill_holes, gaussian_filter

import glyphlearn
from glyphlearn import GlyphlearnError, SourceError
from glyphlearn.cli import reports
from glyphlearn.datasets.value_boxes import box_file
from glyphlearn.lines import head_training, training
from glyphlearn.photos import fitting, searching, synthetic_values


@pytest.fixture(scope="module", autouse=True)
def briefly():
    """Drawn codes are easy, and need little training."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "EFFORT", 1)
        patch.setattr(training, "PHOTO_STEPS", 1)
        patch.setattr(head_training, "BUDGET", 10_000)
        patch.setattr(synthetic_values, "FOR_EACH", 0)
        patch.setattr(searching, "SURVEYED", 2)
        yield


@pytest.fixture(scope="module")
def taught(tmp_path_factory, ppocr_folder):
    """A folder of photos, of which one lacks its value, and the model that was taught from it."""
    folder = tmp_path_factory.mktemp("photos")
    truth = photo_folder(folder / "train", 10)
    Image.fromarray(scene(np.random.default_rng(5))[0]).save(folder / "train/9.jpg")
    glyphlearn.teach(folder / "train", pretrained=ppocr_folder).save(folder / "m.glyph")
    return folder, truth


@pytest.fixture(scope="module")
def tags(taught, ppocr_folder):
    return glyphlearn.load(taught[0] / "m.glyph", pretrained=ppocr_folder)


def test_teach_tells_photos_unasked_and_names_the_one_without_its_value(taught, tags):
    _, truth = taught
    said = "\n".join(reports.teaching(tags))
    assert "from 10 photos" in said
    assert "not found" in said
    assert said.count(".jpg") == said.count("9.jpg") == 1
    assert (tags.layout, tags.summary.not_found) == ("photo", ["9.jpg"])
    for name, (_, box) in list(truth.items())[:-1]:
        centre = np.mean(tags.summary.outlines[name], axis=0) * SIZE
        assert np.allclose(centre, np.reshape(box, (2, 2)).mean(axis=0), atol=8)


@pytest.mark.parametrize("angle", [None, 30, -90, 180])
def test_the_value_is_read_anywhere_at_any_angle_and_not_a_code_that_looks_different(tags, angle):
    rng = np.random.default_rng(100 + (angle or 0))
    pixels, box = scene(rng, text := code(rng), angle=angle)
    result = tags.read(pixels)
    assert (result.status, result.text) == ("read", text)
    yellow = pixels[box[1] : box[3], box[0] : box[2]].astype(int) @ (1, 1, -2) > 120
    rows, columns = np.nonzero(binary_fill_holes(yellow) & ~yellow)  # the print on the tag
    ink = np.add([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], box[:2] * 2)
    around, outwards = result.lines[0].box, np.array([-1, -1, 1, 1])
    assert (outwards * (around - ink) >= -3).all()  # It holds the print,
    assert (outwards * np.subtract(around, box) <= 10).all()  # and little beyond the tag and its frame.


def test_boxes_are_in_the_pixels_of_a_photo_that_was_reduced(tags):
    pixels, box = scene(np.random.default_rng(7), "AK3180")
    result = tags.read(Image.fromarray(pixels).resize((2400, 1600)))
    assert result.guess == "AK3180"
    assert np.allclose(
        np.mean(result.lines[0].outline, axis=0), 5 * np.reshape(box, (2, 2)).mean(axis=0), atol=40
    )


def test_a_photo_without_the_value_is_refused(tags):
    for pixels in scene(np.random.default_rng(2))[0], np.full((1, 1), 9, np.uint8):
        result = tags.read(pixels)
        assert result.status == "unknown"
        assert set(result.text) == {"\ufffd"}


def test_two_that_fit_are_ambiguous_unless_a_constraint_chooses(tags):
    pixels, _ = scene(np.random.default_rng(3), "AC1234", "HK5678")
    result = tags.read(pixels)
    assert (result.status, result.text) == ("ambiguous", "\ufffd" * 6)
    assert {result.guess, result.alternatives[0].text} == {"AC1234", "HK5678"}
    assert tags.read(pixels, pattern=r"HK\d+").text == "HK5678"
    assert tags.read(pixels, lexicon=["BB0000"]).status == "mismatch"


def test_a_second_value_leaves_doubt_though_it_is_faint_or_illegible(tags):
    pixels, (left, top, right, bottom) = scene(np.random.default_rng(3), "AC1234", "HK5678", angle=0)
    faint, blurred, second = pixels.copy(), pixels.copy(), np.s_[top + 4 : bottom - 4, left + 4 : right - 4]
    faint[second] = 0.35 * pixels[second] + 0.65 * np.median(pixels[second], axis=(0, 1))
    blurred[second] = gaussian_filter(pixels[second], (2, 2, 0))
    assert [tags.read(each).status for each in (faint, blurred)] == ["ambiguous"] * 2


def test_a_value_that_the_photos_edge_cuts_short_is_refused(tags):
    pixels, _ = scene(np.random.default_rng(4), "AC1234", angle=0)
    last = tags.read(pixels).lines[0].words[0].chars[-1]
    result = tags.read(np.pad(pixels[:, : last.box[0]], [(0, 0), (200, 0), (0, 0)], "edge"))
    assert result.guess == "AC123"
    assert result.status != "read"


def test_a_tight_crop_is_read_too(tags):
    crop = tag("DE9026").convert("RGB")
    assert tags.read(crop).text == tags.read(crop, layout="line").text == "DE9026"


def test_it_is_read_by_the_command_and_described_and_tested(
    taught, tags, ppocr_folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("GLYPHLEARN_PRETRAINED", str(ppocr_folder))
    folder, truth = taught
    done = run(
        "read",
        folder / "m.glyph",
        folder / "train/0.jpg",
        "--format",
        "jsonl",
        "--overlay",
        tmp_path / "seen",
    )
    assert json.loads(done.stdout)["text"] == truth["0.jpg"][0]
    assert list((tmp_path / "seen").rglob("0.*"))
    assert next(reports.contents(tags)).startswith("A photo model")
    evaluation = tags.test([folder / "train/0.jpg"], [truth["0.jpg"][0]])
    assert (evaluation.error, evaluation.seen) == (0, 1)


def test_its_reader_can_go_to_another_process(taught, tags):
    reader = pickle.loads(pickle.dumps(tags.reader()))
    ((_, result),) = reader.results([taught[0] / "train/1.jpg"])
    assert result.text == taught[1]["1.jpg"][0]


def test_a_value_of_two_lines_is_read_in_order(tmp_path, ppocr_folder):
    def value(rng):
        return f"{code(rng)}\n{rng.integers(10, 24)}:{rng.integers(10, 60)}"

    photo_folder(tmp_path, 4, value=value)
    model = glyphlearn.teach(tmp_path, pretrained=ppocr_folder)
    result = model.read(scene(np.random.default_rng(8), "BE7045\n18:36")[0])
    assert result.guess == "BE7045\n18:36"
    assert [line.id for line in result.lines] == ["line_1", "line_2"]
    assert model.read(scene(np.random.default_rng(8), "BE7045")[0]).status != "read"


def test_without_the_extra_it_does_what_it_can_honours_boxes_and_can_be_updated(tmp_path, caplog):
    truth = photo_folder(tmp_path / "train", 4)
    (tmp_path / "train/0.box.json").write_bytes(box_file(truth["0.jpg"][1]))
    (tmp_path / "train/0.gt.txt").write_text("XY000")  # Only the box can place this.
    glyphlearn.teach(tmp_path / "train").save(tmp_path / "m.glyph")
    assert "without PP-OCRv6" in caplog.text
    more = photo_folder(tmp_path / "more", 1, seed=3)
    model = glyphlearn.load(tmp_path / "m.glyph").update(tmp_path / "more", forget="1.jpg")
    assert list(model.examples.values()) == ["XY000", truth["2.jpg"][0], truth["3.jpg"][0], more["0.jpg"][0]]
    corners = np.multiply(model.summary.outlines["0.jpg"], SIZE)
    assert np.allclose(corners[[0, 2]].ravel(), truth["0.jpg"][1], atol=1)
    assert model.read(tmp_path / "train/2.jpg").guess == truth["2.jpg"][0]


def test_errors_say_what_to_do():
    with pytest.raises(SourceError, match=r"none of the photos.*\.box\.json"):
        glyphlearn.teach([np.zeros((200, 200), np.uint8)], ["12"], layout="photo")
    with pytest.raises(SourceError, match="--layout page"):
        glyphlearn.teach([np.zeros((200, 200), np.uint8)], ["1\n" * 9], layout="photo")
    with pytest.raises(GlyphlearnError, match="not taught whole photos"):
        glyphlearn.load("starter").read(np.zeros((9, 9), np.uint8), layout="photo")
