"""Reading and testing the lines that ALTO and PAGE files mark."""

import cv2
import numpy as np
import pytest
from drawn import typeset
from hypothesis import given, settings
from hypothesis import strategies as st
from marked_pages import BASELINES, SIZE, TEXTS, mark, page_image, taught_model, write_xml
from PIL import Image

from glyphlearn import ImageError, Result
from glyphlearn.cli import tested
from glyphlearn.datasets.listing import Listing
from glyphlearn.datasets.page_xml import read_page_xml
from glyphlearn.datasets.transcriptions import studio_layout
from glyphlearn.lines.examples import open_transcribed
from glyphlearn.progress import silent
from glyphlearn.segmentation.marks import MarkedLine, MarkedPage
from glyphlearn.segmentation.segment import segment


@pytest.fixture(scope="module")
def book():
    return taught_model()


@pytest.fixture
def xml(tmp_path):
    page_image().save(tmp_path / "p.png")
    return tmp_path / "p.xml"


def guesses(result):
    return [line.guess for line in result.lines]


MARKS = {
    "polygons that take in the line above": [mark(y, above=75) for y in BASELINES],
    "polygons that take in both neighbours' halves": [mark(y, above=58, below=40) for y in BASELINES],
    "baselines alone": [([], mark(y)[1]) for y in BASELINES],
    "polygons alone": [(mark(y)[0], []) for y in BASELINES],
    "baselines drawn leftwards": [(mark(y)[0], mark(y)[1][::-1]) for y in BASELINES],
    "lines along the tops of the letters": [(mark(y)[0], mark(y - 16)[1]) for y in BASELINES],
}


@pytest.mark.parametrize("kind", MARKS)
def test_each_line_is_read_alone(book, xml, kind):
    result = book.read(write_xml(xml, "page", marks=MARKS[kind], scale=2.5))
    assert guesses(result) == TEXTS
    assert [(line.id, line.block) for line in result.lines] == [(f"l{n}", "main") for n in range(3)]
    assert np.allclose(result.lines[1].words[0].box, (22, 75, 81, 98), atol=4)
    assert Result.from_dict(result.to_dict() | {"size": result.size}) == result


def test_a_curved_line_is_straightened_and_its_boxes_follow_the_curve(book, tmp_path):
    def drop(x):
        return 70 + 45 * np.sin(x / 130)

    flat = np.array(typeset(text := " ".join(TEXTS), margin=20))
    ys, xs = np.mgrid[:220, : flat.shape[1]].astype(np.float32)
    cv2.imwrite(
        str(tmp_path / "p.png"), cv2.remap(flat, xs, ys - drop(xs), cv2.INTER_LINEAR, borderValue=255)
    )
    baseline = np.array([(x, 50 + drop(x)) for x in np.linspace(12, flat.shape[1] - 12, 20)])
    outline = [*(baseline - (0, 32)), *(baseline[::-1] + np.array((0, 12)))]
    path = write_xml(tmp_path / "p.xml", marks=[(outline, baseline)], size=xs.shape[::-1])
    (line,) = book.read(path).lines
    assert line.guess == text
    for left, top, right, bottom in (char.box for word in line.words for char in word.chars):
        assert top < 43 + drop((left + right) / 2) < bottom < top + 40


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_page_is_read_along_its_baselines(book, tmp_path, turns):
    marks, size = [list(map(np.array, mark(y))) for y in BASELINES], SIZE
    for _ in range(turns):
        marks, size = [[np.c_[p[:, 1], size[0] - p[:, 0]] for p in each] for each in marks], size[::-1]
    Image.fromarray(np.rot90(np.array(page_image()), turns)).save(tmp_path / "p.png")
    assert guesses(book.read(write_xml(tmp_path / "p.xml", marks=marks, size=size))) == TEXTS


def test_empty_cut_and_absent_lines_keep_their_places(book, xml):
    page_image().crop((0, 0, 200, 220)).save(xml.with_suffix(".png"))
    marks = [mark(200, right=190), mark(50), mark(900), ([], [])]
    result = book.read(write_xml(xml, texts=[""] * 4, marks=marks, size=(200, 220)))
    assert [(line.status, line.text) for line in result.lines[::2]] == [("blank", ""), ("unknown", "\ufffd")]
    assert result.lines[3].text == "\ufffd"
    assert result.lines[1].text.startswith("seven ")
    assert result.lines[1].text.endswith("\ufffd")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(*[st.lists(st.tuples(st.integers(-40, 140), st.integers(-40, 100)), max_size=6).map(tuple)] * 2)
def test_any_polygon_and_baseline_can_be_cut(outline, baseline):
    page = MarkedPage("a.xml", "", None, (100, 60), (MarkedLine("l", "b", "", outline, baseline),))
    for line in segment(np.array(page_image().reduce(2).crop((0, 0, 100, 60))), marked=page).lines:
        pixels, to_source = line.crop()
        assert 0 < pixels.size < 100 * 100 * 60
        assert np.isfinite(to_source).all()


def test_lines_that_cover_the_page_many_times_over_are_refused(book, xml):
    with pytest.raises(ImageError, match="cover the page"):
        book.read(write_xml(xml, texts=[""] * 99, marks=[mark(200, above=200)] * 99))


