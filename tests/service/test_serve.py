import http.client
import io
import os
import re
import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from command import on_linux, started
from drawn import digits, typeset
from PIL import Image
from studio_kit import client_of

import glyphlearn
from glyphlearn.service import Server, guard, reading, server, uploads
from glyphlearn.service.served_model import ServedModel

TOKEN = "a-long-token-for-the-tests"


def encoded(image, form="PNG", **options):
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    image.save(content := io.BytesIO(), form, **options)
    return content.getvalue()


SEVEN = encoded(digits(1, only="7")[0][0])


def serving(model, **options):
    return client_of(Server(model, **options))


@pytest.fixture(scope="module")
def client(saved):
    with serving(saved) as client:
        yield client


def test_a_body_and_a_form_are_read_as_the_file_is(client, model):
    expected = model.read(SEVEN).to_dict()
    assert expected["text"] == "7"
    as_curl_sends_it = {"Content-Type": "application/x-www-form-urlencoded"}
    assert client.post("/read", content=SEVEN, headers=as_curl_sends_it).json() == expected
    assert client.post("/read", content=iter([SEVEN[:50], SEVEN[50:]])).json() == expected
    assert client.post("/read", files={"any": ("é.png", SEVEN)}).json() == expected | {"file": "é.png"}
    assert client.post("/read?expect=1", content=SEVEN).json()["status"] == "mismatch"


def test_each_page_gives_a_line(client):
    first, second = map(Image.fromarray, digits(1, only="37")[0])
    answer = client.post("/read", content=encoded(first, "TIFF", save_all=True, append_images=[second]))
    assert re.findall(r'"page": (\d), "status": "read", "text": "(\d)"', answer.text) == [
        ("1", "3"),
        ("2", "7"),
    ]


@pytest.mark.parametrize(
    ("query", "status"),
    [
        *[
            (query, 422)
            for query in ("min_confidance=0.5", "min_confidence=x", "lexicon=a", "regions=a.json")
        ],
        *[(query, 400) for query in ("min_confidence=nan", "pattern=(", "layout=x", "regions=true")],
    ],
)
def test_bad_parameters_are_refused(client, query, status):
    answer = client.post(f"/read?{query}", content=SEVEN)
    assert (answer.status_code, list(answer.json())) == (status, ["detail"])


def test_bad_uploads_are_refused(client, tmp_path):
    (tmp_path / "7.png").write_bytes(SEVEN)
    for body in b"", b"no image", SEVEN[:-40], bytes(tmp_path / "7.png"):
        answer = client.post("/read", params={"name": tmp_path / "7.png"}, content=body)
        assert (answer.status_code, answer.json()["status"]) == (422, "error")
        assert answer.json()["message"].startswith(f"{tmp_path / '7.png'}: ")
    assert client.post("/read", files={"a": SEVEN, "b": SEVEN}).status_code == 400
    assert client.post("/read", files={"a": SEVEN}, data={"expect": "1"}).status_code == 400
    assert (
        client.post("/read", content=SEVEN, headers={"Content-Type": "multipart/form-data"}).status_code
        == 400
    )


def test_too_many_bytes_are_refused(client, monkeypatch):
    monkeypatch.setattr(guard, "MAX_UPLOAD", 100)
    form = b'--b\r\nContent-Disposition: form-data; name="a"; filename="a"\r\n\r\n' + bytes(101)
    for body, kind in (
        (bytes(101), "a/b"),
        (iter([bytes(60)] * 2), "a/b"),
        (iter([form]), "multipart/form-data; boundary=b"),
    ):
        assert client.post("/read", content=body, headers={"Content-Type": kind}).status_code == 413


def test_too_many_pixels_are_refused_before_they_are_decoded(client, monkeypatch):
    page = Image.new("1", (6000, 6000))
    pages = encoded(page, "TIFF", save_all=True, append_images=[page], compression="group4")
    monkeypatch.setattr(Image.Image, "load", None)
    answer = client.post("/read", content=pages)
    assert answer.status_code == 413
    assert f"72,000,000 pixels; the limit is {server.MAX_PIXELS:,}" in answer.text


def test_a_full_queue_is_refused_and_empties_again(saved, monkeypatch):
    entered, release, real = threading.Event(), threading.Event(), ServedModel.reader

    def slow(*arguments):
        entered.set()
        release.wait()
        return real(*arguments)

    monkeypatch.setattr(reading, "cores", lambda: 1)
    monkeypatch.setattr(reading, "MAX_WAITING", 0)
    monkeypatch.setattr(ServedModel, "reader", slow)
    with serving(saved) as client, ThreadPoolExecutor() as pool:
        first = pool.submit(client.post, "/read", content=SEVEN)
        entered.wait()
        refused, health = client.post("/read", content=SEVEN), client.get("/health")
        release.set()
        assert (refused.status_code, refused.headers["Retry-After"], health.status_code) == (503, "1", 200)
        assert first.result().status_code == client.post("/read", content=SEVEN).status_code == 200


