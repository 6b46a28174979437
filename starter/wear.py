"""What pens, presses, scanners and cameras do to a line. Images are float32, from 0 to 1."""

from functools import cache
from random import Random

import cv2
import numpy as np

from starter.faces import HEIGHT
from starter.typeset import BASELINE, MARGIN, MIDDLE, ROWS, TOP, Ink, blit


@cache
def _noise_field(scale: float) -> np.ndarray:
    field: np.ndarray = np.random.default_rng(round(scale * 10)).standard_normal((384, 3072), np.float32)
    if scale > 4:  # Enlarging is much quicker than a wide blur.
        coarse = blur(field[: int(768 / scale), : int(6144 / scale)], 2)
        field = cv2.resize(coarse, field.shape[::-1], interpolation=cv2.INTER_CUBIC)
    elif scale:
        field = blur(field, scale)
    return (field - field.mean()) / field.std()


def noise(rng: Random, shape: tuple[int, ...], scale: float) -> np.ndarray:
    """Return a read-only window on Gaussian noise of unit variance, smooth over `scale` pixels."""
    field = _noise_field(scale)
    if shape[0] > field.shape[0] or shape[1] > field.shape[1]:
        return cv2.resize(field, shape[::-1])
    y, x = (rng.randint(0, whole - part) for whole, part in zip(field.shape, shape, strict=True))
    return field[y : y + shape[0], x : x + shape[1]]


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Return the image under a Gaussian blur."""
    size = 2 * int(2 * sigma + 0.7) + 1
    return cv2.GaussianBlur(image, (size, size), sigma)


def wobble(rng: Random, ink: Ink, amount: float) -> Ink:
    """Distort a line elastically, as a hand does, with displacements in proportion to `amount`."""
    shape = ink.coverage.shape
    columns, rows = np.arange(shape[1], dtype=np.float32), np.arange(ROWS, dtype=np.float32)[:, None]
    drift, wander, swell = (amount * noise(rng, (1, shape[1]), scale) for scale in (24, 40, 24))
    x = noise(rng, shape, 8) * amount + (columns + 2.5 * drift)
    y = noise(rng, shape, 8) * amount + (rows - BASELINE) * (1 + 0.06 * swell) + (BASELINE + 1.1 * wander)
    edges = np.interp(ink.edges, np.maximum.accumulate(x[MIDDLE]), columns)
    return Ink(cv2.remap(ink.coverage, x, y, cv2.INTER_LINEAR), edges)


def impress(rng: Random, coverage: np.ndarray, wear: float, spread: float = 0) -> np.ndarray:
    """Spread or erode the strokes, roughen their edges and break them, the more the nearer `wear` is to 1.

    `spread`, up to 1, adds the heavy inking of a hand press.
    """
    soft = blur(coverage, 0.55 + 0.4 * spread + 0.75 * wear * rng.random())
    # The threshold follows the strokes' own level, so that a thin face is not wiped out.
    core = soft[TOP:BASELINE]
    level = float((core * core).sum() / (core.sum() + 1e-6))
    threshold = level * (0.58 + rng.uniform(-0.42, 0.25) * (0.35 + 0.65 * wear)) * (1 - 0.3 * spread)
    grain = cv2.addWeighted(
        noise(rng, soft.shape, rng.choice([0.7, 1.2, 2])), 0.3 * wear * rng.random(),
        noise(rng, soft.shape, rng.choice([8, 24])), 0.2 * wear * rng.random(), 1,
    )  # fmt: skip
    gain = rng.uniform(0.6, 1.8) / threshold
    return cv2.addWeighted(soft * grain, gain, soft, 0, 0.5 - max(gain * threshold, 0.5)).clip(0, 1)


def add_neighbours(rng: Random, coverage: np.ndarray, pitch: int) -> None:
    """Add lines `pitch` pixels above and below, which are shifted copies of the line itself."""
    line = coverage[:, MARGIN - 8 : 8 - MARGIN].copy()
    for y in (-pitch, pitch):
        if rng.random() < 0.75:
            blit(coverage, np.roll(line, rng.randrange(line.shape[1]), axis=1), MARGIN - 8, y)


def add_rule(rng: Random, coverage: np.ndarray) -> None:
    """Underline all or part of the line."""
    width, y = coverage.shape[1], BASELINE + rng.randint(2, 9)
    left, right = (0, width) if rng.random() < 0.5 else sorted(rng.sample(range(width), 2))
    cv2.line(coverage, (left, y), (right, y + rng.randint(-1, 2)), rng.uniform(0.6, 1), rng.randint(1, 2))


def scan(rng: Random, coverage: np.ndarray, wear: float) -> np.ndarray:
    """Return dark ink on paper as a scanner sees it, in grey or binarised."""
    shape = coverage.shape
    if rng.random() < 0.25 * wear + 0.05:
        specks = noise(rng, shape, rng.choice([0.7, 1.2, 2])) - rng.uniform(2.7, 3.6)
        coverage = np.maximum(coverage, np.minimum(specks * 4, 1))
    if rng.random() < 0.3:
        grainy = coverage + noise(rng, shape, 0.7) * (0.1 * wear)
        binary = (grainy < rng.uniform(0.33, 0.48) * min(float(coverage.max()), 1)).astype(np.float32)
        return blur(binary, 0.5) if rng.random() < 0.4 else binary
    if rng.random() < 0.5:
        fading = noise(rng, shape, rng.choice([1.2, 8, 40])) * (0.2 * wear) + (1 - 0.2 * wear)
        coverage = coverage * fading.clip(0.4, 1)
    if rng.random() < 0.2:
        verso = np.roll(blur(coverage, 1.5)[:, ::-1], rng.randrange(shape[0]), axis=0)
        coverage = np.maximum(coverage, verso * rng.uniform(0.08, 0.3))
    paper = rng.uniform(0.62, 1)
    contrast = paper * rng.uniform(0.95 - 0.55 * wear, 1)
    stains = noise(rng, shape, rng.choice([2, 8, 40, 40]))
    image = cv2.addWeighted(coverage, -contrast, stains, 0.06 * wear * contrast * rng.random(), paper)
    return _capture(rng, image, contrast, wear, sharpness=shape[0] / 60)


def photograph(rng: Random, image: np.ndarray, contrast: float, wear: float, height: float) -> np.ndarray:
    """Light and photograph a scene whose text is `height` pixels high and `contrast` from its background."""
    rows, columns = image.shape
    image = image * (1 + noise(rng, image.shape, 40) * (0.2 * wear * rng.random()))
    y, x = np.arange(rows, dtype=np.float32)[:, None], np.arange(columns, dtype=np.float32)
    for _ in range(rng.choice([0, 0, 1, 1, 2])):  # The straight edge of a shadow or a reflection.
        angle = rng.uniform(0, 2 * np.pi)
        distance = (x - rng.uniform(0, columns)) * float(np.cos(angle))
        distance = distance + (y - rng.uniform(0, rows)) * float(np.sin(angle))
        side = (distance / rng.uniform(1, height) + 0.5).clip(0, 1) * wear
        image = image * (1 - 0.55 * side) if rng.random() < 0.5 else image + side * (0.8 * contrast)
    if rng.random() < 0.25:  # Glare: a broad haze, or a highlight too small to hide a character.
        radius, strength = rng.choice([(rng.uniform(0.5, 1.5), 0.5), (rng.uniform(0.05, 0.13), 1.5)])
        across = ((x - rng.uniform(0, columns)) / (radius * height * rng.uniform(1, 2))) ** 2
        down = ((y - rng.uniform(0, rows)) / (radius * height)) ** 2
        image = image + (1 - image) * np.minimum(strength * np.exp(-across) * np.exp(-down), 1)
    if rng.random() < 0.3:  # Dirt and reflected clutter.
        clutter = noise(rng, image.shape, rng.choice([1.2, 2, 8])) * noise(rng, image.shape, 24).clip(0, 1.5)
        image = image + clutter * (0.2 * wear * contrast)
    if rng.random() < 0.15:  # Camera shake.
        image = cv2.blur(image, rng.choice([(3, 1), (1, 3), (2 * int(height / 14) + 1, 1)]))
    return _capture(rng, image, contrast, wear, sharpness=1.35 * height / HEIGHT)


def _capture(rng: Random, image: np.ndarray, contrast: float, wear: float, sharpness: float) -> np.ndarray:
    """Add defocus, low resolution, sensor noise and JPEG artefacts. `sharpness` is the most blur bearable."""
    if rng.random() < 0.15 and sharpness > 0.7:
        factor = rng.uniform(0.5, 0.8)
        small = cv2.resize(image, None, fx=factor, fy=factor)
        image = cv2.resize(small, image.shape[::-1])
    else:
        image = blur(image, 0.3 + sharpness * wear * rng.uniform(0.1, 1.1))
    grain = noise(rng, image.shape, rng.choice([0, 0, 0.7]))
    image = cv2.scaleAdd(grain, contrast * (0.01 + 0.11 * wear * rng.random()), image)
    if rng.random() < 0.3:
        quality = rng.randint(25 if contrast > 0.25 else 70, 90)
        _, data = cv2.imencode(".jpg", to_bytes(image), [cv2.IMWRITE_JPEG_QUALITY, quality])
        image = np.asarray(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE), np.float32) / 255
    return image


def to_bytes(image: np.ndarray) -> np.ndarray:
    """Return the image as uint8."""
    return cv2.convertScaleAbs(np.maximum(image, 0), alpha=255)
