"""Saving, undoing and redoing, and the model file."""

import json
import shutil
from pathlib import Path

import pytest
from drawn import digit_folders
from studio_kit import full_disk, serving
from studio_samples import PROSE, contents, loose_digits, texts

import glyphlearn
from glyphlearn.pretrained.source import PretrainedUnavailable
from glyphlearn.storage import container
from glyphlearn.studio.folder import Folder
from glyphlearn.studio.history import PENDING, History

RELEASED = Path(__file__).with_name("released")  # made by the studio of 0.1.0, from drawn images


@pytest.mark.usefixtures("untaught")
def test_a_change_that_is_sent_twice_is_made_once_even_after_a_restart(tmp_path):
    loose_digits(tmp_path, 1)
    with serving(tmp_path) as studio:
        fields = {"names": [studio.keys()["0.png"]], "label": "0", "id": "first"}
        assert studio.do("label", **fields)["changed"]
        assert studio.do("label", **fields)["state"]["step"] == 1
    with serving(tmp_path) as studio:
        assert studio.do("label", **fields)["state"]["step"] == 1
        studio.do("remove", names=[studio.keys()["1.png"]])
        studio.do("undo", step=2)
        assert "changed meanwhile" in studio.do("undo", 400, step=2)["detail"]
    assert sorted(contents(tmp_path)) == ["0/0.png", "1.png", "2.png"]


def test_a_change_that_was_cut_short_is_finished(tmp_path):
    folder = Folder(tmp_path)
    old, new = folder.stage(b"old"), folder.stage(b"new")
    moves = [("a.gt.txt", old), (new, "a.gt.txt")]
    (tmp_path / PENDING).write_text(json.dumps({"what": "transcribe a.png", "moves": moves}))
    history = History(folder)
    assert contents(tmp_path) == {"a.gt.txt": b"new"}
    history.undo()
    assert contents(tmp_path) == {"a.gt.txt": b"old"}
    history.redo()
    assert contents(tmp_path) == {"a.gt.txt": b"new"}


@pytest.mark.usefixtures("untaught")
def test_a_change_that_fails_half_way_is_taken_back(tmp_path, monkeypatch):
    loose_digits(tmp_path, 1)
    before, rename = contents(tmp_path), Path.rename
    with serving(tmp_path) as studio, monkeypatch.context() as patch:
        patch.setattr(
            Path, "rename", lambda path, to: (full_disk if path.name == "2.png" else rename)(path, to)
        )
        assert (
            "no space" in studio.do("label", 507, names=sorted(studio.keys().values()), label="x")["detail"]
        )
        assert studio.state()["undo"] is None
    assert contents(tmp_path) == before


@pytest.mark.usefixtures("untaught")
def test_undo_says_when_its_files_were_moved_by_hand(tmp_path):
    loose_digits(tmp_path, 1)
    with serving(tmp_path) as studio:
        studio.do("remove", names=[studio.keys()["2.png"]])
        studio.do("label", names=[*studio.keys().values()], label="x")
        (tmp_path / "x/0.png").rename(tmp_path / "x/mine.png")
        assert "x/0.png was moved or deleted" in studio.do("undo", 409)["detail"]
        assert sorted(contents(tmp_path)) == ["x/1.png", "x/mine.png"]
        studio.do("undo", force=True)
        studio.do("undo")
        assert sorted(contents(tmp_path)) == ["1.png", "2.png", "x/mine.png"]
        studio.do("label", names=[studio.keys()["1.png"]], label="y")
        assert "nothing to redo" in studio.do("redo", 400)["detail"]


