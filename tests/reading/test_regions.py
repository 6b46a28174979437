"""Files of regions, and alignment with their reference."""

import contextlib
import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glyphlearn.errors import ImageError, SourceError
from glyphlearn.images.load import Picture
from glyphlearn.segmentation.alignment import Aligner
from glyphlearn.segmentation.regions import Region, read_regions

TOTAL = {"name": "total", "box": [1, 2, 30.2, 40]}
BOXES = [(200, 130, 480, 190), (200, 210, 480, 270), (200, 290, 400, 350)]
CORNERS = np.array(BOXES, float).reshape(1, -1, 2)


def saved(folder, content):
    text = content if isinstance(content, str) else json.dumps(content)
    (folder / "regions.json").write_text(text, "utf-8-sig")
    return folder / "regions.json"


def test_paths_are_relative_to_the_file(tmp_path):
    for name in "meter.jpg", "words.txt":
        (tmp_path / name).touch()
    content = {"reference": "meter.jpg", "regions": [TOTAL | {"pattern": r"\d+", "lexicon": "words.txt"}]}
    region = Region("total", (1, 2, 30, 40), r"\d+", None, str(tmp_path / "words.txt"))
    assert read_regions(saved(tmp_path, content)) == (str(tmp_path / "meter.jpg"), [region])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (r'{"pattern": "\d"}', r"line 1: not valid JSON.*write \\\\d"),
        ('{"regions": [], "regions": []}', "twice"),
        ([], "expected an object"),
        ({"regions": []}, "at least one"),
        ({"regions": [TOTAL], "reference": "lost.png"}, "lost.png is not a file"),
        ({"regions": [TOTAL, TOTAL]}, "two regions are named 'total'"),
        ({"regions": [TOTAL, {"box": [1, 2, 3, 4]}]}, 'region 2: it has no "name"'),
        ({"regions": [TOTAL | {"patern": "a"}]}, "region 'total': unknown key 'patern'; expected pattern"),
        ({"regions": [TOTAL | {"pattern": "(a"}]}, "region 'total': the pattern"),
        ({"regions": [TOTAL | {"charset": 123}]}, "region 'total': \"charset\" must be text"),
        ({"regions": [TOTAL | {"angle": "9"}]}, "number of degrees"),
        ({"regions": [TOTAL | {"holds": "gauge"}]}, "glyph or dial or line"),
        ({"regions": [TOTAL | {"box": [50, 50, 20, 20]}]}, "region 'total': .*width and height"),
    ],
)
def test_mistakes_are_named(tmp_path, content, message):
    with pytest.raises(SourceError, match=rf"regions\.json.*{message}"):
        read_regions(saved(tmp_path, content))


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from(Region._fields), st.recursive(st.none() | st.floats() | st.text(), st.lists, max_leaves=5)
)
def test_any_value_is_taken_or_refused(tmp_path_factory, key, value):
    with contextlib.suppress(SourceError):
        read_regions(saved(tmp_path_factory.mktemp("regions"), {"regions": [TOTAL | {key: value}]}))


def form(seed, labelled, boxes=BOXES):
    """Framed boxes, whose contents depend on the seed."""
    grey, random = np.full((480, 640), 225, np.uint8), np.random.default_rng(seed)
    for (left, top, right, bottom), label in zip(boxes, ["Total", "Rate kWh", "No."], strict=True):
        cv2.rectangle(grey, (left, top), (right, bottom), 40, 2)
        cv2.putText(grey, str(random.integers(1e5)), (left + 9 + 9 * seed, bottom - 15), 0, 1.3, 20, 3)
        if labelled:
            cv2.putText(grey, label, (left - 130, bottom - 20), 0, 0.8, 40, 2)
    if labelled:
        cv2.putText(grey, "ACME meter, type 4471-B", (110, 90), 0, 1, 40, 2)
    return grey


