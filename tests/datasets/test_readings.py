"""Tables that need a layout, and our own results as sources."""

import io
from dataclasses import replace

import pytest
from made_results import line_of, result_of
from PIL import Image

import glyphlearn
from glyphlearn import Result, SourceError
from glyphlearn.datasets.listing import Listing
from glyphlearn.datasets.readings import looks_like_photos, looks_like_readings
from glyphlearn.export.writers import export

PHOTO, STRIP, FACE = (640, 480), (300, 60), (92, 112)


def table(folder, labels, size):
    Image.new("L", size).save(folder / "a.png")
    (folder / "t.csv").write_text("".join(f"a.png,{label}\n" for label in labels), "utf-8")
    return folder / "t.csv"


def exported(path, results, form):
    export(results, out := io.StringIO(), form)
    path.write_text(out.getvalue(), "utf-8")
    return path


@pytest.mark.parametrize(
    ("labels", "size"),
    [
        (["46.45", "301.00", "46.45", "9.10"], STRIP),
        (["12:30", "09:15", "23:59"], (120, 70)),
        (["paid in full", "due", "on hold"], STRIP),
    ],
)
def test_readings_with_no_layout_are_an_error_that_names_the_option(tmp_path, labels, size):
    path = table(tmp_path, labels, size)
    with pytest.raises(SourceError, match=r"t\.csv: .*--layout line"):
        glyphlearn.teach(path)
    with pytest.raises(SourceError, match="--layout line"):
        glyphlearn.teach([tmp_path / "a.png"] * len(labels), labels)
    assert not Listing.of(path, layout="glyph").assumed


@pytest.mark.parametrize(
    ("labels", "size"),
    [
        ([f"s{n:02}" for n in range(40)], PHOTO),
        ([f"{n:03}" for n in range(300)], PHOTO),
        (["Ada Byron", "Alan Turing", "Grace Hopper"], PHOTO),
        ([f"{n / 10}" for n in range(100)], PHOTO),
        (["0.05", "0.10", "1.00"] * 5, PHOTO),
        (["70412", "99205", "44170"], FACE),
        (list("-_~=一"), STRIP),
    ],
)
def test_many_classes_are_not_taken_for_readings(tmp_path, labels, size):
    assert not looks_like_readings(Listing.of(table(tmp_path, labels, size)))


@pytest.mark.parametrize(
    ("labels", "size"),
    [
        (["46.45", "301.00", "46.45", "9.10"], PHOTO),
        (["018025", "018026", "018025"], PHOTO),
        (["AB 7041", "XK 9920", "C 4417"], (480, 640)),
    ],
)
def test_a_table_of_values_on_large_images_is_one_of_photos(tmp_path, labels, size):
    listing = Listing.of(table(tmp_path, labels, size))
    assert looks_like_readings(listing)
    assert looks_like_photos(listing)


def test_our_own_table_gives_the_labels_that_were_read(tmp_path, caplog):
    texts = {"=a.png": "-", "b.png": "'", "c.png": None, "d.png": "1\ufffd", "e.png": "+1a"}
    results = [Result("read", text, "x", file=file, nearest="x/n.png") for file, text in texts.items()]
    listing = Listing.of(exported(tmp_path / "t.tsv", results, "tsv"))
    assert dict(zip(listing.names, listing.labels, strict=True)) == {
        "=a.png": "-",
        "b.png": "'",
        "e.png": "+1a",
    }
    assert "left out 1 of 5 results" in caplog.text
    assert "d.png: left out" in caplog.text


def test_the_result_of_a_page_or_a_region_labels_no_whole_file(tmp_path):
    parts = {
        "page": Result("read", "7", file="a.tif", page=2),
        "region": result_of(replace(line_of("7", 0), region="left"), file="a.png"),
    }
    for part, result in parts.items():
        with pytest.raises(SourceError, match=f"line 2: the result is of one {part}"):
            Listing.of(exported(tmp_path / "t.tsv", [result], "tsv"))


def test_refusals_in_our_own_documents_are_not_taught(tmp_path, caplog):
    exported(tmp_path / "a.xml", [result_of(line_of("b?d", 10), line_of("good", 60), file="a.png")], "alto")
    (tmp_path / "b.gt.txt").write_text("al\ufffdo bad", "utf-8")
    for name in "a.png", "b.png":
        (tmp_path / name).touch()
    listing = Listing.of(tmp_path)
    assert (listing.labels, list(listing.outlines)) == (["good"], [0])
    assert "and 1 more: left out" in caplog.text


def test_a_source_with_only_refusals_is_not_tested_as_if_all_were_well(starter, tmp_path):
    with pytest.raises(SourceError, match="nothing to test"):
        starter.test(table(tmp_path, ["1\ufffd3"], STRIP))
