"""Teaching a fixed camera from a table, and all that can be done with its model."""

import copy
import json
import shutil

import numpy as np
import pytest
from command import results, run
from panels import REGIONS, panel
from PIL import Image

import glyphlearn
from glyphlearn.cameras import recogniser
from glyphlearn.cameras.frames import list_frames
from glyphlearn.cameras.zeros import restored
from glyphlearn.constraints.constraint import Constraint
from glyphlearn.errors import GlyphlearnError, ImageError, SourceError

NAMES = [region["name"] for region in REGIONS]


def filmed(folder, name, count, seed, left=None):
    """Write frames, and their table as a German spreadsheet saves it. Return each frame's true labels."""
    rng, truths = np.random.default_rng(seed), []
    (folder / name).mkdir()
    for n in range(count):
        truth = [f"{rng.integers(1000):05}", n % 10, left or n % 2, 3 * n % 10, ("open", "shut")[n // 2 % 2]]
        Image.fromarray(panel(rng, *truth)).save(folder / name / f"{n:02}.png")
        truths.append(list(map(str, truth)))
    rows = [f"{name}\\{n:02}.png;{int(total)};{';'.join(rest)};" for n, (total, *rest) in enumerate(truths)]
    (folder / f"{name}.csv").write_text(
        "\r\n".join(["Datei;Total;litre;left;right;valve;", *rows]), "utf-8-sig"
    )
    return truths


def write_regions(folder, regions, name="regions.json"):
    Image.fromarray(panel(np.random.default_rng(9))).save(folder / "reference.png")
    (folder / "states.txt").write_text("open\nshut\n")
    (folder / name).write_text(json.dumps({"reference": "reference.png", "regions": regions}))
    return folder / name


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    """A folder with only a model and new frames; the frames' labels; and what teaching printed."""
    folder, taught = tmp_path_factory.mktemp("camera"), tmp_path_factory.mktemp("taught")
    filmed(taught, "old", 20, 0)
    regions = write_regions(taught, REGIONS)
    done = run(
        "teach", taught / "old.csv", "--regions", regions, "--pretrained", "off", "-o", folder / "m.glyph"
    )
    shutil.rmtree(taught)
    return folder, filmed(folder, "new", 5, 1, left=7), done


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A model of only the dial and the lever, which is quick to reteach."""
    folder = tmp_path_factory.mktemp("small")
    filmed(folder, "old", 10, 2)
    return folder, glyphlearn.teach(
        folder / "old.csv", regions=write_regions(folder, REGIONS[1::3]), pretrained="off"
    )


def test_teaching_tells_what_each_region_holds(camera):
    *_, done = camera
    for said in "total holds a line", "litre holds a dial", "left, right hold glyphs", "valve holds a glyph":
        assert said in done.stdout
    assert "as the images show (20 labels in all)" in done.stderr


def test_the_model_alone_reads_frames(camera, tmp_path):
    """The left digit was never taught as 7, but the right one was."""
    folder, truths, _ = camera
    found = results(folder / "m.glyph", folder / "new", "--jobs", 2, "--overlay", tmp_path)
    assert [[line["region"] for line in result["lines"]] for result in found] == [NAMES] * 5
    assert [result["guess"].split("\n") for result in found] == truths
    assert [result["status"] for result in found].count("read") >= 4
    assert len(found[0]["lines"][0]["outline"]) == 4
    assert len(list(tmp_path.rglob("*.overlay.*"))) == 5


def test_testing_counts_whole_frames_and_each_region(camera, tmp_path):
    folder, truths, _ = camera
    Image.new("L", (400, 300), 90).save(folder / "dark.png")
    rows = [
        "file,litre,total,valve",
        f"new/00.png,0.0,{int(truths[0][0])},",
        "new/01.png,5,,_unknown",
        "dark.png,1,,",
    ]
    (folder / "t.csv").write_text("\n".join(rows))
    done = run("test", folder / "m.glyph", folder / "t.csv", "--report", tmp_path / "r.html", status=1)
    assert "Wholly right: 1 of 3" in done.stdout
    assert "Region litre: 1 of 2 right" in done.stdout
    assert "Region valve, where it should be refused: 1 read" in done.stdout
    assert "dark.png: alignment with the reference picture failed" in done.stderr
    assert "new/01.png" in (tmp_path / "r.html").read_text()


def test_taught_frames_are_noticed(small):
    folder, model = small
    evaluation = model.test(folder / "old.csv")
    assert (evaluation.seen, evaluation.right, evaluation.regions["valve"].error) == (20, 10, 0)


def test_the_regions_outlast_a_change_of_version(small, tmp_path, monkeypatch):
    folder, model = small
    model.save(tmp_path / "m.glyph")
    monkeypatch.setattr(recogniser, "VERSION", -1)
    retaught = glyphlearn.load(tmp_path / "m.glyph")
    assert retaught.read(folder / "old/03.png") == model.read(folder / "old/03.png")
    assert retaught._options.form.lexicons == {"valve": "open\nshut\n"}


def test_updating_and_forgetting(small, tmp_path):
    folder, model = small[0], copy.copy(small[1])
    model.save(tmp_path / "m.glyph")
    model.update([folder / "old/00.png"], [{"valve": "shut"}], forget=["old/01.png", "litre/old/02.png"])
    model.save(tmp_path / "m.glyph")
    examples = glyphlearn.load(tmp_path / "m.glyph").examples
    gone = {"litre/old/01.png", "valve/old/01.png", "litre/old/02.png", "valve/old/00.png"}
    assert (set(small[1].examples) - set(examples), examples["valve/00.png"]) == (gone, "shut")
    moved = write_regions(tmp_path, [REGIONS[1] | {"box": [31, 150, 131, 250]}, REGIONS[4]])
    with pytest.raises(SourceError, match=r"litre is moved.*--forget litre/"):
        model.update(regions=moved)
    with pytest.raises(SourceError, match="nothing to teach for the region litre"):
        model.update(forget="litre/")
    model.update(forget="litre", regions=write_regions(tmp_path, REGIONS[4:]))
    assert [line.region for line in model.read(folder / "old/03.png").lines] == ["valve"]


def test_other_regions_may_be_read_only_if_they_were_taught(small, tmp_path):
    folder, model = small
    assert model.read(folder / "old/03.png", regions=write_regions(tmp_path, REGIONS[1:2])).text == "3"
    with pytest.raises(SourceError, match="not taught a region total"):
        model.read(folder / "old/03.png", regions=write_regions(tmp_path, REGIONS))
    with pytest.raises(GlyphlearnError, match="takes no layout"):
        model.read(folder / "old/03.png", layout="line")


def test_what_cannot_be_taught_is_named(small, tmp_path):
    folder, _ = small
    with pytest.raises(SourceError, match="no needle in the region right"):
        glyphlearn.teach(
            folder / "old.csv", regions=write_regions(tmp_path, [REGIONS[3] | {"holds": "dial"}])
        )
    with pytest.raises(ImageError, match="#0: alignment"):
        glyphlearn.teach(
            [np.zeros((300, 400), np.uint8)], ["3"], regions=write_regions(tmp_path, REGIONS[1:2])
        )


def listed(folder, text, regions=("a", "b b")):
    (folder / "t.csv").write_text(text, "utf-8-sig")
    return [(frame.name, frame.labels) for frame in list_frames(folder / "t.csv", None, list(regions))]


@pytest.mark.parametrize(
    "text",
    [
        "file,a,b b\n1.png,007,x\n2.png,,y\n3.png,,\n",
        "Meter 4\r\n\r\nB_B;A;Bild;\r\nx;'007;1.png;\r\ny;;2.png;\r\n;;;\r\n",
        'sep=|\n|photo|a|b b|note\n0|1.png|"=""007"""|x|wet\n1|2.png|\ufffd|y|\n',
        "file\tregion\ttext\tguess\n1.png\ta\t007\t1\n1.png\tb b\tx\tx\n2.png\ta\t\t5\n2.png\tb b\ty\ty\n",
    ],
)
def test_tables_as_they_are_saved(tmp_path, text):
    assert listed(tmp_path, text) == [("1.png", {"a": "007", "b b": "x"}), ("2.png", {"b b": "y"})]


