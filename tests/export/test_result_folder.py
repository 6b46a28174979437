"""`read --output`: a result file for each input, in runs that can be resumed."""

import json
import ntpath
import os
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest
from command import on_linux, run, started
from drawn import digit_folders, digits, save_pages
from made_results import line_of, result_of
from PIL import Image
from studio_kit import until

import glyphlearn
from glyphlearn.export import file_names
from glyphlearn.export.journal import JOURNAL
from glyphlearn.export.result_folder import REGION_FILES, open_result_folder
from glyphlearn.export.writers import ExportOptions

JSONL = "--format", "jsonl"


def written(folder):
    return {path: path.stat().st_mtime_ns for path in sorted(folder.rglob("[!.]*.*"))}


def test_each_input_gets_a_file_and_a_second_run_does_only_what_is_new(saved, tmp_path):
    scans, out = digit_folders(tmp_path / "scans", 1, only="01"), tmp_path / "scans/out"
    save_pages(scans / "book.tif", digits(1, only="567")[0])
    Image.new("L", (9, 9)).save(scans / "0/0.jpg")
    (scans / "late.png").touch()
    assert "late.png: the file is empty" in run("read", saved, scans, "-o", out, status=1).stderr
    texts = {path.relative_to(out).as_posix(): path.read_text("utf-8") for path in written(out)}
    assert texts == {
        "0/0.jpg.txt": "\ufffd\n",
        "0/0.png.txt": "0\n",
        "1/0.png.txt": "1\n",
        "book.tif.txt": "5\n6\n7\n",
    }

    (out / "book.tif.txt").write_text("corrected by hand")
    (out / "0/0.png.txt").write_text("")
    shutil.copy(scans / "0/0.png", scans / "late.png")
    shutil.copy(scans / "0/0.png", scans / "1/0.png")
    # The blank one is not read again, but still counts.
    said = run("read", saved, scans, scans / "book.tif", "-o", out, "--strict", status=3).stderr
    assert "from an earlier run" in said
    assert [path.read_text("utf-8") for path in written(out)] == [
        "\ufffd\n",
        "0\n",
        "0\n",
        "corrected by hand",
        "0\n",
    ]


def test_a_folder_never_mixes_results_of_different_runs(saved, examples, tmp_path):
    out, other = tmp_path / "out", tmp_path / "other.glyph"
    glyphlearn.teach(*digits(1, only="01")).save(other)
    run("read", saved, tmp_path / "mistyped", "-o", out, status=1)
    run("read", saved, examples / "0", "-o", out)
    before = written(out)
    for words, cause in [
        ((saved, examples / "1"), "another folder of images"),
        ((other, examples / "0"), "another model"),
        ((saved, examples / "0", "--min-confidence", 0.5), "another --min-confidence"),
    ]:
        assert cause in run("read", *words, "-o", out, status=1).stderr
    assert "holds other files" in run("read", saved, examples, "-o", examples, status=1).stderr
    assert written(out) == before


@on_linux
def test_a_killed_run_goes_on_where_it_was(saved, archive, alone, tmp_path):
    shutil.copytree(archive, tmp_path / "scans")
    words, out, gate = (
        ("read", saved, "scans", "-o", "out", *JSONL),
        tmp_path / "out",
        tmp_path / "scans/9/z.png",
    )
    os.mkfifo(gate)  # holds the run up, as nothing is ever written to it
    with started(*words, "--jobs", 2, cwd=tmp_path) as process:
        until(lambda: (out / "1").exists())
        assert "another run" in run(*words, cwd=tmp_path, status=1).stderr
        assert psutil.Process(process.pid).children()
        process.kill()
        process.communicate()  # returns only once the children, which share its pipes, have ended too
    gate.unlink()
    before = written(out)
    run(*words, cwd=tmp_path, status=1)
    after = written(out)
    assert len(after) > len(before)
    assert sum(after[path] != before[path] for path in before) <= 1  # the one in hand at the kill
    whole = [line for line in alone.splitlines(keepends=True) if "broken" not in line]
    assert "".join(path.read_text("utf-8") for path in after) == "".join(whole)
    assert [path.name for path in out.rglob(".*")] == [".glyphlearn-journal"]


