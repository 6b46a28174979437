"""`glyphlearn serve`: one model, read-only, over HTTP."""

import os
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Unpack

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse

from glyphlearn.datasets.listing import FilePath
from glyphlearn.errors import GlyphlearnError
from glyphlearn.model import ReadingOptions
from glyphlearn.service.listener import LOOPBACK, TOKEN_VARIABLE, Listener
from glyphlearn.service.reading import read_router
from glyphlearn.service.served_model import ServedModel

MAX_PIXELS = 64_000_000  # in all the pages of a request: a phone's photo of 50 megapixels fits
BEARER = {"type": "http", "scheme": "bearer"}
PAGE_FILES = {
    "/docs": ("docs.html", "text/html"),
    "/docs.css": ("docs.css", "text/css"),
    "/docs.js": ("docs.js", "text/javascript"),
}


class Server:
    """Is listening, with the model ready, once it is made, and answers while `run` runs.

    `model` is a file, which is loaded again when it changes, or "starter". `port` 0 takes any free one.
    `token`, by default the variable GLYPHLEARN_TOKEN, is asked of every request, and any `host` but loopback
    needs one. The options are those of `Model.read`, and a request's own replace them.
    """

    def __init__(
        self,
        model: FilePath,
        host: str = LOOPBACK,
        port: int = 0,
        *,
        token: str | None = None,
        pretrained: FilePath | None = None,
        **options: Unpack[ReadingOptions],
    ) -> None:
        token = (token or os.environ.get(TOKEN_VARIABLE, "")).strip()
        self._listener = Listener(port, host, token)
        self.url = self._listener.url
        try:
            self._app = _make_app(ServedModel(model, pretrained, options), bool(token))
        except BaseException:
            self._listener.close()
            raise

    def run(self) -> None:
        """Until `stop` or Ctrl+C."""
        self._listener.run(self._app)

    def stop(self) -> None:
        self._listener.stop()


def _make_app(served: ServedModel, has_token: bool) -> FastAPI:
    async def explain(request: Request, error: Any) -> JSONResponse:
        return JSONResponse({"detail": error.cause}, 400)  # without its path, which is the server's

    # FastAPI's own pages fetch their scripts from other sites.
    app = FastAPI(
        title="glyphlearn",
        version=version("glyphlearn"),
        docs_url=None,
        redoc_url=None,
        exception_handlers={GlyphlearnError: explain},
    )
    app.include_router(read_router(served.reader, MAX_PIXELS))

    @app.get("/health", response_description="The server can read.")
    def health() -> dict[str, str | None]:
        """Say when the model was loaded and, if its file has changed but cannot be used, why."""
        loaded = served.current().time.isoformat(timespec="milliseconds")
        return {"status": "ok", "loaded": loaded, "problem": served.problem}

    for path, (name, kind) in PAGE_FILES.items():
        app.add_route(path, partial(_page_file, name, kind), include_in_schema=False)
    app.add_route("/", lambda request: RedirectResponse("docs"), include_in_schema=False)
    if has_token:
        schema = app.openapi()  # which the application keeps
        schema.setdefault("components", {})["securitySchemes"] = {"token": BEARER}
        schema["security"] = [{"token": []}]
    return app


def _page_file(name: str, kind: str, request: Request) -> FileResponse:
    return FileResponse(Path(__file__).with_name("static") / name, media_type=kind)
