"""The shipped network: reading with no teaching, and what teaching keeps of it."""

import pytest
from command import results, run
from drawn import sentences, typeset

import glyphlearn
from glyphlearn.lines import replay, starter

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
    assert starter.FILE.stat().st_size + replay.FILE.stat().st_size < 5e6
    assert set(starter.load_starter().alphabet) - set("".join(replay.load_replay().texts)) <= {" "}


def test_one_line_is_enough_and_untaught_characters_of_prose_are_still_read():
    (text,) = sentences(1, seed=3)
    model = glyphlearn.teach([typeset(text)], [text], layout="line")
    assert model.summary.looks_at == "prose, by the built-in network"
    assert model.read(typeset(PRINT)).guess == PRINT
