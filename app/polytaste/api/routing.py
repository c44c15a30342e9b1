"""Routes that FastAPI describes and the gateway calls.

FastAPI reads an endpoint's signature to write the OpenAPI document. Its own way of calling one costs more
than making a list, reads the body before the key is checked, and matches the decoded path, where an escaped
slash in an id looks like a separator. So `Route.answer` reads the same signature, by these names:

    service    the running service
    query      a pydantic model of the query string
    body       a pydantic model of the JSON body
    request    the Starlette request, for an endpoint that streams its body
    any other  a path parameter

An `async` endpoint runs on the event loop and must not block; a plain one runs in a thread. Those that are
`in_memory` have threads of their own, so that writes waiting for a stalled database cannot hold them up.
"""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterable
from enum import IntEnum
from functools import lru_cache
from typing import Annotated, Any, TypeVar, get_origin, get_type_hints
from urllib.parse import parse_qsl, unquote

from fastapi import Depends, Request
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel, create_model
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.routing import Match
from starlette.types import Receive, Scope

from polytaste.api.schemas.limits import MAX_BODY_BYTES
from polytaste.api.schemas.problems import MEDIA_TYPE
from polytaste.api.service import Service
from polytaste.errors import InvalidInput

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

# `Depends` keeps the parameter out of the OpenAPI document.
Injected = Annotated[Service, Depends(lambda: None)]

_BEARER = HTTPBearer(scheme_name="key", description="The API key or the admin key: see `polytaste keys`.")
_FAILURES = {
    401: "The key is missing or wrong.",
    403: "This route needs the admin key.",
    404: "The model, or something else that the request names, does not exist.",
    409: "The request conflicts with the present state.",
    413: "The body is too large.",
    422: "A parameter or field is unknown or has a value that is not allowed.",
    429: "Too many jobs are queued.",
    503: "No model is trained yet, or the database cannot be reached.",
}
# Uvicorn sends this one before the app sees the request.
_UNREADABLE: dict[str, Any] = {
    "description": "The request is not valid HTTP, or its URL is longer than 64 KiB.",
    "content": {"text/plain": {"schema": {"type": "string"}}},
}


class Access(IntEnum):
    OPEN = 0
    READ = 1
    WRITE = 2
    ADMIN = 3


class Route(APIRoute):
    def __init__(
        self,
        method: str,
        path: str,
        endpoint: Callable[..., Any],
        access: Access,
        in_memory: bool = False,
        body_limit: int = MAX_BODY_BYTES,
        **described: Any,
    ) -> None:
        super().__init__(path, endpoint, methods=[method], operation_id=endpoint.__name__, **described)
        self.method = method
        self.access = access
        self._body_limit = body_limit
        hints = get_type_hints(endpoint)
        self._query: type[BaseModel] | None = hints.get("query")
        self._body: type[BaseModel] | None = hints.get("body")
        if self._body and not any(field.is_required() for field in self._body.model_fields.values()):
            self.openapi_extra = {"requestBody": {"required": False}}
        # A site sends the same few query strings for all its users.
        self._from_query = lru_cache(128)(self._parse_query)
        self._streams = "request" in hints
        self._in_thread: Callable[..., Any] = asyncio.to_thread if in_memory else run_in_threadpool
        self._on_loop = inspect.iscoroutinefunction(endpoint)
        fields = self._query.model_fields if self._query else {}
        self._repeating = {name for name, field in fields.items() if get_origin(field.annotation) is list}
        annotated = get_type_hints(endpoint, include_extras=True)
        in_path = {name: annotated[name] for name in self.param_convertors}
        self._path: type[BaseModel] | None = create_model("Path", **in_path) if in_path else None

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        """Never: the gateway has answered before FastAPI's router is asked."""
        return Match.NONE, {}

    async def answer(self, service: Service, escaped: dict[str, str], scope: Scope, receive: Receive) -> Any:
        try:
            arguments = self._from_path(escaped) | self._from_query(scope["query_string"])
        except UnicodeDecodeError:
            raise InvalidInput("The URL must be percent-encoded UTF-8.", field="url") from None
        body = b""
        if self._body:
            body = b"".join(
                [chunk async for chunk in limited_body(Request(scope, receive), self._body_limit)]
            )
        elif self._streams:
            arguments["request"] = Request(scope, receive)
        if self._on_loop:
            return await self._call(service, arguments, body)
        return await self._in_thread(self._call, service, arguments, body)

    def _call(self, service: Service, arguments: dict[str, Any], body: bytes) -> Any:
        if self._body:
            arguments["body"] = self._body.model_validate_json(body or b"{}", strict=True)
        return self.endpoint(service, **arguments)

    def _from_path(self, escaped: dict[str, str]) -> dict[str, Any]:
        values = {name: unquote(text, errors="strict") for name, text in escaped.items()}
        return self._path.model_validate(values).__dict__ if self._path else values

    def _parse_query(self, query_string: bytes) -> dict[str, Any]:
        given: dict[str, Any] = {}
        for name, value in parse_qsl(query_string.decode(), keep_blank_values=True, errors="strict"):
            if name in self._repeating:
                given.setdefault(name, []).append(value)
            elif name in given:
                raise InvalidInput(f"{name}: Give this parameter once.", field=name)
            else:
                given[name] = value
        if self._query:
            return {"query": self._query.model_validate(given)}
        if given and self.access > Access.OPEN:
            name = next(iter(given))
            raise InvalidInput(f"{name}: This route takes no query parameters.", field=name)
        return {}


async def limited_body(request: Request, limit: int) -> AsyncIterator[bytes]:
    """The body in chunks, refused as soon as its stated or real size passes the limit."""
    too_large = HTTPException(413, f"The body is larger than the limit of {limit // 2**20:,} MiB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > limit:
            raise too_large
        yield chunk


class Routes(list[Route]):
    """The routes under one heading of the OpenAPI document, and what most of them need and may answer."""

    def __init__(self, tag: str, access: Access, failures: Iterable[int] = ()) -> None:
        self._tag = tag
        self._access = access
        self._failures = tuple(failures)

    def add(
        self, line: str, access: Access | None = None, *, failures: Iterable[int] = (), **described: Any
    ) -> Callable[[Endpoint], Endpoint]:
        """Declare `line`, such as "GET /v1/popular". `failures` are statuses beyond the usual ones."""
        method, path = line.split()
        needed = self._access if access is None else access
        statuses = {422, *self._failures, *failures}
        if needed > Access.OPEN:
            statuses |= {401, 503}
            described["dependencies"] = [Depends(_BEARER)]
        if needed is Access.ADMIN:
            statuses.add(403)
        if method not in ("GET", "DELETE"):
            statuses.add(413)
        content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
        responses = {code: {"description": _FAILURES[code], "content": content} for code in sorted(statuses)}
        responses[400] = _UNREADABLE

        def declare(endpoint: Endpoint) -> Endpoint:
            self.append(
                Route(method, path, endpoint, needed, tags=[self._tag], responses=responses, **described)
            )
            return endpoint

        return declare
