"""The way in for every request: its id, route, key, failure, metrics and log line."""

import itertools
import re
import secrets
from collections.abc import Sequence
from time import perf_counter
from typing import Any

import orjson
from pydantic import BaseModel
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from polytaste.api import problems
from polytaste.api.routing import Access, Route
from polytaste.api.schemas.problems import MEDIA_TYPE
from polytaste.api.service import Service

Headers = list[tuple[bytes, bytes]]

_JSON = (b"content-type", b"application/json")
_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
_LOOPBACK_HOST = re.compile(rb"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_GRANTS = {"api": Access.WRITE, "admin": Access.ADMIN}

_PAGE_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
# Swagger UI starts from an inline script and sets inline styles.
_DOCS_POLICY = f"{_PAGE_POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"


class Gateway:
    """ASGI middleware that answers the API's routes itself and passes pages on to the app."""

    def __init__(self, app: ASGIApp, service: Service, routes: Sequence[Route]) -> None:
        self._app = app
        self._service = service
        self._routes = routes
        self._id_format = secrets.token_hex(6).encode() + b"-%x"
        self._count = itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = perf_counter()
        service = self._service
        given = dict(scope["headers"])
        request_id = given.get(b"x-request-id")
        if request_id is None or not _REQUEST_ID.fullmatch(request_id):
            request_id = self._id_format % next(self._count)
        pattern = "other"
        try:
            if service.open_reads and not _LOOPBACK_HOST.fullmatch(given.get(b"host", b"")):
                # A web page can point its own host name at 127.0.0.1 and read whatever needs no key.
                raise HTTPException(421, "The demo answers only to localhost and 127.0.0.1.")
            found = self._find(scope)
            if found is None:
                return await self._page(scope, receive, send, request_id)
            route, escaped = found
            pattern = route.path
            self._authorise(route.access, given.get(b"authorization"))
            result = await route.answer(service, escaped, scope, receive)
            status, headers, body = _encode(result, route.status_code or 200)
        except ClientDisconnect:
            return None
        except Exception as error:
            problem, extra = problems.describe(error, request_id.decode())
            failure = Response(problem.model_dump_json(), problem.status, extra, MEDIA_TYPE)
            status, headers, body = _encode(failure, problem.status)
        headers.append((b"x-request-id", request_id))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})
        seconds = perf_counter() - started
        method = scope["method"] if scope["method"] in _METHODS else "other"
        service.metrics.seconds(method, pattern, status).observe(seconds)
        if service.access_log:
            service.access_log.record(request_id.decode(), method, pattern, status, seconds)
        return None

    def _find(self, scope: Scope) -> tuple[Route, dict[str, str]] | None:
        """The route and its path parameters, still escaped; None for a page."""
        path = scope["raw_path"].decode("latin-1").removeprefix(scope.get("root_path", ""))
        method = "GET" if scope["method"] == "HEAD" else scope["method"]
        for route in self._routes:
            if route.method == method and (match := route.path_regex.match(path)):
                return route, match.groupdict()
        if allowed := ", ".join(route.method for route in self._routes if route.path_regex.match(path)):
            raise HTTPException(405, f"This path takes {allowed}.", {"Allow": allowed})
        if path.startswith("/v1/"):
            raise HTTPException(404, "No such route: /docs lists them. Write a slash inside an id as %2F.")
        return None

    def _authorise(self, needed: Access, header: bytes | None) -> None:
        if needed is Access.OPEN:
            return
        if header is None:
            if needed is Access.READ and self._service.open_reads:
                return
            raise HTTPException(
                401, "Send a key as `Authorization: Bearer KEY`. `polytaste keys` shows them.", _CHALLENGE
            )
        scheme, _, key = header.partition(b" ")
        role = self._service.keys.role(key.strip()) if scheme.lower() == b"bearer" else None
        if role is None:
            raise HTTPException(401, "The Authorization header holds no valid bearer key.", _CHALLENGE)
        if _GRANTS[role] < needed:
            raise HTTPException(403, "This route needs the admin key.")

    async def _page(self, scope: Scope, receive: Receive, send: Send, request_id: bytes) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    {
                        "Content-Security-Policy": _DOCS_POLICY if scope["path"] == "/docs" else _PAGE_POLICY,
                        "X-Content-Type-Options": "nosniff",
                        "Referrer-Policy": "no-referrer",
                        "Cache-Control": "no-cache",
                        "X-Request-ID": request_id.decode(),
                    }
                )
            await send(message)

        await self._app(scope, receive, send_guarded)


def _encode(result: Any, status: int) -> tuple[int, Headers, bytes]:
    """An endpoint returns a model, a response, nothing, or (for speed) a dict in its model's shape."""
    if isinstance(result, dict):
        body = orjson.dumps(result, option=orjson.OPT_SERIALIZE_NUMPY)
    elif isinstance(result, BaseModel):
        body = result.model_dump_json().encode()
    elif result is None:
        return status, [], b""
    else:
        return result.status_code, result.raw_headers, result.body
    return status, [_JSON, (b"content-length", b"%d" % len(body))], body
