"""Compiled kernels on disk. This is built on Numba's private parts, so only `kernels` may import it.

Numba's own cache files are run even when damaged, miss a change to a helper in another file, and can be mixed
up by two processes that compile at once. Loading one also imports the whole compiler, and SciPy.
"""

import contextlib
import gzip
import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, runtime, serialize

from glyphlearn.files import replacing


class KernelCache:
    """One kernel's files in Numba's cache folder: one for each signature, with gzip's checksum."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._numba = function, caching.CompileResultCacheImpl(function)

    def load(self, signature: Any, context: Any) -> Any:
        """Return the compiled kernel, or None if its file is missing, damaged or out of date."""
        file = self._file(signature, context.codegen())
        try:
            content = gzip.decompress(file.read_bytes())
        except Exception:  # gzip fails in several unrelated ways
            return None
        source_hash, _, compiled = content.partition(b" ")
        if source_hash != _source_hash(self._function.__module__):
            return None
        runtime.rtsys.initialize(context)
        return self._numba.rebuild(context, pickle.loads(compiled))

    def save(self, signature: Any, compiled: Any) -> None:
        if self._numba.check_cachable(compiled):
            content = serialize.dumps(self._numba.reduce(compiled))
            with contextlib.suppress(OSError), replacing(self._file(signature, compiled.codegen)) as file:
                file.write(gzip.compress(_source_hash(self._function.__module__) + b" " + content, 1))

    def _file(self, signature: Any, codegen: Any) -> Path:
        target = signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK
        key = f"{self._function.__module__} {sys.implementation.cache_tag} {target}"
        name = f"{self._function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.kernel"
        return Path(self._numba.locator.get_cache_path(), name)


@cache
def open_cache(function: Callable[..., Any]) -> KernelCache | None:
    """Return a kernel's cache, or None if Numba finds no folder that it can write to."""
    try:
        return KernelCache(function)
    except RuntimeError:
        return None


@cache
def _source(module: str) -> bytes:
    file = Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py")
    return file.read_bytes() if file.is_file() else b""


@cache
def _source_hash(module: str) -> bytes:
    """Hash all that a module's kernels may depend on: Numba's version, the module and what it imports."""
    modules = [module, __name__]
    for name in modules:
        imported = re.findall(rb"^from (glyphlearn\S*) import (\w*)", _source(name), re.MULTILINE)
        found = {each.decode() for parts in imported for each in (parts[0], b".".join(parts))}
        modules += sorted(found - set(modules))
    return hashlib.sha256(numba.__version__.encode() + b"".join(map(_source, modules))).hexdigest().encode()
