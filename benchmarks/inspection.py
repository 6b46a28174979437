"""What a model of glyphs must not be misled by: flaws, several objects, and near copies of its examples."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.metrics import roc_auc_score

import glyphlearn
from benchmarks.common import Run, print_table
from glyphlearn.datasets.sources import list_source
from glyphlearn.images.folders import image_files


def _recompressed(image: Image.Image) -> Image.Image:
    image.save(file := io.BytesIO(), "JPEG", quality=75)
    return Image.open(file)


COPIES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "JPEG": _recompressed,
    "Cropped by 1 px": lambda image: image.crop((1, 1, image.width - 1, image.height - 1)),
    "Enlarged": lambda image: image.resize((2 * image.width, 2 * image.height)),
}


def report(run: Run) -> None:
    print_table(
        "Inspection, taught good images only",
        ["Set", "Bad passed (%)", "Good refused (%)", "AUROC"],
        ([name, *_flaws(run, run.data / "inspection" / name)] for name in ("screws", "tiles")),
    )
    print_table(
        "Two objects in one picture (%)",
        ["Set", "Ambiguous", "Read"],
        ([name, *_pairs(run, run.data / "glyphs" / name)] for name in ("parts", "digits")),
    )
    print_table(
        "With near copies of the examples: refused (and expected error) (%)",
        ["Set", "No copies", *COPIES, "All three"],
        ([name, *_copies(run, run.data / "glyphs" / name)] for name in ("meters-mixed", "faces", "digits")),
    )


def _opened(folder: Path) -> tuple[list[Image.Image], list[str]]:
    entries = list_source(folder)
    return [Image.open(entry.image).convert("RGB") for entry in entries], [entry.label for entry in entries]


def _share(results: list[glyphlearn.Result], status: str) -> float:
    return 100 * float(np.mean([result.status == status for result in results]))


def _flaws(run: Run, folder: Path) -> list[str]:
    model = glyphlearn.teach(folder / "train", pretrained="off")
    good, bad = (
        list(model.read_many(run.tested(list(image_files(folder / "test" / label)))))
        for label in ("good", "_unknown")
    )
    auroc = roc_auc_score([1] * len(good) + [0] * len(bad), [result.confidence for result in good + bad])
    return [f"{_share(bad, 'read'):.1f}", f"{100 - _share(good, 'read'):.1f}", f"{auroc:.2f}"]


def _pairs(run: Run, folder: Path) -> list[str]:
    """Read test images of different labels, two side by side or, for loose parts, in one frame."""
    images, labels = (run.tested(part) for part in _opened(folder / "test"))
    pairs = np.random.default_rng(0).integers(len(images), size=(100, 2))
    join = np.minimum.reduce if folder.name == "parts" else np.hstack
    both = [join([np.array(images[a]), np.array(images[b])]) for a, b in pairs if labels[a] != labels[b]]
    results = list(glyphlearn.teach(folder / "train", pretrained="off").read_many(both))
    return [f"{_share(results, status):.1f}" for status in ("ambiguous", "read")]


def _copies(run: Run, folder: Path) -> list[str]:
    images, labels = _opened(folder / "train")
    test, cells = run.tested(_opened(folder / "test")[0]), []
    for kinds in [], *([kind] for kind in COPIES), list(COPIES):
        copies = [COPIES[kind](image) for kind in kinds for image in images]
        model = glyphlearn.teach(images + copies, labels * (1 + len(kinds)), pretrained="off")
        cells.append(
            f"{100 - _share(list(model.read_many(test)), 'read'):.1f} ({100 * model.summary.error:.1f})"
        )
    return cells
