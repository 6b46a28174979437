"""Bring pixels of any depth, colour mode and transparency to opaque bytes."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageStat

from glyphlearn.errors import ImageError

SENSOR_WHITES = (1023, 4095, 16383, 65535)  # Cameras keep 10, 12 or 14 bits in a 16-bit file.
LIGHT_INK = 170  # Viewers show transparency as white, so only ink too light for that goes on black.
SHEET_COVERAGE = 0.75  # Just under the share of a square that a disc fills.
SHEET_CONTRAST = 8  # A standard deviation that plain ink stays under and faint writing on paper exceeds.


def as_bytes(array: np.ndarray, span: tuple[float, float] | None = None) -> NDArray[np.uint8]:
    """Scale an array of any shape and numeric type to 0..255. A uint8 array is returned itself.

    Unless `span` gives black and white, the values decide what white is:
    1 for booleans and for values in 0..1, 255 for values in 0..255,
    and the top of 10, 12, 14 or 16 bits for larger integers. Any other range is stretched.
    """
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind not in "biuf":
        raise ImageError(f"pixels must be real numbers, not {array.dtype}")
    if array.size == 0:
        return array.astype(np.uint8)
    if not np.isfinite([array.min(), array.max()]).all():
        raise ImageError("some pixels are NaN or infinite")
    black, white = span or black_and_white(array)
    # Halved, so that the widest range of floats does not overflow.
    scaled = array.astype(np.result_type(array.dtype, np.float32))
    scaled /= 2
    scaled -= black / 2
    scaled /= (white / 2 - black / 2) or 1
    scaled *= 255
    return np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def black_and_white(array: np.ndarray) -> tuple[float, float]:
    """The values that `as_bytes` takes for 0 and 255."""
    if array.dtype == np.uint8:
        return 0, 255
    low, high = float(array.min()), float(array.max())
    if low >= 0 and high < 2:  # Resampling and noise push 0..1 a little past 1.
        return 0, max(high, 1)
    if low >= 0 and high <= 255:
        return 0, 255
    if low >= 0 and high <= 65535 and array.dtype.kind != "f":
        widened_bytes = not (array % 257).any()  # However dark, these fill all 16 bits.
        return 0, 65535 if widened_bytes else next(white for white in SENSOR_WHITES if high <= white)
    return low, high


def flatten(image: Image.Image) -> Image.Image:
    """An opaque image in mode L or RGB. The given image is never changed, but may be returned."""
    if image.mode == "F" or image.mode.startswith("I"):  # Pillow's own conversion clips these.
        values, key = np.asarray(image), image.info.get("transparency")
        if key is None:
            return Image.fromarray(as_bytes(values))
        visible = values != key
        image = Image.fromarray(np.dstack([as_bytes(values * visible), as_bytes(visible)]))
    if image.has_transparency_data:
        return _composite(image.convert("RGBA"))
    mode = "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _composite(image: Image.Image) -> Image.Image:
    alpha = image.getchannel("A")
    faintest, strongest = np.asarray(alpha.getextrema())
    if faintest == 255:
        return image.convert("RGB")
    solid = alpha.point((255 * (2 * np.arange(256) > strongest)).tolist())
    ground = Image.new("RGB", image.size, (_ground_tone(image, solid),) * 3)
    ground.paste(image, mask=alpha)
    return ground


def _ground_tone(image: Image.Image, solid: Image.Image) -> int:
    """The grey to put behind an image, judged by its solid pixels alone."""
    tones = ImageStat.Stat(image.convert("L"), solid)
    if not tones.count[0]:
        return 255
    if tones.count[0] > SHEET_COVERAGE * image.width * image.height and tones.stddev[0] > SHEET_CONTRAST:
        # A written sheet with its corners cut off: a contrasting ground would pass for ink.
        return tones.median[0]
    return 0 if tones.mean[0] > LIGHT_INK else 255
