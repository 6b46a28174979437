"""The page in a browser: saving, undoing, and the screens for glyphs."""

import re
import signal
import subprocess
import sys

import pytest
from drawn import digit_folders, digits
from PIL import Image
from selenium.webdriver import Keys
from studio_kit import CURRENT, Client, full_disk, serving, until
from studio_samples import contents, loose_digits, png

import glyphlearn
from glyphlearn import Result
from glyphlearn.storage import container
from glyphlearn.studio.folder import Folder

SCROLLED = "return document.querySelector(arguments[0]).scrollTop"
SCROLL = "document.querySelector(arguments[0]).scrollTop = arguments[1]"
NAME_AT = "return document.elementFromPoint(...arguments[0]).alt"
IMAGES_IN_VIEW = """
    return [...document.querySelectorAll(arguments[0])].map((image) => {
        const { left, top, width, height } = image.getBoundingClientRect();
        const point = [Math.round(left + width / 2), Math.round(top + height / 2)];
        return document.elementFromPoint(...point) === image && [image.alt, point];
    }).filter(Boolean)"""
DROP_FOLDER = """
    const file = (fullPath, bytes) =>
        ({ isFile: true, fullPath, file: (take) => take(new File([new Uint8Array(bytes)], "")) });
    const batches = Object.entries(arguments[0]).map((entry) => [file(...entry)]);
    const folder = { createReader: () => ({ readEntries: (take) => take(batches.pop() ?? []) }) };
    const dataTransfer = { types: ["Files"], items: [{ kind: "file", webkitGetAsEntry: () => folder }] };
    dispatchEvent(Object.assign(new Event("drop"), { dataTransfer }));"""


def filed(folder):
    return sorted(name for name in contents(folder) if "/" in name)


def test_from_an_empty_folder_to_a_model(page, tmp_path):
    truth, folder = loose_digits(tmp_path / "camera", 6), tmp_path / "work"
    with serving(folder) as studio:
        page.open(studio)
        page.shows(".empty", "Drop images here")
        page.choose("#add", *(tmp_path / "camera").iterdir())
        taught = 0
        while taught < len(truth):  # The first key goes in with the button just pressed, and no click since.
            label = truth[(names := page.images())[0]]
            for place, name in enumerate(names, 1):
                if truth[name] != label:
                    page.click(f"{CURRENT} .members li:nth-child({place}) img")
            page.press(label)
            page.taught(taught := taught + sum(truth[name] == label for name in names))
            studio.settled()
            page.shows("#stage", "Model up to date")
        page.shows(".empty", "Every glyph has a label")
    assert filed(folder) == sorted(f"{label}/{name}" for name, label in truth.items())
    assert glyphlearn.load(folder / "model.glyph").labels == ["0", "1", "7"]


@pytest.mark.usefixtures("untaught")
def test_clicks_and_typing_leave_a_scrolled_list_of_groups_where_it_is(page, tmp_path):
    loose_digits(tmp_path, 12, "0123456789")
    with serving(tmp_path) as studio:
        page.open(studio, "groups")
        page.images()
        page.click("#one-key")
        page.run(SCROLL, "main .scroller", 700)
        seen = page.run(IMAGES_IN_VIEW, ".members img")
        for name, point in seen[-1], seen[0], seen[0]:
            page.click(point)
            assert name in page.images()
        row = page.images()
        page.press("<b>x")
        assert page.run(SCROLLED, "main .scroller") == 700
        assert [page.run(NAME_AT, point) for _, point in seen] == [name for name, _ in seen]
        page.press(Keys.ENTER)
        page.shows("#notice", "as “<b>x”")
        assert not page.all("b")
    assert filed(tmp_path) == sorted(f"U003CbU003Ex/{name}" for name in [*row, ".label"])


@pytest.mark.usefixtures("untaught")
def test_a_word_or_a_held_key_files_no_more_than_one_group(page, tmp_path):
    loose_digits(tmp_path, 4, "0123456789")
    with serving(tmp_path) as studio:
        page.open(studio, "groups")
        first = page.images()
        page.hold("4", repeats=8)
        page.taught(len(first))
        second = page.images()
        page.press_at_once("seven")
        page.shows("#notice", "waits for Enter")
        page.hold(Keys.ENTER, repeats=8)
        page.taught(len(first + second))
        page.saved()
    assert filed(tmp_path) == sorted([f"4/{name}" for name in first] + [f"seven/{name}" for name in second])


