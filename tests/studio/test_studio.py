"""The studio's server and its folder."""

import json
import os
import re
import socket
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from command import results, run
from drawn import digit_folders, digits
from PIL import Image
from studio_kit import Client, serving, until
from studio_samples import PROSE, contents, loose_digits, png, printed

import glyphlearn
from glyphlearn.datasets.sources import list_source
from glyphlearn.glyphs.grouping import MAX_GROUP, embed, group
from glyphlearn.images.image_batch import ImageBatch
from glyphlearn.studio import guard
from glyphlearn.studio.folder import Folder
from glyphlearn.studio.glyphs import GlyphState
from glyphlearn.studio.history import PENDING, History
from glyphlearn.studio.lines import LineState


def test_groups_hold_look_alikes():
    images, labels = digits(30)
    groups = group(embed(ImageBatch.stacked(images)))
    assert sorted(row for rows in groups for row in rows) == list(range(300))
    assert len(groups) < 100
    assert max(map(len, groups)) <= MAX_GROUP
    assert sum(max(Counter(labels[row] for row in rows).values()) for rows in groups) > 280


@pytest.mark.parametrize("count", [1, 2, 30])
def test_equal_pictures_are_each_in_one_group(count):
    groups = group(embed(ImageBatch.stacked(np.full((count, 8, 8), 255, np.uint8))))
    assert sorted(row for rows in groups for row in rows) == list(range(count))


def test_any_label_reaches_teach_and_undoing_restores_the_folder(tmp_path):
    labels = ["/", ".", "..", "a", "A", "CON", "<b>", "é", "a/b", "x" * 200, "model.glyph", "_unknown"]
    names = list(loose_digits(tmp_path, 4))
    before = contents(tmp_path)
    with serving(tmp_path) as studio:
        for name, label in zip(names, labels, strict=True):
            studio.do("label", names=[name], label=label)
        assert not studio.settled()["problems"]
    folders = [path.name.casefold() for path in tmp_path.iterdir()]
    assert len(set(folders)) == len(folders)
    assert sorted(glyphlearn.teach(tmp_path).examples.values()) == sorted(labels)
    assert sorted(glyphlearn.load(tmp_path / "model.glyph").examples.values()) == sorted(labels)
    with serving(tmp_path) as studio:
        studio.settled()
        for _ in labels:
            studio.do("undo")
        assert "nothing to undo" in studio.do("undo", 400)["detail"]
        assert not studio.settled()["model"]
    assert contents(tmp_path) == before
    assert {path.name for path in tmp_path.iterdir()} == {*before, ".studio"}


def test_guesses_come_least_sure_first_with_the_nearest_example(tmp_path):
    digit_folders(tmp_path, 3, skip=10, only="017")
    truth = loose_digits(tmp_path, 5)
    with serving(tmp_path) as studio:
        studio.settled()
        rows = studio.rows("guesses")
    assert [row["confidence"] for row in rows] == sorted(row["confidence"] for row in rows)
    assert sum(row["guess"] == truth[row["key"]] for row in rows) >= 14
    assert all((tmp_path / row["nearest"]["name"]).is_file() for row in rows)


def test_a_label_reaches_look_alikes_before_any_reteaching(tmp_path):
    truth = loose_digits(tmp_path, 8)
    state = GlyphState(History(Folder(tmp_path)))
    state.start()
    until(lambda: not state.overview()["work"])
    state.close()
    typical = state.rows("groups", [])[0]["images"][0]
    state.label([typical], "x")
    rows = state.rows("guesses", list(truth))
    assert {truth[row["key"]] for row in rows if row["guess"] == "x"} == {truth[typical]}


def test_files_of_one_name_and_removed_files_are_kept(tmp_path):
    digit_folders(tmp_path, 1, skip=10, only="0")
    loose_digits(tmp_path, 1)
    before = contents(tmp_path)
    with serving(tmp_path) as studio:
        studio.do("label", names=["0.png"], label="0")
        studio.do("remove", names=["1.png"])
        ticket = studio.post("/api/upload", params={"name": "../2.png"}, content=before["0.png"]).json()
        studio.do("add", tickets=[ticket])
    assert contents(tmp_path) == {
        "0/0.png": before["0/0.png"],
        "0/0-2.png": before["0.png"],
        "2.png": before["2.png"],
        "2-2.png": before["0.png"],
    }
    assert [path.read_bytes() for path in (tmp_path / ".studio/files").iterdir()] == [before["1.png"]]


def test_a_model_that_holds_other_examples_is_set_aside(tmp_path, saved):
    digit_folders(tmp_path, 2, only="01")
    (tmp_path / "model.glyph").write_bytes(saved.read_bytes())
    with serving(tmp_path) as studio:
        assert "earlier-model.glyph" in studio.settled()["problems"][0]
    assert (tmp_path / "earlier-model.glyph").read_bytes() == saved.read_bytes()
    assert glyphlearn.load(tmp_path / "model.glyph").labels == ["0", "1"]


