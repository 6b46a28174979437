"""`POST /read`: an image goes in, and what `read --format jsonl` prints comes out."""

import asyncio
import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, cast

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.datastructures import UploadFile

from glyphlearn._compute.threads import cores, work_alone
from glyphlearn.errors import ImageError
from glyphlearn.export.writers import export
from glyphlearn.images.load import page_sizes
from glyphlearn.model import ReadingOptions
from glyphlearn.reading.batch import Reader
from glyphlearn.results import Result
from glyphlearn.service.memory import release_freed_memory
from glyphlearn.service.uploads import receiving

MAX_WAITING = 32  # requests beyond those that are being read, which are one for each core
LARGE = 2_000_000  # pixels, beside whose reading it costs little to fetch their memory anew

ReaderFor = Callable[[ReadingOptions, bool], Reader]  # of a query's options, and its `regions`

_FILE = {"type": "string", "format": "binary"}
BODY = {
    "description": "The image file, as the whole body or as the only field of a form.",
    "required": True,
    "content": {
        "application/octet-stream": {"schema": _FILE},
        "multipart/form-data": {"schema": {"type": "object", "properties": {"image": _FILE}}},
    },
}
STATUSES: dict[int | str, dict[str, Any]] = {
    200: {"description": "One line of JSON for each page.", "content": {"application/jsonl": {}}},
    400: {"description": "An option or the form cannot be used."},
    401: {"description": "The token is missing or wrong."},
    403: {"description": "The request comes from another site."},
    408: {"description": "The upload took too long."},
    413: {"description": "The upload has too many bytes or pixels."},
    422: {"description": "A result has the status error, or a parameter is unknown or of the wrong type."},
    503: {"description": "Too many requests are waiting. Try again in a second."},
}


class Parameters(BaseModel):
    """All that a query may hold. None of them names a file on the server."""

    model_config = ConfigDict(extra="forbid")

    name: str | None = Field(None, description="What the result calls the file.")
    layout: str | None = Field(None, description="What the image holds, where that cannot be told.")
    min_confidence: float | None = Field(None, description="Refuse answers less sure than this, from 0 to 1.")
    charset: str | None = Field(None, description="The only characters that may be read.")
    pattern: str | None = Field(None, description="A regular expression that each line must match.")
    expect: str | None = Field(None, description="Any other text has the status mismatch.")
    regions: bool = Field(False, description="Read the boxes of the server's regions file.")


def read_router(reader_for: ReaderFor, max_pixels: int | None = None) -> APIRouter:
    """Return the route. The application must answer the `GlyphlearnError`s that `reader_for` raises."""
    router, admitted = APIRouter(), asyncio.Semaphore(cores() + MAX_WAITING)
    workers = ThreadPoolExecutor(cores(), initializer=work_alone)

    def answer(upload: UploadFile, query: Parameters) -> Response:
        options = cast(ReadingOptions, query.model_dump(exclude={"name", "regions"}, exclude_none=True))
        reader, name = reader_for(options, query.regions), query.name or upload.filename
        image = upload.file.read()
        try:
            pixels = sum(width * height for width, height in page_sizes(image))
        except ImageError as error:
            return _response([Result("error").failed(error)], name)
        if max_pixels and pixels > max_pixels:
            raise HTTPException(413, f"the upload has {pixels:,} pixels; the limit is {max_pixels:,}")
        results = [result for _, result in reader.results([image], jobs=1)]
        if pixels > LARGE:
            release_freed_memory()
        return _response(results, name)

    @router.post("/read", response_class=Response, responses=STATUSES, openapi_extra={"requestBody": BODY})
    async def read(request: Request, query: Annotated[Parameters, Query()]) -> Response:
        """Read an image, or each page of a PDF or TIFF."""
        if admitted.locked():
            raise HTTPException(503, "too many requests are waiting; try again", {"Retry-After": "1"})
        async with admitted, receiving(request) as upload:
            return await asyncio.wrap_future(workers.submit(answer, upload, query))

    return router


def _response(results: list[Result], name: str | None) -> Response:
    for result in results:
        result.rename(name)
    lines = io.StringIO()
    export(results, lines, "jsonl")
    status = 422 if any(result.error for result in results) else 200
    # A taught example's name may hold bytes that UTF-8 cannot. Escaped, they are still JSON.
    return Response(
        lines.getvalue().encode(errors="backslashreplace"), status, media_type="application/jsonl"
    )
