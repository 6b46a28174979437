"""Sources of lines and pages."""

import contextlib
from html import escape

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ImageFont

from glyphlearn.datasets.sources import list_source
from glyphlearn.errors import GlyphlearnError, SourceError
from glyphlearn.images.fonts import render_lines
from glyphlearn.segmentation.segment import segment
from glyphlearn.text import plain_pages

BOX = ((20, 20), (180, 20), (180, 40), (20, 40))
ALTO = """<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#"><Description><sourceImageInformation>
<fileName>C:\\scans\\p.jpg</fileName></sourceImageInformation></Description>
<Layout><Page WIDTH="200" HEIGHT="100"><PrintSpace><TextBlock>
<TextLine ID="a" HPOS="0" VPOS="0" WIDTH="9" HEIGHT="9"><Shape><Polygon POINTS="20 20 180 20 180 40 20 40"/>
</Shape><String CONTENT="{}"/></TextLine>
<TextLine ID="untyped" HPOS="0" VPOS="0" WIDTH="9" HEIGHT="9"><String CONTENT=""/></TextLine>
<TextLine ID="b" HPOS="20" VPOS="20" WIDTH="160" HEIGHT="20">
<String CONTENT="two"/><SP/><String CONTENT="wor"/><HYP CONTENT="-"/></TextLine>
</TextBlock></PrintSpace></Page></Layout></alto>"""
PAGE = """<pc:PcGts xmlns:pc="http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15">
<pc:Page imageFilename="p.tif" imageWidth="200" imageHeight="100"><pc:TextRegion>
<pc:TextLine id="a"><pc:Coords points="20,20 180,20 180,40 20,40"/>
<pc:TextEquiv index="10"><pc:Unicode>worse</pc:Unicode></pc:TextEquiv>
<pc:TextEquiv index="2"><pc:Unicode>{}</pc:Unicode></pc:TextEquiv></pc:TextLine>
<pc:TextLine id="b"><pc:Coords><pc:Point x="20" y="20"/><pc:Point x="180" y="20"/><pc:Point x="180" y="40"/>
<pc:Point x="20" y="40"/></pc:Coords>
<pc:Word><pc:TextEquiv><pc:Unicode>two</pc:Unicode></pc:TextEquiv></pc:Word>
<pc:Word><pc:TextEquiv><pc:Unicode>wor-</pc:Unicode></pc:TextEquiv></pc:Word></pc:TextLine>
<pc:TextEquiv><pc:Unicode>the whole region</pc:Unicode></pc:TextEquiv></pc:TextRegion></pc:Page></pc:PcGts>"""


def listed(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return list_source(folder)


def test_images_are_paired_with_their_texts(tmp_path, caplog):
    images = ["a.bin.png", "a.nrm.png", "b.png", "c/d.v1.TIF", "e.pdf", "empty.png", "untyped.png"]
    texts = {
        "a.gt.txt": "\ufeff\u200f e\u0301 \t x\r\n\r\n",
        "b.png.gt.txt": "b",
        "c/d.v1.gt.txt": "one\r\n\r\ntwo\n",
        "e.gt.txt": "one\n\f\fthree\n\f",
        "empty.gt.txt": "\n",
        "lost.gt.txt": "x",
    }
    entries = listed(tmp_path, dict.fromkeys(images, "") | texts)
    assert [(entry.name, entry.label, entry.layout) for entry in entries] == [
        ("a.nrm.png", "é x", "line"),
        ("b.png", "b", "line"),
        ("c/d.v1.TIF", "one\ntwo", "page"),
        ("e.pdf", "one\f\fthree", "page"),
    ]
    assert [record.args[0].name for record in caplog.records] == ["lost.gt.txt", "empty.png", "untyped.png"]


@pytest.mark.parametrize("xml", [ALTO, PAGE], ids=["alto", "page"])
@pytest.mark.parametrize("names", [["p.xml"], ["other.xml"], ["page/p.xml", "alto/p.xml"]])
def test_lines_are_listed_from_xml(tmp_path, caplog, xml, names):
    files = {f"doc/{name}": xml.format(escape('<a> & "b"')) for name in names}
    entries = listed(tmp_path, files | {"doc/p.jpg": "", "doc/mets.xml": "<mets/>"})
    image = str(tmp_path / "doc/p.jpg")
    assert [(*entry[:4], entry.outline.page.lines[entry.outline.number].outline) for entry in entries] == [
        ("doc/p.jpg#a", '<a> & "b"', image, "line", BOX),
        ("doc/p.jpg#b", "two wor-", image, "line", BOX),
    ]
    assert not caplog.records


def test_other_files_leave_class_folders_alone(tmp_path):
    (entry,) = listed(tmp_path, {"7/a.png": "", "7/a.xml": "<annotation/>", "about.pdf": ""})
    assert (entry.label, entry.layout) == ("7", "glyph")


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        ('<!DOCTYPE alto [<!ENTITY e "x">]>' + ALTO.format("&e;"), "entities"),
        (ALTO[:300], "damaged"),
        (ALTO.replace('WIDTH="200"', ""), "no width and height"),
        (PAGE.replace("180,20", "x"), "line a"),
        ("<alto><Page/></alto>", "no image has a transcription"),
    ],
    ids=range(5),
)
def test_unusable_xml_is_explained(tmp_path, xml, message):
    with pytest.raises(SourceError, match=message):
        listed(tmp_path, {"p.jpg": "", "p.xml": xml})


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from([ALTO, PAGE]), st.integers(0, 900), st.integers(0, 5), st.text('<>"&-.,e09 ', max_size=4)
)
def test_altered_xml_is_read_or_refused(tmp_path_factory, xml, start, length, text):
    files = {"p.jpg": "", "p.xml": xml[:start] + text + xml[start + length :]}
    with contextlib.suppress(GlyphlearnError):
        for entry in listed(tmp_path_factory.mktemp("xml"), files):
            for line in segment(np.zeros((50, 100), np.uint8), marked=entry.outline.page).lines:
                assert line.crop().pixels.size


@settings(derandomize=True)
@given(st.text("ae\u0301\u200e\ufeff \t\r\n\f"))
def test_tidy_text_stays_as_it_is(text):
    assert plain_pages(plain_pages(text)) == plain_pages(text)
    assert plain_pages(text).count("a") == text.count("a") - plain_pages(text).count("á")


def test_rendered_lines_share_a_baseline(tmp_path):
    font = tmp_path / "font.ttf"
    font.write_bytes(ImageFont.load_default(10).font_bytes)
    images = render_lines(font, ["x", "x (jumpy)", ""], 30)
    assert len({len(image) for image in images}) == 1
    assert np.array_equal(images[0][:, :18], images[1][:, :18])
    assert np.sum(~images[1][4:-4, 4:-4]) == np.sum(~images[1]) > 0
    with pytest.raises(SourceError, match=r"U\+5B57"):
        render_lines(font, ["a 字"])
