import json
from types import SimpleNamespace

import numpy as np
import pytest
from drawn import typeset
from PIL import Image
from scenes import code, scene, tag

from glyphlearn import ModelError, SourceError
from glyphlearn.datasets.listing import Listing
from glyphlearn.datasets.photos import MAX_PHOTO_SIDE, Photo
from glyphlearn.datasets.readings import looks_like_photos
from glyphlearn.datasets.value_boxes import box_file, read_box
from glyphlearn.photos.appearance import SIZE, Appearance, describe
from glyphlearn.photos.examples import open_photos
from glyphlearn.photos.matching import UntaughtReader, detector_at_hand, likeness, sight
from glyphlearn.photos.proposals import PASSES, propose
from glyphlearn.photos.rectangles import Rectangle
from glyphlearn.photos.scene import Scene
from glyphlearn.photos.synthetic_values import expected_characters, synthetic_values
from glyphlearn.progress import silent


def test_a_turned_rectangle_keeps_its_place_and_is_cut_out_upright():
    down = Rectangle(3, 4, 2, 4, 0).turned(1)
    assert np.allclose(down.corners, [(4, 2), (4, 6), (2, 6), (2, 2)])
    assert np.allclose(Rectangle.of(down.corners), down)
    assert down.iou(Rectangle(3, 5, 2, 4, 0)) == pytest.approx(6 / 10)
    pixels = np.arange(64, dtype=np.uint8).reshape(8, 8)
    assert np.array_equal(Scene(pixels).patch(down, 4, 2), np.rot90(pixels[2:6, 2:4]))


def proposed(*cores):
    """Propose from a map with cores of 48 by 8 pixels, each an x, a y and a probability."""
    probabilities = np.zeros((99, 400), np.float32)
    for x, y, probability in cores:
        probabilities[y - 4 : y + 4, x - 24 : x + 24] = probability
    detector = SimpleNamespace(probabilities=lambda *_: probabilities)
    return sorted(propose(Scene(np.zeros((99, 400), np.uint8)), PASSES[0], detector, [8]))


def test_boxes_that_continue_one_another_are_also_proposed_as_one():
    found = proposed((40, 20, 1), (110, 20, 1), (300, 20, 1), (120, 50, 1))
    expected = [(40, 20, 57.6), (75, 20, 127.6), (110, 20, 57.6), (120, 50, 57.6), (300, 20, 57.6)]
    assert np.allclose(found, [(*each, 17.6, 0) for each in expected], atol=1e-3)


def test_what_the_detector_barely_sees_is_proposed_too_as_it_may_be_a_second_value():
    found = proposed((40, 20, 0.9), (200, 50, 0.05), (300, 80, 0.005))
    assert np.allclose([box[:2] for box in found], [(40, 20), (200, 50)])


def test_a_place_is_described_upside_down_as_if_it_were_cut_out_so():
    photo, place = Scene(scene(np.random.default_rng(0), "AB1234")[0]), Rectangle(130, 90, 110, 30, 0.2)
    features = describe(photo, [place, place.turned(2)])
    assert np.allclose(features[[1, 0]], features[2:], atol=0.02)
    assert not np.allclose(features[0], features[1], atol=0.1)


@pytest.mark.parametrize(
    ("typed", "read", "share"),
    [("AB 120.5", "a8-12O5", 1), ("12345", "1235", 0.8), ("12345", "12345 m3", 0.84), ("12345", "OPEN", 0)],
)
def test_likeness_passes_over_marks_and_lookalikes_and_makes_light_of_units(typed, read, share):
    assert likeness(typed, read) == pytest.approx(share, abs=0.01)


def test_leaving_a_photo_out_in_closed_form_is_as_fitting_without_it():
    features, photos = np.random.default_rng(0).random((12, SIZE), np.float32), np.arange(12) // 3
    targets = (np.arange(12) % 3 == 0)[:, None].astype(float)
    appearance, without = Appearance.fit(features, targets, photos)
    scaled = appearance.features * appearance.scales
    kernel = np.exp(-np.square(scaled[:, None] - scaled).sum(axis=2))
    plain = kernel[:3, 3:] @ np.linalg.solve(kernel[3:, 3:] + 0.1 * np.eye(9), targets[3:])
    assert np.allclose(without(0)(appearance.features[:3]), plain, atol=1e-3)


