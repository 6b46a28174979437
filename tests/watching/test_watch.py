import base64
import io
import json
import os
import queue
import signal
import socket
import threading
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import cv2
import numpy as np
import psutil
import pytest
from command import on_linux, run, started
from drawn import digits, typeset
from PIL import Image

import glyphlearn
from glyphlearn.watching import folder, live, watch, web
from glyphlearn.watching.addresses import without_secrets

SECRET = "s3cr3t"


def digit(label):
    return Image.fromarray(digits(1, only=label)[0][0]).resize((64, 64), Image.Resampling.BICUBIC)


def jpeg(label):
    digit(label).save(content := io.BytesIO(), "JPEG", quality=95)
    return content.getvalue()


def filmed(path, images, codec="MJPG"):
    """Ten frames a second."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*codec), 10, images[0].size)
    for image in images:
        writer.write(np.array(image.convert("RGB")))
    writer.release()
    return path


def part(content, length=True):
    stated = b"Content-Length: %d\r\n" % len(content) if length else b""
    return b"--edge\r\nContent-Type: image/jpeg\r\n" + stated + b"\r\n" + content + b"\r\n"


@contextmanager
def camera(kind, answers, challenge='Basic realm="camera"'):
    """Give the address of a server that wants a password. Each request gets the next answer's chunks."""
    answers = iter(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if (
                self.headers["Authorization"]
                != "Basic " + base64.b64encode(f"me:{SECRET}@/".encode()).decode()
            ):
                self.wfile.write(f"HTTP/1.0 401 No\r\nWWW-Authenticate: {challenge}\r\n\r\n".encode())
            elif (chunks := next(answers, None)) is not None:
                with suppress(OSError):
                    self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: {kind}\r\n\r\n".encode())
                    for chunk in chunks:
                        self.wfile.write(chunk)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://me:{SECRET}%40%2F@127.0.0.1:{server.server_port}/{SECRET} é?key={SECRET}"
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    for module, name in (live, "FIRST_PAUSE"), (live, "STILL_EVERY"), (folder, "SETTLE"):
        monkeypatch.setattr(module, name, 0.01)


def guesses(observations, count=None):
    return "".join(each.result.guess for each in islice(observations, count))


def test_the_command_reads_a_counter_from_a_video(tmp_path):
    shown = ["1040", "1041", "7041", "1043", "1042", "1044"]
    frames = [typeset(text, 40, 20).resize((128, 88)) for text in shown for _ in range(5)]
    video = filmed(tmp_path / "12:30 é.mp4", frames, "mp4v")
    done = run(
        "watch",
        "starter",
        video.name,
        "--every",
        0.5,
        "--rising",
        2,
        "--charset",
        "0123456789",
        "--strict",
        cwd=tmp_path,
        status=3,
    )
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["guess"] for line in lines] == shown
    assert [line["value"] for line in lines] == [1040, 1041, None, 1043, None, 1044]
    assert [lines[4][key] for key in ("status", "text", "message")] == [
        "mismatch",
        None,
        "the counter fell from 1043",
    ]
    times = [datetime.fromisoformat(line["time"]) for line in lines]
    assert [(time - times[0]).total_seconds() for time in times] == [0, 0.5, 1, 1.5, 2, 2.5]
    assert [line["seconds"] for line in lines] == [0, 0.5, 1, 1.5, 2, 2.5]
    assert done.stderr == ""


def test_no_frame_of_a_file_is_dropped_and_a_cut_is_noticed(model, tmp_path, caplog):
    video = filmed(tmp_path / "digits.avi", [digit(label) for label in "0123456789" * 3])
    assert (guesses(watch(model, video)), caplog.text) == ("0123456789" * 3, "")
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert guesses(watch(model, video)).startswith("01234")
    assert "may be cut short" in caplog.text
    video.write_bytes(b"no video")
    with pytest.raises(glyphlearn.SourceError, match=r"digits\.avi: not a video"):
        next(watch(model, video))


@pytest.mark.parametrize("length", [True, False])
def test_motion_jpeg_drops_stale_frames_and_reconnects(model, length, caplog, monkeypatch):
    chunks, received, real = queue.SimpleQueue(), threading.Event(), web._parts

    def parts(*arguments):
        yield from real(*arguments)
        received.set()

    monkeypatch.setattr(web, "_parts", parts)
    answers = [iter(chunks.get, None), None, [part(jpeg("7"), length)]]
    with (
        camera("multipart/x-mixed-replace; boundary=--edge", answers) as address,
        closing(watch(model, address)) as observations,
    ):
        chunks.put(part(jpeg("0"), length))
        assert guesses(observations, 1) == "0"
        for chunk in *(part(jpeg(label), length) for label in "1234"), None:
            chunks.put(chunk)
        received.wait()
        assert guesses(observations, 2) == "47"
    assert caplog.text.count("trying again") == 1
    assert SECRET not in caplog.text


@on_linux
def test_a_video_s_name_need_not_be_unicode(model, tmp_path):
    video = filmed(tmp_path / "a.avi", [digit("7")]).rename(tmp_path / os.fsdecode(b"z\xe4hler.avi"))
    assert guesses(watch(model, video)) == "7"


