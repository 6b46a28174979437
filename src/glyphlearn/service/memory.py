"""Give freed memory back to the system. The GNU C library would keep what the largest page once needed."""

import ctypes
import platform

M_ARENA_MAX = -8  # from malloc.h

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """Have new threads allocate from the main heap, as only its end can be given back. This is for good."""
    if _glibc:
        _glibc.mallopt(M_ARENA_MAX, 1)


def release_freed_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
