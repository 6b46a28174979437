"""The shipped network: reading with no teaching, and what teaching keeps of it."""

import pytest
from command import results, run
from drawn import sentences, sheet, typeset
from PIL import Image, ImageDraw, ImageFont

import glyphlearn
from glyphlearn.lines import replay, training
from glyphlearn.lines.starter import FILE, load_starter

PRINT = "The Quick brown fox, aged 47, jumps over a lazy dog!"


def test_ordinary_print_is_read_with_no_teaching(tmp_path):
    typeset("the first line of a page").save(tmp_path / "b.png")
    typeset(PRINT).save(tmp_path / "a.png")
    first, second = results("starter", ".", cwd=tmp_path)
    assert (first["guess"], second["status"], second["text"]) == (PRINT, "read", "the first line of a page")
    run("read", "starter", "a.png", "--guess", "--output", "out", cwd=tmp_path)
    assert PRINT in next((tmp_path / "out").glob("a.*")).read_text("utf-8")


def test_a_file_named_starter_wins(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(glyphlearn.ModelError, match="no examples"):
        glyphlearn.load("starter").save("starter")
    model.save("starter")
    assert glyphlearn.load("starter").layout == "glyph"


def test_a_letter_with_a_twin_is_read_in_the_script_that_is_asked_for():
    model = glyphlearn.load("starter")
    assert model.read(typeset("POKER")).guess == "POKER"
    assert model.read(typeset("cop"), charset="\u0441\u043e\u0440").guess == "\u0441\u043e\u0440"


def test_its_files_are_small_and_every_symbol_can_be_replayed():
    assert FILE.stat().st_size + replay.FILE.stat().st_size < 5e6
    assert set(load_starter().alphabet) - set("".join(replay.load_replay().texts)) <= {" "}


def test_one_line_is_enough_and_untaught_characters_of_prose_are_still_read():
    (text,) = sentences(1, seed=3)
    model = glyphlearn.teach([typeset(text)], [text], layout="line")
    assert model.summary.looks_at == "prose, by the built-in network"
    assert model.read(typeset(PRINT)).guess == PRINT


def accented(text, letter, rows, reach):
    """A line with a mark of twice this `reach` on one letter, between rows that count from the baseline."""
    image, font = Image.fromarray(sheet(500, 80, (10, 52, text, 40))), ImageFont.load_default(40)
    x = 10 + font.getlength(text[:letter]) + font.getlength(text[letter]) / 2
    ImageDraw.Draw(image).ellipse((x - reach, 52 + rows[0], x + reach, 52 + rows[1]), 0)
    return image


@pytest.mark.parametrize(
    ("letter", "rows", "reach"), [(4, (3, 8), 3), (9, (3, 8), 3), (4, (3, 6), 8), (4, (-31, -26), 3)]
)
def test_a_mark_that_the_reading_lacks_refuses_its_letter(starter, letter, rows, reach):
    result = starter.read(accented("old miller and dog", letter, rows, reach))
    assert result.guess == "old miller and dog"
    assert [word.text == word.guess for word in result.lines[0].words] == [True, False, True, True]


def test_marks_that_the_taught_texts_leave_out_are_ignored(monkeypatch):
    monkeypatch.setattr(training, "MOST_STEPS", 20)
    texts = ["old miller and dog", "the mill is closed", "one man and a boat"]
    for rows, status in ((3, 8), "read"), ((11, 16), "unknown"):
        model = glyphlearn.teach([accented(text, 4, rows, 3) for text in texts], texts, layout="line")
        assert model.read(accented("the man is old", 4, (3, 8), 3)).status == status


def test_what_a_crop_left_of_the_next_line_is_no_mark(starter):
    assert starter.read(accented("old miller and dog", 4, (11, 16), 3)).text == "old miller and dog"


def test_a_gap_as_wide_as_the_line_s_spaces_is_not_passed_over(starter):
    texts = ["jumps near a about seven", "and happy -239.96", "books -3199 and 2206", "near -562.29 fox that"]
    results = list(starter.read_many(map(typeset, texts)))
    assert results[0].guess == texts[0]
    assert all(
        result.status != "read" or result.text == text for result, text in zip(results, texts, strict=True)
    )


def test_one_small_letter_tells_that_its_neighbours_are_no_capitals(starter):
    assert starter.read(typeset("soccos vows see")).guess == "soccos vows see"
    assert starter.read(typeset("cows cove")).guess == "cows cove"
