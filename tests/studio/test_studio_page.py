"""The studio's page, in headless Chromium."""

import json

import numpy as np
import pytest
from drawn import digit_folders, digits
from PIL import Image
from selenium.webdriver import Keys
from studio_kit import CURRENT, Page, chromium, serving, until
from studio_samples import PROSE, contents, loose_digits, png, printed

import glyphlearn


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


@pytest.fixture
def page(browser):
    yield Page(browser)
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


def test_label_groups_correct_undo_and_reload(page, tmp_path):
    truth = loose_digits(tmp_path, 8)
    with serving(tmp_path) as studio:
        page.open(studio)
        first = page.images()
        page.press(Keys.RIGHT, " ", "/")
        page.taught(len(first) - 1)
        assert {path.name for path in (tmp_path / "U002F").iterdir()} == {".label", *first[1:]}
        assert page.images() == first[:1]

        page.hold(Keys.CONTROL, "z")
        page.taught(0)
        until(lambda: page.images() == first)
        labelled = {}
        while len(set(labelled.values())) < 3:
            names = page.images()
            labelled |= dict.fromkeys(names, truth[names[0]])
            page.press(truth[names[0]])
        page.taught(len(labelled))
        assert all((tmp_path / label / name).is_file() for name, label in labelled.items())

        page.driver.refresh()
        page.taught(len(labelled))
        page.find("a[href='#taught']").click()
        name = until(lambda: page.images()[0].startswith("0/") and page.images()[0])
        page.press(Keys.RIGHT, "7")
        until((tmp_path / name.replace("0/", "7/")).is_file)
        studio.settled()
    assert glyphlearn.load(tmp_path / "model.glyph").examples[name.replace("0/", "7/")] == "7"


def test_accept_and_correct_guesses_with_labels_that_look_like_markup(page, tmp_path):
    digit_folders(tmp_path, 3, skip=10, only="017")
    loose_digits(tmp_path, 2)
    markup = "<img src=x onerror=alert(1)>"
    with serving(tmp_path) as studio:
        page.open(studio, "guesses")
        (name,), guess = page.images(), page.text(f"{CURRENT} .guess b")
        assert until(lambda: page.all(f"{CURRENT} .nearest img", "naturalWidth") == [30])
        page.press(Keys.ENTER)
        until((tmp_path / guess / name).is_file)

        page.find("#one-key").click()
        page.press(markup, Keys.ENTER)
        until(lambda: markup in page.all("#labels bdi"))
        assert not page.all("#labels img")


def test_a_drawing_is_taught_and_read_live(page, tmp_path):
    strokes = {"h": ((-50, 0), (50, 2), (50, -2)), "v": ((0, -50), (2, 50), (-2, 50))}
    with serving(tmp_path) as studio:
        page.open(studio)
        until(lambda: "Drop images" in page.text("#empty"))
        for count, (label, stroke) in enumerate(strokes.items(), 1):
            page.drag("#pad", *stroke)
            page.press(label, Keys.ENTER)
            page.taught(count)
        studio.settled()
        page.drag("#pad", (5, -45), (-3, 40), (1, 50))
        until(lambda: page.text("#live") == "v")
    assert set(contents(tmp_path)) == {"h/drawing.png", "v/drawing.png"}


def test_add_files_and_box_a_photo(page, tmp_path):
    loose_digits(tmp_path, 1)
    (tmp_path / "bad.png").write_text("no image")
    photo = np.random.default_rng(0).integers(0, 256, (100, 200), np.uint8)
    Image.fromarray(photo).save(tmp_path / "photo.tif")
    with serving(tmp_path / "work") as studio:
        page.open(studio)
        page.find("#files").send_keys(f"{tmp_path / '0.png'}\n{tmp_path / 'bad.png'}")
        until(lambda: "bad.png: not a PNG" in page.text("#notices"))
        assert page.images() == ["0.png"]

        page.find("a[href='#photo']").click()
        page.find("#photo-file").send_keys(str(tmp_path / "photo.tif"))
        until(lambda: page.all("#photo-boxes img", "naturalWidth") == [200])
        page.find("#crop-label").send_keys("k")
        page.drag("#photo-boxes", (-50, -20), (30, 40))
        page.taught(1)
    (crop,) = (tmp_path / "work/k").iterdir()
    left, top = (int(part[1:]) for part in crop.stem.split("-")[1:])
    assert np.allclose((left, top), (50, 30), atol=1)
    assert np.array_equal(Image.open(crop), photo[top : top + 40, left : left + 30])