def test_a_stalled_upload_loses_its_place(client, monkeypatch):
    monkeypatch.setattr(uploads, "UPLOAD_SECONDS", 0.05)
    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port)
    connection.request("POST", "/read", b"half", {"Content-Length": "8"})
    assert connection.getresponse().status == 408
    connection.close()


@pytest.mark.parametrize(
    "headers", [{"Host": "site.example"}, {"Origin": "http://site.example"}, {"Origin": "null"}]
)
def test_other_sites_are_refused(client, headers):
    assert client.post("/read", content=SEVEN, headers=headers).status_code == 403


def test_the_description_is_whole_and_its_page_names_no_other_site(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert {path: list(methods) for path, methods in paths.items()} == {"/read": ["post"], "/health": ["get"]}
    assert [each["name"] for each in paths["/read"]["post"]["parameters"]] == list(
        reading.Parameters.model_fields
    )
    page = client.get("/", follow_redirects=True)
    assert page.headers["Content-Security-Policy"].startswith("default-src 'self'")
    linked = re.findall(r'(?:src|href)="(.*?)"', page.text)
    assert linked == ["docs.css", "docs.js", "openapi.json"]
    assert not any("://" in client.get(name).raise_for_status().text for name in linked)


def test_a_retaught_model_is_picked_up_and_a_damaged_one_is_not(saved, tmp_path):
    path = Path(shutil.copy(saved, tmp_path))
    glyphlearn.teach(digits(2, only="17")[0], ["one"] * 2 + ["seven"] * 2).save(tmp_path / "new.glyph")
    new = (tmp_path / "new.glyph").read_bytes()
    with serving(path) as client:
        for change, guess, problem in [
            (lambda: path.write_bytes(new[: len(new) // 2]), "7", "the model is damaged or cut short"),
            (path.unlink, "7", "no such file or directory"),
            (lambda: path.write_bytes(new), "seven", None),
        ]:
            change()
            assert client.post("/read", content=SEVEN).json()["guess"] == guess
            assert client.get("/health").json()["problem"] == problem


def test_a_released_model_is_retaught_before_the_server_is_ready(caplog):
    ServedModel(Path(__file__).parents[1] / "released/0.1.0/glyphs.glyph", None, {})
    assert "is retaught from its examples" in caplog.text


def test_a_request_s_options_replace_the_server_s():
    line = encoded(typeset("4711"))
    with serving("starter", pattern="[a-z]+") as client:
        assert client.post("/read", content=line).json()["status"] != "read"
        assert client.post("/read", params={"pattern": r"\d+"}, content=line).json()["text"] == "4711"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "0"])
def test_another_address_needs_a_token(saved, host, monkeypatch):
    def bind(address, family):
        raise RuntimeError("would listen")

    monkeypatch.setattr(socket, "create_server", bind)
    monkeypatch.setenv("GLYPHLEARN_TOKEN", " ")
    with pytest.raises(glyphlearn.GlyphlearnError, match="set the variable GLYPHLEARN_TOKEN"):
        Server(saved, host)
    monkeypatch.setenv("GLYPHLEARN_TOKEN", TOKEN)
    with pytest.raises(RuntimeError, match="would listen"):
        Server(saved, host)


@on_linux
def test_the_command_asks_for_its_token_and_never_shows_it(saved):
    with started("serve", saved, "--port", 0, env=os.environ | {"GLYPHLEARN_TOKEN": TOKEN}) as process:
        ready = process.stderr.readline()
        with httpx.Client(base_url=re.search(r"http://127.0.0.1:\d+", ready)[0], trust_env=False) as client:
            for wrong in "", "Bearer", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", TOKEN, b"Bearer \xff":
                assert (
                    client.post("/read", content=SEVEN, headers={"Authorization": wrong}).status_code == 401
                )
            assert client.get("/health").status_code == 401
            assert client.get("/openapi.json", auth=("", TOKEN)).json()["security"] == [{"token": []}]
            client.headers = {"Authorization": f"Bearer {TOKEN}", "Host": "behind-a-proxy.example"}
            assert client.post("/read", content=SEVEN).json()["text"] == "7"
            assert client.get("/health", headers={"Origin": "http://site.example"}).status_code == 403
        process.send_signal(signal.SIGINT)
        assert (process.communicate(), process.returncode) == (("", ""), 130)
    assert TOKEN not in ready


def test_a_bad_model_gives_up_the_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for _ in range(2):
        with pytest.raises(glyphlearn.ModelError):
            Server(tmp_path / "missing.glyph", port=port)
