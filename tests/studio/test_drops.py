"""Adding files, and the kind of folder that they make."""

from pathlib import Path

import pytest
from drawn import digit_folders, digits
from PIL import Image
from studio_kit import serving
from studio_samples import PROSE, contents, meter, pdf, png, printed

from glyphlearn.datasets.sources import list_source
from glyphlearn.studio.folder import portable

pytestmark = pytest.mark.usefixtures("untaught")

ZERO, ONE, SEVEN = map(png, digits(1, only="017")[0])
LINES = [png(printed([text], (500, 60))) for text in PROSE]


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("photo (1).jpg", "photo (1).jpg"),
        ("café, 50% & more.v2.png", "café, 50% & more.v2.png"),
        ("a:b?.png", "aU003AbU003F.png"),
        ("con.png", "_con.png"),
        ("é" * 200 + ".gt.txt", "é" * 80 + ".gt.txt"),
    ],
)
def test_a_name_is_changed_only_if_some_system_would_refuse_it(name, kept):
    assert portable(name) == kept


def test_class_folders_keep_their_labels_and_nothing_is_doubled(tmp_path):
    files = {
        "/set/train/zero/a.png": ZERO,
        "/set/train/U002F/deep/a.png": ONE,
        "/set/train/U002F/.label": b"/",
    }
    with serving(tmp_path) as studio:
        assert studio.drop(files) == "add 2 images"
        assert studio.drop(files) == "nothing was added (2 images were here already)"
        studio.drop({"/camera/a.png": SEVEN})
        assert list(studio.keys()) == ["a.png"]
        studio.drop({"/7/b.png": SEVEN})
        assert studio.state()["labels"] == [["/", 1], ["7", 1], ["zero", 1]]
        assert not studio.keys()
        assert "open a new one" in studio.drop({"book.pdf": pdf([printed(PROSE)])})
        assert studio.state()["kind"] == "glyph"


def test_texts_stay_with_their_images(tmp_path):
    first = {"a.png": LINES[0], "a.gt.txt": b"\xef\xbb\xbfone\r\n", "b.png": LINES[1]}
    with serving(tmp_path) as studio:
        assert studio.drop(first) == "add 2 images and a.gt.txt, and use this folder for lines and pages"
        assert studio.drop(first).startswith("nothing was added")
        studio.drop({"a.png": LINES[2], "a.gt.txt": b"three", "c.png": LINES[1], "c.gt.txt": b"two"})
        assert "left out 1 text" in studio.drop({"a.gt.txt": b"other"})
    taught = {entry.label: Path(entry.image).read_bytes() for entry in list_source(tmp_path)}
    assert taught == {"one": LINES[0], "two": LINES[1], "three": LINES[2]}


@pytest.mark.parametrize(
    ("kind", "files"),
    [
        ("line", lambda: {"scan.png": png(printed(PROSE))}),
        ("line", lambda: {"book.pdf": pdf([printed([])])}),
        ("photo", lambda: {"meter.png": png(meter("123.4", 0)[0])}),
    ],
)
def test_a_new_folder_follows_what_is_added_and_remembers_it(tmp_path, kind, files):
    with serving(tmp_path) as studio:
        studio.drop(files())
        assert studio.state()["kind"] == kind
        assert studio.do("undo")["state"]["kind"] == "glyph"
        studio.do("redo")
    with serving(tmp_path) as studio:
        assert studio.state()["kind"] == kind
        studio.do("choose_kind", kind="glyph")
        studio.drop({"line.png": LINES[0]})
        assert studio.state()["kind"] == "glyph"


def test_wide_glyphs_do_not_make_a_folder_of_lines(tmp_path):
    digit_folders(tmp_path, 1, only="0").joinpath("-").mkdir()
    for width in 60, 70:
        Image.new("L", (width, 12)).save(tmp_path / f"-/{width}.png")
    with serving(tmp_path) as studio:
        assert (studio.state()["kind"], studio.state()["taught"]) == ("glyph", 3)


def test_a_wide_crop_does_not_change_the_kind(tmp_path):
    with serving(tmp_path) as studio:
        studio.do("add_photo", upload=studio.upload("face.png", LINES[0]))
        photo = studio.view("boxed_photos", chosen=None)["key"]
        assert studio.do("put_box", photo=photo, shape=[[20, 10, 300, 50], 0])["state"]["kind"] == "glyph"


def test_texts_that_cannot_be_used_are_named_and_left_out(tmp_path):
    with serving(tmp_path) as studio:
        said = studio.drop({"a.png": ZERO, "a.xml": b"<annotation/>", "a.gt.txt": b"caf\xe9"})
        assert "a.xml: not an ALTO or PAGE file; a.gt.txt, line 1: not UTF-8" in said
        assert (studio.state()["kind"], list(contents(tmp_path))) == ("glyph", ["a.png"])
