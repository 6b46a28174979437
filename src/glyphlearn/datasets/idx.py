"""Read images and labels in MNIST's IDX format."""

import gzip
import math
import re
import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from glyphlearn.errors import SourceError

MAX_BYTES = 2_000_000_000
MAX_IMAGES = 5_000_000
GZIP_MAGIC = b"\x1f\x8b"
UNSIGNED_BYTES = b"\0\0\x08"  # How the header begins; the number of dimensions follows.


def read_idx(path: Path) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return the (n, height, width) images in a file, and the n labels in the file beside it."""
    images = _read_array(path, "images", n_dimensions=3)
    labels_path = _labels_beside(path)
    labels = _read_array(labels_path, "labels", n_dimensions=1)
    if len(images) != len(labels):
        raise SourceError(f"{len(images):,} images, but {labels_path} has {len(labels):,} labels", path)
    return images, labels


def _labels_beside(path: Path) -> Path:
    name, renamed = re.subn(r"images[-.]idx3", "labels{}idx1", path.name.removesuffix(".gz"))
    if not renamed:
        raise SourceError("to find the labels, the name must be like train-images-idx3-ubyte", path)
    candidates = [path.with_name(name.replace("{}", joint) + end) for joint in "-." for end in ("", ".gz")]
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    raise SourceError(f"expected its labels beside it, in {candidates[0].name} (gzipped or not)", path)


def _read_array(path: Path, kind: str, n_dimensions: int) -> NDArray[np.uint8]:
    with path.open("rb") as raw:
        # Browsers unpack downloads and leave the name, so the ending does not tell.
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw
        try:
            if file.read(4) != UNSIGNED_BYTES + bytes([n_dimensions]):
                raise SourceError(f"expected an IDX {kind} file (idx{n_dimensions}-ubyte)", path)
            shape = struct.unpack(f">{n_dimensions}I", file.read(4 * n_dimensions))
            size = math.prod(shape)
            if not 0 < size <= MAX_BYTES or shape[0] > MAX_IMAGES:
                raise SourceError(
                    f"the header declares {' x '.join(map(str, shape))} values; "
                    f"expected 1 to {MAX_IMAGES:,} {kind} within the limit of {MAX_BYTES:,} bytes",
                    path,
                )
            array = np.empty(shape, np.uint8)
            if (found := file.readinto(array.data.cast("B"))) < size:
                raise SourceError(f"the file is cut short: {found:,} of {size:,} bytes of {kind}", path)
            if file.read(1):  # Reaching the end also makes gzip verify its checksum.
                raise SourceError(f"the file holds more {kind} than its header declares", path)
        except (EOFError, struct.error, zlib.error, gzip.BadGzipFile) as error:
            raise SourceError("the file is damaged or cut short", path) from error
    return array
