"""What is timed. A case is a function of a size, which makes its inputs and gives the work.

The work is the words of a command, timed as a whole process, or a function, timed alone.
"""

import re
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import glyphlearn
from benchmarks.common import timed
from benchmarks.scale import inputs
from benchmarks.scale.inputs import (
    camera_model,
    glyph_model,
    glyphs,
    line_model,
    lines,
    pages,
    photo_model,
    scratch,
)

METHODS = "auto", "pcnc", "lira", "som", "lvq", "mlvq", "tlvq", "gng", "art"
ON_IMAGES = "GlyphClassifier", "PCNC", "LIRA", "GNGClassifier", "ARTMatcher"
TRANSFORMERS = "DescriptorCode", "PermutationCode", "RadialGrid"
ON_ROWS = "SOM", "SOMClassifier", "LVQ", "MLVQ", "TLVQ", "GrowingNeuralGas", "ART1", "FuzzyART", "FuzzyARTMAP"

# The cases of the command and of Python that are run again with PP-OCRv6, besides the `_either_way` ones.
ALSO_PRETRAINED = (
    *("read 1 glyph; {} taught", "teach {} glyphs by auto", "read {} glyphs by auto"),
    *(
        "teach {} lines",
        "teach {} pages",
        "read 1 line; {} taught",
        "read {} line files",
        "read {} pages as text",
    ),
    *("`read_many`, {} glyph files", "`read_many`, {} line files", "`read`, {} glyphs", "`read`, {} lines"),
)

Work = list[str] | Callable[[], object]
Cases = dict[tuple[str, int], Callable[[int], Work]]


class Case(NamedTuple):
    """`what` has {} where the size goes."""

    interface: str
    what: str
    usual: int
    make: Callable[[int], Work]


def _first(folder: str) -> str:
    return str(min(Path(folder).rglob("*.png")))


def _teach(*words: str) -> list[str]:
    return ["teach", *words, "-o", scratch()]


def _regions(count: int) -> list[str]:
    folder = inputs.form_photos(count)
    return ["read", line_model(), folder, "--regions", f"{folder}/regions.json"]


def _command_cases() -> Cases:
    cases: Cases = {
        ("read 1 glyph; {} taught", 100): lambda n: ["read", glyph_model(n), _first(glyphs(100, 1))],
        ("read {} glyph files", 10_000): lambda n: ["read", glyph_model(), glyphs(n, 1)],
        ("read {} glyph files, a file for each", 1_000): lambda n: [
            *("read", glyph_model(), glyphs(n, 1), "--output", scratch())
        ],
        ("test {} glyph files, with a report", 1_000): lambda n: [
            *("test", glyph_model(), glyphs(n, 1), "--report", f"{scratch()}.html")
        ],
        ("read {} rows with a model of glyphs", 50): lambda n: [
            *("read", glyph_model(), inputs.rows(n), "--layout", "line")
        ],
        ("add 20 glyphs to {}", 100): lambda n: [
            *("teach", glyphs(20, 1), "--update", "-o", scratch(glyph_model(n)))
        ],
        ("teach {} 12-megapixel photos", 10): lambda n: _teach(inputs.glyph_photos(n)),
        ("read {} 12-megapixel glyphs", 10): lambda n: ["read", glyph_model(), inputs.glyph_photos(n)],
        ("read {} 12-megapixel pages", 3): lambda n: ["read", line_model(), inputs.page_photos(n)],
        ("read regions of {} 12-megapixel photos", 3): _regions,
        ("teach {} classes from a font", 300): lambda n: _teach(
            "--font", inputs.font_file(inputs.HANZI), "--chars", inputs.hanzi(n)
        ),
        ("read 1 glyph; {} classes", 300): lambda n: [
            *("read", inputs.hanzi_model(n), _first(inputs.hanzi_glyphs(300)))
        ],
        ("read 3,000 glyphs; {} classes", 300): lambda n: [
            *("read", inputs.hanzi_model(n), inputs.hanzi_glyphs(3_000))
        ],
        ("info; {} classes", 300): lambda n: ["info", inputs.hanzi_model(n)],
        ("teach {} lines", 200): lambda n: _teach(lines(n, 0)),
        ("teach {} pages", 2): lambda n: _teach(pages(n)),
        ("read 1 line; {} taught", 200): lambda n: ["read", line_model(n), _first(lines(200, 1))],
        ("read {} line files", 200): lambda n: ["read", line_model(), lines(n, 1)],
        ("read 200 lines; lexicon of {}", 10_000): lambda n: [
            *("read", line_model(), lines(200, 1), "--lexicon", inputs.lexicon(n))
        ],
        ("test {} lines, with a report", 200): lambda n: [
            *("test", line_model(), lines(n, 1), "--report", f"{scratch()}.html")
        ],
        ("read a PDF of {} pages", 20): lambda n: ["read", line_model(), inputs.book(n, "pdf")],
        ("read a 1-bit TIFF of {} pages", 10): lambda n: ["read", line_model(), inputs.book(n, "tif")],
        ("read {} pages, with overlays", 2): lambda n: [
            "read",
            line_model(),
            pages(n),
            "--overlay",
            scratch(),
        ],
        ("read {} line files with the starter", 200): lambda n: ["read", "starter", lines(n, 1)],
        ("make a PDF of {} pages searchable", 10): lambda n: [
            *("read", line_model(), inputs.book(n, "pdf"), "--format", "pdf")
        ],
        ("make a 1-bit TIFF of {} pages a PDF", 10): lambda n: [
            *("read", line_model(), inputs.book(n, "tif"), "--format", "pdf")
        ],
    }
    cases["read {} pages as page, a file for each", 2] = lambda n: [
        *("read", line_model(), pages(n), "--format", "page", "--output", scratch())
    ]
    for name, ending in ("HEIC", "heic"), ("AVIF", "avif"), ("JPEG 2000", "jp2"):
        cases[f"read {{}} 12-megapixel pages in {name}", 3] = lambda n, ending=ending: [
            *("read", line_model(), inputs.converted_photos(n, ending))
        ]
    for form in "text", "jsonl", "tsv", "hocr", "alto", "pdf":
        cases[f"read {{}} pages as {form}", 2] = lambda n, form=form: [
            *("read", line_model(), pages(n), "--format", form)
        ]
    for method in METHODS:
        cases[f"teach {{}} glyphs by {method}", 200] = lambda n, by=method: _teach(
            glyphs(n, 0), "--method", by
        )
        cases[f"read {{}} glyphs by {method}", 1_000] = lambda n, by=method: [
            *("read", glyph_model(200, by), glyphs(n, 1))
        ]
    return cases


