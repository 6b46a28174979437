"""Keep other sites and strangers out, and requests small."""

import base64
import hashlib
import secrets
from collections.abc import Collection
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD = 64 * 2**20
TOO_LARGE = f"the upload is over the limit of {MAX_UPLOAD >> 20} MB"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
    """Admits requests that carry the `token` or, if there is none, that are addressed to one of `hosts`.

    A foreign Host is a site whose name was pointed here. Such a site has no token, so a server that has one
    may go by any name. A foreign Origin is another site's script or form, and is always refused.
    """

    def __init__(self, app: ASGIApp, hosts: Collection[str], token: str | None = None) -> None:
        self.app, self._hosts = app, hosts
        self._digest = _digest(token.encode(errors="surrogateescape")) if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_UPLOAD:
                raise HTTPException(413, TOO_LARGE)
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._refusal(Headers(scope=scope)) or self.app)(scope, counted, marked)

    def _refusal(self, headers: Headers) -> JSONResponse | None:
        host = headers.get("host", "").lower()
        own_origins = None, f"http://{host}", f"https://{host}"
        if not (self._digest or host in self._hosts) or headers.get("origin") not in own_origins:
            return JSONResponse({"detail": "this server answers only its own page and programs"}, 403)
        if self._digest and not secrets.compare_digest(self._digest, _digest(_offered_token(headers))):
            return JSONResponse(
                {"detail": "send the server's token in the header Authorization: Bearer TOKEN"},
                401,
                {"WWW-Authenticate": 'Basic realm="glyphlearn", Bearer realm="glyphlearn"'},
            )
        if int(headers.get("content-length", 0)) > MAX_UPLOAD:
            return JSONResponse({"detail": TOO_LARGE}, 413)
        return None


def _offered_token(headers: Headers) -> bytes:
    """Return the bearer token, or the password of basic authentication, which is all that a browser sends."""
    scheme, _, credentials = headers.get("authorization", "").encode("latin-1").partition(b" ")
    if scheme.lower() == b"basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).partition(b":")[2]
    return credentials.strip() if scheme.lower() == b"bearer" else b""


def _digest(token: bytes) -> bytes:
    """Digests are of one length, so the time of comparing them does not tell a token's."""
    return hashlib.sha256(token).digest()