def aligner_of(grey, boxes=BOXES):
    regions = [Region(name, box) for name, box in zip(["total", "rate", "number"], boxes, strict=False)]
    return Aligner(Picture(grey, grey.shape[::-1]), regions)


def photo(grey, angle=0, scale=1, shift=(0, 0), tilt=0):
    to_image = np.vstack([cv2.getRotationMatrix2D((320, 240), angle, scale), (tilt, -tilt, 1)])
    to_image[:2, 2] += shift
    moved = cv2.warpPerspective(grey, to_image, (640, 480), borderValue=225) * np.linspace(0.5, 0.9, 640)
    return (moved + np.random.default_rng(0).normal(0, 3, moved.shape)).clip(0, 255).astype(
        np.uint8
    ), to_image


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("change", [(0, 1, (15, 80), 0), (7, 0.8, (-30, 20), 0), (-4, 1.15, (10, -10), 1e-4)])
def test_boxes_are_found_again(labelled, change):
    grey, truth = photo(form(2, labelled), *change)
    found = aligner_of(form(1, labelled)).locate(grey)
    assert (
        np.abs(cv2.perspectiveTransform(CORNERS, found) - cv2.perspectiveTransform(CORNERS, truth)).max() < 2
    )


@pytest.mark.parametrize("labelled", [True, False])
def test_failure_is_not_hidden(labelled):
    aligner = aligner_of(form(1, labelled))
    other = form(1, False, [(60, 40, 300, 140), (340, 210, 600, 250), (100, 330, 560, 440)])
    cut_off = photo(form(2, labelled), shift=(0, 170))[0]
    for grey in other, cut_off, np.zeros((480, 640), np.uint8), np.zeros((1, 1), np.uint8):
        with pytest.raises(ImageError, match=r"alignment .* failed: .*\. [A-Z]"):
            aligner.locate(grey)


def test_a_blank_reference_is_refused():
    with pytest.raises(ImageError, match="nothing outside its boxes"):
        aligner_of(np.full((480, 640), 200, np.uint8))


def test_a_turned_box_has_its_corners_clockwise(tmp_path):
    (region,) = read_regions(
        saved(tmp_path, {"regions": [{"name": "a", "box": [-10, 20, 30, 40], "angle": 90}]})
    ).regions
    np.testing.assert_allclose(region.corners, [(20, 10), (20, 50), (0, 50), (0, 10)], atol=1e-9)


def with_moving_parts(seed):
    """A hand that sweeps across the side of a box, and a large belt of goods."""
    grey, random = form(seed, True), np.random.default_rng(seed)
    cv2.line(grey, (520, 240), (470, 200 + 40 * seed), 0, 14)
    grey[380:] = cv2.resize(random.integers(0, 255, (6, 40), np.uint8), (640, 100), interpolation=0)
    return grey


@pytest.mark.parametrize("change", [(0, 1, (0, 0), 0), (0, 1, (21, -9), 0), (12, 0.9, (5, 5), 0)])
def test_alignment_holds_while_parts_move_and_a_shadow_falls(change):
    grey, truth = photo(with_moving_parts(2), *change)
    grey[:, 260:] //= 3
    found = aligner_of(with_moving_parts(1)).locate(grey)
    assert (
        np.abs(cv2.perspectiveTransform(CORNERS, found) - cv2.perspectiveTransform(CORNERS, truth)).max()
        < 1.5
    )


def test_a_failure_names_its_check_and_the_region():
    aligner = aligner_of(form(1, True))
    moved = form(2, False, [*BOXES[:2], (240, 290, 440, 350)])
    moved[:110], moved[:, :190] = form(2, True)[:110], form(2, True)[:, :190]
    for grey, message in [
        (moved, "edges around the region number"),
        (photo(form(2, True), shift=(175, 0))[0], "region total leaves the image"),
        (np.zeros((480, 640), np.uint8), "only 0% of its detail"),
    ]:
        with pytest.raises(ImageError, match=message):
            aligner.locate(grey)