def _xml_files(count: int, form: str) -> list[str]:
    return sorted(map(str, Path(inputs.marked_pages(count, form)).glob("*.xml")))


def _commands_either_way() -> Cases:
    """The commands that are timed both with and without PP-OCRv6."""
    return {
        ("read {} pages with the starter", 2): lambda n: ["read", "starter", pages(n)],
        ("teach {} ALTO pages", 2): lambda n: _teach(inputs.marked_pages(n, "alto")),
        ("read {} ALTO files, and write them back", 2): lambda n: [
            *("read", line_model(), *_xml_files(n, "alto"), "--format", "alto", "--output", scratch())
        ],
        ("read {} PAGE files, and write them back", 2): lambda n: [
            *("read", line_model(), *_xml_files(n, "page"), "--format", "page", "--output", scratch())
        ],
        ("teach {} whole photos", 20): lambda n: _teach(inputs.display_photos(n, 0), "--layout", "photo"),
        ("read 1 whole photo; {} taught", 20): lambda n: [
            *("read", photo_model(n), f"{inputs.display_photos(20, 1)}/0.jpg")
        ],
        ("read {} whole photos", 20): lambda n: ["read", photo_model(), inputs.display_photos(n, 1)],
        ("read {} whole 12-megapixel photos", 5): lambda n: [
            *("read", photo_model(), inputs.display_photos(n, 1, 12))
        ],
        ("teach {} frames of a fixed camera", 20): lambda n: _teach(
            f"{inputs.frames(n, 0)}/table.csv", "--regions", f"{inputs.frames(n, 0)}/regions.json"
        ),
        ("read {} frames of a fixed camera", 50): lambda n: ["read", camera_model(), inputs.frames(n, 1)],
        ("watch a video of {} frames", 50): lambda n: [
            "watch",
            camera_model(),
            f"{inputs.video(n)}/frames.avi",
        ],
    }


def _arrays(count: int, seed: int) -> tuple[np.ndarray, list[str]]:
    files = sorted(Path(glyphs(count, seed)).rglob("*.png"), key=lambda file: int(file.stem))
    return np.array([Image.open(file) for file in files]), [file.parent.name for file in files]


