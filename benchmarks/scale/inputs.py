"""Inputs that nothing was tuned to, drawn once into the current folder. Each function gives a path."""

import io
import json
import shutil
import string
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageDraw, ImageFilter, ImageFont

import glyphlearn

FONTS = Path("/usr/share/fonts")
FACES = "DejaVuSerif.ttf", "DejaVuSans.ttf", "DejaVuSansMono.ttf", "DejaVuSans-Bold.ttf"
HANZI = "wqy-zenhei.ttc"
PHOTO, A4 = (4000, 3000), (2480, 3508)
SNAPSHOT, FRAME, BOARD = (1600, 1200), (800, 600), (320, 240)
FRAME_BOXES = {"counter": [50, 250, 400, 350], "lamp": [450, 250, 550, 350], "dial": [600, 225, 750, 375]}
DISTINCT = 2_000  # glyphs, of which larger sets are copies


def kept(make: Callable[..., object]) -> Callable[..., str]:
    """`make` fills the path that it is given, unless an earlier run has."""

    @wraps(make)
    def path_of(*arguments: object) -> str:
        path = Path("-".join(map(str, [make.__name__, *arguments])))
        if not path.exists():
            draft = Path(f"draft-{path}")
            shutil.rmtree(draft, ignore_errors=True)
            make(draft, *arguments)
            draft.rename(path)
        return str(path)

    return path_of


@kept
def ppocr(path: Path) -> None:
    from tests.ppocr import lay_out

    lay_out(path)


@cache
def font_file(name: str) -> str:
    if not (found := sorted(FONTS.rglob(name))):
        raise FileNotFoundError(f"{name} is not under {FONTS}; docs/scale.md names the fonts' packages")
    return str(found[0])


@cache
def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_file(name), size)


def hanzi(count: int) -> str:
    return "".join(map(chr, range(0x4E00, 0x4E00 + count)))


def _worn(image: Image.Image, rng: np.random.Generator, grain: float = 6) -> Image.Image:
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(0.7)), np.float32)
    return Image.fromarray(
        (pixels + grain * rng.standard_normal(pixels.shape, "f")).clip(0, 255).astype("u1")
    )


