"""Lines, with and without the pretrained network, beside Tesseract and RapidOCR."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from rapidfuzz.distance import Levenshtein

import glyphlearn
from benchmarks import ocr_peers
from benchmarks.common import Run, print_table, processor_timed, timed
from glyphlearn import Result
from glyphlearn.datasets.listing import Listing
from glyphlearn.datasets.sources import list_source
from glyphlearn.datasets.text_images import openers
from glyphlearn.evaluation.metrics import character_error
from glyphlearn.text import one_line


class Case(NamedTuple):
    """A set, with Tesseract's language and mode for it. `taught` takes so many of every fourth line."""

    folder: str
    language: str
    mode: int
    taught: int | None = None
    pretrained: bool = True

    @property
    def name(self) -> str:
        return self.folder + {None: "", 0: ", starter"}.get(self.taught, f", {self.taught} lines")


CASES = [
    Case("lines/print-1476", "frk", 13),
    Case("lines/print-1488", "frk", 13),
    Case("lines/print-1509", "fra", 13),
    Case("lines/typewriter-diary", "fra", 7),
    Case("lines/typewriter-diary", "fra", 7, taught=10, pretrained=False),
    Case("lines/typewriter-diary", "fra", 7, taught=0, pretrained=False),
    Case("lines/typewriter-play", "fra", 7),
    Case("lines/modern-print", "eng", 7, taught=0, pretrained=False),
    Case("lines/modern-print", "eng", 7, pretrained=False),
    Case("lines/pump-displays", "eng", 13),
    Case("lines/lcd-readings", "eng", 13),
    Case("lines/dates", "eng", 7),
    Case("lines/arabic", "ara", 7, pretrained=False),  # PP-OCRv6 lacks these two scripts, so it is not used
    Case("lines/devanagari", "san", 7, pretrained=False),
    Case("documents/notary-1742", "fra", 13),
]
TRUST = {
    "Whole readings: pump-displays and dates": ("pump", "dates"),
    "Whole readings: lcd-readings": ("lcd",),
    "Words: the three books": ("print-1",),
}
Readings = list[tuple[str, Result]]


def report(run: Run) -> None:
    readings: dict[tuple[str, str], Readings] = defaultdict(list)
    header = ["Set", "Networks", "CER", "Each seed", "Expected", "Teaching (s)", "Reading (ms)"]
    header += ["Tesseract's CER", "(ms)", "RapidOCR's CER", "(ms)"]
    rows = (row for case in CASES if run.wants(case.name) for row in _measure(run, case, readings))
    print_table("Lines (%)", header, rows)
    print_table(
        "Trust (%)", ["Unit", "Networks", "Wrong among those read", "Right ones kept"], _trust(readings)
    )


def _measure(run: Run, case: Case, readings: dict[tuple[str, str], Readings]) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        files, texts = zip(
            *run.tested(_test_files(run.data / case.folder / "test", Path(scratch))), strict=True
        )
        peers = _peers(case, list(files), texts) if run.peers else [""] * 4
        settings = {"built-in": "off"} | (
            {"pretrained": run.pretrained} if case.pretrained and run.pretrained != "off" else {}
        )
        for networks, setting in settings.items():
            errors, ranges, times = [], [], []
            for seed in range(1 if case.taught == 0 else run.seeds):
                model, seconds = timed(
                    partial(_teach, run.data / case.folder / "train", case.taught, seed, setting)
                )
                list(model.read_many(files[:5], jobs=1))  # loads the kernels
                results, spent = processor_timed(list, model.read_many(files, jobs=1))
                times.append((seconds, 1000 * spent / len(files)))
                pairs = list(zip(texts, results, strict=True))
                readings[case.name, networks] += pairs
                errors.append(100 * character_error([(text, result.guess or "") for text, result in pairs]))
                ranges.append(model.summary.error_range)
            teaching, reading = np.median(times, axis=0)
            expected = ", ".join(f"{100 * each[0]:.1f}-{100 * each[1]:.1f}" for each in ranges if each)
            each = ", ".join(f"{error:.2f}" for error in errors)
            yield [
                case.name,
                networks,
                f"**{np.mean(errors):.2f}**",
                each,
                expected,
                f"{teaching:.1f}",
                f"{reading:.1f}",
                *peers,
            ]
            peers = [""] * 4


def _teach(folder: Path, taught: int | None, seed: int, pretrained: str | None) -> glyphlearn.Model:
    if taught is None:
        return glyphlearn.teach(folder, seed=seed, pretrained=pretrained)
    if not (entries := list_source(folder)[::4][:taught]):
        return glyphlearn.load("starter")
    images, texts = [entry.image for entry in entries], [entry.label for entry in entries]
    return glyphlearn.teach(images, texts, layout="line", seed=seed, pretrained=pretrained)


def _test_files(folder: Path, scratch: Path) -> list[tuple[str, str]]:
    """Each image and its text. Lines that XML marks are cut out into `scratch`, for every reader alike."""
    if not (listing := Listing.of(folder)).outlines:
        return list(zip(listing.images, listing.labels, strict=True))

    def saved(number: int, name: str, text: str, grey: np.ndarray) -> tuple[str, str]:
        cv2.imwrite(file := str(scratch / f"{number}.png"), grey)
        return file, text

    return [pair for job in openers(listing, saved) for pair in job()]


def _peers(case: Case, files: list[str], texts: tuple[str, ...]) -> list[str]:
    """Each peer's CER and time. The long s is folded, for their sake."""

    def scored(read: list[str], seconds: float) -> list[str]:
        pairs = [
            [text.replace("\N{LATIN SMALL LETTER LONG S}", "s") for text in pair]
            for pair in zip(texts, read, strict=True)
        ]
        return [f"{100 * character_error(pairs):.1f}", f"{1000 * seconds / len(files):.0f}"]

    tesseract = ocr_peers.tesseract(files, case.language, case.mode)
    return scored(*tesseract) + scored(*ocr_peers.rapidocr(files))


def _trust(readings: dict[tuple[str, str], Readings]) -> Iterator[list[str]]:
    """With the seeds pooled."""
    for unit, parts in TRUST.items():
        for networks in "built-in", "pretrained":
            pairs = [
                pair
                for (name, kind), some in readings.items()
                if kind == networks and any(part in name for part in parts)
                for pair in some
            ]
            if pairs:
                marks = _words if unit.startswith("Words") else _wholes
                read, right = np.array([mark for pair in pairs for mark in marks(*pair)]).T
                wrong, total = np.sum(read & ~right), read.sum()
                share = f"{100 * wrong / max(total, 1):.1f} ({wrong} of {total})"
                yield [unit, networks, share, f"{100 * read[right].mean():.1f}"]


def _wholes(text: str, result: Result) -> list[tuple[bool, bool]]:
    return [(result.status == "read", result.guess == one_line(text))]


def _words(text: str, result: Result) -> list[tuple[bool, bool]]:
    words = [word for line in result.lines or () for word in line.words]
    edits = Levenshtein.editops([word.guess for word in words], one_line(text).split())
    wrong = {place for tag, place, _ in edits if tag != "insert"}
    return [(word.text == word.guess, place not in wrong) for place, word in enumerate(words)]
