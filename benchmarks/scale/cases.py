"""What is timed. A case is a function of a size, which makes its inputs and gives the work.

The work is the words of a command, timed as a whole process, or a function, timed alone.
"""

import subprocess
import sys
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import glyphlearn
from benchmarks.scale import inputs
from benchmarks.scale.inputs import glyph_model, glyphs, line_model, lines, pages, scratch

METHODS = "auto", "pcnc", "lira", "som", "lvq", "mlvq", "tlvq", "gng", "art"
ON_IMAGES = "GlyphClassifier", "PCNC", "LIRA", "GNGClassifier", "ARTMatcher"
TRANSFORMERS = "DescriptorCode", "PermutationCode", "RadialGrid"
ON_ROWS = "SOM", "SOMClassifier", "LVQ", "MLVQ", "TLVQ", "GrowingNeuralGas", "ART1", "FuzzyART", "FuzzyARTMAP"

Work = list[str] | Callable[[], object]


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


def _command_cases() -> dict[tuple[str, int], Callable[[int], Work]]:
    cases: dict[tuple[str, int], Callable[[int], Work]] = {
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
    }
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


def _python_cases() -> dict[tuple[str, int], Callable[[int], Work]]:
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


def _studio(folder: str, then: Callable[[object], object] | None = None) -> Work:
    """Until it has caught up with the folder or, after that, for `then`."""
    from tests.studio_kit import Client

    def work() -> float | None:
        from benchmarks.common import timed

        command = [sys.executable, "-m", "glyphlearn", "studio", folder, "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(word for word in server.stderr.readline().split() if word.startswith("http"))
                with Client(base_url=url, trust_env=False, timeout=600) as studio:
                    studio.settled()
                    return then and timed(then, studio)[1]
            finally:
                server.terminate()

    return work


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


def _studio_cases() -> dict[tuple[str, int], Callable[[int], Work]]:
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
_BY_INTERFACE = {
    "command": _command_cases(),
    "python": _python_cases(),
    "estimators": _ESTIMATOR_CASES,
    "studio": _studio_cases(),
}
CASES = [Case(name, *key, make) for name, cases in _BY_INTERFACE.items() for key, make in cases.items()]