def _save(image: Image.Image | bytes, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(image) if isinstance(image, bytes) else image.save(path)


def _letter(number: int) -> str:
    return string.ascii_uppercase[number % 20]


def _glyph(text: str, face: str, seed: object) -> Image.Image:
    rng, image = np.random.default_rng(seed), Image.new("L", (48, 48), 225)
    ImageDraw.Draw(image).text(rng.normal(24, 1.5, 2), text, 40, _font(face, rng.integers(28, 36)), "mm")
    return _worn(image.rotate(rng.normal(0, 4), Image.Resampling.BILINEAR, fillcolor=225), rng)


@cache
def _letter_png(number: int, seed: int) -> bytes:
    _glyph(_letter(number), FACES[number // 20 % 4], [seed, number]).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@kept
def glyphs(path: Path, count: int, seed: int) -> None:
    """Class folders of 20 letters in four faces. Those to teach, with seed 0, all differ."""
    for number in range(count):
        png = _letter_png(number % DISTINCT if seed else number, seed)
        _save(png, path / _letter(number) / f"{number}.png")


@kept
def loose_glyphs(path: Path, count: int) -> None:
    for number in range(count):
        _save(_letter_png(number, 0), path / f"{number}.png")


@kept
def hanzi_glyphs(path: Path, count: int) -> None:
    for number, character in enumerate(hanzi(count)):
        _save(_glyph(character, HANZI, number), path / f"{number}.png")


@kept
def rows(path: Path, count: int) -> None:
    """Eight of the letters side by side."""
    for number in range(count):
        rng = np.random.default_rng(number)
        _save(
            _typeset(["".join(map(_letter, rng.integers(20, size=8)))], FACES[1], rng), path / f"{number}.png"
        )


def _photo(number: int, draw: Callable[[ImageDraw.ImageDraw], object]) -> Image.Image:
    rng, image = np.random.default_rng(number), Image.new("RGB", PHOTO, (205, 195, 170))
    draw(ImageDraw.Draw(image))
    return _worn(
        image.rotate(rng.normal(0, 1.5), Image.Resampling.BILINEAR, fillcolor=(205, 195, 170)), rng, 4
    )


def _copies(path: Path, count: int, make: Callable[[int], Image.Image], name: Callable[[int], str]) -> None:
    """Large images are slow to draw, so after the first ten they repeat."""
    for number in range(count):
        _save(make(number) if number < 10 else (path / name(number % 10)).read_bytes(), path / name(number))


@kept
def glyph_photos(path: Path, count: int) -> None:
    def make(n: int) -> Image.Image:
        return _photo(
            n, lambda draw: draw.text((2000, 1500), _letter(n % 5), "navy", _font(FACES[1], 1800), "mm")
        )

    _copies(path, count, make, lambda n: f"{_letter(n % 5)}/{n}.jpg")


@kept
def page_photos(path: Path, count: int) -> None:
    def make(n: int) -> Image.Image:
        text = "\n".join(_sentences(25, n))
        return _photo(n, lambda draw: draw.text((300, 200), text, "black", _font(FACES[0], 72), spacing=36))

    _copies(path, count, make, lambda n: f"{n}.jpg")


@kept
def form_photos(path: Path, count: int) -> None:
    """With `regions.json`, whose reference is the first of them."""
    boxes = [[1500, 700 + 500 * row, 3500, 1000 + 500 * row] for row in range(3)]

    def make(number: int) -> Image.Image:
        def fill(draw: ImageDraw.ImageDraw) -> None:
            draw.text((300, 200), _sentences(1, 0)[0], "black", _font(FACES[3], 100))
            for box, name, value in zip(boxes, _words(3), _words(100)[number::10], strict=False):
                draw.rectangle(box, outline="black", width=8)
                draw.text((300, box[1] + 60), name, "black", _font(FACES[3], 150))
                draw.text((box[0] + 100, box[1] + 60), value, "black", _font(FACES[0], 150))

        return _photo(number, fill)

    _copies(path, count, make, lambda n: f"{n}.jpg")
    regions = [{"name": str(row), "box": box, "pattern": "[a-z]+"} for row, box in enumerate(boxes)]
    (path / "regions.json").write_text(json.dumps({"reference": "0.jpg", "regions": regions}))


@kept
def heic_photos(path: Path, count: int) -> None:
    """Copies of a 12-megapixel page, which is slow to encode, in tiles as a phone writes them."""
    path.mkdir()
    photo = pillow_heif.from_pillow(Image.open(Path(page_photos(3), "0.jpg")))
    photo.save(path / "0.heic", quality=50, tile_size=512, enc_params={"preset": "ultrafast"})
    for number in range(1, count):
        shutil.copy(path / "0.heic", path / f"{number}.heic")


def _display_photo(seed: object, size: tuple[int, int]) -> tuple[Image.Image, str]:
    """A display among other print, at some place, size and angle; and the value that it shows."""
    rng, image = np.random.default_rng(seed), Image.new("RGB", SNAPSHOT, (150, 160, 170))
    draw, value = ImageDraw.Draw(image), f"{rng.uniform(10, 999):.2f}"
    (x, y), em = rng.uniform((550, 450), (1050, 750)), int(rng.uniform(80, 130))
    draw.rectangle((x - 2.6 * em, y - 0.8 * em, x + 2.6 * em, y + 0.8 * em), (200, 215, 185), "black", 10)
    draw.text((x, y), value, (30, 35, 30), _font(FACES[2], em), "mm")
    draw.text((x + 3 * em, y), "kWh", "black", _font(FACES[1], em // 2), "lm")
    draw.text((x, y - 2 * em), "Metering Works", "navy", _font(FACES[3], 2 * em // 3), "mm")
    draw.text((x, y + 2 * em), f"No. {rng.integers(10**6, 10**7)}", "black", _font(FACES[0], em // 2), "mm")
    image = image.rotate(rng.normal(0, 6), Image.Resampling.BILINEAR, fillcolor=(150, 160, 170))
    return _worn(image, rng).resize(size, Image.Resampling.BILINEAR), value


@kept
def display_photos(path: Path, count: int, seed: int, megapixels: int = 2) -> None:
    """Whole photos, each with its value."""
    for number in range(count):
        photo, value = _display_photo([seed, number], SNAPSHOT if megapixels == 2 else PHOTO)
        _save(photo, path / f"{number}.jpg")
        (path / f"{number}.gt.txt").write_text(value)


@kept
def boards(path: Path, count: int, seed: int) -> None:
    """Plates with twelve screws, in the folder `good`. Except with seed 0, every fifth lacks one."""
    for number in range(count):
        rng, image = np.random.default_rng([seed, number]), Image.new("L", BOARD, 170)
        draw, missing = ImageDraw.Draw(image), rng.integers(12) if seed and number % 5 == 4 else None
        for screw in {*range(12)} - {missing}:
            x, y = 70 + 60 * (screw % 4), 60 + 60 * (screw // 4)
            draw.circle((x, y), 14, 70, 30, 2)
            draw.line((x - 9, y, x + 9, y), 200, 3)
        image = image.rotate(0, translate=rng.normal(0, 2, 2).tolist(), fillcolor=170)
        _save(_worn(image, rng), path / "good" / f"{number}.jpg")


def _frame(seed: object) -> tuple[Image.Image, list[str]]:
    """A counter, a lamp with a letter and a dial, as a camera sees them that trembles in changing light."""
    rng, image = np.random.default_rng(seed), Image.new("L", FRAME, 190)
    draw, texts = ImageDraw.Draw(image), [f"{rng.integers(10**6):06}", _letter(rng.integers(3))]
    draw.multiline_text((60, 40), "\n".join(text[:36] for text in _sentences(3, 0)), 20, _font(FACES[3], 30))
    draw.multiline_text((60, 440), "\n".join(text[:40] for text in _sentences(3, 1)), 20, _font(FACES[0], 28))
    *windows, dial = FRAME_BOXES.values()
    for (left, top, right, bottom), text in zip(windows, texts, strict=True):
        draw.rectangle((left - 12, top - 12, right + 12, bottom + 12), 225, 30, 4)
        draw.text(((left + right) / 2, (top + bottom) / 2), text, 30, _font(FACES[2], 80), "mm")
    value, pivot = rng.integers(10), np.reshape(dial, (2, 2)).mean(axis=0)
    angle = 2 * np.pi * (value + rng.uniform(-0.3, 0.3)) / 10
    draw.ellipse(dial, 225, 30, 4)
    draw.line([*pivot, *pivot + 60 * np.array([np.sin(angle), -np.cos(angle)])], 30, 7)
    image = image.rotate(
        rng.normal(0, 0.5), Image.Resampling.BILINEAR, translate=rng.normal(0, 3, 2).tolist(), fillcolor=190
    )
    gain = rng.uniform(0.7, 1.1)
    return _worn(image.point(lambda tone: round(gain * tone)), rng), [*texts, str(value)]


@kept
def frames(path: Path, count: int, seed: int) -> None:
    """With their values in `table.csv`, and `regions.json`, whose reference is the first of them."""
    rows = [["file", *FRAME_BOXES]]
    for number in range(count):
        frame, values = _frame([seed, number])
        _save(frame, path / f"{number}.jpg")
        rows.append([f"{number}.jpg", *values])
    (path / "table.csv").write_text("\n".join(map(",".join, rows)))
    regions = [{"name": name, "box": box} for name, box in FRAME_BOXES.items()]
    (path / "regions.json").write_text(json.dumps({"reference": "0.jpg", "regions": regions}))


@kept
def video(path: Path, count: int) -> None:
    """`frames.avi`, of the fixed camera."""
    path.mkdir()
    writer = cv2.VideoWriter(str(path / "frames.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, FRAME)
    for number in range(count):
        writer.write(cv2.imread(f"{frames(count, 1)}/{number}.jpg"))
    writer.release()


@cache
def _words(count: int) -> list[str]:
    """Made up, and all different. A longer list begins with a shorter one."""
    rng, words = np.random.default_rng(0), {}
    syllables = [start + vowel for start in [*"bcdfghklmnprstvwz", "st", "qu", "th"] for vowel in "aeiouy"]
    while len(words) < count:
        words["".join(syllables[n] for n in rng.integers(len(syllables), size=rng.integers(1, 5)))] = None
    return list(words)


def _sentences(count: int, seed: object) -> list[str]:
    rng, words = np.random.default_rng(seed), _words(5_000)
    return [" ".join(words[n] for n in rng.integers(len(words), size=7)) + "," for _ in range(count)]


@kept
def lexicon(path: Path, count: int) -> None:
    path.write_text("\n".join(_words(count)))


def _typeset(texts: list[str], face: str, rng: np.random.Generator) -> Image.Image:
    """One line, or a page of several."""
    font = _font(face, 44)
    size, corner = (A4, (250, 250)) if len(texts) > 1 else ((int(font.getlength(texts[0])) + 30, 66), (15, 6))
    image = Image.new("L", size, 230)
    ImageDraw.Draw(image).text(corner, "\n".join(texts), 30, font, spacing=26)
    return _worn(image, rng)


def _transcribed(path: Path, count: int, seed: int, each: int, ending: str) -> None:
    for number in range(count):
        texts = _sentences(each, [seed, number])
        _save(_typeset(texts, FACES[0], np.random.default_rng(number)), path / f"{number}{ending}")
        (path / f"{number}.gt.txt").write_text("\n".join(texts))


@kept
def lines(path: Path, count: int, seed: int) -> None:
    _transcribed(path, count, seed, 1, ".png")


@kept
def pages(path: Path, count: int) -> None:
    """A4 at 300 dpi, with 42 lines."""
    _transcribed(path, count, 2, 42, ".jpg")


@kept
def book(path: Path, count: int, ending: str) -> None:
    """One file of many pages."""
    scans = [Image.open(file).copy() for file in sorted(Path(pages(min(count, 20))).glob("*.jpg"))]
    scans = scans if ending == "pdf" else [scan.point(lambda tone: 255 * (tone > 130), "1") for scan in scans]
    first, *rest = (scans[number % len(scans)] for number in range(count))
    path.mkdir()
    first.save(
        path / f"book.{ending}", save_all=True, append_images=rest, resolution=300, compression="group4"
    )


@kept
def marked_pages(path: Path, count: int, form: str) -> None:
    """Pages, each with an ALTO or PAGE file that has its lines as the starter finds and reads them."""
    starter = glyphlearn.load("starter", pretrained="off")
    shutil.copytree(pages(count), path, ignore=shutil.ignore_patterns("*.txt"))
    for image in path.glob("*.jpg"):
        glyphlearn.write(starter.read(image), image.with_suffix(".xml"), form, guess=True)


def scratch(original: str | None = None) -> str:
    """A path to write to, with nothing at it or with a copy."""
    shutil.rmtree("scratch", ignore_errors=True)
    Path("scratch").mkdir()
    if original:
        (shutil.copytree if Path(original).is_dir() else shutil.copy)(original, "scratch/out")
    return "scratch/out"


def images(folder: str) -> list[Path]:
    return sorted(Path(folder).rglob("*.[jp][pn]g"))


def xml_files(count: int, form: str) -> list[str]:
    return sorted(map(str, Path(marked_pages(count, form)).glob("*.xml")))
