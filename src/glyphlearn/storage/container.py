"""The model file's container: a ZIP of a JSON manifest and NumPy arrays. See docs/model-format.md."""

import io
import json
import os
import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glyphlearn.errors import ModelError
from glyphlearn.files import replacing

FORMAT = 1
MANIFEST = "glyphlearn.json"  # comes first, so that its name marks even a damaged file as a model
MAX_BYTES = 8 * 2**30  # unpacked
MAX_MANIFEST_BYTES = 256 * 2**20
_NAME_OFFSET = 30  # of the first member's name in a ZIP file


def is_model(path: Path) -> bool:
    """Whether the file begins as a model does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_NAME_OFFSET + len(MANIFEST))
    return start.startswith(b"PK") and start.endswith(MANIFEST.encode())


class Archive(Mapping[str, NDArray]):
    """A model file's `manifest` and arrays. Each array is unpacked only when asked for."""

    def __init__(self, path: Path) -> None:
        size = path.stat().st_size
        if not is_model(path):
            raise ModelError("not a glyphlearn model")
        if size > MAX_BYTES:
            raise ModelError(f"the model is over the limit of {MAX_BYTES >> 30} GB")
        content = path.read_bytes()
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(content))
            self._names = {name.removesuffix(".npy") for name in self._zip.namelist()} - {MANIFEST}
            unpacked = sum(member.file_size for member in self._zip.infolist())
            if unpacked > MAX_BYTES or self._zip.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
                raise ModelError(f"the model is over the limit of {MAX_BYTES >> 30} GB")
            self.manifest: dict[str, Any] = json.loads(self._zip.read(MANIFEST))
            newer = self.manifest["format"] > FORMAT
        except ModelError:
            raise
        except Exception as error:  # ZIP, zlib and JSON have a dozen ways to fail on damaged data
            raise ModelError("the model is damaged or cut short") from error
        if newer:
            raise ModelError(
                f"the model has format {self.manifest['format']}, from a newer glyphlearn; upgrade to open it"
            )

    def __getitem__(self, name: str) -> NDArray:
        try:
            with self._zip.open(f"{name}.npy") as member:
                return np.lib.format.read_array(member, allow_pickle=False)
        except Exception as error:
            raise ModelError(f"the model is damaged ({name} cannot be read)") from error

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def write(
    path: Path, manifest: Mapping[str, Any], arrays: Mapping[str, NDArray], last_check: Callable[[], None]
) -> None:
    """Write beside `path` and then rename, so that it holds either the old model or all of the new one.

    `last_check` is called just before the renaming, and may raise to prevent it.
    """
    if sum(array.nbytes for array in arrays.values()) > MAX_BYTES - MAX_MANIFEST_BYTES:
        raise ModelError(f"the model would be over the limit of {MAX_BYTES >> 30} GB; teach fewer examples")
    with replacing(path.resolve()) as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            with archive.open(MANIFEST, "w") as member:
                member.write(json.dumps({"format": FORMAT, **manifest}).encode())
            for name, array in arrays.items():
                # Fractions hardly pack, so they are stored as they are.
                entry = zipfile.ZipInfo(f"{name}.npy") if array.dtype.kind == "f" else f"{name}.npy"
                with archive.open(entry, "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
        file.flush()
        os.fsync(file.fileno())
        last_check()
