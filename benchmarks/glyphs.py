"""Glyphs from few examples."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import glyphlearn
from benchmarks import inspection
from benchmarks.common import Run, print_table
from glyphlearn.datasets.sources import list_source
from glyphlearn.images.folders import image_files

SETS = """digits drum-gas drum-power drum-water lcd-cold lcd-dots lcd-italic meters-mixed faces parts shapes
pen-letters photo-letters""".split()  # noqa: SIM905
HEADER = ["Error", "Read", "Wrong among read", "Right kept", "Untaught let in", "Teaching (processor s)"]

Answers = list[tuple[float, bool]]  # each one's confidence, and whether it is right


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
    answers: Answers = []

    def rows() -> Iterator[list[str]]:
        sets = []
        for name in SETS:
            teachers = (
                partial(glyphlearn.teach, seed=seed, pretrained=pretrained) for seed in range(run.seeds)
            )
            seeds = [_measure(run, run.data / "glyphs" / name, teach) for teach in teachers]
            answers.extend(answer for _, some, _ in seeds for answer in some)
            sets.append([figures for figures, _, _ in seeds])
            kept = sum("PP-OCRv6" in looks_at for _, _, looks_at in seeds)
            yield [name, *(f"{mean:.1f}" for mean in np.mean(sets[-1], axis=0)), f"{kept} of {run.seeds}"]
        yield ["**mean**", *(_over_seeds(column) for column in np.mean(sets, axis=0).T), ""]

    print_table(f"Glyphs from few examples, {title} (%)", ["Set", *HEADER, "Keeps PP-OCRv6"], rows())
    return answers


def _over_seeds(figures: Sequence[float]) -> str:
    return f"{np.mean(figures):.2f} ({', '.join(f'{figure:.2f}' for figure in figures)})"


def _listed(folder: Path) -> tuple[list, list[str]]:
    entries = list_source(folder)
    return [entry.image for entry in entries], [entry.label for entry in entries]


def _test_set(run: Run, folder: Path) -> list[Sequence]:
    return [run.tested(part) for part in _listed(folder / "test")]


def _measure(
    run: Run, folder: Path, teach: Callable[..., glyphlearn.Model]
) -> tuple[list[float], Answers, str]:
    """Return the figures of HEADER, the answers to the whole test set, and what the model looks at."""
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
    return [*(100 * share for share in shares), seconds], answers, model.summary.looks_at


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