def test_one_region_takes_any_table_of_labels(tmp_path):
    assert listed(tmp_path, "file,label\n1.png,7\n", ["total"]) == [("1.png", {"total": "7"})]


def test_odd_columns_and_empty_cells_are_named(tmp_path, caplog):
    listed(tmp_path, "file,litre,totl\n1.png,1,2\n2.png,,3\n", ["litre", "total"])
    for said in "'totl' names no region", "meant for 'total'?", "no column for 'total'", "1 of 2 cells":
        assert said in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.png,1,2\n", "no column is named after a region: it has no header"),
        ("file,x,y\n1.png,1,2\n", "its header has 'file', 'x', 'y'; expected 'file', 'a', 'b b'"),
        ("file,a,A\n1.png,1,2\n", "line 1: two columns are headed 'a'"),
        ("file,a,b b\n1.png,1,5,2\n", "line 2: a column has no heading"),
        ("file,a,b b\n1.png,1,2\n,3,4\n", "line 3: no file"),
        ("file;a;b b\n1.png;1,23457E+11;2\n", "line 2: a spreadsheet made"),
    ],
)
def test_mistakes_in_tables_are_named(tmp_path, text, message):
    with pytest.raises(SourceError, match=rf"t\.csv.*{message}"):
        listed(tmp_path, text)


@pytest.mark.parametrize(
    ("labels", "pattern", "taught", "shown", "wanted"),
    [
        (["530,5", "7"], r"\d{5}\.\d\d", [], None, ["00530.50", "00007.00"]),
        (["530"], r"\d+", [], ["00530"], ["530"]),
        (["531.2"], None, ["00530.55", "01000.10"], None, ["00531.20"]),
        (["95"], None, ["120", "130"], None, ["95"]),
        (["12.5", "13", "14.25"], None, [], ["12.50", "13.00", "14.25"], ["12.50", "13.00", "14.25"]),
        (["5", "6", "17"], None, [], ["05", "6", "17"], ["5", "6", "17"]),
    ],
)
def test_dropped_zeros_are_restored(labels, pattern, taught, shown, wanted):
    assert restored("a", labels, Constraint(pattern=pattern), taught, shown and shown.__getitem__) == wanted
