"""The studio's server, on folders of glyphs."""

import io
from collections import Counter

import numpy as np
import pytest
from drawn import digit_folders, digits
from PIL import Image
from studio_kit import serving
from studio_samples import contents, loose_digits, png

import glyphlearn
from glyphlearn.datasets.sources import list_source
from glyphlearn.glyphs.grouping import MAX_GROUP, embed, group
from glyphlearn.images.image_batch import ImageBatch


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
    loose_digits(tmp_path, 4)
    before = contents(tmp_path)
    with serving(tmp_path) as studio:
        for key, label in zip(studio.keys().values(), labels, strict=True):
            studio.do("label", names=[key], label=label)
        assert not studio.settled()["problems"]
    folders, labelled = [path.name.casefold() for path in tmp_path.iterdir()], contents(tmp_path)
    assert len(set(folders)) == len(folders)
    taught = {entry.name: entry.label for entry in list_source(tmp_path)}
    assert sorted(taught.values()) == sorted(labels)
    assert glyphlearn.load(tmp_path / "model.glyph").examples == taught
    with serving(tmp_path) as studio:
        for _ in labels:
            studio.do("undo")
        assert "nothing to undo" in studio.do("undo", 400)["detail"]
        assert not studio.settled()["model"]
    assert contents(tmp_path) == before
    assert {path.name for path in tmp_path.iterdir()} == {*before, ".studio", "model.glyph"}
    with serving(tmp_path) as studio:
        for _ in labels:
            studio.do("redo")
    assert contents(tmp_path) == labelled


def test_guesses_come_least_sure_first_with_the_nearest_example(tmp_path):
    digit_folders(tmp_path, 3, skip=10, only="017")
    truth = loose_digits(tmp_path, 5)
    with serving(tmp_path) as studio:
        studio.settled()
        rows = studio.rows("guesses")
    confidences = [row["members"][0]["confidence"] for row in rows]
    assert confidences == sorted(confidences)
    assert sum(row["guess"] == truth[row["members"][0]["name"]] for row in rows) >= 14
    assert all((tmp_path / row["nearest"]["name"]).is_file() for row in rows)


@pytest.mark.usefixtures("untaught")
def test_a_label_reaches_look_alikes_before_any_reteaching_and_leaves_with_its_undo(tmp_path):
    truth = loose_digits(tmp_path, 8)

    def followers():
        rows = studio.rows("guesses", studio.keys().values())
        return {truth[row["members"][0]["name"]] for row in rows if row["guess"] == "x"}

    with serving(tmp_path) as studio:
        studio.settled()
        typical = studio.rows("groups")[0]["members"][0]
        studio.do("label", names=[typical["key"]], label="x")
        assert followers() == {truth[typical["name"]]}
        studio.do("undo")
        assert not followers()


def test_a_group_with_one_wrong_label_is_flagged_until_it_is_put_right(tmp_path):
    digit_folders(tmp_path, 6, only="038")
    for number, three in enumerate(digits(10, skip=6, only="3")[0]):
        Image.fromarray(three).save(tmp_path / f"8/three-{number}.png")
    with serving(tmp_path) as studio:
        studio.settled()
        flagged = studio.view("labelled", label=None)
        threes = [each["key"] for each in flagged if "three" in each["name"] and each["suspected"] == "3"]
        assert len(threes) >= 8
        assert not [each for each in flagged if each["label"] == "3"]
        assert studio.do("label", names=threes, label="3")["state"]["suspects"] == len(flagged) - len(threes)


@pytest.mark.usefixtures("untaught")
def test_every_page_of_a_file_that_is_taught_is_shown(tmp_path):
    first, *more = (Image.new("L", (30, 30), tone) for tone in (0, 100, 250))
    first.save(tmp_path / "three.tif", save_all=True, append_images=more)
    with serving(tmp_path) as studio:
        studio.settled()
        (member,) = studio.rows("groups")[0]["members"]
        shown = Image.open(
            io.BytesIO(studio.get("/api/picture/glyph", params={"key": member["key"]}).content)
        )
    assert member["pages"] == 3
    assert [(np.array(shown.convert("L")) == tone).sum() for tone in (0, 100, 250)] == [900] * 3


@pytest.mark.usefixtures("untaught")
def test_labels_are_renamed_merged_and_removed_whole(tmp_path):
    before = contents(digit_folders(tmp_path, 2, only="017"))
    with serving(tmp_path) as studio:
        assert studio.do("rename_label", label="0", to="a/b")["what"] == "rename “0” to “a/b” (2 images)"
        assert studio.do("rename_label", label="a/b", to="1")["what"] == "merge “a/b” into “1” (2 images)"
        assert studio.do("remove_label", label="7")["state"]["labels"] == [["1", 4]]
        assert sorted(contents(tmp_path)) == ["1/0-2.png", "1/0.png", "1/1-2.png", "1/1.png"]
        for _ in range(3):
            studio.do("undo")
    assert contents(tmp_path) == before


@pytest.mark.usefixtures("untaught")
def test_a_file_that_was_replaced_is_neither_shown_nor_changed_by_its_old_key(tmp_path):
    loose_digits(tmp_path, 1)
    with serving(tmp_path) as studio:
        old = studio.keys()["0.png"]
        (tmp_path / "1.png").replace(tmp_path / "0.png")
        assert "replaced" in studio.do("label", 400, names=[old], label="0")["detail"]
        assert studio.get("/api/picture/glyph", params={"key": old}).status_code == 400
        studio.post("/api/refresh")
        assert studio.keys()["0.png"] != old


@pytest.mark.usefixtures("untaught")
def test_a_turned_box_cuts_out_what_it_covers(tmp_path):
    photo = np.arange(60 * 80, dtype=np.uint16).reshape(60, 80).astype(np.uint8)
    with serving(tmp_path) as studio:
        studio.do("add_photo", upload=studio.upload("face.png", png(photo)))
        key = studio.view("boxed_photos", chosen=None)["key"]
        studio.do("put_box", photo=key, shape=[[10, 20, 30, 40], 0], label="a")
        assert np.array_equal(Image.open(tmp_path / "a/face-x10-y20.png"), photo[20:40, 10:30])
        studio.do("put_box", photo=key, was=[[10, 20, 30, 40], 0], shape=[[10, 20, 30, 40], 90], label="a")
        assert np.array_equal(Image.open(tmp_path / "a/face-x10-y20-a90.png"), np.rot90(photo[20:40, 10:30]))
        assert list(contents(tmp_path)) == ["a/face-x10-y20-a90.png"]
        studio.do("put_box", 400, photo=key, shape=[[500, 500, 520, 520], 0])


def test_an_unreadable_image_is_named_and_the_rest_are_grouped(tmp_path):
    Image.new("L", (9, 9)).save(tmp_path / "good.png")
    (tmp_path / "bad.png").write_text("no image")
    with serving(tmp_path) as studio:
        assert studio.settled()["problems"][0].startswith("bad.png: ")
        assert [member["name"] for row in studio.rows("groups") for member in row["members"]] == ["good.png"]
