"""A decoded image. It stands apart from the decoders, so that editing those recompiles no kernel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Picture(NamedTuple):
    """One decoded image or page."""

    pixels: NDArray[np.uint8]
    """C-contiguous and upright: (height, width) if every pixel is grey, else (height, width, 3) RGB."""
    size: tuple[int, int]
    """The upright (width, height) in the source's own pixels, before any resampling."""
