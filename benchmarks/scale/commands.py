"""The cases of the command. Each gives the words that follow `glyphlearn`."""

from benchmarks.scale import inputs
from benchmarks.scale.cases import WITH_PPOCR
from benchmarks.scale.inputs import glyphs, lines, pages, scratch
from benchmarks.scale.models import Teaching, of_boards, of_frames, of_glyphs, of_hanzi, of_lines, of_photos

METHODS = "pcnc", "lvq", "gng", "art"  # one of each family; the estimators' table has the rest


def _read(teaching: Teaching, *words: str) -> list[str]:
    return ["read", teaching.model(), *words]


def _read_one(teaching: Teaching, folder: str) -> list[str]:
    return _read(teaching, str(inputs.images(folder)[0]))


def _test(teaching: Teaching, folder: str) -> list[str]:
    return ["test", teaching.model(), folder, "--report", f"{scratch()}.html"]


def _regions(count: int) -> list[str]:
    folder = inputs.form_photos(count)
    return _read(of_lines(), folder, "--regions", f"{folder}/regions.json")


def _round_trip(count: int, form: str) -> list[str]:
    return _read(of_lines(), *inputs.xml_files(count, form), "--format", form, "--output", scratch())


def _by_method(method: str) -> dict:
    return {
        (f"teach {{}} glyphs by {method}", 200): lambda n: of_glyphs(n, method).command(),
        (f"read {{}} glyphs by {method}", 1_000): lambda n: _read(of_glyphs(200, method), glyphs(n, 1)),
    }


BUILT_IN = {
    ("read 1 glyph; {} taught", 100): lambda n: _read_one(of_glyphs(n), glyphs(100, 1)),
    ("read {} glyph files", 10_000): lambda n: _read(of_glyphs(), glyphs(n, 1)),
    ("read {} glyph files, a file for each", 1_000): lambda n: _read(
        of_glyphs(), glyphs(n, 1), "-o", scratch()
    ),
    ("test {} glyph files, with a report", 1_000): lambda n: _test(of_glyphs(), glyphs(n, 1)),
    ("read {} rows with a model of glyphs", 50): lambda n: _read(
        of_glyphs(), inputs.rows(n), "--layout", "line"
    ),
    ("add 20 glyphs to {}", 100): lambda n: [
        "teach",
        glyphs(20, 1),
        "--update",
        "-o",
        scratch(of_glyphs(n).model()),
    ],
    ("teach {} 12-megapixel glyphs", 10): lambda n: Teaching(inputs.glyph_photos(n)).command(),
    ("read {} 12-megapixel glyphs", 10): lambda n: _read(of_glyphs(), inputs.glyph_photos(n)),
    ("teach {} classes from a font", 300): lambda n: of_hanzi(n).command(),
    ("read 1 glyph; {} classes", 300): lambda n: _read_one(of_hanzi(n), inputs.hanzi_glyphs(300)),
    ("read 3,000 glyphs; {} classes", 300): lambda n: _read(of_hanzi(n), inputs.hanzi_glyphs(3_000)),
    **{key: make for method in METHODS for key, make in _by_method(method).items()},
    ("teach an inspection from {} boards", 10): lambda n: of_boards(n).command(),
    ("inspect {} boards, with overlays", 30): lambda n: _read(
        of_boards(), inputs.boards(n, 1), "--overlay", scratch()
    ),
    ("teach {} lines", 200): lambda n: of_lines(n).command(),
    ("teach {} pages", 2): lambda n: Teaching(pages(n)).command(),
    ("read 1 line; {} taught", 200): lambda n: _read_one(of_lines(n), lines(200, 1)),
    ("read 200 lines; lexicon of {}", 10_000): lambda n: _read(
        of_lines(), lines(200, 1), "--lexicon", inputs.lexicon(n)
    ),
    ("test {} lines, with a report", 200): lambda n: _test(of_lines(), lines(n, 1)),
    ("read {} pages with the starter", 2): lambda n: ["read", "starter", pages(n)],
    ("read {} pages, with overlays", 2): lambda n: _read(of_lines(), pages(n), "--overlay", scratch()),
    ("make a 1-bit TIFF of {} pages a PDF", 1): lambda n: _read(
        of_lines(), inputs.book(n, "tif"), "--format", "pdf"
    ),
    ("read {} pages as page, a file for each", 2): lambda n: _read(
        of_lines(), pages(n), "--format", "page", "-o", scratch()
    ),
    ("read {} ALTO files, and write them back", 1): lambda n: _round_trip(n, "alto"),
    ("make a PDF of {} pages searchable", 10): lambda n: _read(
        of_lines(), inputs.book(n, "pdf"), "--format", "pdf"
    ),
    ("read {} 12-megapixel pages", 3): lambda n: _read(of_lines(), inputs.page_photos(n)),
    ("read {} 12-megapixel pages in HEIC", 1): lambda n: _read(of_lines(), inputs.heic_photos(n)),
    ("read regions of {} 12-megapixel photos", 3): _regions,
    ("teach {} frames of a fixed camera", 20): lambda n: of_frames(n).command(),
    ("watch a video of {} frames", 30): lambda n: [
        "watch",
        of_frames().model(),
        f"{inputs.video(n)}/frames.avi",
    ],
}
PRETRAINED = {("teach {} lines", 50): lambda n: of_lines(n).command()}
EITHER_WAY = {
    **_by_method("auto"),
    ("read {} line files", 200): lambda n: _read(of_lines(), lines(n, 1)),
    ("read {} pages as text", 2): lambda n: _read(of_lines(), pages(n)),
    ("read {} PAGE files, and write them back", 1): lambda n: _round_trip(n, "page"),
    ("teach {} whole photos", 10): lambda n: of_photos(n).command(),
    ("read 1 whole photo; {} taught", 10): lambda n: _read_one(of_photos(n), inputs.display_photos(10, 1)),
    ("read {} whole photos", 10): lambda n: _read(of_photos(), inputs.display_photos(n, 1)),
    ("read {} whole 12-megapixel photos", 3): lambda n: _read(of_photos(), inputs.display_photos(n, 1, 12)),
    ("read {} frames of a fixed camera", 30): lambda n: _read(of_frames(), inputs.frames(n, 1)),
}
TABLES = {"The command": BUILT_IN | EITHER_WAY, f"The command{WITH_PPOCR}": PRETRAINED | EITHER_WAY}
