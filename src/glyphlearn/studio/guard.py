"""Keep other sites out, and requests small."""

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
    """A foreign Host is a site whose name was pointed here; a foreign Origin is its script or form."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.app = app
        self.hosts = {name + f":{port}" * (port != 80) for name in ("127.0.0.1", "localhost")}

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
        host = headers.get("host")
        if host not in self.hosts or headers.get("origin") not in (None, f"http://{host}"):
            return JSONResponse({"detail": "the studio answers only its own page and local programs"}, 403)
        if int(headers.get("content-length", 0)) > MAX_UPLOAD:
            return JSONResponse({"detail": TOO_LARGE}, 413)
        return None
