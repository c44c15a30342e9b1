"""A request described apart from the sending of it, so that one description serves both clients."""

from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from functools import update_wrapper
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload
from urllib.parse import quote

import httpx
import orjson

from polytaste.api.schemas.problems import MEDIA_TYPE, Problem

P = ParamSpec("P")
T = TypeVar("T")


class ApiError(Exception):
    """The server refused or failed a request. A failure to reach it raises `httpx.TransportError`."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem
        self.status = problem.status

    def __str__(self) -> str:
        return f"{self.status} {self.problem.title}: {self.problem.detail}"


@dataclass(frozen=True)
class Call(Generic[T]):
    method: str
    path: tuple[object, ...]
    parse: Callable[[bytes], T]
    query: Mapping[str, Any] = field(default_factory=dict)
    body: Mapping[str, Any] | bytes | None = None

    def request(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        # An id of dots would be resolved as a step in the path, and so reach another route.
        url = "/".join(quote(str(part), safe="").replace(".", "%2E") for part in self.path)
        content, kind = self.body, "application/octet-stream"
        if isinstance(content, Mapping):
            content = orjson.dumps(given(content), default=_plain, option=orjson.OPT_SERIALIZE_NUMPY)
            kind = "application/json"
        headers = {} if content is None else {"Content-Type": kind}
        return http.build_request(
            self.method, url, params=given(self.query), content=content, headers=headers
        )

    def result(self, response: httpx.Response) -> T:
        if response.is_success:
            return self.parse(response.content)
        if response.headers.get("content-type") == MEDIA_TYPE:
            raise ApiError(Problem.model_validate_json(response.content))
        # Something between here and the server has answered, such as a proxy.
        raise ApiError(
            Problem(title=response.reason_phrase, status=response.status_code, detail=response.text[:500])
        )


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """Under the names that the API has, such as `lambda`."""
    return {name.removesuffix("_"): value for name, value in values.items() if value is not None}


def _plain(value: Any) -> object:
    """Mappings and sequences of classes that orjson does not know."""
    return dict(value) if isinstance(value, Mapping) else list(value)


class Blocking:
    http: httpx.Client

    def send(self, call: Call[T]) -> T:
        return call.result(self.http.send(call.request(self.http)))


class Awaiting:
    http: httpx.AsyncClient

    async def send(self, call: Call[T]) -> T:
        return call.result(await self.http.send(call.request(self.http)))


class operation(Generic[P, T]):
    """Turns a method that describes a call into one that makes it, and is awaitable on the async client."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Call[T]]) -> None:
        def method(client: Blocking | Awaiting, /, *args: P.args, **kwargs: P.kwargs) -> Any:
            return client.send(describe(client, *args, **kwargs))

        self._method: Any = update_wrapper(method, describe)

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: object, owner: type) -> Any:
        return self._method.__get__(client, owner)
