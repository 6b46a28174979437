"""The HTTP interface. Only `/read` is for other programs; `/api` is the page's own, and may change."""

import errno
import json
import mimetypes
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError

from glyphlearn import GlyphlearnError
from glyphlearn.errors import cause
from glyphlearn.images.load import load_page
from glyphlearn.model import ReadingOptions
from glyphlearn.reading.batch import Reader
from glyphlearn.service.reading import read_router
from glyphlearn.studio.book import export_pages
from glyphlearn.studio.history import Blocked
from glyphlearn.studio.pages import Pages
from glyphlearn.studio.pictures import Encoded, encoded, mosaic
from glyphlearn.studio.uploads import Ticket, receive
from glyphlearn.studio.workspace import Workspace

PAGE_SIDE = 3_200  # of a page or photo as it is shown
REFUSED, BLOCKED, NOT_WRITTEN = 400, 409, 507  # The page sends a change again only after the last.
PART = 2**20  # bytes of an export that are sent at once


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


async def _body(request: Request) -> bytes:
    return await request.body()


Work = Annotated[Workspace, Depends(_workspace)]
Fields = Annotated[dict[str, Any], Body()]

router = APIRouter(prefix="/api")


def make_app(workspace: Workspace) -> FastAPI:
    def reader_for(options: ReadingOptions, regions: bool) -> Reader:
        bench = workspace.bench
        if (model := bench.collection.model) is None:
            raise HTTPException(409, "there is no model yet; label some images first")
        return model.reader(**options | {"regions": bench.regions.file()} if regions else options)

    async def explain(request: Request, error: Exception) -> Response:
        if isinstance(error, OSError):
            passing = error.errno not in (errno.ENAMETOOLONG, errno.ENOENT, errno.ENOTDIR, errno.EEXIST)
            return _json({"detail": cause(error)}, NOT_WRITTEN if passing else REFUSED)
        status = BLOCKED if isinstance(error, Blocked) else REFUSED
        return _json({"detail": workspace.folder.relative(error)}, status)

    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and browsers then refuse it.
    app = FastAPI(openapi_url=None)
    for kind in GlyphlearnError, OSError, ValidationError:
        app.add_exception_handler(kind, explain)
    app.state.workspace = workspace
    app.include_router(read_router(reader_for))
    app.include_router(router)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


@router.get("/state")
def state(work: Work) -> Response:
    return _json(work.overview())


@router.post("/refresh")
def refresh(work: Work) -> Response:
    work.refresh()
    return _json(work.overview())


@router.post("/view/readings")
def readings(work: Work) -> Response:
    return _json(work.bench.regions.readings())


@router.post("/view/{name}")
def view(work: Work, name: str, fields: Fields) -> Response:
    return _json(work.view(name, fields))


@router.post("/change/{name}")
def change(work: Work, name: str, fields: Fields) -> Response:
    id, where = fields.pop("id", None), fields.pop("where", None)
    return _json(work.change(name, fields, id, where) | {"state": work.overview()})


@router.post("/upload/{ticket}")
def upload(
    work: Work,
    ticket: Ticket,
    part: Annotated[bytes, Depends(_body)],
    offset: Annotated[int, Query(ge=0)] = 0,
) -> None:
    receive(work.folder, ticket, offset, part)


@router.get("/picture/{kind}")
def picture(work: Work, kind: Literal["glyph", "page", "line"], key: str) -> Response:
    if kind == "line":
        with work.lock:
            found = Encoded(_pages(work).cutter.spool.png(_pages(work).line_at(key).kept))
    else:
        file, _, page = key.partition("#")
        path = work.folder.path(work.folder.name_of(file))
        number = int(page) if page.isdecimal() and int(page) else 1
        found = encoded(mosaic(path) if kind == "glyph" else load_page(path, PAGE_SIDE, number).pixels)
    return Response(found.content, media_type=found.media_type)


@router.get("/export")
def export(work: Work, form: Literal["text", "alto", "page", "pdf"], page: str | None = None) -> Response:
    """The file is made whole before any of it is sent, so that a failure can still be told."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        name = export_pages(_pages(work), page, form, file)
    except BaseException:
        file.close()
        raise

    def parts() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(lambda: file.read(PART), b"")

    disposition = f"attachment; filename*=UTF-8''{quote(name, errors='replace')}"
    return StreamingResponse(parts(), 200, {"Content-Disposition": disposition}, "application/octet-stream")


def _pages(work: Workspace) -> Pages:
    if not isinstance(pages := work.bench.collection, Pages):
        raise GlyphlearnError("This folder is not for lines and pages")
    return pages


def _json(content: object, status: int = 200) -> Response:
    """In ASCII, as a file's name may hold bytes that UTF-8 cannot."""
    return Response(json.dumps(content), status, media_type="application/json")
