"""Lines and pages, beside Tesseract."""

import os
import resource
import string
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import glyphlearn
from benchmarks.common import Run, print_table, timed
from glyphlearn.datasets.sources import list_source
from glyphlearn.evaluation.metrics import character_error
from glyphlearn.images.fonts import render_lines

# Each set, and Tesseract's language and mode for it.
SETS = {
    "lines/print-1476": ("frk", 13),
    "lines/print-1488": ("frk", 13),
    "lines/print-1509": ("fra", 13),
    "lines/typewriter-diary": ("fra", 7),
    "lines/typewriter-play": ("fra", 7),
    "lines/lcd-readings": ("eng", 13),
    "lines/modern-print": ("eng", 7),
    "pages/fraktur-1809": ("frk", 6),
    "pages/typewriter-diary": ("fra", 3),
}
# Beside the diary's lines: a Courier, as its type is, and two that are less and less like it.
HELPING_FONTS = "NimbusMonoPS-Regular.otf", "LiberationMono-Regular.ttf", "DejaVuSansMono.ttf"
FRENCH = string.ascii_letters + string.digits + string.punctuation + "àâçéèêëîïôùû"
FONTS = {
    "DSEG7Classic-Regular.ttf": "0123456789.-",
    "OCRB.otf": "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789<",
}


def report(run: Run) -> None:
    header = ["Set", "Tesseract's CER", "CER", "Each seed", "Expected", "Wrong refused", "Right refused"]
    header += ["Teaching (s)", "Reading (ms)", "Tesseract (ms)"]
    print_table("Lines and pages (%)", header, (_measure(run, name) for name in SETS if run.wants(name)))
    fonts = (_from_font(run.fonts, name, chars) for name, chars in FONTS.items() if run.wants(name))
    print_table("Taught from a font alone", ["Font", "Characters right (%)", "Teaching (s)"], fonts)
    helped = (_helped(run, name) for name in HELPING_FONTS if run.wants(name))
    print_table("lines/typewriter-diary with a font", ["Font", "CER", "Each seed", "Teaching (s)"], helped)


def _helped(run: Run, name: str) -> list[str]:
    folder, font, errors = run.data / "lines/typewriter-diary", min(run.fonts.rglob(name)), []
    entries = run.tested(list_source(folder / "test"))
    for seed in range(run.seeds):
        model, seconds = timed(
            partial(glyphlearn.teach, folder / "train", font=font, chars=FRENCH, seed=seed)
        )
        errors.append(
            100 * model.test([entry.image for entry in entries], [entry.label for entry in entries]).error
        )
    return [name, f"**{errors[0]:.2f}**", ", ".join(f"{error:.2f}" for error in errors), f"{seconds:.1f}"]


def _measure(run: Run, name: str) -> list[str]:
    entries = run.tested(list_source(run.data / name / "test"))
    files, texts = [entry.image for entry in entries], [entry.label for entry in entries]
    errors, times = [], []
    for seed in reversed(range(run.seeds)):
        model, seconds = timed(lambda seed: glyphlearn.teach(run.data / name / "train", seed=seed), seed)
        model.read(files[0])  # loads the kernels
        start = time.process_time()
        results = list(model.read_many(files, jobs=1))
        times.append((seconds, 1000 * (time.process_time() - start) / len(files)))
        evaluation = glyphlearn.TextEvaluation(list(zip(texts, results, strict=True)), [], 0)
        errors.insert(0, 100 * evaluation.error)
    refused, right = np.array([(char.text != char.guess, right) for char, right in evaluation.characters]).T
    peer_error, peer_time = _tesseract(files, texts, *SETS[name]) if run.peers else (np.nan, np.nan)
    teaching, reading = np.median(times, axis=0)
    return [
        name,
        f"{peer_error:.1f}",
        f"**{errors[0]:.2f}**",
        ", ".join(f"{error:.2f}" for error in errors),
        f"{100 * model.summary.error:.1f}",
        f"{100 * refused[~right].mean():.0f}",
        f"{100 * refused[right].mean():.2f}",
        f"{teaching:.1f}",
        f"{reading:.1f}",
        f"{peer_time:.0f}",
    ]


def _tesseract(files: list[str], texts: list[str], language: str, mode: int) -> tuple[float, float]:
    """In one process on one thread, so that it starts up once. The long s is folded, for its sake."""
    with tempfile.TemporaryDirectory() as folder:
        (listing := Path(folder, "files.txt")).write_text("\n".join(files))
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = ["tesseract", listing, "-", "-l", language, "--psm", str(mode)]
        done = subprocess.run(
            command, env=os.environ | {"OMP_THREAD_LIMIT": "1"}, capture_output=True, check=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    read = done.stdout.decode().split("\f")
    pairs = [
        [text.replace("\N{LATIN SMALL LETTER LONG S}", "s") for text in pair]
        for pair in zip(texts, read, strict=False)
    ]
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return 100 * character_error(pairs), 1000 * seconds / len(files)


def _from_font(folder: Path, name: str, chars: str) -> list[str]:
    font, rng = min(folder.rglob(name)), np.random.default_rng(1)
    model, seconds = timed(lambda: glyphlearn.teach(font=font, chars=chars, layout="line"))
    texts = [
        _number(rng) if "." in chars else "".join(rng.choice(list(chars), rng.integers(5, 30)))
        for _ in range(200)
    ]
    error = model.test(list(_spoilt(font, texts, rng)), texts).error
    return [name, f"{100 - 100 * error:.2f}", f"{seconds:.1f}"]


def _number(rng: np.random.Generator) -> str:
    return f"{rng.choice([1, 1, -1]) * 10 ** rng.uniform(1, 6):.{rng.integers(4)}f}"


def _spoilt(font: Path, texts: list[str], rng: np.random.Generator) -> Iterator[np.ndarray]:
    """At 24 to 60 pixels to the em, slanted up to 14 degrees, blurred, with noise, in either polarity."""
    for text in texts:
        size, slant = int(rng.integers(24, 61)), rng.uniform(-0.25, 0.25)
        image = np.pad(render_lines(font, [text], size)[0], [(0, 0), (size // 2,) * 2], constant_values=255)
        shear = np.array([[1, slant, -slant * len(image) / 2], [0, 1, 0]])
        image = cv2.warpAffine(image, shear, image.shape[::-1], borderValue=255)
        ink, ground = rng.permutation([rng.uniform(10, 90), rng.uniform(160, 240)])
        image = ink + (ground - ink) * cv2.GaussianBlur(image / 255, (0, 0), size * rng.uniform(0.01, 0.035))
        yield (image + rng.normal(0, rng.uniform(4, 16), image.shape)).clip(0, 255).astype(np.uint8)