def test_the_pages_of_an_unfinished_file_are_not_read_again(model, saved, tmp_path):
    save_pages(book := tmp_path / "book.tif", digits(1)[0])
    pages = []

    def read(stop):
        def watched(result):
            if result.page == stop:
                raise KeyboardInterrupt
            pages.append(result.page)
            return result

        with open_result_folder(tmp_path / "out", [str(book)], saved, {}, "jsonl", ExportOptions()) as out:
            out.write(map(watched, model.read_many(out.pending([str(book)]))))

    with pytest.raises(KeyboardInterrupt):
        read(stop=7)
    read(stop=None)
    assert pages == list(range(1, 11))
    exported = map(json.loads, (tmp_path / "out/book.tif.jsonl").read_text("utf-8").splitlines())
    assert list(map(glyphlearn.Result.from_dict, exported)) == list(model.read_many(book))


@pytest.mark.parametrize("first_release", [False, True])
@pytest.mark.parametrize("edited", ["words.txt", "reference.png"])
def test_the_files_that_regions_name_are_settings_too(saved, tmp_path, edited, first_release):
    region = {"name": "a", "box": [0, 0, 9, 9], "lexicon": "words.txt"}
    (regions := tmp_path / "r.json").write_text(
        json.dumps({"reference": "reference.png", "regions": [region]})
    )
    (tmp_path / "words.txt").write_text("1")
    Image.new("L", (9, 9)).save(tmp_path / "reference.png")
    Image.new("L", (9, 9)).save(image := tmp_path / "scan.png")

    def resume():
        options = {"regions": str(regions)}
        with open_result_folder(
            tmp_path / "out", [str(image)], saved, options, "text", ExportOptions()
        ) as out:
            out.write(glyphlearn.Result("blank", file=rest.path) for rest in out.pending([str(image)]))
        if first_release:
            with closing(sqlite3.connect(tmp_path / "out" / JOURNAL, isolation_level=None)) as database:
                database.execute("DELETE FROM settings WHERE name = ?", [REGION_FILES])
        return out.earlier

    assert [resume(), resume()] == [0, 1]
    (tmp_path / edited).write_text("2")
    os.utime(tmp_path / edited, (later := image.stat().st_mtime + 60, later))
    with pytest.raises(glyphlearn.GlyphlearnError, match="another lexicon or reference"):
        resume()


def test_a_damaged_input_loses_its_result_and_a_missing_one_keeps_it(saved, tmp_path):
    scans, out = digit_folders(tmp_path / "scans", 1, only="012"), tmp_path / "out"
    save_pages(scans / "book.tif", digits(1, only="56")[0])
    words = "read", saved, *sorted(scans.rglob("*.*")), "-o", out
    run(*words)
    for name in "0/0.png", "book.tif", "1/0.png":
        (scans / name).rename(tmp_path / name.replace("/", ""))
    for name in "0/0.png", "book.tif":
        (scans / name).write_text("damaged")
    run(*words, status=1)
    assert list(written(out)) == [out / "1/0.png.txt", out / "2/0.png.txt"]
    for name in "0/0.png", "book.tif", "1/0.png":
        (tmp_path / name.replace("/", "")).replace(scans / name)
    assert "4 files" in (said := run(*words).stderr)
    assert "2 of them from an earlier run" in said


@on_linux
def test_no_file_name_ends_the_run(saved, tmp_path):
    (scans := tmp_path / "scans").mkdir()
    (scans / "b.png.txt").mkdir()  # Its results take the name that the result of b.png needs.
    names = "a" * 249 + "1.png", "a" * 249 + "2.png", "b.png", "b.png.txt/c.png", "字" * 83 + ".png"
    for name, image in zip(names, digits(1)[0], strict=False):
        Image.fromarray(image).save(scans / name)
    for earlier in "", ", 4 of them":
        said = run("read", saved, scans, "-o", tmp_path / "out", status=1).stderr
        assert f"4 files are in {tmp_path / 'out'}{earlier}" in said
        assert "c.png.txt: not a directory" in said
    assert sorted(path.read_text() for path in written(tmp_path / "out")) == ["0\n", "1\n", "2\n", "4\n"]


def test_inputs_on_several_windows_drives_get_a_folder_each(monkeypatch):
    monkeypatch.setattr(file_names, "os", SimpleNamespace(path=ntpath, sep="\\"))
    files = [r"C:\scans\a.png", r"D:\scans\a.png", r"\\host\share\a.png"]
    root = file_names.common_folder(files)
    names = [file_names.relative_name(file, root) for file in files]
    assert names == [r"C\scans\a.png", r"D\scans\a.png", r"host\share\a.png"]


def test_a_result_with_lines_survives_the_journal():
    result = result_of(line_of("a? b", 10), line_of("c", 60))
    result.lines[0].region = "total"
    assert (
        glyphlearn.Result.from_dict(json.loads(json.dumps(result.to_dict() | {"size": result.size})))
        == result
    )
