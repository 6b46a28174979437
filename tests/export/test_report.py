"""`test --report`."""

import base64
import io
import re
import struct
from html import unescape

import numpy as np
import pytest
from command import run
from drawn import digit_folders, digits
from made_results import SIZE, line_of, result_of
from PIL import Image

from glyphlearn import TextEvaluation
from glyphlearn.export.report import aligned_runs, look_alikes, write_report
from glyphlearn.export.templating import TEMPLATES


def pictures(html):
    """By name."""
    found = re.findall(r'<img src="data:image/png;base64,([^"]+)" alt="([^"]*)"', html)
    return {unescape(name): np.array(Image.open(io.BytesIO(base64.b64decode(data)))) for data, name in found}


def test_a_wrong_glyph_is_shown_beside_what_it_was_taken_for(saved, model, tmp_path):
    digit_folders(tmp_path / "test", 2, only="01")
    (tmp_path / "test/0/0.png").rename(tmp_path / "test/1/<i>&.png")
    (tmp_path / "test/1/bad.png").write_text("no image")
    run("test", saved, tmp_path / "test", "--report", tmp_path / "out/report.html", status=1)
    html = (tmp_path / "out/report.html").read_text("utf-8")
    shown, zero = pictures(html), digits(1, only="0")[0][0]
    assert "Read wrongly (1)" in html
    assert np.array_equal(shown["1/<i>&.png"], zero)
    assert np.array_equal(shown[model.read(zero).nearest], zero)
    assert "bad.png: not a PNG" in html
    assert not re.search("<i>|<script|https?:", html)


def test_images_without_files_are_shown(saved, tmp_path):
    images, _ = digits(1, only="017")
    (tmp_path / "t-images-idx3-ubyte").write_bytes(struct.pack(">4i", 2051, *images.shape) + images.tobytes())
    (tmp_path / "t-labels-idx1-ubyte").write_bytes(struct.pack(">2i", 2049, 3) + bytes([0, 1, 1]))
    run("test", saved, tmp_path / "t-images-idx3-ubyte", "--report", tmp_path / "report.html")
    shown = pictures((tmp_path / "report.html").read_text("utf-8"))
    assert np.array_equal(shown["t-images-idx3-ubyte#2"], images[2])


def test_a_line_shows_its_differences(saved, tmp_path):
    row = Image.fromarray(np.hstack(digits(1, only="037")[0]))
    row.resize((180, 60)).save(tmp_path / "row.png")
    (tmp_path / "row.gt.txt").write_text("0<7")
    run("test", saved, tmp_path, "--report", tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    assert re.search("<del>[^<]*&lt;", html)
    assert pictures(html)["row.png"].shape == (60, 180)


def test_the_value_in_a_whole_photo_is_shown_alone(tmp_path):
    Image.new("L", SIZE).save(tmp_path / "photo.png")
    (tmp_path / "photo.gt.txt").write_text("47")
    evaluation = TextEvaluation([("47", result_of(line_of("41", 100)))], [], 0.9)
    write_report(tmp_path / "report.html", evaluation, "m.glyph", tmp_path)
    assert pictures((tmp_path / "report.html").read_text("utf-8"))["photo.png"].shape == (40, 510)


def test_differences_are_marked_on_both_sides():
    html = TEMPLATES.get_template("report_parts.html").module.differences(aligned_runs("cat", "cot"))
    assert re.findall("<p[^>]*>(.*?)</p>", html) == ["c<del>a</del>t", "c<ins>o</ins>t"]


@pytest.mark.parametrize(
    ("typed", "guess", "marked", "shown"),
    [
        ("a b", "ab", None, ["a<del>␣</del>b", "a<ins></ins>b"]),
        ("cat", "cat", "c\ufffdt", ["cat", "c<mark>&#xfffd;</mark>t"]),
        ("cat", "cat", None, ["cat"]),
        ("q\u0303e", "qe", None, ["<del>q\u0303</del>e", "<ins>q</ins>e"]),
    ],
)
def test_no_two_texts_of_a_line_look_the_same(typed, guess, marked, shown):
    html = TEMPLATES.get_template("report_parts.html").module.differences(aligned_runs(typed, guess), marked)
    assert re.findall("<p[^>]*>(.*?)</p>", html) == shown


def test_characters_that_look_alike_are_named():
    assert look_alikes(aligned_runs("cat", "cot")) == []
    assert look_alikes(aligned_runs("cat", "c\u0430t")) == [
        ("latin small letter a", "cyrillic small letter a")
    ]


def test_a_report_replaces_no_model(saved, examples):
    assert ".html" in run("test", saved, examples, "--report", saved, status=2).stderr
