"""Drawn instruments, as a fixed camera sees them."""

import cv2
import numpy as np
from drawn import typeset

REGIONS = [
    {"name": "total", "box": [170, 70, 350, 120], "angle": 15},
    {"name": "litre", "box": [30, 150, 130, 250]},
    {"name": "left", "box": [170, 190, 210, 245]},
    {"name": "right", "box": [230, 190, 270, 245]},
    {"name": "valve", "box": [310, 190, 370, 250], "lexicon": "states.txt"},
]


def dial(degrees, size=(100, 100), pivot=(0.5, 0.5), colour=(200, 30, 30), width=3):
    """A needle at an angle clockwise from the top, over marks and print."""
    centre = 4 * np.multiply(size, pivot)
    reach, image = 1.7 * max(size), np.full((4 * size[1], 4 * size[0], 3), 215, np.uint8)

    def at(angle, share):
        return (
            np.rint(centre + share * reach * np.array([np.sin(angle), -np.cos(angle)])).astype(int).tolist()
        )

    for mark in np.radians(np.arange(0, 360, 36)):
        cv2.line(image, at(mark, 0.8), at(mark, 1), (40, 40, 40), 6)
    cv2.putText(image, "bar", at(-0.6, 0.6), 0, 1.6, (40, 40, 40), 5)
    cv2.line(image, at(np.radians(degrees), -0.2), at(np.radians(degrees), 0.9), colour, 4 * width)
    cv2.circle(image, at(0, 0), 24, colour, -1)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def filmed(rng, image, shift=0.3):
    """Under uneven light, with noise, and shaken a little."""
    height, width = image.shape[:2]
    move = np.column_stack([np.eye(2), rng.normal(0, shift, 2)])
    light = np.linspace(*rng.uniform(0.6, 1.1, 2), width)[:, None]
    moved = cv2.warpAffine(image, move, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return (moved * light + rng.normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8)


def _write(image, text, region):
    left, top, right, bottom = region["box"]
    ink = 255 - np.array(typeset(text, 40, 2))
    middle = np.array([left + right, top + bottom]) / 2
    turn = cv2.getRotationMatrix2D(np.divide(ink.shape[::-1], 2).tolist(), -region.get("angle", 0), 1)
    turn[:, 2] += middle - np.divide(ink.shape[::-1], 2)
    image[:] = image * (1 - cv2.warpAffine(ink, turn, image.shape[1::-1])[..., None] / 290)


def panel(rng, total="00000", litre=0, left=0, right=0, valve="open"):
    """A counter at a slant, a dial, two digits and a lever, beside a fan that has no box."""
    image = np.full((300, 400, 3), 215, np.uint8)
    cv2.putText(image, "ACME flow meter, type 4471-B", (12, 26), 0, 0.7, (40, 40, 40), 2)
    cv2.putText(image, "Qn 2.5 PN16 / made in 1987 #K", (12, 285), 0, 0.7, (40, 40, 40), 2)
    for blade in rng.uniform(0, 360) + np.arange(0, 360, 120):
        cv2.ellipse(image, (80, 100), (46, 46), blade, 0, 50, (30, 30, 30), -1)
    image[150:250, 30:130] = dial(36 * (litre + rng.uniform(-0.25, 0.25)))
    for text, region in (total, REGIONS[0]), (str(left), REGIONS[2]), (str(right), REGIONS[3]):
        _write(image, text, region)
    cv2.line(
        image, *([(318, 220), (362, 220)] if valve == "open" else [(340, 198), (340, 242)]), (30, 30, 160), 9
    )
    return filmed(rng, image, 1.5)
