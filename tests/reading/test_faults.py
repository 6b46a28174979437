"""What can go wrong around the program: Ctrl-C, the disk, the cache, pipes, threads, forks and memory."""

import os
import shutil
import signal
import struct
import sys
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pypdfium2
import pytest
from command import on_linux, python, run, started
from drawn import digit_folders, digits, typeset
from studio_kit import until

import glyphlearn

pytestmark = on_linux
resource = pytest.importorskip("resource")

ONE_KERNEL = """
import logging, numpy
from glyphlearn.glyphs.ridge import predict
logging.basicConfig(level=logging.INFO)
print(predict(numpy.full((1, 2), 3, "f"), numpy.ones((1, 2), "f"))[0, 0])
"""


def limited(kind, most):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (most, most))}


def interrupt(process):
    os.killpg(process.pid, signal.SIGINT)
    out, said = process.communicate()  # which also waits for its children
    assert process.returncode == 130
    assert "Traceback" not in said
    return out


def test_ctrl_c_while_teaching_or_saving_leaves_the_old_model(saved, examples, tmp_path):
    model = Path(shutil.copy(saved, tmp_path))
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("import os, time; os.fsync = lambda _: time.sleep(999)")
    slow_disk = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), *sys.path])}
    before = set(tmp_path.iterdir())
    for ready in (
        lambda process: process.stderr.readline(),
        lambda _: until(lambda: list(tmp_path.glob(".glyphlearn-*"))),
    ):
        with started("teach", examples, "-o", model, "--force", env=slow_disk) as process:
            ready(process)
            interrupt(process)
        assert (model.read_bytes(), set(tmp_path.iterdir())) == (saved.read_bytes(), before)


def test_ctrl_c_ends_reading_and_the_studio(saved, examples, tmp_path):
    os.mkfifo(gate := tmp_path / "never.png")
    with started("read", saved, *[examples] * 40, gate, "--jobs", 2) as process:
        until(psutil.Process(process.pid).children)
        assert set(interrupt(process).split()) <= set("0123456789")
    with started("studio", examples, "--port", 0) as process:
        assert "http" in process.stderr.readline()
        interrupt(process)


def test_a_killed_reading_process_is_an_error_not_a_hang(saved, examples, tmp_path):
    os.mkfifo(gate := tmp_path / "never.png")
    with started("read", saved, *[examples] * 40, gate, "--jobs", 2) as process:
        until(psutil.Process(process.pid).children)[0].kill()
        assert process.communicate()[1].startswith("error: a reading process was killed")
        assert process.returncode == 1


def test_a_full_disk_is_named_and_harms_nothing(saved, examples, tmp_path):
    model, report, out = Path(shutil.copy(saved, tmp_path)), tmp_path / "report.html", tmp_path / "out"
    report.write_text("old")
    full, before = limited(resource.RLIMIT_FSIZE, 2_000), set(tmp_path.iterdir())
    assert (
        f"{model}: file too large" in run("teach", examples, "-o", model, "--update", status=1, **full).stderr
    )
    assert (
        f"{report}: file too large"
        in run("test", model, examples, "--report", report, status=1, **full).stderr
    )
    assert (model.read_bytes(), report.read_text(), set(tmp_path.iterdir())) == (
        saved.read_bytes(),
        "old",
        before,
    )

    assert (
        f"error: {out}"
        in run("read", model, examples, "-o", out, status=1, **limited(resource.RLIMIT_FSIZE, 200_000)).stderr
    )
    assert "from an earlier run" in run("read", model, examples, "-o", out).stderr
    assert len(list(out.glob("*/*.txt"))) == 40


@pytest.mark.parametrize("command", ["read", "info"])
def test_output_that_goes_nowhere(command, saved, examples):
    words = command, saved, *[examples] * (command == "read")
    with Path("/dev/full").open("w") as full:
        assert run(*words, stdout=full, status=1).stderr == "error: output: no space left on device\n"
    with started(*words) as process:
        process.stdout.close()
        assert process.stderr.read() == ""


