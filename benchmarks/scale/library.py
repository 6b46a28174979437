"""The cases of the Python interface and the estimators. Each gives a function, which is timed alone."""

from collections import deque
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

import glyphlearn
from benchmarks.scale import inputs
from benchmarks.scale.cases import WITH_PPOCR
from benchmarks.scale.inputs import glyphs, lines, scratch
from benchmarks.scale.models import of_boards, of_frames, of_glyphs, of_hanzi, of_lines, of_photos

ON_IMAGES = "GlyphClassifier", "PCNC", "LIRA", "GNGClassifier", "ARTMatcher"
ON_ROWS = "SOMClassifier", "LVQ", "MLVQ", "TLVQ", "ART1", "FuzzyARTMAP"
TRANSFORMERS = "DescriptorCode", "PermutationCode"

Work = Callable[[], object]


def _arrays(count: int, seed: int) -> tuple[np.ndarray, list[str]]:
    files = sorted(Path(glyphs(count, seed)).rglob("*.png"), key=lambda file: int(file.stem))
    return np.array([Image.open(file) for file in files]), [file.parent.name for file in files]


def _one_by_one(model: str, folder: str, count: int, **options: object) -> Work:
    read, files = glyphlearn.load(model).read, inputs.images(folder)[:count]
    glyphlearn.load(model).read(files[0], **options)  # loads the kernels
    return lambda: [read(file, **options) for file in files]


def _many(model: str, images: object) -> Work:
    loaded = glyphlearn.load(model)
    next(loaded.read_many(images))
    return lambda: deque(loaded.read_many(images), maxlen=0)


def _searchable(count: int) -> Work:
    model, book, out = glyphlearn.load("starter"), f"{inputs.book(count, 'pdf')}/book.pdf", scratch()
    model.read(inputs.images(lines(200, 1))[0])
    return lambda: glyphlearn.write(model.read_many(book), out, "pdf")


def _round_trip(count: int) -> Work:
    model, files, out = glyphlearn.load(of_lines().model()), inputs.xml_files(count, "page"), scratch()
    model.read(files[0])
    return lambda: [glyphlearn.write(result, out, "page") for result in model.read_many(files)]


def _watching(count: int) -> Work:
    from glyphlearn.watching import watch

    model, folder = glyphlearn.load(of_frames().model()), inputs.frames(count, 1)
    model.read(f"{folder}/0.jpg")

    def work() -> None:
        with closing(watch(model, folder)) as seen:
            deque(islice(seen, count), maxlen=0)

    return work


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


BUILT_IN = {
    ("teach {} arrays", 1_000): lambda n: partial(glyphlearn.teach, *_arrays(n, 0)),
    ("save a model of {} classes", 300): lambda n: partial(
        glyphlearn.load(of_hanzi(n).model()).save, scratch()
    ),
    ("`read_many`, {} glyph files", 1_000): lambda n: _many(of_glyphs().model(), glyphs(n, 1)),
    ("`read`, {} glyphs", 100): lambda n: _one_by_one(of_glyphs().model(), glyphs(1_000, 1), n),
    ("`read`, {} inspected boards", 30): lambda n: _one_by_one(of_boards().model(), inputs.boards(n, 1), n),
    ("`read`, {} lines; lexicon of 100,000", 3): lambda n: _one_by_one(
        of_lines().model(), lines(200, 1), n, lexicon=inputs.lexicon(100_000)
    ),
    ("`read_many` and `write`, {} PAGE files", 1): _round_trip,
    ("the starter makes a PDF of {} pages searchable", 1): _searchable,
}
EITHER_WAY = {
    ("`read`, {} lines", 20): lambda n: _one_by_one(of_lines().model(), lines(200, 1), n),
    ("`read`, {} whole photos", 3): lambda n: _one_by_one(
        of_photos().model(), inputs.display_photos(100, 1), n
    ),
    ("`watch`, a folder of {} frames", 10): _watching,
}
ESTIMATORS = {
    (f"`{name}`, fit and apply to {{}}", 500): partial(_estimator, name)
    for name in (*ON_IMAGES, *ON_ROWS, *TRANSFORMERS)
}
TABLES = {"Python": BUILT_IN | EITHER_WAY, f"Python{WITH_PPOCR}": EITHER_WAY, "The estimators": ESTIMATORS}
