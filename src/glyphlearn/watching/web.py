"""The frames at an HTTP address: a still image, Motion JPEG, or a video that FFmpeg knows."""

import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException, HTTPResponse, InvalidURL, parse_headers, responses
from urllib import request
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit

from glyphlearn.errors import cause
from glyphlearn.watching import video
from glyphlearn.watching.frames import TIMEOUT, Frame, Frames, Interrupted, now

MAX_FRAME_BYTES = 64 * 2**20
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
BAD_ADDRESS = "the address is not valid; in a password, write / as %2F, ? as %3F and # as %23"
BAD_CHALLENGE = "it asks for a password in a way that is not supported; set it to Basic, or Digest with MD5"


def frames(address: str, name: str) -> Frames:
    """Yield the one still image, or a stream's newest frame whenever one is asked for."""
    with _explaining():
        response = _opened(address)
    kind = response.headers.get_content_type()
    if kind.startswith("multipart/") and (boundary := response.headers.get_boundary("").strip("-")):
        yield from _newest(response, boundary.encode(), name)
    with _explaining(), response:
        is_still = kind.startswith("image/") or response.peek(2).startswith(JPEG_START)
        content = _whole(response, response.length) if is_still and not kind.startswith("video/") else None
    if content is not None:
        yield Frame(content, now(), name)
    elif kind == "text/html":
        raise Interrupted("this is a web page; give the address of the image or the stream that it shows")
    else:
        yield from video.live_frames(address, name)


class _ChallengeCloser(request.BaseHandler):
    """Closes the response that asks for a password, which the handlers that answer it leave open."""

    handler_order = 0
    challenged = False

    def http_error_401(self, _: request.Request, response: HTTPResponse, *details: object) -> None:
        self.challenged = True
        response.close()


def _opened(address: str) -> HTTPResponse:
    """Request the address. Its password goes only to its own host, and in the way that the host asks."""
    parts, passwords = urlsplit(address), request.HTTPPasswordMgrWithDefaultRealm()
    site = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    if parts.username is not None:
        passwords.add_password(None, site, unquote(parts.username), unquote(parts.password or ""))
    closer = _ChallengeCloser()
    opener = request.build_opener(
        closer, request.HTTPDigestAuthHandler(passwords), request.HTTPBasicAuthHandler(passwords)
    )
    target = parts._replace(scheme="", netloc="", fragment="").geturl()
    try:
        return opener.open(site + quote(target, safe="%/?:@!$&'()*+,;=[]"), timeout=TIMEOUT)
    except ValueError:  # which is also how the handlers refuse a scheme or an algorithm
        raise Interrupted(BAD_CHALLENGE if closer.challenged else BAD_ADDRESS) from None


@contextmanager
def _explaining() -> Iterator[None]:
    """Turn a failure into `Interrupted`, in our own words: the library's may quote the address."""
    try:
        yield
    except HTTPError as error:
        error.close()
        raise Interrupted(f"it answers {error.code} {responses.get(error.code, '')}".strip()) from None
    except (InvalidURL, ValueError):
        raise Interrupted(BAD_ADDRESS) from None
    except (OSError, HTTPException) as error:
        reason = error.reason if isinstance(error, URLError) else error
        if isinstance(reason, TimeoutError):
            raise Interrupted(f"nothing came for {TIMEOUT} seconds") from None
        known = isinstance(reason, OSError) and reason.strerror
        raise Interrupted(cause(reason) if known else "the connection failed") from None  # type: ignore[arg-type]


def _whole(response: HTTPResponse, length: int | None) -> bytes:
    """Read an image of that length or, if none was stated, to the end."""
    _check_length(length or 0)
    content = response.read(MAX_FRAME_BYTES + 1 if length is None else length)
    _check_length(len(content))
    if len(content) < (length or 0):
        raise Interrupted("the connection was closed in the middle of an image")
    return content


def _check_length(length: int) -> None:
    if length > MAX_FRAME_BYTES:
        raise Interrupted(f"an image is over the limit of {MAX_FRAME_BYTES >> 20} MB")


def _newest(response: HTTPResponse, boundary: bytes, name: str) -> Frames:
    """Receive all the time, on a thread, and keep only the newest frame. The others are never decoded."""
    waiting: queue.SimpleQueue[Frame | Interrupted] = queue.SimpleQueue()
    unwanted = threading.Event()

    def receive() -> None:
        ending = Interrupted("the stream has ended")
        try:
            with _explaining(), response:
                for content in _parts(response, boundary):
                    if unwanted.is_set():
                        return
                    with suppress(queue.Empty):
                        waiting.get_nowait()
                    waiting.put(Frame(content, now(), name))
        except Interrupted as error:
            ending = error
        finally:
            waiting.put(ending)

    threading.Thread(target=receive, daemon=True).start()
    try:
        while isinstance(frame := waiting.get(), Frame):
            yield frame
        raise frame
    finally:
        unwanted.set()


def _parts(response: HTTPResponse, boundary: bytes) -> Iterator[bytes]:
    """Yield each part of a multipart stream as soon as it is whole.

    Cameras are loose with the format: the boundary has any number of dashes, and may not start a line.
    """
    content: bytearray | None = None  # of a part that stated no length
    while line := response.readline(MAX_FRAME_BYTES):
        if (trimmed := line.rstrip(b"- \r\n")).endswith(boundary):
            if content:
                yield bytes(content + trimmed.removesuffix(boundary).rstrip(b"-"))
            length = parse_headers(response).get("content-length", "").strip()
            content = None if length.isdecimal() else bytearray()
            if content is None:
                yield _whole(response, int(length))
        elif content is not None:
            content += line
            _check_length(len(content))
            if line.endswith(JPEG_END + b"\r\n"):  # The boundary may only come with the next frame.
                yield bytes(content)
                content = None
