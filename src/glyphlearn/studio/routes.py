"""The HTTP interface. Only `/read` is for other programs; `/api` is the page's own, and may change."""

import io
import json
import mimetypes
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Request, Response
from fastapi.staticfiles import StaticFiles

from glyphlearn import GlyphlearnError, ImageError
from glyphlearn.errors import cause
from glyphlearn.export.writers import export
from glyphlearn.images.folders import is_image_name
from glyphlearn.images.load import load_pages
from glyphlearn.results import Box, Result
from glyphlearn.studio import photos
from glyphlearn.studio.folder import STAGING, portable
from glyphlearn.studio.workspace import Workspace


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


async def _body(request: Request) -> bytes:
    return await request.body()


Work = Annotated[Workspace, Depends(_workspace)]
Upload = Annotated[bytes, Depends(_body)]
Text = Annotated[str, Body(embed=True)]
Names = Annotated[list[str], Body(embed=True)]

router = APIRouter()


def make_app(workspace: Workspace) -> FastAPI:
    async def explain(request: Request, error: Exception) -> Response:
        said = (
            GlyphlearnError(cause(error), error.filename or workspace.folder.root)
            if isinstance(error, OSError)
            else error
        )
        return _json({"detail": workspace.folder.relative(said)}, 400)

    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and browsers then refuse it.
    app = FastAPI(openapi_url=None, exception_handlers={GlyphlearnError: explain, OSError: explain})
    app.state.workspace = workspace
    app.include_router(router)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


@router.post("/read")
def read(
    work: Work,
    image: Upload,
    name: str | None = None,
    layout: str | None = None,
    min_confidence: float | None = None,
    charset: str | None = None,
    pattern: str | None = None,
    expect: str | None = None,
    regions: bool = False,
) -> Response:
    if (model := work.state.model) is None:
        raise HTTPException(409, "there is no model yet; label some images first")
    with _staged(work, image, name or "image") as path:
        results = [
            _renamed(result, name)
            for result in model.read_many(
                [path],
                layout=layout,
                min_confidence=min_confidence,
                charset=charset,
                pattern=pattern,
                expect=expect,
                regions=photos.regions_file(work.folder) if regions else None,
            )
        ]
    lines = io.StringIO()
    export(results, lines, "jsonl")
    status = 422 if any(result.message for result in results) else 200
    return Response(lines.getvalue(), status, media_type="application/jsonl")


@router.get("/api/state")
def state(work: Work) -> Response:
    return _json(work.state.overview())


@router.post("/api/rows")
def rows(work: Work, view: Text, keep: Names) -> Response:
    found = work.state.rows(view, keep)
    work.state.shown = {name for row in found for name in row.get("images", [row["key"]])}
    return _json(found)


@router.get("/api/picture")
def picture(work: Work, name: str) -> Response:
    return Response(work.state.picture(name), media_type="image/png")


@router.post("/api/refresh")
def refresh(work: Work) -> None:
    work.state.retry()


@router.post("/api/kind")
def choose_kind(work: Work, kind: Annotated[Literal["glyph", "line"], Body(embed=True)]) -> None:
    work.switch(kind)


@router.post("/api/undo")
def undo(work: Work) -> Response:
    return _json(work.state.undo())


@router.post("/api/upload")
def upload(work: Work, image: Upload, name: str) -> str:
    """Gives a ticket for `add`, so that many files make one change."""
    return PurePosixPath(_accepted(work, image, name)).name


@router.post("/api/add")
def add(work: Work, tickets: Names) -> None:
    work.state.add(
        {f"{STAGING}/{PurePosixPath(ticket).name}": ticket.partition("-")[2] for ticket in tickets}
    )


@router.post("/api/label")
def label(work: Work, names: Names, label: Text) -> None:
    work.glyphs.label(names, label)


@router.post("/api/remove")
def remove(work: Work, names: Names) -> None:
    work.glyphs.remove(names)


@router.post("/api/drawing")
def add_drawing(work: Work, image: Upload, label: str) -> None:
    work.glyphs.add_example(_accepted(work, image, "drawing.png"), "drawing.png", label)


@router.post("/api/transcribe")
def transcribe(work: Work, name: Text, text: Text) -> None:
    work.lines.transcribe(name, text)


@router.post("/api/photo")
def add_photo(work: Work, image: Upload, name: str) -> str:
    return photos.add_photo(work.state, _accepted(work, image, name), portable(name))


@router.get("/api/photo")
def photo(work: Work, name: str) -> Response:
    return Response(photos.photo_png(work.folder, name), media_type="image/png")


@router.post("/api/crop")
def crop(work: Work, photo: Text, box: Annotated[Box, Body()], label: Text) -> None:
    name = f"{PurePosixPath(photo).stem}-x{box[0]}-y{box[1]}.png"
    staged = work.folder.stage(photos.photo_png(work.folder, photo, box), name)
    if label:
        work.glyphs.add_example(staged, name, label)
    else:
        work.glyphs.add({staged: name})


@router.get("/api/regions")
def regions(work: Work) -> Response:
    return _json(photos.saved_regions(work.folder))


@router.post("/api/regions")
def save_regions(work: Work, content: dict[str, Any]) -> None:
    photos.save_regions(work.state, content)


def _json(content: object, status: int = 200) -> Response:
    """In ASCII, as a file's name may hold bytes that UTF-8 cannot."""
    return Response(json.dumps(content), status, media_type="application/json")


def _renamed(result: Result, name: str | None) -> Result:
    """Return the result under the upload's own name, and not that of its staged file."""
    result.file = name
    return result.failed(result.error.at(name or "image")) if result.error else result


@contextmanager
def _staged(work: Workspace, image: bytes, name: str) -> Iterator[Path]:
    path = work.folder.path(work.folder.spare(name))
    try:
        path.write_bytes(image)
        yield path
    finally:
        path.unlink(missing_ok=True)


def _accepted(work: Workspace, image: bytes, name: str) -> str:
    """The upload's name in the staging folder, if it is an image that can be read."""
    if not is_image_name(portable(name)):
        raise ImageError("not named as an image; use PNG, JPEG, TIFF, BMP, PNM, WebP, GIF or PDF", name)
    staged = work.folder.stage(image, name)
    path = work.folder.path(staged)
    try:
        next(load_pages(path, 64))
    except ImageError as error:
        path.unlink()
        raise error.at(name) from error
    return staged
