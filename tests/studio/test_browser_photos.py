"""The page in a browser: boxes, regions and whole photos."""

import io
import json

import numpy as np
import pytest
from drawn import typeset
from PIL import Image
from selenium.webdriver import Keys
from studio_kit import serving, until
from studio_samples import contents, meter, png, printed, texts

from glyphlearn.datasets.value_boxes import read_box


def box(page, left, top, right, bottom):
    page.drag(page.on_picture(left, top), page.on_picture(right, bottom))


def regions(folder):
    return json.loads((folder / "regions.json").read_text())["regions"]


@pytest.mark.usefixtures("untaught")
def test_a_box_takes_the_label_typed_after_it_and_can_be_changed_after_a_reload(page, tmp_path):
    printed(["7  0  1"], (200, 120)).save(tmp_path / "face.png")
    folder = tmp_path / "work"

    def crops():
        page.saved()
        return {name: Image.open(io.BytesIO(content)).size for name, content in contents(folder).items()}

    with serving(folder) as studio:
        page.open(studio, "boxes")
        page.choose("#choose", tmp_path / "face.png")
        box(page, 20, 16, 50, 50)
        page.press("7")
        box(page, 54, 16, 80, 50)
        assert crops() == {"7/face-x20-y16.png": (30, 34), "face-x54-y16.png": (26, 34)}
        page.reload()
        box(page, 30, 30, 30, 70)
        page.drag(page.on_picture(50, 90), page.on_picture(60, 96))
        assert crops()["7/face-x20-y56.png"] == (40, 40)
        page.drag(page.place("[data-handle=turn]"), page.on_picture(100, 76))
        page.press("x", Keys.ENTER)
        assert crops() == {"face-x54-y16.png": (26, 34), "x/face-x20-y56-a90.png": (40, 40)}
        printed([], (300, 120)).save(tmp_path / "face.png")
        page.choose("#choose", tmp_path / "face.png")
        until(lambda: page.all(".sheet img", "naturalWidth") == [300] and not page.all(".sheet polygon"))


@pytest.mark.usefixtures("untaught")
def test_the_regions_on_the_screen_are_those_in_the_file(page, tmp_path):
    printed(["1701", "07"], (240, 140)).save(tmp_path / "face.png")
    folder = tmp_path / "work"
    with serving(folder) as studio:
        page.open(studio, "regions")
        page.choose("#choose", tmp_path / "face.png")
        page.on_picture(0, 0)
        page.reload()
        box(page, 20, 14, 110, 50)
        page.press("total")
        box(page, 20, 70, 80, 106)
        page.saved()
        assert (
            page.all("[name=name]", "value")
            == [each["name"] for each in regions(folder)]
            == ["total", "field 1"]
        )
        studio.do("put_region", photo=None, fields={"name": "from another tab", "box": [150, 10, 200, 40]})
        page.press(Keys.TAB, "(", Keys.ENTER)
        page.shows("#saved", "1 text not saved")
        page.click(".regions li:nth-child(2) [name=pattern]")
        page.press(Keys.END, r"\d+)", Keys.ENTER)
        page.saved()
        page.hold("]", repeats=4)
        until(lambda: regions(folder)[1].get("angle"))
        assert regions(folder)[1:] == [
            {"name": "field 1", "box": [20, 70, 80, 106], "pattern": r"(\d+)", "angle": 5},
            {"name": "from another tab", "box": [150, 10, 200, 40]},
        ]


def test_a_model_of_glyphs_reads_a_region_of_several_as_a_row(page, tmp_path):
    for digit in "017":
        (tmp_path / digit).mkdir()
        typeset(digit, 28).save(tmp_path / f"{digit}/a.png")
    with serving(tmp_path) as studio:
        face = printed(["1 7 0 1", "WATER METER", "Serial AX-42"], (260, 190))
        studio.do("set_reference", upload=studio.upload("face.png", png(face)))
        studio.do("put_region", photo=None, fields={"name": "total", "box": [20, 12, 140, 52]})
        page.open(studio, "regions")
        page.shows(".reading", "--layout line")
        assert "1701" in page.text(".reading").replace(" ", "")


def test_a_photo_is_taught_by_its_value_and_its_box_can_be_corrected(page, tmp_path):
    values, folder = ["4071.5", "4083.2"], tmp_path / "work"
    photos = [meter(value, seed) for seed, value in enumerate(values)]
    for number, (photo, _) in enumerate(photos):
        photo.save(tmp_path / f"{number}.jpg", quality=92)
    with serving(folder) as studio:
        page.open(studio)
        page.choose("#add", tmp_path / "0.jpg", tmp_path / "1.jpg")
        page.on_picture(0, 0)
        page.press(values[0], Keys.ENTER)
        until(lambda: page.text("#photo-list [aria-current=true] span") == "1.jpg")
        page.press(Keys.UP)
        page.shows("#verdict", "The value was found here")
        (points,) = page.run("return [document.querySelector('.sheet polygon').getAttribute('points')]")
        found = np.array([point.split(",") for point in points.split()], float)
        assert [*found.min(axis=0), *found.max(axis=0)] == pytest.approx(photos[0][1], abs=25)
        page.press(Keys.DOWN)
        until(lambda: "Looking" not in page.text("#verdict") and not page.all(".turning"))
        box(page, 20, 20, 120, 60)
        page.saved()
        assert read_box(folder / "1.jpg")[::2].ravel() == pytest.approx([20, 20, 120, 60], abs=1)
        page.reload()
        page.shows("#verdict", "from your box")
    assert texts(folder) == values[:1]
