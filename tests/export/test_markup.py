"""ALTO and PAGE: our own documents, and others' written back."""

import io
import os
from dataclasses import replace

import pytest
from lxml import etree
from made_results import line_of, result_of, written
from marked_pages import BASELINES, TEXTS, mark, page_image, taught_model, write_xml
from schema_rules import checked

import glyphlearn
from glyphlearn import GlyphlearnError, Line, Result
from glyphlearn.cli.reading import ReadCommand
from glyphlearn.datasets.page_xml import read_page_xml
from glyphlearn.export.writers import FORMATS, export

both_formats = pytest.mark.parametrize("form", ["alto", "page"])


@pytest.fixture(scope="module")
def book():
    return taught_model()


@pytest.fixture
def xml(tmp_path):
    (tmp_path / "scans").mkdir()
    page_image().save(tmp_path / "scans/p.png")
    return tmp_path / "scans/p.xml"


def read_into(folder, model, form, *paths, scheduler="threads"):
    command = ReadCommand(model, {}, form, True, None, 2, scheduler)
    return command.to_folder(list(map(str, paths)), folder, "starter")


def texts_in(path):
    return [line.text for page in read_page_xml(path) for line in page.lines]


def without_text(document):
    root = etree.fromstring(document, etree.XMLParser(remove_blank_text=True))
    etree.strip_elements(root, "{*}String", "{*}SP", "{*}Word", "{*}TextEquiv")
    return etree.tostring(root.getroottree(), method="c14n")


@both_formats
def test_our_documents_have_blocks_in_order_baselines_and_polygons(tmp_path, form):
    outline, baseline = ((20, 8), (601, 9), (601, 44), (300, 45), (20, 44)), ((20, 36), (300, 38), (601, 37))
    lines = [
        replace(line_of('<a> & "e\u0301"', 10), block="b", outline=outline, baseline=baseline),
        replace(line_of("no? place", 60), block="b"),
        Line("as typed", "as typed", 1.0, (20, 110, 300, 140), [], "read", block="a"),
    ]
    root = checked(document := written(form, [result_of(*lines, file="/home/private/a b.png")]))
    (path := tmp_path / "a.xml").write_text(document, "utf-8")
    ((_, image, _, size, found, *_),) = read_page_xml(path)
    assert (image, size) == ("a b.png", (601, 403))
    assert [line.text for line in found] == ['<a> & "e\u0301"', "no\ufffd place", "as typed"]
    assert [line.block for line in found] == ["p1_b1", "p1_b1", "p1_b2"]
    assert root.xpath("//@IDNEXT | //@regionRef")[-1] == "p1_b2"
    assert found[0].baseline == ((20, 36), (300, 38), (600, 37))
    assert found[0].outline[1:4] == ((600, 9), (600, 44), (300, 45))
    assert found[1].baseline == ((20, 90), (520, 90))
    checked(written(form, [Result("blank", lines=[], size=(9, 9), file="a.png")]))


def test_page_says_which_lines_run_to_the_left():
    root = checked(written("page", [result_of(line_of("שלום עולם", 10, backward=True), line_of("abc", 60))]))
    assert [line.get("readingDirection") for line in root.iter("{*}TextLine")] == ["right-to-left", None]
    assert root.findtext(".//{*}Word//{*}Unicode") == "שלום"


@both_formats
def test_only_text_words_and_confidences_change(book, xml, form):
    marks = [*map(mark, BASELINES[:2]), ([], mark(BASELINES[2])[1]), mark(205), mark(900)]
    before = write_xml(xml, form, ["stale", "", "stale", "stale", "stale"], marks, scale=2).read_bytes()
    glyphlearn.write(book.read(xml), copy := xml.with_name("copy.xml"), form, guess=True)
    assert without_text(copy.read_bytes()) == without_text(before)
    assert texts_in(copy) == [*TEXTS, "", ""]
    assert b"stale" not in copy.read_bytes()
    root = etree.parse(copy).getroot()
    assert len(ids := root.xpath("//@id | //@ID")) == len(set(ids))
    line = root.find(".//{*}TextLine")
    names = [etree.QName(child).localname for child in line.iterfind("*")]
    if form == "alto":
        assert names == ["Shape", "String", "SP", "String", "SP", "String"]
        first = line.find("{*}String")
        assert (first.get("ID"), first.get("STYLE"), first.get("CC")) == ("l0_w", "bold", None)
        assert (int(first.get("HPOS")), float(first.get("WC"))) == pytest.approx((42, 1), rel=0.2)
    else:
        assert names == ["Coords", "Baseline", "Word", "Word", "Word", "TextEquiv", "TextStyle"]
        assert root.findtext(".//{*}TextRegion/{*}TextEquiv/{*}Unicode").split("\n") == [*TEXTS, "", ""]
    assert written(form, [book.read(copy)], guess=True) == copy.read_text("utf-8")
    with pytest.raises(GlyphlearnError, match="never overwritten"):
        glyphlearn.write(book.read(xml), xml, form)
    assert xml.read_bytes() == before