def test_made_up_values_keep_the_formats_and_fixed_letters_and_stop_with_enough_real_ones():
    rng = np.random.default_rng(0)
    values = synthetic_values(["L 10.5", "L 11.5"], rng)
    assert {(value[:2], value[4], len(value)) for value in values} == {("L ", ".", 6)}
    assert {value[-1] for value in values} == set("0123456789")
    assert not synthetic_values(list(map(str, range(100))), rng)
    assert "Z" in expected_characters(["AB1", "CK2", "AA3"])
    assert "Z" not in expected_characters(["AB1", "CF2", "AA3"])


def test_a_typed_value_is_found_with_no_model(ppocr_folder):
    pixels, (left, top, right, bottom) = scene(np.random.default_rng(1), "KE4071")

    def sighting(text):
        reader = UntaughtReader(detector_at_hand(str(ppocr_folder)), [text])
        return sight(Scene(pixels), [text], reader, PASSES, len(PASSES) // 2)

    seen = sighting("KE4071")
    middle = seen.corners(seen.found()).mean(axis=0)
    assert np.allclose(middle, ((left + right) / 2, (top + bottom) / 2), atol=6)
    assert not sighting("ZZ9999").found()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_box_file_is_two_corners_or_four(tmp_path, encoding):
    corners = [[1, 2], [30, 2], [30, 9], [1, 9]]
    assert read_box(tmp_path / "a.jpg") is None
    (tmp_path / "a.box.json").write_text("[1, 2, 30, 9]\r\n", encoding)
    assert read_box(tmp_path / "a.jpg").tolist() == corners == json.loads(box_file(corners))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        '"abcd"',
        "[1,2,3]",
        "[30,9,1,2]",
        "[1,2,NaN,9]",
        "[[1,2],[1,9],[30,9],[30,2]]",
        "[500,0,600,9]",
    ],
)
def test_a_bad_box_file_is_named(tmp_path, text):
    Image.new("L", (300, 200)).save(tmp_path / "a.png")
    (tmp_path / "a.box.json").write_text(text)
    with pytest.raises(SourceError, match=r"a\.box\.json: .*box"):
        open_photos(Listing.of([tmp_path / "a.png"], ["12"], "photo"), None, silent)


def test_a_large_photo_is_kept_small_with_its_box_and_without_its_metadata(tmp_path):
    Image.new("RGB", (3200, 400), "teal").save(tmp_path / "a.jpg", comment="at home")
    (tmp_path / "a.box.json").write_bytes(box_file([200, 100, 600, 200]))
    (photo,) = open_photos(Listing.of([tmp_path / "a.jpg"], ["12"], "photo"), None, silent).photos
    assert photo.pixels().shape == (200, MAX_PHOTO_SIDE, 3)
    assert photo.box[[0, 2]].tolist() == [[100, 50], [300, 100]]
    assert b"at home" not in photo.jpeg
    with pytest.raises(ModelError, match="damaged"):
        Photo(photo.jpeg[:200]).pixels()


def on_a_sheet(text):
    sheet = Image.new("L", (800, 600), 255)
    sheet.paste(typeset(text), (100, 200))
    return sheet


@pytest.mark.parametrize(
    ("draw", "is_photo"),
    [
        (lambda rng, text: scene(rng, text)[0], True),
        (lambda rng, text: typeset(text), False),
        (lambda rng, text: typeset(text, 150), False),
        (lambda rng, text: tag(text, 200).convert("RGB"), False),
        (lambda rng, text: on_a_sheet(text), False),
    ],
)
@pytest.mark.parametrize("lines", [1, 2])
def test_photos_are_told_from_crops_and_sheets(draw, is_photo, lines):
    rng = np.random.default_rng(0)
    texts = ["\n".join(code(rng) for _ in range(lines)) for _ in range(3)]
    assert looks_like_photos(Listing.of([draw(rng, text) for text in texts], texts, "line")) == is_photo
