"""The studio's server, on folders of lines and pages."""

import io
import threading
import zipfile

import numpy as np
import pypdfium2
import pytest
from studio_kit import serving, until
from studio_samples import LEADING, PROSE, contents, pdf, printed, texts

import glyphlearn
from glyphlearn.datasets.page_xml import read_page_xml
from glyphlearn.datasets.sources import list_source
from glyphlearn.studio.page import Cutter


def lines_of(studio, number=0):
    return studio.view("page", key=studio.view("page_list")[number]["key"])["lines"]


def guess(line):
    return "".join(text for text, _ in line["runs"])


def box(line):
    return [*np.min(line["outline"], axis=0).tolist(), *np.max(line["outline"], axis=0).tolist()]


def exported(studio, form, **query):
    return studio.get("/api/export", params={"form": form} | query).raise_for_status().content


def marked(tmp_path, content):
    (path := tmp_path / ".exported.xml").write_bytes(content)
    return read_page_xml(path)[0].lines


def test_the_model_is_taught_what_teach_would_take(tmp_path):
    printed(PROSE).save(tmp_path / "page.png")
    for name in "x.bin.png", "x.nrm.png":
        printed(PROSE[:1], (500, 60)).save(tmp_path / name)
    with serving(tmp_path) as studio:
        studio.settled()
        assert [guess(line) for line in lines_of(studio)][:2] == PROSE[:2], "by the starter"
        (tmp_path / "x.gt.txt").write_text(PROSE[0])
        studio.do("transcribe", line=lines_of(studio)[1]["key"], text=PROSE[1])
        state = studio.settled()
        assert (state["model"], state["taught"], state["waiting"]) == (True, 2, 5)
    taught = glyphlearn.load(tmp_path / "model.glyph").examples
    assert taught == {entry.name: entry.label for entry in list_source(tmp_path)}
    assert taught["x.nrm.png"] == PROSE[0]


@pytest.mark.usefixtures("untaught")
def test_a_line_image_gets_its_text_beside_it(tmp_path):
    for name in "a.png", "b.jpg", "b.png":
        printed(PROSE[:1], (500, 60)).save(tmp_path / name)
    with serving(tmp_path) as studio:
        studio.settled()
        a, b, other = (row["key"] for row in studio.rows("order"))
        studio.do("transcribe", line=a, text=" first\n try ")
        assert "changed elsewhere" in studio.do("transcribe", 400, line=a, text="from another tab")["detail"]
        studio.do("transcribe", line=a, text="second", was="first try")
        studio.do("transcribe", line=b, text="")
        assert contents(tmp_path)["a.gt.txt"] == b"second\n"
        assert [[row["key"] for row in studio.rows(order)] for order in ("order", "aside")] == [[other], [b]]
        studio.do("restore", line=b)
        assert texts(tmp_path) == ["second"]


@pytest.mark.usefixtures("untaught")
def test_pages_are_listed_at_once_and_fill_as_they_are_found(tmp_path, monkeypatch):
    (tmp_path / "book.pdf").write_bytes(pdf([printed(PROSE), printed([]), printed(PROSE[:5])]))
    printed([], (600, 800)).save(tmp_path / "empty.png")
    go_on, open_page = threading.Event(), Cutter.open

    def held(cutter, page, *more):
        assert page.number == 1 or go_on.wait(180)
        return open_page(cutter, page, *more)

    monkeypatch.setattr(Cutter, "open", held)
    with serving(tmp_path) as studio:
        try:
            until(lambda: [page["lines"] for page in studio.view("page_list")] == [6, None, None, None])
        finally:
            go_on.set()
        studio.settled()
        assert [page["lines"] for page in studio.view("page_list")] == [6, 0, 5, 0]
        hits = studio.view("search", query="NÖRTH \u017fhore")
        assert [hit["title"] for hit in hits] == ["book.pdf, page 1", "book.pdf, page 3"]


@pytest.mark.usefixtures("untaught")
def test_lines_are_split_joined_moved_added_and_removed(tmp_path):
    printed(PROSE).save(tmp_path / "page.png")
    with serving(tmp_path) as studio:
        studio.settled()
        first, second, *_ = found = lines_of(studio)
        studio.do("transcribe", line=first["key"], text=PROSE[0])
        studio.do("split_line", line=first["key"], before="the red hen", after=" sat on ten nests")
        studio.settled()
        left, right, *_ = lines_of(studio)
        assert [left["text"], right["text"]] == ["the red hen", "sat on ten nests"]
        cuts = [glyphlearn.load("starter").read(entry.image).guess for entry in list_source(tmp_path)]
        assert sorted(cuts) == sorted([left["text"], right["text"]])
        studio.do("join_lines", line=left["key"])
        assert texts(tmp_path) == [PROSE[0]]
        studio.do("remove_line", line=second["key"])
        studio.do("add_line", page=first["page"], box=[20, LEADING + 10, 500, LEADING + 52])
        studio.do("move_line", line=lines_of(studio)[0]["key"], box=[20, 8, 500, 54])
        studio.do("reorder_line", line=found[-1]["key"], step=-1)
    with serving(tmp_path) as studio:
        studio.settled()
        lines = lines_of(studio)
        assert [line["text"] or guess(line) for line in lines] == [*PROSE[:4], PROSE[5], PROSE[4]]
        assert box(lines[0]) == [20, 8, 500, 54]
        for _ in range(7):
            studio.do("undo")
        assert [line["key"] for line in lines_of(studio)] == [line["key"] for line in found]
    assert list(contents(tmp_path)) == ["page.png"]