def test_words_keep_their_ids_and_no_reference_is_left_dangling(book, xml):
    old = [("gone", 380), ("second", 110), ("first", 20)]
    words = "".join(
        f'<a:String ID="{name}" CONTENT="x" HPOS="{x}" VPOS="20" WIDTH="60" HEIGHT="40"/>' for name, x in old
    )
    order = '<a:ReadingOrder><a:OrderedGroup ID="o"><a:ElementRef ID="r" REF="gone"/></a:OrderedGroup>'
    text = (
        write_xml(xml, texts=["x"])
        .read_text("latin-1")
        .replace("<a:Layout>", f"{order}</a:ReadingOrder><a:Layout>")
    )
    xml.write_text(text.replace('<a:String ID="l0_w" STYLE="bold" CONTENT="x" CC="0"/>', words), "latin-1")
    root = etree.fromstring(written("alto", [book.read(xml)]).encode())
    assert [word.get("ID") for word in root.iter("{*}String")] == ["first", "second", None]
    assert root.xpath("//@REF") == ["l0"]


@both_formats
def test_what_contradicts_a_constraint_is_not_written_as_read(book, xml, form):
    result = book.read(write_xml(xml, form), pattern="seven.*")
    glyphlearn.write(result, copy := xml.with_name("copy.xml"), form)
    assert texts_in(copy) == [TEXTS[0], "\ufffd", "\ufffd"]


@pytest.mark.parametrize(("source", "form"), [("alto", "page"), ("page", "alto")])
def test_the_other_format_keeps_ids_and_empty_lines(book, xml, source, form):
    result = book.read(write_xml(xml, source, marks=[mark(50), mark(205)]))
    glyphlearn.write(result, copy := xml.parent.parent / "copy.xml", form)
    checked(copy.read_text("utf-8"))
    (page,) = read_page_xml(copy)
    assert [line[:3] for line in page.lines] == [("l0", "main", TEXTS[0]), ("l1", "main", "")]
    assert page.image == "scans/p.png"


@both_formats
def test_a_result_folder_names_its_images_and_can_be_read_again(book, tmp_path, xml, form):
    page_image().save(
        tiff := xml.with_name("book.tif"), save_all=True, append_images=[page_image(TEXTS[::-1])]
    )
    inputs, out = (xml.with_suffix(".png"), tiff, write_xml(xml, form)), tmp_path / "out"
    read_into(out, book, form, *inputs)
    books = ["book.tif.xml"] if form == "alto" else ["book.tif.0001.xml", "book.tif.0002.xml"]
    assert sorted(path.name for path in out.glob("*.xml")) == [*books, "p.png.xml", "p.xml"]
    for name in *books, "p.png.xml":
        checked((out / name).read_text("utf-8"))
        assert (out / read_page_xml(out / name)[0].image).is_file()
    again = book.read_many([out / name for name in (*books, "p.png.xml")])
    assert [result.guess.split("\n") for result in again] == [TEXTS, TEXTS[::-1], TEXTS]

    (out / books[-1]).unlink()
    os.utime(out / "p.xml", (0, 0))
    read_into(out, book, form, *inputs)
    assert texts_in(out / books[-1])[-3:] == TEXTS[::-1]
    assert (out / "p.xml").stat().st_mtime == 0
    page_image(TEXTS[::-1]).save(inputs[0])
    read_into(out, book, form, *inputs)
    assert texts_in(out / "p.xml") == TEXTS[::-1]


def test_a_result_never_replaces_its_input(book, xml):
    before = write_xml(xml).read_bytes()
    with pytest.raises(GlyphlearnError, match="holds other files"):
        read_into(xml.parent, book, "alto", xml)
    (xml.parent / ".glyphlearn-journal").touch()
    with pytest.raises(GlyphlearnError, match="never overwritten"):
        read_into(xml.parent, book, "alto", xml)
    xml.write_bytes(before[:400])
    assert read_into(xml.parent, book, "alto", xml) == {"error"}
    assert xml.read_bytes() == before[:400]


@pytest.mark.parametrize("form", FORMATS)
def test_marked_lines_can_be_written_in_every_format(book, tmp_path, xml, form):
    glyphlearn.write(book.read(write_xml(xml, marks=[mark(50), mark(205), mark(900)])), tmp_path / "a", form)
    if form == "pdf":
        import pypdfium2

        assert TEXTS[0] in pypdfium2.PdfDocument(tmp_path / "a")[0].get_textpage().get_text_range()
    elif form == "hocr":
        assert TEXTS[0] in "".join(etree.parse(tmp_path / "a").getroot().itertext())
    else:
        assert "wizards" in (tmp_path / "a").read_text("utf-8")


def test_processes_write_what_threads_do(book, tmp_path, xml, monkeypatch):
    monkeypatch.setattr("glyphlearn._compute.processes.FEW_ITEMS", 1)
    paths = [write_xml(xml.with_name(f"{n}.xml"), "page", TEXTS[: n % 3 + 1]) for n in range(12)]
    for scheduler in "threads", "processes":
        read_into(tmp_path / scheduler, book, "page", *paths, scheduler=scheduler)
    for n, path in enumerate(paths):
        assert texts_in(made := tmp_path / "processes" / path.name) == TEXTS[: n % 3 + 1]
        assert made.read_bytes() == (tmp_path / "threads" / path.name).read_bytes()


def test_several_documents_are_not_run_together(book, xml):
    marked, page = book.read(write_xml(xml)), book.read(xml.with_suffix(".png"))
    for form, results in ("page", [page, page]), ("alto", [marked, marked]), ("alto", [marked, page]):
        with pytest.raises(GlyphlearnError, match="--output"):
            export(results, out := io.StringIO(), form)
        assert not out.getvalue()
