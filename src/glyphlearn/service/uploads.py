"""Take the image out of a request, whether it is the raw body or the file of a form."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from tempfile import SpooledTemporaryFile

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

IN_MEMORY = 2**20  # A larger upload waits for its turn in a temporary file with no name.
UPLOAD_SECONDS = 60  # A client that stalls would otherwise keep its place in the queue for ever.


@asynccontextmanager
async def receiving(request: Request) -> AsyncIterator[UploadFile]:
    """Wait for the whole upload, and give it as a file that is open at its start."""
    is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    async with AsyncExitStack() as closing:
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                upload = await (_from_form if is_form else _from_body)(request, closing)
        except TimeoutError:
            raise HTTPException(408, f"the upload took over {UPLOAD_SECONDS} seconds") from None
        except ClientDisconnect:
            raise HTTPException(400, "the upload was cut short") from None
        yield upload


async def _from_form(request: Request, closing: AsyncExitStack) -> UploadFile:
    form = await closing.enter_async_context(request.form(max_files=1, max_fields=8))
    match form.multi_items():
        case [(_, UploadFile() as upload)]:
            return upload
    raise HTTPException(400, "a form must hold one file and nothing else; options go in the query")


async def _from_body(request: Request, closing: AsyncExitStack) -> UploadFile:
    upload = UploadFile(closing.enter_context(SpooledTemporaryFile(IN_MEMORY)))  # type: ignore[arg-type] # noqa: SIM115
    async for chunk in request.stream():
        await upload.write(chunk)
    await upload.seek(0)
    return upload
