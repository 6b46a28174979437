import csv
import gzip
import os
import struct
import sys
import unicodedata
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from glyphlearn.datasets.listing import Listing
from glyphlearn.datasets.sources import list_source
from glyphlearn.errors import SourceError
from glyphlearn.results import UNKNOWN

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("sources")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / next(iter(files))


def listed(source):
    return [(entry.name, entry.label) for entry in list_source(source)]


def idx(array):
    return struct.pack(f">3sB{array.ndim}I", b"\0\0\x08", array.ndim, *array.shape) + array.tobytes()


def test_class_folders(tmp_path):
    images = ["007/b.PNG", "007/deep/a.jpg", "_unknown/a.png", "e\u0301/a.png"]
    strays = ["007/._b.PNG", "007/Thumbs.db", ".DS_Store", "notes.txt", "__MACOSX/007/b.png"]
    write(tmp_path, dict.fromkeys(images + strays, ""))
    assert listed(tmp_path) == [
        ("007/b.PNG", "007"),
        ("007/deep/a.jpg", "007"),
        ("_unknown/a.png", UNKNOWN),
        ("é/a.png", "é"),
    ]
    assert [Path(entry.image) for entry in list_source(tmp_path)] == [tmp_path / name for name in images]


@pytest.mark.parametrize("name", [".label", ".label.txt"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_label_file_overrides_the_folder_name(tmp_path, name, encoding):
    write(tmp_path, {"slash/a.png": "", f"slash/{name}": "/e\u0301\r\n".encode(encoding)})
    assert listed(tmp_path) == [("slash/a.png", "/é")]


def test_an_empty_class_folder_is_left_out_with_a_warning(tmp_path, caplog):
    write(tmp_path, {"1/a.png": "", "2/notes.txt": "", "_unknown/.keep": ""})
    assert listed(tmp_path) == [("1/a.png", "1")]
    assert caplog.messages == [f"{tmp_path / '2'}: no images, so this label is left out"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid such names")
def test_undecodable_names_become_distinct_text(tmp_path):
    write(tmp_path, {os.fsdecode(name): "" for name in (b"a/\xe8.png", b"a/\xe9.png")})
    assert listed(tmp_path) == [("a/%E8.png", "a"), ("a/%E9.png", "a")]


@pytest.mark.parametrize(
    ("files", "source", "message"),
    [
        ({"a/notes.txt": ""}, "", "no images found; expected a folder"),
        ({"a/a.png": ""}, "b", "no such file or folder; expected"),
        ({"a/a.png": "", "loose.png": ""}, "", "loose.png has no label"),
        ({"a/a.png": "", "a/.label": " \n"}, "", r"\.label: expected a label"),
        ({"a/a.png": "", "a/.label": "a\nb"}, "", r"\.label: expected a label"),
        ({"a.png": ""}, "a.png", "single image"),
        ({"a.xlsx": b"PK\x03\x04"}, "a.xlsx", "CSV UTF-8"),
        ({"a.otf": "OTTO"}, "a.otf", "--font"),
    ],
)
def test_unusable_sources_say_what_was_expected(tmp_path, files, source, message):
    write(tmp_path, files)
    with pytest.raises(SourceError, match=message):
        list_source(tmp_path / source)


@pytest.mark.parametrize(
    "table",
    [
        "x/a.png,007\nb.png,NA",
        "\ufefffile;label\r\nx\\a.png;007\r\n;\r\n\r\nb.png;NA\r\n",
        "sep=;\n007;./x/a.png\nNA;b.png\n",
        "Datei\tZeichen\r\nx/a.png\t007\r\nb.png\tNA\r\n".encode("utf-16"),
        'Labels,,\nExported,today,\n,File name,Class,note\n0,x/a.png,007,"two\nlines"\n1,b.png,NA,\n2,,,\n',
        'file, label\r x/a.png , "007"\rfile, label\rb.png, NA',
        "mask,image,text,label\nm.png,x/a.png,t,007\nn.png,b.png,u,NA\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, table):
    path = write(tmp_path, {"t.csv": table})
    assert listed(path) == [("x/a.png", "007"), ("b.png", "NA")]
    assert Path(list_source(path)[0].image) == tmp_path / "x/a.png"


@pytest.mark.parametrize("delimiter", ",;\t")
def test_bare_quotation_marks_are_labels(tmp_path, delimiter):
    path = write(tmp_path, {"t.txt": f'a.png{delimiter}"\nb.png{delimiter}"\n'})
    assert listed(path) == [("a.png", '"'), ("b.png", '"')]


def test_a_mistyped_first_row_is_not_taken_for_a_header(tmp_path):
    assert listed(write(tmp_path, {"t.csv": "a.pgn,1\nb.png,2"})) == [("a.pgn", "1"), ("b.png", "2")]


@pytest.mark.parametrize("row", [("scan", "x"), ("photo", "x"), ("lost", "7"), ("lost", "y")])
def test_a_first_row_with_no_ending_is_kept(tmp_path, row):
    path = write(tmp_path, {"t.csv": f"{','.join(row)}\nb.png,y", "scan": "", "photo.jpg": ""})
    assert listed(path) == [row, ("b.png", "y")]


@pytest.mark.parametrize("header", ["0,1", "Datei,Zeichen"])
def test_a_header_that_is_not_recognised_is_dropped_with_a_warning(tmp_path, caplog, header):
    assert listed(write(tmp_path, {"t.csv": f"{header}\nb.png,1"})) == [("b.png", "1")]
    assert "line 1 names no image" in caplog.text


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("/home/me/7/a.png", "7/a.png"),
        ("C:\\Users\\me\\7\\a.png", "7/a.png"),
        ("\\\\server\\share\\7\\a.png", "7/a.png"),
        ("../private/7/a.png", "7/a.png"),
        ("x/../../a.png", "a.png"),
    ],
)
def test_names_hide_the_folders_above(tmp_path, file, name):
    assert listed(write(tmp_path, {"t.csv": f"{file},7"})) == [(name, "7")]


def test_a_table_finds_files_with_decomposed_accents(tmp_path):
    (entry,) = list_source(write(tmp_path, {"t.csv": "é.png,e", "e\u0301.png": ""}))
    assert Path(entry.image).exists()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("a.png,1\n\nb.png,\n", "line 3: no label for b.png"),
        ("a.png,\nb.png,1\n", "line 1: no label for a.png"),
        ("a.png,1\n,2\n", "line 2: no file"),
        ("a.png\nb.png\n", "line 1: no label column"),
        ("a.png,1,x\nb.png,2,y\n", "line 1: the label could be in column 2 or 3"),
        ("a.png,b.png\n", "line 1: the file could be in column 1 or 2"),
        ("file,label\na.png,1,5\n", "line 2: a column has no heading"),
        ('a.png,1\nb.png,"x\nc.png,2\n', "line 2: cannot split"),
        ('a.png,"x\nb.png,y"\nc.png,1', "line 1: .* several lines"),
        ("a.png,1\nb.png,é\n".encode("cp1252"), "line 2: not UTF-8 text; save it as"),
        ("a.png,12\nb.png,1.23457E+11\n", "line 2: a spreadsheet made 1.23457E"),
        ("a.png;#N/A\n", "line 1: a spreadsheet made #N/A"),
        ("file,label\n", "no row names an image"),
        ("", "no row names an image"),
    ],
)
def test_bad_tables_name_the_line(tmp_path, table, message):
    with pytest.raises(SourceError, match=rf"t\.csv.*{message}"):
        list_source(write(tmp_path, {"t.csv": table}))


def test_values_come_as_they_were_typed_into_a_spreadsheet(tmp_path):
    table = 'file;text\r\na.png;"LOT 41\r\n12.2027"\r\nb.png;"=""007"""\r\nc.png;="1.5E+11"\r\n'
    path = write(tmp_path, {"t.csv": table.encode("utf-8-sig")})
    assert listed(path) == [("a.png", "LOT 41\n12.2027"), ("b.png", "007"), ("c.png", "1.5E+11")]
    assert Listing.of(path).layout == "line"


@seeded
@given(
    labels=st.lists(
        st.text("\"',;|\t\\ =07Née\u0301字\u2028", min_size=1, max_size=4).filter(str.strip), min_size=1
    ),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    header=st.sampled_from([[], [("file", "label")]]),
    order=st.sampled_from([1, -1]),
)
def test_any_written_table_reads_back(scratch, labels, delimiter, encoding, quoting, header, order):
    rows = [(f"{i}.png", label) for i, label in enumerate(labels)]
    with (scratch / "t.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(r[::order] for r in header + rows)
    assert listed(scratch / "t.csv") == [(n, unicodedata.normalize("NFC", s.strip())) for n, s in rows]


@seeded
@given(st.lists(st.sampled_from([*'",;\t\n\r\0\\/ é7', "a.png", "label", "file", "sep=", ".."])).map("".join))
def test_any_text_gives_entries_or_a_source_error(scratch, text):
    with suppress(SourceError):
        for name, label in listed(write(scratch, {"t.csv": text})):
            assert label
            assert not name.startswith("/")
            assert ".." not in name.split("/")


@seeded
@given(
    arrays(np.uint8, array_shapes(min_dims=3, max_dims=3)), st.sampled_from("-."), st.booleans(), st.data()
)
def test_idx_reads_back_whole_and_is_refused_when_cut(tmp_path_factory, images, joint, zipped, data):
    labels = data.draw(arrays(np.uint8, len(images)))
    name = f"a-images{joint}idx3-ubyte"
    ending, content = (".gz", gzip.compress(idx(images), mtime=0)) if zipped else ("", idx(images))
    path = write(tmp_path_factory.mktemp("idx"), {name + ending: content, "a-labels-idx1-ubyte": idx(labels)})
    assert listed(path) == [(f"{name}#{i}", str(label)) for i, label in enumerate(labels)]
    entries = list_source(path)
    assert np.array_equal([entry.image for entry in entries], images)
    assert entries[0].image.base is entries[-1].image.base is not None

    path.write_bytes(content[: data.draw(st.integers(0, len(content) - 1))])
    with pytest.raises(SourceError, match=name):
        list_source(path)


IMAGES, LABELS = idx(np.zeros((3, 2, 2), np.uint8)), idx(np.zeros(3, np.uint8))


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (IMAGES, None, "labels beside it, in a-labels-idx1-ubyte"),
        (IMAGES, idx(np.zeros(2, np.uint8)), "3 images, but .* has 2 labels"),
        (IMAGES, LABELS[:-1], "a-labels.* cut short"),
        (IMAGES + b"\0", LABELS, "more images than"),
        (LABELS, LABELS, "expected an IDX images file"),
        (IMAGES[:4] + b"\xff" * 12, LABELS, "limit"),
        (IMAGES[:4] + bytes(12), LABELS, "declares 0 x 0 x 0"),
    ],
)
def test_bad_idx_files(tmp_path, images, labels, message):
    path = write(tmp_path, {"a-images-idx3-ubyte": images})
    if labels:
        write(tmp_path, {"a-labels.idx1-ubyte.gz": gzip.compress(labels)})
    with pytest.raises(SourceError, match=message):
        list_source(path)


@seeded
@given(st.integers(0, len(IMAGES) - 1), st.binary(min_size=1, max_size=4))
def test_a_damaged_idx_file_gives_its_three_images_or_a_source_error(tmp_path_factory, place, damage):
    files = {"a-images-idx3-ubyte": IMAGES[:place] + damage + IMAGES[place + len(damage) :]}
    with suppress(SourceError):
        assert (
            len(list_source(write(tmp_path_factory.mktemp("idx"), files | {"a-labels-idx1-ubyte": LABELS})))
            == 3
        )


def test_images_that_wait_for_a_label_in_the_studio_are_left_out(tmp_path, caplog):
    for name in "7/a.png", "waiting.png", ".studio/history":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [entry.name for entry in list_source(tmp_path)] == ["7/a.png"]
    assert "not labelled in the studio yet" in caplog.text
