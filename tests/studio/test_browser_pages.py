"""The page in a browser: the screens for pages and lines."""

import pytest
from selenium.webdriver import Keys
from studio_kit import CURRENT, serving, until
from studio_samples import LEADING, PROSE, pdf, printed, texts

pytestmark = pytest.mark.usefixtures("untaught")

LINE = ".page-lines > [aria-current=true]"


def guessed(page, count, selector=".page-lines textarea"):
    return until(lambda: len(found := [*filter(None, page.all(selector, "value"))]) == count and found)


def standing(page, row):
    return page.text(f".page-lines > :nth-child({row}) .standing")


def test_from_a_dropped_pdf_to_its_corrected_text(page, tmp_path):
    (tmp_path / "book.pdf").write_bytes(pdf([printed(PROSE), printed([]), printed(PROSE[:0:-1])]))
    with serving(tmp_path / "work") as studio:
        page.open(studio)
        page.choose("#add", tmp_path / "book.pdf")
        assert guessed(page, 6) == PROSE
        until(lambda: page.all("#page-list small") == ["0 of 6", "blank", "0 of 5"])
        page.click(".palette input")
        page.press("U+A75B é", Keys.ENTER)
        page.shows(".characters", "\ua75bé")
        page.hold(Keys.ALT, "1")
        page.click(".characters button", "é")
        page.press(Keys.ENTER)
        page.hold(Keys.ALT, "x")
        until(lambda: page.all("#page-list small")[0] == "2 of 6")
        page.press(Keys.ENTER)  # passes over the line that was set aside
        page.click("#search")
        page.press("HERONS")
        until(lambda: page.all(".hits small") == ["book.pdf, page 1", "book.pdf, page 3"])
        page.click(".hits li:last-child")
        until(
            lambda: page.all(f"{LINE} textarea", "value") == [PROSE[3]] and "page 3" in page.text("main h2")
        )
        page.click("#export")
        page.click(".menu [value='all text']")
        text = until(lambda: (file := page.downloads / "work.txt").is_file() and file.read_text("utf-8"))
    assert text.split("\f")[0].splitlines() == [PROSE[0] + "\ua75bé", *PROSE[2:]]


def test_a_line_is_selected_on_either_side_and_its_layout_changed(page, tmp_path):
    printed(PROSE * 4, (520, 1400)).save(tmp_path / "page.png")
    with serving(tmp_path) as studio:
        page.open(studio)
        guessed(page, 24)
        page.click(".zoom button", "+")
        page.run("document.querySelector('.window').scrollTop = 1e4")
        page.click(point := page.on_picture(100, 30 + 22 * LEADING))
        assert page.all(".page-lines > li", "ariaCurrent").index("true") == 22
        assert page.on_picture(100, 30 + 22 * LEADING) == point
        page.place(f"{LINE} textarea")
        page.press(Keys.HOME, Keys.RIGHT * len("the horse"), "s")
        page.hold(Keys.ALT, "s")
        until(lambda: page.all(".page-lines textarea", "value")[22:24] == ["the horses", "trots home soon"])
        assert standing(page, 23) == "Not saved"
        page.press(Keys.ESCAPE, Keys.DOWN, Keys.ESCAPE, Keys.UP)
        page.hold(Keys.ALT, "j")
        assert guessed(page, 24)[22] == PROSE[4]
        page.click(".toolbar button", "Remove")
        guessed(page, 23)
        page.click(".zoom button:nth-child(2)")
        page.run("document.querySelector('.window').scrollTop = 1e4")
        page.click(".toolbar button", "Add a line")
        page.drag(page.on_picture(20, 10 + 22 * LEADING), page.on_picture(400, 54 + 22 * LEADING))
        assert guessed(page, 24)[21:] == PROSE[3:]
        page.press(Keys.UP * 20)
        page.place(".sheet polygon.selected", 0.2)


def test_typed_text_is_saved_or_marked_and_undo_gives_it_back(page, tmp_path):
    printed(PROSE).save(tmp_path / "page.png")
    with serving(tmp_path) as studio:
        page.open(studio)
        guessed(page, 6)
        page.press("!", Keys.ENTER, Keys.UP, "?", Keys.DOWN)
        until(lambda: texts(tmp_path) == [PROSE[0] + "!?"] and standing(page, 1) == "Saved")
        page.hold(Keys.CONTROL, "a")
        page.press(Keys.BACKSPACE)
        page.hold(Keys.CONTROL, "z")
        page.hold(Keys.CONTROL, "z")
        assert page.all(f"{LINE} textarea", "value") == [PROSE[1]]
        page.press(Keys.END, " half", Keys.DOWN)
        assert (standing(page, 2), page.text("#saved")) == ("Not saved", "1 text not saved")
        assert texts(tmp_path) == [PROSE[0] + "!?"]
        page.hold(Keys.CONTROL, "z")
        until(
            lambda: page.all(f"{LINE} textarea", "value") == [PROSE[0] + "!"] and standing(page, 1) == "Saved"
        )
        page.hold(Keys.CONTROL, "z")
        until(lambda: not texts(tmp_path) and standing(page, 1) == "Not saved")
        page.reload()
        assert guessed(page, 6)[:2] == [PROSE[0] + "!", PROSE[1] + " half"]


def test_a_text_that_could_not_be_sent_is_marked_until_it_is(page, tmp_path):
    printed(PROSE).save(tmp_path / "page.png")
    with serving(tmp_path) as studio:
        page.open(studio)
        guessed(page, 6)
    page.press("!", Keys.ENTER)
    until(lambda: standing(page, 1) == "Not saved")
    page.click("#alert button", "Give up")
    assert (page.all(".page-lines textarea", "value")[0], standing(page, 1)) == (PROSE[0] + "!", "Not saved")
    with serving(tmp_path, studio.base_url.port):
        page.press(Keys.UP, Keys.ENTER)
        until(lambda: standing(page, 1) == "Saved")
    assert texts(tmp_path) == [PROSE[0] + "!"]


def test_a_double_click_sets_one_line_aside_and_it_can_be_put_back(page, tmp_path):
    printed(PROSE).save(tmp_path / "page.png")
    with serving(tmp_path) as studio:
        page.open(studio, "lines")
        page.click(".tabs button", "Page order")
        assert guessed(page, 6, ".line textarea") == PROSE
        page.click(f"{CURRENT} button", "Not text", twice=True)
        page.hold(Keys.ENTER, repeats=5)
        until(lambda: texts(tmp_path) == ["", PROSE[1]])
        page.saved()
        page.click(".tabs button", "Set aside")
        page.click(f"{CURRENT} button", "Put back")
        page.shows(".empty", "No line is set aside")
        page.click(".tabs button", "Taught")
        assert guessed(page, 1, ".line textarea") == [PROSE[1]]
    assert texts(tmp_path) == [PROSE[1]]
