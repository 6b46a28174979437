"""The demo, on the handwritten digits that scikit-learn ships (Alpaydin and Kaynak, UCI repository)."""

import itertools
import shlex
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from sklearn.datasets import load_digits

import glyphlearn
from glyphlearn.cli import reports, tested
from glyphlearn.cli.terminal import progress_bar

TAUGHT, TESTED = 10, 20  # of each digit
SIDE = 64  # in pixels
ROW = 2, 0, 3, 7, 4, 6  # the digits of line.png
PRINT = "Ordinary print needs no teaching: 12 boxes, paid on 24 March."
PRINT_SIZE = 36  # in pixels to the em


def run_demo(wanted: Path) -> None:
    """Write sample images to a new folder, then teach, read and test on them, showing each command."""
    # A folder from an earlier run may hold the user's own changes.
    choices = itertools.chain([wanted], (Path(f"{wanted.absolute()}-{n}") for n in itertools.count(2)))
    folder = next(
        path for path in choices if not path.exists() or (path.is_dir() and not any(path.iterdir()))
    )
    folder = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    _write_images(folder)
    examples, test, new, saved = (folder / name for name in ("examples", "test", "new", "digits.glyph"))

    _show("teach", examples, "-o", saved, "--pretrained", "off")
    start = time.perf_counter()
    with progress_bar() as progress:
        model = glyphlearn.teach(examples, pretrained="off", progress=progress)
    model.save(saved)
    print(*reports.teaching(model), f"That took {time.perf_counter() - start:.1f} s.", sep="\n")

    _show("read", saved, new)
    for result in model.read_many(new):
        answer = f"{result.text}, with confidence {result.confidence:.2f}" if result.text else result.status
        print(f"{result.file}: {answer}")

    _show("read", saved, folder / "line.png", "--layout", "line")
    result = model.read(folder / "line.png", layout="line")
    print(f"{result.file}: {result.text}")

    _show("test", saved, test)
    print(*tested.testing(model.test(test)), sep="\n")

    _show("read", "starter", folder / "print.png")
    result = glyphlearn.load("starter").read(folder / "print.png")
    print(f"{result.file}: {result.text}")
    print(f"\nThe images and the model are in {folder}. Put your own in folders like {examples}, and teach.")


def _show(*words: object) -> None:
    print(f"\n$ glyphlearn {shlex.join(map(str, words))}", flush=True)


def _write_images(folder: Path) -> None:
    """Write the training and test digits, a new one of each, a row of digits, a scribble and print."""
    digits, rng = load_digits(), np.random.default_rng(0)
    for digit in range(10):
        chosen = rng.permutation(np.flatnonzero(digits.target == digit))
        places = [f"examples/{digit}/{n}.png" for n in range(TAUGHT)] + [
            f"test/{digit}/{n}.png" for n in range(TESTED)
        ]
        for place, index in zip([*places, f"new/digit-{digit}.png"], chosen, strict=False):
            ink = Image.fromarray(
                np.pad(255 - digits.images[index] * 255 / 16, 1, constant_values=255).astype(np.uint8)
            )
            _save(ink.resize((SIDE, SIDE), Image.Resampling.BICUBIC), folder / place)
    row = Image.new("L", (len(ROW) * SIDE, SIDE), 255)
    for column, digit in enumerate(ROW):
        with Image.open(folder / f"new/digit-{digit}.png") as written:
            row.paste(written.crop((8, 0, SIDE - 8, SIDE)), (SIDE // 2 + column * (SIDE - 12), 0))
    _save(row, folder / "line.png")
    scribble = Image.new("L", (SIDE, SIDE), 255)
    ImageDraw.Draw(scribble).line(rng.uniform(6, SIDE - 6, 24).tolist(), fill=0, width=2)
    _save(scribble, folder / "new/scribble.png")
    sheet = Image.new("L", (len(PRINT) * SIDE, SIDE))
    ImageDraw.Draw(sheet).text((0, 0), PRINT, 255, ImageFont.load_default(PRINT_SIZE))
    _save(ImageOps.invert(ImageOps.expand(sheet.crop(sheet.getbbox()), SIDE // 4)), folder / "print.png")


def _save(image: Image.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)