def test_pages_of_one_tiff_are_told_apart(book, tmp_path):
    page_image().save(tmp_path / "book.tif", save_all=True, append_images=[page_image(TEXTS[::-1])])
    for number, texts in (1, TEXTS), (2, TEXTS[::-1]):
        path = write_xml(tmp_path / f"{number}.xml", texts=texts, image="book.tif", number=number)
        assert guesses(book.read(path)) == texts
    evaluation = book.test(tmp_path)
    assert (evaluation.error, evaluation.given.error, len(evaluation.given.taught)) == (0, 0, 6)
    (tmp_path / "lines").mkdir()
    (tmp_path / studio_layout("book.tif", 1)).touch()
    assert Listing.of(tmp_path).names == [f"book.tif#2#l{n}" for n in range(3)]
    for form, number, message in ("alto", 3, "describes page 3"), ("page", 1, "does not say which"):
        with pytest.raises(ImageError, match=message):
            book.read(write_xml(path, form, image="book.tif", number=number))


def test_a_stated_size_of_another_shape_is_an_error(book, xml):
    write_xml(xml, size=SIZE[::-1])
    with pytest.raises(ImageError, match=r"p\.xml: it describes a page of 220 x 480.*480 x 220"):
        book.read(xml)
    with pytest.raises(ImageError, match="another shape"):
        open_transcribed(Listing.of(xml.parent), None, silent)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<mets/>", "neither ALTO nor PAGE"),
        ("", "damaged"),
        ("<alto><Page", "damaged"),
        ('<!DOCTYPE alto [<!ENTITY e SYSTEM "p.png">]><alto>&e;</alto>', "entities"),
        ('<PcGts><Page imageFilename="gone.png"/></PcGts>', r"gone\.png, was not found"),
        ("<alto><fileName>p.png</fileName><Page/><Page/></alto>", "several pages"),
    ],
    ids=range(6),
)
def test_bad_xml_is_an_error_of_its_own_file(book, xml, content, message):
    (bad := xml.with_name("bad.xml")).write_text(content)
    first, *_, image, good = book.read_many([bad, xml.with_suffix(".png"), write_xml(xml)])
    assert first.status == "error"
    with pytest.raises(ImageError, match=rf"bad\.xml: .*{message}"):
        raise first.error
    assert guesses(image) == guesses(good) == TEXTS


@pytest.mark.parametrize(
    ("parts", "text"),
    [
        ('<String CONTENT="a"/><String CONTENT="b"/>', "ab"),
        ('<String CONTENT="a" {0}/><String CONTENT="," {1}/><String CONTENT="b" {2}/>', "a, b"),
        ('<String CONTENT="a" {0}/><String CONTENT="b" {2}/><SP/><String CONTENT="c"/><HYP/>', "ab c-"),
    ],
    ids=["no boxes", "gaps in a file without SP", "SP"],
)
def test_only_spaces_part_strings(tmp_path, parts, text):
    boxes = (f'HPOS="{x}" VPOS="0" WIDTH="20" HEIGHT="30"' for x in (0, 21, 55))
    line = f"<TextLine>{parts.format(*boxes)}</TextLine>"
    (path := tmp_path / "a.xml").write_text(f'<alto><Page WIDTH="99" HEIGHT="99">{line}</Page></alto>')
    assert read_page_xml(path)[0].lines[0].text == text


def test_lines_come_in_the_stated_reading_order(tmp_path):
    order = "".join(
        f'<RegionRefIndexed index="{n}" regionRef="{name}"/>' for n, name in ((10, "a"), (2, "c"))
    )
    regions = "".join(f'<TextRegion id="{name}"><TextLine id="l"/></TextRegion>' for name in "abc")
    (path := tmp_path / "a.xml").write_text(
        f'<PcGts><Page imageWidth="9" imageHeight="9"><ReadingOrder><OrderedGroup>{order}</OrderedGroup>'
        f"</ReadingOrder>{regions}</Page></PcGts>"
    )
    lines = read_page_xml(path)[0].lines
    assert [(line.block, line.id) for line in lines] == [("c", "l-3"), ("a", "l"), ("b", "l-2")]


def test_a_test_scores_the_page_and_its_given_lines(book, xml):
    write_xml(xml, texts=TEXTS[:2])
    whole, given = book.test(xml.parent), book.test(xml.parent, layout="line")
    assert whole.error == pytest.approx(len(TEXTS[2]) / len("".join(TEXTS[:2])))
    assert (whole.match_lines, given.given_lines, given.given) == (True, True, None)
    assert whole.given.error == given.error == 0
    printed = "\n".join(tested.testing(whole))
    assert "CER: 44.44% (whole pages" in printed
    assert "CER on the given lines: 0.00% (2 lines" in printed


def test_marked_lines_are_read_at_any_resolution(book, xml):
    write_xml(xml)
    for factor in 0.7, 1.43, 3:
        page_image().resize([round(factor * side) for side in SIZE]).save(xml.with_suffix(".png"))
        assert guesses(book.read(xml)) == TEXTS
