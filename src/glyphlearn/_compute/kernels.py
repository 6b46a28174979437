"""The decorator that compiles a kernel with Numba and caches its machine code."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba

from glyphlearn._compute.threads import fork_safe, keep_freed_memory

Function = TypeVar("Function", bound=Callable[..., Any])

_logged_level = logging.NOTSET


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, and cache it if there is a folder to write to.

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
    if compiled is not function:  # NUMBA_DISABLE_JIT leaves it as it is
        with _optional_cache():
            compiled._cache = _GuardedCache(function, compiled._cache)
    return cast(Function, compiled)


class _GuardedCache:
    """Stands in for a Numba dispatcher's private cache, and loads `kernel_cache` on the first call."""

    def __init__(self, function: Callable[..., Any], null_cache: Any) -> None:
        self._function, self._null_cache = function, null_cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self._null_cache, name)

    def load_overload(self, *args: Any, **kwargs: Any) -> Any:
        """Return the cached kernel for a signature, or None to have Numba compile it."""
        with _optional_cache():
            from numba.core.compiler_lock import global_compiler_lock

            fork_safe(global_compiler_lock)
        keep_freed_memory()
        with _optional_cache():
            from glyphlearn._compute.kernel_cache import open_cache

            if (cache := open_cache(self._function)) is None:
                _log_once(
                    "Compiling for this processor. To do so only once, name a writable NUMBA_CACHE_DIR."
                )
            elif (compiled := cache.load(*args, **kwargs)) is None:
                _log_once("Compiling for this processor; later runs skip this.")
            else:
                return compiled
        return None

    def save_overload(self, *args: Any, **kwargs: Any) -> None:
        with _optional_cache():
            from glyphlearn._compute.kernel_cache import open_cache

            if cache := open_cache(self._function):
                cache.save(*args, **kwargs)


@contextmanager
def _optional_cache() -> Iterator[None]:
    """Turn any failure in Numba's private parts into one warning, and carry on without the cache."""
    try:
        yield
    except Exception as error:
        _log_once(
            f"the kernel cache does not work with Numba {numba.__version__} ({error!r}), so each run "
            "compiles afresh; upgrade glyphlearn, or install an earlier Numba",
            logging.WARNING,
        )


def _log_once(message: str, level: int = logging.INFO) -> None:
    """Say why the run is slow, unless something as serious has been said already."""
    global _logged_level
    if level > _logged_level:
        _logged_level = level
        logging.getLogger("glyphlearn").log(level, message)
