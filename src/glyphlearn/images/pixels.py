"""Convert pixels of any depth, colour mode and transparency to opaque bytes."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageStat

from glyphlearn.errors import ImageError

SENSOR_WHITES = (1023, 4095, 16383, 65535)  # Cameras keep 10, 12 or 14 bits in a 16-bit file.
# The range that a faint image of more than 8 bits is stretched to. Marks then stand out, while the noise of a
# blank image, which strays half as far to either side, still passes for grain.
FAINT_LEVELS = 64
LIGHT_INK = 170  # Viewers show transparency as white, so only ink too light for that goes on black.
SHEET_COVERAGE = 0.75  # Just under the share of a square that a disc fills.
SHEET_CONTRAST = 8  # A standard deviation that plain ink stays under and faint writing on paper exceeds.


def as_bytes(array: np.ndarray, span: tuple[float, float] | None = None) -> NDArray[np.uint8]:
    """Scale an array of any shape and numeric type to 0..255. A uint8 array is returned itself.

    Unless `span` gives black and white, the values decide what white is: 1 for booleans and for values in
    0..1, 255 for values in 0..255, and the top of 10, 12, 14 or 16 bits for larger integers. Any other range
    is stretched. So is an image whose faint detail would be rounded away.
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
    """Return the values that `as_bytes` maps to 0 and 255."""
    if array.dtype == np.uint8:
        return 0, 255
    low, high = float(array.min()), float(array.max())
    floats = array.dtype.kind == "f"
    if low < 0 or high > (255 if floats else 65535):
        return low, high
    if high <= 255:
        white = max(high, 1) if high < 2 else 255  # Resampling and noise push 0..1 a little past 1.
    elif (array % 257).any():
        white = next(white for white in SENSOR_WHITES if high <= white)
    else:
        white = 65535  # However dark, widened bytes fill all 16 bits.
    # One step of the source becomes at most one grey level. Floats are taken to have 16 bits.
    width = max((high - low) * 255 / FAINT_LEVELS, 255 * (white / 65535 if floats else 1))
    if low == high or width >= white:
        return 0, white
    levels = array * np.float32(255 / white)
    if np.allclose(levels, np.rint(levels), rtol=0, atol=1e-3):  # It had only 8 bits, so nothing is lost.
        return 0, white
    black = low * (white - width) / (white - (high - low))  # A dark image stays dark, and a light one light.
    return black, black + width


def flatten(image: Image.Image) -> Image.Image:
    """Return the image opaque, in mode L or RGB. It is never changed, but may be returned itself."""
    if image.mode == "F" or image.mode.startswith("I"):  # Pillow's own conversion clips these.
        values, key = np.asarray(image), image.info.get("transparency")
        if key is None:
            return Image.fromarray(as_bytes(values))
        visible = values != key
        values = np.where(visible, values, values.flat[visible.argmax()])  # The key is no part of the range.
        image = Image.fromarray(np.dstack([as_bytes(values), as_bytes(visible)]))
    if image.has_transparency_data:
        return _composite(image.convert("RGBA"))
    mode = "L" if image.mode in ("1", "L") or _has_grey_palette(image) else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _has_grey_palette(image: Image.Image) -> bool:
    palette = image.getpalette() if image.mode == "P" else None
    return palette is not None and palette[0::3] == palette[1::3] == palette[2::3]


def _composite(image: Image.Image) -> Image.Image:
    alpha = image.getchannel("A")
    faintest, strongest = np.asarray(alpha.getextrema())
    if faintest == 255:
        return image.convert("RGB")
    solid = alpha.point((255 * (2 * np.arange(256) > strongest)).tolist())
    background = Image.new("RGB", image.size, (_background_tone(image, solid),) * 3)
    background.paste(image, mask=alpha)
    return background


def _background_tone(image: Image.Image, solid: Image.Image) -> int:
    """Choose the grey to put behind an image, from its opaque pixels alone."""
    tones = ImageStat.Stat(image.convert("L"), solid)
    if not tones.count[0]:
        return 255
    if tones.count[0] > SHEET_COVERAGE * image.width * image.height and tones.stddev[0] > SHEET_CONTRAST:
        # A written sheet with its corners cut off: a contrasting background would pass for ink.
        return tones.median[0]
    return 0 if tones.mean[0] > LIGHT_INK else 255
