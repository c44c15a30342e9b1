"""The route class of lists and live writes: `APIRouter(route_class=FastRoute)`.

FastAPI's way of calling an endpoint costs more than making a list, so the gateway calls these itself, and
FastAPI only describes them. An endpoint takes at most the service, path parameters, one model of the query
string and one of the body. It returns a model or, for speed, a dict in the shape of its `response_model`,
or the bytes of its JSON, which are sent unchecked. Any other declaration raises `RouteError`.

An `async` endpoint runs on the event loop and must not block: it hands slow work to one of the `lanes`.
A plain one runs in a thread. Reads use the brief lane. Writes share Starlette's threads with the ordinary
routes, so a stalled database holds up no list.
"""

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any, get_origin, get_type_hints

import orjson
from fastapi import Request
from fastapi.datastructures import DefaultPlaceholder
from fastapi.routing import APIRoute
from pydantic import create_model
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope

from polytaste.api import costs, inputs, lanes
from polytaste.api.access import Access, Key
from polytaste.api.routing import Injected, Route, RouteError, is_model
from polytaste.api.service import Service

JSON_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z
# A site sends the same few query strings for all its users.
_CACHED_QUERIES = 128
# The options that the fast path honours, and those that only describe a route.
_OPTIONS = {
    *("methods", "status_code", "max_body_size", "dependencies"),
    *("name", "operation_id", "generate_unique_id_function", "tags", "summary", "description", "deprecated"),
    *(
        "response_model",
        "response_description",
        "responses",
        "callbacks",
        "openapi_extra",
        "include_in_schema",
    ),
}


class FastRoute(Route):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        super().__init__(path, endpoint, **options)
        hints = get_type_hints(endpoint, include_extras=True)
        dependant = self.dependant
        in_path: dict[str, Any] = {
            field.name: (field.field_info.annotation, field.field_info)
            for field in dependant.path_params
            if field.alias in self.param_convertors
        }
        # Validators in a parameter's `Annotated` are no part of its model, and would not run.
        models = {
            field.field_info.annotation: field.name
            for field in (*dependant.query_params, *dependant.body_params)
            if not field.field_info.metadata
        }
        self._check_path = create_model("Path", **in_path).__pydantic_validator__.validate_python
        self._service_name = next((name for name, hint in hints.items() if hint == Injected), None)
        self._query_name = models.get(self._query_model)
        self._body_name = models.get(self._body_model)
        self._check_signature({self._service_name, self._query_name, self._body_name, *in_path})
        self._check_options(options)

        self._from_query = lru_cache(_CACHED_QUERIES)(self._parse_query)
        self._on_loop = inspect.iscoroutinefunction(endpoint)
        self._in_thread: Callable[..., Any] = (
            lanes.BRIEF.run if self.access < Access.WRITE else run_in_threadpool
        )

    async def answer(self, service: Service, path: dict[str, str], scope: Scope, receive: Receive) -> bytes:
        """The endpoint's result as JSON."""
        arguments = self._check_path(path).__dict__ if path else {}
        arguments |= self._from_query(scope["query_string"])
        if self._service_name:
            arguments[self._service_name] = service
        body = b""
        if self._body_model:
            body = await Request(scope, inputs.limited(scope, receive, self.body_limit)).body()
        lanes.CLIENT.set(receive)
        if not self._on_loop:
            result = await self._in_thread(self._call, arguments, body)
        elif body and len(body) > costs.QUICK_BODY_BYTES:
            await costs.of_body(len(body)).run(self._parse_body, arguments, body)
            result = await self.endpoint(**arguments)
        else:
            result = await self._call(arguments, body)
        if isinstance(result, dict):
            return orjson.dumps(result, option=JSON_OPTIONS)
        if isinstance(result, bytes):
            return result
        text: str = result.model_dump_json(by_alias=True)
        return text.encode()

    def _call(self, arguments: dict[str, Any], body: bytes) -> Any:
        if self._body_model:
            self._parse_body(arguments, body)
        return self.endpoint(**arguments)

    def _parse_body(self, arguments: dict[str, Any], body: bytes) -> None:
        assert self._body_model and self._body_name
        arguments[self._body_name] = inputs.parse_body(self._body_model, body)

    def _parse_query(self, query_string: bytes) -> dict[str, Any]:
        values = self._query_values(query_string)
        if self._query_model and self._query_name:
            return {self._query_name: self._query_model.__pydantic_validator__.validate_python(values)}
        return {}

    def _check_signature(self, supplied: set[str | None]) -> None:
        for name in inspect.signature(self.endpoint).parameters:
            if name not in supplied:
                raise self._refusal(f"parameter `{name}`")
        returned = get_type_hints(self.endpoint).get("return")
        if not is_model(returned) and (get_origin(returned) or returned) not in (dict, bytes):
            raise self._refusal("a return type other than a model, a dict or bytes")

    def _check_options(self, options: dict[str, Any]) -> None:
        usual = inspect.signature(APIRoute).parameters
        for name, value in options.items():
            if (
                name not in _OPTIONS
                and not isinstance(value, DefaultPlaceholder)
                and value != usual[name].default
            ):
                raise self._refusal(f"option `{name}`")
        if any(each.name is None and not isinstance(each.call, Key) for each in self.dependant.dependencies):
            raise self._refusal("option `dependencies` with anything but a key")

    def _refusal(self, what: str) -> RouteError:
        return RouteError(self.endpoint, f"the fast path cannot honour {what}. Use `route_class=Route`.")
