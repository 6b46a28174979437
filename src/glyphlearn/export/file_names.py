"""The names of the files that are written for each input."""

import hashlib
import os
from collections.abc import Iterable

MAX_NAME_BYTES = 255  # The common file systems hold no longer name.


def common_folder(paths: Iterable[str]) -> str:
    """Return the deepest folder that holds all the paths, or "" if they lie on several Windows drives."""
    wholes = map(os.path.abspath, paths)
    folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in wholes]  # noqa: PTH112, PTH120
    try:
        return os.path.commonpath(folders)
    except ValueError:
        return ""


def relative_name(file: str, root: str) -> str:
    """Return a file's path within `root`. With no root, its drive or network share becomes a folder."""
    whole = os.path.abspath(file)
    return whole[len(root) :].lstrip(os.sep) if root else whole.replace(":", "").lstrip("\\?.")


def with_ending(name: str, ending: str) -> str:
    """Add an ending to a file name. One that would be too long is cut, and kept distinct by its hash."""
    if len(os.fsencode(name + ending)) > MAX_NAME_BYTES:
        ending = f"~{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}{ending}"
        while len(os.fsencode(name + ending)) > MAX_NAME_BYTES:
            name = name[:-1]
    return name + ending
