"""Made-up values, drawn beside few taught ones so that the networks cannot learn those by heart.

Some are drawn as a counter's wheels, with a digit on its way to the next.
"""

from collections.abc import Sequence
from string import ascii_uppercase, digits, hexdigits

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from glyphlearn.photos.scene import LINE_HEIGHT

ENOUGH = 30, 45  # different lines, from which none is made up: of digits, and of capitals too
FOR_EACH, MOST = 4, 112  # lines that are made up for each that lacks, and in all
CAPITALS = "".join(sorted(set(ascii_uppercase) - set("IO")))  # Codes avoid the two that look like digits.
VARIED = 3  # different runs of capitals, from which they are no unit or fixed prefix
ROLLING = 0.7  # the share of the digits in a whole number's last half that are drawn as wheels in motion
ROLL = 0.2, 0.85  # of the way to the next digit; a counter's value is that of the digit which is leaving


def expected_characters(texts: Sequence[str]) -> str:
    """Return what later values may hold though these do not: every digit, and every capital if they vary."""
    shown = set("".join(texts))
    runs = {"".join(filter(str.isupper, text)) for text in texts} - {""}
    vary = len(runs) >= VARIED and not (shown & set(CAPITALS)) <= set(hexdigits)
    return digits * bool(shown & set(digits)) + CAPITALS * vary


def synthetic_values(texts: Sequence[str], rng: np.random.Generator) -> list[str]:
    """Return lines in the formats of these, with the expected characters at random."""
    taught, expected = sorted({text for text in texts if text.isascii()}), expected_characters(texts)

    def other(character: str) -> str:
        kind = next(
            (kind for kind in (digits, CAPITALS) if character in kind and character in expected), character
        )
        return kind[rng.integers(len(kind))]

    lacking = ENOUGH[CAPITALS in expected] - len(set(texts))
    count = min(FOR_EACH * lacking, MOST) if taught and expected else 0
    return ["".join(map(other, taught[number % len(taught)])) for number in range(count)]


def draw_value(text: str, light: bool, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Draw a line as it would be cut from a photo, `light` on dark or the reverse."""
    size = LINE_HEIGHT * rng.uniform(0.55, 0.85)
    font, spacing = ImageFont.load_default(size), size * rng.uniform(0, 0.5)
    starts = LINE_HEIGHT * 0.7 + np.cumsum([0, *(font.getlength(character) + spacing for character in text)])
    image = Image.new("L", (round(starts[-1] + LINE_HEIGHT * 0.7), LINE_HEIGHT))
    draw, pitch = ImageDraw.Draw(image), size * rng.uniform(0.8, 1.05)
    for place, character in enumerate(text):
        is_wheel = text.isdigit() and len(text) - place <= len(text) // 2
        rolled = rng.uniform(*ROLL) if is_wheel and rng.random() < ROLLING else 0
        draw.text((starts[place], y := LINE_HEIGHT / 2 - rolled * pitch), character, 255, font, "lm")
        if rolled:
            draw.text((starts[place], y + pitch), str((int(character) + 1) % 10), 255, font, "lm")
    window = size * rng.uniform(0.6, 0.85)
    ink = (
        np.asarray(image, np.float32)
        / 255
        * (abs(np.arange(LINE_HEIGHT) - LINE_HEIGHT / 2) < window)[:, None]
    )
    ink = np.asarray(cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.5, 1.6)))
    tones = rng.uniform(30, 90) + rng.uniform(40, 140) * (ink if light else 1 - ink)
    return (tones + rng.normal(0, rng.uniform(1, 4), ink.shape)).clip(0, 255).astype(np.uint8)
