"""Glyphs from few examples."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import glyphlearn
from benchmarks import inspection
from benchmarks.common import Run, print_table, timed
from glyphlearn.datasets.sources import list_source
from glyphlearn.images.folders import image_files

# The error in per cent that each set must not exceed: the best peer's when the targets were set.
TO_BEAT = {
    "digits": 7.6,
    "drum-gas": 9.5,
    "drum-power": 11.8,
    "drum-water": 21.5,
    "lcd-cold": 16.7,
    "lcd-dots": 25.0,
    "lcd-italic": 11.5,
    "meters-mixed": 17.1,
    "faces": 5.9,
    "parts": 10.0,
    "shapes": 9.9,
    "pen-letters": 19.4,
    "photo-letters": 32.6,
}


class Measured(NamedTuple):
    """One set's figures. Shares are in per cent."""

    error: float
    read: float
    wrong: float
    kept: float
    let_in: float
    seconds: float
    peer_error: float
    peer_seconds: float
    peer: str
    answers: list[tuple[float, bool]]

    def cells(self) -> list[str]:
        shares = [f"{share:.1f}" for share in (self.read, self.wrong, self.kept, self.let_in)]
        errors = [f"{self.peer_error:.1f} {self.peer}", f"**{self.error:.1f}**"]
        return [*errors, *shares, f"{self.seconds:.2f}", f"{self.peer_seconds:.1f}"]


def report(run: Run) -> None:
    glyphlearn.teach(run.data / "glyphs/parts/train")  # loads the kernels
    sets: list[Measured] = []

    def rows() -> Iterator[list[object]]:
        for name, to_beat in TO_BEAT.items():
            sets.append(_measure(run, run.data / "glyphs" / name))
            yield [name, to_beat, *sets[-1].cells()]
        mean = Measured(*np.mean([measured[:-2] for measured in sets], axis=0), "", [])
        yield ["**mean**", f"{np.mean(list(TO_BEAT.values())):.1f}", *mean.cells()]

    header = ["Set", "Error to beat", "Best peer's error", "Error", "Read", "Wrong among read"]
    header += ["Right kept", "Untaught let in", "Teaching (s)", "CNN (s)"]
    print_table("Glyphs from few examples (%)", header, rows())
    slowest = max(measured.seconds / measured.peer_seconds for measured in sets)
    print_table(
        "Further measures",
        ["Measure", "Result"],
        [
            ["Omniglot, error in the 20 runs (%)", "not for tuning" if run.tuning else _omniglot(run.data)],
            [
                "ORL, error with 1 and 5 images a person (%)",
                "not for tuning" if run.tuning else _orl(run.data),
            ],
            ["`not-a-digit` crops let in (%)", _not_a_digit(run)],
            ["Calibration error", _calibration_error([answer for each in sets for answer in each.answers])],
            ["Teaching time over the CNN's, worst set", f"{slowest:.2f}"],
        ],
    )
    inspection.report(run)


def _listed(folder: Path) -> tuple[list, list[str]]:
    entries = list_source(folder)
    return [entry.image for entry in entries], [entry.label for entry in entries]


def _measure(run: Run, folder: Path) -> Measured:
    files, labels = _listed(folder / "train")
    test = [run.tested(part) for part in _listed(folder / "test")]
    model, seconds = timed(glyphlearn.teach, folder / "train")
    whole = model.test(*test)

    second = set(model.labels[::2])
    taught = [(file, label) for file, label in zip(files, labels, strict=True) if label in second]
    half = glyphlearn.teach(*zip(*taught, strict=True)).test(*test)
    kept = np.mean([result.status == "read" for label, result in half.taught if result.guess == label])

    peer_error, peer, peer_seconds = np.nan, "", np.nan
    if run.peers:
        from benchmarks.peers import best_peer

        peer_error, peer, peer_seconds = best_peer(files, labels, *test)
    shares = whole.error, whole.trade_off().read, whole.trade_off().wrong, kept, half.trade_off().false_accept
    answers = [(result.confidence, result.guess == label) for label, result in whole.taught]
    return Measured(
        *(100 * share for share in shares), seconds, 100 * peer_error, peer_seconds, peer, answers
    )


def _omniglot(data: Path) -> str:
    runs = sorted((data / "omniglot/runs").iterdir())
    return f"{100 * np.mean([glyphlearn.teach(run / 'train').test(run / 'test').error for run in runs]):.2f}"


def _orl(data: Path) -> str:
    files, labels = (np.array(part).reshape(40, 10) for part in _listed(data / "orl"))
    errors = {1: [], 5: []}
    for count, seed in ((count, seed) for count in errors for seed in range(10)):
        shuffled = np.random.default_rng(seed).permuted(files, axis=1)
        model = glyphlearn.teach(shuffled[:, :count].ravel().tolist(), labels[:, :count].ravel())
        errors[count].append(
            model.test(shuffled[:, count:].ravel().tolist(), labels[:, count:].ravel()).error
        )
    return ", ".join(f"{100 * np.mean(each):.2f}" for each in errors.values())


def _not_a_digit(run: Run) -> str:
    folder = run.data / "glyphs/meters-mixed"
    results = glyphlearn.teach(folder / "train").read_many(
        run.tested(list(image_files(folder / "not-a-digit")))
    )
    return f"{100 * np.mean([result.status == 'read' for result in results]):.1f}"


def _calibration_error(answers: list[tuple[float, bool]]) -> str:
    """The gap between confidence and being right in ten equal bins, weighted by how full each is."""
    confidence, right = np.transpose(answers)
    gaps = np.bincount(np.minimum(10 * confidence, 9).astype(int), confidence - right)
    return f"{abs(gaps).sum() / len(answers):.3f}"
