"""Lines taught with a font: alone, and beside real lines."""

import string
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import glyphlearn
from benchmarks.common import Run, print_table, timed
from glyphlearn.datasets.sources import list_source
from glyphlearn.images.fonts import render_lines

# Beside the diary's lines: a Courier, as its type is, and two that are less and less like it.
HELPING_FONTS = "NimbusMonoPS-Regular.otf", "LiberationMono-Regular.ttf", "DejaVuSansMono.ttf"
FRENCH = string.ascii_letters + string.digits + string.punctuation + "àâçéèêëîïôùû"
FONTS = {
    "DSEG7Classic-Regular.ttf": "0123456789.-",
    "OCRB.otf": "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789<",
}


def report(run: Run) -> None:
    fonts = (_from_font(run.fonts, name, chars) for name, chars in FONTS.items() if run.wants(name))
    print_table("Taught from a font alone", ["Font", "Characters right (%)", "Teaching (s)"], fonts)
    helped = (_helped(run, name) for name in HELPING_FONTS if run.wants(name))
    print_table("lines/typewriter-diary with a font", ["Font", "CER", "Each seed", "Teaching (s)"], helped)


def _helped(run: Run, name: str) -> list[str]:
    folder, font, errors = run.data / "lines/typewriter-diary", min(run.fonts.rglob(name)), []
    entries = run.tested(list_source(folder / "test"))
    for seed in range(run.seeds):
        model, seconds = timed(
            partial(glyphlearn.teach, folder / "train", font=font, chars=FRENCH, seed=seed, pretrained="off")
        )
        errors.append(
            100 * model.test([entry.image for entry in entries], [entry.label for entry in entries]).error
        )
    return [
        name,
        f"**{np.mean(errors):.2f}**",
        ", ".join(f"{error:.2f}" for error in errors),
        f"{seconds:.1f}",
    ]


def _from_font(folder: Path, name: str, chars: str) -> list[str]:
    font, rng = min(folder.rglob(name)), np.random.default_rng(1)
    model, seconds = timed(lambda: glyphlearn.teach(font=font, chars=chars, layout="line", pretrained="off"))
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
