"""Teaching and reading lines, pages and regions."""

import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pypdfium2
import pytest
from command import results, run
from drawn import digits, meter_photo, noisy, sentences, typeset
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

import glyphlearn
from glyphlearn._compute import threads
from glyphlearn.lines import training

TAUGHT, NEW = sentences(48, seed=0), sentences(12, seed=1)
RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Thirty lines, one with another's text, and a page with one line left out and one made up."""
    folder = tmp_path_factory.mktemp("lines")
    for number, text in enumerate(TAUGHT[:30]):
        typeset(text).save(folder / f"{number:02}.bin.png")
        typed = NEW[0] if number == 7 else text
        (folder / f"{number:02}.gt.txt").write_bytes(f"\ufeff{typed}\r\n".encode())
    typeset("\n".join(TAUGHT[30:]), margin=60).save(folder / "page.png")
    (folder / "page.gt.txt").write_text("\n".join([*TAUGHT[30:33], *TAUGHT[34:], "zzz zzzz zz z zzzzz"]))
    return folder


@pytest.fixture(scope="module")
def teaching(folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("book") / "book.glyph"
    return path, run("teach", folder, "-o", path)


@pytest.fixture(scope="module")
def book(teaching):
    return glyphlearn.load(teaching[0])


@pytest.fixture
def briefly(monkeypatch):
    monkeypatch.setattr(training, "MOST_STEPS", 40)


def test_teach_reports_the_expected_error_and_what_does_not_fit(teaching, book):
    assert "Expected CER" in teaching[1].stdout
    assert "07.bin.png is typed" in teaching[1].stdout
    assert "page.png: left out 1 of 18 typed lines" in teaching[1].stderr
    assert [(suspect.name, suspect.guess) for suspect in book.summary.suspects] == [("07.bin.png", TAUGHT[7])]
    assert book.summary.error < 0.03
    assert [text for name, text in book.examples.items() if "page" in name] == TAUGHT[30:33] + TAUGHT[34:]


CONDITIONS = {
    "clean": typeset,
    "inverted": lambda text: ImageOps.invert(typeset(text)),
    "tiny": lambda text: typeset(text, 52, 12).reduce(4),
    "huge": lambda text: typeset(text, 220, 80),
    "tight": lambda text: (image := typeset(text)).crop(ImageOps.invert(image).getbbox()),
    "loose": lambda text: typeset(text, margin=200),
    "sloping": lambda text: typeset(text, margin=30).rotate(2, Image.Resampling.BICUBIC, fillcolor=255),
    "slanted": lambda text: (image := typeset(text, margin=20)).transform(
        image.size, 0, (1, 0.25, -9, 0, 1, 0), 2, fillcolor=255
    ),
    "ill lit": lambda text: noisy(
        RNG,
        (image := np.array(typeset(text).filter(ImageFilter.BoxBlur(1))))
        * np.linspace(0.3, 0.9, image.shape[1])
        + 20,
        4,
    ),
}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_conditions(book, condition):
    assert book.test(list(map(CONDITIONS[condition], NEW)), NEW).error < 0.02


@pytest.mark.parametrize("text", ["7", "a", "100.32", "-1.111", "0.0008", " ".join(NEW * 3)], ids=len)
def test_short_and_long_lines_with_points_signs_and_repeats(book, text):
    assert book.read(typeset(text)).guess == text


def test_boxes_lie_on_the_ink(book):
    image, font = typeset("old fox", 60, margin=150), ImageFont.load_default(60)
    (line,) = book.read(image).lines
    assert [word.text for word in line.words] == ["old", "fox"]
    for at, char in zip(
        [0, 1, 2, 4, 5, 6], [char for word in line.words for char in word.chars], strict=True
    ):
        alone = Image.new("L", image.size)
        ImageDraw.Draw(alone).text((150 + font.getlength("old fox"[:at]), 150), char.text, 255, font)
        assert abs(np.subtract(char.box, alone.getbbox())).max() <= 5


def test_untaught_characters_of_prose_are_read_or_else_marked(book):
    read = {text: book.read(typeset(text)) for text in (f"old {sign} Dog" for sign in "#@%*?&<>$")}
    assert sum(result.guess == text for text, result in read.items()) >= 7
    assert all(result.guess == text or "\ufffd" in result.text for text, result in read.items())


@pytest.mark.parametrize("seed", range(5))
def test_a_character_like_nothing_known_is_marked_not_dropped(book, seed):
    image = typeset("old         dog", 60)
    scrawl = np.random.default_rng(seed).uniform((125, 22), (175, 68), (12, 2))
    ImageDraw.Draw(image).line(scrawl.ravel().tolist(), 0, 5)
    result = book.read(image)
    assert result.status != "read"
    assert "\ufffd" in result.text[3:-3]
    assert "\ufffd" not in result.guess


def test_blank_and_noise(book):
    for blank in np.full((40, 300), 255), np.zeros((1, 1)), noisy(RNG, np.full((900, 700), 200), 3):
        assert (book.read(blank).status, book.read(blank).guess) == ("blank", None)
    for size in (40, 300), (700, 600):
        assert book.read(RNG.integers(0, 256, size, np.uint8)).status != "read"


def test_constraints_settle_a_doubt_but_never_make_up_an_answer(book):
    def read(text, **constraint):
        result = book.read(typeset(text), **constraint)
        return result.status, result.text, result.guess

    assert read("389.5", pattern=r"\d+\.\d") == ("read", "389.5", "389.5")
    assert read("12 345", pattern=r"\d{5}") == ("read", "12345", "12345")
    assert read("the old dog", lexicon=["dog", "old", "the", "odd"])[1] == "the old dog"
    for constraint in (
        {"pattern": r"\d{4}"},
        {"pattern": r"\d\d"},
        {"charset": "0123"},
        {"lexicon": ["dog"]},
        {"expect": "375"},
    ):
        assert read("374", **constraint) == ("mismatch", None, "374")
    blends = [Image.blend(typeset("123"), typeset("128"), share / 20) for share in range(20)]
    between = min(blends, key=lambda blend: book.read(blend).confidence)
    assert [book.read(between, charset=allowed).guess for allowed in ("123", "128")] == ["123", "128"]


def test_specks_are_not_letters(book):
    image = typeset("old   fox", 60, margin=40)
    for x, y in (15, 30), (160, 55), (290, 100):
        ImageDraw.Draw(image).ellipse((x, y, x + 3, y + 3), 0)
    assert book.read(image).guess.replace(".", "").split() == ["old", "fox"]


def test_print_made_of_dots_that_do_not_touch(book):
    def dotted(text):
        ink = np.array(typeset(text, 120, 30).reduce(6)) < 150
        dot = np.pad(np.ones((4, 4)), 1)
        return (255 - 255 * np.kron(ink, dot)).astype(np.uint8)

    assert book.test(list(map(dotted, NEW)), NEW).error < 0.05


def test_a_skewed_page_in_two_columns(book):
    left, right = (typeset("\n".join(half), margin=50) for half in (NEW[:6], NEW[6:]))
    page = Image.new("L", (left.width + right.width + 100, left.height + 200), 255)
    page.paste(left, (50, 100))
    page.paste(right, (50 + left.width, 100))
    ImageDraw.Draw(page).rectangle((0, 0, 20, page.height), 0)
    evaluation = book.test([page.rotate(2.5, Image.Resampling.BICUBIC, fillcolor=255)], ["\n".join(NEW)])
    assert evaluation.error < 0.02
    assert evaluation.taught[0][1].guess.count("\n") == 11


def test_regions_are_read_after_aligning(book, tmp_path):
    def form(total, name):
        sheet = Image.new("L", (640, 420), 255)
        sheet.paste(typeset("\n".join(TAUGHT[:3]), 24), (30, 20))
        for top, text in (190, total), (300, name):
            ImageDraw.Draw(sheet).rectangle((90, top - 12, 420, top + 72), outline=0, width=3)
            sheet.paste(typeset(text), (110, top))
        return sheet

    form("1.0", "dog").save(tmp_path / "form.png")
    boxes = [
        {"name": "total", "box": [100, 188, 410, 252], "pattern": r"\d+\.\d"},
        {"name": "who", "box": [100, 298, 410, 362]},
    ]
    (regions := tmp_path / "regions.json").write_text(json.dumps({"reference": "form.png", "regions": boxes}))
    moved = form("482.7", "green fox").rotate(3, Image.Resampling.BICUBIC, translate=(25, -10), fillcolor=255)
    assert [(line.region, line.text) for line in book.read(moved, regions=regions).lines] == [
        ("total", "482.7"),
        ("who", "green fox"),
    ]
    assert [line.status for line in book.read(form("old", "dog"), regions=regions).lines] == [
        "mismatch",
        "read",
    ]
    (failed,) = book.read_many([noisy(RNG, np.full((420, 640), 128), 40)], regions=regions)
    assert (failed.status, "alignment" in failed.message) == ("error", True)


def test_a_short_entry_is_read_inside_its_printed_frame(book, tmp_path):
    form = Image.new("L", (1100, 250), 255)
    form.paste(typeset("dog", 70), (90, 70))
    ImageDraw.Draw(form).rectangle((50, 50, 1050, 200), outline=0, width=4)
    (tmp_path / "form.json").write_text(json.dumps({"regions": [{"name": "a", "box": [50, 50, 1050, 200]}]}))
    for degrees in 0, 1:
        tilted = form.rotate(degrees, Image.Resampling.BILINEAR, fillcolor=255)
        assert book.read(tilted, regions=tmp_path / "form.json").text == "dog"
    form.paste(255, (60, 60, 1040, 190))
    assert book.read(form, regions=tmp_path / "form.json").status == "blank"


def test_formats_through_the_command(teaching, tmp_path):
    first, second = (typeset("\n".join(lines), margin=60) for lines in (NEW[:4], NEW[4:8]))
    first.save(scan := tmp_path / "scan.tif", save_all=True, append_images=[second])
    pages = results(teaching[0], scan, "--overlay", tmp_path / "drawn")
    assert [(page["page"], page["guess"]) for page in pages] == [
        (1, "\n".join(NEW[:4])),
        (2, "\n".join(NEW[4:8])),
    ]
    assert list(pages[0]["lines"][0]["words"][0]["chars"][0]) == ["text", "guess", "confidence", "box"]
    assert len(list((tmp_path / "drawn").iterdir())) == 2
    alto = ElementTree.fromstring(run("read", teaching[0], scan, "--format", "alto", "--guess").stdout)
    assert [word.get("CONTENT") for word in alto.iterfind(".//{*}String")] == " ".join(NEW[:8]).split()
    assert "ocrx_word" in run("read", teaching[0], scan, "--format", "hocr").stdout
    with (tmp_path / "out.pdf").open("wb") as out:
        run("read", teaching[0], scan, "--format", "pdf", "--guess", stdout=out)
    with pypdfium2.PdfDocument(tmp_path / "out.pdf") as document:
        assert document[1].get_textpage().get_text_range().split() == " ".join(NEW[4:8]).split()
    assert [page["guess"] for page in results(teaching[0], tmp_path / "out.pdf")] == [
        page["guess"] for page in pages
    ]
    run("read", teaching[0], scan, "--pattern", "(?=a)", status=2)


def test_test_gives_the_cer_and_confusions(teaching, tmp_path):
    typeset("the old dog").save(tmp_path / "a.png")
    (tmp_path / "a.gt.txt").write_text("the odd dog")
    shown = run("test", teaching[0], tmp_path).stdout
    assert "CER: 9.09%" in shown
    assert "d taken for l: 1" in shown


def test_update_corrects_a_text_and_any_number_of_cores_agree(
    teaching, folder, tmp_path, briefly, monkeypatch
):
    shutil.copy(folder / "07.bin.png", tmp_path)
    (tmp_path / "07.gt.txt").write_text(TAUGHT[7])
    readings = []
    for cores in 1, 3:
        monkeypatch.setattr(threads, "cores", lambda cores=cores: cores)
        model = glyphlearn.load(teaching[0]).update(tmp_path, forget="00.bin.png")
        readings.append(model.read(typeset(NEW[0])))
    assert (len(model.examples), model.examples["07.bin.png"]) == (46, TAUGHT[7])
    assert readings[0] == readings[1]


def test_right_to_left_text_is_typed_and_read_in_logical_order(monkeypatch):
    monkeypatch.setattr(training, "MOST_STEPS", 350)
    hebrew = str.maketrans("abcdefghijklmnopqrstuvwxyz", "".join(map(chr, range(0x5D0, 0x5D0 + 26))))

    def typed(seen):
        words = (word if word[-1].isdigit() else word[::-1].translate(hebrew) for word in seen.split()[::-1])
        return " ".join(words)

    seen = [f"dog {text.replace('-', '')} fox" for text in TAUGHT]
    model = glyphlearn.teach(list(map(typeset, seen)), list(map(typed, seen)), layout="line")
    result = model.read(typeset("the 125 books"), pattern=typed("books") + r" \d+ .*")
    assert (result.guess, result.status != "mismatch") == (typed("the 125 books"), True)
    assert result.lines[0].words[0].box[0] > result.lines[0].words[2].box[0]


def test_a_font_alone_teaches_lines(tmp_path):
    (font := tmp_path / "font.otf").write_bytes(ImageFont.load_default(20).font_bytes)
    model = glyphlearn.teach(font=font, chars="0123456789.-", layout="line")
    numbers = ["100.32", "-47", "5889.06", "11211"]
    assert [result.guess for result in model.read_many(map(typeset, numbers))] == numbers


def test_a_font_supplies_characters_that_the_lines_lack(tmp_path):
    (font := tmp_path / "font.otf").write_bytes(ImageFont.load_default(20).font_bytes)
    model = glyphlearn.teach(list(map(typeset, TAUGHT)), TAUGHT, layout="line", font=font, chars="Q&<")
    assert model.read(typeset("Queen & <dog")).guess == "Queen & <dog"


def test_lines_are_taught_from_page_xml(tmp_path, briefly):
    page = typeset("\n".join(TAUGHT[:3]), margin=60)
    page.save(tmp_path / "page.png")
    lines = "".join(
        f'<TextLine ID="l{row}" HPOS="50" VPOS="{56 + 48 * row}" WIDTH="{page.width - 100}" HEIGHT="44">'
        f'<String CONTENT="{text}"/></TextLine>'
        for row, text in enumerate(TAUGHT[:3])
    )
    sheet = f'<Page WIDTH="{page.width}" HEIGHT="{page.height}">{lines}</Page>'
    (tmp_path / "page.xml").write_text(f"<alto><Layout>{sheet}</Layout></alto>")
    model = glyphlearn.teach(tmp_path)
    assert model.examples == {f"page.png#l{row}": text for row, text in enumerate(TAUGHT[:3])}


def test_a_model_of_glyphs_reads_a_row_of_them(model):
    images, labels = digits(1, skip=2)
    row = np.hstack([*images[:4], np.full((30, 30), 255, np.uint8), *images[4:]])
    assert model.read(row, layout="line").guess == "".join([*labels[:4], " ", *labels[4:]])
    assert model.read(row, layout="line", pattern=r"\d{3}").status == "mismatch"
    meter = glyphlearn.teach([meter_photo(RNG, digit) for digit in list(range(10)) * 3], list(range(10)) * 3)
    assert (
        meter.read(
            np.hstack([meter_photo(np.random.default_rng(5), digit) for digit in (4, 0, 7, 7, 2)]),
            layout="line",
        ).guess
        == "40772"
    )


def test_constraints_on_glyphs(model):
    two = digits(5)[0][12]
    assert model.read(two, charset="123").text == "2"
    assert model.read(two, pattern="[4-9]").status == "mismatch"
