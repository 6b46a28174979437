"""Whole pages, with and without the pretrained networks, beside Tesseract."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

import glyphlearn
from benchmarks import ocr_peers
from benchmarks.common import Run, print_table, processor_timed
from glyphlearn.datasets.listing import Listing
from glyphlearn.datasets.text_images import as_pages
from glyphlearn.evaluation.line_matching import matched_lines
from glyphlearn.evaluation.metrics import character_error
from glyphlearn.results import Line
from glyphlearn.text import one_line


class Case(NamedTuple):
    """A set, with Tesseract's language and mode for it."""

    folder: str
    language: str
    mode: int = 3
    pretrained: bool = True
    built_in: bool = True


CASES = [
    Case("documents/marginalia", "lat"),
    Case("documents/periodical-1910", "fra"),
    Case("documents/bestiary", "fra"),
    Case("pages/devanagari", "san", pretrained=False),  # PP-OCRv6 lacks the script, so it is not used
    Case("documents/vertical-chinese", "chi_tra_vert", built_in=False),  # two pages show too few characters
    Case("pages/fraktur-1809", "frk", 6, pretrained=False),
    Case("pages/typewriter-diary", "fra", pretrained=False),
]


def report(run: Run) -> None:
    header = ["Set", "Networks", "CER", "Each seed", "Reading (ms)", "Tesseract's CER", "(ms)"]
    rows = (row for case in CASES if run.wants(case.folder) for row in _measure(run, case))
    print_table("Whole pages (%)", header, rows)


def _measure(run: Run, case: Case) -> Iterator[list[str]]:
    listing = as_pages(Listing.of(run.data / case.folder / "test"))
    files, texts = list(map(str, run.tested(listing.images))), run.tested(listing.labels)
    peer = _tesseract(case, files, texts) if run.peers else ["", ""]
    settings = {"built-in": "off"} if case.built_in else {}
    settings |= {"pretrained": run.pretrained} if case.pretrained and run.pretrained != "off" else {}
    for networks, setting in settings.items():
        errors, times = [], []
        for seed in range(run.seeds):
            model = glyphlearn.teach(run.data / case.folder / "train", seed=seed, pretrained=setting)
            model.read(files[0])  # loads the kernels
            results, seconds = processor_timed(list, model.read_many(files, jobs=1))
            times.append(1000 * seconds / len(files))
            errors.append(_error(texts, [result.lines for result in results]))
        each = ", ".join(f"{error:.2f}" for error in errors)
        yield [case.folder, networks, f"**{np.mean(errors):.2f}**", each, f"{np.median(times):.0f}", *peer]
        peer = ["", ""]


def _error(texts: Sequence[str], pages: list[list[Line]]) -> float:
    """Found and true lines are matched one to one, and a line that is left over counts in full."""
    pairs = [pair for text, lines in zip(texts, pages, strict=True) for pair in matched_lines(text, lines)]
    return 100 * character_error([(text, one_line(line.guess) if line else "") for text, line in pairs])


def _tesseract(case: Case, files: list[str], texts: Sequence[str]) -> list[str]:
    """Its CER and time. For its sake the long s is folded, and so are spaces if the truth has none."""
    folded = str.maketrans(
        {"\N{LATIN SMALL LETTER LONG S}": "s"} | ({} if " " in "".join(texts) else {" ": ""})
    )
    read, seconds = ocr_peers.tesseract(files, case.language, case.mode)
    pages = [
        [Line(line, line, 0.0, (0, 0, 0, 0), [], "read") for line in page.translate(folded).splitlines()]
        for page in read
    ]
    error = _error([text.translate(folded) for text in texts], pages)
    return [f"{error:.1f}", f"{1000 * seconds / len(files):.0f}"]
