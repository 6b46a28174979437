import csv
import io
import os
import subprocess
import sys

import numpy as np
import pytest
from command import results, run
from drawn import digit_folders, digits, noisy
from PIL import Image, ImageFont

import glyphlearn
from glyphlearn.cli import reports
from glyphlearn.cli.options import READING_OPTIONS
from glyphlearn.export.writers import export
from glyphlearn.images.fonts import render_glyphs
from glyphlearn.model import ReadingOptions


def test_teach_read_test_and_info(examples, tmp_path):
    model, new = tmp_path / "m.glyph", digit_folders(tmp_path / "new", 5, skip=4)
    taught = run("teach", examples, "-o", model)
    assert "Taught 10 labels from 40 examples" in taught.stdout
    assert "holds the taught images" in taught.stdout
    assert "Learning" in taught.stderr

    found = results(model, new)
    assert list(found[0]) == ["file", "status", "text", "guess", "confidence", "alternatives", "nearest"]
    assert [each["file"] for each in found] == sorted(map(str, new.glob("*/*")))
    assert run("read", model, new).stdout.split() == [each["text"] or "\ufffd" for each in found]
    assert run("read", model, new, "--guess").stdout.split() == [each["guess"] for each in found]

    wrong = sum(each["guess"] != label for each, label in zip(found, digits(5)[1], strict=True))
    assert wrong <= 6
    assert f"({wrong} of 50 guesses" in run("test", model, new).stdout
    assert "7 (4)" in run("info", model).stdout
    assert "7/3.png is labelled 7" in run("info", model, "--examples").stdout


def test_update_forget_and_force(examples, tmp_path):
    model, more = tmp_path / "m.glyph", digit_folders(tmp_path / "more", 1, skip=4, only="1")
    run("teach", examples, "-o", model)
    (more / "zero").mkdir()
    (examples / "0/0.png").rename(more / "zero/a.png")
    refusal = run("teach", more, "-o", model, status=1).stderr
    assert "would be lost" in refusal
    assert "Learning" not in refusal
    run("teach", more, "-o", model, "--update", "--forget", "9", "--forget", "8/1.png")
    counts = glyphlearn.load(model).summary.counts
    assert counts == dict.fromkeys("234567", 4) | {"0": 3, "1": 5, "8": 3, "zero": 1}
    run("teach", more, "-o", model, "--force")
    assert glyphlearn.load(model).labels == ["1", "zero"]


def test_a_font_teaches_letters_that_differ_only_in_size(tmp_path):
    font = tmp_path / "font.otf"
    font.write_bytes(ImageFont.load_default(20).font_bytes)
    run("teach", "--font", font, "--chars", "oOsSxXk7", "-o", tmp_path / "m.glyph")

    smaller = [Image.fromarray(image).reduce(2) for _, image in render_glyphs(font, "oOsSxXk7")]
    assert [result.text for result in glyphlearn.load(tmp_path / "m.glyph").read_many(smaller)] == list(
        "oOsSxXk7"
    )


def test_an_unreadable_file_is_named_and_the_rest_go_on(examples, tmp_path):
    (examples / "0/坏.PNG").write_text("no")
    model = tmp_path / "m.glyph"
    assert "坏.PNG" in run("teach", examples, "-o", model, status=1).stderr
    found = results(model, examples / "0", "absent.png", examples / "1/0.png", status=1)
    assert [each["status"] for each in found] == ["read"] * 4 + ["error", "error", "read"]
    assert "坏.PNG" in found[4]["message"]
    assert "坏.PNG" in run("test", model, examples, status=1).stderr


