"""What the OpenAPI document says about failures, and when it is made."""

import asyncio
from collections.abc import Iterable
from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from polytaste.api.access import Access
from polytaste.api.schemas.problems import MEDIA_TYPE, Problem

Responses = dict[int | str, dict[str, Any]]

_REFERENCE = "#/components/schemas/{model}"
_FAILURES = {
    401: "The key is missing or wrong.",
    403: "This route needs the admin key.",
    404: "The model, or something else that the request names, does not exist.",
    409: "The request conflicts with the present state.",
    413: "The body is too large.",
    422: "A parameter or field is unknown or has a value that is not allowed.",
    429: "Too many jobs, or slow reads, are waiting.",
    503: "No model is trained yet, or the database cannot be reached.",
}
# Uvicorn sends this one before the app sees the request.
_UNREADABLE = {
    "description": "The request is not valid HTTP, or its URL is longer than 64 KiB.",
    "content": {"text/plain": {"schema": {"type": "string"}}},
}


def failures(*statuses: int) -> Responses:
    """The `responses` of a route that may answer with these problems."""
    content = {MEDIA_TYPE: {"schema": {"$ref": _REFERENCE.format(model=Problem.__name__)}}}
    return {status: {"description": _FAILURES[status], "content": content} for status in statuses}


def usual_failures(access: Access, methods: Iterable[str]) -> Responses:
    """Those that follow from a route's key and methods, and that it need not declare."""
    statuses = [422]
    if access > Access.OPEN:
        statuses += [401, 503]
    if access is Access.ADMIN:
        statuses.append(403)
    if set(methods) - {"GET", "DELETE"}:
        statuses.append(413)
    return {400: _UNREADABLE, **failures(*statuses)}


def describe_problems(app: FastAPI) -> None:
    """Add the schema that the routes' failures refer to, when the document is first asked for."""
    describe = app.openapi
    _, problem = models_json_schema([(Problem, "serialization")], ref_template=_REFERENCE)

    def openapi() -> dict[str, object]:
        document = describe()
        document["components"]["schemas"].update(problem["$defs"])
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def describe_off_the_loop(app: FastAPI) -> None:
    """FastAPI makes the document on the event loop, which would stop all reads for a fifth of a second."""
    [route] = (each for each in app.routes if isinstance(each, Route) and each.path == app.openapi_url)
    answer, making = route.app, asyncio.Lock()

    async def answer_once_made(scope: Scope, receive: Receive, send: Send) -> None:
        async with making:
            await asyncio.to_thread(app.openapi)
        await answer(scope, receive, send)

    route.app = answer_once_made
