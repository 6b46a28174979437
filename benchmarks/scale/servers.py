"""The cases of the studio and of `serve`. Each gives a function, which returns what the server cost."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from httpx import Client

from benchmarks.common import timed
from benchmarks.scale import inputs
from benchmarks.scale.cases import WITH_PPOCR
from benchmarks.scale.inputs import glyphs, lines, pages, scratch
from benchmarks.scale.models import of_boards, of_frames, of_glyphs, of_lines, of_photos

POLL = 0.05  # seconds between looks at whether the studio is idle

Work = Callable[[], dict[str, float]]


def _on_server(words: list[str], then: Callable[[Client], object] | None) -> dict[str, float]:
    """Start a command on any free port of loopback. Time it until it is idle or, after that, time `then`."""
    start, command = time.perf_counter(), [sys.executable, "-m", "glyphlearn", *words, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://\S+/", line)))
            with Client(base_url=url, trust_env=False, timeout=600) as client:
                while words[0] == "studio" and client.get("/api/state").json()["work"]:
                    time.sleep(POLL)
                seconds = timed(then, client)[1] if then else time.perf_counter() - start
            kilobytes = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
        finally:
            server.terminate()
    return {"seconds": seconds, "megabytes": int(kilobytes) / 1e3}


def _in_studio(folder: str, then: Callable[[Client], object] | None = None) -> Work:
    return partial(_on_server, ["studio", folder], then)


def _unlabelled(folder: str, kind: str, model: str | None = None) -> str:
    """Make a studio's folder of these images, without their texts."""
    copy = Path(scratch(folder))
    for text in copy.glob("*.txt"):
        text.unlink()
    (copy / ".studio").mkdir()
    (copy / ".studio/kind").write_text(kind)
    if model:
        shutil.copy(model, copy / "model.glyph")
    return str(copy)


def _ask(studio: Client, path: str, **fields: object) -> list | dict:
    return studio.post(f"/api/{path}", json=fields).raise_for_status().json()


def _label(studio: Client) -> None:
    for letter in "ABCDEFGHIJ":
        group = _ask(studio, "view/rows", order="groups", keep=[])[0]
        _ask(studio, "change/label", names=group["images"], label=letter)


def _rename(studio: Client) -> None:
    for letter in "ABCDEFGHIJ":
        _ask(studio, "view/labelled", label=letter)
        _ask(studio, "change/rename_label", label=letter, to=f"capital {letter}")


def _search_and_export(studio: Client) -> None:
    _ask(studio, "view/search", query="qua")
    studio.get("/api/export", params={"form": "pdf"}).raise_for_status()


def _serving(model: str, folder: str, count: int) -> Work:
    """Time one client's requests, once the server is ready."""
    bodies = [file.read_bytes() for file in inputs.images(folder)[:count]]

    def post(client: Client) -> None:
        for body in bodies:
            client.post("/read", content=body).raise_for_status()

    return partial(_on_server, ["serve", model], post)


STUDIO = {
    ("open {} glyphs", 2_000): lambda n: _in_studio(scratch(inputs.loose_glyphs(n))),
    ("label 10 groups among {} glyphs", 2_000): lambda n: _in_studio(scratch(inputs.loose_glyphs(n)), _label),
    ("show and rename 10 labels of {} glyphs", 100): lambda n: _in_studio(scratch(glyphs(n, 0)), _rename),
    ("open {} pages, with the starter's guesses", 2): lambda n: _in_studio(_unlabelled(pages(n), "line")),
    ("search {} pages, and export them as a PDF", 1): lambda n: _in_studio(
        _unlabelled(pages(n), "line"), _search_and_export
    ),
}
STUDIO_EITHER_WAY = {
    ("open {} pages, with a model's guesses", 1): lambda n: _in_studio(
        _unlabelled(pages(n), "line", of_lines().model())
    ),
    ("open {} whole photos, with a model's guesses", 3): lambda n: _in_studio(
        _unlabelled(inputs.display_photos(n, 1), "photo", of_photos().model())
    ),
}
SERVE = {
    ("{} glyphs", 100): lambda n: _serving(of_glyphs().model(), glyphs(1_000, 1), n),
    ("{} inspected boards", 30): lambda n: _serving(of_boards().model(), inputs.boards(n, 1), n),
    ("{} 12-megapixel pages", 1): lambda n: _serving(of_lines().model(), inputs.page_photos(30), n),
}
SERVE_EITHER_WAY = {
    ("{} lines", 20): lambda n: _serving(of_lines().model(), lines(200, 1), n),
    ("{} whole photos", 3): lambda n: _serving(of_photos().model(), inputs.display_photos(n, 1), n),
    ("{} frames of a fixed camera", 10): lambda n: _serving(of_frames().model(), inputs.frames(n, 1), n),
}
TABLES = {
    "The studio": STUDIO | STUDIO_EITHER_WAY,
    f"The studio{WITH_PPOCR}": STUDIO_EITHER_WAY,
    "The server": SERVE | SERVE_EITHER_WAY,
    f"The server{WITH_PPOCR}": SERVE_EITHER_WAY,
}
