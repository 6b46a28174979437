"""What an image file says about its pixels: which way is up, and how many there are to an inch."""

import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from PIL import ExifTags, Image

from glyphlearn._compute.threads import fork_safe

UPRIGHT = {  # What undoes each EXIF orientation. From 5 on, width and height swap.
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
UNITS_TO_AN_INCH = {2: 1, 3: 2.54}  # By EXIF's ResolutionUnit. Other values name no unit.
LEAST_DPI, MOST_DPI = 10, 20_000  # Programs that know no resolution write 0, 1 or rubbish.
MOST_ASPECT = 4.5  # No device's pixels are longer than a fax's at 408 x 98 dpi.

_warnings_lock = threading.RLock()


@contextmanager
def quietly() -> Iterator[None]:
    """Hide Pillow's warnings about its own, lower, pixel limit and about broken metadata.

    Threads share the warning filters, hence the lock. Decoding stays outside it, to run in parallel.
    """
    with fork_safe(_warnings_lock), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield


def orientation(image: Image.Image) -> int:
    """Return the EXIF orientation, from 1 to 8. Decoding turns a TIFF upright, and resets it to 1."""
    stated = _exif(image).get(ExifTags.Base.Orientation, 1)
    return int(stated) if stated in UPRIGHT else 1


def resolution(image: Image.Image) -> tuple[float, float] | None:
    """Return the stated dots per inch across and down the pixels as stored, if they are credible."""
    if image.format is None:  # An edited copy keeps its file's metadata, even after it is resized.
        return None
    try:
        if image.format in ("PNG", "BMP", "JPEG2000") or image.info.get("jfif_unit") in (1, 2):
            across, down = map(float, image.info["dpi"])
        else:  # Pillow's "dpi" may be its own default here, or that of a TIFF's previous page.
            tags, names = _exif(image), ExifTags.Base
            unit = UNITS_TO_AN_INCH[tags.get(names.ResolutionUnit, 2)]
            across, down = (unit * float(tags[tag]) for tag in (names.XResolution, names.YResolution))
    except (KeyError, TypeError, ValueError):
        return None
    in_range = all(LEAST_DPI <= dpi <= MOST_DPI for dpi in (across, down))
    return (across, down) if in_range and max(across / down, down / across) <= MOST_ASPECT else None


def _exif(image: Image.Image) -> Mapping[int, Any]:
    if image.format == "PNG" and not image.info:  # Looking would add a fifth to decoding a small file.
        return {}
    names = ExifTags.Base
    wanted = names.Orientation, names.ResolutionUnit, names.XResolution, names.YResolution
    try:
        with quietly():
            tags = image.getexif()
            return {tag: tags[tag] for tag in wanted if tag in tags}
    except Exception:  # Broken metadata is no reason to refuse good pixels.
        return {}
