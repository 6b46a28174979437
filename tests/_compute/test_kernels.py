"""What importing does to a process, and what a change in Numba's private parts costs."""

import pytest
from command import python

TWO_KERNELS = """
import logging, sys, numpy
from numba.core import caching
logging.basicConfig(level="WARNING")
{damage}
from glyphlearn.glyphs import codes, ridge
ones = numpy.ones((1, 16), numpy.uint64)
print(ridge.predict(codes.cosines(ones, ones), numpy.float32([[3]])).item())
"""

IMPORT_EVERYTHING = """
import gc, importlib, logging, os, pkgutil, signal, sys, threading, warnings
import cv2, numba, numpy
from numba.core import event
from PIL import Image, ImageFile

calls = []


def watch(owner, name):
    original = getattr(owner, name)

    def watched(*args, **kwargs):
        if sys._getframe(1).f_globals["__name__"].startswith("glyphlearn"):
            calls.append(name)
        return original(*args, **kwargs)

    setattr(owner, name, watched)


def state():
    return (
        Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, cv2.getNumThreads(), numpy.geterr(),
        gc.get_threshold(), signal.getsignal(signal.SIGINT), threading.active_count(),
        logging.getLogger("glyphlearn").level, [*logging.root.handlers], os.getenv("OPENBLAS_NUM_THREADS"),
    )


if hasattr(os, "register_at_fork"):
    watch(os, "register_at_fork")
for owner, name in (event, "register"), (numpy, "empty"), (warnings, "filterwarnings"):
    watch(owner, name)
before = state()
import glyphlearn
for module in pkgutil.walk_packages(glyphlearn.__path__, "glyphlearn."):
    if not module.name.endswith(("__main__", "kernel_cache")):
        try:
            importlib.import_module(module.name)
        except (ModuleNotFoundError, glyphlearn.GlyphlearnError):  # an extra is not installed
            pass
assert not calls, calls
assert state() == before
assert "glyphlearn._compute.kernel_cache" not in sys.modules
"""


@pytest.mark.parametrize(
    "damage",
    [
        "del caching.CompileResultCacheImpl",
        "sys.modules['glyphlearn._compute.kernel_cache'] = None",
        "caching.CompileResultCacheImpl.reduce = lambda self: None",
    ],
)
def test_a_change_in_numba_costs_only_the_cache(damage, tmp_path):
    done = python(TWO_KERNELS.format(damage=damage), NUMBA_CACHE_DIR=str(tmp_path))
    assert done.stdout == "3.0\n"
    (message,) = done.stderr.splitlines()
    assert "the kernel cache does not work with Numba" in message


def test_importing_changes_nothing_in_the_process():
    python(IMPORT_EVERYTHING)
