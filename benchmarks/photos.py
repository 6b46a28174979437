"""Whole photos, taught from their values alone, beside stock RapidOCR."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import glyphlearn
from benchmarks import ocr_peers
from benchmarks.common import Run, print_table
from glyphlearn.datasets.sources import list_source

SETS = "pump", "cans", "water-meter"
HEADER = [
    "Set",
    "Taught / tested",
    "Wholly right",
    "By seed",
    "Wrong among read",
    "Right ones kept",
    "Teaching (CPU s)",
    "A photo (CPU ms)",
    "RapidOCR right",
    "RapidOCR (CPU ms)",
]


def report(run: Run) -> None:
    rows = (_row(run, run.data / "photos" / name) for name in SETS if run.wants(name))
    print_table("Whole photos", HEADER, rows)


def _row(run: Run, folder: Path) -> list[object]:
    try:
        return list(_measured(run, folder))
    except glyphlearn.SourceError as error:  # With no detector, the values may be found in none.
        return [folder.name, f"not taught: {error}"]


def _measured(run: Run, folder: Path) -> Iterator[object]:
    entries = run.tested(list_source(folder / "test"))
    files, values = [entry.image for entry in entries], [entry.label for entry in entries]
    right, read, teaching, reading = [], [], [], []
    for seed in range(run.seeds):
        start = time.process_time()
        model = glyphlearn.teach(folder / "train", seed=seed, pretrained=run.pretrained)
        teaching.append((taught := time.process_time()) - start)
        results = list(model.read_many(files, jobs=1))
        reading.append((time.process_time() - taught) / len(files))
        right.append([result.guess == value for result, value in zip(results, values, strict=True)])
        read.append([result.status == "read" for result in results])
    is_right, is_read = np.array(right), np.array(read)
    yield from (folder.name, f"{len(model.examples)} / {len(files)}", f"{is_right.sum() / run.seeds:.1f}")
    yield ", ".join(map(str, is_right.sum(axis=1)))
    yield f"{(is_read & ~is_right).sum()} of {is_read.sum()}"
    yield f"{(is_read & is_right).sum() / max(is_right.sum(), 1):.0%}"
    yield from (f"{np.mean(teaching):.0f}", f"{1000 * np.mean(reading):.0f}")
    if not run.peers:
        yield from ("", "")
        return
    boxes, seconds = ocr_peers.rapidocr_photos(files)
    # It cannot know which text is meant, so it is right if any of its boxes has each line, spaces aside.
    found = ({text.replace(" ", "") for text in texts} for texts in boxes)
    yield sum(
        texts >= set(value.replace(" ", "").splitlines()) for texts, value in zip(found, values, strict=True)
    )
    yield f"{1000 * seconds / len(files):.0f}"
