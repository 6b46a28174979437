"""Draw labelled synthetic lines: scanned print and handwriting, and photographed displays and codes."""

import re
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from starter import texts, wear
from starter.faces import HEIGHT, Face, load_faces
from starter.texts import pick
from starter.typeset import BASELINE, MARGIN, MIDDLE, TOP, blit, dot_glyphs, segment_glyphs, typeset

# Each style's percentage of the lines.
SCANS = {"serif": 19, "sans": 11, "typewriter": 9, "early": 8, "blackletter": 8, "script": 12}
DISPLAYS = {"segments": 19, "dot-display": 2, "plain-display": 2}
CODES = {"inkjet": 5, "label": 3, "embossed": 2}
# Only these styles have enough Greek and Cyrillic faces. The shares make 7% and 9% of all lines.
SCRIPTS: dict[str, dict[str, float]] = {
    "serif": {"latin": 61, "greek": 19, "cyrillic": 20},
    "sans": {"latin": 60, "greek": 19, "cyrillic": 21},
    "typewriter": {"latin": 76, "greek": 9, "cyrillic": 15},
    "script": {"latin": 85, "greek": 3, "cyrillic": 12},
}
# These faces stand for types that are far more common in documents than among open fonts.
COMMON_TYPES = "Unifraktur|IMFell|Nimbus(Roman|Sans|MonoPS)-Regular|cmunrm|C059-Roman|special-elite|Courier"
# A face has a script if it has these letters.
SAMPLES = {"latin": "aeinrst", "greek": "αβγάέςώ", "cyrillic": "абвджыя"}


class DrawnLine(NamedTuple):
    """A uint8 line image and its label.

    `edges` (len(text), 2) holds each character's left and right x at mid-height: the limits of its advance or
    its cell, not of its ink. `top` and `bottom` are the y of the capitals' top and of the baseline at the
    line's middle. `light` is true for light text on a dark background.
    """

    grey: np.ndarray
    text: str
    edges: np.ndarray
    style: str
    light: bool
    top: float
    bottom: float