def test_a_change_survives_a_killed_server(tmp_path):
    loose_digits(tmp_path, 1)
    before = contents(tmp_path)
    command = [sys.executable, "-m", "glyphlearn", "studio", tmp_path, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            with Client(base_url=url, trust_env=False, timeout=60) as studio:
                studio.do("label", names=["0.png", "1.png"], label="?")
        finally:
            server.kill()
    with serving(tmp_path) as studio:
        assert studio.settled()["labels"] == [["?", 2]]
        studio.do("undo")
    assert contents(tmp_path) == before


def test_a_change_that_was_cut_short_is_finished(tmp_path):
    folder = Folder(tmp_path)
    old, new = folder.stage(b"old"), folder.stage(b"new")
    moves = [("a.gt.txt", old), (new, "a.gt.txt")]
    (tmp_path / PENDING).write_text(json.dumps({"what": "transcribe a.png", "moves": moves}))
    history = History(folder)
    assert contents(tmp_path) == {"a.gt.txt": b"new"}
    history.undo()
    assert contents(tmp_path) == {"a.gt.txt": b"old"}


def test_a_line_image_gets_its_text_beside_it(tmp_path):
    for name in "a.png", "b.png", "b.jpg":
        printed(PROSE[:1], (500, 60)).save(tmp_path / name)
    state = LineState(History(Folder(tmp_path)))
    state.start()
    until(lambda: not state.overview()["work"])
    state.close()
    state.transcribe("a.png", " first\n try ")
    state.transcribe("a.png", "second")
    state.transcribe("b.jpg", "")
    assert (tmp_path / "a.gt.txt").read_text() == "second\n"
    assert state.examples == {"a.png": "second"}
    assert [row["key"] for row in state.rows("pages", [])] == ["b.png"]
    state.undo()
    state.undo()
    assert state.examples == {"a.png": "first try"}


def test_read_answers_as_the_command_does(tmp_path):
    digit_folders(tmp_path, 3, only="017")
    image = tmp_path / "7/0.png"
    with serving(tmp_path) as studio:
        studio.settled()
        answer = studio.post("/read", params={"name": str(image)}, content=image.read_bytes())
        expected = studio.post("/read", params={"expect": "1"}, content=image.read_bytes())
        broken = studio.post("/read", params={"name": "bad.png"}, content=b"no image")
        wrong = studio.post("/read", params={"pattern": "("}, content=image.read_bytes())
    assert [answer.json()] == results(tmp_path / "model.glyph", image)
    assert expected.json()["status"] == "mismatch"
    assert (broken.status_code, broken.json()["status"]) == (422, "error")
    assert broken.json()["message"].startswith("bad.png: not a PNG")
    assert wrong.status_code == 400
    assert not list((tmp_path / ".studio/files").iterdir())


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    """A studio with nothing in its folder but links to what lies beside it."""
    outside = tmp_path_factory.mktemp("outside")
    digit_folders(outside / "private", 1, only="0")
    (outside / "work").mkdir()
    (outside / "work/linked").symlink_to(outside / "private/0")
    (outside / "work/linked.png").symlink_to(outside / "private/0/0.png")
    with serving(outside / "work") as studio:
        yield studio, outside


@pytest.mark.parametrize(
    "headers", [{"Host": "example.org"}, {"Origin": "http://example.org"}, {"Origin": "null"}]
)
def test_other_sites_are_refused(empty, headers):
    studio, _ = empty
    assert studio.get("/api/state", headers=headers).status_code == 403
    assert studio.post("/api/refresh", headers=headers).status_code == 403
    assert studio.post("/api/refresh", headers={"Origin": str(studio.base_url).rstrip("/")}).is_success


def test_nothing_outside_the_folder_is_reached(empty):
    studio, outside = empty
    for name in "../private/0/0.png", str(outside / "private/0/0.png"), "linked.png", "linked/0.png":
        assert studio.get("/api/picture", params={"name": name}).status_code == 400
        assert studio.get("/api/photo", params={"name": name}).status_code == 400
        studio.do("label", 400, names=[name], label="x")
        studio.do("regions", 400, reference=name, regions=[{"name": "a", "box": [0, 0, 9, 9]}])
    assert studio.settled()["taught"] == 0
    assert studio.post("/read", content=png(digits(1)[0][0])).status_code == 409


def test_of_two_versions_of_an_image_the_one_that_teach_takes_is_taught(tmp_path):
    for name in "x.bin.png", "x.nrm.png", "x.gt.txt":
        (tmp_path / name).write_text("text")
    state = LineState(History(Folder(tmp_path)))
    state.refresh()
    assert list(state.examples) == [entry.name for entry in list_source(tmp_path)] == ["x.nrm.png"]


def test_bad_uploads_are_refused_by_name(empty, monkeypatch):
    studio, outside = empty
    refused = studio.post("/api/upload", params={"name": "cut.png"}, content=png(digits(1)[0][0])[:60])
    assert refused.json()["detail"].startswith("cut.png: ")
    monkeypatch.setattr(guard, "MAX_UPLOAD", 100)
    for body in bytes(101), iter([bytes(60), bytes(60)]):
        assert studio.post("/api/upload", params={"name": "big.png"}, content=body).status_code == 413
    assert not list((outside / "work/.studio/files").iterdir())


def test_an_unreadable_image_is_named_and_the_rest_are_grouped(tmp_path):
    Image.new("L", (9, 9)).save(tmp_path / "good.png")
    (tmp_path / "bad.png").write_text("no image")
    with serving(tmp_path) as studio:
        assert studio.settled()["problems"][0].startswith("bad.png: ")
        assert [row["images"] for row in studio.rows("groups")] == [["good.png"]]


def test_the_command_explains_a_taken_port_and_a_missing_extra(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in run("studio", tmp_path, "--port", taken.getsockname()[1], status=1).stderr
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['uvicorn'] = None")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    assert (
        'pip install ".[studio]"'
        in run("studio", tmp_path, status=1, env=os.environ | {"PYTHONPATH": path}).stderr
    )