def test_the_model_file_outlasts_failing_writes_and_is_then_set_aside(tmp_path, saved, monkeypatch):
    digit_folders(tmp_path, 2, only="01")
    shutil.copy(saved, tmp_path / "model.glyph")
    monkeypatch.setattr(container, "replacing", full_disk)
    with serving(tmp_path) as studio:
        assert studio.settled()["failure"] == "The model could not be saved: no space left on device"
        assert [path.read_bytes() for path in tmp_path.glob("*.glyph")] == [saved.read_bytes()]
        monkeypatch.undo()
        studio.post("/api/refresh")
        assert not studio.settled()["failure"]
        assert "earlier-model.glyph" in studio.state()["problems"][0]
    assert (tmp_path / "earlier-model.glyph").read_bytes() == saved.read_bytes()
    assert glyphlearn.load(tmp_path / "model.glyph").labels == ["0", "1"]


def test_a_hub_that_cannot_be_reached_is_asked_once(tmp_path, monkeypatch):
    def unreachable(**_):
        asked.append(True)
        raise PretrainedUnavailable("no network", reason="unreachable")

    asked = []
    monkeypatch.setattr("glyphlearn.studio.learner.locate", unreachable)
    loose_digits(tmp_path, 1)
    with serving(tmp_path) as studio:
        for label, key in enumerate(studio.keys().values()):
            studio.do("label", names=[key], label=str(label))
            assert studio.settled()["model"]
    assert asked == [True]


@pytest.mark.usefixtures("untaught")
def test_a_released_folder_of_glyphs_opens_with_its_history(tmp_path):
    folder = shutil.copytree(RELEASED / "glyphs", tmp_path / "glyphs")
    with serving(folder) as studio:
        state = studio.settled()
        assert (state["kind"], state["waiting"]) == ("glyph", 4)
        assert state["labels"] == [["/", 2], ["0", 2], ["7", 1]]
        assert studio.view("regions")["regions"] == [
            {"name": "first", "box": [26, 14, 50, 50], "pattern": r"\d"}
        ]
        (box,) = studio.view("boxed_photos", chosen=None)["boxes"]
        assert (box["box"], box["label"]) == ([26, 14, 50, 50], "7")
        for _ in range(6):
            studio.do("undo")
        assert sorted(contents(folder)) == [f"{number}.png" for number in range(9)]
        for _ in range(6):
            studio.do("redo")
    assert contents(folder) == contents(RELEASED / "glyphs")


@pytest.mark.usefixtures("untaught")
def test_a_released_folder_of_pages_opens_with_its_lines_in_their_places(tmp_path):
    folder = shutil.copytree(RELEASED / "pages", tmp_path / "pages")

    def shown():
        (page,) = studio.view("page_list")
        return [line["text"] for line in studio.view("page", key=page["key"])["lines"]]

    with serving(folder) as studio:
        assert studio.settled()["kind"] == "line"
        assert shown() == [*PROSE[:2], None, None, None, ""]
        (first, _) = studio.rows("taught")
        studio.do("transcribe", line=first["key"], text="corrected", was=first["text"])
        assert texts(folder) == ["corrected", PROSE[1], ""]
        for _ in range(4):
            studio.do("undo")
        assert shown() == ["the red hen", *[None] * 5]


def test_a_released_model_is_used_without_advice_for_the_command(tmp_path, caplog):
    shutil.copy(Path(__file__).parents[1] / "released/0.1.0/glyphs.glyph", tmp_path / "model.glyph")
    with serving(tmp_path) as studio:
        assert studio.settled()["model"]
    assert "--update" not in caplog.text


def test_a_folder_is_taught_again_at_the_start_only_if_it_has_changed(tmp_path):
    def stamp_after_a_run():
        with serving(tmp_path) as studio:
            state = studio.settled()
            assert state["model"]
            assert state["leftOut"] is not None
        return Folder(tmp_path).stamp("model.glyph")

    digit_folders(tmp_path, 3, only="01")
    first = stamp_after_a_run()
    assert stamp_after_a_run() == first
    (tmp_path / "1").rename(tmp_path / "l")
    assert stamp_after_a_run() != first
    assert glyphlearn.load(tmp_path / "model.glyph").labels == ["0", "l"]