def _one_by_one(model: str, folder: str, count: int, **options: object) -> Work:
    read, files = glyphlearn.load(model).read, sorted(Path(folder).rglob("*.[jp][pn]g"))[:count]
    glyphlearn.load(model).read(files[0], **options)  # loads the kernels
    return lambda: [read(file, **options) for file in files]


def _many(model: str, images: object) -> Work:
    loaded = glyphlearn.load(model)
    next(loaded.read_many(images))
    return lambda: deque(loaded.read_many(images), maxlen=0)


def _python_cases() -> Cases:
    return {
        ("teach {} arrays", 1_000): lambda n: partial(glyphlearn.teach, *_arrays(n, 0)),
        ("save a model of {} classes", 300): lambda n: partial(
            glyphlearn.load(inputs.hanzi_model(n)).save, scratch()
        ),
        ("`read_many`, {} arrays", 10_000): lambda n: _many(
            glyph_model(), np.tile(_arrays(1_000, 1)[0], (n // 1_000, 1, 1))
        ),
        ("`read_many`, {} glyph files", 1_000): lambda n: _many(glyph_model(), glyphs(n, 1)),
        ("`read_many`, {} line files", 200): lambda n: _many(line_model(), lines(n, 1)),
        ("`read`, {} glyphs", 100): lambda n: _one_by_one(glyph_model(), glyphs(1_000, 1), n),
        ("`read`, {} lines", 20): lambda n: _one_by_one(line_model(), lines(200, 1), n),
        ("`read`, {} rows", 20): lambda n: _one_by_one(glyph_model(), inputs.rows(500), n, layout="line"),
        ("`read`, {} lines; lexicon of 100,000", 3): lambda n: _one_by_one(
            line_model(), lines(200, 1), n, lexicon=inputs.lexicon(100_000)
        ),
        ("`read`, regions of {} 12-megapixel photos", 2): lambda n: _one_by_one(
            line_model(), inputs.form_photos(30), n, regions=f"{inputs.form_photos(30)}/regions.json"
        ),
        ("`read`, {} lines with the starter", 20): lambda n: _one_by_one("starter", lines(200, 1), n),
        ("`read_many`, {} 12-megapixel pages in HEIC", 3): lambda n: _many(
            line_model(), inputs.converted_photos(n, "heic")
        ),
        ("`write`, {} pages as PAGE", 2): lambda n: _writing(pages(n), "page"),
        ("`write`, {} pages as PDF", 2): lambda n: _writing(pages(n), "pdf"),
        ("`write`, a PDF of {} pages as PDF", 10): lambda n: _writing(inputs.book(n, "pdf"), "pdf"),
    }


def _writing(images: str, form: str) -> Work:
    results, out = list(glyphlearn.load(line_model()).read_many(images)), scratch()
    documents = results if form == "page" else [results]  # a PAGE file holds one page
    return lambda: [glyphlearn.write(document, out, form) for document in documents]


def _round_trip(count: int) -> Work:
    model, files, out = glyphlearn.load(line_model()), _xml_files(count, "page"), scratch()
    model.read(files[0])
    return lambda: [glyphlearn.write(result, out, "page") for result in model.read_many(files)]


def _watching(source: str, count: int) -> Work:
    from glyphlearn.watching import watch

    model = glyphlearn.load(camera_model())
    model.read(f"{inputs.frames(50, 1)}/0.jpg")

    def work() -> None:
        with closing(watch(model, source)) as seen:
            deque(islice(seen, count), maxlen=0)

    return work


def _python_either_way() -> Cases:
    return {
        ("`read_many` and `write`, {} PAGE files", 2): _round_trip,
        ("`read`, {} whole photos", 20): lambda n: _one_by_one(photo_model(), inputs.display_photos(n, 1), n),
        ("`read`, {} frames of a fixed camera", 50): lambda n: _one_by_one(
            camera_model(), inputs.frames(n, 1), n
        ),
        ("`watch`, a video of {} frames", 50): lambda n: _watching(f"{inputs.video(n)}/frames.avi", n),
        ("`watch`, a folder of {} frames", 50): lambda n: _watching(inputs.frames(n, 1), n),
    }


def _estimator(name: str, count: int) -> Work:
    from glyphlearn import learners

    images, labels = _arrays(count, 0)
    if name in ON_ROWS:
        images = (images[:, ::3, ::3] < 130).reshape(count, -1).astype(np.float32)

    def work(count: int) -> object:
        fitted = getattr(learners, name)().fit(images[:count], labels[:count])
        return (fitted.transform if name in TRANSFORMERS else fitted.predict)(images[:count])

    work(40)
    return partial(work, count)


@contextmanager
def _server(*words: str) -> Iterator[str]:
    """Run a command that listens on any free port of loopback, and give its address."""
    command = [sys.executable, "-m", "glyphlearn", *words, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://\S+/", line)))
        finally:
            server.terminate()


def _studio(folder: str, then: Callable[[object], object] | None = None) -> Work:
    """Until it has caught up with the folder or, after that, for `then`."""
    from tests.studio_kit import Client

    def work() -> float | None:
        with _server("studio", folder) as url, Client(base_url=url, trust_env=False, timeout=600) as studio:
            studio.settled()
            return then and timed(then, studio)[1]

    return work


def _serving(model: str, folder: str, count: int) -> Work:
    """One client's requests, once the server is ready."""
    import httpx

    bodies = [file.read_bytes() for file in sorted(Path(folder).rglob("*.[jp][pn]g"))[:count]]

    def work() -> float:
        with (
            _server("serve", model) as url,
            httpx.Client(base_url=url, trust_env=False, timeout=600) as client,
        ):
            return timed(lambda: [client.post("/read", content=body).raise_for_status() for body in bodies])[
                1
            ]

    return work


def _serve_cases() -> Cases:
    return {
        ("{} glyphs", 100): lambda n: _serving(glyph_model(), glyphs(1_000, 1), n),
        ("{} lines", 20): lambda n: _serving(line_model(), lines(200, 1), n),
        ("{} pages", 2): lambda n: _serving(line_model(), pages(n), n),
        ("{} whole photos", 20): lambda n: _serving(photo_model(), inputs.display_photos(n, 1), n),
        ("{} frames of a fixed camera", 50): lambda n: _serving(camera_model(), inputs.frames(n, 1), n),
    }


def _posting(model: str, folder: str, count: int) -> Work:
    files = sorted(Path(folder).rglob("*.[jp][pn]g"))[:count]
    Path(served := scratch()).mkdir()
    Path(served, "model.glyph").write_bytes(Path(model).read_bytes())
    Path(served, ".studio").mkdir()
    Path(served, ".studio/kind").write_text(glyphlearn.load(model).layout)
    return _studio(
        served,
        lambda studio: [studio.post("/read", content=f.read_bytes()).raise_for_status() for f in files],
    )


def _labelling(count: int) -> Work:
    def label(studio: object) -> None:
        for letter in "ABCDEFGHIJ":
            studio.do("label", names=studio.rows("groups")[0]["images"], label=letter)

    return _studio(scratch(inputs.loose_glyphs(count)), label)


def _untranscribed(count: int) -> str:
    for text in Path(folder := scratch(pages(count))).glob("*.txt"):
        text.unlink()
    return folder


def _studio_cases() -> Cases:
    return {
        ("open {} glyphs", 2_000): lambda n: _studio(scratch(inputs.loose_glyphs(n))),
        ("label 10 groups among {} glyphs", 2_000): _labelling,
        ("open {} pages", 2): lambda n: _studio(_untranscribed(n)),
        ("`/read`, {} glyphs", 100): lambda n: _posting(glyph_model(), glyphs(1_000, 1), n),
        ("`/read`, {} lines", 20): lambda n: _posting(line_model(), lines(200, 1), n),
        ("`/read`, {} 12-megapixel pages", 1): lambda n: _posting(line_model(), inputs.page_photos(30), n),
    }


_ESTIMATOR_CASES = {
    (f"`{name}`, fit and apply to {{}}", 500): partial(_estimator, name)
    for name in (*ON_IMAGES, *ON_ROWS, *TRANSFORMERS)
}


def _also_pretrained(cases: Cases) -> Cases:
    return {key: make for key, make in cases.items() if key[0] in ALSO_PRETRAINED}


_BY_INTERFACE = {
    "command": _command_cases() | _commands_either_way(),
    "command, pretrained": _also_pretrained(_command_cases()) | _commands_either_way(),
    "python": _python_cases() | _python_either_way(),
    "python, pretrained": _also_pretrained(_python_cases()) | _python_either_way(),
    "estimators": _ESTIMATOR_CASES,
    "studio": _studio_cases(),
    "studio, pretrained": _studio_cases(),
    "serve": _serve_cases(),
    "serve, pretrained": _serve_cases(),
}
CASES = [Case(name, *key, make) for name, cases in _BY_INTERFACE.items() for key, make in cases.items()]