def test_enter_files_only_the_members_that_were_read_as_the_guess(page, tmp_path, monkeypatch):
    digit_folders(tmp_path, 1, skip=5, only="01")
    readings = {"a": ("0", 0.93), "b": ("0", 0.41), "c": ("1", 0.8), "d": ("0", 0.77)}
    for name in readings:
        Image.fromarray(digits(1)[0][0]).save(tmp_path / f"{name}.png")
    monkeypatch.setattr("glyphlearn.studio.glyphs.group", lambda vectors: [list(range(len(vectors)))])
    monkeypatch.setattr(
        glyphlearn.Model, "read_many", lambda _, paths: [Result("read", "", *readings[x.stem]) for x in paths]
    )
    with serving(tmp_path) as studio:
        page.open(studio, "groups")
        page.shows(f"{CURRENT} .guess", "77% or more\nfor 2 of 4")
        assert page.all(f"{CURRENT} .members .caption") == ["", "0 · 41%", "1 · 80%", ""]
        page.press(Keys.ENTER)
        page.taught(4)
        assert page.images() == ["b.png", "c.png"]
    assert filed(tmp_path) == ["0/0.png", "0/a.png", "0/d.png", "1/0.png"]


def test_a_held_undo_takes_back_one_change_and_redo_makes_it_again(page, tmp_path):
    loose_digits(tmp_path, 1)
    with serving(tmp_path) as studio:
        for label, key in enumerate(studio.keys().values()):
            studio.do("label", names=[key], label=str(label))
        page.open(studio)
        before = contents(tmp_path)
        page.hold(Keys.CONTROL, "z", repeats=20)
        page.shows("#notice", "Undone: label ")
        page.saved()
        assert len(filed(tmp_path)) == 2
        assert len(page.images()) == 1
        page.hold(Keys.CONTROL, Keys.SHIFT, "z")
        page.shows("#notice", "Redone: label ")
        assert contents(tmp_path) == before
        (tmp_path / "2").rename(tmp_path / "two")
        page.click("#undo")
        page.shows("#alert", "was moved or deleted outside the studio")
        assert "Undone" not in page.text("#notice")