def test_dropped_files_are_added_and_scrolling_shows_them_all(page, tmp_path):
    drop = """
        const dataTransfer = new DataTransfer();
        arguments[0].forEach((bytes) => dataTransfer.items.add(new File([new Uint8Array(bytes)], "a.png")));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    """
    files = [png(image) for image in digits(3)[0]]
    with serving(tmp_path) as studio:
        page.open(studio, "guesses")
        page.driver.execute_script(drop, [list(file) for file in files])
        page.images()
        page.driver.execute_script("document.querySelector('.glyph-row:last-child').scrollIntoView()")
        until(lambda: len(page.all(".glyph-row")) == len(files))
    assert sorted(contents(tmp_path).values()) == sorted(files)


def test_regions_are_saved_for_read(page, tmp_path):
    digit_folders(tmp_path / "work", 4, only="017")
    photo = printed(["Meter No. 48-K", "", "kWh  x 10  (AC)"], (300, 180))
    photo.paste(Image.fromarray(digits(1, only="7")[0][0]), (135, 75))
    photo.save(tmp_path / "meter.png")
    saved = tmp_path / "work/regions.json"
    with serving(tmp_path / "work") as studio:
        page.open(studio, "regions")
        page.find("#reference-file").send_keys(str(tmp_path / "meter.png"))
        until(lambda: page.all("#region-boxes img", "naturalWidth") == [300])
        page.drag("#region-boxes", (-15, -15), (30, 30))
        page.press("units", Keys.TAB, "[", Keys.TAB)
        until(lambda: "Not saved: region 'units'" in page.text("#regions-status"))
        page.find("[aria-label=Pattern]").send_keys("0-9]", Keys.TAB)
        until(lambda: page.text("#regions-status").startswith("Saved"))
        page.driver.refresh()
        until(lambda: page.text("#region-rows output") == "7")
    assert json.loads(saved.read_text())["regions"][0]["pattern"] == "[0-9]"
    (line,) = glyphlearn.load(tmp_path / "work/model.glyph").read(photo, regions=saved).lines
    assert (line.region, line.text) == ("units", "7")


def test_transcribe_a_page(page, tmp_path):
    lines = [*PROSE, "the otters ran to the nests", "the quick jumpy wolf hid"]
    printed(lines, (640, 520)).save(tmp_path / "scan.png")
    scan = contents(tmp_path)
    with serving(tmp_path) as studio:
        page.open(studio, "pages")
        until(lambda: len(page.all(".line-row")) == len(lines))
        page.press(*(f"{line}{Keys.ENTER}" for line in PROSE))
        page.taught(3)
        page.hold(Keys.ALT, "x")
        until(lambda: page.text("#waiting-count") == "1")
        page.hold(Keys.CONTROL, "z")
        until(lambda: page.text("#waiting-count") == "2")

        studio.settled()
        page.driver.refresh()
        guess = until(lambda: "".join(page.all(f"{CURRENT} input", "value")))
        assert "otters" in guess
        assert page.all(".line-row:last-child mark"), "letters that were never taught are in doubt"
        page.press(Keys.ENTER)
        page.taught(4)
    texts = [path.read_text() for path in sorted(tmp_path.glob("lines/*.gt.txt"))]
    assert texts == [f"{text}\n" for text in [*PROSE, guess]]
    assert len(list(tmp_path.glob("lines/*.png"))) == 4
    assert contents(tmp_path)["scan.png"] == scan["scan.png"]
