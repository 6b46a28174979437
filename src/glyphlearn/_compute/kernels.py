"""The one way that kernels are compiled and cached."""

import contextlib
import gzip
import hashlib
import logging
import pickle
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event, runtime, serialize
from numba.core.compiler_lock import global_compiler_lock

from glyphlearn._compute.threads import fork_safe
from glyphlearn.files import replacing

Function = TypeVar("Function", bound=Callable[..., Any])

fork_safe(global_compiler_lock)
# Freeing one large block makes glibc keep smaller ones, rather than fault them in anew for each image.
np.empty(30 * 2**20, np.uint8)


@cache
def _source(module: str) -> bytes:
    file = Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py")
    return file.read_bytes() if file.is_file() else b""


@cache
def _edition(module: str) -> bytes:
    """A hash of all that a module's kernels may depend on: Numba, the module, and what it imports."""
    modules = [module]
    for name in modules:
        imported = re.findall(rb"^from (glyphlearn\S*) import (\w*)", _source(name), re.MULTILINE)
        found = {each.decode() for parts in imported for each in (parts[0], b".".join(parts))}
        modules += sorted(found - set(modules))
    return hashlib.sha256(numba.__version__.encode() + b"".join(map(_source, modules))).hexdigest().encode()


class _Cache(caching.FunctionCache):
    """Numba's folders, with files of our own: one for each signature, with a checksum.

    Numba's own are run even when damaged, miss a change to a helper in another file, and can be mixed up
    by two processes that compile at once. Loading one also imports its whole compiler, and SciPy.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            content = gzip.decompress(self._file(signature, context.codegen()).read_bytes())
        except Exception:  # missing or damaged, in any of gzip's ways
            return None
        edition, _, compiled = content.partition(b" ")
        if edition != _edition(self._py_func.__module__):
            return None
        runtime.rtsys.initialize(context)
        return self._impl.rebuild(context, pickle.loads(compiled))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._impl.check_cachable(compiled):
            content = _edition(self._py_func.__module__) + b" " + serialize.dumps(self._impl.reduce(compiled))
            with contextlib.suppress(OSError), replacing(self._file(signature, compiled.codegen)) as file:
                file.write(gzip.compress(content, 1))

    def _file(self, signature: Any, codegen: Any) -> Path:
        name, kind = self._py_func.__name__, (signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK)
        key = f"{self._py_func.__module__} {sys.implementation.cache_tag} {kind}"
        return Path(self.cache_path, f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.kernel")


class _Announcer(event.Listener):
    """Says once why the run is slow."""

    said = False

    def on_start(self, compiling: Any) -> None:
        compiled = compiling.data["dispatcher"]
        if not self.said and compiled.py_func.__module__.startswith("glyphlearn."):
            self.said = True
            logging.getLogger("glyphlearn").info(
                "Compiling for this processor; later runs skip this."
                if isinstance(compiled._cache, _Cache)
                else "Compiling for this processor. To do so only once, name a writable NUMBA_CACHE_DIR."
            )

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, and cache it where there is a folder to write to.

    Kernels are serial and release the GIL; `threads` spreads them over the cores. Numba's own
    `parallel=True` is unsafe after a fork, and makes sums depend on the number of threads.
    Kernels check no bounds, so their callers must.
    """
    compiled = numba.njit(
        function,
        nogil=True,
        error_model="numpy",
        fastmath={"reassoc", "contract", "nsz", "nnan", "arcp"},
        no_cfunc_wrapper=True,
    )
    with contextlib.suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(Function, compiled)
