"""The way in for every request: its id, route, key, failure, metrics and log line."""

import itertools
import re
import secrets
from collections.abc import Sequence
from time import perf_counter

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from polytaste.api import inputs, pages, problems
from polytaste.api.access import authorise
from polytaste.api.fast_path import FastRoute
from polytaste.api.routing import ADMITTED, KEYED_PREFIX, Route
from polytaste.api.service import Service

Headers = list[tuple[bytes, bytes]]

_JSON = (b"content-type", b"application/json")
_ID_HEADER = b"x-request-id"
# A caller's id goes into the log, so only a short and plain one is kept.
_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
# Enough to tell apart the request ids of all processes that share a log.
_PROCESS_ID_BYTES = 6
_LOOPBACK_HOST = re.compile(rb"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
# Any other method or path is labelled "other", so that callers cannot add series to the metrics.
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}


class Gateway:
    """The ASGI app. It answers the fast routes itself, and passes other routes and pages to FastAPI."""

    def __init__(self, app: ASGIApp, service: Service, routes: Sequence[Route]) -> None:
        self._app = app
        self._service = service
        self._routes = routes
        self._id_format = secrets.token_hex(_PROCESS_ID_BYTES).encode() + b"-%x"
        self._count = itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = perf_counter()
        service = self._service
        given = dict(scope["headers"])
        request_id = given.get(_ID_HEADER)
        if request_id is None or not _REQUEST_ID.fullmatch(request_id):
            request_id = self._id_format % next(self._count)
        pattern = "other"
        try:
            if service.open_reads and not _LOOPBACK_HOST.fullmatch(given.get(b"host", b"")):
                # A web page can point its own host name at 127.0.0.1 and read whatever needs no key.
                raise HTTPException(421, "The demo answers only to localhost and 127.0.0.1.")
            found = self._find(scope)
            if found is None:
                await self._pass_on(scope, receive, send, request_id, pages.headers(scope["path"]))
                return None
            route, escaped = found
            pattern = route.path
            authorise(service, route.access, given.get(b"authorization"))
            path = inputs.path_values(escaped)
            if isinstance(route, FastRoute):
                body = await route.answer(service, path, scope, receive)
                status = route.status_code or 200
                headers = [_JSON, (b"content-length", b"%d" % len(body)), (_ID_HEADER, request_id)]
                await send({"type": "http.response.start", "status": status, "headers": headers})
                await send({"type": "http.response.body", "body": body})
            else:
                admitted = {**scope, ADMITTED: route, "path_params": path}
                status = await self._pass_on(admitted, receive, send, request_id, [])
        except ClientDisconnect:
            return None
        except Exception as error:
            failure = problems.response(error, request_id.decode())
            failure.raw_headers.append((_ID_HEADER, request_id))
            status = failure.status_code
            await failure(scope, receive, send)
        seconds = perf_counter() - started
        method = scope["method"] if scope["method"] in _METHODS else "other"
        service.metrics.count_request(method, pattern, status, seconds)
        if service.access_log:
            service.access_log.record(request_id.decode(), method, pattern, status, seconds)
        return None

    def _find(self, scope: Scope) -> tuple[Route, dict[str, str]] | None:
        """The route and its path parameters, still escaped; None for a page.

        Starlette matches the decoded path, where an escaped slash in an id looks like a separator.
        """
        path = scope["raw_path"].decode("latin-1").removeprefix(scope.get("root_path", ""))
        method = "GET" if scope["method"] == "HEAD" else scope["method"]
        for route in self._routes:
            if method in route.methods and (match := route.path_regex.match(path)):
                return route, match.groupdict()
        same_path = (route for route in self._routes if route.path_regex.match(path))
        if allowed := ", ".join(each for route in same_path for each in route.methods):
            raise HTTPException(405, f"This path takes {allowed}.", {"Allow": allowed})
        if path.startswith(KEYED_PREFIX):
            raise HTTPException(404, "No such route: /docs lists them. Write a slash inside an id as %2F.")
        return None

    async def _pass_on(
        self, scope: Scope, receive: Receive, send: Send, request_id: bytes, headers: Headers
    ) -> int:
        """Let FastAPI answer, with the request id and these headers added. Returns the status."""
        status = 0

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message = {**message, "headers": [*message["headers"], *headers, (_ID_HEADER, request_id)]}
            await send(message)

        try:
            await self._app(scope, receive, send_with_headers)
        except Exception as error:
            if not status:
                raise
            # A stream or a background task has failed, too late for a problem document.
            problems.log(error, request_id.decode())
        return status
