"""Set a text on a canvas, in a face or in seven-segment or dot-matrix glyphs that are drawn at random."""

from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from starter.faces import HEIGHT, Glyph

# Every canvas has the same rows, with room around the text for loose margins.
TOP, BASELINE, ROWS, MARGIN = HEIGHT, 2 * HEIGHT, 3 * HEIGHT, 3 * HEIGHT
MIDDLE = (TOP + BASELINE) // 2

# The lit segments, lettered clockwise from the top with g in the middle, in each variant of a character.
SEGMENTS = {
    "0": "abcdef", "1": "bc", "2": "abdeg", "3": "abcdg", "4": "bcfg", "5": "acdfg", "8": "abcdefg",
    "6": "acdefg acdefg acdefg acdefg acdefg cdefg", "7": "abc abc abcf",
    "-": "g", "9": "abcdfg abcdfg abcdfg abcdfg abcfg",
}  # fmt: skip
# The variants of each 5 by 7 character. A row's five dots are the bits of one base-32 digit.
DOTS = {
    "0": "ehhhhhe ehjlphe 4ahhha4 ehhhhhe", "1": "4c4444e 4c44444 4ck444v", "2": "eh1248v eh1eggv eh168gv",
    "3": "v2421he eh161he u11e11u", "4": "26aiv22 8gkkv44", "5": "vgu11he vggu11u", "6": "68guhhe ehguhhe",
    "7": "v124888 v1248gg vh12444", "8": "ehhehhe", "9": "ehhf12c ehhf1he", "A": "ehhvhhh 4ahhvhh",
    "B": "uhhuhhu", "C": "ehggghe", "D": "uhhhhhu sihhhis", "E": "vgguggv", "F": "vgguggg", "G": "ehgnhhf",
    "H": "hhhvhhh", "I": "e44444e", "J": "72222ic", "K": "hikokih", "L": "ggggggv", "M": "hrllhhh",
    "N": "hhpljhh", "O": "ehhhhhe", "P": "uhhuggg", "Q": "ehhhlid", "R": "uhhukih", "S": "fgge11u ehge1he",
    "T": "v444444", "U": "hhhhhhe", "V": "hhhhha4", "W": "hhhllla hhhllrh", "X": "hha4ahh", "Y": "hha4444",
    "Z": "v1248gv", ".": "00000cc 0000004", ",": "0000c48", ":": "0cc0cc0 0040040", "-": "000v000 000e000",
    "/": "01248g0 122488g", "#": "aavavaa", "$": "4fke5u4", " ": "0000000",
}  # fmt: skip


class Ink(NamedTuple):
    """A line's float32 ink coverage (ROWS, width), and its characters' left and right edges (length, 2)."""

    coverage: np.ndarray
    edges: np.ndarray


def typeset(
    rng: Random,
    text: str,
    glyphs: dict[str, Glyph],
    tracking: float = 0,
    word_space: float = 1,
    jitter: float = 0,
    faintness: float = 0,
    kerning: float = 0,
    ligatures: bool = False,
) -> Ink:
    """Set `text` glyph by glyph.

    `tracking` is added to each advance, `kerning` closes pairs such as "To", and `jitter` is the standard
    deviation of a glyph's place, all in pixels. An impression loses up to `faintness` of its ink.
    """
    placed, cuts = [], [float(MARGIN)]
    while (index := len(cuts) - 1) < len(text):
        spans = [text[index : index + count] for count in ((3, 2, 1) if ligatures else (1,))]
        unit = next(span for span in spans if span in glyphs)
        glyph, pen = glyphs[unit], cuts[-1]
        advance = glyph.advance + tracking
        if unit == " ":
            advance = max(min(glyph.advance * word_space, 34) * rng.uniform(0.85, 1.15), 6) + 2 * max(
                tracking, 0
            )
        elif unit in "TVWYPFГТУ" and text[index + 1 : index + 2] in "aeouyrAаео.,":
            advance -= kerning
        advance = max(advance, 2)
        placed.append((glyph, pen + tracking / 2))
        cuts += [pen + advance * (part + 1) / len(unit) for part in range(len(unit))]
    canvas = np.zeros((ROWS, int(cuts[-1]) + MARGIN), np.uint8)
    for glyph, pen in placed:
        bitmap = glyph.bitmap
        if faintness:
            bitmap = cv2.convertScaleAbs(bitmap, alpha=1 - faintness * rng.random() ** 2)
        x, y = pen + glyph.left + rng.gauss(0, jitter * 0.7), BASELINE + glyph.top + rng.gauss(0, jitter)
        blit(canvas, bitmap, round(x), round(y))
    return Ink(canvas * np.float32(1 / 255), np.column_stack([cuts[:-1], cuts[1:]]))


def blit(canvas: np.ndarray, bitmap: np.ndarray, x: int, y: int) -> None:
    """Lay a bitmap on the canvas with its corner at (x, y), keeping the greater coverage."""
    bitmap = bitmap[max(-y, 0) :, max(-x, 0) :]
    window = canvas[max(y, 0) :, max(x, 0) :][: bitmap.shape[0], : bitmap.shape[1]]
    np.maximum(window, bitmap[: window.shape[0], : window.shape[1]], out=window)