class Corpus:
    """An endless set of lines, one for each seed, from the fonts and words that `fetch` put in `folder`."""

    def __init__(self, folder: Path) -> None:
        cv2.setNumThreads(0)  # OpenCV's thread pool does not survive a fork.
        self.texts = texts.Texts(Path(folder))
        self.faces: dict[tuple[str, str], list[Face]] = {}
        for face in load_faces(Path(folder)):
            for script, sample in SAMPLES.items():
                if face.characters.issuperset(sample) or (face.style, script) == ("segments", "latin"):
                    self.faces.setdefault((face.style, script), []).append(face)

    def line(self, seed: int) -> DrawnLine:
        """Draw the line that belongs to `seed`."""
        rng = Random(int(seed))
        style = pick(rng, SCANS | DISPLAYS | CODES)
        draw = self._scan if style in SCANS else self._display if style in DISPLAYS else self._code
        return draw(rng, style, rng.betavariate(2, 2))

    def _face_for(self, rng: Random, style: str, text: str) -> Face:
        """Return an upright face, as a rule, that has all the characters of a value."""
        faces = [face for face in self.faces[style, "latin"] if face.characters.issuperset(text)]
        return rng.choices(faces, [0.15 if re.search("(?i)italic|oblique", f.name) else 1 for f in faces])[0]

    def _scan(self, rng: Random, style: str, worn: float) -> DrawnLine:
        script = pick(rng, SCRIPTS.get(style, {"latin": 1}))
        faces = self.faces[style, script]
        face = rng.choices(faces, [3 if re.match(COMMON_TYPES, face.name) else 1 for face in faces])[0]
        early, hand, typed = style in ("early", "blackletter"), style == "script", style == "typewriter"
        old = rng.random() < (0.75 if early else 0.06 if style == "serif" and script == "latin" else 0)
        language = pick(rng, texts.OLD_LANGUAGES if old else texts.LANGUAGES[script])
        length = rng.randint(1, 14) if rng.random() < 0.1 else rng.randint(20, 42)
        capitals = 0.01 if hand or style == "blackletter" else 0.09
        text = self.texts.line(rng, language, length, face.characters, old, capitals)
        if rng.random() < 0.03 and face.characters.issuperset(value := rng.choice(VALUES)(rng)):
            text = value

        spaced = not hand and rng.random() < (0.3 if text.isupper() else 0.02)
        ink = typeset(
            rng,
            text,
            face.glyphs,
            tracking=rng.uniform(3, 10) if spaced else rng.gauss(0, 0.4 if hand else 0.8),
            word_space=1 if typed else rng.uniform(0.55, 1.4) if early else rng.uniform(0.8, 1.8),
            jitter=worn * rng.uniform(0, 1.5 if typed else 0.9 if early else 0.4),
            faintness=worn * (0.55 if typed else 0.2),
            kerning=0 if typed else rng.uniform(0, 3),
            ligatures=not spaced and rng.random() < 0.7,
        )
        if hand or (early and rng.random() < 0.4):
            ink = wear.wobble(rng, ink, rng.uniform(0.4, 1.3) if hand else rng.uniform(0.2, 0.5))
        inked = np.flatnonzero(ink.coverage.max(axis=1) > 0.3 * ink.coverage.max())
        rows = min(inked[0], TOP + 2), max(inked[-1] + 1, BASELINE)
        if rng.random() < 0.25:
            wear.add_neighbours(rng, ink.coverage, max(rows[1] - rows[0], 42) + rng.randint(-2, 10))
        if rng.random() < 0.04 and "_" not in text:
            wear.add_rule(rng, ink.coverage)
        coverage = wear.impress(rng, ink.coverage, worn, spread=rng.random() if early else 0)

        # A face with a small x-height needs more pixels to stay legible.
        x_height = -face.glyphs.get("x", face.glyphs["e"]).top
        height = rng.uniform(min(max(15, 10 * HEIGHT / x_height), 30), 34)
        slant = rng.gauss(0, 0.16) if hand else rng.gauss(0, 0.015)
        stretch = rng.uniform(0.8, 1.3) if hand else rng.uniform(0.75 if early else 0.87, 1.12)
        view = _view(rng, ink.edges, rows, height, stretch, slant, tilt=3, loose=rng.choice([2, 5, 10, 16]))
        image = wear.scan(rng, view.warp(coverage), worn)
        light = rng.random() < 0.02
        return view.label(1 - image if light else image, text, style, light)

    def _display(self, rng: Random, style: str, worn: float) -> DrawnLine:
        text, slant, tracking = texts.reading(rng), 0.0, 0.0
        if style == "segments" and rng.random() < 0.8:
            glyphs = segment_glyphs(rng)
            slant = rng.choice([0, rng.uniform(0.03, 0.22), rng.uniform(0.03, 0.15)])
        elif style == "segments":
            text = text.replace(",", ".")
            if rng.random() < 0.15:
                text = texts.fill(rng, rng.choice(["AAA9", "A-99", "AAAA", "A999"])).translate(NOT_DIGITS)
            glyphs, tracking = self._face_for(rng, style, text).glyphs, rng.uniform(0, 4)
        else:
            text = texts.code(rng) if rng.random() < 0.25 else text
            glyphs, tracking = self._face_for(rng, "sans", text).glyphs, rng.uniform(0, 5)
            glyphs = dot_glyphs(rng, text, glyphs, square=True) if style == "dot-display" else glyphs
        coverage, edges = typeset(rng, text, glyphs, tracking, faintness=0.25 * worn)
        left, right = edges[0, 0], edges[-1, 1]
        if style == "segments":
            cell = glyphs["8"].advance + tracking
            empty = rng.choice([0, 0, 0, 1, 1, 2])
            places = [left - cell * (place + 1) for place in range(empty)]
            places += [x for character, x in zip(text, edges[:, 0], strict=True) if character not in ".,:"]
            left -= cell * empty
            if rng.random() < 0.4:
                eight = glyphs["8"].bitmap * np.float32(rng.uniform(0.04, 0.22) / 255)
                for x in places:
                    blit(
                        coverage,
                        eight,
                        round(x + tracking / 2 + glyphs["8"].left),
                        BASELINE + glyphs["8"].top,
                    )
        if rng.random() < 0.3:
            right = self._add_unit(rng, coverage, left, right)

        light = rng.random() < 0.3
        coverage = wear.blur(coverage, 0.5)
        if light:
            background = rng.uniform(0.02, 0.35)
            contrast = rng.uniform(0.25, 1 - background)
            coverage = coverage + wear.blur(coverage, rng.uniform(1.5, 4)) * rng.uniform(0, 0.8)
        else:
            background = rng.uniform(0.2, 0.85)
            contrast = background * rng.uniform(0.65 - 0.5 * worn, 0.9 - 0.45 * worn)
            if rng.random() < 0.3:  # The segments cast a shadow on the reflector behind them.
                shadow = np.roll(wear.blur(coverage, 1), (rng.randint(1, 3), rng.randint(-2, 2)), (0, 1))
                coverage = np.maximum(coverage, shadow * rng.uniform(0.1, 0.4))
        scene = background + coverage * (contrast if light else -contrast)
        loose = rng.choice([3, 7, 12, 18])
        if rng.random() < 0.55:
            scene = _frame(rng, scene, left, right, loose, slant, background)
        stretch = rng.triangular(0.75, 1.6, 1)
        view = _view(
            rng, edges, (TOP, BASELINE), rng.uniform(18, 44), stretch, slant, 6, loose, (left, right)
        )
        return view.label(
            wear.photograph(rng, view.warp(scene), contrast, worn, view.height), text, style, light
        )

    def _add_unit(self, rng: Random, coverage: np.ndarray, left: float, right: float) -> float:
        """Add a small unit beside, above or below a value, and return the right end of the two."""
        unit, scale = rng.choice(texts.UNITS), rng.uniform(0.22, 0.42)
        drawn = typeset(rng, unit, self._face_for(rng, "sans", unit).glyphs).coverage
        small = drawn[TOP - 2 : BASELINE + 8, MARGIN:-MARGIN]
        small = cv2.resize(small, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        if rng.random() < 0.55:
            blit(coverage, small, int(right) + 4, rng.choice([TOP, BASELINE - int(scale * HEIGHT)]))
            return right + 4 + small.shape[1] * rng.uniform(0.4, 1)
        blit(coverage, small, int(rng.uniform(left, right)), rng.choice([TOP - 2 - len(small), BASELINE + 4]))
        return right

    def _code(self, rng: Random, style: str, worn: float) -> DrawnLine:
        text = texts.code(rng)
        face = self._face_for(rng, pick(rng, {"sans": 8, "typewriter": 1, "serif": style == "label"}), text)
        glyphs = dot_glyphs(rng, text, face.glyphs, square=False) if style == "inkjet" else face.glyphs
        if style == "inkjet" and rng.random() < 0.12 and face.style == "sans":
            dotted = rng.choice(self.faces["dots", "latin"])
            glyphs = dotted.glyphs if dotted.characters.issuperset(text) else glyphs
        tracking = rng.uniform(1, 7) if style == "embossed" else rng.uniform(-0.5, 3)
        ink = typeset(rng, text, glyphs, tracking, jitter=0.7 * worn, faintness=0.3 * worn)
        if rng.random() < 0.4:
            ink = wear.wobble(rng, ink, rng.uniform(0.1, 0.6))
        if rng.random() < 0.3:
            wear.add_neighbours(rng, ink.coverage, rng.randint(38, 50))
        coverage = (
            wear.blur(ink.coverage, 0.5) if style == "inkjet" else wear.impress(rng, ink.coverage, worn)
        )
        light = rng.random() < (0.5 if style == "embossed" else 0.2)
        background = rng.uniform(0.1, 0.45) if light else rng.uniform(0.4, 0.95)
        contrast = (1 - background if light else background) * rng.uniform(0.7 - 0.4 * worn, 0.95)
        if style == "embossed":  # One edge of a stroke shines and the other is shaded.
            relief, angle = wear.blur(coverage, rng.uniform(0.8, 1.4)), rng.uniform(0, 2 * np.pi)
            down, across = np.gradient(relief)
            shading = across * float(np.cos(angle)) + down * float(np.sin(angle))
            coverage = relief * rng.uniform(0.3, 0.8) + shading * rng.uniform(1.5, 3)
            contrast = contrast * 0.7
        texture = wear.noise(rng, coverage.shape, rng.choice([0.7, 1.2, 8])) * (0.12 * worn * rng.random())
        scene = background + (coverage + texture) * (contrast if light else -contrast)
        slant = rng.gauss(0, 0.12 if style == "inkjet" else 0.03)
        height, stretch, loose = rng.uniform(20, 42), rng.uniform(0.75, 1.25), rng.choice([3, 7, 12])
        view = _view(rng, ink.edges, (TOP, BASELINE + 2), height, stretch, slant, 5, loose)
        image = wear.photograph(rng, view.warp(scene), contrast, 0.8 * worn, view.height)
        return view.label(image, text, style, light)


VALUES = [texts.reading, texts.code]
NOT_DIGITS = str.maketrans("OS", "PE")  # On fourteen segments, O and S look like 0 and 5.


def _frame(
    rng: Random, scene: np.ndarray, left: float, right: float, room: int, slant: float, background: float
) -> np.ndarray:
    """Surround a display with a bezel, up to `room` pixels from the text and upright once that is slanted."""
    top, bottom = TOP - rng.uniform(2, room + 2), BASELINE + rng.uniform(3, room + 3)
    left, right = left - rng.uniform(3, room + 6), right + rng.uniform(3, room + 6)
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    corners[:, 0] += slant * (corners[:, 1] - MIDDLE)
    outline = [corners.round().astype(np.int32)]
    window = cv2.fillPoly(np.zeros_like(scene), outline, 1)
    bezel = rng.choice([background * rng.uniform(0.1, 0.6), rng.uniform(0, 1)])
    if rng.random() < 0.5:  # The bezel shades the edge of the window.
        scene = scene * (0.4 + 0.6 * wear.blur(window, rng.uniform(1.5, 4)))
    scene = bezel + (scene - bezel) * window
    if rng.random() < 0.4:
        cv2.polylines(scene, outline, True, rng.random() ** 2, rng.randint(1, 2))
    return wear.blur(scene, 0.6)


class _View(NamedTuple):
    """A homography from the canvas to a crop of `size`, with the text's canvas edges and its height."""

    matrix: np.ndarray
    size: tuple[int, int]
    edges: np.ndarray
    height: float

    def warp(self, canvas: np.ndarray) -> np.ndarray:
        return cv2.warpPerspective(canvas, self.matrix, self.size, borderMode=cv2.BORDER_REPLICATE)

    def label(self, image: np.ndarray, text: str, style: str, light: bool) -> DrawnLine:
        middle = (self.edges[0, 0] + self.edges[-1, 1]) / 2
        points = [(x, MIDDLE) for x in self.edges.flat] + [(middle, TOP), (middle, BASELINE)]
        moved = _project(self.matrix, points)
        edges = moved[:-2, 0].reshape(-1, 2).clip(0, self.size[0])
        return DrawnLine(wear.to_bytes(image), text, edges, style, light, *moved[-2:, 1].tolist())


def _view(
    rng: Random,
    edges: np.ndarray,
    rows: tuple[int, int],
    height: float,
    stretch: float,
    slant: float,
    tilt: float,
    loose: float,
    columns: tuple[float, float] | None = None,
) -> _View:
    """Choose how the `rows` and `columns` of a canvas are seen and cropped, with capitals `height` high.

    The line's ends rise or fall by up to `tilt` canvas pixels, and the margins are up to `loose`.
    """
    left, right = columns or (edges[0, 0], edges[-1, 1])
    reach = max((right - left) / 2, 2 * HEIGHT)
    rise, keystone = (rng.triangular(-tilt, tilt) / reach for _ in range(2))
    centre = np.array([[1, 0, -(left + right) / 2], [0, 1, -MIDDLE], [0, 0, 1]])
    scale = height / HEIGHT
    shear = -slant - (rise if tilt > 3 else 0)
    pose = np.array(
        [[scale * stretch, scale * shear, 0], [scale * rise, scale, 0], [keystone * tilt / 400, 0, 1]]
    )
    matrix = pose @ centre
    corners = _project(matrix, [(x, y) for x in (left - 2, right + 2) for y in rows])
    margins = scale * np.array([[rng.uniform(0, 1.5 * loose), rng.uniform(0, loose)] for _ in range(2)])
    low, high = corners.min(axis=0) - margins[0], corners.max(axis=0) + margins[1]
    matrix = np.array([[1, 0, -low[0]], [0, 1, -low[1]], [0, 0, 1]]) @ matrix
    width, rows_seen = np.ceil(high - low).astype(int).tolist()
    return _View(matrix, (width, rows_seen), edges, height)


def _project(matrix: np.ndarray, points: Sequence[tuple[float, float]]) -> np.ndarray:
    return cv2.perspectiveTransform(np.array([points], float), matrix)[0]
