"""The one way that kernels are compiled and cached."""

import contextlib
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


class _ForgivingCache(FunctionCache):
    """A damaged cache file or a full disk costs a compilation, not the run."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)


class _Announcer(event.Listener):
    """Says once why the first run is slow."""

    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__module__.startswith("glyphlearn."):
            self.said = True
            logging.getLogger("glyphlearn").info("Compiling for this processor; later runs skip this.")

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
        compiled._cache = _ForgivingCache(function)
    return cast(Function, compiled)