def test_a_still_image_is_fetched_again_and_again(model):
    answers = [[jpeg("1")], None, [jpeg("2")[:300]], [jpeg("3")]]
    with (
        camera("application/octet-stream", answers) as address,
        closing(watch(model, address)) as observations,
    ):
        seen = [each.to_dict() for each in islice(observations, 3)]
    assert [(each["status"], each["value"]) for each in seen] == [("read", 1), ("error", None), ("read", 3)]
    assert SECRET not in json.dumps(seen)


def test_a_video_stream_that_is_interrupted_is_read_on(model, tmp_path, caplog, capfd):
    before, after = (filmed(tmp_path / f"{n}.avi", [digit(n)] * 20).read_bytes() for n in "37")
    answers = [[before], [before[:-3000]], *[[after]] * 2]  # The first request of each pair finds the kind.
    with camera("video/x-msvideo", answers) as address, closing(watch(model, address)) as observations:
        assert guesses(observations, 1) == "3"
        assert any(each.result.guess == "7" for each in islice(observations, 30))
    assert "the video has stopped" in caplog.text
    assert SECRET not in caplog.text + "".join(capfd.readouterr())
    assert not [child for child in psutil.Process().children() if "decoder.py" in "".join(child.cmdline())]


def test_a_source_that_never_worked_is_an_error_with_no_secret(model, capfd, monkeypatch):
    monkeypatch.setenv("OPENCV_FFMPEG_DEBUG", "1")
    monkeypatch.setenv("OPENCV_LOG_LEVEL", "DEBUG")
    with socket.socket() as deaf, camera("text/html", [[b"<p>"]]) as page:
        deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        for address, cause in {
            f"rtsp://me:{SECRET}@{host}/{SECRET}": f"rtsp://{host}: no video comes",
            f"http://me:{SECRET}@{host}/?{SECRET}": f"http://{host}: connection refused",
            f"http://127.0.0.1:{SECRET}/x@{host}/": "write / as %2F",
            f"me:{SECRET}@{host}/": "the address: no such file",
            page.replace("%40", ""): "it answers 401 Unauthorized",
            page: "this is a web page",
        }.items():
            with pytest.raises(glyphlearn.SourceError, match=cause) as caught:
                next(watch(model, address))
            assert SECRET not in str(caught.value)
            assert caught.value.__suppress_context__
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("challenge", ['Digest realm="a", nonce="b", algorithm=SHA-512-256', "Negotiate"])
def test_an_unsupported_way_to_ask_for_a_password_is_named(model, challenge):
    with (
        camera("image/jpeg", [], challenge) as address,
        pytest.raises(glyphlearn.SourceError, match="set it to Basic"),
    ):
        next(watch(model, address))


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://me:p@ss@[::1]:554/user=a&password=b", "rtsp://[::1]:554"),
        ("rtsp://me:123/ss@camera/", "rtsp://..."),
        ("https://camera?token=a@b", "https://..."),
        ("camera/still.jpg?token=a", "the address"),
        ("frames/me@2x.png", "frames/me@2x.png"),
    ],
)
def test_how_an_address_is_shown(address, shown):
    assert without_secrets(address) == shown


def test_an_address_in_the_wrong_place_is_not_quoted():
    address = f"rtsp://me:{SECRET}\\@127.0.0.1/"
    for words, status in (
        ([address, "m.glyph"], 1),
        (["m", "0", f"--every={address}"], 2),
        (["m", "0", address], 2),
    ):
        assert SECRET not in run("watch", *words, status=status).stderr


def test_a_folder_s_files_are_read_once_they_are_whole(model, tmp_path, monkeypatch):
    for name, content in {
        "10.jpg": jpeg("2"),
        "9.jpg": jpeg("1"),
        "0.jpg": jpeg("4")[:-200],
        ".a.jpg": b"",
    }.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.setattr(folder, "PATIENCE", 600)
    with closing(watch(model, tmp_path)) as observations:
        assert guesses(observations, 2) == "12"
        (tmp_path / "later").mkdir()
        (tmp_path / "later/0.jpg").write_bytes(jpeg("3"))
        assert guesses(observations, 1) == "3"
        (tmp_path / "0.jpg").write_bytes(jpeg("4"))
        (tmp_path / "9.jpg").write_bytes(jpeg("5"))
        os.utime(tmp_path / "9.jpg", (0, 86_400))
        assert guesses(observations, 1) == "4"
        rewritten = next(observations).to_dict()
        assert (rewritten["time"], rewritten["value"]) == ("1970-01-02T00:00:00.000+00:00", 5)
        monkeypatch.setattr(folder, "PATIENCE", 0.05)
        (tmp_path / "bad.jpg").write_bytes(b"no image")
        assert next(observations).result.message.startswith(f"{tmp_path / 'bad.jpg'}: not a PNG")


@on_linux
@pytest.mark.parametrize("status", [1, 130])
def test_a_closed_pipe_or_ctrl_c_ends_the_command_while_it_waits(saved, tmp_path, status):
    (tmp_path / "7.jpg").write_bytes(jpeg("7"))
    with started("watch", saved, tmp_path) as process:
        assert json.loads(process.stdout.readline())["text"] == "7"
        process.send_signal(signal.SIGINT) if status == 130 else process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (status, "")
