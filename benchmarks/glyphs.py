"""Glyphs from few examples."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import glyphlearn
from benchmarks import inspection
from benchmarks.common import Run, print_table
from glyphlearn.datasets.sources import list_source
from glyphlearn.evaluation.summary import Summary
from glyphlearn.images.folders import image_files

SETS = """digits drum-gas drum-power drum-water lcd-cold lcd-dots lcd-italic meters-mixed faces parts shapes
pen-letters photo-letters""".split()  # noqa: SIM905
HEADER = ["Error", "Read", "Wrong among read", "Right kept", "Untaught let in", "Teaching (processor s)"]

Answers = list[tuple[float, bool]]  # each one's confidence, and whether it is right


class Measured(NamedTuple):
    """One model's figures of HEADER, its answers to the whole test set, and what teaching said of it."""

    figures: list[float]
    answers: Answers
    summary: Summary

    @property
    def as_expected(self) -> bool:
        low, high = self.summary.error_range
        return 100 * low <= self.figures[0] <= 100 * high


def report(run: Run) -> None:
    glyphlearn.teach(run.data / "glyphs/parts/train", pretrained=run.pretrained)  # loads the kernels
    answers = _sets(run, "built-in", "off")
    if run.pretrained != "off":
        _sets(run, "with PP-OCRv6", run.pretrained)
    if run.peers:
        print_table(
            "The best peer of each set",
            ["Set", "Error (%)", "Peer", "Teaching the CNN (s)"],
            ([name, *_peer(run, run.data / "glyphs" / name)] for name in SETS),
        )
    whole_only = {
        "Omniglot, error in the 20 runs (%)": _omniglot,
        "ORL, error with 1 and 5 images a person (%)": _orl,
    }
    print_table(
        "Further measures, built-in",
        ["Measure", "Result"],
        [
            ["Steel surfaces, error (%)", _steel(run)],
            *(
                [name, "not for tuning" if run.tuning else measure(run)]
                for name, measure in whole_only.items()
            ),
            ["`not-a-digit` crops let in (%)", _not_a_digit(run)],
            ["Calibration error", _calibration_error(answers)],
        ],
    )
    inspection.report(run)


def _sets(run: Run, title: str, pretrained: str | None) -> Answers:
    """Print each set's figures, as means over the seeds, and return all the answers."""
    sets: list[list[Measured]] = []

    def rows() -> Iterator[list[str]]:
        for name in SETS:
            teachers = (
                partial(glyphlearn.teach, seed=seed, pretrained=pretrained) for seed in range(run.seeds)
            )
            sets.append(seeds := [_measure(run, run.data / "glyphs" / name, teach) for teach in teachers])
            means = np.mean([each.figures for each in seeds], axis=0)
            ranges = (100 * np.array(each.summary.error_range) for each in seeds)
            expected = ", ".join(f"{low:.1f}-{high:.1f}" for low, high in ranges)
            kept = _count(["PP-OCRv6" in each.summary.looks_at for each in seeds])
            inside = _count([each.as_expected for each in seeds])
            yield [name, *(f"{mean:.1f}" for mean in means), kept, expected, inside]
        columns = np.mean([[each.figures for each in seeds] for seeds in sets], axis=0).T
        inside = _count([each.as_expected for seeds in sets for each in seeds])
        yield ["**mean**", *map(_over_seeds, columns), "", "", inside]

    header = ["Set", *HEADER, "Keeps PP-OCRv6", "Expected", "Error inside it"]
    print_table(f"Glyphs from few examples, {title} (%)", header, rows())
    return [answer for seeds in sets for each in seeds for answer in each.answers]


def _count(holds: list[bool]) -> str:
    return f"{sum(holds)} of {len(holds)}"


def _over_seeds(figures: Sequence[float]) -> str:
    return f"{np.mean(figures):.2f} ({', '.join(f'{figure:.2f}' for figure in figures)})"


def _listed(folder: Path) -> tuple[list, list[str]]:
    entries = list_source(folder)
    return [entry.image for entry in entries], [entry.label for entry in entries]


def _test_set(run: Run, folder: Path) -> list[Sequence]:
    return [run.tested(part) for part in _listed(folder / "test")]


def _measure(run: Run, folder: Path, teach: Callable[..., glyphlearn.Model]) -> Measured:
    test, start = _test_set(run, folder), time.process_time()
    model = teach(folder / "train")
    seconds = time.process_time() - start
    whole = model.test(*test)

    second = set(model.labels[::2])
    taught = [
        (file, label) for file, label in zip(*_listed(folder / "train"), strict=True) if label in second
    ]
    half = teach(*zip(*taught, strict=True)).test(*test)
    kept = np.mean([result.status == "read" for label, result in half.taught if result.guess == label])

    shares = whole.error, whole.trade_off().read, whole.trade_off().wrong, kept, half.trade_off().false_accept
    answers = [(result.confidence, result.guess == label) for label, result in whole.taught]
    return Measured([*(100 * share for share in shares), seconds], answers, model.summary)


def _peer(run: Run, folder: Path) -> list[str]:
    from benchmarks.peers import best_peer

    error, peer, seconds = best_peer(*_listed(folder / "train"), *_test_set(run, folder))
    return [f"{100 * error:.1f}", peer, f"{seconds:.1f}"]


def _error(run: Run, folder: Path, seed: int) -> float:
    model = glyphlearn.teach(folder / "train", seed=seed, pretrained="off")
    return 100 * model.test(*_test_set(run, folder)).error


def _steel(run: Run) -> str:
    return _over_seeds([_error(run, run.data / "surfaces/steel", seed) for seed in range(run.seeds)])


def _omniglot(run: Run) -> str:
    folders = sorted((run.data / "omniglot/runs").iterdir())
    return _over_seeds(
        [np.mean([_error(run, folder, seed) for folder in folders]) for seed in range(run.seeds)]
    )


def _orl(run: Run) -> str:
    files, labels = (np.array(part).reshape(40, 10) for part in _listed(run.data / "orl"))
    errors = {1: [], 5: []}
    for count, seed in ((count, seed) for count in errors for seed in range(10)):
        shuffled = np.random.default_rng(seed).permuted(files, axis=1)
        model = glyphlearn.teach(
            shuffled[:, :count].ravel().tolist(), labels[:, :count].ravel(), pretrained="off"
        )
        errors[count].append(
            model.test(shuffled[:, count:].ravel().tolist(), labels[:, count:].ravel()).error
        )
    return ", ".join(f"{100 * np.mean(each):.2f}" for each in errors.values())


def _not_a_digit(run: Run) -> str:
    folder = run.data / "glyphs/meters-mixed"
    results = glyphlearn.teach(folder / "train", pretrained="off").read_many(
        run.tested(list(image_files(folder / "not-a-digit")))
    )
    return f"{100 * np.mean([result.status == 'read' for result in results]):.1f}"


def _calibration_error(answers: Answers) -> str:
    """The gap between confidence and being right in ten equal bins, weighted by how full each is."""
    confidence, right = np.transpose(answers)
    gaps = np.bincount(np.minimum(10 * confidence, 9).astype(int), confidence - right)
    return f"{abs(gaps).sum() / len(answers):.3f}"
