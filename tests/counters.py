"""Drawn drum counters, whose wheels turn upwards."""

import cv2
import numpy as np
from drawn import noisy
from PIL import Image, ImageDraw, ImageFont


def counter(rng, value, font=None, wheels=5, pitch=1.4, window=1.7, face=40, direction=1):
    """Return a counter at a value such as 129.8. `pitch` and `window` are in heights of its digits."""
    font = font or ImageFont.load_default(44)
    _, top, _, bottom = font.getbbox("0")
    height, width = bottom - top, round(1.5 * font.getlength("0"))
    image = Image.new("L", (width * wheels + 30, round(window * height) + 16), face)
    for place in range(wheels):
        wheel = Image.new("L", (width - 4, round(window * height)), 25)
        whole, rest = divmod(value, 10**place)
        turned = max(rest - (10**place - 1), 0)
        for step in -1, 0, 1, 2:
            middle = wheel.height / 2 + direction * (step - turned) * pitch * height
            digit = str(int(whole + step) % 10)
            ImageDraw.Draw(wheel).text((wheel.width / 2, middle - height / 2 - top), digit, 220, font, "ma")
        image.paste(wheel, (17 + width * (wheels - 1 - place), 8))
    corners = np.float32([(0, 0), (1, 0), (1, 1), (0, 1)]) * np.float32(image.size)
    view = cv2.getPerspectiveTransform(corners, corners + np.float32(rng.uniform(-3, 3, (4, 2))))
    seen = cv2.warpPerspective(np.asarray(image), view, image.size, borderMode=cv2.BORDER_REPLICATE)
    return noisy(rng, cv2.GaussianBlur(seen, (0, 0), rng.uniform(0.6, 1.3)), 4)
