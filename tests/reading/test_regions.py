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
