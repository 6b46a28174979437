"""A searchable PDF is the original plus a text layer."""

import io
import sys
import unicodedata
from dataclasses import replace

import numpy as np
import pikepdf
import pillow_heif
import pypdfium2
import pytest
from drawn import typeset
from made_results import SIZE, line_of, result_of, written
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, TiffImagePlugin

from glyphlearn.export.modern_letters import modern_letters
from glyphlearn.images.load import load_pages, page_sizes
from glyphlearn.results import Result

GREY = Image.new("L", SIZE, 255)
GREY.paste(typeset("Which way is up?", 50), (30, 40))
COLOUR = Image.merge("RGB", [GREY, GREY.point(lambda tone: tone // 2 + 100), GREY])
BILEVEL = GREY.point(lambda tone: 255 * (tone > 128)).convert("1")
LINE = line_of("some words here", 200)


def read_from(path, *lines):
    """The results of a file whose every page has these lines."""
    sizes = [picture.size for picture in load_pages(path)]
    return [
        replace(result_of(*lines), file=str(path), page=number if sizes[1:] else None, size=size)
        for number, size in enumerate(sizes, 1)
    ]


def texts(pdf):
    with pypdfium2.PdfDocument(pdf) as document:
        return [page.get_textpage().get_text_range().replace("\r", "") for page in document]


def papers(pdf):
    with pypdfium2.PdfDocument(pdf) as document:
        return [page.get_size() for page in document]


def text_box(pdf, size):
    """The box around the first page's text, in a rendering of this size."""
    with pypdfium2.PdfDocument(pdf) as document:
        text = (page := document[0]).get_textpage()
        boxes = [text.get_charbox(n) for n in range(text.count_chars()) if text.get_text_range(n, 1).strip()]
        place = pypdfium2.PdfPosConv(page, (0, 0, *size, 0)).to_bitmap
        corners = np.array([place(*box[at : at + 2]) for box in boxes for at in (0, 2)])
    return [*corners.min(axis=0), *corners.max(axis=0)]


def images(pdf):
    """The coding and the data of each image."""
    with pikepdf.open(io.BytesIO(pdf)) as document:
        found = (each for each in document.objects if isinstance(each, pikepdf.Stream))
        return [
            (str(each.Filter), each.read_raw_bytes()) for each in found if each.get("/Subtype") == "/Image"
        ]


def assert_looks_like(pdf, path, most=0):
    for found, expected in zip(load_pages(pdf), load_pages(path), strict=True):
        assert found.size == expected.size
        assert np.abs(np.atleast_3d(found.pixels).astype(int) - np.atleast_3d(expected.pixels)).mean() <= most


def scan(path, pages=1, **options):
    GREY.save(path, save_all=True, append_images=[GREY] * (pages - 1), resolution=100, **options)
    return path


def write_on(page, operators):
    font = pikepdf.Dictionary(
        Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Courier
    )
    page.add_resource(font, pikepdf.Name.Font, pikepdf.Name.F)
    page.contents_add(operators.encode())


@pytest.mark.parametrize(
    ("name", "image", "options", "coding", "copied"),
    [
        ("a.jpg", GREY, {}, "/DCTDecode", True),
        ("a.jpg", COLOUR, {"progressive": True}, "/DCTDecode", True),
        ("a.jp2", COLOUR, {}, "/JPXDecode", True),
        ("a.j2k", GREY, {}, "/JPXDecode", True),
        ("a.png", COLOUR, {}, "/FlateDecode", True),
        ("a.png", BILEVEL, {}, "/FlateDecode", True),
        ("a.png", COLOUR.quantize(16), {}, "/FlateDecode", True),
        (
            "a.png",
            Image.merge("LA", [GREY.point([0] * 256), GREY.point(range(255, -1, -1))]),
            {},
            "/FlateDecode",
            False,
        ),
        ("a.tif", BILEVEL, {"compression": "group4"}, "/CCITTFaxDecode", True),
        ("a.tif", BILEVEL, {"compression": "group4", "tiffinfo": {262: 0}}, "/CCITTFaxDecode", True),
        ("a.tif", BILEVEL, {"compression": "group4", "tiffinfo": {266: 2}}, "/CCITTFaxDecode", False),
        ("a.tif", BILEVEL, {"compression": "group4", "strip_size": 4000}, "/CCITTFaxDecode", False),
        ("a.tif", BILEVEL, {"compression": "group3"}, "/CCITTFaxDecode", False),
        ("a.tif", GREY, {"compression": "jpeg", "strip_size": 10_000}, "/DCTDecode", False),
        ("a.tif", COLOUR, {"compression": "jpeg"}, "/DCTDecode", False),
        ("a.tif", COLOUR, {"compression": "jpeg", "strip_size": 10**6}, "/DCTDecode", False),
        ("a.tif", COLOUR.convert("YCbCr"), {"compression": "jpeg"}, "/DCTDecode", False),
        ("a.tif", COLOUR, {"compression": "tiff_lzw"}, "/FlateDecode", False),
        ("a.webp", COLOUR, {"lossless": True}, "/FlateDecode", False),
    ],
)
def test_an_image_keeps_its_compression_and_every_pixel(tmp_path, name, image, options, coding, copied):
    image.save(path := tmp_path / name, **options)
    pdf = written("pdf", read_from(path, LINE))
    ((found, data),) = images(pdf)
    assert found == coding
    assert data in path.read_bytes() or not copied
    assert_looks_like(pdf, path)
    assert texts(pdf) == [LINE.text]


def test_deep_pixels_inks_photos_and_colour_profiles(tmp_path):
    Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257).save(deep := tmp_path / "deep.png")
    assert_looks_like(written("pdf", read_from(deep)), deep, 0.01)
    GREY.convert("CMYK").save(inks := tmp_path / "inks.jpg")
    assert_looks_like(written("pdf", read_from(inks)), inks, 3)
    pillow_heif.from_pillow(COLOUR).save(photo := tmp_path / "a.heic")
    assert_looks_like(written("pdf", read_from(photo)), photo, 1)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    COLOUR.save(path := tmp_path / "a.jpg", icc_profile=profile)
    with pikepdf.open(io.BytesIO(written("pdf", read_from(path)))) as document:
        assert document.pages[0].Resources.XObject.I.ColorSpace[1].read_bytes() == profile


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.tif", "b.tif"])
def test_a_turned_image_stands_upright(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    BILEVEL.save(path := tmp_path / name, exif=exif, compression="group4" if name == "a.tif" else None)
    assert_looks_like(written("pdf", read_from(path)), path)


@pytest.mark.parametrize(
    ("name", "options", "inches"),
    [
        ("a.png", {"dpi": (200, 200)}, (3, 2)),
        ("a.jpg", {"dpi": (100, 100)}, (6, 4)),
        ("a.tif", {"dpi": (200, 100)}, (3, 4)),
        ("a.tif", {"resolution": 100 / 2.54, "resolution_unit": 3}, (6, 4)),
        ("a.tif", {"dpi": (1, 1)}, (2, 4 / 3)),
        ("a.jpg", {"exif": b"Exif\0\0II*\0\x08\0\0\0\0\0\0\0\0\0"}, (2, 4 / 3)),
    ],
)
def test_the_paper_follows_the_stated_resolution(tmp_path, name, options, inches):
    GREY.crop((0, 0, 600, 400)).save(path := tmp_path / name, **options)
    pdf = written("pdf", read_from(path, LINE))
    assert_allclose(papers(pdf)[0], np.multiply(inches, 72), atol=0.01)
    assert_allclose(text_box(pdf, (600, 400)), (20, 200, 318, 230), atol=1)


def test_images_need_no_extra_and_give_the_same_bytes_again(tmp_path, monkeypatch):
    results = read_from(scan(tmp_path / "a.tif", 2), LINE)
    expected = written("pdf", results)
    monkeypatch.setitem(sys.modules, "pikepdf", None)
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    assert written("pdf", results) == expected


@pytest.fixture
def book(tmp_path):
    """Three pages, with a title, a bookmark and a link to the last."""
    with pikepdf.open(scan(tmp_path / "scan.pdf", 3, title="The title")) as document:
        with document.open_outline() as outline:
            outline.root.append(pikepdf.OutlineItem("Last", 2))
        target = [document.pages[2].obj, pikepdf.Name.Fit]
        link = pikepdf.Dictionary(Subtype=pikepdf.Name.Link, Rect=[0, 0, 9, 9], Border=[0, 0, 0], Dest=target)
        document.pages[0].Annots = [document.make_indirect(link)]
        document.save(tmp_path / "book.pdf")
    return tmp_path / "book.pdf"


def targets(pdf):
    """The indices of the pages that the bookmarks lead to, and of those that the links do."""
    with pikepdf.open(io.BytesIO(pdf)) as document, document.open_outline() as outline:
        links = [link.Dest for page in document.pages for link in page.get("/Annots", [])]
        marks = [item.destination for item in outline.root]
        return [[pikepdf.Page(target[0]).index for target in found] for found in (marks, links)]


def test_a_pdf_keeps_all_that_it_had(book):
    results = read_from(book, LINE)
    results[1] = Result("error", file=str(book), page=2)
    pdf = written("pdf", results)
    assert texts(pdf) == [LINE.text, "", LINE.text]
    assert (images(pdf), papers(pdf), targets(pdf)) == (images(book.read_bytes()), papers(book), [[2], [2]])
    assert_looks_like(pdf, book)
    with pikepdf.open(io.BytesIO(pdf)) as document:
        assert document.docinfo.Title == "The title"
        assert not document.check_pdf_syntax()
    assert written("pdf", results) == pdf


def test_packed_objects_old_codings_and_inherited_attributes_stay(tmp_path):
    with pikepdf.open(scan(tmp_path / "scan.pdf")) as document:
        page, root, names = document.pages[0], document.Root, pikepdf.Name
        image = page.Resources.XObject.image
        image.write(GREY.tobytes().hex().encode() + b">", filter=names.ASCIIHexDecode)
        root.Tags = [document.make_indirect(pikepdf.Dictionary(S=names.P, K=n)) for n in range(2000)]
        root.Pages.Resources, root.Pages.MediaBox, root.Pages.Rotate = page.Resources, page.MediaBox, 90
        del page.obj.Resources, page.obj.MediaBox
        packed, as_is = pikepdf.ObjectStreamMode.generate, pikepdf.StreamDecodeLevel.none
        document.save(path := tmp_path / "a.pdf", object_stream_mode=packed, stream_decode_level=as_is)
    pdf = written("pdf", read_from(path, LINE))
    assert (texts(pdf), images(pdf)) == ([LINE.text], images(path.read_bytes()))
    assert len(pdf) < path.stat().st_size + 5000
    assert_looks_like(pdf, path)


def test_several_inputs_are_joined_in_order_and_chosen_pages_stand_alone(book, tmp_path):
    GREY.save(cover := tmp_path / "cover.png")
    first, second = read_from(book, line_of("first", 9)), read_from(book, line_of("second", 9))
    pdf = written("pdf", [*first, *read_from(cover, line_of("cover", 9)), *second])
    assert texts(pdf) == ["first"] * 3 + ["cover"] + ["second"] * 3
    assert targets(pdf) == [[2, 6], [2, 6]]
    assert texts(written("pdf", [*read_from(cover), *second, *second])) == [""] + ["second"] * 6
    assert (texts(one := written("pdf", first[:1])), len(images(one))) == (["first"], 1)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_the_layer_lies_on_a_turned_and_cropped_page(tmp_path, rotation):
    with pikepdf.open(scan(tmp_path / "scan.pdf")) as document:
        page = document.pages[0]
        page.Rotate, page.MediaBox, page.CropBox = rotation, [-50, -20, 500, 400], [40, 10, 400, 280]
        page.contents_add(b"2 0 0 2 9 9 cm 0 0 1 1 re W n q")  # It leaves its state changed.
        document.save(path := tmp_path / "a.pdf")
    (result,) = read_from(path, LINE)
    pdf = written("pdf", [result])
    assert (texts(pdf), papers(pdf)) == ([LINE.text], papers(path))
    assert_allclose(text_box(pdf, result.size), (20, 200, 318, 230), atol=1)
    assert_looks_like(pdf, path)


def test_text_is_not_added_twice(book, tmp_path, caplog):
    (once := tmp_path / "once.pdf").write_bytes(written("pdf", read_from(book, LINE)))
    assert texts(written("pdf", read_from(once, LINE))) == [LINE.text] * 3
    assert "once.pdf: 3 of its 3 pages had text already" in caplog.text
    lines = [line_of("a page of many words", top) for top in (0, 40, 80)]
    once.write_bytes(written("pdf", read_from(book, *lines)))
    elsewhere = [line_of("a page of many words", top) for top in (200, 240, 280)]
    assert texts(written("pdf", read_from(once, *elsewhere))) == texts(once)


def test_a_scan_with_a_page_number_and_a_watermark_gets_the_rest(tmp_path):
    with pikepdf.open(scan(tmp_path / "scan.pdf")) as document:
        write_on(document.pages[0], "BT /F 12 Tf 5 278 Td (17 ) Tj /F 150 Tf 0 -80 Td (COPY) Tj ET")
        document.save(path := tmp_path / "a.pdf")
    (found,) = texts(written("pdf", read_from(path, line_of("17 Preface", 20), LINE)))
    assert sorted(found.split()) == sorted(["17", "Preface", "COPY", *LINE.text.split()])


def test_permissions_stay_and_a_locked_or_missing_file_gets_no_page(book, tmp_path):
    with pikepdf.open(book) as document:
        allowed = pikepdf.Permissions(print_highres=False)
        document.save(limited := tmp_path / "limited.pdf", encryption=pikepdf.Encryption("o", allow=allowed))
        document.save(locked := tmp_path / "locked.pdf", encryption=pikepdf.Encryption("o", "u"))
    errors = [Result("error", file=str(path)) for path in (locked, tmp_path / "gone.png")]
    pdf = written("pdf", [*errors, *read_from(limited, LINE)])
    assert texts(pdf) == [LINE.text] * 3
    with pikepdf.open(io.BytesIO(pdf)) as document:
        assert not document.allow.print_highres


def test_a_pdf_that_only_renders_becomes_pictures(book, monkeypatch, caplog):
    monkeypatch.setattr("glyphlearn.export.pdf_originals.page_count", lambda file: 0)
    pdf = written("pdf", read_from(book, LINE))
    assert (texts(pdf), "book.pdf: the PDF is too damaged" in caplog.text) == ([LINE.text] * 3, True)
    assert_allclose(papers(pdf), papers(book), atol=0.01)


def test_a_tiff_keeps_its_pages_numbers_past_an_unreadable_one(tmp_path):
    with TiffImagePlugin.AppendingTiffWriter(path := tmp_path / "a.tif", new=True) as file:
        for image, options in (
            (GREY, {"dpi": (100, 100)}),
            (GREY, {"compression": "tiff_deflate"}),
            (COLOUR, {}),
        ):
            image.save(file, "TIFF", **options)
            file.newFrame()
    results, data = read_from(path, LINE), path.read_bytes()
    path.write_bytes(data.replace(b"\x78\x9c", b"\0\0"))
    results[1] = Result("error", file=str(path), page=2)
    pdf = written("pdf", results)
    assert texts(pdf) == [LINE.text, "", LINE.text]
    assert_allclose([width for width, _ in papers(pdf)], [601 * 0.72, 595.276, 601 * 0.24], atol=0.01)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Schwe\u017fter", "Schwester"),
        ("ﬁﬄﬅĳ", "fifflstij"),
        ("Ko\u0364nigs\u017foͤhne⸗", "Königssöhne-"),
        ("\ueba6e\uf502ꝛ¬", "ssechr-"),
        ("ﻻ", "لا"),
        *((same, same) for same in ("Straße", "œuvre", "m²½µ", "¬a", "ꝑ", "น้ำ", "字\N{FULLWIDTH COMMA}")),
    ],
)
def test_modern_letters(old, new):
    assert modern_letters(old) == new


def test_the_layer_has_guesses_in_todays_letters():
    line = line_of("Schwe\u017fter x", 50)
    line.words[0].text = line.words[0].chars[1].text = "\ufffd"
    line.words[1].guess = ""
    wrong = replace(line_of("wrong", 90), text=None)
    assert texts(written("pdf", [result_of(line, wrong)])) == ["Schwester"]
    assert texts(written("pdf", [result_of(line, wrong)], guess=True)) == ["Schwester\nwrong"]


def turned(line, degrees, with_baseline):
    """The line, turned about the middle of the page."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))

    def points(*xys):
        return np.rint((np.subtract(xys, 200) @ [[cos, sin], [-sin, cos]]) + 200).astype(int)

    def moved(part, **more):
        left, top, right, bottom = part.box
        corners = points((left, top), (right, top), (left, bottom), (right, bottom))
        return replace(part, box=(*corners.min(axis=0), *corners.max(axis=0)), **more)

    words = [moved(word, chars=list(map(moved, word.chars))) for word in line.words]
    return moved(line, words=words, baseline=tuple(points((20, 230), (320, 230))) if with_baseline else ())


@pytest.mark.parametrize("with_baseline", [False, True])
@pytest.mark.parametrize("degrees", [4, 40, 90, 180, 270])
def test_a_turned_or_vertical_line_is_found_in_its_place(degrees, with_baseline):
    line = turned(LINE, degrees, with_baseline)
    pdf = written("pdf", [result_of(line)])
    assert texts(pdf)[0].rstrip() == LINE.text
    boxes = np.array([word.box for word in line.words])
    assert_allclose(text_box(pdf, SIZE), [*boxes.min(axis=0)[:2], *boxes.max(axis=0)[2:]], atol=30 / 4)


def test_columns_of_vertical_text_keep_their_order():
    columns = [turned(line_of(text, top), 90, False) for text, top in (("天地玄黃", 200), ("日月盈昃", 250))]
    assert texts(written("pdf", [result_of(*columns)]))[0].split() == ["天地玄黃", "日月盈昃"]


@pytest.mark.parametrize("text", ["שלום עולם", "\u05e9\u05b8\u05c1\u05dd (עולם) טוב", "مرحبا بالعالم"])
def test_right_to_left_text_is_found_as_typed(text):
    (found,) = texts(written("pdf", [result_of(line_of(text, 50, backward=True))]))
    assert unicodedata.normalize("NFC", found) == text  # Viewers differ on the order of a letter's marks.


@pytest.mark.parametrize(
    ("drawn", "dpi"),
    [
        ("", 100),
        ("0 0 9 9 re f BT /F 9 Tf 3 Tr (unseen) Tj ET", 100),
        ("BT /F 9 Tf (text) Tj ET", 300),
        ("0 0 m " + "1 2 3 4 5 6 c " * 4 + "f", 300),
        ("q 9 0 0 9 0 0 cm /image Do Q", 300),
    ],
)
def test_what_is_drawn_over_a_coarse_image_is_rendered_finely(tmp_path, drawn, dpi):
    with pikepdf.open(scan(tmp_path / "scan.pdf")) as document:
        write_on(document.pages[0], drawn)
        document.save(path := tmp_path / "a.pdf")
    assert_array_equal(page_sizes(path), [np.multiply(SIZE, dpi / 100)])


def test_a_fax_in_a_pdf_is_rendered_at_its_finer_resolution(tmp_path):
    BILEVEL.save(path := tmp_path / "a.pdf", dpi=(200, 100))
    assert next(load_pages(path)).size == (601, 806)
