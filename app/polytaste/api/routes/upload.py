"""Importing a file over HTTP."""

from contextlib import ExitStack, suppress
from typing import Annotated

import anyio
from fastapi import APIRouter, Query, Request
from starlette.concurrency import run_in_threadpool

from polytaste.api.access import ADMIN_KEY
from polytaste.api.routing import Injected, Route
from polytaste.api.schemas.limits import MAX_UNPACKED_BYTES, MAX_UPLOAD_BYTES
from polytaste.api.schemas.upload import UploadQuery
from polytaste.errors import Unavailable
from polytaste.services import importing, scratch

router = APIRouter(route_class=Route, tags=["Data"], dependencies=[ADMIN_KEY])

_FILE = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}


@router.post("/v1/admin/import", max_body_size=MAX_UPLOAD_BYTES, openapi_extra={"requestBody": _FILE})
async def upload(
    service: Injected, query: Annotated[UploadQuery, Query()], request: Request
) -> importing.Summary:
    """Import the file that is the body, all of it or nothing, as `polytaste import` would."""
    try:
        with ExitStack() as stack:
            # Clearing the folders of killed imports may take a while.
            folder = await run_in_threadpool(lambda: stack.enter_context(scratch.folder(scratch.UPLOAD)))
            path = folder / query.filename
            asked = importing.Request(
                path=path if query.kind == "archive" else None,
                events=path if query.kind == "events" else None,
                items=path if query.kind == "items" else None,
                users=path if query.kind == "users" else None,
                max_bytes=MAX_UNPACKED_BYTES,
                **importing.parse_options(query.model_dump(exclude={"kind", "filename"})),
            )
            async with await anyio.open_file(path, "wb") as file:
                async for chunk in request.stream():
                    await file.write(chunk)
            summary = await run_in_threadpool(importing.run, service.database, asked)
    except OSError as error:
        raise Unavailable(f"The server cannot hold the upload: {error.strerror}.") from error
    # The import is durable by now, and must not be reported as failed.
    with suppress(Unavailable):
        await run_in_threadpool(service.serving.follow)
    return summary
