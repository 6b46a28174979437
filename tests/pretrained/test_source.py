import hashlib
import os
import subprocess
import sys
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

import huggingface_hub
import ppocr
import pytest
from huggingface_hub import constants

from glyphlearn.errors import GlyphlearnError
from glyphlearn.pretrained.source import RECOGNISER, VARIABLE, PretrainedUnavailable, locate

PINNED = f"/PaddlePaddle/{RECOGNISER.name}/resolve/{RECOGNISER.revision}/"


class StandIn(BaseHTTPRequestHandler):
    """Like the hub, it redirects to the file's store and gives its hash. Its server's `fault` spoils that."""

    def do_GET(self):
        hub, name = self.server, self.path.rpartition("/")[2]
        hub.requests.append((self.path, self.headers))
        data = (hub.folder / name).read_bytes()
        if hub.fault == "silent":
            hub.closing.wait()
        elif hub.fault == "refusing":
            self.answer(403, {})
        elif hub.fault == "login page":
            self.answer(200, {"Content-Type": "text/html"}, b"<p>Log in")
        elif self.path.startswith(PINNED):
            self.answer(
                302, {"Location": f"/store/{name}", "X-Linked-ETag": f'"{hashlib.sha256(data).hexdigest()}"'}
            )
        else:
            spoilt = {"cut off": data[:100_000], "damaged": data[::-1], "silent store": b""}
            self.answer(200, {"Content-Length": len(data)}, spoilt.get(hub.fault, data))
            if hub.fault == "silent store":
                hub.closing.wait()

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):  # The client may have given up.
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def hub(ppocr_folder, tmp_path, monkeypatch):
    """A stand-in hub on loopback and an empty cache, for this process and its children."""
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as hub:
        hub.folder, hub.fault, hub.requests, hub.closing = ppocr_folder / ppocr.RECOGNISER, None, [], Event()
        endpoint = f"http://127.0.0.1:{hub.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_ENDPOINT", endpoint)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        monkeypatch.setenv("HF_TOKEN", "made-up-token")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv(VARIABLE, raising=False)
        Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        yield hub
        hub.closing.set()
        hub.shutdown()
        huggingface_hub.close_session()


def test_it_is_downloaded_once_at_the_pinned_revision_and_anonymously(hub, monkeypatch):
    shares = []
    folder = locate(progress=lambda stage, done: shares.append(done))
    for name in RECOGNISER.files:
        assert (folder / name).read_bytes() == (hub.folder / name).read_bytes()
    assert shares[0] < shares[-1] == 1
    assert [path for path, _ in hub.requests] == [
        place + name for name in RECOGNISER.files for place in (PINNED, "/store/")
    ]
    assert not any("Authorization" in headers or "token" in str(headers) for _, headers in hub.requests)

    hub.requests.clear()
    assert locate() == folder
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert locate() == folder
    assert not hub.requests


def test_the_cache_is_the_one_that_the_hubs_client_uses():
    assert locate() / "inference.onnx" == Path(
        huggingface_hub.try_to_load_from_cache(
            f"PaddlePaddle/{RECOGNISER.name}", "inference.onnx", revision=RECOGNISER.revision
        )
    )


@pytest.mark.parametrize("fault", ["refusing", "silent", "silent store", "cut off", "damaged", "login page"])
def test_a_failed_download_is_one_line_within_seconds_and_leaves_nothing(hub, fault, tmp_path, capfd):
    hub.fault, start = fault, time.monotonic()
    with pytest.raises(PretrainedUnavailable, match=VARIABLE) as caught:
        locate()
    assert time.monotonic() - start < 5
    assert caught.value.reason == "unreachable"
    assert "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")
    assert not any(path.is_file() for path in tmp_path.rglob("*"))
    hub.fault = None
    assert locate()


def test_a_silent_hub_does_not_hold_up_the_exit_whatever_the_timeouts(hub):
    hub.fault = "silent"
    patient = os.environ | {"HF_HUB_ETAG_TIMEOUT": "100000", "HF_HUB_DOWNLOAD_TIMEOUT": "100000"}
    script = "from glyphlearn.pretrained.source import locate; locate()"
    done = subprocess.run([sys.executable, "-c", script], env=patient, capture_output=True, timeout=9)
    assert b"the hub did not answer" in done.stderr


def test_offline_mode_is_honoured(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(PretrainedUnavailable, match="HF_HUB_OFFLINE"):
        locate()
    assert not hub.requests


@pytest.mark.parametrize("module", ["onnxruntime", "huggingface_hub.constants", "yaml"])
def test_without_the_extra_nothing_is_asked(hub, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(PretrainedUnavailable, match=r"pip install.*pretrained") as caught:
        locate()
    assert caught.value.reason == "not installed"
    assert not hub.requests


def test_the_setting_comes_before_the_variable(hub, ppocr_folder, monkeypatch):
    monkeypatch.setenv(VARIABLE, "off")
    assert (locate(), locate(ppocr_folder)) == (None, hub.folder)
    monkeypatch.setenv(VARIABLE, str(ppocr_folder))
    assert (locate(), locate("off")) == (hub.folder, None)
    assert not hub.requests


def test_a_file_missing_from_the_users_folder_is_named(hub, tmp_path):
    with pytest.raises(GlyphlearnError) as caught:
        locate(tmp_path)
    assert caught.type is GlyphlearnError
    assert caught.value.path == str(tmp_path / RECOGNISER.name / "inference.onnx")
    assert not hub.requests


def test_onnx_runtimes_telemetry_is_turned_off(ppocr_folder, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    locate(ppocr_folder)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(PretrainedUnavailable) as caught:
        locate()
    assert Path(caught.value.path).is_relative_to(tmp_path / "cache")