@pytest.mark.usefixtures("untaught")
def test_another_image_of_the_same_name_is_shown_as_itself(page, tmp_path):
    with serving(tmp_path / "work") as studio:
        page.open(studio)
        for taught, width in enumerate((30, 44), 1):
            Image.new("L", (width, 30)).save(tmp_path / "000.jpg")
            page.choose("#add", tmp_path / "000.jpg")
            until(lambda: page.all(".members img", "naturalWidth") == [width])  # noqa: B023
            page.hold(Keys.ALT, "u")
            page.taught(taught)
        page.click("nav a", "Labels")
        until(lambda: sorted(page.all(".grid img", "naturalWidth")) == [30, 44])
        assert page.text(".index span") == "Not a glyph"
        assert "_unknown" not in page.run("return document.body.innerText")


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
@pytest.mark.usefixtures("untaught")
def test_a_change_that_the_server_never_answered_is_marked_and_then_saved(page, tmp_path):
    loose_digits(tmp_path, 1)
    command = [sys.executable, "-m", "glyphlearn", "studio", tmp_path, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url, port = re.search(r"http://127\.0\.0\.1:(\d+)/", server.stderr.readline()).group(0, 1)
            with Client(base_url=url, trust_env=False, timeout=180) as studio:
                page.open(studio, "guesses")
            (first,) = page.images()
            server.send_signal(signal.SIGSTOP)
            page.press("a", Keys.ENTER)
            (second,) = page.images()
            page.press("b", Keys.ENTER)
            page.shows("#saved", "Saving")
        finally:
            server.kill()
    page.shows("#saved", "2 changes not saved")
    page.shows("#alert", "does not answer")
    assert not filed(tmp_path)
    with serving(tmp_path, int(port)):
        page.saved()
        assert page.all("#alert", "hidden") == [True]
    assert filed(tmp_path) == [f"a/{first}", f"b/{second}"]


def test_failing_writes_are_said_to_fail(page, tmp_path, monkeypatch):
    digit_folders(tmp_path, 2, skip=5, only="01")
    loose_digits(tmp_path, 1, "7")
    with serving(tmp_path) as studio:
        page.open(studio)
        page.images()
        model = (tmp_path / "model.glyph").read_bytes()
        monkeypatch.setattr(container, "replacing", full_disk)
        with monkeypatch.context() as patch:
            patch.setattr(Folder, "stage", full_disk)
            page.press("7")
            page.shows("#saved", "1 change not saved")
            page.shows("#alert", "no space left")
        page.saved()
        page.shows("#stage", "Model not up to date")
        assert (tmp_path / "model.glyph").read_bytes() == model
        monkeypatch.undo()
        page.click("#alert button", "Try again")
        page.shows("#stage", "Model up to date")
    assert glyphlearn.load(tmp_path / "model.glyph").labels == ["0", "1", "7"]


def test_a_refused_drawing_is_not_taught_by_enter_and_the_keys_work_after_the_pad(page, tmp_path):
    digit_folders(tmp_path, 3, skip=5, only="01")
    loose_digits(tmp_path, 1, "7")

    def scribble():
        x, y = page.place("#pad", 0.1, 0.1)
        page.drag((x, y), *((x + 110 * (step % 2), y + 22 * step) for step in range(1, 6)), (x + 50, y))
        page.shows("#live, #live-note", "?Not read")

    with serving(tmp_path) as studio:
        page.open(studio)
        scribble()
        page.press(Keys.ENTER)
        page.shows("#notice", "Type the drawing's label")
        page.click("#pad-form button", "Clear")
        page.press("7")
        page.taught(7)
        scribble()
        page.press("z", Keys.ENTER)
        page.taught(8)
    assert filed(tmp_path)[-2:] == ["7/0.png", "z/drawing.png"]


@pytest.mark.usefixtures("untaught")
def test_labels_are_searched_selected_by_range_and_changed_as_a_whole(page, tmp_path):
    digit_folders(tmp_path, 170, only="1")
    digit_folders(tmp_path, 2, only="07")
    with serving(tmp_path) as studio:
        page.open(studio, "labels")
        until(lambda: page.all(".grid img"))
        page.press("1")
        until(lambda: len(page.all(".grid img")) == 170)
        page.press(Keys.ENTER)
        assert studio.state()["step"] == 0, "a search changes nothing"
        page.run(SCROLL, ".pane:last-child .scroller", 400)
        seen = page.run(IMAGES_IN_VIEW, ".grid img")[-5:]
        page.click(seen[0][1])
        page.click(seen[2][1], holding=Keys.SHIFT)
        page.click(seen[4][1])
        page.press("seven")
        assert page.run(SCROLLED, ".pane:last-child .scroller") == 400
        page.press(Keys.ENTER)
        page.shows("#notice", "label 4 images")
        assert filed(tmp_path)[-4:] == sorted(f"seven/{seen[n][0][2:]}" for n in (0, 1, 2, 4))
        page.click("#search")
        page.press(Keys.BACKSPACE, "SEV")
        page.shows(".toolbar h2", "seven")
        page.click("#rename")
        page.press("7")
        page.click(".toolbar button", "Merge")
        until(lambda: page.text(".toolbar h2") == "7" and len(page.all(".grid img")) == 6)
        page.click(".grid img")
        page.hold(Keys.CONTROL, "a")
        page.press(Keys.DELETE)
        page.taught(168)
        page.click(".index span", "0")
        page.click(".toolbar button", "Remove label", twice=True)
        page.taught(166)
        page.saved()
        assert studio.state()["labels"] == [["1", 166]]


@pytest.mark.usefixtures("untaught")
def test_a_dropped_folder_of_class_folders_keeps_its_labels(page, tmp_path):
    zero, one = (list(png(image)) for image in digits(1, only="01")[0])
    with serving(tmp_path) as studio:
        page.open(studio)
        for said in "add 2 images", "2 images were here already":
            page.run(DROP_FOLDER, {"/set/zero/photo (1).png": zero, "/set/one/photo (1).png": one})
            page.shows("footer", said)
    assert sorted(contents(tmp_path)) == ["one/photo (1).png", "zero/photo (1).png"]
