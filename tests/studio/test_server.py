"""Who can reach the studio, and what it can reach."""

import os
import socket
import sys

import pytest
from command import results, run
from drawn import digit_folders, digits
from studio_kit import serving
from studio_samples import png

import glyphlearn
from glyphlearn.service import guard
from glyphlearn.studio import uploads
from glyphlearn.studio.folder import Folder, key_of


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
    stamp = Folder(outside).stamp("private/0/0.png")
    for name in "../private/0/0.png", str(outside / "private/0/0.png"), "linked.png", "linked/0.png":
        for kind in "glyph", "page":
            assert studio.get(f"/api/picture/{kind}", params={"key": key_of(name, stamp)}).status_code == 400
        studio.do("label", 400, names=[key_of(name, stamp)], label="x")
        studio.do("add_photo", 400, upload=[name, "a.png"])
    region = {"name": "a", "box": [0, 0, 9, 9], "lexicon": "../private/0/0.png"}
    studio.do("put_region", 400, photo=None, fields=region)
    studio.do("close", 400)
    assert studio.settled()["taught"] == 0
    assert studio.post("/read", content=png(digits(1)[0][0])).status_code == 409


def test_linked_images_are_not_taught(tmp_path):
    digit_folders(tmp_path / "private", 1, only="7")
    digit_folders(tmp_path / "work", 1, only="01").joinpath("7").symlink_to(tmp_path / "private/7")
    with serving(tmp_path / "work") as studio:
        studio.settled()
    assert glyphlearn.load(tmp_path / "work/model.glyph").labels == ["0", "1"]


def test_bad_uploads_are_refused_by_name(empty, monkeypatch):
    studio, outside = empty
    said = studio.drop({"cut.png": png(digits(1)[0][0])[:60], "notes.docx": b"PK", ".DS_Store": b""})
    assert said.startswith("nothing was added (cut.png: ")
    assert "notes.docx: not an image" in said
    assert "DS_Store" not in said
    monkeypatch.setattr(uploads, "MAX_FILE", 50)
    assert "copy it into" in studio.post(f"/api/upload/{'a' * 12}", content=bytes(51)).json()["detail"]
    monkeypatch.setattr(guard, "MAX_UPLOAD", 100)
    for body in bytes(101), iter([bytes(60), bytes(60)]):
        assert studio.post(f"/api/upload/{'a' * 12}", content=body).status_code == 413
    assert not list((outside / "work/.studio/files").iterdir())


def test_the_command_explains_a_taken_port_and_a_missing_extra(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in run("studio", tmp_path, "--port", taken.getsockname()[1], status=1).stderr
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['uvicorn'] = None")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    assert (
        'pip install ".[studio]"'
        in run("studio", tmp_path, status=1, env=os.environ | {"PYTHONPATH": path}).stderr
    )
