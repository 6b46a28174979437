"""Stock OCR, untaught. Each gives its readings, and its processor time in seconds on one thread."""

import os
import resource
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import cv2

from benchmarks.common import processor_timed


def tesseract(files: list[str], language: str, mode: int) -> tuple[list[str], float]:
    """In one process, so that it starts up once."""
    with tempfile.TemporaryDirectory() as folder:
        (listing := Path(folder, "files.txt")).write_text("\n".join(files))
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = ["tesseract", listing, "-", "-l", language, "--psm", str(mode)]
        done = subprocess.run(
            command, env=os.environ | {"OMP_THREAD_LIMIT": "1"}, capture_output=True, check=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return done.stdout.decode().split("\f")[: len(files)], seconds


def rapidocr(files: list[str]) -> tuple[list[str], float]:
    """Its recogniser alone, as the lines are cut out already."""
    texts, seconds = _read_by_rapidocr(files, whole=False)
    return list(map(" ".join, texts)), seconds


def rapidocr_photos(files: list[str]) -> tuple[list[tuple[str, ...]], float]:
    """All of it, with its defaults: the text of each box that it finds in each photo."""
    return _read_by_rapidocr(files, whole=True)


def _read_by_rapidocr(files: list[str], whole: bool) -> tuple[list[tuple[str, ...]], float]:
    engine = _rapidocr()
    texts = (engine(cv2.imread(file), use_det=whole, use_cls=whole).txts or () for file in files)
    return processor_timed(list, texts)


@cache
def _rapidocr() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    return RapidOCR(params=threads | {"Global.log_level": "error"})