@pytest.mark.usefixtures("untaught")
def test_every_export_has_the_corrections_in_place_of_the_guesses(tmp_path):
    (tmp_path / "book.pdf").write_bytes(pdf([printed(PROSE[:5]), printed(PROSE[1:])]))
    wanted = ["the <red> & hen \u017fat", *PROSE[2:5]]
    with serving(tmp_path) as studio:
        studio.settled()
        first, second, *_ = lines_of(studio)
        studio.do("transcribe", line=first["key"], text=wanted[0])
        studio.do("transcribe", line=second["key"], text="")
        assert [page.splitlines() for page in exported(studio, "text").decode().split("\f")] == [
            wanted,
            PROSE[1:],
        ]
        for form in "alto", "page":
            assert str(tmp_path).encode() not in (one := exported(studio, form, page=first["page"]))
            assert [line.text for line in marked(tmp_path, one)] == wanted
            with zipfile.ZipFile(io.BytesIO(exported(studio, form))) as archive:
                assert archive.namelist() == ["book-p1.xml", "book-p2.xml"]
                assert [line.text for line in marked(tmp_path, archive.read("book-p2.xml"))] == PROSE[1:]
        document = pypdfium2.PdfDocument(exported(studio, "pdf"))
    assert len(document) == 2
    assert "the <red> & hen sat" in document[0].get_textpage().get_text_bounded()
    document.close()


@pytest.mark.usefixtures("untaught")
def test_the_lines_of_an_xml_file_are_used_and_a_correction_is_taught_in_their_place(tmp_path):
    printed(PROSE).save(tmp_path / "page.png")
    lines = "".join(
        f'<TextLine ID="l{row}" HPOS="20" VPOS="{10 + LEADING * row}" WIDTH="480" HEIGHT="44">'
        f'<String CONTENT="{text}"/></TextLine>'
        for row, text in [(2, "mistyped"), (0, PROSE[0]), (1, "")]
    )
    xml = f'<alto><Page WIDTH="520" HEIGHT="520"><TextBlock ID="b">{lines}</TextBlock></Page></alto>'
    (tmp_path / "page.xml").write_text(xml)
    with serving(tmp_path) as studio:
        assert (studio.settled()["taught"], studio.state()["waiting"]) == (2, 1)
        assert [line["text"] for line in lines_of(studio)] == ["mistyped", PROSE[0], None]
        studio.do("transcribe", line=lines_of(studio)[0]["key"], text=PROSE[2], was="mistyped")
        assert studio.state()["taught"] == 2
        written = marked(tmp_path, exported(studio, "alto", page=lines_of(studio)[0]["page"]))
    assert [(line.id, line.text) for line in written] == [(f"l{row}", PROSE[row]) for row in (2, 0, 1)]
    assert sorted(entry.label for entry in list_source(tmp_path)) == sorted([PROSE[0], PROSE[2]])
    assert (tmp_path / "page.xml").read_text() == xml


@pytest.mark.usefixtures("untaught")
def test_a_page_with_a_whole_text_is_listed_and_corrected_as_a_whole(tmp_path):
    printed(PROSE).save(tmp_path / "page.png")
    (tmp_path / "page.gt.txt").write_text(was := "\n".join(PROSE))
    typed = ["THE red hen sat on ten nests", *PROSE[1:]]
    with serving(tmp_path) as studio:
        assert (studio.settled()["taught"], studio.state()["waiting"]) == (6, 0)
        (page,) = studio.view("page_list")
        studio.do("transcribe_page", page=page["key"], text="\n".join(typed), was=was)
        assert [line.text for line in marked(tmp_path, exported(studio, "page", page=page["key"]))] == typed
    assert texts(tmp_path) == ["\n".join(typed)]


@pytest.mark.usefixtures("untaught")
def test_a_page_that_cannot_be_read_is_named_until_it_is_replaced(tmp_path):
    printed(PROSE).save(tmp_path / "good.png")
    (tmp_path / "torn.png").write_text("no image")
    with serving(tmp_path) as studio:
        assert [problem[:19] for problem in studio.settled()["problems"]] == ["torn.png: not a PNG"]
        assert exported(studio, "text").decode().splitlines() == PROSE
        printed(PROSE).save(tmp_path / "torn.png")
        studio.post("/api/refresh")
        assert (studio.settled()["problems"], studio.state()["waiting"]) == ([], 12)


@pytest.mark.usefixtures("untaught")
def test_the_lines_of_a_turned_page_are_read_upright_and_can_be_split(tmp_path):
    printed(PROSE).rotate(180).save(tmp_path / "page.png")
    with serving(tmp_path) as studio:
        studio.settled()
        assert [guess(line) for line in lines_of(studio)] == PROSE
        studio.do(
            "split_line", line=lines_of(studio)[0]["key"], before="the red hen", after="sat on ten nests"
        )
        studio.settled()
        assert [guess(line) for line in lines_of(studio)][:2] == ["the red hen", "sat on ten nests"]