def segment_glyphs(rng: Random) -> dict[str, Glyph]:
    """Return the upright glyphs of a random seven-segment display. Its points sit between the cells."""
    zoom = 4
    height = HEIGHT * zoom
    width = height * rng.uniform(0.38, 0.68)
    thickness = min(height * rng.uniform(0.06, 0.18), width * 0.3)
    half, gap = thickness / 2, rng.choice([0, 1, 1, 1]) * rng.uniform(0.5, 4.5)
    left, right, top, bottom = half, width - half, half, height - half
    middle = height * rng.uniform(0.47, 0.51)
    corners = np.array([(x, y) for y in (top, middle, bottom) for x in (left, right)])
    ends = {"a": (0, 1), "b": (1, 3), "c": (3, 5), "d": (4, 5), "e": (2, 4), "f": (0, 2), "g": (2, 3)}
    mitred, tip = rng.random() < 0.5, rng.choice([1, 1, 1, 0.5])
    segments = {}
    for name, (first, last) in ends.items():
        along = np.array([1, 0] if name in "adg" else [0, 1])
        across = along[::-1] * half * (1 if name in "bcd" else -1)  # It points out of the digit.
        points = []
        for corner, sign in [(first, 1), (last, -1)]:
            end, inward = corners[corner] + sign * gap * along, sign * half * along
            outer = end + across + (-inward if mitred and corner not in (2, 3) else inward * tip)
            points += [outer, end, end - across + inward][::sign]
        bitmap = np.zeros((height, int(width / zoom + 1) * zoom), np.uint8)
        cv2.fillPoly(bitmap, [np.round(points).astype(np.int32)], rng.randint(215, 255))
        segments[name] = cv2.resize(bitmap, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA)
    dot = max(4, round(thickness / zoom * rng.uniform(0.9, 1.3)))
    space = dot + rng.randint(2, 9)
    advance = round(width / zoom) + space
    glyphs = {}
    for character, variants in SEGMENTS.items():
        lit = sum(segments[name].astype(int) for name in rng.choice(variants.split()))
        glyphs[character] = Glyph(np.minimum(lit, 255).astype(np.uint8), space // 2, -HEIGHT, advance)
    point = np.full((dot, dot), 255, np.uint8)
    if rng.random() < 0.5:
        point[:: dot - 1, :: dot - 1] = 60
    tail = np.fliplr(np.triu(point))
    room = rng.choice([2, 2, dot + 2])
    glyphs["."] = Glyph(point, (room - dot) // 2, -dot + rng.randint(0, 3), room)
    glyphs[","] = Glyph(np.vstack([point, tail]), (room - dot) // 2, -dot + 1, room)
    colon = np.vstack([point, np.zeros((14 - dot, dot), np.uint8), point])
    glyphs[":"] = Glyph(colon, 2, -23 - dot // 2, dot + 4)
    return glyphs


def dot_glyphs(rng: Random, text: str, outlines: dict[str, Glyph], square: bool) -> dict[str, Glyph]:
    """Return dot-matrix glyphs for `text`: 5 by 7 patterns, or else `outlines` sampled on a finer grid."""
    coarse = DOTS.keys() >= set(text) and rng.random() < 0.8
    pitch = HEIGHT / (7 if coarse else rng.randint(11, 14))
    step = pitch * rng.uniform(0.75, 1.2)
    radius = pitch * (rng.uniform(0.33, 0.48) if square else rng.uniform(0.28, 0.68))
    scatter = 0 if square else rng.uniform(0, 0.1) * pitch
    spacing, trim = rng.uniform(0.7, 2.2), rng.random() < 0.4
    glyphs = {}
    for character in dict.fromkeys(text):
        if coarse:
            rows = np.array([int(row, 32) for row in rng.choice(DOTS[character].split())])
            grid, top = rows[:, None] >> np.arange(4, -1, -1) & 1, -HEIGHT
            grid = grid[:, 1:4] if trim and character in ".,: " else grid
        else:
            bitmap, _, top, _ = outlines[character]
            size = max(round(bitmap.shape[1] / pitch), 1), max(round(bitmap.shape[0] / pitch), 1)
            sampled = cv2.resize(bitmap, size, interpolation=cv2.INTER_AREA)
            grid = sampled > sampled.max() * 0.4
        bitmap = np.zeros((int(len(grid) * pitch) + 6, int(grid.shape[1] * step) + 6), np.uint8)
        for row, column in np.argwhere(grid).tolist():
            x = 16 * ((column + 0.5) * step + 2.5 + rng.gauss(0, scatter))
            y = 16 * ((row + 0.5) * pitch + 2.5 + rng.gauss(0, scatter))
            reach = 16 * max(radius - 0.5, 0.4)
            if square:
                corners = (int(x - reach), int(y - reach)), (int(x + reach), int(y + reach))
                cv2.rectangle(bitmap, *corners, 255, -1, cv2.LINE_8, 4)
            else:
                cv2.circle(bitmap, (int(x), int(y)), int(reach), rng.randint(200, 255), -1, cv2.LINE_AA, 4)
        advance = (max(grid.shape[1], 3 * (character == " ")) + spacing) * step
        glyphs[character] = Glyph(bitmap, round(spacing * step / 2) - 3, top - 3, advance)
    return glyphs