def test_exit_statuses(saved, examples, tmp_path):
    Image.new("L", (20, 20)).save(blank := tmp_path / "blank.png")
    (tmp_path / "empty").mkdir()
    run("read", saved, examples / "3", "--strict", "--expect", "3")
    run("read", saved, blank, "--strict", status=3)
    assert results(saved, examples / "3/0.png", "--expect", "4", status=3)[0]["status"] == "mismatch"
    assert "no image" in run("read", saved, tmp_path / "empty", status=1).stderr
    assert "not a glyphlearn model" in run("read", blank, blank, status=1).stderr
    assert "left alone" in run("teach", examples, "-o", blank, "--force", status=1).stderr
    run("read", saved, blank, "--min-confidence", "90", status=2)
    run("teach", examples, "-o", saved, "--update", "--force", status=2)
    run("teach", examples, "-o", saved, "--method", "magic", status=2)


@pytest.mark.parametrize(
    ("label", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("@x", "'@x"),
        ("-", "'-"),
        ("-1+2", "'-1+2"),
        ("-1.5", "-1.5"),
        ('"', '"'),
        ("a\tb", "a\tb"),
    ],
)
def test_tsv_keeps_text_as_text(label, cell):
    export([glyphlearn.Result("read", label, label, file="=a.png")], out := io.StringIO(), "tsv")
    (row,) = csv.DictReader(io.StringIO(out.getvalue()), dialect="excel-tab")
    assert (row["file"], row["text"], row["guess"]) == ("'=a.png", cell, cell)


def test_demo_reads_refuses_and_spares_an_earlier_run(tmp_path):
    (tmp_path / "glyphlearn-demo").mkdir()
    (tmp_path / "glyphlearn-demo/mine.txt").touch()
    shown = run("demo", cwd=tmp_path).stdout
    assert "digit-3.png: 3," in shown
    assert "scribble.png: unknown" in shown
    assert "print.png: Ordinary print needs no teaching: 12 boxes" in shown
    assert len(list((tmp_path / "glyphlearn-demo").iterdir())) == 1
    assert len(glyphlearn.load(tmp_path / "glyphlearn-demo-2/digits.glyph").labels) == 10


@pytest.mark.parametrize(
    "change", ["del re._parser; sys.modules['re._parser'] = None", "re._parser = object()"]
)
def test_a_change_in_the_private_parts_of_re_costs_only_patterns(saved, examples, change):
    def read(*words):
        script = f"import re, sys; {change}; from glyphlearn.cli import main; main()"
        command = [sys.executable, "-c", script, "read", saved, examples / "3/0.png", *words]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)

    assert read("--charset", "123").stdout == "3\n"
    refusal = read("--pattern", "[123]")
    assert refusal.returncode == 2
    assert "patterns cannot be used with Python" in refusal.stderr


def test_importing_the_command_leaves_the_process_alone():
    script = """
import gc, logging, os, signal, sys
def state():
    handlers = logging.getLogger("glyphlearn").handlers + logging.root.handlers
    return dict(os.environ), gc.get_threshold(), signal.getsignal(signal.SIGINT), handlers, sys.excepthook
before = state()
import glyphlearn.cli.commands, glyphlearn.constraints.thompson, glyphlearn.export.templating
assert state() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_help_and_read_import_only_what_they_need(saved, examples):
    def imported(*words):
        log = run(*words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        return {line.split("|")[-1].strip() for line in log.splitlines()}

    assert not {"numpy", "numba", "sklearn", "jinja2", "PIL"} & imported("--help")
    assert {"numba", "sklearn"} & imported("read", saved, examples / "0/0.png") == {"numba"}


def test_the_commands_offer_every_option_of_reading():
    assert READING_OPTIONS.keys() == ReadingOptions.__annotations__.keys()


@pytest.mark.parametrize(
    ("labels", "copies", "why"),
    [("01", 1, "Add a second example"), ("01", 4, "that are near copies"), ("0", 4, "from one label")],
)
def test_teaching_says_why_it_cannot_tell_its_error(labels, copies, why):
    rng, (images, names) = np.random.default_rng(0), digits(1, only=labels)
    model = glyphlearn.teach(
        [noisy(rng, image, 2) for image in images.repeat(copies, 0)], np.repeat(names, copies)
    )
    assert why in " ".join(reports.teaching(model))