def test_a_damaged_cache_is_compiled_afresh(tmp_path):
    def compiles():
        done = python(ONE_KERNEL, NUMBA_CACHE_DIR=tmp_path)
        assert done.stdout == "18.0\n"
        return "Compiling" in done.stderr

    assert compiles()
    (file,) = (path for path in tmp_path.rglob("*") if path.is_file())
    sound = file.read_bytes()
    for damaged in sound[: len(sound) // 2], sound[:3000] + bytes(8) + sound[3008:]:
        file.write_bytes(damaged)
        assert compiles()
    assert not compiles()


def test_a_read_only_install_and_home_only_cost_a_compilation(tmp_path):
    """Files stand where the cache's folders would go, as that stops root too."""
    package = tmp_path / "glyphlearn"
    shutil.copytree(Path(glyphlearn.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    nowhere = {"PYTHONPATH": tmp_path, "NUMBA_CACHE_DIR": None, "XDG_CACHE_HOME": None}
    done = python(ONE_KERNEL, HOME=package / "py.typed", **nowhere)
    assert done.stdout == "18.0\n"
    assert "NUMBA_CACHE_DIR" in done.stderr

    python(ONE_KERNEL, HOME=tmp_path / "home", **nowhere)
    assert "Compiling" not in python(ONE_KERNEL, HOME=tmp_path / "home", **nowhere).stderr
    with (package / "_compute/kernels.py").open("a") as helpers:
        helpers.write("# an upgrade\n")
    assert "Compiling" in python(ONE_KERNEL, HOME=tmp_path / "home", **nowhere).stderr


def test_threads_may_teach_load_and_read_at_once(model, saved, examples):
    images, labels = digits(5)
    row = typeset("2037")

    def use(turn):
        own = [lambda: model, lambda: glyphlearn.load(saved), lambda: glyphlearn.teach(images, labels)][
            turn % 3
        ]()
        return list(own.read_many(examples)), own.read(row, layout="line", pattern=r"\d+")

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(use, range(6))) == [use(0)] * 6


FORKING = """
import multiprocessing, sys, threading
import cv2, numpy, glyphlearn

model = glyphlearn.load(sys.argv[1])
cv2.GaussianBlur(numpy.zeros((2000, 2000), "f"), (0, 0), 3)  # starts OpenCV's own threads


def read():
    return list(model.read_many(sys.argv[2])), list(model.read_many(sys.argv[3:], layout="line"))


def busy():
    while not done.is_set():
        read()


expected, done = read(), threading.Event()
threading.Thread(target=busy).start()
try:
    for _ in range(8):
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(read).get(100) == expected
finally:
    done.set()
"""


def test_a_child_forked_while_another_thread_reads_can_read(saved, tmp_path):
    row = typeset("2037")
    row.save(tmp_path / "row.pdf", save_all=True, append_images=[row])
    python(FORKING, saved, digit_folders(tmp_path / "digits", 2), tmp_path / "row.pdf")


def _chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def test_what_is_over_a_limit_is_refused_before_it_takes_memory(saved, examples, tmp_path):
    capped = limited(resource.RLIMIT_AS, 2 * 2**30) | {"cwd": tmp_path}
    header = _chunk(b"IHDR", struct.pack(">IIBBBBB", 40_000, 40_000, 8, 2, 0, 0, 0))
    (tmp_path / "wide.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + header + _chunk(b"IDAT", zlib.compress(bytes(99)))
    )
    with pypdfium2.PdfDocument.new() as document:
        for _ in range(10_001):
            document.new_page(10, 10).close()
        document.save(tmp_path / "long.pdf")
    (tmp_path / "labels.csv").write_text("".join(f"a.png,{label}\n" for label in range(10_001)))
    (tmp_path / "big-images-idx3-ubyte").write_bytes(struct.pack(">4I", 0x803, 4_000_000, 99, 99))
    shutil.copy(saved, tmp_path / "big.glyph")
    (tmp_path / "words.txt").touch()
    for name in "big.glyph", "words.txt":
        os.truncate(tmp_path / name, 9 * 2**30)
    with zipfile.ZipFile(shutil.copy(saved, tmp_path / "packed.glyph"), "a") as archive:
        archive.writestr("more.npy", b"")
        archive.getinfo("more.npy").file_size = 9 * 2**30

    said = run("read", saved, "wide.png", "long.pdf", status=1, **capped).stderr
    assert "wide.png: the image is too large" in said
    assert "long.pdf: more than 10,000 pages" in said
    for words, status, cause in [
        (("teach", "labels.csv", "-o", "m"), 1, "10,001 labels; the limit is 10,000"),
        (("teach", "big-images-idx3-ubyte", "-o", "m"), 1, "limit of 2,000,000,000 bytes"),
        (("info", "big.glyph"), 1, "big.glyph: the model is over the limit"),
        (("info", "packed.glyph"), 1, "packed.glyph: the model is over the limit"),
        (("read", saved, examples, "--lexicon", "words.txt"), 1, "words.txt: too large"),
        (("read", saved, examples, "--pattern", "((a{999}){999}){999}"), 2, "too many states"),
    ]:
        assert cause in run(*words, status=status, **capped).stderr
